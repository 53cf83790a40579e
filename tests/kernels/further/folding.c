// The best way to fold a chain, from the best ways for its parts.
// tune n=1100
#include "../harness.h"

static void kernel(int n, int best[restrict n][n])
{
#pragma scop
    for (int i = n - 1; i >= 0; i--)
        for (int j = i + 1; j < n; j++) {
            best[i][j] = (best[i][j] & 3) + best[i][j - 1] / 2;
            for (int k = i + 1; k < j; k++)
                best[i][j] = best[i][j] >= best[i][k] / 4 + best[k + 1][j] / 4 ? best[i][j] : best[i][k] / 4 + best[k + 1][j] / 4;
        }
#pragma endscop
}

int main(void)
{
    volatile int n = 1100;
    void *best = filled(n * n, 1);
    TIMED(kernel(n, best));
    show(best, n * n);
}
