/* Advice within one perfect nest: skews, parallel loops and repairs. */
#include "search/hints/advice.h"

#include "tree/order.h"

/* Aligns `count` loops from a position in the nest, after reversing the one at `reversed` unless
 * that is 0. */
static bool offer_aligned(const Advisor *advisor, size_t first, size_t count, size_t reversed,
                          const Call *call)
{
    g_auto(Trial) trial = trial_copy(&advisor->start);
    const guint before = trial.commands->len;
    if ((reversed && !trial_do(&trial, advisor_loop(advisor, reversed), EDIT(reverse))) ||
        !trial_align(&trial, advisor_loop(advisor, first), count) ||
        trial.commands->len == before || (call && !try_call(&trial, advisor->cursor, call)))
        return false;
    const char *how = trial_has(&trial, 0, &transform_skew) ? "skew" : "shift";
    if (reversed)
        how = "reverse a loop";
    if (call)
        return advisor_offer(advisor, &trial, "%s first, so that no dependence goes backwards",
                             how);
    return advisor_offer(advisor, &trial, "%s, so that the loops from %s to %s can be tiled", how,
                         loop_name_at(&trial, advisor_loop(advisor, first)),
                         loop_name_at(&trial, advisor_loop(advisor, first + count - 1)));
}

/* For an edit, as few loops as it takes; they may start outside the cursor's, as those that it
 * names can. Otherwise as many as possible. */
bool offer_skew(const Advisor *advisor, const Call *call)
{
    const size_t end = advisor->outer + advisor->inner;
    for (size_t first = advisor->outer + 1; first-- > (call ? 0 : advisor->outer);)
        for (size_t k = 2; first + k <= end; k++) {
            const size_t count = call ? k : end - first + 2 - k;
            bool is_offered = offer_aligned(advisor, first, count, 0, call);
            const uint64_t forward =
                is_offered
                    ? 0
                    : trial_facts(&advisor->start, advisor_loop(advisor, first), count).forward;
            for (size_t reversed = first + 1; !is_offered && reversed < first + count; reversed++)
                is_offered = !(forward >> (reversed - first) & 1) &&
                             offer_aligned(advisor, first, count, reversed, call);
            if (is_offered)
                return true;
        }
    return false;
}

/* Tile loops and the loops inside them do not trade places. */
static bool are_alike(const Advisor *advisor, size_t position)
{
    return is_tile_loop(&advisor->start, advisor_loop(advisor, position)) ==
           is_tile_loop(&advisor->start, advisor->cursor);
}

/* Moves a loop to the cursor's place. The others keep their order, which is legal more often than
 * a swap. */
static bool move_to_cursor(const Advisor *advisor, Trial *trial, size_t position)
{
    const size_t first = MIN(position, advisor->outer);
    const size_t count = MAX(position, advisor->outer) - first + 1;
    Call *call = count == 2 ? EDIT(interchange) : EDIT(reorder);
    for (size_t k = 0; k < count; k++) {
        const size_t source = (k + (position == first ? 1 : count - 1)) % count;
        call_add(call,
                 arg_name(trial_loop_name(trial, advisor->top, first + (count == 2 ? k : source))));
    }
    return trial_do(trial, advisor_loop(advisor, first), call);
}

static bool offer_moved(const Advisor *advisor, const Trial *start, size_t position,
                        const Call *call)
{
    g_auto(Trial) trial = trial_copy(start);
    return are_alike(advisor, position) && move_to_cursor(advisor, &trial, position) &&
           try_call(&trial, advisor->cursor, call) &&
           advisor_offer(advisor, &trial,
                         start != &advisor->start
                             ? "skew %s so that it carries nothing, and move it %s"
                             : "%s carries no dependence, so move it %s",
                         loop_name_at(start, advisor_loop(advisor, position)),
                         position < advisor->outer ? "inwards" : "outwards");
}

/* Where all dependences lie along one line, the loop across that line is parallel. */
static bool offer_skewed_outwards(const Advisor *advisor, const Call *call)
{
    static const long factors[] = {1, -1, 2, -2};
    const char *outer = trial_loop_name(&advisor->start, advisor->cursor, 0);
    const char *inner = trial_loop_name(&advisor->start, advisor->cursor, 1);
    for (size_t k = 0; advisor->inner > 1 && k < G_N_ELEMENTS(factors); k++) {
        g_auto(Trial) trial = trial_copy(&advisor->start);
        if (trial_do(&trial, advisor->cursor,
                     EDIT(skew, arg_name(inner), arg_name(outer), arg_unless(factors[k], 1))) &&
            trial_facts(&trial, advisor->cursor, 2).coincident & 2 &&
            offer_moved(advisor, &trial, advisor->outer + 1, call))
            return true;
    }
    return false;
}

static bool offer_other_loop(const Advisor *advisor, size_t position, const Call *call)
{
    g_auto(Trial) trial = trial_copy(&advisor->start);
    const Cursor other = advisor_loop(advisor, position);
    return are_alike(advisor, position) && !loop_is_concurrent(loop_at(&trial, other)) &&
           try_call(&trial, other, call) &&
           advisor_offer(advisor, &trial, "the %s loop %s carries no dependence",
                         position < advisor->outer ? "outer" : "inner",
                         loop_name_at(&trial, other));
}

static bool offer_wavefront(const Advisor *advisor, size_t first, const Call *then)
{
    const Cursor cursor = advisor_loop(advisor, first);
    for (size_t count = 2;
         first + count <= advisor->outer + advisor->inner && are_alike(advisor, first + count - 1);
         count++) {
        g_auto(Trial) trial = trial_copy(&advisor->start);
        g_autoptr(Call) call = EDIT(wavefront, arg_unless((long)count, 2));
        if ((try_call(&trial, cursor, call) ||
             (trial_align(&trial, cursor, count) && try_call(&trial, cursor, call))) &&
            (!then || try_call(&trial, trial_inner(&trial, cursor, 1), then)))
            return advisor_offer(advisor, &trial,
                                 "run it as a wavefront, with each front in parallel");
    }
    return false;
}

/* Vectors belong in the cursor's place, and threads as far out as they can be. */
bool offer_parallel(const Advisor *advisor, const Call *call)
{
    const size_t end = advisor->outer + advisor->inner;
    const bool for_threads = call_transform(call) == &transform_parallel;
    bool is_outside = false;
    for (size_t k = 0; !is_outside && k < advisor->outer; k++)
        is_outside = for_threads
                         ? offer_other_loop(advisor, k, call)
                         : offer_moved(advisor, &advisor->start, advisor->outer - 1 - k, call);
    bool is_here = false;
    for (size_t k = advisor->outer + 1; !is_here && k < end; k++)
        is_here = offer_moved(advisor, &advisor->start, k, call);
    is_here = is_here || offer_skewed_outwards(advisor, call);
    bool is_inside = false;
    for (size_t k = advisor->outer + 1; !is_inside && k < end; k++)
        is_inside = offer_other_loop(advisor, k, call);
    if (is_outside || is_here || is_inside)
        return true;
    const Call *then = for_threads ? NULL : call;
    return (for_threads || call_transform(call) == &transform_gpu) &&
           (offer_wavefront(advisor, advisor->outer, then) ||
            (advisor->outer > 0 && offer_wavefront(advisor, advisor->outer - 1, then)));
}

/* The loop that a witness blames, or else the innermost one around the node that it blames. */
static bool find_culprit(const Trial *trial, const Witness *witness, Cursor *cursor)
{
    g_autoptr(Place) place = trial_place(trial, witness->node);
    if (place->node->kind != NODE_BAND && place->depth > 0)
        place_move(&place, place_ref(place_band_at(place, place->depth - 1)));
    const size_t count = node_loop_count(place->node);
    *cursor = (Cursor){place->index, 0};
    while (cursor->member + 1 < count && loop_name_at(trial, *cursor) != witness->loop)
        cursor->member++;
    return count > 0 && place_statements(place)->len <= MOST_ADVISED_STATEMENTS;
}

/* A repair that only takes an edit back is no way to get what that was after. */
static bool offer_repaired(const Advisor *advisor, const Trial *trial, const char *how)
{
    if (advisor->state->verdict.witness)
        return advisor_offer(advisor, trial, "%s, which makes the tree legal again", how);
    g_autofree char *difference = NULL;
    return trial_is_sound(trial) &&
           !trees_equal(advisor->state->meaning, trial->state->meaning, &difference) &&
           advisor_offer(advisor, trial, "force it, and then %s", how);
}

static bool stop_races(Trial *trial)
{
    const guint before = trial->commands->len;
    Cursor culprit;
    for (const Witness *witness; (witness = trial->state->verdict.witness) &&
                                 witness->fault == FAULT_RACE &&
                                 find_culprit(trial, witness, &culprit);) {
        const Loop *loop = loop_at(trial, culprit);
        if (!(loop->parallel || loop->vector_bytes) ||
            !trial_force(trial, culprit,
                         loop->parallel ? EDIT(parallel, arg_name("off"))
                                        : EDIT(vectorize, arg_name("off"))))
            break;
    }
    return trial->commands->len > before;
}

bool offer_repair(const Advisor *advisor, const Trial *broken)
{
    g_auto(Trial) calm = trial_copy(broken);
    if (stop_races(&calm) && trial_is_sound(&calm))
        return offer_repaired(advisor, &calm, "run the racing loop in order");
    const Witness *witness = calm.state->verdict.witness;
    Cursor culprit;
    if (!witness || witness->fault <= FAULT_ADDED || !find_culprit(&calm, witness, &culprit))
        return false;
    g_autoptr(Place) band = trial_place(&calm, culprit.node);
    g_auto(Nest) nest = nest_at(band, culprit.member);
    for (size_t first = nest.cursor + 1; first-- > 0;) {
        const Cursor cursor = trial_inner(&calm, (Cursor){nest_band(&nest, 0)->index, 0}, first);
        g_auto(Trial) trial = trial_copy(&calm);
        for (size_t count = nest.cursor + 1 - first; first + count <= nest.loops->len; count++)
            if (trial_align(&trial, cursor, count))
                return offer_repaired(advisor, &trial,
                                      trial_has(&trial, 0, &transform_skew)
                                          ? "skew the loops"
                                          : "shift the statements");
    }
    static const struct {
        const Transform *transform;
        const char *how;
    } edits[] = {{&transform_reverse, "reverse the loop"},
                 {&transform_interchange, "swap the loops"},
                 {&transform_distribute, "distribute the loop"}};
    for (size_t k = 0; k < G_N_ELEMENTS(edits); k++) {
        g_auto(Trial) trial = trial_copy(&calm);
        if (trial_do(&trial, culprit, edit_call(edits[k].transform, NULL, 0)) &&
            offer_repaired(advisor, &trial, edits[k].how))
            return true;
    }
    return false;
}
