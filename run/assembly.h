/* What the compiler makes of a region's innermost loop. */
#pragma once

#include "run/measure.h"

typedef struct {
    GPtrArray *instructions; /* With the loop's labels. Empty if the compiler has left no loop. */
    unsigned count;          /* Of those that are no labels. */
    unsigned register_bytes; /* Of the widest vector registers that they compute in, or 0. */
    GPtrArray *remarks;      /* Each is a line of the code, a line end, and what was said of it. */
} Assembly;

void assembly_clear(Assembly *assembly);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Assembly, assembly_clear)

/* The main loop of the statements at or below a node. `is_unedited` takes the source's own text. */
bool assembly_of(const Experiment *experiment, const Node *tree, size_t node, bool is_unedited,
                 Assembly *result, GError **error);
