/* Overlapped time tiles. A group takes its tile of a stencil through several time steps in
 * registers, together with as many points around it as those steps reach. Each invocation has a
 * patch, and gets the neighbours to its sides from the warp and those above and below through
 * shared memory. Other groups still read what a group changes, so that goes to a twin of the array.
 */
#pragma once

#include "codegen/gpu/tiles/tiling.h"

/* The counters after the host's own: the launches, the groups, the time, and the points. */
enum { GROUPS_AT = 0, TIME_AT = 2, POINTS_AT = 3, MOST_RANK = 2 };
enum { MOST_POINTS = 30 }; /* An int has a bit for each. */
enum { STEPS, ROWS, COLUMNS, WARPS };

/* An array that the sweeps write. */
typedef struct {
    const Array *array;
    Object *patch;
    isl_set *written;
    /* Each step sets it before it reads it, so only the last launch stores it, and in place. */
    bool is_transient;
    /* One sweep sets it, from other fields alone. That runs without guards, and the points that it
     * does not have are loaded again, so the old values need no registers. */
    bool is_replaced;
} Field;

typedef struct {
    Writer *writer;
    const Tiling *tiling;
    GArray *fields;
    Expr *own[MOST_RANK]; /* Where the patch starts, from the tile's origin. */
    long counts[MOST_RANK];
    long gap;               /* Between its points along x. */
    long at[MOST_RANK];     /* The point of the patch that is being written about. */
    GHashTable *neighbours; /* From neighbour_key to an Expr, in the current sweep. */
    GHashTable *offsets;    /* From use_key to what sweep_offsets gives. */
} Sweeper;

/* overlap_plan.c: from a point to the element that it touches, along x and y, if
 * that is constant. */
bool sweep_offsets(const Tiling *tiling, const Member *member, const Access *access,
                   long offsets[MOST_RANK]);

/* patches.c */

/* Goes through the points of the patch, and is false after the last. */
bool sweeper_aim(Sweeper *sweeper, long number);
Expr *in_patch(const Field *field, long x, long y);
/* A bit for each point of the patch that is in the set. */
Expr *write_mask(Sweeper *sweeper, GPtrArray *into, TAKE isl_set *points);
BORROWED GPtrArray *write_if_masked(const Sweeper *sweeper, GPtrArray *into, const Expr *mask,
                                    long number);
/* Loads the points of a mask. */
void write_patch_loads(Sweeper *sweeper, GPtrArray *into, const Field *field, const Expr *mask);
void write_patch_stores(Sweeper *sweeper, GPtrArray *into, const Expr *is_last);
