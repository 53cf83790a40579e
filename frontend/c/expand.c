/* Integer expressions with the known values of variables, and the bodies of small functions, put
 * in. Nothing here adds to the program. */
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
    if (is_name && known_value(model, expr->number))
        return expr_ref(known_value(model, expr->number));
    const Symbol *symbol = model_steady(model, expr);
    if (!symbol) {
        g_autofree char *text = expr_format(expr);
        return expr->kind == EXPR_SUBSCRIPT
                   ? fail_at(error, model->unit->source, expr->span.start, "this depends on data")
                   : fail_at(error, model->unit->source, expr->span.start,
                             "`%s` may change while the region runs", text);
    }
    /* A constant that the region declares has no name outside it. */
    return like(symbol->has_value && usage_of(model, symbol->number)->is_inside
                    ? expr_number(symbol->value)
                    : expr_indexed(EXPR_NAME, symbol->number),
                expr);
}

static bool bind(Model *model, const Expr *declarations)
{
    for (unsigned k = 0; k < declarations->count; k++) {
        const Expr *declaration = declarations->operands[k];
        if (declaration->kind != EXPR_DECLARATION || declaration->count < 2)
            return false;
        known_assign(model, declaration->operands[0], declaration->operands[1], NULL);
        if (!known_value(model, declaration->operands[0]->number))
            return false;
    }
    return true;
}

/* The value of declarations and tests that end in a `return`, or in an expression if `may_fall`. */
static Expr *expand_statements(Model *model, Expr *const *statements, size_t count, bool may_fall)
{
    const Expr *first = count ? statements[0] : NULL;
    if (!first)
        return NULL;
    if (is_declarations(first))
        return bind(model, first) ? expand_statements(model, statements + 1, count - 1, may_fall)
                                  : NULL;
    if (may_fall)
        return count == 1 ? model_expand(model, first, NULL) : NULL;
    if (first->kind == EXPR_BLOCK)
        return expand_statements(model, first->operands, first->count, false);
    if (expr_is(first, EXPR_JUMP, "return") && first->count == 1)
        return model_expand(model, first->operands[0], NULL);
    g_autoptr(Expr) test =
        first->kind == EXPR_IF ? model_expand(model, first->operands[0], NULL) : NULL;
    g_autoptr(Expr) yes = test ? expand_statements(model, first->operands + 1, 1, false) : NULL;
    Expr *no = !yes               ? NULL
               : first->count > 2 ? expand_statements(model, first->operands + 2, 1, false)
                                  : expand_statements(model, statements + 1, count - 1, false);
    return no ? like(expr_choice(expr_ref(test), expr_ref(yes), no), no) : NULL;
}

static Expr *absolute(TAKE Expr *value)
{
    return like(expr_choice(expr_binary(OP_LESS, expr_ref(value), expr_number(0)),
                            expr_prefix(OP_NEGATE, expr_ref(value)), value),
                value);
}

static Expr *expand_call(Model *model, const Expr *call)
{
    const CFunction *callee = call->text ? c_callee(model->unit, call) : NULL;
    if (call->number != EFFECT_NONE || (callee && callee->parameters->len != call->count))
        return NULL;
    g_autoptr(GPtrArray) arguments = list_of(expr_unref);
    for (unsigned k = 0; k < call->count; k++) {
        g_ptr_array_add(arguments, model_expand(model, call->operands[k], NULL));
        if (!arguments->pdata[k])
            return NULL;
    }
    if (!callee && same_text(call->text, "__builtin_expect"))
        return expr_ref(arguments->pdata[0]);
    if (!callee)
        return g_regex_match_simple("^l{0,2}abs$", call->text, 0, 0) && call->count == 1
                   ? absolute(expr_ref(arguments->pdata[0]))
                   : NULL;
    /* A function that calls itself has no value here. */
    if (!g_hash_table_add(model->expanding, (gpointer)callee))
        return NULL;
    g_autoptr(GHashTable) outer = known_copy(model);
    for (unsigned k = 0; k < call->count; k++)
        known_set_value(model, g_array_index(callee->parameters, long, k),
                        expr_ref(arguments->pdata[k]));
    Expr *value = expand_statements(model, &callee->body, 1, false);
    known_restore(model, outer);
    g_hash_table_remove(model->expanding, callee);
    return value;
}

/* GNU C's ({ int x = a, y = b; x < y ? x : y; }). */
static Expr *expand_block(Model *model, const Expr *block)
{
    g_autoptr(GHashTable) outer = known_copy(model);
    Expr *value = expand_statements(model, block->operands, block->count, true);
    known_restore(model, outer);
    return value;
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

Expr *model_expand(Model *model, const Expr *expr, GError **error)
{
    const Source *source = model->unit->source;
    if (!type_is_integer(expr->type))
        return fail_at(error, source, expr->span.start, "this is not an integer");
    if (expr->kind == EXPR_NAME || expr->kind == EXPR_MEMBER || expr->kind == EXPR_SUBSCRIPT)
        return expand_variable(model, expr, error);
    if (expr->kind == EXPR_OTHER && expr->text && g_ascii_isdigit(*expr->text))
        return like(expr_number(strtol(expr->text, NULL, 10)), expr);
    if (expr->kind == EXPR_CALL ||
        (expr->kind == EXPR_OTHER && expr->count == 1 && expr->operands[0]->kind == EXPR_BLOCK)) {
        Expr *value = expr->kind == EXPR_CALL ? expand_call(model, expr)
                                              : expand_block(model, expr->operands[0]);
        return value ? value
                     : fail_at(error, source, expr->span.start, "the result of this is not affine");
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
        (expr->kind == EXPR_BINARY && !expr_is_assignment(expr)) ||
        (expr->kind == EXPR_PREFIX && !expr_is_step(expr) && expr->op != OP_DEREFERENCE);
    if (!computes)
        return fail_at(error, source, expr->span.start, "this depends on data");
    g_autoptr(Expr) expanded = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        if (!(expanded->operands[k] = model_expand(model, expr->operands[k], error)))
            return NULL;
    return g_steal_pointer(&expanded);
}
