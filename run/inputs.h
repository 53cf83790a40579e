/* How much memory a region's variables need at given sizes, when its inputs are made up. */
#pragma once

#include "tree/environment.h"

enum { MOST_INPUT_LEVELS = 5 };

/* The values that one subscript takes. */
typedef struct {
    long first, count;
} InputLevel;

typedef struct {
    InputLevel levels[MOST_INPUT_LEVELS]; /* The rows, and then one for each table of pointers. */
    unsigned depth;
    long bound; /* Of the integers in it, or 0. */
} InputSize;

/* Whether the driver makes memory for it. */
bool variable_is_input(const Program *program, const Variable *variable);
/* How many tables of pointers lie before its elements: 2 for `double ***`. -1 if arrays and
 * pointers alternate in a way that cannot be made up. */
int variable_tables(const Variable *variable);
/* For each Variable, as far as the model knows. */
GArray *input_sizes(const Program *program, const GPtrArray *inputs, const GArray *parameters);
/* Makes room for an access at this position among all entries of a level. */
void input_grow(InputSize *size, unsigned level, long position);
/* "a[3][4]" for a byte of an input whose rows have this size. */
char *input_element_name(const Program *program, const Variable *variable, const GArray *parameters,
                         const InputSize *size, size_t row_size, long offset);
/* Whether the model leaves a subscript or a bound to the data. */
bool has_indirection(const Program *program);
