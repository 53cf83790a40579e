/* Where in a tree most of the work is, judged by the numbers of instances alone. */
#pragma once

#include "tree/program.h"

/* Whether the code has the loop's iterations written out, at least in full tiles. */
static inline bool loop_is_unrolled(const Loop *loop)
{
    return loop->copies || loop->type == isl_ast_loop_unroll ||
           loop->isolated_type == isl_ast_loop_unroll;
}

/* The depth of the innermost loop around a place that is not unrolled, or -1. */
int innermost_loop(const Place *place);
/* The strand below a place that makes the most accesses. Its leaf is NULL if there is none, and is
 * otherwise the caller's. */
Strand hot_strand(const Program *program, const Place *place);
/* The innermost loop of that strand in the whole tree. False if it has none. */
bool hot_loop(const Program *program, const Node *tree, Cursor *cursor);
