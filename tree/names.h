/* The names of loops. */
#pragma once

#include "tree/program.h"

/* The name of a dimension of a statement's instances. Interned. */
const char *dimension_name(isl_set *instances, unsigned position);
/* The subtree with a name on every loop, and no name twice on one path. Loops without a name are
 * named after the iterator that they follow. The program may be NULL. */
Node *names_settle(const Place *place, const Program *program);
/* Whether code with bodies shows the loop counting down: its value is a negated iterator. */
bool loop_counts_down(const Program *program, const Loop *loop);
/* `stem` and `suffix`, with a number after them if the program has that name. Interned. */
const char *name_derived(const Program *program, const char *stem, const char *suffix);
