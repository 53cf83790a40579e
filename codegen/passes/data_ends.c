/* A `while` loop comes from pet as a loop without an end, in which every statement waits for a
 * test. Its latch is `if (the last test passed) test[t] = ...; else test[t] = failed;`. Once the
 * latch's condition is false it stays so, and if nothing else runs then, it is the loop's
 * condition. */
#include "codegen/passes/data_guards.h"

#include "ir/evaluate.h"
#include "ir/linear.h"

typedef struct {
    const Program *program;
    GHashTable *used; /* The statements in loops that have been given an end. */
    GError **error;
} Ender;

/* The element that a latch sets, or NULL for any other statement. */
static Expr *latch_element(const Stmt *guard, long *failed)
{
    const Stmt *fallback =
        is_data_guard(guard) && guard->otherwise ? guard->otherwise->pdata[0] : NULL;
    g_autoptr(Expr) element = fallback ? assigned_element(fallback) : NULL;
    if (!element || !expr_evaluate(fallback->syntax->operands[1], NULL, NULL, failed) ||
        element->kind != EXPR_SUBSCRIPT || !mentions_array(guard->condition, array_under(element)))
        return NULL;
    return g_steal_pointer(&element);
}

static bool has_tests_of(const Expr *condition, const Expr *other)
{
    g_autoptr(GPtrArray) tests = g_ptr_array_new();
    expr_flatten(other, OP_AND, tests);
    FOR_EACH (const Expr, test, tests)
        if (!expr_requires(condition, test))
            return false;
    return true;
}

/* What is known in an iteration in which nothing should run. */
typedef struct {
    const Expr *false_condition;
    const Expr *element; /* It has the value `failed`. NULL before the latch. */
    long failed;
} Ending;

static bool fails_by_element(const Expr *condition, const Ending *ending)
{
    g_autoptr(GPtrArray) tests = g_ptr_array_new();
    expr_flatten(condition, OP_AND, tests);
    long result = 0;
    FOR_EACH (const Expr, test, tests)
        if (ending->element && expr_is_comparison(test) && test->operands[1]->kind == EXPR_NUMBER &&
            expr_equal(test->operands[0], ending->element) &&
            operator_apply(test->op, ending->failed, test->operands[1]->number, &result) && !result)
            return true;
    return false;
}

static bool are_idle(const GPtrArray *body, const Ending *ending);

static bool is_idle(const Stmt *stmt, const Ending *ending)
{
    if (!is_data_guard(stmt))
        return stmt->kind != STMT_INSTANCE && stmt->kind != STMT_STORE &&
               are_idle(stmt->body, ending) && are_idle(stmt->otherwise, ending);
    long failed = 0;
    g_autoptr(Expr) latched = latch_element(stmt, &failed);
    return (latched || !stmt->otherwise) &&
           (has_tests_of(stmt->condition, ending->false_condition) ||
            fails_by_element(stmt->condition, ending));
}

static bool are_idle(const GPtrArray *body, const Ending *ending)
{
    for (guint k = 0; body && k < body->len; k++)
        if (!is_idle(body->pdata[k], ending))
            return false;
    return true;
}

static bool is_ended_by(const Stmt *loop, const Stmt *latch)
{
    Ending ending = {.false_condition = latch->condition};
    g_autoptr(Expr) element = latch_element(latch, &ending.failed);
    if (!element || !expr_mentions(element->operands[1], EXPR_COUNTER, loop->depth) ||
        expr_mentions(element->operands[0], EXPR_COUNTER, loop->depth))
        return false;
    FOR_EACH (const Stmt, stmt, loop->body) {
        if (!is_idle(stmt, &ending))
            return false;
        ending.element = stmt == latch ? element : ending.element;
    }
    return true;
}

static bool is_load(const Expr *expr, const void *program)
{
    return expr->kind == EXPR_NAME && program_array(program, expr->text);
}

static bool is_deeper_counter(const Expr *expr, const void *depth)
{
    return expr->kind == EXPR_COUNTER && expr->number > *(const unsigned *)depth;
}

/* Whether the test compares a counter with data, as `i < m` does where m is in memory. */
static bool bounds_counter(const Program *program, const Expr *test)
{
    g_autoptr(Expr) slack = expr_slack(test);
    if (!slack || !expr_any(test, is_load, program))
        return false;
    g_auto(Linear) sum = linear_of(slack);
    FOR_ITEMS (const Term, term, sum.terms)
        if (term->atom->kind == EXPR_COUNTER)
            return true;
    return false;
}

static bool is_bounded_by(const Program *program, const Stmt *loop, const Expr *test)
{
    g_autoptr(Expr) slack = bounds_counter(program, test) ? expr_slack(test) : NULL;
    long slope = 0;
    return slack && expr_slope(slack, EXPR_COUNTER, loop->depth, &slope) &&
           slope * loop->step->number < 0 && !expr_any(test, is_deeper_counter, &loop->depth) &&
           !may_change(loop, test) && are_idle(loop->body, &(Ending){.false_condition = test});
}

static bool note_first_guard(Stmt *stmt, void *first)
{
    *(const Stmt **)first = is_data_guard(stmt) ? stmt : NULL;
    return is_data_guard(stmt);
}

static Expr *bound_in_data(const Program *program, const Stmt *loop)
{
    const Stmt *guard = NULL;
    g_autoptr(GPtrArray) tests = g_ptr_array_new();
    if (stmts_any(loop->body, note_first_guard, (void *)&guard))
        expr_flatten(guard->condition, OP_AND, tests);
    FOR_EACH (const Expr, test, tests)
        if (is_bounded_by(program, loop, test))
            return expr_ref(test);
    return NULL;
}

static bool reads_array(Stmt *stmt, void *array)
{
    return (stmt->condition && mentions_array(stmt->condition, array)) ||
           (stmt->syntax && mentions_array(stmt->syntax, array));
}

/* Whether it is a latch whose later tests, which ending the loop leaves unset, `later` reads. */
static bool is_read_by(Stmt *stmt, void *later)
{
    long failed = 0;
    g_autoptr(Expr) element = latch_element(stmt, &failed);
    return element && stmts_any(later, reads_array, (void *)array_under(element));
}

static bool has_endless_iterator(const Program *program, const Statement *statement)
{
    const Piece *domain = formula_piece(program->original->formula, statement->tuple);
    if (!domain || statement->arity == 0)
        return false;
    isl_set *values = domain->instances;
    const unsigned position = statement->arity - 1;
    return !holds(isl_set_dim_has_upper_bound(values, isl_dim_set, position)) ||
           !holds(isl_set_dim_has_lower_bound(values, isl_dim_set, position));
}

/* Whether the source ends a loop here that the code does not. */
static bool awaits_end(Stmt *stmt, void *data)
{
    const Ender *ender = data;
    if (!is_data_guard(stmt) || g_hash_table_contains(ender->used, stmt) ||
        !has_endless_iterator(ender->program, stmt->source))
        return false;
    long failed = 0;
    g_autoptr(Expr) element = latch_element(stmt, &failed);
    g_autoptr(GPtrArray) tests = g_ptr_array_new();
    expr_flatten(stmt->condition, OP_AND, tests);
    FOR_EACH (const Expr, test, tests)
        if (bounds_counter(ender->program, test))
            return true;
    return element;
}

static bool note_used(Stmt *stmt, void *used)
{
    g_hash_table_add(used, stmt);
    return false;
}

/* Takes out of the guards in a loop's body the tests that its condition has just made. */
static void drop_known_tests(Stmt *loop)
{
    g_autoptr(GPtrArray) old = g_steal_pointer(&loop->body);
    loop->body = stmts_new();
    for (guint k = 0; k < old->len; k++) {
        Stmt *stmt = old->pdata[k];
        if (is_data_guard(stmt) && !may_change(loop, loop->condition)) {
            g_autoptr(Expr) whole = g_steal_pointer(&stmt->condition);
            g_autoptr(GPtrArray) tests = g_ptr_array_new();
            expr_flatten(whole, OP_AND, tests);
            FOR_EACH (const Expr, test, tests)
                if (!expr_requires(loop->condition, test))
                    stmt->condition = expr_join(OP_AND, stmt->condition, expr_ref(test));
        }
        if (is_data_guard(stmt) && !stmt->condition)
            g_ptr_array_extend_and_steal(loop->body, g_steal_pointer(&stmt->body));
        else
            g_ptr_array_add(loop->body, g_steal_pointer(&old->pdata[k]));
    }
}

static bool end_loop(Ender *ender, Stmt *loop, GPtrArray *later)
{
    g_autoptr(Expr) condition = bound_in_data(ender->program, loop);
    FOR_EACH (const Stmt, stmt, loop->body)
        if (!condition && is_ended_by(loop, stmt))
            condition = expr_ref(stmt->condition);
    if (condition && !stmts_any(loop->body, is_read_by, later)) {
        expr_unref(loop->condition);
        loop->condition = g_steal_pointer(&condition);
        drop_known_tests(loop);
        stmts_any(loop->body, note_used, ender->used);
    }
    return !stmts_any(loop->body, awaits_end, ender) ||
           fail_as(ender->error, ERROR_NO_CODE,
                   "data ends a loop of this program, and in this order no condition could end it; "
                   "`code --calls` shows the loops");
}

/* `later` has, borrowed, the statements that follow the body. */
static bool end_all(Ender *ender, GPtrArray *body, GPtrArray *later)
{
    const guint outside = later->len;
    for (guint k = body ? body->len : 0; k-- > 0; g_ptr_array_add(later, body->pdata[k])) {
        Stmt *stmt = body->pdata[k];
        if (!end_all(ender, stmt->body, later) || !end_all(ender, stmt->otherwise, later) ||
            (stmt->kind == STMT_FOR && stmt->condition->kind == EXPR_NUMBER &&
             !end_loop(ender, stmt, later)))
            return false;
    }
    g_ptr_array_set_size(later, (gint)outside);
    return true;
}

bool end_loops(const Program *program, GPtrArray *body, GError **error)
{
    g_autoptr(GHashTable) used = pointer_table(NULL);
    g_autoptr(GPtrArray) later = g_ptr_array_new();
    return end_all(&(Ender){program, used, error}, body, later);
}
