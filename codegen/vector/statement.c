/* Assignments and tests on vectors. A test that differs between lanes becomes a mask, and memory is
 * written only in the lanes where the source writes it. */
#include "codegen/vector/vector.h"

#include "ir/linear.h"
#include "tree/analysis/locality.h"

static void add_statement(Vectorizer *vectorizer, const Expr *syntax);

static bool has_effect(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr_is_assignment(expr) || expr_is_step(expr) || expr->op == OP_COMMA ||
           (expr->kind >= EXPR_OTHER && (expr->count > 0 || !(expr->text || expr->form))) ||
           (expr->kind == EXPR_CALL && expr->number > EFFECT_READS);
}

static bool is_value(const Expr *syntax)
{
    return !expr_any(syntax, has_effect, NULL);
}

static bool is_address(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->op == OP_ADDRESS || expr->is_reference;
}

static bool is_call(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_CALL;
}

static bool declares(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_DECLARATION;
}

bool has_vector_shape(const Expr *syntax)
{
    Expr *const *parts = syntax->operands;
    if (expr_is_assignment(syntax) || expr_is_step(syntax))
        return has_vector_type(parts[0]->type) && is_value(parts[0]) &&
               (syntax->count == 1 || (is_value(parts[1]) && (syntax->op == OP_ASSIGN ||
                                                              has_vector_type(parts[1]->type))));
    if (syntax->kind == EXPR_DECLARATION)
        return parts[0]->kind == EXPR_NAME && !parts[0]->access && !syntax->form &&
               has_vector_type(parts[0]->type) && (syntax->count == 1 || is_value(parts[1]));
    const bool is_test = syntax->kind == EXPR_IF;
    if (is_test ? !is_value(parts[0])
                : syntax->kind != EXPR_BLOCK && syntax->kind != EXPR_LABEL &&
                      !(syntax->kind == EXPR_BINARY && syntax->op == OP_COMMA))
        return false;
    for (unsigned k = is_test; k < syntax->count; k++)
        if (!has_vector_shape(parts[k]))
            return false;
    return true;
}

static Expr *block_of(const GPtrArray *steps)
{
    Expr *block = expr_new(EXPR_BLOCK, NULL, steps->len);
    for (guint k = 0; k < steps->len; k++)
        block->operands[k] = expr_ref(steps->pdata[k]);
    return block;
}

static Expr *new_block(Vectorizer *vectorizer, const Expr *syntax)
{
    GPtrArray *outer = vectorizer->steps;
    g_autoptr(GPtrArray) steps = vectorizer->steps = list_of(expr_unref);
    const bool is_block = syntax->kind == EXPR_BLOCK;
    for (unsigned k = 0; k < (is_block ? syntax->count : 1); k++)
        add_statement(vectorizer, is_block ? syntax->operands[k] : syntax);
    vectorizer->steps = outer;
    return block_of(steps);
}

/* Several lanes of a reduction may have one element, which each must see the other's update of. */
static bool has_own_elements(const Vectorizer *vectorizer, const Expr *target)
{
    const Operand *operand = target->access ? stmt_operand(vectorizer->instance, target) : NULL;
    if (!operand || !operand->reduction || operand->place->object->lanes)
        return varies(vectorizer, target);
    for (unsigned k = 0; operand->is_exact && k < operand->place->count; k++) {
        long slope = 0;
        if (expr_slope(operand->place->operands[k], EXPR_COUNTER, LANE, &slope) && slope != 0)
            return true;
    }
    return false;
}

static Expr *stored(Vectorizer *vectorizer, const Expr *target, TAKE Expr *value)
{
    const Expr *mask = vectorizer->mask;
    const bool is_variable = is_vector_variable(vectorizer, target) &&
                             (target->count == 0 || is_harmless(vectorizer, target));
    const bool is_row = is_contiguous(vectorizer, target);
    if (mask && is_variable)
        value = selected(vectorizer, mask, value, value_as(vectorizer, target, target->type));
    if (is_variable || (is_row && !mask))
        return expr_binary(OP_ASSIGN, value_as(vectorizer, target, target->type), value);
    if (!mask)
        return vector_call(OP_SCATTER, value->type, lane_view(vectorizer, target), value, NULL);
    Expr *lanes =
        is_row ? converted(vectorizer, expr_ref(mask), type_number(TYPE_SIGNED, target->type.bytes))
               : expr_ref(mask);
    return vector_call(is_row ? OP_STORE_IF : OP_SCATTER_IF, value->type, lanes,
                       lane_view(vectorizer, target), value, NULL);
}

static Expr *assignment(Vectorizer *vectorizer, const Expr *syntax)
{
    const Expr *target = syntax->operands[0];
    g_autoptr(Expr) one = expr_number(1);
    one->type = INT_TYPE;
    const Expr *value = expr_is_step(syntax) ? one : syntax->operands[1];
    Operator op = operator_of_assignment(syntax->op);
    if (expr_is_step(syntax))
        op = syntax->op == OP_INCREMENT ? OP_ADD : OP_SUBTRACT;
    if (!has_own_elements(vectorizer, target)) {
        vectorizer->has_failed = true;
        return expr_number(0);
    }
    vectorizer->has_changed |= expr_is_step(syntax) || type_is_enum(target->type);
    if (!op)
        return stored(vectorizer, target, vector_as(vectorizer, value, target->type));
    if (vectorizer->mask || !type_is_number(value->type) ||
        !type_is_like(common_type(target->type, value->type), target->type) ||
        !(is_vector_variable(vectorizer, target) || is_contiguous(vectorizer, target)))
        return stored(
            vectorizer, target,
            converted(vectorizer, arithmetic(vectorizer, op, target, value), target->type));
    Expr *vector = value_as(vectorizer, target, target->type);
    return expr_binary(assignment_of_operator(op), vector,
                       value_as(vectorizer, value, target->type));
}

/* "if (e > m) m = e;" for a vector m. */
static bool add_extreme(Vectorizer *vectorizer, const Expr *test)
{
    const Expr *step = test->operands[1];
    while (step->kind == EXPR_BLOCK && step->count == 1)
        step = step->operands[0];
    if (test->count != 2 || step->op != OP_ASSIGN ||
        !is_vector_variable(vectorizer, step->operands[0]))
        return false;
    const Expr *target = step->operands[0];
    Expr *value =
        extreme_chosen(vectorizer, test->operands[0], step->operands[1], target, target->type);
    if (value)
        g_ptr_array_add(vectorizer->steps, stored(vectorizer, target, value));
    return value;
}

static void add_test(Vectorizer *vectorizer, const Expr *test)
{
    const Expr *condition = test->operands[0];
    if (condition->op == OP_AND && test->count == 2 && !vectorizer->instance->lane_guard &&
        varies(vectorizer, condition) && !varies(vectorizer, condition->operands[0])) {
        Expr *inner =
            expr_pair(EXPR_IF, NULL, expr_ref(condition->operands[1]), expr_ref(test->operands[1]));
        g_autoptr(Expr) outer = expr_pair(EXPR_IF, NULL, expr_ref(condition->operands[0]), inner);
        vectorizer->has_changed = true;
        add_test(vectorizer, outer);
        return;
    }
    if (!varies(vectorizer, condition) && is_harmless(vectorizer, condition)) {
        Expr *same = expr_like(test);
        same->operands[0] = expr_ref(condition);
        const guint loaded = vectorizer->loaded->len;
        for (unsigned k = 1; k < test->count; k++) {
            same->operands[k] = new_block(vectorizer, test->operands[k]);
            g_ptr_array_set_size(vectorizer->loaded, (gint)loaded);
        }
        g_ptr_array_add(vectorizer->steps, same);
        return;
    }
    const Expr *outer = vectorizer->mask;
    const bool was_reached = vectorizer->is_reached;
    const bool is_guard = vectorizer->instance->lane_guard && test == vectorizer->instance->syntax;
    /* The statement does not change its flags. */
    g_autoptr(Expr) mask = is_guard && condition->op != OP_AND ? mask_of(vectorizer, condition)
                                                               : named_mask(vectorizer, condition);
    for (unsigned k = 1; k < test->count; k++) {
        g_autoptr(Expr) side = mask_within(vectorizer, mask, k == 1);
        vectorizer->mask = side;
        vectorizer->is_reached = is_guard;
        add_statement(vectorizer, test->operands[k]);
        vectorizer->mask = outer;
    }
    vectorizer->is_reached = was_reached;
}

static void add_statement(Vectorizer *vectorizer, const Expr *syntax)
{
    if (syntax->kind == EXPR_IF) {
        if (!add_extreme(vectorizer, syntax))
            add_test(vectorizer, syntax);
    } else if (syntax->kind == EXPR_DECLARATION) {
        const Expr *name = syntax->operands[0];
        g_autoptr(Expr) zero = expr_number(0);
        Expr *value =
            vector_as(vectorizer, syntax->count > 1 ? syntax->operands[1] : zero, name->type);
        g_ptr_array_add(vectorizer->steps, vector_declaration(expr_ref(name), value));
        g_hash_table_add(vectorizer->locals, GSIZE_TO_POINTER(name->number));
        vectorizer->has_changed = true;
    } else if (expr_is_assignment(syntax) || expr_is_step(syntax)) {
        g_ptr_array_add(vectorizer->steps, assignment(vectorizer, syntax));
    } else if (expr_is(syntax, EXPR_BLOCK, NULL) && expr_any(syntax, declares, NULL)) {
        g_ptr_array_add(vectorizer->steps, new_block(vectorizer, syntax));
    } else {
        for (unsigned k = 0; k < syntax->count; k++)
            add_statement(vectorizer, syntax->operands[k]);
    }
}

static bool assigns_access(const Expr *expr, const void *number)
{
    return (expr_is_assignment(expr) || expr_is_step(expr)) &&
           expr->operands[0]->access == *(const unsigned *)number;
}

/* A call may write too, and a vector has no address for one lane to pass. */
bool is_vector_statement(const Statement *statement)
{
    const Expr *body = statement->body;
    for (unsigned number = 1; number <= statement->accesses->len; number++) {
        const Access *access = statement_access(statement, number - 1);
        if (access->writes && !access->is_outlet && !expr_any(body, assigns_access, &number) &&
            expr_any(body, is_call, NULL))
            return false;
    }
    return has_vector_shape(body) &&
           (!expr_any(body, declares, NULL) || !expr_any(body, is_address, NULL));
}

static Expr *as_place(const Expr *expr, void *instance)
{
    return expr->access ? expr_ref(stmt_operand(instance, expr)->place) : NULL;
}

static bool is_not_flag(const Expr *expr, const void *instance)
{
    const Expr *place = expr->access ? stmt_operand(instance, expr)->place : NULL;
    return place && (!place->object->lanes || place->count > 0);
}

static Expr *flag_mask(const Expr *test, const Stmt *instance)
{
    test = expr_bare(test);
    if (test->op == OP_AND)
        return expr_binary(OP_BIT_AND, flag_mask(test->operands[0], instance),
                           flag_mask(test->operands[1], instance));
    const bool is_negated = test->op == OP_NOT;
    return expr_binary(is_negated ? OP_EQUAL : OP_NOT_EQUAL,
                       expr_map(is_negated ? test->operands[0] : test, as_place, (void *)instance),
                       expr_number(0));
}

/* The test that some lane passes a guard whose flags are vectors, or NULL. */
static Expr *lane_guard_of(Module *module, const Stmt *instance)
{
    const Expr *test =
        ((const Statement *)instance->source)->is_guarded ? instance->syntax->operands[0] : NULL;
    if (!test || expr_any(test, is_not_flag, instance))
        return NULL;
    return vector_call(OP_ANY, vector_type(module, INT_TYPE, instance->lanes),
                       flag_mask(test, instance), NULL);
}

/* Where only the accesses change, the statement keeps its text. */
static void use_views(const Vectorizer *vectorizer)
{
    GHashTableIter each;
    gpointer access = NULL;
    gpointer view = NULL;
    Operand *operands = (Operand *)vectorizer->instance->operands->data;
    for (g_hash_table_iter_init(&each, vectorizer->views);
         g_hash_table_iter_next(&each, &access, &view);) {
        Operand *operand = &operands[GPOINTER_TO_UINT(access) - 1];
        expr_unref(operand->place);
        operand->place = expr_ref(operands[GPOINTER_TO_UINT(view) - 1].place);
    }
}

bool vectorize_instance(Module *module, Stmt *instance)
{
    if (instance->is_atomic || !is_vector_statement(instance->source))
        return false;
    g_autoptr(GHashTable) locals = pointer_table(NULL);
    g_autoptr(GHashTable) views = pointer_table(NULL);
    g_autoptr(GPtrArray) loaded = g_ptr_array_new();
    Vectorizer vectorizer = {
        .loaded = loaded, .module = module, .instance = instance, .locals = locals, .views = views};
    const guint operands = instance->operands->len;
    const guint types = module->vector_types->len;
    instance->lane_guard = lane_guard_of(module, instance);
    g_autoptr(Expr) block = new_block(&vectorizer, instance->syntax);
    if (vectorizer.has_failed) {
        g_clear_pointer(&instance->lane_guard, expr_unref);
        g_array_set_size(instance->operands, operands);
        g_array_set_size(module->vector_types, types);
        return false;
    }
    if (!vectorizer.has_changed) {
        use_views(&vectorizer);
        return true;
    }
    const bool is_one = block->count == 1 && block->operands[0]->kind < EXPR_BLOCK;
    expr_unref(instance->syntax);
    instance->syntax = expr_ref(is_one ? block->operands[0] : block);
    instance->is_compound |= !is_one;
    if (!is_one)
        instance->object = NULL;
    return true;
}

static bool is_inexact_vector(const Expr *expr, const void *instance)
{
    const Operand *operand = expr->access ? stmt_operand(instance, expr) : NULL;
    return operand && operand->place->object->lanes && !operand->is_exact;
}

void use_single_lanes(Module *module, Stmt *instance)
{
    instance->object = NULL;
    if (expr_any(instance->syntax, is_inexact_vector, instance) ||
        (instance->syntax->op == OP_ASSIGN && instance->syntax->type.kind == TYPE_POINTER &&
         is_value(instance->syntax->operands[1]))) {
        g_autoptr(Expr) old = instance->syntax;
        instance->syntax = lane_view(&(Vectorizer){.module = module, .instance = instance}, old);
        return;
    }
    FOR_ITEMS (Operand, operand, instance->operands) {
        if (!operand->place->object->lanes)
            continue;
        g_autoptr(Expr) vector = operand->place;
        operand->place = lane_of(vector);
        operand->is_moved = true;
    }
}
