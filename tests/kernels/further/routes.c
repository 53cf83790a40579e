// The shortest routes between all pairs of towns.
// tune n=800
#include "../harness.h"

static void kernel(int n, double d[restrict n][n])
{
#pragma scop
    for (int via = 0; via < n; via++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                d[i][j] = d[i][via] + d[via][j] < d[i][j] ? d[i][via] + d[via][j] : d[i][j];
#pragma endscop
}

int main(void)
{
    volatile int n = 800;
    void *d = filled(n * n, 1);
    TIMED(kernel(n, d));
    show(d, n * n);
}
