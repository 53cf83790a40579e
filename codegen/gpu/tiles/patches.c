/* The patches of overlapped tiles on their way from memory and back. */
#include "codegen/gpu/tiles/overlap.h"

#include "ir/linear.h"

bool sweeper_aim(Sweeper *sweeper, long number)
{
    sweeper->at[0] = number % sweeper->counts[0];
    sweeper->at[1] = number / sweeper->counts[0];
    for (unsigned k = 0; k < MOST_RANK && sweeper->tiling->axes[k].name; k++)
        writer_set(sweeper->writer, sweeper->tiling->axes[k].point,
                   index_sum(expr_name(axis_parameter(GPU_GROUP, k)),
                             expr_plus(sweeper->own[k], sweeper->at[k] * (k ? 1 : sweeper->gap))));
    return sweeper->at[1] < sweeper->counts[1];
}

Expr *in_patch(const Field *field, long x, long y)
{
    return element_with(field->patch, expr_number(y), expr_number(x), NULL);
}

static Expr *in_array(const Sweeper *sweeper, const Array *array)
{
    g_autoptr(GPtrArray) index = list_of(expr_unref);
    for (unsigned k = MOST_RANK; k-- > 0;)
        if (sweeper->tiling->axes[k].name)
            g_ptr_array_add(index, counter_at(sweeper->tiling->axes[k].point));
    return writer_element(sweeper->writer, array, index);
}

/* One test for every `step`-th of the first `end` points, which sets the bits of `pattern` there.
 */
static Expr *bits_where(Sweeper *sweeper, TAKE isl_set *points, long end, long step, long pattern)
{
    g_autoptr(Expr) test = counters_test(sweeper->writer, points, NULL);
    Expr *bits = NULL;
    for (long k = 0; k < end && sweeper_aim(sweeper, k); k += step)
        bits = expr_join(OP_BIT_OR, bits,
                         expr_choice(writer_value(sweeper->writer, test), expr_number(pattern << k),
                                     expr_number(0)));
    return bits;
}

/* A box needs a test only for each row and each column. */
Expr *write_mask(Sweeper *sweeper, GPtrArray *into, TAKE isl_set *points)
{
    const TileAxis *axes = sweeper->tiling->axes;
    const long width = sweeper->counts[0];
    const long count = width * sweeper->counts[1];
    const long row = (1L << width) - 1;
    g_autoptr(isl_set) all = points;
    g_autoptr(isl_set) rows = axes[1].name ? without_counter(copy(all), axes[0].point) : NULL;
    g_autoptr(isl_set) columns = rows ? without_counter(copy(all), axes[1].point) : NULL;
    g_autoptr(isl_set) box = rows ? isl_set_intersect(copy(rows), copy(columns)) : NULL;
    Expr *bits =
        box && holds(isl_set_is_subset(box, all))
            ? expr_binary(OP_BIT_AND, bits_where(sweeper, copy(rows), count, width, row),
                          bits_where(sweeper, copy(columns), width, 1, ((1L << count) - 1) / row))
            : bits_where(sweeper, copy(all), count, 1, 1);
    return write_constant(sweeper->writer, into, "points", INT_TYPE, bits);
}

GPtrArray *write_if_masked(const Sweeper *sweeper, GPtrArray *into, const Expr *mask, long number)
{
    return write_if(sweeper->writer, into,
                    mask ? expr_binary(OP_BIT_AND, expr_ref(mask), expr_number(1L << number))
                         : NULL);
}

void write_patch_loads(Sweeper *sweeper, GPtrArray *into, const Field *field, const Expr *mask)
{
    for (long k = 0; sweeper_aim(sweeper, k); k++)
        write_store(sweeper->writer, write_if_masked(sweeper, into, mask, k),
                    in_patch(field, sweeper->at[0], sweeper->at[1]),
                    in_array(sweeper, field->array));
}

static const Array *twin_of(const Writer *writer, const Array *array)
{
    Array *twin = writer_add_array(writer, array, "_next");
    twin->strides = array->strides ? g_ptr_array_ref(array->strides) : NULL;
    g_hash_table_insert(writer->code->twins, twin, (gpointer)array);
    return twin;
}

/* The current point in a buffer that has the group's whole tile. */
static Expr *in_tile(const Sweeper *sweeper, Object *buffer)
{
    const TileAxis *axes = sweeper->tiling->axes;
    return element_with(buffer, expr_plus(sweeper->own[1], sweeper->at[1] + axes[1].before),
                        expr_plus(sweeper->own[0], sweeper->at[0] * sweeper->gap + axes[0].before),
                        NULL);
}

static isl_set *own_points(const Sweeper *sweeper, const Field *field)
{
    isl_set *points = copy(field->written);
    for (unsigned k = 0; k < MOST_RANK && sweeper->tiling->axes[k].name; k++) {
        const TileAxis *axis = &sweeper->tiling->axes[k];
        points = isl_set_intersect(
            points,
            counters_between(sweeper->writer, axis->point, counter_at(axis->group),
                             index_sum(counter_at(axis->group), expr_number(axis->tile - 1))));
    }
    return points;
}

/* Stores to parts of sectors each cost as much as a whole one. So the points pass through shared
 * memory, and neighbouring invocations store neighbours. */
void write_patch_stores(Sweeper *sweeper, GPtrArray *into, const Expr *is_last)
{
    const Writer *writer = sweeper->writer;
    const Tiling *tiling = sweeper->tiling;
    Sweeper turned = *sweeper;
    turned.gap = WARP;
    g_autoptr(Expr) x = write_anew(
        writer, into, "x_own",
        index_sum(index_digit(expr_grid(GRID_INVOCATION, 0), 1, WARP, tiling->invocations),
                  expr_number(-tiling->axes[0].before)));
    g_autoptr(Expr) y = write_anew(writer, into, "y_own", expr_ref(sweeper->own[1]));
    turned.own[0] = x;
    turned.own[1] = y;
    Object *buffer = NULL;
    FOR_ITEMS (const Field, field, sweeper->fields) {
        const bool reuses = buffer && type_is_like(buffer->type, field->array->element);
        if (!reuses)
            buffer = write_shared(writer, into, field->array, "_tile",
                                  (long[AXES]){tiling->invocations / WARP * sweeper->counts[1],
                                               WARP * sweeper->counts[0]});
        GPtrArray *body = write_if(writer, into, field->is_transient ? expr_ref(is_last) : NULL);
        if (reuses)
            write_barrier(writer, body);
        for (long k = 0; sweeper_aim(sweeper, k); k++)
            write_store(writer, body, in_tile(sweeper, buffer),
                        in_patch(field, sweeper->at[0], sweeper->at[1]));
        write_barrier(writer, body);
        const Array *target = field->is_transient ? field->array : twin_of(writer, field->array);
        g_autoptr(Expr) mask = write_mask(&turned, body, own_points(sweeper, field));
        for (long k = 0; sweeper_aim(&turned, k); k++)
            write_store(writer, write_if_masked(&turned, body, mask, k), in_array(&turned, target),
                        in_tile(&turned, buffer));
    }
}
