/* The loops of a tile's points move inside all of an invocation's other loops, and are unrolled. */
#include "codegen/gpu/tiles/stage.h"

#include "ir/fresh.h"
#include "ir/linear.h"

enum { MOST_REGISTERS = 256 };

static void tiler_clear(Tiler *tiler)
{
    g_ptr_array_unref(tiler->held);
    g_hash_table_unref(tiler->holders);
    for (unsigned axis = 0; axis < AXES; axis++) {
        expr_unref(tiler->own[axis]);
        expr_unref(tiler->current[axis]);
    }
    expr_unref(tiler->is_worker);
    isl_set_free(tiler->busy);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tiler, tiler_clear)

static Expr *register_of(const Tiler *tiler, const Held *held)
{
    Expr *subscripts[AXES] = {0};
    for (unsigned axis = 0; axis < AXES; axis++)
        if (tiler->counts[axis] > 1)
            subscripts[axis] = expr_ref(tiler->current[axis]);
    return element_with(held->registers, subscripts[2], subscripts[1], subscripts[0]);
}

Expr *tiler_place_of(const Member *member, const Access *access, void *data)
{
    const Tiler *tiler = data;
    const Held *held = g_hash_table_lookup(tiler->holders, use_key(member, access));
    if (held || !tiler->strip)
        return held ? register_of(tiler, held) : NULL;
    const Expr *cell = g_hash_table_lookup(tiler->strip->cells, use_key(member, access));
    if (cell || access->writes)
        return expr_ref(cell);
    return boxed_place(tiler, member, access);
}

void tiler_aim(Tiler *tiler, unsigned axis, TAKE Expr *offset)
{
    writer_set(tiler->writer, tiler->tiling->axes[axis].point,
               index_sum(expr_name(axis_parameter(GPU_GROUP, axis)), offset));
}

/* Opens the loops over an invocation's points. */
static GPtrArray *write_points(Tiler *tiler, GPtrArray *into)
{
    for (unsigned axis = AXES; axis-- > 0;) {
        const char *name = tiler->tiling->axes[axis].name;
        if (!name)
            continue;
        const long count = tiler->counts[axis];
        const long run = tiler->runs[axis];
        expr_unref(tiler->current[axis]);
        into = write_repeat(tiler->writer, into, identifier_from(name, "r"), count,
                            &tiler->current[axis]);
        const Expr *number = tiler->current[axis];
        tiler_aim(tiler, axis,
                  index_sum(index_sum(expr_ref(tiler->own[axis]),
                                      index_times(index_digit(expr_ref(number), run, count, count),
                                                  tiler->gaps[axis])),
                            index_digit(expr_ref(number), 1, run, count)));
    }
    return into;
}

static Expr *guard_of(const Tiler *tiler, isl_set *values, TAKE isl_set *known)
{
    g_autoptr(isl_set) context = isl_set_intersect(known, copy(tiler->writer->tile));
    g_autoptr(Expr) test = counters_test(tiler->writer, copy(values), context);
    return writer_value(tiler->writer, test);
}

GPtrArray *write_guarded_points(Tiler *tiler, GPtrArray *into, isl_set *points)
{
    into = write_points(tiler, write_if(tiler->writer, into, expr_ref(tiler->is_worker)));
    return write_if(tiler->writer, into, guard_of(tiler, points, copy(tiler->busy)));
}

/* Whether a statement touches only registers and shared memory, and so can run at any point. */
static bool is_harmless(const Tiler *tiler, const Member *member)
{
    FOR_ITEMS (const Access, access, member->statement->accesses) {
        const bool is_staged =
            tiler->strip && g_hash_table_contains(tiler->strip->boxed, use_key(member, access));
        if (!g_hash_table_contains(tiler->holders, use_key(member, access)) &&
            (access->writes || !(is_staged || access->array->rank == 0)))
            return false;
    }
    return can_run_on_anything(member->statement);
}

/* The points at which a statement must be right. At the others it computes what nobody stores. */
static isl_set *demanded(const Tiler *tiler, const Member *member)
{
    if (!is_harmless(tiler, member))
        return isl_set_universe(isl_set_get_space(member->where));
    isl_set *points = isl_set_empty(isl_set_get_space(member->where));
    FOR_ITEMS (const Access, access, member->statement->accesses) {
        const Held *held = g_hash_table_lookup(tiler->holders, use_key(member, access));
        if (held && access->writes)
            points = isl_set_union(points, copy(held->live));
    }
    return points;
}

Expr *guards_matter(const Tiler *tiler, const Place *place, isl_set *range, unsigned depth,
                    unsigned end)
{
    isl_set *failing = isl_set_empty(isl_set_get_space(range));
    FOR_ITEMS (const Member, member, tiler->tiling->members) {
        if (!member_is_below(member, place))
            continue;
        isl_set *reached = isl_set_intersect(
            isl_set_intersect(demanded(tiler, member), copy(range)),
            isl_set_intersect(copy(tiler->writer->tile), copy(tiler->writer->context)));
        failing = isl_set_union(failing, isl_set_subtract(reached, copy(member->where)));
    }
    for (; depth < end; depth++)
        failing = without_counter(failing, depth);
    failing = isl_set_remove_divs(without_points(tiler->tiling, failing));
    g_autoptr(Expr) test = counters_test(tiler->writer, failing, tiler->busy);
    return writer_value(tiler->writer, test);
}

/* Under a guard, each point would load for itself what the points share. So the instance runs in
 * any case, and is taken back where the guard fails. */
static void write_tentative(Tiler *tiler, GPtrArray *into, const Member *member, TAKE Expr *guard)
{
    const Writer *writer = tiler->writer;
    g_autoptr(GPtrArray) undoing = stmts_new();
    FOR_ITEMS (const Access, access, member->statement->accesses) {
        if (!access->writes)
            continue;
        Expr *place = tiler_place_of(member, access, tiler);
        Expr *old = write_constant(writer, into, "before", place->type, expr_ref(place));
        write_store(writer, undoing, expr_ref(place), expr_choice(expr_ref(guard), place, old));
    }
    expr_unref(guard);
    write_instance(writer, into, member, expr_ref(member->statement->body), tiler_place_of, tiler);
    g_ptr_array_extend_and_steal(into, g_steal_pointer(&undoing));
}

void write_work(Tiler *tiler, GPtrArray *into, const Place *place, isl_set *known, bool is_guarded)
{
    if (tiler->strip && tiler->strip->carried->len > 0)
        write_carried_loads(tiler, write_points(tiler, into));
    FOR_ITEMS (const Member, member, tiler->tiling->members) {
        if (!member_is_below(member, place))
            continue;
        GPtrArray *body = write_points(tiler, into);
        Expr *guard = is_guarded ? guard_of(tiler, member->where,
                                            isl_set_intersect(isl_set_from_basic_set(
                                                                  isl_set_simple_hull(copy(known))),
                                                              demanded(tiler, member)))
                                 : NULL;
        if (guard && guard->kind != EXPR_NUMBER && tiler->strip && tiler_point_count(tiler) > 1 &&
            is_harmless(tiler, member)) {
            write_tentative(tiler, body, member, guard);
            continue;
        }
        body = write_if(tiler->writer, body, guard);
        write_instance(tiler->writer, body, member, expr_ref(member->statement->body),
                       tiler_place_of, tiler);
        if (tiler->strip)
            write_carried_stores(tiler, body, member);
    }
    if (tiler->strip)
        write_carried_shifts(tiler, into);
}

static bool has_loops_below(const Tiler *tiler, const Place *place, unsigned depth)
{
    FOR_ITEMS (const Member, member, tiler->tiling->members)
        if (member_is_below(member, place) && member->leaf->depth > depth)
            return true;
    return false;
}

isl_set *tiler_loop_values(const Tiler *tiler, const Place *band, unsigned depth)
{
    isl_set *all = isl_set_empty(isl_set_get_space(tiler->writer->tile));
    FOR_ITEMS (const Member, member, tiler->tiling->members) {
        if (!member_is_below(member, band))
            continue;
        isl_set *own = isl_set_intersect(copy(member->where), copy(tiler->writer->tile));
        for (unsigned inner = depth + 1; inner < member->leaf->depth; inner++)
            own = without_counter(own, inner);
        all = isl_set_union(all, own);
    }
    return without_points(tiler->tiling, all);
}

static bool write_below(Tiler *tiler, GPtrArray *into, const Place *place, size_t member,
                        GError **error);

static GPtrArray *write_own_loop(Tiler *tiler, GPtrArray *into, const Place *band, size_t member,
                                 const Expr *first, const Expr *last)
{
    Writer *writer = tiler->writer;
    Expr *counter = NULL;
    GPtrArray *body =
        write_loop(writer, into, node_loop(band->node, member)->name, writer_value(writer, first),
                   writer_value(writer, last), node_loop(band->node, member)->copies, &counter);
    writer_set(writer, band->depth + (unsigned)member, counter);
    return body;
}

static bool write_band(Tiler *tiler, GPtrArray *into, const Place *band, size_t member,
                       GError **error)
{
    const unsigned depth = band->depth + (unsigned)member;
    g_autoptr(isl_set) values = tiler_loop_values(tiler, band, depth);
    g_autoptr(Expr) first = counter_bound(tiler->writer, values, depth, false);
    g_autoptr(Expr) last = counter_bound(tiler->writer, values, depth, true);
    const bool is_split = member == 0 && technique_above(band, TECHNIQUE_SPLIT).kind;
    const bool is_innermost = !has_loops_below(tiler, band, depth + 1);
    if (!first || !last)
        return fail(error, "the loop %s has no end", node_loop(band->node, member)->name);
    if (is_split)
        return is_innermost ? write_split_loop(tiler, into, band, first, last, error)
                            : fail(error, "only an innermost loop can be split") != NULL;
    if (member == 0 && technique_above(band, TECHNIQUE_STAGE).kind)
        return write_staged_loop(tiler, into, band, first, last, error);
    if (!is_innermost)
        return write_below(tiler, write_own_loop(tiler, into, band, member, first, last), band,
                           member + 1, error);
    g_autoptr(isl_set) range =
        counters_between(tiler->writer, depth, expr_ref(first), expr_ref(last));
    GPtrArray *versions[2];
    write_choice(tiler->writer, write_if(tiler->writer, into, expr_ref(tiler->is_worker)),
                 guards_matter(tiler, band, range, depth, depth + 1), &versions[1], &versions[0]);
    for (size_t k = 0; k < G_N_ELEMENTS(versions); k++)
        write_work(tiler, write_own_loop(tiler, versions[k], band, member, first, last), band,
                   range, k);
    return true;
}

static bool write_below(Tiler *tiler, GPtrArray *into, const Place *place, size_t member,
                        GError **error)
{
    bool is_reached = false;
    FOR_ITEMS (const Member, each, tiler->tiling->members)
        is_reached |= member_is_below(each, place);
    if (is_reached && member < node_loop_count(place->node))
        return write_band(tiler, into, place, member, error);
    if (is_reached && place->node->kind == NODE_LEAF) {
        GPtrArray *versions[2];
        write_choice(tiler->writer, write_if(tiler->writer, into, expr_ref(tiler->is_worker)),
                     guards_matter(tiler, place, tiler->busy, place->depth, place->depth),
                     &versions[1], &versions[0]);
        for (size_t k = 0; k < G_N_ELEMENTS(versions); k++)
            write_work(tiler, versions[k], place, tiler->busy, k);
    }
    for (size_t k = 0; is_reached && k < place->node->children->len; k++) {
        g_autoptr(Place) child = place_child(place, k);
        if (!write_below(tiler, into, child, 0, error))
            return false;
    }
    return true;
}

/* Whether neighbours along an axis read the same elements, at different values of the loop. */
static bool slides_along(const Strip *strip, unsigned point)
{
    FOR_EACH (const Box, box, strip->boxes)
        FOR_EACH (const Expr, subscript, box->index)
            if (expr_mentions(subscript, EXPR_COUNTER, point) &&
                expr_mentions(subscript, EXPR_COUNTER, strip->depth))
                return true;
    return false;
}

/* Where a buffer's rows run along an axis, an invocation takes runs of one vector there. */
static bool note_runs(const Place *place, void *data)
{
    Tiler *tiler = data;
    if (place->node->kind != NODE_BAND || !technique_above(place, TECHNIQUE_STAGE).kind)
        return true;
    g_auto(Strip) strip;
    strip_init(&strip, tiler, place, NULL);
    for (unsigned axis = 0; axis < AXES; axis++) {
        if (axis && tiler->runs[axis] == tiler->counts[axis] &&
            !slides_along(&strip, tiler->tiling->axes[axis].point))
            tiler->runs[axis] = 1;
        FOR_EACH (const Box, box, strip.boxes) {
            const long run = VECTOR_BYTES / box->array->element.bytes;
            if (tiler->counts[axis] % run == 0 &&
                expr_mentions(box->index->pdata[box->order[box->rank - 1]], EXPR_COUNTER,
                              tiler->tiling->axes[axis].point))
                tiler->runs[axis] = run;
        }
    }
    return false;
}

/* Neighbours along x go to neighbouring invocations. Along y and z one invocation has them, so that
 * they share their loads. */
static void lay_out_plain(Tiler *tiler, Expr **starts)
{
    const Tiling *tiling = tiler->tiling;
    for (unsigned axis = 0; axis < AXES; axis++) {
        const TileAxis *own = &tiling->axes[axis];
        tiler->counts[axis] = own->name ? own->tile / own->invocations : 1;
        tiler->runs[axis] = axis ? tiler->counts[axis] : 1;
    }
    place_walk(tiling->inside, 0, note_runs, tiler);
    long below = 1;
    for (unsigned axis = 0; axis < AXES; axis++) {
        const long count = MAX(tiling->axes[axis].invocations, 1);
        tiler->gaps[axis] = count * tiler->runs[axis];
        starts[axis] = index_times(
            index_digit(expr_grid(GRID_INVOCATION, 0), below, count, tiling->invocations),
            tiler->runs[axis]);
        below *= count;
    }
}

/* As mma has the transposed product, so that a warp touches runs of 8 elements along x. */
static void lay_out_tensor(Tiler *tiler, Expr **starts)
{
    const Tiling *tiling = tiler->tiling;
    const long *warp = tiling->tensor.values;
    const long across = tiling->axes[0].tile / warp[1];
    const long limit = tiling->workers;
    g_autoptr(Expr) number = expr_grid(GRID_INVOCATION, 0);
    memcpy(tiler->counts, (long[AXES]){warp[1] / 8, warp[0] / 4, 1}, sizeof tiler->counts);
    memcpy(tiler->runs, (long[AXES]){1, 2, 1}, sizeof tiler->runs);
    memcpy(tiler->gaps, (long[AXES]){8, 8, 1}, sizeof tiler->gaps);
    starts[0] = index_sum(index_times(index_digit(expr_ref(number), WARP, across, limit), warp[1]),
                          index_digit(expr_ref(number), 4, 8, limit));
    starts[1] =
        index_sum(index_times(index_digit(expr_ref(number), WARP * across, limit, limit), warp[0]),
                  index_times(index_digit(expr_ref(number), 1, 4, limit), 2));
    starts[2] = expr_number(0);
}

static void write_layout(Tiler *tiler, GPtrArray *into)
{
    const Tiling *tiling = tiler->tiling;
    Expr *starts[AXES];
    (tiling->tensor.kind ? lay_out_tensor : lay_out_plain)(tiler, starts);
    for (unsigned axis = 0; axis < AXES; axis++) {
        const char *name = tiling->axes[axis].name;
        tiler->own[axis] = write_constant(
            tiler->writer, into, name ? identifier_from(name, "_own") : "", INT_TYPE, starts[axis]);
    }
    if (tiling->invocations > tiling->workers)
        tiler->is_worker =
            expr_binary(OP_LESS, expr_grid(GRID_INVOCATION, 0), expr_number(tiling->workers));
}

/* Moves the registers of some points to or from memory. A tile that has them all needs no guards.
 */
static void write_transfer(Tiler *tiler, GPtrArray *into, const Held *held, isl_set *points,
                           bool back)
{
    Writer *writer = tiler->writer;
    isl_set *lacking = without_points(
        tiler->tiling,
        isl_set_subtract(isl_set_intersect(copy(writer->tile), copy(writer->context)),
                         copy(points)));
    g_autoptr(Expr) is_partial = counters_test(writer, isl_set_remove_divs(lacking), tiler->busy);
    GPtrArray *versions[2];
    write_choice(writer, write_if(writer, into, expr_ref(tiler->is_worker)),
                 tiler_point_count(tiler) > 1 ? writer_value(writer, is_partial) : expr_number(1),
                 &versions[1], &versions[0]);
    for (size_t k = 0; k < G_N_ELEMENTS(versions); k++) {
        GPtrArray *body = write_points(tiler, versions[k]);
        Expr *places[] = {register_of(tiler, held),
                          writer_element(writer, held->array, held->index)};
        write_store(writer,
                    k ? write_if(writer, body, guard_of(tiler, points, copy(tiler->busy))) : body,
                    places[back], places[!back]);
    }
}

static void write_loads(Tiler *tiler, GPtrArray *into)
{
    Writer *writer = tiler->writer;
    long extents[AXES];
    for (unsigned axis = 0; axis < AXES; axis++)
        extents[AXES - 1 - axis] = tiler->counts[axis] > 1 ? tiler->counts[axis] : 0;
    FOR_EACH (Held, held, tiler->held) {
        if (held->source) {
            held->registers = held->source->registers;
            continue;
        }
        held->registers =
            write_registers(writer, into, held->array->name, "_r", held->array->element, extents);
        GPtrArray *body = write_points(tiler, into);
        write_store(writer, body, register_of(tiler, held),
                    number_of_type(held->array->element, 0));
        if (!held->array->is_local && !set_is_empty(copy(held->loaded)))
            write_transfer(tiler, into, held, held->loaded, false);
    }
}

static void write_stores(Tiler *tiler, GPtrArray *into)
{
    const Writer *writer = tiler->writer;
    const bool forgets = writer->kernel->has_barrier && tiler_point_count(tiler) > 1 &&
                         tiler->tiling->invocations % WARP == 0;
    for (unsigned axis = 0; forgets && axis < AXES; axis++)
        tiler->own[axis] = write_anew(writer, into, "own", tiler->own[axis]);
    FOR_EACH (const Held, held, tiler->held)
        if (!held->array->is_local)
            write_transfer(tiler, into, held, held->stored, true);
}

/* For what is held, for the operands of two terms, and for addresses. A few long sums get all,
 * and so do windows that slide. */
static unsigned registers_needed(const Tiler *tiler)
{
    long words = 0;
    FOR_EACH (const Held, held, tiler->held)
        words += held->source ? 0 : held->array->element.bytes / 4;
    const long operands =
        (tiler->counts[0] + tiler->counts[1]) * (tiler->tiling->tensor.kind ? 2 : 8);
    return tiler->tiling->loaders.kind || tiler->has_taps
               ? 0
               : (unsigned)(words * tiler_point_count(tiler) + operands) +
                     tiling_spare_registers(tiler->tiling);
}

bool write_register_tiles(Writer *writer, GPtrArray *into, GError **error)
{
    const Tiling *tiling = writer->tiling;
    g_auto(Tiler) tiler = {.writer = writer,
                           .tiling = tiling,
                           .held = list_of(held_free),
                           .holders = pointer_table(NULL)};
    if (!find_held(&tiler, error))
        return false;
    isl_set *busy = without_counter(
        tiler_loop_values(&tiler, tiling->inside, tiling->inside->depth), tiling->inside->depth);
    tiler.busy = isl_set_from_basic_set(isl_set_simple_hull(isl_set_remove_divs(busy)));
    g_autoptr(Expr) has_work = counters_test(writer, copy(tiler.busy), NULL);
    into = write_if(writer, into, writer_value(writer, has_work));
    write_layout(&tiler, into);
    const long count = tiler_point_count(&tiler);
    if (count > MOST_REGISTERS)
        return fail(error, "an invocation would have %ld points, and the limit is %d", count,
                    MOST_REGISTERS);
    write_loads(&tiler, into);
    if (!write_below(&tiler, into, tiling->inside, 0, error))
        return false;
    write_stores(&tiler, into);
    writer->kernel->registers = registers_needed(&tiler);
    return true;
}
