// A lower triangular system with many right-hand sides.
// tune n=1000 m=900
#include "../harness.h"

static void kernel(int n, int m, double l[restrict n][n], double x[restrict n][m])
{
#pragma scop
    for (int r = 0; r < m; r++)
        for (int i = 0; i < n; i++) {
            for (int k = 0; k < i; k++)
                x[i][r] -= l[i][k] * x[k][r];
            x[i][r] /= l[i][i];
        }
#pragma endscop
}

int main(void)
{
    volatile int n = 1000, m = 900;
    double *l = filled(n * n, 1);
    double *x = filled(n * m, 2);
    for (int i = 0; i < n; i++)
        l[i * n + i] += 2 * n;
    TIMED(kernel(n, m, (void *)l, (void *)x));
    show(x, n * m);
}
