/* The values of integer expressions. */
#pragma once

#include "ir/expr.h"

/* Computes on longs, which wrap around. An operator with one operand ignores `right`. False for a
 * division by zero, a shift out of range, or an operator that does not compute from values. */
bool operator_apply(Operator op, long left, long right, long *result);

/* Gives the value of what is not a number or an operation, or false if it has none. */
typedef bool LeafValue(const Expr *leaf, const void *data, long *value);
/* False if a part that C would evaluate has no value. `leaf` may be NULL. */
bool expr_evaluate(const Expr *expr, LeafValue *leaf, const void *data, long *value);
