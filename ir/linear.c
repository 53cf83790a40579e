#include "ir/linear.h"

static void add_term(Linear *sum, const Expr *atom, long factor)
{
    for (guint k = 0; k < sum->terms->len; k++) {
        Term *term = &g_array_index(sum->terms, Term, k);
        if (!expr_equal(term->atom, atom))
            continue;
        term->factor += factor;
        if (term->factor == 0)
            g_array_remove_index(sum->terms, k);
        return;
    }
    if (factor != 0)
        g_array_append_val(sum->terms, ((Term){atom, factor}));
}

/* Larger products stay as they are, so that no sum can overflow. */
static bool multiply(long first, long second, long *product)
{
    return !__builtin_mul_overflow(first, second, product) && *product < 1L << 48 &&
           *product > -(1L << 48);
}

void linear_add(Linear *sum, const Expr *expr, long factor)
{
    expr = expr_bare(expr);
    long product = 0;
    if (expr->kind == EXPR_NUMBER && multiply(factor, expr->number, &product)) {
        sum->constant += product;
    } else if (expr->op == OP_NEGATE) {
        linear_add(sum, expr->operands[0], -factor);
    } else if (expr->op == OP_ADD || expr->op == OP_SUBTRACT) {
        linear_add(sum, expr->operands[0], factor);
        linear_add(sum, expr->operands[1], expr->op == OP_ADD ? factor : -factor);
    } else {
        for (unsigned k = 0; expr->op == OP_MULTIPLY && k < 2; k++) {
            const Expr *side = expr_bare(expr->operands[k]);
            if (side->kind == EXPR_NUMBER && multiply(factor, side->number, &product)) {
                linear_add(sum, expr->operands[1 - k], product);
                return;
            }
        }
        add_term(sum, expr, factor);
    }
}

Linear linear_of(const Expr *expr)
{
    Linear sum = {array_of(sizeof(Term), NULL), 0};
    linear_add(&sum, expr, 1);
    return sum;
}

void linear_clear(Linear *sum)
{
    g_clear_pointer(&sum->terms, g_array_unref);
}

static Expr *append_term(Expr *sum, Expr *atom, long factor)
{
    if (!sum && factor == -1)
        return expr_prefix(OP_NEGATE, atom);
    const long shown = sum ? labs(factor) : factor;
    Expr *term = shown == 1 ? atom : expr_binary(OP_MULTIPLY, expr_number(shown), atom);
    return expr_join(factor > 0 ? OP_ADD : OP_SUBTRACT, sum, term);
}

Expr *linear_expr(const Linear *sum)
{
    Expr *result = NULL;
    FOR_ITEMS (const Term, term, sum->terms)
        if (term->factor > 0)
            result = append_term(result, expr_ref(term->atom), term->factor);
    const bool leads = !result && (sum->constant > 0 || sum->terms->len == 0);
    if (leads)
        result = expr_number(sum->constant);
    FOR_ITEMS (const Term, term, sum->terms)
        if (term->factor < 0)
            result = append_term(result, expr_ref(term->atom), term->factor);
    if (leads || sum->constant == 0)
        return result;
    return expr_binary(sum->constant > 0 ? OP_ADD : OP_SUBTRACT, result,
                       expr_number(labs(sum->constant)));
}

Expr *expr_simplify(Expr *expr)
{
    g_autoptr(Expr) owned = expr;
    if (owned->count == 0)
        return g_steal_pointer(&owned);
    g_autoptr(Expr) inner = expr_like(owned);
    for (unsigned k = 0; k < owned->count; k++)
        inner->operands[k] = expr_simplify(expr_ref(owned->operands[k]));
    g_auto(Linear) sum = linear_of(inner);
    return linear_expr(&sum);
}

Expr *expr_plus(const Expr *expr, long constant)
{
    g_auto(Linear) sum = linear_of(expr);
    sum.constant += constant;
    return linear_expr(&sum);
}

Expr *expr_times(const Expr *expr, long factor)
{
    return expr_simplify(expr_binary(OP_MULTIPLY, expr_number(factor), expr_ref(expr)));
}

bool expr_difference(const Expr *first, const Expr *second, long *difference)
{
    g_auto(Linear) sum = linear_of(first);
    linear_add(&sum, second, -1);
    *difference = sum.constant;
    return sum.terms->len == 0;
}

bool expr_slope(const Expr *expr, ExprKind kind, long number, long *slope)
{
    g_auto(Linear) sum = linear_of(expr);
    *slope = 0;
    FOR_ITEMS (const Term, term, sum.terms) {
        if (term->atom->kind == kind && term->atom->number == number)
            *slope += term->factor;
        else if (expr_mentions(term->atom, kind, number))
            return false;
    }
    return true;
}

/* Adds the sum that an inequality says is at least 0. */
static bool add_inequality(Linear *sum, const Expr *expr)
{
    if (!operator_orders(expr->op))
        return false;
    const long sign = expr->op == OP_GREATER || expr->op == OP_GREATER_EQUAL ? 1 : -1;
    linear_add(sum, expr->operands[0], sign);
    linear_add(sum, expr->operands[1], -sign);
    sum->constant -= expr->op == OP_LESS || expr->op == OP_GREATER;
    return true;
}

Expr *expr_slack(const Expr *inequality)
{
    g_auto(Linear) sum = {array_of(sizeof(Term), NULL), 0};
    return add_inequality(&sum, inequality) ? linear_expr(&sum) : NULL;
}

bool expr_complements(const Expr *first, const Expr *second)
{
    /* f >= 0 and g >= 0 are complements when f + g = -1. */
    g_auto(Linear) sum = {array_of(sizeof(Term), NULL), 0};
    return add_inequality(&sum, first) && add_inequality(&sum, second) && sum.terms->len == 0 &&
           sum.constant == -1;
}

Expr *expr_last_value(const Expr *condition, long depth)
{
    const bool bounds = condition && (condition->op == OP_LESS || condition->op == OP_LESS_EQUAL) &&
                        condition->operands[0]->kind == EXPR_COUNTER &&
                        condition->operands[0]->number == depth;
    return bounds ? expr_plus(condition->operands[1], -(condition->op == OP_LESS)) : NULL;
}
