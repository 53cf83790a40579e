/* Which advice fits a refusal, and which a loop. */
#include "search/hints/advice.h"

#include "tree/tiles.h"

static bool offer_one(const Advisor *advisor, Cursor cursor, const Call *call, const char *purpose)
{
    g_auto(Trial) trial = trial_copy(&advisor->start);
    return try_call(&trial, cursor, call) && advisor_offer(advisor, &trial, "%s", purpose);
}

/* `tile` with the sizes from `first` to before `end`, on the loops that they were meant for. */
static bool offer_tiles(const Advisor *advisor, const Call *call, size_t first, size_t end)
{
    g_autoptr(Call) fewer = call_part(call, first, end);
    return end - first > 1 &&
           offer_one(advisor, advisor_loop(advisor, advisor->outer + first), fewer,
                     first ? "tile only the inner loops" : "tile only the outer loops");
}

static bool offer_fewer_tiles(const Advisor *advisor, const Call *call)
{
    const size_t count = call_count(call);
    for (size_t left_out = 1; left_out < count; left_out++)
        if (offer_tiles(advisor, call, 0, count - left_out) ||
            offer_tiles(advisor, call, left_out, count))
            return true;
    return false;
}

static bool is_one_of(const Call *call, const Transform *const *transforms)
{
    while (*transforms && *transforms != call_transform(call))
        transforms++;
    return *transforms;
}

/* The distribution of the cursor's loop, or else of the outermost one inside it that has one. */
static bool offer_some_distribution(const Advisor *advisor, const Call *call)
{
    Advisor inside = *advisor;
    for (; inside.inner > 0; inside.inner--, inside.outer++) {
        inside.cursor = advisor_loop(advisor, inside.outer);
        if (offer_distribution(&inside, call))
            return true;
    }
    return false;
}

static const Transform *const NEEDS_PARALLEL[] = {&transform_parallel, &transform_vectorize,
                                                  &transform_coincident, &transform_gpu, NULL};
static const Transform *const NEEDS_NEST[] = {
    &transform_tile,      &transform_interchange, &transform_reorder,    &transform_skew,
    &transform_wavefront, &transform_jam,         &transform_permutable, NULL};

static void offer_ways(const Advisor *advisor, const Call *call)
{
    if (call_transform(call) == &transform_fuse) {
        long count = 1;
        if (call_count(call) == 0 || call_number(call, 0, "the count", 1, INT_MAX, &count, NULL))
            offer_fusion(advisor, (size_t)count, true);
    } else if (call_transform(call) == &transform_distribute) {
        offer_some_distribution(advisor, call);
    } else if (is_one_of(call, NEEDS_PARALLEL)) {
        const bool has_loop = offer_parallel(advisor, call);
        g_auto(Trial) inside = trial_copy(&advisor->start);
        if (!offer_distribution(advisor, call) && !has_loop &&
            apply_to_nests(&inside, body_of(&inside, advisor->cursor), call))
            advisor_offer(advisor, &inside, "take the loops inside it that carry no dependence");
    } else if (!is_one_of(call, NEEDS_NEST) || !offer_skew(advisor, call)) {
        if (call_transform(call) == &transform_tile)
            offer_fewer_tiles(advisor, call);
        offer_distribution(advisor, call);
    }
}

static bool offer_reassociated(const Advisor *advisor, const Call *call)
{
    g_autoptr(Call) reassociating = call_part(call, 0, call_count(call));
    reassociating->reassociates = true;
    return offer_one(advisor, advisor->cursor, reassociating,
                     "let the sum change its order, and so its rounding");
}

/* Copies of a temporary remove dependences, which may be all that it takes or else a first step. */
static void offer_after_refusal(const Advisor *advisor, const Call *call)
{
    g_auto(Advisor) expanded = *advisor;
    expanded.start = trial_copy(&advisor->start);
    const bool has_copies = expand_for(&expanded.start, advisor->cursor, call);
    if (has_copies &&
        offer_one(&expanded, advisor->cursor, call, "give each iteration its own copy"))
        return;
    offer_ways(advisor, call);
    if (has_copies && advisor->hints->len == 0)
        offer_ways(&expanded, call);
}

/* On a sequence, `fuse` takes the first loop in it. */
static Cursor loop_meant(const Trial *trial, Cursor cursor, const Call *call)
{
    const Node *node = node_descend(trial->state->tree, cursor.node);
    if (node->kind == NODE_BAND || call_transform(call) != &transform_fuse)
        return cursor;
    g_autoptr(GArray) nests = nests_in(trial, cursor.node);
    return nests->len ? g_array_index(nests, Cursor, nests->len - 1) : cursor;
}

static GArray *advise_after_refusal(const State *state, Cursor cursor, const Call *refused,
                                    const Witness *witness, const Machine *machine)
{
    GArray *hints = hints_new();
    g_autoptr(Call) call = call_part(refused, 0, call_count(refused));
    g_auto(Advisor) plain = {.state = state, .start = trial_new(state, machine), .hints = hints};
    if (witness && call_says(call, 0, "only")) {
        g_autoptr(Call) lossless = call_part(call, 1, call_count(call));
        offer_one(&plain, cursor, lossless, "keep the rest of the work");
    }
    if (witness ? witness->fault <= FAULT_ADDED : !is_one_of(call, NEEDS_NEST))
        return hints;
    g_auto(Advisor) advisor = {0};
    const bool is_on_loop =
        advisor_open(&advisor, state, loop_meant(&plain.start, cursor, call), machine, hints);
    if (is_on_loop && witness) {
        offer_after_refusal(&advisor, call);
        if (witness->is_reduction)
            offer_reassociated(&advisor, call);
    } else if (is_on_loop && !offer_distribution(&advisor, call)) {
        offer_inner_fusion(&advisor, call);
    }
    g_auto(Trial) forced = trial_copy(&plain.start);
    if (witness && hints->len == 0 && !is_one_of(call, NEEDS_PARALLEL) &&
        trial_force(&forced, cursor, call_ref(call)))
        offer_repair(&plain, &forced);
    return hints;
}

/* Whether a loop around the cursor's, or in its nest, has a property. */
static bool nest_has(const Advisor *advisor, bool (*test)(const Trial *, Cursor))
{
    const Cursor last = advisor_loop(advisor, advisor->outer + advisor->inner - 1);
    g_autoptr(Place) inside = trial_place(&advisor->start, last.node + 1);
    for (unsigned depth = 0; depth < inside->depth; depth++) {
        const Place *band = place_band_at(inside, depth);
        if (test(&advisor->start, (Cursor){band->index, depth - band->depth}))
            return true;
    }
    return false;
}

static bool has_threads(const Trial *trial, Cursor cursor)
{
    return loop_at(trial, cursor)->parallel || loop_at(trial, cursor)->gpu != GPU_NONE;
}

static bool runs_once(const Advisor *advisor)
{
    g_autoptr(Place) inside = trial_place(&advisor->start, advisor->cursor.node + 1);
    g_autoptr(isl_set) values = place_range(inside);
    const unsigned depth = inside->parent->depth + (unsigned)advisor->cursor.member;
    return values && loop_reach(values, depth, depth).count == 1;
}

static bool offer_tiling(const Advisor *advisor, size_t count, bool expands)
{
    g_autoptr(Call) call = EDIT(tile);
    for (size_t k = 0; k < count; k++)
        call_add(call, arg_number(32));
    g_auto(Trial) trial = trial_copy(&advisor->start);
    return count > 1 && (!expands || expand_for(&trial, advisor->cursor, call)) &&
           try_call(&trial, advisor->cursor, call) &&
           advisor_offer(
               advisor, &trial, "tile the loops from %s to %s",
               loop_name_at(&advisor->start, advisor->cursor),
               loop_name_at(&advisor->start, advisor_loop(advisor, advisor->outer + count - 1)));
}

/* The first run of two or more loops that can be tiled, and the skew for a longer one. */
static void advise_on_tiles(const Advisor *advisor)
{
    for (Advisor inside = *advisor; inside.inner > 1; inside.inner--, inside.outer++) {
        inside.cursor = advisor_loop(advisor, inside.outer);
        const uint64_t forward = trial_facts(&inside.start, inside.cursor, inside.inner).forward;
        size_t count = 0;
        while (count < inside.inner && forward >> count & 1)
            count++;
        const bool tiles = (count < inside.inner && offer_tiling(&inside, inside.inner, true)) ||
                           offer_tiling(&inside, count, false);
        if ((count < inside.inner && offer_skew(&inside, NULL)) || tiles)
            return;
    }
}

/* Gives whether the loop itself is or can be parallel. */
static bool advise_on_threads(const Advisor *advisor)
{
    if (nest_has(advisor, has_threads))
        return true;
    g_autofree char *purpose = g_strdup_printf("run %s on several threads",
                                               loop_name_at(&advisor->start, advisor->cursor));
    g_autoptr(Call) call = EDIT(parallel);
    if (!runs_once(advisor) && offer_one(advisor, advisor->cursor, call, purpose))
        return true;
    if (!offer_parallel(advisor, call) && !runs_once(advisor) && !offer_distribution(advisor, call))
        offer_reassociated(advisor, call);
    return false;
}

/* What the advice on the loops outside has settled. */
typedef struct {
    bool has_threads;
    unsigned depth; /* The loops before this one have had their advice. */
} Outside;

static void advise_on_loop(const Trial *start, Cursor cursor, Outside outside, GArray *hints);

static void advise_on_nests(const Trial *start, size_t node, Outside outside, GArray *hints)
{
    g_autoptr(GArray) nests = nests_in(start, node);
    for (guint k = nests->len; k-- > 0 && hints->len < MOST_HINTS;)
        advise_on_loop(start, g_array_index(nests, Cursor, k), outside, hints);
}

static void advise_on_loop(const Trial *start, Cursor cursor, Outside outside, GArray *hints)
{
    g_auto(Advisor) advisor = {0};
    g_autoptr(Place) band = trial_place(start, cursor.node);
    const unsigned depth = band->depth + (unsigned)cursor.member;
    if (depth >= outside.depth &&
        advisor_open(&advisor, start->state, cursor, start->machine, hints)) {
        const bool is_tiled = nest_has(&advisor, is_tile_loop);
        if (!is_tiled)
            advise_on_tiles(&advisor);
        outside.has_threads = outside.has_threads || advise_on_threads(&advisor);
        outside.depth = depth + (unsigned)advisor.inner;
        if (!offer_some_distribution(&advisor, NULL) && !is_tiled)
            offer_inner_fusion(&advisor, NULL);
        offer_fusion(&advisor, 1, false);
    }
    advise_on_nests(start, body_of(start, cursor), outside, hints);
}

static GArray *advise_at(const State *state, Cursor cursor, const Machine *machine)
{
    g_auto(Advisor) plain = {
        .state = state, .start = trial_new(state, machine), .hints = hints_new()};
    g_autoptr(Place) place = trial_place(&plain.start, cursor.node);
    g_autoptr(GArray) nests = nests_in(&plain.start, cursor.node);
    if (!program_has_dependences(state->program))
        return plain.hints;
    if (state->verdict.witness)
        offer_repair(&plain, &plain.start);
    else if (place->node->kind == NODE_BAND)
        advise_on_loop(&plain.start, cursor, (Outside){0}, plain.hints);
    else
        advise_on_nests(&plain.start,
                        nests->len == 0 && place->depth > 0 ? place_band_at(place, 0)->index
                                                            : cursor.node,
                        (Outside){0}, plain.hints);
    return plain.hints;
}

/* Hints come under a budget of isl's operations: a fraction of a second after a refusal, which
 * nobody has asked for them, and more on request. What was found until then is kept. */
enum { REFUSAL_BUDGET = 700000, REQUEST_BUDGET = 4000000 };

GArray *hints_after_refusal(const State *state, Cursor cursor, const Call *refused,
                            const Witness *witness, const Machine *machine)
{
    limit_operations(state->program->ctx, REFUSAL_BUDGET);
    GArray *hints = advise_after_refusal(state, cursor, refused, witness, machine);
    limit_operations(state->program->ctx, 0);
    return hints;
}

GArray *hints_at(const State *state, Cursor cursor, const Machine *machine)
{
    limit_operations(state->program->ctx, REQUEST_BUDGET);
    GArray *hints = advise_at(state, cursor, machine);
    limit_operations(state->program->ctx, 0);
    return hints;
}
