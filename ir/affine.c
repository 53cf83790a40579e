#include "ir/affine.h"

#include "base/limits.h"

#define COUNTER_PREFIX "pleach_c"
#define ITERATOR_PREFIX "pleach_i"

static const char *const *numbered_names(const char **names, const char *prefix)
{
    /* Each name is an earlier one with a digit more; printf would take a tenth of a small run. */
    for (size_t k = 0; !names[MOST_MATRIX_COLUMNS - 1] && k < MOST_MATRIX_COLUMNS; k++)
        names[k] = g_strconcat(k < 10 ? prefix : names[k / 10],
                               (char[]){(char)('0' + k % 10), '\0'}, NULL);
    return names;
}

const char *const *counter_names(void)
{
    static const char *names[MOST_MATRIX_COLUMNS];
    return numbered_names(names, COUNTER_PREFIX);
}

const char *const *iterator_names(void)
{
    static const char *names[MOST_MATRIX_COLUMNS];
    return numbered_names(names, ITERATOR_PREFIX);
}

isl_pw_aff *parameter_value(isl_ctx *ctx, const char *name)
{
    return isl_pw_aff_param_on_domain_id(any_parameters(ctx), isl_id_alloc(ctx, name, NULL));
}

static void *refuse(const Affine *affine, const Expr *expr, GError **error, const char *reason)
{
    return fail_at(error, affine->source, expr->span.start, "%s", reason);
}

static isl_pw_aff *divide(const Affine *affine, Operator op, const Expr *divisor,
                          TAKE isl_pw_aff *left, TAKE isl_pw_aff *right, GError **error)
{
    g_autoptr(isl_pw_aff) dividend = left;
    long by = 0;
    if (!function_as_long(right, &by) || by <= 0)
        return refuse(affine, divisor, error, "only division by a positive constant is affine");
    isl_pw_aff *quotient = NULL;
    if (op == OP_CEIL_DIVIDE)
        quotient = isl_pw_aff_neg(floor_divided(isl_pw_aff_neg(copy(dividend)), by));
    else if (affine->truncates && op != OP_FLOOR_DIVIDE)
        quotient = isl_pw_aff_tdiv_q(copy(dividend),
                                     constant_on(isl_pw_aff_get_domain_space(dividend), by));
    else
        quotient = floor_divided(copy(dividend), by);
    return op == OP_REMAINDER ? isl_pw_aff_sub(copy(dividend), scaled(quotient, by)) : quotient;
}

static isl_pw_aff *combine(Affine *affine, const Expr *expr, GError **error)
{
    const Operator op = expr->op;
    g_autoptr(isl_pw_aff) left = affine_value(affine, expr->operands[0], error);
    g_autoptr(isl_pw_aff) right = left ? affine_value(affine, expr->operands[1], error) : NULL;
    long bits = 0;
    if (!right)
        return NULL;
    if (op == OP_ADD)
        return isl_pw_aff_add(copy(left), copy(right));
    if (op == OP_SUBTRACT)
        return isl_pw_aff_sub(copy(left), copy(right));
    if (op == OP_MIN)
        return isl_pw_aff_min(copy(left), copy(right));
    if (op == OP_MAX)
        return isl_pw_aff_max(copy(left), copy(right));
    if (operator_divides(op))
        return divide(affine, op, expr->operands[1], copy(left), copy(right), error);
    if (op == OP_MULTIPLY && (holds(isl_pw_aff_is_cst(left)) || holds(isl_pw_aff_is_cst(right))))
        return isl_pw_aff_mul(copy(left), copy(right));
    if (op == OP_MULTIPLY)
        return refuse(affine, expr, error, "a product of two variables is not affine");
    if (operator_shifts(op) && function_as_long(copy(right), &bits) && bits >= 0 && bits < 62)
        return op == OP_SHIFT_LEFT ? scaled(copy(left), 1L << bits)
                                   : floor_divided(copy(left), 1L << bits);
    if (op == OP_BIT_AND && function_as_long(copy(right), &bits) && bits >= 0 && bits < INT_MAX &&
        (bits & (bits + 1)) == 0)
        return isl_pw_aff_sub(copy(left), scaled(floor_divided(copy(left), bits + 1), bits + 1));
    return refuse(affine, expr, error, "this operation is not affine");
}

static isl_pw_aff *choose(Affine *affine, const Expr *expr, GError **error)
{
    g_autoptr(isl_set) condition = affine_condition(affine, expr->operands[0], error);
    g_autoptr(isl_pw_aff) yes = condition ? affine_value(affine, expr->operands[1], error) : NULL;
    isl_pw_aff *no = yes ? affine_value(affine, expr->operands[2], error) : NULL;
    return no ? isl_pw_aff_cond(isl_set_indicator_function(copy(condition)), copy(yes), no) : NULL;
}

static isl_pw_aff *translate(Affine *affine, const Expr *expr, GError **error)
{
    if (operator_tests(expr->op))
        return isl_set_indicator_function(affine_condition(affine, expr, error));
    if (expr->op == OP_NEGATE)
        return isl_pw_aff_neg(affine_value(affine, expr->operands[0], error));
    if (expr->kind == EXPR_CAST || expr->op == OP_PLUS ||
        (expr_is(expr, EXPR_CALL, "floor") && expr->count == 1))
        return affine_value(affine, expr->operands[0], error);
    switch (expr->kind) {
    case EXPR_NUMBER:
        return constant_on(isl_space_params_alloc(affine->ctx, 0), expr->number);
    case EXPR_NAME:
        return parameter_value(affine->ctx, expr->text);
    case EXPR_COUNTER:
        return parameter_value(affine->ctx, counter_names()[expr->number]);
    case EXPR_ITERATOR:
        return parameter_value(affine->ctx, iterator_names()[expr->number]);
    case EXPR_CHOICE:
        return choose(affine, expr, error);
    default:
        if ((expr->op || (expr->kind == EXPR_CALL && expr->text)) && expr->count == 2)
            return combine(affine, expr, error);
        return refuse(affine, expr, error, "this is not affine");
    }
}

isl_pw_aff *affine_value(Affine *affine, const Expr *expr, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    isl_pw_aff *value = affine->lookup ? affine->lookup(affine, expr, &refusal) : NULL;
    if (refusal)
        g_propagate_error(error, g_steal_pointer(&refusal));
    else if (!value && (value = translate(affine, expr, error)) && affine->review)
        return affine->review(affine, expr, value, error);
    return value;
}

isl_set *affine_condition(Affine *affine, const Expr *expr, GError **error)
{
    if (!operator_tests(expr->op))
        return isl_pw_aff_non_zero_set(affine_value(affine, expr, error));
    if (expr->kind == EXPR_PREFIX)
        return isl_set_complement(affine_condition(affine, expr->operands[0], error));
    if (!expr_is_comparison(expr)) {
        isl_set *left = affine_condition(affine, expr->operands[0], error);
        isl_set *right = left ? affine_condition(affine, expr->operands[1], error) : NULL;
        return isl_set_coalesce(expr->op == OP_AND ? isl_set_intersect(left, right)
                                                   : isl_set_union(left, right));
    }
    isl_pw_aff *left = affine_value(affine, expr->operands[0], error);
    isl_pw_aff *right = left ? affine_value(affine, expr->operands[1], error) : NULL;
    static isl_set *(*const comparisons[])(isl_pw_aff *, isl_pw_aff *) = {
        [OP_LESS] = isl_pw_aff_lt_set,    [OP_LESS_EQUAL] = isl_pw_aff_le_set,
        [OP_GREATER] = isl_pw_aff_gt_set, [OP_GREATER_EQUAL] = isl_pw_aff_ge_set,
        [OP_EQUAL] = isl_pw_aff_eq_set,   [OP_NOT_EQUAL] = isl_pw_aff_ne_set};
    return isl_set_coalesce(comparisons[expr->op](left, right));
}

static Expr *from_identifier(isl_ast_expr *expr)
{
    g_autoptr(isl_id) id = isl_ast_expr_id_get_id(expr);
    const char *name = isl_id_get_name(id);
    const bool counter = g_str_has_prefix(name, COUNTER_PREFIX);
    if (counter || g_str_has_prefix(name, ITERATOR_PREFIX))
        return expr_indexed(counter ? EXPR_COUNTER : EXPR_ITERATOR,
                            strtol(name + strlen(COUNTER_PREFIX), NULL, 10));
    /* isl tells equal names apart with primes, which C does not have. */
    g_autofree char *plain = g_strdelimit(g_strdup(name), "'", '_');
    return expr_name(plain);
}

static Expr *from_operation(isl_ast_expr *expr)
{
    static const Operator operators[] = {[isl_ast_expr_op_and] = OP_AND,
                                         [isl_ast_expr_op_and_then] = OP_AND,
                                         [isl_ast_expr_op_or] = OP_OR,
                                         [isl_ast_expr_op_or_else] = OP_OR,
                                         [isl_ast_expr_op_max] = OP_MAX,
                                         [isl_ast_expr_op_min] = OP_MIN,
                                         [isl_ast_expr_op_add] = OP_ADD,
                                         [isl_ast_expr_op_sub] = OP_SUBTRACT,
                                         [isl_ast_expr_op_mul] = OP_MULTIPLY,
                                         [isl_ast_expr_op_div] = OP_DIVIDE,
                                         [isl_ast_expr_op_fdiv_q] = OP_FLOOR_DIVIDE,
                                         [isl_ast_expr_op_pdiv_q] = OP_DIVIDE,
                                         [isl_ast_expr_op_pdiv_r] = OP_REMAINDER,
                                         [isl_ast_expr_op_zdiv_r] = OP_REMAINDER,
                                         [isl_ast_expr_op_eq] = OP_EQUAL,
                                         [isl_ast_expr_op_le] = OP_LESS_EQUAL,
                                         [isl_ast_expr_op_lt] = OP_LESS,
                                         [isl_ast_expr_op_ge] = OP_GREATER_EQUAL,
                                         [isl_ast_expr_op_gt] = OP_GREATER,
                                         [isl_ast_expr_op_address_of] = OP_NONE};
    const enum isl_ast_expr_op_type type = isl_ast_expr_op_get_type(expr);
    Expr *result = expr_from_isl(isl_ast_expr_op_get_arg(expr, 0));
    if (type == isl_ast_expr_op_minus)
        return expr_prefix(OP_NEGATE, result);
    if (type == isl_ast_expr_op_cond || type == isl_ast_expr_op_select)
        return expr_choice(result, expr_from_isl(isl_ast_expr_op_get_arg(expr, 1)),
                           expr_from_isl(isl_ast_expr_op_get_arg(expr, 2)));
    for (int k = 1; k < isl_ast_expr_op_get_n_arg(expr); k++)
        result =
            expr_binary(operators[type], result, expr_from_isl(isl_ast_expr_op_get_arg(expr, k)));
    return result;
}

Expr *expr_from_isl(isl_ast_expr *expr)
{
    g_autoptr(isl_ast_expr) owned = expr;
    /* The error stays in isl's context, where the command finds it. */
    if (!owned)
        return expr_number(0);
    if (isl_ast_expr_get_type(owned) == isl_ast_expr_id)
        return from_identifier(owned);
    if (isl_ast_expr_get_type(owned) == isl_ast_expr_op)
        return from_operation(owned);
    long value = 0;
    if (value_as_long(isl_ast_expr_int_get_val(owned), &value))
        return expr_number(value);
    g_autofree char *digits = isl_ast_expr_to_C_str(owned);
    return expr_new(EXPR_LITERAL, digits, 0);
}

static isl_ast_build *build_for(isl_set *context, TAKE isl_space *space)
{
    return isl_ast_build_from_context(isl_set_align_params(copy(context), isl_space_params(space)));
}

Expr *expr_from_value(isl_pw_aff *value, isl_set *context)
{
    g_autoptr(isl_ast_build) build = build_for(context, isl_pw_aff_get_space(value));
    value = isl_pw_aff_coalesce(isl_pw_aff_gist_params(value, copy(context)));
    if (isl_pw_aff_n_piece(value) > 0)
        return expr_from_isl(isl_ast_build_expr_from_pw_aff(build, value));
    /* A function that is defined nowhere is never evaluated. */
    isl_pw_aff_free(value);
    return expr_number(0);
}

Expr *expr_from_set(isl_set *set, isl_set *context)
{
    g_autoptr(isl_ast_build) build = build_for(context, isl_set_get_space(set));
    return expr_from_isl(
        isl_ast_build_expr_from_set(build, isl_set_coalesce(isl_set_gist(set, copy(context)))));
}

static isl_set *as_parameters(TAKE isl_set *instances)
{
    return isl_set_params(set_bind(instances, iterator_names(), set_rank(instances)));
}

Expr *expr_from_instance_value(isl_pw_aff *value, isl_set *instances)
{
    g_autoptr(isl_set) context = as_parameters(copy(instances));
    isl_space *space = isl_pw_aff_get_domain_space(value);
    isl_id_list *names = isl_id_list_alloc(isl_set_get_ctx(instances), 0);
    for (unsigned k = 0; k < set_rank(instances); k++)
        names = isl_id_list_add(
            names, isl_id_alloc(isl_set_get_ctx(instances), iterator_names()[k], NULL));
    return expr_from_value(isl_pw_aff_bind_domain(value, isl_multi_id_from_id_list(space, names)),
                           context);
}

Expr *expr_from_instances(isl_set *set, isl_set *instances)
{
    g_autoptr(isl_set) context = as_parameters(copy(instances));
    return expr_from_set(as_parameters(set), context);
}
