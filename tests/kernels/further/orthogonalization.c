// Modified Gram-Schmidt on the columns of a tall matrix.
// tune m=1000 n=500
#include "../harness.h"
#include <math.h>

static void kernel(int m, int n, double a[restrict m][n], double q[restrict m][n], double r[restrict n][n])
{
#pragma scop
    for (int k = 0; k < n; k++) {
        double length = 0;
        for (int i = 0; i < m; i++)
            length += a[i][k] * a[i][k];
        r[k][k] = sqrt(length);
        for (int i = 0; i < m; i++)
            q[i][k] = a[i][k] / r[k][k];
        for (int j = k + 1; j < n; j++) {
            r[k][j] = 0;
            for (int i = 0; i < m; i++)
                r[k][j] += q[i][k] * a[i][j];
            for (int i = 0; i < m; i++)
                a[i][j] -= q[i][k] * r[k][j];
        }
    }
#pragma endscop
}

int main(void)
{
    volatile int m = 1000, n = 500;
    void *a = filled(m * n, 1);
    void *q = filled(m * n, 2);
    void *r = filled(n * n, 3);
    TIMED(kernel(m, n, a, q, r));
    show(a, m * n);
    show(q, m * n);
    show(r, n * n);
}
