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

static bool place_buffer(Stmt *stmt, void *module)
{
    if (stmt_declares(stmt, OBJECT_BUFFER) && !is_small(stmt->object) &&
        !is_as_declared(((const Module *)module)->program, stmt->object->source))
        stmt->object->space = SPACE_HEAP;
    return false;
}

void pass_heap(Module *module)
{
    stmts_any(module->body, place_buffer, module);
}
