/* A kernel in which each invocation owns a tile of points, and holds what they write. */
#pragma once

#include "codegen/gpu/tiles/tiling.h"

/* An element for each point, in a register from the start of the kernel to its end. */
typedef struct {
    const Array *array;
    GPtrArray *index;
    isl_set *live, *loaded, *stored; /* The points that touch it, need it and write it. */
    Object *registers;
} Held;

/* What a loop reads of an array, copied to shared memory for a strip of its values. */
typedef struct {
    const Array *array;
    GPtrArray *index;
    isl_set *needed;
    /* The counters that its rows and its columns follow. Only the second is sure to exist. */
    unsigned depths[2];
    long sizes[2];
    long vector; /* So many neighbouring columns are neighbours in the array, and copied at once. */
    Object *buffer;
} Staged;

typedef struct {
    Writer *writer;
    const Tiling *tiling;
    GPtrArray *held;
    GHashTable *holders, *stagers; /* From use_key to Held, and to Staged. */
    /* Along an axis, register r holds the point own + r / run * gap + r % run of the tile. */
    long counts[AXES], runs[AXES], gaps[AXES];
    Expr *own[AXES];
    Expr *current[AXES]; /* The register that is being written about. */
    Expr *is_worker;     /* NULL if all invocations are. */
    isl_set *busy;       /* Where a group has anything to do. */
    Expr *slot, *term;   /* In a staged loop: the stage, and the position in its strip. */
    unsigned staged_depth;
} Tiler;

static inline gpointer use_key(const Member *member, const Access *access)
{
    return hash_key(hash_mix(hash_mix(1, (uintptr_t)member), (uintptr_t)access));
}

static inline bool member_is_below(const Member *member, const Place *place)
{
    return member->leaf->index - place->index < place->node->size;
}

/* held.c */
void held_free(Held *held);
bool find_held(Tiler *tiler, GError **error);

/* registers.c */
/* A PlaceOf, whose data is the Tiler. */
Expr *tiler_place_of(const Member *member, const Access *access, void *data);
/* Sets the counter of an axis to the point of its tile. */
void tiler_aim(Tiler *tiler, unsigned axis, TAKE Expr *offset);
/* Where an instance that the loop at `depth` reaches within `range` needs its guard. */
Expr *guards_matter(const Tiler *tiler, const Place *place, isl_set *range, unsigned depth);
/* What is below a place, from one of its loops inwards, where it has no further loop. */
void write_work(Tiler *tiler, GPtrArray *into, const Place *place, isl_set *known, bool is_guarded);

/* stage.c */
void staged_free(Staged *staged);
/* The Staged of a loop, whose buffers are not declared yet. */
GPtrArray *find_staged(Tiler *tiler, const Place *band, long terms);
bool write_staged_loop(Tiler *tiler, GPtrArray *into, const Place *band, Technique stage,
                       const Expr *first, const Expr *last, GError **error);
Expr *staged_place(const Tiler *tiler, const Staged *staged);

/* split.c */
bool write_split_loop(Tiler *tiler, GPtrArray *into, const Place *band, const Expr *first,
                      const Expr *last, GError **error);

/* tensor.c: a full strip. */
bool write_tensor_strip(Tiler *tiler, GPtrArray *into, const Place *band, const Expr *start,
                        long terms, GError **error);
