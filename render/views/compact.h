/* The compact view of code, in which packing, remainders and unrolled copies take a line each. */
#pragma once

#include "render/document.h"
#include "tree/node.h"

/* One line for each stretch of the code that the view folds, in order. It stands for the lines
 * from its `first` to before its `end`, and has LINE_LEAF if they are a run of leaves. The pieces
 * in which isl repeats a statement for the edge of its domain are flagged in `code` as remainders,
 * and those that it has unrolled as copies.
 */
Document *code_folds(Document *code, const Node *tree);
/* The code with those lines in place. */
Document *code_compact(Document *code, const Node *tree);
/* For each line, the line of the innermost loop around it, or NO_LINE. */
uint32_t *code_enclosing_loops(const Document *code);
