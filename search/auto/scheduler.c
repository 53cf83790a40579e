#include "tree/analysis/scheduler.h"
#include "search/auto/auto.h"
#include "search/auto/derive.h"

enum { PLAIN_TILE = 32 };

/* Tiles the outermost permutable nests, and runs the first loop that can be in parallel. */
static void tile_plainly(Trial *trial, size_t at)
{
    g_autoptr(Place) place = trial_place(trial, at);
    const Cursor cursor = {at, 0};
    const size_t length = MIN(trial_nest_length(trial, cursor), 8);
    const LoopFacts facts = length ? trial_facts(trial, cursor, length) : (LoopFacts){0};
    g_autoptr(Call) tiling = EDIT(tile);
    size_t count = 0;
    for (; count < length && facts.forward >> count & 1; count++)
        call_add(tiling, arg_number(PLAIN_TILE));
    const bool is_tiled = count > 1 && trial_do(trial, cursor, call_ref(tiling));
    if (facts.parallel & 1)
        trial_do(trial, cursor, EDIT(parallel));
    else if (is_tiled && facts.coincident & 2)
        trial_do(trial, trial_inner(trial, cursor, 1), EDIT(parallel));
    else if (is_tiled)
        trial_do(trial, cursor, EDIT(wavefront));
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
    g_autoptr(Node) goal = scheduler_propose(trial_program(trial), place, SCHEDULE_LOCALITY);
    if (!(goal && derive_edits(trial, place->index, goal)) && !tiles)
        return fail(error, "isl's scheduler finds no schedule here, or none within its limit of "
                           "operations; `auto isl at TARGET` tries one part");
    if (tiles)
        tile_plainly(trial, place->index);
    return true;
}
