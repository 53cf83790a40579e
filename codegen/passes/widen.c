/* Interval arithmetic on index expressions. It gives each one the type int or long, and removes the
 * tests whose results it knows, since compilers warn of those. */
#include "codegen/passes/module.h"

#include "base/sets.h"
#include "ir/evaluate.h"
#include "ir/linear.h"

#include <math.h>

/* A parameter without a type is taken to be of an ordinary size. */
static const double ORDINARY = 1 << 20;

typedef struct {
    double low, high;
    bool is_long; /* C computes it as a long. */
} Range;

typedef struct {
    const Module *module;
    isl_set *facts;
    GHashTable *parameters; /* Their ranges, by name. */
    Object *counters[COUNTER_COUNT];
    Range ranges[COUNTER_COUNT];
} Widener;

static const Range ANYTHING = {-INFINITY, INFINITY, true};

static Expr *widened(Widener *widener, const Expr *expr, Range *range);

static bool fits_int(Range range)
{
    return range.low >= INT_MIN && range.high <= INT_MAX;
}

static Expr *as_long(TAKE Expr *expr)
{
    if (expr->kind != EXPR_NUMBER)
        return expr_cast(LONG_TYPE, expr);
    g_autofree char *text = g_strdup_printf("%ldL", expr->number);
    expr_unref(expr);
    Expr *literal = expr_new(EXPR_LITERAL, text, 0);
    literal->type = LONG_TYPE;
    return literal;
}

static Range range_of_parameter(Widener *widener, const Parameter *parameter)
{
    if (!parameter || !parameter->type.bytes)
        return (Range){-ORDINARY, ORDINARY, false};
    Range *range = g_hash_table_lookup(widener->parameters, parameter->name);
    if (range)
        return *range;
    g_autoptr(isl_set) values = set_unbind(copy(widener->facts), &parameter->name, 1);
    long low = 0;
    long high = 0;
    range = g_new(Range, 1);
    *range = (Range){value_as_long(set_least(copy(values), 0), &low) ? (double)low : -INFINITY,
                     value_as_long(set_greatest(copy(values), 0), &high) ? (double)high : INFINITY,
                     parameter->type.bytes + (parameter->type.kind == TYPE_UNSIGNED) > sizeof(int)};
    g_hash_table_insert(widener->parameters, (gpointer)parameter->name, range);
    return *range;
}

static Expr *widened_parameter(Widener *widener, const Expr *expr, Range *range)
{
    const Parameter *parameter = program_parameter(widener->module->program, expr->text);
    *range = range_of_parameter(widener, parameter);
    Expr *name =
        expr_name(parameter && !widener->module->as_calls ? parameter->spelling : expr->text);
    return parameter && parameter->type.kind == TYPE_UNSIGNED && range->is_long ? as_long(name)
                                                                                : name;
}

static Range spanning(double a, double b, double c, double d)
{
    return (Range){fmin(fmin(a, b), fmin(c, d)), fmax(fmax(a, b), fmax(c, d)), false};
}

static Range range_after(const Expr *expr, const Range *operands)
{
    const Range left = operands[0];
    const Range right = operands[expr->count - 1];
    if (expr->kind == EXPR_CHOICE)
        return spanning(operands[1].low, operands[1].high, right.low, right.high);
    switch (expr->op) {
    case OP_NEGATE:
        return (Range){-left.high, -left.low, false};
    case OP_ADD:
        return (Range){left.low + right.low, left.high + right.high, false};
    case OP_SUBTRACT:
        return (Range){left.low - right.high, left.high - right.low, false};
    case OP_MULTIPLY:
        return spanning(left.low * right.low, left.low * right.high, left.high * right.low,
                        left.high * right.high);
    case OP_DIVIDE:
    case OP_FLOOR_DIVIDE:
        return (Range){floor(left.low / right.low), ceil(left.high / right.low), false};
    case OP_REMAINDER:
        return (Range){-right.high, right.high, false};
    case OP_MIN:
        return (Range){fmin(left.low, right.low), fmin(left.high, right.high), false};
    case OP_MAX:
        return (Range){fmax(left.low, right.low), fmax(left.high, right.high), false};
    default:
        return (Range){0, 1, false};
    }
}

static bool is_counter(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_COUNTER;
}

/* Only the ranges of typed parameters are facts. The others are just good enough to choose types.
 */
static bool has_certain_range(const Widener *widener, const Expr *expr)
{
    return widener->module->program->environment && !expr_any(expr, is_counter, NULL);
}

/* The range of the first operand less the second. */
static Range gap_between(const Widener *widener, const Expr *expr, const Range *operands)
{
    long gap = 0;
    if (expr_difference(expr->operands[0], expr->operands[1], &gap))
        return (Range){(double)gap, (double)gap, false};
    if (!has_certain_range(widener, expr))
        return ANYTHING;
    return (Range){operands[0].low - operands[1].high, operands[0].high - operands[1].low, false};
}

static bool compares(Operator op, long left, long right)
{
    long result = 0;
    return operator_apply(op, left, right, &result) && result;
}

/* The result of a comparison whose sides are so far apart, or NULL if it can have either. */
static Expr *comparison_result(Operator op, Range gap)
{
    const bool has_sign[] = {gap.low < 0, gap.low <= 0 && gap.high >= 0, gap.high > 0};
    bool can_be[2] = {false, false};
    for (long sign = -1; sign <= 1; sign++)
        can_be[compares(op, sign, 0)] |= has_sign[sign + 1];
    return can_be[0] == can_be[1] ? NULL : expr_number(can_be[1]);
}

/* Whether two comparisons of one thing with numbers never both have this result, as in
 * "i == 0 && i >= 2", which unrolling can leave. */
static bool exclude_each_other(Expr *const *tests, bool result)
{
    long limits[2];
    for (int k = 0; k < 2; k++) {
        if (!expr_is_comparison(tests[k]) || tests[k]->operands[1]->kind != EXPR_NUMBER ||
            labs(tests[k]->operands[1]->number) > INT_MAX)
            return false;
        limits[k] = tests[k]->operands[1]->number;
    }
    for (int k = 0; k < 2; k++)
        for (long value = limits[k] - 1; value <= limits[k] + 1; value++)
            if (compares(tests[0]->op, value, limits[0]) == result &&
                compares(tests[1]->op, value, limits[1]) == result)
                return false;
    return expr_equal(tests[0]->operands[0], tests[1]->operands[0]);
}

/* What is left of an operation whose result is known in part, or NULL. `typed` is the operation on
 * its widened operands. */
static Expr *decided(const Widener *widener, const Expr *expr, const Expr *typed,
                     const Range *operands)
{
    if (expr_is_comparison(expr))
        return comparison_result(expr->op, gap_between(widener, expr, operands));
    if (expr->op == OP_MIN || expr->op == OP_MAX) {
        const Range gap = gap_between(widener, expr, operands);
        const unsigned chosen = (gap.high <= 0) != (expr->op == OP_MIN);
        return gap.high <= 0 || gap.low >= 0 ? expr_ref(expr->operands[chosen]) : NULL;
    }
    if (expr->op == OP_FLOOR_DIVIDE && operands[0].low >= 0 && has_certain_range(widener, expr))
        return expr_binary(OP_DIVIDE, expr_ref(expr->operands[0]), expr_ref(expr->operands[1]));
    if (expr->kind == EXPR_CHOICE && typed->operands[0]->kind == EXPR_NUMBER)
        return expr_ref(expr->operands[typed->operands[0]->number ? 1 : 2]);
    const bool is_and = expr->op == OP_AND;
    if (!is_and && expr->op != OP_OR)
        return NULL;
    if (exclude_each_other(typed->operands, is_and))
        return expr_number(!is_and);
    for (unsigned k = 0; k < 2; k++)
        if (typed->operands[k]->kind == EXPR_NUMBER)
            return (typed->operands[k]->number != 0) == is_and ? expr_ref(expr->operands[1 - k])
                                                               : expr_number(!is_and);
    return NULL;
}

static Expr *widened_operation(Widener *widener, const Expr *expr, Range *range)
{
    Range operands[3] = {0};
    g_autoptr(Expr) result = expr_like(expr);
    bool is_long = false;
    for (unsigned k = 0; k < expr->count; k++) {
        result->operands[k] = widened(widener, expr->operands[k], &operands[k]);
        is_long |= operands[k].is_long && (k > 0 || expr->kind != EXPR_CHOICE);
    }
    g_autoptr(Expr) simpler = decided(widener, expr, result, operands);
    if (simpler)
        return widened(widener, simpler, range);
    *range = range_after(expr, operands);
    if (!is_long && !fits_int(*range) && expr->kind != EXPR_CHOICE) {
        const unsigned last = expr->count - 1;
        Expr **side = &result->operands[result->operands[last]->kind == EXPR_NUMBER ? last : 0];
        *side = as_long(*side);
        is_long = true;
    }
    range->is_long = is_long && !operator_tests(expr->op);
    return g_steal_pointer(&result);
}

/* A subscript that is in bounds cannot overflow in its last addition. */
static Expr *widened_subscript(Widener *widener, const Expr *subscript)
{
    const bool is_last_step = (subscript->op == OP_ADD || subscript->op == OP_SUBTRACT) &&
                              subscript->operands[0]->count == 0 &&
                              subscript->operands[1]->count == 0;
    if (!is_last_step)
        return widened(widener, subscript, &(Range){0});
    return expr_binary(subscript->op, widened(widener, subscript->operands[0], &(Range){0}),
                       widened(widener, subscript->operands[1], &(Range){0}));
}

static Expr *widened(Widener *widener, const Expr *expr, Range *range)
{
    expr = expr_bare(expr);
    Expr *result = NULL;
    const bool is_final =
        expr->op == OP_ANY || (expr->op == OP_SUBTRACT && expr->operands[1]->kind == EXPR_VECTOR);
    switch (is_final ? EXPR_LITERAL : expr->kind) {
    case EXPR_ELEMENT:
    case EXPR_VECTOR:
    case EXPR_VECTOR_AT:
        *range = ANYTHING;
        result = expr_like(expr);
        for (unsigned k = 0; k < expr->count; k++)
            result->operands[k] = widened_subscript(widener, expr->operands[k]);
        return result;
    case EXPR_NUMBER:
        *range = (Range){(double)expr->number, (double)expr->number, labs(expr->number) > INT_MAX};
        result = expr_like(expr);
        break;
    case EXPR_LITERAL:
        *range = ANYTHING;
        return expr_ref(expr);
    case EXPR_COUNTER:
        *range = widener->ranges[expr->number];
        return element_new(widener->counters[expr->number], NULL);
    case EXPR_NAME:
        result = widened_parameter(widener, expr, range);
        break;
    default:
        result = widened_operation(widener, expr, range);
    }
    result->type = range->is_long ? LONG_TYPE : INT_TYPE;
    return result;
}

static Expr *widened_whole(const Expr *expr, void *widener)
{
    return widened(widener, expr, &(Range){0});
}

static Range range_of(Widener *widener, const Expr *expr)
{
    Range range = ANYTHING;
    expr_unref(expr ? widened(widener, expr, &range) : NULL);
    return range;
}

/* An int must also hold the value that ends the loop. */
static void type_counter(Widener *widener, const Stmt *loop)
{
    const bool is_typed = widener->module->program->environment;
    const double step = range_of(widener, loop->step).high;
    Range range = range_of(widener, loop->value);
    bool fits = fits_int(range);
    if (loop->condition && step < 0) {
        range.low = range_of(widener, loop->condition->operands[1]).low;
        fits &= range.low + step >= INT_MIN;
    } else if (loop->condition) {
        g_autoptr(Expr) last = expr_last_value(loop->condition, loop->depth);
        range.high = last || is_typed ? range_of(widener, last).high : INT_MAX / 2;
        fits &= range.high + step <= INT_MAX;
    }
    if (!fits)
        loop->object->type = LONG_TYPE;
    range.is_long = loop->object->type.bytes > sizeof(int);
    widener->ranges[loop->depth] = range;
    widener->counters[loop->depth] = loop->object;
}

static void widen(Stmt *stmt, Widener *widener)
{
    if (stmt->step && stmt->value)
        type_counter(widener, stmt);
    if (stmt->lanes && stmt->kind == STMT_INSTANCE) {
        widener->counters[LANE] = widener->module->lane;
        widener->ranges[LANE] = (Range){0, stmt->lanes - 1, false};
    }
    if (stmt_declares(stmt, OBJECT_BUFFER)) {
        g_autoptr(GPtrArray) extents = stmt->object->extents;
        stmt->object->extents = list_of(expr_unref);
        FOR_EACH (const Expr, extent, extents)
            g_ptr_array_add(stmt->object->extents, widened_whole(extent, widener));
    }
    stmt_change(stmt, widened_whole, widener);
}

/* The range that a parameter had before a test narrowed it. */
typedef struct {
    Range *range;
    Range before;
} Narrowing;

/* Where an inequality holds, it bounds each parameter in it by the range of the rest. */
static void narrow_by(Widener *widener, const Expr *test, GArray *undo)
{
    const bool is_upper_bound = test->op == OP_LESS || test->op == OP_LESS_EQUAL;
    for (unsigned k = 0; k < 2 && test->op == OP_AND; k++)
        narrow_by(widener, test->operands[k], undo);
    if (is_upper_bound && test->operands[1]->op == OP_MIN)
        for (unsigned k = 0; k < 2; k++) {
            g_autoptr(Expr) part = expr_binary(test->op, expr_ref(test->operands[0]),
                                               expr_ref(test->operands[1]->operands[k]));
            narrow_by(widener, part, undo);
        }
    g_autoptr(Expr) slack = expr_slack(test);
    if (!slack)
        return;
    g_auto(Linear) sum = linear_of(slack);
    FOR_ITEMS (const Term, term, sum.terms) {
        const Parameter *parameter =
            term->atom->kind == EXPR_NAME && term->factor == 1
                ? program_parameter(widener->module->program, term->atom->text)
                : NULL;
        if (!parameter || !parameter->type.bytes)
            continue;
        g_autoptr(Expr) least =
            expr_simplify(expr_binary(OP_SUBTRACT, expr_ref(term->atom), expr_ref(slack)));
        const double low = range_of(widener, least).low;
        const Range before = range_of_parameter(widener, parameter);
        Range *range = g_hash_table_lookup(widener->parameters, parameter->name);
        g_array_append_val(undo, ((Narrowing){range, before}));
        range->low = low <= before.high ? fmax(before.low, low) : before.low;
    }
}

/* Inside `for (i = 0; i < n; ...)`, n - 1 cannot overflow. */
static void widen_body(Widener *widener, const GPtrArray *body)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        const bool narrows = stmt->body && stmt->kind != STMT_DECLARE &&
                             widener->module->program->environment && !widener->module->bound;
        g_autoptr(Expr) test = narrows ? expr_ref(stmt->condition) : NULL;
        g_autoptr(GArray) undo = test ? array_of(sizeof(Narrowing), NULL) : NULL;
        widen(stmt, widener);
        if (test && !stmt->collapsed && !stmt->is_collapsed)
            narrow_by(widener, test, undo);
        widen_body(widener, stmt->body);
        for (guint n = undo ? undo->len : 0; n-- > 0;)
            *g_array_index(undo, Narrowing, n).range = g_array_index(undo, Narrowing, n).before;
        widen_body(widener, stmt->otherwise);
    }
}

void pass_widen(Module *module)
{
    g_autoptr(GHashTable) parameters = pointer_table(g_free);
    widen_body(
        &(Widener){.module = module, .facts = module->program->context, .parameters = parameters},
        module->body);
}

Expr *module_widened(const Module *module, isl_set *facts, Expr *expr)
{
    g_autoptr(GHashTable) parameters = pointer_table(g_free);
    expr_change(&expr, widened_whole,
                &(Widener){.module = module, .facts = facts, .parameters = parameters});
    return expr;
}
