/* What a region, and the function around it, do with each variable. */
#include "frontend/c/model.h"

Usage *usage_of(const Model *model, long variable)
{
    Usage *usage = g_hash_table_lookup(model->usages, GSIZE_TO_POINTER(variable));
    if (!usage) {
        const Symbol *symbol = c_symbol(model->unit, variable);
        g_hash_table_insert(model->usages, GSIZE_TO_POINTER(variable), usage = g_new0(Usage, 1));
        usage->is_inside = span_holds(model->program->region->span, symbol->position);
        /* A cleanup function reads it when its scope ends. */
        usage->is_read_later = symbol->has_attributes;
    }
    return usage;
}

static int by_number(gconstpointer first, gconstpointer second)
{
    const long left = (*(const Symbol *const *)first)->number;
    const long right = (*(const Symbol *const *)second)->number;
    return (left > right) - (left < right);
}

GPtrArray *usage_symbols(const Model *model)
{
    GPtrArray *symbols = g_ptr_array_new();
    GHashTableIter next;
    gpointer number = NULL;
    for (g_hash_table_iter_init(&next, model->usages);
         g_hash_table_iter_next(&next, &number, NULL);)
        g_ptr_array_add(symbols, c_symbol(model->unit, (long)GPOINTER_TO_SIZE(number)));
    g_ptr_array_sort(symbols, by_number);
    return symbols;
}

bool usage_is_known(const Model *model, long variable)
{
    return g_hash_table_contains(model->usages, GSIZE_TO_POINTER(variable));
}

const Expr *root_of(const Expr *expr)
{
    while (is_access(expr) || expr->kind == EXPR_CAST)
        expr = expr->operands[0];
    return expr->kind == EXPR_NAME ? expr : NULL;
}

static bool is_kind(const Expr *expr, const void *kind)
{
    return expr->kind == *(const ExprKind *)kind;
}

bool has_kind(const Expr *expr, ExprKind kind)
{
    return expr_any(expr, is_kind, &kind);
}

void visit_assigned(const Expr *code, void (*visit)(const Expr *name, void *data), void *data)
{
    const bool sets =
        expr_is_assignment(code) || expr_is_step(code) || code->kind == EXPR_DECLARATION;
    for (unsigned k = 0; k < code->count; k++) {
        const Expr *target = sets && k == 0 ? code->operands[0] : c_stored_argument(code, k);
        if (target && target->kind == EXPR_NAME)
            visit(target, data);
        visit_assigned(code->operands[k], visit, data);
    }
}

static void cross_out(const Expr *name, void *wanted)
{
    if (name->number == *(long *)wanted)
        *(long *)wanted = 0;
}

bool assigns(const Expr *code, long variable)
{
    visit_assigned(code, cross_out, &variable);
    return variable == 0;
}

static bool is_assigned_by(const Expr *expr, const void *code)
{
    return expr->kind == EXPR_NAME && assigns(code, expr->number);
}

bool assigns_any_of(const Expr *code, const Expr *expr)
{
    return expr_any(expr, is_assigned_by, code);
}

bool is_exposed(const Model *model, const Symbol *symbol)
{
    const Usage *usage = usage_of(model, symbol->number);
    const Symbol *owner = symbol->owner ? c_symbol(model->unit, symbol->owner) : NULL;
    return owner ? symbol_is_pointer(owner) || is_exposed(model, owner)
                 : symbol->is_global || usage->has_address || (symbol->is_array && usage->escapes);
}

bool calls_may_change(const Model *model, const Symbol *symbol)
{
    if (!is_exposed(model, symbol) || symbol->is_constant || model->effect < EFFECT_LIBRARY)
        return false;
    if (usage_of(model, symbol->number)->has_address)
        return true;
    Usage *usage = usage_of(model, symbol->number);
    for (guint k = 0;
         !usage->calls_are_examined && !usage->calls_may_change && k < model->open_calls->len; k++)
        usage->calls_may_change =
            c_call_may_change(model->unit, model->open_calls->pdata[k], symbol);
    usage->calls_are_examined = true;
    return usage->calls_may_change;
}

bool is_named_constant(const Model *model, const Symbol *symbol)
{
    return symbol->has_value &&
           (!symbol->type_text || symbol->is_global || !usage_of(model, symbol->number)->is_inside);
}

bool is_steady(const Model *model, const Symbol *symbol)
{
    const Usage *usage = usage_of(model, symbol->number);
    /* What a pointer leads to may be volatile while the pointer is not. */
    return symbol->is_array || is_named_constant(model, symbol) ||
           !(usage->is_assigned || usage->is_inside || symbol->shares_memory ||
             (symbol->is_volatile && !symbol_is_pointer(symbol)) ||
             calls_may_change(model, symbol) || model_doubts(model, symbol));
}

const Symbol *model_steady(Model *model, const Expr *expr)
{
    expr = expr_bare(expr);
    if (is_followed(expr) && followed_value(expr) && expr->operands[1]->count == 0)
        return model_steady(model, followed_value(expr));
    if (expr->op == OP_DEREFERENCE && type_is_integer(expr->type) && !expr->form) {
        g_autoptr(Expr) first =
            typed(expr_pair(EXPR_SUBSCRIPT, NULL, expr_ref(expr->operands[0]), expr_number(0)),
                  expr->type);
        return model_steady(model, first);
    }
    const bool is_element = expr->kind == EXPR_SUBSCRIPT && type_is_integer(expr->type) &&
                            expr->operands[1]->kind == EXPR_NUMBER;
    const Symbol *symbol = expr->kind == EXPR_NAME ? c_symbol(model->unit, expr->number) : NULL;
    const Expr *base =
        expr->kind == EXPR_MEMBER || is_element ? expr_bare(expr->operands[0]) : NULL;
    const Symbol *owner = base ? model_steady(model, base) : NULL;
    if (owner && !owner->is_volatile && !owner->shares_memory &&
        !usage_of(model, owner->number)->is_inside)
        symbol = c_part_symbol(model->unit, owner, expr);
    return symbol && is_steady(model, symbol) ? symbol : NULL;
}

static void note_assigned(const Expr *name, void *model)
{
    usage_of(model, name->number)->is_assigned = true;
}

static void note_ever_assigned(const Expr *name, void *model)
{
    usage_of(model, name->number)->is_ever_assigned = true;
}

static bool note_effects(const Expr *expr, const void *data)
{
    Model *model = (Model *)data;
    if (expr->kind == EXPR_CALL || expr->kind == EXPR_OTHER) {
        model->effect = MAX(model->effect, (Effect)expr->number);
        if (expr->number == EFFECT_ANY)
            g_ptr_array_add(model->open_calls, (gpointer)expr);
        model->has_pure_calls |= expr->number == EFFECT_READS;
    }
    model->has_resumed_loops |= expr->kind == EXPR_FOR && !loop_header(expr).start;
    if ((expr_is_assignment(expr) || expr_is_step(expr)) && expr->operands[0]->kind != EXPR_NAME)
        model->writes_pointers |= expr->operands[0]->type.kind == TYPE_POINTER;
    return false;
}

/* What becomes of an expression: it is only followed or assigned, or its value or address is kept.
 */
typedef enum { FATE_IN_PLACE, FATE_VALUE, FATE_ADDRESS } Fate;

static Fate fate_of_operand(const Expr *expr, unsigned position, Fate fate)
{
    const bool leaks =
        fate == FATE_ADDRESS || (fate == FATE_VALUE && expr->type.kind == TYPE_ARRAY);
    if (expr->op == OP_MEMBER)
        return leaks ? FATE_ADDRESS : FATE_IN_PLACE;
    if (is_access(expr))
        return leaks ? FATE_VALUE : FATE_IN_PLACE;
    /* Assembly, and what else is not understood, may assign its operands. */
    if (expr->op == OP_ADDRESS || (expr->kind == EXPR_OTHER && expr->number == EFFECT_ANY))
        return FATE_ADDRESS;
    if (expr->op == OP_ADD || expr->op == OP_SUBTRACT || (expr->kind == EXPR_CAST && !expr->text) ||
        (is_followed(expr) && position == 2))
        return fate;
    return (expr->kind == EXPR_DECLARATION && position == 0) || expr_is(expr, EXPR_CAST, "void")
               ? FATE_IN_PLACE
               : FATE_VALUE;
}

static void note_escapes(Model *model, const Expr *expr, Fate fate)
{
    if (expr->kind == EXPR_NAME) {
        usage_of(model, expr->number)->has_address |= fate == FATE_ADDRESS;
        usage_of(model, expr->number)->escapes |= fate != FATE_IN_PLACE;
    }
    /* What becomes of the arguments of a followed call shows in its other operands. */
    for (unsigned k = is_followed(expr); k < expr->count; k++)
        if (c_stored_argument(expr, k))
            note_escapes(model, c_stored_argument(expr, k), FATE_IN_PLACE);
        else
            note_escapes(model, expr->operands[k], fate_of_operand(expr, k, fate));
}

void usage_survey(Model *model, const GPtrArray *statements)
{
    const Expr *body = model->function->body;
    FOR_EACH (const Expr, statement, statements) {
        expr_any(statement, note_effects, model);
        visit_assigned(statement, note_assigned, model);
    }
    FOR_ITEMS (const long, parameter, model->function->parameters)
        usage_of(model, *parameter)->is_in_scope = usage_of(model, *parameter)->is_argument = true;
    visit_assigned(body, note_ever_assigned, model);
    note_escapes(model, body, FATE_IN_PLACE);
    liveness_survey(model, body);
}
