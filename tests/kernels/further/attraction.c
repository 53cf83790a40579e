// The forces among bodies in a plane.
// tune n=6000
#include "../harness.h"

static void kernel(int n, double x[restrict n], double y[restrict n], double fx[restrict n], double fy[restrict n])
{
#pragma scop
    for (int i = 0; i < n; i++) {
        double sx = 0, sy = 0;
        for (int j = 0; j < n; j++) {
            double dx = x[j] - x[i], dy = y[j] - y[i];
            double pull = 1 / (dx * dx + dy * dy + 0.01);
            sx += dx * pull;
            sy += dy * pull;
        }
        fx[i] = sx;
        fy[i] = sy;
    }
#pragma endscop
}

int main(void)
{
    volatile int n = 6000;
    void *x = filled(n, 1);
    void *y = filled(n, 2);
    void *fx = filled(n, 3);
    void *fy = filled(n, 4);
    TIMED(kernel(n, x, y, fx, fy));
    show(fx, n);
    show(fy, n);
}
