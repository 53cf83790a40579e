/* Runs a loop a vector at a time. Its calls then stand for all lanes at once, so the bounds inside
 * it must be the same in every lane. */
#include "codegen/element.h"
#include "codegen/loops.h"
#include "codegen/passes/reduction.h"
#include "codegen/vector/vector.h"
#include "ir/linear.h"
#include "tree/analysis/locality.h"

enum { MOST_LANES = 64 };

typedef struct {
    const Lowered *lowered;
    unsigned depth;
    GPtrArray *privates;        /* The buffers that are declared inside the loop. */
    unsigned widest;            /* The size of the largest number that is computed in vectors. */
    GHashTable *read, *written; /* The other arrays. */
    bool has_loops;
    bool has_sums;              /* Several lanes accumulate in one element. */
    bool has_other_code;        /* Some statement has to run lane by lane. */
    bool has_gathers, has_rows; /* Accesses that are not consecutive, and those that are. */
    bool may_repeat;    /* Two lanes for one iteration might run a statement one after the other. */
    bool has_obstacles; /* Tests and calls, which compilers seldom turn into vectors. */
    const Code *call;
    const Statement *statement;
} Inspection;

static bool is_moving_iterator(const Expr *expr, const void *data)
{
    const Inspection *inspection = data;
    return expr->kind == EXPR_ITERATOR &&
           expr_mentions(inspection->call->arguments->pdata[expr->number], EXPR_COUNTER,
                         inspection->depth);
}

static bool is_private(const Inspection *inspection, const Element *element)
{
    return g_ptr_array_find(inspection->privates, element->array, NULL);
}

/* Whether the access may differ between the lanes. */
static bool inspect_access(Inspection *inspection, const Expr *syntax)
{
    const Access *access = statement_access(inspection->statement, syntax->access - 1);
    g_auto(Element) element = element_of(inspection->lowered, inspection->call, access);
    if (is_private(inspection, &element))
        return true;
    if (!element.is_exact) {
        inspection->has_gathers = true;
        inspection->has_rows |=
            syntax->kind != EXPR_MEMBER && element.array->element.kind != TYPE_RECORD;
        return true;
    }
    if (!element_mentions(&element, inspection->depth)) {
        inspection->has_sums |= access->writes;
        return access->writes;
    }
    bool is_row = true;
    for (guint k = 0; k < element.index->len; k++) {
        long slope = 0;
        is_row &= expr_slope(element.index->pdata[k], EXPR_COUNTER, inspection->depth, &slope) &&
                  slope == (k + 1 == element.index->len);
    }
    inspection->has_gathers |= !is_row;
    inspection->has_rows |= is_row;
    return true;
}

static bool inspect_syntax(Inspection *inspection, const Expr *syntax)
{
    bool may_vary = syntax->access ? inspect_access(inspection, syntax)
                                   : is_moving_iterator(syntax, inspection);
    for (unsigned k = 0; !syntax->access && k < syntax->count; k++)
        may_vary |= inspect_syntax(inspection, syntax->operands[k]);
    if (may_vary && has_vector_type(syntax->type))
        inspection->widest = MAX(inspection->widest, syntax->type.bytes);
    if (may_vary && operator_of_assignment(syntax->op))
        inspection->widest = MAX(inspection->widest, sizeof(int));
    inspection->has_obstacles |=
        may_vary &&
        (syntax->kind == EXPR_CALL || syntax->kind == EXPR_IF || syntax->kind == EXPR_CHOICE);
    return may_vary;
}

static bool is_jump(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr_is(expr, EXPR_JUMP, "goto") || expr_is(expr, EXPR_JUMP, "return");
}

/* Each use of a variable that the lanes have copies of must be there to be replaced. */
static bool inspect_call(Inspection *inspection, const Code *call)
{
    const Statement *statement = lowered_statement(inspection->lowered, call->statement);
    if (!statement || !statement->body || call->lanes || expr_any(statement->body, is_jump, NULL))
        return false;
    inspection->call = call;
    inspection->statement = statement;
    for (unsigned number = 1; number <= statement->accesses->len; number++) {
        const Access *access = statement_access(statement, number - 1);
        g_auto(Element) element = element_of(inspection->lowered, call, access);
        const bool is_free =
            access->combiner &&
            names_contain(inspection->lowered->tree->reassociated, access->array->spelling);
        inspection->may_repeat |= is_free && !is_private(inspection, &element);
        /* A least or greatest value is not changed by meeting the same one again. */
        if (!is_private(inspection, &element) && access->reads &&
            !(is_free && operator_selects(access->combiner)))
            g_hash_table_add(inspection->read, (gpointer)access->array);
        if (!is_private(inspection, &element) && access->writes)
            g_hash_table_add(inspection->written, (gpointer)access->array);
        if (is_private(inspection, &element) &&
            !expr_any(statement->body, is_access_number, &number) &&
            !(access->is_certain && !access->reads && statement->body->kind != EXPR_OTHER &&
              !expr_mentions(statement->body, EXPR_NAME, access->array->variable)))
            return false;
    }
    inspect_syntax(inspection, statement->body);
    inspection->has_other_code |= !is_vector_statement(statement);
    inspection->may_repeat |= inspection->has_other_code;
    return !expr_any(statement->condition, is_moving_iterator, inspection);
}

static bool prevents_vectors(const Code *code, void *data)
{
    Inspection *inspection = data;
    const Lowered *lowered = inspection->lowered;
    const Array *buffer = code->kind == CODE_MARK ? lowered_buffer(lowered, code->node) : NULL;
    if (buffer) {
        g_ptr_array_add(inspection->privates, (gpointer)buffer);
        FOR_EACH (const Expr, extent, buffer->extents)
            if (expr_mentions(extent, EXPR_COUNTER, inspection->depth))
                return true;
        return lowered->program->language == LANGUAGE_CXX && !type_is_number(buffer->element);
    }
    if (code->kind == CODE_CALL)
        return !inspect_call(inspection, code);
    inspection->has_loops |= code->kind == CODE_FOR;
    return (code->loop && code->loop->parallel) ||
           expr_mentions(code->start, EXPR_COUNTER, inspection->depth) ||
           expr_mentions(code->condition, EXPR_COUNTER, inspection->depth);
}

static bool give_lanes(const Code *code, void *lanes)
{
    if (code->kind == CODE_CALL || code->kind == CODE_MARK)
        ((Code *)code)->lanes = *(unsigned *)lanes;
    return false;
}

/* Adds the body of the loop, for the vector that starts at `first`. */
static void add_vector(GPtrArray *into, const Code *loop, TAKE Expr *first)
{
    g_autoptr(Expr) value = expr_binary(OP_ADD, first, expr_indexed(EXPR_COUNTER, LANE));
    body_add_with(into, loop->body, loop->depth, value);
}

/* Whether it is the outermost parallel loop. */
static bool has_threads(const Code *loop, const Lowered *lowered)
{
    g_autoptr(Place) band =
        loop->loop->parallel ? place_at(lowered->edited, code_origin(loop)) : NULL;
    for (unsigned depth = 0; band && depth < loop->depth; depth++)
        if ((depth < band->depth ? place_loop_at(band, depth)
                                 : node_loop(band->node, depth - band->depth))
                ->parallel)
            return false;
    return band;
}

static gboolean is_in(gpointer array, G_GNUC_UNUSED gpointer value, gpointer table)
{
    return g_hash_table_contains(table, array);
}

/* What becomes of the iterations that fill no whole vector. */
typedef enum {
    REST_SCALAR,
    REST_OVERLAPS, /* The last vector starts early. That needs iterations that can run twice. */
    REST_REPEATS,  /* Spare lanes do what the last one does. That turns every access into a gather.
                    */
} Rest;

static Rest rest_for(const Inspection *inspection)
{
    if (!inspection->has_loops && !inspection->has_obstacles)
        return REST_SCALAR;
    if (!g_hash_table_find(inspection->written, is_in, inspection->read))
        return REST_OVERLAPS;
    return inspection->has_loops && inspection->has_gathers && !inspection->has_rows &&
                   !inspection->may_repeat && !inspection->has_sums
               ? REST_REPEATS
               : REST_SCALAR;
}

/* The lanes of a loop's vectors, or 0 if it has to stay a loop for the compiler. */
static unsigned lanes_of(const Code *loop, const Lowered *lowered, Rest *rest)
{
    g_autoptr(GPtrArray) privates = g_ptr_array_new();
    g_autoptr(GHashTable) read = pointer_table(NULL);
    g_autoptr(GHashTable) written = pointer_table(NULL);
    Inspection inspection = {.read = read,
                             .written = written,
                             .lowered = lowered,
                             .depth = loop->depth,
                             .privates = privates,
                             .widest = 1};
    if (body_any(loop->body, prevents_vectors, &inspection) ||
        (has_threads(loop, lowered) && (inspection.has_sums || !loop->start)))
        return 0;
    *rest = rest_for(&inspection);
    /* A compiler that sees the whole loop has better ways to gather and to sum. */
    const bool is_whole =
        !inspection.has_loops && !loop->is_split && !(loop->loop->copies && code_trip_count(loop));
    const bool suits_compiler =
        !inspection.has_obstacles &&
        (inspection.has_other_code || inspection.has_gathers || inspection.has_sums);
    const unsigned lanes = MIN(loop->loop->vector_bytes / inspection.widest, MOST_LANES);
    return (is_whole && suits_compiler) || (lanes & (lanes - 1)) ? 0 : lanes;
}

/* Threads need a loop with a start of its own, so the remainder computes where that ends. */
static void add_for_threads(GPtrArray *into, TAKE Code *loop, TAKE Code *vectors, TAKE Code *rest)
{
    g_autoptr(Expr) last = code_last_value(loop);
    vectors->start = expr_ref(loop->start);
    g_ptr_array_add(into, vectors);
    if (rest) {
        g_autoptr(Expr) count = expr_binary(OP_SUBTRACT, expr_plus(last, 1), expr_ref(loop->start));
        g_autoptr(Expr) whole = expr_binary(
            OP_DIVIDE, expr_binary(OP_MAX, expr_simplify(expr_ref(count)), expr_number(0)),
            expr_number(vectors->step));
        rest->start = expr_simplify(
            expr_binary(OP_ADD, expr_ref(loop->start), expr_times(whole, vectors->step)));
        g_ptr_array_add(into, rest);
    }
    code_free(loop);
}

static void add_with_spare_lanes(GPtrArray *into, TAKE Code *loop, unsigned lanes)
{
    g_autoptr(GPtrArray) body = loop->body;
    g_autoptr(Expr) value = expr_binary(OP_MIN,
                                        expr_binary(OP_ADD, expr_indexed(EXPR_COUNTER, loop->depth),
                                                    expr_indexed(EXPR_COUNTER, LANE)),
                                        code_last_value(loop));
    value->is_implied = true;
    body_any(body, give_lanes, &lanes);
    body_add_with(loop->body = body_new(), body, loop->depth, value);
    loop->step = lanes;
    loop->is_split = true;
    g_ptr_array_add(into, loop);
}

static void add_vectorized(GPtrArray *into, Code *code, void *lowered)
{
    g_autoptr(Expr) last =
        code->kind == CODE_FOR && code->loop && code->loop->vector_bytes && code->step == 1
            ? code_last_value(code)
            : NULL;
    Rest way = REST_SCALAR;
    unsigned lanes = last ? lanes_of(code, lowered, &way) : 0;
    const long count = lanes > 1 ? code_trip_count(code) : 0;
    if (lanes < 2 || (count > 0 && count < lanes)) {
        add_unrolled(into, code, NULL);
        return;
    }
    const bool has_rest = count == 0 || count % lanes != 0;
    const bool is_threaded = has_threads(code, lowered);
    if (has_rest && way == REST_REPEATS) {
        add_with_spare_lanes(into, code, lanes);
        return;
    }
    g_autoptr(GPtrArray) scalar = has_rest ? body_copy(code->body, NULL, NULL) : NULL;
    body_any(code->body, give_lanes, &lanes);
    if (!has_rest && !is_threaded && (count <= code->loop->copies || count == lanes)) {
        body_mark_copies(code->body);
        for (long first = 0; first < count; first += lanes) {
            add_vector(into, code, expr_plus(code->start, first));
            body_mark_later_copies(code->body);
        }
        code_free(code);
        return;
    }
    Code *vectors = code_continuation(code, expr_plus(last, 1 - (long)lanes), lanes);
    Code *rest = has_rest ? code_continuation(code, expr_ref(last), 1) : NULL;
    add_vector(vectors->body = body_new(), code, expr_indexed(EXPR_COUNTER, code->depth));
    if (rest) {
        rest->roles = ROLE_REMAINDER;
        rest->body = g_steal_pointer(&scalar);
    }
    if (is_threaded) {
        add_for_threads(into, code, vectors, rest);
        return;
    }
    vectors->overlaps = way == REST_OVERLAPS && has_rest;
    code_open_split(code);
    GPtrArray *parts = code->start ? code->body : into;
    g_ptr_array_add(parts, vectors);
    if (rest)
        g_ptr_array_add(parts, rest);
    if (code->start)
        g_ptr_array_add(into, code);
    else
        code_free(code);
}

GPtrArray *pass_vectorize(GPtrArray *body, const Lowered *lowered)
{
    return body_rewrite(body, add_vectorized, (void *)lowered);
}
