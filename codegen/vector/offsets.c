/* Vector code writes each access out, so a[i * n + j] would repeat its product many times. That
 * gets a name before the loop. */
#include "codegen/vector/vector.h"

enum { FEWEST_USES = 4 };

typedef struct {
    const Expr *product;
    unsigned uses;
    Object *object;
} Offset;

typedef struct {
    const Stmt *loop;
    GArray *offsets;
} Offsets;

static void offset_clear(gpointer offset)
{
    expr_unref((Expr *)((Offset *)offset)->product);
}

static bool changes_in_loop(const Expr *expr, const void *loop)
{
    return expr->kind == EXPR_ELEMENT ||
           (expr->kind == EXPR_COUNTER && expr->number >= ((const Stmt *)loop)->depth);
}

static Offset *offset_for(const Offsets *offsets, const Expr *expr)
{
    FOR_ITEMS (Offset, offset, offsets->offsets)
        if (expr_equal(offset->product, expr))
            return offset;
    return NULL;
}

static void count_products(const Offsets *offsets, const Expr *expr)
{
    if (expr->op != OP_MULTIPLY || expr->operands[0]->kind == EXPR_NUMBER ||
        expr->operands[0]->count + expr->operands[1]->count == 0 ||
        expr_any(expr, changes_in_loop, offsets->loop)) {
        for (unsigned k = 0; k < expr->count; k++)
            count_products(offsets, expr->operands[k]);
        return;
    }
    if (!offset_for(offsets, expr))
        g_array_append_val(offsets->offsets, ((Offset){.product = expr_ref(expr)}));
    offset_for(offsets, expr)->uses++;
}

static Expr *as_name(const Expr *expr, void *offsets)
{
    const Offset *offset = offset_for(offsets, expr);
    if (!offset)
        return NULL;
    return offset->object ? element_new(offset->object, NULL) : expr_ref(expr);
}

/* Collects the operands whose places are printed. */
static bool add_places(Stmt *stmt, void *places)
{
    for (unsigned number = 1; stmt->lanes && stmt->operands && number <= stmt->operands->len;
         number++) {
        Operand *operand = &g_array_index(stmt->operands, Operand, number - 1);
        if (operand->is_moved && operand->is_exact &&
            expr_any(stmt->syntax, is_access_number, &number))
            g_ptr_array_add(places, operand);
    }
    return false;
}

static Stmt *with_offsets(Module *module, TAKE Stmt *loop)
{
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    g_autoptr(GArray) found = array_of(sizeof(Offset), offset_clear);
    Offsets offsets = {loop, found};
    Stmt *group = NULL;
    stmts_any(loop->body, add_places, places);
    FOR_EACH (Operand, operand, places)
        count_products(&offsets, operand->place);
    FOR_ITEMS (Offset, offset, found) {
        if (offset->uses < FEWEST_USES)
            continue;
        offset->object = module_add(module, &(Object){.kind = OBJECT_REGISTER,
                                                      .stem = g_intern_string("offset"),
                                                      .type = LONG_TYPE,
                                                      .type_text = LONG_TYPE.spelling,
                                                      .is_constant = true});
        group = group ? group : stmt_block(STMT_GROUP, loop->origin);
        g_ptr_array_add(group->body,
                        stmt_declare(loop->origin, offset->object, expr_ref(offset->product)));
    }
    if (!group)
        return loop;
    FOR_EACH (Operand, operand, places) {
        g_autoptr(Expr) old = operand->place;
        operand->place = expr_map(old, as_name, &offsets);
    }
    group->roles = loop->roles;
    g_ptr_array_add(group->body, loop);
    return group;
}

static bool is_loop(Stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_FOR && stmt->depth != LANE;
}

static void name_offsets(Module *module, GPtrArray *body)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        if (is_loop(stmt, NULL) && !stmt->is_collapsed && !stmts_any(stmt->body, is_loop, NULL)) {
            body->pdata[k] = with_offsets(module, stmt);
        } else {
            name_offsets(module, stmt->body);
            name_offsets(module, stmt->otherwise);
        }
    }
}

void pass_offsets(Module *module)
{
    if (module->vector_types->len > 0)
        name_offsets(module, module->body);
}
