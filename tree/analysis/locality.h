/* How loops move through memory, and how far apart dependent instances are in them. */
#pragma once

#include "tree/analysis/dependence.h"

typedef enum {
    STEP_NONE,      /* Every iteration touches the same element. */
    STEP_NEIGHBOUR, /* The next element in the last dimension, or the one before. */
    STEP_FAR,
    STEP_UNKNOWN,
} StepKind;

/* What one step of the loop at `depth` does to an access, while all other loops that can stay as
 * they are do. If `text` is not NULL it gets the change in each subscript, as "(1, 0)". */
StepKind access_step(const Strand *strand, const Access *access, unsigned depth, char **text);
/* The bytes in a box around what one run of the loops from `depth` inwards touches of each array,
 * at these parameter values. Negative if there is no bound. */
double footprint_bytes(const Program *program, const Place *place, unsigned depth,
                       const GArray *parameters);
/* Whether the loop only groups the values of other loops, as a tile loop does. */
bool loop_is_tile(const Strand *strand, unsigned depth);

bool has_vector_type(Type type);

/* Whether the statement touches those elements in any case, as it does `a[i]` in MIN(a[i], b). */
bool access_is_sure(const Statement *statement, const Access *access);
/* The access to the program's own array that goes with a write that has an outlet. */
BORROWED const Access *outlet_store(const Statement *statement, const Access *access);
bool strand_has_outlet(const Program *program, const Strand *strand, const Access *access);

/* The dependences from one strand to another, as differences in some loops. */
typedef struct {
    const Tuple *source, *sink;
    isl_set *distances;
    bool goes_back; /* At equal loop values the sink would not run after the source. */
} Distances;

/* For `count` loops from `depth` on, which are around all that is below the band, where the loops
 * outside them have equal values. */
GArray *nest_distances(const Program *program, const Place *band, unsigned depth, unsigned count);
/* The range of one dimension over all parameter values: LONG_MIN and LONG_MAX stand for none. */
void distance_range(isl_set *distances, unsigned position, long *least, long *most);
