// The cheapest path through a trellis, by Viterbi's recurrence.
// tune steps=1500 n=500
#include "../harness.h"

#define LESSER(a, b) ((a) < (b) ? (a) : (b))

static void kernel(int steps, int n,
                   double move[restrict n][n],
                   double stay[restrict steps][n],
                   double cost[restrict steps][n])
{
#pragma scop
    for (int t = 1; t < steps; t++)
        for (int to = 0; to < n; to++) {
            cost[t][to] = 1e30;
            for (int from = 0; from < n; from++)
                cost[t][to] = LESSER(cost[t][to], cost[t - 1][from] + move[from][to]);
            cost[t][to] += stay[t][to];
        }
#pragma endscop
}

int main(void)
{
    volatile int steps = 1500, n = 500;
    double *move = filled(n * n, 1);
    double *stay = filled(steps * n, 2);
    double *cost = filled(steps * n, 3);
    TIMED(kernel(steps, n, (void *)move, (void *)stay, (void *)cost));
    show(cost, steps * n);
}
