/* A vector statement touches, for each of its elements, one in every lane. Inside a loop over the
 * lanes a statement is scalar again, and takes its lane of each vector. */
#include "codegen/passes/module.h"

#include "ir/fresh.h"
#include "ir/linear.h"

typedef struct {
    Module *module;
    const Stmt *stmt;
    bool is_in_lane_loop;
} Site;

/* clang has no vectors of enums, so those hold the integers. */
static VectorType vector_type(Module *module, const Object *object, unsigned lanes)
{
    const bool is_enum = type_is_enum(object->type);
    const Type element =
        is_enum ? type_number(object->type.kind, object->type.bytes) : object->type;
    FOR_ITEMS (const VectorType, known, module->vector_types)
        if (known->type->extent == lanes && known->type->element->spelling == element.spelling)
            return *known;
    g_autofree char *suffix = g_strdup_printf("_x%u", lanes);
    const Type type = {
        .kind = TYPE_VECTOR,
        .bytes = element.bytes * lanes,
        .spelling = module_fresh_name(module, NULL, identifier_from(element.spelling, suffix)),
        .element = type_intern(element),
        .extent = lanes};
    const VectorType added = {type_intern(type), is_enum ? element.spelling : object->type_text};
    g_array_append_val(module->vector_types, added);
    return added;
}

static Expr *lane_number(const Expr *expr, void *lane)
{
    return expr->kind == EXPR_COUNTER && expr->number == LANE ? expr_number(*(long *)lane) : NULL;
}

static Expr *in_lane(const Expr *expr, long lane)
{
    return expr_simplify(expr_map(expr, lane_number, &lane));
}

static Expr *element_in_lane(const Expr *element, long lane)
{
    g_autoptr(Expr) chosen = in_lane(element, lane);
    return element_flattened(chosen);
}

static Expr *vector_of(const Site *site, const Expr *element)
{
    const unsigned lanes = site->stmt->lanes;
    const bool is_contiguous = element_is_contiguous(element, LANE);
    Expr *vector =
        is_contiguous ? expr_new(EXPR_VECTOR_AT, NULL, 1) : expr_new(EXPR_VECTOR, NULL, lanes);
    vector->type = *vector_type(site->module, element->object, lanes).type;
    vector->number = site->stmt->kind == STMT_DECLARE && site->stmt->object->is_pinned;
    for (unsigned lane = 0; lane < vector->count; lane++)
        vector->operands[lane] = element_in_lane(element, lane);
    return vector;
}

static Expr *flattened(const Expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_ELEMENT ? element_flattened(expr) : NULL;
}

static Expr *with_lanes(const Expr *expr, void *data)
{
    const Site *site = data;
    const bool is_vector = site->stmt->lanes && !site->is_in_lane_loop;
    if (expr->kind != EXPR_ELEMENT)
        return is_vector ? in_lane(expr, 0) : expr_map(expr, flattened, NULL);
    if (expr->object->lanes && site->is_in_lane_loop) {
        Expr *lane = expr_unary(EXPR_ELEMENT, NULL, expr_indexed(EXPR_COUNTER, LANE));
        lane->object = expr->object;
        lane->type = *expr->object->type.element;
        return lane;
    }
    if (expr->object->lanes)
        return element_new(expr->object, NULL);
    return is_vector && expr_mentions(expr, EXPR_COUNTER, LANE) ? vector_of(site, expr)
                                                                : element_flattened(expr);
}

static bool is_vector_operand(const Expr *expr, const void *instance)
{
    return expr->access && stmt_operand(instance, expr)->place->type.kind == TYPE_VECTOR;
}

/* An assignment does not spread a scalar over a vector. Subtracting a vector of zeros does, and
 * keeps its bits, also those of -0.0. */
static void spread_scalar(Stmt *instance)
{
    const Expr *old = instance->syntax;
    if (old->op != OP_ASSIGN || expr_any(old->operands[1], is_vector_operand, instance))
        return;
    Expr *zeros = expr_unary(EXPR_VECTOR, NULL, expr_number(0));
    zeros->type = stmt_operand(instance, old->operands[0])->place->type;
    Expr *scalar = expr_ref(old->operands[1]);
    if (expr_bare(scalar)->type.spelling != zeros->type.element->spelling)
        scalar = expr_cast(*zeros->type.element, scalar);
    instance->syntax =
        expr_binary(OP_ASSIGN, expr_ref(old->operands[0]), expr_binary(OP_SUBTRACT, scalar, zeros));
    expr_unref((Expr *)old);
}

static void rewrite(Module *module, const GPtrArray *body, bool is_in_lane_loop)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        Object *declared = stmt->kind == STMT_DECLARE ? stmt->object : NULL;
        if (declared && declared->lanes) {
            declared->type = *vector_type(module, declared, declared->lanes).type;
            declared->type_text = declared->type.spelling;
        }
        for (guint n = 0; stmt->lanes && stmt->operands && n < stmt->operands->len; n++) {
            Operand *operand = &g_array_index(stmt->operands, Operand, n);
            operand->is_moved |= expr_mentions(operand->place, EXPR_COUNTER, LANE) ||
                                 (is_in_lane_loop && operand->place->object->lanes);
        }
        stmt_change(stmt, with_lanes, &(Site){module, stmt, is_in_lane_loop});
        if (stmt->syntax && stmt->lanes && !is_in_lane_loop)
            spread_scalar(stmt);
        rewrite(module, stmt->body, stmt->kind == STMT_FOR && stmt->depth == LANE);
        rewrite(module, stmt->otherwise, false);
    }
}

void pass_lanes(Module *module)
{
    rewrite(module, module->body, false);
}
