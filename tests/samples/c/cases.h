/* Runs each function of a file at several sizes, and prints a checksum of all that it can change. */
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CELLS = 2048 };

/* Numbers in [0.5, 1.5), integers from 0 to 7, and bytes. */
static void *A, *B, *C, *I, *J, *K, *P, *Q;

static void refill(void)
{
    void **const all[] = {&A, &B, &C, &I, &J, &K, &P, &Q};
    unsigned seed = 1;
    for (int array = 0; array < 8; array++) {
        void *memory = *all[array] = *all[array] ? *all[array] : calloc(CELLS, sizeof(double));
        for (int k = 0; k < CELLS; k++) {
            seed = seed * 1664525u + 1013904223u;
            if (array < 3)
                ((double *)memory)[k] = 0.5 + seed / 4294967296.0;
            else if (array < 6)
                ((int *)memory)[k] = (int)(seed >> 29);
            else
                ((unsigned char *)memory)[k] = (unsigned char)(seed >> 24);
        }
    }
}

static void show(const char *call, double result)
{
    const unsigned long *const all[] = {A, B, C, I, J, K, P, Q};
    unsigned long sum = 0;
    for (int array = 0; array < 8; array++)
        for (int k = 0; k < CELLS; k++)
            sum = (sum ^ sum >> 29 ^ all[array][k]) * 1099511628211u;
    printf("%s: %a %lx\n", call, result, sum);
}

#define RUN(call) (refill(), call, show(#call, 0))
#define GET(call) (refill(), show(#call, (double)call))

static void run(int n, int m);

int main(void)
{
    static const int sizes[][2] = {{0, 0}, {1, 1}, {0, 3}, {2, 1}, {4, 4}, {5, 9}, {13, 3}, {17, 18}};
    for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++)
        run(sizes[k][0], sizes[k][1]);
}
