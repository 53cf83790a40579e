/* Tests that the tree does not know of: the conditions of statements on their iterators, and their
 * guards on flags. Neighbours share one test, and a test leaves the loops that do not change it. */
#include "codegen/passes/sharing.h"

#include "ir/linear.h"

/* Marks the tests that this file has made. */
static const char OWN = 0;

static bool is_own_test(const Stmt *stmt)
{
    return stmt->kind == STMT_IF && stmt->text == &OWN;
}

static Stmt *under_test(TAKE Expr *condition, TAKE Stmt *stmt)
{
    Stmt *test = stmt_block(STMT_IF, stmt->origin);
    test->condition = condition;
    test->text = &OWN;
    test->roles = stmt->roles;
    g_ptr_array_add(test->body, stmt);
    return test;
}

static bool is_object(const Expr *expr, const void *object)
{
    return expr->kind == EXPR_ELEMENT && expr->object == object;
}

static bool changes(Stmt *stmt, void *condition)
{
    for (guint k = 0; stmt->operands && k < stmt->operands->len; k++) {
        const Operand *operand = &g_array_index(stmt->operands, Operand, k);
        if (operand->writes && expr_any(condition, is_object, operand->place->object))
            return true;
    }
    const Object *set = stmt->target ? stmt->target->object : stmt->object;
    return set && expr_any(condition, is_object, set);
}

static bool is_array_element(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_ELEMENT && expr->count > 0;
}

static bool is_element(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_ELEMENT;
}

/* An element of an array of flags need not exist for a loop that has no iterations. */
static bool can_leave(Stmt *around, const Expr *condition)
{
    if (around->step && expr_mentions(condition, EXPR_COUNTER, around->depth))
        return false;
    return !expr_any(condition, is_element, NULL) ||
           (!expr_any(condition, is_array_element, NULL) && !around->is_collapsed &&
            !is_thread_loop(around, NULL) && !stmt_any(around, changes, (void *)condition));
}

/* Turns `(counter + e) % d == 0` into a step of d from the first value that passes. */
static bool fold_into_step(Stmt *loop, const Expr *condition)
{
    const Expr *remainder = condition->op == OP_EQUAL && expr_is_number(condition->operands[1], 0)
                                ? expr_bare(condition->operands[0])
                                : NULL;
    long slope = 0;
    if (loop->kind != STMT_FOR || !loop->value || !remainder || remainder->op != OP_REMAINDER ||
        !expr_is_number(loop->step, 1) ||
        expr_mentions(remainder->operands[1], EXPR_COUNTER, loop->depth) ||
        !expr_slope(remainder->operands[0], EXPR_COUNTER, loop->depth, &slope) || labs(slope) != 1)
        return false;
    Expr *values[COUNTER_COUNT] = {0};
    values[loop->depth] = loop->value;
    const Expr *step = remainder->operands[1];
    g_autoptr(Expr) at_start =
        expr_substitute(remainder->operands[0], EXPR_COUNTER, values, COUNTER_COUNT);
    g_autoptr(Expr) missing = expr_times(at_start, -slope);
    if (!expr_is_number(missing, 0)) {
        Expr *signed_part = expr_binary(OP_REMAINDER, expr_ref(missing), expr_ref(step));
        loop->value =
            expr_binary(OP_ADD, loop->value,
                        expr_binary(OP_REMAINDER, expr_binary(OP_ADD, signed_part, expr_ref(step)),
                                    expr_ref(step)));
    }
    expr_unref(loop->step);
    loop->step = expr_ref(step);
    return true;
}

/* Gives the loop or declaration, under as much of its body's only test as can go there. */
static Stmt *hoisted(TAKE Stmt *around)
{
    Stmt *test = around->body && around->body->len == 1 ? around->body->pdata[0] : NULL;
    if (!test || !is_own_test(test) || test->otherwise ||
        (around->kind != STMT_FOR && around->kind != STMT_DECLARE))
        return around;
    g_autoptr(Expr) condition = g_steal_pointer(&test->condition);
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    Expr *outside = NULL;
    expr_flatten(condition, OP_AND, parts);
    FOR_EACH (const Expr, part, parts) {
        if (can_leave(around, part))
            outside = expr_join(OP_AND, outside, expr_ref(part));
        else if (!fold_into_step(around, part))
            test->condition = expr_join(OP_AND, test->condition, expr_ref(part));
    }
    if (!test->condition) {
        GPtrArray *inside = g_steal_pointer(&test->body);
        g_ptr_array_unref(around->body);
        around->body = inside;
    }
    return outside ? under_test(outside, around) : around;
}

static bool is_opposite(const Expr *first, const Expr *second)
{
    return second->op == OP_NOT && expr_equal(first, second->operands[0]);
}

static void add_merging(GPtrArray *into, TAKE Stmt *stmt)
{
    Stmt *last = into->len ? into->pdata[into->len - 1] : NULL;
    if (!last || !is_own_test(last) || !is_own_test(stmt) || stmt->otherwise ||
        last->roles != stmt->roles || stmt_any(last, changes, last->condition)) {
        g_ptr_array_add(into, stmt);
        return;
    }
    GPtrArray **side = is_opposite(last->condition, stmt->condition) ? &last->otherwise : NULL;
    if (expr_equal(last->condition, stmt->condition) && !last->otherwise)
        side = &last->body;
    if (!side) {
        g_ptr_array_add(into, stmt);
        return;
    }
    *side = *side ? *side : stmts_new();
    g_ptr_array_extend_and_steal(*side, g_steal_pointer(&stmt->body));
    stmt_free(stmt);
}

/* Takes the test off a statement, and gives it; or gives NULL. */
typedef Expr *Detach(Stmt *stmt);

static GPtrArray *with_tests(TAKE GPtrArray *body, Detach *detach)
{
    g_autoptr(GPtrArray) old = body;
    GPtrArray *result = old ? stmts_new() : NULL;
    for (guint k = 0; old && k < old->len; k++) {
        Stmt *stmt = g_steal_pointer(&old->pdata[k]);
        stmt->body = with_tests(stmt->body, detach);
        stmt->otherwise = with_tests(stmt->otherwise, detach);
        Expr *test = stmt->kind == STMT_INSTANCE && stmt->syntax ? detach(stmt) : NULL;
        add_merging(result, test ? under_test(test, stmt) : hoisted(stmt));
    }
    return result;
}

static Expr *detach_condition(Stmt *instance)
{
    return instance->object ? NULL : g_steal_pointer(&instance->condition);
}

static Expr *as_place(const Expr *expr, void *instance)
{
    return expr->access ? expr_ref(stmt_operand(instance, expr)->place) : NULL;
}

static Expr *detach_guard(Stmt *instance)
{
    const Statement *statement = instance->source;
    if (instance->lane_guard)
        return g_steal_pointer(&instance->lane_guard);
    if (!statement->is_guarded || instance->lanes || instance->syntax != statement->body)
        return NULL;
    instance->is_unguarded = true;
    return expr_map(statement->body->operands[0], as_place, instance);
}

static bool has_condition(Stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_INSTANCE && stmt->condition;
}

static bool has_guard(Stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->syntax && ((const Statement *)stmt->source)->is_guarded;
}

static bool unmark(Stmt *stmt, G_GNUC_UNUSED void *data)
{
    stmt->text = is_own_test(stmt) ? NULL : stmt->text;
    return false;
}

void pass_hoist_conditions(Module *module)
{
    if (!stmts_any(module->body, has_condition, NULL))
        return;
    module->body = with_tests(module->body, detach_condition);
    stmts_any(module->body, unmark, NULL);
}

void pass_hoist_guards(Module *module)
{
    if (!module->program->environment || !stmts_any(module->body, has_guard, NULL))
        return;
    module->body = with_tests(module->body, detach_guard);
    stmts_any(module->body, unmark, NULL);
}
