/* Finding parallel loops for `gpu` where the tree does not have them outermost. */
#pragma once

#include "transforms/edit.h"

/* The same instances in an order that isl's scheduler finds, in which every band but those that
 * must run on the host starts with parallel loops. NULL if it finds none in reasonable time. */
Node *gpu_rescheduled(const Program *program, const Place *place);
/* Expands the variables whose reuse alone keeps a loop at or below the cursor from being parallel.
 */
bool gpu_privatize(Edit *edit);
