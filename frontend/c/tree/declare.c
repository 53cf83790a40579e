/* Variables that the region declares, and that generated code has to declare anew. */
#include "frontend/c/model.h"

const Expr *unlabelled(const Expr *statement)
{
    return statement->kind == EXPR_LABEL ? unlabelled(statement->operands[0]) : statement;
}

static bool is_unsteady(const Expr *expr, const void *data)
{
    const Model *model = data;
    return (expr->kind == EXPR_NAME && !is_steady(model, c_symbol(model->unit, expr->number))) ||
           expr->kind == EXPR_CALL || is_access(expr);
}

bool has_steady_type(const Model *model, const Expr *name)
{
    return name->count == 0 || !expr_any(name->operands[0], is_unsteady, model);
}

/* Whether "name = initializer" would be an assignment. */
static bool is_assignable(const Model *model, const Expr *declaration)
{
    const Expr *value = declaration->operands[1];
    const bool is_list =
        value->kind == EXPR_OTHER && !is_followed(value) &&
        (value->type.kind == TYPE_RECORD || model->unit->source->text[value->span.start] == '{');
    return declaration->operands[0]->type.kind != TYPE_ARRAY && !is_list;
}

static bool can_declare(const Model *model, const Expr *declaration)
{
    if (declaration->kind != EXPR_DECLARATION || model_doubts(model, declaration))
        return false;
    const Expr *name = declaration->operands[0];
    const Symbol *symbol = c_symbol(model->unit, name->number);
    return (declaration->count == 1 || is_assignable(model, declaration)) &&
           !is_exposed(model, symbol) && !symbol->is_volatile && !symbol->has_attributes &&
           (symbol->is_made || (model->is_synthetic && !symbol->cxx.is_written_as_object) ||
            c_span_says(model->unit, name->span, name->text)) &&
           (symbol->is_array ? symbol->element.bytes > 0 && !is_table(symbol)
                             : symbol->type.bytes > 0 && has_steady_type(model, name));
}

const Expr *obstacle_in(const Model *model, Expr *const *statements, size_t count)
{
    for (size_t k = 0; k < count; k++) {
        const Expr *statement = unlabelled(statements[k]);
        for (unsigned d = 0; is_declarations(statement) && d < statement->count; d++)
            if (!can_declare(model, statement->operands[d]))
                return statements[k];
    }
    return NULL;
}

/* The size over the parameters. The buffer may be declared where the original never is, so it is
 * at least 1. */
static Expr *extent_of(Model *model, const Expr *size)
{
    g_autoptr(Expr) expanded = model_expand(model, size, NULL);
    if (!expanded || has_kind(expanded, EXPR_ITERATOR))
        return NULL;
    g_autoptr(Expr) committed = model_commit(model, expanded, ROLE_BOUND);
    g_autoptr(isl_set) anything = any_parameters(model->program->ctx);
    g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(anything));
    isl_pw_aff *value = model_value(model, committed, &risks, NULL);
    return value ? expr_from_value(
                       isl_pw_aff_max(value, constant_on(isl_set_get_space(anything), 1)), anything)
                 : NULL;
}

static GPtrArray *extents_of(Model *model, const Expr *name, const Symbol *symbol)
{
    g_autoptr(GPtrArray) extents = list_of(expr_unref);
    const guint rank = symbol->is_array ? symbol->dimensions->len : 0;
    const Expr *sizes = name->count ? name->operands[0] : NULL;
    for (guint k = 0; k < rank; k++) {
        gint64 number = 0;
        if (sizes && sizes->count == rank)
            g_ptr_array_add(extents, extent_of(model, sizes->operands[rank - 1 - k]));
        else if (g_ascii_string_to_signed(symbol->dimensions->pdata[k], 10, 1, LONG_MAX, &number,
                                          NULL))
            g_ptr_array_add(extents, expr_number(number));
        if (extents->len == k || !extents->pdata[k])
            return NULL;
    }
    return g_steal_pointer(&extents);
}

Array *model_add_local(Model *model, const Expr *name)
{
    const Symbol *symbol = c_symbol(model->unit, name->number);
    GPtrArray *extents = extents_of(model, name, symbol);
    if (!extents)
        return NULL;
    usage_of(model, symbol->number)->array = NULL;
    Array *array = model_array(model, symbol);
    array->is_local = true;
    array->is_live = false;
    array->rank = array->private_rank = model->levels->len;
    array->extents = extents;
    return array;
}
