#include "ir/expr.h"

Expr *expr_new(ExprKind kind, const char *text, size_t count)
{
    Expr *expr = g_malloc0(sizeof(Expr) + count * sizeof(Expr *));
    expr->kind = kind;
    expr->references = 1;
    expr->count = (unsigned)count;
    if (kind == EXPR_BINARY)
        expr->op = binary_operator_named(text);
    else if (kind == EXPR_PREFIX || kind == EXPR_POSTFIX)
        expr->op = unary_operator_named(text);
    else if (kind == EXPR_MEMBER)
        expr->op = *text == '.' ? OP_MEMBER : OP_ARROW;
    else if (kind == EXPR_CALL)
        expr->op = function_operator_named(text);
    expr->text =
        expr->op && kind != EXPR_CALL && kind != EXPR_MEMBER ? NULL : g_intern_string(text);
    return expr;
}

Expr *expr_like(const Expr *expr)
{
    Expr *like = g_malloc0(sizeof(Expr) + expr->count * sizeof(Expr *));
    memcpy(like, expr, sizeof(Expr));
    like->references = 1;
    return like;
}

Expr *expr_ref(const Expr *expr)
{
    if (expr)
        ((Expr *)expr)->references++;
    return (Expr *)expr;
}

void expr_unref(Expr *expr)
{
    if (!expr || --expr->references > 0)
        return;
    for (unsigned k = 0; k < expr->count; k++)
        expr_unref(expr->operands[k]);
    g_free(expr);
}

Expr *expr_indexed(ExprKind kind, long number)
{
    Expr *expr = expr_new(kind, NULL, 0);
    expr->number = number;
    return expr;
}

Expr *expr_number(long value)
{
    return expr_indexed(EXPR_NUMBER, value);
}

Expr *expr_name(const char *name)
{
    return expr_new(EXPR_NAME, name, 0);
}

Expr *expr_unary(ExprKind kind, const char *text, Expr *operand)
{
    Expr *expr = expr_new(kind, text, 1);
    expr->operands[0] = operand;
    return expr;
}

Expr *expr_pair(ExprKind kind, const char *text, Expr *left, Expr *right)
{
    Expr *expr = expr_new(kind, text, 2);
    expr->operands[0] = left;
    expr->operands[1] = right;
    return expr;
}

Expr *expr_prefix(Operator op, Expr *operand)
{
    Expr *expr = expr_unary(EXPR_PREFIX, NULL, operand);
    expr->op = op;
    return expr;
}

Expr *expr_binary(Operator op, Expr *left, Expr *right)
{
    Expr *expr = op >= OP_MIN ? expr_pair(EXPR_CALL, operator_text(op), left, right)
                              : expr_pair(EXPR_BINARY, NULL, left, right);
    expr->op = op;
    return expr;
}

Expr *expr_join(Operator op, Expr *left, Expr *right)
{
    if (left && right)
        return expr_binary(op, left, right);
    return left ? left : right;
}

Expr *expr_choice(Expr *condition, Expr *yes, Expr *no)
{
    Expr *expr = expr_new(EXPR_CHOICE, NULL, 3);
    expr->operands[0] = condition;
    expr->operands[1] = yes;
    expr->operands[2] = no;
    return expr;
}

Expr *expr_cast(Type type, Expr *operand)
{
    Expr *expr = expr_unary(EXPR_CAST, type.spelling, operand);
    expr->type = type;
    return expr;
}

bool expr_is_assignment(const Expr *expr)
{
    return operator_assigns(expr->op);
}

bool expr_is_step(const Expr *expr)
{
    return expr->op == OP_INCREMENT || expr->op == OP_DECREMENT;
}

bool expr_is_comparison(const Expr *expr)
{
    return operator_compares(expr->op);
}

const Expr *expr_bare(const Expr *expr)
{
    while (expr->kind == EXPR_CAST && !expr->text)
        expr = expr->operands[0];
    return expr;
}

bool expr_equal(const Expr *first, const Expr *second)
{
    if (first == second)
        return true;
    if (!first || !second || first->kind != second->kind || first->op != second->op ||
        first->text != second->text || first->number != second->number ||
        first->form != second->form || first->object != second->object ||
        first->count != second->count)
        return false;
    for (unsigned k = 0; k < first->count; k++)
        if (!expr_equal(first->operands[k], second->operands[k]))
            return false;
    return true;
}

bool expr_any(const Expr *expr, bool (*test)(const Expr *, const void *), const void *data)
{
    if (!expr)
        return false;
    if (test(expr, data))
        return true;
    for (unsigned k = 0; k < expr->count; k++)
        if (expr_any(expr->operands[k], test, data))
            return true;
    return false;
}

static bool is_like(const Expr *expr, const void *data)
{
    const Expr *wanted = data;
    return expr->kind == wanted->kind && expr->number == wanted->number;
}

bool expr_mentions(const Expr *expr, ExprKind kind, long number)
{
    return expr_any(expr, is_like, &(Expr){.kind = kind, .number = number});
}

static bool is_equal(const Expr *expr, const void *other)
{
    return expr_equal(expr, other);
}

bool expr_contains(const Expr *expr, const Expr *part)
{
    return expr_any(expr, is_equal, part);
}

static bool is_update(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr_is_assignment(expr) || expr_is_step(expr);
}

bool expr_updates(const Expr *expr)
{
    return expr_any(expr, is_update, NULL);
}

void expr_flatten(const Expr *expr, Operator op, GPtrArray *operands)
{
    if (expr->op != op) {
        g_ptr_array_add(operands, (gpointer)expr);
        return;
    }
    for (unsigned k = 0; k < expr->count; k++)
        expr_flatten(expr->operands[k], op, operands);
}

Expr *expr_map(const Expr *expr, ExprReplace *replace, void *data)
{
    if (!expr)
        return NULL;
    Expr *result = replace(expr, data);
    if (result || expr->count == 0)
        return result ? result : expr_ref(expr);
    result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] = expr_map(expr->operands[k], replace, data);
    return result;
}

typedef struct {
    ExprKind kind;
    Expr *const *values;
    size_t count;
} Substitution;

static Expr *substituted(const Expr *expr, void *data)
{
    const Substitution *with = data;
    return expr->kind == with->kind && (size_t)expr->number < with->count
               ? expr_ref(with->values[expr->number])
               : NULL;
}

Expr *expr_substitute(const Expr *expr, ExprKind kind, Expr *const *values, size_t count)
{
    return expr_map(expr, substituted, &(Substitution){kind, values, count});
}

bool expr_requires(const Expr *condition, const Expr *constraint)
{
    if (condition && condition->op == OP_AND)
        return expr_requires(condition->operands[0], constraint) ||
               expr_requires(condition->operands[1], constraint);
    return expr_equal(condition, constraint);
}
