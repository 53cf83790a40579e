/* A staged loop runs in strips, and reads what a tile needs of a strip from shared memory. */
#pragma once

#include "codegen/gpu/tiles/registers.h"

enum { VECTOR_BYTES = 16, MOST_SIDES = 5, MOST_CARRIED = 4 };

/* Along one subscript, a box has `size` values, `step` apart. They start `least` after the value
 * that its first access has at the start of the tile and of the strip. */
typedef struct {
    long least, step, size;
    bool follows_axis;
} Side;

/* The elements of an array that some accesses read in one strip of one tile. */
typedef struct {
    const Array *array;
    GPtrArray *index; /* Of the first access. */
    Side sides[MOST_SIDES];
    unsigned order[MOST_SIDES], rank; /* The subscripts that are dimensions of the buffer. */
    long vector;                      /* So many neighbours are copied at once. */
    bool is_spare;                    /* The kernel writes other elements of the array. */
    isl_set *needed;                  /* By a tile, with the counters of strip_subscript. */
    Object *buffer;
} Box;

/* A recurrence. Cell d holds the element that the loop wrote d iterations ago. */
typedef struct {
    const Array *array;
    GPtrArray *index;
    long reach;
    Expr *cells[MOST_CARRIED + 1];
    const Member *member; /* With this access, the loop starts from the element's old value. */
    const Access *old;
} Carried;

struct Strip {
    const Place *band;
    unsigned depth, end; /* Of the loop, and below the short loops inside it. */
    long terms, stages;
    bool transposes;
    /* How many values each counter takes, and the first of an inner loop. */
    long spans[COUNTER_COUNT], firsts[COUNTER_COUNT];
    GPtrArray *boxes, *carried;
    GHashTable *boxed, *cells; /* From use_key to a Box, and to a cell. */
    const Expr *slot;          /* The stage that is being read. */
};

/* The counters after the loops' own stand for the start of a strip, and an element's subscripts. */
static inline unsigned strip_subscript(const Strip *strip, guint position)
{
    return strip->end + 1 + position;
}

/* box.c */
void box_free(Box *box);
void find_boxes(const Tiler *tiler, Strip *strip);
void write_box_buffer(const Tiler *tiler, GPtrArray *into, Box *box);
/* The first value of one of its subscripts, over the counters of the groups and of the start. */
Expr *box_origin(const Tiler *tiler, const Box *box, guint position);
/* Where an access finds its element, or NULL. */
Expr *boxed_place(const Tiler *tiler, const Member *member, const Access *access);

/* fetch.c: `copier` is this invocation's number among those that copy. */
void write_box_fetch(Tiler *tiler, GPtrArray *into, const Box *box, const Expr *slot,
                     const Expr *copier, long copiers);

/* carried.c */
void carried_free(Carried *carried);
/* Declares the cells, and loads those from before the loop's first value. */
void write_carried(Tiler *tiler, GPtrArray *into, const Expr *first, const Expr *last);
void write_carried_loads(const Tiler *tiler, GPtrArray *into);
void write_carried_stores(const Tiler *tiler, GPtrArray *into, const Member *member);
void write_carried_shifts(const Tiler *tiler, GPtrArray *into);

/* tensor.c: a full strip. */
bool write_tensor_strip(Tiler *tiler, GPtrArray *into, GError **error);

/* stage.c */
/* `band` is right below the marks of the stage. `strip` must be cleared even if this fails. */
bool strip_init(Strip *strip, const Tiler *tiler, const Place *band, GError **error);
void strip_clear(Strip *strip);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Strip, strip_clear)
bool write_staged_loop(Tiler *tiler, GPtrArray *into, const Place *band, const Expr *first,
                       const Expr *last, GError **error);
