/* Subscripts that are nearly affine. A part that is not, such as a value from memory or `x / w`,
 * becomes an unknown: one more parameter, with whatever bounds can be shown, which each access
 * projects out again. */
#include "frontend/c/model.h"
#include "ir/linear.h"

#define UNKNOWN_PREFIX "pleach_u"

/* `e % w` is written out by cases where e is below this many times w. */
enum { MOST_PERIODS = 3, SHORTEST_PERIOD = 8 };

typedef struct {
    const char *name;
    isl_set *range;
    Expr *meaning; /* What it stands for, if that has the same value wherever it is written. */
} Unknown;

static void unknown_clear(gpointer data)
{
    isl_set_free(((Unknown *)data)->range);
    expr_unref(((Unknown *)data)->meaning);
}

GArray *unknowns_new(void)
{
    return array_of(sizeof(Unknown), unknown_clear);
}

static bool is_unknown(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_NAME && expr->text && g_str_has_prefix(expr->text, UNKNOWN_PREFIX);
}

bool has_unknown(const Expr *expr)
{
    return expr_any(expr, is_unknown, NULL);
}

bool subscript_varies(const Expr *expr)
{
    return has_kind(expr, EXPR_ITERATOR) || has_unknown(expr);
}

static bool has_parameter(isl_set *set, const char *name)
{
    return isl_set_find_dim_by_name(set, isl_dim_param, name) >= 0;
}

static bool is_named(const Expr *expr, const void *name)
{
    return expr_is(expr, EXPR_NAME, name);
}

isl_set *with_unknowns(const Model *model, isl_set *where, const Expr *expr)
{
    g_autoptr(isl_set) ranges = any_parameters(model->program->ctx);
    for (guint k = has_unknown(expr) ? model->unknowns->len : 0; k-- > 0;) {
        const Unknown *unknown = &g_array_index(model->unknowns, Unknown, k);
        if (has_parameter(ranges, unknown->name) || expr_any(expr, is_named, unknown->name))
            ranges = isl_set_intersect(ranges, copy(unknown->range));
    }
    return isl_set_intersect(where, g_steal_pointer(&ranges));
}

isl_set *without_unknowns(isl_set *set)
{
    for (unsigned k = (unsigned)count_of(isl_set_dim(set, isl_dim_param)); k-- > 0;)
        if (g_str_has_prefix(isl_set_get_dim_name(set, isl_dim_param, k), UNKNOWN_PREFIX))
            set = isl_set_project_out(set, isl_dim_param, k, 1);
    return set;
}

/* The value of a committed expression where none of its parts wraps around, or NULL. */
static isl_pw_aff *value_in(Model *model, const Expr *expr, isl_set *where)
{
    g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(where));
    g_autoptr(isl_pw_aff) value = expr ? model_value(model, expr, &risks, NULL) : NULL;
    g_autoptr(isl_set) within = with_unknowns(model, copy(where), expr);
    return value && model_assume_not(model, isl_set_intersect(copy(risks), copy(within)), within,
                                     LARGE_SIZE)
               ? g_steal_pointer(&value)
               : NULL;
}

/* The bounds are committed, and may be NULL. */
static Expr *unknown_between(Model *model, const Expr *meaning, Type type, TAKE Expr *least,
                             TAKE Expr *most)
{
    g_autofree char *name = g_strdup_printf(UNKNOWN_PREFIX "%u", model->unknowns->len);
    g_autoptr(isl_pw_aff) value = parameter_value(model->program->ctx, name);
    isl_set *range = isl_pw_aff_domain(copy(value));
    Expr *const bounds[] = {least, most};
    for (size_t side = 0; side < 2; side++) {
        g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(range));
        isl_pw_aff *bound = bounds[side] ? model_value(model, bounds[side], &risks, NULL) : NULL;
        if (bound)
            range = isl_set_intersect(
                range, (side ? isl_pw_aff_le_set : isl_pw_aff_ge_set)(copy(value), bound));
        expr_unref(bounds[side]);
    }
    g_array_append_val(model->unknowns,
                       ((Unknown){g_intern_string(name), range, expr_ref(meaning)}));
    return typed(expr_name(name), type);
}

Expr *model_unknown_data(Model *model, const Expr *syntax)
{
    const Type type = syntax->type;
    const Expr *root = syntax->kind == EXPR_SUBSCRIPT ? root_of(syntax) : NULL;
    const Symbol *table = root ? c_symbol(model->unit, root->number) : NULL;
    if (table && table->has_range)
        return unknown_between(model, NULL, type, expr_number(table->least),
                               expr_number(table->most));
    if (operator_tests(syntax->op) || type.kind == TYPE_BOOL)
        return unknown_between(model, NULL, type, expr_number(0), expr_number(1));
    const long values = type.bytes <= sizeof(short) ? 1L << type.bytes * CHAR_BIT : 0;
    if (type.kind == TYPE_UNSIGNED)
        return unknown_between(model, NULL, type, expr_number(0),
                               values ? expr_number(values - 1) : NULL);
    return unknown_between(model, NULL, type, values ? expr_number(-values / 2) : NULL,
                           values ? expr_number(values / 2 - 1) : NULL);
}

Expr *subscript_extreme(Model *model, const Expr *expr, isl_set *where, bool upper)
{
    if (!subscript_varies(expr))
        return expr_ref(expr);
    isl_pw_aff *value = value_in(model, expr, where);
    if (!value)
        return NULL;
    g_autoptr(isl_set) values = without_iterators(isl_set_intersect_params(
        isl_set_from_pw_aff(value), with_unknowns(model, copy(where), expr)));
    values = isl_set_from_basic_set(isl_set_simple_hull(isl_set_remove_divs(values)));
    if (!holds((upper ? isl_set_dim_has_upper_bound : isl_set_dim_has_lower_bound)(values,
                                                                                   isl_dim_set, 0)))
        return NULL;
    g_autoptr(isl_set) reached = isl_set_params(copy(values));
    return expr_from_value((upper ? isl_set_dim_max : isl_set_dim_min)(copy(values), 0), reached);
}

bool model_is_at_least(Model *model, const Expr *expr, long least, isl_set *where)
{
    isl_pw_aff *value = value_in(model, expr, where);
    if (!value)
        return false;
    isl_pw_aff *bound = constant_on(isl_pw_aff_get_domain_space(value), least);
    isl_set *below = isl_pw_aff_lt_set(value, bound);
    if (!subscript_varies(expr)) {
        g_autoptr(isl_set) anything = any_parameters(model->program->ctx);
        return model_assume_not(model, below, anything, LARGE_SIZE);
    }
    return set_is_empty(
        isl_set_intersect(isl_set_intersect(below, with_unknowns(model, copy(where), expr)),
                          copy(model->program->context)));
}

static Expr *in_longs(Operator op, TAKE Expr *left, TAKE Expr *right)
{
    if (left && right)
        return integer_operation(op, left, right);
    expr_unref(left);
    expr_unref(right);
    return NULL;
}

/* An unknown for an operation on two affine operands. */
static Expr *unknown_result(Model *model, const Expr *meaning, const Expr *expr, isl_set *where)
{
    const Operator op = expr->op;
    const bool swaps = op == OP_MULTIPLY && !subscript_varies(expr->operands[0]);
    const Expr *left = expr->count == 2 ? expr->operands[swaps] : NULL;
    const Expr *right = expr->count == 2 ? expr->operands[!swaps] : NULL;
    const bool is_fixed = right && !subscript_varies(right);
    Expr *least = NULL;
    Expr *most = NULL;
    if (op == OP_MULTIPLY && model_is_at_least(model, right, 0, where) &&
        (is_fixed || model_is_at_least(model, left, 0, where))) {
        least = is_fixed
                    ? in_longs(op, subscript_extreme(model, left, where, false), expr_ref(right))
                    : expr_number(0);
        most = in_longs(op, subscript_extreme(model, left, where, true),
                        subscript_extreme(model, right, where, true));
    } else if (op == OP_REMAINDER && is_fixed && model_is_at_least(model, right, 1, where)) {
        most = in_longs(OP_SUBTRACT, expr_ref(right), expr_number(1));
        least = expr->type.kind == TYPE_UNSIGNED || model_is_at_least(model, left, 0, where)
                    ? expr_number(0)
                    : expr_prefix(OP_NEGATE, expr_ref(most));
    } else if (op == OP_DIVIDE && is_fixed && model_is_at_least(model, right, 1, where) &&
               model_is_at_least(model, left, 0, where)) {
        least = expr_number(0);
        most = in_longs(op, subscript_extreme(model, left, where, true), expr_ref(right));
    } else if (op == OP_BIT_AND && model_is_at_least(model, right, 0, where)) {
        least = expr_number(0);
        most = expr_ref(right);
    }
    /* Unsigned products wrap around. */
    if (op == OP_MULTIPLY && expr->type.kind == TYPE_UNSIGNED && expr->type.bytes < sizeof(long)) {
        g_clear_pointer(&least, expr_unref);
        g_clear_pointer(&most, expr_unref);
    }
    return unknown_between(model, meaning, expr->type, least, most);
}

static bool is_affine(Model *model, const Expr *expr)
{
    g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(model->where));
    g_autoptr(isl_pw_aff) value = model_value(model, expr, &risks, NULL);
    return value;
}

Expr *model_bounded(Model *model, const Expr *expr, isl_set *where)
{
    if (expr->count == 0 || is_affine(model, expr))
        return expr_ref(expr);
    g_autoptr(Expr) result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++)
        result->operands[k] = model_bounded(model, expr->operands[k], where);
    return is_affine(model, result) ? g_steal_pointer(&result)
                                    : unknown_result(model, NULL, result, where);
}

static Expr *minus_periods(const Expr *remainder, long periods)
{
    Expr *value = expr_ref(remainder->operands[0]);
    for (; periods > 0; periods--)
        value = typed(expr_binary(OP_SUBTRACT, value, expr_ref(remainder->operands[1])),
                      remainder->type);
    return value;
}

/* The least and the greatest quotient in "e % w", if those are small. The operands are affine. */
static bool periods_of(Model *model, const Expr *remainder, long *first, long *last)
{
    const Expr *period = remainder->operands[1];
    g_autoptr(isl_set) where = with_unknowns(model, copy(model->where), remainder);
    g_autoptr(isl_pw_aff) value =
        subscript_varies(period) ? NULL : value_in(model, remainder->operands[0], model->where);
    g_autoptr(isl_pw_aff) length = value ? value_in(model, period, model->where) : NULL;
    if (!length || holds(isl_pw_aff_is_cst(length)))
        return false;
    g_autoptr(isl_set) usual = isl_set_intersect(
        isl_pw_aff_ge_set(copy(length),
                          constant_on(isl_pw_aff_get_domain_space(length), SHORTEST_PERIOD)),
        isl_set_intersect(copy(where), copy(model->program->context)));
    for (*first = MOST_PERIODS - 1; *first >= 0; --*first)
        if (set_is_empty(isl_set_intersect(
                isl_pw_aff_lt_set(copy(value), scaled(copy(length), *first)), copy(usual))))
            break;
    for (*last = MAX(*first, 0); *last < MOST_PERIODS; ++*last)
        if (set_is_empty(isl_set_intersect(
                isl_pw_aff_ge_set(copy(value), scaled(copy(length), *last + 1)), copy(usual))))
            break;
    if (*first < 0 || *last == MOST_PERIODS)
        return false;
    isl_set *outside =
        isl_set_union(isl_pw_aff_lt_set(copy(value), scaled(copy(length), *first)),
                      isl_pw_aff_ge_set(copy(value), scaled(copy(length), *last + 1)));
    return model_assume_not(model, isl_set_intersect(outside, copy(where)), where, LARGE_SIZE);
}

/* "e % w" as a choice among e, e - w and so on, or NULL. */
static Expr *by_periods(Model *model, const Expr *remainder)
{
    long first = 0;
    long last = 0;
    if (!periods_of(model, remainder, &first, &last))
        return NULL;
    Expr *value = minus_periods(remainder, last);
    for (; last > first; last--) {
        Expr *test = typed(expr_binary(OP_LESS, minus_periods(remainder, last - 1),
                                       expr_ref(remainder->operands[1])),
                           INT_TYPE);
        value =
            typed(expr_choice(test, minus_periods(remainder, last - 1), value), remainder->type);
    }
    return value;
}

/* The unknown that a test around here has bounded for this expression, or NULL. */
static Expr *tested_unknown(const Model *model, const Expr *expr)
{
    FOR_ITEMS (const Unknown, unknown, model->unknowns)
        if (unknown->meaning && expr_equal(unknown->meaning, expr) &&
            has_parameter(model->where, unknown->name))
            return typed(expr_name(unknown->name), expr->type);
    return NULL;
}

/* Products stay, since they may be strides. */
static Expr *as_polynomial(const Expr *expr, void *data)
{
    Model *model = data;
    Expr *tested = expr->count ? tested_unknown(model, expr) : NULL;
    if (tested || !subscript_varies(expr))
        return tested ? tested : expr_ref(expr);
    if (expr->count != 2 || expr->op == OP_ADD || expr->op == OP_SUBTRACT ||
        expr->op == OP_MULTIPLY)
        return NULL;
    g_autoptr(Expr) result = expr_like(expr);
    for (unsigned k = 0; k < expr->count; k++) {
        g_autoptr(Expr) operand = expr_map(expr->operands[k], as_polynomial, model);
        result->operands[k] = model_bounded(model, operand, model->where);
    }
    if (is_affine(model, result))
        return g_steal_pointer(&result);
    Expr *cases = expr->op == OP_REMAINDER ? by_periods(model, result) : NULL;
    return cases ? cases : unknown_result(model, NULL, result, model->where);
}

Expr *model_expand_roughly(Model *model, const Expr *syntax)
{
    const bool was_rough = model->is_rough;
    model->is_rough = true;
    Expr *expanded = model_expand(model, syntax, NULL);
    model->is_rough = was_rough;
    return expanded;
}

Expr *model_subscript(Model *model, const Expr *syntax)
{
    g_autoptr(Expr) expanded = model_expand_roughly(model, syntax);
    g_autoptr(Expr) committed = expanded ? model_commit(model, expanded, ROLE_SUBSCRIPT) : NULL;
    Expr *subscript = expr_map(committed, as_polynomial, model);
    model_note_borders(model, subscript);
    return subscript;
}

/* Each side of a comparison that is not affine becomes one unknown, which subscripts can share. */
static Expr *with_named_sides(const Expr *expr, void *data)
{
    Model *model = data;
    if (operator_tests(expr->op))
        return NULL;
    Expr *tested = tested_unknown(model, expr);
    g_autoptr(Expr) plain = tested ? NULL : expr_map(expr, as_polynomial, model);
    if (tested || is_affine(model, plain))
        return tested ? tested : g_steal_pointer(&plain);
    g_autoptr(Expr) bounded = model_bounded(model, plain, model->where);
    Expr *unknown = unknown_between(model, expr, expr->type, expr_ref(bounded), expr_ref(bounded));
    model->where = with_unknowns(model, model->where, unknown);
    return unknown;
}

isl_set *model_rough_test(Model *model, const Expr *condition, bool result)
{
    /* Only the accesses of one statement can have unknowns in their conditions. */
    const guint known = model->unknowns->len;
    g_autoptr(Expr) expanded =
        model->is_in_statement ? model_expand_roughly(model, condition) : NULL;
    if (!expanded || !subscript_varies(expanded) || model->unknowns->len > known)
        return NULL;
    g_autoptr(Expr) committed = model_commit(model, expanded, ROLE_BOUND);
    isl_set *outer = copy(model->where);
    g_autoptr(Expr) test = expr_map(committed, with_named_sides, model);
    g_autoptr(isl_set) within = with_unknowns(model, model->where, test);
    model->where = outer;
    g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(within));
    g_autoptr(isl_set) holding = model_condition(model, test, &risks, NULL);
    if (!holding || !set_is_empty(isl_set_intersect(isl_set_intersect(copy(risks), copy(within)),
                                                    copy(model->program->context))))
        return NULL;
    model_note_borders(model, test);
    return (result ? isl_set_intersect : isl_set_subtract)(copy(within), copy(holding));
}

long model_fixed_periods(Model *model, const Expr *syntax)
{
    g_autoptr(Expr) expanded = model_expand_roughly(model, syntax);
    g_autoptr(Expr) remainder = expanded && expanded->op == OP_REMAINDER
                                    ? model_commit(model, expanded, ROLE_SUBSCRIPT)
                                    : NULL;
    long first = 0;
    long last = 0;
    return remainder && subscript_varies(remainder) &&
                   periods_of(model, remainder, &first, &last) && first == last
               ? first
               : -1;
}
