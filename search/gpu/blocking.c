/* Plans that take many iterations of a sequential loop in one launch, with their sizes. */
#include "search/gpu/planner.h"

#include "search/gpu/steps.h"
#include "transforms/gpu/pivots.h"
#include "transforms/gpu/technique.h"

enum { USUAL_WIDTH = 32, MOST_FAILURES = 3 };

static bool note_kernel(const Place *place, void *kernels)
{
    if (node_is_kernel(place->node))
        g_ptr_array_add(kernels, place_ref(place));
    return !node_is_kernel(place->node);
}

/* Whether the first nest at or after a node does. */
static bool starts_parallel(const Trial *trial, size_t at)
{
    const Node *node = node_descend(trial->state->tree, at);
    if (node->kind == NODE_BAND)
        return parallel_count(trial, at) > 0;
    return node->children->len > 0 && starts_parallel(trial, at + 1);
}

/* Of an average sweep. False if they have loops of their own. */
static bool find_sweeps(const Planner *planner, const Trial *trial, size_t at, DeviceWork *work,
                        long *sweeps)
{
    g_autoptr(Place) place = trial_place(trial, at);
    g_autoptr(GPtrArray) kernels = list_of(place_unref);
    place_walk(place, HAS_KERNEL, note_kernel, kernels);
    *work = (DeviceWork){.extents = {1, 1, 1}, .density = 1, .terms = 1};
    *sweeps = MAX(kernels->len, 1);
    double kept = 0;
    FOR_EACH (const Place, kernel, kernels) {
        const DeviceWork own = kernel_work(trial_program(trial), kernel, planner->sizes);
        for (unsigned axis = 0; axis < AXES; axis++)
            work->extents[axis] = fmax(work->extents[axis], own.extents[axis]);
        work->operations += own.operations / kernels->len;
        work->bytes = MAX(work->bytes, own.bytes);
        work->footprint = fmax(work->footprint, own.footprint);
        kept += own.updated;
        if (own.terms > 1)
            return false;
    }
    work->held = CLAMP(kept + (kept < (double)*sweeps), 1, 4);
    return true;
}

Price plan_overlapped(const Planner *planner, Trial *trial, size_t at)
{
    g_autoptr(Place) before = trial_place(trial, at);
    DeviceWork work;
    long sweeps = 0;
    if (planner->device != DEVICE_CUDA || node_loop_count(before->node) > 1 ||
        loops_below(before) > AXES || !starts_parallel(trial, at + 1) ||
        !do_gpu(trial, (Cursor){at + 1, 0}, NULL, NULL, 0) ||
        !find_sweeps(planner, trial, at, &work, &sweeps))
        return REFUSED;
    trial_explain(trial, "the sweeps are parallel");
    g_autoptr(GArray) shapes = overlaps_priced(&work, sweeps, 2 * MIN(sweeps, 2));
    /* A stencil that reaches further than assumed needs fewer steps. */
    long most_steps = LONG_MAX;
    for (guint k = rank_for(planner, before, "overlap"), failures = 0;
         k < shapes->len && failures < MOST_FAILURES; k++) {
        const Priced *priced = &g_array_index(shapes, Priced, k);
        const DeviceShape *shape = &priced->shape;
        const long values[] = {shape->steps / sweeps, shape->points[1], shape->points[0],
                               shape->invocations[1]};
        g_auto(Trial) attempt = trial_copy(trial);
        if (values[0] >= most_steps)
            continue;
        if (do_gpu(&attempt, (Cursor){at, 0}, "overlap", values, G_N_ELEMENTS(values)) &&
            generates(planner, &attempt, NULL)) {
            trial_explain(&attempt, "a tile stays in registers for several steps");
            trial_adopt(trial, &attempt);
            g_autoptr(Place) inside = place_child(before, 0);
            return (Price){
                priced->seconds * (double)sweeps * iterations_at(inside, planner->sizes, 1), 0, 0};
        }
        most_steps = values[0];
        failures++;
    }
    return REFUSED;
}

/* Sizes for one of the plans below. */
typedef struct {
    long values[AXES];
    double seconds;
} Sizing;

static int cheapest_first(gconstpointer first, gconstpointer second)
{
    const double difference = ((const Sizing *)first)->seconds - ((const Sizing *)second)->seconds;
    return (difference > 0) - (difference < 0);
}

/* Applies the edit with the best sizes at which it generates. */
static Price take_best(const Planner *planner, Trial *trial, size_t at, const char *word,
                       GArray *sizings, size_t count)
{
    g_autoptr(Place) place = trial_place(trial, at);
    g_array_sort(sizings, cheapest_first);
    const guint first = sizings->len ? rank_for(planner, place, word) % sizings->len : 0;
    for (guint k = first; k < MIN(sizings->len, first + MOST_FAILURES); k++) {
        const Sizing *sizing = &g_array_index(sizings, Sizing, k);
        g_auto(Trial) attempt = trial_copy(trial);
        if (isfinite(sizing->seconds) &&
            do_gpu(&attempt, (Cursor){at, 0}, word, sizing->values, count) &&
            generates(planner, &attempt, NULL)) {
            trial_adopt(trial, &attempt);
            return (Price){sizing->seconds, 0, 0};
        }
    }
    return REFUSED;
}

static double panel_launches(const Planner *planner, const Place *mark, const StepWork *work,
                             long width)
{
    const long own = technique_named(mark->node->mark).values[0];
    const double launches =
        iterations_at(mark, planner->sizes, mark->depth) * (double)own / (double)width;
    const double points = instances_at(mark, planner->sizes) / (launches * (double)width);
    return ceil(launches) *
           panel_seconds(&H100_RATES, work, width, work->rank == 1 ? points : points / (double)own);
}

Price panels_price(const Planner *planner, const Trial *trial, const Place *mark)
{
    const StepWork work = step_work(trial_program(trial), mark);
    return (Price){
        panel_launches(planner, mark, &work, technique_named(mark->node->mark).values[0]),
        iterations_at(mark, planner->sizes, mark->depth), 0};
}

static bool note_panels(const Place *place, void *marks)
{
    if (technique_at(place->node) == TECHNIQUE_PANELS)
        g_ptr_array_add(marks, place_ref(place));
    return true;
}

/* The rest counts as a product on a square that shrinks. */
static double blocked_seconds(const Planner *planner, const Trial *trial, const Place *mark,
                              long width)
{
    const StepWork work = step_work(trial_program(trial), mark);
    const double launches =
        iterations_at(mark, planner->sizes, mark->depth) * USUAL_WIDTH / (double)width;
    const Place *loop = place_band_at(mark, mark->depth - 1);
    const double rest = instances_at(loop, planner->sizes) - instances_at(mark, planner->sizes);
    const double side = fmax(sqrt(0.75 * fmax(rest, 0) / (launches * (double)width)), 1);
    const DeviceWork product = {.extents = {side, side, 1},
                                .density = 1,
                                .terms = (double)width,
                                .operations = 1,
                                .bytes = work.bytes,
                                .held = 1,
                                .updated = 1,
                                .operands = {1, 1},
                                .footprint = 4 * side * side * work.bytes,
                                .shrinks = {true, true}};
    g_autoptr(GArray) shapes = shapes_priced(&product, 2, planner_shared_bytes(planner));
    return panel_launches(planner, mark, &work, width) +
           (work.rank > 1 ? launches * g_array_index(shapes, Priced, 0).seconds : 0);
}

Price plan_panels(const Planner *planner, Trial *trial, size_t at)
{
    g_auto(Trial) probe = trial_copy(trial);
    if (!do_gpu(&probe, (Cursor){at, 0}, "panels", (long[]){USUAL_WIDTH}, 1))
        return REFUSED;
    g_autoptr(Place) place = trial_place(&probe, at);
    g_autoptr(GPtrArray) marks = list_of(place_unref);
    place_walk(place, 0, note_panels, marks);
    g_autoptr(GArray) sizings = array_of(sizeof(Sizing), NULL);
    for (long width = 16; width <= (planner->device == DEVICE_CUDA ? 64 : USUAL_WIDTH);
         width += 16) {
        Sizing sizing = {{width}, 0};
        FOR_EACH (const Place, mark, marks)
            sizing.seconds += blocked_seconds(planner, &probe, mark, width);
        g_array_append_val(sizings, sizing);
    }
    if (!isfinite(take_best(planner, trial, at, "panels", sizings, 1).seconds))
        return REFUSED;
    trial_explain(trial, "a tile of pivots takes one launch, and any other work becomes a product");
    return plan_inside(planner, trial, at);
}

Price plan_pivots(const Planner *planner, Trial *trial, size_t at)
{
    g_autoptr(Place) place = trial_place(trial, at);
    if (!pivoting_at(trial_program(trial), place).statement)
        return REFUSED;
    const StepWork work = step_work(trial_program(trial), place);
    const double side = cbrt(instances_at(place, planner->sizes));
    g_autoptr(GArray) sizings = array_of(sizeof(Sizing), NULL);
    for (long width = 16;
         width <= 64 && 2.0 * (double)(width * width) * work.bytes <= planner_shared_bytes(planner);
         width += 16)
        g_array_append_vals(
            sizings,
            &(Sizing){{width},
                      pivots_seconds(&H100_RATES, &work, side, width, (long[]){4, width / 16},
                                     PIVOT_POINT_INSTRUCTIONS)},
            1);
    const Price price = take_best(planner, trial, at, "pivots", sizings, 1);
    trial_explain(trial,
                  "with copies of the pivot's row and column, most of the work becomes a product");
    return price;
}

static GArray *wave_sizings(const Planner *planner, const StepWork *work, const Waves *waves)
{
    GArray *sizings = array_of(sizeof(Sizing), NULL);
    const bool is_flat = waves->count < AXES;
    for (long down = is_flat ? 1 : 4; down <= (is_flat ? 1 : 16); down *= 2)
        for (long across = 16; across <= (is_flat ? 256 : 32); across *= 2)
            for (long fronts = 32; fronts <= 128; fronts += 32) {
                Sizing sizing = {{down, across, fronts}, 0};
                if (is_flat)
                    sizing = (Sizing){{across, fronts}, 0};
                sizing.seconds = waves_seconds(&H100_RATES, work, waves, sizing.values);
                if (waves_shared_bytes(work, waves, sizing.values) <= planner_shared_bytes(planner))
                    g_array_append_val(sizings, sizing);
            }
    return sizings;
}

Price plan_waves(const Planner *planner, Trial *trial, size_t at)
{
    g_autoptr(Place) before = trial_place(trial, at);
    for (unsigned count = MIN(loops_below(before), AXES); count >= 2; count--) {
        g_auto(Trial) probe = trial_copy(trial);
        if (!do_gpu(&probe, (Cursor){at, 0}, "wavefront", (long[]){4, 8, 8}, count) ||
            !generates(planner, &probe, NULL))
            continue;
        g_autoptr(Place) mark = trial_place(&probe, at);
        const StepWork work = step_work(trial_program(&probe), mark);
        const Waves waves = waves_at(mark, planner->sizes);
        g_autoptr(GArray) sizings = wave_sizings(planner, &work, &waves);
        const Price price = take_best(planner, trial, at, "wavefront", sizings, count);
        trial_explain(trial, "no loop is parallel, but the fronts of a wave are");
        return price;
    }
    return REFUSED;
}
