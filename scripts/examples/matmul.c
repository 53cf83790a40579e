// A matrix product in C, to verify, time and tune
// tune n=1000
void matmul(int n, double c[restrict n][n], double a[restrict n][n], double b[restrict n][n])
{
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
Init:       c[i][j] = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
Sum:            c[i][j] += a[i][k] * b[k][j];
#pragma endscop
}
