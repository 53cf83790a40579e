// Multiplies a matrix in place by the transpose of a unit lower triangle.
// tune m=700 n=800
#include "../harness.h"

static void kernel(int m, int n, double l[restrict m][m], double b[restrict m][n])
{
#pragma scop
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            for (int k = i + 1; k < m; k++)
                b[i][j] += l[k][i] * b[k][j];
            b[i][j] *= 0.001;
        }
#pragma endscop
}

int main(void)
{
    volatile int m = 700, n = 800;
    void *l = filled(m * m, 1);
    void *b = filled(m * n, 2);
    TIMED(kernel(m, n, l, b));
    show(b, m * n);
}
