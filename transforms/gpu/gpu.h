/* The parts of `gpu`, and what other edits need of it. */
#pragma once

#include "transforms/edit.h"

/* Whether the place is at or below a kernel's mark. */
bool place_is_in_kernel(const Place *place);
/* The same instances in an order that isl's scheduler finds, in which every band but those that
 * must run on the host starts with parallel loops. NULL if it finds none in reasonable time. */
Node *gpu_rescheduled(const Program *program, const Place *place);
/* Expands the variables whose reuse alone keeps a loop at or below the cursor from being parallel.
 */
bool gpu_privatize(Edit *edit);
/* Shared memory has a small constant size. So where a long loop in a kernel runs through the array,
 * this moves the cursor inside that loop's tiles, after making some if it has none. */
bool gpu_fit_pack(Edit *edit, const Array *array);
