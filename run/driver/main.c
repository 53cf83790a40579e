/* The fixed half of the programs that `verify`, `bench` and `tune` build. It makes inputs, runs one
 * version of a region, and saves its outputs or prints its times.
 *
 * Usage: driver RUNS SECONDS FILE PARAMETER... [FIRST-ROW ROWS COLUMNS BOUND]...
 * With RUNS of 0 the inputs are saved as they are. FILE may be "-" for none. COLUMNS is 0 but for a
 * table of pointers. */
#define _POSIX_C_SOURCE 200809L
#include <float.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The rest of a long double may be padding. */
#define LONG_DOUBLE_BYTES (LDBL_MANT_DIG == 64 ? 10 : sizeof(long double))

enum { MARGIN = 64, FIXED_ARGUMENTS = 4, VARIABLE_ARGUMENTS = 4, MOST_VALUES = 4096 };

/* The other half defines these. A slot is a run of numbers in each element of a variable. A size is
 * the bytes in an element, and in a row. */
enum { SLOT_VARIABLE, SLOT_OFFSET, SLOT_COUNT, SLOT_BYTES, SLOT_KIND, SLOT_FIELDS };
extern const int pleach_parameter_count, pleach_variable_count;
extern const long pleach_slots[][SLOT_FIELDS];
void pleach_shapes(const long *parameters, long (*sizes)[2]);
void pleach_constants(void);
void pleach_run(const long *parameters, void **variables);
/* It calls this to copy an input into an object of the program, or back. */
void pleach_copy(int variable, void *object, unsigned long size, int inwards);

typedef struct {
    char *memory; /* With a margin on each side. */
    long first_row, rows, columns, bound;
    long element_size, row_size;
} Variable;

static Variable variables[MOST_VALUES];

static size_t size_of(const Variable *variable)
{
    return (size_t)(variable->rows * variable->row_size);
}

void pleach_copy(int variable, void *object, unsigned long size, int inwards)
{
    const Variable *input = &variables[variable];
    const long offset = input->first_row * input->row_size;
    const long start = offset < 0 ? 0 : offset;
    const long stop = offset + (long)size_of(input);
    const long end = stop < (long)size ? stop : (long)size;
    char *own = input->memory + MARGIN + start - offset;
    char *other = (char *)object + start;
    if (start < end)
        memcpy(inwards ? other : own, inwards ? own : other, (size_t)(end - start));
}

/* Numbers are in [0.5, 1.5), plus `weight`. Integers that may be subscripts stay below the bound;
 * without one they are from 1 to 100. */
static void put(char *place, const long *slot, uint32_t random, long bound, double weight)
{
    const size_t width = (size_t)slot[SLOT_BYTES];
    const double value = 0.5 + random / 4294967296.0 + weight;
    const float narrow = (float)value;
    const long double wide = value;
    const long limit = slot[SLOT_KIND] == 'b' ? 2 : bound;
    const uint64_t integer = limit ? (random >> 8) % (uint32_t)limit : (random >> 8) % 100 + 1;
    memcpy(place,
           slot[SLOT_KIND] != 'f'   ? (const void *)&integer
           : width == sizeof narrow ? (const void *)&narrow
           : width == sizeof value  ? (const void *)&value
                                    : (const void *)&wide,
           width < sizeof wide ? width : LONG_DOUBLE_BYTES);
}

/* A square array gets a heavy diagonal, so that solvers stay finite. */
static void fill(const long *slot, uint32_t seed)
{
    const Variable *variable = &variables[slot[SLOT_VARIABLE]];
    const long row = variable->row_size / variable->element_size;
    const long elements = row * variable->rows;
    const long diagonal_step = row > 1 && variable->rows == row ? row + 1 : 0;
    for (long k = 0, diagonal = diagonal_step ? 0 : -1; k < elements; k++) {
        char *start = variable->memory + MARGIN + k * variable->element_size + slot[SLOT_OFFSET];
        for (long each = 0; each < slot[SLOT_COUNT]; each++)
            put(start + each * slot[SLOT_BYTES], slot, seed = seed * 1664525U + 1013904223U,
                variable->bound, k == diagonal ? (double)row : 0);
        diagonal += k == diagonal ? diagonal_step : 0;
    }
}

static void fill_all(void)
{
    for (int k = 0; k < pleach_variable_count; k++)
        memset(variables[k].memory, 0, size_of(&variables[k]) + 2 * (size_t)MARGIN);
    for (uint32_t k = 0; pleach_slots[k][SLOT_VARIABLE] >= 0; k++)
        fill(pleach_slots[k], k + 1);
    pleach_constants();
}

/* Gives what the region is passed: the place of row 0, or a table of the rows. NULL if memory is
 * short. */
static void *allocate(Variable *variable)
{
    variable->memory = malloc(size_of(variable) + 2 * (size_t)MARGIN);
    char **table = variable->columns ? calloc((size_t)variable->rows + 1, sizeof *table) : NULL;
    if (!variable->memory || (variable->columns && !table))
        return NULL;
    for (long k = 0; table && k < variable->rows; k++)
        table[k] = variable->memory + MARGIN + k * variable->row_size;
    const uintptr_t start = table ? (uintptr_t)table : (uintptr_t)variable->memory + MARGIN;
    return (void *)(start - (uintptr_t)(variable->first_row *
                                        (table ? (long)sizeof *table : variable->row_size)));
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* For each variable: the bytes in a row, and then its memory between two margins. */
static int save(const char *path)
{
    FILE *file = fopen(path, "wb");
    for (int k = 0; file && k < pleach_variable_count; k++) {
        fwrite(&variables[k].row_size, sizeof(long), 1, file);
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
    static long sizes[MOST_VALUES][2];
    static void *addresses[MOST_VALUES];
    if (count !=
            FIXED_ARGUMENTS + pleach_parameter_count + VARIABLE_ARGUMENTS * pleach_variable_count ||
        count > MOST_VALUES)
        return 2;
    char **next = arguments + FIXED_ARGUMENTS;
    for (int k = 0; k < pleach_parameter_count; k++)
        parameters[k] = strtol(*next++, NULL, 10);
    pleach_shapes(parameters, sizes);
    for (int k = 0; k < pleach_variable_count; k++, next += VARIABLE_ARGUMENTS) {
        const long columns = strtol(next[2], NULL, 10);
        const long row_size = columns ? columns * sizes[k][0] : sizes[k][1];
        variables[k] = (Variable){.first_row = strtol(next[0], NULL, 10),
                                  .rows = strtol(next[1], NULL, 10),
                                  .columns = columns,
                                  .bound = strtol(next[3], NULL, 10),
                                  .element_size = sizes[k][0],
                                  .row_size = row_size < 0 ? 0 : row_size};
        if (!(addresses[k] = allocate(&variables[k]))) {
            fputs("the arrays do not fit in memory at these sizes\n", stderr);
            return 1;
        }
    }
    const long runs = strtol(arguments[1], NULL, 10);
    const double end = now() + strtod(arguments[2], NULL);
    for (long run = 0; run == 0 || (run < runs && now() < end); run++) {
        fill_all();
        const double start = now();
        if (runs > 0)
            pleach_run(parameters, addresses);
        fprintf(stderr, "pleach-seconds %.9f\n", now() - start);
    }
    return strcmp(arguments[3], "-") == 0 ? 0 : save(arguments[3]);
}
