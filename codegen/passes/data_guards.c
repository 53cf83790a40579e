#include "codegen/passes/data_guards.h"

#include "ir/evaluate.h"
#include "ir/linear.h"

const char *array_under(const Expr *element)
{
    while (element->kind == EXPR_SUBSCRIPT || element->kind == EXPR_MEMBER)
        element = element->operands[0];
    return element->kind == EXPR_NAME ? element->text : NULL;
}

static bool is_name(const Expr *expr, const void *name)
{
    return expr->kind == EXPR_NAME && expr->text == name;
}

bool mentions_array(const Expr *expr, const char *array)
{
    return expr_any(expr, is_name, array);
}

static Expr *over_counters(const Stmt *instance, const Expr *syntax)
{
    return expr_simplify(expr_substitute(syntax, EXPR_ITERATOR,
                                         (Expr *const *)instance->arguments->pdata,
                                         instance->arguments->len));
}

Expr *assigned_element(const Stmt *instance)
{
    const bool assigns = instance->syntax && instance->syntax->op == OP_ASSIGN;
    return assigns ? over_counters(instance, instance->syntax->operands[0]) : NULL;
}

static bool are_distinct(const Expr *first, const Expr *second)
{
    long difference = 0;
    if (first->kind != EXPR_SUBSCRIPT || second->kind != EXPR_SUBSCRIPT)
        return false;
    return (expr_difference(first->operands[1], second->operands[1], &difference) && difference) ||
           are_distinct(first->operands[0], second->operands[0]);
}

/* `element` is what is written of the array, or NULL if that may be anything. */
static bool may_read(const Expr *expr, const char *array, const Expr *element)
{
    if (element && array_under(expr) == array && are_distinct(expr, element)) {
        for (; expr->kind == EXPR_SUBSCRIPT; expr = expr->operands[0])
            if (may_read(expr->operands[1], array, element))
                return true;
        return false;
    }
    for (unsigned k = 0; k < expr->count; k++)
        if (may_read(expr->operands[k], array, element))
            return true;
    return is_name(expr, array);
}

static bool writes_to(Stmt *stmt, void *condition)
{
    const Statement *statement = stmt->kind == STMT_INSTANCE ? stmt->source : NULL;
    if (!statement)
        return stmt->kind == STMT_INSTANCE || stmt->kind == STMT_STORE;
    size_t writes = 0;
    FOR_ITEMS (const Access, access, statement->accesses)
        writes += access->writes;
    g_autoptr(Expr) element = writes == 1 ? assigned_element(stmt) : NULL;
    FOR_ITEMS (const Access, access, statement->accesses)
        if (access->writes && may_read(condition, access->array->spelling, element))
            return true;
    return false;
}

bool may_change(const Stmt *stmt, const Expr *condition)
{
    return stmts_any(stmt->body, writes_to, (void *)condition) ||
           stmts_any(stmt->otherwise, writes_to, (void *)condition);
}

/* Anything but integer arithmetic on variables and elements. */
static bool is_impure(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    switch (expr->kind) {
    case EXPR_NUMBER:
    case EXPR_NAME:
    case EXPR_ITERATOR:
    case EXPR_SUBSCRIPT:
    case EXPR_MEMBER:
    case EXPR_CHOICE:
        return false;
    case EXPR_PREFIX:
    case EXPR_BINARY:
    case EXPR_CALL:
        return expr->op == OP_NONE || expr_is_assignment(expr) || expr_is_step(expr);
    default:
        return true;
    }
}

/* An instance that runs only a part of the statement. */
static Stmt *part_of(const Stmt *instance, const Expr *syntax)
{
    Stmt *part = g_memdup2(instance, sizeof *instance);
    part->syntax = expr_ref(syntax);
    part->is_compound = syntax->kind >= EXPR_BLOCK;
    part->arguments = list_of(expr_unref);
    FOR_EACH (const Expr, argument, instance->arguments)
        g_ptr_array_add(part->arguments, expr_ref(argument));
    part->operands = operands_new();
    g_array_append_vals(part->operands, instance->operands->data, instance->operands->len);
    FOR_ITEMS (Operand, operand, part->operands)
        expr_ref(operand->place);
    return part;
}

static GPtrArray *body_of(TAKE Stmt *only)
{
    GPtrArray *body = stmts_new();
    g_ptr_array_add(body, only);
    return body;
}

static Stmt *guard_like(const Stmt *model, TAKE Expr *condition, TAKE GPtrArray *body)
{
    Stmt *guard = stmt_new(STMT_IF, model->origin);
    guard->source = model->source;
    guard->roles = model->roles;
    guard->condition = condition;
    guard->body = body;
    return guard;
}

static GPtrArray *tests_of(const Expr *condition)
{
    GPtrArray *tests = g_ptr_array_new();
    expr_flatten(condition, OP_AND, tests);
    return tests;
}

static Stmt *lifted(const Stmt *instance)
{
    const Expr *syntax = instance->syntax;
    g_autoptr(Expr) whole = over_counters(instance, syntax->operands[0]);
    g_autoptr(GPtrArray) tests = tests_of(whole);
    Expr *condition = NULL;
    long value = 0;
    FOR_EACH (const Expr, test, tests)
        if (!expr_evaluate(test, NULL, NULL, &value) || !value)
            condition = expr_join(OP_AND, condition, expr_ref(test));
    Stmt *then = part_of(instance, syntax->operands[1]);
    if (!condition)
        return then;
    Stmt *guard = guard_like(instance, condition, body_of(then));
    if (syntax->count == 3)
        guard->otherwise = body_of(part_of(instance, syntax->operands[2]));
    return guard;
}

static void lift_guards(GPtrArray *body)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        lift_guards(stmt->body);
        lift_guards(stmt->otherwise);
        if (stmt->kind != STMT_INSTANCE || !stmt->syntax || stmt->syntax->kind != EXPR_IF ||
            stmt->condition || expr_any(stmt->syntax->operands[0], is_impure, NULL))
            continue;
        body->pdata[k] = lifted(stmt);
        stmt_free(stmt);
    }
}

/* Only first tests are shared, since a later one may rely on those before it. */
static const Expr *first_test(const Stmt *guard)
{
    const Expr *test = guard->condition;
    while (test->op == OP_AND)
        test = test->operands[0];
    return test;
}

static guint run_end(const GPtrArray *body, guint start)
{
    const Expr *test = first_test(body->pdata[start]);
    guint end = start + 1;
    while (end < body->len && is_data_guard(body->pdata[end]) &&
           expr_equal(first_test(body->pdata[end]), test) &&
           !may_change(body->pdata[end - 1], test))
        end++;
    return end;
}

/* Moves a guard into the one that has its first test. Its `else` also runs where that fails. */
static void move_into(Stmt *shared, TAKE Stmt *guard)
{
    for (guint k = 0; guard->otherwise && k < guard->otherwise->len; k++) {
        const Stmt *instance = guard->otherwise->pdata[k];
        shared->otherwise = shared->otherwise ? shared->otherwise : stmts_new();
        g_ptr_array_add(shared->otherwise, part_of(instance, instance->syntax));
    }
    g_autoptr(Expr) whole = g_steal_pointer(&guard->condition);
    g_autoptr(GPtrArray) tests = tests_of(whole);
    for (guint k = 1; k < tests->len; k++)
        guard->condition = expr_join(OP_AND, guard->condition, expr_ref(tests->pdata[k]));
    if (guard->condition) {
        g_ptr_array_add(shared->body, guard);
    } else {
        g_ptr_array_extend_and_steal(shared->body, g_steal_pointer(&guard->body));
        stmt_free(guard);
    }
}

static GPtrArray *nested(TAKE GPtrArray *body)
{
    g_autoptr(GPtrArray) old = body;
    GPtrArray *result = old ? stmts_new() : NULL;
    for (guint start = 0, end; old && start < old->len; start = end) {
        Stmt *stmt = old->pdata[start];
        end = is_data_guard(stmt) ? run_end(old, start) : start + 1;
        if (end == start + 1) {
            old->pdata[start] = NULL;
        } else {
            stmt = guard_like(stmt, expr_ref(first_test(stmt)), stmts_new());
            for (guint k = start; k < end; k++)
                move_into(stmt, g_steal_pointer(&old->pdata[k]));
        }
        stmt->body = nested(stmt->body);
        stmt->otherwise = nested(stmt->otherwise);
        g_ptr_array_add(result, stmt);
    }
    return result;
}

bool pass_data_guards(Module *module, GError **error)
{
    if (module->program->environment || module->as_calls)
        return true;
    lift_guards(module->body);
    if (!end_loops(module->program, module->body, error))
        return false;
    module->body = nested(module->body);
    return true;
}
