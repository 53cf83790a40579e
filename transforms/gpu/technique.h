/* The marks that say how kernels do their work. None changes what a tree computes. */
#pragma once

#include "tree/place.h"

typedef enum {
    TECHNIQUE_NONE,
    TECHNIQUE_REGISTERS, /* Above the invocation loops. */
    TECHNIQUE_TENSOR,    /* Beside that: the rows and columns of a warp's tile. */
    TECHNIQUE_LOADERS,   /* Beside that: how many further invocations only copy. */
    TECHNIQUE_STAGE,     /* Above an invocation's loop: its values in a stage, and the stages. */
    TECHNIQUE_TRANSPOSE, /* Beside that. */
    TECHNIQUE_SPLIT,     /* Above such a loop: how many invocations share it. */
    TECHNIQUE_FUSE,      /* Above kernels. */
    /* Above a time loop: the steps in a launch, an invocation's rows and columns, and the warps. */
    TECHNIQUE_OVERLAP,
    TECHNIQUE_WAVEFRONT, /* Above a loop over fronts: how many a tile has. */
    TECHNIQUE_PIVOTS,    /* Above a loop over pivots: how many a launch takes. */
    TECHNIQUE_PANELS,    /* Above the pivots of one tile: how many those are. */
    TECHNIQUE_COUNT,
} TechniqueKind;

enum { WARP = 32, MOST_TECHNIQUE_VALUES = 4 };

typedef struct {
    TechniqueKind kind;
    long values[MOST_TECHNIQUE_VALUES];
} Technique;

/* What a mark's name says. The name may be NULL. */
Technique technique_named(const char *name);
/* The one of this kind among the marks right above a place, if there is one. */
Technique technique_above(const Place *place, TechniqueKind kind);
Node *technique_mark(Technique technique, TAKE Node *child);

static inline TechniqueKind technique_at(const Node *node)
{
    return technique_named(node->mark).kind;
}

static inline bool technique_replaces_kernels(TechniqueKind kind)
{
    return kind >= TECHNIQUE_OVERLAP;
}
