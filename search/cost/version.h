/* The code of an innermost loop, as the model of a core sees it. */
#pragma once

#include "search/cost/parts.h"

/* One version of a body's code: for full blocks or for partial ones, in vectors or not. */
typedef struct {
    const CostModel *model;
    const Survey *survey;
    const Body *body;
    const Stream *leader; /* It has the most iterations. */
    bool jams;
    bool is_found;          /* The compiler makes its vectors. */
    unsigned lanes, vector; /* The depth of the loop that the lanes belong to. */
} Version;

/* What one iteration does. */
typedef struct {
    double work[WORK_KINDS], loads, stores, shuffles, held;
    double chain, span; /* Cycles: of what the next iteration waits for, and of the longest path. */
    bool gathers, chains_restart;
} Iteration;

/* core.c */

Iteration iteration_of(const Version *version);
/* Sets only the chain and the span; without the sums that compilers reorder, if asked. */
void find_chain(const Version *version, Iteration *iteration, bool counts_free_sums);
/* Whether it needs no load or store. */
bool is_variable(const Version *version, const Footing *footing);
bool move_alike(const Version *version, const Footing *first, const Footing *second);
/* Calls `test` for each store of the body with each of its accesses, and counts the yeses. */
unsigned count_pairs(const Version *version,
                     bool (*test)(const Version *, const Footing *store, const Footing *other));

/* compiler.c: the lanes that a compiler finds by itself in the innermost loop, or in the one around
 * it, or else 1. */

unsigned found_lanes(const Program *program, const Version *scalar);
unsigned found_outer_lanes(const Program *program, const Version *scalar);
