/* The value of a loop for one statement, in machine integers: an affine part, and multiples of
 * roundings of further forms. Its variables are the program's parameters, then the iterators. */
#pragma once

#include "tree/program.h"

/* Numbers in forms and points stay below this, so that a sum of their products fits a long. */
enum { FORM_BOUND = 1 << 26 };

typedef struct Form Form;

/* factor * floor(inner / divisor) */
typedef struct {
    long factor, divisor;
    Form *inner;
} Rounding;

struct Form {
    long constant;
    long *coefficients;
    unsigned rounding_count;
    Rounding *roundings;
};

/* NULL if the value has several cases, a parameter that the program lacks, or large numbers. */
Form *form_of(const Program *program, isl_pw_aff *value);
void form_free(Form *form);
/* False if a part of it is too large there. */
bool form_value(const Form *form, const long *parameters, size_t parameter_count,
                const long *iterators, size_t rank, long *value);

static inline long divided_down(long value, long divisor)
{
    return value / divisor - (value % divisor < 0);
}
