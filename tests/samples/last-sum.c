unsigned checksums(int steps, int n, unsigned a[restrict n][n], unsigned each[restrict steps])
{
    unsigned sum = 0;
#pragma scop
    for (int t = 0; t < steps; t++) {
        sum = t;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                a[i][j] = a[i][j] * 3 + 1;
            S:
                sum += a[i][j];
            }
        each[t] = sum;
    }
#pragma endscop
    return sum;
}
