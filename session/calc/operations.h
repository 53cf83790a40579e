/* The names, functions and operators of the calculator. Their errors have no place yet. */
#pragma once

#include "session/calc/calc.h"

static inline CalcValue set_value(TAKE isl_union_set *set)
{
    return (CalcValue){.kind = set ? VALUE_SET : VALUE_NONE, .set = set};
}

static inline CalcValue map_value(TAKE isl_union_map *map)
{
    return (CalcValue){.kind = map ? VALUE_MAP : VALUE_NONE, .map = map};
}

static inline CalcValue condition_value(TAKE isl_set *condition)
{
    return (CalcValue){.kind = condition ? VALUE_CONDITION : VALUE_NONE, .condition = condition};
}

/* From the loosest to the tightest. */
typedef enum { LEVEL_COMPARISON, LEVEL_PAIRING, LEVEL_SUM, LEVEL_PRODUCT, LEVEL_PREFIX } CalcLevel;

typedef struct CalcOperator CalcOperator;
typedef struct CalcFunction CalcFunction;

/* The operator that starts the text and is of this level, or NULL. */
BORROWED const CalcOperator *calc_operator_at(const char *text, CalcLevel level, size_t *length);
CalcValue calc_combine(const CalcOperator *op, const CalcValue *left, const CalcValue *right,
                       GError **error);
/* The image of a set under a relation. */
CalcValue calc_image(const CalcValue *map, const CalcValue *set, GError **error);

BORROWED const CalcFunction *calc_function_named(const char *name);
CalcValue calc_apply(const CalcFunction *function, const CalcValue *argument, GError **error);
void calc_add_function_names(GPtrArray *names);

/* A part of the session, a statement's instances or an array's elements. Without an error, no value
 * means that there is no such name. */
CalcValue calc_part_named(const State *state, const char *name, GError **error);
/* Those of the parts, and with a state also those of its statements and arrays. */
void calc_add_part_names(GPtrArray *names, const State *state);
