/* What the edits on loop types, unrolling and vectors share. */
#pragma once

#include "transforms/nest.h"

/* For commands of the form NAME [isolated] [off]. */
bool set_loop_type(Edit *edit, enum isl_ast_loop_type type, GError **error);
/* The size of the widest element that the statements at a place write. */
unsigned widest_element(const Program *program, const Place *place);
/* Whether `inner` is the copy loop that runs through each step of `outer`. */
bool loop_copies_steps_of(const Loop *inner, const Loop *outer);
/* Expands the scalars whose reuse alone keeps the cursor's loop from running concurrently. */
bool privatize_for(Edit *edit);
/* Gives the tree's root this list of expansions. */
bool edit_set_expanded(Edit *edit, const char *expanded);
