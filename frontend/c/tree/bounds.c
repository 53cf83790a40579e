/* The idioms of loop bounds, in the forms that leave isl the fewest cases to tell apart. */
#include "frontend/c/model.h"

static bool is_widening(const Expr *expr)
{
    const Type from = expr->kind == EXPR_CAST ? expr->operands[0]->type : (Type){0};
    return from.kind == TYPE_SIGNED && expr->type.kind == TYPE_SIGNED &&
           from.bytes <= expr->type.bytes;
}

static const Expr *unwidened(const Expr *expr)
{
    return is_widening(expr) ? unwidened(expr->operands[0]) : expr;
}

static bool is_same(const Expr *first, const Expr *second)
{
    return expr_equal(unwidened(first), unwidened(second));
}

static bool is_less(Operator op)
{
    return op == OP_LESS || op == OP_LESS_EQUAL;
}

/* OP_MIN for "a < b ? a : b", OP_MAX for "a < b ? b : a", and so on. */
static Operator extreme_chosen(const Expr *choice)
{
    const Expr *test = choice->kind == EXPR_CHOICE ? choice->operands[0] : NULL;
    for (unsigned k = 0; test && operator_orders(test->op) && k < 2; k++)
        if (is_same(test->operands[k], choice->operands[1]) &&
            is_same(test->operands[1 - k], choice->operands[2]))
            return is_less(test->op) == (k == 0) ? OP_MIN : OP_MAX;
    return OP_NONE;
}

/* Whether it is "n / d - (n % d < 0)". */
static bool is_floor(const Expr *expr)
{
    const Expr *quotient = expr->op == OP_SUBTRACT ? unwidened(expr->operands[0]) : NULL;
    const Expr *test = quotient && quotient->op == OP_DIVIDE ? unwidened(expr->operands[1]) : NULL;
    const Expr *rest =
        test && test->op == OP_LESS && expr_is_number(unwidened(test->operands[1]), 0)
            ? unwidened(test->operands[0])
            : NULL;
    return rest && rest->op == OP_REMAINDER && expr->type.kind == TYPE_SIGNED &&
           is_same(rest->operands[0], quotient->operands[0]) &&
           is_same(rest->operands[1], quotient->operands[1]) &&
           unwidened(rest->operands[1])->kind == EXPR_NUMBER &&
           unwidened(rest->operands[1])->number > 0;
}

/* "x <= min(a, b)" is "x <= a && x <= b". */
static Expr *compared(Operator op, const Expr *left, const Expr *right)
{
    const Expr *extreme = unwidened(right);
    if (extreme->op != (is_less(op) ? OP_MIN : OP_MAX))
        return typed(expr_binary(op, expr_ref(left), expr_ref(right)), INT_TYPE);
    return typed(expr_binary(OP_AND, compared(op, left, extreme->operands[0]),
                             compared(op, left, extreme->operands[1])),
                 INT_TYPE);
}

static Expr *plainer(const Expr *expr, void *data)
{
    const Operator extreme = extreme_chosen(expr);
    const Expr *quotient = is_floor(expr) ? unwidened(expr->operands[0]) : NULL;
    if (!extreme && !quotient && !operator_orders(expr->op))
        return NULL;
    Expr *const *operands = quotient ? quotient->operands : expr->operands + (extreme != OP_NONE);
    g_autoptr(Expr) left = expr_map(operands[0], plainer, data);
    g_autoptr(Expr) right = expr_map(operands[1], plainer, data);
    Expr *result = extreme || quotient ? typed(expr_binary(quotient ? OP_FLOOR_DIVIDE : extreme,
                                                           expr_ref(left), expr_ref(right)),
                                               expr->type)
                                       : compared(expr->op, left, right);
    result->span = expr->span;
    return result;
}

Expr *bound_in_plain_form(TAKE Expr *bound)
{
    g_autoptr(Expr) owned = bound;
    return expr_map(owned, plainer, NULL);
}
