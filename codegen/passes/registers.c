/* Declares the registers that holding.c finds, from the outer loops inwards, and makes instances
 * use them in place of their elements. */
#include "codegen/passes/holding.h"

#include "codegen/passes/reduction.h"
#include "ir/fresh.h"
#include "tree/environment.h"

static bool is_prepared(Stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->is_copy || stmt->lanes;
}

static bool is_in_work_section(const Holding *holding)
{
    FOR_EACH (const Stmt, stmt, holding->path)
        if (stmt->kind == STMT_SECTION)
            return !((const Section *)stmt->source)->is_copy;
    return false;
}

/* A processor's compiler finds the registers of a loop that no edit has prepared for more. */
static bool may_hold(const Holding *holding, const Stmt *loop)
{
    const Lowered *lowered = holding->module->lowered;
    if (holding->module->bound)
        return loop->value && is_in_work_section(holding);
    return !loop->is_collapsed && (lowered->tree->reassociated || lowered->packs ||
                                   (lowered->tree->features & (HAS_COPIES | HAS_CONCURRENT) &&
                                    stmts_any(loop->body, is_prepared, NULL)));
}

static void register_clear(gpointer held)
{
    expr_unref((Expr *)((Register *)held)->element);
}

static Stmt *load(Holding *holding, size_t origin, const Register *found)
{
    const Object *array = found->element->object;
    g_autofree char *suffix = g_strdup_printf("_r%u", holding->held->len);
    const Register *outer = registers_find(holding->held, found->element, found->lanes);
    Register held = *found;
    held.outer = outer ? outer->object : NULL;
    held.element = expr_ref(found->element);
    held.object =
        module_add(holding->module,
                   &(Object){.kind = OBJECT_REGISTER,
                             .stem = identifier_from(array->stem, suffix),
                             .type = array->type,
                             .type_text = array->type_text,
                             .lanes = held.lanes,
                             .reduction = held.reduction,
                             .is_constant = !held.is_written,
                             /* Subscripts that use a local integer may be written without it. */
                             .may_be_unused = array->is_local && array->type.kind != TYPE_FLOAT &&
                                              !held.is_written});
    g_array_append_val(holding->held, held);
    Stmt *stmt = stmt_declare(origin, held.object,
                              held.reduction ? identity_of(held.reduction, array->type)
                                             : expr_ref(held.element));
    stmt->source = held.first ? held.first->source : NULL;
    stmt->lanes = held.lanes;
    stmt->roles = ROLE_REGISTER;
    return stmt;
}

/* A field may lie in memory that the original, which never added to it, need not reach. */
static bool is_field(const Module *module, const Expr *element)
{
    const Array *array = element->object->source;
    const Variable *variable =
        array ? environment_variable(module->program->environment, array->name) : NULL;
    return element->count == 0 && variable && variable->is_field;
}

/* A partial result goes to that of an outer loop, if there is one. */
static Stmt *store(const Holding *holding, size_t origin, const Register *held)
{
    Expr *target = held->outer ? element_new(held->outer, NULL) : expr_ref(held->element);
    if (held->reduction)
        return combining(origin, held->reduction, target, element_new(held->object, NULL),
                         !held->outer && is_field(holding->module, held->element));
    Stmt *stmt = stmt_store(origin, target, element_new(held->object, NULL));
    stmt->lanes = held->lanes;
    stmt->roles = ROLE_REGISTER;
    return stmt;
}

static void use_registers(const Holding *holding, const Stmt *instance)
{
    FOR_ITEMS (Operand, operand, instance->operands) {
        const Register *held = operand->is_exact
                                   ? registers_find(holding->held, operand->place, instance->lanes)
                                   : NULL;
        if (!held || (held->reduction && !operand->reduction))
            continue;
        expr_unref(operand->place);
        operand->place = element_new(held->object, NULL);
        operand->is_moved = true;
    }
}

static bool is_stmt(Stmt *stmt, void *wanted)
{
    return stmt == wanted;
}

/* Loads each value that the loop's statements share just before the first one that uses it. */
static void share(Holding *holding, Stmt *loop, const GArray *shared)
{
    g_autoptr(GPtrArray) old = loop->body;
    loop->body = stmts_new();
    for (guint k = 0; k < old->len; k++) {
        Stmt *stmt = g_steal_pointer(&old->pdata[k]);
        FOR_ITEMS (const Register, held, shared) {
            void *first = (void *)held->first;
            if (stmt != first && !stmts_any(stmt->body, is_stmt, first) &&
                !stmts_any(stmt->otherwise, is_stmt, first))
                continue;
            Stmt *loading = load(holding, stmt->origin, held);
            /* Otherwise gcc often loads a shared vector again for each use. */
            loading->object->is_pinned = true;
            g_ptr_array_add(loop->body, loading);
        }
        g_ptr_array_add(loop->body, stmt);
    }
}

/* Gives the loop, or a group of the loop between its loads and stores. */
static Stmt *promoted_loop(Holding *holding, TAKE Stmt *loop)
{
    const bool is_processor = !holding->module->bound;
    const guint outer = holding->held->len;
    Stmt *group = stmt_new(STMT_GROUP, loop->origin);
    g_autoptr(GArray) across = is_processor && loop->concurrency
                                   ? registers_reduced(holding, loop, &group->condition)
                                   : registers_across(holding, loop, &group->condition);
    group->roles = loop->roles;
    group->body = stmts_new();
    loop->is_compound |= is_processor;
    loop->reductions = g_ptr_array_new();
    FOR_ITEMS (const Register, found, across) {
        Stmt *loading = load(holding, loop->origin, found);
        g_ptr_array_add(group->body, loading);
        if (found->reduction && loop->concurrency)
            g_ptr_array_add(loop->reductions, loading->object);
    }
    g_ptr_array_add(group->body, loop);
    for (guint k = outer; k < holding->held->len; k++)
        if (g_array_index(holding->held, Register, k).is_written)
            g_ptr_array_add(group->body, store(holding, loop->origin,
                                               &g_array_index(holding->held, Register, k)));
    g_autoptr(GArray) shared = is_processor ? registers_within(holding, loop) : NULL;
    if (shared && shared->len > 0)
        share(holding, loop, shared);
    if (across->len > 0)
        return group;
    group->body->pdata[0] = NULL;
    stmt_free(group);
    return loop;
}

static void promote_body(Holding *holding, GPtrArray *body)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        const guint outer = holding->held->len;
        if (stmt->kind == STMT_FOR && may_hold(holding, stmt))
            body->pdata[k] = promoted_loop(holding, stmt);
        if (stmt->operands && outer > 0)
            use_registers(holding, stmt);
        g_ptr_array_add(holding->path, stmt);
        promote_body(holding, stmt->body);
        g_ptr_array_remove_index(holding->path, holding->path->len - 1);
        promote_body(holding, stmt->otherwise);
        g_array_set_size(holding->held, outer);
    }
}

void pass_registers(Module *module)
{
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_autoptr(GArray) held = array_of(sizeof(Register), register_clear);
    if (module->program->environment && !module->as_calls)
        promote_body(&(Holding){module, path, held}, module->body);
}
