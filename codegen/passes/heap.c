#include "codegen/passes/sharing.h"

#include "ir/fresh.h"

/* The stack of an OpenMP thread can be small. */
enum { MOST_STACK_BYTES = 32 << 10 };

bool buffer_is_small(const Object *buffer)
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
             (!buffer_is_small(stmt->object) && !stmt->object->is_private &&
              (is_threaded || !is_as_declared(module->program, stmt->object->source)))))
            stmt->object->space = SPACE_HEAP;
        place_buffers(module, stmt->body,
                      is_threaded || stmt->concurrency & BY_THREADS ||
                          stmt->kind == STMT_CONSTRUCT);
        place_buffers(module, stmt->otherwise, is_threaded);
    }
}

static bool is_counter(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_COUNTER;
}

static bool can_keep_memory(const Stmt *stmt)
{
    if (!stmt_declares(stmt, OBJECT_BUFFER) || stmt->object->space != SPACE_HEAP ||
        stmt->object->is_shared || stmt->object->memory)
        return false;
    FOR_EACH (const Expr, extent, stmt->object->extents)
        if (expr_any(extent, is_counter, NULL))
            return false;
    return true;
}

/* The buffers that one thread declares again and again. */
static void find_repeated(const GPtrArray *body, GPtrArray *buffers)
{
    for (guint k = 0; body && k < body->len; k++) {
        const Stmt *stmt = body->pdata[k];
        if (stmt->concurrency ||
            (stmt->kind == STMT_CONSTRUCT && stmt->construct == CONSTRUCT_TEAM))
            continue;
        if (can_keep_memory(stmt))
            g_ptr_array_add(buffers, stmt->object);
        find_repeated(stmt->body, buffers);
        find_repeated(stmt->otherwise, buffers);
    }
}

/* Memory that is freed in each iteration may go back to the system, and cost its page faults again.
 */
static Stmt *with_lasting_memory(Module *module, TAKE Stmt *loop)
{
    g_autoptr(GPtrArray) buffers = g_ptr_array_new();
    if (!(loop->concurrency & BY_LANES) && !loop->is_collapsed &&
        (loop->is_in_team || !loop->has_schedule))
        find_repeated(loop->body, buffers);
    Stmt *team = buffers->len > 0 && is_thread_loop(loop, NULL) ? team_for(loop) : NULL;
    Stmt *whole = loop;
    FOR_EACH (Object, buffer, buffers) {
        Stmt *declaration = stmt_block(STMT_DECLARE, loop->origin);
        buffer->memory = declaration->object = module_add(
            module, &(Object){.kind = OBJECT_MEMORY,
                              .stem = identifier_from(buffer->name ? buffer->name : buffer->stem,
                                                      "_memory")});
        g_ptr_array_add(declaration->body, whole);
        whole = declaration;
    }
    if (team)
        g_ptr_array_add(team->body, whole);
    return team ? team : whole;
}

static void keep_memory(Module *module, GPtrArray *body)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        if (stmt->kind == STMT_FOR)
            body->pdata[k] = with_lasting_memory(module, stmt);
        keep_memory(module, stmt->body);
        keep_memory(module, stmt->otherwise);
    }
}

void pass_heap(Module *module)
{
    place_buffers(module, module->body, module_is_in_team(module));
    keep_memory(module, module->body);
}
