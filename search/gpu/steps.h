/* How long the kernels take that go through many short steps, with a barrier after each: panels,
 * pivots and wavefronts. A step lasts as long as its instructions need to issue, or as its chain of
 * dependent operations. */
#pragma once

#include "search/gpu/model.h"

/* One step at one point. */
typedef struct {
    double operations;     /* But for divisions and calls. */
    double long_ones;      /* Those. */
    double arrays, fields; /* The matrices that it touches, and the arrays that it writes. */
    double supplies;       /* The matrices that it only reads. */
    unsigned bytes, rank;  /* Of an element that it writes. */
    bool is_integer;
} StepWork;

/* The loops of a wavefront: those that count invocations, and last the front. */
typedef struct {
    unsigned count;
    double extents[AXES];      /* Of the iterators. */
    double slopes[AXES][AXES]; /* Of each loop, by iterator. */
    double instances;
} Waves;

/* What a step of a pivots' panel takes for each point, as counted in the compiled kernel. */
enum { PIVOT_POINT_INSTRUCTIONS = 10 };

/* Of one launch, whose panels are `length` long together. */
double panel_seconds(const DeviceRates *rates, const StepWork *work, long width, double length);
/* Of all launches, for a cube with this side. `patch` has the rows and columns of an invocation. */
double pivots_seconds(const DeviceRates *rates, const StepWork *work, double side, long width,
                      const long patch[2], double point_instructions);
double waves_shared_bytes(const StepWork *work, const Waves *waves, const long *sizes);
double waves_seconds(const DeviceRates *rates, const StepWork *work, const Waves *waves,
                     const long *sizes);
