// Tridiagonal solves along the columns and then the rows of a grid.
// tune steps=12 n=900
#include "../harness.h"

static void kernel(int steps, int n, double u[restrict n][n], double w[restrict n][n], double c[restrict n][n], double d[restrict n][n])
{
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int x = 1; x < n - 1; x++) {
            c[x][0] = 0;
            d[x][0] = 1;
            for (int y = 1; y < n - 1; y++) {
                c[x][y] = 1 / (4 - c[x][y - 1]);
                d[x][y] = (u[y][x - 1] + u[y][x + 1] + d[x][y - 1]) / (4 - c[x][y - 1]);
            }
            for (int y = n - 2; y >= 1; y--)
                w[y][x] = d[x][y] + c[x][y] * w[y + 1][x];
        }
        for (int y = 1; y < n - 1; y++) {
            c[y][0] = 0;
            d[y][0] = 1;
            for (int x = 1; x < n - 1; x++) {
                c[y][x] = 1 / (4 - c[y][x - 1]);
                d[y][x] = (w[y - 1][x] + w[y + 1][x] + d[y][x - 1]) / (4 - c[y][x - 1]);
            }
            for (int x = n - 2; x >= 1; x--)
                u[y][x] = d[y][x] + c[y][x] * u[y][x + 1];
        }
    }
#pragma endscop
}

int main(void)
{
    volatile int steps = 12, n = 900;
    void *u = filled(n * n, 1);
    void *w = filled(n * n, 2);
    void *c = filled(n * n, 3);
    void *d = filled(n * n, 4);
    TIMED(kernel(steps, n, u, w, c, d));
    show(u, n * n);
    show(w, n * n);
    show(c, n * n);
    show(d, n * n);
}
