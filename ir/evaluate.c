#include "ir/evaluate.h"

static bool divide(Operator op, long left, long right, long *result)
{
    if (right == 0 || (left == LONG_MIN && right == -1))
        return false;
    const long rest = left % right;
    *result = op == OP_REMAINDER ? rest : left / right;
    if (rest != 0 && op == OP_FLOOR_DIVIDE)
        *result -= (rest < 0) != (right < 0);
    if (rest != 0 && op == OP_CEIL_DIVIDE)
        *result += (rest < 0) == (right < 0);
    return true;
}

/* For the operators that always have a value. */
static long combined(Operator op, long left, long right)
{
    // clang-format off
    switch (op) {
    case OP_ADD: return (long)((unsigned long)left + (unsigned long)right);
    case OP_SUBTRACT: return (long)((unsigned long)left - (unsigned long)right);
    case OP_MULTIPLY: return (long)((unsigned long)left * (unsigned long)right);
    case OP_NEGATE: return (long)-(unsigned long)left;
    case OP_SHIFT_LEFT: return (long)((unsigned long)left << right);
    case OP_SHIFT_RIGHT: return left >> right;
    case OP_BIT_AND: return left & right;
    case OP_BIT_XOR: return left ^ right;
    case OP_BIT_OR: return left | right;
    case OP_COMPLEMENT: return ~left;
    case OP_LESS: return left < right;
    case OP_LESS_EQUAL: return left <= right;
    case OP_GREATER: return left > right;
    case OP_GREATER_EQUAL: return left >= right;
    case OP_EQUAL: return left == right;
    case OP_NOT_EQUAL: return left != right;
    case OP_AND: return left && right;
    case OP_OR: return left || right;
    case OP_NOT: return !left;
    case OP_MIN: return MIN(left, right);
    case OP_MAX: return MAX(left, right);
    case OP_COMMA: return right;
    default: return left;
    }
    // clang-format on
}

static bool computes(Operator op)
{
    return op != OP_NONE && op < OP_DISJOINT && !operator_assigns(op) &&
           (op < OP_DEREFERENCE || op > OP_ARROW);
}

bool operator_apply(Operator op, long left, long right, long *result)
{
    if (operator_divides(op))
        return divide(op, left, right, result);
    if (!computes(op) || (operator_shifts(op) && (right < 0 || right >= 64)))
        return false;
    *result = combined(op, left, right);
    return true;
}

bool expr_evaluate(const Expr *expr, LeafValue *leaf, const void *data, long *value)
{
    expr = expr_bare(expr);
    if (expr->kind == EXPR_NUMBER) {
        *value = expr->number;
        return true;
    }
    const bool is_operation =
        computes(expr->op) && expr->count == (expr->kind == EXPR_PREFIX ? 1 : 2);
    if (!is_operation && expr->kind != EXPR_CHOICE)
        return leaf && leaf(expr, data, value);
    long left = 0;
    long right = 0;
    if (!expr_evaluate(expr->operands[0], leaf, data, &left))
        return false;
    if (expr->kind == EXPR_CHOICE)
        return expr_evaluate(expr->operands[left ? 1 : 2], leaf, data, value);
    const bool is_decided = expr->count == 1 || expr->op == (left ? OP_OR : OP_AND);
    return (is_decided || expr_evaluate(expr->operands[1], leaf, data, &right)) &&
           operator_apply(expr->op, left, right, value);
}
