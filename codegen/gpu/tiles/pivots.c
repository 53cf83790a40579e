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
/* Invocations along a row of a tile, and the rows that one of an update has. */
enum { PANEL_SIDE = 16, PATCH_ROWS = 4 };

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
                    "a body that ends by setting x[i][j] from itself, x[i][k] and x[k][j]",
                    PANEL_SIDE);
    tiling->inside = place_child(band, 0);
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    g_autoptr(GArray) strands = place_strands(band);
    FOR_ITEMS (const Strand, strand, strands) {
        g_autoptr(isl_map) iterators =
            isl_set_identity(copy(place_instances(band, strand->statement)));
        g_autoptr(isl_map) values = keep_outputs(copy(iterators), pivoting.iterators[PIVOT], 1);
        for (unsigned k = ROW; k <= COLUMN; k++)
            values = isl_map_flat_range_product(
                values, keep_outputs(copy(iterators), pivoting.iterators[k], 1));
        if (g_hash_table_add(seen, (gpointer)strand->statement) &&
            !tiling_add_member(tiling, &(Strand){strand->statement, tiling->inside}, copy(values),
                               error))
            return NULL;
    }
    return tiling->members ? g_steal_pointer(&tiling) : fail(error, "this loop never runs");
}

typedef struct {
    Writer *writer;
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
    write_temporaries(pivoter->writer, into);
    FOR_ITEMS (const Member, member, pivoter->writer->tiling->members)
        write_instance(pivoter->writer, into, member, expr_ref(member->statement->body), place_of,
                       pivoter);
}

/* What an element of row or column k becomes in step k. */
static Expr *write_new(Pivoter *pivoter, GPtrArray *into, const Expr *row, const Expr *column,
                       const Expr *old, const Expr *left, const Expr *above)
{
    Expr *fresh = write_variable(pivoter->writer, into, pivoter->array->name, "_new",
                                 pivoter->array->element, expr_ref(old));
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
    long counts[2], gaps[2];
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

static void point_at(const Pivoter *pivoter, const Patch *patch, TAKE Expr *const numbers[2],
                     Point *point)
{
    for (size_t k = 0; k < 2; k++) {
        point->offsets[k] =
            index_sum(expr_ref(patch->own[k]), expr_times(numbers[k], patch->gaps[k]));
        point->positions[k] =
            index_sum(expr_times(patch->numbers[k], pivoter->width), expr_ref(point->offsets[k]));
    }
    point->element = element_with(patch->registers, numbers[0], numbers[1], NULL);
}

static GPtrArray *write_points(const Pivoter *pivoter, GPtrArray *into, const Patch *patch,
                               Point *point)
{
    Expr *numbers[2];
    for (size_t k = 0; k < 2; k++)
        into = write_repeat(pivoter->writer, into, k ? "column" : "row", patch->counts[k],
                            &numbers[k]);
    point_at(pivoter, patch, numbers, point);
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
                    expr_choice(exists, element, number_of_type(pivoter->array->element, 0)));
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

/* The steps from `start` on, as far as they are pivots. `step` is a pivot's place in its tile. */
static GPtrArray *write_pivots(const Pivoter *pivoter, GPtrArray *into, const Expr *start,
                               long count, unsigned unrolling, Expr **step)
{
    g_autoptr(Expr) base = expr_times(pivoter->pivots, pivoter->width);
    g_autoptr(Expr) back = index_times(index_sum(expr_ref(base), expr_ref(start)), -1);
    Expr *first = expr_number(0);
    if (!expr_is_number(pivoter->low, 0))
        first = expr_binary(OP_MAX, first, index_sum(expr_ref(pivoter->low), expr_ref(back)));
    into = write_loop(pivoter->writer, into, "step", first,
                      expr_binary(OP_MIN, expr_number(count - 1),
                                  index_sum(expr_ref(pivoter->high), expr_ref(back))),
                      unrolling, step);
    *step = index_sum(expr_ref(start), *step);
    writer_set(pivoter->writer, PIVOT, index_sum(expr_ref(base), expr_ref(*step)));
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

/* A step of a panel's group. */
typedef struct {
    Object *lines;
    const Expr *round, *step; /* The pivot's register along either subscript, and its place. */
    const Expr *corner[2];    /* x[k][k], old and new. */
} Step;

/* The invocation's part of the row (0) or column (1) of a tile, as one Point after the other. */
static GPtrArray *write_line_points(const Pivoter *pivoter, GPtrArray *into, const Patch *patch,
                                    const Step *step, size_t direction, Point *point)
{
    Expr *numbers[2];
    numbers[direction] = expr_ref(step->round);
    into = write_repeat(pivoter->writer, into, "part", patch->counts[!direction],
                        &numbers[!direction]);
    point_at(pivoter, patch, numbers, point);
    return into;
}

static void write_showing(const Pivoter *pivoter, GPtrArray *into, const Patch *patch, long tile,
                          const Step *step)
{
    for (size_t k = 0; k < 2; k++) {
        g_auto(Point) point = {0};
        Expr *offset = index_sum(expr_ref(step->step), expr_times(step->round, -PANEL_SIDE));
        GPtrArray *body =
            write_if(pivoter->writer, into, expr_binary(OP_EQUAL, expr_ref(patch->own[k]), offset));
        body = write_line_points(pivoter, body, patch, step, k, &point);
        write_store(pivoter->writer, body,
                    line_at(step->lines, step->step, k, expr_number(tile), point.offsets[!k]),
                    expr_ref(point.element));
    }
}

/* A row is saved in the order in which the invocations of an update have its points. */
static void write_saving(const Pivoter *pivoter, GPtrArray *into, const Patch *patch,
                         const Step *step, size_t direction, Object *versions)
{
    const Expr *is_new = patch->own[direction];
    into = write_if(pivoter->writer, into,
                    expr_binary(OP_AND, is_pivots(pivoter, patch->numbers[direction]),
                                expr_binary(OP_LESS, expr_ref(is_new), expr_number(2))));
    g_auto(Point) point = {0};
    into = write_line_points(pivoter, into, patch, step, direction, &point);
    const Expr *part = point.element->operands[!direction];
    Expr *place = direction
                      ? expr_ref(point.offsets[0])
                      : index_sum(expr_times(patch->own[1], patch->counts[1]), expr_ref(part));
    write_store(pivoter->writer, into,
                saved_at(pivoter, patch->numbers[!direction], direction, expr_ref(is_new),
                         index_sum(expr_times(step->step, pivoter->width), place)),
                expr_choice(expr_ref(is_new),
                            element_with(versions, expr_number(1), expr_ref(part), NULL),
                            element_with(versions, expr_number(0), expr_ref(part), NULL)));
}

/* Gives registers with the old and the new values of a line. */
static Object *write_versions(Pivoter *pivoter, GPtrArray *into, const Patch *patch, bool is_panel,
                              const Step *step, size_t direction)
{
    const Writer *writer = pivoter->writer;
    Object *versions =
        write_registers(writer, into, pivoter->array->name, direction ? "_column" : "_row",
                        pivoter->array->element, (long[AXES]){2, patch->counts[!direction]});
    g_auto(Point) point = {0};
    into = write_line_points(pivoter, into, patch, step, direction, &point);
    const Expr *part = point.element->operands[!direction];
    const Expr *position = point.positions[!direction];
    const Expr *pivot = writer->symbols[PIVOT];
    g_autoptr(Expr) old = element_with(versions, expr_number(0), expr_ref(part), NULL);
    write_store(writer, into, expr_ref(old),
                line_at(step->lines, step->step, direction,
                        is_panel ? is_pivots(pivoter, patch->numbers[direction]) : expr_number(0),
                        point.offsets[!direction]));
    g_autoptr(Expr) centre = write_seen(pivoter, into, position, step->corner[0], step->corner[1]);
    write_store(writer, into, element_with(versions, expr_number(1), expr_ref(part), NULL),
                direction == 0 ? write_new(pivoter, into, pivot, position, old, centre, old)
                               : write_new(pivoter, into, position, pivot, old, old, centre));
    return versions;
}

static void write_step(Pivoter *pivoter, GPtrArray *into, const Patch *patch, bool is_panel,
                       const Step *step)
{
    Object *versions[2];
    for (size_t k = 0; k < 2; k++) {
        versions[k] = write_versions(pivoter, into, patch, is_panel, step, k);
        if (is_panel)
            write_saving(pivoter, into, patch, step, k, versions[k]);
    }
    g_auto(Point) point = {0};
    into = write_points(pivoter, into, patch, &point);
    g_autoptr(GPtrArray) seen = list_of(expr_unref);
    for (size_t k = 0; k < 2; k++) {
        const Expr *part = point.element->operands[!k];
        g_autoptr(Expr) old = element_with(versions[k], expr_number(0), expr_ref(part), NULL);
        g_autoptr(Expr) fresh = element_with(versions[k], expr_number(1), expr_ref(part), NULL);
        g_ptr_array_add(seen, write_seen(pivoter, into, point.positions[k], old, fresh));
    }
    write_update(pivoter, into, point.positions[0], point.positions[1], point.element,
                 seen->pdata[1], seen->pdata[0]);
}

/* Registers need constant subscripts, so the loop over them is unrolled around the pivots. */
static void write_panel_steps(Pivoter *pivoter, GPtrArray *into, const Patch patches[2])
{
    const Writer *writer = pivoter->writer;
    Object *lines =
        write_shared(writer, into, pivoter->array, "_lines", (long[AXES]){2, 4, pivoter->width});
    g_autoptr(Expr) round = NULL;
    g_autoptr(Expr) place = NULL;
    into = write_repeat(writer, into, "round", patches->counts[0], &round);
    g_autoptr(Expr) start = expr_times(round, PANEL_SIDE);
    into = write_pivots(pivoter, into, start, PANEL_SIDE, 1, &place);
    Step step = {lines, round, place, {0}};
    for (long tile = 0; tile < 2; tile++)
        write_showing(pivoter, into, &patches[tile], tile, &step);
    write_barrier(writer, into);
    const Expr *pivot = writer->symbols[PIVOT];
    g_autoptr(Expr) old = write_constant(writer, into, "corner", pivoter->array->element,
                                         line_at(lines, place, 0, expr_number(0), place));
    g_autoptr(Expr) fresh = write_new(pivoter, into, pivot, pivot, old, old, old);
    step.corner[0] = old;
    step.corner[1] = fresh;
    for (size_t tile = 0; tile < 2; tile++)
        write_step(pivoter, into, &patches[tile], tile, &step);
}

static Object *write_patch(const Pivoter *pivoter, GPtrArray *into, const long counts[2])
{
    return write_registers(pivoter->writer, into, pivoter->array->name, "_r",
                           pivoter->array->element, (long[AXES]){counts[0], counts[1]});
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
    Patch patches[2] = {{{pivoter->pivots, pivoter->pivots},
                         {y, x},
                         {count, count},
                         {PANEL_SIDE, PANEL_SIDE},
                         NULL},
                        {{down, across}, {y, x}, {count, count}, {PANEL_SIDE, PANEL_SIDE}, NULL}};
    for (size_t k = 0; k < 2; k++) {
        patches[k].registers = write_patch(pivoter, into, patches[k].counts);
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
    const long bytes = pivoter->array->element.bytes;
    const long vector = writer->code->target.has_extras && bytes >= 4 ? 16 / bytes : 1;
    Object *lines =
        write_shared(writer, into, pivoter->array, "_stage", (long[AXES]){2, width * width});
    for (size_t k = 0; k < 2; k++) {
        g_autoptr(Expr) piece = NULL;
        GPtrArray *body =
            write_repeat(writer, into, "piece", PATCH_ROWS * patch->counts[1] / vector, &piece);
        g_autoptr(Expr) start =
            index_times(index_sum(expr_grid(GRID_INVOCATION, 0),
                                  expr_times(piece, PANEL_SIDE * width / PATCH_ROWS)),
                        vector);
        Expr *is_new =
            expr_binary(OP_GREATER, expr_ref(patch->numbers[k]), expr_ref(pivoter->pivots));
        write_fetch(
            writer, body, NULL, element_with(lines, expr_number((long)k), expr_ref(start), NULL),
            saved_at(pivoter, patch->numbers[!k], k, is_new, expr_ref(start)), vector, false);
    }
    write_commit(writer, into);
    write_transfer(pivoter, into, patch, false);
    write_arrival(writer, into, 0);
    g_autoptr(Expr) zero = expr_number(0);
    g_autoptr(Expr) step = NULL;
    g_auto(Point) point = {0};
    GPtrArray *body =
        write_points(pivoter, write_pivots(pivoter, into, zero, width, 8, &step), patch, &point);
    g_autoptr(Expr) above = element_with(
        lines, expr_number(0),
        index_sum(expr_times(step, width), index_sum(expr_times(patch->own[1], patch->counts[1]),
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
    const long invocations = pivoter->width / PATCH_ROWS * PANEL_SIDE;
    g_autoptr(Expr) down = NULL;
    g_autoptr(Expr) across = NULL;
    into = write_launch(writer, into, (unsigned)invocations, pivoter->pivots,
                        count_between(pivoter->first, pivoter->last),
                        count_between(pivoter->first, pivoter->last));
    into = write_groups(writer, into, "down", 1, pivoter->first, pivoter->last, &down);
    into = write_groups(writer, into, "across", 0, pivoter->first, pivoter->last, &across);
    into = write_if(writer, into,
                    expr_binary(OP_EQUAL, is_pivots(pivoter, down), is_pivots(pivoter, across)));
    g_autoptr(Expr) y = index_times(
        index_digit(expr_grid(GRID_INVOCATION, 0), PANEL_SIDE, invocations, invocations),
        PATCH_ROWS);
    g_autoptr(Expr) x = index_digit(expr_grid(GRID_INVOCATION, 0), 1, PANEL_SIDE, invocations);
    Patch patch = {
        {down, across}, {y, x}, {PATCH_ROWS, pivoter->width / PANEL_SIDE}, {1, PANEL_SIDE}, NULL};
    patch.registers = write_patch(pivoter, into, patch.counts);
    writer->kernel->registers = (unsigned)(2 * patch.counts[1]) * pivoter->array->element.bytes +
                                tiling_spare_registers(writer->tiling);
    GPtrArray *on_diagonal = NULL;
    GPtrArray *elsewhere = NULL;
    write_choice(writer, into, is_pivots(pivoter, down), &on_diagonal, &elsewhere);
    write_diagonal(pivoter, on_diagonal, &patch, false);
    write_product(pivoter, elsewhere, &patch);
    write_transfer(pivoter, into, &patch, true);
}

bool write_pivot_tiles(Writer *writer, GError **error)
{
    const GArray *members = writer->tiling->members;
    const Member *member = &g_array_index(members, Member, members->len - 1);
    const long width = writer->tiling->pivots.values[0];
    g_autoptr(Expr) low = tile_bound(writer, PIVOT, 1, false);
    g_autoptr(Expr) high = tile_bound(writer, PIVOT, 1, true);
    g_autoptr(isl_set) cube = low && high ? copy(writer->context) : NULL;
    for (unsigned k = PIVOT; cube && k <= COLUMN; k++)
        cube = isl_set_intersect(cube, counters_between(writer, k, expr_ref(low), expr_ref(high)));
    bool is_harmless = true;
    FOR_ITEMS (const Member, each, members)
        is_harmless &= can_run_on_anything(each->statement);
    if (!cube || !holds(isl_set_is_equal(cube, member->where)) || !is_harmless || width > 128)
        return fail(error,
                    "tiles of pivots need three loops over one range, and at most 128 pivots");
    g_autoptr(Expr) first = tile_bound(writer, PIVOT, width, false);
    g_autoptr(Expr) last = tile_bound(writer, PIVOT, width, true);
    g_autoptr(Expr) pivots = NULL;
    const Array *array = owned_element(member->statement)->array;
    GPtrArray *into = write_host(writer);
    GPtrArray *extents = list_of(expr_unref);
    g_ptr_array_add(extents, count_between(first, last));
    g_ptr_array_add(extents, expr_number(4));
    g_ptr_array_add(extents, expr_number(width * width));
    Object *saved = write_buffer(writer, into, array, "_saved", extents);
    Object *diagonal = write_shared(writer, into, array, "_diagonal", (long[AXES]){width, width});
    into = write_loop(writer, into, "pivots", expr_ref(first), expr_ref(last), 0, &pivots);
    Pivoter pivoter = {writer, array, width, low, high, first, last, pivots, saved, diagonal, {0}};
    write_panels(&pivoter, into);
    write_rest(&pivoter, into);
    return true;
}
