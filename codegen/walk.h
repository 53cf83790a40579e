/* Runs generated loops at given parameter values, without a compiler. */
#pragma once

#include "codegen/code.h"
#include "tree/program.h"

typedef struct Walker Walker;
struct Walker {
    const GArray *parameters; /* Of Setting. */
    /* Called for each call. False stops the walk. */
    bool (*visit)(Walker *walker, const Code *code);
    void *data;
    size_t most_steps;
    long counters[COUNTER_COUNT];
    size_t steps;
    /* The calls so far, where the iterations of a parallel loop count as only the longest one. */
    size_t span;
};

/* False if a visit stopped it or the steps ran out. */
bool walk(Walker *walker, const GPtrArray *body);
long walk_value(const Walker *walker, const Expr *expr);
/* The value of an expression over the iterators of one instance. */
long instance_value(const GArray *parameters, const long *iterators, const Expr *expr);
/* "S[1, 2]". */
char *walk_instance(const Walker *walker, const Program *program, const Code *call);

/* The sum of `weight`, or of 1, over all instances. It is exact for rectangles, and otherwise
 * estimated from evenly spaced iterations. */
double walk_weigh(Walker *walker, const GPtrArray *body, double (*weight)(const Code *, void *));
