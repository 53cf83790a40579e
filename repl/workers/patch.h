/* What differs between the outlines of two revisions, so that the cost of showing an edit does not
 * grow with the tree around it. */
#pragma once

#include "render/document.h"
#include "transforms/state.h"

/* The nodes from `first` up to `old_end` have become those up to `new_end`. */
typedef struct {
    size_t first, old_end, new_end;
} Patch;

/* `before` may be NULL. A patch that starts at the root replaces everything. */
Patch patch_between(const State *before, const State *after);
/* The outline with `lines` in the place of those of the patch's nodes. */
Document *patch_outline(Patch patch, const Document *old, const Document *lines);
/* The least range that holds the patch's new nodes, and what has become of these. */
Span patch_widen(Patch patch, Span nodes);
