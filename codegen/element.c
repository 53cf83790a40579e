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
    if (access->index && (!redirect || (access->array->is_local && !redirect->is_rolling)))
        FOR_EACH (const Expr, subscript, access->index)
            g_ptr_array_add(element.index, call_value(call, subscript));
    return element;
}

void element_clear(Element *element)
{
    g_clear_pointer(&element->index, g_ptr_array_unref);
}

bool element_mentions(const Element *element, unsigned depth)
{
    FOR_EACH (const Expr, subscript, element->index)
        if (expr_mentions(subscript, EXPR_COUNTER, depth))
            return true;
    return false;
}
