/* The mathematics of a tree in few words: what its loops count, and what its filters let through.
 */
#pragma once

#include "tree/program.h"

/* Remembers what it has worked out for statements that differ only in their names. */
GHashTable *loop_values_new(void);

typedef struct {
    /* The value in the statements' own iterators, or "" where it is just one of them: "t + i",
     * "by 32", "i + 1 in S2". */
    char *text;
    long step; /* Of a tile loop or an unrolled one, and otherwise 0. */
} LoopSummary;

LoopSummary loop_summary(const Program *program, const Place *band, size_t member,
                         GHashTable *values);
/* "t + i for S1, S2; t + i + 1 for S3": the exact value for each statement. */
char *loop_definition(const Program *program, const Place *band, size_t member);
/* The first condition that a filter has, over iterators and the tile loops outside, or NULL. */
char *filter_condition(const Place *filter);
/* Whether the loop at `outer` steps through the values of the one at `inner`, several at a time. */
bool loop_steps_through(const Strand *strand, unsigned outer, unsigned inner);
