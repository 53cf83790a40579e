/* A split loop is shared by several invocations for each point. Each takes every so many values
 * into partial results, and the point's own invocation combines those in a fixed order. */
#include "codegen/gpu/tiles/registers.h"

#include "ir/linear.h"

typedef struct {
    const Held *held;
    Operator op;
    Object *parts;
} Partial;

static bool add_partial(const Tiler *tiler, GArray *partials, const Member *member,
                        const Access *access)
{
    const Held *held = g_hash_table_lookup(tiler->holders, use_key(member, access));
    const bool is_free =
        access->is_exact_reduction ||
        names_contain(place_tree(member->leaf)->reassociated, access->array->spelling);
    if (!held || !access->combiner || access->keeps_order || !is_free)
        return !held && !access->writes;
    FOR_ITEMS (const Partial, known, partials)
        if (known->held == held)
            return known->op == access->combiner;
    g_array_append_val(partials, ((Partial){held, access->combiner, NULL}));
    return true;
}

static Expr *value_of(const Partial *partial)
{
    return element_with(partial->held->registers, NULL, NULL, NULL);
}

static Expr *start_of(const Partial *partial, const Expr *worker)
{
    if (!reduction_repeats(partial->op))
        return expr_number(partial->op == OP_MULTIPLY);
    return element_with(partial->parts, expr_ref(worker), NULL, NULL);
}

bool write_split_loop(Tiler *tiler, GPtrArray *into, const Place *band, const Expr *first,
                      const Expr *last, GError **error)
{
    Writer *writer = tiler->writer;
    const long workers = tiler->tiling->workers;
    const long invocations = tiler->tiling->invocations;
    const long ways = invocations / workers;
    g_autoptr(GArray) partials = array_of(sizeof(Partial), NULL);
    FOR_ITEMS (const Member, member, tiler->tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (member_is_below(member, band) && !add_partial(tiler, partials, member, access))
                return fail(error,
                            "%s does more with %s than to accumulate in an order that is free",
                            member->statement->tuple->name, access->array->spelling);
    if (tiler_point_count(tiler) > 1 || ways < 2 || tiler->tiling->loaders.kind)
        return fail(
            error,
            "a split loop needs at least two ways, one point for each invocation, and no loaders");
    g_autoptr(Expr) number = expr_grid(GRID_INVOCATION, 0);
    g_autoptr(Expr) worker = index_digit(expr_ref(number), 1, workers, invocations);
    FOR_ITEMS (Partial, partial, partials) {
        partial->parts =
            write_shared(writer, into, partial->held->array, "_parts", (long[AXES]){invocations});
        write_store(writer, write_if(writer, into, expr_ref(tiler->is_worker)),
                    element_with(partial->parts, expr_ref(number), NULL, NULL), value_of(partial));
    }
    write_barrier(writer, into);
    g_autoptr(Expr) helps = expr_binary(OP_GREATER_EQUAL, expr_ref(number), expr_number(workers));
    FOR_ITEMS (const Partial, partial, partials)
        write_store(writer, write_if(writer, into, expr_ref(helps)), value_of(partial),
                    start_of(partial, worker));
    Expr *counter = NULL;
    GPtrArray *body =
        write_strided_loop(writer, into, node_loop(band->node, 0)->name,
                           index_sum(writer_value(writer, first),
                                     index_digit(expr_ref(number), workers, ways, invocations)),
                           writer_value(writer, last), expr_number(ways), 8, &counter);
    writer_set(writer, band->depth, counter);
    g_autoptr(isl_set) range =
        counters_between(writer, band->depth, expr_ref(first), expr_ref(last));
    write_work(tiler, body, band, range, true);
    FOR_ITEMS (const Partial, partial, partials)
        write_store(writer, write_if(writer, into, expr_ref(helps)),
                    element_with(partial->parts, expr_ref(number), NULL, NULL), value_of(partial));
    write_barrier(writer, into);
    g_autoptr(Expr) way = NULL;
    body = write_loop(writer, write_if(writer, into, expr_ref(tiler->is_worker)), "way",
                      expr_number(1), expr_number(ways - 1), 8, &way);
    FOR_ITEMS (const Partial, partial, partials)
        write_store(
            writer, body, value_of(partial),
            reduction_step(partial->op, value_of(partial),
                           element_with(partial->parts,
                                        index_sum(expr_times(way, workers), expr_ref(number)), NULL,
                                        NULL)));
    write_barrier(writer, into);
    return true;
}
