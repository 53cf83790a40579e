#include "codegen/passes/reduction.h"

static Expr *literal(const char *text, Type type)
{
    Expr *value = expr_new(EXPR_LITERAL, text, 0);
    value->type = type;
    return value;
}

static Expr *extreme_of(Type type, bool is_greatest)
{
    if (type.kind == TYPE_FLOAT) {
        g_autofree char *infinity = g_strdup_printf("%s__builtin_inf%s()", is_greatest ? "" : "-",
                                                    type.bytes == sizeof(float) ? "f" : "");
        return literal(infinity, type);
    }
    if (type.kind == TYPE_UNSIGNED && !is_greatest)
        return expr_number(0);
    const unsigned bits = MIN(type.bytes, sizeof(long)) * CHAR_BIT - (type.kind == TYPE_SIGNED);
    const unsigned long greatest = ULONG_MAX >> (sizeof(long) * CHAR_BIT - bits);
    g_autofree char *text = g_strdup_printf(is_greatest ? "0x%lx" : "(-0x%lx - 1)", greatest);
    return literal(text, type);
}

Expr *identity_of(Operator op, Type type)
{
    if (op == OP_BIT_AND)
        return type.kind == TYPE_UNSIGNED ? extreme_of(type, true) : expr_number(-1);
    return operator_selects(op) ? extreme_of(type, op == OP_MIN) : expr_number(op == OP_MULTIPLY);
}

Expr *improves(Operator op, const Expr *value, const Expr *held)
{
    return expr_binary(op == OP_MIN ? OP_LESS : OP_GREATER, expr_ref(value), expr_ref(held));
}

Stmt *combining(size_t origin, Operator op, Expr *target, Expr *partial, bool is_sparing)
{
    Stmt *store = stmt_store(origin, target, partial);
    store->op = op;
    store->roles = ROLE_REGISTER;
    if (is_sparing)
        store->condition =
            expr_binary(OP_NOT_EQUAL, expr_ref(partial), identity_of(op, partial->type));
    if (operator_selects(op))
        store->condition = expr_join(OP_AND, store->condition, improves(op, partial, target));
    return store;
}
