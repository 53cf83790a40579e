/* While a group works on one strip of a staged loop, the next are on their way to shared memory. */
#include "codegen/gpu/tiles/stage.h"

#include "ir/affine.h"
#include "ir/fresh.h"
#include "ir/linear.h"

/* The instances of an invocation in one unrolled body, and the iterations of the loops inside. */
enum { MOST_UNROLLED = 1200, MOST_INSIDE = 256 };

void strip_clear(Strip *strip)
{
    g_ptr_array_unref(strip->boxes);
    g_ptr_array_unref(strip->carried);
    g_hash_table_unref(strip->boxed);
    g_hash_table_unref(strip->cells);
}

static long inner_iterations(const Strip *strip)
{
    long count = 1;
    for (unsigned depth = strip->depth + 1; depth < strip->end && count <= MOST_INSIDE; depth++)
        count *= strip->spans[depth];
    return count;
}

static bool find_inner_loops(Strip *strip, const Tiler *tiler)
{
    const Place *leaf = NULL;
    FOR_ITEMS (const Member, member, tiler->tiling->members) {
        if (!member_is_below(member, strip->band))
            continue;
        leaf = leaf ? leaf : member->leaf;
        if (member->leaf->depth != leaf->depth ||
            place_common(leaf, member->leaf)->depth != leaf->depth)
            return false;
        strip->end = leaf->depth;
    }
    for (unsigned depth = strip->depth + 1; depth < strip->end; depth++) {
        g_autoptr(isl_set) values = tiler_loop_values(tiler, strip->band, depth);
        g_autoptr(isl_set) own = set_unbind(copy(values), counter_names() + depth, 1);
        long last = 0;
        if (!value_as_long(set_least(copy(own), 0), &strip->firsts[depth]) ||
            !value_as_long(set_greatest(copy(own), 0), &last) ||
            labs(last) + labs(strip->firsts[depth]) > INT16_MAX)
            return false;
        strip->spans[depth] = last - strip->firsts[depth] + 1;
    }
    return inner_iterations(strip) <= MOST_INSIDE &&
           strip_subscript(strip, MOST_SIDES) < COUNTER_COUNT;
}

bool strip_init(Strip *strip, const Tiler *tiler, const Place *band, GError **error)
{
    const Technique stage = technique_above(band, TECHNIQUE_STAGE);
    *strip = (Strip){.band = band,
                     .depth = band->depth,
                     .end = band->depth + 1,
                     .terms = stage.values[0],
                     .stages = stage.values[1],
                     .transposes = technique_above(band, TECHNIQUE_TRANSPOSE).kind,
                     .boxes = list_of(box_free),
                     .carried = list_of(carried_free),
                     .boxed = pointer_table(NULL),
                     .cells = pointer_table(NULL)};
    if (strip->terms < 2)
        return fail(error, "a stage has at least two terms");
    if (!find_inner_loops(strip, tiler))
        return fail(error,
                    "the loops inside a staged one must be one nest around all its statements, "
                    "with at most %d iterations at any sizes",
                    MOST_INSIDE);
    strip->spans[strip->depth] = strip->terms;
    for (unsigned axis = 0; axis < AXES; axis++)
        if (tiler->tiling->axes[axis].name)
            strip->spans[tiler->tiling->axes[axis].point] = tiler->tiling->axes[axis].tile;
    find_boxes(tiler, strip);
    return true;
}

typedef struct {
    Tiler *tiler;
    const Expr *first, *last;             /* The loop's bounds, over the counters. */
    const Expr *first_strip, *last_strip; /* Their numbers. */
} Pipeline;

/* Turns to a strip, and gives its stage. */
static Expr *write_slot(const Pipeline *pipeline, GPtrArray *into, const char *stem,
                        const Expr *number)
{
    Writer *writer = pipeline->tiler->writer;
    const Strip *strip = pipeline->tiler->strip;
    writer_set(writer, strip->end, expr_times(number, strip->terms));
    return write_constant(
        writer, into, stem, INT_TYPE,
        index_digit(index_sum(expr_ref(number), expr_times(pipeline->first_strip, -1)), 1,
                    strip->stages, LONG_MAX));
}

static void write_fetches(const Pipeline *pipeline, GPtrArray *into, const Expr *number)
{
    Tiler *tiler = pipeline->tiler;
    const Tiling *tiling = tiler->tiling;
    const long copiers = tiling->loaders.kind ? tiling->loaders.values[0] : tiling->invocations;
    g_autoptr(Expr) copier =
        index_sum(expr_grid(GRID_INVOCATION, 0), expr_number(copiers - tiling->invocations));
    Expr *test = expr_join(
        OP_AND,
        tiler->strip->stages > 1
            ? expr_binary(OP_LESS_EQUAL, expr_ref(number), expr_ref(pipeline->last_strip))
            : NULL,
        tiling->loaders.kind ? expr_binary(OP_GREATER_EQUAL, expr_ref(copier), expr_number(0))
                             : NULL);
    GPtrArray *body = write_if(tiler->writer, into, test);
    g_autoptr(Expr) slot = write_slot(pipeline, body, "filled", number);
    FOR_EACH (const Box, box, tiler->strip->boxes)
        write_box_fetch(tiler, body, box, slot, copier, copiers);
    write_commit(tiler->writer, into);
}

/* A strip that may not be full runs only the values that the loop has. */
static void write_terms(const Pipeline *pipeline, GPtrArray *into, isl_set *known, bool is_full)
{
    Tiler *tiler = pipeline->tiler;
    Writer *writer = tiler->writer;
    const Strip *strip = tiler->strip;
    const long instances = tiler_point_count(tiler) * inner_iterations(strip);
    long unrolling = is_full ? strip->terms : MAX(16 / instances, 1);
    while (unrolling % 2 == 0 && unrolling * instances > MOST_UNROLLED)
        unrolling /= 2;
    g_autoptr(Expr) back = expr_times(writer->symbols[strip->end], -1);
    Expr *low = expr_number(0);
    Expr *high = expr_number(strip->terms - 1);
    if (!is_full) {
        low = expr_binary(OP_MAX, low,
                          index_sum(writer_value(writer, pipeline->first), expr_ref(back)));
        high = expr_binary(OP_MIN, high,
                           index_sum(writer_value(writer, pipeline->last), expr_ref(back)));
    }
    Expr *term = NULL;
    into = write_loop(writer, into, node_loop(strip->band->node, 0)->name, low, high,
                      (unsigned)unrolling, &term);
    writer_set(writer, strip->depth, index_sum(expr_ref(writer->symbols[strip->end]), term));
    for (unsigned depth = strip->depth + 1; depth < strip->end; depth++) {
        into = write_repeat(writer, into, "tap", strip->spans[depth], &term);
        writer_set(writer, depth, index_sum(term, expr_number(strip->firsts[depth])));
    }
    write_work(tiler, into, strip->band, known, !is_full);
}

static isl_set *with_inner_values(const Tiler *tiler, TAKE isl_set *values)
{
    const Strip *strip = tiler->strip;
    for (unsigned depth = strip->depth + 1; depth < strip->end; depth++)
        values = isl_set_intersect(
            values, counters_between(tiler->writer, depth, expr_number(strip->firsts[depth]),
                                     expr_number(strip->firsts[depth] + strip->spans[depth] - 1)));
    return values;
}

/* The values of the counters in the strips that run, be they the loop's or not. */
static isl_set *whole_strips(const Pipeline *pipeline)
{
    const Writer *writer = pipeline->tiler->writer;
    const Strip *strip = pipeline->tiler->strip;
    g_autoptr(Expr) start = counter_at(strip->end);
    isl_set *starts = isl_set_intersect(
        counters_between(writer, strip->end, expr_plus(pipeline->first, 1 - strip->terms),
                         expr_ref(pipeline->last)),
        counters_where(writer, expr_binary(OP_EQUAL,
                                           expr_binary(OP_REMAINDER, expr_ref(start),
                                                       expr_number(strip->terms)),
                                           expr_number(0))));
    return with_inner_values(
        pipeline->tiler,
        isl_set_intersect(starts, counters_between(writer, strip->depth, expr_ref(start),
                                                   expr_plus(start, strip->terms - 1))));
}

static bool write_strip(const Pipeline *pipeline, GPtrArray *into, const Expr *number,
                        GError **error)
{
    Tiler *tiler = pipeline->tiler;
    Writer *writer = tiler->writer;
    Strip *strip = tiler->strip;
    g_autoptr(Expr) slot = write_slot(pipeline, into, "stage", number);
    strip->slot = slot;
    g_autoptr(isl_set) whole = whole_strips(pipeline);
    g_autoptr(isl_set) reached =
        with_inner_values(tiler, counters_between(writer, strip->depth, expr_ref(pipeline->first),
                                                  expr_ref(pipeline->last)));
    GPtrArray *guarded = NULL;
    GPtrArray *full = NULL;
    write_choice(writer, into, guards_matter(tiler, strip->band, whole, strip->depth, strip->end),
                 &guarded, &full);
    write_terms(pipeline, guarded, reached, false);
    if (tiler->tiling->tensor.kind)
        return write_tensor_strip(tiler, full, error);
    write_terms(pipeline, full, whole, true);
    return true;
}

static Expr *strip_of(const Writer *writer, const Expr *value, long terms)
{
    Expr *own = writer_value(writer, value);
    if (own->kind != EXPR_NUMBER || own->number < 0)
        return expr_binary(OP_FLOOR_DIVIDE, own, expr_number(terms));
    return index_digit(own, terms, LONG_MAX / terms, LONG_MAX);
}

static bool has_one_strip(const Tiler *tiler, const Expr *first, const Expr *last)
{
    const long terms = tiler->strip->terms;
    isl_set *several = counters_where(
        tiler->writer,
        expr_binary(OP_LESS, expr_binary(OP_FLOOR_DIVIDE, expr_ref(first), expr_number(terms)),
                    expr_binary(OP_FLOOR_DIVIDE, expr_ref(last), expr_number(terms))));
    return set_is_empty(isl_set_intersect(several, copy(tiler->writer->context)));
}

/* The loop starts early, so that its first rounds only fill the stages. */
static bool write_pipeline(const Pipeline *pipeline, GPtrArray *into, GError **error)
{
    const Writer *writer = pipeline->tiler->writer;
    const Strip *strip = pipeline->tiler->strip;
    const long ahead = strip->stages - 1;
    g_autoptr(Expr) number = NULL;
    GPtrArray *body = into;
    if (!ahead && has_one_strip(pipeline->tiler, pipeline->first, pipeline->last))
        number = expr_ref(pipeline->first_strip);
    else
        body = write_loop(
            writer, into, identifier_from(node_loop(strip->band->node, 0)->name, "_strip"),
            expr_plus(pipeline->first_strip, -ahead), expr_ref(pipeline->last_strip), 1, &number);
    g_autoptr(Expr) fetched = expr_plus(number, ahead);
    if (!ahead)
        write_fetches(pipeline, body, fetched);
    write_arrival(writer, body, MAX(ahead - 1, 0));
    if (ahead)
        write_fetches(pipeline, body, fetched);
    Expr *works = expr_join(
        OP_AND,
        ahead ? expr_binary(OP_GREATER_EQUAL, expr_ref(number), expr_ref(pipeline->first_strip))
              : NULL,
        expr_ref(pipeline->tiler->is_worker));
    const bool is_written = write_strip(pipeline, write_if(writer, body, works), number, error);
    write_barrier(writer, ahead ? into : body);
    return is_written;
}

/* Other invocations copy what one has stored before the loop. */
static bool copies_own_results(const Tiler *tiler)
{
    FOR_EACH (const Box, box, tiler->strip->boxes)
        FOR_ITEMS (const Member, member, tiler->tiling->members)
            FOR_ITEMS (const Access, access, member->statement->accesses)
                if (access->writes && access->array == box->array &&
                    !g_hash_table_contains(tiler->holders, use_key(member, access)))
                    return true;
    return false;
}

static bool write_strips(Tiler *tiler, GPtrArray *into, const Expr *first, const Expr *last,
                         GError **error)
{
    const Writer *writer = tiler->writer;
    const Strip *strip = tiler->strip;
    write_carried(tiler, into, first, last);
    if (strip->boxes->len + strip->carried->len == 0)
        return fail(error,
                    "the loop %s reads nothing that can be staged: that takes an array with affine "
                    "subscripts that follow the loop, whose elements it has not just written",
                    node_loop(strip->band->node, 0)->name);
    FOR_EACH (Box, box, strip->boxes)
        write_box_buffer(tiler, into, box);
    if (copies_own_results(tiler))
        write_barrier(writer, into);
    g_autoptr(Expr) low = write_constant(writer, into, "first_strip", INT_TYPE,
                                         strip_of(writer, first, strip->terms));
    g_autoptr(Expr) high =
        write_constant(writer, into, "last_strip", INT_TYPE, strip_of(writer, last, strip->terms));
    const Pipeline pipeline = {tiler, first, last, low, high};
    isl_set *starts = whole_strips(&pipeline);
    for (unsigned depth = strip->depth; depth < strip->end; depth++)
        starts = without_counter(starts, depth);
    tiler->busy = isl_set_intersect(tiler->busy, starts);
    return write_pipeline(&pipeline, into, error);
}

bool write_staged_loop(Tiler *tiler, GPtrArray *into, const Place *band, const Expr *first,
                       const Expr *last, GError **error)
{
    g_auto(Strip) strip;
    if (!strip_init(&strip, tiler, band, error))
        return false;
    isl_set *outer = copy(tiler->busy);
    tiler->has_taps |= strip.end > strip.depth + 1;
    tiler->strip = &strip;
    const bool is_written = write_strips(tiler, into, first, last, error);
    tiler->strip = NULL;
    isl_set_free(tiler->busy);
    tiler->busy = outer;
    return is_written;
}
