/* A calculator for sets and relations, whose names stand for parts of the session. */
#pragma once

#include "session/session.h"

typedef enum {
    VALUE_NONE, /* After an error. */
    VALUE_SET,
    VALUE_MAP,
    VALUE_CONDITION, /* On the parameters. */
    VALUE_TRUTH,
    VALUE_COUNT, /* Of the points of `set`, or of the images of each point under `map`. */
} ValueKind;

typedef struct {
    ValueKind kind;
    isl_union_set *set;
    isl_union_map *map;
    isl_set *condition;
    bool truth;
} CalcValue;

void calc_value_clear(CalcValue *value);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CalcValue, calc_value_clear)

/* The name under which the latest set or relation is kept. */
#define LAST_RESULT "last"

/* Its parts of the session are those of `state`, which is NULL if nothing is open. */
CalcValue calc_evaluate(const Session *session, const State *state, Snippet expression,
                        GError **error);
/* In isl's notation, with `separator` between statements. Not for a count. */
char *calc_value_text(const CalcValue *value, const char *separator);
/* "set", "relation" and so on. */
const char *calc_kind_name(ValueKind kind);
/* Whether the name is one of the calculator's own, which cannot be defined. */
bool calc_is_reserved(const char *name);
