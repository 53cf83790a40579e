/* A sum of products on the tensor cores, which give the bits of a chain of fma in the order of the
 * loop. One factor must be the same along x, and the other along y. */
#include "codegen/gpu/tiles/stage.h"

#include "transforms/gpu/product.h"

typedef struct {
    const Tiler *tiler;
    const Member *member;
    unsigned counter;
} Question;

static bool follows(const Expr *expr, const void *data)
{
    const Question *question = data;
    if (expr->kind == EXPR_ITERATOR)
        return expr_mentions(question->member->iterators->pdata[expr->number], EXPR_COUNTER,
                             question->counter);
    if (!expr->access)
        return false;
    const Access *access = statement_access(question->member->statement, expr->access - 1);
    g_autoptr(GPtrArray) index = member_index(question->member, access);
    bool mentions = !access->index || g_hash_table_contains(question->tiler->holders,
                                                            use_key(question->member, access));
    FOR_EACH (const Expr, subscript, index)
        mentions |= expr_mentions(subscript, EXPR_COUNTER, question->counter);
    return mentions;
}

static bool varies_along(const Tiler *tiler, const Member *member, const Expr *factor,
                         unsigned axis)
{
    return expr_any(factor, follows, &(Question){tiler, member, tiler->tiling->axes[axis].point});
}

/* A lane's part of one factor: an element for every eighth point along the axis. */
static Object *write_fragments(Tiler *tiler, GPtrArray *into, const Member *member,
                               const Expr *factor, unsigned axis, bool negates)
{
    const Writer *writer = tiler->writer;
    const long count = tiler->tiling->tensor.values[!axis] / 8;
    const long limit = tiler->tiling->workers;
    Object *fragments = write_registers(writer, into, tiler->tiling->axes[axis].name, "_factor",
                                        factor->type, (long[AXES]){count});
    g_autoptr(Expr) number = NULL;
    into = write_repeat(writer, into, "part", count, &number);
    Expr *start = expr_ref(tiler->own[axis]);
    if (axis == 1)
        start = index_sum(
            index_sum(start,
                      index_times(index_digit(expr_grid(GRID_INVOCATION, 0), 1, 4, limit), -2)),
            index_digit(expr_grid(GRID_INVOCATION, 0), 4, 8, limit));
    tiler_aim(tiler, axis, index_sum(start, index_times(expr_ref(number), 8)));
    tiler_aim(tiler, !axis, expr_ref(tiler->own[!axis]));
    Expr *value = negates ? expr_prefix(OP_NEGATE, expr_ref(factor)) : expr_ref(factor);
    Expr *syntax =
        expr_binary(OP_ASSIGN, element_with(fragments, expr_ref(number), NULL, NULL), value);
    syntax->type = value->type = factor->type;
    write_instance(writer, into, member, syntax, tiler_place_of, tiler);
    return fragments;
}

static void write_products(Tiler *tiler, GPtrArray *into, const Held *sum, Object *const *fragments)
{
    g_autoptr(Expr) row = NULL;
    g_autoptr(Expr) column = NULL;
    into = write_repeat(tiler->writer, into, "row", tiler->counts[1] / 2, &row);
    into = write_repeat(tiler->writer, into, "column", tiler->counts[0] / 2, &column);
    Expr *arguments[7];
    for (long k = 0; k < 4; k++)
        arguments[k] = element_with(
            sum->registers, index_sum(index_times(expr_ref(row), 2), expr_number(k % 2)),
            index_sum(index_times(expr_ref(column), 2), expr_number(k / 2)), NULL);
    for (long k = 0; k < 2; k++)
        arguments[4 + k] = element_with(
            fragments[0], index_sum(index_times(expr_ref(column), 2), expr_number(k)), NULL, NULL);
    arguments[6] = element_with(fragments[1], expr_ref(row), NULL, NULL);
    write_store(tiler->writer, into, NULL,
                call_of_list("pleach_mma", arguments, G_N_ELEMENTS(arguments)));
}

/* The terms of a strip are its values, each with all those of the loops inside. */
static void aim_at_term(const Tiler *tiler, const Expr *term, long count)
{
    const Strip *strip = tiler->strip;
    long inside = count;
    for (unsigned depth = strip->depth; depth < strip->end; depth++) {
        inside /= strip->spans[depth];
        writer_set(tiler->writer, depth,
                   index_sum(depth == strip->depth ? expr_ref(tiler->writer->symbols[strip->end])
                                                   : expr_number(strip->firsts[depth]),
                             index_digit(expr_ref(term), inside, strip->spans[depth], count)));
    }
}

bool write_tensor_strip(Tiler *tiler, GPtrArray *into, GError **error)
{
    const Place *band = tiler->strip->band;
    long terms = 1;
    for (unsigned depth = band->depth; depth < tiler->strip->end; depth++)
        terms *= tiler->strip->spans[depth];
    const Member *member = NULL;
    unsigned count = 0;
    FOR_ITEMS (const Member, each, tiler->tiling->members)
        if (member_is_below(each, band) && count++ == 0)
            member = each;
    const Product product = count == 1 ? product_of(member->statement) : (Product){0};
    const Held *sum =
        product.sum ? g_hash_table_lookup(tiler->holders, use_key(member, product.sum)) : NULL;
    const bool swaps = sum && (varies_along(tiler, member, product.factors[0], 1) ||
                               varies_along(tiler, member, product.factors[1], 0));
    if (!sum || varies_along(tiler, member, product.factors[swaps], 1) ||
        varies_along(tiler, member, product.factors[!swaps], 0))
        return fail(error,
                    "tensor cores need a loop of one statement that adds a product of doubles, "
                    "with one factor that is the same along x and one along y");
    if (terms % 4 != 0 || !tiler->writer->code->target.contracts)
        return fail(error, terms % 4
                               ? "tensor cores take the terms of a stage in fours"
                               : "tensor cores fuse products with sums, which the source forbids");
    g_autoptr(Expr) four = NULL;
    into = write_repeat(tiler->writer, into, node_loop(band->node, 0)->name, terms / 4, &four);
    g_autoptr(Expr) term =
        index_sum(index_times(expr_ref(four), 4),
                  index_digit(expr_grid(GRID_INVOCATION, 0), 1, 4, tiler->tiling->workers));
    aim_at_term(tiler, term, terms);
    Object *fragments[2];
    for (unsigned axis = 0; axis < 2; axis++)
        fragments[axis] = write_fragments(tiler, into, member, product.factors[axis != swaps], axis,
                                          product.subtracts && axis == 1);
    write_products(tiler, into, sum, fragments);
    return true;
}
