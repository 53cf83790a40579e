/* How far a loop can move between the two instances of a dependent pair, over a convex set of such
 * pairs. isl finds the extremes of each affine function once, and roundings are bounded from those.
 */
#pragma once

#include "tree/analysis/form.h"

/* From `least` to `most`, of which either may be infinite. */
typedef struct {
    long least, most;
} Interval;

#define UNBOUNDED LONG_MAX

typedef struct {
    isl_basic_map *pairs; /* Over the program's parameters, in their order. */
    unsigned parameters, source_rank, sink_rank;
    GArray *equalities;   /* Rows of long: a coefficient for each variable, and the constant. */
    GArray *pivots;       /* Of unsigned: for each row, a variable that it has with the factor 1. */
    GHashTable *extremes; /* An Interval for the hash of each function that was asked for. */
} Convex;

Convex convex_of(TAKE isl_basic_map *pairs);
void convex_clear(Convex *convex);

/* Holds sink(y) - source(x) for all pairs (x, y). `identity` gets a hash of that difference, which
 * is the same for functions that are equal on the set, as far as its equalities show that. */
Interval convex_distance(Convex *convex, const Form *source, const Form *sink, uint64_t *identity);
