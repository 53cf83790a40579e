#include "codegen/passes/conditions.h"

#include "ir/affine.h"
#include "ir/linear.h"
#include "tree/reach.h"

static void stretch_clear(gpointer data)
{
    const Stretch *stretch = data;
    Expr *const parts[] = {stretch->pointer, stretch->first, stretch->end, stretch->first_row,
                           stretch->end_row};
    for (size_t k = 0; k < G_N_ELEMENTS(parts); k++)
        expr_unref(parts[k]);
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
    return module_widened(module, module->program->context, variable_reach(module->program, variable, position, upper));
}

/* An end of the rows that a table has for certain, or 0 where none is touched. */
static Expr *row_end(const Module *module, const Variable *table, bool upper)
{
    isl_set *context = module->program->context;
    g_autoptr(isl_set) rows = subscript_values(module->program, table, 0, false, NULL);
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
    Expr *name = expr_name(variable->spelling);
    if (coverage == COVERAGE_VARIABLE)
        return (Stretch){.pointer = expr_prefix(OP_ADDRESS, name),
                         .first = expr_number(0),
                         .end = expr_number(1)};
    if (coverage == COVERAGE_POINTER)
        return (Stretch){
            .pointer = expr_cast(bytes, name), .first = expr_number(-1), .end = expr_number(1)};
    return (Stretch){.pointer = name,
                     .first = subscript_end(module, variable, 0, false),
                     .end = subscript_end(module, variable, 0, true)};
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
    if (coverage != COVERAGE_ROWS)
        return;
    const Stretch rows = {.pointer = expr_name(variable->spelling),
                          .first = subscript_end(module, variable, 1, false),
                          .end = subscript_end(module, variable, 1, true),
                          .first_row = row_end(module, variable, false),
                          .end_row = row_end(module, variable, true),
                          .is_written = variable->is_written};
    g_array_append_val(stretches, rows);
}

static Expr *disjoint(TAKE Stretch first, TAKE Stretch second)
{
    Expr *const operands[] = {first.pointer,  first.first,  first.end,
                              second.pointer, second.first, second.end};
    Expr *test = expr_new(EXPR_CALL, NULL, G_N_ELEMENTS(operands));
    test->op = OP_DISJOINT;
    memcpy(test->operands, operands, sizeof operands);
    return test;
}

static void add_overlap_tests(const Module *module, RunTests *tests)
{
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    FOR_ITEMS (const Overlap, overlap, module->program->environment->overlaps) {
        if (overlap->first_coverage == COVERAGE_ROWS || overlap->second_coverage == COVERAGE_ROWS) {
            add_stretches(module, tests->stretches, seen, overlap->first, overlap->first_coverage);
            add_stretches(module, tests->stretches, seen, overlap->second,
                          overlap->second_coverage);
            continue;
        }
        g_ptr_array_add(tests->conditions,
                        disjoint(stretch_of(module, variable_at(module, overlap->first),
                                            overlap->first_coverage),
                                 stretch_of(module, variable_at(module, overlap->second),
                                            overlap->second_coverage)));
    }
}

/* Adds the test for a set of parameter values, and gives what is known after it. */
static isl_set *add_test(const Module *module, RunTests *tests, isl_set *wanted,
                         TAKE isl_set *known)
{
    if (!holds(isl_set_is_subset(known, wanted)))
        g_ptr_array_add(tests->conditions,
                        module_widened(module, known, expr_from_set(copy(wanted), known)));
    return isl_set_intersect(known, copy(wanted));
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
