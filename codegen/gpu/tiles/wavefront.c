#include "codegen/gpu/tiles/wavefront.h"

#include "ir/affine.h"
#include "ir/fresh.h"
#include "ir/linear.h"
#include "tree/analysis/verdict.h"

enum { UNROLLING = 8, LEAST_COPIERS = 256 };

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

/* The cell that had this one's element in the front before, or NULL. */
static const Cell *cell_ahead(const Window *window, const Cell *cell)
{
    return window_cell(window, (long[]){cell->offsets[0] + window->slopes[0][FRONT],
                                        cell->offsets[1] + window->slopes[1][FRONT]});
}

static Expr *value_of(const Cell *cell)
{
    return element_with(cell->value, NULL, NULL, NULL);
}

static Expr *place_in_window(const Member *member, const Access *access, void *data)
{
    const Waver *waver = data;
    const Window *window = waver_window(waver, member, access);
    long offsets[MOST_RANK];
    return window && window_offsets(window, member, access, offsets)
               ? value_of(window_cell(window, offsets))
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
                                                   : window_element(waver, window, cell, steps)));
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
            const Window *window = waver_window(waver, member, access);
            long offsets[MOST_RANK];
            if (window && access->writes && window_offsets(window, member, access, offsets))
                write_store(writer, body,
                            window_element(waver, window, window_cell(window, offsets), steps),
                            value_of(window_cell(window, offsets)));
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
                            window_element(waver, window, cell, steps));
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
        window_lay_out(waver, window, into);
        write_window_copies(waver, window, into, false);
    }
    writer->kernel->registers = tiling_spare_registers(waver->tiling);
    FOR_ITEMS (const Window, window, waver->windows)
        writer->kernel->registers += window->cells->len * MAX(window->array->element.bytes / 4, 1);
    write_commit(writer, into);
    write_arrival(writer, into, 0);
    write_fronts(waver, into);
    FOR_ITEMS (const Window, window, waver->windows)
        if (window->written)
            write_window_copies(waver, window, into, true);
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
        is_uniform = is_uniform && window_is_undisturbed(&waver, window);
    if (!is_uniform)
        return fail(error, "the tiles of a wavefront need vectors or matrices of numbers, read at "
                           "constant offsets from where they are written");
    return write_waves(&waver, error);
}
