/* Goes through a tree from the outside in, and finds the recipe for each nest. */
#include "search/auto/planner.h"

#include "search/auto/derive.h"

enum { MOST_SCHEDULED_STRANDS = 16 };
/* Nests with less than this share of the instances, or fewer than these in a run, are left alone.
 */
static const double LEAST_SHARE = 1e-4, LEAST_WORK = 24, LEAST_PROGRAM = 2e4;

void improve_inside(Model *model, size_t at, const char *loop, Around around)
{
    Cursor cursor = model_loop(model, at, loop);
    const Node *band = node_descend(model->trial->state->tree, cursor.node);
    if (cursor.member + 1 < node_loop_count(band) && !trial_do(model->trial, cursor, "split 1"))
        return;
    around.is_split = false;
    improve(model, cursor.node + 1, around);
}

static void descend(Model *model, const Profile *profile, Around around)
{
    if (has_bit(profile->facts.parallel, 0) && profile->extents[0] >= model->machine->threads &&
        model_wants_threads(model, profile, around))
        around.is_threaded = trial_do(model->trial, (Cursor){profile->at, 0}, "parallel");
    improve_inside(model, profile->at, profile->names[0], around);
}

static void improve_permutable(Model *model, const Profile *profile, Around around)
{
    if (block_solver(model, profile, around) || cut_at_pivots(model, profile, around))
        return;
    order_by_strides(model, profile);
    g_auto(Profile) ordered = model_profile(model, profile->at);
    tune_sweep(model, &ordered, around);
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
static bool use_full_band(Model *model, const Profile *original, const Trial *before, Around around)
{
    g_auto(Profile) profile = model_profile(model, original->at);
    if (profile.count > 0 && profile_is_permutable(&profile)) {
        if (tile_contraction(model, &profile, around) || block_solver(model, &profile, around) ||
            (profile_has_reuse(original) && block_time(model, &profile, original, around)))
            return true;
        if (!profile_has_reuse(original) && model_wants_threads(model, &profile, around)) {
            tune_sweep(model, &profile, around);
            return true;
        }
    }
    trial_adopt(model->trial, before);
    return false;
}

static bool is_busiest_vectorized(const Model *model, const Profile *profile)
{
    g_autoptr(Place) place = trial_place(model->trial, profile->at);
    g_autoptr(GArray) strands = place_strands(place);
    FOR_ITEMS (const Strand, strand, strands)
        for (unsigned depth = place->depth; depth < strand->leaf->depth; depth++)
            if (strand->statement->name == profile->subject &&
                place_loop_at(strand->leaf, depth)->vector_bytes)
                return true;
    return false;
}

/* Tiles a band of two loops that has more inside it, which nothing else could speed up. */
static bool use_outer_band(Model *model, const Profile *original, const Node *goal, Around around)
{
    if (!tell_subtree(model->trial, original->at, goal))
        return false;
    g_auto(Profile) profile = model_profile(model, original->at);
    return profile.shared >= 2 && tile_table(model, &profile, around);
}

/* Whether some operand stays while the element that is written moves, as in a solver's update. */
static bool spreads_operands(const Profile *profile)
{
    const Reference *target = profile_target(profile);
    FOR_ITEMS (const Reference, reference, profile->references)
        for (unsigned loop = 0; target && loop < profile->wide; loop++)
            if (reference_step(reference, loop) == STEP_NONE &&
                reference_step(target, loop) != STEP_NONE)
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
static void improve_tangled(Model *model, const Profile *profile, Around around)
{
    Trial *trial = model->trial;
    g_auto(Trial) before = trial_copy(trial);
    const bool skews = may_skew(profile, around) && model_switch(model, profile, "skew", true);
    const bool is_aligned = skews && profile_is_perfect(profile) &&
                            trial_align(trial, (Cursor){profile->at, 0}, profile->wide);
    if (is_aligned && use_full_band(model, profile, &before, around))
        return;
    g_autoptr(Place) place = trial_place(trial, profile->at);
    g_autoptr(Node) goal =
        skews && !is_aligned ? scheduler_propose(trial_program(trial), place, true) : NULL;
    const unsigned depth = goal ? new_depth(goal, profile, place) : 0;
    if (depth >= profile->wide && tell_subtree(trial, profile->at, goal) &&
        use_full_band(model, profile, &before, around))
        return;
    descend(model, profile, around);
    if (depth < 2 || depth >= profile->wide ||
        !model_switch(model, profile, "fronts", !is_busiest_vectorized(model, profile)))
        return;
    g_auto(Trial) descended = trial_copy(trial);
    trial_adopt(trial, &before);
    if (!use_outer_band(model, profile, goal, around))
        trial_adopt(trial, &descended);
}

static void improve_nest(Model *model, size_t at, Around around)
{
    g_auto(Profile) profile = model_profile(model, at);
    if (profile.count == 0 || profile.weight < LEAST_SHARE * model->weight ||
        profile.work < LEAST_WORK || peel_outlets(model, &profile, around) ||
        distribute_nest(model, &profile, around) || tile_contraction(model, &profile, around))
        return;
    if (profile_is_permutable(&profile)) {
        improve_permutable(model, &profile, around);
        return;
    }
    if (profile_is_perfect(&profile) && order_by_strides(model, &profile)) {
        profile_clear(&profile);
        profile = model_profile(model, at);
    }
    improve_tangled(model, &profile, around);
}

void improve(Model *model, size_t at, Around around)
{
    if (!around.is_split && !around.is_blocked)
        fuse_neighbours(model, at);
    g_autoptr(Place) place = trial_place(model->trial, at);
    if (place->node->kind == NODE_BAND) {
        if (!auto_would_repeat(place))
            improve_nest(model, at, around);
        return;
    }
    for (size_t k = 0; k < place->node->children->len; k++) {
        g_autoptr(Place) now = trial_place(model->trial, at);
        g_autoptr(Place) child = place_child(now, k);
        improve(model, child->index, around);
    }
}

GArray *auto_by_model(Trial *trial, size_t at, const GArray *sizes, const GArray *choices)
{
    g_autoptr(Place) root = trial_place(trial, 0);
    Model model = {trial,
                   trial->workshop,
                   sizes,
                   choices,
                   array_of(sizeof(Knob), NULL),
                   instances_below(root, sizes)};
    if (model.weight < LEAST_PROGRAM || root->node->features & HAS_RENAMING ||
        trial->state->renaming)
        return model.knobs;
    g_auto(Trial) before = trial_copy(trial);
    expand_temporaries(&model, at);
    const guint prepared = trial->commands->len;
    improve(&model, at, (Around){0});
    if (trial->commands->len == prepared || !trial_is_sound(trial))
        trial_adopt(trial, &before);
    return model.knobs;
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
