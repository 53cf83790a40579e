/* A choice between addresses, as in "y == 0 ? c : c - w", is multiplied out too: each side's terms
 * get a factor that is 1 where that side is chosen, and else 0. */
#include "frontend/c/memory/polynomial.h"

#include "frontend/c/model.h"
#include "ir/linear.h"

enum { MOST_TERMS = 64 };

static void monomial_clear(gpointer data)
{
    g_ptr_array_unref(((Monomial *)data)->factors);
}

GArray *monomials_new(void)
{
    return array_of(sizeof(Monomial), monomial_clear);
}

static const Expr *uncast(const Expr *expr)
{
    while (expr->kind == EXPR_CAST && expr->type.bytes >= expr->operands[0]->type.bytes)
        expr = expr->operands[0];
    return expr;
}

static void add_factors(GPtrArray *product, const GPtrArray *factors)
{
    FOR_EACH (const Expr, factor, factors)
        g_ptr_array_add(product, expr_ref(factor));
}

/* Coefficients that leave the range of an int are caught at the end, and cannot come back. */
static long times(long first, long second)
{
    return labs(first) > INT_MAX || labs(second) > INT_MAX ? LONG_MAX : first * second;
}

/* Adds the terms times another. */
static void add_terms(GArray *sum, const GArray *terms, const Monomial *by)
{
    FOR_ITEMS (const Monomial, term, terms) {
        const Monomial both = {times(term->coefficient, by->coefficient), list_of(expr_unref)};
        add_factors(both.factors, by->factors);
        add_factors(both.factors, term->factors);
        g_array_append_val(sum, both);
    }
}

static bool is_stride_product(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->op == OP_MULTIPLY && subscript_varies(expr) &&
           uncast(expr->operands[0])->kind != EXPR_NUMBER &&
           uncast(expr->operands[1])->kind != EXPR_NUMBER;
}

static bool is_indicator(const Expr *factor)
{
    return factor->kind == EXPR_CHOICE && factor->operands[1]->kind == EXPR_NUMBER &&
           factor->operands[2]->kind == EXPR_NUMBER &&
           factor->operands[1]->number + factor->operands[2]->number == 1 &&
           factor->operands[1]->number * factor->operands[2]->number == 0;
}

/* A sum of parameters that multiplies something stays one factor, as in i * (n + 2). */
static GArray *expand(const Expr *expr, bool is_factor)
{
    GArray *sum = monomials_new();
    expr = uncast(expr);
    const bool is_sum =
        (expr->op == OP_ADD || expr->op == OP_SUBTRACT) && (subscript_varies(expr) || !is_factor);
    const bool is_choice =
        expr->kind == EXPR_CHOICE && (expr_any(expr->operands[1], is_stride_product, NULL) ||
                                      expr_any(expr->operands[2], is_stride_product, NULL));
    if (expr->op == OP_MULTIPLY) {
        g_autoptr(GArray) left = expand(expr->operands[0], true);
        g_autoptr(GArray) right = expand(expr->operands[1], true);
        for (guint k = 0; k < left->len && sum->len <= MOST_TERMS; k++)
            add_terms(sum, right, &g_array_index(left, Monomial, k));
    } else if (is_sum || is_choice || expr->op == OP_NEGATE) {
        for (unsigned k = is_choice; k < expr->count; k++) {
            g_autoptr(GArray) terms = expand(expr->operands[k], is_factor && !is_sum);
            g_autoptr(GPtrArray) factors = list_of(expr_unref);
            if (is_choice)
                g_ptr_array_add(factors, expr_choice(expr_ref(expr->operands[0]),
                                                     expr_number(k == 1), expr_number(k == 2)));
            const bool is_negative = expr->op == OP_NEGATE || (expr->op == OP_SUBTRACT && k == 1);
            add_terms(sum, terms, &(Monomial){is_negative ? -1 : 1, factors});
        }
    } else {
        const Monomial single = {expr->kind == EXPR_NUMBER ? MAX(expr->number, -LONG_MAX) : 1,
                                 list_of(expr_unref)};
        if (expr->kind != EXPR_NUMBER)
            g_ptr_array_add(single.factors, expr_ref(expr));
        g_array_append_val(sum, single);
    }
    return sum;
}

GArray *polynomial_of(const Expr *expr)
{
    g_autoptr(GArray) terms = expand(expr, false);
    for (guint k = 0; k < terms->len; k++)
        if (k >= MOST_TERMS || labs(g_array_index(terms, Monomial, k).coefficient) > INT_MAX)
            return NULL;
    return g_steal_pointer(&terms);
}

GPtrArray *product_quotient(const GPtrArray *dividend, const GPtrArray *divisor)
{
    g_autoptr(GPtrArray) rest = list_of(expr_unref);
    add_factors(rest, dividend);
    FOR_EACH (const Expr, factor, divisor) {
        guint k = 0;
        long difference = 0;
        while (k < rest->len &&
               !(expr_difference(rest->pdata[k], factor, &difference) && difference == 0))
            k++;
        if (k == rest->len)
            return NULL;
        g_ptr_array_remove_index(rest, k);
    }
    return g_steal_pointer(&rest);
}

bool products_equal(const GPtrArray *first, const GPtrArray *second)
{
    g_autoptr(GPtrArray) rest = first->len == second->len ? product_quotient(first, second) : NULL;
    return rest;
}

Expr *product_expr(const GPtrArray *factors, long coefficient)
{
    Expr *product = coefficient == 1 ? NULL : expr_number(coefficient);
    /* The factors that do not vary come first, so that they can become one parameter. */
    for (int varies = 0; varies < 2; varies++)
        FOR_EACH (const Expr, factor, factors)
            if (!is_indicator(factor) && subscript_varies(factor) == varies)
                product = product ? integer_operation(OP_MULTIPLY, product, expr_ref(factor))
                                  : expr_ref(factor);
    product = product ? product : expr_number(1);
    FOR_EACH (const Expr, factor, factors)
        if (is_indicator(factor))
            product = factor->operands[1]->number
                          ? expr_choice(expr_ref(factor->operands[0]), product, expr_number(0))
                          : expr_choice(expr_ref(factor->operands[0]), expr_number(0), product);
    return product;
}
