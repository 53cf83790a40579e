#include "codegen/passes/module.h"

/* The stack of an OpenMP thread can be small. */
enum { MOST_STACK_BYTES = 32 << 10 };

static bool is_small(const Object *buffer)
{
    double bytes = buffer->type.bytes;
    FOR_EACH (const Expr, extent, buffer->extents) {
        if (extent->kind != EXPR_NUMBER)
            return false;
        bytes *= (double)extent->number;
    }
    return bytes <= MOST_STACK_BYTES;
}

/* Whether the source has the same array on the stack. */
static bool is_as_declared(const Program *program, const Array *buffer)
{
    FOR_EACH (const Array, array, program->arrays)
        if (array->variable == buffer->variable)
            return array->is_local && array->extents->len == buffer->rank;
    return false;
}

static bool measures(const Expr *expr, const void *buffer)
{
    return expr->kind == EXPR_OTHER && expr_mentions(expr, EXPR_NAME, ((const Array *)buffer)->variable);
}

static Expr *unchanged(G_GNUC_UNUSED const Expr *expr, G_GNUC_UNUSED void *data)
{
    return NULL;
}

/* In a statement's text, `sizeof` would measure the buffer. In its syntax it has the original's value,
 * and an instance with syntax of its own is printed from that. */
static bool keep_sizes(Stmt *stmt, void *buffer)
{
    if (expr_any(stmt->syntax, measures, buffer)) {
        g_autoptr(Expr) written = stmt->syntax;
        stmt->syntax = expr_map(written, unchanged, NULL);
    }
    return false;
}

/* The stack that held an array in the source need not be that of a thread. */
static void place_buffers(const Module *module, const GPtrArray *body, bool is_threaded)
{
    for (guint k = 0; body && k < body->len; k++) {
        const Stmt *stmt = body->pdata[k];
        if (stmt_declares(stmt, OBJECT_BUFFER) && stmt->object->extents->len > 0) {
            Object *buffer = stmt->object;
            const bool is_original = is_as_declared(module->program, buffer->source);
            if (!is_small(buffer) && (is_threaded || !is_original))
                buffer->space = SPACE_HEAP;
            if (buffer->is_local && (buffer->space == SPACE_HEAP || !is_original))
                stmts_any(stmt->body, keep_sizes, (void *)buffer->source);
        }
        place_buffers(module, stmt->body, is_threaded || stmt->concurrency & BY_THREADS);
        place_buffers(module, stmt->otherwise, is_threaded);
    }
}

void pass_heap(Module *module)
{
    place_buffers(module, module->body, false);
}
