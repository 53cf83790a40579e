// A product with a symmetric matrix of which one half is stored.
// tune m=600 n=700
#include "../harness.h"

static void kernel(int m, int n, double a[restrict m][m], double b[restrict m][n], double c[restrict m][n])
{
#pragma scop
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < i; k++) {
                c[k][j] += b[i][j] * a[i][k];
                sum += b[k][j] * a[i][k];
            }
            c[i][j] = 0.5 * c[i][j] + b[i][j] * a[i][i] + sum;
        }
#pragma endscop
}

int main(void)
{
    volatile int m = 600, n = 700;
    void *a = filled(m * m, 1);
    void *b = filled(m * n, 2);
    void *c = filled(m * n, 3);
    TIMED(kernel(m, n, a, b, c));
    show(c, m * n);
}
