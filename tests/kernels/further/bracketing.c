// The cheapest way to bracket a chain of products.
// tune n=1200
#include "../harness.h"

#define LESSER(a, b) ((a) < (b) ? (a) : (b))

static void kernel(int n, double size[restrict n + 1], double cost[restrict n][n])
{
#pragma scop
    for (int length = 1; length < n; length++)
        for (int i = 0; i < n - length; i++) {
            cost[i][i + length] = 1e30;
            for (int k = i; k < i + length; k++)
                cost[i][i + length] = LESSER(cost[i][i + length], cost[i][k] + cost[k + 1][i + length] +
                                                                      size[i] * size[k + 1] * size[i + length + 1]);
        }
#pragma endscop
}

int main(void)
{
    volatile int n = 1200;
    double *size = filled(n + 1, 1);
    double *cost = filled(n * n, 2);
    TIMED(kernel(n, size, (void *)cost));
    show(cost, n * n);
}
