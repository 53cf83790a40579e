/* Turns a tree into loops, reusing all that an edit has left alone.
 *
 * The tree is taken apart at its sequences, also those inside loops that every child runs in the
 * same way. Each part is one run of isl, remembered under a hash of the part and of what is above
 * it. Where the tree is taken apart depends on the tree alone. */
#pragma once

#include "codegen/code.h"
#include "tree/place.h"

typedef struct Generator Generator;

Generator *generator_new(void);
void generator_free(Generator *generator);
/* How often isl has generated code. */
size_t generator_runs(const Generator *generator);

typedef struct {
    bool whole; /* One run of isl for the whole tree. */
    /* If `radius` is not 0, the children of a sequence that are that far from the one that holds
     * the node `focus` are left pending. */
    size_t focus, radius;
} Extent;

/* The result points into the tree. */
GPtrArray *generator_run(Generator *generator, const Node *tree, Extent extent, GError **error);
