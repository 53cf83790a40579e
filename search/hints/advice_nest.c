/* Advice within one perfect nest: skews, parallel loops and repairs. */
#include "search/hints/advice.h"

#include "tree/order.h"

static bool has_run(const Trial *trial, const char *command)
{
    FOR_EACH (const char, line, trial->commands)
        if (g_str_has_prefix(line + (g_str_has_prefix(line, "force ") ? strlen("force ") : 0),
                             command))
            return true;
    return false;
}

/* Aligns `count` loops from a position in the nest, after reversing the one at `reversed` unless
 * that is 0. */
static bool offer_aligned(const Advisor *advisor, size_t first, size_t count, size_t reversed,
                          const char *command)
{
    g_auto(Trial) trial = trial_copy(&advisor->start);
    const guint before = trial.commands->len;
    if ((reversed && !trial_do(&trial, advisor_loop(advisor, reversed), "reverse")) ||
        !trial_align(&trial, advisor_loop(advisor, first), count) ||
        trial.commands->len == before ||
        (command && !trial_do(&trial, advisor->cursor, "%s", command)))
        return false;
    const char *how = reversed ? "reverse a loop" : has_run(&trial, "skew") ? "skew" : "shift";
    if (command)
        return advisor_offer(advisor, &trial, "%s first, so that no dependence goes backwards",
                             how);
    return advisor_offer(advisor, &trial, "%s, so that the loops from %s to %s can be tiled", how,
                         loop_name_at(&trial, advisor_loop(advisor, first)),
                         loop_name_at(&trial, advisor_loop(advisor, first + count - 1)));
}

/* For a command, as few loops as it takes; they may start outside the cursor's, as those that it
 * names can. Otherwise as many as possible. */
bool offer_skew(const Advisor *advisor, const char *command)
{
    const size_t end = advisor->outer + advisor->inner;
    for (size_t first = advisor->outer + 1; first-- > (command ? 0 : advisor->outer);)
        for (size_t k = 2; first + k <= end; k++) {
            const size_t count = command ? k : end - first + 2 - k;
            bool is_offered = offer_aligned(advisor, first, count, 0, command);
            const uint64_t forward =
                is_offered
                    ? 0
                    : trial_facts(&advisor->start, advisor_loop(advisor, first), count).forward;
            for (size_t reversed = first + 1; !is_offered && reversed < first + count; reversed++)
                is_offered = !(forward >> (reversed - first) & 1) &&
                             offer_aligned(advisor, first, count, reversed, command);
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
    g_autoptr(GString) names = g_string_new("");
    for (size_t k = 0; k < count; k++) {
        const size_t source = (k + (position == first ? 1 : count - 1)) % count;
        g_autofree char *word =
            trial_loop_word(trial, advisor->top, first + (count == 2 ? k : source));
        g_string_append_printf(names, " %s", word);
    }
    return trial_do(trial, advisor_loop(advisor, first), "%s%s",
                    count == 2 ? "interchange" : "reorder", names->str);
}

static bool offer_moved(const Advisor *advisor, const Trial *start, size_t position,
                        const char *command)
{
    g_auto(Trial) trial = trial_copy(start);
    return are_alike(advisor, position) && move_to_cursor(advisor, &trial, position) &&
           trial_do(&trial, advisor->cursor, "%s", command) &&
           advisor_offer(advisor, &trial,
                         start != &advisor->start
                             ? "skew %s so that it carries nothing, and move it %s"
                             : "%s carries no dependence, so move it %s",
                         loop_name_at(start, advisor_loop(advisor, position)),
                         position < advisor->outer ? "inwards" : "outwards");
}

/* Where all dependences lie along one line, the loop across that line is parallel. */
static bool offer_skewed_outwards(const Advisor *advisor, const char *command)
{
    static const char *const factors[] = {"", " -1", " 2", " -2"};
    g_autofree char *outer = trial_loop_word(&advisor->start, advisor->cursor, 0);
    g_autofree char *inner = trial_loop_word(&advisor->start, advisor->cursor, 1);
    for (size_t k = 0; advisor->inner > 1 && k < G_N_ELEMENTS(factors); k++) {
        g_auto(Trial) trial = trial_copy(&advisor->start);
        if (trial_do(&trial, advisor->cursor, "skew %s %s%s", inner, outer, factors[k]) &&
            trial_facts(&trial, advisor->cursor, 2).coincident & 2 &&
            offer_moved(advisor, &trial, advisor->outer + 1, command))
            return true;
    }
    return false;
}

static bool offer_other_loop(const Advisor *advisor, size_t position, const char *command)
{
    g_auto(Trial) trial = trial_copy(&advisor->start);
    const Cursor other = advisor_loop(advisor, position);
    return are_alike(advisor, position) && !loop_is_concurrent(loop_at(&trial, other)) &&
           trial_do(&trial, other, "%s", command) &&
           advisor_offer(advisor, &trial, "the %s loop %s carries no dependence",
                         position < advisor->outer ? "outer" : "inner",
                         loop_name_at(&trial, other));
}

static bool offer_wavefront(const Advisor *advisor, size_t first, const char *then)
{
    const Cursor cursor = advisor_loop(advisor, first);
    for (size_t count = 2;
         first + count <= advisor->outer + advisor->inner && are_alike(advisor, first + count - 1);
         count++) {
        g_auto(Trial) trial = trial_copy(&advisor->start);
        g_autofree char *command =
            count == 2 ? g_strdup("wavefront") : g_strdup_printf("wavefront %zu", count);
        if ((trial_do(&trial, cursor, "%s", command) ||
             (trial_align(&trial, cursor, count) && trial_do(&trial, cursor, "%s", command))) &&
            (!then || trial_do(&trial, trial_inner(&trial, cursor, 1), "%s", then)))
            return advisor_offer(advisor, &trial,
                                 "run it as a wavefront, with each front in parallel");
    }
    return false;
}

/* Vectors belong in the cursor's place, and threads as far out as they can be. */
bool offer_parallel(const Advisor *advisor, const char *command)
{
    const size_t end = advisor->outer + advisor->inner;
    const bool for_threads = g_str_has_prefix(command, "parallel");
    bool is_outside = false;
    for (size_t k = 0; !is_outside && k < advisor->outer; k++)
        is_outside = for_threads
                         ? offer_other_loop(advisor, k, command)
                         : offer_moved(advisor, &advisor->start, advisor->outer - 1 - k, command);
    bool is_here = false;
    for (size_t k = advisor->outer + 1; !is_here && k < end; k++)
        is_here = offer_moved(advisor, &advisor->start, k, command);
    is_here = is_here || offer_skewed_outwards(advisor, command);
    bool is_inside = false;
    for (size_t k = advisor->outer + 1; !is_inside && k < end; k++)
        is_inside = offer_other_loop(advisor, k, command);
    if (is_outside || is_here || is_inside)
        return true;
    const char *then = for_threads ? NULL : command;
    return (for_threads || g_str_has_prefix(command, "gpu")) &&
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
            !trial_force(trial, culprit, loop->parallel ? "parallel off" : "vectorize off"))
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
                                      has_run(&trial, "skew") ? "skew the loops"
                                                              : "shift the statements");
    }
    static const char *const edits[][2] = {{"reverse", "reverse the loop"},
                                           {"interchange", "swap the loops"},
                                           {"distribute", "distribute the loop"}};
    for (size_t k = 0; k < G_N_ELEMENTS(edits); k++) {
        g_auto(Trial) trial = trial_copy(&calm);
        if (trial_do(&trial, culprit, "%s", edits[k][0]) &&
            offer_repaired(advisor, &trial, edits[k][1]))
            return true;
    }
    return false;
}
