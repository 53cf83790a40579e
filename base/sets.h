/* Small operations on isl's sets and functions that several folders need. */
#pragma once

#include "base/base.h"

/* A context that reports errors only through its state, with the options that pleach relies on. */
isl_ctx *context_new(void);
static inline bool isl_failed(isl_ctx *ctx)
{
    return isl_ctx_last_error(ctx) != isl_error_none;
}

static inline unsigned set_rank(isl_set *set)
{
    return (unsigned)count_of(isl_set_dim(set, isl_dim_set));
}

static inline unsigned map_rank(isl_map *map, enum isl_dim_type side)
{
    return (unsigned)count_of(isl_map_dim(map, side));
}

/* These are false on an error, so that nothing is ever shown to be empty by a failure. */
bool set_is_empty(TAKE isl_set *set);
bool map_is_empty(TAKE isl_map *map);

/* The bounds of one dimension over all parameter values. isl's own functions for this are wrong
 * for some unions. */
isl_val *set_least(TAKE isl_set *set, unsigned position);
isl_val *set_greatest(TAKE isl_set *set, unsigned position);

isl_set *any_parameters(isl_ctx *ctx);
/* The function that gives dimension `position` of a set space. */
isl_pw_aff *dimension_of(TAKE isl_space *space, unsigned position);
isl_pw_aff *constant_on(TAKE isl_space *space, long value);
isl_pw_aff *scaled(TAKE isl_pw_aff *value, long factor);
isl_pw_aff *floor_divided(TAKE isl_pw_aff *value, long divisor);
/* Whether the value is an integer that fits; if so it is stored. */
bool value_as_long(TAKE isl_val *value, long *result);
bool function_as_long(TAKE isl_pw_aff *function, long *result);
/* The coefficient of an input in the first piece of a function, outside any division. */
long coefficient_of(isl_pw_aff *function, unsigned position);
/* The greatest common divisor of the coefficients of its divisions there, or 0 if it has none. */
long rounding_of(isl_pw_aff *function);
/* Whether a function is exactly one of its inputs, and which. */
bool is_dimension(isl_pw_aff *function, unsigned *position);

/* Turns the first `count` dimensions of one side into parameters with these names, and back. */
isl_map *map_bind(TAKE isl_map *map, enum isl_dim_type side, const char *const *names,
                  size_t count);
isl_set *set_bind(TAKE isl_set *set, const char *const *names, size_t count);
isl_set *set_unbind(TAKE isl_set *parameters, const char *const *names, size_t count);
isl_pw_aff *function_unbind(TAKE isl_pw_aff *function, const char *const *names, size_t count);
/* Keeps `count` output dimensions, from `first` on. */
isl_map *keep_outputs(TAKE isl_map *map, unsigned first, unsigned count);
/* The pairs whose first `count` inputs equal their first `count` outputs. */
isl_map *equate_first(TAKE isl_map *map, unsigned count);
/* The pairs of inputs of the two maps whose outputs agree. */
isl_map *same_image(isl_map *first, isl_map *second);

/* Values for parameters. */
typedef struct {
    const char *name; /* Interned. */
    long value;
} Setting;

static inline GArray *settings_new(void)
{
    return array_of(sizeof(Setting), NULL);
}

BORROWED Setting *settings_find(const GArray *settings, const char *name);
void settings_put(GArray *settings, const char *name, long value);
/* "n = 3, m = 4" with " = " and ", ". */
char *settings_format(const GArray *settings, const char *equals, const char *separator);
isl_set *set_at(TAKE isl_set *set, const GArray *settings);
/* The point of a non-empty set that has small parameters, and then small coordinates. */
isl_point *smallest_point(isl_set *set);
GArray *point_parameters(isl_point *point);
/* "S[1, 2]" from `count` coordinates, starting at `first`. */
char *point_format(isl_point *point, const char *name, unsigned first, unsigned count);
