/* Second counters and moving pointers. A variable v that each iteration moves by the same amount c
 * is v + c * (iterations so far) in the body, and moves just once, after the loop. */
#include "frontend/c/model.h"

typedef struct {
    CUnit *unit;
    const CFunction *function;
    const Inductions *inductions;
} Rewriting;

/* One variable in one loop. */
typedef struct {
    const Rewriting *rewriting;
    const Expr *name;
    Type type;    /* Of offsets. */
    Expr *offset; /* From the value before the loop, at the place at hand. */
} Induction;

static Expr *number_of(long value)
{
    return typed(expr_number(value), INT_TYPE);
}

static Expr *sum_of(Operator op, TAKE Expr *left, TAKE Expr *right, Type type)
{
    if (right->kind == EXPR_NUMBER && right->number == 0) {
        expr_unref(right);
        return left;
    }
    return typed(expr_binary(op, left, right), type);
}

static Expr *as_type(const Expr *value, Type type)
{
    value = expr_bare(value);
    return value->kind == EXPR_NUMBER || type_is_like(value->type, type)
               ? expr_ref(value)
               : expr_cast(type, expr_ref(value));
}

static Expr *product_of(const Expr *count, const Expr *amount, Type type)
{
    if (amount->kind == EXPR_NUMBER && amount->number == 1)
        return as_type(count, type);
    return typed(expr_binary(OP_MULTIPLY, as_type(count, type), as_type(amount, type)), type);
}

static bool is_move(const Expr *expr, long variable)
{
    return (expr_is_step(expr) || expr->op == OP_ADD_TO || expr->op == OP_SUBTRACT_FROM) &&
           expr->operands[0]->kind == EXPR_NAME && expr->operands[0]->number == variable;
}

static bool goes_down(const Expr *move)
{
    return move->op == OP_DECREMENT || move->op == OP_SUBTRACT_FROM;
}

static Expr *amount_of(const Expr *move, Type type)
{
    if (expr_is_step(move))
        return number_of(goes_down(move) ? -1 : 1);
    Expr *amount = as_type(move->operands[1], type);
    return goes_down(move) ? typed(expr_prefix(OP_NEGATE, amount), type) : amount;
}

/* The move of the variable that an expression certainly makes, or NULL. */
static const Expr *move_in(const Expr *expr, long variable)
{
    if (is_move(expr, variable))
        return expr;
    unsigned count = expr->count;
    if (expr->kind == EXPR_CHOICE || expr->op == OP_AND || expr->op == OP_OR)
        count = 1;
    if (expr->kind == EXPR_OTHER || expr->op == OP_COMMA ||
        (expr->kind >= EXPR_BLOCK && !is_declarations(expr) && expr->kind != EXPR_DECLARATION &&
         expr->kind != EXPR_LABEL))
        count = 0;
    const Expr *move = NULL;
    for (unsigned k = 0; !move && k < count; k++)
        move = move_in(expr->operands[k], variable);
    return move;
}

/* What one iteration runs, in order: the statements of the body and the parts of the third clause.
 */
static void add_steps(GPtrArray *steps, const Expr *syntax)
{
    if (expr_is(syntax, EXPR_BLOCK, NULL) || expr_is(syntax, EXPR_BLOCK, INDUCED) ||
        (syntax->op == OP_COMMA && !is_followed(syntax)))
        for (unsigned k = 0; k < syntax->count; k++)
            add_steps(steps, syntax->operands[k]);
    else
        g_ptr_array_add(steps, (gpointer)syntax);
}

static bool is_address_taken(const Expr *expr, const void *variable)
{
    return (expr->op == OP_ADDRESS && expr->operands[0]->kind == EXPR_NAME &&
            expr->operands[0]->number == *(const long *)variable) ||
           (expr->kind == EXPR_OTHER && (expr->number == EFFECT_ANY || is_followed(expr)) &&
            assigns(expr, *(const long *)variable));
}

static bool is_subscript_with(const Expr *expr, const void *variable)
{
    return expr->kind == EXPR_SUBSCRIPT &&
           expr_mentions(expr->operands[1], EXPR_NAME, *(const long *)variable);
}

/* The sum of the variable's moves in an iteration, or NULL unless all are certain and the same. */
static Expr *stride_of(const Induction *induction, const Expr *loop, const GPtrArray *steps)
{
    const long variable = induction->name->number;
    g_autoptr(Expr) stride = NULL;
    FOR_EACH (const Expr, step, steps) {
        if (!assigns(step, variable))
            continue;
        const Expr *move = move_in(step, variable);
        if (!move || mentions_in((Expr *const *)&step, 1, variable) > 1 ||
            (!expr_is_step(move) && move != step) ||
            (move == step && move->count > 1 &&
             (!type_is_integer(expr_bare(move->operands[1])->type) ||
              has_side_effects(move->operands[1]) || assigns_any_of(loop, move->operands[1]))))
            return NULL;
        Expr *amount = amount_of(move, induction->type);
        stride = stride ? sum_of(OP_ADD, stride, amount, induction->type) : amount;
    }
    return g_steal_pointer(&stride);
}

static Expr *mark_changed(const Induction *induction, TAKE Expr *expr, const Expr *old)
{
    g_autoptr(Expr) owned = expr;
    Expr *placed = syntax_at(owned, old->span.start);
    /* It may be all of a statement, whose text is found by its span. */
    placed->span = old->span;
    g_hash_table_add(induction->rewriting->inductions->changed, expr_ref(placed));
    return placed;
}

/* The offset that a use of the variable sees, or NULL if the expression is no such use. */
static Expr *offset_seen(Induction *induction, const Expr *expr)
{
    const long variable = induction->name->number;
    if (expr->kind == EXPR_NAME && expr->number == variable)
        return expr_ref(induction->offset);
    if (!is_move(expr, variable))
        return NULL;
    g_autoptr(Expr) before = induction->offset;
    induction->offset =
        sum_of(OP_ADD, expr_ref(before), amount_of(expr, induction->type), induction->type);
    return expr_ref(expr->kind == EXPR_POSTFIX ? before : induction->offset);
}

static Expr *with_offsets(const Expr *expr, void *data)
{
    Induction *induction = data;
    const Expr *name = induction->name;
    if (!expr_mentions(expr, EXPR_NAME, name->number))
        return expr_ref(expr);
    const bool is_element =
        expr->op == OP_DEREFERENCE || (expr->kind == EXPR_SUBSCRIPT &&
                                       !expr_mentions(expr->operands[1], EXPR_NAME, name->number));
    Expr *offset = offset_seen(induction, is_element ? expr->operands[0] : expr);
    if (!offset) {
        Expr *result = expr_like(expr);
        for (unsigned k = 0; k < expr->count; k++)
            result->operands[k] = expr_map(expr->operands[k], with_offsets, induction);
        const Inductions *inductions = induction->rewriting->inductions;
        const GPtrArray *premises = g_hash_table_lookup(inductions->premises, expr);
        if (premises)
            g_hash_table_insert(inductions->premises, expr_ref(result),
                                g_ptr_array_ref((GPtrArray *)premises));
        if (g_hash_table_contains(inductions->changed, expr))
            g_hash_table_add(inductions->changed, expr_ref(result));
        return result;
    }
    if (!is_element)
        return mark_changed(induction,
                            typed(expr_binary(OP_ADD, expr_ref(name), offset), name->type), expr);
    if (expr->kind == EXPR_SUBSCRIPT)
        offset =
            sum_of(OP_ADD, offset, as_type(expr->operands[1], induction->type), induction->type);
    return mark_changed(induction,
                        typed(expr_pair(EXPR_SUBSCRIPT, NULL, expr_ref(name), offset), expr->type),
                        expr);
}

/* A statement that only moves the variable becomes an empty one. */
static Expr *without_moves(const Expr *syntax, void *data)
{
    Induction *induction = data;
    const bool is_list = expr_is(syntax, EXPR_BLOCK, NULL) ||
                         expr_is(syntax, EXPR_BLOCK, INDUCED) ||
                         (syntax->op == OP_COMMA && !is_followed(syntax));
    if (is_move(syntax, induction->name->number)) {
        expr_unref(offset_seen(induction, syntax));
        return mark_changed(induction, expr_new(EXPR_BLOCK, MOVED, 0), syntax);
    }
    if (!is_list)
        return expr_map(syntax, with_offsets, induction);
    Expr *result = expr_like(syntax);
    for (unsigned k = 0; k < syntax->count; k++)
        result->operands[k] = without_moves(syntax->operands[k], induction);
    const Inductions *inductions = induction->rewriting->inductions;
    const GPtrArray *premises = g_hash_table_lookup(inductions->premises, syntax);
    if (premises)
        g_hash_table_insert(inductions->premises, expr_ref(result),
                            g_ptr_array_ref((GPtrArray *)premises));
    /* What is left of "a, b" may be just one of them. */
    for (unsigned k = 0; syntax->op == OP_COMMA && k < 2; k++)
        if (expr_is(result->operands[k], EXPR_BLOCK, MOVED)) {
            g_autoptr(Expr) both = result;
            Expr *other = expr_like(both->operands[1 - k]);
            for (unsigned j = 0; j < other->count; j++)
                other->operands[j] = expr_ref(both->operands[1 - k]->operands[j]);
            other->span = syntax->span;
            g_hash_table_add(inductions->changed, expr_ref(other));
            return other;
        }
    return result;
}

/* A loop "for (i = start; i < end; i += step)", or one that counts down. */
typedef struct {
    const Expr *counter, *start, *end;
    long step;
    bool includes_end;
} Range;

static bool range_of(const Expr *loop, Range *range)
{
    const Expr *test = expr_bare(loop->operands[1]);
    const Expr *counter = operator_orders(test->op) ? expr_bare(test->operands[0]) : NULL;
    if (!counter || counter->kind != EXPR_NAME || !type_is_integer(counter->type))
        return false;
    *range = (Range){counter, NULL, expr_bare(test->operands[1]), 0,
                     test->op == OP_LESS_EQUAL || test->op == OP_GREATER_EQUAL};
    g_autoptr(GPtrArray) clauses = loop_clauses(loop);
    FOR_EACH (const Expr, clause, clauses)
        if ((clause->op == OP_ASSIGN || (clause->kind == EXPR_DECLARATION && clause->count == 2)) &&
            expr_equal(clause->operands[0], counter))
            range->start = expr_bare(clause->operands[1]);
    g_autoptr(GPtrArray) updates = g_ptr_array_new();
    add_steps(updates, loop->operands[2]);
    FOR_EACH (const Expr, update, updates)
        if (is_move(update, counter->number) &&
            (expr_is_step(update) || expr_bare(update->operands[1])->kind == EXPR_NUMBER))
            range->step = (expr_is_step(update) ? 1 : expr_bare(update->operands[1])->number) *
                          (goes_down(update) ? -1 : 1);
    const bool goes_up = test->op == OP_LESS || test->op == OP_LESS_EQUAL;
    return range->start && (goes_up ? range->step > 0 : range->step < 0) &&
           type_is_integer(range->end->type) && !has_side_effects(range->start) &&
           !has_side_effects(range->end) && !assigns_any_of(loop, range->start) &&
           !assigns_any_of(loop, range->end) &&
           mentions_in(loop->operands + 2, 1, counter->number) == 1;
}

/* How far the counter has come when it has this value. */
static Expr *distance_to(const Range *range, const Expr *value)
{
    const bool is_int = type_is_like(value->type, INT_TYPE) && range->start->kind == EXPR_NUMBER &&
                        range->start->number >= 0 && range->step > 0;
    const Type type = is_int && range->start->number == 0 ? INT_TYPE : LONG_TYPE;
    Expr *to = as_type(value, type);
    Expr *from = as_type(range->start, type);
    return range->step > 0 ? sum_of(OP_SUBTRACT, to, from, type)
                           : sum_of(OP_SUBTRACT, from, to, type);
}

static Expr *in_steps(const Range *range, TAKE Expr *distance)
{
    return labs(range->step) == 1
               ? distance
               : typed(expr_binary(OP_DIVIDE, distance, number_of(labs(range->step))),
                       distance->type);
}

static void add_candidate(const Expr *name, void *names)
{
    FOR_EACH (const Expr, known, (GPtrArray *)names)
        if (known->number == name->number)
            return;
    g_ptr_array_add(names, (gpointer)name);
}

static bool is_worth_following(const Rewriting *rewriting, const Expr *loop, const Expr *name)
{
    const Symbol *symbol = c_symbol(rewriting->unit, name->number);
    const bool is_index =
        type_is_integer(symbol->type) && symbol->type.bytes >= sizeof(int) &&
        (symbol->type.kind == TYPE_SIGNED || symbol->type.bytes == sizeof(long)) &&
        (expr_any(loop->operands[3], is_subscript_with, &name->number) ||
         assigns(loop->operands[2], name->number));
    return (symbol_is_pointer(symbol) || is_index) && !symbol->is_global && !symbol->is_volatile &&
           !symbol->has_attributes && !span_holds(loop->operands[3]->span, symbol->position) &&
           !expr_any(rewriting->function->body, is_address_taken, &name->number);
}

/* Rewrites the loop for one variable, and gives its move after the loop, or NULL. */
static Expr *remove_variable(const Rewriting *rewriting, Expr *loop, const Range *range,
                             const Expr *name, const Expr *trips, GPtrArray *premises)
{
    Induction induction = {rewriting, name, type_is_integer(name->type) ? name->type : LONG_TYPE,
                           NULL};
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    add_steps(steps, loop->operands[3]);
    add_steps(steps, loop->operands[2]);
    Expr *stride =
        is_worth_following(rewriting, loop, name) ? stride_of(&induction, loop, steps) : NULL;
    if (!stride)
        return NULL;
    g_ptr_array_add(premises, stride);
    g_autoptr(Expr) done = in_steps(range, distance_to(range, range->counter));
    induction.offset = product_of(done, stride, induction.type);
    for (unsigned k = 3; k >= 2; k--) {
        g_autoptr(Expr) old = loop->operands[k];
        loop->operands[k] = without_moves(old, &induction);
    }
    expr_unref(induction.offset);
    g_autoptr(Expr) move =
        typed(expr_binary(OP_ADD_TO, expr_ref(name), product_of(trips, stride, induction.type)),
              name->type);
    return syntax_at(move, loop->span.end - 1);
}

static Expr *removed(const Expr *syntax, void *data)
{
    const Rewriting *rewriting = data;
    if (syntax->kind < EXPR_BLOCK || !has_kind(syntax, EXPR_FOR))
        return expr_ref(syntax);
    if (syntax->kind != EXPR_FOR)
        return NULL;
    g_autoptr(Expr) plain = expr_like(syntax);
    for (unsigned k = 0; k < syntax->count; k++)
        plain->operands[k] = expr_map(syntax->operands[k], removed, data);
    g_autoptr(Expr) indexed = loop_with_index(rewriting->unit, rewriting->function, plain);
    Expr *loop = indexed ? indexed : plain;
    Range range;
    const guint next = c_first_from(rewriting->unit->directives,
                                    preamble_of(rewriting->unit, loop->span.start).start);
    const bool has_directives =
        next < rewriting->unit->directives->len &&
        g_array_index(rewriting->unit->directives, Directive, next).span.start < loop->span.end;
    if (has_directives || !range_of(loop, &range) || has_kind(loop, EXPR_JUMP))
        return g_steal_pointer(&plain);
    /* With one step less than none to go, the count is still 0. */
    g_autoptr(Expr) distance = sum_of(OP_ADD, distance_to(&range, range.end),
                                      number_of(labs(range.step) - !range.includes_end), LONG_TYPE);
    g_autoptr(Expr) trips = in_steps(&range, expr_ref(distance));
    g_autoptr(GPtrArray) premises = list_of(expr_unref);
    g_ptr_array_add(
        premises, typed(expr_binary(OP_GREATER_EQUAL, expr_ref(distance), number_of(0)), INT_TYPE));
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(Expr) before = expr_ref(loop->operands[3]);
    visit_assigned(syntax->operands[2], add_candidate, names);
    visit_assigned(before, add_candidate, names);
    g_autoptr(GPtrArray) parts = list_of(expr_unref);
    g_ptr_array_add(parts, expr_ref(loop));
    FOR_EACH (const Expr, name, names) {
        Expr *move = name->number == range.counter->number
                         ? NULL
                         : remove_variable(rewriting, loop, &range, name, trips, premises);
        if (move && declares_variable(loop->operands[0], name->number)) {
            expr_unref(move);
            move = expr_new(EXPR_BLOCK, MOVED, 0);
        }
        if (move)
            g_ptr_array_add(parts, move);
    }
    if (parts->len == 1 || (indexed && loop->operands[2]->op == OP_COMMA))
        return g_steal_pointer(&plain);
    Expr *block = syntax_block(parts);
    block->text = g_intern_static_string(INDUCED);
    block->span = c_statement_span(rewriting->unit, syntax);
    g_hash_table_insert(rewriting->inductions->premises, expr_ref(block),
                        g_steal_pointer(&premises));
    return block;
}

/* A variable that the region otherwise leaves alone then keeps one value throughout it. */
static void postpone_moves(const GPtrArray *statements, guint position)
{
    Expr *block = (Expr *)unlabelled(statements->pdata[position]);
    for (unsigned m = 1; expr_is(block, EXPR_BLOCK, INDUCED) && m < block->count; m++) {
        g_autoptr(Expr) move = expr_ref(block->operands[m]);
        if (move->op != OP_ADD_TO)
            continue;
        const long variable = move->operands[0]->number;
        bool can_wait =
            !assigns(block->operands[0], variable) && !assigns_any_of(block, move->operands[1]);
        for (guint k = 0; k < statements->len; k++)
            can_wait &= k == position ||
                        !(k < position ? assigns(statements->pdata[k], variable)
                                       : expr_mentions(statements->pdata[k], EXPR_NAME, variable));
        if (!can_wait)
            continue;
        expr_unref(block->operands[m]);
        block->operands[m] = expr_pair(EXPR_BLOCK, FINAL_MOVE, expr_ref(move->operands[0]),
                                       expr_ref(move->operands[1]));
    }
}

void inductions_remove(CUnit *unit, const CFunction *function, GPtrArray *statements,
                       const Inductions *inductions)
{
    for (guint k = 0; k < statements->len; k++) {
        g_autoptr(Expr) original = statements->pdata[k];
        statements->pdata[k] =
            expr_map(original, removed, &(Rewriting){unit, function, inductions});
    }
    for (guint k = 0; k < statements->len; k++)
        postpone_moves(statements, k);
}
