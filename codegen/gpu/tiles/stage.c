/* A staged loop runs in strips. While the group works on one in shared memory, the next are being
 * copied there, in the array's own layout and with padded rows. */
#include "codegen/gpu/tiles/registers.h"

#include "ir/affine.h"
#include "ir/fresh.h"
#include "ir/linear.h"
#include "tree/analysis/locality.h"

enum { VECTOR_BYTES = 16, MOST_UNROLLED = 1200 };

void staged_free(Staged *staged)
{
    g_ptr_array_unref(staged->index);
    isl_set_free(staged->needed);
    g_free(staged);
}

/* How many values a counter takes in one strip of one tile. */
static long span_of(const Tiling *tiling, unsigned counter, unsigned depth, long terms)
{
    for (unsigned axis = 0; axis < AXES; axis++)
        if (tiling->axes[axis].name && tiling->axes[axis].point == counter)
            return tiling->axes[axis].tile;
    return counter == depth ? terms : 1;
}

/* Each subscript may follow one counter, and the loop must be one of at most two such. */
static bool find_shape(const Tiling *tiling, Staged *staged, unsigned depth, long terms)
{
    for (guint k = 0; k < staged->index->len; k++) {
        unsigned followed = 0;
        for (unsigned counter = tiling->host; counter <= depth; counter++) {
            const long span = span_of(tiling, counter, depth, terms);
            long slope = 0;
            if (span == 1 || !expr_mentions(staged->index->pdata[k], EXPR_COUNTER, counter))
                continue;
            if (followed++ || staged->sizes[0] ||
                (staged->sizes[1] && staged->depths[1] == counter))
                return false;
            const bool is_contiguous =
                k + 1 == staged->index->len &&
                expr_slope(staged->index->pdata[k], EXPR_COUNTER, counter, &slope) && slope == 1 &&
                (!staged->array->strides || expr_is_number(staged->array->strides->pdata[k], 1));
            const long vector = VECTOR_BYTES / staged->array->element.bytes;
            *staged = (Staged){staged->array,
                               staged->index,
                               NULL,
                               {staged->depths[1], counter},
                               {staged->sizes[1], span},
                               is_contiguous && span % vector == 0 ? vector : 1,
                               NULL};
        }
    }
    return staged->sizes[1] &&
           (staged->depths[1] == depth || (staged->sizes[0] && staged->depths[0] == depth));
}

/* False if the kernel writes what the access reads. A vector may reach further, so there is none
 * where it writes the array at all. */
static bool stays_unchanged(const Tiling *tiling, const Member *member, const Access *access,
                            Staged *staged)
{
    g_autoptr(isl_set) read = member_elements(member, access);
    FOR_ITEMS (const Member, other, tiling->members)
        FOR_ITEMS (const Access, write, other->statement->accesses) {
            if (write->array != access->array || !write->writes)
                continue;
            if (!set_is_empty(isl_set_intersect(member_elements(other, write), copy(read))))
                return false;
            staged->vector = 1;
        }
    return true;
}

static bool is_same_staged(const Staged *first, const Staged *second)
{
    bool is_same = first->array == second->array;
    for (guint k = 0; is_same && k < first->index->len; k++)
        is_same = expr_equal(first->index->pdata[k], second->index->pdata[k]);
    return is_same;
}

static isl_set *needed_by(const Tiling *tiling, const Member *member, const Staged *staged)
{
    isl_set *needed = copy(member->where);
    for (unsigned axis = 0; axis < AXES; axis++) {
        const unsigned point = tiling->axes[axis].point;
        if (tiling->axes[axis].tile > 1 && point != staged->depths[1] &&
            !(staged->sizes[0] && point == staged->depths[0]))
            needed = without_counter(needed, point);
    }
    return needed;
}

GPtrArray *find_staged(Tiler *tiler, const Place *band, long terms)
{
    GPtrArray *all = list_of(staged_free);
    FOR_ITEMS (const Member, member, tiler->tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses) {
            const Type type = access->array->element;
            if (!member_is_below(member, band) || access->writes || !access->index ||
                access->array->is_local || !type_is_number(type) ||
                (type.bytes != 4 && type.bytes != 8) || !access_is_sure(member->statement, access))
                continue;
            Staged *staged = g_new0(Staged, 1);
            *staged = (Staged){.array = access->array, .index = member_index(member, access)};
            if (!find_shape(tiler->tiling, staged, band->depth, terms) ||
                !stays_unchanged(tiler->tiling, member, access, staged)) {
                staged_free(staged);
                continue;
            }
            staged->needed = needed_by(tiler->tiling, member, staged);
            guint like = 0;
            while (like < all->len && !is_same_staged(all->pdata[like], staged))
                like++;
            g_ptr_array_add(all, staged);
            Staged *first = all->pdata[like];
            if (first != staged) {
                first->needed =
                    isl_set_coalesce(isl_set_union(first->needed, copy(staged->needed)));
                g_ptr_array_remove_index(all, all->len - 1);
            }
            g_hash_table_insert(tiler->stagers, use_key(member, access), first);
        }
    return all;
}

static Expr *origin_along(const Tiler *tiler, unsigned counter, const Expr *start)
{
    for (unsigned axis = 0; axis < AXES; axis++)
        if (tiler->tiling->axes[axis].name && tiler->tiling->axes[axis].point == counter)
            return expr_name(axis_parameter(GPU_GROUP, axis));
    return expr_ref(start);
}

Expr *staged_place(const Tiler *tiler, const Staged *staged)
{
    Expr *offsets[2] = {0};
    for (size_t k = 0; k < G_N_ELEMENTS(offsets); k++) {
        const unsigned counter = staged->depths[k];
        if (staged->sizes[k] && counter == tiler->staged_depth)
            offsets[k] = expr_ref(tiler->term);
        else if (staged->sizes[k])
            offsets[k] = index_sum(expr_ref(tiler->writer->symbols[counter]),
                                   index_times(origin_along(tiler, counter, NULL), -1));
    }
    return element_with(staged->buffer, expr_ref(tiler->slot), offsets[0], offsets[1]);
}

/* The rows that a warp reads at once must start in different banks. */
static long pitch_of(const Tiler *tiler, const Staged *staged)
{
    const long vector = VECTOR_BYTES / staged->array->element.bytes;
    const long vectors = (staged->sizes[1] + vector - 1) / vector;
    if (staged->sizes[0] && tiler->tiling->tensor.kind)
        return (staged->sizes[1] + 7) / 8 * 8 + 4;
    return vector *
           (staged->sizes[0] && staged->depths[1] == tiler->staged_depth ? vectors | 1 : vectors);
}

/* One strip on its way to one stage. */
typedef struct {
    Tiler *tiler;
    const Staged *staged;
    const Expr *start, *slot;
    const Expr *copier; /* This invocation's number among those that copy. */
    long copiers;
} Fetch;

static Expr *source_at(const Fetch *fetch, const Expr *row, const Expr *column)
{
    const Staged *staged = fetch->staged;
    const Expr *const offsets[] = {row, column};
    for (size_t k = 0; k < G_N_ELEMENTS(offsets); k++)
        if (staged->sizes[k])
            writer_set(fetch->tiler->writer, staged->depths[k],
                       index_sum(origin_along(fetch->tiler, staged->depths[k], fetch->start),
                                 expr_ref(offsets[k])));
    return writer_element(fetch->tiler->writer, staged->array, staged->index);
}

/* The vectors that have a needed element. The device's buffers have room for whole ones. */
static Expr *vector_test(const Fetch *fetch, long vector)
{
    const char *const *name = counter_names() + fetch->staged->depths[1];
    g_autofree char *text = g_strdup_printf("{ [x] -> [y] : x - %ld < y <= x }", vector);
    isl_set *columns = set_unbind(copy(fetch->staged->needed), name, 1);
    isl_map *starts = isl_map_read_from_str(isl_set_get_ctx(columns), text);
    g_autoptr(isl_set) known =
        isl_set_intersect(copy(fetch->tiler->busy), copy(fetch->tiler->writer->tile));
    return counters_test(fetch->tiler->writer,
                         isl_set_params(set_bind(isl_set_apply(columns, starts), name, 1)), known);
}

static void write_copies(const Fetch *fetch, GPtrArray *into, long vector)
{
    const Writer *writer = fetch->tiler->writer;
    const Staged *staged = fetch->staged;
    const long width = staged->sizes[1] / vector;
    const long count = MAX(staged->sizes[0], 1) * width;
    const long rounds = (count + fetch->copiers - 1) / fetch->copiers;
    g_autoptr(Expr) round = NULL;
    into = write_repeat(writer, into, "piece", rounds, &round);
    g_autoptr(Expr) number = index_sum(expr_ref(fetch->copier), expr_times(round, fetch->copiers));
    if (count % fetch->copiers != 0)
        into = write_if(writer, into, expr_binary(OP_LESS, expr_ref(number), expr_number(count)));
    /* Where the copiers take whole rows, each keeps its column. */
    const bool is_regular = fetch->copiers % width == 0;
    g_autoptr(Expr) row = is_regular ? index_sum(index_digit(expr_ref(fetch->copier), width,
                                                             LONG_MAX / width, fetch->copiers),
                                                 expr_times(round, fetch->copiers / width))
                                     : index_digit(expr_ref(number), width, count, count);
    g_autoptr(Expr) column = index_times(index_digit(expr_ref(is_regular ? fetch->copier : number),
                                                     1, width, is_regular ? fetch->copiers : count),
                                         vector);
    Expr *source = source_at(fetch, row, column);
    Expr *target = element_with(staged->buffer, expr_ref(fetch->slot),
                                staged->sizes[0] ? expr_ref(row) : NULL, expr_ref(column));
    g_autoptr(Expr) test = vector_test(fetch, vector);
    into = write_if(writer, into, writer_value(writer, test));
    if (writer->code->target.has_extras)
        write_store(writer, into, NULL,
                    CALL("pleach_fetch", expr_prefix(OP_ADDRESS, target),
                         expr_prefix(OP_ADDRESS, source),
                         expr_number(vector * staged->array->element.bytes)));
    else
        write_store(writer, into, target, source);
}

static void write_fetch(const Fetch *fetch, GPtrArray *into)
{
    const Writer *writer = fetch->tiler->writer;
    if (fetch->staged->vector == 1 || !writer->code->target.has_extras) {
        write_copies(fetch, into, 1);
        return;
    }
    g_autoptr(Expr) zero = expr_number(0);
    g_autoptr(Expr) one = expr_number(1);
    Expr *first = expr_prefix(OP_ADDRESS, source_at(fetch, zero, zero));
    Expr *second = expr_prefix(OP_ADDRESS, source_at(fetch, one, zero));
    GPtrArray *aligned = NULL;
    GPtrArray *other = NULL;
    write_choice(writer, into, CALL("pleach_is_aligned", first, second), &aligned, &other);
    write_copies(fetch, aligned, fetch->staged->vector);
    write_copies(fetch, other, 1);
}

typedef struct {
    Tiler *tiler;
    const Place *band;
    const GPtrArray *staged;
    long terms, stages;
    const Expr *first, *last; /* The numbers of the first strip and the last. */
} Pipeline;

static Expr *slot_of(const Pipeline *pipeline, const Expr *strip)
{
    return index_digit(index_sum(expr_ref(strip), expr_times(pipeline->first, -1)), 1,
                       pipeline->stages, LONG_MAX);
}

static void write_call(const Writer *writer, GPtrArray *into, const char *function)
{
    if (writer->code->target.has_extras)
        write_store(writer, into, NULL, call_of_list(function, NULL, 0));
}

static void write_fetches(const Pipeline *pipeline, GPtrArray *into, const Expr *strip)
{
    Tiler *tiler = pipeline->tiler;
    const Tiling *tiling = tiler->tiling;
    const long copiers = tiling->loaders.kind ? tiling->loaders.values[0] : tiling->invocations;
    g_autoptr(Expr) copier =
        index_sum(expr_grid(GRID_INVOCATION, 0), expr_number(copiers - tiling->invocations));
    Expr *test = expr_join(
        OP_AND,
        pipeline->stages > 1 ? expr_binary(OP_LESS_EQUAL, expr_ref(strip), expr_ref(pipeline->last))
                             : NULL,
        tiling->loaders.kind ? expr_binary(OP_GREATER_EQUAL, expr_ref(copier), expr_number(0))
                             : NULL);
    GPtrArray *body = write_if(tiler->writer, into, test);
    g_autoptr(Expr) start = expr_times(strip, pipeline->terms);
    g_autoptr(Expr) slot =
        write_constant(tiler->writer, body, "filled", INT_TYPE, slot_of(pipeline, strip));
    for (unsigned axis = 0; axis < AXES; axis++)
        if (tiling->axes[axis].name)
            tiler_aim(tiler, axis, expr_number(0));
    FOR_EACH (const Staged, staged, pipeline->staged)
        write_fetch(&(Fetch){tiler, staged, start, slot, copier, copiers}, body);
    write_call(tiler->writer, into, "pleach_commit");
}

static void write_terms(const Pipeline *pipeline, GPtrArray *into, const Expr *start,
                        isl_set *known, const Expr *first, const Expr *last)
{
    Tiler *tiler = pipeline->tiler;
    const long points = tiler->counts[0] * tiler->counts[1] * tiler->counts[2];
    const bool is_guarded = first;
    long unrolling = is_guarded ? MAX(16 / points, 1) : pipeline->terms;
    while (unrolling % 2 == 0 && unrolling * points > MOST_UNROLLED)
        unrolling /= 2;
    g_autoptr(Expr) term = NULL;
    g_autoptr(Expr) back = expr_times(start, -1);
    Expr *low = expr_number(0);
    Expr *high = expr_number(pipeline->terms - 1);
    if (is_guarded) {
        low =
            expr_binary(OP_MAX, low, index_sum(writer_value(tiler->writer, first), expr_ref(back)));
        high =
            expr_binary(OP_MIN, high, index_sum(writer_value(tiler->writer, last), expr_ref(back)));
    }
    into = write_loop(tiler->writer, into, node_loop(pipeline->band->node, 0)->name, low, high,
                      (unsigned)unrolling, &term);
    tiler->term = term;
    writer_set(tiler->writer, tiler->staged_depth, index_sum(expr_ref(start), expr_ref(term)));
    write_work(tiler, into, pipeline->band, known, is_guarded);
}

static bool write_strip(const Pipeline *pipeline, GPtrArray *into, const Expr *strip,
                        const Expr *first, const Expr *last, GError **error)
{
    Tiler *tiler = pipeline->tiler;
    Writer *writer = tiler->writer;
    const unsigned depth = tiler->staged_depth;
    g_autoptr(Expr) start = expr_times(strip, pipeline->terms);
    g_autoptr(Expr) slot =
        write_constant(writer, into, "stage", INT_TYPE, slot_of(pipeline, strip));
    tiler->slot = slot;
    /* No loop is inside this one, so the next counter can stand for the start of the strip. */
    writer_set(writer, depth + 1, expr_ref(start));
    g_autoptr(isl_set) whole =
        counters_between(writer, depth, counter_at(depth + 1),
                         index_sum(counter_at(depth + 1), expr_number(pipeline->terms - 1)));
    g_autoptr(isl_set) reached = counters_between(writer, depth, expr_ref(first), expr_ref(last));
    GPtrArray *guarded = NULL;
    GPtrArray *full = NULL;
    write_choice(writer, into, guards_matter(tiler, pipeline->band, whole, depth), &guarded, &full);
    write_terms(pipeline, guarded, start, reached, first, last);
    if (tiler->tiling->tensor.kind)
        return write_tensor_strip(tiler, full, pipeline->band, start, pipeline->terms, error);
    write_terms(pipeline, full, start, whole, NULL, NULL);
    return true;
}

static Expr *strip_of(const Writer *writer, const Expr *value, long terms)
{
    Expr *own = writer_value(writer, value);
    if (own->kind != EXPR_NUMBER || own->number < 0)
        return expr_binary(OP_FLOOR_DIVIDE, own, expr_number(terms));
    return index_digit(own, terms, LONG_MAX / terms, LONG_MAX);
}

/* The loop starts early, so that its first rounds only fill the stages. */
static bool write_pipeline(const Pipeline *pipeline, GPtrArray *into, const Expr *first,
                           const Expr *last, GError **error)
{
    const Writer *writer = pipeline->tiler->writer;
    const long ahead = pipeline->stages - 1;
    g_autoptr(Expr) strip = NULL;
    g_autofree char *await = g_strdup_printf("pleach_await<%ld>", MAX(ahead - 1, 0));
    GPtrArray *body = write_loop(
        writer, into, identifier_from(node_loop(pipeline->band->node, 0)->name, "_strip"),
        expr_plus(pipeline->first, -ahead), expr_ref(pipeline->last), 1, &strip);
    g_autoptr(Expr) fetched = expr_plus(strip, ahead);
    if (!ahead)
        write_fetches(pipeline, body, fetched);
    write_call(writer, body, await);
    write_barrier(writer, body);
    if (ahead)
        write_fetches(pipeline, body, fetched);
    Expr *works = expr_join(
        OP_AND,
        ahead ? expr_binary(OP_GREATER_EQUAL, expr_ref(strip), expr_ref(pipeline->first)) : NULL,
        expr_ref(pipeline->tiler->is_worker));
    const bool is_written =
        write_strip(pipeline, write_if(writer, body, works), strip, first, last, error);
    write_barrier(writer, ahead ? into : body);
    return is_written;
}

bool write_staged_loop(Tiler *tiler, GPtrArray *into, const Place *band, Technique stage,
                       const Expr *first, const Expr *last, GError **error)
{
    const Writer *writer = tiler->writer;
    const long terms = stage.values[0];
    g_autoptr(GPtrArray) all = find_staged(tiler, band, terms);
    if (all->len == 0)
        return fail(error,
                    "the loop %s reads nothing that can be staged: that takes an array which "
                    "the kernel does not change there, with subscripts that follow one loop each",
                    node_loop(band->node, 0)->name);
    tiler->staged_depth = band->depth;
    FOR_EACH (Staged, staged, all)
        staged->buffer =
            write_shared(writer, into, staged->array, "_stage",
                         (long[AXES]){stage.values[1], staged->sizes[0], pitch_of(tiler, staged)});
    g_autoptr(Expr) low =
        write_constant(writer, into, "first_strip", INT_TYPE, strip_of(writer, first, terms));
    g_autoptr(Expr) high =
        write_constant(writer, into, "last_strip", INT_TYPE, strip_of(writer, last, terms));
    g_autoptr(isl_set) outer = copy(tiler->busy);
    for (unsigned depth = band->depth; low->kind == EXPR_NUMBER && depth <= band->depth + 1;
         depth++)
        tiler->busy = isl_set_intersect(
            tiler->busy, counters_where(writer, expr_binary(OP_GREATER_EQUAL, counter_at(depth),
                                                            expr_times(low, terms))));
    const bool is_written = write_pipeline(
        &(Pipeline){tiler, band, all, terms, stage.values[1], low, high}, into, first, last, error);
    g_hash_table_remove_all(tiler->stagers);
    isl_set_free(tiler->busy);
    tiler->busy = g_steal_pointer(&outer);
    return is_written;
}
