/* Loops in which a step updates a whole matrix from its own row and column of it. */
#pragma once

#include "transforms/gpu/graph.h"

typedef struct {
    const Statement *statement; /* The last, which sets x. NULL if the loop is no such one. */
    unsigned iterators[3];      /* k, i and j. */
} Pivoting;

/* Whether a band's first loop k is around just x[i][j] = f(x[i][j], x[i][k], x[k][j]), with i and j
 * counting upwards through k. Statements before that one may set temporaries. */
Pivoting pivoting_at(const Program *program, const Place *band);
/* That loop around the nine parts before, in and after row and column k, each of which is parallel.
 * NULL if it is no such loop. */
Node *split_at_pivot(const Program *program, const Place *band);
