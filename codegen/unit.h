/* One run of isl's generator.
 *
 * A subtree is first written as a tree of its own, with the loops outside it as parameters and its
 * statements numbered. Code is generated from that text alone, so equal texts share one run, and no
 * result depends on what was generated before. */
#pragma once

#include "codegen/code.h"
#include "tree/place.h"

typedef struct {
    /* A line each for the context, the instances, the tree over all values of its statements, and
     * every extra: its leaf, its position, its value. */
    GString *text;
    GPtrArray *statements; /* The Tuple that each number stands for. */
    GHashTable *numbers;
    unsigned loops; /* No more than this many are nested in it. */
} Unit;

/* `context` is what is known of the parameters and the outer counters. `implied` has a bit for the
 * depth of each counter that follows from the others, and can be left out. */
Unit unit_of_subtree(const Place *place, isl_set *context, uint64_t implied);
/* Loops that run one statement over a set of values. */
Unit unit_of_loops(isl_set *values, isl_set *context);
void unit_clear(Unit *unit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unit, unit_clear)

/* In the result, a call's statement is NULL and its `step` is the statement's number, and the index
 * of a mark is relative to the subtree. NULL on an error of isl. */
GPtrArray *unit_generate(isl_ctx *ctx, const char *text, unsigned depth, unsigned loops);
