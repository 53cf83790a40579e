/* A vector loop around further loops may gather the same elements again and again. A buffer inside
 * it holds them as vectors. */
#include "search/auto/planner.h"

#include "search/lowering.h"

#include <math.h>

enum { MOST_LANE_BUFFERS = 4, FEWEST_GATHERS = 3 };

static const double BUFFER_GAIN = 1.04;

/* The arrays that several statements in the loop gather from or scatter to. */
static GPtrArray *gathered_arrays(const Planner *planner, const Place *inside)
{
    g_auto(Survey) survey =
        survey_of(&planner->model->surveyor, planner->trial->state->program, inside);
    g_autoptr(GHashTable) counts = pointer_table(NULL);
    GPtrArray *names = g_ptr_array_new();
    FOR_ITEMS (const Stream, stream, survey.streams)
        for (guint k = 0; stream->lanes > 1 && k < stream->count; k++) {
            const Footing *footing = stream_footing(&survey, stream, k);
            if (footing->array->is_local || footing->storage != (uintptr_t)footing->array ||
                footing->is_inexact || stream->depth < stream->vector + 3 ||
                fabs(footing->strides[stream->vector]) <= footing->element_bytes)
                continue;
            const guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, footing->array)) + 1;
            g_hash_table_insert(counts, (gpointer)footing->array, GUINT_TO_POINTER(count));
            if (count == FEWEST_GATHERS && names->len < MOST_LANE_BUFFERS)
                g_ptr_array_add(names, (gpointer)footing->array->name);
        }
    return names;
}

void pack_lanes(Planner *planner, size_t at, const char *vector)
{
    Trial *trial = planner->trial;
    const Cursor loop = planner_loop(planner, at, vector);
    if (!trial->state->program->environment ||
        loop.member + 1 < node_loop_count(node_descend(trial->state->tree, loop.node)))
        return;
    g_autoptr(Place) inside = trial_place(trial, loop.node + 1);
    g_autoptr(GPtrArray) names = gathered_arrays(planner, inside);
    explain_plainly(trial);
    g_auto(Trial) start = trial_copy(trial);
    FOR_EACH (const char, name, names) {
        g_auto(Trial) before = trial_copy(trial);
        const double seconds = planner_price(planner, at).own.seconds;
        if (!trial_do(trial, (Cursor){loop.node + 1, 0}, EDIT(pack, arg_name(name))) ||
            planner_price(planner, at).own.seconds * BUFFER_GAIN > seconds)
            trial_adopt(trial, &before);
    }
    trial_explain(trial, "each lane gathers its elements only once");
    if (trial->state != start.state && !state_can_be_lowered(trial->state))
        trial_adopt(trial, &start);
}
