// Many products of small matrices in single precision.
// tune count=400 n=100
#include "../harness.h"

static void kernel(int count, int n,
                   float a[restrict count][n][n],
                   float b[restrict count][n][n],
                   float c[restrict count][n][n])
{
#pragma scop
    for (int p = 0; p < count; p++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                for (int k = 0; k < n; k++)
                    c[p][i][j] += a[p][i][k] * b[p][k][j];
#pragma endscop
}

int main(void)
{
    volatile int count = 400, n = 100;
    float *a = filled_floats(count * n * n, 1);
    float *b = filled_floats(count * n * n, 2);
    float *c = filled_floats(count * n * n, 3);
    TIMED(kernel(count, n, (void *)a, (void *)b, (void *)c));
    show(c, count * n * n / 2);
}
