/* Reads the plain part of isl's notation: flat tuples under a conjunction of affine constraints.
 *
 * isl's reader simplifies and samples the set anew after each constraint, which made reading a
 * third of a large program's time. This gives NULL for any other text, right or wrong, and leaves
 * it to isl. */
#pragma once

#include "base/notation.h"

void *conjunction_read(isl_ctx *ctx, Notation notation, const char *text);
