/* The last resort for reductions that have found no private copy. */
#include "codegen/passes/module.h"

static bool accumulates_in(const Stmt *stmt, const Stmt *loop)
{
    if (stmt->kind == STMT_STORE)
        return stmt->op != OP_NONE && loop_carries(loop, stmt->target->object);
    for (guint k = 0; stmt->operands && k < stmt->operands->len; k++) {
        const Operand *operand = &g_array_index(stmt->operands, Operand, k);
        if (operand->writes && operand->reduction && loop_carries(loop, operand->place->object))
            return true;
    }
    return false;
}

static bool is_contended(Stmt *stmt, void *loop)
{
    return accumulates_in(stmt, loop);
}

/* Whether it has one of the forms that `omp atomic` takes. */
static bool is_plain_update(const Stmt *stmt)
{
    if (stmt->kind == STMT_STORE)
        return assignment_of_operator(stmt->op) != OP_NONE;
    unsigned writes = 0;
    FOR_ITEMS (const Operand, operand, stmt->operands) {
        if (operand->reduction >= OP_MIN)
            return false;
        writes += operand->writes;
    }
    return writes == 1 && (expr_is_assignment(stmt->syntax) || expr_is_step(stmt->syntax));
}

static void protect(const Stmt *loop, GPtrArray *body)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        protect(loop, stmt->body);
        protect(loop, stmt->otherwise);
        if (!accumulates_in(stmt, loop) || (stmt->is_atomic = is_plain_update(stmt)))
            continue;
        Stmt *critical = stmt_construct(CONSTRUCT_CRITICAL, stmt->origin);
        g_ptr_array_add(critical->body, stmt);
        body->pdata[k] = critical;
    }
}

/* Lanes that share an element run one after the other. */
static bool settle_updates(Stmt *stmt, G_GNUC_UNUSED void *data)
{
    if (!stmt->carried || stmt->carried->len == 0 || !stmts_any(stmt->body, is_contended, stmt))
        return false;
    stmt->concurrency &= ~BY_LANES;
    protect(stmt, stmt->body);
    return false;
}

static bool is_critical(Stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_CONSTRUCT;
}

static bool drop_lanes_around_constructs(Stmt *stmt, G_GNUC_UNUSED void *data)
{
    if (stmt->concurrency & BY_LANES && stmts_any(stmt->body, is_critical, NULL))
        stmt->concurrency &= ~BY_LANES;
    return false;
}

void pass_atomics(Module *module)
{
    if (!module->lowered->tree->reassociated)
        return;
    stmts_any(module->body, settle_updates, NULL);
    stmts_any(module->body, drop_lanes_around_constructs, NULL);
}
