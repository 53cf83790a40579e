/* Goes through a tree from the outside in, and finds the recipe for each nest. */
#include "search/auto/planner.h"

#include "search/auto/derive.h"
#include "tree/analysis/scheduler.h"

enum { MOST_SCHEDULED_STRANDS = 16 };
/* Nests with less than this share of the instances, or fewer than these in a run, are left alone.
 */
static const double LEAST_SHARE = 1e-4, LEAST_WORK = 24, LEAST_PROGRAM = 2e4;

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

static void descend(Planner *planner, const Profile *profile, Around around)
{
    if (has_bit(profile->facts.parallel, 0) && profile->extents[0] >= planner->machine->threads &&
        planner_wants_threads(planner, profile, around))
        around.is_threaded = trial_do(planner->trial, (Cursor){profile->at, 0}, EDIT(parallel));
    improve_inside(planner, profile->at, profile->names[0], around);
}

static void improve_permutable(Planner *planner, const Profile *profile, Around around)
{
    if (block_solver(planner, profile, around) || cut_at_pivots(planner, profile, around))
        return;
    order_by_strides(planner, profile);
    g_auto(Profile) ordered = planner_profile(planner, profile->at);
    tune_sweep(planner, &ordered, around);
}

/* The depth of the goal's first band, less the loops that are outside the place already. */
static unsigned new_depth(const Node *goal, const Profile *profile, const Place *place)
{
    unsigned rank = 0;
    FOR_EACH (const Tuple, statement, place_statements(place))
        rank = statement->name == profile->subject ? statement->rank : rank;
    const unsigned outside = rank - MIN(rank, profile->count);
    return (unsigned)MAX(node_loop_count(goal), outside) - outside;
}

/* Improves a nest that has just been made permutable, or else goes back to `before`. */
static bool use_full_band(Planner *planner, const Profile *original, const Trial *before,
                          Around around)
{
    g_auto(Profile) profile = planner_profile(planner, original->at);
    if (profile.count > 0 && profile_is_permutable(&profile)) {
        if (tile_contraction(planner, &profile, around) ||
            block_solver(planner, &profile, around) ||
            (profile_has_reuse(original) && block_time(planner, &profile, original, around)))
            return true;
        if (!profile_has_reuse(original) && planner_wants_threads(planner, &profile, around)) {
            tune_sweep(planner, &profile, around);
            return true;
        }
    }
    trial_adopt(planner->trial, before);
    return false;
}

static bool is_busiest_vectorized(const Planner *planner, const Profile *profile)
{
    g_autoptr(Place) place = trial_place(planner->trial, profile->at);
    g_autoptr(GArray) strands = place_strands(place);
    FOR_ITEMS (const Strand, strand, strands)
        for (unsigned depth = place->depth; depth < strand->leaf->depth; depth++)
            if (strand->statement->name == profile->subject &&
                place_loop_at(strand->leaf, depth)->vector_bytes)
                return true;
    return false;
}

/* Tiles a band of two loops that has more inside it, which nothing else could speed up. */
static bool use_outer_band(Planner *planner, const Profile *original, const Node *goal,
                           Around around)
{
    if (!derive_edits(planner->trial, original->at, goal))
        return false;
    g_auto(Profile) profile = planner_profile(planner, original->at);
    return profile.shared >= 2 && tile_table(planner, &profile, around);
}

/* Whether some operand stays while the element that is written moves, as in a solver's update. */
static bool spreads_operands(const Profile *profile)
{
    const AccessGroup *target = profile_target(profile);
    FOR_ITEMS (const AccessGroup, reference, profile->references)
        for (unsigned loop = 0; target && loop < profile->wide; loop++)
            if (group_step(reference, loop) == STEP_NONE && group_step(target, loop) != STEP_NONE)
                return true;
    return false;
}

static bool may_skew(const Profile *profile, Around around)
{
    return !around.is_blocked && profile->wide > 1 && profile->strands <= MOST_SCHEDULED_STRANDS &&
           profile->work >= LEAST_PROGRAM &&
           (!has_bit(profile->facts.parallel, 0) ||
            (profile_has_reuse(profile) && spreads_operands(profile)));
}

/* Skews alone keep the order of the loops, which isl's scheduler need not do. So that is asked only
 * where the nest is imperfect, or skews fail. */
static void improve_tangled(Planner *planner, const Profile *profile, Around around)
{
    Trial *trial = planner->trial;
    g_auto(Trial) before = trial_copy(trial);
    const bool skews = may_skew(profile, around) && planner_switch(planner, profile, "skew", true);
    const bool is_aligned = skews && profile_is_perfect(profile) &&
                            trial_align(trial, (Cursor){profile->at, 0}, profile->wide);
    if (is_aligned && use_full_band(planner, profile, &before, around))
        return;
    g_autoptr(Place) place = trial_place(trial, profile->at);
    g_autoptr(Node) goal = skews && !is_aligned
                               ? scheduler_propose(trial_program(trial), place, SCHEDULE_DEEP_BAND)
                               : NULL;
    const unsigned depth = goal ? new_depth(goal, profile, place) : 0;
    if (depth >= profile->wide && derive_edits(trial, profile->at, goal) &&
        use_full_band(planner, profile, &before, around))
        return;
    descend(planner, profile, around);
    if (depth < 2 || depth >= profile->wide ||
        !planner_switch(planner, profile, "fronts", !is_busiest_vectorized(planner, profile)))
        return;
    g_auto(Trial) descended = trial_copy(trial);
    trial_adopt(trial, &before);
    if (!use_outer_band(planner, profile, goal, around))
        trial_adopt(trial, &descended);
}

static void improve_nest(Planner *planner, size_t at, Around around)
{
    g_auto(Profile) profile = planner_profile(planner, at);
    if (profile.count == 0 || profile.weight < LEAST_SHARE * planner->weight ||
        profile.work < LEAST_WORK || peel_outlets(planner, &profile, around) ||
        distribute_nest(planner, &profile, around) || tile_contraction(planner, &profile, around))
        return;
    if (profile_is_permutable(&profile)) {
        improve_permutable(planner, &profile, around);
        return;
    }
    if (profile_is_perfect(&profile) && order_by_strides(planner, &profile)) {
        profile_clear(&profile);
        profile = planner_profile(planner, at);
    }
    improve_tangled(planner, &profile, around);
}

void improve(Planner *planner, size_t at, Around around)
{
    if (!around.is_split && !around.is_blocked)
        fuse_neighbours(planner, at);
    g_autoptr(Place) place = trial_place(planner->trial, at);
    if (place->node->kind == NODE_BAND) {
        if (!auto_would_repeat(place))
            improve_nest(planner, at, around);
        return;
    }
    for (size_t k = 0; k < place->node->children->len; k++) {
        g_autoptr(Place) now = trial_place(planner->trial, at);
        g_autoptr(Place) child = place_child(now, k);
        improve(planner, child->index, around);
    }
}

GArray *auto_by_model(Trial *trial, size_t at, const GArray *sizes, const GArray *choices)
{
    g_autoptr(Place) root = trial_place(trial, 0);
    Planner planner = {trial,
                       trial->machine,
                       sizes,
                       choices,
                       array_of(sizeof(Knob), NULL),
                       instances_below(root, sizes)};
    if (planner.weight < LEAST_PROGRAM || root->node->features & HAS_RENAMING ||
        trial->state->renaming)
        return planner.knobs;
    g_auto(Trial) before = trial_copy(trial);
    expand_temporaries(&planner, at);
    const guint prepared = trial->commands->len;
    improve(&planner, at, (Around){0});
    if (trial->commands->len == prepared || !trial_is_sound(trial))
        trial_adopt(trial, &before);
    return planner.knobs;
}

bool auto_would_repeat(const Place *place)
{
    if (place->node->features & (HAS_COPIES | HAS_PACK | HAS_CONCURRENT | HAS_KERNEL))
        return true;
    g_autoptr(GArray) strands = place_strands(place);
    FOR_ITEMS (const Strand, strand, strands)
        for (unsigned depth = place->depth; depth < strand->leaf->depth; depth++)
            if (loop_is_tile(strand, depth))
                return true;
    return false;
}
