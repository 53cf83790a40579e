/* From the syntax of an access to the variable and the subscripts that it stands for. */
#include "frontend/c/model.h"

Path path_new(void)
{
    return (Path){.steps = list_of(expr_unref)};
}

Path path_copy(const Path *path)
{
    Path other = *path;
    other.steps = list_of(expr_unref);
    FOR_EACH (const Expr, step, path->steps)
        g_ptr_array_add(other.steps, expr_ref(step));
    return other;
}

static void add_offset(Model *model, Path *path, const Expr *offset, Operator sign)
{
    Expr **last = (Expr **)&path->steps->pdata[path->steps->len - 1];
    Expr *amount = *last ? model_subscript(model, offset) : NULL;
    const bool is_zero =
        amount && (*last)->kind == EXPR_NUMBER && (*last)->number == 0 && sign == OP_ADD;
    if (!amount || is_zero)
        g_clear_pointer(last, expr_unref);
    *last = amount ? expr_join(sign, *last, amount) : NULL;
}

/* "p + k", "k + p", "p - k", "p[k]" or "k[p]". */
static void path_of_sum(Model *model, const Expr *expr, Operator sign, Path *path)
{
    const bool pointer_first = is_address(expr->operands[0]->type);
    path_of_pointer(model, expr->operands[!pointer_first], path);
    add_offset(model, path, expr->operands[pointer_first], sign);
}

bool is_same_type(const Type *first, const Type *second)
{
    if (!first || !second)
        return first == second;
    if (first->kind != second->kind || !first->element)
        return first->spelling == second->spelling;
    /* The spelling of an array has the lengths that are no constants. */
    return is_same_type(first->element, second->element) &&
           (first->kind != TYPE_ARRAY || first->spelling == second->spelling ||
            (first->extent && first->extent == second->extent));
}

static bool holds_pointers(const Type *type)
{
    return type && (type->kind == TYPE_POINTER || holds_pointers(type->element));
}

static void path_of_cast(Model *model, const Expr *cast, Path *path)
{
    path_of_pointer(model, cast->operands[0], path);
    /* As a pointer, a row may be used past its end. */
    path->is_derived |=
        !cast->text && cast->operands[0]->type.kind == TYPE_ARRAY && is_access(cast->operands[0]);
    path->is_volatile |= strstr(cast->type.spelling, "volatile") != NULL;
    if (is_same_type(cast->operands[0]->type.element, cast->type.element))
        return;
    /* Seen as another type, the memory is still that of the variable, unless it holds pointers. */
    path->is_open = true;
    path->symbol = holds_pointers(cast->type.element) ? NULL : path->symbol;
    if (path->symbol)
        usage_of(model, path->symbol->number)->is_punned = true;
}

static const Expr *alias_of(Model *model, const Expr *name, const Path *target)
{
    if (target->has_fields || g_ptr_array_find(target->steps, NULL, NULL))
        return NULL;
    Expr *alias = expr_new(EXPR_ELEMENT, NULL, target->steps->len);
    alias->number = name->number;
    for (unsigned k = 0; k < alias->count; k++)
        alias->operands[k] = expr_ref(target->steps->pdata[k]);
    g_ptr_array_add(model->aliases, alias);
    return alias;
}

void path_of_pointer(Model *model, const Expr *expr, Path *path)
{
    const Path *target = expr->kind == EXPR_NAME ? known_target(model, expr->number) : NULL;
    if (target) {
        g_ptr_array_unref(path->steps);
        *path = path_copy(target);
        path->alias = alias_of(model, expr, target);
        return;
    }
    /* The statements of the call have been walked, so what they declare is known. */
    if (is_followed(expr) && followed_value(expr)) {
        path_of_pointer(model, followed_value(expr), path);
        return;
    }
    if (expr->op == OP_ADD || expr->op == OP_SUBTRACT) {
        path_of_sum(model, expr, expr->op, path);
        path->is_derived = true;
        return;
    }
    if (expr->kind == EXPR_CAST && is_address(expr->operands[0]->type)) {
        path_of_cast(model, expr, path);
        return;
    }
    if (expr->op == OP_ADDRESS) {
        path_of_lvalue(model, expr->operands[0], path);
        path->is_derived = true;
        if (expr->operands[0]->kind == EXPR_SUBSCRIPT)
            return;
        path->is_open = true;
    } else if (expr->kind == EXPR_NAME ? c_symbol(model->unit, expr->number)->is_array
                                       : expr->type.kind == TYPE_ARRAY) {
        path_of_lvalue(model, expr, path);
    } else if ((path->symbol = model_steady(model, expr))) {
        path->is_volatile = path->symbol->is_volatile;
    } else if (expr->kind == EXPR_SUBSCRIPT && !model->writes_pointers &&
               model->effect != EFFECT_ANY) {
        /* A row of a table of pointers. */
        path_of_lvalue(model, expr, path);
        path->symbol = path->has_fields || path->is_open ? NULL : path->symbol;
        if (path->symbol)
            usage_of(model, path->symbol->number)->has_rows = true;
    }
    g_ptr_array_add(path->steps, expr_number(0));
}

static void add_field(Model *model, const Expr *member, Path *path)
{
    const Symbol *field = c_symbol(model->unit, member->number);
    Expr *step = expr_new(EXPR_NUMBER, member->text, 0);
    step->number = member->number;
    g_ptr_array_add(path->steps, step);
    path->has_fields = true;
    path->is_volatile |= field->is_volatile;
    path->is_atomic |= field->is_atomic;
    if (field->shares_memory && !path->shared_from)
        path->shared_from = path->steps->len;
}

void path_of_lvalue(Model *model, const Expr *expr, Path *path)
{
    if (expr->kind == EXPR_NAME) {
        path->symbol = c_symbol(model->unit, expr->number);
        path->is_volatile = path->symbol->is_volatile;
    } else if (expr->kind == EXPR_SUBSCRIPT) {
        path_of_sum(model, expr, OP_ADD, path);
    } else if (expr->op == OP_DEREFERENCE) {
        path_of_pointer(model, expr->operands[0], path);
    } else if (expr->kind == EXPR_MEMBER) {
        (expr->op == OP_ARROW ? path_of_pointer : path_of_lvalue)(model, expr->operands[0], path);
        add_field(model, expr, path);
    }
}
