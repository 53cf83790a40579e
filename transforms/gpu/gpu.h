/* The parts of `gpu`, and what other edits need of it. */
#pragma once

#include "transforms/edit.h"

enum { MOST_ALONG_Z = 64 };

/* Whether the place is at or below a kernel's mark. */
bool place_is_in_kernel(const Place *place);
/* The subtree with its parallel loops mapped as they stand. */
Node *gpu_mapped(const Program *program, const Place *place);
/* The same instances in an order that isl's scheduler finds, in which every band but those that
 * must run on the host starts with parallel loops. NULL if it finds none in reasonable time. */
Node *gpu_rescheduled(const Program *program, const Place *place);
/* Expands the variables whose reuse alone keeps a loop at or below the cursor from being parallel.
 */
bool gpu_privatize(Edit *edit);
/* Expands all scalars there that can be. */
bool gpu_expand_scalars(Edit *edit);
/* Shared memory has a small constant size. So where a long loop in a kernel runs through the array,
 * this moves the cursor inside that loop's tiles, after making some if it has none. */
bool gpu_fit_pack(Edit *edit, const Array *array);

/* The forms of `gpu` that start with a word, which is the first of the call's. */
typedef bool GpuEdit(Edit *edit, GError **error);
GpuEdit gpu_kernel, gpu_single, gpu_group, gpu_local;      /* parts.c */
GpuEdit gpu_registers, gpu_stage, gpu_tensor, gpu_loaders; /* parts.c */
GpuEdit gpu_transpose, gpu_split, gpu_fuse, gpu_overlap;   /* parts.c */
GpuEdit gpu_fronts;                                        /* schedule.c */
GpuEdit gpu_owners, gpu_panels, gpu_wavefront;             /* Each in the file of its name. */

/* owners.c: what the edits that reorder a subtree share. */
GpuEdit gpu_start_reordering;
bool gpu_finish_reordering(Edit *edit, TAKE Node *subtree);
Node *gpu_by_owners(const Program *program, const Place *place);
