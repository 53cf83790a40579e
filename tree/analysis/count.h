/* The number of points in a set, as a formula of its parameters. */
#pragma once

#include "tree/analysis/polynomial.h"

/* One case of a formula. Outside all cases the number is 0. */
typedef struct {
    isl_set *where; /* Of parameters. */
    isl_qpolynomial *value;
} CountCase;

/* The cases for all the sets together, wherever `context` holds. The sets must be bounded. NULL if
 * the formula takes too long to find, or has too many cases to read. */
GArray *count_formula(const GPtrArray *sets, isl_set *context);
/* The number at given values of all parameters; infinite if the set has no bound there. */
isl_val *count_at(isl_set *set, const GArray *parameters);
