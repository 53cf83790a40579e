/* Integer expressions as sums: a constant and multiples of whatever is not a sum. */
#pragma once

#include "ir/expr.h"

typedef struct {
    const Expr *atom; /* Borrowed from the expression that was read. */
    long factor;
} Term;

typedef struct {
    GArray *terms; /* Of Term, none with a factor of 0. */
    long constant;
} Linear;

Linear linear_of(const Expr *expr);
void linear_add(Linear *sum, const Expr *expr, long factor);
void linear_clear(Linear *sum);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Linear, linear_clear)
Expr *linear_expr(const Linear *sum);

/* The expression with every sum in it collected. */
Expr *expr_simplify(TAKE Expr *expr);
Expr *expr_plus(const Expr *expr, long constant);
Expr *expr_times(const Expr *expr, long factor);
/* Whether `first - second` is a constant, and which. */
bool expr_difference(const Expr *first, const Expr *second, long *difference);
/* Whether the expression grows by a constant when a counter or iterator grows by 1, and by which.
 */
bool expr_slope(const Expr *expr, ExprKind kind, long number, long *slope);
/* What an inequality says is at least 0, or NULL for any other expression. */
Expr *expr_slack(const Expr *inequality);
/* Whether exactly one of two comparisons always holds. */
bool expr_complements(const Expr *first, const Expr *second);
/* The last value that a condition allows a counter, if it is a plain upper bound; or else NULL. */
Expr *expr_last_value(const Expr *condition, long depth);
