// The squared distance from each point to each centre.
// tune n=6000 m=500 d=128
#include "../harness.h"

static void kernel(int n, int m, int d,
                   double point[restrict n][d],
                   double centre[restrict m][d],
                   double out[restrict n][m])
{
#pragma scop
    for (int i = 0; i < n; i++)
        for (int c = 0; c < m; c++) {
            double sum = 0;
            for (int k = 0; k < d; k++) {
                double apart = point[i][k] - centre[c][k];
                sum += apart * apart;
            }
            out[i][c] = sum;
        }
#pragma endscop
}

int main(void)
{
    volatile int n = 6000, m = 500, d = 128;
    double *point = filled(n * d, 1);
    double *centre = filled(m * d, 2);
    double *out = filled(n * m, 3);
    TIMED(kernel(n, m, d, (void *)point, (void *)centre, (void *)out));
    show(out, n * m);
}
