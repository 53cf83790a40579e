/* The fixed half of the programs that `verify`, `bench` and `tune` build. It makes inputs, runs one
 * version of a region, and saves its outputs or prints its times.
 *
 * Usage: driver RUNS SECONDS FILE PARAMETER... [FIRST-ROW ROWS BOUND]...
 * With RUNS of 0 the inputs are saved as they are. FILE may be "-" for none. */
#define _POSIX_C_SOURCE 200809L
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MARGIN = 64, FIXED_ARGUMENTS = 4, MOST_VALUES = 4096 };

/* The other half defines these. A shape is the bytes in a row, in an element, and whether the
 * elements are integers. */
extern const int pleach_parameter_count, pleach_variable_count;
void pleach_shapes(const long *parameters, long (*shapes)[3]);
void pleach_run(const long *parameters, void **variables);

typedef struct {
    char *memory;
    long first_row, rows, bound;
    const long *shape;
} Variable;

static size_t size_of(const Variable *variable)
{
    return (size_t)(variable->rows * variable->shape[0]);
}

/* Numbers are in [0.5, 1.5), with a heavy diagonal so that solvers stay finite. Integers may be
 * subscripts, so they stay below the bound. */
static void fill(const Variable *variable, uint32_t seed)
{
    const size_t width = (size_t)variable->shape[1];
    const size_t row = (size_t)variable->shape[0] / width;
    char *start = variable->memory + MARGIN;
    memset(variable->memory, 0, size_of(variable) + 2 * (size_t)MARGIN);
    for (size_t k = 0; k < size_of(variable) / width; k++) {
        seed = seed * 1664525U + 1013904223U;
        const double value =
            0.5 + seed / 4294967296.0 +
            (row > 1 && (size_t)variable->rows == row && k % (row + 1) == 0 ? (double)row : 0);
        const float narrow = (float)value;
        const long double wide = value;
        const uint64_t integer = (seed >> 8) % (uint32_t)(width == 1 ? 2 : variable->bound);
        memcpy(start + k * width,
               variable->shape[2]       ? (const void *)&integer
               : width == sizeof narrow ? (const void *)&narrow
               : width == sizeof value  ? (const void *)&value
                                        : (const void *)&wide,
               width < 10 ? width : 10);
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* For each variable: the bytes in a row, and then its memory between two margins. */
static int save(const char *path, const Variable *variables)
{
    FILE *file = fopen(path, "wb");
    for (int k = 0; file && k < pleach_variable_count; k++) {
        fwrite(variables[k].shape, sizeof(long), 1, file);
        fwrite(variables[k].memory, 1, size_of(&variables[k]) + 2 * (size_t)MARGIN, file);
    }
    if (file && !ferror(file) && fclose(file) == 0)
        return 0;
    perror(path);
    return 1;
}

int main(int count, char **arguments)
{
    static long parameters[MOST_VALUES];
    static long shapes[MOST_VALUES][3];
    static Variable variables[MOST_VALUES];
    static void *addresses[MOST_VALUES];
    if (count != FIXED_ARGUMENTS + pleach_parameter_count + 3 * pleach_variable_count ||
        count > MOST_VALUES)
        return 2;
    char **next = arguments + FIXED_ARGUMENTS;
    for (int k = 0; k < pleach_parameter_count; k++)
        parameters[k] = strtol(*next++, NULL, 10);
    pleach_shapes(parameters, shapes);
    for (int k = 0; k < pleach_variable_count; k++, next += 3) {
        Variable *variable = &variables[k];
        *variable = (Variable){NULL, strtol(next[0], NULL, 10), strtol(next[1], NULL, 10),
                               strtol(next[2], NULL, 10), shapes[k]};
        shapes[k][0] = shapes[k][0] < 0 ? 0 : shapes[k][0];
        if (!(variable->memory = malloc(size_of(variable) + 2 * (size_t)MARGIN))) {
            fputs("the arrays do not fit in memory at these sizes\n", stderr);
            return 1;
        }
        addresses[k] = (void *)((uintptr_t)variable->memory + MARGIN -
                                (uintptr_t)(variable->first_row * shapes[k][0]));
    }
    const long runs = strtol(arguments[1], NULL, 10);
    const double end = now() + strtod(arguments[2], NULL);
    for (long run = 0; run == 0 || (run < runs && now() < end); run++) {
        for (int k = 0; k < pleach_variable_count; k++)
            fill(&variables[k], (uint32_t)k + 1);
        const double start = now();
        if (runs > 0)
            pleach_run(parameters, addresses);
        fprintf(stderr, "pleach-seconds %.9f\n", now() - start);
    }
    return strcmp(arguments[3], "-") == 0 ? 0 : save(arguments[3], variables);
}
