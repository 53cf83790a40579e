#include "ir/stmt.h"

#include "ir/linear.h"

Stmt *stmt_new(StmtKind kind, size_t origin)
{
    Stmt *stmt = g_new0(Stmt, 1);
    stmt->kind = kind;
    stmt->origin = origin;
    return stmt;
}

Stmt *stmt_declare(size_t origin, Object *object, Expr *value)
{
    Stmt *stmt = stmt_new(STMT_DECLARE, origin);
    stmt->object = object;
    stmt->value = value;
    return stmt;
}

Stmt *stmt_store(size_t origin, Expr *target, Expr *value)
{
    Stmt *stmt = stmt_new(STMT_STORE, origin);
    stmt->target = target;
    stmt->value = value;
    return stmt;
}

Stmt *stmt_block(StmtKind kind, size_t origin)
{
    Stmt *stmt = stmt_new(kind, origin);
    stmt->body = stmts_new();
    return stmt;
}

Stmt *stmt_construct(Construct construct, size_t origin)
{
    Stmt *stmt = stmt_block(STMT_CONSTRUCT, origin);
    stmt->construct = construct;
    return stmt;
}

void stmt_free(Stmt *stmt)
{
    if (!stmt)
        return;
    expr_unref(stmt->target);
    expr_unref(stmt->value);
    expr_unref(stmt->condition);
    expr_unref(stmt->step);
    expr_unref(stmt->syntax);
    expr_unref(stmt->lane_guard);
    g_clear_pointer(&stmt->body, g_ptr_array_unref);
    g_clear_pointer(&stmt->otherwise, g_ptr_array_unref);
    g_clear_pointer(&stmt->reductions, g_ptr_array_unref);
    g_clear_pointer(&stmt->items, g_array_unref);
    g_clear_pointer(&stmt->carried, g_ptr_array_unref);
    g_clear_pointer(&stmt->arguments, g_ptr_array_unref);
    g_clear_pointer(&stmt->operands, g_array_unref);
    g_free(stmt);
}

GPtrArray *stmts_new(void)
{
    return list_of(stmt_free);
}

static void operand_clear(gpointer operand)
{
    expr_unref(((Operand *)operand)->place);
}

GArray *operands_new(void)
{
    return array_of(sizeof(Operand), operand_clear);
}

void object_free(Object *object)
{
    g_clear_pointer(&object->extents, g_ptr_array_unref);
    g_free(object);
}

bool stmt_any(const Stmt *stmt, bool (*test)(Stmt *, void *), void *data)
{
    return test((Stmt *)stmt, data) || stmts_any(stmt->body, test, data) ||
           stmts_any(stmt->otherwise, test, data);
}

bool stmts_any(const GPtrArray *body, bool (*test)(Stmt *, void *), void *data)
{
    for (guint k = 0; body && k < body->len; k++)
        if (stmt_any(body->pdata[k], test, data))
            return true;
    return false;
}

void expr_change(Expr **expr, ExprReplace *change, void *data)
{
    g_autoptr(Expr) old = *expr;
    *expr = old ? change(old, data) : NULL;
}

void stmt_change(Stmt *stmt, ExprReplace *change, void *data)
{
    Expr **const own[] = {&stmt->target, &stmt->value, &stmt->condition, &stmt->step};
    for (size_t k = 0; k < G_N_ELEMENTS(own); k++)
        expr_change(own[k], change, data);
    for (guint k = 0; stmt->arguments && k < stmt->arguments->len; k++)
        expr_change((Expr **)&stmt->arguments->pdata[k], change, data);
    for (guint k = 0; stmt->operands && k < stmt->operands->len; k++)
        expr_change(&g_array_index(stmt->operands, Operand, k).place, change, data);
}

bool scope_has(const Object *scope, const char *name)
{
    while (scope && scope->name != name)
        scope = scope->outer;
    return scope;
}

Expr *expr_fault(const Expr *where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    while (where && where->span.end == 0)
        where = where->count ? where->operands[0] : NULL;
    Expr *fault = expr_new(EXPR_FAULT, reason, 0);
    fault->span = where ? where->span : (Span){0};
    return fault;
}

Expr *element_new(Object *object, const GPtrArray *subscripts)
{
    Expr *element = expr_new(EXPR_ELEMENT, NULL, subscripts ? subscripts->len : 0);
    element->object = object;
    element->type = object->type;
    for (unsigned k = 0; subscripts && k < element->count; k++)
        element->operands[k] = expr_ref(subscripts->pdata[k]);
    return element;
}

Expr *element_flattened(const Expr *element)
{
    const GPtrArray *strides = element->object->strides;
    if (!strides || element->count == 0)
        return expr_ref(element);
    Expr *offset = NULL;
    for (unsigned k = 0; k < element->count; k++)
        offset = expr_join(
            OP_ADD, offset,
            expr_binary(OP_MULTIPLY, expr_ref(element->operands[k]), expr_ref(strides->pdata[k])));
    Expr *flat = expr_like(element);
    flat->count = 1;
    flat->operands[0] = expr_simplify(offset);
    return flat;
}

bool element_is_same(const Expr *first, const Expr *second)
{
    if (first->object != second->object || first->count != second->count)
        return false;
    for (unsigned k = 0; k < first->count; k++) {
        long difference = 0;
        if (!expr_difference(first->operands[k], second->operands[k], &difference) || difference)
            return false;
    }
    return true;
}

bool element_is_contiguous(const Expr *element, long depth)
{
    for (unsigned k = 0; k < element->count; k++) {
        long slope = 0;
        if (!expr_slope(element->operands[k], EXPR_COUNTER, depth, &slope) ||
            slope != (k + 1 == element->count))
            return false;
    }
    const GPtrArray *strides = element->object->strides;
    return element->count > 0 && (!strides || expr_is_number(strides->pdata[strides->len - 1], 1));
}
