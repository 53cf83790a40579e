/* Nests that are imperfect, or in which dependences go backwards. */
#include "search/auto/planner.h"

#include "search/auto/derive.h"
#include "tree/analysis/scheduler.h"

enum { MOST_SCHEDULED_STRANDS = 16 };
/* Fewer instances in a run do not pay for skewed loops. */
static const double LEAST_SKEWED = 2e4;
/* What a run of isl's scheduler counts for, beside an edit. */
static const double SCHEDULER_EFFORT = 40;

bool descend(Planner *planner, const Profile *profile, Around around)
{
    if (profile->count == 1 && profile->strands == 1)
        return false;
    /* The beam has tried all that could be done inside a perfect, permutable nest. */
    if (profile->shared == profile->count && profile_is_permutable(profile) &&
        profile->strands == 1)
        return false;
    g_auto(Profile) ordered = {0};
    if (profile_is_perfect(profile) && order_by_strides(planner, profile)) {
        ordered = planner_profile(planner, profile->at);
        profile = &ordered;
    }
    const Cursor cursor = {profile->at, 0};
    if (node_loop(node_descend(planner->trial->state->tree, profile->at), 0)->parallel)
        around.is_threaded = true;
    else if ((has_bit(profile->facts.parallel, 0) || profile->has_sums) &&
             profile->extents[0] >= planner->machine->threads &&
             planner_wants_threads(planner, profile, around))
        around.is_threaded = planner_concurrent(planner, cursor, EDIT(parallel));
    improve_inside(planner, profile->at, profile->names[0], around);
    return true;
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
           profile->work >= LEAST_SKEWED &&
           (!has_bit(profile->facts.parallel, 0) ||
            (!has_bit(profile->facts.parallel, 1) && profile_has_reuse(profile) &&
             spreads_operands(profile)));
}

/* The order with the deepest first band, if that has at least `least` and at most `most` loops. */
static bool reach_deep_band(Planner *planner, const Profile *profile, unsigned least, unsigned most)
{
    g_autoptr(Place) place = trial_place(planner->trial, profile->at);
    Memo *memo = planner->trial->memo;
    gpointer key = hash_key(hash_mix(hash_mix(place->hash, place->node->hash), place->depth));
    if (!g_hash_table_contains(planner->proposals, key) && memo->effort < memo->most) {
        g_hash_table_insert(
            planner->proposals, key,
            scheduler_propose(trial_program(planner->trial), place, SCHEDULE_DEEP_BAND));
        memo->effort += SCHEDULER_EFFORT * effort_below(place);
    }
    const Node *goal = g_hash_table_lookup(planner->proposals, key);
    const unsigned depth = goal ? new_depth(goal, profile, place) : 0;
    return depth >= least && depth <= most && derive_edits(planner->trial, profile->at, goal);
}

/* Skews alone keep the order of the loops, which isl's scheduler need not do. So that is asked only
 * where the nest is imperfect, or skews fail. */
bool untangle(Planner *planner, const Profile *profile, Around around)
{
    if (profile_is_permutable(profile) || !may_skew(profile, around))
        return false;
    g_auto(Trial) before = trial_copy(planner->trial);
    g_auto(Profile) ordered = {0};
    if (profile_is_perfect(profile) && order_by_strides(planner, profile)) {
        ordered = planner_profile(planner, profile->at);
        profile = &ordered;
    }
    const bool is_aligned = profile_is_perfect(profile) &&
                            trial_align(planner->trial, (Cursor){profile->at, 0}, profile->wide);
    if (!is_aligned && !reach_deep_band(planner, profile, profile->wide, UINT_MAX)) {
        trial_adopt(planner->trial, &before);
        return false;
    }
    trial_explain(planner->trial, "no dependence then goes backwards, so the loops can be tiled");
    return use_full_band(planner, profile, &before, around);
}

bool tile_outer_band(Planner *planner, const Profile *profile, Around around)
{
    if (profile_is_permutable(profile) || !may_skew(profile, around) || profile->wide < 3 ||
        !reach_deep_band(planner, profile, 2, profile->wide - 1))
        return false;
    g_auto(Profile) banded = planner_profile(planner, profile->at);
    return banded.shared >= 2 && tile_table(planner, &banded, around);
}
