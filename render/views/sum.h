/* isl's quasi-affine functions as sums that a person would write: 2t + i, ⌊j/32⌋, i mod 2. */
#pragma once

#include "base/sets.h"

typedef enum {
    SUMMAND_ITERATOR,
    SUMMAND_LOOP,
    SUMMAND_FLOOR,
    SUMMAND_MOD,
    SUMMAND_PARAMETER
} SummandKind;

typedef struct Sum Sum;

typedef struct {
    SummandKind kind;
    char *text; /* Without the factor. Equal summands have equal texts. */
    double factor;
    Sum *dividend; /* Of a floor. */
    double divisor;
} Summand;

/* Factors are doubles because these are only shown, and become fractions in sum_unrounded. */
struct Sum {
    GArray *summands; /* In the order of their kinds, and none with a factor of 0. */
    double constant;
};

/* `instances` gives the names of the iterators. */
Sum *sum_of(isl_aff *function, isl_set *instances);
Sum *sum_new(void);
Sum *sum_ref(const Sum *sum);
void sum_unref(Sum *sum);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sum, sum_unref)

static inline BORROWED const Summand *sum_at(const Sum *sum, size_t position)
{
    return &g_array_index(sum->summands, Summand, position);
}

/* Adds `factor` times the other. */
void sum_add(Sum *sum, const Sum *other, double factor);
/* The sum with e/d in the place of each ⌊e/d⌋. */
Sum *sum_unrounded(const Sum *sum);
/* The s for which the sum rounds an integer function to steps of s > 1, as a tile loop does. Else
 * 0. */
long sum_step(const Sum *sum);
/* If the sum has the floor that `value` rounds with, writes it with the loop of that value. */
void sum_use_loop(Sum *sum, const char *loop, const Sum *value);
bool sum_has_floors(const Sum *sum);
bool sum_has_iterators(const Sum *sum);
/* Whether it is exactly one iterator. */
bool sum_is_iterator(const Sum *sum);
char *sum_text(const Sum *sum);
/* `sum >= 0` or `sum = 0`, with the innermost iterator alone on the left. */
char *sum_constraint_text(const Sum *sum, bool is_equality);
