/* Runs a loop a vector at a time. Its calls then stand for all lanes at once, so the bounds inside
 * it must be the same in every lane, and its statements must be arithmetic on one type. */
#include "render/element.h"
#include "render/passes.h"
#include "tree/linear.h"
#include "tree/locality.h"

typedef struct {
    const Lowered *lowered;
    unsigned depth;
    GPtrArray *privates; /* The scalars declared inside the loop, which become vectors. */
    unsigned widest;     /* The size of the largest element. */
    const Code *call;
    const Statement *statement;
    Type type;
} Inspection;

typedef enum { SAME_IN_ALL_LANES, ONE_PER_LANE, NO_VECTOR } Variation;

static Variation variation_of_access(const Inspection *inspection, const Expr *expr)
{
    const Access *access = statement_access(inspection->statement, expr->access - 1);
    g_auto(Element) element = element_of(inspection->lowered, inspection->call, access);
    const bool is_private = g_ptr_array_find(inspection->privates, element.array, NULL);
    if (!element.is_exact || access->outlet)
        return NO_VECTOR;
    if (!is_private && !element_mentions(&element, inspection->depth))
        return access->writes ? NO_VECTOR : SAME_IN_ALL_LANES;
    for (guint k = 0; access->writes && k < element.index->len; k++) {
        long slope = 0;
        if (!expr_slope(element.index->pdata[k], EXPR_COUNTER, inspection->depth, &slope) ||
            slope != (k + 1 == element.index->len))
            return NO_VECTOR;
    }
    return expr->type.spelling == inspection->type.spelling ? ONE_PER_LANE : NO_VECTOR;
}

/* Compilers spread a scalar over a vector only if that plainly loses nothing. */
static bool spreads(const Inspection *inspection, const Expr *scalar)
{
    const Expr *bare = expr_bare(scalar);
    if (expr_is(bare, EXPR_PREFIX, "-"))
        bare = expr_bare(bare->operands[0]);
    return scalar->type.spelling == inspection->type.spelling &&
           (bare->type.spelling == inspection->type.spelling ||
            (bare->kind == EXPR_NUMBER && labs(bare->number) < 1 << 24));
}

static Variation variation_of(const Inspection *inspection, const Expr *expr)
{
    if (expr->access)
        return variation_of_access(inspection, expr);
    if (expr->kind == EXPR_ITERATOR)
        return expr_mentions(inspection->call->arguments->pdata[expr->number], EXPR_COUNTER,
                             inspection->depth)
                   ? NO_VECTOR
                   : SAME_IN_ALL_LANES;
    Variation most = expr->kind >= EXPR_OTHER ? NO_VECTOR : SAME_IN_ALL_LANES;
    bool all_spread = true;
    for (unsigned k = 0; k < expr->count; k++) {
        const Variation operand = variation_of(inspection, expr->operands[k]);
        most = MAX(most, operand);
        all_spread &= operand != SAME_IN_ALL_LANES || spreads(inspection, expr->operands[k]);
    }
    if (most != ONE_PER_LANE)
        return most;
    return all_spread && !expr_is_assignment(expr) && has_vector_form(expr, inspection->type)
               ? ONE_PER_LANE
               : NO_VECTOR;
}

static bool is_vector_statement(Inspection *inspection, const Code *call)
{
    const Statement *statement = lowered_statement(inspection->lowered, call->statement);
    const Expr *body = statement ? statement->body : NULL;
    if (!body || !expr_is_assignment(body) || call->lanes)
        return false;
    inspection->call = call;
    inspection->statement = statement;
    const Type type = inspection->type = body->operands[0]->type;
    if (!has_vector_form(body, type))
        return false;
    inspection->widest = MAX(inspection->widest, type.bytes);
    const Variation value = variation_of(inspection, body->operands[1]);
    return variation_of(inspection, body->operands[0]) == ONE_PER_LANE && value != NO_VECTOR &&
           (value == ONE_PER_LANE || same_text(body->text, "=") ||
            spreads(inspection, body->operands[1]));
}

static bool prevents_vectors(const Code *code, void *data)
{
    Inspection *inspection = data;
    const Array *buffer =
        code->kind == CODE_MARK ? lowered_buffer(inspection->lowered, code->node) : NULL;
    if (buffer) {
        g_ptr_array_add(inspection->privates, (gpointer)buffer);
        return buffer->rank > 0 || !buffer->is_local;
    }
    if (code->kind == CODE_CALL)
        return !is_vector_statement(inspection, code);
    return (code->loop && code->loop->parallel) ||
           expr_mentions(code->start, EXPR_COUNTER, inspection->depth) ||
           expr_mentions(code->condition, EXPR_COUNTER, inspection->depth);
}

static bool set_lanes(const Code *code, void *lanes)
{
    if (code->kind == CODE_CALL || code->kind == CODE_MARK)
        ((Code *)code)->lanes = *(const unsigned *)lanes;
    return false;
}

static void add_vector_copy(GPtrArray *into, const Code *loop, TAKE Expr *first, unsigned lanes,
                            bool is_copy)
{
    g_autoptr(Expr) value = expr_binary("+", first, expr_indexed(EXPR_COUNTER, LANE));
    GPtrArray *copy = body_new();
    body_add_with(copy, loop->body, loop->depth, value);
    body_any(copy, set_lanes, &lanes);
    FOR_EACH (Code, code, copy)
        code->is_copy |= is_copy;
    g_ptr_array_extend_and_steal(into, copy);
}

static Code *continuation(const Code *loop, TAKE Expr *last, long step)
{
    Code *part = code_new(CODE_FOR);
    *part = (Code){.kind = CODE_FOR,
                   .index = loop->index,
                   .node = loop->node,
                   .depth = loop->depth,
                   .loop = loop->loop,
                   .step = step,
                   .condition = expr_binary("<=", expr_indexed(EXPR_COUNTER, loop->depth), last),
                   .is_split = true};
    return part;
}

static void add_vectorized(GPtrArray *into, Code *code, void *lowered)
{
    g_autoptr(Expr) last = code->kind == CODE_FOR && code->loop && code->loop->vector_bytes &&
                                   !code->loop->parallel && code->step == 1
                               ? code_last_value(code)
                               : NULL;
    g_autoptr(GPtrArray) privates = g_ptr_array_new();
    Inspection inspection = {
        .lowered = lowered, .depth = code->depth, .privates = privates, .widest = 1};
    const unsigned lanes = last && !body_any(code->body, prevents_vectors, &inspection)
                               ? code->loop->vector_bytes / inspection.widest
                               : 0;
    const long count = lanes > 1 ? code_trip_count(code) : 0;
    if (lanes < 2 || (count > 0 && count < lanes)) {
        add_unrolled(into, code, NULL);
    } else if (count > 0 && count % lanes == 0 && (count <= code->loop->copies || count == lanes)) {
        for (long first = 0; first < count; first += lanes)
            add_vector_copy(into, code, expr_plus(code->start, first), lanes, true);
        code_free(code);
    } else {
        Code *vectors = continuation(code, expr_plus(last, 1 - (long)lanes), lanes);
        add_vector_copy(vectors->body = body_new(), code, expr_indexed(EXPR_COUNTER, code->depth),
                        lanes, false);
        Code *remainder = continuation(code, expr_ref(last), 1);
        remainder->body = g_steal_pointer(&code->body);
        code->kind = CODE_LET;
        code->is_split = true;
        g_ptr_array_add(code->body = body_new(), vectors);
        if (count == 0 || count % lanes != 0)
            g_ptr_array_add(code->body, remainder);
        else
            code_free(remainder);
        g_ptr_array_add(into, code);
    }
}

GPtrArray *pass_vectorize(GPtrArray *body, const Lowered *lowered)
{
    return body_rewrite(body, add_vectorized, (void *)lowered);
}
