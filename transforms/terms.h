/* Conditions and expressions over loop names and parameters, or isl text, as isl objects. */
#pragma once

#include "transforms/edit.h"

/* Whether the words from `first` on are in isl's notation. */
bool words_are_isl(const Call *call, size_t first);
void *words_as_isl(const Edit *edit, size_t first, Notation notation, GError **error);
Formula *words_as_formula(const Edit *edit, size_t first, FormulaKind kind, GError **error);
/* The values of a band, as Formula. */
GPtrArray *words_as_band(const Edit *edit, size_t first, size_t end, GError **error);

/* The instances at the cursor that the words from `first` on select: by a condition, by the names
 * of statements, or as an isl set. */
isl_union_set *words_as_instances(const Edit *edit, size_t first, GError **error);
/* Those of the statements that the words from `first` to `end` name, between commas or spaces. */
isl_union_set *words_as_statements(const Edit *edit, size_t first, size_t end, GError **error);
/* A condition as a set over the loops outside a place. */
isl_set *words_as_condition(const Edit *edit, const Place *place, size_t first, GError **error);
/* Moves the cursor to the first gap that has all the loops of such a condition outside it. */
bool edit_to_gap_for(Edit *edit, size_t first, GError **error);
/* An expression over the loops outside `inside`, for each statement that reaches there. */
isl_union_pw_aff *expression_value(const Edit *edit, const Place *inside, const Expr *expr,
                                   GError **error);
