/* One launch takes a tile of pivots through the elements that lie in their rows and columns.
 *
 * Of an element's two subscripts, q is one along which it is finished at its own pivot k, as a
 * column is divided in LU, and p is the other. A vector has only q. An invocation has one p and a
 * few q in registers. Half of a group has the diagonal tile, of which each group has a copy, and
 * the other half one tile of a panel.
 *
 * What happens at (p, k) and at (k, k), every invocation computes for itself. So one barrier for
 * each pivot is enough, unless a statement reads other elements that the step has changed. */
#pragma once

#include "codegen/gpu/tiles/tiling.h"

/* The counters after the host's. */
typedef enum { AT_K, AT_P, AT_Q, AT_SUBSCRIPTS, AT_OTHER } PanelCounter;

typedef enum {
    LIES_OWN,      /* (p, q) */
    LIES_MINE,     /* (p, k) */
    LIES_CORNER,   /* (k, k) */
    LIES_ACROSS,   /* (k, q) */
    LIES_MIRRORED, /* (q, k) */
    LIES_OUTSIDE,  /* The launch does not write it. */
} Whereabouts;

struct Panels {
    long width;
    bool is_reversed;
    unsigned rank, q_subscript;
    bool has_p_pivots; /* The pivots run along p as well. */
    bool has_panel[2]; /* Beside the diagonal tile, along p and along q. */
    Expr *base;        /* The least pivot of the tile, over the host's counters. */
    GHashTable *lies;  /* From use_key to Whereabouts. */
};

static inline Whereabouts panels_lies(const Panels *panels, const Member *member,
                                      const Access *access)
{
    return (Whereabouts)GPOINTER_TO_INT(g_hash_table_lookup(panels->lies, use_key(member, access)));
}

/* Whether a subscript equals a counter at all of a member's instances. */
bool panels_follows(const Tiling *tiling, const Member *member, const Expr *subscript,
                    PanelCounter counter);

/* Where an invocation's registers lie. */
typedef struct {
    Writer *writer;
    const Tiling *tiling;
    const Panels *panels;
    long height, ways, count; /* Invocations along p and q in a tile, and registers along q. */
    long halves;
    Expr *half, *number; /* Within its half. */
    Expr *offsets[2];    /* Of its first element in the tile, along p and q. */
    Expr *starts[2];     /* Of its tile. */
    GArray *fields;
    GHashTable *supplies; /* From use_key to a Supply. */
    Expr *step, *index;   /* The pivot's offset in its tile, and the register that is current. */
} Paneller;

/* What a member reads of an array that the launch leaves alone, by the pivot and by p or q. */
typedef struct {
    Object *buffer;
    PanelCounter along; /* AT_OTHER if it follows only the pivot. */
} Supply;

/* supplies.c: starts their copies to shared memory. */
void write_supplies(Paneller *paneller, GPtrArray *into);
Expr *supplied_place(const Paneller *paneller, const Supply *supply);
/* The current register's offset in its tile, along q. */
Expr *paneller_column(const Paneller *paneller);
