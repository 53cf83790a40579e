/* Integer expressions with the known values of variables, and the bodies of small functions, put
 * in. Nothing here adds to the program. */
#include "frontend/c/library.h"
#include "frontend/c/model.h"

static Expr *like(TAKE Expr *fresh, const Expr *original)
{
    fresh->type = original->type;
    fresh->span = original->span;
    return fresh;
}

static Expr *expand_variable(Model *model, const Expr *expr, GError **error)
{
    const bool is_name = expr->kind == EXPR_NAME;
    for (guint depth = model->levels->len; is_name && depth-- > 0;)
        if (g_array_index(model->levels, Level, depth).variable == expr->number)
            return like(expr_indexed(EXPR_ITERATOR, depth), expr);
    const Expr *known = is_name ? known_value(model, expr->number) : NULL;
    if (known && (model->is_rough || !has_unknown(known)))
        return expr_ref(known);
    const Symbol *symbol = model_steady(model, expr);
    if (!symbol) {
        g_autofree char *text = expr_format(expr);
        return expr->kind != EXPR_NAME && expr->kind != EXPR_MEMBER
                   ? fail_at(error, model->unit->source, expr->span.start, "this depends on data")
                   : fail_at(error, model->unit->source, expr->span.start,
                             "`%s` may change while the region runs; a local copy of it would not",
                             text);
    }
    /* A constant that the region declares has no name outside it. */
    return like(symbol->has_value && usage_of(model, symbol->number)->is_inside
                    ? expr_number(symbol->value)
                    : expr_indexed(EXPR_NAME, symbol->number),
                expr);
}

/* The value of an expression after some statements, whose variables are their own. */
static Expr *expand_after(Model *model, Expr *const *statements, size_t count, const Expr *value)
{
    if (count == 0)
        return model_expand(model, value, NULL);
    g_autoptr(GHashTable) outer = known_copy(model);
    for (size_t k = 0; k < count; k++) {
        if (!is_declarations(statements[k]))
            known_forget(model, statements[k]);
        for (unsigned d = 0; is_declarations(statements[k]) && d < statements[k]->count; d++) {
            const Expr *declaration = statements[k]->operands[d];
            if (declaration->kind != EXPR_DECLARATION)
                continue;
            const Expr *start = declaration->count > 1 ? declaration->operands[1] : NULL;
            known_forget(model, declaration);
            known_assign(model, declaration->operands[0], start, NULL);
        }
    }
    Expr *expanded = model_expand(model, value, NULL);
    known_restore(model, outer);
    return expanded;
}

static Expr *absolute(TAKE Expr *value)
{
    return like(expr_choice(expr_binary(OP_LESS, expr_ref(value), expr_number(0)),
                            expr_prefix(OP_NEGATE, expr_ref(value)), value),
                value);
}

static Expr *expand_call(Model *model, const Expr *call)
{
    if (call->number != EFFECT_NONE || !call->text || call->count == 0 ||
        c_callee(model->unit, call))
        return NULL;
    const char *name = library_name(call->text);
    if (same_text(name, "expect"))
        return model_expand(model, call->operands[0], NULL);
    Expr *argument = g_strv_contains((const char *const[]){"abs", "labs", "llabs", NULL}, name)
                         ? model_expand(model, call->operands[0], NULL)
                         : NULL;
    return argument ? absolute(argument) : NULL;
}

/* A followed call, or GNU C's ({ int x = a, y = b; x < y ? x : y; }). */
static Expr *expand_block(Model *model, const Expr *expr)
{
    const Expr *block = expr->operands[is_followed(expr)];
    if (writes_outside(expr))
        return NULL;
    if (is_followed(expr))
        return followed_value(expr)
                   ? expand_after(model, block->operands, block->count, followed_value(expr))
                   : NULL;
    return block->count > 0 && !has_kind(block, EXPR_JUMP)
               ? expand_after(model, block->operands, block->count - 1,
                              block->operands[block->count - 1])
               : NULL;
}

/* The 3 of "n & ~3", or NULL. */
static const Expr *cleared_bits(const Expr *expr)
{
    const Expr *mask = expr->op == OP_BIT_AND ? expr_bare(expr->operands[1]) : NULL;
    return mask && mask->op == OP_COMPLEMENT &&
                   (mask->type.kind == TYPE_SIGNED || mask->type.bytes == expr->type.bytes)
               ? mask->operands[0]
               : NULL;
}

static Expr *expand_integer(Model *model, const Expr *expr, GError **error)
{
    const Source *source = model->unit->source;
    if (expr->kind == EXPR_NAME || is_access(expr))
        return expand_variable(model, expr, error);
    if (expr->kind == EXPR_OTHER && expr->text && g_ascii_isdigit(*expr->text))
        return like(expr_number(strtol(expr->text, NULL, 10)), expr);
    if (expr->kind == EXPR_CALL || is_followed(expr) ||
        (expr->kind == EXPR_OTHER && expr->count == 1 && expr->operands[0]->kind == EXPR_BLOCK)) {
        Expr *value =
            expr->kind == EXPR_CALL ? expand_call(model, expr) : expand_block(model, expr);
        return value ? value
                     : fail_at(error, source, expr->span.start,
                               "the result of this is not affine; compute it before the loops");
    }
    if (cleared_bits(expr)) {
        const Expr *whole = expr->operands[0];
        Expr *low =
            like(expr_binary(OP_BIT_AND, expr_ref(whole), expr_ref(cleared_bits(expr))), expr);
        g_autoptr(Expr) difference = like(expr_binary(OP_SUBTRACT, expr_ref(whole), low), expr);
        return model_expand(model, difference, error);
    }
    const bool computes =
        expr->kind == EXPR_NUMBER || expr->kind == EXPR_CHOICE || expr->kind == EXPR_CAST ||
        (expr->kind == EXPR_BINARY && !expr_is_assignment(expr) && expr->op != OP_COMMA) ||
        (expr->kind == EXPR_PREFIX && !expr_is_step(expr) && expr->op != OP_DEREFERENCE);
    if (!computes)
        return fail_at(error, source, expr->span.start, "this depends on data");
    g_autoptr(Expr) expanded = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        if (!(expanded->operands[k] = model_expand(model, expr->operands[k], error)))
            return NULL;
    return g_steal_pointer(&expanded);
}

Expr *model_expand(Model *model, const Expr *expr, GError **error)
{
    if (!type_is_integer(expr->type))
        return fail_at(error, model->unit->source, expr->span.start, "this is not an integer");
    /* An assignment inside it would change what its other parts mean. */
    Expr *expanded =
        model->is_rough && has_side_effects(expr) ? NULL : expand_integer(model, expr, error);
    return expanded || !model->is_rough ? expanded : model_unknown_data(model, expr);
}
