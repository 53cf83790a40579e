// A symmetric matrix, of which one triangle is stored, times a vector.
// tune n=6000
#include "../harness.h"

static void kernel(int n, double a[restrict n][n], double x[restrict n], double y[restrict n])
{
#pragma scop
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            y[i] += a[i][j] * x[j];
            y[j] += a[i][j] * x[i];
        }
        y[i] += a[i][i] * x[i];
    }
#pragma endscop
}

int main(void)
{
    volatile int n = 6000;
    double *a = filled(n * n, 1);
    double *x = filled(n, 2);
    double *y = filled(n, 3);
    TIMED(kernel(n, (void *)a, x, y));
    show(y, n);
}
