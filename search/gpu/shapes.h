/* The shapes that the search weighs for one kernel. */
#pragma once

#include "search/gpu/model.h"

/* From the most demanding kind to the one that any parallel nest allows. */
typedef enum {
    SHAPE_TENSOR,
    SHAPE_STAGED,
    SHAPE_REGISTERS,
    SHAPE_PLAIN,
    SHAPE_SPLIT,
    SHAPE_OVERLAPPED,
    SHAPE_KINDS
} ShapeKind;

typedef struct {
    ShapeKind kind;
    DeviceShape shape;
    double seconds; /* Of one launch; for overlapped tiles, of one sweep. */
} Priced;

/* Of Priced, the fastest first. `axes` is the number of mapped loops. */
GArray *shapes_priced(const DeviceWork *work, unsigned axes, double most_shared_bytes);
/* The same for a time loop with so many sweeps, each like `work`, that spoil `margin` points a
 * step. */
GArray *overlaps_priced(const DeviceWork *work, long sweeps, long margin);
