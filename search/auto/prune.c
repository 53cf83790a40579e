/* The last look at a plan: edits that gain nothing are left out, and the others get reasons. */
#include "search/auto/planner.h"

#include <math.h>

/* Leaving an edit out may cost this share of the time that the plan takes. */
static const double NOTHING = 0.008, SMALL_LOSS = 0.15;
static const double MOST_EFFORT = 8000;

/* Edits that only prepare for others are not judged by what the model sees of them. Nor are the
 * tiles that keep a buffer small at all sizes. */
static bool may_be_needless(const Trial *trial, guint position)
{
    static const Transform *const transforms[] = {
        &transform_parallel, &transform_vectorize, &transform_jam,     &transform_pack,
        &transform_expand,   &transform_reverse,   &transform_reorder, &transform_tile};
    const Transform *transform = call_transform(trial_step(trial, position)->call);
    if (transform == &transform_tile && trial_has(trial, position, &transform_pack))
        return false;
    for (size_t k = 0; k < G_N_ELEMENTS(transforms); k++)
        if (transform == transforms[k])
            return true;
    return false;
}

/* The model sees the least of what tiles and buffers do for prefetching, so any gain keeps them.
 * It knows even less of threads that fetch the same rows, so there a small loss does too. */
static double tolerance_for(const Planner *planner, const Call *call)
{
    const Transform *transform = call_transform(call);
    if (transform == &transform_pack && planner->machine->threads > 1)
        return -SMALL_LOSS;

    return transform == &transform_tile || transform == &transform_pack ? NOTHING / 20 : NOTHING;
}

/* The trial as it was before one of its steps. */
static Trial trial_before(const Trial *trial, const Trial *start, guint position)
{
    Trial earlier = trial_copy(trial);
    trial_rewind(&earlier, position,
                 position > start->steps->len ? trial->states->pdata[position - 1] : start->state);
    return earlier;
}

static bool count_threads(const Place *place, void *count)
{
    for (size_t k = 0; k < node_loop_count(place->node); k++)
        *(size_t *)count += node_loop(place->node, k)->parallel ? place->node->leaves : 0;
    return true;
}

static size_t threaded_leaves(const State *state)
{
    g_autoptr(Place) root = place_root(state->meaning);
    size_t count = 0;
    place_walk(root, HAS_CONCURRENT, count_threads, &count);
    return count;
}

void prune(Planner *planner, const Trial *start, size_t at)
{
    Trial *trial = planner->trial;
    const bool had_threads = threaded_leaves(start->state) > 0;
    const double most = trial->memo->most = trial->memo->effort + MOST_EFFORT;
    const Price price = planner_price(planner, at);
    double seconds = price.all;
    for (guint k = trial->steps->len; k-- > start->steps->len && trial->memo->effort < most;) {
        if (k >= trial->steps->len || !may_be_needless(trial, k))
            continue;
        g_auto(Trial) sketch = trial_before(trial, start, k);
        Planner sketcher = *planner;
        sketcher.trial = &sketch;
        sketch.is_sketch = true;
        if (!trial_repeat(&sketch, trial, k, k) ||
            planner_price(&sketcher, at).all >
                seconds + tolerance_for(planner, trial_step(trial, k)->call) * price.own.seconds ||
            (had_threads && threaded_leaves(sketch.state) < threaded_leaves(trial->state)))
            continue;
        g_auto(Trial) without = trial_before(trial, start, k);
        if (trial_repeat(&without, trial, k, k) && trial_is_sound(&without)) {
            trial_adopt(trial, &without);
            seconds = fmin(planner_price(planner, at).all, price.all + NOTHING * price.own.seconds);
        }
    }
}

static const char *purpose_of(const Call *call)
{
    static const struct {
        const Transform *transform;
        const char *purpose;
    } purposes[] = {
        {&transform_reorder, "the inner loops then move least through memory"},
        {&transform_interchange, "the loop for the threads then comes first"},
        {&transform_tile, "what a tile uses again stays in a cache"},
        {&transform_vectorize, "the loop's iterations are independent, and run in vectors"},
        {&transform_jam, "the copies share loads, and do not wait for one another"},
        {&transform_collapse, "one loop alone has too few iterations for the threads"},
        {&transform_pack, "the copy is aligned, and read in order"},
        {&transform_parallel, "this is the outermost loop with enough independent work"},
        {&transform_wavefront, "the tiles of a front do not depend on one another"},
        {&transform_expand, "reusing a temporary ties the iterations together"},
        {&transform_distribute, "each part can then have an order of its own"},
        {&transform_order, "the parts that depend on each other then stand together"},
        {&transform_sequence, "each part can then have an order of its own"},
        {&transform_split, "the loops inside are planned by themselves"},
        {&transform_fuse, "the nests use the same data while it is in a cache"},
        {&transform_filter, "the larger part then has plain loops"},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(purposes); k++)
        if (call_transform(call) == purposes[k].transform)
            return purposes[k].purpose;
    return "no dependence then goes backwards in the loops";
}

void explain_plainly(Trial *trial)
{
    for (guint k = trial->steps->len; k-- > 0 && !trial_step(trial, k)->reason;)
        g_array_index(trial->steps, TrialStep, k).reason = purpose_of(trial_step(trial, k)->call);
}

void explain_steps(const Planner *planner, const Trial *start)
{
    enum { MOST_PRICED_STEPS = 60 };
    Trial *trial = planner->trial;
    const bool is_priced = planner->prices_whole && trial->steps->len <= MOST_PRICED_STEPS;
    g_auto(Trial) probe = trial_copy(start);
    Planner prober = *planner;
    prober.trial = &probe;
    probe.memo = trial->memo;
    const double first = is_priced ? planner_price(&prober, 0).all : 0;
    double shown = 1;
    for (guint k = start->steps->len; k < trial->steps->len; k++) {
        TrialStep *step = &g_array_index(trial->steps, TrialStep, k);
        const char *purpose = step->reason ? step->reason : purpose_of(step->call);
        state_unref(probe.state);
        probe.state = state_ref(trial->states->pdata[k]);
        const double gain =
            is_priced && trial_is_sound(&probe) ? first / planner_price(&prober, 0).all : 0;
        g_autofree char *reason =
            gain > 1.05 * shown
                ? g_strdup_printf("%s (predicted %.1fx so far)", purpose, shown = gain)
                : g_strdup(purpose);
        step->reason = g_intern_string(reason);
    }
}
