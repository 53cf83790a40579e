/* OpenMP allows no directive inside a simd loop, and threads inside threads gain nothing. */
#include "codegen/passes/module.h"

static bool accumulates_in_memory(const Stmt *stmt)
{
    if (stmt->kind == STMT_STORE)
        return stmt->op != OP_NONE && stmt->target->object->kind != OBJECT_REGISTER;
    for (guint k = 0; stmt->operands && k < stmt->operands->len; k++) {
        const Operand *operand = &g_array_index(stmt->operands, Operand, k);
        if (operand->writes && operand->reduction &&
            operand->place->object->kind != OBJECT_REGISTER)
            return true;
    }
    return false;
}

/* `around` is the concurrency of the loops around the body. */
static void settle(const Module *module, const GPtrArray *body, unsigned around)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        const unsigned wanted = stmt->kind == STMT_FOR ? stmt->concurrency : 0;
        const bool has_directive = wanted && !(around & BY_LANES) && stmt->condition->count == 2;
        stmt->concurrency = has_directive ? wanted & ~around : 0;
        stmt->is_atomic = around && accumulates_in_memory(stmt);
        /* A directive may come before it. */
        stmt->is_compound |=
            wanted || (stmt->kind == STMT_INSTANCE && module->lowered->tree->reassociated);
        settle(module, stmt->body, around | wanted);
        settle(module, stmt->otherwise, around);
    }
}

void pass_threads(Module *module)
{
    settle(module, module->body, 0);
}
