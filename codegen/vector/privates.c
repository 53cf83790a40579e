/* The variables that a vector loop declares stay as they are if all lanes agree on them. Otherwise
 * each element becomes a vector, or failing that each lane gets a whole copy. */
#include "codegen/vector/vector.h"

#include "tree/analysis/locality.h"

typedef struct {
    Module *module;
    GHashTable *lanes;    /* Of each such variable. */
    GHashTable *separate; /* Those whose elements cannot be vectors. */
    bool has_changed;
} Privates;

static bool note_private(Stmt *stmt, void *data)
{
    const Privates *privates = data;
    if (!stmt_declares(stmt, OBJECT_BUFFER) || !stmt->object->lanes)
        return false;
    g_hash_table_insert(privates->lanes, stmt->object, GUINT_TO_POINTER(stmt->object->lanes));
    stmt->object->lanes = 0;
    if (!has_vector_type(stmt->object->type))
        g_hash_table_add(privates->separate, stmt->object);
    return false;
}

static bool is_uniform(const Privates *privates, Stmt *instance)
{
    FOR_ITEMS (const Operand, operand, instance->operands) {
        const Object *object = operand->place->object;
        if (operand->writes && (object->lanes || !g_hash_table_contains(privates->lanes, object)))
            return false;
    }
    return !varies(&(Vectorizer){.instance = instance}, instance->syntax);
}

/* What a statement writes varies if anything in the statement does. */
static bool spread_variation(Stmt *stmt, void *data)
{
    Privates *privates = data;
    if (!stmt->lanes || !stmt->syntax || is_uniform(privates, stmt))
        return false;
    FOR_ITEMS (const Operand, operand, stmt->operands) {
        Object *object = operand->place->object;
        const unsigned lanes = GPOINTER_TO_UINT(g_hash_table_lookup(privates->lanes, object));
        if (!lanes || !operand->writes)
            continue;
        privates->has_changed |= !object->lanes;
        object->lanes = lanes;
        object->is_partly_set |= !operand->is_certain;
    }
    return false;
}

/* A lane of a vector is a number, and has no address. */
static void note_needs(const Privates *privates, const Stmt *instance, const Expr *syntax,
                       bool needs_memory)
{
    const Operand *operand = syntax->access ? stmt_operand(instance, syntax) : NULL;
    needs_memory |= syntax->is_reference;
    if (operand && (needs_memory || !has_vector_type(syntax->type) ||
                    (!operand->is_exact && syntax->kind != EXPR_SUBSCRIPT)))
        g_hash_table_add(privates->separate, operand->place->object);
    for (unsigned k = 0; k < syntax->count; k++)
        note_needs(privates, instance, syntax->operands[k],
                   syntax->op == OP_ADDRESS || syntax->kind == EXPR_OTHER ||
                       (needs_memory && syntax->kind == EXPR_CAST));
}

static Expr *first_lane(const Expr *expr, G_GNUC_UNUSED void *data)
{
    return in_lane(expr, 0);
}

static bool settle_instance(Stmt *stmt, void *privates)
{
    if (!stmt->lanes || !stmt->syntax)
        return false;
    if (is_uniform(privates, stmt)) {
        stmt->lanes = 0;
        stmt_change(stmt, first_lane, NULL);
    } else {
        note_needs(privates, stmt, stmt->syntax, false);
    }
    return false;
}

static bool is_separate(const Privates *privates, const Object *object)
{
    return object && object->lanes && g_hash_table_contains(privates->lanes, object) &&
           g_hash_table_contains(privates->separate, object);
}

static Expr *with_leading_lane(const Expr *expr, void *privates)
{
    if (expr->kind != EXPR_ELEMENT || !is_separate(privates, expr->object))
        return expr_ref(expr);
    g_autoptr(GPtrArray) subscripts = list_of(expr_unref);
    g_ptr_array_add(subscripts, expr_indexed(EXPR_COUNTER, LANE));
    for (unsigned k = 0; k < expr->count; k++)
        g_ptr_array_add(subscripts, expr_ref(expr->operands[k]));
    return element_new(expr->object, subscripts);
}

static bool use_own_copies(Stmt *stmt, void *privates)
{
    for (guint k = 0; stmt->operands && k < stmt->operands->len; k++) {
        Operand *operand = &g_array_index(stmt->operands, Operand, k);
        operand->is_moved |= is_separate(privates, operand->place->object);
    }
    if (stmt->kind == STMT_INSTANCE && is_separate(privates, stmt->object))
        stmt->object = NULL;
    stmt_change(stmt, with_leading_lane, privates);
    return false;
}

static bool declare_own_copies(Stmt *stmt, void *privates)
{
    Object *object = stmt->object;
    if (stmt->kind != STMT_DECLARE || !is_separate(privates, object))
        return false;
    g_autoptr(GPtrArray) extents = object->extents;
    g_ptr_array_add(object->extents = list_of(expr_unref), expr_number(object->lanes));
    FOR_EACH (const Expr, extent, extents)
        g_ptr_array_add(object->extents, expr_ref(extent));
    object->lanes = 0;
    object->has_lane_copies = true;
    return false;
}

void pass_privates(Module *module)
{
    g_autoptr(GHashTable) lanes = pointer_table(NULL);
    g_autoptr(GHashTable) separate = pointer_table(NULL);
    Privates privates = {module, lanes, separate, true};
    stmts_any(module->body, note_private, &privates);
    if (g_hash_table_size(lanes) == 0)
        return;
    while (privates.has_changed) {
        privates.has_changed = false;
        stmts_any(module->body, spread_variation, &privates);
    }
    stmts_any(module->body, settle_instance, &privates);
    stmts_any(module->body, use_own_copies, &privates);
    stmts_any(module->body, declare_own_copies, &privates);
}
