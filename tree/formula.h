/* The sets and functions that a tree holds, each with its text.
 *
 * A formula's objects are always what reading its text gives. isl's output depends on how an object
 * is represented, so this is what makes a saved tree generate the same code as the session did. */
#pragma once

#include "base/notation.h"
#include "base/sets.h"

/* The identity of a statement. Interned, so that pointers compare. */
typedef struct {
    const char *name; /* Empty for an unnamed tuple. */
    unsigned rank;
    const char *inner; /* In PPCG's read[[i] -> A[j]] the array, since there is one for each. */
} Tuple;

const Tuple *tuple_of(TAKE isl_space *space);
/* The order in which statements are listed: S2 before S10. */
int tuple_compare(const Tuple *first, const Tuple *second);
void tuples_sort(GPtrArray *tuples);

typedef enum {
    FORMULA_INSTANCES, /* An isl_set for each statement. */
    FORMULA_VALUE,     /* An isl_pw_aff for each statement. */
    FORMULA_SET,
    FORMULA_MAP,
    FORMULA_FUNCTION,
} FormulaKind;

typedef struct {
    const Tuple *statement;
    uint64_t shape; /* A hash of its text without the statement's name. */
    bool is_known_bounded;
    union {
        isl_set *instances;
        isl_pw_aff *value;
    };
} Piece;

typedef struct {
    FormulaKind kind;
    isl_ctx *ctx;
    char *text;
    uint64_t hash;
    isl_space *parameters;
    GArray *pieces; /* Of Piece, in the order of their statements. */
    union {
        isl_set *set;
        isl_union_map *map;
        isl_union_pw_multi_aff *function;
    };
} Formula;

/* Pieces that differ only in their statement's name are read once, through such a table. */
GHashTable *shapes_new(void);
Formula *formula_read(isl_ctx *ctx, FormulaKind kind, Snippet text, GHashTable *shapes,
                      GError **error);

/* Between these, what the functions below print is read back only once for each shape. They serve
 * one context at a time, and the second must come before that is freed. */
void formulas_remember(isl_ctx *ctx);
void formulas_forget(isl_ctx *ctx);

/* These give NULL for NULL, as isl does, and leave the error in the context. */
Formula *formula_of_instances(TAKE isl_union_set *instances);
Formula *formula_of_value(TAKE isl_union_pw_aff *value);
Formula *formula_of_set(TAKE isl_set *set);
Formula *formula_of_map(TAKE isl_union_map *map);
Formula *formula_of_function(TAKE isl_union_pw_multi_aff *function);

Formula *formula_ref(const Formula *formula);
void formula_unref(Formula *formula);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Formula, formula_unref)

BORROWED const Piece *formula_piece(const Formula *formula, const Tuple *statement);
/* Whether a statement has finitely many instances there, for any values of the parameters. */
bool formula_is_bounded(const Formula *formula, const Tuple *statement);
isl_union_set *formula_instances(const Formula *formula);
isl_union_pw_aff *formula_value(const Formula *formula);
/* "[N] -> [{ ... }, { ... }]" for the values of a band's loops. */
char *formulas_as_band(const Formula *const *values, size_t count);
/* The values in such a text. */
GPtrArray *formulas_read_band(isl_ctx *ctx, Snippet text, GHashTable *shapes, GError **error);

isl_union_set *no_instances(isl_ctx *ctx);
isl_union_pw_aff *no_value(isl_ctx *ctx);
/* The maps of a union, in the order of the statements on one side. */
GPtrArray *maps_in_order(isl_union_map *maps, enum isl_dim_type side);
