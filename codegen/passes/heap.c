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
    return bytes <= MOST_STACK_BYTES || buffer->extents->len == 0;
}

/* Whether the source has the same array on the stack. */
static bool is_as_declared(const Program *program, const Array *buffer)
{
    FOR_EACH (const Array, array, program->arrays)
        if (array->variable == buffer->variable)
            return array->is_local && array->extents->len == buffer->rank;
    return false;
}

/* The stack that held an array in the source need not be that of a thread. */
static void place_buffers(const Module *module, const GPtrArray *body, bool is_threaded)
{
    for (guint k = 0; body && k < body->len; k++) {
        const Stmt *stmt = body->pdata[k];
        if (stmt_declares(stmt, OBJECT_BUFFER) &&
            (stmt->object->is_shared ||
             (!is_small(stmt->object) && !stmt->object->is_private &&
              (is_threaded || !is_as_declared(module->program, stmt->object->source)))))
            stmt->object->space = SPACE_HEAP;
        place_buffers(module, stmt->body,
                      is_threaded || stmt->concurrency & BY_THREADS ||
                          stmt->kind == STMT_CONSTRUCT);
        place_buffers(module, stmt->otherwise, is_threaded);
    }
}

void pass_heap(Module *module)
{
    place_buffers(module, module->body, module_is_in_team(module));
}
