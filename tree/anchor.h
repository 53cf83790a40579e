/* Keeps the sets of guards, contexts, extensions and isolated bands true while the loops that they
 * are written over change.
 *
 * Such a node records how instances mapped to loop values when its set was written. After an edit
 * the set is carried from the old values to the new ones through the instances, so edits need not
 * know that a subtree is anchored. */
#pragma once

#include "tree/place.h"

/* The subtree at `place`, with every such set rewritten for the loops that are now outside it. */
Node *anchors_settle(const Place *place);
/* A set over the loops outside `place` that holds for exactly these of the instances that reach it,
 * or NULL if the loop values do not tell them from the others. */
isl_set *anchor_set_for(const Place *place, isl_union_set *instances);
