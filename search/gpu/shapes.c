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
        sum += launch_seconds(&H100_RATES, &sample, shape);
    }
    return sum / SAMPLES;
}

/* The model's count of registers is rough, and a spill is ruinous. */
static void offer(const Offers *offers, ShapeKind kind, DeviceShape shape)
{
    const long threads =
        shape.warp[0]
            ? shape.invocations[0] * shape.points[0] * shape.invocations[1] * shape.points[1] /
                  (shape.warp[0] * shape.warp[1]) * 32
            : shape.invocations[0] * shape.invocations[1] * shape.invocations[2] + shape.loaders;
    const Priced priced = {kind, shape,
                           average_seconds(offers->work, &shape) / (double)MAX(shape.steps, 1)};
    if (isfinite(priced.seconds) &&
        shape_shared_bytes(offers->work, &shape) <= offers->most_shared_bytes &&
        shape_registers(offers->work, &shape) <= fmin(200, 58000.0 / (double)threads))
        g_array_append_val(offers->all, priced);
}

static void offer_staged(const Offers *offers, ShapeKind kind, DeviceShape shape)
{
    FOR_VALUES (terms, 16, 32)
        FOR_VALUES (stages, 1, 2, 3) {
            shape.terms = terms;
            shape.stages = stages;
            if ((stages == 1) == (offers->work->terms <= (double)terms))
                offer(offers, kind, shape);
        }
}

static void offer_products(const Offers *offers)
{
    FOR_VALUES (rows, 2, 3, 4, 6, 8)
        FOR_VALUES (columns, 2, 4, 6, 8)
            FOR_VALUES (height, 8, 16)
                offer_staged(
                    offers, SHAPE_STAGED,
                    (DeviceShape){.invocations = {16, height, 1}, .points = {columns, rows, 1}});
    FOR_VALUES (rows, 16, 24, 32)
        FOR_VALUES (columns, 16, 32, 48)
            FOR_VALUES (down, 2, 4)
                FOR_VALUES (across, 1, 2, 4)
                    if (down * across >= 4 && down * across <= 8)
                        offer_staged(
                            offers, SHAPE_TENSOR,
                            (DeviceShape){.invocations = {16, 16, 1},
                                          .points = {across * columns / 16, down * rows / 16, 1},
                                          .warp = {rows, columns}});
}

/* So few sums cannot keep enough loads in flight, so further warps load for them. */
static void offer_sums(const Offers *offers)
{
    FOR_VALUES (sums, 8, 16, 32)
        FOR_VALUES (terms, 32, 64, 128)
            offer(offers, SHAPE_STAGED,
                  (DeviceShape){.invocations = {sums, 1, 1},
                                .points = {1, 1, 1},
                                .terms = terms,
                                .stages = offers->work->terms <= (double)terms ? 1 : 4,
                                .loaders = 256});
}

/* As if each way were a point, with so many fewer terms. */
static void offer_split(const Offers *offers)
{
    DeviceWork shared = *offers->work;
    shared.extents[1] = SPLIT_WAYS;
    shared.terms = ceil(shared.terms / SPLIT_WAYS);
    shared.loads += shared.operands[0] + shared.operands[1];
    shared.operands[0] = shared.operands[1] = shared.scattered = 0;
    if (shared.terms > 1)
        offer(&(Offers){&shared, offers->most_shared_bytes, offers->all}, SHAPE_SPLIT,
              (DeviceShape){.invocations = {8, SPLIT_WAYS, 1}, .points = {1, 1, 1}});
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
    if (work->terms >= 8 && work->operands[0] + work->operands[1] > 0)
        (axes == 1 ? offer_sums : offer_products)(&offers);
    if (axes == 1)
        offer_split(&offers);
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
            FOR_VALUES (columns, 2, 3, 4, 8)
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
