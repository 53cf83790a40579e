/* A loop that counts with a pointer gets an integer counter. The pointer is then a second counter.
 */
#include "frontend/c/model.h"

/* An address as base + offset. The offset may be NULL. */
typedef struct {
    const Expr *base, *offset;
} Address;

static Address address_of(const Expr *pointer)
{
    pointer = expr_bare(pointer);
    const Expr *sum = pointer->op == OP_ADDRESS && pointer->operands[0]->kind == EXPR_SUBSCRIPT
                          ? pointer->operands[0]
                          : pointer;
    if ((sum != pointer || sum->op == OP_ADD) && is_address(sum->operands[0]->type))
        return (Address){expr_bare(sum->operands[0]), sum->operands[1]};
    return (Address){pointer, NULL};
}

static void count_assignment(const Expr *name, void *data)
{
    long *tally = data;
    tally[1] += name->number == tally[0];
}

static long assignments_of(const CFunction *function, long variable)
{
    long tally[] = {variable, 0};
    visit_assigned(function->body, count_assignment, tally);
    return tally[1];
}

typedef struct {
    const CUnit *unit;
    const CFunction *function;
} Scope;

static bool takes_address(const Expr *expr, const void *variable)
{
    return expr->op == OP_ADDRESS && expr->operands[0]->kind == EXPR_NAME &&
           expr->operands[0]->number == *(const long *)variable;
}

/* Whether it may have two values in one call of the function. */
static bool may_vary(const Expr *expr, const void *data)
{
    const Scope *scope = data;
    if (expr->kind != EXPR_NAME)
        return is_access(expr) || expr->kind == EXPR_CALL || expr->kind == EXPR_OTHER ||
               has_side_effects(expr);
    const Symbol *symbol = c_symbol(scope->unit, expr->number);
    return !symbol->has_value && !symbol->is_array &&
           (symbol->is_global || symbol->is_volatile ||
            assignments_of(scope->function, symbol->number) > 0 ||
            expr_any(scope->function->body, takes_address, &symbol->number));
}

const Expr *initializer_of(const Expr *code, long variable)
{
    if (code->kind == EXPR_DECLARATION && code->operands[0]->number == variable)
        return code->count > 1 ? code->operands[1] : NULL;
    const Expr *found = NULL;
    for (unsigned k = 0; !found && k < code->count; k++)
        found = initializer_of(code->operands[k], variable);
    return found;
}

/* The "a + n" of a variable "end = a + n" that always has that value, or else the expression. */
static const Expr *definition_of(const Scope *scope, const Expr *end)
{
    end = expr_bare(end);
    const Expr *value =
        end->kind == EXPR_NAME ? initializer_of(scope->function->body, end->number) : NULL;
    const bool is_fixed = value && !c_symbol(scope->unit, end->number)->is_global &&
                          assignments_of(scope->function, end->number) == 1 &&
                          !expr_any(scope->function->body, takes_address, &end->number) &&
                          !expr_any(value, may_vary, scope);
    return is_fixed ? value : end;
}

static Expr *as_long(const Expr *offset)
{
    return offset ? expr_cast(LONG_TYPE, expr_ref(offset)) : typed(expr_number(0), INT_TYPE);
}

Expr *loop_with_index(CUnit *unit, const CFunction *function, const Expr *loop)
{
    const Header header = loop_header(loop);
    const Expr *test = expr_bare(loop->operands[1]);
    g_autoptr(GPtrArray) clauses = loop_clauses(loop);
    if (!header.start || header.counter->type.kind != TYPE_POINTER || clauses->len != 1 ||
        header.update->op != OP_INCREMENT || (test->op != OP_LESS && test->op != OP_NOT_EQUAL) ||
        !expr_equal(expr_bare(test->operands[0]), header.counter) ||
        assigns(loop->operands[3], header.counter->number))
        return NULL;
    const Expr *limit = definition_of(&(Scope){unit, function}, test->operands[1]);
    const Address end = address_of(limit);
    const Address start = expr_equal(expr_bare(header.start), end.base) ? (Address){end.base, NULL}
                                                                        : address_of(header.start);
    if (!end.offset || !expr_equal(start.base, end.base) ||
        !is_same_type(end.base->type.element, header.counter->type.element) ||
        has_side_effects(header.start) || has_side_effects(limit) || assigns_any_of(loop, limit) ||
        (end.base->kind != EXPR_NAME && end.base->type.kind != TYPE_ARRAY) ||
        c_symbol(unit, root_of(end.base) ? root_of(end.base)->number : header.counter->number)
            ->is_volatile)
        return NULL;
    g_autoptr(GHashTable) taken = pointer_table(NULL);
    const Symbol *index = symbol_of_type(
        unit, LONG_TYPE, name_for_local(unit, function, "k", taken), loop->span.start);
    g_autoptr(Expr) first = syntax_declaration(index, as_long(start.offset));
    g_autoptr(Expr) bound =
        typed(expr_binary(OP_LESS, syntax_name(index), as_long(end.offset)), INT_TYPE);
    g_autoptr(Expr) step = typed(expr_prefix(OP_INCREMENT, syntax_name(index)), LONG_TYPE);
    Expr *result = expr_like(loop);
    result->operands[0] = expr_pair(EXPR_BLOCK, ",", expr_ref(header.clause),
                                    syntax_at(first->operands[0], loop->span.start));
    result->operands[0]->span = loop->operands[0]->span;
    result->operands[1] = syntax_at(bound, test->span.start);
    result->operands[2] =
        expr_binary(OP_COMMA, syntax_at(step, header.update->span.start), expr_ref(header.update));
    result->operands[2]->span = header.update->span;
    result->operands[3] = expr_ref(loop->operands[3]);
    return result;
}
