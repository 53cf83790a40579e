/* What the parts of `lower` share. */
#pragma once

#include "codegen/lower.h"

typedef struct {
    Lowered *result;
    const CodeOptions *options;
    GHashTable *extras; /* From a leaf's index to its GPtrArray of Formula. */
    GError **error;
    bool takes_snapshots;
} Lowering;

/* A packed subtree: a sequence of copies in, the work and copies back, under one extension. */
typedef struct {
    const Place *place;
    GPtrArray *buffers, *before, *after;
    isl_union_map *extension;
} Packing;

/* lower.c */
gpointer lowering_key(size_t index, uintptr_t detail);
BORROWED const Array *lowering_add_buffer(Lowering *lowering, const GArray *uses,
                                          const char *spelling, TAKE GPtrArray *extents,
                                          Redirect kind);
const char *lowering_unused_name(const Lowering *lowering, const char *stem, const char *suffix);
Node *from_origin(TAKE Node *node, const Place *place);

/* packing.c */
/* A snapshot is a pack around the whole tree. */
bool plan_snapshots(Lowering *lowering, Packing *packing);
bool plan_packing(Lowering *lowering, Packing *packing);
