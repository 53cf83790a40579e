/* What a region, and the function around it, do with each variable. */
#include "formats/c/model.h"

Usage *usage_of(const Model *model, long variable)
{
    Usage *usage = g_hash_table_lookup(model->usages, GSIZE_TO_POINTER(variable));
    if (!usage)
        g_hash_table_insert(model->usages, GSIZE_TO_POINTER(variable), usage = g_new0(Usage, 1));
    return usage;
}

const Expr *root_of(const Expr *expr)
{
    while (expr->kind == EXPR_SUBSCRIPT || expr->kind == EXPR_MEMBER || expr->kind == EXPR_CAST ||
           expr_is(expr, EXPR_PREFIX, "*"))
        expr = expr->operands[0];
    return expr->kind == EXPR_NAME ? expr : NULL;
}

bool is_exposed(const Model *model, const Symbol *symbol)
{
    return symbol->is_global || symbol->owner || usage_of(model, symbol->number)->has_address;
}

static bool is_variable(const Expr *expr, const void *unit)
{
    return expr->kind == EXPR_NAME && !c_symbol(unit, expr->number)->has_value;
}

static bool require_value(const Expr *expr, const void *model)
{
    if (expr->kind == EXPR_NAME)
        usage_of(model, expr->number)->needs_value = true;
    return false;
}

/* A named constant stays a parameter, unless a bound or subscript multiplies or divides by it. */
static bool note_factors(const Expr *expr, const void *data)
{
    const Model *model = data;
    if (expr->kind != EXPR_BINARY || !type_is_integer(expr->type))
        return false;
    if (same_text(expr->text, "*") && expr_any(expr->operands[1], is_variable, model->unit))
        expr_any(expr->operands[0], require_value, model);
    if (strchr("/%&", expr->text[0]) ? !expr->text[1]
                                     : same_text(expr->text, "<<") || same_text(expr->text, ">>") ||
                                           (same_text(expr->text, "*") &&
                                            expr_any(expr->operands[0], is_variable, model->unit)))
        expr_any(expr->operands[1], require_value, model);
    return false;
}

static bool note_inside(const Expr *expr, const void *data)
{
    Model *model = (Model *)data;
    if (expr->kind == EXPR_CALL || expr->kind == EXPR_OTHER)
        model->effect = MAX(model->effect, (Effect)expr->number);
    if (expr->kind == EXPR_SUBSCRIPT || expr->kind == EXPR_IF ||
        (expr->kind == EXPR_DECLARATION && expr->count > 1))
        expr_any(expr->operands[expr->kind != EXPR_IF], note_factors, model);
    for (unsigned part = 0; expr->kind == EXPR_FOR && part < 3; part++)
        expr_any(expr->operands[part], part == 2 ? require_value : note_factors, model);
    if (expr->kind == EXPR_DECLARATION) {
        Usage *usage = usage_of(model, expr->operands[0]->number);
        usage->is_inside = !c_symbol(model->unit, expr->operands[0]->number)->is_global;
        usage->assignments += expr->count > 1;
        usage->definition = expr->count > 1 && usage->is_inside ? expr->operands[1] : NULL;
    }
    if (!expr_is_assignment(expr) && !expr_is_step(expr))
        return false;
    const Expr *target = expr->operands[0];
    if (target->kind == EXPR_NAME)
        usage_of(model, target->number)->assignments += 2;
    if (target->kind != EXPR_NAME || target->type.kind == TYPE_RECORD) {
        const bool could_be_any = target->type.kind == TYPE_RECORD || target->type.bytes == 1;
        model->writes_pointers |= could_be_any || target->type.kind == TYPE_POINTER;
        model->writes_integers |= could_be_any || type_is_integer(target->type);
    }
    return false;
}

static bool is_goto(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr_is(expr, EXPR_JUMP, "goto");
}

/* `from` is the offset from which a read may see what the region left. */
static void survey_function(Model *model, const Expr *expr, Span region, size_t from)
{
    const bool is_loop =
        expr->kind == EXPR_FOR || expr->kind == EXPR_WHILE || expr->kind == EXPR_DO;
    const bool holds_region = expr->span.start < region.start && expr->span.end >= region.end;
    const bool is_in_region = expr->span.start >= region.start && expr->span.start < region.end;
    if (is_loop && holds_region)
        from = MIN(from, expr->span.start);
    if (expr->kind == EXPR_NAME) {
        Usage *usage = usage_of(model, expr->number);
        usage->is_in_scope |= expr->span.start < region.end;
        /* A loop around the region may bring its own reads round again. */
        usage->is_read_later |= expr->span.start >= from && !usage->is_covered &&
                                (!is_in_region || from <= region.start);
        usage->has_address |= c_symbol(model->unit, expr->number)->is_array;
    }
    if (expr_is(expr, EXPR_PREFIX, "&") && root_of(expr->operands[0]) &&
        c_symbol(model->unit, root_of(expr->operands[0])->number)->dimensions->len == 0)
        usage_of(model, root_of(expr->operands[0])->number)->has_address = true;
    if (expr->kind == EXPR_DECLARATION && expr->span.start < region.end)
        usage_of(model, expr->operands[0]->number)->is_in_scope = true;
    const Expr *start = NULL;
    const Expr *counter =
        expr->kind == EXPR_FOR && !holds_region ? loop_counter(expr, &start) : NULL;
    Usage *covered = counter && !usage_of(model, counter->number)->is_covered
                         ? usage_of(model, counter->number)
                         : NULL;
    const bool sets_variable =
        expr->kind == EXPR_DECLARATION ||
        (expr_is(expr, EXPR_BINARY, "=") && expr->operands[0]->kind == EXPR_NAME);
    if (sets_variable || expr->kind == EXPR_NAME)
        usage_of(model, (sets_variable ? expr->operands[0] : expr)->number)->is_named_later |=
            expr->span.start >= region.end;
    for (unsigned k = sets_variable; k < expr->count; k++) {
        survey_function(model, expr->operands[k], region, from);
        if (covered)
            covered->is_covered = k + 1 < expr->count;
    }
}

void usage_survey(Model *model, const GPtrArray *statements, Span region)
{
    FOR_EACH (const Expr, statement, statements)
        expr_any(statement, note_inside, model);
    FOR_ITEMS (const long, parameter, model->function->parameters)
        usage_of(model, *parameter)->is_in_scope = true;
    survey_function(model, model->function->body, region,
                    expr_any(model->function->body, is_goto, NULL) ? 0 : region.end);
}
