/* Recovers the dimensions of an array that is addressed as a[i * n + j].
 *
 * A subscript is expanded into terms, each a product of factors. The products of parameters that
 * multiply an iterator are the strides. That the inner subscripts stay within their rows is proved,
 * or else assumed and tested when the saved code runs. */
#include "formats/c/model.h"
#include "tree/linear.h"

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

static bool is_iterator(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_ITERATOR;
}

static bool varies(const Expr *expr)
{
    return expr_any(expr, is_iterator, NULL);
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
    const bool is_sum = expr_is(expr, EXPR_BINARY, "+") || expr_is(expr, EXPR_BINARY, "-");
    if (!expr_is(expr, EXPR_BINARY, "*") && !(is_sum && (varies(expr) || !is_factor))) {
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
            sum, ((Monomial){expr->text[0] == '-' ? -second->coefficient : second->coefficient,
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
        product = expr_join("*", product, expr_ref(factor));
    return product;
}

static int by_length(gconstpointer first, gconstpointer second)
{
    return (int)(*(Product *const *)second)->len - (int)(*(Product *const *)first)->len;
}

static void add_stride(GPtrArray *strides, const Monomial *term)
{
    g_autoptr(GPtrArray) stride = g_ptr_array_new();
    FOR_EACH (const Expr, factor, term->factors)
        if (!varies(factor))
            g_ptr_array_add(stride, (gpointer)factor);
    /* In (n - 1) * n + j no iterator shows which factor is the stride, so others must. */
    if (stride->len == term->factors->len)
        return;
    FOR_EACH (const Product, known, strides) {
        g_autoptr(GPtrArray) rest = quotient(known, stride);
        if (rest && rest->len == 0)
            return;
    }
    g_ptr_array_add(strides, g_steal_pointer(&stride));
}

GPtrArray *flat_strides(const GPtrArray *references)
{
    g_autoptr(GPtrArray) strides = list_of(g_ptr_array_unref);
    g_ptr_array_add(strides, g_ptr_array_new());
    FOR_EACH (const Reference, reference, references) {
        const GPtrArray *steps = reference->path.steps;
        if (steps->len != 1 || !reference->path.is_plain)
            return NULL;
        g_autoptr(GArray) terms = steps->pdata[0] ? expand(steps->pdata[0], false) : NULL;
        for (guint k = 0; terms && k < terms->len; k++)
            add_stride(strides, &g_array_index(terms, Monomial, k));
    }
    g_ptr_array_sort(strides, by_length);
    for (guint k = 1; k < strides->len; k++) {
        g_autoptr(GPtrArray) size = quotient(strides->pdata[k - 1], strides->pdata[k]);
        if (!size || size->len != 1)
            return NULL;
    }
    return strides->len > 1 ? g_steal_pointer(&strides) : NULL;
}

Expr *flat_stride_expr(const GPtrArray *stride)
{
    return product_expr(stride, 1);
}

/* The instances at which a subscript leaves [0, size). */
static isl_set *overrun(Model *model, const Reference *reference, const Expr *subscript,
                        const Expr *size)
{
    g_autoptr(Expr) outside =
        expr_binary("||", expr_binary("<", expr_ref(subscript), expr_number(0)),
                    expr_binary(">=", expr_ref(subscript), expr_ref(size)));
    isl_set *bad =
        affine_condition(&(Affine){.ctx = model->program->ctx, .truncates = true}, outside, NULL);
    return bad ? isl_set_intersect(bad, copy(reference->where)) : NULL;
}

/* "i * n + n - 1" comes out as row i + 1, column -1, and borrows a row to put that right. */
static bool fit_row(Model *model, const Reference *reference, Expr **row, Expr **column,
                    const Expr *size)
{
    static const long borrows[] = {0, 1, -1};
    for (int assuming = 0; assuming < 2; assuming++)
        for (size_t k = 0; k < G_N_ELEMENTS(borrows); k++) {
            g_autoptr(Expr) moved = expr_simplify(expr_binary(
                "+", expr_ref(*column), expr_binary("*", expr_number(borrows[k]), expr_ref(size))));
            isl_set *bad = overrun(model, reference, moved, size);
            if (!bad ||
                !(assuming ? model_assume_not(model, bad)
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

GPtrArray *flat_subscripts(Model *model, const Reference *reference, const GPtrArray *strides)
{
    const Expr *whole = reference->path.steps->pdata[0];
    g_autoptr(GArray) terms = whole && !reference->path.is_open ? expand(whole, false) : NULL;
    if (!terms || terms->len > MOST_TERMS)
        return NULL;
    g_autoptr(GPtrArray) subscripts = list_of(expr_unref);
    for (guint k = 0; k < strides->len; k++)
        g_ptr_array_add(subscripts, expr_number(0));
    Expr **parts = (Expr **)subscripts->pdata;
    FOR_ITEMS (const Monomial, term, terms)
        for (guint k = 0; k < strides->len; k++) {
            g_autoptr(GPtrArray) rest = quotient(term->factors, strides->pdata[k]);
            if (rest) {
                parts[k] = expr_binary("+", parts[k], product_expr(rest, term->coefficient));
                break;
            }
        }
    g_autoptr(isl_set) outer = model->where;
    model->where = copy(reference->where);
    bool fits = true;
    for (guint k = strides->len - 1; fits && k > 0; k--) {
        g_autoptr(GPtrArray) size = quotient(strides->pdata[k - 1], strides->pdata[k]);
        fits = fit_row(model, reference, &parts[k - 1], &parts[k], size->pdata[0]);
    }
    isl_set_free(model->where);
    model->where = g_steal_pointer(&outer);
    return fits ? g_steal_pointer(&subscripts) : NULL;
}
