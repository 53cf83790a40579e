/* Keeps full blocks apart from partial ones. A copy loop runs from max(L, A...) to min(U, B...),
 * where U - L is a constant, and is full where A <= L and U <= B. Those needs are tested as far out
 * as their counters allow. If that is in the innermost loop, the loop is cut into ranges instead.
 *
 * isl's own isolation does the same, but takes seconds on skewed tiles. */
#include "codegen/loops.h"

#include "ir/linear.h"
#include "ir/stmt.h"

/* The copy loops in a piece of code, made full. */
typedef struct {
    GPtrArray *needs; /* Of Expr: each has to be at least 0. */
    /* By depth: the loops inside the piece, and the ends of those that are full. */
    bool is_inner[COUNTER_COUNT];
    const Expr *first[COUNTER_COUNT], *last[COUNTER_COUNT];
    bool is_blocked; /* Some need has to be tested further in. */
} Filling;

static bool is_copy_loop(const Code *code)
{
    return code->kind == CODE_FOR && code->loop && code->loop->copies && !code->loop->parallel;
}

static Expr *difference(const Expr *greater, const Expr *lesser)
{
    return expr_simplify(expr_binary(OP_SUBTRACT, expr_ref(greater), expr_ref(lesser)));
}

static Expr *with_counter(const Expr *expr, unsigned depth, const Expr *value)
{
    Expr *values[COUNTER_COUNT] = {0};
    values[depth] = (Expr *)value;
    return expr_simplify(expr_substitute(expr, EXPR_COUNTER, values, COUNTER_COUNT));
}

/* r + floor(e / d) >= 0 is dr + e >= 0, and r - floor(e / d) >= 0 is dr + d - 1 - e >= 0. isl
 * writes `/` only where that is the floor. */
static Expr *without_division(const Expr *need)
{
    g_auto(Linear) sum = linear_of(need);
    FOR_ITEMS (const Term, term, sum.terms) {
        const Expr *quotient = term->atom;
        if (labs(term->factor) != 1 ||
            !(quotient->op == OP_DIVIDE || quotient->op == OP_FLOOR_DIVIDE) ||
            quotient->operands[1]->kind != EXPR_NUMBER)
            continue;
        const long divisor = quotient->operands[1]->number;
        g_auto(Linear) whole = {array_of(sizeof(Term), NULL), term->factor < 0 ? divisor - 1 : 0};
        linear_add(&whole, need, divisor);
        linear_add(&whole, quotient, -term->factor * divisor);
        linear_add(&whole, quotient->operands[0], term->factor);
        return linear_expr(&whole);
    }
    return expr_ref(need);
}

/* The least that a need is within the full loops around it, or NULL if other loops move it. */
static Expr *at_worst(const Filling *filling, const Expr *need)
{
    g_autoptr(Expr) worst = without_division(need);
    for (unsigned depth = LANE; depth-- > 0;) {
        long slope = 0;
        if (!filling->is_inner[depth] || !expr_mentions(worst, EXPR_COUNTER, depth))
            continue;
        if (!filling->first[depth] || !expr_slope(worst, EXPR_COUNTER, depth, &slope))
            return NULL;
        g_autoptr(Expr) before = worst;
        worst =
            with_counter(before, depth, slope > 0 ? filling->first[depth] : filling->last[depth]);
    }
    return g_steal_pointer(&worst);
}

static bool contradicts(const GPtrArray *needs, const Expr *need)
{
    FOR_EACH (const Expr, known, needs) {
        g_autoptr(Expr) sum = expr_simplify(expr_binary(OP_ADD, expr_ref(known), expr_ref(need)));
        if (sum->kind == EXPR_NUMBER && sum->number < 0)
            return true;
    }
    return need->kind == EXPR_NUMBER && need->number < 0;
}

static void add_need(GPtrArray *needs, const Expr *need)
{
    long stricter = 0;
    guint same = 0;
    while (same < needs->len && !expr_difference(needs->pdata[same], need, &stricter))
        same++;
    if (same < needs->len && stricter > 0)
        g_ptr_array_remove_index(needs, same);
    else if (same < needs->len)
        return;
    if (need->kind != EXPR_NUMBER)
        g_ptr_array_insert(needs, (gint)same, expr_ref(need));
}

/* Adds all of the needs, or none. */
static bool add_needs(Filling *filling, const GPtrArray *needs)
{
    g_autoptr(GPtrArray) outer = list_of(expr_unref);
    FOR_EACH (const Expr, need, needs) {
        Expr *worst = at_worst(filling, need);
        filling->is_blocked |= !worst;
        g_ptr_array_add(outer, worst);
        if (!worst || contradicts(filling->needs, worst))
            return false;
    }
    FOR_EACH (const Expr, need, outer)
        add_need(filling->needs, need);
    return true;
}

static bool find_ends(const Code *loop, const GPtrArray *lower, const GPtrArray *upper,
                      const Expr **first, const Expr **last)
{
    long shortest = (long)loop->loop->copies * loop->step;
    FOR_EACH (const Expr, low, lower)
        FOR_EACH (const Expr, high, upper) {
            long length = 0;
            if (expr_difference(high, low, &length) && length >= 0 && length < shortest) {
                shortest = length;
                *first = low;
                *last = high;
            }
        }
    return *first;
}

static bool fill_loop(Filling *filling, Code *loop)
{
    g_autoptr(Expr) end = is_copy_loop(loop) ? code_last_value(loop) : NULL;
    if (!end)
        return false;
    g_autoptr(Expr) start = expr_ref(loop->start);
    g_autoptr(GPtrArray) lower = g_ptr_array_new();
    g_autoptr(GPtrArray) upper = g_ptr_array_new();
    g_autoptr(GPtrArray) needs = list_of(expr_unref);
    const Expr *first = NULL;
    const Expr *last = NULL;
    expr_flatten(start, OP_MAX, lower);
    expr_flatten(end, OP_MIN, upper);
    if (!find_ends(loop, lower, upper, &first, &last))
        return false;
    FOR_EACH (const Expr, low, lower)
        g_ptr_array_add(needs, difference(first, low));
    FOR_EACH (const Expr, high, upper)
        g_ptr_array_add(needs, difference(high, last));
    if (!add_needs(filling, needs))
        return false;
    expr_unref(loop->start);
    expr_unref(loop->condition);
    loop->start = expr_ref(first);
    loop->condition =
        expr_binary(OP_LESS_EQUAL, expr_indexed(EXPR_COUNTER, loop->depth), expr_ref(last));
    return true;
}

static bool is_copy_counter(const Expr *expr, const void *filling)
{
    return expr->kind == EXPR_COUNTER && ((const Filling *)filling)->first[expr->number];
}

/* Whether a test inside copy loops, which cuts a statement off at an edge, now always holds. */
static bool fill_test(Filling *filling, const Code *test)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    g_autoptr(GPtrArray) needs = list_of(expr_unref);
    if (test->otherwise || !expr_any(test->condition, is_copy_counter, filling))
        return false;
    expr_flatten(test->condition, OP_AND, parts);
    FOR_EACH (const Expr, part, parts) {
        Expr *need = expr_slack(part);
        if (!need)
            return false;
        g_ptr_array_add(needs, need);
    }
    return add_needs(filling, needs);
}

static bool has_copy_loop(const Code *code, G_GNUC_UNUSED void *data)
{
    return is_copy_loop(code) && code_trip_count(code) == 0;
}

static GPtrArray *filled_body(Filling *filling, const GPtrArray *body);

static void add_filled(Filling *filling, GPtrArray *into, const Code *code)
{
    if (code->kind == CODE_IF && fill_test(filling, code)) {
        g_ptr_array_extend_and_steal(into, filled_body(filling, code->body));
        return;
    }
    Code *filled = code_copy(code, NULL, NULL);
    g_ptr_array_add(into, filled);
    if (!code->body || code->otherwise) {
        filling->is_blocked |= body_any(code->body, has_copy_loop, NULL) ||
                               body_any(code->otherwise, has_copy_loop, NULL);
        return;
    }
    const bool counts = code->kind == CODE_FOR || code->kind == CODE_LET;
    Filling inside = *filling;
    if (fill_loop(&inside, filled)) {
        inside.first[code->depth] = filled->start;
        inside.last[code->depth] = filled->condition->operands[1];
    }
    inside.is_inner[code->depth] |= counts;
    g_ptr_array_unref(filled->body);
    filled->body = filled_body(&inside, code->body);
    filling->is_blocked = inside.is_blocked;
}

static GPtrArray *filled_body(Filling *filling, const GPtrArray *body)
{
    GPtrArray *filled = body_new();
    FOR_EACH (const Code, code, body)
        add_filled(filling, filled, code);
    return filled;
}

/* `need >= 0`, with each term on the side where it is positive. */
static Expr *as_condition(const Expr *need)
{
    g_auto(Linear) sum = linear_of(need);
    g_auto(Linear) lesser = {array_of(sizeof(Term), NULL), MAX(-sum.constant - 1, 0)};
    const bool is_strict = sum.constant < 0;
    FOR_ITEMS (const Term, term, sum.terms)
        if (term->factor < 0)
            linear_add(&lesser, term->atom, -term->factor);
    g_autoptr(Expr) left = linear_expr(&lesser);
    linear_add(&sum, left, 1);
    sum.constant += is_strict;
    return expr_binary(is_strict ? OP_LESS : OP_LESS_EQUAL, expr_ref(left), linear_expr(&sum));
}

/* Adds `if (needs) full else partial`. Neighbours with the same needs share one test. */
static void add_versions(GPtrArray *into, const GPtrArray *needs, TAKE GPtrArray *full,
                         const Code *partial)
{
    g_autoptr(Expr) condition = NULL;
    FOR_EACH (const Expr, need, needs)
        condition = expr_join(OP_AND, condition, as_condition(need));
    Code *test = into->len ? into->pdata[into->len - 1] : NULL;
    if (condition && !(test && test->kind == CODE_IF && test->otherwise &&
                       expr_equal(test->condition, condition))) {
        g_ptr_array_add(into, test = code_new(CODE_IF));
        *test = (Code){.kind = CODE_IF,
                       .index = partial->index,
                       .node = partial->node,
                       .condition = expr_ref(condition),
                       .body = body_new(),
                       .otherwise = body_new()};
    }
    g_ptr_array_extend_and_steal(condition ? test->body : into, full);
    if (!condition)
        return;
    Code *remainder = code_copy(partial, NULL, NULL);
    remainder->roles |= ROLE_REMAINDER;
    g_ptr_array_add(test->otherwise, remainder);
}

/* The least or greatest of two, without the terms that others make needless. */
static Expr *extreme(Operator function, TAKE Expr *first, TAKE Expr *second)
{
    g_autoptr(Expr) both = first ? expr_binary(function, first, second) : second;
    g_autoptr(GPtrArray) terms = g_ptr_array_new();
    const long sign = function == OP_MIN ? 1 : -1;
    Expr *result = NULL;
    expr_flatten(both, function, terms);
    for (guint k = 0; k < terms->len; k++) {
        bool is_needed = true;
        for (guint other = 0; other < terms->len; other++) {
            long excess = 0;
            if (expr_difference(terms->pdata[k], terms->pdata[other], &excess))
                is_needed &= excess * sign < 0 || (excess == 0 && k <= other);
        }
        if (is_needed)
            result = result ? expr_binary(function, result, expr_ref(terms->pdata[k]))
                            : expr_ref(terms->pdata[k]);
    }
    return result;
}

/* For `slope * counter + rest >= 0`: the last value that fails if the slope is positive, and
 * otherwise the last that holds. */
static Expr *turning_point(const Expr *need, unsigned depth, long slope)
{
    g_autoptr(Expr) zero = expr_number(0);
    g_autoptr(Expr) minus_one = expr_number(-1);
    g_autoptr(Expr) rest = with_counter(need, depth, zero);
    Expr *point = slope > 0 ? difference(minus_one, rest) : expr_ref(rest);
    return labs(slope) == 1 ? point : expr_binary(OP_FLOOR_DIVIDE, point, expr_number(labs(slope)));
}

static void add_range(Code *split, TAKE Expr *last, TAKE GPtrArray *body, unsigned roles)
{
    Code *range = code_continuation(split, last, split->step);
    range->body = body;
    range->roles = roles;
    g_ptr_array_add(split->body, range);
}

static bool is_ordinary_loop(const Code *code, G_GNUC_UNUSED void *data)
{
    return code->kind == CODE_FOR && !is_copy_loop(code);
}

/* Cuts an innermost loop into the ranges before, of and after its full blocks. */
static bool add_ranges(GPtrArray *into, const Code *loop)
{
    g_autoptr(Expr) last = loop->kind == CODE_FOR && !(loop->loop && loop->loop->parallel) &&
                                   !body_any(loop->body, is_ordinary_loop, NULL)
                               ? code_last_value(loop)
                               : NULL;
    if (!last)
        return false;
    g_autoptr(GPtrArray) needs = list_of(expr_unref);
    g_autoptr(GPtrArray) outer = g_ptr_array_new();
    g_autoptr(GPtrArray) full = filled_body(&(Filling){.needs = needs}, loop->body);
    g_autoptr(Expr) before = NULL;
    g_autoptr(Expr) until = NULL;
    FOR_EACH (Expr, need, needs) {
        long slope = 0;
        if (!expr_slope(need, EXPR_COUNTER, loop->depth, &slope))
            return false;
        if (slope > 0)
            before = extreme(OP_MAX, before, turning_point(need, loop->depth, slope));
        else if (slope < 0)
            until = extreme(OP_MIN, until, turning_point(need, loop->depth, slope));
        else
            g_ptr_array_add(outer, need);
    }
    if (!before && !until)
        return false;
    Code *split = code_copy(loop, NULL, NULL);
    code_open_split(split);
    if (before)
        add_range(split, extreme(OP_MIN, expr_ref(last), expr_ref(before)),
                  body_copy(loop->body, NULL, NULL), ROLE_REMAINDER);
    add_range(split, extreme(OP_MIN, expr_ref(until), expr_ref(last)), g_steal_pointer(&full), 0);
    if (until)
        add_range(split, expr_ref(last), body_copy(loop->body, NULL, NULL), ROLE_REMAINDER);
    GPtrArray *version = body_new();
    g_ptr_array_add(version, split);
    add_versions(into, outer, version, loop);
    return true;
}

static Code *separated_inside(TAKE Code *code)
{
    code->body = pass_full_blocks(code->body);
    code->otherwise = pass_full_blocks(code->otherwise);
    return code;
}

static void add_separated(GPtrArray *into, const Code *code)
{
    g_autoptr(GPtrArray) needs = list_of(expr_unref);
    g_autoptr(GPtrArray) full = body_new();
    Filling filling = {.needs = needs};
    if (code->body && code->kind != CODE_IF)
        add_filled(&filling, full, code);
    if (needs->len > 0 && (!filling.is_blocked || is_copy_loop(code))) {
        separated_inside(full->pdata[0]);
        add_versions(into, needs, g_steal_pointer(&full), code);
    } else if (!filling.is_blocked || is_copy_loop(code) || !add_ranges(into, code)) {
        g_ptr_array_add(into, separated_inside(code_copy(code, NULL, NULL)));
    }
}

GPtrArray *pass_full_blocks(GPtrArray *body)
{
    g_autoptr(GPtrArray) old = body;
    if (!body_any(old, has_copy_loop, NULL))
        return g_steal_pointer(&old);
    GPtrArray *result = body_new();
    FOR_EACH (const Code, code, old)
        add_separated(result, code);
    return result;
}
