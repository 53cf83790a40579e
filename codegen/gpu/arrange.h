/* Puts a mapped tree into the shape that a device can run, whatever edits followed the mapping.
 *
 * A device has no barrier between groups, and one within a group only where all its invocations
 * arrive together. But a parallel loop may always move inwards, so each kernel becomes:
 *
 *   the kernel's mark
 *     one band of all its group loops
 *       loops, sequences and packs, which a group's invocations all run alike
 *         a band of all invocation loops
 *           what each invocation runs alone
 *
 * All that is above the marks runs on the host, and every statement is below one. */
#pragma once

#include "tree/place.h"

/* Each node's `origin` leads to the node of `tree` that it comes from. */
Node *arranged(const Node *tree, GError **error);
/* The distance between the values that neighbouring groups, or invocations, have in a loop. */
long mapped_step(const Place *band, size_t member);
