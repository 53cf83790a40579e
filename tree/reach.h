/* The memory that a region touches through a variable, as expressions over the parameters. */
#pragma once

#include "tree/environment.h"

/* The least of a one-dimensional set's values, or one more than the greatest. Where the set is
 * empty, the result may be anything. */
Expr *values_end(isl_set *values, bool upper);
/* That end of the subscripts in one of the variable's own dimensions. For a[i * n + j] this is the
 * sum over i and j, whether or not j stays in its row. An access that is not bounded stands for a
 * call or another pointer, whose order is kept anyway, and does not count. */
Expr *variable_reach(const Program *program, const Variable *variable, unsigned position,
                     bool upper);
