/* Integer expressions in C. Counters are int where interval arithmetic shows that to be safe, and
 * arithmetic is widened to long wherever it does not. */
#include "render/code/printer.h"

#include "base/sets.h"
#include "ir/linear.h"

#include <math.h>

/* A parameter without a type is taken to be of an ordinary size. */
static const double ORDINARY = 1 << 20;

bool range_fits_int(Range range)
{
    return range.low >= INT_MIN && range.high <= INT_MAX;
}

static Expr *as_long(TAKE Expr *expr)
{
    if (expr->kind != EXPR_NUMBER)
        return expr_cast((Type){TYPE_SIGNED, sizeof(long), "long"}, expr);
    g_autofree char *text = g_strdup_printf("%ldL", expr->number);
    expr_unref(expr);
    return expr_new(EXPR_LITERAL, text, 0);
}

void printer_assume(Printer *printer, isl_set *facts)
{
    printer->facts = facts;
    g_hash_table_remove_all(printer->parameter_ranges);
}

static Range range_of_parameter(Printer *printer, const Parameter *parameter)
{
    if (!parameter || !parameter->type.bytes)
        return (Range){-ORDINARY, ORDINARY, false};
    Range *range = g_hash_table_lookup(printer->parameter_ranges, parameter->name);
    if (!range) {
        range = g_new(Range, 1);
        g_autoptr(isl_set) values = set_unbind(copy(printer->facts), &parameter->name, 1);
        long low = 0;
        long high = 0;
        *range =
            (Range){value_as_long(set_least(copy(values), 0), &low) ? (double)low : -INFINITY,
                    value_as_long(set_greatest(copy(values), 0), &high) ? (double)high : INFINITY,
                    parameter->type.bytes > sizeof(int) || (parameter->type.kind == TYPE_UNSIGNED &&
                                                            parameter->type.bytes == sizeof(int))};
        g_hash_table_insert(printer->parameter_ranges, (gpointer)parameter->name, range);
    }
    return *range;
}

static Expr *parameter_expr(Printer *printer, const Expr *expr, Range *range)
{
    const Parameter *parameter = program_parameter(printer->program, expr->text);
    *range = range_of_parameter(printer, parameter);
    Expr *name =
        parameter && !printer->options->calls ? expr_name(parameter->spelling) : expr_ref(expr);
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
    const char *operation = expr->text;
    if (expr->kind == EXPR_CHOICE)
        return spanning(operands[1].low, operands[1].high, right.low, right.high);
    if (expr->kind == EXPR_PREFIX && *operation == '-')
        return (Range){-left.high, -left.low, false};
    if (same_text(operation, "+"))
        return (Range){left.low + right.low, left.high + right.high, false};
    if (same_text(operation, "-"))
        return (Range){left.low - right.high, left.high - right.low, false};
    if (same_text(operation, "*"))
        return spanning(left.low * right.low, left.low * right.high, left.high * right.low,
                        left.high * right.high);
    if (same_text(operation, "/") || same_text(operation, "floord"))
        return (Range){floor(left.low / right.low), ceil(left.high / right.low), false};
    if (same_text(operation, "%"))
        return (Range){-right.high, right.high, false};
    if (same_text(operation, "min"))
        return (Range){fmin(left.low, right.low), fmin(left.high, right.high), false};
    if (same_text(operation, "max"))
        return (Range){fmax(left.low, right.low), fmax(left.high, right.high), false};
    return (Range){0, 1, false};
}

static bool is_counter(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_COUNTER;
}

/* The range of the first operand less the second, as far as it is certain. */
static Range gap_between(const Printer *printer, const Expr *expr, const Range *operands)
{
    long gap = 0;
    if (expr_difference(expr->operands[0], expr->operands[1], &gap))
        return (Range){(double)gap, (double)gap, false};
    return printer->program->environment && !expr_any(expr, is_counter, NULL)
               ? (Range){operands[0].low - operands[1].high, operands[0].high - operands[1].low,
                         false}
               : (Range){-INFINITY, INFINITY, false};
}

static Expr *comparison_result(const char *operation, Range gap)
{
    const bool if_less = operation[0] == '<' || operation[0] == '!';
    const bool if_greater = operation[0] == '>' || operation[0] == '!';
    const bool if_equal = operation[1] == '=' && operation[0] != '!';
    const bool can_be[] = {gap.low < 0, gap.low <= 0 && gap.high >= 0, gap.high > 0};
    const bool holds_then[] = {if_less, if_equal, if_greater};
    bool can_hold = false;
    bool can_fail = false;
    for (size_t k = 0; k < G_N_ELEMENTS(can_be); k++)
        *(holds_then[k] ? &can_hold : &can_fail) |= can_be[k];
    return can_hold == can_fail ? NULL : expr_number(can_hold);
}

static bool holds_at(const Expr *test, double value)
{
    const double gap = value - (double)test->operands[1]->number;
    g_autoptr(Expr) result = comparison_result(test->text, (Range){gap, gap, false});
    return result->number;
}

/* Whether two comparisons of one thing with numbers never both have this result, as in
 * "i == 0 && i >= 2", which unrolling can leave. */
static bool exclude_each_other(const Expr *pair, bool result)
{
    Expr *const *tests = pair->operands;
    for (int k = 0; k < 2; k++)
        if (!expr_is_comparison(tests[k]) || tests[k]->operands[1]->kind != EXPR_NUMBER ||
            labs(tests[k]->operands[1]->number) > INT_MAX)
            return false;
    for (int k = 0; k < 2; k++)
        for (int near = -1; near <= 1; near++) {
            const double value = (double)tests[k]->operands[1]->number + near;
            if (holds_at(tests[0], value) == result && holds_at(tests[1], value) == result)
                return false;
        }
    return expr_equal(tests[0]->operands[0], tests[1]->operands[0]);
}

/* What is left of a test whose result is known, or NULL. Compilers warn of those. `typed` is the
 * expression as it would be printed. */
static Expr *decided(const Printer *printer, const Expr *expr, const Expr *typed,
                     const Range *operands)
{
    const bool is_least = expr->op == OP_MIN;
    if (expr_is_comparison(expr))
        return comparison_result(expr->text, gap_between(printer, expr, operands));
    if (is_least || expr->op == OP_MAX) {
        const Range gap = gap_between(printer, expr, operands);
        return gap.high <= 0 || gap.low >= 0 ? expr_ref(expr->operands[(gap.high <= 0) != is_least])
                                             : NULL;
    }
    if (expr->op == OP_FLOOR_DIVIDE && printer->program->environment && operands[0].low >= 0 &&
        !expr_any(expr, is_counter, NULL))
        return expr_binary(OP_DIVIDE, expr_ref(expr->operands[0]), expr_ref(expr->operands[1]));
    const bool is_and = expr->op == OP_AND;
    if ((is_and || expr->op == OP_OR) && exclude_each_other(typed, is_and))
        return expr_number(!is_and);
    for (unsigned k = 0; (is_and || expr->op == OP_OR) && k < 2; k++)
        if (typed->operands[k]->kind == EXPR_NUMBER)
            return (typed->operands[k]->number != 0) == is_and ? expr_ref(expr->operands[1 - k])
                                                               : expr_number(!is_and);
    return expr->kind == EXPR_CHOICE && typed->operands[0]->kind == EXPR_NUMBER
               ? expr_ref(expr->operands[typed->operands[0]->number ? 1 : 2])
               : NULL;
}

static Expr *operation_expr(Printer *printer, const Expr *expr, Range *range)
{
    static const char *const helpers[] = {"min", "max", "floord"};
    Range operands[3] = {0};
    Expr *result = expr_like(expr);
    bool is_long = false;
    for (unsigned k = 0; k < expr->count; k++) {
        result->operands[k] = integer_expr(printer, expr->operands[k], &operands[k]);
        is_long |= operands[k].is_long && (k > 0 || expr->kind != EXPR_CHOICE);
    }
    g_autoptr(Expr) simpler = decided(printer, expr, result, operands);
    if (simpler) {
        expr_unref(result);
        return integer_expr(printer, simpler, range);
    }
    *range = range_after(expr, operands);
    if (!is_long && !range_fits_int(*range) && expr->kind != EXPR_CHOICE) {
        const unsigned widened =
            result->operands[expr->count - 1]->kind == EXPR_NUMBER ? expr->count - 1 : 0;
        result->operands[widened] = as_long(result->operands[widened]);
        is_long = true;
    }
    /* The result of a test is an int, whatever it compares. */
    range->is_long =
        is_long && !(expr->kind == EXPR_BINARY && operator_binding(expr->op) < BINDS_SUM - 1);
    for (Helper helper = 0; expr->kind == EXPR_CALL && helper < G_N_ELEMENTS(helpers); helper++)
        if (same_text(expr->text, helpers[helper])) {
            result->text = printer->helpers[helper];
            printer->uses_helper[helper] = true;
        }
    return result;
}

/* A subscript that is in bounds cannot overflow in its last addition. */
static Expr *subscript_expr(Printer *printer, const Expr *expr)
{
    const Expr *subscript = expr->operands[1];
    Expr *base = expr->operands[0]->kind == EXPR_NAME ? expr_ref(expr->operands[0])
                                                      : subscript_expr(printer, expr->operands[0]);
    const bool is_last_step = subscript->kind == EXPR_BINARY && strchr("+-", subscript->text[0]) &&
                              subscript->operands[0]->count == 0 &&
                              subscript->operands[1]->count == 0;
    return expr_pair(EXPR_SUBSCRIPT, NULL, base,
                     is_last_step ? expr_binary(subscript->op,
                                                integer_expr(printer, subscript->operands[0], NULL),
                                                integer_expr(printer, subscript->operands[1], NULL))
                                  : integer_expr(printer, subscript, NULL));
}

Expr *integer_expr(Printer *printer, const Expr *expr, Range *range)
{
    Range ignored;
    range = range ? range : &ignored;
    expr = expr_bare(expr);
    switch (expr->kind) {
    case EXPR_NUMBER:
        *range = (Range){(double)expr->number, (double)expr->number, labs(expr->number) > INT_MAX};
        return expr_ref(expr);
    case EXPR_LITERAL:
        *range = (Range){-INFINITY, INFINITY, true};
        return expr_ref(expr);
    case EXPR_COUNTER:
        *range = printer->ranges[expr->number];
        return expr_name(printer->counters[expr->number]);
    case EXPR_NAME:
        return parameter_expr(printer, expr, range);
    case EXPR_SUBSCRIPT:
        return subscript_expr(printer, expr);
    default:
        return operation_expr(printer, expr, range);
    }
}

char *integer_text(Printer *printer, const Expr *expr)
{
    g_autoptr(Expr) typed = integer_expr(printer, expr, NULL);
    return expr_format(typed);
}
