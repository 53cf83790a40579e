/* Verdicts for a search, which judges thousands of small edits of one program.
 *
 * Each dependence is cut into convex parts. A part is kept if the intervals of its distances show
 * that. Otherwise its smallest pair is put through the loops, and is often the witness. isl decides
 * only what is left, one part at a time, and the answer is remembered under the loops that move
 * within that part, so it serves for all the trees that differ elsewhere. */
#pragma once

#include "tree/analysis/witness.h"

typedef struct Recall Recall;
void recall_free(Recall *recall);

typedef struct {
    const Program *program;
    Recall **recall; /* The program's; it starts as NULL. */
    /* The strands to compare, below `top`. Pairs that the loops outside it tell apart are kept. */
    const GArray *strands;
    const Place *top;
    /* Whether a loop, or with NULL a list, may break the dependence. */
    bool (*is_excused)(const void *data, const Dependence *dependence, const Loop *loop);
    const void *data;
} Hearing;

/* False if this is a case for the general method, as the first few edits of a program always are.
 * Otherwise `witness` is the smallest, with its node, or NULL if every dependence is kept. */
bool recall_judge(const Hearing *hearing, Witness **witness);
