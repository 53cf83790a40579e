// Heat in a cube, from one grid to the other and back.
// tune steps=100 n=120
#include "../harness.h"

static void kernel(int steps, int n, double u[restrict n][n][n], double v[restrict n][n][n])
{
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int z = 1; z < n - 1; z++)
            for (int y = 1; y < n - 1; y++)
                for (int x = 1; x < n - 1; x++)
                    v[z][y][x] = 0.4 * u[z][y][x] + 0.1 * (u[z - 1][y][x] + u[z + 1][y][x] + u[z][y - 1][x]
                                                           + u[z][y + 1][x] + u[z][y][x - 1] + u[z][y][x + 1]);
        for (int z = 1; z < n - 1; z++)
            for (int y = 1; y < n - 1; y++)
                for (int x = 1; x < n - 1; x++)
                    u[z][y][x] = 0.4 * v[z][y][x] + 0.1 * (v[z - 1][y][x] + v[z + 1][y][x] + v[z][y - 1][x]
                                                           + v[z][y + 1][x] + v[z][y][x - 1] + v[z][y][x + 1]);
    }
#pragma endscop
}

int main(void)
{
    volatile int steps = 100, n = 120;
    void *u = filled(n * n * n, 1);
    void *v = filled(n * n * n, 2);
    TIMED(kernel(steps, n, u, v));
    show(u, n * n * n);
    show(v, n * n * n);
}
