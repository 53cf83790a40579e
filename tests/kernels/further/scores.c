// Each column of a table, less its mean and divided by its deviation.
// tune n=6000 m=3000
#include "../harness.h"

#include <math.h>

static void kernel(int n, int m,
                   double table[restrict n][m],
                   double mean[restrict m],
                   double spread[restrict m])
{
#pragma scop
    for (int j = 0; j < m; j++) {
        mean[j] = 0;
        for (int i = 0; i < n; i++)
            mean[j] += table[i][j];
        mean[j] /= n;
        spread[j] = 0;
        for (int i = 0; i < n; i++)
            spread[j] += (table[i][j] - mean[j]) * (table[i][j] - mean[j]);
        spread[j] = sqrt(spread[j] / n);
        for (int i = 0; i < n; i++)
            table[i][j] = (table[i][j] - mean[j]) / spread[j];
    }
#pragma endscop
}

int main(void)
{
    volatile int n = 6000, m = 3000;
    double *table = filled(n * m, 1);
    double *mean = filled(m, 2);
    double *spread = filled(m, 3);
    TIMED(kernel(n, m, (void *)table, mean, spread));
    show(table, n * m);
    show(mean, m);
    show(spread, m);
}
