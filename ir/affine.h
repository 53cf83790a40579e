/* Between C expressions and isl's functions and sets. On the isl side every name is a parameter. */
#pragma once

#include "base/sets.h"
#include "ir/expr.h"

typedef struct Affine Affine;
struct Affine {
    isl_ctx *ctx;
    const Source *source; /* Where the spans of expressions point, or NULL. */
    /* Sees each expression first. It gives its value, or NULL to have it translated as usual, or
     * NULL and an error. Without it, names, counters and iterators stand for themselves. */
    isl_pw_aff *(*lookup)(Affine *affine, const Expr *expr, GError **error);
    /* If set, sees each value that was computed, to apply the range of its type. */
    isl_pw_aff *(*review)(Affine *affine, const Expr *expr, TAKE isl_pw_aff *value, GError **error);
    bool truncates; /* Division rounds towards zero as in C, and not down. */
    void *data;
};

isl_pw_aff *affine_value(Affine *affine, const Expr *expr, GError **error);
isl_set *affine_condition(Affine *affine, const Expr *expr, GError **error);
isl_pw_aff *parameter_value(isl_ctx *ctx, const char *name);

/* The parameters that stand for generated loops and for a statement's iterators, outermost first.
 */
BORROWED const char *const *counter_names(void);
BORROWED const char *const *iterator_names(void);

/* Such parameters become counters and iterators again. */
Expr *expr_from_isl(TAKE isl_ast_expr *expr);
/* An expression for a function of parameters, or for a set of them, where `context` holds. */
Expr *expr_from_value(TAKE isl_pw_aff *value, isl_set *context);
Expr *expr_from_set(TAKE isl_set *set, isl_set *context);
/* The same for a function of, or a set of, the instances of a statement. */
Expr *expr_from_instance_value(TAKE isl_pw_aff *value, isl_set *instances);
Expr *expr_from_instances(TAKE isl_set *set, isl_set *instances);
