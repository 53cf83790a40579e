#include "codegen/gpu/tiles/panels.h"

#include "ir/affine.h"
#include "ir/linear.h"

enum { WAYS = 8 };
enum { ALONG_P, ALONG_Q }; /* The lines of a step: the elements (p, k), and (k, q). */

/* An array that the launch writes. */
typedef struct {
    const Array *array;
    Object *registers;
    Expr *mine, *corner;
    Object *lines[2]; /* Where they were last shown; NULL if not yet, or changed since. */
} Field;

static void field_clear(gpointer data)
{
    expr_unref(((Field *)data)->mine);
    expr_unref(((Field *)data)->corner);
}

static void paneller_clear(Paneller *paneller)
{
    Expr *const owned[] = {paneller->half,       paneller->number,    paneller->offsets[0],
                           paneller->offsets[1], paneller->starts[0], paneller->starts[1],
                           paneller->step,       paneller->index};
    for (size_t k = 0; k < G_N_ELEMENTS(owned); k++)
        expr_unref(owned[k]);
    g_array_unref(paneller->fields);
    g_hash_table_unref(paneller->supplies);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Paneller, paneller_clear)

static Field *field_of(const Paneller *paneller, const Array *array)
{
    FOR_ITEMS (Field, field, paneller->fields)
        if (field->array == array)
            return field;
    return NULL;
}

Expr *paneller_column(const Paneller *paneller)
{
    return index_sum(expr_ref(paneller->offsets[1]), expr_times(paneller->index, paneller->ways));
}

static void aim_at(Paneller *paneller, TAKE Expr *index)
{
    const unsigned host = paneller->tiling->host;
    expr_unref(paneller->index);
    paneller->index = index;
    writer_set(paneller->writer, host + AT_P,
               index_sum(expr_ref(paneller->starts[0]), expr_ref(paneller->offsets[0])));
    writer_set(paneller->writer, host + AT_Q,
               index_sum(expr_ref(paneller->starts[1]), paneller_column(paneller)));
}

static GPtrArray *write_columns(Paneller *paneller, GPtrArray *into)
{
    Expr *index = NULL;
    into = write_repeat(paneller->writer, into, "part", paneller->count, &index);
    aim_at(paneller, index);
    return into;
}

static Expr *register_of(const Paneller *paneller, const Field *field)
{
    return element_with(field->registers, expr_ref(paneller->index), NULL, NULL);
}

/* The subscripts of the current element. */
static GPtrArray *own_index(const Paneller *paneller)
{
    const Panels *panels = paneller->panels;
    GPtrArray *index = list_of(expr_unref);
    for (unsigned k = 0; k < panels->rank; k++)
        g_ptr_array_add(
            index, counter_at(paneller->tiling->host + (k == panels->q_subscript ? AT_Q : AT_P)));
    return index;
}

/* The values of p and q whose elements the device's buffer has. */
static isl_set *existing(const Paneller *paneller, const Array *array)
{
    const unsigned depth = paneller->tiling->host + AT_SUBSCRIPTS;
    g_autoptr(GPtrArray) index = own_index(paneller);
    isl_set *all = isl_set_intersect(touched_box(paneller->writer, array, depth),
                                     counters_at_element(paneller->writer, depth, index));
    return without_counter(without_counter(all, depth), depth + 1);
}

/* The tiles that groups have. */
static isl_set *near_pivots(const Paneller *paneller)
{
    const Panels *panels = paneller->panels;
    isl_set *sides[2];
    for (unsigned k = 0; k < 2; k++)
        sides[k] =
            counters_between(paneller->writer, paneller->tiling->host + AT_P + k,
                             expr_ref(panels->base), expr_plus(panels->base, panels->width - 1));
    isl_set *near = isl_set_union(sides[0], sides[1]);
    return panels->has_panel[0] && panels->has_panel[1]
               ? near
               : isl_set_union(near, copy(paneller->writer->context));
}

static GPtrArray *write_where(const Paneller *paneller, GPtrArray *into, TAKE isl_set *values,
                              isl_set *known)
{
    g_autoptr(Expr) test = counters_test(paneller->writer, values, known);
    return write_if(paneller->writer, into, writer_value(paneller->writer, test));
}

/* What lies beyond the array starts as 1, since a division of 0 takes longer. */
static void write_loads(Paneller *paneller, GPtrArray *into)
{
    const Writer *writer = paneller->writer;
    g_autoptr(GPtrArray) index = own_index(paneller);
    FOR_ITEMS (const Member, member, paneller->tiling->members) {
        const Array *array = only_write(member->statement)->array;
        if (field_of(paneller, array))
            continue;
        Field field = {.array = array,
                       .registers = write_registers(writer, into, array->name, "_r", array->element,
                                                    (long[AXES]){paneller->count})};
        field.mine =
            write_variable(writer, into, array->name, "_mine", array->element, expr_number(0));
        field.corner =
            write_variable(writer, into, array->name, "_corner", array->element, expr_number(0));
        g_array_append_val(paneller->fields, field);
        GPtrArray *body = write_columns(paneller, into);
        write_store(writer, body, register_of(paneller, &field), expr_number(1));
        write_store(writer, write_where(paneller, body, existing(paneller, array), NULL),
                    register_of(paneller, &field), writer_element(writer, array, index));
    }
}

static void write_stores(Paneller *paneller, GPtrArray *into)
{
    const Writer *writer = paneller->writer;
    g_autoptr(GPtrArray) index = own_index(paneller);
    g_autoptr(isl_set) near = near_pivots(paneller);
    FOR_ITEMS (const Field, field, paneller->fields) {
        isl_set *written = isl_set_empty(isl_set_get_space(writer->context));
        FOR_ITEMS (const Member, member, paneller->tiling->members)
            if (only_write(member->statement)->array == field->array)
                written = isl_set_union(
                    written, without_counter(copy(member->where), paneller->tiling->host + AT_K));
        GPtrArray *body =
            write_where(paneller, write_columns(paneller, into), isl_set_coalesce(written), near);
        write_store(writer, body, writer_element(writer, field->array, index),
                    register_of(paneller, field));
    }
}

/* Whether the tile starts at the pivots, along p (0) or q (1). */
static Expr *meets_pivots(const Paneller *paneller, size_t side)
{
    Expr *base = writer_value(paneller->writer, paneller->panels->base);
    if (!expr_equal(base, paneller->starts[side]))
        return expr_binary(OP_EQUAL, expr_ref(paneller->starts[side]), base);
    expr_unref(base);
    return NULL;
}

/* There are two sets of lines, so that a step's barrier also guards those of the step before. */
static Expr *line_at(const Paneller *paneller, Object *line, TAKE Expr *half, TAKE Expr *offset)
{
    return element_with(line, expr_binary(OP_BIT_AND, expr_ref(paneller->step), expr_number(1)),
                        half, offset);
}

/* The half whose tile has the part of a line that this one needs. */
static Expr *half_with(const Paneller *paneller, size_t line)
{
    Expr *is_own = paneller->halves > 1 ? meets_pivots(paneller, !line) : NULL;
    return is_own ? expr_choice(is_own, expr_ref(paneller->half), expr_number(0))
                  : expr_ref(paneller->half);
}

/* Turns to the register of the pivot's column, and tests whether it is this invocation's. */
static Expr *aim_at_pivot(Paneller *paneller, const Expr *index)
{
    aim_at(paneller, expr_ref(index));
    return expr_binary(OP_EQUAL, expr_ref(paneller->offsets[1]),
                       index_sum(expr_ref(paneller->step), expr_times(index, -paneller->ways)));
}

static void write_line(Paneller *paneller, GPtrArray *into, Field *field, size_t line,
                       const Expr *index)
{
    const Writer *writer = paneller->writer;
    field->lines[line] =
        write_shared(writer, into, field->array, "_line",
                     (long[AXES]){2, paneller->halves,
                                  line == ALONG_P ? paneller->height : paneller->panels->width});
    if (line == ALONG_P)
        into = write_if(writer, into, aim_at_pivot(paneller, index));
    else
        into =
            write_columns(paneller, write_if(writer, into,
                                             expr_binary(OP_EQUAL, expr_ref(paneller->offsets[0]),
                                                         expr_ref(paneller->step))));
    write_store(
        writer, into,
        line_at(paneller, field->lines[line], expr_ref(paneller->half),
                line == ALONG_P ? expr_ref(paneller->offsets[0]) : paneller_column(paneller)),
        register_of(paneller, field));
}

static bool touches(const Paneller *paneller, const Member *member, const Field *field,
                    Whereabouts lies)
{
    FOR_ITEMS (const Access, access, member->statement->accesses)
        if (access->array == field->array && panels_lies(paneller->panels, member, access) == lies)
            return true;
    return false;
}

static bool changes_line(const Paneller *paneller, const Member *member, const Field *field,
                         size_t line)
{
    const unsigned host = paneller->tiling->host;
    return only_write(member->statement)->array == field->array &&
           !set_is_empty(isl_set_intersect(
               copy(member->where),
               counters_where(paneller->writer,
                              expr_binary(OP_EQUAL, counter_at(host + AT_K),
                                          counter_at(host + (line == ALONG_P ? AT_Q : AT_P))))));
}

/* Whether a member from this one on reads the line before another changes it. */
static bool is_wanted(const Paneller *paneller, const Member *from, const Field *field, size_t line)
{
    FOR_ITEMS (const Member, member, paneller->tiling->members) {
        if (member < from)
            continue;
        if (touches(paneller, member, field, line == ALONG_P ? LIES_MIRRORED : LIES_ACROSS))
            return true;
        if (changes_line(paneller, member, field, line))
            return false;
    }
    return false;
}

static bool is_used(const Paneller *paneller, const Field *field, Whereabouts lies)
{
    FOR_ITEMS (const Member, member, paneller->tiling->members)
        if (touches(paneller, member, field, lies))
            return true;
    return false;
}

/* Shows the group what this member needs, and with it all that later ones will. */
static void write_lines(Paneller *paneller, GPtrArray *into, const Member *member,
                        const Expr *index, bool is_first)
{
    bool is_needed = is_first;
    FOR_ITEMS (const Field, field, paneller->fields)
        is_needed |= (!field->lines[ALONG_P] && touches(paneller, member, field, LIES_MIRRORED)) ||
                     (!field->lines[ALONG_Q] && touches(paneller, member, field, LIES_ACROSS));
    if (!is_needed)
        return;
    FOR_ITEMS (Field, field, paneller->fields)
        for (size_t line = ALONG_P; line <= ALONG_Q; line++) {
            const bool is_copied =
                is_first && line == ALONG_P &&
                (is_used(paneller, field, LIES_MINE) || is_used(paneller, field, LIES_CORNER));
            if (!field->lines[line] && (is_copied || is_wanted(paneller, member, field, line)))
                write_line(paneller, into, field, line, index);
        }
    write_barrier(paneller->writer, into);
}

static void write_copies(const Paneller *paneller, GPtrArray *into)
{
    FOR_ITEMS (const Field, field, paneller->fields) {
        if (is_used(paneller, field, LIES_MINE))
            write_store(paneller->writer, into, expr_ref(field->mine),
                        line_at(paneller, field->lines[ALONG_P], half_with(paneller, ALONG_P),
                                expr_ref(paneller->offsets[0])));
        if (is_used(paneller, field, LIES_CORNER))
            write_store(
                paneller->writer, into, expr_ref(field->corner),
                line_at(paneller, field->lines[ALONG_P], expr_number(0), expr_ref(paneller->step)));
    }
}

static Expr *place_of(const Member *member, const Access *access, void *data)
{
    const Paneller *paneller = data;
    const Field *field = field_of(paneller, access->array);
    const Supply *supply = g_hash_table_lookup(paneller->supplies, use_key(member, access));
    switch (panels_lies(paneller->panels, member, access)) {
    case LIES_OWN:
        return register_of(paneller, field);
    case LIES_MINE:
        return expr_ref(field->mine);
    case LIES_CORNER:
        return expr_ref(field->corner);
    case LIES_ACROSS:
        return line_at(paneller, field->lines[ALONG_Q], half_with(paneller, ALONG_Q),
                       paneller_column(paneller));
    case LIES_MIRRORED:
        return line_at(paneller, field->lines[ALONG_P], expr_number(0), paneller_column(paneller));
    default:
        return supply ? supplied_place(paneller, supply) : NULL;
    }
}

/* What need not be tested of an instance. One that touches no memory may run beyond its array. */
static isl_set *known_of(const Paneller *paneller, const Member *member, Whereabouts own)
{
    const Writer *writer = paneller->writer;
    const Panels *panels = paneller->panels;
    const unsigned host = paneller->tiling->host;
    isl_set *known = counters_between(writer, host + AT_K, expr_ref(panels->base),
                                      expr_plus(panels->base, panels->width - 1));
    if (!panels->has_panel[1] || own != LIES_OWN)
        known =
            isl_set_intersect(known, counters_between(writer, host + AT_Q, expr_ref(panels->base),
                                                      expr_plus(panels->base, panels->width - 1)));
    for (PanelCounter counter = AT_P; counter <= AT_Q; counter++)
        if (own == LIES_CORNER || (own == LIES_MINE && counter == AT_Q))
            known = isl_set_intersect(known, counters_between(writer, host + counter,
                                                              counter_at(host + AT_K),
                                                              counter_at(host + AT_K)));
    known = isl_set_intersect(known, near_pivots(paneller));
    bool is_free = can_run_on_anything(member->statement);
    FOR_ITEMS (const Access, access, member->statement->accesses)
        is_free &= panels_lies(panels, member, access) != LIES_OUTSIDE ||
                   access->array->rank == 0 ||
                   g_hash_table_contains(paneller->supplies, use_key(member, access));
    return is_free
               ? isl_set_intersect(known, existing(paneller, only_write(member->statement)->array))
               : known;
}

static void write_member(Paneller *paneller, GPtrArray *into, const Member *member,
                         const Expr *index)
{
    Writer *writer = paneller->writer;
    const unsigned host = paneller->tiling->host;
    const Access *write = only_write(member->statement);
    const Whereabouts own = panels_lies(paneller->panels, member, write);
    const Field *field = field_of(paneller, write->array);
    g_autoptr(Expr) owns =
        expr_join(OP_AND, aim_at_pivot(paneller, index), meets_pivots(paneller, 1));
    g_autoptr(Expr) is_pivot = expr_binary(OP_EQUAL, expr_ref(writer->symbols[host + AT_P]),
                                           expr_ref(writer->symbols[host + AT_K]));
    if (own == LIES_OWN)
        into = write_columns(paneller, into);
    else
        writer_set(writer, host + AT_Q, expr_ref(writer->symbols[host + AT_K]));
    if (own == LIES_CORNER)
        writer_set(writer, host + AT_P, expr_ref(writer->symbols[host + AT_K]));
    g_autoptr(isl_set) known = known_of(paneller, member, own);
    into = write_where(paneller, into, copy(member->where), known);
    write_instance(writer, into, member, expr_ref(member->statement->body), place_of, paneller);
    if (own == LIES_CORNER) {
        into = write_if(writer, into, expr_ref(is_pivot));
        write_store(writer, into, expr_ref(field->mine), expr_ref(field->corner));
    }
    if (own != LIES_OWN)
        write_store(writer, write_if(writer, into, expr_ref(owns)), register_of(paneller, field),
                    expr_ref(field->mine));
}

static Expr *in_order(const Paneller *paneller, TAKE Expr *counter, long count)
{
    return paneller->panels->is_reversed
               ? index_sum(expr_number(count - 1), index_times(counter, -1))
               : counter;
}

/* Registers need constant subscripts, so the loop over them is unrolled around the pivots. */
static void write_steps(Paneller *paneller, GPtrArray *into)
{
    Writer *writer = paneller->writer;
    Expr *counter = NULL;
    into = write_repeat(writer, into, "round", paneller->count, &counter);
    g_autoptr(Expr) index = in_order(paneller, counter, paneller->count);
    into = write_loop(writer, into, "way", expr_number(0), expr_number(paneller->ways - 1), 2,
                      &counter);
    paneller->step =
        index_sum(expr_times(index, paneller->ways), in_order(paneller, counter, paneller->ways));
    writer_set(writer, paneller->tiling->host + AT_K,
               index_sum(writer_value(writer, paneller->panels->base), expr_ref(paneller->step)));
    FOR_ITEMS (const Member, member, paneller->tiling->members) {
        const bool is_first = member == &g_array_index(paneller->tiling->members, Member, 0);
        write_lines(paneller, into, member, index, is_first);
        if (is_first)
            write_copies(paneller, into);
        write_member(paneller, into, member, index);
        FOR_ITEMS (Field, field, paneller->fields)
            for (size_t line = ALONG_P; line <= ALONG_Q; line++)
                field->lines[line] =
                    changes_line(paneller, member, field, line) ? NULL : field->lines[line];
    }
}

/* Neighbouring invocations have neighbours in memory. */
static void write_layout(Paneller *paneller, GPtrArray *into, const Expr *tile)
{
    const Writer *writer = paneller->writer;
    const Panels *panels = paneller->panels;
    const long each = paneller->height * paneller->ways;
    const bool q_is_last = panels->q_subscript + 1 == panels->rank;
    g_autoptr(Expr) number = expr_grid(GRID_INVOCATION, 0);
    paneller->half =
        write_constant(writer, into, "half", INT_TYPE,
                       index_digit(expr_ref(number), each, 2, paneller->halves * each));
    paneller->number = index_digit(expr_ref(number), 1, each, paneller->halves * each);
    const long counts[] = {paneller->height, paneller->ways};
    for (size_t side = 0; side < 2; side++) {
        paneller->offsets[side] = write_constant(
            writer, into, side ? "q_own" : "p_own", INT_TYPE,
            index_digit(expr_ref(number), (side == 1) == q_is_last ? 1 : counts[!side],
                        counts[side], paneller->halves * each));
        Expr *start = writer_value(writer, panels->base);
        if (side == 0 && !panels->has_p_pivots) {
            expr_unref(start);
            start = expr_times(tile, panels->rank == 2 ? panels->width : 0);
        } else if (panels->has_panel[side]) {
            Expr *is_here =
                panels->has_panel[!side]
                    ? expr_binary(OP_EQUAL, expr_grid(GRID_GROUP, 1), expr_number((long)side))
                    : NULL;
            start = write_constant(writer, into, side ? "q_start" : "p_start", INT_TYPE,
                                   expr_choice(expr_join(OP_AND, expr_ref(paneller->half), is_here),
                                               expr_times(tile, panels->width), start));
        }
        paneller->starts[side] = start;
    }
}

/* The numbers of the first and last tile that need a group. */
static bool find_groups(const Writer *writer, Expr **first, Expr **last)
{
    const Tiling *tiling = writer->tiling;
    const Panels *panels = tiling->panels;
    const unsigned depth = tiling->host + AT_SUBSCRIPTS;
    g_autoptr(isl_set) tiles = isl_set_empty(isl_set_get_space(writer->context));
    FOR_ITEMS (const Member, member, tiling->members)
        for (PanelCounter counter = AT_P; counter <= AT_Q; counter++) {
            if (counter == AT_P ? panels->rank == 1 : panels->rank == 2 && !panels->has_p_pivots)
                continue;
            g_autoptr(Expr) start = index_times(counter_at(depth), panels->width);
            isl_set *own =
                isl_set_intersect(copy(member->where),
                                  counters_between(writer, tiling->host + counter, expr_ref(start),
                                                   expr_plus(start, panels->width - 1)));
            for (unsigned other = tiling->host; other < depth; other++)
                own = without_counter(own, other);
            tiles = isl_set_union(tiles, own);
        }
    g_autoptr(isl_set) hull =
        isl_set_from_basic_set(isl_set_simple_hull(isl_set_remove_divs(copy(tiles))));
    Expr **const bounds[] = {first, last};
    for (size_t k = 0; k < 2; k++) {
        g_autoptr(Expr) bound = counter_bound(writer, hull, depth, k);
        bound = bound ? bound : counter_bound(writer, tiles, depth, k);
        *bounds[k] = bound ? writer_value(writer, bound) : NULL;
    }
    return *first && *last;
}

bool write_panel_tiles(Writer *writer, GError **error)
{
    const Panels *panels = writer->tiling->panels;
    const long directions = panels->has_panel[0] + panels->has_panel[1];
    g_auto(Paneller) paneller = {.writer = writer,
                                 .tiling = writer->tiling,
                                 .panels = panels,
                                 .height = panels->rank == 2 ? panels->width : 1,
                                 .ways = panels->rank == 2 ? WAYS : panels->width,
                                 .halves = 1 + (directions > 0),
                                 .fields = array_of(sizeof(Field), field_clear),
                                 .supplies = pointer_table(g_free)};
    paneller.count = panels->width / paneller.ways;
    const long invocations = paneller.halves * paneller.height * paneller.ways;
    g_autoptr(Expr) first = NULL;
    g_autoptr(Expr) last = NULL;
    if (invocations > MOST_INVOCATIONS)
        return fail(error,
                    "panels this wide would need groups of %ld invocations, and the limit is %d",
                    invocations, MOST_INVOCATIONS);
    if (!find_groups(writer, &first, &last))
        return fail(error, "these panels have no end");
    GPtrArray *into = write_host(writer);
    Object *tickets = directions ? write_tickets(writer, into) : NULL;
    g_autoptr(Expr) count = count_between(first, last);
    g_autoptr(Expr) tile = NULL;
    into = write_launch(writer, into, (unsigned)invocations, NULL, expr_ref(count),
                        expr_number(MAX(directions, 1)));
    into = write_groups(writer, into, "tile", 0, first, last, &tile);
    write_layout(&paneller, into, tile);
    write_supplies(&paneller, into);
    write_loads(&paneller, into);
    if (g_hash_table_size(paneller.supplies) > 0)
        write_arrival(writer, into, 0);
    write_steps(&paneller, into);
    /* Every group has read the diagonal tile by the time that the last of them stores it. */
    Expr *stores = NULL;
    if (tickets)
        stores = expr_choice(expr_ref(paneller.half),
                             expr_binary(OP_NOT_EQUAL, expr_times(tile, panels->width),
                                         writer_value(writer, panels->base)),
                             write_is_last(writer, into, tickets, expr_times(count, directions)));
    write_stores(&paneller, write_if(writer, into, stores));
    if (!writer->code->target.starts_all)
        write_barrier(writer, into);
    return true;
}
