/* Goes through a tree from the outside in. For each nest, every source of candidates makes a plan,
 * and the one that the cost model finds fastest is kept. The nest as it is competes too. */
#include "search/auto/planner.h"

#include "search/lowering.h"
#include "tree/analysis/threads.h"

#include <math.h>

/* Nests with less than this share of the time, or fewer instances in a run, are left alone. */
static const double LEAST_SHARE = 2e-4, LEAST_BORDER = 0.1, LEAST_WORK = 24, LEAST_SECONDS = 4e-6;
/* The model errs, so a plan has to beat the nest as it is, or an earlier plan, by this much. */
static const double LEAST_GAIN = 1.06, RIVAL_GAIN = 1.15, GUESSED_GAIN = 1.25, SURE_GAIN = 1.5;
/* A plan that reaches this share of the peak has no rival worth looking for. */
static const double GOOD_ENOUGH = 0.45;
/* Nor has one that gains this much for a large body, where each rival takes long. */
static const double LARGE_GAIN = 2;
/* Effort, as the trials count it: after the first, only one plan is made for each nest. */
static const double USUAL_EFFORT = 9000, MOST_EFFORT = 40000;
/* Beyond this many leaves, a nest is priced without the rest of the tree. */
enum { MOST_PRICED_LEAVES = 32 };

Price planner_price(const Planner *planner, size_t at)
{
    const State *state = planner->trial->state;
    const bool is_whole = planner->prices_whole;
    g_autoptr(Place) place = trial_place(planner->trial, is_whole ? 0 : at);
    g_autoptr(GArray) nests = cost_nests(planner->model, state->program, place);
    isl_ctx_reset_error(state->program->ctx);
    planner->trial->memo->effort += effort_below(place) / 4;
    return (Price){cost_below(nests, state->meaning, at),
                   cost_below(nests, state->meaning, 0).seconds};
}

bool planner_is_tired(const Planner *planner)
{
    return planner->trial->memo->effort > planner->patience;
}

typedef struct {
    Recipe *source;
    Trial trial;
    GArray *knobs;
    double seconds; /* With what it costs or saves the rest of the tree. */
} Plan;

static void plan_clear(gpointer data)
{
    trial_clear(&((Plan *)data)->trial);
    g_array_unref(((Plan *)data)->knobs);
}

/* A planner for a new plan that starts where another is. */
static Planner planner_for(const Planner *planner, Plan *plan, Recipe *source)
{
    *plan = (Plan){source, trial_copy(planner->trial), array_of(sizeof(Knob), NULL), INFINITY};
    Planner branch = *planner;
    branch.trial = &plan->trial;
    branch.knobs = plan->knobs;
    return branch;
}

/* Recipes move loops, so they start without threads, and have to end with them. */
static bool follow(Planner *planner, Recipe *source, const Profile *profile, Around around)
{
    g_autoptr(Place) place = trial_place(planner->trial, profile->at);
    g_autoptr(GArray) threaded = threaded_loops(place);
    if (threaded->len > 0 && source != descend && profile->count > 0) {
        around.had_threads = true;
        if (!planner_drop_threads(planner, profile->at))
            return false;
    }
    return source(planner, profile, around) &&
           (!around.had_threads || planner_restore_threads(planner, profile->at));
}

static bool is_known(const GArray *plans, const Plan *plan)
{
    FOR_ITEMS (const Plan, other, plans)
        if (other->trial.state->meaning->hash == plan->trial.state->meaning->hash)
            return true;
    return false;
}

/* The plans of all sources, after the one that changes nothing. */
static GArray *plans_for(const Planner *planner, Recipe *const *sources, const Profile *profile,
                         Around around, const Price *before)
{
    GArray *plans = g_array_set_size(array_of(sizeof(Plan), plan_clear), 1);
    planner_for(planner, &g_array_index(plans, Plan, 0), NULL);
    g_array_index(plans, Plan, 0).seconds = before->own.seconds;
    double best = before->own.seconds;
    for (; *sources; sources++) {
        Plan plan;
        Planner branch = planner_for(planner, &plan, *sources);
        branch.choices = NULL;
        if (!follow(&branch, *sources, profile, around) || !trial_is_sound(&plan.trial) ||
            is_known(plans, &plan)) {
            plan_clear(&plan);
            continue;
        }
        const Price price = planner_price(&branch, profile->at);
        plan.seconds = fmax(price.all - (before->all - before->own.seconds), price.own.seconds / 2);
        g_array_append_val(plans, plan);
        best = fmin(best, plan.seconds);
        const double peak = peak_flops(planner->machine, price.own.value_bytes);
        const bool is_settled =
            profile->strands > MOST_SMALL_BODY && best * LARGE_GAIN < before->own.seconds;
        if (best * LEAST_GAIN < before->own.seconds &&
            (is_settled || planner_is_tired(planner) ||
             price.own.flops > GOOD_ENOUGH * peak * plan.seconds))
            break;
    }
    return plans;
}

static int by_seconds(gconstpointer first, gconstpointer second)
{
    const double left = ((const Plan *)first)->seconds;
    const double right = ((const Plan *)second)->seconds;
    return (left > right) - (left < right);
}

static bool has_register_tiles(const Plan *plan)
{
    return plan->source == tile_contraction || plan->source == share_panels ||
           plan->source == share_panel_rows;
}

/* Register tiles on packed panels keep their speed at other sizes, and other plans seldom do. */
static double margin_over(const Plan *winner, const Plan *plan)
{
    return has_register_tiles(winner) && !has_register_tiles(plan) ? SURE_GAIN : RIVAL_GAIN;
}

/* Puts the winner first, and the others after it by their time. */
static void rank(GArray *plans, double least_gain, bool is_changed)
{
    Plan *winner = &g_array_index(plans, Plan, 0);
    FOR_ITEMS (Plan, plan, plans)
        if (plan->seconds * (winner->source ? margin_over(winner, plan) : least_gain) <
            winner->seconds)
            winner = plan;
    /* No edit at all is worth measuring only beside an earlier one that changes the code. */
    if (!is_changed)
        g_array_index(plans, Plan, 0).seconds = INFINITY;
    winner->seconds = 0;

    g_array_sort(plans, by_seconds);
}

bool planner_choose(Planner *planner, Recipe *const *sources, const Profile *profile, Around around)
{
    const Price before = planner_price(planner, profile->at);
    if (before.own.seconds < (profile->is_border ? LEAST_BORDER : LEAST_SHARE) * planner->seconds)
        return false;
    g_autoptr(GArray) plans = plans_for(planner, sources, profile, around, &before);
    rank(plans, profile->has_guesses ? GUESSED_GAIN : LEAST_GAIN,
         trial_has(planner->trial, 0, &transform_peel) ||
             trial_has(planner->trial, 0, &transform_guard));
    const guint count =
        plans->len - (g_array_index(plans, Plan, plans->len - 1).seconds == INFINITY);
    const Plan *plan = &g_array_index(plans, Plan, planner_plan(planner, profile, count));
    /* The choices for knobs do not decide among the plans, so the winner is made again. */
    if (planner->choices && plan->source) {
        g_auto(Trial) start = trial_copy(planner->trial);
        if (follow(planner, plan->source, profile, around))
            return true;
        trial_adopt(planner->trial, &start);
    }
    trial_adopt(planner->trial, &plan->trial);
    g_array_append_vals(planner->knobs, plan->knobs->data, plan->knobs->len);
    return plan->source;
}

static void improve_nest(Planner *planner, size_t at, Around around)
{
    /* The recipes that know a kind of nest come first, since later plans have to beat them. */
    static Recipe *const sources[] = {
        tile_contraction, share_panels,     share_panel_rows, separate_busiest,
        distribute_nest,  share_outermost,  block_permutable, block_diamonds,
        delay_updates,    untangle,         sweep_permutable, search_layouts,
        descend,          split_off_serial, tile_outer_band,  NULL};
    static Recipe *const for_borders[] = {search_layouts, NULL};
    g_auto(Profile) profile = planner_profile(planner, at);
    if (profile.count > 0 && profile.work >= LEAST_WORK && !peel_outlets(planner, &profile, around))
        planner_choose(planner, profile.is_border ? for_borders : sources, &profile, around);
}

void improve_inside(Planner *planner, size_t at, const char *loop, Around around)
{
    Cursor cursor = planner_loop(planner, at, loop);
    const Node *band = node_descend(planner->trial->state->tree, cursor.node);
    if (cursor.member + 1 < node_loop_count(band) &&
        !trial_do(planner->trial, cursor, EDIT(split, arg_number(1))))
        return;
    around.is_split = false;
    improve(planner, cursor.node + 1, around);
}

void improve_children(Planner *planner, size_t at, Around around)
{
    const Node *node = node_descend(planner->trial->state->tree, at);
    const double patience = planner->patience;
    for (size_t k = 0, count = node->children->len; k < count; k++) {
        /* Each child has its share of the effort that is left. */
        const double effort = planner->trial->memo->effort;
        planner->patience = effort + (patience - effort) * fmin(2.0 / (double)(count - k), 1);
        improve(planner, at + node_descend(planner->trial->state->tree, at)->offsets[k], around);
    }
    planner->patience = patience;
}

void improve(Planner *planner, size_t at, Around around)
{
    g_autoptr(Place) place = trial_place(planner->trial, at);
    explain_plainly(planner->trial);
    if (place->node->kind == NODE_BAND && !auto_would_repeat(place))
        improve_nest(planner, at, around);
    else if (place->node->kind == NODE_SEQUENCE && !around.is_split && !around.is_blocked)
        improve_sequence(planner, at, around);
    else if (place->node->kind != NODE_BAND)
        improve_children(planner, at, around);
}

static bool improve_as_given(Planner *planner, const Profile *profile, Around around)
{
    improve(planner, profile->at, around);
    return true;
}

static bool improve_from_isl(Planner *planner, const Profile *profile, Around around)
{
    if (!auto_by_isl(planner->trial, profile->at, false, NULL))
        return false;
    trial_explain(planner->trial, "isl's scheduler finds this order");
    return improve_as_given(planner, profile, around);
}

/* The order of an input without a source may be an arbitrary one, so isl's competes with it. */
static void improve_all(Planner *planner, size_t at, Around around)
{
    static Recipe *const sources[] = {improve_as_given, improve_from_isl, NULL};
    if (planner->trial->state->program->environment)
        improve(planner, at, around);
    else
        planner_choose(planner, sources, &(Profile){.at = at, .subject = "all"}, around);
}

static int plans_first(gconstpointer first, gconstpointer second)
{
    return ((const Knob *)second)->is_plan - ((const Knob *)first)->is_plan;
}

/* Plans the general version, which does not run at the sizes that the rest was planned for. */
static void improve_at_sizes(const Planner *planner, size_t at, Around around, const GArray *sizes)
{
    g_autoptr(CostModel) model = cost_model_new(planner->machine, sizes);
    g_autoptr(GArray) knobs = array_of(sizeof(Knob), NULL);
    g_auto(Trial) trial = trial_copy(planner->trial);
    Planner general = *planner;
    model->is_wary = true;
    general.trial = &trial;
    general.model = model;
    general.sizes = sizes;
    general.choices = NULL;
    general.knobs = knobs;
    general.patience = trial.memo->effort;
    trial.memo->most = trial.memo->effort + USUAL_EFFORT;
    improve(&general, at, around);
    explain_plainly(&trial);
    if (!trial_is_sound(&trial) || !state_can_be_lowered(trial.state))
        return;
    prune(&general, planner->trial, at);
    trial_adopt(planner->trial, &trial);
}

/* Gives whether the plan is worth having. */
static bool make_plan(Planner *planner, Opening *opening)
{
    Trial *trial = planner->trial;
    const size_t at = opening->at;
    Planner measurer = *planner;
    measurer.trial = &opening->unpeeled;
    const Price before = planner_price(&measurer, at);
    planner->seconds = planner_price(planner, at).own.seconds;
    if (before.own.seconds < LEAST_SECONDS)
        return false;
    g_autoptr(Place) place = trial_place(trial, at);
    const Around around = {.is_threaded = threads_depth(place) >= 0};
    normalise(planner, at);
    g_autoptr(GArray) others = specialise_first(planner, at);
    improve_all(planner, at, around);
    if (!others)
        specialise(planner, at);

    g_array_sort(planner->knobs, plans_first);
    explain_plainly(trial);
    const double gain = before.all - planner_price(planner, at).all;
    if (!trial_is_sound(trial) || !state_can_be_lowered(trial->state) ||
        (!planner->choices && gain < before.own.seconds * (1 - 1 / LEAST_GAIN)))
        return false;
    if (!planner->choices)
        prune(planner, &opening->trial, at);
    if (others && others->len > 0)
        improve_at_sizes(planner, at, around, others);
    explain_steps(planner, &opening->unpeeled);
    return true;
}

GArray *auto_by_model(Trial *trial, size_t at, const GArray *sizes, const GArray *choices)
{
    GArray *knobs = array_of(sizeof(Knob), NULL);
    if (trial->state->meaning->features & HAS_RENAMING || trial->state->renaming)
        return knobs;
    g_auto(Memo) memo = memo_new(MOST_EFFORT);
    g_auto(Trial) start = trial_copy(trial);
    start.memo = &memo;
    memo.limits_edits = true;
    g_auto(Opening) opening = opening_of(&start, at, sizes, true);
    g_autoptr(CostModel) model = cost_model_new(trial->machine, opening.sizes);
    g_auto(Trial) attempt = trial_copy(&opening.trial);
    g_autoptr(GHashTable) proposals = pointer_table(node_unref);
    model->is_wary = true;
    Planner planner = {.trial = &attempt,
                       .machine = trial->machine,
                       .model = model,
                       .proposals = proposals,
                       .sizes = opening.sizes,
                       .choices = choices && choices->len ? choices : NULL,
                       .knobs = knobs,
                       .patience = memo.effort + USUAL_EFFORT,
                       .prices_whole = attempt.state->meaning->leaves <= MOST_PRICED_LEAVES};
    if (make_plan(&planner, &opening)) {
        attempt.memo = trial->memo;
        trial_adopt(trial, &attempt);
    }
    return knobs;
}

bool auto_would_repeat(const Place *place)
{
    if (place->node->features & (HAS_COPIES | HAS_PACK | HAS_KERNEL))
        return true;
    g_autoptr(GArray) strands = place_strands(place);
    FOR_ITEMS (const Strand, strand, strands)
        for (unsigned depth = place->depth; depth < strand->leaf->depth; depth++)
            if (loop_is_tile(strand, depth) || place_loop_at(strand->leaf, depth)->vector_bytes)
                return true;
    return false;
}
