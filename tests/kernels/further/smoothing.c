// A nine-point stencil that copies its result back.
// tune steps=50 n=2000
#include "../harness.h"

static void kernel(int steps, int n, double u[restrict n][n], double v[restrict n][n])
{
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                v[y][x] = 0.25 * u[y][x] +
                          0.125 * (u[y - 1][x] + u[y][x - 1] + u[y][x + 1] + u[y + 1][x]) +
                          0.0625 * (u[y - 1][x - 1] + u[y - 1][x + 1] + u[y + 1][x - 1] + u[y + 1][x + 1]);
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                u[y][x] = v[y][x];
    }
#pragma endscop
}

int main(void)
{
    volatile int steps = 50, n = 2000;
    double *u = filled(n * n, 1);
    double *v = filled(n * n, 2);
    TIMED(kernel(steps, n, (void *)u, (void *)v));
    show(u, n * n);
}
