/* Fills inputs, prints a checksum of outputs, and times a call. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A new array of `count` doubles in [0.5, 1.5), the same for the same seed. */
static inline void *filled(size_t count, unsigned seed)
{
    double *values = malloc((count + 1) * sizeof *values);
    for (size_t k = 0; k < count; k++) {
        seed = seed * 1664525u + 1013904223u;
        values[k] = 0.5 + seed / 4294967296.0;
    }
    return values;
}

static inline float *filled_floats(size_t count, unsigned seed)
{
    double *wide = filled(count, seed);
    float *values = malloc((count + 1) * sizeof *values);
    for (size_t k = 0; k < count; k++)
        values[k] = (float)wide[k];
    free(wide);
    return values;
}

/* The same with integers in [0, 100). */
static inline int *filled_ints(size_t count, unsigned seed)
{
    double *wide = filled(count, seed);
    int *values = malloc((count + 1) * sizeof *values);
    for (size_t k = 0; k < count; k++)
        values[k] = (int)(100 * (wide[k] - 0.5));
    free(wide);
    return values;
}

/* Prints a checksum that changes with any bit of the `count` doubles. */
static inline void show(const void *values, size_t count)
{
    unsigned long long sum = 14695981039346656037ull;
    for (size_t k = 0; k < count * sizeof(double); k++)
        sum = (sum ^ ((const unsigned char *)values)[k]) * 1099511628211ull;
    printf("%016llx\n", sum);
}

static inline double seconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

/* Runs `call` and prints its seconds on standard error. */
#define TIMED(call)                                   \
    do {                                              \
        double start_ = seconds();                    \
        call;                                         \
        fprintf(stderr, "%f\n", seconds() - start_);  \
    } while (0)
