/* What a tree must keep to on threads, besides its dependences. */
#pragma once

#include "tree/analysis/witness.h"

/* The depth of the outermost parallel loop outside a place, which has the threads, or -1. */
int threads_depth(const Place *place);

/* Why a statement cannot be below the loop that has its threads, or NULL: it must stay on the
 * calling thread, or its clauses do not go with those of the others there. Only the loops with a
 * strand among `strands` are examined. */
Witness *threads_objection(const Program *program, const GArray *strands);

/* Whether every thread has its own copy of the array where these two statements touch it. */
bool array_is_per_thread(const Array *array, const Statement *source, const Statement *sink);

/* The tree after an edit, with the threads of the author's directives back on an outer loop if the
 * edit has moved them inwards or lost them. `after` is the place that the edit changed. Fails if a
 * statement would be left without threads. */
Node *threads_kept(const Program *program, const Node *before, const Place *after, GError **error);
