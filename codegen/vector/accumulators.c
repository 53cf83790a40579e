/* Where the lanes of a vector accumulate in one element, each gets a partial result of its own.
 * That lasts as long as a loop only accumulates there. */
#include "codegen/passes/reduction.h"
#include "codegen/vector/vector.h"

#include "ir/fresh.h"
#include "tree/analysis/locality.h"

typedef struct {
    Module *module;
    const Stmt *loop;
    GPtrArray *before, *after;
} Accumulating;

static bool needs_whole_value(Stmt *stmt, void *data)
{
    const Operand *wanted = data;
    const Object *object = wanted->place->object;
    for (guint k = 0; stmt->operands && k < stmt->operands->len; k++) {
        const Operand *operand = &g_array_index(stmt->operands, Operand, k);
        if (operand->place->object == object && operand->reduction != wanted->reduction)
            return true;
    }
    return stmt->concurrency || stmt->kind == STMT_CONSTRUCT || stmt->object == object ||
           (stmt->target && stmt->target->object == object) ||
           (stmt->value && stmt->value->object == object);
}

static Object *add_register(Module *module, const Operand *operand, const char *suffix)
{
    const Object *object = operand->place->object;
    return module_add(module, &(Object){.kind = OBJECT_REGISTER,
                                        .stem = identifier_from(object->stem, suffix),
                                        .type = object->type,
                                        .type_text = object->type_text,
                                        .reduction = operand->reduction});
}

static void add_total(const Accumulating *accumulating, const Operand *operand, Object *vector)
{
    const size_t origin = accumulating->loop->origin;
    const Operator op = operand->reduction;
    Object *total = add_register(accumulating->module, operand, "_total");
    Stmt *lanes = lane_loop(accumulating->module, origin, vector->lanes);
    g_autoptr(Expr) whole = element_new(vector, NULL);
    g_ptr_array_add(lanes->body,
                    combining(origin, op, element_new(total, NULL), lane_of(whole), false));
    if (suits_clause(operand)) {
        lanes->concurrency = BY_LANES;
        g_ptr_array_add(lanes->reductions = g_ptr_array_new(), total);
    }
    g_ptr_array_add(accumulating->after, stmt_declare(origin, total, identity_of(op, total->type)));
    g_ptr_array_add(accumulating->after, lanes);
    g_ptr_array_add(accumulating->after,
                    combining(origin, op, expr_ref(operand->place), element_new(total, NULL),
                              operand->place->object->kind != OBJECT_REGISTER));
}

/* Each instance has its own, so that unrolled copies do not wait for each other. */
static bool give_accumulators(Stmt *stmt, void *data)
{
    const Accumulating *accumulating = data;
    for (guint k = 0; stmt->lanes && stmt->operands && k < stmt->operands->len; k++) {
        const Operand *operand = &g_array_index(stmt->operands, Operand, k);
        g_autoptr(Expr) element = expr_ref(operand->place);
        if (!operand->reduction || !operand->writes || !operand->is_exact ||
            element->object->lanes || !has_vector_type(element->type) ||
            expr_any(element, is_counter_from_depth, &accumulating->loop->depth) ||
            stmt_any(accumulating->loop, needs_whole_value, (void *)operand))
            continue;
        Object *vector = add_register(accumulating->module, operand, "_lanes");
        vector->lanes = stmt->lanes;
        g_ptr_array_add(accumulating->before,
                        stmt_declare(accumulating->loop->origin, vector,
                                     identity_of(operand->reduction, vector->type)));
        add_total(accumulating, operand, vector);
        FOR_ITEMS (Operand, other, stmt->operands) {
            if (!other->is_exact || !element_is_same(other->place, element))
                continue;
            expr_unref(other->place);
            other->place = element_new(vector, NULL);
            other->is_moved = true;
        }
    }
    return false;
}

static void add_accumulators(Module *module, GPtrArray *body)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        g_autoptr(GPtrArray) before = stmts_new();
        g_autoptr(GPtrArray) after = stmts_new();
        if (stmt->kind == STMT_FOR && !stmt->is_collapsed)
            stmts_any(stmt->body, give_accumulators, &(Accumulating){module, stmt, before, after});
        add_accumulators(module, stmt->body);
        add_accumulators(module, stmt->otherwise);
        if (before->len == 0)
            continue;
        FOR_EACH (Stmt, part, before)
            part->roles |= ROLE_REGISTER;
        FOR_EACH (Stmt, part, after)
            part->roles |= ROLE_REGISTER;
        Stmt *group = body->pdata[k] = stmt_new(STMT_GROUP, stmt->origin);
        g_ptr_array_add(group->body = g_steal_pointer(&before), stmt);
        g_ptr_array_extend_and_steal(group->body, g_steal_pointer(&after));
    }
}

void pass_accumulators(Module *module)
{
    if (module->lowered->tree->reassociated)
        add_accumulators(module, module->body);
}
