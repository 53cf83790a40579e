#include "search/gpu/shapes.h"

#include <math.h>

#define FOR_VALUES(name, ...)                                                                   \
    for (const long *name##_next = (const long[]){__VA_ARGS__, 0}; *name##_next; name##_next++) \
        for (long name = *name##_next; name; name = 0)

typedef struct {
    const DeviceWork *work;
    double most_shared_bytes;
    GArray *all;
} Offers;

/* A shape that fills the device exactly at one launch may not at the next. */
static double average_seconds(const DeviceWork *work, const DeviceShape *shape)
{
    enum { SAMPLES = 8 };
    double sum = 0;
    for (int k = 0; k < SAMPLES; k++) {
        DeviceWork sample = *work;
        for (unsigned axis = 0; axis < AXES; axis++)
            if (work->shrinks[axis])
                sample.extents[axis] = ceil(work->extents[axis] * (2 * k + 1) / SAMPLES);
        for (unsigned axis = 0; axis < AXES; axis++)
            sample.footprint *= work->shrinks[axis] ? (2.0 * k + 1) / (2 * SAMPLES) : 1;
        sum += launch_seconds(&H100_RATES, &sample, shape);
    }
    return sum / SAMPLES;
}

/* The model's count of registers is rough, and a spill is ruinous. */
static void offer(const Offers *offers, ShapeKind kind, DeviceShape shape)
{
    const Priced priced = {kind, shape,
                           average_seconds(offers->work, &shape) / (double)MAX(shape.steps, 1)};
    if (isfinite(priced.seconds) &&
        shape_shared_bytes(offers->work, &shape) <= offers->most_shared_bytes &&
        shape_registers(offers->work, &shape) <= fmin(200, 58000.0 / shape_threads(&shape)))
        g_array_append_val(offers->all, priced);
}

/* A stage has whole values of its loop, and tensor cores take their instances in fours. */
static void offer_staged(const Offers *offers, ShapeKind kind, DeviceShape shape)
{
    const DeviceWork *work = offers->work;
    const long taps = (long)fmax(work->taps, 1);
    const double run = work->run > 0 ? work->run : work->terms;
    FOR_VALUES (values, 2, 3, 4, 5, 7, 8, 16, 32, 48, 64)
        FOR_VALUES (stages, 1, 2, 3) {
            shape.terms = values * taps;
            shape.stages = stages;
            const bool is_whole = lround(run) == shape.terms;
            const bool is_usual = values == (values & -values) && shape.terms >= 16 &&
                                  shape.terms <= (taps > 1 ? 100 : 32);
            if ((is_whole || is_usual) && (stages == 1) == (run <= (double)shape.terms + 0.5) &&
                (kind != SHAPE_TENSOR || shape.terms % 4 == 0))
                offer(offers, kind, shape);
        }
}

static void offer_products(const Offers *offers)
{
    FOR_VALUES (rows, 2, 3, 4, 6, 8)
        FOR_VALUES (columns, 2, 4, 6, 8)
            FOR_VALUES (height, 8, 16)
                offer_staged(offers, SHAPE_STAGED,
                             (DeviceShape){.invocations = {16, height, 1},
                                           .points = {columns, rows, 1},
                                           .transposes = offers->work->scattered > 0 &&
                                                         offers->work->bytes == 4});
    FOR_VALUES (rows, 16, 24, 32)
        FOR_VALUES (columns, 16, 32, 48)
            FOR_VALUES (down, 2, 4)
                FOR_VALUES (across, 1, 2, 4)
                    if (down * across >= 4 && down * across <= 8 && offers->work->bytes == 8 &&
                        !offers->work->sliding)
                        offer_staged(
                            offers, SHAPE_TENSOR,
                            (DeviceShape){.invocations = {16, 16, 1},
                                          .points = {across * columns / 16, down * rows / 16, 1},
                                          .warp = {rows, columns}});
}

/* Few sums cannot keep enough loads in flight, so further warps load for them. Many that slide
 * over one array share their loads in registers. */
static void offer_sums(const Offers *offers)
{
    const DeviceWork *work = offers->work;
    FOR_VALUES (sums, 1, 8, 16, 32)
        FOR_VALUES (terms, 32, 64, 128, 256)
            if ((sums == 1) == (work->extents[0] <= 1) && terms * sums <= 4096)
                offer(offers, SHAPE_STAGED,
                      (DeviceShape){.invocations = {sums, 1, 1},
                                    .points = {1, 1, 1},
                                    .terms = terms,
                                    .stages = work->terms <= (double)terms ? 1 : 4,
                                    .loaders = 256});
    FOR_VALUES (points, 1, 2, 4, 8)
        if (work->extents[0] > 1)
            offer_staged(offers, SHAPE_STAGED,
                         (DeviceShape){.invocations = {128, 1, 1}, .points = {points, 1, 1}});
}

/* As if each way were a point, with so many fewer terms. */
static void offer_split(const Offers *offers)
{
    DeviceWork shared = *offers->work;
    const long sums = shared.extents[0] > 1 ? 8 : 1;
    const long ways = sums > 1 ? 64 : 256;
    shared.extents[1] = (double)ways;
    shared.terms = ceil(shared.terms / (double)ways);
    shared.loads += shared.operands[0] + shared.operands[1];
    shared.operands[0] = shared.operands[1] = shared.scattered = 0;
    if (shared.terms > 1)
        offer(&(Offers){&shared, offers->most_shared_bytes, offers->all}, SHAPE_SPLIT,
              (DeviceShape){.invocations = {sums, ways, 1}, .points = {1, 1, 1}});
}

static void offer_direct(const Offers *offers, unsigned axes)
{
    FOR_VALUES (width, 32, 64, 128, 256)
        FOR_VALUES (height, 1, 2, 4, 8)
            FOR_VALUES (points, 1, 2, 4) {
                if (axes == 1 ? height > 1 || points > 1 : width * height != 256)
                    continue;
                const DeviceShape shape = {
                    .invocations = {width, height, 1},
                    .points = {1, axes == 2 ? points : 1, axes == 3 ? points : 1}};
                offer(offers, points > 1 ? SHAPE_REGISTERS : SHAPE_PLAIN, shape);
            }
}

static int fastest_first(gconstpointer first, gconstpointer second)
{
    const double difference = ((const Priced *)first)->seconds - ((const Priced *)second)->seconds;
    return (difference > 0) - (difference < 0);
}

GArray *shapes_priced(const DeviceWork *work, unsigned axes, double most_shared_bytes)
{
    const Offers offers = {work, most_shared_bytes, array_of(sizeof(Priced), NULL)};
    if (work->terms >= 8 && work->operands[0] + work->operands[1] + work->sliding + work->chain > 0)
        (axes <= 1 ? offer_sums : offer_products)(&offers);
    if (axes <= 1)
        offer_split(&offers);
    if (axes == 0)
        offer(&offers, SHAPE_PLAIN, (DeviceShape){.invocations = {1, 1, 1}, .points = {1, 1, 1}});
    else
        offer_direct(&offers, axes);
    g_array_sort(offers.all, fastest_first);
    return offers.all;
}

GArray *overlaps_priced(const DeviceWork *work, long sweeps, long margin)
{
    const Offers offers = {work, 96 << 10, array_of(sizeof(Priced), NULL)};
    const bool is_line = work->extents[1] <= 1;
    FOR_VALUES (steps, 2, 3, 4, 6, 16, 32)
        FOR_VALUES (rows, 1, 4, 6, 8)
            FOR_VALUES (columns, 2, 3, is_line ? 7 : 0)
                FOR_VALUES (warps, 1, 8, 16)
                    if (is_line == (rows == 1) && is_line == (warps == 1) && rows * columns <= 30)
                        offer(&offers, SHAPE_OVERLAPPED,
                              (DeviceShape){.invocations = {32, warps, 1},
                                            .points = {columns, rows, 1},
                                            .steps = steps * sweeps,
                                            .margin = steps * margin});
    FOR_ITEMS (Priced, priced, offers.all)
        priced->seconds = fmax(priced->seconds, LAUNCH_SECONDS / (double)priced->shape.steps);
    g_array_sort(offers.all, fastest_first);
    return offers.all;
}
