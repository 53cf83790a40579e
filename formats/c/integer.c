/* C's integer expressions as affine functions of the iterators and parameters. */
#include "formats/c/model.h"

/* A named constant up to this size is taken as its number, so that its loops can be unrolled. */
enum { SMALL_CONSTANT = 16, ORDINARY_SIZE = 64 };
/* Generated code computes with longs. Saved code tests that 64-bit parameters leave room for that.
 */
static const long WIDEST = 1L << 48;

const char *model_unique_name(const Model *model, const char *wanted)
{
    const char *name = notation_name(wanted);
    for (unsigned number = 2;
         program_array(model->program, name) || program_parameter(model->program, name); number++) {
        g_autofree char *numbered = g_strdup_printf("%s_%u", notation_name(wanted), number);
        name = g_intern_string(numbered);
    }
    return name;
}

static isl_set *between(isl_pw_aff *value, TAKE isl_val *low, TAKE isl_val *high)
{
    isl_set *anywhere = isl_set_universe(isl_pw_aff_get_domain_space(value));
    isl_set *above = isl_pw_aff_ge_set(copy(value), isl_pw_aff_val_on_domain(copy(anywhere), low));
    return isl_set_intersect(
        above, isl_pw_aff_le_set(copy(value), isl_pw_aff_val_on_domain(anywhere, high)));
}

static isl_set *inside_type(isl_pw_aff *value, Type type)
{
    isl_ctx *ctx = isl_pw_aff_get_ctx(value);
    const bool is_signed = type.kind == TYPE_SIGNED;
    isl_val *limit = isl_val_pow2(
        isl_val_int_from_si(ctx, type.kind == TYPE_BOOL ? 1 : type.bytes * CHAR_BIT - is_signed));
    isl_val *low = is_signed ? isl_val_neg(copy(limit)) : isl_val_zero(ctx);
    return between(value, low, isl_val_sub_ui(limit, 1));
}

isl_set *outside_type(isl_pw_aff *value, Type type)
{
    return isl_set_subtract(isl_pw_aff_domain(copy(value)), inside_type(value, type));
}

static const char *add_parameter(Model *model, const char *wanted, const char *spelling, Type type,
                                 TAKE Expr *formula)
{
    Program *program = model->program;
    const Parameter parameter = {model_unique_name(model, wanted), spelling, type, formula};
    g_array_append_val(program->parameters, parameter);
    program_note_name(program, spelling, NAME_USED);
    g_autoptr(isl_pw_aff) value = parameter_value(program->ctx, parameter.name);
    const bool is_wide = type.bytes > sizeof(int);
    isl_set *representable =
        inside_type(value, is_wide ? (Type){TYPE_SIGNED, type.bytes, NULL} : type);
    isl_set *allowed =
        is_wide ? between(value,
                          isl_val_int_from_si(program->ctx, type.kind == TYPE_SIGNED ? -WIDEST : 0),
                          isl_val_int_from_si(program->ctx, WIDEST))
                : copy(representable);
    program->region->representable =
        isl_set_intersect(program->region->representable, representable);
    program->context = isl_set_intersect(program->context, allowed);
    return parameter.name;
}

const char *model_parameter(Model *model, const Symbol *symbol)
{
    Usage *usage = usage_of(model, symbol->number);
    /* A small unsigned constant needs no test of its size. */
    const Type type = symbol->has_value && labs(symbol->value) <= INT_MAX
                          ? (Type){TYPE_SIGNED, sizeof(int), "int"}
                          : symbol->type;
    if (!usage->parameter)
        usage->parameter = add_parameter(model, symbol->name, symbol->spelling,
                                         symbol->type.kind == TYPE_SIGNED ? type : symbol->type,
                                         symbol->has_value ? expr_number(symbol->value) : NULL);
    return usage->parameter;
}

const Symbol *model_invariant(Model *model, const Expr *expr)
{
    expr = expr_bare(expr);
    const Symbol *owner =
        expr->kind == EXPR_MEMBER ? model_invariant(model, expr->operands[0]) : NULL;
    const Symbol *symbol = expr->kind == EXPR_NAME ? c_symbol(model->unit, expr->number)
                           : owner                 ? c_field_symbol(model->unit, owner, expr)
                                                   : NULL;
    if (!symbol || symbol->has_value || symbol->is_array)
        return symbol;
    const Usage *usage = usage_of(model, symbol->number);
    const bool may_be_written =
        model->effect == EFFECT_ANY || (model->effect == EFFECT_LIBRARY && !symbol->is_global) ||
        (type_is_integer(symbol->type) ? model->writes_integers && symbol->owner
                                       : model->writes_pointers);
    if (usage->assignments || usage->is_inside || symbol->is_volatile || symbol->shares_memory)
        return NULL;
    return is_exposed(model, symbol) && !symbol->is_constant && may_be_written ? NULL : symbol;
}

static Expr *like(TAKE Expr *fresh, const Expr *original)
{
    fresh->type = original->type;
    fresh->span = original->span;
    return fresh;
}

static Expr *constant_value(Model *model, const Symbol *symbol, const Expr *use)
{
    g_autoptr(Expr) condition =
        expr_binary("==", expr_name(symbol->spelling), expr_number(symbol->value));
    GPtrArray *conditions = model->program->region->conditions;
    bool is_known = false;
    FOR_EACH (const Expr, known, conditions)
        is_known |= expr_equal(known, condition);
    if (!is_known)
        g_ptr_array_add(conditions, expr_ref(condition));
    return like(expr_number(symbol->value), use);
}

static Expr *resolve_variable(Model *model, const Expr *expr, GError **error)
{
    const Usage *usage = expr->kind == EXPR_NAME ? usage_of(model, expr->number) : NULL;
    for (guint depth = model->levels->len; usage && depth-- > 0;)
        if (g_array_index(model->levels, Level, depth).variable == expr->number)
            return like(expr_indexed(EXPR_ITERATOR, depth), expr);
    if (usage && usage->definition && usage->assignments == 1 && !usage->has_address &&
        !expr_mentions(usage->definition, EXPR_NAME, expr->number))
        return model_resolve(model, usage->definition, error);
    const Symbol *symbol = model_invariant(model, expr);
    if (!symbol) {
        g_autofree char *text = expr_format(expr);
        return fail_at(error, model->unit->source, expr->span.start,
                       "`%s` may change while the region runs", text);
    }
    if (symbol->has_value &&
        (usage_of(model, symbol->number)->needs_value || labs(symbol->value) <= SMALL_CONSTANT))
        return constant_value(model, symbol, expr);
    return like(expr_name(model_parameter(model, symbol)), expr);
}

Expr *model_resolve(Model *model, const Expr *expr, GError **error)
{
    const Source *source = model->unit->source;
    if (!type_is_integer(expr->type))
        return fail_at(error, source, expr->span.start, "this is not an integer");
    if (expr->kind == EXPR_NAME || expr->kind == EXPR_MEMBER)
        return resolve_variable(model, expr, error);
    if (expr->kind == EXPR_OTHER && expr->text && g_ascii_isdigit(*expr->text))
        return like(expr_number(strtol(expr->text, NULL, 10)), expr);
    const bool computes = expr->kind == EXPR_NUMBER || expr->kind == EXPR_CHOICE ||
                          expr->kind == EXPR_CAST ||
                          (expr->kind == EXPR_BINARY && !expr_is_assignment(expr)) ||
                          (expr->kind == EXPR_PREFIX && !expr_is_step(expr) && *expr->text != '*');
    if (!computes)
        return fail_at(error, source, expr->span.start,
                       expr->kind == EXPR_CALL ? "the result of a call is not affine"
                                               : "this depends on data");
    g_autoptr(Expr) resolved = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        if (!(resolved->operands[k] = model_resolve(model, expr->operands[k], error)))
            return NULL;
    return g_steal_pointer(&resolved);
}

static bool is_kind(const Expr *expr, const void *kind)
{
    return expr->kind == *(const ExprKind *)kind;
}

static bool has_kind(const Expr *expr, ExprKind kind)
{
    return expr_any(expr, is_kind, &kind);
}

static bool is_division(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_BINARY && !strchr("+-*", expr->text[0]);
}

static Expr *as_spelled(const Expr *expr, void *program)
{
    return expr->kind == EXPR_NAME ? expr_name(program_parameter(program, expr->text)->spelling)
                                   : NULL;
}

/* A product of parameters is one more parameter. */
static isl_pw_aff *look_up(Affine *affine, const Expr *expr, G_GNUC_UNUSED GError **error)
{
    Model *model = ((Model **)affine->data)[0];
    if (!expr_is(expr, EXPR_BINARY, "*") || has_kind(expr, EXPR_ITERATOR) ||
        !has_kind(expr->operands[0], EXPR_NAME) || !has_kind(expr->operands[1], EXPR_NAME) ||
        expr_any(expr, is_division, NULL) || !expr->type.bytes)
        return NULL;
    g_autoptr(Expr) spelled = expr_map(expr, as_spelled, model->program);
    g_autofree char *text = expr_format(spelled);
    g_autofree char *spelling = g_strdup_printf("(%s)", text);
    FOR_ITEMS (const Parameter, parameter, model->program->parameters)
        if (same_text(parameter->spelling, spelling))
            return parameter_value(affine->ctx, parameter->name);
    return parameter_value(affine->ctx, add_parameter(model, "product", g_intern_string(spelling),
                                                      expr->type, expr_ref(expr)));
}

static isl_pw_aff *review(Affine *affine, const Expr *expr, isl_pw_aff *value,
                          G_GNUC_UNUSED GError **error)
{
    isl_set **risks = ((isl_set ***)affine->data)[1];
    const Type from = expr->count ? expr->operands[0]->type : expr->type;
    const bool narrows = expr->kind == EXPR_CAST &&
                         (from.bytes > expr->type.bytes ||
                          (from.bytes == expr->type.bytes && from.kind != expr->type.kind));
    /* Signed arithmetic that overflows is undefined, so the original does not do it. */
    if (expr->count > 0 && expr->type.bytes && (expr->type.kind != TYPE_SIGNED || narrows))
        *risks = isl_set_union(*risks, outside_type(value, expr->type));
    return value;
}

static Affine affine_for(Model *model, void **data)
{
    return (Affine){model->program->ctx, model->unit->source, look_up, review, true, (void *)data};
}

isl_pw_aff *model_value(Model *model, const Expr *expr, isl_set **risks, GError **error)
{
    Affine affine = affine_for(model, (void *[]){model, (void *)risks});
    return affine_value(&affine, expr, error);
}

isl_set *model_condition(Model *model, const Expr *expr, isl_set **risks, GError **error)
{
    Affine affine = affine_for(model, (void *[]){model, (void *)risks});
    return affine_condition(&affine, expr, error);
}

static isl_set *without_iterators(TAKE isl_set *set)
{
    for (unsigned k = (unsigned)count_of(isl_set_dim(set, isl_dim_param)); k-- > 0;)
        if (g_str_has_prefix(isl_set_get_dim_name(set, isl_dim_param, k), "pleach_"))
            set = isl_set_project_out(set, isl_dim_param, k, 1);
    return set;
}

bool model_assume_not(Model *model, isl_set *bad)
{
    Program *program = model->program;
    g_autoptr(isl_set) excluded = isl_set_intersect(bad, copy(program->context));
    if (holds(isl_set_is_empty(excluded)))
        return true;
    g_autoptr(isl_set) narrower = isl_set_coalesce(isl_set_subtract(
        copy(program->context), isl_set_remove_divs(without_iterators(copy(excluded)))));
    isl_set *ordinary = isl_set_intersect(copy(narrower), without_iterators(copy(model->where)));
    for (unsigned k = 0; k < count_of(isl_set_dim(ordinary, isl_dim_param)); k++) {
        const Parameter *parameter =
            program_parameter(program, isl_set_get_dim_name(ordinary, isl_dim_param, k));
        if (parameter->formula && parameter->formula->kind == EXPR_NUMBER)
            ordinary =
                isl_set_fix_val(ordinary, isl_dim_param, k,
                                isl_val_int_from_si(program->ctx, parameter->formula->number));
        else if (parameter->type.kind != TYPE_BOOL)
            ordinary = isl_set_lower_bound_si(ordinary, isl_dim_param, k, ORDINARY_SIZE);
    }
    if (!narrower || set_is_empty(ordinary))
        return false;
    isl_set_free(program->context);
    program->context = g_steal_pointer(&narrower);
    return true;
}

isl_set *model_test(Model *model, const Expr *condition)
{
    g_autoptr(Expr) resolved = model_resolve(model, condition, NULL);
    g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(model->where));
    g_autoptr(isl_set) set = resolved ? model_condition(model, resolved, &risks, NULL) : NULL;
    return set && model_assume_not(model, isl_set_intersect(copy(risks), copy(model->where)))
               ? g_steal_pointer(&set)
               : NULL;
}
