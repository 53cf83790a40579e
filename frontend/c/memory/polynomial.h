/* Committed expressions as sums of products. */
#pragma once

#include "ir/expr.h"

typedef struct {
    long coefficient;
    GPtrArray *factors; /* Of Expr. */
} Monomial;

GArray *monomials_new(void);
/* Of Monomial, or NULL if it would be too large. */
GArray *polynomial_of(const Expr *expr);
/* The factors that are left after dividing, or NULL if one of the divisor's is missing. */
GPtrArray *product_quotient(const GPtrArray *dividend, const GPtrArray *divisor);
bool products_equal(const GPtrArray *first, const GPtrArray *second);
Expr *product_expr(const GPtrArray *factors, long coefficient);
