/* After `gpu owners`, each nest either starts with parallel loops, and gets the shape that the
 * model likes best, or with a loop for the host. For those, several plans are tried and priced.
 *
 * Later siblings go first, since an edit moves only the nodes after it. */
#include "search/gpu/auto_gpu.h"

#include "render/code/cuda/cuda.h"
#include "render/code/glsl/shaders.h"
#include "search/gpu/shapes.h"
#include "search/gpu/work.h"
#include "transforms/gpu/technique.h"

#include <math.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Generator, generator_free)

enum { PANEL_WIDTH = 32, OPERATIONS_FOR_A_PLAN = 30000000 };
/* One invocation by itself, and a group that takes a step between two barriers. */
static const double SERIAL_SECONDS = 40e-9, STEP_SECONDS = 80e-9;

typedef struct {
    const GArray *sizes;
    DeviceKind device;
    const GArray *choices;
    GArray *knobs;
    GHashTable *generated; /* The hashes of the trees that are known to. */
    Generator *generator;
} Planner;

typedef struct {
    double seconds, launches;
} Price;

static const Price REFUSED = {INFINITY, 0};

static double seconds_of(Price price)
{
    return fmax(price.seconds, price.launches * LAUNCH_SECONDS);
}

static unsigned rank_for(const Planner *planner, const Place *place, const char *what)
{
    const Tuple *first = place_statements(place)->pdata[0];
    g_autofree char *name = g_strconcat(first->name, " ", what, NULL);
    const Setting *choice =
        planner->choices ? settings_find(planner->choices, g_intern_string(name)) : NULL;
    Knob knob = {g_intern_string(name), choice ? choice->value : 0, .count = MOST_ALTERNATIVES,
                 .weight = instances_at(place, planner->sizes)};
    for (unsigned k = 0; k < knob.count; k++)
        knob.alternatives[k] = knob.value + (1L << k);
    bool is_new = true;
    FOR_ITEMS (const Knob, known, planner->knobs)
        is_new &= known->name != knob.name;
    if (is_new)
        g_array_append_val(planner->knobs, knob);
    return (unsigned)knob.value;
}

static bool do_gpu(Trial *trial, size_t at, const char *word, const long *numbers, size_t count)
{
    Call *call = word ? EDIT(gpu, arg_name(word)) : edit_call(&transform_gpu, NULL, 0);
    for (size_t k = 0; k < count; k++)
        call_add(call, arg_number(numbers[k]));
    call->reassociates = trial->reassociates && same_text(word, "split");
    return trial_do(trial, (Cursor){at, 0}, call);
}

/* Only the code generator knows all that a technique needs. */
static bool generates(const Planner *planner, const Trial *trial, GError **error)
{
    const State *state = trial->state;
    isl_ctx *ctx = state->program->ctx;
    if (g_hash_table_contains(planner->generated, hash_key(state->meaning->hash)))
        return true;
    limit_operations(ctx, OPERATIONS_FOR_A_PLAN);
    g_autoptr(Cuda) cuda =
        planner->device == DEVICE_CUDA
            ? cuda_new(planner->generator, state->program, state->meaning, "pleach", error)
            : NULL;
    g_autoptr(Shaders) shaders = planner->device != DEVICE_CUDA
                                     ? shaders_new(planner->generator, state->program,
                                                   state->meaning, SHADERS_PLAIN, "kernel", error)
                                     : NULL;
    limit_operations(ctx, 0);
    isl_ctx_reset_error(ctx);
    return (cuda || shaders) &&
           g_hash_table_add(planner->generated, hash_key(state->meaning->hash));
}

static bool note_innermost(const Place *place, void *found)
{
    if (place->node->kind != NODE_BAND || node_has_loops_of(place->node, 0, GPU_INVOCATION))
        return true;
    g_autoptr(GArray) strands = place_strands(place);
    FOR_ITEMS (const Strand, strand, strands)
        if (strand->leaf->depth > place->depth + 1)
            return true;
    g_array_prepend_val(found, place->index);
    return false;
}

static bool give_shape(Trial *trial, size_t at, const unsigned *axes, unsigned count,
                       const Priced *priced)
{
    const DeviceShape *shape = &priced->shape;
    long sizes[AXES];
    long points[AXES];
    for (unsigned k = 0; k < count; k++) {
        sizes[k] = shape->invocations[axes[k]];
        points[k] = shape->points[axes[k]];
    }
    if (!do_gpu(trial, at, NULL, sizes, count))
        return false;
    trial_explain(trial, "neighbours in memory go to neighbouring invocations");
    if (priced->kind == SHAPE_PLAIN)
        return true;
    if (count > 1 && !do_gpu(trial, at, "registers", points, count))
        return false;
    trial_explain(trial, "an invocation uses each value that it loads for several points");
    g_autoptr(GArray) loops = array_of(sizeof(size_t), NULL);
    g_autoptr(Place) kernel = trial_place(trial, at);
    if (shape->terms || priced->kind == SHAPE_SPLIT)
        place_walk(kernel, 0, note_innermost, loops);
    FOR_ITEMS (const size_t, loop, loops) {
        const size_t moved = trial->state->tree->size - place_tree(kernel)->size -
                             (size_t)(loop - &g_array_index(loops, size_t, 0));
        if (!(shape->terms
                  ? do_gpu(trial, *loop + moved, "stage", (long[]){shape->terms, shape->stages}, 2)
                  : do_gpu(trial, *loop + moved, "split", (long[]){SPLIT_WAYS}, 1)))
            return false;
    }
    trial_explain(trial, shape->terms
                             ? "the group loads each value once, while it works on earlier ones"
                             : "there are too few sums for a device, and their order is free");
    if (shape->loaders && !do_gpu(trial, at, "loaders", &shape->loaders, 1))
        return false;
    trial_explain(trial, "there are too few sums to keep enough loads in flight");
    if (shape->warp[0] && !do_gpu(trial, at, "tensor", shape->warp, 2))
        return false;
    trial_explain(trial, "tensor cores add the same terms in the same order, twice as fast");
    return priced->kind == SHAPE_REGISTERS || loops->len > 0;
}

static Price map_parallel(const Planner *planner, Trial *trial, size_t at, unsigned count)
{
    g_auto(Trial) probe = trial_copy(trial);
    if (!do_gpu(&probe, at, NULL, (long[]){2, 2, 2}, count))
        return REFUSED;
    g_autoptr(Place) kernel = trial_place(&probe, at);
    const Node *groups = node_is_kernel(kernel->node) ? node_child(kernel->node, 0) : NULL;
    const double launches = iterations_at(kernel, planner->sizes, kernel->depth);
    if (!groups || node_loop_count(groups) != count)
        return REFUSED;
    unsigned axes[AXES];
    for (unsigned k = 0; k < count; k++)
        axes[k] = node_loop(groups, k)->axis;
    const DeviceWork work = kernel_work(trial_program(&probe), kernel, planner->sizes);
    g_autoptr(GArray) shapes =
        shapes_priced(&work, count, planner->device == DEVICE_CUDA ? 160 << 10 : 32 << 10);
    unsigned refused = planner->device == DEVICE_CUDA ? 0 : 1U << SHAPE_TENSOR;
    unsigned skipped = rank_for(planner, kernel, "shape") % MAX(shapes->len, 1);
    FOR_ITEMS (const Priced, priced, shapes) {
        if (refused >> priced->kind & 1 || (skipped > 0 && skipped--))
            continue;
        g_auto(Trial) attempt = trial_copy(trial);
        if (give_shape(&attempt, at, axes, count, priced) &&
            (priced->kind == SHAPE_PLAIN || generates(planner, &attempt, NULL))) {
            trial_adopt(trial, &attempt);
            return (Price){priced->seconds * launches, launches};
        }
        refused |= 1U << priced->kind;
    }
    return REFUSED;
}

static Price plan(const Planner *planner, Trial *trial, size_t at);

static Price plan_inside(const Planner *planner, Trial *trial, size_t at)
{
    g_autoptr(Place) place = trial_place(trial, at);
    Price sum = {0};
    for (size_t k = place->node->children->len; k-- > 0;) {
        const Price part = plan(planner, trial, at + place->node->offsets[k]);
        sum = (Price){sum.seconds + part.seconds, sum.launches + part.launches};
    }
    return sum;
}

static Price as_serial(const Planner *planner, const Place *place)
{
    const double launches = iterations_at(place, planner->sizes, place->depth);
    return (Price){instances_at(place, planner->sizes) * SERIAL_SECONDS + launches * 2e-6,
                   launches};
}

typedef Price HostPlan(const Planner *planner, Trial *trial, size_t at);

static Price on_the_host(const Planner *planner, Trial *trial, size_t at)
{
    const Price price = plan_inside(planner, trial, at);
    g_autoptr(Place) place = trial_place(trial, at);
    if (!(place->node->features & HAS_KERNEL))
        return REFUSED;
    /* A barrier costs what the gap between two kernels does, but spares the host. */
    const Price fused = {price.seconds + price.launches * 0.3 * GRID_BARRIER_SECONDS, 0};
    g_auto(Trial) attempt = trial_copy(trial);
    if (planner->device != DEVICE_CUDA || place->depth > 0 || fused.seconds >= seconds_of(price) ||
        !do_gpu(&attempt, at, "fuse", NULL, 0) || !generates(planner, &attempt, NULL))
        return price;
    trial_explain(&attempt, "the kernels are shorter than the host takes to launch them");
    trial_adopt(trial, &attempt);
    return fused;
}

static bool note_kernel(const Place *place, void *kernels)
{
    if (node_is_kernel(place->node))
        g_ptr_array_add(kernels, place_ref(place));
    return !node_is_kernel(place->node);
}

static unsigned parallel_count(const Trial *trial, size_t at)
{
    const size_t most = MIN(trial_nest_length(trial, (Cursor){at, 0}), AXES);
    const uint64_t parallel = trial_facts(trial, (Cursor){at, 0}, most).parallel;
    unsigned count = 0;
    while (count < most && parallel >> count & 1)
        count++;
    return count;
}

static unsigned loops_below(const Place *place)
{
    unsigned most = 0;
    g_autoptr(GArray) strands = place_strands(place);
    FOR_ITEMS (const Strand, strand, strands)
        most = MAX(most, strand->leaf->depth - place->depth);
    return most;
}

/* Whether the first nest at or after a node does. */
static bool starts_parallel(const Trial *trial, size_t at)
{
    const Node *node = node_descend(trial->state->tree, at);
    if (node->kind == NODE_BAND)
        return parallel_count(trial, at) > 0;
    return node->children->len > 0 && starts_parallel(trial, at + 1);
}

static Price overlapped(const Planner *planner, Trial *trial, size_t at)
{
    g_autoptr(Place) before = trial_place(trial, at);
    if (planner->device != DEVICE_CUDA || before->depth > 0 || node_loop_count(before->node) > 1 ||
        loops_below(before) > AXES || !starts_parallel(trial, at + 1) ||
        !do_gpu(trial, at + 1, NULL, NULL, 0))
        return REFUSED;
    trial_explain(trial, "the sweeps are parallel");
    g_autoptr(Place) place = trial_place(trial, at);
    g_autoptr(GPtrArray) kernels = list_of(place_unref);
    place_walk(place, HAS_KERNEL, note_kernel, kernels);
    DeviceWork work = {.extents = {1, 1, 1}, .density = 1, .terms = 1, .held = kernels->len};
    FOR_EACH (const Place, kernel, kernels) {
        const DeviceWork own = kernel_work(trial_program(trial), kernel, planner->sizes);
        for (unsigned axis = 0; axis < AXES; axis++)
            work.extents[axis] = fmax(work.extents[axis], own.extents[axis]);
        work.operations += own.operations / kernels->len;
        work.bytes = MAX(work.bytes, own.bytes);
        work.footprint = fmax(work.footprint, own.footprint);
        if (own.terms > 1 || own.extents[2] > 1)
            return REFUSED;
    }
    work.held = fmin(work.held, 3);
    const long sweeps = MAX(kernels->len, 1);
    g_autoptr(GArray) shapes = overlaps_priced(&work, sweeps, 2 * MIN(sweeps, 2));
    /* A stencil that reaches further than assumed needs fewer steps. */
    long most_steps = LONG_MAX;
    for (guint k = rank_for(planner, place, "overlap"), failures = 0;
         k < shapes->len && failures < 3; k++) {
        const Priced *priced = &g_array_index(shapes, Priced, k);
        const DeviceShape *shape = &priced->shape;
        const long values[] = {shape->steps / sweeps, shape->points[1], shape->points[0],
                               shape->invocations[1]};
        g_auto(Trial) attempt = trial_copy(trial);
        if (values[0] >= most_steps)
            continue;
        if (do_gpu(&attempt, at, "overlap", values, G_N_ELEMENTS(values)) &&
            generates(planner, &attempt, NULL)) {
            trial_explain(&attempt, "a tile stays in registers for several steps");
            trial_adopt(trial, &attempt);
            g_autoptr(Place) inside = place_child(before, 0);
            return (Price){
                priced->seconds * (double)sweeps * iterations_at(inside, planner->sizes, 1), 0};
        }
        most_steps = values[0];
        failures++;
    }
    return REFUSED;
}

static Price in_panels(const Planner *planner, Trial *trial, size_t at)
{
    if (!do_gpu(trial, at, "panels", (long[]){PANEL_WIDTH}, 1))
        return REFUSED;
    trial_explain(trial, "most of the work becomes a product");
    return generates(planner, trial, NULL) ? on_the_host(planner, trial, at) : REFUSED;
}

static Price in_waves(const Planner *planner, Trial *trial, size_t at)
{
    static const long sizes[][AXES] = {{16, 32, 64}, {64, 64}};
    g_autoptr(Place) place = trial_place(trial, at);
    const double instances = instances_at(place, planner->sizes);
    for (size_t k = 0; planner->device == DEVICE_CUDA && k < G_N_ELEMENTS(sizes); k++) {
        g_auto(Trial) attempt = trial_copy(trial);
        if (!do_gpu(&attempt, at, "wavefront", sizes[k], AXES - k) ||
            !generates(planner, &attempt, NULL))
            continue;
        trial_explain(&attempt, "no loop is parallel, but the fronts of a wave are");
        trial_adopt(trial, &attempt);
        g_autoptr(Place) inside = trial_place(trial, at + 2);
        const double fronts = iterations_at(inside, planner->sizes, inside->depth);
        return (Price){fmax(instances * 4e-12, fronts * 2 * STEP_SECONDS), fronts / 32};
    }
    return REFUSED;
}

static Price with_saved_pivots(const Planner *planner, Trial *trial, size_t at)
{
    g_autoptr(Place) place = trial_place(trial, at);
    if (!do_gpu(trial, at, "pivots", (long[]){PANEL_WIDTH}, 1) || !generates(planner, trial, NULL))
        return REFUSED;
    trial_explain(trial,
                  "with copies of the pivot's row and column, most of the work becomes a product");
    return (Price){instances_at(place, planner->sizes) * 2e-13, 0};
}

/* Whatever isl's scheduler finds, such as a wavefront on the host. */
static Price rescheduled(const Planner *planner, Trial *trial, size_t at)
{
    if (!do_gpu(trial, at, "fronts", NULL, 0))
        return REFUSED;
    trial_explain(trial, "in this order, the inner loops are parallel");
    return on_the_host(planner, trial, at);
}

static Price plan_band(const Planner *planner, Trial *trial, const Place *band)
{
    static HostPlan *const plans[] = {with_saved_pivots, in_panels, overlapped,
                                      on_the_host,       in_waves,  rescheduled};
    const size_t at = band->index;
    const unsigned count = parallel_count(trial, at);
    const unsigned loops = loops_below(band);
    g_auto(Trial) best = trial_copy(trial);
    Price least = count > 0 ? map_parallel(planner, &best, at, count) : as_serial(planner, band);
    /* isl's scheduler is asked only where the host's loops leave the device nearly idle. */
    const double good_enough = instances_at(band, planner->sizes) * 2e-11;
    const bool is_settled = count > 1 || loops < 2 + count || band->depth > 0;
    for (size_t k = 0; k < G_N_ELEMENTS(plans); k++) {
        const bool is_wanted = plans[k] == on_the_host
                                   ? count == 0
                                   : !is_settled && (count == 0 || plans[k] == in_panels);
        const bool is_last_resort = plans[k] == in_waves || plans[k] == rescheduled;
        if (!is_wanted || (is_last_resort && least.seconds < good_enough))
            continue;
        g_auto(Trial) attempt = trial_copy(trial);
        const Price price = plans[k](planner, &attempt, at);
        if (seconds_of(price) >= seconds_of(least))
            continue;
        least = price;
        trial_adopt(&best, &attempt);
        if (plans[k] != on_the_host)
            break;
    }
    trial_adopt(trial, &best);
    return isfinite(least.seconds) ? least : as_serial(planner, band);
}

static Price plan(const Planner *planner, Trial *trial, size_t at)
{
    g_autoptr(Place) place = trial_place(trial, at);
    if (node_is_kernel(place->node)) {
        const double launches = iterations_at(place, planner->sizes, place->depth);
        return (Price){launches * (2e-6 + 2 * PANEL_WIDTH * STEP_SECONDS), launches};
    }
    if (place->node->kind == NODE_BAND)
        return plan_band(planner, trial, place);
    return place->node->kind == NODE_LEAF ? as_serial(planner, place)
                                          : plan_inside(planner, trial, at);
}

GArray *auto_gpu(Trial *trial, size_t at, const GArray *sizes, DeviceKind device,
                 const GArray *choices, DeviceForecast *forecast, GError **error)
{
    g_autoptr(Place) before = trial_place(trial, at);
    if (before->node->features & (HAS_KERNEL | HAS_PACK | HAS_ANCHOR | HAS_RENAMING) ||
        !trial_program(trial)->environment)
        return fail(
            error,
            "`auto gpu` starts from the plain loops of a C program, without kernels or packs");
    g_autoptr(Generator) generator = generator_new();
    g_autoptr(GArray) knobs = array_of(sizeof(Knob), NULL);
    g_autoptr(GHashTable) generated = pointer_table(NULL);
    const Planner planner = {sizes, device, choices, knobs, generated, generator};
    g_auto(Trial) attempt = trial_copy(trial);
    if (do_gpu(&attempt, at, "owners", NULL, 0))
        trial_explain(&attempt, "each nest gets its parallel loops outermost");
    const Price price = plan(&planner, &attempt, at);
    if (!(attempt.state->tree->features & HAS_KERNEL))
        return fail(error, "no order was found in which these loops have parallel work for a GPU");
    if (!generates(&planner, &attempt, error))
        return NULL;
    if (forecast)
        *forecast = (DeviceForecast){seconds_of(price),
                                     1.5 * bytes_at(trial_program(trial), before, sizes) /
                                         TRANSFER_BYTES_PER_SECOND};
    trial_adopt(trial, &attempt);
    return g_steal_pointer(&knobs);
}
