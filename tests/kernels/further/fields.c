// Electric and magnetic fields on a staggered grid, with a driven edge.
// tune steps=120 m=900 n=1000
#include "../harness.h"

static void kernel(int steps, int m, int n, double ex[restrict m][n], double ey[restrict m][n], double h[restrict m][n], double drive[restrict steps])
{
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int x = 0; x < n; x++)
            ey[0][x] = drive[t];
        for (int y = 1; y < m; y++)
            for (int x = 0; x < n; x++)
                ey[y][x] -= 0.4 * (h[y][x] - h[y - 1][x]);
        for (int y = 0; y < m; y++)
            for (int x = 1; x < n; x++)
                ex[y][x] -= 0.4 * (h[y][x] - h[y][x - 1]);
        for (int y = 0; y < m - 1; y++)
            for (int x = 0; x < n - 1; x++)
                h[y][x] -= 0.6 * (ex[y][x + 1] - ex[y][x] + ey[y + 1][x] - ey[y][x]);
    }
#pragma endscop
}

int main(void)
{
    volatile int steps = 120, m = 900, n = 1000;
    void *ex = filled(m * n, 1);
    void *ey = filled(m * n, 2);
    void *h = filled(m * n, 3);
    void *drive = filled(steps, 4);
    TIMED(kernel(steps, m, n, ex, ey, h, drive));
    show(ex, m * n);
    show(ey, m * n);
    show(h, m * n);
}
