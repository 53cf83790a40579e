#include "codegen/code.h"

#include "ir/linear.h"

Code *code_new(CodeKind kind)
{
    Code *code = g_new0(Code, 1);
    code->kind = kind;
    return code;
}

void code_free(Code *code)
{
    if (!code)
        return;
    expr_unref(code->start);
    expr_unref(code->condition);
    g_clear_pointer(&code->body, g_ptr_array_unref);
    g_clear_pointer(&code->otherwise, g_ptr_array_unref);
    g_clear_pointer(&code->arguments, g_ptr_array_unref);
    g_clear_pointer(&code->extras, g_ptr_array_unref);
    g_free(code);
}

GPtrArray *body_new(void)
{
    return list_of(code_free);
}

static Expr *mapped(const Expr *expr, ExprReplace *replace, void *data)
{
    if (!expr || !replace)
        return expr_ref(expr);
    Expr *result = expr_map(expr, replace, data);
    return expr_equal(result, expr) ? result : expr_simplify(result);
}

static GPtrArray *all_mapped(GPtrArray *exprs, ExprReplace *replace, void *data)
{
    if (!exprs || !replace)
        return exprs ? g_ptr_array_ref(exprs) : NULL;
    GPtrArray *result = list_of(expr_unref);
    FOR_EACH (const Expr, expr, exprs)
        g_ptr_array_add(result, mapped(expr, replace, data));
    return result;
}

Code *code_copy(const Code *code, ExprReplace *replace, void *data)
{
    Code *result = g_memdup2(code, sizeof *code);
    result->start = mapped(code->start, replace, data);
    result->condition = mapped(code->condition, replace, data);
    result->body = body_copy(code->body, replace, data);
    result->otherwise = body_copy(code->otherwise, replace, data);
    result->arguments = all_mapped(code->arguments, replace, data);
    result->extras = all_mapped(code->extras, replace, data);
    return result;
}

GPtrArray *body_copy(const GPtrArray *body, ExprReplace *replace, void *data)
{
    GPtrArray *result = body ? body_new() : NULL;
    for (guint k = 0; body && k < body->len; k++)
        g_ptr_array_add(result, code_copy(body->pdata[k], replace, data));
    return result;
}

typedef struct {
    unsigned depth;
    const Expr *value;
} Binding;

static Expr *bound(const Expr *expr, void *data)
{
    const Binding *binding = data;
    return expr->kind == EXPR_COUNTER && expr->number == binding->depth ? expr_ref(binding->value)
                                                                        : NULL;
}

void body_add_with(GPtrArray *into, const GPtrArray *body, unsigned depth, const Expr *value)
{
    g_ptr_array_extend_and_steal(into, body_copy(body, bound, &(Binding){depth, value}));
}

bool body_any(const GPtrArray *body, bool (*test)(const Code *, void *), void *data)
{
    for (guint k = 0; body && k < body->len; k++) {
        const Code *code = body->pdata[k];
        if (test(code, data) || body_any(code->body, test, data) ||
            body_any(code->otherwise, test, data))
            return true;
    }
    return false;
}

static bool keep_call(const Code *code, void *found)
{
    *(const Code **)found = code->kind == CODE_CALL ? code : NULL;
    return code->kind == CODE_CALL;
}

const Code *body_first_call(const GPtrArray *body)
{
    const Code *call = NULL;
    body_any(body, keep_call, &call);
    return call;
}

Expr *code_last_value(const Code *loop)
{
    return expr_last_value(loop->condition, loop->depth);
}
