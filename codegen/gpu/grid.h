/* Turns the mapped loops of an arranged tree into parameters, so that isl generates the code of one
 * invocation, with every guard that partial groups need.
 *
 * Each parameter is brought in by a context node right above its loop. isl keeps what is outside
 * such a node independent of it, which is what makes the barriers between sections uniform. */
#pragma once

#include "codegen/element.h"

typedef struct Tiling Tiling;

/* The work groups of one kernel. Along an axis, a group takes the values of its loop from a
 * multiple of `step` on. */
typedef struct {
    unsigned size[AXES];
    const char *loops[AXES]; /* NULL where there is just one group. */
    long steps[AXES];
    isl_set *tiles[AXES]; /* The values of the host's loops, and then those multiples in steps. */
    Place *place;         /* Of the kernel's mark, in the lowered tree. */
    const Tiling *tiling; /* If the kernel has register tiles, isl has only its groups. */
} Grid;

static inline unsigned grid_invocations(const Grid *grid)
{
    return grid->size[0] * grid->size[1] * grid->size[2];
}

/* Code between barriers. Along an axis, an invocation takes every `size`-th value of its loop. */
typedef struct {
    const char *loops[AXES]; /* NULL where only the first invocation works. */
    long steps[AXES];
    /* The parameter is the invocation's only value of the loop, and not its number. */
    bool is_value[AXES];
    bool is_copy, is_copy_in;
} Section;

typedef struct {
    Node *tree;
    GHashTable *grids, *sections; /* By the interned names of their marks. */
    GHashTable *tests; /* From a statement that copies to the instances, as an Expr, that do so. */
} Bound;

/* The interned name of the parameter for a level and an axis. */
const char *axis_parameter(GpuLevel level, unsigned axis);
/* `tilings` leads from the marks that stand for them to Tiling. */
Bound bound_new(const Lowered *lowered, GHashTable *tilings);
void bound_clear(Bound *bound);
/* For a kernel that no mark stands for. It has no group loops. */
BORROWED const Grid *bound_add_grid(Bound *bound, const Place *place, unsigned invocations);
/* What a mark of the bound tree stands for, or NULL. */
BORROWED const Grid *bound_grid(const Bound *bound, const Node *mark);
BORROWED const Section *bound_section(const Bound *bound, const Node *mark);
/* The condition under which a call copies, or NULL if it always does its work. */
Expr *bound_test(const Bound *bound, const Code *call);

/* A lower or upper bound, over the parameters, on a set of one dimension. NULL if it has none. */
Expr *set_bound(isl_set *values, bool upper);
