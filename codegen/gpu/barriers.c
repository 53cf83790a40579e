/* The invocations of a group wait for each other after a section, unless nothing in the kernel
 * follows it. If the group shares memory they wait even then, since it may go on to another tile.
 */
#include "codegen/gpu/device.h"

static bool starts_by_copying_in(const Stmt *stmt)
{
    while (stmt && stmt->kind != STMT_SECTION) {
        const bool is_mark = stmt->kind == STMT_GROUP || stmt->kind == STMT_COMMENT ||
                             stmt_declares(stmt, OBJECT_BUFFER);
        stmt = is_mark && stmt->body->len ? stmt->body->pdata[0] : NULL;
    }
    return stmt && ((const Section *)stmt->source)->is_copy_in;
}

static bool declares_for_group(const Stmt *stmt)
{
    const Storage *storage = stmt_declares(stmt, OBJECT_BUFFER) ? stmt->source : NULL;
    return storage && (storage->kind == STORAGE_SHARED || storage->kind == STORAGE_GROUP_SLICES);
}

/* `is_last` says that nothing in the kernel runs after the body. */
static void add_barriers(Kernel *kernel, GPtrArray *body, bool is_last, bool shares_memory)
{
    const unsigned *size = kernel->grid->size;
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        const Stmt *next = k + 1 < body->len ? body->pdata[k + 1] : NULL;
        const bool ends = is_last && !next && stmt->kind != STMT_FOR;
        if (stmt->kind != STMT_SECTION) {
            add_barriers(kernel, stmt->body, ends, shares_memory || declares_for_group(stmt));
            add_barriers(kernel, stmt->otherwise, ends, shares_memory);
            continue;
        }
        stmt->is_braced = !ends || k > 0;
        /* Copies into different buffers need not wait for each other. */
        if ((ends && !shares_memory) || size[0] * size[1] * size[2] == 1 ||
            (starts_by_copying_in(stmt) && starts_by_copying_in(next)))
            continue;
        kernel->has_barrier = true;
        g_ptr_array_insert(body, (gint)++k, stmt_new(STMT_BARRIER, stmt->origin));
    }
}

void pass_barriers(DeviceCode *code)
{
    FOR_EACH (Kernel, kernel, code->kernels)
        add_barriers(kernel, kernel->launch->body, true, false);
}
