/* The perfectly nested loops around the cursor, across bands, marks and guards. */
#pragma once

#include "transforms/edit.h"

typedef struct {
    GArray *loops;    /* Copies, which an edit changes and then commits. */
    GPtrArray *bands; /* The place of each. */
    size_t cursor;    /* The position of the cursor's loop. */
} Nest;

void nest_clear(Nest *nest);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Nest, nest_clear)

/* The nest around a loop. */
Nest nest_at(const Place *band, size_t member);
/* The same for an edit that needs this many loops from the cursor inwards. */
bool nest_open(Edit *edit, size_t needed, Nest *nest, GError **error);
/* The same for one whose first `count` words are loops, with their positions. */
bool nest_open_for(Edit *edit, size_t count, Nest *nest, size_t *positions, GError **error);

static inline BORROWED Loop *nest_loop(const Nest *nest, size_t position)
{
    return &g_array_index(nest->loops, Loop, position);
}

static inline BORROWED const Place *nest_band(const Nest *nest, size_t position)
{
    return nest->bands->pdata[position];
}

static inline size_t nest_inner_count(const Nest *nest)
{
    return nest->loops->len - nest->cursor;
}

static inline unsigned nest_depth(const Nest *nest, size_t position)
{
    return nest_band(nest, 0)->depth + (unsigned)position;
}

/* Which of the flags stay true. */
typedef enum {
    FLAGS_HOLD,
    FLAGS_BUT_PERMUTABLE, /* The changed bands may no longer be permutable. */
    FLAGS_BELOW,          /* Only those of the bands further in. */
    FLAGS_NONE,
} FlagsKept;

/* Writes the loops back, with the cursor on the first of those that changed. */
bool nest_commit(Edit *edit, const Nest *nest, size_t first, size_t last, FlagsKept kept);

/* The node's only child, if loops on both sides of it count as perfectly nested. */
bool node_is_transparent(const Node *node);
/* The distance between neighbouring values of a loop, for given loops outside it. */
long nest_stride(const Nest *nest, size_t position);
/* `size * floor((value - base) / size) + base`. */
Formula *value_rounded(const Formula *value, long size, long base);
/* Gives each of the runs of children of the list below the cursor's nest its own copy of the loops.
 * `cuts` are the positions at which a new run starts, or NULL for all. */
bool distribute_at(Edit *edit, const GArray *cuts, GError **error);
/* Whether only pet's bookkeeping statements pass a filter. */
bool filter_is_bookkeeping(const Program *program, const Node *filter);
