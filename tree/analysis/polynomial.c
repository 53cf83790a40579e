#include "tree/analysis/polynomial.h"

/* The roots p / q that are tried as factors. */
enum { LARGEST_ROOT = 12, LARGEST_DIVISOR = 3 };

static const enum isl_dim_type FACTOR_TYPES[] = {isl_dim_param, isl_dim_set, isl_dim_div};

static isl_stat collect_term(isl_term *term, void *terms)
{
    g_ptr_array_add(terms, term);
    return isl_stat_ok;
}

static GPtrArray *terms_of(isl_qpolynomial *polynomial)
{
    GPtrArray *terms = list_of(isl_term_free);
    isl_qpolynomial_foreach_term(polynomial, collect_term, terms);
    return terms;
}

static unsigned factor_count(isl_term *term, enum isl_dim_type type)
{
    return (unsigned)count_of(isl_term_dim(term, type));
}

static unsigned exponent_of(isl_term *term, enum isl_dim_type type, unsigned position)
{
    return (unsigned)count_of(isl_term_get_exp(term, type, position));
}

static isl_qpolynomial *factor_of(isl_term *term, isl_space *space, enum isl_dim_type type,
                                  unsigned position)
{
    if (type == isl_dim_div)
        return isl_qpolynomial_from_aff(isl_aff_floor(isl_term_get_div(term, position)));
    return isl_qpolynomial_var_on_domain(copy(space), type, position);
}

GPtrArray *polynomial_coefficients(isl_qpolynomial *polynomial, enum isl_dim_type type,
                                   unsigned position)
{
    GPtrArray *coefficients = list_of(isl_qpolynomial_free);
    g_autoptr(isl_space) space = isl_qpolynomial_get_domain_space(polynomial);
    g_autoptr(GPtrArray) terms = terms_of(polynomial);
    FOR_EACH (isl_term, term, terms) {
        isl_qpolynomial *rest =
            isl_qpolynomial_val_on_domain(copy(space), isl_term_get_coefficient_val(term));
        for (size_t t = 0; t < G_N_ELEMENTS(FACTOR_TYPES); t++)
            for (unsigned k = 0; k < factor_count(term, FACTOR_TYPES[t]); k++) {
                const unsigned exponent = exponent_of(term, FACTOR_TYPES[t], k);
                if (exponent && (FACTOR_TYPES[t] != type || k != position))
                    rest = isl_qpolynomial_mul(
                        rest,
                        isl_qpolynomial_pow(factor_of(term, space, FACTOR_TYPES[t], k), exponent));
            }
        const unsigned power = exponent_of(term, type, position);
        while (coefficients->len <= power)
            g_ptr_array_add(coefficients, isl_qpolynomial_zero_on_domain(copy(space)));
        coefficients->pdata[power] = isl_qpolynomial_add(coefficients->pdata[power], rest);
    }
    return coefficients;
}

isl_qpolynomial *polynomial_pullback(isl_qpolynomial *polynomial, isl_multi_aff *function)
{
    g_autoptr(isl_space) space = isl_multi_aff_get_domain_space(function);
    isl_qpolynomial *result = isl_qpolynomial_zero_on_domain(copy(space));
    g_autoptr(GPtrArray) terms = terms_of(polynomial);
    FOR_EACH (isl_term, term, terms) {
        isl_qpolynomial *product =
            isl_qpolynomial_val_on_domain(copy(space), isl_term_get_coefficient_val(term));
        for (unsigned k = 0; k < factor_count(term, isl_dim_param); k++)
            product = isl_qpolynomial_mul(
                product, isl_qpolynomial_pow(factor_of(term, space, isl_dim_param, k),
                                             exponent_of(term, isl_dim_param, k)));
        for (unsigned k = 0; k < factor_count(term, isl_dim_set); k++)
            if (exponent_of(term, isl_dim_set, k))
                product = isl_qpolynomial_mul(
                    product, isl_qpolynomial_pow(
                                 isl_qpolynomial_from_aff(isl_multi_aff_get_at(function, (int)k)),
                                 exponent_of(term, isl_dim_set, k)));
        result = isl_qpolynomial_add(result, product);
    }
    return result;
}

/* With S(e) for the sum of x^e, summing (x + 1)^(e + 1) - x^(e + 1) gives
 * (last + 1)^(e + 1) - first^(e + 1) = C(e + 1, 0) S(0) + ... + C(e + 1, e) S(e). */
isl_qpolynomial *polynomial_sum(isl_qpolynomial *polynomial, unsigned position, isl_aff *first,
                                isl_aff *last)
{
    isl_ctx *ctx = isl_aff_get_ctx(first);
    g_autoptr(GPtrArray) coefficients = polynomial_coefficients(polynomial, isl_dim_set, position);
    g_autoptr(GPtrArray) sums = list_of(isl_qpolynomial_free);
    isl_qpolynomial *result = isl_qpolynomial_zero_on_domain(isl_aff_get_domain_space(first));
    for (unsigned e = 0; ctx && e < coefficients->len; e++) {
        isl_qpolynomial *sum = isl_qpolynomial_sub(
            isl_qpolynomial_pow(isl_qpolynomial_from_aff(isl_aff_add_constant_si(copy(last), 1)),
                                e + 1),
            isl_qpolynomial_pow(isl_qpolynomial_from_aff(copy(first)), e + 1));
        isl_val *binomial = isl_val_one(ctx);
        for (unsigned k = 0; k < e; k++) {
            sum = isl_qpolynomial_sub(
                sum,
                isl_qpolynomial_scale_val(isl_qpolynomial_copy(sums->pdata[k]), copy(binomial)));
            binomial = isl_val_div_ui(isl_val_mul_ui(binomial, e + 1 - k), k + 1);
        }
        g_ptr_array_add(sums, isl_qpolynomial_scale_down_val(sum, binomial));
        result = isl_qpolynomial_add(
            result, isl_qpolynomial_mul(isl_qpolynomial_copy(coefficients->pdata[e]),
                                        isl_qpolynomial_copy(sums->pdata[e])));
    }
    return result;
}

static void add_value(GString *out, TAKE isl_val *value)
{
    g_autofree char *text = isl_val_to_str(value);
    g_string_append(out, text ? text : "?");
    isl_val_free(value);
}

static void add_factor(GString *out, const char *factor, unsigned exponent)
{
    if (exponent > 0)
        g_string_append_printf(out, "%s%s", out->len ? "*" : "", factor);
    if (exponent > 1)
        g_string_append_printf(out, "^%u", exponent);
}

static unsigned degree_of(isl_term *term)
{
    unsigned degree = 0;
    for (size_t t = 0; t < G_N_ELEMENTS(FACTOR_TYPES); t++)
        for (unsigned k = 0; k < factor_count(term, FACTOR_TYPES[t]); k++)
            degree += exponent_of(term, FACTOR_TYPES[t], k);
    return degree;
}

/* The higher degree first, and then the higher powers of the earlier parameters. */
static int by_degree(gconstpointer first_place, gconstpointer second_place)
{
    isl_term *first = *(isl_term *const *)first_place;
    isl_term *second = *(isl_term *const *)second_place;
    int order = (int)degree_of(second) - (int)degree_of(first);
    for (unsigned k = 0; order == 0 && k < factor_count(first, isl_dim_param); k++)
        order =
            (int)exponent_of(second, isl_dim_param, k) - (int)exponent_of(first, isl_dim_param, k);
    return order;
}

/* The number that leaves whole coefficients without a common divisor. It has the sign of the
 * leading one. */
static isl_val *content_of(const GPtrArray *terms, isl_ctx *ctx)
{
    isl_val *above = isl_val_zero(ctx);
    isl_val *below = isl_val_one(ctx);
    FOR_EACH (isl_term, term, terms) {
        isl_val *coefficient = isl_term_get_coefficient_val(term);
        isl_val *denominator = isl_val_get_den_val(coefficient);
        above = isl_val_gcd(above, isl_val_mul(coefficient, copy(denominator)));
        isl_val *common = isl_val_gcd(copy(below), copy(denominator));
        below = isl_val_div(isl_val_mul(below, denominator), common);
    }
    g_autoptr(isl_val) leading = isl_term_get_coefficient_val(terms->pdata[0]);
    return isl_val_div(holds(isl_val_is_neg(leading)) ? isl_val_neg(above) : above, below);
}

static char *monomial_text(isl_term *term, isl_space *space)
{
    GString *out = g_string_new("");
    for (unsigned k = 0; k < factor_count(term, isl_dim_param); k++)
        add_factor(out, isl_space_get_dim_name(space, isl_dim_param, k),
                   exponent_of(term, isl_dim_param, k));
    for (unsigned k = 0; k < factor_count(term, isl_dim_div); k++) {
        if (!exponent_of(term, isl_dim_div, k))
            continue;
        g_autoptr(isl_qpolynomial) inside = isl_qpolynomial_from_aff(isl_term_get_div(term, k));
        g_autofree char *fraction = polynomial_text(inside);
        g_autofree char *rounded = g_strdup_printf("floor(%s)", fraction);
        add_factor(out, rounded, exponent_of(term, isl_dim_div, k));
    }
    return g_string_free(out, false);
}

/* The sum of the terms, each divided by `divisor`. */
static char *sum_text(const GPtrArray *terms, isl_space *space, isl_val *divisor)
{
    GString *out = g_string_new("");
    FOR_EACH (isl_term, term, terms) {
        g_autoptr(isl_val) coefficient =
            isl_val_div(isl_term_get_coefficient_val(term), copy(divisor));
        g_autoptr(isl_val) size = isl_val_abs(copy(coefficient));
        g_autofree char *monomial = monomial_text(term, space);
        const bool is_negative = holds(isl_val_is_neg(coefficient));
        if (out->len)
            g_string_append(out, is_negative ? " - " : " + ");
        else if (is_negative)
            g_string_append_c(out, '-');
        if (!*monomial || fails(isl_val_is_one(size))) {
            add_value(out, copy(size));
            g_string_append(out, *monomial ? "*" : "");
        }
        g_string_append(out, monomial);
    }
    return g_string_free(out, false);
}

/* Divides by (divisor x - root), by Horner's rule, if that leaves nothing over. */
static bool divide(isl_qpolynomial **polynomial, unsigned parameter, long root, long divisor)
{
    g_autoptr(isl_space) space = isl_qpolynomial_get_domain_space(*polynomial);
    isl_ctx *ctx = isl_space_get_ctx(space);
    g_autoptr(GPtrArray) coefficients =
        polynomial_coefficients(*polynomial, isl_dim_param, parameter);
    if (coefficients->len < 2)
        return false;
    g_autoptr(isl_qpolynomial) quotient = isl_qpolynomial_zero_on_domain(copy(space));
    g_autoptr(isl_qpolynomial) rest = isl_qpolynomial_zero_on_domain(copy(space));
    for (guint k = coefficients->len; k-- > 0;) {
        rest = isl_qpolynomial_scale_down_val(rest, isl_val_int_from_si(ctx, divisor));
        quotient = isl_qpolynomial_add(
            isl_qpolynomial_mul(
                quotient, isl_qpolynomial_var_on_domain(copy(space), isl_dim_param, parameter)),
            isl_qpolynomial_copy(rest));
        rest = isl_qpolynomial_add(isl_qpolynomial_scale_val(rest, isl_val_int_from_si(ctx, root)),
                                   isl_qpolynomial_copy(coefficients->pdata[k]));
    }
    if (!holds(isl_qpolynomial_is_zero(rest)))
        return false;
    isl_qpolynomial_free(*polynomial);
    *polynomial = g_steal_pointer(&quotient);
    return true;
}

static char *linear_text(const char *name, long root, long divisor)
{
    if (root == 0)
        return g_strdup(name);
    g_autofree char *multiple = divisor > 1 ? g_strdup_printf("%ld*", divisor) : g_strdup("");
    return g_strdup_printf("(%s%s %c %ld)", multiple, name, root < 0 ? '+' : '-', labs(root));
}

/* Moves the factors with small roots from the polynomial to the text. */
static void take_factors(GString *out, isl_qpolynomial **polynomial, isl_space *space)
{
    for (unsigned k = 0; k < count_of(isl_space_dim(space, isl_dim_param)); k++)
        for (long divisor = 1; divisor <= LARGEST_DIVISOR; divisor++)
            for (long step = 0; step <= 2L * LARGEST_ROOT; step++) {
                const long root = step % 2 ? (step + 1) / 2 : -step / 2;
                unsigned exponent = 0;
                while (divide(polynomial, k, root, divisor))
                    exponent++;
                g_autofree char *factor =
                    linear_text(isl_space_get_dim_name(space, isl_dim_param, k), root, divisor);
                add_factor(out, factor, exponent);
            }
}

static GPtrArray *sorted_terms(isl_qpolynomial *polynomial)
{
    GPtrArray *terms = terms_of(polynomial);
    g_ptr_array_sort(terms, by_degree);
    return terms;
}

char *polynomial_text(isl_qpolynomial *polynomial)
{
    g_autoptr(isl_space) space = isl_qpolynomial_get_domain_space(polynomial);
    g_autoptr(GPtrArray) whole = sorted_terms(polynomial);
    if (whole->len == 0)
        return g_strdup("0");
    g_autoptr(isl_qpolynomial) rest = isl_qpolynomial_copy(polynomial);
    GString *out = g_string_new("");
    if (degree_of(whole->pdata[0]) > 1 && factor_count(whole->pdata[0], isl_dim_div) == 0)
        take_factors(out, &rest, space);
    g_autoptr(GPtrArray) terms = sorted_terms(rest);
    g_autoptr(isl_val) content = content_of(terms, isl_space_get_ctx(space));
    g_autoptr(isl_val) denominator = isl_val_get_den_val(content);
    g_autoptr(isl_val) numerator = isl_val_mul(copy(content), copy(denominator));
    const bool is_whole = holds(isl_val_is_one(denominator));
    const bool has_factors = out->len > 0;
    g_autoptr(isl_val) divisor = has_factors ? copy(content) : isl_val_inv(copy(denominator));
    g_autofree char *sum = sum_text(terms, space, divisor);
    const bool needs_brackets = terms->len > 1 && (has_factors || !is_whole);
    if (!has_factors || degree_of(terms->pdata[0]) > 0)
        g_string_append_printf(out, needs_brackets ? "%s(%s)" : "%s%s", has_factors ? "*" : "",
                               sum);
    if (has_factors && fails(isl_val_is_one(numerator))) {
        g_autofree char *number = isl_val_to_str(numerator);
        g_string_prepend(g_string_prepend_c(out, '*'), number);
    }
    if (!is_whole)
        add_value(g_string_append_c(out, '/'), copy(denominator));
    return g_string_free(out, false);
}
