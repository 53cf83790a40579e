// The normal equations applied to a vector: two products with one matrix.
// tune m=4000 n=4200
#include "../harness.h"

static void kernel(int m, int n, double a[restrict m][n], double x[restrict n], double y[restrict n], double t[restrict m])
{
#pragma scop
    for (int i = 0; i < m; i++) {
        t[i] = 0;
        for (int j = 0; j < n; j++)
            t[i] += a[i][j] * x[j];
        for (int j = 0; j < n; j++)
            y[j] += a[i][j] * t[i];
    }
#pragma endscop
}

int main(void)
{
    volatile int m = 4000, n = 4200;
    void *a = filled(m * n, 1);
    void *x = filled(n, 2);
    void *y = filled(n, 3);
    void *t = filled(m, 4);
    TIMED(kernel(m, n, a, x, y, t));
    show(y, n);
    show(t, m);
}
