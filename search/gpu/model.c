#include "search/gpu/model.h"

#include <math.h>

/* Fitted by `test_gpu_model --fit` to every other point of tests/samples/gpu/h100.inc. */
const DeviceRates H100_RATES = {{.arithmetic = 1.47,
                                 .tensor = 1.322,
                                 .shared = 1.102,
                                 .cache = 0.8236,
                                 .direct = 2.259,
                                 .start = 462.8,
                                 .strip = 340.1,
                                 .fetch = 449.1,
                                 .chain = 7.029,
                                 .lone_warp = 1.509,
                                 .sharpness = 3.17,
                                 .launch = 5315,
                                 .exchange = 0.7297,
                                 .spill = 1.142}};

static const double CYCLES_PER_SECOND = 1.98e9, MEMORY_BYTES_PER_SECOND = 2.9e12,
                    CACHE_BYTES = 36 << 20;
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

static double strip_elements(const DeviceWork *work, const DeviceShape *shape)
{
    return work->operands[0] * tile_along(shape, 0) + work->operands[1] * tile_along(shape, 1);
}

double shape_shared_bytes(const DeviceWork *work, const DeviceShape *shape)
{
    if (shape->steps)
        return 4 * (double)shape->points[0] * (worker_count(shape) + 2 * WARP) * work->bytes;
    return (double)(shape->stages * (shape->terms + 4)) * strip_elements(work, shape) * work->bytes;
}

double shape_registers(const DeviceWork *work, const DeviceShape *shape)
{
    const double own = tile_points(shape) / worker_count(shape);
    const double operands = shape->terms ? 5 * sqrt(own) : own * fmin(work->loads, 2) / 2;
    return 32 + (own * work->held + (shape->steps ? own / 2 + 4 : operands)) * work->bytes / 4;
}

/* Times that overlap, though not perfectly. */
static double together(const DeviceRates *rates, double first, double second)
{
    return pow(pow(first, rates->sharpness) + pow(second, rates->sharpness), 1 / rates->sharpness);
}

typedef struct {
    double busy;  /* The cycles for which a group keeps its multiprocessor's units busy. */
    double waits; /* Those that it spends waiting if it is alone there. */
} GroupCycles;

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
    const double strips = ceil(work->terms / (double)shape->terms);
    const double terms = strips * (double)shape->terms;
    const double read = shape->warp[0] ? (double)(shape->warp[0] + shape->warp[1]) / 16
                                       : (work->operands[0] * (double)shape->points[0] +
                                          work->operands[1] * (double)shape->points[1]) *
                                             work->bytes / 8;
    const double copied = terms * strip_elements(work, shape) * work->bytes;
    const double shared = terms * read * ceil(worker_count(shape) / WARP) + copied / SHARED_RATE;
    const double moved =
        copied + tile_points(shape) * (2 * work->held + work->loads * terms / 8) * work->bytes;
    const double busy = together(
        rates,
        together(rates, arithmetic_cycles(rates, work, shape, terms), rates->shared * shared),
        rates->cache * moved / CACHE_RATE);
    const double chain = shape->warp[0] ? 0 : terms * rates->chain * work->bytes / 8;
    const double fetches = strips * rates->fetch / fmax((double)shape->stages - 1, 0.5);
    /* A group can do nothing else while it loads and stores what it holds. */
    const double ends =
        rates->cache * 2 * work->held * tile_points(shape) * work->bytes / CACHE_RATE;
    return (GroupCycles){busy, ends + strips * rates->strip + together(rates, chain, fetches)};
}

static GroupCycles direct_cycles(const DeviceRates *rates, const DeviceWork *work,
                                 const DeviceShape *shape)
{
    const double points = tile_points(shape);
    const double loads = work->loads + work->operands[0] + work->operands[1];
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
    const double busy = together(rates,
                                 together(rates, arithmetic_cycles(rates, work, shape, work->terms),
                                          rates->direct * requests),
                                 rates->cache * moved / CACHE_RATE);
    return (GroupCycles){busy, (work->terms - 1) * rates->fetch / 4};
}

static GroupCycles overlapped_cycles(const DeviceRates *rates, const DeviceWork *work,
                                     const DeviceShape *shape)
{
    const double sweeps = (double)shape->steps;
    const double exchanged =
        (double)(4 * shape->points[1] + 8 * shape->points[0]) * work->bytes / 8 * warp_count(shape);
    const double busy = together(rates, arithmetic_cycles(rates, work, shape, sweeps),
                                 rates->exchange * exchanged * sweeps);
    return (GroupCycles){busy + rates->cache * 2 * tile_points(shape) * work->bytes / CACHE_RATE,
                         sweeps * rates->strip};
}

static double wave_cycles(const DeviceRates *rates, const DeviceShape *shape, GroupCycles group,
                          double count)
{
    /* A multiprocessor has four schedulers, and each needs more than one warp to stay busy. */
    const double starved = rates->lone_warp * fmax(4 / warp_count(shape), 1);
    return count > 0 ? together(rates, count * group.busy,
                                rates->start + group.waits + group.busy * (starved - 1))
                     : 0;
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
    const double threads = WARP * warp_count(shape);
    const double allowed = fmin(MOST_REGISTERS, REGISTERS / threads);
    const double registers = shape_registers(work, shape);
    const double resident =
        floor(fmin(fmin(MOST_GROUPS, THREADS / threads),
                   fmin(REGISTERS / (threads * fmin(registers, allowed)),
                        SHARED_BYTES / (shape_shared_bytes(work, shape) + 1024))));
    if (resident < 1 || threads > MOST_INVOCATIONS)
        return INFINITY;
    GroupCycles group =
        shape->terms ? staged_cycles(rates, work, shape) : direct_cycles(rates, work, shape);
    if (shape->steps)
        group = overlapped_cycles(rates, work, shape);
    group.busy *= 1 + rates->spill * fmax(registers / allowed - 1, 0);
    const double each = ceil(groups / PROCESSORS);
    const double cycles = floor(each / resident) * wave_cycles(rates, shape, group, resident) +
                          wave_cycles(rates, shape, group, fmod(each, resident));
    const double from_memory =
        work->footprint > CACHE_BYTES ? work->footprint / MEMORY_BYTES_PER_SECOND : 0;
    return together(rates, cycles / CYCLES_PER_SECOND, from_memory) +
           rates->launch / CYCLES_PER_SECOND;
}
