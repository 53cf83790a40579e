// The table of the edit distance between two sequences.
// tune n=8000
#include "../harness.h"

#define LESSER(a, b) ((a) < (b) ? (a) : (b))

static void kernel(int n, int p[restrict n], int q[restrict n], int d[restrict n][n])
{
#pragma scop
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++)
            d[i][j] = LESSER(d[i - 1][j - 1] + (p[i] != q[j]), LESSER(d[i - 1][j], d[i][j - 1]) + 1);
#pragma endscop
}

int main(void)
{
    volatile int n = 8000;
    int *p = filled_ints(n, 1);
    int *q = filled_ints(n, 2);
    int *d = filled_ints(n * n, 3);
    TIMED(kernel(n, p, q, (void *)d));
    show(d, n * n / 2);
}
