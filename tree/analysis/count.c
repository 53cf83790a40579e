/* Counts by summing a polynomial over one dimension after another. A dimension with several lower
 * or upper bounds splits the sum into cases. A bound that divides other dimensions splits those by
 * their remainders, until only parameters are left to round; each such floor becomes a symbol. */
#include "tree/analysis/count.h"

enum {
    MOST_STEPS = 1500,
    MOST_OPERATIONS = 150000, /* Of isl. */
    OPERATIONS_PER_SET = 20000,
    MOST_REMAINDERS = 64,
    MOST_PARTIAL_CASES = 60,
    MOST_CASES = 16,
    MOST_FLOORS = 8, /* In the conditions of all cases together. */
    MOST_VALUES_TRIED = 40,
    MOST_DIMENSIONS = 64,
};

/* The sum of `weight` over the open dimensions of `region`. Its other dimensions have been summed
 * over already, or are symbols, whose values `meaning` gives. None of these has a floor in it. */
typedef struct {
    isl_basic_set *region;
    isl_qpolynomial *weight;
    isl_multi_aff *meaning;
    uint64_t open;
} Sum;

typedef struct {
    isl_pw_qpolynomial *total;
    isl_set *context;
    unsigned steps;
    size_t floors;
} Counter;

/* A constraint on the dimension x that is summed over: factor x + rest >= 0, or = 0. */
typedef struct {
    isl_aff *rest;
    long factor; /* LONG_MAX if it is too large. */
    bool is_equality;
} Bound;

static void sum_clear(Sum *sum)
{
    isl_basic_set_free(sum->region);
    isl_qpolynomial_free(sum->weight);
    isl_multi_aff_free(sum->meaning);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sum, sum_clear)

static Sum sum_copy(const Sum *sum)
{
    return (Sum){copy(sum->region), isl_qpolynomial_copy(sum->weight), copy(sum->meaning),
                 sum->open};
}

static unsigned sum_rank(const Sum *sum)
{
    return (unsigned)count_of(isl_basic_set_dim(sum->region, isl_dim_set));
}

static isl_aff *sum_dimension(const Sum *sum, unsigned position)
{
    return isl_aff_var_on_domain(isl_basic_set_get_local_space(sum->region), isl_dim_set, position);
}

/* The function over all the dimensions that the sum has by now. */
static isl_aff *widened(const Sum *sum, TAKE isl_aff *function)
{
    const unsigned own = (unsigned)count_of(isl_aff_dim(function, isl_dim_in));
    return isl_aff_add_dims(function, isl_dim_in, sum_rank(sum) - own);
}

static void bound_clear(gpointer data)
{
    isl_aff_free(((Bound *)data)->rest);
}

/* An equality comes alone, since it leaves only one value. */
static GArray *bounds_on(const Sum *sum, unsigned position)
{
    GArray *bounds = array_of(sizeof(Bound), bound_clear);
    isl_constraint_list *constraints = isl_basic_set_get_constraint_list(sum->region);
    for (size_t k = 0; k < count_of(isl_constraint_list_size(constraints)); k++) {
        isl_constraint *constraint = isl_constraint_list_get_at(constraints, (int)k);
        g_autoptr(isl_aff) whole = isl_constraint_get_aff(constraint);
        Bound bound = {.is_equality = holds(isl_constraint_is_equality(constraint))};
        isl_constraint_free(constraint);
        if (!value_as_long(isl_aff_get_coefficient_val(whole, isl_dim_in, (int)position),
                           &bound.factor))
            bound.factor = LONG_MAX;
        if (bound.factor == 0)
            continue;
        bound.rest = isl_aff_set_coefficient_si(copy(whole), isl_dim_in, (int)position, 0);
        if (bound.is_equality)
            g_array_set_size(bounds, 0);
        g_array_append_val(bounds, bound);
        if (bound.is_equality)
            break;
    }
    isl_constraint_list_free(constraints);
    return bounds;
}

/* The least m for which the bounds divide the dimension evenly when it steps by m. */
static long period_in(const GArray *bounds, unsigned position)
{
    long period = 1;
    FOR_ITEMS (const Bound, bound, bounds) {
        isl_ctx *ctx = isl_aff_get_ctx(bound->rest);
        if (!ctx)
            return MOST_REMAINDERS + 1;
        g_autoptr(isl_val) step = isl_val_div(
            isl_val_mul_ui(isl_aff_get_coefficient_val(bound->rest, isl_dim_in, (int)position),
                           (unsigned long)period),
            isl_val_int_from_si(ctx, bound->factor));
        long more = 0;
        if (!value_as_long(isl_val_get_den_val(step), &more) || more > MOST_REMAINDERS / period)
            return MOST_REMAINDERS + 1;
        period *= more;
    }
    return period;
}

/* About how many sums it takes to sum over the dimension. */
static double cost_of(const Sum *sum, unsigned position)
{
    g_autoptr(GArray) bounds = bounds_on(sum, position);
    double sides[2] = {0, 0};
    double rounding = 1;
    FOR_ITEMS (const Bound, bound, bounds) {
        if (bound->factor == LONG_MAX)
            return G_MAXDOUBLE;
        sides[bound->factor > 0]++;
        rounding += labs(bound->factor) > 1 ? 0.1 : 0;
    }
    double cost = rounding * (bounds->len == 1 ? 0.5 : sides[0] * sides[1]);
    for (unsigned k = 0; k < MOST_DIMENSIONS; k++)
        if (sum->open >> k & 1)
            cost *= (double)period_in(bounds, k);
    return cost;
}

static void substitute(Sum *sum, unsigned position, TAKE isl_aff *value)
{
    g_autoptr(isl_multi_aff) change = isl_multi_aff_set_at(
        isl_multi_aff_identity_on_domain_space(isl_basic_set_get_space(sum->region)), (int)position,
        value);
    g_autoptr(isl_qpolynomial) before = sum->weight;
    sum->weight = polynomial_pullback(before, change);
    sum->region = isl_basic_set_preimage_multi_aff(sum->region, copy(change));
}

/* The symbol for floor(fraction), which has only parameters and symbols in it. */
static isl_aff *symbol_for(Sum *sum, isl_aff *fraction)
{
    g_autoptr(isl_aff) value =
        isl_aff_floor(isl_aff_pullback_multi_aff(copy(fraction), copy(sum->meaning)));
    const unsigned count = sum_rank(sum);
    for (unsigned k = 0; k < count; k++) {
        g_autoptr(isl_aff) known = isl_multi_aff_get_at(sum->meaning, (int)k);
        if (fails(isl_aff_is_cst(known)) && holds(isl_aff_plain_is_equal(known, value)))
            return sum_dimension(sum, k);
    }
    sum->meaning =
        isl_multi_aff_flat_range_product(sum->meaning, isl_multi_aff_from_aff(copy(value)));
    sum->weight = isl_qpolynomial_add_dims(sum->weight, isl_dim_in, 1);
    sum->region = isl_basic_set_add_dims(sum->region, isl_dim_set, 1);
    isl_aff *symbol = sum_dimension(sum, count);
    g_autoptr(isl_aff) exact = widened(sum, copy(fraction));
    sum->region = isl_basic_set_intersect(
        isl_basic_set_intersect(sum->region, isl_aff_le_basic_set(copy(symbol), copy(exact))),
        isl_aff_gt_basic_set(isl_aff_add_constant_si(copy(symbol), 1), copy(exact)));
    return symbol;
}

/* floor(function / divisor), where the divisor divides the coefficients of the open dimensions. */
static isl_aff *quotient_of(Sum *sum, isl_aff *function, long divisor)
{
    if (!function)
        return NULL;
    g_autoptr(isl_aff) exact = isl_aff_scale_down_val(
        widened(sum, copy(function)), isl_val_int_from_si(isl_aff_get_ctx(function), divisor));
    isl_aff *whole =
        isl_aff_set_constant_val(isl_aff_zero_on_domain(isl_aff_get_domain_local_space(exact)),
                                 isl_val_floor(isl_aff_get_constant_val(exact)));
    for (enum isl_dim_type type = isl_dim_param; type <= isl_dim_in; type++)
        for (int k = 0; k < isl_aff_dim(exact, type); k++)
            whole = isl_aff_set_coefficient_val(
                whole, type, k, isl_val_floor(isl_aff_get_coefficient_val(exact, type, k)));
    g_autoptr(isl_aff) fraction = isl_aff_sub(copy(exact), copy(whole));
    if (!fails(isl_aff_is_cst(fraction)))
        return whole;
    isl_aff *symbol = symbol_for(sum, fraction);
    return isl_aff_add(widened(sum, whole), symbol);
}

/* The first or last whole value that the bound allows. */
static isl_aff *limit_of(Sum *sum, const Bound *bound)
{
    isl_aff *quotient = quotient_of(sum, bound->rest, labs(bound->factor));
    return bound->factor > 0 ? isl_aff_neg(quotient) : quotient;
}

static bool add_sum(Counter *counter, const Sum *sum);

/* Where the limit at `chosen` is the tightest, and no earlier one is as tight. */
static isl_basic_set *where_tightest(TAKE isl_basic_set *region, const GPtrArray *limits,
                                     guint chosen, bool is_lower)
{
    for (guint k = 0; k < limits->len; k++) {
        isl_aff *greater = limits->pdata[is_lower ? chosen : k];
        isl_aff *less = limits->pdata[is_lower ? k : chosen];
        region = isl_basic_set_intersect(
            region,
            isl_aff_ge_basic_set(copy(greater), isl_aff_add_constant_si(copy(less), k < chosen)));
    }
    return region;
}

static bool sum_between(Counter *counter, Sum *sum, unsigned position, const GArray *bounds)
{
    g_autoptr(GPtrArray) firsts = list_of(isl_aff_free);
    g_autoptr(GPtrArray) lasts = list_of(isl_aff_free);
    sum->region =
        isl_basic_set_drop_constraints_involving_dims(sum->region, isl_dim_set, position, 1);
    FOR_ITEMS (const Bound, bound, bounds)
        g_ptr_array_add(bound->factor > 0 ? firsts : lasts, limit_of(sum, bound));
    for (guint k = 0; k < firsts->len; k++)
        firsts->pdata[k] = widened(sum, firsts->pdata[k]);
    for (guint k = 0; k < lasts->len; k++)
        lasts->pdata[k] = widened(sum, lasts->pdata[k]);
    for (guint k = 0; k < firsts->len * lasts->len; k++) {
        isl_aff *first = firsts->pdata[k / lasts->len];
        isl_aff *last = lasts->pdata[k % lasts->len];
        isl_basic_set *region = isl_basic_set_intersect(
            copy(sum->region), isl_aff_le_basic_set(copy(first), copy(last)));
        region = where_tightest(where_tightest(region, firsts, k / lasts->len, true), lasts,
                                k % lasts->len, false);
        g_auto(Sum) part = {region, polynomial_sum(sum->weight, position, first, last),
                            copy(sum->meaning), sum->open};
        if (!add_sum(counter, &part))
            return false;
    }
    return firsts->len > 0 && lasts->len > 0;
}

static bool sum_over(Counter *counter, const Sum *sum, unsigned position)
{
    if (holds(isl_basic_set_plain_is_empty(sum->region)))
        return true;
    g_autoptr(GArray) bounds = bounds_on(sum, position);
    FOR_ITEMS (const Bound, bound, bounds)
        if (bound->factor == LONG_MAX)
            return false;
    for (unsigned k = 0; k < MOST_DIMENSIONS; k++) {
        const long period = sum->open >> k & 1 ? period_in(bounds, k) : 1;
        if (period == 1)
            continue;
        for (long remainder = 0; remainder < period; remainder++) {
            g_auto(Sum) part = sum_copy(sum);
            substitute(
                &part, k,
                isl_aff_set_constant_si(isl_aff_set_coefficient_si(sum_dimension(sum, k),
                                                                   isl_dim_in, (int)k, (int)period),
                                        (int)remainder));
            if (period > MOST_REMAINDERS || ++counter->steps > MOST_STEPS ||
                !sum_over(counter, &part, position))
                return false;
        }
        return true;
    }
    g_auto(Sum) rest = sum_copy(sum);
    rest.open &= ~((uint64_t)1 << position);
    if (bounds->len != 1 || !g_array_index(bounds, Bound, 0).is_equality)
        return sum_between(counter, &rest, position, bounds);
    substitute(&rest, position, limit_of(&rest, &g_array_index(bounds, Bound, 0)));
    return add_sum(counter, &rest);
}

/* Adds a sum that has no open dimension left. */
static bool add_case(Counter *counter, const Sum *sum)
{
    isl_set *where =
        isl_set_intersect_params(isl_set_from_basic_set(isl_basic_set_preimage_multi_aff(
                                     copy(sum->region), copy(sum->meaning))),
                                 copy(counter->context));
    if (set_is_empty(copy(where))) {
        isl_set_free(where);
        return true;
    }
    /* Floors make all later steps slow, and often they decide nothing. */
    g_autoptr(isl_set) plain = isl_set_remove_divs(copy(where));
    if (holds(isl_set_is_subset(plain, where))) {
        isl_set_free(where);
        where = isl_set_remove_redundancies(copy(plain));
    }
    g_autoptr(isl_set) lifted = isl_set_lift(copy(where));
    counter->floors += set_rank(lifted);
    if (counter->floors > MOST_FLOORS) {
        isl_set_free(where);
        return false;
    }
    counter->total = isl_pw_qpolynomial_coalesce(isl_pw_qpolynomial_add(
        counter->total,
        isl_pw_qpolynomial_alloc(where, polynomial_pullback(sum->weight, sum->meaning))));
    return counter->total && isl_pw_qpolynomial_n_piece(counter->total) <= MOST_PARTIAL_CASES;
}

static bool add_sum(Counter *counter, const Sum *sum)
{
    const isl_bool is_empty = isl_basic_set_is_empty(sum->region);
    if (!fails(is_empty) || ++counter->steps > MOST_STEPS)
        return holds(is_empty);
    if (!sum->open)
        return add_case(counter, sum);
    g_auto(Sum) plain = sum_copy(sum);
    plain.region = isl_basic_set_remove_redundancies(plain.region);
    unsigned best = 0;
    double least = G_MAXDOUBLE;
    for (unsigned k = 0; k < MOST_DIMENSIONS; k++) {
        const double cost = plain.open >> k & 1 ? cost_of(&plain, k) : G_MAXDOUBLE;
        if (cost < G_MAXDOUBLE && cost <= least) {
            best = k;
            least = cost;
        }
    }
    return least < MOST_STEPS && sum_over(counter, &plain, best);
}

/* The floors in a set's constraints become dimensions, each of which has one value. */
static bool add_set(Counter *counter, isl_set *set)
{
    g_autoptr(isl_space) outer = isl_pw_qpolynomial_get_domain_space(counter->total);
    g_autoptr(isl_set) disjoint = isl_set_make_disjoint(isl_set_compute_divs(
        isl_set_coalesce(isl_set_align_params(isl_set_flatten(copy(set)), copy(outer)))));
    g_autoptr(isl_basic_set_list) parts = isl_set_get_basic_set_list(disjoint);
    for (size_t k = 0; k < count_of(isl_basic_set_list_size(parts)); k++) {
        isl_basic_set *lifted =
            isl_basic_set_flatten(isl_basic_set_lift(isl_basic_set_list_get_at(parts, (int)k)));
        g_auto(Sum) sum = {.region = isl_basic_set_set_tuple_name(lifted, NULL)};
        g_autoptr(isl_space) space = isl_basic_set_get_space(sum.region);
        if (sum_rank(&sum) >= MOST_DIMENSIONS)
            return false;
        sum.weight = isl_qpolynomial_one_on_domain(copy(space));
        sum.meaning =
            isl_multi_aff_zero(isl_space_map_from_domain_and_range(copy(outer), copy(space)));
        sum.open = ((uint64_t)1 << sum_rank(&sum)) - 1;
        if (!add_sum(counter, &sum))
            return false;
    }
    return parts;
}

/* Whether the polynomial is 0 throughout the set. Where that is not plain, it is tried at each
 * value of a parameter that has only a few. */
static bool vanishes(isl_qpolynomial *polynomial, isl_set *set, unsigned parameter)
{
    g_autoptr(isl_qpolynomial) there =
        isl_qpolynomial_gist(isl_qpolynomial_copy(polynomial), copy(set));
    if (holds(isl_qpolynomial_is_zero(there)) || holds(isl_set_is_empty(set)))
        return true;
    if (!set || parameter >= count_of(isl_set_dim(set, isl_dim_param)))
        return false;
    g_autoptr(isl_set) values =
        isl_set_move_dims(copy(set), isl_dim_set, 0, isl_dim_param, parameter, 1);
    long least = 0;
    long most = 0;
    if (!value_as_long(set_least(copy(values), 0), &least) ||
        !value_as_long(set_greatest(copy(values), 0), &most) ||
        (double)most - (double)least > MOST_VALUES_TRIED >> 2 * MIN(parameter, 2))
        return vanishes(there, set, parameter + 1);
    for (long step = 0; step <= most - least; step++) {
        g_autoptr(isl_set) part =
            isl_set_fix_val(copy(set), isl_dim_param, parameter,
                            isl_val_int_from_si(isl_set_get_ctx(set), least + step));
        if (!vanishes(there, part, parameter + 1))
            return false;
    }
    return true;
}

static void case_clear(gpointer data)
{
    isl_set_free(((CountCase *)data)->where);
    isl_qpolynomial_free(((CountCase *)data)->value);
}

static isl_stat collect_case(isl_set *where, isl_qpolynomial *value, void *cases)
{
    g_array_append_val(cases, ((CountCase){where, value}));
    return isl_stat_ok;
}

static bool covers(const CountCase *general, const CountCase *special)
{
    g_autoptr(isl_qpolynomial) difference = isl_qpolynomial_sub(
        isl_qpolynomial_copy(general->value), isl_qpolynomial_copy(special->value));
    g_autoptr(isl_basic_set_list) parts = isl_set_get_basic_set_list(special->where);
    for (size_t k = 0; k < count_of(isl_basic_set_list_size(parts)); k++) {
        g_autoptr(isl_set) part = isl_set_from_basic_set(isl_basic_set_list_get_at(parts, (int)k));
        if (!vanishes(difference, part, 0))
            return false;
    }
    return parts;
}

/* Gives up each case in which the formula of another one holds too. */
static void merge_cases(GArray *cases)
{
    for (guint k = cases->len; k-- > 0;) {
        const CountCase *special = &g_array_index(cases, CountCase, k);
        FOR_ITEMS (CountCase, general, cases)
            if (general != special && covers(general, special)) {
                general->where =
                    isl_set_coalesce(isl_set_union(general->where, copy(special->where)));
                g_array_remove_index(cases, k);
                break;
            }
    }
}

static GArray *find_cases(const GPtrArray *sets, isl_set *context)
{
    isl_space *parameters = isl_set_get_space(context);
    FOR_EACH (isl_set, set, sets)
        parameters = isl_space_align_params(isl_space_params(isl_set_get_space(set)), parameters);
    isl_space *space = isl_space_from_domain(isl_space_set_from_params(parameters));
    Counter counter = {isl_pw_qpolynomial_zero(isl_space_add_dims(space, isl_dim_out, 1)), context,
                       0, 0};
    bool is_closed = true;
    FOR_EACH (isl_set, set, sets) {
        counter.steps = 0;
        counter.floors = 0;
        is_closed = is_closed && counter.total && add_set(&counter, set);
    }
    g_autoptr(isl_pw_qpolynomial) total = counter.total;
    g_autoptr(GArray) cases = array_of(sizeof(CountCase), case_clear);
    if (!is_closed || isl_pw_qpolynomial_foreach_piece(total, collect_case, cases) != isl_stat_ok)
        return NULL;
    merge_cases(cases);
    FOR_ITEMS (CountCase, each, cases) {
        each->value = isl_qpolynomial_gist(each->value, copy(each->where));
        each->where = isl_set_coalesce(isl_set_params(each->where));
    }
    return cases->len <= MOST_CASES ? g_steal_pointer(&cases) : NULL;
}

GArray *count_formula(const GPtrArray *sets, isl_set *context)
{
    isl_ctx *ctx = isl_set_get_ctx(context);
    if (!ctx || isl_failed(ctx))
        return NULL;
    const unsigned long quota = isl_ctx_get_max_operations(ctx);
    isl_ctx_reset_operations(ctx);
    isl_ctx_set_max_operations(ctx,
                               MOST_OPERATIONS + OPERATIONS_PER_SET * (unsigned long)sets->len);
    g_autoptr(GArray) cases = find_cases(sets, context);
    const bool is_sound = !isl_failed(ctx);
    isl_ctx_set_max_operations(ctx, quota);
    isl_ctx_reset_error(ctx);
    return is_sound ? g_steal_pointer(&cases) : NULL;
}

isl_val *count_at(isl_set *set, const GArray *parameters)
{
    isl_ctx *ctx = isl_set_get_ctx(set);
    g_autoptr(isl_set) fixed = isl_set_project_out_all_params(set_at(copy(set), parameters));
    if (holds(isl_set_is_empty(fixed)))
        return isl_val_zero(ctx);
    if (fails(isl_set_is_bounded(fixed)))
        return isl_val_infty(ctx);
    g_autoptr(GPtrArray) sets = g_ptr_array_new();
    g_ptr_array_add(sets, fixed);
    g_autoptr(isl_set) anything = any_parameters(ctx);
    g_autoptr(GArray) cases = fixed ? count_formula(sets, anything) : NULL;
    if (cases && cases->len == 1)
        return isl_qpolynomial_get_constant_val(g_array_index(cases, CountCase, 0).value);
    return isl_set_count_val(fixed);
}
