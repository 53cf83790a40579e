/* C's integer expressions as affine functions of the iterators and parameters. */
#include "frontend/c/memory/polynomial.h"
#include "frontend/c/model.h"

/* A named constant up to this size is taken as its number, so that its loops can be unrolled. */
enum { SMALL_CONSTANT = 32 };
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
    const Parameter parameter = {model_unique_name(model, wanted), spelling, type, formula, NULL};
    g_array_append_val(program->parameters, parameter);
    program_note_name(program, spelling, NAME_USED);
    g_autoptr(isl_pw_aff) value = parameter_value(program->ctx, parameter.name);
    const bool is_wide = type.bytes > sizeof(int);
    isl_set *representable =
        inside_type(value, is_wide ? type_number(TYPE_SIGNED, type.bytes) : type);
    isl_set *allowed =
        is_wide ? between(value,
                          isl_val_int_from_si(program->ctx, type.kind == TYPE_SIGNED ? -WIDEST : 0),
                          isl_val_int_from_si(program->ctx, WIDEST))
                : copy(representable);
    program->environment->representable =
        isl_set_intersect(program->environment->representable, representable);
    program->environment->limits = isl_set_intersect(program->environment->limits, copy(allowed));
    program->context = isl_set_intersect(program->context, allowed);
    return parameter.name;
}

const char *model_parameter(Model *model, const Symbol *symbol)
{
    Usage *usage = usage_of(model, symbol->number);
    /* A small unsigned constant needs no test of its size. */
    const Type type = symbol->has_value && labs(symbol->value) <= INT_MAX ? INT_TYPE : symbol->type;
    if (!usage->parameter)
        usage->parameter = add_parameter(model, symbol->name, symbol->spelling,
                                         symbol->type.kind == TYPE_SIGNED ? type : symbol->type,
                                         symbol->has_value ? expr_number(symbol->value) : NULL);
    return usage->parameter;
}

static void require(Model *model, TAKE Expr *condition)
{
    GPtrArray *conditions = model->program->environment->conditions;
    FOR_EACH (const Expr, known, conditions)
        if (expr_equal(known, condition))
            g_clear_pointer(&condition, expr_unref);
    if (condition)
        g_ptr_array_add(conditions, condition);
}

static bool is_small(const Symbol *constant)
{
    return constant->value >= -SMALL_CONSTANT && constant->value <= SMALL_CONSTANT;
}

static Expr *commit_symbol(Model *model, const Symbol *symbol, bool is_subscript, bool needs_number)
{
    Usage *usage = usage_of(model, symbol->number);
    *(is_subscript ? &usage->is_in_subscript : &usage->is_in_bound) = true;
    if (symbol->has_value && needs_number && !is_small(symbol))
        model_doubt(model, symbol, NULL);
    if (!symbol->has_value || !(is_small(symbol) || model_doubts(model, symbol)))
        return expr_name(model_parameter(model, symbol));
    usage->is_mentioned = true;
    require(model, expr_binary(OP_EQUAL, expr_name(symbol->spelling), expr_number(symbol->value)));
    return expr_number(symbol->value);
}

static bool varies(const Expr *expr, const void *unit)
{
    return expr->kind == EXPR_ITERATOR ||
           (expr->kind == EXPR_NAME && (expr->text || !c_symbol(unit, expr->number)->has_value));
}

/* Whether an operation is affine only if this operand is a number. */
static bool takes_number(const Model *model, const Expr *expr, unsigned position)
{
    if (expr->op == OP_MULTIPLY)
        return expr_any(expr->operands[1 - position], varies, model->unit);
    return position == 1 &&
           (operator_divides(expr->op) || operator_shifts(expr->op) || expr->op == OP_BIT_AND);
}

static Expr *commit(Model *model, const Expr *expr, bool is_subscript, bool needs_number)
{
    Expr *result =
        expr->kind == EXPR_NAME && !expr->text
            ? commit_symbol(model, c_symbol(model->unit, expr->number), is_subscript, needs_number)
            : expr_like(expr);
    result->type = expr->type;
    result->span = expr->span;
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] = commit(model, expr->operands[k], is_subscript,
                                     needs_number || takes_number(model, expr, k));
    return result;
}

Expr *integer_operation(Operator op, Expr *left, Expr *right)
{
    if (expr_is_number(left, 0) && op != OP_SUBTRACT) {
        expr_unref(right);
        return left;
    }
    Expr *result = typed(expr_binary(op, left, right), LONG_TYPE);
    result->is_implied = true;
    return result;
}

Expr *model_commit(Model *model, const Expr *expanded, Role role)
{
    return commit(model, expanded, role == ROLE_SUBSCRIPT, role == ROLE_STEP);
}

/* In "a[i * N + j]" with "j < M", only the numbers show that the rows stay apart. */
void model_review_constants(Model *model)
{
    bool needs_numbers = false;
    g_autoptr(GPtrArray) symbols = usage_symbols(model);
    FOR_EACH (const Symbol, symbol, symbols) {
        const Usage *usage = symbol->has_value ? usage_of(model, symbol->number) : NULL;
        needs_numbers |= usage && usage->is_in_subscript && !is_small(symbol) &&
                         (model_doubts(model, symbol) || !usage->is_in_bound);
    }
    FOR_EACH (const Symbol, symbol, symbols)
        if (needs_numbers && symbol->has_value && usage_of(model, symbol->number)->parameter)
            model_doubt(model, symbol, NULL);
}

/* The text of a computation on parameters, in which every conversion is written out. */
static Expr *as_spelled(const Expr *expr, void *program)
{
    if (expr->kind == EXPR_CAST)
        return expr_cast(expr->type, expr_map(expr->operands[0], as_spelled, program));
    if (expr->kind == EXPR_NUMBER && expr->type.bytes && !same_text(expr->type.spelling, "int"))
        return expr_cast(expr->type, expr_ref(expr));
    return expr->kind == EXPR_NAME ? expr_name(program_parameter(program, expr->text)->spelling)
                                   : NULL;
}

static bool is_beyond_arithmetic(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    const bool divides = expr->op == OP_DIVIDE || expr->op == OP_REMAINDER;
    const Expr *divisor = divides ? expr_bare(expr->operands[1]) : NULL;
    if (divisor)
        return divisor->kind != EXPR_NUMBER || divisor->number <= 0;
    return !((expr->kind == EXPR_NAME && !has_unknown(expr)) || expr->kind == EXPR_NUMBER ||
             expr->kind == EXPR_CAST || expr->op == OP_ADD || expr->op == OP_SUBTRACT ||
             expr->op == OP_MULTIPLY);
}

static Expr *in_longs(const Expr *expr, void *program)
{
    if (expr->kind == EXPR_CAST)
        return expr_map(expr->operands[0], in_longs, program);
    return expr->kind == EXPR_NAME ? expr_cast(LONG_TYPE, as_spelled(expr, program)) : NULL;
}

/* Saved code may divide where the original would not have, so it first tests the divisor. */
static bool assume_positive(Model *model, const Expr *quotient)
{
    const Expr *divisor = quotient->operands[1];
    if (!model_is_at_least(model, divisor, 1, model->where))
        return false;
    require(model,
            expr_binary(OP_GREATER,
                        expr_map(expr_bare(divisor), quotient->is_implied ? in_longs : as_spelled,
                                 model->program),
                        expr_number(0)));
    return true;
}

static const char *spelling_of(Program *program, const Expr *expr, ExprReplace *spell)
{
    g_autoptr(Expr) spelled = expr_map(expr, spell, program);
    g_autofree char *text = expr_format(spelled);
    g_autofree char *spelling = g_strdup_printf("(%s)", text);
    return g_intern_string(spelling);
}

static bool is_same_product(const Parameter *parameter, const Expr *formula)
{
    if (!parameter->formula || parameter->formula->op != OP_MULTIPLY ||
        parameter->type.kind != TYPE_SIGNED)
        return false;
    g_autoptr(GArray) first = polynomial_of(parameter->formula);
    g_autoptr(GArray) second = polynomial_of(formula);
    if (!first || !second || first->len != 1 || second->len != 1)
        return false;
    const Monomial *known = &g_array_index(first, Monomial, 0);
    const Monomial *wanted = &g_array_index(second, Monomial, 0);
    return known->coefficient == wanted->coefficient &&
           products_equal(known->factors, wanted->factors);
}

/* One that the original may not compute is computed in longs, where ints do not overflow. */
static const char *computed_parameter(Model *model, const Expr *expr)
{
    static const char *const names[] = {
        [OP_MULTIPLY] = "product", [OP_DIVIDE] = "quotient", [OP_REMAINDER] = "remainder"};
    Program *program = model->program;
    const char *plain = spelling_of(program, expr, as_spelled);
    g_autoptr(Expr) formula = without_any_casts(expr);
    const char *wide = spelling_of(program, formula, in_longs);
    const bool may_overflow =
        expr->is_implied || (expr->type.kind == TYPE_SIGNED && expr->op == OP_MULTIPLY);
    FOR_ITEMS (const Parameter, parameter, program->parameters)
        if ((parameter->spelling == plain && !expr->is_implied) ||
            (may_overflow && (parameter->spelling == wide || is_same_product(parameter, formula))))
            return parameter->name;
    if (may_overflow &&
        (expr->is_implied || !model->is_certain_bound || model_doubts(model, plain)))
        return add_parameter(model, names[expr->op], wide, LONG_TYPE, expr_ref(formula));
    const char *name = add_parameter(model, names[expr->op], plain, expr->type, expr_ref(formula));
    if (may_overflow)
        model_note_computed(model, name);
    return name;
}

static bool is_product(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->op == OP_MULTIPLY;
}

/* A product or quotient of parameters is one more parameter. */
static isl_pw_aff *look_up(Affine *affine, const Expr *expr, G_GNUC_UNUSED GError **error)
{
    Model *model = ((Model **)affine->data)[0];
    const bool multiplies = expr->op == OP_MULTIPLY;
    if (!(multiplies || expr->op == OP_DIVIDE || expr->op == OP_REMAINDER) || !expr->type.bytes ||
        expr_any(expr->operands[0], is_beyond_arithmetic, NULL) ||
        expr_any(expr->operands[1], is_beyond_arithmetic, NULL))
        return NULL;
    const Expr *right = expr_bare(expr->operands[1]);
    if (multiplies ? !has_kind(expr->operands[0], EXPR_NAME) || !has_kind(right, EXPR_NAME)
                   : !has_kind(right, EXPR_NAME) ||
                         (!expr->is_implied && expr_any(right, is_product, NULL)) ||
                         !assume_positive(model, expr))
        return NULL;
    return parameter_value(affine->ctx, computed_parameter(model, expr));
}

static bool is_not_of_parameters(const Expr *expr, const void *data)
{
    const Model *model = data;
    if (expr->kind == EXPR_NAME)
        return !c_symbol(model->unit, expr->number)->has_value &&
               !usage_of(model, expr->number)->parameter;
    return is_beyond_arithmetic(expr, NULL) && !operator_divides(expr->op);
}

static Expr *in_parameters(const Expr *expr, void *data)
{
    const Model *model = data;
    if (expr->kind == EXPR_CAST)
        return expr_map(expr->operands[0], in_parameters, data);
    if (expr->kind != EXPR_NAME)
        return NULL;
    const char *name = usage_of(model, expr->number)->parameter;
    return name ? expr_name(name) : expr_number(c_symbol(model->unit, expr->number)->value);
}

void model_note_usual_values(Model *model)
{
    g_autoptr(GPtrArray) symbols = usage_symbols(model);
    FOR_EACH (const Symbol, symbol, symbols) {
        const char *name = usage_of(model, symbol->number)->parameter;
        const Expr *value = name && !symbol->has_value
                                ? initializer_of(model->function->body, symbol->number)
                                : NULL;
        if (value && has_kind(value, EXPR_NAME) && !expr_any(value, is_not_of_parameters, model))
            program_parameter(model->program, name)->usual = expr_map(value, in_parameters, model);
    }
}

static bool is_lazy(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_CHOICE || expr->op == OP_AND || expr->op == OP_OR;
}

void model_expect_bound(Model *model, const Expr *bound)
{
    model->is_certain_bound = bound && !model->is_in_statement && !model->guard &&
                              !model->condition && !expr_any(bound, is_lazy, NULL);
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
    if (expr->count > 0 && expr->type.bytes &&
        (expr->type.kind != TYPE_SIGNED || narrows ||
         (((Model **)affine->data)[0]->unit->wraps && expr->type.bytes <= sizeof(int))))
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

isl_set *without_iterators(isl_set *set)
{
    for (unsigned k = (unsigned)count_of(isl_set_dim(set, isl_dim_param)); k-- > 0;)
        if (g_str_has_prefix(isl_set_get_dim_name(set, isl_dim_param, k), "pleach_"))
            set = isl_set_project_out(set, isl_dim_param, k, 1);
    return set;
}

static bool is_named(const Expr *expr, const void *name)
{
    return expr_is(expr, EXPR_NAME, name);
}

/* The values of a parameter where the free ones are at least `least`. */
static isl_set *ordinary_values(const Program *program, const Parameter *parameter, int least)
{
    const Expr *formula = parameter->formula;
    g_autoptr(isl_pw_aff) value = parameter_value(program->ctx, parameter->name);
    if (parameter->type.kind == TYPE_BOOL)
        return any_parameters(program->ctx);
    g_autoptr(isl_pw_aff) bound = constant_on(isl_pw_aff_get_domain_space(value),
                                              formula && !formula->count ? formula->number : least);
    isl_set *values = (formula && !formula->count ? isl_pw_aff_eq_set
                                                  : isl_pw_aff_ge_set)(copy(value), copy(bound));
    /* A product is well above its factors. */
    FOR_ITEMS (const Parameter, factor, program->parameters)
        if (formula && formula->op == OP_MULTIPLY && expr_any(formula, is_named, factor->name))
            values = isl_set_intersect(
                values,
                isl_pw_aff_ge_set(copy(value),
                                  scaled(parameter_value(program->ctx, factor->name), least)));
    return values;
}

/* Takes a convex part out of the context, and out of its ordinary values. To keep the context
 * convex, a whole half-space goes if that costs no more ordinary values. */
static bool exclude(isl_set **context, isl_set **ordinary, TAKE isl_basic_set *part)
{
    g_autoptr(isl_set) whole = isl_set_from_basic_set(part);
    if (set_is_empty(isl_set_intersect(copy(whole), copy(*context))))
        return true;
    g_autoptr(isl_basic_set) hull = isl_set_simple_hull(copy(whole));
    g_autoptr(isl_constraint_list) constraints = isl_basic_set_get_constraint_list(hull);
    g_autoptr(isl_set) excluded = NULL;
    for (int k = 0; !excluded && k < isl_constraint_list_size(constraints); k++) {
        g_autoptr(isl_set) half = isl_set_from_basic_set(
            isl_basic_set_from_constraint(isl_constraint_list_get_at(constraints, k)));
        if (set_is_empty(
                isl_set_intersect(isl_set_subtract(copy(half), copy(whole)), copy(*ordinary))))
            excluded = g_steal_pointer(&half);
    }
    *context = isl_set_subtract(*context, copy(excluded ? excluded : whole));
    *ordinary = isl_set_subtract(*ordinary, copy(excluded ? excluded : whole));
    return fails(isl_set_is_empty(*ordinary));
}

/* The context without the values for which `bad` has points; NULL if none from `least` on are left.
 */
static isl_set *context_without(const Model *model, isl_set *bad, isl_set *where, int least)
{
    const Program *program = model->program;
    g_autoptr(isl_set) excluded = isl_set_intersect(copy(bad), copy(program->context));
    if (holds(isl_set_is_empty(excluded)))
        return copy(program->context);
    g_autoptr(isl_set) simple = isl_set_coalesce(isl_set_remove_divs(without_iterators(copy(bad))));
    g_autoptr(isl_set) ordinary =
        isl_set_intersect(copy(program->context), without_iterators(copy(where)));
    FOR_ITEMS (const Parameter, parameter, program->parameters)
        ordinary = isl_set_intersect(ordinary, ordinary_values(program, parameter, least));
    if (!fails(isl_set_is_subset(ordinary, simple)))
        return NULL;
    g_autoptr(isl_basic_set_list) parts = isl_set_get_basic_set_list(simple);
    g_autoptr(isl_set) narrower = copy(program->context);
    for (int k = 0; k < isl_basic_set_list_size(parts); k++)
        if (!exclude(&narrower, &ordinary, isl_basic_set_list_get_at(parts, k)))
            return NULL;
    return isl_set_coalesce(g_steal_pointer(&narrower));
}

bool model_can_avoid(const Model *model, isl_set *bad, isl_set *where, int least)
{
    g_autoptr(isl_set) narrower = context_without(model, bad, where, least);
    return narrower;
}

bool model_assume_not(Model *model, isl_set *bad, isl_set *where, int least)
{
    g_autoptr(isl_set) owned = bad;
    isl_set *narrower = context_without(model, owned, where, least);
    if (narrower) {
        isl_set_free(model->program->context);
        model->program->context = narrower;
    }
    return narrower;
}

isl_set *model_test(Model *model, const Expr *condition)
{
    g_autoptr(Expr) expanded = model_expand(model, condition, NULL);
    g_autoptr(Expr) test = expanded ? model_commit(model, expanded, ROLE_BOUND) : NULL;
    g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(model->where));
    model_expect_bound(model, test);
    g_autoptr(isl_set) set = test ? model_condition(model, test, &risks, NULL) : NULL;
    model_expect_bound(model, NULL);
    if (set)
        model_note_borders(model, test);
    return set && model_assume_not(model, isl_set_intersect(copy(risks), copy(model->where)),
                                   model->where, LARGE_SIZE)
               ? g_steal_pointer(&set)
               : NULL;
}

static bool is_about_iterators(Model *model, const Expr *condition)
{
    g_autoptr(Expr) expanded = model_expand(model, condition, NULL);
    return has_kind(expanded, EXPR_ITERATOR);
}

/* A test of parameters alone is left out. It says little, and would make them part of the model. */
isl_set *model_where_it_may_be(Model *model, const Expr *condition, bool result)
{
    if (has_side_effects(condition))
        return copy(model->where);
    isl_set *exact = is_about_iterators(model, condition) ? model_test(model, condition) : NULL;
    if (exact)
        return (result ? isl_set_intersect : isl_set_subtract)(copy(model->where), exact);
    isl_set *rough = model_rough_test(model, condition, result);
    if (rough)
        return rough;
    if (condition->op == OP_NOT)
        return model_where_it_may_be(model, condition->operands[0], !result);
    if (condition->op != (result ? OP_AND : OP_OR))
        return copy(model->where);
    g_autoptr(isl_set) outer = model->where;
    g_autoptr(isl_set) first = model_where_it_may_be(model, condition->operands[0], result);
    model->where = first;
    isl_set *both = model_where_it_may_be(model, condition->operands[1], result);
    model->where = g_steal_pointer(&outer);
    return both;
}
