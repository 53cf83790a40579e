#include "codegen/loops.h"

#include "ir/linear.h"
#include "ir/stmt.h"
#include "tree/names.h"

GPtrArray *body_rewrite(GPtrArray *body, void (*change)(GPtrArray *, Code *, void *), void *data)
{
    g_autoptr(GPtrArray) old = body;
    GPtrArray *result = old ? body_new() : NULL;
    for (guint k = 0; old && k < old->len; k++) {
        Code *code = g_steal_pointer(&old->pdata[k]);
        code->body = body_rewrite(code->body, change, data);
        code->otherwise = body_rewrite(code->otherwise, change, data);
        change(result, code, data);
    }
    return result;
}

long code_trip_count(const Code *loop)
{
    g_autoptr(Expr) last = loop->kind == CODE_FOR && loop->start ? code_last_value(loop) : NULL;
    long length = 0;
    return last && expr_difference(last, loop->start, &length) && length >= 0
               ? length / loop->step + 1
               : 0;
}

void code_open_split(Code *loop)
{
    loop->kind = CODE_LET;
    loop->is_split = true;
    g_ptr_array_set_size(loop->body, 0);
}

Code *code_continuation(const Code *loop, Expr *last, long step)
{
    g_autoptr(Expr) owned = last;
    g_auto(Linear) sum = linear_of(owned);
    const bool is_strict = sum.constant < 0 && sum.terms->len > 0;
    Code *part = code_new(CODE_FOR);
    *part = (Code){.kind = CODE_FOR,
                   .index = loop->index,
                   .node = loop->node,
                   .depth = loop->depth,
                   .loop = loop->loop,
                   .step = step,
                   .condition = expr_binary(is_strict ? OP_LESS : OP_LESS_EQUAL,
                                            expr_indexed(EXPR_COUNTER, loop->depth),
                                            expr_plus(owned, is_strict)),
                   .is_split = true};
    return part;
}

static bool note_copy(const Code *code, G_GNUC_UNUSED void *data)
{
    ((Code *)code)->is_copy = true;
    return false;
}

void body_mark_copies(GPtrArray *body)
{
    body_any(body, note_copy, NULL);
}

static bool note_later_copy(const Code *code, G_GNUC_UNUSED void *data)
{
    ((Code *)code)->roles |= ROLE_COPY;
    return false;
}

void body_mark_later_copies(GPtrArray *body)
{
    body_any(body, note_later_copy, NULL);
}

void add_unrolled(GPtrArray *into, Code *code, G_GNUC_UNUSED void *unused)
{
    const long count =
        code->loop && code->loop->copies && !code->loop->parallel ? code_trip_count(code) : 0;
    if (count == 0 || count > code->loop->copies) {
        g_ptr_array_add(into, code);
        return;
    }
    body_mark_copies(code->body);
    FOR_EACH (Code, inner, code->body)
        inner->roles |= code->roles;
    for (long k = 0; k < count; k++) {
        g_autoptr(Expr) value = expr_plus(code->start, k * code->step);
        body_add_with(into, code->body, code->depth, value);
        if (k == 0)
            body_mark_later_copies(code->body);
    }
    code_free(code);
}

GPtrArray *pass_unroll(GPtrArray *body)
{
    return body_rewrite(body, add_unrolled, NULL);
}

/* The value of the loop at `depth` that every call below some code has. */
typedef struct {
    unsigned depth;
    const Expr *value;
} SingleValue;

static bool is_deeper_counter(const Expr *expr, const void *depth)
{
    return expr->kind == EXPR_COUNTER && expr->number >= *(const unsigned *)depth;
}

static bool breaks_single_value(const Code *code, void *data)
{
    SingleValue *single = data;
    if (code->kind != CODE_CALL)
        return false;
    const Expr *value = code->extras && single->depth < MIN(code->extras->len, code->depth)
                            ? code->extras->pdata[single->depth]
                            : NULL;
    if (!value || (single->value && !expr_equal(value, single->value)) ||
        expr_any(value, is_deeper_counter, &single->depth))
        return true;
    single->value = value;
    return false;
}

/* Gives the counter to each iterator that the loop follows. */
static bool use_counter(const Code *code, void *data)
{
    const Code *single = data;
    const Piece *piece =
        code->kind == CODE_CALL ? formula_piece(single->loop->value, code->statement) : NULL;
    unsigned position = 0;
    if (!piece || !is_dimension(piece->value, &position))
        return false;
    GPtrArray *arguments = list_of(expr_unref);
    for (guint k = 0; k < code->arguments->len; k++)
        g_ptr_array_add(arguments, k == position ? expr_indexed(EXPR_COUNTER, single->depth)
                                                 : expr_ref(code->arguments->pdata[k]));
    g_ptr_array_unref(code->arguments);
    ((Code *)code)->arguments = arguments;
    return false;
}

typedef struct {
    const CodeOptions *options;
    const Node *tree;
} Restorer;

static GPtrArray *restore(const Restorer *restorer, TAKE GPtrArray *body, unsigned depth);

/* A loop that runs once around the code, or NULL if the code is not missing the loop at `depth`. */
static Code *single_around(const Restorer *restorer, Code *code, unsigned depth)
{
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, code);
    SingleValue single = {depth, NULL};
    if (code->kind == CODE_IF ||
        (code->kind == CODE_MARK ? code->depth <= depth
                                 : code->kind != CODE_CALL && code->depth == depth) ||
        body_any(alone, breaks_single_value, &single) || !single.value)
        return NULL;
    g_autoptr(Place) leaf = place_at(restorer->tree, body_first_call(alone)->index);
    const Place *band = place_band_at(leaf, depth);
    Code *wrapper = code_new(CODE_LET);
    *wrapper = (Code){.kind = CODE_LET,
                      .index = band->index,
                      .node = band->node,
                      .depth = depth,
                      .step = 1,
                      .loop = place_loop_at(leaf, depth),
                      .start = expr_ref(single.value),
                      .body = body_new()};
    body_any(alone, use_counter, wrapper);
    return wrapper;
}

static GPtrArray *restore(const Restorer *restorer, GPtrArray *body, unsigned depth)
{
    const CodeOptions *options = restorer->options;
    if (!body || !(options->keep_once || depth + 1 < options->substitute_from))
        return body;
    g_autoptr(GPtrArray) old = body;
    GPtrArray *result = body_new();
    Code *open = NULL;
    for (guint k = 0; k < old->len; k++) {
        Code *code = g_steal_pointer(&old->pdata[k]);
        Code *wrapper = single_around(restorer, code, depth);
        if (wrapper && open && open->loop == wrapper->loop &&
            expr_equal(open->start, wrapper->start))
            code_free(wrapper);
        else
            g_ptr_array_add(result, (open = wrapper) ? wrapper : code);
        if (open)
            g_ptr_array_add(open->body, code);
    }
    FOR_EACH (Code, code, result) {
        const bool is_loop = code->kind == CODE_FOR || code->kind == CODE_LET;
        code->body = restore(restorer, code->body, is_loop ? code->depth + 1 : depth);
        code->otherwise = restore(restorer, code->otherwise, depth);
        if (code->kind == CODE_LET && options->keep_once) {
            code->kind = CODE_FOR;
            code->condition = expr_binary(OP_LESS_EQUAL, expr_indexed(EXPR_COUNTER, code->depth),
                                          expr_ref(code->start));
        }
    }
    return result;
}

GPtrArray *pass_single_values(GPtrArray *body, const Node *tree, const CodeOptions *options)
{
    return restore(&(Restorer){options, tree}, body, 0);
}

static Expr *negated(const Expr *expr)
{
    if (expr->op == OP_MIN || expr->op == OP_MAX)
        return expr_binary(expr->op == OP_MIN ? OP_MAX : OP_MIN, negated(expr->operands[0]),
                           negated(expr->operands[1]));
    return expr_simplify(expr_prefix(OP_NEGATE, expr_ref(expr)));
}

static void add_counting_down(GPtrArray *into, Code *code, void *program)
{
    g_autoptr(Expr) last = code->kind == CODE_FOR && code->loop && code->start && !code->is_split
                               ? code_last_value(code)
                               : NULL;
    if (last && loop_counts_down(program, code->loop)) {
        g_autoptr(Expr) opposite = expr_prefix(OP_NEGATE, expr_indexed(EXPR_COUNTER, code->depth));
        g_autoptr(Expr) start = code->start;
        g_autoptr(GPtrArray) body = code->body;
        expr_unref(code->condition);
        code->start = negated(start);
        code->condition =
            expr_binary(OP_GREATER_EQUAL, expr_indexed(EXPR_COUNTER, code->depth), negated(last));
        code->step = -code->step;
        body_add_with(code->body = body_new(), body, code->depth, opposite);
    }
    g_ptr_array_add(into, code);
}

GPtrArray *pass_count_down(GPtrArray *body, const Program *program)
{
    return body_rewrite(body, add_counting_down, (void *)program);
}
