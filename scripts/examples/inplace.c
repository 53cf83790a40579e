// A product with a triangular matrix in place, which a snapshot makes parallel
void inplace(int m, int n, double a[restrict m][m], double b[restrict m][n])
{
#pragma scop
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int k = i + 1; k < m; k++)
            Sum:
                b[i][j] += a[i][k] * b[k][j];
#pragma endscop
}
