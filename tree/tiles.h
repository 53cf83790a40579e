/* How far loops reach, and which of their tiles are full. */
#pragma once

#include "tree/place.h"

/* The values of one loop, for fixed values of some loops outside it. */
typedef struct {
    long stride;
    long count; /* The most that there are, or 0 if no constant bounds that. */
} Reach;

/* Dimension `loop` of a set of loop values, where the first `fixed` dimensions are given. */
Reach loop_reach(isl_set *values, unsigned fixed, unsigned loop);
/* The values of all loops around a strand, or NULL. */
isl_set *strand_values(const Strand *strand);
/* The values of the first `fixed` dimensions for which each of the others takes as many values as
 * it ever does, or NULL if one of those has no constant bound. */
isl_set *full_tiles(isl_set *values, unsigned fixed);
/* Narrows `full`, which may be NULL, to `more`, unless that would leave only a border. */
isl_set *full_tiles_meet(TAKE isl_set *full, TAKE isl_set *more);
