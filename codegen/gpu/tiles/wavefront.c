/* Tiles of a wavefront. No dependence goes back in the front or in the invocation loops, so tiles
 * of all of them run in waves. A group copies its tile's elements to shared memory, sheared so that
 * they fill a box, and each invocation slides a window of registers along its line of points. */
#include "codegen/gpu/tiles/tiling.h"

#include "ir/affine.h"
#include "ir/fresh.h"
#include "ir/linear.h"
#include "tree/analysis/verdict.h"

/* The front, and the loops along x and y. */
enum { FRONT, DIRECTIONS = 3, MOST_RANK = 2, MOST_SHEAR = 4, UNROLLING = 8 };
enum { LEAST_COPIERS = 256, MOST_APART = 8 };

Tiling *wavefront_plan(const Program *program, const Place *mark, GError **error)
{
    g_autoptr(Tiling) tiling = g_new0(Tiling, 1);
    *tiling = (Tiling){
        .program = program, .top = place_ref(mark), .wavefront = technique_named(mark->node->mark)};
    const Node *node = mark->node;
    for (size_t k = 1; k <= 4 && node; k++) {
        node = node->children->len == 1 ? node_child(node, 0) : NULL;
        node = node && (k == 2 ? node_is_kernel(node) : node->kind == NODE_BAND) ? node : NULL;
    }
    if (!node || mark->depth > 0 || node_loop_count(node_child(mark->node, 0)) > 1 ||
        mark->node->features & (HAS_PACK | HAS_ANCHOR))
        return fail(
            error,
            "the tiles of a wavefront need an outermost loop around one kernel, without packs");
    g_autoptr(Place) groups = place_descend(mark, mark->index + 3);
    g_autoptr(Place) points = place_child(groups, 0);
    tiling->inside = place_child(points, 0);
    if (!tiling_find_axes(tiling, groups, points, error) || !tiling_add_members(tiling, error))
        return NULL;
    tiling->invocations = MAX(tiling->workers, LEAST_COPIERS);
    FOR_ITEMS (const Member, member, tiling->members)
        if (member->leaf->depth > tiling->inside->depth || tiling->axes[2].name ||
            !tiling->axes[0].name ||
            tiling->workers != tiling->axes[0].tile * MAX(tiling->axes[1].tile, 1))
            return fail(
                error, "the tiles of a wavefront need one point along x and y for each invocation, "
                       "and no loop inside");
    g_autoptr(Place) front = place_child(mark, 0);
    const uint64_t forward = loop_facts(program, front, tiling->inside->depth).forward;
    for (unsigned depth = points->depth; depth < tiling->inside->depth; depth++)
        if (!(forward >> depth & 1))
            return fail(error, "a dependence goes back in %s, so its tiles cannot run in waves",
                        place_loop_at(tiling->inside, depth)->name);
    return g_steal_pointer(&tiling);
}

/* An element at a constant offset from the first that is touched, and its register. */
typedef struct {
    long offsets[MOST_RANK];
    bool is_written;
    Object *value;
} Cell;

/* Accesses to an array at constant offsets from each other. A vector counts as one row. */
typedef struct {
    const Array *array;
    GPtrArray *index;
    long slopes[MOST_RANK][DIRECTIONS];
    GArray *cells;
    long shear; /* A column of the buffer is the array's, plus this many times the row. */
    long least[MOST_RANK], sizes[MOST_RANK];
    isl_set *written; /* NULL if it is only read. */
    Object *buffer;
} Window;

static void window_clear(gpointer data)
{
    Window *window = data;
    g_ptr_array_unref(window->index);
    g_array_unref(window->cells);
    isl_set_free(window->written);
}

typedef struct {
    Writer *writer;
    const Tiling *tiling;
    unsigned depths[DIRECTIONS], origins[DIRECTIONS], count;
    long sizes[DIRECTIONS];
    GArray *windows;
    GHashTable *owners; /* From use_key to one more than the position of a window. */
    isl_set *tile;
} Waver;

static Window *window_of(const Waver *waver, const Member *member, const Access *access)
{
    const size_t number =
        GPOINTER_TO_SIZE(g_hash_table_lookup(waver->owners, use_key(member, access)));
    return number ? &g_array_index(waver->windows, Window, number - 1) : NULL;
}

static Cell *cell_at(const Window *window, const long offsets[MOST_RANK])
{
    FOR_ITEMS (Cell, cell, window->cells)
        if (memcmp(cell->offsets, offsets, sizeof cell->offsets) == 0)
            return cell;
    return NULL;
}

static bool find_offsets(const Window *window, const Member *member, const Access *access,
                         long offsets[MOST_RANK])
{
    g_autoptr(GPtrArray) index = member_index(member, access);
    bool is_constant =
        access->array == window->array && access->index && index->len == window->index->len;
    offsets[0] = 0;
    for (guint k = 0; is_constant && k < index->len; k++)
        is_constant = expr_difference(index->pdata[k], window->index->pdata[k],
                                      &offsets[MOST_RANK - index->len + k]);
    return is_constant;
}

static bool add_window(Waver *waver, const Member *member, const Access *access)
{
    Window window = {access->array, member_index(member, access),
                     .cells = array_of(sizeof(Cell), NULL)};
    const guint rank = window.index->len;
    bool is_linear = rank >= 1 && rank <= MOST_RANK && type_is_number(access->array->element) &&
                     (access->array->element.bytes >= 4 || !access->writes);
    for (guint k = 0; is_linear && k < rank; k++)
        for (unsigned direction = 0; direction < waver->count; direction++)
            is_linear &= expr_slope(window.index->pdata[k], EXPR_COUNTER, waver->depths[direction],
                                    &window.slopes[MOST_RANK - rank + k][direction]);
    if (is_linear)
        g_array_append_val(waver->windows, window);
    else
        window_clear(&window);
    return is_linear;
}

/* The counters that stand for an element's subscripts. */
static unsigned subscript_depth(const Waver *waver, guint position)
{
    return waver->origins[FRONT] + 1 + position;
}

static void note_write(const Waver *waver, Window *window, const Member *member,
                       const Access *access)
{
    g_autoptr(GPtrArray) index = member_index(member, access);
    isl_set *written =
        isl_set_intersect(isl_set_intersect(copy(member->where), copy(waver->tile)),
                          counters_at_element(waver->writer, subscript_depth(waver, 0), index));
    written = without_points(waver->tiling, without_counter(written, waver->depths[FRONT]));
    window->written =
        window->written ? isl_set_coalesce(isl_set_union(window->written, written)) : written;
}

/* An array that is written has one window. What fits none of one that is only read stays in memory.
 */
static bool add_access(Waver *waver, const Member *member, const Access *access)
{
    const bool is_written = tiling_writes(waver->tiling, access->array);
    Cell cell = {0};
    guint position = 0;
    for (; position < waver->windows->len; position++) {
        const Window *window = &g_array_index(waver->windows, Window, position);
        if (find_offsets(window, member, access, cell.offsets) &&
            (is_written || labs(cell.offsets[0]) + labs(cell.offsets[1]) <= MOST_APART))
            break;
        if (is_written && window->array == access->array)
            return false;
        cell = (Cell){0};
    }
    if (position == waver->windows->len && !add_window(waver, member, access))
        return !is_written;
    Window *window = &g_array_index(waver->windows, Window, position);
    g_hash_table_insert(waver->owners, use_key(member, access), GSIZE_TO_POINTER(position + 1));
    if (!cell_at(window, cell.offsets))
        g_array_append_val(window->cells, cell);
    cell_at(window, cell.offsets)->is_written |= access->writes;
    if (access->writes)
        note_write(waver, window, member, access);
    return !is_written || access->array->element.bytes >= 4;
}

static bool find_windows(Waver *waver)
{
    FOR_ITEMS (const Member, member, waver->tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (!access->is_outlet &&
                !(access->array->is_local ? local_is_private(waver->tiling, access->array)
                                          : add_access(waver, member, access)))
                return false;
    return true;
}

/* An invocation loads its window even where it has no instance. That, and keeping a value for the
 * next front, is right if no other invocation ever writes one of its cells in the same front. */
static bool is_undisturbed(const Waver *waver, const Window *window)
{
    FOR_ITEMS (const Cell, written, window->cells)
        FOR_ITEMS (const Cell, cell, window->cells) {
            Expr *other = NULL;
            Expr *meets = NULL;
            for (unsigned direction = FRONT + 1; direction < waver->count; direction++)
                other = expr_join(OP_OR, other,
                                  expr_binary(OP_NOT_EQUAL, counter_at(direction), expr_number(0)));
            for (unsigned k = 0; k < MOST_RANK; k++) {
                Expr *distance = expr_number(written->offsets[k] - cell->offsets[k]);
                for (unsigned direction = FRONT + 1; direction < waver->count; direction++)
                    distance = index_sum(
                        distance, index_times(counter_at(direction), window->slopes[k][direction]));
                meets = expr_join(OP_AND, meets, expr_binary(OP_EQUAL, distance, expr_number(0)));
            }
            if (!set_is_empty(counters_where(waver->writer, expr_binary(OP_AND, other, meets))) &&
                written->is_written)
                return false;
        }
    return true;
}

static long sheared(const Window *window, unsigned dimension, long row, long column)
{
    return dimension == 0 ? row : column + window->shear * row;
}

static void measure(const Waver *waver, Window *window)
{
    for (unsigned k = 0; k < MOST_RANK; k++) {
        long least = LONG_MAX;
        long most = LONG_MIN;
        FOR_ITEMS (const Cell, cell, window->cells) {
            least = MIN(least, sheared(window, k, cell->offsets[0], cell->offsets[1]));
            most = MAX(most, sheared(window, k, cell->offsets[0], cell->offsets[1]));
        }
        for (unsigned direction = 0; direction < waver->count; direction++) {
            const long reach =
                (waver->sizes[direction] - 1) *
                sheared(window, k, window->slopes[0][direction], window->slopes[1][direction]);
            least += MIN(reach, 0);
            most += MAX(reach, 0);
        }
        window->least[k] = least;
        window->sizes[k] = most - least + 1;
    }
}

static void lay_out(const Waver *waver, Window *window, GPtrArray *into)
{
    long best = 0;
    long narrowest = LONG_MAX;
    for (window->shear = -MOST_SHEAR; window->shear <= MOST_SHEAR; window->shear++) {
        measure(waver, window);
        best = window->sizes[1] < narrowest ? window->shear : best;
        narrowest = MIN(narrowest, window->sizes[1]);
    }
    window->shear = best;
    measure(waver, window);
    /* Neighbours along x are then an odd distance apart, and so in different banks. */
    const long step = window->slopes[0][1] * narrowest +
                      sheared(window, 1, window->slopes[0][1], window->slopes[1][1]);
    window->buffer = write_shared(waver->writer, into, window->array, "_tile",
                                  (long[AXES]){window->sizes[0], narrowest + (step % 2 == 0)});
}

/* Opens a loop over those of the elements that lie in one row of the buffer. */
static GPtrArray *write_row(const Waver *waver, const Window *window, GPtrArray *into,
                            isl_set *elements, const Expr *start, long lanes)
{
    Writer *writer = waver->writer;
    const unsigned depth = subscript_depth(waver, window->index->len - 1);
    g_autoptr(isl_set) hull =
        isl_set_from_basic_set(isl_set_simple_hull(isl_set_remove_divs(copy(elements))));
    g_autoptr(isl_set) rows = without_counter(copy(hull), depth);
    g_autoptr(Expr) has_some = counters_test(writer, copy(rows), NULL);
    into = write_if(writer, into, writer_value(writer, has_some));
    Expr *bounds[] = {expr_ref(start), expr_plus(start, window->sizes[1] - 1)};
    g_autoptr(isl_set) known = copy(rows);
    for (size_t k = 0; k < 2; k++) {
        g_autoptr(Expr) bound = counter_bound(writer, hull, depth, k);
        if (!bound)
            continue;
        bounds[k] = expr_binary(k ? OP_MIN : OP_MAX, bounds[k], writer_value(writer, bound));
        known = isl_set_intersect(
            known, counters_where(writer, expr_binary(k ? OP_LESS_EQUAL : OP_GREATER_EQUAL,
                                                      counter_at(depth), expr_ref(bound))));
    }
    Expr *column = NULL;
    Expr *lane = index_digit(expr_grid(GRID_INVOCATION, 0), 1, lanes, waver->tiling->invocations);
    into = write_strided_loop(writer, into, "column", index_sum(bounds[0], lane),
                              write_constant(writer, into, "last", INT_TYPE, bounds[1]),
                              expr_number(lanes), 1, &column);
    writer_set(writer, depth, column);
    g_autoptr(Expr) rest = counters_test(writer, copy(elements), known);
    return write_if(writer, into, writer_value(writer, rest));
}

/* A warp takes a row at a time. */
static void write_copies(const Waver *waver, const Window *window, GPtrArray *into, bool back)
{
    Writer *writer = waver->writer;
    const long invocations = waver->tiling->invocations;
    const guint rank = window->index->len;
    const long lanes = window->sizes[0] > 1 ? common_divisor(invocations, WARP) : invocations;
    g_autoptr(Expr) row = NULL;
    into = write_strided_loop(
        writer, into, "row",
        index_digit(expr_grid(GRID_INVOCATION, 0), lanes, invocations, invocations),
        expr_number(window->sizes[0] - 1), expr_number(invocations / lanes), 1, &row);
    for (unsigned direction = 0; direction < waver->count; direction++)
        writer_set(writer, waver->depths[direction],
                   expr_ref(writer->symbols[waver->origins[direction]]));
    g_autoptr(Expr) down = expr_plus(row, window->least[0]);
    g_autoptr(Expr) start = write_constant(
        writer, into, "start", INT_TYPE,
        index_sum(writer_value(writer, window->index->pdata[rank - 1]),
                  index_sum(expr_number(window->least[1]), expr_times(down, -window->shear))));
    if (rank > 1)
        writer_set(writer, subscript_depth(waver, 0),
                   write_constant(
                       writer, into, "at", INT_TYPE,
                       index_sum(writer_value(writer, window->index->pdata[0]), expr_ref(down))));
    g_autoptr(isl_set) elements =
        back ? copy(window->written)
             : touched_box(writer, window->array, subscript_depth(waver, 0));
    into = write_row(waver, window, into, elements, start, lanes);
    g_autoptr(GPtrArray) index = list_of(expr_unref);
    for (guint k = 0; k < rank; k++)
        g_ptr_array_add(index, counter_at(subscript_depth(waver, k)));
    Expr *in_array = writer_element(writer, window->array, index);
    Expr *in_buffer = element_with(
        window->buffer, expr_ref(row),
        index_sum(writer_value(writer, index->pdata[rank - 1]), expr_times(start, -1)), NULL);
    if (back)
        write_store(writer, into, in_array, in_buffer);
    else
        write_fetch(writer, into, NULL, in_buffer, in_array, 1, window->written);
}

/* `steps` is the place in the tile along each direction. */
static Expr *in_buffer(const Waver *waver, const Window *window, const Cell *cell,
                       Expr *const *steps)
{
    Expr *subscripts[MOST_RANK];
    for (unsigned k = 0; k < MOST_RANK; k++) {
        subscripts[k] =
            expr_number(sheared(window, k, cell->offsets[0], cell->offsets[1]) - window->least[k]);
        for (unsigned direction = 0; direction < waver->count; direction++)
            subscripts[k] =
                index_sum(subscripts[k], expr_times(steps[direction],
                                                    sheared(window, k, window->slopes[0][direction],
                                                            window->slopes[1][direction])));
    }
    return element_with(window->buffer, subscripts[0], subscripts[1], NULL);
}

/* The cell that had this one's element in the front before, or NULL. */
static const Cell *cell_ahead(const Window *window, const Cell *cell)
{
    return cell_at(window, (long[]){cell->offsets[0] + window->slopes[0][FRONT],
                                    cell->offsets[1] + window->slopes[1][FRONT]});
}

static Expr *value_of(const Cell *cell)
{
    return element_with(cell->value, NULL, NULL, NULL);
}

static Expr *place_in_window(const Member *member, const Access *access, void *data)
{
    const Waver *waver = data;
    const Window *window = window_of(waver, member, access);
    long offsets[MOST_RANK];
    return window && find_offsets(window, member, access, offsets)
               ? value_of(cell_at(window, offsets))
               : NULL;
}

static void write_slide(const Waver *waver, const Window *window, GPtrArray *into,
                        Expr *const *steps)
{
    g_autoptr(GPtrArray) values = list_of(expr_unref);
    FOR_ITEMS (const Cell, cell, window->cells)
        g_ptr_array_add(values, write_constant(waver->writer, into,
                                               identifier_from(window->array->name, "_next"),
                                               window->array->element,
                                               cell_ahead(window, cell)
                                                   ? value_of(cell_ahead(window, cell))
                                                   : in_buffer(waver, window, cell, steps)));
    for (guint k = 0; k < values->len; k++)
        write_store(waver->writer, into, value_of(&g_array_index(window->cells, Cell, k)),
                    expr_ref(values->pdata[k]));
}

static void write_front(Waver *waver, GPtrArray *into, Expr *const *steps, bool is_guarded)
{
    Writer *writer = waver->writer;
    for (unsigned direction = 0; direction < waver->count; direction++)
        writer_set(writer, waver->depths[direction],
                   index_sum(expr_ref(writer->symbols[waver->origins[direction]]),
                             expr_ref(steps[direction])));
    FOR_ITEMS (const Window, window, waver->windows)
        write_slide(waver, window, into, steps);
    write_temporaries(writer, into);
    FOR_ITEMS (const Member, member, waver->tiling->members) {
        g_autoptr(Expr) test =
            is_guarded ? counters_test(writer, copy(member->where), NULL) : expr_number(1);
        GPtrArray *body = write_if(writer, into, writer_value(writer, test));
        write_instance(writer, body, member, expr_ref(member->statement->body), place_in_window,
                       waver);
        FOR_ITEMS (const Access, access, member->statement->accesses) {
            const Window *window = window_of(waver, member, access);
            long offsets[MOST_RANK];
            if (window && access->writes && find_offsets(window, member, access, offsets))
                write_store(writer, body, in_buffer(waver, window, cell_at(window, offsets), steps),
                            value_of(cell_at(window, offsets)));
        }
    }
}

/* The tiles with a point at which some member has an instance, or lacks one. */
static Expr *tiles_test(const Waver *waver, bool lacks)
{
    isl_set *points = isl_set_empty(isl_set_get_space(waver->tile));
    FOR_ITEMS (const Member, member, waver->tiling->members)
        points = isl_set_union(points, (lacks ? isl_set_subtract : isl_set_intersect)(
                                           copy(waver->tile), copy(member->where)));
    return counters_test(waver->writer,
                         isl_set_remove_divs(without_points(
                             waver->tiling, without_counter(points, waver->depths[FRONT]))),
                         NULL);
}

static void write_fronts(Waver *waver, GPtrArray *into)
{
    Writer *writer = waver->writer;
    const long invocations = waver->tiling->invocations;
    g_autoptr(Expr) is_worker = invocations > waver->tiling->workers
                                    ? expr_binary(OP_LESS, expr_grid(GRID_INVOCATION, 0),
                                                  expr_number(waver->tiling->workers))
                                    : NULL;
    Expr *steps[DIRECTIONS] = {expr_number(0)};
    for (unsigned direction = FRONT + 1; direction < waver->count; direction++)
        steps[direction] = write_constant(
            writer, into, identifier_from(waver->tiling->axes[direction - 1].name, "_own"),
            INT_TYPE,
            index_digit(expr_grid(GRID_INVOCATION, 0), direction == 1 ? 1 : waver->sizes[1],
                        waver->sizes[direction], invocations));
    FOR_ITEMS (const Window, window, waver->windows) {
        FOR_ITEMS (Cell, cell, window->cells)
            cell->value = write_registers(writer, into, window->array->name, "_r",
                                          window->array->element, (long[AXES]){0});
        FOR_ITEMS (const Cell, cell, window->cells)
            if (cell_ahead(window, cell))
                write_store(writer, write_if(writer, into, expr_ref(is_worker)),
                            value_of(cell_ahead(window, cell)),
                            in_buffer(waver, window, cell, steps));
    }
    g_autoptr(Expr) is_partial = tiles_test(waver, true);
    GPtrArray *versions[2];
    write_choice(writer, into, writer_value(writer, is_partial), &versions[1], &versions[0]);
    for (size_t k = 0; k < G_N_ELEMENTS(versions); k++) {
        expr_unref(steps[FRONT]);
        GPtrArray *body =
            write_loop(writer, versions[k], "step", expr_number(0),
                       expr_number(waver->sizes[FRONT] - 1), UNROLLING, &steps[FRONT]);
        write_front(waver, write_if(writer, body, expr_ref(is_worker)), steps, k);
        write_barrier(writer, body);
    }
    for (unsigned direction = 0; direction < waver->count; direction++)
        expr_unref(steps[direction]);
}

static void write_tile(Waver *waver, GPtrArray *into)
{
    const Writer *writer = waver->writer;
    g_autoptr(Expr) has_work = tiles_test(waver, false);
    into = write_if(writer, into, writer_value(writer, has_work));
    FOR_ITEMS (Window, window, waver->windows) {
        lay_out(waver, window, into);
        write_copies(waver, window, into, false);
    }
    writer->kernel->registers = tiling_spare_registers(waver->tiling);
    FOR_ITEMS (const Window, window, waver->windows)
        writer->kernel->registers += window->cells->len * MAX(window->array->element.bytes / 4, 1);
    write_commit(writer, into);
    write_arrival(writer, into, 0);
    write_fronts(waver, into);
    FOR_ITEMS (const Window, window, waver->windows)
        if (window->written)
            write_copies(waver, window, into, true);
    write_barrier(writer, into);
}

/* A wave has the tiles whose numbers add up to it. */
static bool write_waves(Waver *waver, GError **error)
{
    Writer *writer = waver->writer;
    g_autoptr(GPtrArray) firsts = list_of(expr_unref);
    g_autoptr(GPtrArray) lasts = list_of(expr_unref);
    g_autoptr(Expr) first = NULL;
    g_autoptr(Expr) last = NULL;
    for (unsigned k = 0; k < waver->count; k++) {
        g_ptr_array_add(firsts, tile_bound(writer, waver->depths[k], waver->sizes[k], false));
        g_ptr_array_add(lasts, tile_bound(writer, waver->depths[k], waver->sizes[k], true));
        if (!firsts->pdata[k] || !lasts->pdata[k])
            return fail(error, "this wavefront has no end");
        first = index_sum(first, expr_ref(firsts->pdata[k]));
        last = index_sum(last, expr_ref(lasts->pdata[k]));
    }
    g_autoptr(Expr) wave = NULL;
    GPtrArray *into =
        write_loop(writer, write_host(writer), "wave", expr_ref(first), expr_ref(last), 0, &wave);
    into = write_launch(writer, into, waver->tiling->invocations, wave,
                        count_between(firsts->pdata[1], lasts->pdata[1]),
                        waver->count > 2 ? count_between(firsts->pdata[2], lasts->pdata[2]) : NULL);
    Expr *rest = expr_ref(wave);
    for (unsigned k = waver->count; --k > FRONT;) {
        g_autoptr(Expr) number = NULL;
        into = write_groups(writer, into, identifier_from(waver->tiling->axes[k - 1].name, "_tile"),
                            k - 1, firsts->pdata[k], lasts->pdata[k], &number);
        writer_set(writer, waver->origins[k], expr_times(number, waver->sizes[k]));
        rest = index_sum(rest, expr_times(number, -1));
    }
    writer_set(writer, waver->origins[FRONT],
               write_constant(writer, into, "first_front", INT_TYPE,
                              index_times(rest, waver->sizes[FRONT])));
    write_tile(waver, into);
    return true;
}

bool write_wavefront_tiles(Writer *writer, GError **error)
{
    const Tiling *tiling = writer->tiling;
    const TileAxis *axes = tiling->axes;
    const unsigned start = tiling->inside->depth;
    const long fronts = tiling->wavefront.values[0];
    g_autoptr(GArray) windows = array_of(sizeof(Window), window_clear);
    g_autoptr(isl_set) tile =
        isl_set_intersect(copy(writer->tile),
                          counters_between(writer, 0, counter_at(start),
                                           index_sum(counter_at(start), expr_number(fronts - 1))));
    g_autoptr(GHashTable) owners = pointer_table(NULL);
    Waver waver = {writer,
                   tiling,
                   {0, axes[0].point, axes[1].point},
                   {start, axes[0].group, axes[1].group},
                   axes[1].name ? 3 : 2,
                   {fronts, axes[0].tile, axes[1].tile},
                   windows,
                   owners,
                   tile};
    bool is_uniform = find_windows(&waver);
    FOR_ITEMS (const Window, window, windows)
        is_uniform = is_uniform && is_undisturbed(&waver, window);
    if (!is_uniform)
        return fail(error, "the tiles of a wavefront need vectors or matrices of numbers, read at "
                           "constant offsets from where they are written");
    return write_waves(&waver, error);
}
