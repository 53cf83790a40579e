/* isl's quasi-polynomials: taking them apart, substituting in them, and writing them. */
#pragma once

#include "base/sets.h"

#include <isl/polynomial.h>

ISL_CLEANUP(isl_qpolynomial)
ISL_CLEANUP(isl_pw_qpolynomial)

/* The polynomials c0, c1, ... for which this one is c0 + c1 x + ..., where x is one parameter or
 * dimension. What is inside a floor counts as constant. */
GPtrArray *polynomial_coefficients(isl_qpolynomial *polynomial, enum isl_dim_type type,
                                   unsigned position);
/* The polynomial, which has no floors, applied to the results of `function`. */
isl_qpolynomial *polynomial_pullback(isl_qpolynomial *polynomial, isl_multi_aff *function);
/* Its sum over one dimension, from `first` to `last`. That holds wherever first <= last + 1. */
isl_qpolynomial *polynomial_sum(isl_qpolynomial *polynomial, unsigned position, isl_aff *first,
                                isl_aff *last);
/* A polynomial of parameters, with its simple factors taken out: "n*(n + 1)/2". */
char *polynomial_text(isl_qpolynomial *polynomial);
