/* A kernel in which each invocation owns a tile of points, and holds what they write. */
#pragma once

#include "codegen/gpu/tiles/tiling.h"

/* An element for each point, in a register from the start of the kernel to its end. */
typedef struct Held Held;
struct Held {
    const Array *array;
    GPtrArray *index;
    isl_set *live, *loaded, *stored; /* The points that touch it, need it and write it. */
    Object *registers;
    const Held *source; /* Of an outlet: whose registers it is stored from. */
};

typedef struct Strip Strip;

typedef struct {
    Writer *writer;
    const Tiling *tiling;
    GPtrArray *held;
    GHashTable *holders; /* From use_key to Held. */
    /* Along an axis, register r holds the point own + r / run * gap + r % run of the tile. */
    long counts[AXES], runs[AXES], gaps[AXES];
    Expr *own[AXES];
    Expr *current[AXES]; /* The register that is being written about. */
    Expr *is_worker;     /* NULL if all invocations are. */
    isl_set *busy;       /* Where a group has anything to do. */
    Strip *strip;        /* In a staged loop. */
    bool has_taps;       /* Some staged loop has others inside. */
} Tiler;

static inline bool member_is_below(const Member *member, const Place *place)
{
    return member->leaf->index - place->index < place->node->size;
}

static inline long tiler_point_count(const Tiler *tiler)
{
    return tiler->counts[0] * tiler->counts[1] * tiler->counts[2];
}

/* held.c */
void held_free(Held *held);
bool find_held(Tiler *tiler, GError **error);

/* registers.c */
/* A PlaceOf, whose data is the Tiler. */
Expr *tiler_place_of(const Member *member, const Access *access, void *data);
/* Sets the counter of an axis to the point of its tile. */
void tiler_aim(Tiler *tiler, unsigned axis, TAKE Expr *offset);
/* The values that the loop at `depth` takes for some point of a group's tile. */
isl_set *tiler_loop_values(const Tiler *tiler, const Place *band, unsigned depth);
/* Opens the loops over those of an invocation's points that are in a set. */
BORROWED GPtrArray *write_guarded_points(Tiler *tiler, GPtrArray *into, isl_set *points);
/* Where an instance needs its guard that the loops from `depth` to before `end` reach in `range`.
 */
Expr *guards_matter(const Tiler *tiler, const Place *place, isl_set *range, unsigned depth,
                    unsigned end);
/* What is below a place, from one of its loops inwards, where it has no further loop. */
void write_work(Tiler *tiler, GPtrArray *into, const Place *place, isl_set *known, bool is_guarded);

/* split.c */
bool write_split_loop(Tiler *tiler, GPtrArray *into, const Place *band, const Expr *first,
                      const Expr *last, GError **error);
