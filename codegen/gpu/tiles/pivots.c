/* Tiles of pivots for x[i][j] = f(x[i][j], x[i][k], x[k][j]) over a cube, as in Floyd-Warshall.
 *
 * Later pivots overwrite row and column k, so plain tiles would read them too late. Here they are
 * saved as step k sees them. That step changes them too, so there are two versions: an instance
 * with j > k reads the new x[i][k], and one with i > k the new x[k][j]. One kernel takes the tiles
 * in the pivots' rows and columns through all steps, and a second the others, as a product of saved
 * lines. */
#include "codegen/gpu/tiles/tiling.h"

#include "ir/linear.h"
#include "transforms/gpu/pivots.h"

enum { PIVOT, ROW, COLUMN }; /* The counters. */
enum {
    PANEL_SIDE = 16,
    PATCH = 4
}; /* A panel's invocations, and the points of one in an update. */

Tiling *pivots_plan(const Program *program, const Place *mark, GError **error)
{
    g_autoptr(Tiling) tiling = g_new0(Tiling, 1);
    *tiling = (Tiling){.program = program,
                       .top = place_ref(mark),
                       .pivots = technique_named(mark->node->mark),
                       .invocations = 1};
    g_autoptr(Place) band = place_child(mark, 0);
    const Pivoting pivoting = pivoting_at(program, band);
    if (!pivoting.statement || mark->depth > 0 || tiling->pivots.values[0] % PANEL_SIDE != 0)
        return fail(error,
                    "tiles of pivots need a multiple of %d of them, and an outermost loop k around "
                    "one statement that sets x[i][j] from itself, x[i][k] and x[k][j]",
                    PANEL_SIDE);
    tiling->inside = place_child(band, 0);
    const Strand strand = {pivoting.statement->tuple, tiling->inside};
    g_autoptr(isl_map) iterators = isl_set_identity(copy(place_instances(band, strand.statement)));
    isl_map *values = keep_outputs(copy(iterators), pivoting.iterators[PIVOT], 1);
    for (unsigned k = ROW; k <= COLUMN; k++)
        values = isl_map_flat_range_product(
            values, keep_outputs(copy(iterators), pivoting.iterators[k], 1));
    return tiling_add_member(tiling, &strand, values, error) && tiling->members
               ? g_steal_pointer(&tiling)
               : NULL;
}

typedef struct {
    Writer *writer;
    const Member *member;
    const Array *array;
    long width;
    Expr *low, *high;   /* Of each of the three loops. */
    Expr *first, *last; /* The numbers of their tiles. */
    Expr *pivots;       /* The tile of the host's loop. */
    Object *saved;      /* [tile][rows or columns][old or new], and in that [k][position]. */
    Object *diagonal;
    const Expr
        *places[3]; /* Of x[i][j], x[i][k] and x[k][j] in the instance that is being written. */
} Pivoter;

static Expr *place_of(const Member *member, const Access *access, void *data)
{
    const Pivoter *pivoter = data;
    if (access->array != pivoter->array)
        return NULL;
    g_autoptr(GPtrArray) index = member_index(member, access);
    if (expr_mentions(index->pdata[0], EXPR_COUNTER, PIVOT))
        return expr_ref(pivoter->places[2]);
    return expr_ref(pivoter->places[expr_mentions(index->pdata[1], EXPR_COUNTER, PIVOT)]);
}

static void write_update(Pivoter *pivoter, GPtrArray *into, const Expr *row, const Expr *column,
                         const Expr *target, const Expr *left, const Expr *above)
{
    writer_set(pivoter->writer, ROW, expr_ref(row));
    writer_set(pivoter->writer, COLUMN, expr_ref(column));
    memcpy(pivoter->places, (const Expr *[]){target, left, above}, sizeof pivoter->places);
    write_instance(pivoter->writer, into, pivoter->member,
                   expr_ref(pivoter->member->statement->body), place_of, pivoter);
}

/* What an element of row or column k becomes in step k. */
static Expr *write_new(Pivoter *pivoter, GPtrArray *into, const Expr *row, const Expr *column,
                       const Expr *old, const Expr *left, const Expr *above)
{
    Expr *fresh = element_with(write_registers(pivoter->writer, into, pivoter->array->name, "_new",
                                               pivoter->array->element, (long[AXES]){0}),
                               NULL, NULL, NULL);
    write_store(pivoter->writer, into, expr_ref(fresh), expr_ref(old));
    write_update(pivoter, into, row, column, fresh, left, above);
    return fresh;
}

static Expr *write_seen(const Pivoter *pivoter, GPtrArray *into, const Expr *position,
                        const Expr *old, const Expr *fresh)
{
    Expr *is_after =
        expr_binary(OP_GREATER, expr_ref(position), expr_ref(pivoter->writer->symbols[PIVOT]));
    return write_constant(pivoter->writer, into, "seen", pivoter->array->element,
                          expr_choice(is_after, expr_ref(fresh), expr_ref(old)));
}

/* A tile in registers. Along each subscript, an invocation has points own + gap * r. */
typedef struct {
    Expr *numbers[2], *own[2];
    long count, gaps[2];
    Object *registers;
} Patch;

typedef struct {
    Expr *offsets[2], *positions[2], *element;
} Point;

static void point_clear(Point *point)
{
    for (size_t k = 0; k < 2; k++) {
        expr_unref(point->offsets[k]);
        expr_unref(point->positions[k]);
    }
    expr_unref(point->element);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Point, point_clear)

static GPtrArray *write_points(const Pivoter *pivoter, GPtrArray *into, const Patch *patch,
                               Point *point)
{
    Expr *numbers[2];
    for (size_t k = 0; k < 2; k++) {
        into = write_repeat(pivoter->writer, into, k ? "column" : "row", patch->count, &numbers[k]);
        point->offsets[k] =
            index_sum(expr_ref(patch->own[k]), expr_times(numbers[k], patch->gaps[k]));
        point->positions[k] =
            index_sum(expr_times(patch->numbers[k], pivoter->width), expr_ref(point->offsets[k]));
    }
    point->element = element_with(patch->registers, numbers[0], numbers[1], NULL);
    return into;
}

static Expr *is_pivots(const Pivoter *pivoter, const Expr *number)
{
    return expr_binary(OP_EQUAL, expr_ref(number), expr_ref(pivoter->pivots));
}

static void write_transfer(const Pivoter *pivoter, GPtrArray *into, const Patch *patch, bool back)
{
    g_auto(Point) point = {0};
    into = write_points(pivoter, into, patch, &point);
    g_autoptr(GPtrArray) index = list_of(expr_unref);
    Expr *exists = NULL;
    for (size_t k = 0; k < 2; k++) {
        g_ptr_array_add(index, expr_ref(point.positions[k]));
        exists = expr_join(
            OP_AND, exists,
            expr_binary(OP_LESS_EQUAL, expr_ref(point.positions[k]), expr_ref(pivoter->high)));
        if (!expr_is_number(pivoter->low, 0))
            exists = expr_binary(OP_AND, exists,
                                 expr_binary(OP_GREATER_EQUAL, expr_ref(point.positions[k]),
                                             expr_ref(pivoter->low)));
    }
    Expr *element = writer_element(pivoter->writer, pivoter->array, index);
    if (back)
        write_store(pivoter->writer, write_if(pivoter->writer, into, exists), element,
                    expr_ref(point.element));
    else
        write_store(pivoter->writer, into, expr_ref(point.element),
                    expr_choice(exists, element, expr_number(0)));
}

/* Other groups still read the diagonal tile, so the first kernel leaves it aside for the second. */
static void write_diagonal(const Pivoter *pivoter, GPtrArray *into, const Patch *patch, bool aside)
{
    g_auto(Point) point = {0};
    into = write_points(pivoter, into, patch, &point);
    Expr *there = element_with(pivoter->diagonal, expr_ref(point.offsets[0]),
                               expr_ref(point.offsets[1]), NULL);
    write_store(pivoter->writer, into, aside ? there : expr_ref(point.element),
                aside ? expr_ref(point.element) : there);
}

static Expr *saved_at(const Pivoter *pivoter, const Expr *tile, bool is_column, TAKE Expr *is_new,
                      TAKE Expr *position)
{
    return element_with(pivoter->saved, index_sum(expr_ref(tile), expr_times(pivoter->first, -1)),
                        index_sum(expr_number(2L * is_column), is_new), position);
}

/* `step` is the pivot's place in its tile. */
static GPtrArray *write_pivots(const Pivoter *pivoter, GPtrArray *into, unsigned unrolling,
                               Expr **step)
{
    g_autoptr(Expr) back = expr_times(pivoter->pivots, -pivoter->width);
    Expr *first = expr_number(0);
    if (!expr_is_number(pivoter->low, 0))
        first = expr_binary(OP_MAX, first, index_sum(expr_ref(pivoter->low), expr_ref(back)));
    into = write_loop(pivoter->writer, into, "step", first,
                      expr_binary(OP_MIN, expr_number(pivoter->width - 1),
                                  index_sum(expr_ref(pivoter->high), expr_ref(back))),
                      unrolling, step);
    writer_set(pivoter->writer, PIVOT, index_sum(expr_times(back, -1), expr_ref(*step)));
    return into;
}

/* Of the row (0) or column (1) of the step, in the diagonal tile (0) or the panel's (1). There are
 * two sets, so that one barrier a step is enough. */
static Expr *line_at(Object *lines, const Expr *step, size_t direction, TAKE Expr *tile,
                     const Expr *offset)
{
    Expr *set = expr_binary(OP_BIT_AND, expr_ref(step), expr_number(1));
    return element_with(lines, set, index_sum(expr_number(2 * (long)direction), tile),
                        expr_ref(offset));
}

static void write_step(Pivoter *pivoter, GPtrArray *into, const Patch *patch, bool is_panel,
                       Object *lines, const Expr *step, const Expr *const corner[2])
{
    const Writer *writer = pivoter->writer;
    const Expr *pivot = writer->symbols[PIVOT];
    g_auto(Point) point = {0};
    into = write_points(pivoter, into, patch, &point);
    g_autoptr(GPtrArray) seen = list_of(expr_unref);
    for (size_t k = 0; k < 2; k++) {
        const Expr *position = point.positions[!k];
        g_autoptr(Expr) old = write_constant(
            writer, into, "old", pivoter->array->element,
            line_at(lines, step, k,
                    is_panel ? is_pivots(pivoter, patch->numbers[k]) : expr_number(0),
                    point.offsets[!k]));
        g_autoptr(Expr) centre = write_seen(pivoter, into, position, corner[0], corner[1]);
        g_autoptr(Expr) fresh = k == 0
                                    ? write_new(pivoter, into, pivot, position, old, centre, old)
                                    : write_new(pivoter, into, position, pivot, old, old, centre);
        g_ptr_array_add(seen, write_seen(pivoter, into, point.positions[k], old, fresh));
        if (!is_panel)
            continue;
        /* A row is saved in the order in which the invocations of an update have its points. */
        const long across = pivoter->width / PATCH;
        const Expr *offset = point.offsets[!k];
        Expr *place =
            k ? expr_ref(offset)
              : index_sum(
                    index_times(index_digit(expr_ref(offset), 1, across, pivoter->width), PATCH),
                    index_digit(expr_ref(offset), across, PATCH, pivoter->width));
        GPtrArray *saving =
            write_if(writer, into,
                     expr_binary(OP_AND, is_pivots(pivoter, patch->numbers[k]),
                                 expr_binary(OP_LESS, expr_ref(point.offsets[k]), expr_number(2))));
        write_store(writer, saving,
                    saved_at(pivoter, patch->numbers[!k], k, expr_ref(point.offsets[k]),
                             index_sum(expr_times(step, pivoter->width), place)),
                    expr_choice(expr_ref(point.offsets[k]), expr_ref(fresh), expr_ref(old)));
    }
    write_update(pivoter, into, point.positions[0], point.positions[1], point.element,
                 seen->pdata[1], seen->pdata[0]);
}

static void write_panel_steps(Pivoter *pivoter, GPtrArray *into, const Patch patches[2])
{
    const Writer *writer = pivoter->writer;
    Object *lines =
        write_shared(writer, into, pivoter->array, "_lines", (long[AXES]){2, 4, pivoter->width});
    g_autoptr(Expr) step = NULL;
    into = write_pivots(pivoter, into, 2, &step);
    for (long tile = 0; tile < 2; tile++) {
        g_auto(Point) point = {0};
        GPtrArray *body = write_points(pivoter, into, &patches[tile], &point);
        for (size_t k = 0; k < 2; k++)
            write_store(writer,
                        write_if(writer, body,
                                 expr_binary(OP_EQUAL, expr_ref(point.offsets[k]), expr_ref(step))),
                        line_at(lines, step, k, expr_number(tile), point.offsets[!k]),
                        expr_ref(point.element));
    }
    write_barrier(writer, into);
    const Expr *pivot = writer->symbols[PIVOT];
    g_autoptr(Expr) old = write_constant(writer, into, "corner", pivoter->array->element,
                                         line_at(lines, step, 0, expr_number(0), step));
    g_autoptr(Expr) fresh = write_new(pivoter, into, pivot, pivot, old, old, old);
    for (size_t tile = 0; tile < 2; tile++)
        write_step(pivoter, into, &patches[tile], tile, lines, step,
                   (const Expr *const[]){old, fresh});
}

static Object *write_patch(const Pivoter *pivoter, GPtrArray *into, long count)
{
    return write_registers(pivoter->writer, into, pivoter->array->name, "_r",
                           pivoter->array->element, (long[AXES]){count, count});
}

/* A group has one tile of the rows or, along y, of the columns, and its own copy of the diagonal
 * one. */
static void write_panels(Pivoter *pivoter, GPtrArray *into)
{
    Writer *writer = pivoter->writer;
    const long count = pivoter->width / PANEL_SIDE;
    const long invocations = (long)PANEL_SIDE * PANEL_SIDE;
    g_autoptr(Expr) tile = NULL;
    g_autoptr(Expr) is_column = expr_grid(GRID_GROUP, 1);
    into = write_launch(writer, into, (unsigned)invocations, pivoter->pivots,
                        count_between(pivoter->first, pivoter->last), expr_number(2));
    into = write_groups(writer, into, "tile", 0, pivoter->first, pivoter->last, &tile);
    into =
        write_if(writer, into,
                 expr_binary(OP_OR, expr_binary(OP_EQUAL, expr_ref(is_column), expr_number(0)),
                             expr_binary(OP_NOT_EQUAL, expr_ref(tile), expr_ref(pivoter->pivots))));
    g_autoptr(Expr) down =
        write_constant(writer, into, "down", INT_TYPE,
                       expr_choice(expr_ref(is_column), expr_ref(tile), expr_ref(pivoter->pivots)));
    g_autoptr(Expr) across =
        write_constant(writer, into, "across", INT_TYPE,
                       expr_choice(expr_ref(is_column), expr_ref(pivoter->pivots), expr_ref(tile)));
    g_autoptr(Expr) y =
        index_digit(expr_grid(GRID_INVOCATION, 0), PANEL_SIDE, PANEL_SIDE, invocations);
    g_autoptr(Expr) x = index_digit(expr_grid(GRID_INVOCATION, 0), 1, PANEL_SIDE, invocations);
    Patch patches[2] = {
        {{pivoter->pivots, pivoter->pivots}, {y, x}, count, {PANEL_SIDE, PANEL_SIDE}, NULL},
        {{down, across}, {y, x}, count, {PANEL_SIDE, PANEL_SIDE}, NULL}};
    for (size_t k = 0; k < 2; k++) {
        patches[k].registers = write_patch(pivoter, into, count);
        write_transfer(pivoter, into, &patches[k], false);
    }
    write_panel_steps(pivoter, into, patches);
    GPtrArray *on_diagonal = NULL;
    GPtrArray *elsewhere = NULL;
    write_choice(writer, into, is_pivots(pivoter, tile), &on_diagonal, &elsewhere);
    write_diagonal(pivoter, on_diagonal, &patches[0], true);
    write_transfer(pivoter, elsewhere, &patches[1], true);
    write_barrier(writer, into);
}

static void write_product(Pivoter *pivoter, GPtrArray *into, const Patch *patch)
{
    const Writer *writer = pivoter->writer;
    const long width = pivoter->width;
    const long vector = 16 / pivoter->array->element.bytes;
    Object *lines =
        write_shared(writer, into, pivoter->array, "_stage", (long[AXES]){2, width * width});
    for (size_t k = 0; k < 2; k++) {
        g_autoptr(Expr) piece = NULL;
        GPtrArray *body = write_repeat(writer, into, "piece", (long)PATCH * PATCH / vector, &piece);
        g_autoptr(Expr) start =
            index_times(index_sum(expr_grid(GRID_INVOCATION, 0),
                                  expr_times(piece, width * width / PATCH / PATCH)),
                        vector);
        Expr *is_new =
            expr_binary(OP_GREATER, expr_ref(patch->numbers[k]), expr_ref(pivoter->pivots));
        write_store(writer, body, NULL,
                    CALL("pleach_fetch",
                         expr_prefix(OP_ADDRESS, element_with(lines, expr_number((long)k),
                                                              expr_ref(start), NULL)),
                         expr_prefix(OP_ADDRESS, saved_at(pivoter, patch->numbers[!k], k, is_new,
                                                          expr_ref(start))),
                         expr_number(16)));
    }
    write_store(writer, into, NULL, call_of_list("pleach_commit", NULL, 0));
    write_transfer(pivoter, into, patch, false);
    write_store(writer, into, NULL, call_of_list("pleach_await<0>", NULL, 0));
    write_barrier(writer, into);
    g_autoptr(Expr) step = NULL;
    g_auto(Point) point = {0};
    GPtrArray *body = write_points(pivoter, write_pivots(pivoter, into, 8, &step), patch, &point);
    g_autoptr(Expr) above = element_with(
        lines, expr_number(0),
        index_sum(expr_times(step, width), index_sum(expr_times(patch->own[1], PATCH),
                                                     expr_ref(point.element->operands[1]))),
        NULL);
    g_autoptr(Expr) left =
        element_with(lines, expr_number(1),
                     index_sum(expr_times(step, width), expr_ref(point.offsets[0])), NULL);
    write_update(pivoter, body, point.positions[0], point.positions[1], point.element, left, above);
    write_barrier(writer, into);
}

static void write_rest(Pivoter *pivoter, GPtrArray *into)
{
    Writer *writer = pivoter->writer;
    const long side = pivoter->width / PATCH;
    g_autoptr(Expr) down = NULL;
    g_autoptr(Expr) across = NULL;
    into = write_launch(writer, into, (unsigned)(side * side), pivoter->pivots,
                        count_between(pivoter->first, pivoter->last),
                        count_between(pivoter->first, pivoter->last));
    into = write_groups(writer, into, "down", 1, pivoter->first, pivoter->last, &down);
    into = write_groups(writer, into, "across", 0, pivoter->first, pivoter->last, &across);
    into = write_if(writer, into,
                    expr_binary(OP_EQUAL, is_pivots(pivoter, down), is_pivots(pivoter, across)));
    g_autoptr(Expr) y =
        index_times(index_digit(expr_grid(GRID_INVOCATION, 0), side, side, side * side), PATCH);
    g_autoptr(Expr) x = index_digit(expr_grid(GRID_INVOCATION, 0), 1, side, side * side);
    const Patch patch = {
        {down, across}, {y, x}, PATCH, {1, side}, write_patch(pivoter, into, PATCH)};
    GPtrArray *on_diagonal = NULL;
    GPtrArray *elsewhere = NULL;
    write_choice(writer, into, is_pivots(pivoter, down), &on_diagonal, &elsewhere);
    write_diagonal(pivoter, on_diagonal, &patch, false);
    write_product(pivoter, elsewhere, &patch);
    write_transfer(pivoter, into, &patch, true);
}

bool write_pivot_tiles(Writer *writer, GError **error)
{
    const Member *member = &g_array_index(writer->tiling->members, Member, 0);
    const long width = writer->tiling->pivots.values[0];
    g_autoptr(Expr) low = tile_bound(writer, PIVOT, 1, false);
    g_autoptr(Expr) high = tile_bound(writer, PIVOT, 1, true);
    g_autoptr(isl_set) cube = low && high ? copy(writer->context) : NULL;
    for (unsigned k = PIVOT; cube && k <= COLUMN; k++)
        cube = isl_set_intersect(cube, counters_between(writer, k, expr_ref(low), expr_ref(high)));
    if (!cube || !holds(isl_set_is_equal(cube, member->where)) ||
        !can_run_on_anything(member->statement) || width > 128)
        return fail(error,
                    "tiles of pivots need three loops over one range, and at most 128 pivots");
    g_autoptr(Expr) first = tile_bound(writer, PIVOT, width, false);
    g_autoptr(Expr) last = tile_bound(writer, PIVOT, width, true);
    g_autoptr(Expr) pivots = NULL;
    const Array *array = owned_element(member->statement)->array;
    GPtrArray *into = write_host(writer);
    Object *saved = write_shared(writer, into, array, "_saved", (long[AXES]){1, 4, width * width});
    expr_unref(saved->extents->pdata[0]);
    saved->extents->pdata[0] = count_between(first, last);
    Object *diagonal = write_shared(writer, into, array, "_diagonal", (long[AXES]){width, width});
    into = write_loop(writer, into, "pivots", expr_ref(first), expr_ref(last), 0, &pivots);
    Pivoter pivoter = {writer, member, array,  width, low,      high,
                       first,  last,   pivots, saved, diagonal, {0}};
    write_panels(&pivoter, into);
    write_rest(&pivoter, into);
    return true;
}
