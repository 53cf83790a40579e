/* memcpy, memmove and memset as loops over the elements that they touch. */
#include "frontend/c/library.h"
#include "frontend/c/model.h"

static const Expr *without_casts(const Expr *expr)
{
    while (expr->kind == EXPR_CAST && (is_address(expr->operands[0]->type) ||
                                       expr->type.bytes >= expr->operands[0]->type.bytes))
        expr = expr->operands[0];
    return expr;
}

/* The count of a size "count * sizeof(T)", or NULL. */
static Expr *exact_count(const CUnit *unit, const Expr *bytes, long size)
{
    bytes = without_casts(bytes);
    if (size == 1)
        return expr_ref(bytes);
    const Symbol *constant = bytes->kind == EXPR_NAME ? c_symbol(unit, bytes->number) : NULL;
    /* Only `sizeof` follows the type of the elements. */
    if (constant && constant->has_value && constant->value == size &&
        strstr(constant->spelling, "sizeof"))
        return typed(expr_number(1), INT_TYPE);
    if (bytes->kind == EXPR_NUMBER && bytes->number % size == 0)
        return typed(expr_number(bytes->number / size), LONG_TYPE);
    for (unsigned k = 0; bytes->op == OP_MULTIPLY && k < 2; k++) {
        g_autoptr(Expr) part = exact_count(unit, bytes->operands[k], size);
        Expr *other = part ? expr_ref(without_casts(bytes->operands[1 - k])) : NULL;
        if (part && part->kind == EXPR_NUMBER && part->number == 1)
            return other;
        if (part)
            return typed(
                expr_binary(OP_MULTIPLY, expr_cast(LONG_TYPE, other), g_steal_pointer(&part)),
                LONG_TYPE);
    }
    return NULL;
}

static Expr *element_of(const Expr *pointer, const Symbol *counter)
{
    const Type type = {TYPE_POINTER, sizeof(void *), pointer->type.spelling, pointer->type.element,
                       0};
    Expr *sum = typed(expr_binary(OP_ADD, expr_ref(pointer), syntax_name(counter)), type);
    return typed(expr_prefix(OP_DEREFERENCE, sum), *pointer->type.element);
}

static Expr *loop_over(const Symbol *counter, TAKE Expr *count, TAKE Expr *body)
{
    Expr *loop = expr_new(EXPR_FOR, NULL, 4);
    loop->operands[0] = syntax_declaration(counter, typed(expr_number(0), INT_TYPE));
    loop->operands[1] =
        typed(expr_binary(OP_LESS, syntax_name(counter), expr_cast(LONG_TYPE, count)), INT_TYPE);
    loop->operands[2] = typed(
        expr_unary(EXPR_POSTFIX, operator_text(OP_INCREMENT), syntax_name(counter)), counter->type);
    loop->operands[2]->op = OP_INCREMENT;
    loop->operands[3] = body;
    return expr_unary(EXPR_BLOCK, NULL, loop);
}

Expr *memory_call_loop(const CUnit *unit, const Expr *call, const Symbol *counter,
                       bool *does_the_same)
{
    const bool sets = same_text(library_name(call->text), "memset");
    const Expr *to = without_casts(call->operands[0]);
    const Expr *from = without_casts(call->operands[1]);
    const Type *element = is_address(to->type) ? to->type.element : NULL;
    if (!element || element->bytes == 0 || element->kind == TYPE_ARRAY ||
        (!sets && (!is_address(from->type) || from->kind == EXPR_LITERAL ||
                   !is_same_type(element, from->type.element))))
        return NULL;
    Expr *count = exact_count(unit, call->operands[2], element->bytes);
    const bool is_zero = from->kind == EXPR_NUMBER && from->number == 0;
    *does_the_same = count && type_is_number(*element) && element->bytes <= sizeof(long) &&
                     (sets ? is_zero : same_text(library_name(call->text), "memcpy"));
    if (!count) {
        Expr *padded = typed(expr_binary(OP_ADD, expr_cast(LONG_TYPE, expr_ref(call->operands[2])),
                                         typed(expr_number(element->bytes - 1), INT_TYPE)),
                             LONG_TYPE);
        count = typed(expr_binary(OP_DIVIDE, padded, typed(expr_number(element->bytes), INT_TYPE)),
                      LONG_TYPE);
    }
    Expr *value = sets ? typed(expr_unary(EXPR_CAST, NULL, expr_ref(from)), *element)
                       : element_of(from, counter);
    return loop_over(counter, count,
                     typed(expr_binary(OP_ASSIGN, element_of(to, counter), value), *element));
}
