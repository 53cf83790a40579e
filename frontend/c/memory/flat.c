/* Recovers the dimensions of an array that is addressed as a[i * n + j].
 *
 * The products of parameters that multiply an iterator are the strides. Two addresses differ if
 * their subscripts do, as long as the inner subscripts stay within their rows. That is proved, or
 * else assumed and tested when the saved code runs. An array that is only read needs neither. */
#include "frontend/c/memory/polynomial.h"
#include "frontend/c/model.h"
#include "ir/linear.h"

typedef struct {
    Monomial size;
    long depth; /* Of the outermost iterator that it multiplies. */
} Stride;

struct Flat {
    GArray *strides; /* The widest first, and 1 last. */
    Expr *base;      /* What all addresses start from, as in a[offset + i * n + j]; or NULL. */
    bool is_written;
};

static void stride_clear(gpointer data)
{
    g_ptr_array_unref(((Stride *)data)->size.factors);
}

void flat_free(Flat *flat)
{
    g_array_unref(flat->strides);
    expr_unref(flat->base);
    g_free(flat);
}

static const Monomial *stride_at(const Flat *flat, guint position)
{
    return &g_array_index(flat->strides, Stride, position).size;
}

/* Where neither divides the other, as in t * width + h * size, the outer loop has the wider one. */
static int by_width(gconstpointer first, gconstpointer second)
{
    const Stride *left = first;
    const Stride *right = second;
    if (left->size.factors->len != right->size.factors->len)
        return (int)right->size.factors->len - (int)left->size.factors->len;
    return (left->depth > right->depth) - (left->depth < right->depth);
}

static long outermost_iterator(const Expr *expr)
{
    long depth = expr->kind == EXPR_ITERATOR ? expr->number : LONG_MAX;
    for (unsigned k = 0; k < expr->count; k++) {
        const long inner = outermost_iterator(expr->operands[k]);
        depth = MIN(depth, inner);
    }
    return depth;
}

static void add_stride(GArray *strides, const Monomial *term)
{
    g_autoptr(GPtrArray) fixed = list_of(expr_unref);
    long depth = LONG_MAX;
    FOR_EACH (const Expr, factor, term->factors) {
        const long own = outermost_iterator(factor);
        depth = MIN(depth, own);
        if (!subscript_varies(factor))
            g_ptr_array_add(fixed, expr_ref(factor));
    }
    /* In (n - 1) * n + j no iterator shows which factor is the stride, so others must. */
    if (fixed->len == term->factors->len)
        return;
    FOR_ITEMS (const Stride, known, strides)
        if (products_equal(known->size.factors, fixed))
            return;
    g_array_append_val(strides, ((Stride){{0, g_steal_pointer(&fixed)}, depth}));
}

static const Expr *first_step(const Reference *reference)
{
    const Path *path = &reference->path;
    return path->steps->len > 0 && !path->is_open ? path->steps->pdata[0] : NULL;
}

/* The position of the widest stride that divides the term. */
static guint dimension_of_term(const Flat *flat, const Monomial *term)
{
    for (guint k = 0;; k++) {
        g_autoptr(GPtrArray) rest = product_quotient(term->factors, stride_at(flat, k)->factors);
        if (rest)
            return k;
    }
}

/* In a[(i * n + j) * 3 + c] the stride is 3n: what divides all the multiples of n. */
static void find_coefficients(const Flat *flat, const GPtrArray *sums)
{
    FOR_EACH (GArray, terms, sums)
        FOR_ITEMS (const Monomial, term, terms)
            FOR_ITEMS (Stride, stride, flat->strides) {
                g_autoptr(GPtrArray) rest = product_quotient(term->factors, stride->size.factors);
                if (rest)
                    stride->size.coefficient =
                        common_divisor(stride->size.coefficient, term->coefficient);
            }
    FOR_ITEMS (Stride, stride, flat->strides)
        stride->size.coefficient =
            stride->size.factors->len > 0 ? MAX(stride->size.coefficient, 1) : 1;
}

static bool is_in_bounds(const Expr *expr, const void *references)
{
    FOR_EACH (const Reference, reference, (const GPtrArray *)references) {
        const int position =
            expr->kind == EXPR_NAME
                ? isl_set_find_dim_by_name(reference->where, isl_dim_param, expr->text)
                : -1;
        if (position >= 0 &&
            holds(isl_set_involves_dims(reference->where, isl_dim_param, (unsigned)position, 1)))
            return true;
    }
    return false;
}

static bool has_term(const GArray *terms, const Monomial *wanted)
{
    FOR_ITEMS (const Monomial, term, terms)
        if (term->coefficient == wanted->coefficient &&
            products_equal(term->factors, wanted->factors))
            return true;
    return false;
}

/* The parameters that all addresses add, unless the loops' bounds have to do with them. */
static Expr *base_of(const Flat *flat, const GPtrArray *sums, const GPtrArray *references)
{
    Expr *base = NULL;
    FOR_ITEMS (const Monomial, term, (GArray *)sums->pdata[0]) {
        g_autoptr(Expr) product = product_expr(term->factors, term->coefficient);
        bool is_common = term->factors->len > 0 && !subscript_varies(product) &&
                         dimension_of_term(flat, term) + 1 == flat->strides->len &&
                         !expr_any(product, is_in_bounds, references);
        FOR_EACH (const GArray, terms, sums)
            is_common = is_common && has_term(terms, term);
        if (is_common)
            base = expr_join(OP_ADD, base, g_steal_pointer(&product));
    }
    return base;
}

static bool assume_no_negative_strides(Model *model, const Flat *flat)
{
    FOR_ITEMS (const Stride, stride, flat->strides)
        FOR_EACH (const Expr, factor, stride->size.factors)
            if (!model_is_at_least(model, factor, 0, model->where))
                return false;
    return true;
}

Flat *flat_new(const GPtrArray *references)
{
    g_autoptr(Flat) flat = g_new0(Flat, 1);
    g_autoptr(GPtrArray) sums = list_of(g_array_unref);
    flat->strides = array_of(sizeof(Stride), stride_clear);
    g_array_append_val(flat->strides, ((Stride){{0, list_of(expr_unref)}, LONG_MAX}));
    FOR_EACH (const Reference, reference, references) {
        GArray *terms = first_step(reference) ? polynomial_of(first_step(reference)) : NULL;
        flat->is_written |= reference->writes;
        if (!terms)
            continue;
        g_ptr_array_add(sums, terms);
        FOR_ITEMS (const Monomial, term, terms)
            add_stride(flat->strides, term);
    }
    if (flat->strides->len == 1)
        return NULL;
    g_array_sort(flat->strides, by_width);
    find_coefficients(flat, sums);
    flat->base = base_of(flat, sums, references);
    return g_steal_pointer(&flat);
}

GPtrArray *flat_strides(const Flat *flat)
{
    GPtrArray *exprs = list_of(expr_unref);
    FOR_ITEMS (const Stride, stride, flat->strides)
        g_ptr_array_add(exprs, product_expr(stride->size.factors, stride->size.coefficient));
    return exprs;
}

/* The instances at which a test holds, with the unknowns in it; or NULL. */
static isl_set *where_it_holds(Model *model, const Reference *reference, TAKE Expr *test)
{
    g_autoptr(Expr) owned = test;
    g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(reference->where));
    isl_set *set = model_condition(model, owned, &risks, NULL);
    return set ? isl_set_intersect(set, with_unknowns(model, copy(reference->where), owned)) : NULL;
}

isl_set *subscript_overrun(Model *model, const Reference *reference, const Expr *subscript,
                           const Expr *size)
{
    return where_it_holds(
        model, reference,
        expr_binary(OP_OR, expr_binary(OP_LESS, expr_ref(subscript), expr_number(0)),
                    expr_binary(OP_GREATER_EQUAL, expr_ref(subscript), expr_ref(size))));
}

/* With `assumes`, saved code may test for it. */
static bool rules_out(Model *model, const Reference *reference, TAKE isl_set *bad, bool assumes)
{
    if (!bad)
        return false;
    return assumes ? model_assume_not(model, bad, reference->where, LARGE_SIZE)
                   : set_is_empty(isl_set_intersect(bad, copy(model->program->context)));
}

/* The rows to borrow so that a column is within its row, if that needs no more than one. */
static Expr *borrow_by_cases(const Expr *column, const Expr *size)
{
    return expr_choice(expr_binary(OP_LESS, expr_ref(column), expr_number(0)), expr_number(1),
                       expr_choice(expr_binary(OP_GREATER_EQUAL, expr_ref(column), expr_ref(size)),
                                   expr_number(-1), expr_number(0)));
}

static Expr *times_size(const Expr *borrow, const Expr *size)
{
    if (borrow->kind == EXPR_CHOICE)
        return expr_choice(expr_ref(borrow->operands[0]), times_size(borrow->operands[1], size),
                           times_size(borrow->operands[2], size));
    return expr_times(size, borrow->number);
}

/* "i * n + n - 1" comes out as row i + 1, column -1, and borrows a row to put that right. */
static bool try_borrow(Model *model, const Reference *reference, Expr **row, const Expr *size,
                       TAKE Expr *borrow, bool assumes)
{
    g_autoptr(Expr) owned = borrow;
    g_autoptr(Expr) moved =
        expr_simplify(expr_binary(OP_ADD, expr_ref(row[1]), times_size(owned, size)));
    if (!rules_out(model, reference, subscript_overrun(model, reference, moved, size), assumes))
        return false;
    expr_unref(row[1]);
    row[1] = g_steal_pointer(&moved);
    row[0] = expr_simplify(expr_binary(OP_SUBTRACT, row[0], expr_ref(owned)));
    return true;
}

static bool has_negative_term(const Expr *expr)
{
    g_auto(Linear) sum = linear_of(expr);
    FOR_ITEMS (const Term, term, sum.terms)
        if (term->factor < 0)
            return true;
    return sum.constant < 0;
}

/* `row` has a subscript and the next, which is to be less than `size`. */
static bool fit_row(Model *model, Reference *reference, Expr **row, const Expr *size,
                    bool may_assume)
{
    static const long borrows[] = {0, 1, -1};
    const bool has_cases = has_kind(row[1], EXPR_CHOICE);
    const size_t tries = may_assume || has_negative_term(row[1]) ? G_N_ELEMENTS(borrows) : 1;
    for (int assumes = 0; assumes <= may_assume; assumes++) {
        for (size_t k = 0; k < tries; k++)
            if (try_borrow(model, reference, row, size, expr_number(borrows[k]), assumes))
                return true;
        if (may_assume && (has_cases || assumes) &&
            try_borrow(model, reference, row, size, borrow_by_cases(row[1], size), assumes))
            return reference->is_verbatim = true;
    }
    return false;
}

/* Where a stride is no multiple of the next: whether 0 <= subscript and (subscript + 1) * next <=
 * stride. */
static bool fits_loosely(Model *model, const Reference *reference, const Expr *subscript,
                         const Monomial *stride, const Monomial *next)
{
    g_autoptr(Expr) last = subscript_extreme(model, subscript, reference->where, true);
    if (!last ||
        !rules_out(model, reference,
                   where_it_holds(model, reference,
                                  expr_binary(OP_LESS, expr_ref(subscript), expr_number(0))),
                   true))
        return false;
    Expr *end = integer_operation(OP_MULTIPLY, expr_plus(last, 1),
                                  product_expr(next->factors, next->coefficient));
    return rules_out(
        model, reference,
        where_it_holds(
            model, reference,
            expr_binary(OP_GREATER, end, product_expr(stride->factors, stride->coefficient))),
        true);
}

bool flat_has_row(const Flat *flat, const Reference *reference)
{
    g_autoptr(GArray) terms = first_step(reference) ? polynomial_of(first_step(reference)) : NULL;
    for (guint k = 0; terms && k < terms->len; k++)
        if (dimension_of_term(flat, &g_array_index(terms, Monomial, k)) + 1 < flat->strides->len)
            return true;
    return false;
}

static bool fit(Model *model, Reference *reference, const Flat *flat, Expr **parts, guint position)
{
    const Monomial *stride = stride_at(flat, position - 1);
    const Monomial *next = stride_at(flat, position);
    g_autoptr(GPtrArray) factors = stride->coefficient % next->coefficient == 0
                                       ? product_quotient(stride->factors, next->factors)
                                       : NULL;
    g_autoptr(Expr) size =
        factors ? product_expr(factors, stride->coefficient / next->coefficient) : NULL;
    if (size && fit_row(model, reference, parts + position - 1, size,
                        flat->is_written && flat_has_row(flat, reference)))
        return true;
    if ((size && flat->is_written) || !assume_no_negative_strides(model, flat))
        return false;
    if (flat->is_written)
        return fits_loosely(model, reference, parts[position], stride, next);
    /* It is enough to know which memory is read. */
    if (!has_unknown(parts[position]))
        return true;
    g_autoptr(Expr) first = subscript_extreme(model, parts[position], reference->where, false);
    g_autoptr(Expr) last = subscript_extreme(model, parts[position], reference->where, true);
    return first && last;
}

static bool find_subscripts(Model *model, Reference *reference, const Flat *flat, Expr **parts)
{
    g_autoptr(GArray) terms = first_step(reference) ? polynomial_of(first_step(reference)) : NULL;
    const guint last = flat->strides->len - 1;
    if (!terms)
        return false;
    FOR_ITEMS (const Monomial, term, terms) {
        const guint k = dimension_of_term(flat, term);
        g_autoptr(GPtrArray) rest = product_quotient(term->factors, stride_at(flat, k)->factors);
        g_autoptr(Expr) product =
            product_expr(rest, term->coefficient / stride_at(flat, k)->coefficient);
        parts[k] = expr_binary(OP_ADD, parts[k], model_bounded(model, product, reference->where));
    }
    if (flat->base)
        parts[last] = expr_binary(OP_SUBTRACT, parts[last], expr_ref(flat->base));
    for (guint k = last; k > 0; k--)
        if (!fit(model, reference, flat, parts, k))
            return false;
    if (flat->base)
        parts[last] = expr_binary(OP_ADD, parts[last], expr_ref(flat->base));
    return true;
}

GPtrArray *flat_subscripts(Model *model, Reference *reference, const Flat *flat)
{
    GPtrArray *subscripts = list_of(expr_unref);
    for (guint k = 0; k < flat->strides->len; k++)
        g_ptr_array_add(subscripts, expr_number(0));
    Expr **parts = (Expr **)subscripts->pdata;
    const bool fits = find_subscripts(model, reference, flat, parts);
    for (guint k = 0; !fits && k < flat->strides->len; k++)
        g_clear_pointer(&parts[k], expr_unref);
    for (guint k = 1; k < reference->path.steps->len; k++)
        g_ptr_array_add(subscripts, expr_ref(reference->path.steps->pdata[k]));
    return subscripts;
}

Expr *flat_row_count(Model *model, const Reference *reference, const Flat *flat)
{
    const Expr *whole = flat->base ? NULL : first_step(reference);
    const Monomial *widest = stride_at(flat, 0);
    /* Testing may add parameters. */
    for (guint k = 0; whole && widest->coefficient == 1 && k < model->program->parameters->len;
         k++) {
        const Parameter size = g_array_index(model->program->parameters, Parameter, k);
        g_autoptr(GArray) terms = size.formula ? polynomial_of(size.formula) : NULL;
        const Monomial *term = terms && terms->len == 1 ? &g_array_index(terms, Monomial, 0) : NULL;
        g_autoptr(GPtrArray) rest = term ? product_quotient(term->factors, widest->factors) : NULL;
        g_autoptr(Expr) name = expr_name(size.name);
        if (rest && rest->len == 1 &&
            rules_out(model, reference, subscript_overrun(model, reference, whole, name), false))
            return product_expr(rest, term->coefficient);
    }
    return NULL;
}
