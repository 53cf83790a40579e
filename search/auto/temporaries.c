/* Variables that each iteration sets anew tie the iterations together until they are expanded. */
#include "search/auto/planner.h"

#include "tree/target.h"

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

/* A row or a sum that a statement writes again and again may be a temporary. */
static bool may_be_temporary(const Tuple *statement, const Access *access)
{
    const Array *array = access->array;
    return access->writes && !array->is_local && statement->rank > array->rank &&
           (array->rank <= 1 || (access->reads && statement->rank >= array->rank + 2));
}

static void try_expanding(Planner *planner, size_t at, const Tuple *statement, const Array *array)
{
    g_auto(Trial) before = trial_copy(planner->trial);
    if (!trial_do(planner->trial, (Cursor){at, 0}, EDIT(expand, arg_name(array->name))) ||
        array->rank == 0)
        return;
    const unsigned with = parallel_loops(planner->trial, statement->name);
    if (with <= parallel_loops(&before, statement->name))
        trial_adopt(planner->trial, &before);
}

void expand_temporaries(Planner *planner, size_t at)
{
    g_autoptr(Place) place = trial_place(planner->trial, at);
    g_autoptr(GHashTable) tried = pointer_table(NULL);
    const Program *program = planner->trial->state->program;
    FOR_EACH (const Tuple, tuple, place_statements(place))
        FOR_ITEMS (const Access, access, program_statement(program, tuple)->accesses)
            if (may_be_temporary(tuple, access) &&
                g_hash_table_add(tried, (gpointer)access->array) &&
                !names_contain(place_tree(place)->expanded, access->array->name))
                try_expanding(planner, at, tuple, access->array);
}
