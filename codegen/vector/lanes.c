/* A vector statement touches, for each of its elements, one in every lane. Inside a loop over the
 * lanes a statement is scalar again, and takes its lane of each vector. */
#include "codegen/vector/vector.h"

#include "ir/fresh.h"
#include "ir/linear.h"

enum { MOST_COPIES = 32, MOST_UNROLLED = 256 };

/* The element type as the program's arrays write it. */
static const char *element_text(const Program *program, Type element)
{
    FOR_EACH (const Array, array, program->arrays)
        if (array->element.spelling == element.spelling && array->element_text)
            return array->element_text;
    return element.spelling;
}

/* clang has no vectors of enums, so those hold the integers. */
Type vector_type(Module *module, Type element, unsigned lanes)
{
    element = type_is_enum(element) ? type_number(element.kind, element.bytes) : element;
    FOR_ITEMS (const VectorType, known, module->vector_types)
        if (known->type->extent == lanes && known->type->element->spelling == element.spelling)
            return *known->type;
    g_autofree char *suffix = g_strdup_printf("_x%u", lanes);
    const Type type = {
        .kind = TYPE_VECTOR,
        .bytes = element.bytes * lanes,
        .spelling = module_fresh_name(module, NULL, identifier_from(element.spelling, suffix)),
        .element = type_intern(element),
        .extent = lanes};
    const VectorType added = {type_intern(type), element_text(module->program, element)};
    g_array_append_val(module->vector_types, added);
    return type;
}

static Expr *for_lane(const Expr *expr, void *lane)
{
    return expr->kind == EXPR_COUNTER && expr->number == LANE ? expr_number(*(long *)lane) : NULL;
}

Expr *in_lane(const Expr *expr, long lane)
{
    return expr_simplify(expr_map(expr, for_lane, &lane));
}

Expr *lane_of(const Expr *element)
{
    g_autoptr(GPtrArray) subscripts = list_of(expr_unref);
    for (unsigned k = 0; k < element->count; k++)
        g_ptr_array_add(subscripts, expr_ref(element->operands[k]));
    g_ptr_array_add(subscripts, expr_indexed(EXPR_COUNTER, LANE));
    Expr *lane = element_new(element->object, subscripts);
    lane->type = element->type;
    return lane;
}

Stmt *lane_loop(Module *module, size_t origin, unsigned lanes)
{
    Stmt *loop = stmt_block(STMT_FOR, origin);
    loop->object = module_add(
        module,
        &(Object){.kind = OBJECT_COUNTER, .stem = g_intern_string("lane"), .type = INT_TYPE});
    loop->depth = LANE;
    loop->value = expr_number(0);
    loop->condition = expr_binary(OP_LESS, expr_indexed(EXPR_COUNTER, LANE), expr_number(lanes));
    loop->step = expr_number(1);
    loop->is_compound = true;
    return loop;
}

/* For the loads and stores of registers. */
static Expr *vector_of(Module *module, const Stmt *stmt, const Expr *element)
{
    if (element->object->lanes)
        return expr_ref(element);
    const bool is_row = element_is_contiguous(element, LANE);
    Expr *vector =
        is_row ? expr_new(EXPR_VECTOR_AT, NULL, 1) : expr_new(EXPR_VECTOR, NULL, stmt->lanes);
    vector->type = vector_type(module, element->type, stmt->lanes);
    vector->number = stmt->kind == STMT_DECLARE && stmt->object->is_pinned;
    for (unsigned lane = 0; lane < vector->count; lane++) {
        g_autoptr(Expr) chosen = in_lane(element, lane);
        vector->operands[lane] = element_flattened(chosen);
    }
    return vector;
}

static void declare_vector(Module *module, Stmt *declaration)
{
    Object *object = declaration->object;
    object->type = vector_type(module, object->type, object->lanes);
    object->type_text = object->type.spelling;
    g_autoptr(Expr) value = g_steal_pointer(&declaration->value);
    if (!value || value->kind == EXPR_ELEMENT) {
        declaration->value = value ? vector_of(module, declaration, value) : NULL;
        return;
    }
    Expr *zeros = expr_unary(EXPR_VECTOR, NULL, expr_number(0));
    zeros->type = object->type;
    declaration->value =
        expr_is_number(value, 0) ? zeros : expr_binary(OP_SUBTRACT, expr_ref(value), zeros);
}

/* Lanes that accumulate in one element take turns. Compilers see through the copies for each lane
 * only where the loop that sets them is written out. */
static void choose_directive(Stmt *loop, const Stmt *stmt, bool is_in_simd)
{
    loop->concurrency = is_in_simd || !stmt->operands ? 0 : BY_LANES;
    for (guint k = 0; stmt->operands && k < stmt->operands->len; k++) {
        const Operand *operand = &g_array_index(stmt->operands, Operand, k);
        if (operand->writes && operand->place->object->has_lane_copies)
            loop->unrolling = stmt->lanes;
        if (loop->unrolling || (operand->writes && operand->reduction))
            loop->concurrency = 0;
    }
}

/* Neighbouring loops over the lanes become one. */
static void add_by_lane(Module *module, GPtrArray *into, TAKE Stmt *stmt, bool is_in_simd)
{
    Stmt *loop = lane_loop(module, stmt->origin, stmt->lanes);
    Stmt *last = into->len ? into->pdata[into->len - 1] : NULL;
    choose_directive(loop, stmt, is_in_simd);
    loop->roles = stmt->roles;
    if (last && last->kind == STMT_FOR && last->depth == LANE && !last->reductions &&
        last->concurrency == loop->concurrency && last->unrolling == loop->unrolling &&
        last->roles == loop->roles && expr_equal(last->condition, loop->condition)) {
        stmt_free(loop);
        loop = last;
    } else {
        g_ptr_array_add(into, loop);
    }
    stmt->lanes = 0;
    g_ptr_array_add(loop->body, stmt);
}

static Expr *without_spare_lanes(const Expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->op == OP_MIN && has_lanes(expr->operands[0]) && !has_lanes(expr->operands[1]) &&
                   expr->is_implied
               ? expr_ref(expr->operands[0])
               : NULL;
}

/* Solves a conjunct such as `i + lane + 1 == n` for the lane, or gives NULL. With spare lanes, as
 * in min(i + lane, n - 1), the first that has the last value is as good as the others. */
static Expr *only_lane(const GPtrArray *parts)
{
    FOR_EACH (const Expr, part, parts) {
        g_autoptr(Expr) gap =
            part->op == OP_EQUAL
                ? expr_binary(OP_SUBTRACT, expr_ref(part->operands[0]), expr_ref(part->operands[1]))
                : NULL;
        g_autoptr(Expr) plain = expr_map(gap, without_spare_lanes, NULL);
        long slope = 0;
        if (plain && expr_slope(plain, EXPR_COUNTER, LANE, &slope) && labs(slope) == 1) {
            g_autoptr(Expr) first = in_lane(plain, 0);
            return expr_times(first, -slope);
        }
    }
    return NULL;
}

static Expr *for_given_lane(const Expr *expr, void *lane)
{
    return expr->kind == EXPR_COUNTER && expr->number == LANE ? expr_ref(lane) : NULL;
}

static Expr *in_given_lane(const Expr *expr, void *lane)
{
    return expr_simplify(expr_map(expr, for_given_lane, lane));
}

/* A store to the program's own variable, in the lanes where its condition holds. */
static void add_outlet(Module *module, GPtrArray *into, TAKE Stmt *store)
{
    g_autoptr(Expr) value = store->value;
    g_autoptr(Expr) condition = g_steal_pointer(&store->condition);
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    Stmt *group = stmt_block(STMT_GROUP, store->origin);
    store->value = value->object->lanes ? lane_of(value) : expr_ref(value);
    if (condition)
        expr_flatten(condition, OP_AND, parts);
    FOR_EACH (const Expr, part, parts) {
        Expr **where = has_lanes(part) ? &store->condition : &group->condition;
        *where = expr_join(OP_AND, *where, expr_ref(part));
    }
    group->roles = store->roles;
    g_autoptr(Expr) lane = only_lane(parts);
    if (lane) {
        Expr *is_here =
            expr_binary(OP_AND, expr_binary(OP_GREATER_EQUAL, expr_ref(lane), expr_number(0)),
                        expr_binary(OP_LESS, expr_ref(lane), expr_number(store->lanes)));
        stmt_change(store, in_given_lane, lane);
        long gap = 0;
        if (store->condition->op == OP_EQUAL &&
            expr_difference(store->condition->operands[0], store->condition->operands[1], &gap) &&
            gap == 0)
            g_clear_pointer(&store->condition, expr_unref);
        group->condition = expr_join(OP_AND, group->condition, is_here);
        store->lanes = 0;
        g_ptr_array_add(group->body, store);
    } else {
        add_by_lane(module, group->body, store, true);
    }
    g_ptr_array_add(into, group);
}

static void add_with_lanes(Module *module, GPtrArray *into, TAKE Stmt *stmt, bool is_in_simd)
{
    if (stmt->kind == STMT_STORE &&
        (stmt->condition || !element_is_contiguous(stmt->target, LANE))) {
        add_outlet(module, into, stmt);
        return;
    }
    if (stmt->kind == STMT_STORE) {
        g_autoptr(Expr) target = stmt->target;
        g_autoptr(Expr) value = stmt->value;
        stmt->target = vector_of(module, stmt, target);
        stmt->value = vector_of(module, stmt, value);
    }
    for (guint k = 0; stmt->operands && k < stmt->operands->len; k++) {
        Operand *operand = &g_array_index(stmt->operands, Operand, k);
        operand->is_moved |= has_lanes(operand->place);
    }
    if (stmt->syntax && !vectorize_instance(module, stmt)) {
        use_single_lanes(module, stmt);
        add_by_lane(module, into, stmt, is_in_simd);
    } else {
        g_ptr_array_add(into, stmt);
    }
}

static bool indexes_by_lane(Stmt *stmt, G_GNUC_UNUSED void *data)
{
    for (guint k = 0; stmt->lanes && stmt->operands && k < stmt->operands->len; k++) {
        const Expr *place = g_array_index(stmt->operands, Operand, k).place;
        if (place->object->lanes
                ? place->count > 0
                : place->object->has_lane_copies || place->object->type.kind == TYPE_RECORD)
            return true;
    }
    return false;
}

/* How many statements a body comes to once its loops are written out, or MOST_UNROLLED if more. */
static long unrolled_size(const GPtrArray *body)
{
    long size = 0;
    for (guint k = 0; body && k < body->len && size < MOST_UNROLLED; k++) {
        const Stmt *stmt = body->pdata[k];
        const long inside =
            stmt->body ? unrolled_size(stmt->body) + unrolled_size(stmt->otherwise) : 1;
        size += stmt->kind == STMT_FOR && !stmt->unrolling ? MOST_UNROLLED
                                                           : inside * MAX(stmt->unrolling, 1);
    }
    return MIN(size, MOST_UNROLLED);
}

/* Only with constant subscripts can small arrays of vectors stay in registers, and equal gathers be
 * seen as equal. Compilers take the loops around those for too large to write out. */
static void ask_for_unrolling(const GPtrArray *body)
{
    for (guint k = 0; body && k < body->len; k++) {
        Stmt *stmt = body->pdata[k];
        ask_for_unrolling(stmt->body);
        ask_for_unrolling(stmt->otherwise);
        g_autoptr(Expr) last =
            stmt->kind == STMT_FOR && stmt->value && !stmt->concurrency && !stmt->is_collapsed
                ? expr_last_value(stmt->condition, stmt->depth)
                : NULL;
        long length = 0;
        if (last && expr_is_number(stmt->step, 1) && stmt->value->kind == EXPR_NUMBER &&
            expr_difference(last, stmt->value, &length) && length > 0 && length < MOST_COPIES &&
            (length + 1) * unrolled_size(stmt->body) < MOST_UNROLLED &&
            stmts_any(stmt->body, indexes_by_lane, NULL)) {
            stmt->unrolling = (unsigned)length + 1;
            stmt->is_compound = true;
        }
    }
}

static void note_equations(GArray *known, const Expr *test)
{
    for (unsigned k = 0; k < 2 && test->op == OP_AND; k++)
        note_equations(known, test->operands[k]);
    if (test->op == OP_EQUAL && test->operands[0]->kind == EXPR_NAME &&
        test->operands[1]->kind == EXPR_NUMBER)
        g_array_append_val(known, ((Setting){test->operands[0]->text, test->operands[1]->number}));
}

static GPtrArray *with_lanes(Module *module, TAKE GPtrArray *body, bool is_in_simd)
{
    g_autoptr(GPtrArray) old = body;
    GPtrArray *result = old ? stmts_new() : NULL;
    for (guint k = 0; old && k < old->len; k++) {
        Stmt *stmt = g_steal_pointer(&old->pdata[k]);
        if (stmt->kind == STMT_DECLARE && stmt->object->lanes)
            declare_vector(module, stmt);
        const guint known = module->known->len;
        if (stmt->kind == STMT_IF)
            note_equations(module->known, stmt->condition);
        stmt->body = with_lanes(module, stmt->body, is_in_simd || stmt->concurrency & BY_LANES);
        g_array_set_size(module->known, known);
        stmt->otherwise = with_lanes(module, stmt->otherwise, is_in_simd);
        if (stmt->lanes)
            add_with_lanes(module, result, stmt, is_in_simd);
        else
            g_ptr_array_add(result, stmt);
    }
    return result;
}

static Expr *flattened(const Expr *expr, G_GNUC_UNUSED void *data)
{
    if (expr->kind == EXPR_VECTOR || expr->kind == EXPR_VECTOR_AT)
        return expr_ref(expr);
    return expr->kind == EXPR_ELEMENT ? element_flattened(expr) : NULL;
}

static bool has_strides(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_ELEMENT && expr->object->strides;
}

static Expr *all_flattened(const Expr *expr, void *data)
{
    return expr_any(expr, has_strides, NULL) ? expr_map(expr, flattened, data) : expr_ref(expr);
}

static bool fold_strides(Stmt *stmt, G_GNUC_UNUSED void *data)
{
    stmt_change(stmt, all_flattened, NULL);
    return false;
}

void pass_lanes(Module *module)
{
    ask_for_unrolling(module->body);
    module->known = settings_new();
    module->body = with_lanes(module, module->body, false);
    g_clear_pointer(&module->known, g_array_unref);
    stmts_any(module->body, fold_strides, NULL);
}
