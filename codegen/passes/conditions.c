#include "codegen/passes/conditions.h"

#include "ir/affine.h"
#include "ir/linear.h"
#include "tree/reach.h"

/* Fewer pairs of variables are tested one by one. */
enum { FEW_PAIRS = 3 };

static void stretch_clear(gpointer data)
{
    const Stretch *stretch = data;
    Expr *const parts[] = {stretch->pointer, stretch->first, stretch->end, stretch->condition};
    for (size_t k = 0; k < G_N_ELEMENTS(parts); k++)
        expr_unref(parts[k]);
    for (unsigned k = 0; k < stretch->levels; k++) {
        expr_unref(stretch->rows[k].first);
        expr_unref(stretch->rows[k].end);
    }
}

void run_tests_clear(RunTests *tests)
{
    g_ptr_array_unref(tests->conditions);
    g_array_unref(tests->stretches);
}

/* The least value, or one more than the greatest. */
static isl_pw_aff *end_of(isl_set *values, bool upper)
{
    isl_pw_aff *end = upper ? isl_set_dim_max(copy(values), 0) : isl_set_dim_min(copy(values), 0);
    return isl_pw_aff_add(end, constant_on(isl_pw_aff_get_domain_space(end), upper));
}

static Expr *subscript_end(const Module *module, const Variable *variable, unsigned position,
                           bool upper)
{
    return module_widened(module, module->program->context,
                          variable_reach(module->program, variable, position, upper));
}

/* An end of the rows that a table has for certain, or 0 where none is touched. */
static Expr *row_end(const Module *module, const Variable *table, unsigned level, bool upper)
{
    isl_set *context = module->program->context;
    g_autoptr(isl_set) rows = subscript_values(module->program, table, level, false, NULL);
    isl_pw_aff *zero = constant_on(isl_space_params(isl_set_get_space(rows)), 0);
    return module_widened(
        module, context, expr_from_value(isl_pw_aff_union_add(end_of(rows, upper), zero), context));
}

static const Variable *variable_at(const Module *module, size_t position)
{
    return &g_array_index(module->program->environment->variables, Variable, position);
}

static Stretch stretch_of(const Module *module, const Variable *variable, Coverage coverage)
{
    static const Type bytes = {
        .kind = TYPE_POINTER, .bytes = sizeof(char *), .spelling = "const char *"};
    const bool is_placed = coverage == COVERAGE_VARIABLE && variable->place;
    Expr *name = expr_name(is_placed ? variable->place : variable->spelling);
    if (coverage == COVERAGE_VARIABLE)
        return (Stretch){.pointer = expr_prefix(OP_ADDRESS, name),
                         .first = expr_number(0),
                         .end = expr_number(1)};
    if (coverage == COVERAGE_CONTAINER) {
        g_autofree char *size = g_strconcat(variable->place, ".size()", NULL);
        return (Stretch){.pointer = name, .first = expr_number(0), .end = expr_name(size)};
    }
    if (coverage == COVERAGE_POINTER)
        return (Stretch){
            .pointer = expr_cast(bytes, name), .first = expr_number(-1), .end = expr_number(1)};
    return (Stretch){.pointer = name,
                     .first = subscript_end(module, variable, 0, false),
                     .end = subscript_end(module, variable, 0, true)};
}

/* The values of the first subscripts that the region uses together. */
static isl_set *rows_touched(const Program *program, const Variable *table, unsigned levels)
{
    const Array *array = program_array(program, table->name);
    isl_set *rows = isl_set_empty(isl_space_set_alloc(program->ctx, 0, levels));
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses) {
            if (access->array != array)
                continue;
            g_autoptr(isl_set) own = isl_set_reset_tuple_id(
                isl_map_range(keep_outputs(copy(access->relation), 0, levels)));
            if (holds(isl_set_is_bounded(own)))
                rows = isl_set_union(rows, copy(own));
        }
    return isl_set_coalesce(rows);
}

/* A pointer that the region never follows need not lead anywhere, so a deeper one may not exist. */
static Expr *row_condition(const Module *module, const Variable *table, const Stretch *stretch)
{
    const Program *program = module->program;
    const char *counters[MOST_TABLE_LEVELS];
    g_autoptr(isl_set) box = copy(program->context);
    for (unsigned k = 0; k < stretch->levels; k++) {
        g_autoptr(isl_set) values = subscript_values(program, table, k, false, NULL);
        counters[k] = stretch->rows[k].counter;
        g_autoptr(isl_pw_aff) counter = parameter_value(program->ctx, counters[k]);
        box = isl_set_intersect(box, isl_pw_aff_ge_set(copy(counter), end_of(values, false)));
        box = isl_set_intersect(box, isl_pw_aff_lt_set(copy(counter), end_of(values, true)));
    }
    g_autoptr(isl_set) touched = isl_set_params(
        set_bind(rows_touched(program, table, stretch->levels), counters, stretch->levels));
    return holds(isl_set_is_subset(box, touched))
               ? NULL
               : module_widened(module, program->context, expr_from_set(copy(touched), box));
}

/* What is touched behind the pointers at one level of a table. */
static Stretch rows_of(const Module *module, const Variable *table, unsigned levels)
{
    static const char *const stems[MOST_TABLE_LEVELS] = {"k", "l", "m"};
    Stretch stretch = {.pointer = expr_name(table->spelling),
                       .first = subscript_end(module, table, levels, false),
                       .end = subscript_end(module, table, levels, true),
                       .levels = levels};
    for (unsigned k = 0; k < levels; k++)
        stretch.rows[k] =
            (RowRange){module_fresh_name(module, NULL, g_intern_string(stems[k])),
                       row_end(module, table, k, false), row_end(module, table, k, true)};
    stretch.condition = levels > 1 ? row_condition(module, table, &stretch) : NULL;
    return stretch;
}

static void add_stretches(const Module *module, GArray *stretches, GHashTable *seen,
                          size_t position, Coverage coverage)
{
    const Variable *variable = variable_at(module, position);
    if (!g_hash_table_add(seen, hash_key(hash_mix(position + 1, coverage))))
        return;
    const bool is_pointer = variable->dimensions->len > 0 && !variable->is_array;
    Stretch own = stretch_of(module, variable, coverage);
    own.is_written = variable->is_written && coverage != COVERAGE_ROWS &&
                     !(is_pointer && coverage == COVERAGE_VARIABLE);
    g_array_append_val(stretches, own);
    const guint count = coverage == COVERAGE_ROWS ? variable->dimensions->len : 0;
    g_assert(count <= MOST_TABLE_LEVELS + 1);
    for (unsigned levels = 1; levels < count; levels++) {
        Stretch rows = rows_of(module, variable, levels);
        rows.is_written = variable->is_written && levels + 1 == count;
        g_array_append_val(stretches, rows);
    }
}

/* One side of an Overlap. */
typedef struct {
    size_t position;
    Coverage coverage;
    Stretch stretch;
    GPtrArray *partners; /* The sides that it has yet to be tested against. */
} Side;

static void side_free(Side *side)
{
    stretch_clear(&side->stretch);
    g_ptr_array_unref(side->partners);
    g_free(side);
}

static Side *side_of(const Module *module, GPtrArray *sides, size_t position, Coverage coverage)
{
    FOR_EACH (Side, side, sides)
        if (side->position == position && side->coverage == coverage)
            return side;
    const Side side = {position, coverage,
                       stretch_of(module, variable_at(module, position), coverage),
                       g_ptr_array_new()};
    g_ptr_array_add(sides, g_memdup2(&side, sizeof side));
    return sides->pdata[sides->len - 1];
}

/* Each stretch gives three operands. */
static Expr *call_on(Operator op, const Stretch *first, const Stretch *second)
{
    Expr *call = expr_new(EXPR_CALL, NULL, second ? 6 : 3);
    call->op = op;
    for (unsigned k = 0; k < call->count; k += 3) {
        const Stretch *stretch = k ? second : first;
        call->operands[k] = expr_ref(stretch->pointer);
        call->operands[k + 1] = expr_ref(stretch->first);
        call->operands[k + 2] = expr_ref(stretch->end);
    }
    return call;
}

static void part(Side *first, Side *second)
{
    g_ptr_array_remove(first->partners, second);
    g_ptr_array_remove(second->partners, first);
}

/* Tests the side against all its partners, and with it each of those that is a partner of all. */
static Expr *all_apart(Side *leader)
{
    g_autoptr(GPtrArray) sides = g_ptr_array_copy(leader->partners, NULL, NULL);
    g_ptr_array_insert(sides, 0, leader);
    guint leaders = 0;
    for (guint k = 0; k < sides->len; k++) {
        Side *side = sides->pdata[k];
        bool meets_all = true;
        FOR_EACH (const Side, other, sides)
            meets_all &= other == side || g_ptr_array_find(side->partners, other, NULL);
        if (meets_all)
            g_ptr_array_insert(sides, (gint)leaders++, g_ptr_array_steal_index(sides, k));
    }
    Expr *test = expr_new(EXPR_CALL, NULL, sides->len + 1);
    test->op = OP_APART;
    test->operands[0] = expr_number(leaders);
    for (guint k = 0; k < sides->len; k++) {
        test->operands[k + 1] = call_on(OP_SPAN, &((Side *)sides->pdata[k])->stretch, NULL);
        for (guint other = 0; other < MIN(k, leaders); other++)
            part(sides->pdata[k], sides->pdata[other]);
    }
    return test;
}

static void add_pair_tests(GPtrArray *conditions, const GPtrArray *sides)
{
    for (;;) {
        Side *most = NULL;
        FOR_EACH (Side, side, sides)
            if (side->partners->len > (most ? most->partners->len : 0))
                most = side;
        if (!most)
            return;
        if (most->partners->len >= FEW_PAIRS) {
            g_ptr_array_add(conditions, all_apart(most));
            continue;
        }
        Side *other = most->partners->pdata[0];
        g_ptr_array_add(conditions, call_on(OP_DISJOINT, &most->stretch, &other->stretch));
        part(most, other);
    }
}

static void add_overlap_tests(const Module *module, RunTests *tests)
{
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    g_autoptr(GPtrArray) sides = list_of(side_free);
    FOR_ITEMS (const Overlap, overlap, module->program->environment->overlaps) {
        if (overlap->first_coverage == COVERAGE_ROWS || overlap->second_coverage == COVERAGE_ROWS) {
            add_stretches(module, tests->stretches, seen, overlap->first, overlap->first_coverage);
            add_stretches(module, tests->stretches, seen, overlap->second,
                          overlap->second_coverage);
            continue;
        }
        Side *first = side_of(module, sides, overlap->first, overlap->first_coverage);
        Side *second = side_of(module, sides, overlap->second, overlap->second_coverage);
        if (g_ptr_array_find(first->partners, second, NULL))
            continue;
        g_ptr_array_add(first->partners, second);
        g_ptr_array_add(second->partners, first);
    }
    add_pair_tests(tests->conditions, sides);
}

/* Adds the test for a set of parameter values, and gives what is known after it. */
static isl_set *add_test(const Module *module, RunTests *tests, isl_set *wanted,
                         TAKE isl_set *known)
{
    if (holds(isl_set_is_subset(known, wanted)))
        return known;
    isl_set *premise = simplest_premise(module->program, wanted, known);
    g_ptr_array_add(tests->conditions,
                    module_widened(module, known, expr_from_set(copy(premise), known)));
    return isl_set_intersect(known, premise);
}

static bool note_context(const Place *place, void *data)
{
    isl_set **stated = data;
    if (place->node->kind == NODE_CONTEXT)
        *stated = isl_set_intersect(*stated, isl_set_params(copy(place->node->formula->set)));
    return true;
}

RunTests run_tests_of(const Module *module, const Node *tree)
{
    const Environment *environment = module->program->environment;
    RunTests tests = {list_of(expr_unref), array_of(sizeof(Stretch), stretch_clear)};
    FOR_EACH (const Expr, condition, environment->conditions)
        g_ptr_array_add(tests.conditions, expr_ref(condition));
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(isl_set) assumed = copy(module->program->context);
    place_walk(root, HAS_CONTEXT, note_context, &assumed);
    isl_set *known =
        add_test(module, &tests, environment->limits, copy(environment->representable));
    isl_set_free(add_test(module, &tests, assumed, known));
    add_overlap_tests(module, &tests);
    return tests;
}

/* The threads of a team store to a variable that they share only once. */
static bool is_shared_in_team(const Module *module, const Expr *name)
{
    FOR_ITEMS (const Variable, variable, module->program->environment->variables)
        if (variable->spelling == name->text)
            return module_is_in_team(module) && !variable->is_private;
    return false;
}

GPtrArray *epilogue_of(const Module *module, bool is_serial)
{
    const Environment *environment = module->program->environment;
    isl_set *context = module->program->context;
    GPtrArray *body = stmts_new();
    FOR_EACH (const Expr, update,
              is_serial ? environment->serial_epilogue : environment->epilogue) {
        g_autoptr(Expr) condition = module_widened(module, context, expr_ref(update->operands[0]));
        if (condition->kind == EXPR_NUMBER && !condition->number)
            continue;
        Stmt *store = stmt_store(0, expr_ref(update->operands[1]),
                                 module_widened(module, context, expr_ref(update->operands[2])));
        store->condition = condition->kind == EXPR_NUMBER ? NULL : expr_ref(condition);
        store->op = operator_of_assignment(update->op);
        Stmt *single = !is_serial && is_shared_in_team(module, store->target)
                           ? stmt_construct(CONSTRUCT_SINGLE, 0)
                           : NULL;
        if (single)
            g_ptr_array_add(single->body, store);
        g_ptr_array_add(body, single ? single : store);
    }
    return body;
}
