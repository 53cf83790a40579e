/* Brings a program into a form in which its spelling does not matter: temporaries are private,
 * loops that were blocked by hand are whole again, and what is written is walked upwards. */
#include "search/auto/planner.h"

#include "tree/analysis/expansion.h"
#include "tree/target.h"

#include <math.h>

static unsigned parallel_loops(const Trial *trial, const char *statement)
{
    g_autoptr(Place) leaf = target_leaf(trial->state->meaning, statement);
    unsigned count = 0;
    for (const Place *place = leaf; place; place = place->parent) {
        const size_t loops = node_loop_count(place->node);
        const LoopFacts facts =
            loops ? trial_facts(trial, (Cursor){place->index, 0}, loops) : (LoopFacts){0};
        for (unsigned k = 0; k < loops; k++)
            count += has_bit(facts.parallel, k);
    }
    return count;
}

/* What a statement writes again and again in one place may be a temporary. */
static bool may_be_temporary(const Tuple *statement, const Access *access)
{
    const Array *array = access->array;
    if (!access->writes || array->is_local || statement->rank == 0)
        return false;
    for (unsigned k = 0; access->index && k < statement->rank; k++) {
        bool moves = false;
        FOR_EACH (const Expr, subscript, access->index)
            moves |= expr_mentions(subscript, EXPR_ITERATOR, k);
        if (!moves)
            return array->rank == 0 || k == 0 || !access->reads;
    }
    return array->rank == 0;
}

static bool expand_all(Trial *trial, size_t at, const GPtrArray *arrays)
{
    if (arrays->len == 0)
        return false;
    Call *call = EDIT(expand);
    FOR_EACH (const Array, array, arrays)
        call_add(call, arg_name(array->name));
    return trial_do(trial, (Cursor){at, 0}, call);
}

/* Arrays are expanded together, since a loop may be free only when all of them are. */
static void expand_temporaries(Planner *planner, size_t at)
{
    Trial *trial = planner->trial;
    const Program *program = trial->state->program;
    g_autoptr(Place) place = trial_place(trial, at);
    g_autoptr(GHashTable) tried = pointer_table(NULL);
    g_autoptr(GPtrArray) scalars = g_ptr_array_new();
    g_autoptr(GPtrArray) arrays = g_ptr_array_new();
    g_autoptr(GPtrArray) writers = g_ptr_array_new();
    FOR_EACH (const Tuple, tuple, place_statements(place)) {
        const Statement *statement = program_statement(program, tuple);
        for (guint k = 0; program->environment && statement && k < statement->accesses->len; k++) {
            const Array *array = statement_access(statement, k)->array;
            if (!may_be_temporary(tuple, statement_access(statement, k)) ||
                !g_hash_table_add(tried, (gpointer)array) ||
                names_contain(place_tree(place)->expanded, array->name) ||
                !array_can_expand(program, array, NULL))
                continue;
            g_ptr_array_add(array->rank ? arrays : scalars, (gpointer)array);
            if (array->rank)
                g_ptr_array_add(writers, (gpointer)tuple->name);
        }
    }
    expand_all(trial, at, scalars);
    g_auto(Trial) before = trial_copy(trial);
    bool frees_loops = false;
    if (expand_all(trial, at, arrays))
        FOR_EACH (const char, writer, writers)
            frees_loops =
                frees_loops || parallel_loops(trial, writer) > parallel_loops(&before, writer);
    if (!frees_loops)
        trial_adopt(trial, &before);
}

static bool is_in_nest(const Stream *stream, const Place *band, unsigned depth)
{
    return depth < stream->leaf->depth && place_band_at(stream->leaf, depth)->index == band->index;
}

/* The loop whose blocks another one counts: its bounds move with that one, and no address does. */
static const char *blocked_loop(const Survey *survey, const Stream *stream, unsigned outer)
{
    for (guint k = 0; k < stream->count; k++) {
        const Footing *footing = stream_footing(survey, stream, k);
        if (!footing->array->is_local && footing->strides[outer] != 0)
            return NULL;
    }
    for (unsigned inner = outer + 1; inner < stream->leaf->depth; inner++) {
        const Level *level = stream->levels[inner];
        double values = 0;
        for (unsigned k = 0; k < MOST_ITERATORS; k++)
            values = fmax(values, fabs(level->step[k]));
        /* Blocks do not overlap, so together they are as long as the whole range. */
        const double range = fabs(level->ends[1] - level->ends[0]) + 1;
        if (level->bounded_by >> outer & 1 && level->most >= 2 &&
            stream->levels[outer]->trips >= 2 &&
            level->trips * stream->levels[outer]->trips * values < 1.5 * range)
            return stream->loops[inner]->name;
    }
    return NULL;
}

static bool remove_loop(Trial *trial, Cursor cursor)
{
    if (cursor.member > 0) {
        if (!trial_do(trial, (Cursor){cursor.node, 0},
                      EDIT(split, arg_number((long)cursor.member))))
            return false;
        cursor = (Cursor){cursor.node + 1, 0};
    }
    return (node_loop_count(node_descend(trial->state->tree, cursor.node)) == 1 ||
            trial_do(trial, cursor, EDIT(split, arg_number(1)))) &&
           trial_do(trial, cursor, EDIT(delete));
}

static bool unblock(Planner *planner, const Survey *survey, const Place *band, size_t member)
{
    const unsigned depth = band->depth + (unsigned)member;
    const char *inner = NULL;
    FOR_ITEMS (const Stream, stream, survey->streams) {
        if (!is_in_nest(stream, band, depth))
            continue;
        const char *own = blocked_loop(survey, stream, depth);
        if (!own || (inner && own != inner))
            return false;
        inner = own;
    }
    g_auto(Trial) trial = trial_copy(planner->trial);
    if (!inner || !remove_loop(&trial, (Cursor){band->index, member}))
        return false;
    trial_explain(&trial, "the blocks of %s are chosen anew", inner);
    trial_adopt(planner->trial, &trial);
    return true;
}

static bool is_choice(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_CHOICE || expr->kind == EXPR_CALL;
}

/* Vectors store to rising addresses. */
static bool turn_upwards(Planner *planner, const Survey *survey, const Place *band, size_t member)
{
    const unsigned depth = band->depth + (unsigned)member;
    double balance = 0;
    FOR_ITEMS (const Stream, stream, survey->streams)
        for (guint k = 0; is_in_nest(stream, band, depth) && k < stream->count; k++) {
            const Footing *footing = stream_footing(survey, stream, k);
            if (footing->writes && !footing->array->is_local &&
                fabs(footing->strides[depth]) == footing->element_bytes)
                balance += stream->instances * footing->strides[depth];
        }
    const Cursor cursor = {band->index, member};
    if (balance >= 0 || !has_bit(trial_facts(planner->trial, cursor, 1).parallel, 0))
        return false;
    g_autoptr(Expr) last = planner_last_value(planner, cursor);
    if (!trial_do(planner->trial, cursor, EDIT(reverse)))
        return false;
    trial_explain(planner->trial, "the loop then writes to rising addresses");
    if (last && !expr_any(last, is_choice, NULL) &&
        trial_do(planner->trial, cursor, EDIT(shift, arg_expr(last))))
        trial_explain(planner->trial, "its first tile is then a whole one");

    return true;
}

static bool straighten_one(Planner *planner, size_t at)
{
    g_autoptr(Place) top = trial_place(planner->trial, at);
    g_auto(Survey) survey =
        survey_of(&planner->model->surveyor, planner->trial->state->program, top);
    for (size_t index = at; index < at + top->node->size; index++) {
        g_autoptr(Place) place = place_descend(top, index);
        for (size_t member = 0; member < node_loop_count(place->node); member++)
            if (unblock(planner, &survey, place, member) ||
                turn_upwards(planner, &survey, place, member))
                return true;
    }
    return false;
}

void normalise(Planner *planner, size_t at)
{
    enum { MOST_STRAIGHTENED = 12 };
    expand_temporaries(planner, at);
    trial_explain(planner->trial, "reusing a temporary ties the iterations together");
    g_autoptr(Place) place = trial_place(planner->trial, at);
    for (int k = 0;
         k < MOST_STRAIGHTENED && !auto_would_repeat(place) && straighten_one(planner, at); k++)
        continue;
}
