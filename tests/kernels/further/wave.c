// The wave equation on a line, with fixed ends.
// tune steps=800 n=500000
#include "../harness.h"

static void kernel(int steps, int n, double u[restrict n], double v[restrict n])
{
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int x = 1; x < n - 1; x++)
            v[x] += 0.2 * (u[x - 1] - 2 * u[x] + u[x + 1]);
        for (int x = 1; x < n - 1; x++)
            u[x] += v[x];
    }
#pragma endscop
}

int main(void)
{
    volatile int steps = 800, n = 500000;
    double *u = filled(n, 1);
    double *v = filled(n, 2);
    TIMED(kernel(steps, n, u, v));
    show(u, n);
    show(v, n);
}
