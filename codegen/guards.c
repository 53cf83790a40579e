#include "codegen/guards.h"

#include "ir/linear.h"

static bool is_guard(const Code *code)
{
    return code->kind == CODE_IF && !code->otherwise;
}

static GPtrArray *constraints_of(const Code *code)
{
    GPtrArray *constraints = g_ptr_array_new();
    if (is_guard(code))
        expr_flatten(code->condition, OP_AND, constraints);
    return constraints;
}

/* Where the run of guards from `start` that have the constraint ends. */
static guint run_end(const GPtrArray *body, guint start, const Expr *constraint)
{
    while (start < body->len && is_guard(body->pdata[start]) &&
           expr_requires(((Code *)body->pdata[start])->condition, constraint))
        start++;
    return start;
}

/* Adds the guard to `into` without the constraints that `known` has. */
static void add_weakened(GPtrArray *into, TAKE Code *guard, const Expr *known)
{
    g_autoptr(GPtrArray) constraints = constraints_of(guard);
    Expr *rest = NULL;
    FOR_EACH (const Expr, constraint, constraints)
        if (!expr_requires(known, constraint))
            rest = expr_join(OP_AND, rest, expr_ref(constraint));
    expr_unref(guard->condition);
    guard->condition = rest;
    if (rest) {
        g_ptr_array_add(into, guard);
    } else {
        g_ptr_array_extend_and_steal(into, g_steal_pointer(&guard->body));
        code_free(guard);
    }
}

static void add_or_oppose(GPtrArray *merged, TAKE Code *code)
{
    Code *last = merged->len ? merged->pdata[merged->len - 1] : NULL;
    if (last && is_guard(last) && is_guard(code) &&
        expr_complements(last->condition, code->condition)) {
        last->otherwise = g_steal_pointer(&code->body);
        code_free(code);
    } else {
        g_ptr_array_add(merged, code);
    }
}

GPtrArray *guards_merge(GPtrArray *body, const Node *node, size_t index)
{
    g_autoptr(GPtrArray) old = body;
    GPtrArray *merged = body_new();
    for (guint start = 0, end; start < old->len; start = end) {
        end = start + 1;
        if (!is_guard(old->pdata[start])) {
            g_ptr_array_add(merged, g_steal_pointer(&old->pdata[start]));
            continue;
        }
        g_autoptr(GPtrArray) constraints = constraints_of(old->pdata[start]);
        FOR_EACH (const Expr, constraint, constraints)
            end = MAX(end, run_end(old, start, constraint));
        if (end == start + 1) {
            add_or_oppose(merged, g_steal_pointer(&old->pdata[start]));
            continue;
        }
        Code *shared = code_new(CODE_IF);
        *shared = (Code){.kind = CODE_IF, .index = index, .node = node, .body = body_new()};
        FOR_EACH (const Expr, constraint, constraints)
            if (run_end(old, start, constraint) == end)
                shared->condition = expr_join(OP_AND, shared->condition, expr_ref(constraint));
        for (guint k = start; k < end; k++)
            add_weakened(shared->body, g_steal_pointer(&old->pdata[k]), shared->condition);
        shared->body = guards_merge(shared->body, node, index);
        add_or_oppose(merged, shared);
    }
    return merged;
}

void guards_hoist(GPtrArray *into, Code *code)
{
    g_autoptr(GPtrArray) constraints =
        code->body->len == 1 ? constraints_of(code->body->pdata[0]) : g_ptr_array_new();
    Expr *outer = NULL;
    FOR_EACH (const Expr, constraint, constraints)
        if (code->kind != CODE_FOR || !expr_mentions(constraint, EXPR_COUNTER, code->depth))
            outer = expr_join(OP_AND, outer, expr_ref(constraint));
    if (outer) {
        add_weakened(code->body, g_ptr_array_steal_index(code->body, 0), outer);
        Code *guard = code_new(CODE_IF);
        *guard = (Code){.kind = CODE_IF,
                        .index = code->index,
                        .node = code->node,
                        .condition = outer,
                        .body = body_new()};
        g_ptr_array_add(guard->body, code);
        code = guard;
    }
    g_ptr_array_add(into, code);
}
