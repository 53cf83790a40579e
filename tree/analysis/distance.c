#include "tree/analysis/distance.h"

enum { MOST_EXTREMES = 512, MOST_EQUALITY_FACTOR = 1 << 10 };

static const Interval ANYTHING = {-UNBOUNDED, UNBOUNDED};

static size_t variables_of(const Convex *convex)
{
    return (size_t)convex->parameters + convex->source_rank + convex->sink_rank;
}

/* Subtracts from a row the multiples of the equalities that clear their pivots. False if its
 * numbers grow too large. */
static bool reduce(const Convex *convex, long *row)
{
    const size_t width = variables_of(convex) + 1;
    for (guint k = 0; k < convex->pivots->len; k++) {
        const long *equality = &g_array_index(convex->equalities, long, k *width);
        const long factor = row[g_array_index(convex->pivots, unsigned, k)];
        for (size_t column = 0; factor && column < width; column++)
            if (labs(row[column] -= factor * equality[column]) >= 2L * FORM_BOUND)
                return false;
    }
    return true;
}

/* An equality that has no variable with the factor 1 is left to isl. */
static void add_equality(Convex *convex, long *row)
{
    const size_t count = variables_of(convex);
    size_t pivot = reduce(convex, row) ? count : 0;
    while (pivot > 0 && labs(row[pivot - 1]) != 1)
        pivot--;
    if (pivot-- == 0)
        return;
    const long sign = row[pivot];
    for (size_t k = 0; k <= count; k++)
        if (labs(row[k] *= sign) > MOST_EQUALITY_FACTOR)
            return;
    g_array_append_vals(convex->equalities, row, (guint)count + 1);
    g_array_append_val(convex->pivots, ((unsigned){(unsigned)pivot}));
}

Convex convex_of(isl_basic_map *pairs)
{
    Convex convex = {.pairs = isl_basic_map_detect_equalities(pairs),
                     .equalities = array_of(sizeof(long), NULL),
                     .pivots = array_of(sizeof(unsigned), NULL),
                     .extremes = pointer_table(g_free)};
    convex.parameters = (unsigned)count_of(isl_basic_map_dim(convex.pairs, isl_dim_param));
    convex.source_rank = (unsigned)count_of(isl_basic_map_dim(convex.pairs, isl_dim_in));
    convex.sink_rank = (unsigned)count_of(isl_basic_map_dim(convex.pairs, isl_dim_out));
    const size_t count = variables_of(&convex);
    g_autoptr(isl_basic_map) plain = isl_basic_map_remove_divs(copy(convex.pairs));
    isl_mat *matrix = isl_basic_map_equalities_matrix(plain, isl_dim_param, isl_dim_in, isl_dim_out,
                                                      isl_dim_cst, isl_dim_div);
    g_autofree long *row = g_new0(long, count + 1);
    for (int k = 0; k < isl_mat_rows(matrix); k++) {
        bool is_small = true;
        for (size_t column = 0; is_small && column <= count; column++)
            is_small =
                value_as_long(isl_mat_get_element_val(matrix, k, (int)column), &row[column]) &&
                row[column] > -MOST_EQUALITY_FACTOR && row[column] < MOST_EQUALITY_FACTOR;
        if (is_small)
            add_equality(&convex, row);
    }
    isl_mat_free(matrix);
    return convex;
}

void convex_clear(Convex *convex)
{
    isl_basic_map_free(convex->pairs);
    g_array_unref(convex->equalities);
    g_array_unref(convex->pivots);
    g_hash_table_unref(convex->extremes);
}

/* A bound that is large is replaced by a weaker one, so that sums and products cannot overflow. */
static Interval clipped(long least, long most)
{
    return (Interval){least <= -FORM_BOUND ? -UNBOUNDED : MIN(least, FORM_BOUND),
                      most >= FORM_BOUND ? UNBOUNDED : MAX(most, -FORM_BOUND)};
}

static Interval sum(Interval first, Interval second)
{
    const bool has_least = first.least != -UNBOUNDED && second.least != -UNBOUNDED;
    const bool has_most = first.most != UNBOUNDED && second.most != UNBOUNDED;
    return clipped(has_least ? first.least + second.least : -UNBOUNDED,
                   has_most ? first.most + second.most : UNBOUNDED);
}

static Interval times(Interval interval, long factor)
{
    if (factor < 0)
        return times((Interval){-interval.most, -interval.least}, -factor);
    return clipped(interval.least == -UNBOUNDED ? -UNBOUNDED : interval.least * factor,
                   interval.most == UNBOUNDED ? UNBOUNDED : interval.most * factor);
}

/* floor(y / d) - floor(x / d) lies between floor((y - x) / d) and ceil((y - x) / d). */
static Interval rounded(Interval interval, long divisor)
{
    return (Interval){
        interval.least == -UNBOUNDED ? -UNBOUNDED : divided_down(interval.least, divisor),
        interval.most == UNBOUNDED ? UNBOUNDED : -divided_down(-interval.most, divisor)};
}

static long greatest(isl_basic_set *set, isl_aff *function)
{
    long value = 0;
    return value_as_long(isl_basic_set_max_val(set, function), &value) ? MAX(value, -UNBOUNDED)
                                                                       : UNBOUNDED;
}

static Interval extremes_of(const Convex *convex, const long *row)
{
    g_autoptr(isl_basic_set) set = isl_basic_map_wrap(copy(convex->pairs));
    g_autoptr(isl_aff) function = isl_aff_zero_on_domain_space(isl_basic_set_get_space(set));
    for (unsigned k = 0; k < variables_of(convex); k++) {
        const bool is_parameter = k < convex->parameters;
        function = isl_aff_set_coefficient_si(function, is_parameter ? isl_dim_param : isl_dim_in,
                                              (int)(is_parameter ? k : k - convex->parameters),
                                              (int)row[k]);
    }
    g_autoptr(isl_aff) opposite = isl_aff_neg(copy(function));
    return clipped(-greatest(set, opposite), greatest(set, function));
}

static uint64_t row_hash(const long *row, size_t count)
{
    uint64_t hash = 0;
    for (size_t k = 0; k < count; k++)
        if (row[k])
            hash = hash_mix(hash_mix(hash, k + 1), (uint64_t)row[k]);
    return hash;
}

static uint64_t form_hash(const Form *form, size_t count)
{
    uint64_t hash = hash_mix(row_hash(form->coefficients, count), (uint64_t)form->constant);
    for (const Rounding *each = form->roundings; each < form->roundings + form->rounding_count;
         each++)
        hash = hash_mix(hash_mix(hash_mix(hash, (uint64_t)each->factor), (uint64_t)each->divisor),
                        form_hash(each->inner, count));
    return hash;
}

static uint64_t forms_hash(const Convex *convex, const Form *source, const Form *sink)
{
    return hash_mix(form_hash(source, convex->parameters + convex->source_rank),
                    form_hash(sink, convex->parameters + convex->sink_rank));
}

static Interval affine_distance(Convex *convex, const Form *source, const Form *sink,
                                uint64_t *identity)
{
    const size_t count = variables_of(convex);
    const unsigned first = convex->parameters;
    long *row = g_newa(long, count + 1);
    for (unsigned k = 0; k < first; k++)
        row[k] = sink->coefficients[k] - source->coefficients[k];
    for (unsigned k = 0; k < convex->source_rank; k++)
        row[first + k] = -source->coefficients[first + k];
    for (unsigned k = 0; k < convex->sink_rank; k++)
        row[first + convex->source_rank + k] = sink->coefficients[first + k];
    row[count] = sink->constant - source->constant;
    if (!reduce(convex, row)) {
        *identity = forms_hash(convex, source, sink);
        return ANYTHING;
    }
    const uint64_t hash = row_hash(row, count);
    const Interval constant = clipped(row[count], row[count]);
    *identity = hash_mix(hash, (uint64_t)row[count]);
    if (hash == 0)
        return constant;
    const Interval *known = g_hash_table_lookup(convex->extremes, hash_key(hash));
    const Interval extremes = known ? *known : extremes_of(convex, row);
    if (!known && g_hash_table_size(convex->extremes) == MOST_EXTREMES)
        g_hash_table_remove_all(convex->extremes);
    if (!known && !isl_failed(isl_basic_map_get_ctx(convex->pairs)))
        g_hash_table_insert(convex->extremes, hash_key(hash),
                            g_memdup2(&extremes, sizeof extremes));
    return sum(extremes, constant);
}

static bool round_alike(const Form *source, const Form *sink)
{
    bool are_alike = source->rounding_count == sink->rounding_count;
    for (unsigned k = 0; are_alike && k < source->rounding_count; k++)
        are_alike = source->roundings[k].factor == sink->roundings[k].factor &&
                    source->roundings[k].divisor == sink->roundings[k].divisor;
    return are_alike;
}

Interval convex_distance(Convex *convex, const Form *source, const Form *sink, uint64_t *identity)
{
    if (!round_alike(source, sink)) {
        *identity = forms_hash(convex, source, sink);
        return ANYTHING;
    }
    Interval distance = affine_distance(convex, source, sink, identity);
    for (unsigned k = 0; k < source->rounding_count; k++) {
        const Rounding *from = &source->roundings[k];
        const Rounding *to = &sink->roundings[k];
        uint64_t unused = 0;
        const Interval steps =
            rounded(convex_distance(convex, from->inner, to->inner, &unused), from->divisor);
        distance = sum(distance, times(steps, from->factor));
        if (steps.least != 0 || steps.most != 0)
            *identity = hash_mix(
                hash_mix(hash_mix(*identity, (uint64_t)from->factor), (uint64_t)from->divisor),
                forms_hash(convex, from->inner, to->inner));
    }
    return distance;
}
