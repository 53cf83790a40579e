/* Finds the parts of a statement that only accumulate: sums, products, bitwise operations, and
 * least or greatest values with their positions. */
#include "frontend/c/library.h"
#include "frontend/c/model.h"

static bool is_same(const Expr *first, const Expr *second)
{
    return expr_equal(expr_bare(first), expr_bare(second));
}

static bool is_widened(const Expr *expr, const Expr *target)
{
    return type_is_integer(expr->type) && expr->kind == EXPR_CAST && !expr->text &&
           type_is_integer(target->type);
}

static void add_use(GArray *found, const Expr *use, Accumulation accumulation)
{
    accumulation.syntax = expr_bare(use);
    g_array_append_val(found, accumulation);
}

/* What a followed call comes to, if that is one expression. */
static const Expr *plain(const Expr *expr)
{
    expr = expr_bare(expr);
    return is_followed(expr) && expr->operands[1]->count == 0 && followed_value(expr)
               ? plain(followed_value(expr))
               : expr;
}

/* Notes each place in the code where the target stands. */
static void add_uses(GArray *found, const Expr *code, const Expr *target, Accumulation accumulation)
{
    if (expr_equal(code, target))
        add_use(found, code, accumulation);
    for (unsigned k = 0; k < code->count; k++)
        add_uses(found, code->operands[k], target, accumulation);
}

bool has_clear_sign(const Model *model, const Expr *value)
{
    value = plain(value);
    if (value->kind == EXPR_NAME)
        return known_has_clear_sign(model, value->number);
    if (value->op == OP_MULTIPLY)
        return expr_equal(value->operands[0], value->operands[1]) ||
               (has_clear_sign(model, value->operands[0]) &&
                has_clear_sign(model, value->operands[1]));
    if (value->op == OP_ADD)
        return has_clear_sign(model, value->operands[0]) &&
               has_clear_sign(model, value->operands[1]);
    if (value->kind == EXPR_CHOICE)
        return has_clear_sign(model, value->operands[1]) &&
               has_clear_sign(model, value->operands[2]);
    const char *name = value->kind == EXPR_CALL && value->text && !c_callee(model->unit, value)
                           ? library_name(value->text)
                           : "";
    if (g_str_has_prefix(name, "sqrt") && library_kind(name) == LIBRARY_MATH)
        return has_clear_sign(model, value->operands[0]);
    return g_str_has_prefix(name, "fabs") && library_kind(name) == LIBRARY_ARITHMETIC;
}

/* For a test that compares the target with a value: OP_MAX if it holds where the value is the
 * greater, and OP_MIN where it is the less. */
static Operator extreme_of(const Expr *test, const Expr *target, const Expr *value)
{
    test = expr_bare(test);
    if (!operator_orders(test->op) || has_side_effects(value) || expr_contains(value, target) ||
        !type_is_like(expr_bare(value)->type, target->type))
        return OP_NONE;
    const bool is_greater = test->op == OP_GREATER || test->op == OP_GREATER_EQUAL;
    if (is_same(test->operands[0], value) && is_same(test->operands[1], target))
        return is_greater ? OP_MAX : OP_MIN;
    if (is_same(test->operands[0], target) && is_same(test->operands[1], value))
        return is_greater ? OP_MIN : OP_MAX;
    return OP_NONE;
}

/* "m = fmax(m, e)" or "m = e > m ? e : m". */
static Accumulation extreme_in(const Model *model, const Expr *target, const Expr *value)
{
    const char *name = value->kind == EXPR_CALL && value->text && value->count == 2 &&
                               !c_callee(model->unit, value)
                           ? library_name(value->text)
                           : "";
    if (library_kind(name) == LIBRARY_ARITHMETIC &&
        (g_str_has_prefix(name, "fmax") || g_str_has_prefix(name, "fmin")))
        for (unsigned k = 0; k < 2; k++)
            if (is_same(value->operands[k], target) &&
                !expr_contains(value->operands[1 - k], target))
                return (Accumulation){.combiner = g_str_has_prefix(name, "fmax") ? OP_MAX : OP_MIN};
    for (unsigned k = 1; value->kind == EXPR_CHOICE && k < 3; k++) {
        const Operator op = is_same(value->operands[3 - k], target)
                                ? extreme_of(value->operands[0], target, value->operands[k])
                                : OP_NONE;
        /* Where the value is the second choice, a NaN in it is chosen too. */
        if (op != OP_NONE)
            return (Accumulation){.combiner = (op == OP_MAX) == (k == 1) ? OP_MAX : OP_MIN,
                                  .is_exact =
                                      type_is_integer(target->type) ||
                                      (k == 1 && has_clear_sign(model, value->operands[k]))};
    }
    return (Accumulation){0};
}

/* "x += e", "x++", "x = x + e" or "x = e + x". */
static Accumulation arithmetic_in(const Expr *update)
{
    const Expr *target = update->operands[0];
    const Expr *value = expr_is_step(update) ? NULL : update->operands[1];
    Operator op = value ? operator_of_assignment(update->op) : OP_ADD;
    if (update->op == OP_ASSIGN && is_widened(value, target))
        value = value->operands[0];
    if (update->op == OP_ASSIGN && value->kind == EXPR_BINARY) {
        const bool is_first = is_same(value->operands[0], target);
        if (!is_first && (value->op == OP_SUBTRACT || !is_same(value->operands[1], target)))
            return (Accumulation){0};
        op = value->op;
        value = value->operands[is_first];
    }
    op = op == OP_SUBTRACT ? OP_ADD : op;
    const bool is_bitwise = op >= OP_BIT_AND && op <= OP_BIT_OR;
    if ((op != OP_ADD && op != OP_MULTIPLY && !is_bitwise) ||
        (value && (expr_contains(value, target) ||
                   (type_is_integer(target->type) && !type_is_integer(expr_bare(value)->type)))))
        return (Accumulation){0};
    /* A signed sum in another order may overflow where this one does not. */
    const bool wraps =
        target->type.kind == TYPE_UNSIGNED && target->type.bytes >= sizeof(int) &&
        (!value || value->type.kind == TYPE_UNSIGNED || value->type.bytes <= target->type.bytes);
    return (Accumulation){.combiner = op, .is_exact = is_bitwise || wraps};
}

static bool can_accumulate(const Expr *target)
{
    return type_is_number(target->type) && target->type.kind != TYPE_BOOL &&
           !has_side_effects(target);
}

static void find_update(const Model *model, const Expr *update, GArray *found)
{
    const Expr *target = update->operands[0];
    if (!can_accumulate(target))
        return;
    Accumulation accumulation = arithmetic_in(update);
    if (!accumulation.combiner && update->op == OP_ASSIGN &&
        type_is_like(plain(update->operands[1])->type, target->type))
        accumulation = extreme_in(model, target, plain(update->operands[1]));
    if (accumulation.combiner)
        add_uses(found, update, target, accumulation);
}

static void add_steps(GPtrArray *steps, const Expr *statement)
{
    if (statement->kind == EXPR_BLOCK || statement->kind == EXPR_LABEL ||
        (statement->op == OP_COMMA && !is_followed(statement)))
        for (unsigned k = 0; k < statement->count; k++)
            add_steps(steps, statement->operands[k]);
    else
        g_ptr_array_add(steps, (gpointer)statement);
}

bool selection_in(const Model *model, const Expr *test, GArray *found)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    if (test->count != 2)
        return false;
    add_steps(steps, test->operands[1]);
    const Expr *leader = NULL;
    Operator op = OP_NONE;
    FOR_EACH (const Expr, step, steps) {
        if (step->op != OP_ASSIGN || !can_accumulate(step->operands[0]) ||
            has_side_effects(step->operands[1]))
            return false;
        if (!leader && (op = extreme_of(test->operands[0], step->operands[0], step->operands[1])))
            leader = step;
    }
    const Operator comparison = expr_bare(test->operands[0])->op;
    if (!leader || (steps->len > 1 && comparison != OP_LESS && comparison != OP_GREATER))
        return false;
    FOR_EACH (const Expr, step, steps)
        FOR_EACH (const Expr, other, steps)
            if (expr_contains(step->operands[1], other->operands[0]) ||
                (step != other && expr_contains(step->operands[0], other->operands[0])))
                return false;
    const Expr *target = leader->operands[0];
    const bool keeps_order = steps->len > 1;
    const Accumulation accumulation = {.combiner = op,
                                       .keeps_order = keeps_order,
                                       .is_exact = keeps_order || type_is_integer(target->type) ||
                                                   has_clear_sign(model, leader->operands[1])};
    add_uses(found, test->operands[0], target, accumulation);
    FOR_EACH (const Expr, step, steps) {
        Accumulation own = accumulation;
        own.is_position = step != leader;
        add_use(found, step->operands[0], own);
    }
    return true;
}

void accumulations_in(const Model *model, const Expr *statement, GArray *found)
{
    if (expr_is_assignment(statement) || expr_is_step(statement)) {
        find_update(model, statement, found);
    } else if (is_followed(statement)) {
        /* Without its text, the update cannot be sent to a copy. */
    } else if (statement->kind == EXPR_IF) {
        for (unsigned k = selection_in(model, statement, found) ? statement->count : 1;
             k < statement->count; k++)
            accumulations_in(model, statement->operands[k], found);
    } else if (statement->kind == EXPR_FOR) {
        accumulations_in(model, statement->operands[3], found);
    } else if (statement->kind == EXPR_BLOCK || statement->kind == EXPR_LABEL ||
               statement->op == OP_COMMA) {
        for (unsigned k = 0; k < statement->count; k++)
            accumulations_in(model, statement->operands[k], found);
    }
}

static bool agree(const Accumulation *first, const Accumulation *second)
{
    return first->combiner == second->combiner && first->keeps_order == second->keeps_order &&
           first->is_position == second->is_position;
}

static void clear_accumulations(Model *model, guint first, const Symbol *symbol,
                                bool with_selections)
{
    for (guint k = first; k < model->references->len; k++) {
        Reference *reference = &g_array_index(model->references, Reference, k);
        if (reference->path.symbol == symbol ||
            (with_selections && reference->accumulation.keeps_order))
            reference->accumulation = (Accumulation){0};
    }
}

/* Whether the variable is one in every iteration of the statement's own loops. */
static bool is_fixed_in_statement(const Reference *reference)
{
    FOR_EACH (const Expr, step, reference->path.steps)
        if (!step || has_unknown(step))
            return false;
    return !reference->path.is_open;
}

void model_review_accumulations(Model *model, guint first)
{
    GArray *references = model->references;
    const Reference *leader = NULL;
    for (guint k = first; k < references->len; k++) {
        const Reference *one = &g_array_index(references, Reference, k);
        const bool is_leader =
            one->accumulation.keeps_order && !one->accumulation.is_position && one->writes;
        if ((is_leader && leader) || (one->accumulation.keeps_order && !is_fixed_in_statement(one)))
            clear_accumulations(model, first, NULL, true);
        leader = is_leader ? one : leader;
        for (guint j = first; one->accumulation.combiner && j < references->len; j++) {
            const Reference *other = &g_array_index(references, Reference, j);
            if (other->path.symbol == one->path.symbol &&
                (!agree(&one->accumulation, &other->accumulation) || other->path.is_volatile))
                clear_accumulations(model, first, one->path.symbol, one->accumulation.keeps_order);
        }
    }
}

void model_review_exactness(Model *model)
{
    g_autoptr(GHashTable) inexact = pointer_table(NULL);
    FOR_ITEMS (const Reference, reference, model->references)
        if (reference->accumulation.combiner && !reference->accumulation.is_exact)
            g_hash_table_add(inexact, (gpointer)reference->path.symbol->spelling);
    FOR_ITEMS (Reference, reference, model->references)
        reference->accumulation.is_exact &=
            !g_hash_table_contains(inexact, reference->path.symbol->spelling);
}
