/* Concrete values for a program's parameters. */
#pragma once

#include "tree/program.h"

/* The values that the program's context and the tree's facts allow, with the given ones fixed. */
isl_set *parameters_allowed(const Program *program, const Node *tree, const GArray *given,
                            GError **error);
/* The allowed values that are nearest to `preferred`, and to `preferred + spread` for the second
 * parameter, and so on. */
GArray *parameters_near(const Program *program, isl_set *allowed, long preferred, long spread);
/* The same, but a parameter that the function computes from others takes that value if it may. */
GArray *sizes_near(const Program *program, isl_set *allowed, long preferred, long spread);
/* Those of the allowed values at which as many statements as possible have instances. */
isl_set *parameters_with_work(const Node *tree, TAKE isl_set *allowed);
/* Both steps, keeping to values at which as many statements as possible have instances. */
GArray *choose_parameters(const Program *program, const Node *tree, const GArray *given,
                          long preferred, GError **error);
/* The given values, and for other parameters those that the source fixes. */
GArray *parameters_as_written(const Program *program, const GArray *given);
/* The given values, then those of the source, and sensible ones for the rest: lower bounds and
 * windows are small, and the others as large as declared extents, time and memory allow. */
GArray *sizes_default(const Program *program, const GArray *given, GError **error);
/* The values at which no subscript certainly leaves a declared extent. */
isl_set *parameters_within_extents(const Program *program);
/* Sizes at which those that grow with the problem are near `size`, so that regions can be compared.
 */
GArray *sizes_at_scale(const Program *program, TAKE isl_set *allowed, long size);
/* A statement in the subtree that runs for ever at these values, or NULL. */
BORROWED const Tuple *endless_statement(const Place *place, const GArray *parameters);
/* Fails if there is one. */
bool check_finite(const Place *place, const GArray *parameters, GError **error);
