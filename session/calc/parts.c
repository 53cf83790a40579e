/* The parts of a session that the calculator has names for. */
#include "session/calc/operations.h"
#include "tree/analysis/expansion.h"
#include "tree/order.h"

typedef enum {
    PART_DOMAIN,
    PART_CONTEXT,
    PART_SCHEDULE,
    PART_ORIGINAL,
    PART_READS,
    PART_WRITES,
    PART_ACCESSES,
    PART_FLOW,
    PART_ANTI,
    PART_OUTPUT,
    PART_DEPS,
} SessionPart;

static const char *const PART_NAMES[] = {"domain", "context", "schedule", "original",
                                         "reads",  "writes",  "accesses", "flow",
                                         "anti",   "output",  "deps"};

static isl_union_map *schedule_of(const Node *tree)
{
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(GArray) strands = place_strands(root);
    return strands_schedule(strands, root);
}

/* Of one array, or of all if that is NULL. */
static isl_union_map *accesses_of(const Program *program, SessionPart part, const Array *array)
{
    isl_union_map *all = isl_union_map_empty_ctx(program->ctx);
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses)
            if ((!array || access->array == array) &&
                ((access->reads && part != PART_WRITES) || (access->writes && part != PART_READS)))
                all = isl_union_map_add_map(all, copy(access->relation));
    return isl_union_map_intersect_domain(all, formula_instances(program->original->formula));
}

static isl_union_map *dependences_of(const Program *program, SessionPart part)
{
    static const DependenceKind kinds[] = {[PART_FLOW] = DEPENDENCE_FLOW,
                                           [PART_ANTI] = DEPENDENCE_ANTI,
                                           [PART_OUTPUT] = DEPENDENCE_OUTPUT};
    g_autoptr(GHashTable) statements = pointer_table(NULL);
    FOR_EACH (const Statement, statement, program->statements)
        g_hash_table_add(statements, (gpointer)statement->tuple);
    g_autoptr(GArray) dependences = nearest_dependences(program, statements);
    isl_union_map *all = isl_union_map_empty_ctx(program->ctx);
    FOR_ITEMS (const Nearest, dependence, dependences)
        if (part == PART_DEPS || dependence->kind == kinds[part])
            all = isl_union_map_add_map(all, copy(dependence->relation));
    return all;
}

static CalcValue value_of(const State *state, SessionPart part, GError **error)
{
    const Program *program = state ? program_for(state->program, state->meaning) : NULL;
    if (!program) {
        fail(error, "`%s` is part of a program, and nothing is open", PART_NAMES[part]);
        return (CalcValue){0};
    }
    if (part >= PART_READS &&
        !(part == PART_DEPS ? program_has_dependences(program) : program->has_accesses)) {
        fail(error, "the input does not say what its statements touch; `attach FILE` adds that");
        return (CalcValue){0};
    }
    switch (part) {
    case PART_DOMAIN:
        return set_value(formula_instances(state->meaning->formula));
    case PART_CONTEXT:
        return condition_value(
            isl_set_intersect(tree_facts(state->meaning), copy(program->context)));
    case PART_SCHEDULE:
        return map_value(schedule_of(state->meaning));
    case PART_ORIGINAL:
        return map_value(schedule_of(program->original));
    case PART_READS:
    case PART_WRITES:
    case PART_ACCESSES:
        return map_value(accesses_of(program, part, NULL));
    default:
        return map_value(dependences_of(program, part));
    }
}

CalcValue calc_part_named(const State *state, const char *name, GError **error)
{
    for (size_t part = 0; part < G_N_ELEMENTS(PART_NAMES); part++)
        if (same_text(PART_NAMES[part], name))
            return value_of(state, (SessionPart)part, error);
    if (!state)
        return (CalcValue){0};
    FOR_ITEMS (const Piece, piece, state->meaning->formula->pieces)
        if (same_text(piece->statement->name, name))
            return set_value(isl_union_set_from_set(copy(piece->instances)));
    const Program *program = program_for(state->program, state->meaning);
    const Array *array = program_array(program, g_intern_string(name));
    return set_value(array ? isl_union_map_range(accesses_of(program, PART_ACCESSES, array))
                           : NULL);
}

void calc_add_part_names(GPtrArray *names, const State *state)
{
    for (size_t part = 0; part < G_N_ELEMENTS(PART_NAMES); part++)
        g_ptr_array_add(names, (gpointer)PART_NAMES[part]);
    if (!state)
        return;
    FOR_ITEMS (const Piece, piece, state->meaning->formula->pieces)
        g_ptr_array_add(names, (gpointer)piece->statement->name);
    FOR_EACH (const Array, array, state->program->arrays)
        g_ptr_array_add(names, (gpointer)array->name);
}
