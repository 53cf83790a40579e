/* How long a kernel takes on a GPU like the H100. Its groups run in waves, as many at once as a
 * multiprocessor has registers, shared memory and threads for. A wave takes as long as the busiest
 * unit needs for all of them, or as one group takes by itself. */
#pragma once

#include "tree/node.h"

/* What one launch has to do, whatever its shape. */
typedef struct {
    double extents[AXES]; /* Of its points; 1 where there is no such axis. */
    double density;       /* The part of that box that has points. */
    double terms;         /* The instances at a point. */
    double run;           /* Those of them in one run of the loop to stage; 0 for all. */
    double taps;          /* Those at one of its values; 0 for 1. */
    double chain;         /* The cycles from an instance to the next, beyond a multiply-add. */
    double operations;    /* Of one instance, in multiply-adds. */
    unsigned bytes;       /* Of an element. */
    bool is_integer;
    double held;        /* The elements that a point writes. */
    double updated;     /* Those of them that it also reads. */
    double operands[2]; /* What an instance reads that follows the loop, and x or y. */
    double sliding;     /* What it reads that its neighbours read at other values of the loop. */
    double loads;       /* What else it reads. */
    double scattered;   /* The reads of either kind in which neighbours along x are far apart. */
    double footprint;   /* In bytes, of the largest launch. */
    bool shrinks[AXES]; /* The extent changes from launch to launch. */
} DeviceWork;

typedef struct {
    long invocations[AXES], points[AXES];
    long warp[2];       /* With tensor cores: the rows and columns of a warp's tile. */
    long terms, stages; /* 0 without shared memory. */
    long loaders;
    bool transposes;
    long steps,
        margin; /* Of overlapped tiles: the sweeps in a launch, and the points that they spoil. */
} DeviceShape;

// clang-format off
#define DEVICE_RATES(X)                                                                      \
    X(arithmetic) X(tensor) X(shared) X(cache) X(direct) X(start) X(strip) X(fetch) X(chain) \
    X(lone_warp) X(sharpness) X(launch) X(exchange) X(spill) X(issue) X(barrier)
// clang-format on

/* The fitted part: factors on the times that the device's peak rates give, and latencies in cycles.
 */
typedef union {
    struct {
#define RATE_FIELD(name) double name;
        DEVICE_RATES(RATE_FIELD)
#undef RATE_FIELD
    };
    double values[16];
} DeviceRates;

extern const DeviceRates H100_RATES;

static const double LAUNCH_SECONDS = 3.9e-6;       /* How fast a host can launch. */
static const double GRID_BARRIER_SECONDS = 1.3e-6; /* In place of that, within a fused kernel. */
static const double TRANSFER_BYTES_PER_SECOND = 10e9, MEMORY_BYTES_PER_SECOND = 2.9e12;

/* The groups of a launch, and what each occupies. */
typedef struct {
    double groups, threads, registers, shared_bytes;
} Residence;

typedef struct {
    double busy;  /* The cycles for which a group keeps its multiprocessor's units busy. */
    double alone; /* Those that it takes if it is alone there. */
} GroupCycles;

/* Times that overlap, though not perfectly. */
double overlapping(const DeviceRates *rates, double first, double second);
double cache_cycles(const DeviceRates *rates, double bytes);
/* Endless if a group does not fit. */
double groups_seconds(const DeviceRates *rates, const Residence *residence, GroupCycles group);
/* The seconds between two kernels. */
double launch_gap(const DeviceRates *rates);

static inline long shape_points(const DeviceShape *shape)
{
    return shape->points[0] * shape->points[1] * shape->points[2];
}

double shape_threads(const DeviceShape *shape);
double shape_shared_bytes(const DeviceWork *work, const DeviceShape *shape);
double shape_registers(const DeviceWork *work, const DeviceShape *shape);
/* From one launch to the next, if the host keeps up. Endless if a group does not fit. */
double launch_seconds(const DeviceRates *rates, const DeviceWork *work, const DeviceShape *shape);
