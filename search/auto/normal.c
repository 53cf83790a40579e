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
    Call *call = EDIT(expand);
    FOR_EACH (const Array, array, arrays)
        call_add(call, arg_name(array->name));
    if (arrays->len > 0)
        return trial_do(trial, (Cursor){at, 0}, call);
    call_free(call);
    return false;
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

/* How a loop counts the blocks of one inside it. */
typedef struct {
    const char *inner;
    long factor; /* What the inner loop lacks of running through all blocks, as a multiple of this.
                  */
} Blocking;

/* A loop counts blocks if every address moves with it just as with a whole run of one short loop
 * inside it, or not at all while that loop's bounds do. */
static bool counts_blocks(const Survey *survey, const Stream *stream, unsigned outer,
                          Blocking *found)
{
    for (unsigned inner = outer + 1; inner < stream->leaf->depth; inner++) {
        const Level *level = stream->levels[inner];
        bool is_absolute = level->bounded_by >> outer & 1;
        bool is_relative = true;
        bool moves = false;
        for (guint k = 0; k < stream->count; k++) {
            const Footing *footing = stream_footing(survey, stream, k);
            if (footing->array->is_local)
                continue;
            moves |= footing->strides[inner] != 0;
            is_absolute &= footing->strides[outer] == 0;
            is_relative &= footing->strides[outer] == level->most * footing->strides[inner];
        }
        double stride = 0;
        for (unsigned k = 0; k < MOST_ITERATORS; k++)
            stride = fmax(stride, fabs(stream->levels[outer]->step[k]));
        if (level->most < 2 || !moves || !(is_absolute || is_relative) ||
            stream->levels[outer]->trips < 2)
            continue;
        *found =
            (Blocking){stream->loops[inner]->name, is_absolute ? 0 : lround(level->most / stride)};
        return true;
    }
    return false;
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
    Blocking blocking = {0};
    FOR_ITEMS (const Stream, stream, survey->streams) {
        Blocking own = {0};
        if (!is_in_nest(stream, band, depth))
            continue;
        if (!counts_blocks(survey, stream, depth, &own) ||
            (blocking.inner && own.inner != blocking.inner))
            return false;
        blocking = own;
    }
    g_auto(Trial) trial = trial_copy(planner->trial);
    if (!blocking.inner ||
        (blocking.factor && !trial_do(&trial, planner_loop(planner, band->index, blocking.inner),
                                      EDIT(skew, arg_name(blocking.inner),
                                           arg_name(node_loop(band->node, member)->name),
                                           arg_unless(blocking.factor, 1)))) ||
        !remove_loop(&trial, (Cursor){band->index, member}))
        return false;
    trial_explain(&trial, "the blocks of %s are chosen anew", blocking.inner);
    trial_adopt(planner->trial, &trial);
    return true;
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
    if (balance >= 0 ||
        !has_bit(trial_facts(planner->trial, (Cursor){band->index, member}, 1).parallel, 0) ||
        !trial_do(planner->trial, (Cursor){band->index, member}, EDIT(reverse)))
        return false;
    trial_explain(planner->trial, "the loop then writes to rising addresses");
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
