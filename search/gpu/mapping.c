/* Gives one nest the shape that the model likes best, among those that it can take. */
#include "search/gpu/planner.h"

enum { MOST_FAILURES = 2 }; /* Of one kind of shape. */
enum { MINOR_THREADS = 128 };

typedef struct {
    GArray *loops; /* Of Cursor, the last first. */
    bool takes_taps;
} Finder;

static bool note_own_loop(const Place *place, void *data)
{
    const Finder *finder = data;
    for (size_t k = 0; k < node_loop_count(place->node); k++) {
        const long taps =
            node_has_loops_of(place->node, k, GPU_INVOCATION) ? 0 : taps_inside(place, k);
        if (taps == 1 || (taps > 0 && finder->takes_taps)) {
            g_array_prepend_vals(finder->loops, &(Cursor){place->index, k}, 1);
            return false;
        }
    }
    return true;
}

/* A loop that has nothing to stage stays as it is. */
static bool stage_loops(const Planner *planner, Trial *trial, size_t at, const Priced *priced)
{
    const DeviceShape *shape = &priced->shape;
    g_autoptr(GArray) loops = array_of(sizeof(Cursor), NULL);
    g_autoptr(Place) kernel = trial_place(trial, at);
    place_walk(kernel, 0, note_own_loop, &(Finder){loops, shape->terms > 0});
    bool has_one = false;
    FOR_ITEMS (const Cursor, loop, loops) {
        g_autoptr(Place) band = place_descend(kernel, loop->node);
        const long values[] = {MAX(shape->terms / taps_inside(band, loop->member), 2),
                               shape->stages};
        g_auto(Trial) attempt = trial_copy(trial);
        if (!(shape->terms ? do_gpu(&attempt, *loop, "stage", values, 2)
                           : do_gpu(&attempt, *loop, "split", &shape->invocations[1], 1)) ||
            (loops->len > 1 && !generates(planner, &attempt, NULL)))
            continue;
        trial_explain(&attempt,
                      shape->terms
                          ? "the group loads each value once, while it works on earlier ones"
                          : "there are too few sums for a device, and their order is free");
        if (shape->transposes && do_gpu(&attempt, (Cursor){loop->node + 1 + (loop->member > 0), 0},
                                        "transpose", NULL, 0))
            trial_explain(&attempt, "an invocation then reads its points' operands as vectors");
        trial_adopt(trial, &attempt);
        has_one = true;
    }
    return has_one;
}

static bool map_loops(Trial *trial, size_t at, const long *sizes, unsigned count)
{
    return do_gpu(trial, (Cursor){at, 0}, count ? NULL : "single", sizes, count);
}

static bool give_shape(const Planner *planner, Trial *trial, size_t at, const unsigned *axes,
                       unsigned count, const Priced *priced)
{
    const DeviceShape *shape = &priced->shape;
    const Cursor kernel = {at, 0};
    long sizes[AXES];
    long points[AXES];
    for (unsigned k = 0; k < count; k++) {
        sizes[k] = shape->invocations[axes[k]];
        points[k] = shape->points[axes[k]];
    }
    if (!map_loops(trial, at, sizes, count))
        return false;
    trial_explain(trial, count ? "neighbours in memory go to neighbouring invocations"
                               : "nothing here is parallel");
    if (priced->kind == SHAPE_PLAIN)
        return true;
    if (!do_gpu(trial, kernel, "registers", points, shape_points(shape) > 1 ? count : 0))
        return false;
    trial_explain(trial, shape_points(shape) > 1
                             ? "an invocation uses each value that it loads for several points"
                             : "what a point sets stays in a register");
    if (priced->kind != SHAPE_REGISTERS && !stage_loops(planner, trial, at, priced))
        return false;
    if (shape->loaders && !do_gpu(trial, kernel, "loaders", &shape->loaders, 1))
        return false;
    trial_explain(trial, "there are too few points to keep enough loads in flight");
    if (shape->warp[0] && !do_gpu(trial, kernel, "tensor", shape->warp, 2))
        return false;
    trial_explain(trial, "tensor cores add the same terms in the same order, twice as fast");
    return generates(planner, trial, NULL);
}

/* One way to give the loops their axes. */
typedef struct {
    Trial trial;
    unsigned axes[AXES];
    double launches;
    GArray *shapes;
} Layout;

static void layout_clear(Layout *layout)
{
    trial_clear(&layout->trial);
    g_clear_pointer(&layout->shapes, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Layout, layout_clear)

static double least_seconds(const Layout *layout)
{
    return layout->shapes && layout->shapes->len ? g_array_index(layout->shapes, Priced, 0).seconds
                                                 : INFINITY;
}

/* Gives the instances at a point. */
static double weigh(const Planner *planner, Layout *layout, size_t at, unsigned count, double batch)
{
    g_auto(Trial) probe = trial_copy(&layout->trial);
    if (!map_loops(&probe, at, (long[]){2, 2, 2}, count))
        return 0;
    g_autoptr(Place) kernel = trial_place(&probe, at);
    const Node *groups = node_is_kernel(kernel->node) ? node_child(kernel->node, 0) : NULL;
    if (!groups || node_loop_count(groups) != MAX(count, 1))
        return 0;
    for (unsigned k = 0; k < count; k++)
        layout->axes[k] = node_loop(groups, k)->axis;
    layout->launches = iterations_at(kernel, planner->sizes, kernel->depth) / batch;
    DeviceWork work = kernel_work(trial_program(&probe), kernel, planner->sizes);
    work.extents[2] *= batch;
    work.footprint *= batch;
    layout->shapes = shapes_priced(&work, count, planner_shared_bytes(planner));
    return work.terms;
}

static Price take_best_shape(const Planner *planner, Trial *trial, const Layout *layout, size_t at,
                             unsigned count)
{
    g_autoptr(Place) place = trial_place(trial, at);
    unsigned failures[SHAPE_KINDS] = {[SHAPE_TENSOR] =
                                          planner->device == DEVICE_CUDA ? 0 : MOST_FAILURES};
    unsigned skipped = rank_for(planner, place, "shape") % layout->shapes->len;
    FOR_ITEMS (const Priced, priced, layout->shapes) {
        if ((planner->is_minor &&
             (priced->kind != SHAPE_PLAIN ||
              (count == 1 && shape_threads(&priced->shape) > MINOR_THREADS))) ||
            failures[priced->kind] == MOST_FAILURES || (skipped > 0 && skipped--))
            continue;
        g_auto(Trial) attempt = trial_copy(&layout->trial);
        if (give_shape(planner, &attempt, at, layout->axes, count, priced)) {
            trial_adopt(trial, &attempt);
            return (Price){priced->seconds * layout->launches, layout->launches,
                           shape_threads(&priced->shape)};
        }
        failures[priced->kind]++;
    }
    return REFUSED;
}

Price plan_kernel(const Planner *planner, Trial *trial, size_t at, unsigned count, double batch)
{
    g_auto(Layout) given = {.trial = trial_copy(trial)};
    g_auto(Layout) swapped = {.trial = trial_copy(trial)};
    if (weigh(planner, &given, at, count, batch) > 1 && count == AXES &&
        trial_do(&swapped.trial, (Cursor){at, 0}, edit_call(&transform_interchange, NULL, 0))) {
        trial_explain(&swapped.trial, "the points along y then share what they read");
        weigh(planner, &swapped, at, count, batch);
    }
    const Layout *best = least_seconds(&swapped) < 0.95 * least_seconds(&given) ? &swapped : &given;
    return isfinite(least_seconds(best)) ? take_best_shape(planner, trial, best, at, count)
                                         : REFUSED;
}
