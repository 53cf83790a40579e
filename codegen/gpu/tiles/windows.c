/* What a tile of a wavefront touches of each array, and its copy in shared memory. */
#include "codegen/gpu/tiles/wavefront.h"

#include "ir/affine.h"
#include "ir/linear.h"

enum { MOST_SHEAR = 4, MOST_APART = 8 };

void window_clear(gpointer data)
{
    Window *window = data;
    g_ptr_array_unref(window->index);
    g_array_unref(window->cells);
    isl_set_free(window->written);
}

Window *waver_window(const Waver *waver, const Member *member, const Access *access)
{
    const size_t number =
        GPOINTER_TO_SIZE(g_hash_table_lookup(waver->owners, use_key(member, access)));
    return number ? &g_array_index(waver->windows, Window, number - 1) : NULL;
}

Cell *window_cell(const Window *window, const long offsets[MOST_RANK])
{
    FOR_ITEMS (Cell, cell, window->cells)
        if (memcmp(cell->offsets, offsets, sizeof cell->offsets) == 0)
            return cell;
    return NULL;
}

bool window_offsets(const Window *window, const Member *member, const Access *access,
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
        if (window_offsets(window, member, access, cell.offsets) &&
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
    if (!window_cell(window, cell.offsets))
        g_array_append_val(window->cells, cell);
    window_cell(window, cell.offsets)->is_written |= access->writes;
    if (access->writes)
        note_write(waver, window, member, access);
    return !is_written || access->array->element.bytes >= 4;
}

bool find_windows(Waver *waver)
{
    FOR_ITEMS (const Member, member, waver->tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (!access->is_outlet &&
                !(access->array->is_local ? local_is_private(waver->tiling, access->array)
                                          : add_access(waver, member, access)))
                return false;
    return true;
}

bool window_is_undisturbed(const Waver *waver, const Window *window)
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

void window_lay_out(const Waver *waver, Window *window, GPtrArray *into)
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

void write_window_copies(const Waver *waver, const Window *window, GPtrArray *into, bool back)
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

Expr *window_element(const Waver *waver, const Window *window, const Cell *cell, Expr *const *steps)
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
