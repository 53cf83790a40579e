/* A group copies a box to one of its stages. Neighbouring invocations take neighbours in memory. */
#include "codegen/gpu/tiles/stage.h"

#include "ir/affine.h"
#include "ir/linear.h"

enum { LEAST_ACROSS = 8 }; /* So many copiers in a row read whole sectors of memory. */

typedef struct {
    Tiler *tiler;
    const Box *box;
    const Expr *slot, *copier;
    long copiers, vector;
    unsigned sides[MOST_SIDES], rank; /* The subscripts with several values, as in the array. */
} Fetch;

/* The pieces along a side: elements, or in a row vectors. */
static long pieces_along(const Fetch *fetch, unsigned side)
{
    return fetch->box->sides[fetch->sides[side]].size /
           (side + 1 == fetch->rank ? fetch->vector : 1);
}

/* `positions` has one for each subscript, or NULL for 0. The element's counters are set too. */
static Expr *source_at(const Fetch *fetch, Expr *const *positions)
{
    Writer *writer = fetch->tiler->writer;
    const Box *box = fetch->box;
    g_autoptr(GPtrArray) index = list_of(expr_unref);
    for (guint k = 0; k < box->index->len; k++) {
        const unsigned depth = strip_subscript(fetch->tiler->strip, k);
        g_autoptr(Expr) origin = box_origin(fetch->tiler, box, k);
        writer_set(writer, depth,
                   index_sum(writer_value(writer, origin),
                             positions[k] ? expr_times(positions[k], box->sides[k].step) : NULL));
        g_ptr_array_add(index, counter_at(depth));
    }
    return writer_element(writer, box->array, index);
}

/* The pieces that have a needed element. The device's buffers have room for whole vectors. */
static Expr *piece_test(const Fetch *fetch)
{
    const Tiler *tiler = fetch->tiler;
    const Box *box = fetch->box;
    g_autoptr(isl_set) known = copy(tiler->busy);
    for (guint k = 0; k < box->index->len; k++) {
        const Side *side = &box->sides[k];
        const long last = side->size - (k + 1 == box->index->len ? fetch->vector : 1);
        g_autoptr(Expr) origin = box_origin(tiler, box, k);
        known = isl_set_intersect(
            known, counters_between(tiler->writer, strip_subscript(tiler->strip, k),
                                    expr_ref(origin), expr_plus(origin, last * side->step)));
    }
    const char *const *name = counter_names() + strip_subscript(tiler->strip, box->index->len - 1);
    g_autofree char *text = g_strdup_printf("{ [x] -> [y] : x - %ld < y <= x }", fetch->vector);
    isl_set *starts = isl_set_apply(set_unbind(copy(box->needed), name, 1),
                                    isl_map_read_from_str(isl_set_get_ctx(known), text));
    return counters_test(tiler->writer, isl_set_params(set_bind(starts, name, 1)), known);
}

/* `pieces` says which one, along each of the sides. */
static void write_piece(const Fetch *fetch, GPtrArray *into, const GPtrArray *pieces)
{
    const Writer *writer = fetch->tiler->writer;
    const Box *box = fetch->box;
    Expr *positions[MOST_SIDES] = {0};
    for (unsigned k = 0; k < fetch->rank; k++)
        positions[fetch->sides[k]] =
            expr_times(pieces->pdata[k], k + 1 == fetch->rank ? fetch->vector : 1);
    Expr *source = source_at(fetch, positions);
    g_autoptr(GPtrArray) subscripts = list_of(expr_unref);
    g_ptr_array_add(subscripts, expr_ref(fetch->slot));
    for (unsigned k = 0; k < box->rank; k++)
        g_ptr_array_add(subscripts, positions[box->order[k]]);
    g_autoptr(Expr) test = piece_test(fetch);
    write_fetch(writer, into, writer_value(writer, test), element_at_list(box->buffer, subscripts),
                source, fetch->vector, box->is_spare);
}

/* How many copiers stand along a side, of those that the later sides have left. */
static long copiers_along(const Fetch *fetch, unsigned side, long left)
{
    const long count = pieces_along(fetch, side);
    const long even = common_divisor(count, left);
    return side + 1 == fetch->rank && even >= LEAST_ACROSS ? even : MIN(count, left);
}

/* The copiers form a smaller box, which is laid over this one again and again. All of an
 * invocation's pieces are then at fixed distances from its first. */
static void write_pieces(const Fetch *fetch, GPtrArray *into)
{
    const Writer *writer = fetch->tiler->writer;
    long sizes[MOST_SIDES];
    long used = 1;
    for (unsigned k = fetch->rank; k-- > 0; used *= sizes[k])
        sizes[k] = copiers_along(fetch, k, fetch->copiers / used);
    if (used < fetch->copiers)
        into = write_if(writer, into,
                        expr_binary(OP_LESS, expr_ref(fetch->copier), expr_number(used)));
    g_autoptr(GPtrArray) pieces = list_of(expr_unref);
    Expr *is_inside = NULL;
    long inside = used;
    for (unsigned k = 0; k < fetch->rank; k++) {
        const long count = pieces_along(fetch, k);
        g_autoptr(Expr) round = NULL;
        inside /= sizes[k];
        into = write_repeat(writer, into, "piece", (count + sizes[k] - 1) / sizes[k], &round);
        Expr *piece = index_sum(index_digit(expr_ref(fetch->copier), inside, sizes[k], used),
                                expr_times(round, sizes[k]));
        g_ptr_array_add(pieces, piece);
        if (count % sizes[k] != 0)
            is_inside = expr_join(OP_AND, is_inside,
                                  expr_binary(OP_LESS, expr_ref(piece), expr_number(count)));
    }
    write_piece(fetch, write_if(writer, into, is_inside), pieces);
}

/* The first piece must be aligned, and so must its neighbour along each other side. */
static Expr *alignment_test(const Fetch *fetch)
{
    g_autoptr(Expr) one = expr_number(1);
    Expr *addresses[MOST_SIDES];
    for (unsigned k = 0; k < fetch->rank; k++) {
        Expr *positions[MOST_SIDES] = {0};
        positions[fetch->sides[k]] = k + 1 < fetch->rank ? one : NULL;
        addresses[k] = expr_prefix(OP_ADDRESS, source_at(fetch, positions));
    }
    return call_of_list("pleach_is_aligned", addresses, fetch->rank);
}

void write_box_fetch(Tiler *tiler, GPtrArray *into, const Box *box, const Expr *slot,
                     const Expr *copier, long copiers)
{
    Fetch fetch = {tiler, box, slot, copier, copiers, .vector = 1};
    for (guint k = 0; k < box->index->len; k++)
        if (box->sides[k].size > 1)
            fetch.sides[fetch.rank++] = k;
    if (box->vector > 1 && tiler->writer->code->target.has_extras) {
        Fetch wide = fetch;
        GPtrArray *aligned = NULL;
        wide.vector = box->vector;
        write_choice(tiler->writer, into, alignment_test(&fetch), &aligned, &into);
        write_pieces(&wide, aligned);
    }
    write_pieces(&fetch, into);
}
