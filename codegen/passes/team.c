/* The code outside the threads' loops. Where the author's clauses gave it private variables, it
 * keeps them. Where a whole team runs the region, one thread runs that code, buffers are shared,
 * and barriers keep the order of the loops. */
#include "codegen/passes/sharing.h"

#include "tree/environment.h"

static bool is_work(Stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_INSTANCE || stmt->kind == STMT_STORE;
}

/* A declaration without a body has to stay visible to what follows it. */
static bool can_enclose(const Stmt *stmt)
{
    return stmt_any(stmt, is_work, NULL) && !stmt_any(stmt, is_thread_loop, NULL);
}

/* The end of the longest run from `first` that one construct can hold, and the copies for it. */
static guint run_end(const GPtrArray *body, guint first, GArray **copies)
{
    g_auto(Sharings) sharings = sharings_new();
    guint end = first;
    for (; end < body->len && can_enclose(body->pdata[end]); end++) {
        sharings_add(&sharings, body->pdata[end]);
        if (sharings_clash(&sharings) && (end > first || ((Stmt *)body->pdata[end])->body))
            break;
        g_clear_pointer(copies, g_array_unref);
        *copies = sharings_copies(&sharings);
    }
    return end;
}

static void enclose(GPtrArray *body, guint first, guint end, TAKE Stmt *construct)
{
    for (guint k = first; k < end; k++)
        g_ptr_array_add(construct->body, g_ptr_array_steal_index(body, first));
    g_ptr_array_insert(body, (gint)first, construct);
}

typedef struct {
    Object *object;
    GPtrArray *subscripts;
} Scalar;

static Expr *subscripted(const Expr *expr, void *data)
{
    const Scalar *scalar = data;
    return expr->kind == EXPR_ELEMENT && expr->object == scalar->object
               ? element_new(scalar->object, scalar->subscripts)
               : NULL;
}

static Expr *all_subscripted(const Expr *expr, void *scalar)
{
    return expr_map(expr, subscripted, scalar);
}

static bool use_element(Stmt *stmt, void *data)
{
    const Scalar *scalar = data;
    for (guint k = 0; stmt->operands && k < stmt->operands->len; k++) {
        Operand *operand = &g_array_index(stmt->operands, Operand, k);
        operand->is_moved |= operand->place->object == scalar->object;
    }
    if (stmt->kind == STMT_INSTANCE && stmt->object == scalar->object)
        stmt->object = NULL;
    stmt_change(stmt, all_subscripted, data);
    return false;
}

/* A scalar becomes an array of one element, since the threads share it through a pointer. */
static void share_buffer(const Stmt *declaration)
{
    Object *buffer = declaration->object;
    buffer->is_shared = !buffer->is_private;
    if (buffer->extents->len > 0 || !buffer->is_shared)
        return;
    g_autoptr(GPtrArray) zero = list_of(expr_unref);
    g_ptr_array_add(zero, expr_number(0));
    g_ptr_array_unref(buffer->extents);
    g_ptr_array_add(buffer->extents = list_of(expr_unref), expr_number(1));
    stmts_any(declaration->body, use_element, &(Scalar){buffer, zero});
}

static void enclose_runs(GPtrArray *body, bool is_in_team)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        if (is_thread_loop(stmt, NULL) || stmt->kind == STMT_CONSTRUCT || stmt->is_in_team)
            continue;
        g_autoptr(GArray) copies = NULL;
        const guint end = run_end(body, k, &copies);
        if (end == k) {
            if (is_in_team && stmt_declares(stmt, OBJECT_BUFFER))
                share_buffer(stmt);
            enclose_runs(stmt->body, is_in_team);
            enclose_runs(stmt->otherwise, is_in_team);
        } else if (is_in_team || copies) {
            Stmt *construct =
                stmt_construct(is_in_team ? CONSTRUCT_SINGLE : CONSTRUCT_ALONE, stmt->origin);
            construct->items = g_steal_pointer(&copies);
            /* A declaration cannot move into the construct. */
            if (stmt->kind == STMT_INSTANCE)
                stmt->object = NULL;
            enclose(body, k, end, construct);
        } else {
            k = end - 1;
        }
    }
}

/* What loops with `nowait` may still be touching: from each object to whether it is written. */
static bool note_pending(Stmt *stmt, void *pending)
{
    for (guint k = 0; stmt->operands && k < stmt->operands->len; k++) {
        const Operand *operand = &g_array_index(stmt->operands, Operand, k);
        Object *object = operand->place->object;
        if (operand->writes || !g_hash_table_contains(pending, object))
            g_hash_table_insert(pending, object, GINT_TO_POINTER(operand->writes));
    }
    if (stmt->kind == STMT_STORE)
        g_hash_table_insert(pending, stmt->target->object, GINT_TO_POINTER(true));
    if (stmt->kind == STMT_DECLARE && stmt->value && stmt->value->object &&
        !g_hash_table_contains(pending, stmt->value->object))
        g_hash_table_insert(pending, stmt->value->object, NULL);
    return false;
}

static bool conflicts(const Stmt *stmt, GHashTable *pending)
{
    g_autoptr(GHashTable) touched = pointer_table(NULL);
    stmt_any(stmt, note_pending, touched);
    GHashTableIter each;
    gpointer object = NULL;
    gpointer writes = NULL;
    for (g_hash_table_iter_init(&each, pending); g_hash_table_iter_next(&each, &object, &writes);)
        if (g_hash_table_contains(touched, object) &&
            (writes || g_hash_table_lookup(touched, object)))
            return true;
    return false;
}

/* No thread leaves the body before all have finished it, unless `may_run_on`. */
static void add_barriers(GPtrArray *body, bool may_run_on)
{
    g_autoptr(GHashTable) pending = pointer_table(NULL);
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        if (conflicts(stmt, pending)) {
            g_ptr_array_insert(body, (gint)k++, stmt_new(STMT_BARRIER, stmt->origin));
            g_hash_table_remove_all(pending);
        }
        if (stmt->nowait) {
            stmt_any(stmt, note_pending, pending);
        } else if (is_thread_loop(stmt, NULL) || stmt->kind == STMT_CONSTRUCT) {
            g_hash_table_remove_all(pending);
        } else {
            const bool is_last = may_run_on && k + 1 == body->len && stmt->kind == STMT_IF;
            add_barriers(stmt->body, is_last);
            add_barriers(stmt->otherwise, is_last);
        }
    }
    if (g_hash_table_size(pending) > 0 && !may_run_on)
        g_ptr_array_add(body, stmt_new(STMT_BARRIER, ((Stmt *)body->pdata[0])->origin));
}

void pass_team(Module *module)
{
    const Environment *environment = module->program->environment;
    if (module->as_calls || !program_has_directives(module->program))
        return;
    enclose_runs(module->body, environment->is_in_team);
    if (!environment->is_in_team)
        return;
    add_barriers(module->body, environment->ends_team);
    if (!environment->starts_team)
        g_ptr_array_insert(module->body, 0, stmt_new(STMT_BARRIER, 0));
}
