/* Runs a loop a vector at a time. Its calls then stand for all lanes at once, so the bounds inside
 * it must be the same in every lane. Arithmetic on one type is written with vector types. Any other
 * statement gets a loop over the lanes, which compilers turn into vector instructions. */
#include "codegen/element.h"
#include "codegen/loops.h"
#include "ir/linear.h"
#include "ir/stmt.h"
#include "tree/analysis/locality.h"

typedef struct {
    const Lowered *lowered;
    unsigned depth;
    GPtrArray *privates; /* The scalars declared inside the loop, which become vectors. */
    unsigned widest;     /* The size of the largest element. */
    GPtrArray *by_lane;  /* The calls that have no form with vector types. */
    bool has_loops;
    const Code *call;
    const Statement *statement;
    Type type;
} Inspection;

static const Loop LANE_LOOP = {.name = "lane", .vector_bytes = 1};

typedef enum { SAME_IN_ALL_LANES, ONE_PER_LANE, NO_VECTOR } Variation;

static Variation variation_of_access(const Inspection *inspection, const Expr *expr)
{
    const Access *access = statement_access(inspection->statement, expr->access - 1);
    g_auto(Element) element = element_of(inspection->lowered, inspection->call, access);
    const bool is_private = g_ptr_array_find(inspection->privates, element.array, NULL);
    if (!element.is_exact || lowered_outlet(inspection->lowered, inspection->call->node, access))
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
    if (bare->op == OP_NEGATE)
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

static bool is_vector_statement(Inspection *inspection)
{
    const Expr *body = inspection->statement->body;
    if (!expr_is_assignment(body))
        return false;
    inspection->type = body->operands[0]->type;
    if (!has_vector_form(body, inspection->type) || type_is_enum(inspection->type))
        return false;
    const Variation value = variation_of(inspection, body->operands[1]);
    return variation_of(inspection, body->operands[0]) == ONE_PER_LANE && value != NO_VECTOR &&
           (value == ONE_PER_LANE || body->op == OP_ASSIGN ||
            spreads(inspection, body->operands[1]));
}

/* Whether the call's lanes write to places of their own, and can name a lane of a variable. */
static bool inspect_call(Inspection *inspection, const Code *call)
{
    const Statement *statement = lowered_statement(inspection->lowered, call->statement);
    if (!statement || !statement->body || call->lanes || statement->condition ||
        !has_lane_form(statement->body))
        return false;
    FOR_ITEMS (const Access, access, statement->accesses) {
        if (!access->writes)
            continue;
        if (access->combiner &&
            names_contain(inspection->lowered->tree->reassociated, access->array->spelling))
            return false;
        inspection->widest = MAX(inspection->widest, access->array->element.bytes);
    }
    inspection->call = call;
    inspection->statement = statement;
    if (!is_vector_statement(inspection))
        g_ptr_array_add(inspection->by_lane, (gpointer)call);
    return true;
}

static bool prevents_vectors(const Code *code, void *data)
{
    Inspection *inspection = data;
    const Array *buffer =
        code->kind == CODE_MARK ? lowered_buffer(inspection->lowered, code->node) : NULL;
    if (buffer) {
        g_ptr_array_add(inspection->privates, (gpointer)buffer);
        return buffer->rank > 0 || !buffer->is_local || !has_vector_type(buffer->element);
    }
    if (code->kind == CODE_CALL)
        return !inspect_call(inspection, code);
    inspection->has_loops |= code->kind == CODE_FOR;
    return (code->loop && code->loop->parallel) ||
           expr_mentions(code->start, EXPR_COUNTER, inspection->depth) ||
           expr_mentions(code->condition, EXPR_COUNTER, inspection->depth);
}

/* Neighbouring loops over the lanes become one. */
static void add_merging(GPtrArray *into, Code *code)
{
    Code *last = into->len ? into->pdata[into->len - 1] : NULL;
    if (last && last->loop == &LANE_LOOP && code->loop == &LANE_LOOP &&
        last->index == code->index) {
        g_ptr_array_extend_and_steal(last->body, g_steal_pointer(&code->body));
        code_free(code);
    } else {
        g_ptr_array_add(into, code);
    }
}

typedef struct {
    const Code *loop;
    const GPtrArray *by_lane;
    unsigned lanes;
} Widening;

static void add_widened(GPtrArray *into, Code *code, void *data)
{
    const Widening *widening = data;
    if (code->kind == CODE_CALL || code->kind == CODE_MARK)
        code->lanes = widening->lanes;
    if (!g_ptr_array_find((GPtrArray *)widening->by_lane, code, NULL)) {
        g_ptr_array_add(into, code);
        return;
    }
    Code *lanes = code_new(CODE_FOR);
    *lanes = (Code){.kind = CODE_FOR,
                    .index = widening->loop->index,
                    .node = widening->loop->node,
                    .depth = LANE,
                    .loop = &LANE_LOOP,
                    .start = expr_number(0),
                    .condition = expr_binary(OP_LESS, expr_indexed(EXPR_COUNTER, LANE),
                                             expr_number(widening->lanes)),
                    .step = 1,
                    .body = body_new()};
    g_ptr_array_add(lanes->body, code);
    add_merging(into, lanes);
}

/* Adds the widened body of the loop, for the vector that starts at `first`. */
static void add_vector(GPtrArray *into, const Code *loop, TAKE Expr *first)
{
    g_autoptr(Expr) value = expr_binary(OP_ADD, first, expr_indexed(EXPR_COUNTER, LANE));
    g_autoptr(GPtrArray) copy = body_new();
    body_add_with(copy, loop->body, loop->depth, value);
    for (guint k = 0; k < copy->len; k++)
        add_merging(into, g_steal_pointer(&copy->pdata[k]));
}

/* The lanes of a loop's vectors, or 0 if it has to stay a loop for the compiler. */
static unsigned lanes_of(const Code *loop, const Lowered *lowered, GPtrArray *by_lane)
{
    g_autoptr(GPtrArray) privates = g_ptr_array_new();
    Inspection inspection = {.lowered = lowered,
                             .depth = loop->depth,
                             .privates = privates,
                             .by_lane = by_lane,
                             .widest = 1};
    if (body_any(loop->body, prevents_vectors, &inspection))
        return 0;
    /* Loops over the lanes gain nothing where the compiler can see the whole loop. */
    const bool is_whole =
        !inspection.has_loops && !loop->is_split && !(loop->loop->copies && code_trip_count(loop));
    const unsigned lanes = loop->loop->vector_bytes / inspection.widest;
    return (by_lane->len > 0 && is_whole) || (lanes & (lanes - 1)) ? 0 : lanes;
}

static void add_vectorized(GPtrArray *into, Code *code, void *lowered)
{
    g_autoptr(Expr) last = code->kind == CODE_FOR && code->loop && code->loop->vector_bytes &&
                                   !code->loop->parallel && code->step == 1
                               ? code_last_value(code)
                               : NULL;
    g_autoptr(GPtrArray) by_lane = g_ptr_array_new();
    const unsigned lanes = last ? lanes_of(code, lowered, by_lane) : 0;
    const long count = lanes > 1 ? code_trip_count(code) : 0;
    if (lanes < 2 || (count > 0 && count < lanes)) {
        add_unrolled(into, code, NULL);
        return;
    }
    const bool has_rest = count == 0 || count % lanes != 0;
    g_autoptr(GPtrArray) scalar = has_rest ? body_copy(code->body, NULL, NULL) : NULL;
    code->body = body_rewrite(code->body, add_widened, &(Widening){code, by_lane, lanes});
    if (!has_rest && (count <= code->loop->copies || count == lanes)) {
        body_mark_copies(code->body);
        for (long first = 0; first < count; first += lanes) {
            add_vector(into, code, expr_plus(code->start, first));
            body_mark_later_copies(code->body);
        }
        code_free(code);
        return;
    }
    Code *vectors = code_continuation(code, expr_plus(last, 1 - (long)lanes), lanes);
    add_vector(vectors->body = body_new(), code, expr_indexed(EXPR_COUNTER, code->depth));
    code_open_split(code);
    GPtrArray *parts = code->start ? code->body : into;
    g_ptr_array_add(parts, vectors);
    if (has_rest) {
        Code *rest = code_continuation(code, expr_ref(last), 1);
        rest->roles = ROLE_REMAINDER;
        rest->body = g_steal_pointer(&scalar);
        g_ptr_array_add(parts, rest);
    }
    if (code->start)
        g_ptr_array_add(into, code);
    else
        code_free(code);
}

GPtrArray *pass_vectorize(GPtrArray *body, const Lowered *lowered)
{
    return body_rewrite(body, add_vectorized, (void *)lowered);
}
