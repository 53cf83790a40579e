#include "search/auto/auto.h"
#include "search/auto/derive.h"
#include "tree/options.h"

#include <isl/options.h>

enum { LARGEST_COEFFICIENT = 4, PLAIN_TILE = 32 };
/* In isl's own count of operations: a fraction of a second, and some seconds. */
static const unsigned long QUICK_QUOTA = 1500000, FULL_QUOTA = 40000000;

static bool add_pairs(const Link *link, void *data)
{
    isl_union_map **all = data;
    *all = isl_union_map_add_map(*all, link_instances(link, copy(link->lifted)));
    return true;
}

isl_union_map *dependences_below(const Program *program, const Place *place)
{
    g_autoptr(GArray) strands = place_strands(place);
    isl_union_map *all = isl_union_map_empty_ctx(place->ctx);
    links_visit(program, strands, place->depth, &(LinkVisitor){.visit = add_pairs, .data = &all});
    return isl_union_map_coalesce(all);
}

static isl_union_map *nearest_below(const Program *program, const Place *place)
{
    g_autoptr(GHashTable) statements = pointer_table(NULL);
    FOR_EACH (const Tuple, statement, place_statements(place))
        g_hash_table_add(statements, (gpointer)statement);
    g_autoptr(GArray) nearest = nearest_dependences(program, statements);
    isl_union_map *all = isl_union_map_empty_ctx(place->ctx);
    FOR_ITEMS (const Nearest, dependence, nearest)
        all = isl_union_map_add_map(all, copy(dependence->relation));
    return all;
}

static isl_schedule *computed(TAKE isl_schedule_constraints *constraints, bool deepest)
{
    isl_ctx *ctx = isl_schedule_constraints_get_ctx(constraints);
    if (!ctx)
        return NULL;
    const int depth = isl_options_get_schedule_maximize_band_depth(ctx);
    const int whole = isl_options_get_schedule_whole_component(ctx);
    const int largest = isl_options_get_schedule_max_coefficient(ctx);
    isl_options_set_schedule_maximize_band_depth(ctx, deepest || depth);
    isl_options_set_schedule_whole_component(ctx, deepest || whole);
    isl_options_set_schedule_max_coefficient(ctx, deepest ? LARGEST_COEFFICIENT : largest);
    isl_ctx_reset_operations(ctx);
    isl_ctx_set_max_operations(ctx, deepest ? QUICK_QUOTA : FULL_QUOTA);
    isl_schedule *schedule = isl_schedule_constraints_compute_schedule(constraints);
    isl_ctx_set_max_operations(ctx, 0);
    isl_options_set_schedule_maximize_band_depth(ctx, depth);
    isl_options_set_schedule_whole_component(ctx, whole);
    isl_options_set_schedule_max_coefficient(ctx, largest);
    return schedule;
}

Node *scheduler_propose(const Program *program, const Place *place, bool deepest)
{
    g_autoptr(isl_union_map) validity = dependences_below(program, place);
    isl_schedule_constraints *constraints = isl_schedule_constraints_set_validity(
        isl_schedule_constraints_on_domain(place_all_instances(place)), copy(validity));
    if (!deepest) {
        constraints = isl_schedule_constraints_set_coincidence(constraints, copy(validity));
        constraints = isl_schedule_constraints_set_proximity(
            constraints, isl_union_map_intersect(nearest_below(program, place), copy(validity)));
    }
    isl_schedule *schedule = computed(constraints, deepest);
    g_autoptr(Node) tree = schedule ? node_from_isl(schedule) : NULL;
    isl_ctx_reset_error(place->ctx);
    return tree ? node_ref(node_child(tree, 0)) : NULL;
}

/* Tiles the outermost permutable nests, and runs the first loop that can be in parallel. */
static void tile_plainly(Trial *trial, size_t at)
{
    g_autoptr(Place) place = trial_place(trial, at);
    const Cursor cursor = {at, 0};
    const size_t length = MIN(trial_nest_length(trial, cursor), 8);
    const LoopFacts facts = length ? trial_facts(trial, cursor, length) : (LoopFacts){0};
    g_autoptr(GString) sizes = g_string_new("");
    size_t count = 0;
    for (; count < length && facts.forward >> count & 1; count++)
        g_string_append_printf(sizes, " %d", PLAIN_TILE);
    const bool is_tiled = count > 1 && trial_do(trial, cursor, "tile%s", sizes->str);
    if (facts.parallel & 1)
        trial_do(trial, cursor, "parallel");
    else if (is_tiled && facts.coincident & 2)
        trial_do(trial, trial_inner(trial, cursor, 1), "parallel");
    else if (is_tiled)
        trial_do(trial, cursor, "wavefront");
    for (size_t k = 0; !is_tiled && !(facts.parallel & 1) && k < place->node->children->len; k++) {
        g_autoptr(Place) now = trial_place(trial, at);
        g_autoptr(Place) child = place_child(now, k);
        tile_plainly(trial, child->index);
    }
}

bool auto_by_isl(Trial *trial, size_t at, bool tiles, GError **error)
{
    if (!program_has_dependences(trial->state->program))
        return fail(error, "this input has no accesses or dependences, so no other order is known "
                           "to be right; `attach` can add them");
    g_autoptr(Place) place = trial_place(trial, at);
    if (!place->parent || node_is_list(place->parent->node))
        place_move(&place, place_child(place, 0));
    if (place_tree(place)->features & HAS_RENAMING || trial->state->renaming)
        return fail(error, "isl's scheduler cannot work across extensions, groups or pullbacks");
    g_autoptr(Node) goal = scheduler_propose(trial_program(trial), place, false);
    if (!(goal && derive_edits(trial, place->index, goal)) && !tiles)
        return fail(error, "isl's scheduler finds no schedule here, or none within its limit of "
                           "operations; `auto isl at TARGET` tries one part");
    if (tiles)
        tile_plainly(trial, place->index);
    return true;
}
