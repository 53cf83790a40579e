/* Systems of linear inequalities in floating point, for estimates. */
#pragma once

#include "tree/analysis/geometry.h"

/* The first MOST_LEVELS variables count loops. The iterators follow, and then quotients. */
enum {
    FIRST_ITERATOR = MOST_LEVELS,
    FIRST_QUOTIENT = FIRST_ITERATOR + MOST_ITERATORS,
    VARIABLES = FIRST_QUOTIENT + 14,
};

typedef struct {
    double factors[VARIABLES], constant;
    bool has_sizes;   /* The constant is not known before the program runs. */
    uint64_t sources; /* The inequalities that it is a sum of. */
} Form;

/* A form in which every quotient is exact, so that only iterators remain. */
typedef struct {
    double factors[MOST_ITERATORS], constant;
} Slope;

typedef struct {
    const GArray *sizes;
    const Program *program; /* May be NULL. */
    GArray *inequalities;   /* Of Form: each is at least 0. */
    GArray *equalities;
    GArray *values;    /* Of Form: those of the loops. */
    GArray *quotients; /* What each one is the floor of. */
    bool is_too_large;
} Polytope;

/* The points of a basic set whose quotients are all known. */
Polytope polytope_of(isl_basic_set *set, const GArray *sizes, const Program *program);
void polytope_clear(Polytope *polytope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Polytope, polytope_clear)
/* An integer function of the points. */
Form polytope_form(Polytope *polytope, isl_aff *function);
Slope polytope_slope(const Polytope *polytope, const Form *form);
bool form_has_quotient(const Form *form);

/* Changes variables so that variable k counts through value k, given the values before it, and
 * finds each one's bounds by Fourier-Motzkin elimination. `strides` gets the distance between the
 * neighbours of each value, or 0 if it has just one. Gives a GArray of Form for each value, or NULL
 * if there are no points. */
GPtrArray *polytope_scan(Polytope *polytope, double *strides);
