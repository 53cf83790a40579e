#include "transforms/hints.h"

#include "tree/locality.h"

/* Each hint costs a few verdicts, so large subtrees get none, and lists stay short. */
enum { MOST_STATEMENTS = 64, MOST_HINTS = 9 };

typedef struct {
    const State *state;
    const Workshop *workshop;
    GArray *hints;
} Advisor;

static void hint_clear(gpointer data)
{
    g_free(((Hint *)data)->purpose);
    g_ptr_array_unref(((Hint *)data)->commands);
}

GArray *hints_new(void)
{
    return array_of(sizeof(Hint), hint_clear);
}

char *hint_text(const Hint *hint)
{
    GString *out = g_string_new("");
    FOR_EACH (const char, command, hint->commands)
        g_string_append_printf(out, "%s%s", out->len ? " | " : "", command);
    return g_string_free(out, false);
}

static bool offer(const Advisor *advisor, const Trial *trial, const char *purpose)
{
    if (!trial_is_sound(trial) || trial->commands->len == 0 || advisor->hints->len == MOST_HINTS)
        return false;
    const Hint hint = {g_strdup(purpose), g_ptr_array_ref(trial->commands)};
    g_array_append_val(advisor->hints, hint);
    return true;
}

static Trial fresh(const Advisor *advisor)
{
    return trial_new(advisor->state, advisor->workshop);
}

static void offer_one(const Advisor *advisor, Cursor cursor, const char *command,
                      const char *purpose)
{
    g_auto(Trial) trial = fresh(advisor);
    if (trial_do(&trial, cursor, "%s", command))
        offer(advisor, &trial, purpose);
}

/* Skews as few loops as it takes for the command, or all of them if there is none. */
static void offer_skew(const Advisor *advisor, Cursor cursor, const char *command)
{
    g_auto(Trial) start = fresh(advisor);
    const size_t length = trial_nest_length(&start, cursor);
    for (size_t k = 2; k <= length; k++) {
        g_auto(Trial) trial = fresh(advisor);
        if (trial_align(&trial, cursor, command ? k : length + 2 - k) && trial.commands->len > 0 &&
            (!command || trial_do(&trial, cursor, "%s", command))) {
            offer(advisor, &trial,
                  command ? "skew first, so that no dependence goes backwards"
                          : "make the loops tileable");
            return;
        }
    }
}

/* The cursor on the loop that `fuse` would fuse this one with. */
static bool next_sibling(const Trial *trial, Cursor cursor, Cursor *sibling)
{
    g_autoptr(Place) place = trial_place(trial, cursor.node);
    const size_t index = place->index + place->node->size;
    if (index >= trial->state->tree->size)
        return false;
    place_move(&place, trial_place(trial, index));
    while (place->node->kind != NODE_BAND && place->node->children->len > 0)
        place_move(&place, place_child(place, 0));
    *sibling = (Cursor){place->index, 0};
    return place->node->kind == NODE_BAND;
}

static void offer_shift(const Advisor *advisor, Cursor cursor, const char *command, size_t count)
{
    g_auto(Trial) fused = fresh(advisor);
    g_auto(Trial) trial = fresh(advisor);
    Cursor sibling;
    if (!next_sibling(&trial, cursor, &sibling) || !trial_force(&fused, cursor, "%s", command))
        return;
    g_autoptr(Place) second = trial_place(&trial, sibling.node);
    g_autoptr(Place) both = trial_place(&fused, fused.state->cursor.node);
    count = MIN(count, trial_nest_length(&fused, fused.state->cursor));
    g_autoptr(GArray) links =
        nest_distances(trial_program(&fused), both, both->depth, (unsigned)count);
    g_autoptr(GString) amounts = g_string_new("");
    bool moves = false;
    for (unsigned k = 0; k < count; k++) {
        long amount = 0;
        FOR_ITEMS (const Distances, link, links) {
            long least = 0;
            long most = 0;
            distance_range(link->distances, k, &least, &most);
            if (!place_instances(second, link->source) && place_instances(second, link->sink))
                amount = least == LONG_MIN ? amount : MAX(amount, -least);
        }
        moves |= amount != 0;
        g_string_append_printf(amounts, " %ld", amount);
    }
    if ((!moves || trial_do(&trial, sibling, "shift%s", amounts->str)) &&
        trial_do(&trial, cursor, "%s", command))
        offer(advisor, &trial,
              moves ? "let the second loop lag, and fuse" : "fuse it with the next loop");
    else if (trial_align(&fused, fused.state->cursor, count))
        offer(advisor, &fused, "fuse, and then realign the statements");
}

/* Parallelism at the cursor's depth by interchange or by a wavefront, or else further in. */
static void offer_parallel(const Advisor *advisor, Cursor cursor)
{
    g_auto(Trial) start = fresh(advisor);
    const size_t length = trial_nest_length(&start, cursor);
    const guint before = advisor->hints->len;
    for (size_t k = 1; k < length && advisor->hints->len == before; k++) {
        g_auto(Trial) trial = fresh(advisor);
        if (trial_do(&trial, cursor, "interchange 0 %zu", k) &&
            trial_do(&trial, cursor, "parallel"))
            offer(advisor, &trial, "bring a parallel loop outwards");
    }
    for (size_t k = 1; k < length && advisor->hints->len == before; k++)
        offer_one(advisor, trial_inner(&start, cursor, k), "parallel",
                  "run an inner loop in parallel");
    for (size_t count = 2; count <= length && advisor->hints->len == before; count++) {
        g_auto(Trial) trial = fresh(advisor);
        if (trial_align(&trial, cursor, count) &&
            (count == 2 ? trial_do(&trial, cursor, "wavefront")
                        : trial_do(&trial, cursor, "wavefront %zu", count)))
            offer(advisor, &trial, "run it as a wavefront, with each front in parallel");
    }
}

/* After a distribution, the first loop of each copy in turn. */
static void offer_distribution(const Advisor *advisor, Cursor cursor, const char *command)
{
    g_auto(Trial) trial = fresh(advisor);
    if (!trial_distribute(&trial, cursor))
        return;
    const size_t index = trial.state->cursor.node;
    bool applies = !command;
    for (size_t k = node_descend(trial.state->tree, index)->children->len; command && k-- > 0;)
        applies |= trial_do(
            &trial, (Cursor){index + node_descend(trial.state->tree, index)->offsets[k] + 1, 0},
            "%s", command);
    if (applies)
        offer(advisor, &trial,
              command ? "distribute, and apply it to the parts that allow it"
                      : "distribute, for a perfect nest");
}

static bool find_band(const Advisor *advisor, Cursor *cursor)
{
    g_autoptr(Place) place = place_at(advisor->state->tree, cursor->node);
    while (place->node->kind != NODE_BAND && place->node->children->len == 1)
        place_move(&place, place_child(place, 0));
    *cursor = (Cursor){place->index, place->index == cursor->node ? cursor->member : 0};
    return place->node->kind == NODE_BAND && place_statements(place)->len <= MOST_STATEMENTS &&
           program_has_dependences(advisor->state->program);
}

GArray *hints_after_refusal(const State *state, Cursor cursor, const Call *call,
                            const Witness *witness, const Workshop *workshop)
{
    const Advisor advisor = {state, workshop, hints_new()};
    const char *name = call->name.text;
    g_autofree char *command = call_text_of(call);
    g_autoptr(GString) lossless = g_string_new(command);
    if (call_says(call, 0, "only") && g_string_replace(lossless, " only", "", 1))
        offer_one(&advisor, cursor, lossless->str, "keep the rest of the work");
    if (witness->fault <= FAULT_ADDED || !find_band(&advisor, &cursor))
        return advisor.hints;
    g_autofree char *reassociating = g_strconcat(command, " --reassociate", NULL);
    if (witness->is_reduction)
        offer_one(&advisor, cursor, reassociating,
                  "let the sum change its order, and so its rounding");
    g_auto(Trial) expanded = fresh(&advisor);
    if (witness->array && trial_do(&expanded, cursor, "expand %s", witness->array) &&
        trial_do(&expanded, cursor, "%s", command))
        offer(&advisor, &expanded, "give each iteration its own copy");
    if (same_text(name, "fuse"))
        offer_shift(&advisor, cursor, command,
                    call_count(call) ? strtoul(call_word(call, 0)->text, NULL, 10) : 1);
    else if (witness->fault == FAULT_RACE)
        offer_parallel(&advisor, cursor);
    else
        offer_skew(&advisor, cursor, command);
    if (!same_text(name, "fuse"))
        offer_distribution(&advisor, cursor, same_text(name, "distribute") ? NULL : command);
    g_auto(Trial) repaired = fresh(&advisor);
    if (advisor.hints->len == 0 && trial_force(&repaired, cursor, "%s", command) &&
        find_band(&(Advisor){repaired.state, workshop, NULL}, &cursor) &&
        trial_align(&repaired, cursor, trial_nest_length(&repaired, cursor)))
        offer(&advisor, &repaired, "force it, and then realign the loops");
    return advisor.hints;
}

static void advise_on_loop(const Advisor *advisor, Cursor cursor)
{
    g_auto(Trial) trial = fresh(advisor);
    g_autoptr(Place) place = trial_place(&trial, cursor.node);
    const size_t length = trial_nest_length(&trial, cursor);
    if (!trial_is_sound(&trial)) {
        if (trial_align(&trial, cursor, length))
            offer(advisor, &trial, "make the tree legal again");
        return;
    }
    const LoopFacts facts = trial_facts(&trial, cursor, length);
    g_autoptr(GString) tile = g_string_new("tile");
    size_t tileable = 0;
    for (; tileable < length && facts.forward >> tileable & 1; tileable++)
        g_string_append(tile, " 32");
    if (tileable > 1)
        offer_one(advisor, cursor, tile->str, "tile it");
    if (tileable < length)
        offer_skew(advisor, cursor, NULL);
    if (!(facts.parallel & 1))
        offer_parallel(advisor, cursor);
    else if (!node_loop(place->node, cursor.member)->parallel)
        offer_one(advisor, cursor, "parallel", "run it on several threads");
    offer_distribution(advisor, cursor, NULL);
    if (cursor.member == 0)
        offer_shift(advisor, cursor, "fuse", 1);
}

static bool advise_on_nest(const Place *place, void *data)
{
    const Advisor *advisor = data;
    Cursor cursor = {place->index, 0};
    if (place->node->kind == NODE_BAND && find_band(advisor, &cursor))
        advise_on_loop(advisor, cursor);
    return place->node->kind != NODE_BAND && advisor->hints->len < MOST_HINTS &&
           program_has_dependences(advisor->state->program);
}

GArray *hints_at(const State *state, Cursor cursor, const Workshop *workshop)
{
    Advisor advisor = {state, workshop, hints_new()};
    g_autoptr(Place) place = place_at(state->tree, cursor.node);
    if (find_band(&advisor, &cursor))
        advise_on_loop(&advisor, cursor);
    else if (place->node->kind == NODE_LEAF && place->depth > 0)
        advise_on_nest(place_band_at(place, 0), &advisor);
    else
        place_walk(place, 0, advise_on_nest, &advisor);
    return advisor.hints;
}
