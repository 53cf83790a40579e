/* A nest that only its sums keep from being parallel. */
#include "search/gpu/planner.h"

/* With so many groups the device is full several times over, and the last has little to add up. */
enum { ENOUGH_GROUPS = 4096, MOST_POINTS = 256, INVOCATIONS = 256 };

/* Estimates: the last group's work, an atomic update, and how many of those run at once. */
static const double ENDING_SECONDS = 4e-6, ATOMIC_SECONDS = 1e-9, ATOMIC_LANES = 32;

static bool is_free(const Trial *trial, const Access *access)
{
    return access->combiner && !access->keeps_order &&
           (access->is_exact_reduction || trial->reassociates);
}

bool has_free_sum(const Trial *trial, const Place *place)
{
    FOR_EACH (const Tuple, tuple, place_statements(place))
        FOR_ITEMS (const Access, access, program_statement(trial_program(trial), tuple)->accesses)
            if (is_free(trial, access))
                return true;
    return false;
}

/* For the sums that are not the same throughout a launch. Updates of one element take turns. */
static double atomic_seconds(const Trial *trial, const Place *kernel, const GArray *sizes)
{
    double seconds = 0;
    g_autoptr(GArray) strands = place_strands(kernel);
    FOR_ITEMS (const Strand, strand, strands)
        FOR_ITEMS (const Access, access,
                   program_statement(trial_program(trial), strand->statement)->accesses) {
            g_autoptr(isl_map) elements =
                is_free(trial, access) && access->writes
                    ? isl_map_apply_domain(copy(access->relation),
                                           copy(place_values(kernel, strand->statement)))
                    : NULL;
            if (!elements || holds(isl_map_is_single_valued(elements)))
                continue;
            const double count = points_in(isl_map_range(copy(elements)), sizes);
            seconds += instances_at(strand->leaf, sizes) * ATOMIC_SECONDS /
                       (count > 0 ? fmin(count, ATOMIC_LANES) : ATOMIC_LANES);
        }
    return seconds;
}

static Price reduce_with(const Planner *planner, Trial *trial, size_t at, const long *sizes,
                         size_t count)
{
    g_autoptr(Place) nest = trial_place(trial, at);
    const double launches = fmax(iterations_at(nest, planner->sizes, nest->depth), 1);
    long values[1 + AXES] = {1};
    memcpy(values + 1, sizes, count * sizeof *sizes);
    g_auto(Trial) probe = trial_copy(trial);
    if (!do_gpu(&probe, (Cursor){at, 0}, "reduce", values, 1 + count))
        return REFUSED;
    g_autoptr(Place) kernel = trial_place(&probe, at);
    const Node *groups = node_child(kernel->node, 0);
    DeviceWork work = kernel_work(trial_program(&probe), kernel, planner->sizes);
    DeviceShape shape = {.invocations = {1, 1, 1}, .points = {1, 1, 1}};
    double tiles = work.density;
    for (size_t k = 0; k < count; k++) {
        shape.invocations[node_loop(groups, k)->axis] = sizes[k];
        tiles *= ceil(work.extents[node_loop(groups, k)->axis] / (double)sizes[k]);
    }
    const double outer = work.extents[node_loop(groups, 0)->axis] / (double)sizes[0];
    while (values[0] < MOST_POINTS && tiles / (double)values[0] > ENOUGH_GROUPS &&
           (double)values[0] * 2 <= outer)
        values[0] *= 2;
    if (!do_gpu(trial, (Cursor){at, 0}, "reduce", values, 1 + count))
        return REFUSED;
    trial_explain(trial, "only sums whose order is free keep these loops from being parallel");

    return (Price){(launch_seconds(&H100_RATES, &work, &shape) + ENDING_SECONDS) * launches +
                       atomic_seconds(&probe, kernel, planner->sizes),
                   launches, INVOCATIONS};
}

Price plan_reduction(const Planner *planner, Trial *trial, size_t at)
{
    static const long layouts[][AXES] = {{8, 32}, {INVOCATIONS}, {32, 8}, {2, 4, 32}};
    g_auto(Trial) best = trial_copy(trial);
    Price least = REFUSED;
    for (size_t k = 0; k < G_N_ELEMENTS(layouts); k++) {
        const size_t count = 1 + (layouts[k][1] > 0) + (layouts[k][2] > 0);
        g_auto(Trial) attempt = trial_copy(trial);
        if (count <= trial_nest_length(trial, (Cursor){at, 0}))
            keep_cheaper(&best, &least, &attempt,
                         reduce_with(planner, &attempt, at, layouts[k], count));
    }
    if (!isfinite(least.seconds) || !generates(planner, &best, NULL))
        return REFUSED;
    trial_adopt(trial, &best);
    return least;
}
