// A Cholesky factorization, column by column.
// tune n=1300
#include "../harness.h"

#include <math.h>

static void kernel(int n, double a[restrict n][n])
{
#pragma scop
    for (int j = 0; j < n; j++) {
        for (int k = 0; k < j; k++)
            for (int i = j; i < n; i++)
                a[i][j] -= a[i][k] * a[j][k];
        a[j][j] = sqrt(a[j][j]);
        for (int i = j + 1; i < n; i++)
            a[i][j] /= a[j][j];
    }
#pragma endscop
}

int main(void)
{
    volatile int n = 1300;
    double *a = filled(n * n, 1);
    for (int i = 0; i < n; i++)
        a[i * n + i] += 2 * n;
    TIMED(kernel(n, (void *)a));
    show(a, n * n);
}
