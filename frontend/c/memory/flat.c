/* Recovers the dimensions of an array that is addressed as a[i * n + j].
 *
 * A subscript is expanded into terms, each a product of factors. The products of parameters that
 * multiply an iterator are the strides. That the inner subscripts stay within their rows is proved,
 * or else assumed and tested when the saved code runs. */
#include "frontend/c/model.h"
#include "ir/linear.h"

enum { MOST_TERMS = 64 };

/* A GPtrArray of borrowed Expr, whose product it stands for. */
typedef GPtrArray Product;

typedef struct {
    long coefficient;
    Product *factors;
} Monomial;

static void monomial_clear(gpointer data)
{
    g_ptr_array_unref(((Monomial *)data)->factors);
}

static bool varies(const Expr *expr)
{
    return has_kind(expr, EXPR_ITERATOR);
}

static const Expr *uncast(const Expr *expr)
{
    while (expr->kind == EXPR_CAST && expr->type.bytes >= expr->operands[0]->type.bytes)
        expr = expr->operands[0];
    return expr;
}

/* A sum of parameters that multiplies something stays one factor, as in i * (n + 2). */
static GArray *expand(const Expr *expr, bool is_factor)
{
    GArray *sum = array_of(sizeof(Monomial), monomial_clear);
    expr = uncast(expr);
    if (expr->op == OP_NEGATE) {
        g_array_unref(sum);
        sum = expand(expr->operands[0], is_factor);
        FOR_ITEMS (Monomial, term, sum)
            term->coefficient = (long)-(unsigned long)term->coefficient;
        return sum;
    }
    const bool is_sum = expr->op == OP_ADD || expr->op == OP_SUBTRACT;
    if (expr->op != OP_MULTIPLY && !(is_sum && (varies(expr) || !is_factor))) {
        const Monomial single = {expr->kind == EXPR_NUMBER ? expr->number : 1, g_ptr_array_new()};
        if (expr->kind != EXPR_NUMBER)
            g_ptr_array_add(single.factors, (gpointer)expr);
        return g_array_append_val(sum, single);
    }
    g_autoptr(GArray) left = expand(expr->operands[0], !is_sum);
    g_autoptr(GArray) right = expand(expr->operands[1], !is_sum);
    FOR_ITEMS (const Monomial, first, left) {
        if (is_sum)
            g_array_append_val(sum,
                               ((Monomial){first->coefficient, g_ptr_array_ref(first->factors)}));
        for (guint k = 0; !is_sum && k < right->len && sum->len <= MOST_TERMS; k++) {
            const Monomial *second = &g_array_index(right, Monomial, k);
            Monomial both = {
                (long)((unsigned long)first->coefficient * (unsigned long)second->coefficient),
                g_ptr_array_copy(first->factors, NULL, NULL)};
            g_ptr_array_extend(both.factors, second->factors, NULL, NULL);
            g_array_append_val(sum, both);
        }
    }
    for (guint k = 0; is_sum && k < right->len; k++) {
        const Monomial *second = &g_array_index(right, Monomial, k);
        g_array_append_val(
            sum, ((Monomial){expr->op == OP_SUBTRACT ? -second->coefficient : second->coefficient,
                             g_ptr_array_ref(second->factors)}));
    }
    return sum;
}

/* The factors that are left after dividing, or NULL if one of the divisor's is missing. */
static Product *quotient(const Product *dividend, const Product *divisor)
{
    g_autoptr(GPtrArray) rest = g_ptr_array_copy((GPtrArray *)dividend, NULL, NULL);
    FOR_EACH (const Expr, factor, divisor) {
        guint k = 0;
        long difference = 0;
        while (k < rest->len &&
               !(expr_difference(rest->pdata[k], factor, &difference) && difference == 0))
            k++;
        if (k == rest->len)
            return NULL;
        g_ptr_array_remove_index(rest, k);
    }
    return g_steal_pointer(&rest);
}

static Expr *product_expr(const Product *factors, long coefficient)
{
    Expr *product = coefficient == 1 && factors->len > 0 ? NULL : expr_number(coefficient);
    FOR_EACH (const Expr, factor, factors)
        product = expr_join(OP_MULTIPLY, product, expr_ref(factor));
    return product;
}

static int by_length(gconstpointer first, gconstpointer second)
{
    return (int)((const Monomial *)second)->factors->len -
           (int)((const Monomial *)first)->factors->len;
}

static void add_stride(GArray *strides, const Monomial *term)
{
    g_autoptr(GPtrArray) stride = g_ptr_array_new();
    FOR_EACH (const Expr, factor, term->factors)
        if (!varies(factor))
            g_ptr_array_add(stride, (gpointer)factor);
    /* In (n - 1) * n + j no iterator shows which factor is the stride, so others must. */
    if (stride->len == term->factors->len)
        return;
    FOR_ITEMS (const Monomial, known, strides) {
        g_autoptr(GPtrArray) rest = quotient(known->factors, stride);
        if (rest && rest->len == 0)
            return;
    }
    g_array_append_val(strides, ((Monomial){0, g_steal_pointer(&stride)}));
}

static long common_divisor(long first, long second)
{
    return second ? common_divisor(second, first % second) : labs(first);
}

/* The terms of the first subscript, or NULL. */
static GArray *terms_of(const Reference *reference)
{
    const Path *path = &reference->path;
    const Expr *whole = path->steps->len > 0 && !path->is_open ? path->steps->pdata[0] : NULL;
    g_autoptr(GArray) terms = whole ? expand(whole, false) : NULL;
    for (guint k = 0; terms && k < terms->len; k++)
        if (k >= MOST_TERMS || g_array_index(terms, Monomial, k).coefficient > INT_MAX ||
            g_array_index(terms, Monomial, k).coefficient < INT_MIN)
            return NULL;
    return g_steal_pointer(&terms);
}

/* In a[(i * n + j) * 3 + c] the stride is 3n: what divides all the multiples of n. */
static void find_coefficients(GArray *strides, const GPtrArray *sums)
{
    FOR_EACH (GArray, terms, sums)
        FOR_ITEMS (const Monomial, term, terms)
            FOR_ITEMS (Monomial, stride, strides) {
                g_autoptr(GPtrArray) rest = quotient(term->factors, stride->factors);
                if (rest)
                    stride->coefficient = common_divisor(stride->coefficient, term->coefficient);
            }
    FOR_ITEMS (Monomial, stride, strides)
        stride->coefficient = stride->factors->len > 0 ? MAX(stride->coefficient, 1) : 1;
}

/* How many times a stride holds the next, or NULL if that is not one factor. */
static Expr *row_size(const Monomial *stride)
{
    g_autoptr(GPtrArray) size = quotient(stride[0].factors, stride[1].factors);
    return size && size->len == 1 && stride[0].coefficient % stride[1].coefficient == 0
               ? product_expr(size, stride[0].coefficient / stride[1].coefficient)
               : NULL;
}

GArray *flat_strides(const GPtrArray *references)
{
    g_autoptr(GArray) strides = array_of(sizeof(Monomial), monomial_clear);
    g_autoptr(GPtrArray) sums = list_of(g_array_unref);
    g_array_append_val(strides, ((Monomial){0, g_ptr_array_new()}));
    FOR_EACH (const Reference, reference, references) {
        GArray *terms = terms_of(reference);
        if (!terms)
            continue;
        g_ptr_array_add(sums, terms);
        FOR_ITEMS (const Monomial, term, terms)
            add_stride(strides, term);
    }
    g_array_sort(strides, by_length);
    find_coefficients(strides, sums);
    for (guint k = 0; k + 1 < strides->len; k++) {
        g_autoptr(Expr) size = row_size(&g_array_index(strides, Monomial, k));
        if (!size)
            return NULL;
    }
    return strides->len > 1 ? g_steal_pointer(&strides) : NULL;
}

GPtrArray *flat_stride_exprs(const GArray *strides)
{
    GPtrArray *exprs = list_of(expr_unref);
    FOR_ITEMS (const Monomial, stride, strides)
        g_ptr_array_add(exprs, product_expr(stride->factors, stride->coefficient));
    return exprs;
}

isl_set *subscript_overrun(Model *model, const Reference *reference, const Expr *subscript,
                           const Expr *size)
{
    g_autoptr(Expr) outside =
        expr_binary(OP_OR, expr_binary(OP_LESS, expr_ref(subscript), expr_number(0)),
                    expr_binary(OP_GREATER_EQUAL, expr_ref(subscript), expr_ref(size)));
    g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(reference->where));
    isl_set *bad = model_condition(model, outside, &risks, NULL);
    return bad ? isl_set_intersect(bad, copy(reference->where)) : NULL;
}

/* "i * n + n - 1" comes out as row i + 1, column -1, and borrows a row to put that right. */
static bool fit_row(Model *model, const Reference *reference, Expr **row, Expr **column,
                    const Expr *size)
{
    static const long borrows[] = {0, 1, -1};
    for (int assuming = 0; assuming < 2; assuming++)
        for (size_t k = 0; k < G_N_ELEMENTS(borrows); k++) {
            g_autoptr(Expr) moved = expr_simplify(
                expr_binary(OP_ADD, expr_ref(*column),
                            expr_binary(OP_MULTIPLY, expr_number(borrows[k]), expr_ref(size))));
            isl_set *bad = subscript_overrun(model, reference, moved, size);
            if (!bad ||
                !(assuming ? model_assume_not(model, bad, reference->where, LARGE_SIZE)
                           : set_is_empty(isl_set_intersect(bad, copy(model->program->context)))))
                continue;
            g_autoptr(Expr) old_row = *row;
            expr_unref(*column);
            *column = g_steal_pointer(&moved);
            *row = expr_plus(old_row, -borrows[k]);
            return true;
        }
    return false;
}

static void add_to_subscript(Expr **subscripts, const GArray *strides, const Monomial *term)
{
    FOR_ITEMS (const Monomial, stride, strides) {
        g_autoptr(GPtrArray) rest = quotient(term->factors, stride->factors);
        if (rest) {
            *subscripts = expr_binary(OP_ADD, *subscripts,
                                      product_expr(rest, term->coefficient / stride->coefficient));
            return;
        }
        subscripts++;
    }
}

GPtrArray *flat_subscripts(Model *model, const Reference *reference, const GArray *strides)
{
    g_autoptr(GArray) terms = terms_of(reference);
    GPtrArray *subscripts = list_of(expr_unref);
    for (guint k = 0; k < strides->len; k++)
        g_ptr_array_add(subscripts, expr_number(0));
    Expr **parts = (Expr **)subscripts->pdata;
    for (guint k = 0; terms && k < terms->len; k++)
        add_to_subscript(parts, strides, &g_array_index(terms, Monomial, k));
    bool fits = terms;
    for (guint k = strides->len - 1; fits && k > 0; k--) {
        g_autoptr(Expr) size = row_size(&g_array_index(strides, Monomial, k - 1));
        fits = fit_row(model, reference, &parts[k - 1], &parts[k], size);
    }
    for (guint k = 0; !fits && k < strides->len; k++)
        g_clear_pointer(&parts[k], expr_unref);
    for (guint k = 1; k < reference->path.steps->len; k++)
        g_ptr_array_add(subscripts, expr_ref(reference->path.steps->pdata[k]));
    return subscripts;
}

Expr *flat_row_count(Model *model, const Reference *reference, const GArray *strides)
{
    const Path *path = &reference->path;
    const Expr *whole = path->steps->len > 0 && !path->is_open ? path->steps->pdata[0] : NULL;
    const Monomial *widest = &g_array_index(strides, Monomial, 0);
    /* Testing may add parameters. */
    for (guint k = 0; whole && widest->coefficient == 1 && k < model->program->parameters->len;
         k++) {
        const Parameter size = g_array_index(model->program->parameters, Parameter, k);
        g_autoptr(GArray) terms = size.formula ? expand(size.formula, false) : NULL;
        const Monomial *term = terms && terms->len == 1 ? &g_array_index(terms, Monomial, 0) : NULL;
        g_autoptr(GPtrArray) rest = term ? quotient(term->factors, widest->factors) : NULL;
        g_autoptr(Expr) name = expr_name(size.name);
        if (rest && rest->len == 1 &&
            set_is_empty(subscript_overrun(model, reference, whole, name)))
            return product_expr(rest, term->coefficient);
    }
    return NULL;
}
