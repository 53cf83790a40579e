/* Takes the nests in an imperfect one apart: altogether where the order of loops matters, and
 * otherwise a few rows at a time, so that each row is still in the cache for the next nest. */
#include "search/auto/planner.h"

#include <math.h>

/* A strip that has to pay for packing its operands is long, and a multiple of many register tiles.
 */
enum { STRIP_ROWS = 8, PACKED_ROWS = 360, PACKED_UNIT = 120 };

static bool walks_columns(const Profile *profile)
{
    double balance = 0;
    FOR_ITEMS (const AccessGroup, reference, profile->references) {
        const StepKind inner = group_step(reference, profile->wide - 1);
        for (unsigned loop = 0; loop < profile->shared; loop++)
            balance += inner == STEP_FAR && group_step(reference, loop) == STEP_NEIGHBOUR;
        balance -= inner == STEP_NEIGHBOUR && group_step(reference, 0) == STEP_FAR;
    }
    return balance > 0;
}

static bool is_between_statements(const Strand *source, const Strand *sink, void *waiting)
{
    return source->statement != sink->statement && !g_hash_table_contains(waiting, sink->statement);
}

static bool note_sink(const Link *link, void *waiting)
{
    if (!holds(isl_map_is_empty(link->lifted)))
        g_hash_table_add(waiting, (gpointer)link->sink->statement);
    return true;
}

/* Runs the statements that wait for no other first, however deep in the nest they are. */
static bool separate_sources(Trial *trial, size_t at)
{
    g_autoptr(Place) place = trial_place(trial, at);
    g_autoptr(GArray) strands = place_strands(place);
    g_autoptr(GHashTable) waiting = pointer_table(NULL);
    links_visit(trial_program(trial), strands, place->depth,
                &(LinkVisitor){is_between_statements, note_sink, waiting});
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    FOR_EACH (const Tuple, statement, place_statements(place))
        if (!g_hash_table_contains(waiting, statement))
            g_ptr_array_add(sources, (gpointer)statement);
    return sources->len > 0 && g_hash_table_size(waiting) > 0 &&
           trial_do(trial, (Cursor){at, 0}, EDIT(sequence, arg_statements(sources)));
}

/* Whether the busiest statement is in a perfect nest, in the list that has replaced its band. */
static bool has_become_perfect(const Planner *planner, const Profile *profile)
{
    const Node *list = node_descend(planner->trial->state->tree, profile->at);
    for (size_t k = 0; k < list->children->len; k++) {
        g_auto(Profile) part = planner_profile(planner, planner_part(planner, profile->at, k));
        if (part.subject == profile->subject)
            return profile_is_perfect(&part);
    }
    return false;
}

/* Whether the temporaries that go from one part of the new list to another take much more memory
 * than the arrays do. */
static bool outgrows_arrays(const Planner *planner, const Profile *profile, Around around)
{
    const Program *program = trial_program(planner->trial);
    g_autoptr(Place) list = trial_place(planner->trial, profile->at);
    g_autoptr(GArray) strands = place_strands(list);
    g_autoptr(GHashTable) first_users = pointer_table(NULL);
    double values = 0;
    FOR_ITEMS (const Strand, strand, strands)
        FOR_ITEMS (const Access, access, program_statement(program, strand->statement)->accesses) {
            const Strand *first = g_hash_table_lookup(first_users, access->array);
            if (!first && access->array->is_local)
                g_hash_table_insert(first_users, (gpointer)access->array, (gpointer)strand);
            else if (first && place_common(first->leaf, strand->leaf)->index == list->index)
                values = fmax(values, fmin(instances_below(first->leaf, planner->sizes),
                                           instances_below(strand->leaf, planner->sizes)));
        }
    const double bytes = values * profile->element_bytes * profile->work / profile->weight;
    /* Those that go to the next nest are that large already. */
    return bytes > (around.is_split ? 4 : 1) * (double)planner->machine->cache_bytes[1] &&
           bytes > 2 * footprint_bytes(program, list, list->depth, planner->sizes);
}

/* The iterations of the first loop whose temporaries fit in the cache, or 0 if all do. */
static long rows_for_temporaries(Planner *planner, const Profile *profile, unsigned sharers)
{
    double extents[MOST_NEST];
    memcpy(extents, profile->lengths, sizeof extents);
    extents[0] = 1;
    double bytes = 0;
    FOR_ITEMS (const AccessGroup, reference, profile->references)
        if (reference->array->is_local && group_step(reference, 0) != STEP_NONE)
            bytes += group_bytes(reference, profile, extents);
    const bool is_batch = profile->wide > 3;
    const double fitting = (double)planner->machine->cache_bytes[1] / fmax(bytes, 1);
    const double fewest = 4 * fitting < PACKED_ROWS ? PACKED_UNIT : PACKED_ROWS;
    const double most = fmax(fitting / 4, is_batch ? 1 : fewest);
    const long unit = is_batch ? 1 : PACKED_UNIT;
    if (bytes == 0 || profile->extents[0] < 2 * most)
        return 0;
    return planner_size(planner, profile, "temporary rows",
                        even_share(profile->extents[0], floor(most), unit, sharers), unit);
}

static bool improve_strips(Planner *planner, const Profile *profile, long rows, bool wants_threads,
                           Around around)
{
    const char *strip = rows > 1 ? planner_strip(planner, profile, 0, rows) : profile->names[0];
    if (!strip)
        return false;
    trial_explain(planner->trial, "a strip of rows stays in a cache from one part to the next");
    around.is_threaded |= wants_threads && has_bit(profile->facts.parallel, 0) &&
                          trial_do(planner->trial, (Cursor){profile->at, 0}, EDIT(parallel));
    improve_inside(planner, profile->at, strip, around);
    return true;
}

bool distribute_nest(Planner *planner, const Profile *profile, Around around)
{
    Trial *trial = planner->trial;
    const bool has_reuse = profile_has_reuse(profile);
    const bool is_parallel = has_bit(profile->facts.parallel, 0);
    const bool is_whole = has_reuse || around.is_blocked || walks_columns(profile) ||
                          profile->extents[0] <= 2 * STRIP_ROWS;
    if (profile->strands < 2 || around.is_fused ||
        (!is_whole && is_parallel && profile->shared > 1) ||
        (profile_is_perfect(profile) &&
         (profile->has_temporaries || !(has_reuse || around.is_blocked))))
        return false;
    g_auto(Trial) before = trial_copy(trial);
    if (!trial_distribute(trial, (Cursor){profile->at, 0}) && !separate_sources(trial, profile->at))
        return false;
    const bool wants_threads = planner_wants_threads(planner, profile, around);
    long rows = 0;
    if (is_whole && is_parallel && !around.is_blocked) {
        rows =
            rows_for_temporaries(planner, profile, wants_threads ? planner->machine->threads : 1);
    } else if (!is_whole && planner_switch(planner, profile, "strips",
                                           is_parallel || (!wants_threads &&
                                                           has_become_perfect(planner, profile)))) {
        rows = planner_size(planner, profile, "strip", STRIP_ROWS, STRIP_ROWS);
        around.is_blocked = true;
    }
    if (rows > 0 || outgrows_arrays(planner, profile, around)) {
        trial_adopt(trial, &before);
        return rows > 0 && improve_strips(planner, profile, rows, wants_threads, around);
    }
    around.is_split = true;
    improve(planner, profile->at, around);
    return true;
}

typedef struct {
    GHashTable *needed;
    bool has_grown;
} Closure;

static bool may_be_needed(const Strand *source, const Strand *sink, void *data)
{
    const Closure *closure = data;
    return g_hash_table_contains(closure->needed, sink->statement) &&
           !g_hash_table_contains(closure->needed, source->statement);
}

static bool note_needed(const Link *link, void *data)
{
    Closure *closure = data;
    if (!holds(isl_map_is_empty(link->lifted)))
        closure->has_grown |= g_hash_table_add(closure->needed, (gpointer)link->source->statement);
    return true;
}

/* The busiest statement, and all that it has to wait for. */
static GPtrArray *needed_statements(const Trial *trial, const Profile *profile, const Place *place)
{
    g_autoptr(GArray) strands = place_strands(place);
    g_autoptr(GHashTable) needed = pointer_table(NULL);
    FOR_EACH (const Tuple, statement, place_statements(place))
        if (statement->name == profile->subject)
            g_hash_table_add(needed, (gpointer)statement);
    for (Closure closure = {needed, true}; closure.has_grown;) {
        closure.has_grown = false;
        links_visit(trial_program(trial), strands, place->depth,
                    &(LinkVisitor){may_be_needed, note_needed, &closure});
    }
    GPtrArray *statements = g_ptr_array_new();
    FOR_EACH (const Tuple, statement, place_statements(place))
        if (g_hash_table_contains(needed, statement))
            g_ptr_array_add(statements, (gpointer)statement);
    return statements;
}

bool separate_busiest(Planner *planner, const Profile *profile, Around around)
{
    Trial *trial = planner->trial;
    if (profile->strands < 4 || profile->wide < 3 || profile_is_perfect(profile) ||
        around.is_fused || !profile_has_reuse(profile))
        return false;
    g_autoptr(Place) place = trial_place(trial, profile->at);
    g_autoptr(GPtrArray) first = needed_statements(trial, profile, place);
    if (first->len == 0 || first->len + 2 > place_statements(place)->len)
        return false;
    const bool wants_threads = planner_wants_threads(planner, profile, around);
    /* The threads do best on whole strips, which may need the serial parts out of the way. */
    if (wants_threads && planner->machine->threads > 1 &&
        split_off_serial(planner, profile, around))
        return true;
    const unsigned sharers = wants_threads ? planner->machine->threads : 1;
    const long rows = around.is_blocked ? 0 : rows_for_temporaries(planner, profile, sharers);
    if (rows > 0)
        return improve_strips(planner, profile, rows, wants_threads, around);
    if (!trial_do(trial, (Cursor){profile->at, 0}, EDIT(sequence, arg_statements(first))))
        return false;
    trial_explain(trial, "the bulk of the work does not wait for what uses its results");
    around.is_split = true;
    improve(planner, profile->at, around);
    return true;
}

bool peel_outlets(Planner *planner, const Profile *profile, Around around)
{
    g_autoptr(Place) place = trial_place(planner->trial, profile->at);
    if (!profile->has_outlets || place->depth > 0 || profile->extents[0] < STRIP_ROWS)
        return false;
    g_autoptr(Expr) last = planner_last_value(planner, (Cursor){profile->at, 0});
    g_autoptr(Expr) is_early =
        last ? expr_binary(OP_LESS, expr_name(profile->names[0]), expr_ref(last)) : NULL;
    g_auto(Trial) before = trial_copy(planner->trial);
    if (!is_early ||
        !trial_do(planner->trial, (Cursor){profile->at, 0}, EDIT(filter, arg_expr(is_early))))
        return false;
    g_auto(Profile) most = planner_profile(planner, planner_part(planner, profile->at, 0));
    if (most.count == 0 || most.has_outlets) {
        trial_adopt(planner->trial, &before);
        return false;
    }
    trial_explain(planner->trial, "only the last iteration has to keep the values of temporaries");
    around.is_split = true;
    improve(planner, profile->at, around);
    return true;
}

bool split_off_serial(Planner *planner, const Profile *profile, Around around)
{
    if (profile->strands < 2 || has_bit(profile->facts.parallel, 0) || around.is_split ||
        !trial_distribute(planner->trial, (Cursor){profile->at, 0}))
        return false;
    trial_explain(planner->trial, "only some of the statements depend on earlier iterations");
    around.is_split = true;
    improve(planner, profile->at, around);
    return true;
}
