#include "search/gpu/model.h"

#include <math.h>

/* Fitted by `test_gpu_model --fit` to every other point of tests/samples/gpu/h100.inc. */
const DeviceRates H100_RATES = {{.arithmetic = 1.378,
                                 .tensor = 1.294,
                                 .shared = 1.237,
                                 .cache = 0.8236,
                                 .direct = 1.966,
                                 .start = 242.6,
                                 .strip = 432.4,
                                 .fetch = 399.5,
                                 .chain = 6.096,
                                 .lone_warp = 1.509,
                                 .sharpness = 3.289,
                                 .launch = 6085,
                                 .exchange = 0.7268,
                                 .spill = 0.533,
                                 .issue = 1.406,
                                 .barrier = 10.93}};

static const double CYCLES_PER_SECOND = 1.98e9, CACHE_BYTES = 36 << 20;
enum {
    PROCESSORS = 132,
    WARP = 32,
    MOST_GROUPS = 32,
    THREADS = 2048,
    REGISTERS = 65536,
    MOST_REGISTERS = 255
};
enum { SHARED_BYTES = 227 << 10 };
/* What one multiprocessor does in a cycle. */
enum { TENSOR_RATE = 128, WIDE_RATE = 64, FLOAT_RATE = 128, SHARED_RATE = 128, CACHE_RATE = 28 };

static double tile_along(const DeviceShape *shape, unsigned axis)
{
    return (double)(shape->invocations[axis] * shape->points[axis]);
}

static double tile_points(const DeviceShape *shape)
{
    return tile_along(shape, 0) * tile_along(shape, 1) * tile_along(shape, 2);
}

static double worker_count(const DeviceShape *shape)
{
    return shape->warp[0]
               ? tile_points(shape) / (double)(shape->warp[0] * shape->warp[1]) * WARP
               : (double)(shape->invocations[0] * shape->invocations[1] * shape->invocations[2]);
}

static double warp_count(const DeviceShape *shape)
{
    return ceil(worker_count(shape) / WARP) + (double)shape->loaders / WARP;
}

double shape_threads(const DeviceShape *shape)
{
    return WARP * warp_count(shape);
}

static double strip_elements(const DeviceWork *work, const DeviceShape *shape)
{
    return work->operands[0] * tile_along(shape, 0) + work->operands[1] * tile_along(shape, 1);
}

static double window_elements(const DeviceWork *work, const DeviceShape *shape)
{
    return work->sliding * (1.5 * tile_points(shape) + (double)shape->terms);
}

double shape_shared_bytes(const DeviceWork *work, const DeviceShape *shape)
{
    if (shape->steps)
        return (4 * (double)shape->points[0] * (worker_count(shape) + 2 * WARP) +
                tile_points(shape)) *
               work->bytes;
    return (double)shape->stages *
           ((double)(shape->terms + 4) * strip_elements(work, shape) +
            window_elements(work, shape)) *
           work->bytes;
}

double shape_registers(const DeviceWork *work, const DeviceShape *shape)
{
    const double own = tile_points(shape) / worker_count(shape);
    const double operands = shape->terms ? 5 * sqrt(own) : own * fmin(work->loads, 2) / 2;
    /* With its taps unrolled, a filter keeps about a window of values around the points. */
    const double window = shape->terms && work->sliding > 0 && work->taps > 1 ? own : 0;
    return 32 +
           (own * work->held + window + (shape->steps ? own / 2 + 4 : operands)) * work->bytes / 4;
}

double overlapping(const DeviceRates *rates, double first, double second)
{
    return pow(pow(first, rates->sharpness) + pow(second, rates->sharpness), 1 / rates->sharpness);
}

double cache_cycles(const DeviceRates *rates, double bytes)
{
    return rates->cache * bytes / CACHE_RATE;
}

/* A multiprocessor has four schedulers, and each needs more than one warp to stay busy. */
static GroupCycles with_waits(const DeviceRates *rates, const DeviceShape *shape, double busy,
                              double waits)
{
    const double starved = rates->lone_warp * fmax(4 / warp_count(shape), 1);
    return (GroupCycles){busy, waits + busy * (starved - 1)};
}

static double arithmetic_cycles(const DeviceRates *rates, const DeviceWork *work,
                                const DeviceShape *shape, double terms)
{
    const double lanes = WARP * ceil(worker_count(shape) / WARP) / worker_count(shape);
    const double instances = tile_points(shape) * lanes * terms;
    if (shape->warp[0])
        return rates->tensor * instances / TENSOR_RATE;
    return rates->arithmetic * instances * work->operations /
           (work->bytes == 4 && !work->is_integer ? FLOAT_RATE : WIDE_RATE);
}

static GroupCycles staged_cycles(const DeviceRates *rates, const DeviceWork *work,
                                 const DeviceShape *shape)
{
    const double run = work->run > 0 ? work->run : work->terms;
    const double strips = work->terms / run * ceil(run / (double)shape->terms);
    const double terms = strips * (double)shape->terms;
    const double read = shape->warp[0] ? (double)(shape->warp[0] + shape->warp[1]) / 16
                                       : (work->operands[0] * (double)shape->points[0] +
                                          work->operands[1] * (double)shape->points[1] +
                                          work->sliding * sqrt((double)shape_points(shape))) *
                                             work->bytes / 8;
    const double copied =
        (terms * strip_elements(work, shape) + strips * window_elements(work, shape)) * work->bytes;
    const double shared = terms * read * ceil(worker_count(shape) / WARP) + copied / SHARED_RATE;
    const double moved =
        copied + tile_points(shape) * (2 * work->held + work->loads * terms / 8) * work->bytes;
    const double busy = overlapping(
        rates,
        overlapping(rates, arithmetic_cycles(rates, work, shape, terms), rates->shared * shared),
        cache_cycles(rates, moved));
    const double chain =
        shape->warp[0] ? 0 : terms * (rates->chain * work->bytes / 8 + work->chain);
    const double fetches = strips * rates->fetch / fmax((double)shape->stages - 1, 0.5);
    /* A group can do nothing else while it loads and stores what it holds. */
    const double ends = cache_cycles(rates, 2 * work->held * tile_points(shape) * work->bytes);
    return with_waits(rates, shape, busy,
                      ends + strips * rates->strip + overlapping(rates, chain, fetches));
}

static GroupCycles direct_cycles(const DeviceRates *rates, const DeviceWork *work,
                                 const DeviceShape *shape)
{
    const double points = tile_points(shape);
    const double loads = work->loads + work->sliding + work->operands[0] + work->operands[1];
    /* Neighbours in one invocation share loads, and neighbours in a group share the cache. */
    const double kept = loads > 2 ? 0.7 + 0.3 / (double)(shape->points[1] * shape->points[2]) : 1;
    const double across = fmin((double)shape->invocations[0], WARP) * work->bytes;
    const double requests =
        (loads * kept * fmax(work->bytes / (double)SHARED_RATE, work->bytes / across) +
         work->scattered) *
        points * work->terms;
    double halo = 1;
    for (unsigned axis = 0; loads > 2 && axis < AXES; axis++)
        halo += work->extents[axis] > 1 ? (axis ? 2 : 4) / tile_along(shape, axis) : 0;
    const double streams = work->terms > 1 ? strip_elements(work, shape) * work->terms : 0;
    const double moved = (points * (halo + work->held) + streams) * work->bytes;
    const double busy =
        overlapping(rates,
                    overlapping(rates, arithmetic_cycles(rates, work, shape, work->terms),
                                rates->direct * requests),
                    cache_cycles(rates, moved));
    /* Four loads are in flight at once, unless each waits for a store. */
    const double each = work->chain > 0 ? work->chain + rates->fetch : rates->fetch / 4;
    return with_waits(rates, shape, busy, (work->terms - 1) * each);
}

static GroupCycles overlapped_cycles(const DeviceRates *rates, const DeviceWork *work,
                                     const DeviceShape *shape)
{
    const double sweeps = (double)shape->steps;
    const double exchanged =
        (double)(4 * shape->points[1] + 8 * shape->points[0]) * work->bytes / 8 * warp_count(shape);
    const double busy = overlapping(rates, arithmetic_cycles(rates, work, shape, sweeps),
                                    rates->exchange * exchanged * sweeps);
    return with_waits(rates, shape,
                      busy + cache_cycles(rates, 2 * tile_points(shape) * work->bytes),
                      sweeps * rates->strip);
}

static double wave_cycles(const DeviceRates *rates, GroupCycles group, double count)
{
    return count > 0 ? overlapping(rates, count * group.busy, rates->start + group.alone) : 0;
}

double groups_seconds(const DeviceRates *rates, const Residence *residence, GroupCycles group)
{
    const double threads = residence->threads;
    const double allowed = fmin(MOST_REGISTERS, REGISTERS / threads);
    const double resident =
        floor(fmin(fmin(MOST_GROUPS, THREADS / threads),
                   fmin(REGISTERS / (threads * fmin(residence->registers, allowed)),
                        SHARED_BYTES / (residence->shared_bytes + 1024))));
    if (resident < 1 || threads > MOST_INVOCATIONS)
        return INFINITY;
    const double each = ceil(residence->groups / PROCESSORS);
    const double spilling = 1 + rates->spill * fmax(residence->registers / allowed - 1, 0);
    return spilling *
           (floor(each / resident) * wave_cycles(rates, group, resident) +
            wave_cycles(rates, group, fmod(each, resident))) /
           CYCLES_PER_SECOND;
}

double launch_gap(const DeviceRates *rates)
{
    return rates->launch / CYCLES_PER_SECOND;
}

double launch_seconds(const DeviceRates *rates, const DeviceWork *work, const DeviceShape *shape)
{
    double groups = 1;
    double longest = 1;
    for (unsigned axis = 0; axis < AXES; axis++) {
        const double core =
            tile_along(shape, axis) - (work->extents[axis] > 1 ? (double)shape->margin : 0);
        if (core < 1)
            return INFINITY;
        groups *= ceil(work->extents[axis] / core);
        longest = fmax(longest, ceil(work->extents[axis] / core));
    }
    /* Tiles on a diagonal are partly empty. */
    groups = fmin(groups, groups * work->density + longest / 2 * (work->density < 1));
    const Residence residence = {groups, shape_threads(shape), shape_registers(work, shape),
                                 shape_shared_bytes(work, shape)};
    GroupCycles group =
        shape->terms ? staged_cycles(rates, work, shape) : direct_cycles(rates, work, shape);
    if (shape->steps)
        group = overlapped_cycles(rates, work, shape);
    const double twice = work->updated * work->density * work->extents[0] * work->extents[1] *
                         work->extents[2] * work->bytes;
    const double from_memory =
        work->footprint > CACHE_BYTES ? (work->footprint + twice) / MEMORY_BYTES_PER_SECOND : 0;
    return overlapping(rates, groups_seconds(rates, &residence, group), from_memory) +
           launch_gap(rates);
}
