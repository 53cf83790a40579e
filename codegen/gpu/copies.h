/* The copies to and from shared memory. isl takes minutes to share out a union, such as a stencil's
 * cross, among the invocations. So they share the whole buffer, and test each element. */
#pragma once

#include "codegen/lower.h"

/* For the extension that a pack in a kernel is lowered to. Adds to `tests`, for each statement that
 * copies, an Expr over its iterators. */
Place *with_whole_copies(const Lowered *lowered, const Place *place, GHashTable *tests);
