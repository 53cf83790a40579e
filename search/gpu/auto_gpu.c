/* After `gpu owners`, each nest either starts with parallel loops, and gets the shape that the
 * model likes best, or with a loop for the host. For those, several plans are tried and priced.
 *
 * Later siblings go first, since an edit moves only the nodes after it. */
#include "search/gpu/planner.h"

#include "search/auto/opening.h"
#include "transforms/gpu/graph.h"
#include "transforms/gpu/technique.h"
#include "tree/analysis/expansion.h"
#include "tree/analysis/snapshot.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Generator, generator_free)

/* An instance on one invocation by itself, and on a device that has enough to do. */
static const double SERIAL_SECONDS = 40e-9, BUSY_SECONDS = 2e-11;

static const double MINOR_PART = 0.02;

enum { LONG_SUM = 100000 };

static Price plan(const Planner *planner, Trial *trial, size_t at);

static Price as_serial(const Planner *planner, const Place *place)
{
    const double launches = iterations_at(place, planner->sizes, place->depth);
    return (Price){instances_at(place, planner->sizes) * SERIAL_SECONDS +
                       launches * launch_gap(&H100_RATES),
                   launches, 0};
}

static bool fuse(const Planner *planner, Trial *trial, size_t at, const char *reason)
{
    g_auto(Trial) attempt = trial_copy(trial);
    if (planner->device != DEVICE_CUDA || !do_gpu(&attempt, (Cursor){at, 0}, "fuse", NULL, 0) ||
        !generates(planner, &attempt, NULL))
        return false;
    trial_explain(&attempt, "%s", reason);
    trial_adopt(trial, &attempt);
    return true;
}

/* Whether each child of a list is one statement in a parallel loop, and none depends on another. */
static bool has_independent_nests(const Trial *trial, const Place *list)
{
    for (size_t k = 0; k < list->node->children->len; k++) {
        const size_t nest = list->index + list->node->offsets[k] + 1;
        if (!node_is_list(list->node) ||
            node_descend(trial->state->tree, nest)->kind != NODE_BAND ||
            parallel_count(trial, nest) == 0)
            return false;
    }
    g_autoptr(Graph) graph =
        node_is_list(list->node) ? graph_new(trial_program(trial), list) : NULL;
    for (unsigned k = 0; graph && k < graph->count; k++)
        if (graph_leads(graph, vertex(k), (vertex(graph->count - 1) * 2 - 1) & ~vertex(k)))
            return false;
    return graph && graph->count == list->node->children->len;
}

/* Independent kernels in a loop share a launch, if that leaves the longest its size of groups. */
Price plan_inside(const Planner *planner, Trial *trial, size_t at)
{
    g_autoptr(Place) place = trial_place(trial, at);
    const bool may_share =
        planner->device == DEVICE_CUDA && place->depth > 0 && has_independent_nests(trial, place);
    const double all = may_share ? instances_at(place, planner->sizes) : 0;
    Price sum = {0};
    Price longest = {0};
    double hidden = 0; /* Behind the longest. */
    for (size_t k = place->node->children->len; k-- > 0;) {
        g_autoptr(Place) child = place_child(place, k);
        Planner own = *planner;
        own.is_minor =
            may_share ? instances_at(child, planner->sizes) < MINOR_PART * all : planner->is_minor;
        const Price part = plan(&own, trial, child->index);
        sum = (Price){sum.seconds + part.seconds, sum.launches + part.launches,
                      fmax(sum.threads, part.threads)};
        hidden += own.is_minor ? part.seconds : part.launches * launch_gap(&H100_RATES);
        longest = own.is_minor || part.seconds < longest.seconds ? longest : part;
    }
    const Price shared = {sum.seconds - hidden + longest.launches * launch_gap(&H100_RATES),
                          longest.launches, sum.threads};
    return may_share && sum.threads == longest.threads &&
                   seconds_of(shared) < 0.95 * seconds_of(sum) &&
                   fuse(planner, trial, at, "these kernels need not wait for each other")
               ? shared
               : sum;
}

Price plan_on_host(const Planner *planner, Trial *trial, size_t at)
{
    const Price price = plan_inside(planner, trial, at);
    g_autoptr(Place) place = trial_place(trial, at);
    if (!(place->node->features & HAS_KERNEL))
        return REFUSED;
    /* A barrier costs what the gap between two kernels does, but spares the host. */
    const Price fused = {price.seconds + price.launches * 0.3 * GRID_BARRIER_SECONDS, 0, 0};
    return place->depth == 0 && fused.seconds < seconds_of(price) &&
                   fuse(planner, trial, at,
                        "the kernels are shorter than the host takes to launch them")
               ? fused
               : price;
}

/* Whatever isl's scheduler finds, such as a wavefront on the host. */
static Price plan_rescheduled(const Planner *planner, Trial *trial, size_t at)
{
    if (!do_gpu(trial, (Cursor){at, 0}, "fronts", NULL, 0))
        return REFUSED;
    trial_explain(trial, "in this order, the inner loops are parallel");
    return node_descend(trial->state->tree, at)->kind == NODE_BAND && parallel_count(trial, at) > 0
               ? plan_kernel(planner, trial, at, MIN(parallel_count(trial, at), AXES), 1)
               : plan_on_host(planner, trial, at);
}

/* A grid has three axes. Further parallel loops go outside, into a fused launch without barriers.
 */
static Price plan_batches(const Planner *planner, Trial *trial, size_t at, unsigned count)
{
    Call *order = edit_call(&transform_reorder, NULL, 0);
    for (unsigned k = 0; k < count; k++)
        call_add(order, arg_name(trial_loop_name(trial, (Cursor){at, 0}, (k + AXES) % count)));
    if (!trial_do(trial, (Cursor){at, 0}, order))
        return REFUSED;
    const Cursor inner = trial_inner(trial, (Cursor){at, 0}, count - AXES);
    if (inner.member > 0 &&
        !trial_do(trial, (Cursor){inner.node, inner.member - 1}, EDIT(split, arg_number(1))))
        return REFUSED;
    trial_explain(trial, "a grid has only three axes");
    g_autoptr(Place) nest =
        trial_place(trial, trial_inner(trial, (Cursor){at, 0}, count - AXES).node);
    const double batch = iterations_at(nest, planner->sizes, nest->depth) /
                         fmax(iterations_at(nest, planner->sizes, nest->depth - (count - AXES)), 1);
    const Price price = plan_kernel(planner, trial, nest->index, AXES, fmax(batch, 1));
    return isfinite(price.seconds) &&
                   fuse(planner, trial, at, "the groups of all these launches can run at once")
               ? price
               : REFUSED;
}

static void try_plan(const Planner *planner, const Trial *trial, size_t at, HostPlan *host_plan,
                     Trial *best, Price *least)
{
    g_auto(Trial) attempt = trial_copy(trial);
    const Price price = host_plan(planner, &attempt, at);
    keep_cheaper(best, least, &attempt, price);
}

static Price plan_band(const Planner *planner, Trial *trial, const Place *band)
{
    static HostPlan *const blocked[] = {plan_pivots, plan_panels, plan_overlapped};
    static HostPlan *const last_resorts[] = {plan_waves, plan_rescheduled};
    const size_t at = band->index;
    const unsigned count = parallel_count(trial, at);
    g_auto(Trial) best = trial_copy(trial);
    Price least =
        count > 0 ? plan_kernel(planner, &best, at, MIN(count, AXES), 1) : as_serial(planner, band);
    if (count > AXES) {
        g_auto(Trial) attempt = trial_copy(trial);
        const Price price = plan_batches(planner, &attempt, at, count);
        keep_cheaper(&best, &least, &attempt, price);
    }
    if (count == 0 && has_free_sum(trial, band))
        try_plan(planner, trial, at, plan_reduction, &best, &least);
    /* Each of some long sums may get the whole device in turn. */
    g_autoptr(Place) body = place_child(band, 0);
    if (count == 1 && node_loop_count(band->node) == 1 && has_free_sum(trial, band) &&
        instances_at(band, planner->sizes) >=
            LONG_SUM * iterations_at(body, planner->sizes, body->depth))
        try_plan(planner, trial, at, plan_on_host, &best, &least);
    const bool is_open = count <= 1 && loops_below(band) >= 2 + count && band->depth == 0;
    const double unblocked = least.seconds;
    for (size_t k = 0; is_open && least.seconds == unblocked && k < G_N_ELEMENTS(blocked); k++)
        if (count == 0 || blocked[k] == plan_panels)
            try_plan(planner, trial, at, blocked[k], &best, &least);
    if (count == 0 && least.seconds == unblocked) {
        try_plan(planner, trial, at, plan_on_host, &best, &least);
        /* isl's scheduler is asked only where the host's loops leave the device nearly idle. */
        const double good_enough = instances_at(band, planner->sizes) * BUSY_SECONDS;
        const double on_host = least.seconds;
        for (size_t k = 0; is_open && least.seconds == on_host && on_host > good_enough &&
                           k < G_N_ELEMENTS(last_resorts);
             k++)
            try_plan(planner, trial, at, last_resorts[k], &best, &least);
    }
    trial_adopt(trial, &best);
    return isfinite(least.seconds) ? least : as_serial(planner, band);
}

static bool note_parallel(const Place *place, void *data)
{
    const Program **program = data;
    if (*program && place->node->kind == NODE_BAND && loop_facts(*program, place, 1).parallel & 1)
        *program = NULL;
    return *program;
}

/* Statements and single loops that are not parallel, beside others. They share one kernel. */
static bool is_serial_run(const Trial *trial, const Place *place)
{
    const Program *unless_parallel = trial_program(trial);
    if (place->parent->node->kind != NODE_FILTER || place->node->features & HAS_KERNEL ||
        place->node->kind == NODE_LEAF || loops_below(place) > 1)
        return false;
    place_walk(place, 0, note_parallel, &unless_parallel);
    return unless_parallel;
}

static Price plan_parts(const Planner *planner, Trial *trial, size_t at)
{
    g_autoptr(Place) place = trial_place(trial, at);
    if (place->node->kind == NODE_BAND && !(place->node->features & HAS_KERNEL))
        return plan_band(planner, trial, place);
    return place->node->kind == NODE_LEAF ? as_serial(planner, place)
                                          : plan_inside(planner, trial, at);
}

static Price plan(const Planner *planner, Trial *trial, size_t at)
{
    g_autoptr(Place) place = trial_place(trial, at);
    if (technique_at(place->node) == TECHNIQUE_PANELS)
        return panels_price(planner, trial, place);
    g_auto(Trial) best = trial_copy(trial);
    Price least = place->parent && is_serial_run(trial, place)
                      ? plan_kernel(planner, &best, at, 0, 1)
                      : REFUSED;
    if (!isfinite(least.seconds))
        return plan_parts(planner, trial, at);
    if (has_free_sum(trial, place))
        try_plan(planner, trial, at, plan_parts, &best, &least);
    trial_adopt(trial, &best);
    return least;
}

static double passing_seconds(const Planner *planner, const Trial *trial, size_t at)
{
    g_autoptr(Place) place = trial_place(trial, at);
    return 2 * passed_bytes(trial_program(trial), place, planner->sizes) / MEMORY_BYTES_PER_SECOND;
}

static Price plan_as_written(const Planner *planner, Trial *trial, size_t at)
{
    Price price = plan(planner, trial, at);
    price.seconds += passing_seconds(planner, trial, at);
    g_autoptr(Place) place = trial_place(trial, at);
    return node_has_loops_of(place->node, 0, GPU_GROUP) ? price : REFUSED;
}

static Price plan_by_owners(const Planner *planner, Trial *trial, size_t at)
{
    if (do_gpu(trial, (Cursor){at, 0}, "owners", NULL, 0))
        trial_explain(trial, "each nest gets its parallel loops outermost");
    return plan_as_written(planner, trial, at);
}

static bool has_reduced(const Trial *trial)
{
    FOR_EACH (const char, command, trial->commands)
        if (g_str_has_prefix(command, "gpu reduce"))
            return true;
    return false;
}

static bool is_result(const Program *program, const Array *array)
{
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses)
            if (access->array == array && adds_to_result(access))
                return true;
    return false;
}

/* Sums and temporaries need not be parted from the statements that compute them. */
static void try_undistributed(const Planner *planner, const Trial *start, size_t at, Trial *best,
                              Price *least)
{
    g_auto(Trial) trial = trial_copy(start);
    FOR_EACH (const Array, array, start->state->program->arrays)
        if (names_contain(best->state->tree->expanded, array->name) &&
            !is_result(start->state->program, array) &&
            trial_do(&trial, (Cursor){at, 0}, EDIT(expand, arg_name(array->name))))
            trial_explain(&trial, "each invocation gets its own copy");
    try_plan(planner, &trial, at, plan_as_written, best, least);
}

static Price plan_with_snapshots(const Planner *planner, Trial *trial, size_t at)
{
    const Program *program = trial->state->program;
    const guint before = trial->steps->len;
    FOR_EACH (const Array, array, program->arrays)
        if (array_can_snapshot(program, array, NULL))
            trial_do(trial, (Cursor){at, 0}, EDIT(snapshot, arg_name(array->name)));
    if (trial->steps->len == before)
        return REFUSED;
    trial_explain(trial, "no write then waits for the reads of the old values");
    g_autoptr(Place) place = trial_place(trial, at);
    const double copying = bytes_at(program, place, planner->sizes) / MEMORY_BYTES_PER_SECOND;
    const Price price = plan_by_owners(planner, trial, at);
    return (Price){price.seconds + copying, price.launches + 1, 0};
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
    /* A clamped subscript costs a device little, and kernels for the borders much. */
    g_auto(Opening) opening = opening_of(trial, at, sizes, false);
    const Planner planner = {opening.sizes, device, choices, knobs, generated, generator, false};
    g_auto(Trial) best = trial_copy(&opening.trial);
    Price least = plan_by_owners(&planner, &best, opening.at);
    try_plan(&planner, &opening.trial, opening.at, plan_with_snapshots, &best, &least);
    g_autoptr(Place) opened = trial_place(&opening.trial, opening.at);
    const bool is_idle = least.seconds > 2 * BUSY_SECONDS * instances_at(opened, opening.sizes);
    if (has_reduced(&best) || (is_idle && has_free_sum(&opening.trial, opened)) ||
        passing_seconds(&planner, &best, opening.at) > least.seconds / 10)
        try_undistributed(&planner, &opening.trial, opening.at, &best, &least);
    if (!isfinite(least.seconds))
        return fail(error, "no order was found in which these loops have parallel work for a GPU");
    if (!generates(&planner, &best, error))
        return NULL;
    if (forecast)
        *forecast =
            (DeviceForecast){seconds_of(least),
                             1.5 * bytes_at(trial_program(&opening.trial), opened, opening.sizes) /
                                 TRANSFER_BYTES_PER_SECOND};
    trial_adopt(trial, &best);
    return g_steal_pointer(&knobs);
}
