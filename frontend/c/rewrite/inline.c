/* Writes followed calls out: their statements go before the one that has the call, and their values
 * take its place. */
#include "frontend/c/model.h"

static bool declares(const Expr *expr, const void *variable)
{
    return expr->kind == EXPR_DECLARATION && expr->operands[0]->number == *(const long *)variable;
}

bool declares_variable(const Expr *code, long variable)
{
    return expr_any(code, declares, &variable);
}

static bool writes_beyond(const Expr *expr, const void *code)
{
    if (expr->kind == EXPR_CALL || expr->kind == EXPR_OTHER) {
        for (unsigned k = 0; k < expr->count; k++)
            if (c_stored_argument(expr, k))
                return true;
        return expr->number > EFFECT_READS && !is_stop(expr);
    }
    if (!expr_is_assignment(expr) && !expr_is_step(expr))
        return false;
    const Expr *target = expr->operands[0];
    while (target->op == OP_MEMBER ||
           (target->kind == EXPR_SUBSCRIPT && target->operands[0]->type.kind == TYPE_ARRAY))
        target = target->operands[0];
    return target->kind != EXPR_NAME || !declares_variable(code, target->number);
}

bool writes_outside(const Expr *code)
{
    return expr_any(code, writes_beyond, code);
}

typedef struct {
    GPtrArray *before;
    const Expr *whole; /* The call whose effects may come before all else in the statement. */
    bool is_conditional;
    bool *has_changed;
} Inlining;

static Expr *inlined_statement(const Expr *statement, bool *has_changed);

/* Like `is_printable`, but the builder declares an array itself if it is not in a loop or a test.
 */
static bool can_write_out(const Expr *block)
{
    for (unsigned k = 0; k < block->count; k++) {
        const Expr *statement = block->operands[k];
        for (unsigned d = 0; is_declarations(statement) && d < statement->count; d++)
            if (statement->operands[d]->kind != EXPR_DECLARATION ||
                (statement->operands[d]->count > 1 &&
                 !is_printable(statement->operands[d]->operands[1])))
                return false;
        if (!is_declarations(statement) && !is_printable(statement))
            return false;
    }
    return true;
}

static Expr *inlined_value(const Expr *expr, void *data)
{
    const Inlining *inlining = data;
    if (!is_followed(expr)) {
        const bool is_lazy = expr->kind == EXPR_CHOICE || expr->op == OP_AND || expr->op == OP_OR ||
                             expr->op == OP_COMMA || expr->kind == EXPR_OTHER;
        if (!is_lazy)
            return NULL;
        Inlining later = *inlining;
        later.is_conditional = true;
        Expr *result = expr_like(expr);
        for (unsigned k = 0; k < expr->count; k++)
            result->operands[k] = expr_map(expr->operands[k], inlined_value,
                                           k == 0 && expr->kind != EXPR_OTHER ? data : &later);
        return result;
    }
    const Expr *block = expr->operands[1];
    const Expr *value = followed_value(expr);
    const bool is_void = !value && same_text(expr->type.spelling, "void");
    if (!can_write_out(block) ||
        (value ? !is_printable(value) : !is_void || expr != inlining->whole) ||
        (block->count > 0 && inlining->is_conditional) ||
        (expr != inlining->whole && writes_outside(expr)))
        return expr_ref(expr);
    *inlining->has_changed = true;
    for (unsigned k = 0; k < block->count; k++)
        g_ptr_array_add(inlining->before,
                        inlined_statement(block->operands[k], inlining->has_changed));
    Inlining inner = *inlining;
    inner.whole = expr == inlining->whole ? value : NULL;
    return value ? expr_map(value, inlined_value, &inner) : expr_new(EXPR_BLOCK, NULL, 0);
}

/* The call of "f(x);", "v = f(x);" or "T v = f(x);". */
static const Expr *whole_call(const Expr *statement)
{
    const bool sets_name = (statement->op == OP_ASSIGN ||
                            (statement->kind == EXPR_DECLARATION && statement->count == 2)) &&
                           statement->operands[0]->kind == EXPR_NAME;
    return expr_bare(sets_name ? statement->operands[1] : statement);
}

/* A block with this text adds its statements to the one around it. */
static Expr *sequence_of(GPtrArray *statements)
{
    g_autoptr(GPtrArray) flat = g_ptr_array_new();
    FOR_EACH (Expr, statement, statements) {
        const bool is_sequence = expr_is(statement, EXPR_BLOCK, "sequence");
        for (unsigned k = 0; k < (is_sequence ? statement->count : 1); k++)
            g_ptr_array_add(flat, is_sequence ? statement->operands[k] : statement);
    }
    return syntax_block(flat);
}

static Expr *inlined_body(const Expr *body, bool *has_changed)
{
    g_autoptr(GPtrArray) statements = list_of(expr_unref);
    const bool is_list = expr_is(body, EXPR_BLOCK, NULL);
    for (unsigned k = 0; k < (is_list ? body->count : 1); k++)
        g_ptr_array_add(statements,
                        inlined_statement(is_list ? body->operands[k] : body, has_changed));
    return sequence_of(statements);
}

static Expr *inlined_statement(const Expr *statement, bool *has_changed)
{
    g_autoptr(GPtrArray) before = list_of(expr_unref);
    Inlining inlining = {before, whole_call(statement), false, has_changed};
    Expr *result = NULL;
    if (expr_is(statement, EXPR_BLOCK, NULL))
        return inlined_body(statement, has_changed);
    if (is_declarations(statement)) {
        for (unsigned k = 0; k < statement->count; k++) {
            inlining.whole = whole_call(statement->operands[k]);
            Expr *declaration = expr_map(statement->operands[k], inlined_value, &inlining);
            g_ptr_array_add(before, expr_unary(EXPR_BLOCK, statement->text, declaration));
        }
    } else if (statement->kind < EXPR_BLOCK) {
        result = expr_map(statement, inlined_value, &inlining);
    } else {
        result = expr_like(statement);
        for (unsigned k = 0; k < statement->count; k++) {
            const bool is_body =
                statement->kind == EXPR_IF
                    ? k > 0
                    : statement->kind != EXPR_JUMP &&
                          k == (statement->kind == EXPR_DO ? 0 : statement->count - 1);
            /* The test of a loop runs again and again, so nothing can go before it. */
            inlining.is_conditional = statement->kind != EXPR_IF;
            result->operands[k] = is_body
                                      ? inlined_body(statement->operands[k], has_changed)
                                      : expr_map(statement->operands[k], inlined_value, &inlining);
        }
    }
    const bool is_empty = result && expr_is(result, EXPR_BLOCK, NULL) && result->count == 0;
    if (result && !is_empty)
        g_ptr_array_add(before, result);
    else
        expr_unref(result);
    Expr *sequence = sequence_of(before);
    sequence->text = g_intern_static_string("sequence");
    return sequence;
}

Expr *statement_inlined(const Expr *statement)
{
    bool has_changed = false;
    g_autoptr(Expr) block = is_printable(statement) && !escaping_jump(statement, "continue") &&
                                    !escaping_jump(statement, "break")
                                ? inlined_body(statement, &has_changed)
                                : NULL;
    return has_changed ? syntax_at(block, statement->span.start) : NULL;
}
