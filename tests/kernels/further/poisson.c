// Gauss-Seidel sweeps for a Poisson problem in three dimensions.
// tune steps=12 n=200
#include "../harness.h"

static void kernel(int steps, int n, double u[restrict n][n][n], double f[restrict n][n][n])
{
#pragma scop
    for (int t = 0; t < steps; t++)
        for (int z = 1; z < n - 1; z++)
            for (int y = 1; y < n - 1; y++)
                for (int x = 1; x < n - 1; x++)
                    u[z][y][x] = (u[z - 1][y][x] + u[z + 1][y][x] + u[z][y - 1][x] + u[z][y + 1][x] +
                                  u[z][y][x - 1] + u[z][y][x + 1] - f[z][y][x]) / 6;
#pragma endscop
}

int main(void)
{
    volatile int steps = 12, n = 200;
    double *u = filled(n * n * n, 1);
    double *f = filled(n * n * n, 2);
    TIMED(kernel(steps, n, (void *)u, (void *)f));
    show(u, n * n * n);
}
