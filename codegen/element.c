#include "codegen/element.h"

#include "ir/linear.h"

Expr *call_value(const Code *call, const Expr *expr)
{
    return expr_simplify(expr_substitute(expr, EXPR_ITERATOR, (Expr *const *)call->arguments->pdata,
                                         call->arguments->len));
}

Element element_of(const Lowered *lowered, const Code *call, const Access *access)
{
    const Redirect *redirect = lowered_redirect(lowered, call->node, access);
    Element element = {redirect ? redirect->buffer : access->array, list_of(expr_unref),
                       access->index != NULL, false};
    for (guint k = 0; redirect && k < redirect->count; k++)
        g_ptr_array_add(element.index,
                        expr_simplify(expr_ref(call->extras->pdata[redirect->first + k])));
    element.is_moved =
        redirect && (redirect->count > 0 || element.array->spelling != access->array->spelling);
    if (access->index && (!redirect || access->array->is_local))
        FOR_EACH (const Expr, subscript, access->index)
            g_ptr_array_add(element.index, call_value(call, subscript));
    return element;
}

void element_clear(Element *element)
{
    g_clear_pointer(&element->index, g_ptr_array_unref);
}

bool element_equal(const Element *first, const Element *second)
{
    if (first->array != second->array || !first->is_exact || !second->is_exact ||
        first->index->len != second->index->len)
        return false;
    for (guint k = 0; k < first->index->len; k++) {
        long difference = 0;
        if (!expr_difference(first->index->pdata[k], second->index->pdata[k], &difference) ||
            difference != 0)
            return false;
    }
    return true;
}

bool element_mentions(const Element *element, unsigned depth)
{
    FOR_EACH (const Expr, subscript, element->index)
        if (expr_mentions(subscript, EXPR_COUNTER, depth))
            return true;
    return false;
}

bool element_is_vector(const Element *element)
{
    for (guint k = 0; k < element->index->len; k++) {
        long slope = 0;
        if (!expr_slope(element->index->pdata[k], EXPR_COUNTER, LANE, &slope) ||
            slope != (k + 1 == element->index->len))
            return false;
    }
    return element->index->len > 0;
}

static Expr *in_lane(const Expr *expr, void *lane)
{
    return expr->kind == EXPR_COUNTER && expr->number == LANE && *(const long *)lane != ANY_LANE
               ? expr_number(*(const long *)lane)
               : NULL;
}

Expr *element_expr(const Element *element, long lane)
{
    const GPtrArray *strides = element->array->strides;
    Expr *result = expr_name(element->array->spelling);
    Expr *offset = NULL;
    for (guint k = 0; k < element->index->len; k++) {
        Expr *subscript = expr_simplify(expr_map(element->index->pdata[k], in_lane, &lane));
        if (strides)
            offset = expr_join(OP_ADD, offset,
                               expr_binary(OP_MULTIPLY, subscript, expr_ref(strides->pdata[k])));
        else
            result = expr_pair(EXPR_SUBSCRIPT, NULL, result, subscript);
    }
    return offset ? expr_pair(EXPR_SUBSCRIPT, NULL, result, expr_simplify(offset)) : result;
}
