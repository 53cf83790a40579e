// A recursive filter along the rows of a picture, and then along its columns.
// tune m=3000 n=2200
#include "../harness.h"

static void kernel(int m, int n, double in[restrict m][n], double across[restrict m][n], double out[restrict m][n])
{
    double last, before;
#pragma scop
    for (int y = 0; y < m; y++) {
        last = before = 0;
        for (int x = 0; x < n; x++) {
            across[y][x] = 0.3 * in[y][x] + 0.5 * last + 0.2 * before;
            before = last;
            last = across[y][x];
        }
    }
    for (int x = 0; x < n; x++) {
        last = before = 0;
        for (int y = m - 1; y >= 0; y--) {
            out[y][x] = 0.3 * across[y][x] + 0.5 * last + 0.2 * before;
            before = last;
            last = out[y][x];
        }
    }
#pragma endscop
}

int main(void)
{
    volatile int m = 3000, n = 2200;
    void *in = filled(m * n, 1);
    void *across = filled(m * n, 2);
    void *out = filled(m * n, 3);
    TIMED(kernel(m, n, in, across, out));
    show(across, m * n);
    show(out, m * n);
}
