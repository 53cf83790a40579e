/* The time steps of an overlapped tile. */
#include "codegen/gpu/tiles/overlap.h"

#include "ir/fresh.h"
#include "ir/linear.h"

static void field_clear(gpointer field)
{
    isl_set_free(((Field *)field)->written);
}

static Field *field_of(const Sweeper *sweeper, const Array *array)
{
    FOR_ITEMS (Field, field, sweeper->fields)
        if (field->array == array)
            return field;
    return NULL;
}

static isl_set *space_of(const Tiling *tiling, const Member *member)
{
    return without_counter(copy(member->where), tiling->host + TIME_AT);
}

/* The array of an access that a field would stand for, or NULL. */
static const Array *written_by(const Access *access)
{
    return access->writes && !access->array->is_local ? access->array : NULL;
}

static bool sweep_sets(const Tiling *tiling, const Member *first, const Array *array)
{
    for (const Member *member = first; member < turn_end(tiling, first); member++)
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (written_by(access) == array)
                return true;
    return false;
}

/* Whether a sweep is sure to set its fields, from others alone, and is the only one that does. */
static bool replaces(const Tiling *tiling, const Member *first)
{
    for (const Member *member = first; member < turn_end(tiling, first); member++)
        FOR_ITEMS (const Access, access, member->statement->accesses) {
            const Array *array = access->array;
            if (array->is_local || array->rank == 0)
                continue;
            if (access->reads ? sweep_sets(tiling, first, array) || !tiling_writes(tiling, array)
                              : !access->is_certain)
                return false;
            FOR_ITEMS (const Member, other, tiling->members)
                if (access->writes && !other->continues && other != first &&
                    sweep_sets(tiling, other, array))
                    return false;
        }
    return true;
}

static void note_write(Sweeper *sweeper, const Member *first, const Access *write, bool was_read)
{
    Field *field = field_of(sweeper, write->array);
    isl_set *space = space_of(sweeper->tiling, first);
    if (!field) {
        const Field added = {write->array, NULL, space, !was_read && write->is_certain,
                             replaces(sweeper->tiling, first)};
        g_array_append_val(sweeper->fields, added);
        return;
    }
    field->is_transient &= holds(isl_set_is_subset(space, field->written));
    field->written = isl_set_coalesce(isl_set_union(field->written, space));
}

static void find_fields(Sweeper *sweeper)
{
    g_autoptr(GHashTable) read = pointer_table(NULL);
    const Member *first = NULL;
    FOR_ITEMS (const Member, member, sweeper->tiling->members) {
        first = member->continues ? first : member;
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (access->reads)
                g_hash_table_add(read, (gpointer)access->array);
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (written_by(access))
                note_write(sweeper, first, access, g_hash_table_contains(read, access->array));
    }
}

static Expr *write_existing(Sweeper *sweeper, GPtrArray *into, const Field *field)
{
    return write_mask(
        sweeper, into,
        touched_box(sweeper->writer, field->array, sweeper->tiling->host + POINTS_AT));
}

/* The points of the array that no sweep sets. */
static Expr *write_unwritten(Sweeper *sweeper, GPtrArray *into, const Field *field)
{
    Expr *existing = write_existing(sweeper, into, field);
    Expr *written = write_mask(sweeper, into, copy(field->written));
    return write_constant(sweeper->writer, into, "border", INT_TYPE,
                          expr_binary(OP_BIT_AND, existing, expr_prefix(OP_COMPLEMENT, written)));
}

static void write_loads(Sweeper *sweeper, GPtrArray *into, Field *field)
{
    const Writer *writer = sweeper->writer;
    field->patch = write_registers(writer, into, field->array->name, "_r", field->array->element,
                                   (long[AXES]){sweeper->counts[1], sweeper->counts[0]});
    if (field->is_transient && field->is_replaced)
        return;
    for (long k = 0; sweeper_aim(sweeper, k); k++)
        write_store(writer, into, in_patch(field, sweeper->at[0], sweeper->at[1]), expr_number(0));
    g_autoptr(Expr) mask =
        (field->is_transient ? write_unwritten : write_existing)(sweeper, into, field);
    write_patch_loads(sweeper, into, field, mask);
}

static gpointer neighbour_key(const Field *field, long x, long y)
{
    return hash_key(hash_mix(hash_mix(hash_mix(1, (uintptr_t)field), (uint64_t)x), (uint64_t)y));
}

/* A point of another invocation's patch. */
typedef struct {
    const Field *field;
    long at[MOST_RANK];     /* From the start of this patch. */
    long within[MOST_RANK]; /* From the start of its own. */
    long patches[MOST_RANK];
    long first_use; /* The number of a point of this patch. */
} Neighbour;

static void add_neighbours(Sweeper *sweeper, const Member *member, GArray *all)
{
    FOR_ITEMS (const Access, access, member->statement->accesses) {
        const Field *field = field_of(sweeper, access->array);
        long offsets[MOST_RANK];
        if (!field || !sweep_offsets(sweeper->tiling, member, access, offsets))
            continue;
        g_hash_table_insert(sweeper->offsets, use_key(member, access),
                            g_memdup2(offsets, sizeof offsets));
        for (long number = 0; sweeper_aim(sweeper, number); number++) {
            Neighbour neighbour = {.field = field, .first_use = number};
            for (unsigned k = 0; k < MOST_RANK; k++) {
                neighbour.at[k] = sweeper->at[k] + offsets[k];
                neighbour.patches[k] =
                    (neighbour.at[k] + sweeper->counts[k]) / sweeper->counts[k] - 1;
                neighbour.within[k] = neighbour.at[k] - neighbour.patches[k] * sweeper->counts[k];
            }
            bool is_new = neighbour.patches[0] || neighbour.patches[1];
            FOR_ITEMS (Neighbour, known, all)
                if (known->field == field &&
                    memcmp(known->at, neighbour.at, sizeof known->at) == 0) {
                    known->first_use = MIN(known->first_use, number);
                    is_new = false;
                }
            if (is_new)
                g_array_append_val(all, neighbour);
        }
    }
}

static Expr *in_edge(Object *edge, long invocations_away)
{
    return element_with(
        edge, index_sum(expr_grid(GRID_INVOCATION, 0), expr_number(WARP + 1 + invocations_away)),
        NULL, NULL);
}

/* Puts the points that other warps read in shared memory, and gives their buffers. */
static GHashTable *write_edges(const Sweeper *sweeper, GPtrArray *into, const GArray *neighbours)
{
    const Writer *writer = sweeper->writer;
    GHashTable *edges = pointer_table(NULL);
    FOR_ITEMS (const Neighbour, neighbour, neighbours) {
        gpointer key = neighbour_key(neighbour->field, neighbour->within[0], neighbour->within[1]);
        if (!neighbour->patches[1] || g_hash_table_contains(edges, key))
            continue;
        Object *edge = write_shared(writer, into, neighbour->field->array, "_edge",
                                    (long[AXES]){sweeper->tiling->invocations + 2 * (WARP + 1)});
        g_hash_table_insert(edges, key, edge);
        write_store(writer, into, in_edge(edge, 0),
                    in_patch(neighbour->field, neighbour->within[0], neighbour->within[1]));
    }
    if (g_hash_table_size(edges) > 0)
        write_barrier(writer, into);
    return edges;
}

/* Fetches what the current point is the first to need, so that few are in registers at once. */
static void write_neighbours(Sweeper *sweeper, GPtrArray *into, const GArray *neighbours,
                             GHashTable *edges, long point)
{
    FOR_ITEMS (const Neighbour, neighbour, neighbours) {
        const Field *field = neighbour->field;
        const long *within = neighbour->within;
        if (neighbour->first_use != point)
            continue;
        Expr *value =
            neighbour->patches[1]
                ? in_edge(g_hash_table_lookup(edges, neighbour_key(field, within[0], within[1])),
                          WARP * neighbour->patches[1] + neighbour->patches[0])
                : CALL("pleach_from_lane", in_patch(field, within[0], within[1]),
                       expr_number(neighbour->patches[0]));
        g_hash_table_insert(
            sweeper->neighbours, neighbour_key(field, neighbour->at[0], neighbour->at[1]),
            write_constant(sweeper->writer, into, identifier_from(field->array->name, "_near"),
                           field->array->element, value));
    }
}

static Expr *place_in_patch(const Member *member, const Access *access, void *data)
{
    const Sweeper *sweeper = data;
    const Field *field = field_of(sweeper, access->array);
    const long *offsets = g_hash_table_lookup(sweeper->offsets, use_key(member, access));
    if (!field)
        return NULL;
    const long x = sweeper->at[0] + offsets[0];
    const long y = sweeper->at[1] + offsets[1];
    const Expr *neighbour = g_hash_table_lookup(sweeper->neighbours, neighbour_key(field, x, y));
    return neighbour ? expr_ref(neighbour) : in_patch(field, x, y);
}

static void write_points(Sweeper *sweeper, GPtrArray *into, const Member *first,
                         const GArray *neighbours, GHashTable *edges, const Expr *mask)
{
    const Writer *writer = sweeper->writer;
    g_hash_table_remove_all(sweeper->neighbours);
    for (long k = 0; sweeper_aim(sweeper, k); k++) {
        write_neighbours(sweeper, into, neighbours, edges, k);
        GPtrArray *body = write_if_masked(sweeper, into, mask, k);
        write_temporaries(writer, body);
        for (const Member *member = first; member < turn_end(sweeper->tiling, first); member++)
            write_instance(writer, body, member, expr_ref(member->statement->body), place_in_patch,
                           sweeper);
    }
}

/* The sweep has run without guards, and the few invocations on the border put its values back. */
static void write_border(const Sweeper *sweeper, GPtrArray *into, const Field *field,
                         const Expr *mask)
{
    const Writer *writer = sweeper->writer;
    into = write_if(writer, into, expr_ref(mask));
    Sweeper again = *sweeper;
    g_autoptr(Expr) x = write_constant(writer, into, "x_own", INT_TYPE,
                                       CALL("pleach_opaque", expr_ref(sweeper->own[0])));
    again.own[0] = x;
    g_autoptr(Expr) bits =
        write_constant(writer, into, "border", INT_TYPE, CALL("pleach_opaque", expr_ref(mask)));
    write_patch_loads(&again, into, field, bits);
}

/* A statement that fills no tile, such as one on a border, always has its guard. */
static isl_set *border_tiles(const Sweeper *sweeper, const Member *member)
{
    isl_set *outside =
        isl_set_subtract(copy(sweeper->writer->tile), space_of(sweeper->tiling, member));
    g_autoptr(isl_set) border = isl_set_remove_divs(without_points(sweeper->tiling, outside));
    return set_is_empty(isl_set_complement(copy(border))) ? NULL : g_steal_pointer(&border);
}

/* `masks` has the points of a sweep by its first member, or else the border of each of its fields.
 * True if it has a barrier. */
static bool write_sweep(Sweeper *sweeper, GPtrArray *into, const Member *first, GHashTable *masks)
{
    const Writer *writer = sweeper->writer;
    g_autoptr(GArray) neighbours = array_of(sizeof(Neighbour), NULL);
    for (const Member *member = first; member < turn_end(sweeper->tiling, first); member++)
        add_neighbours(sweeper, member, neighbours);
    g_autoptr(GHashTable) edges = write_edges(sweeper, into, neighbours);
    const Expr *mask = g_hash_table_lookup(masks, first);
    isl_set *border = mask ? border_tiles(sweeper, first) : NULL;
    g_autoptr(Expr) test = border ? counters_test(writer, border, NULL) : expr_number(mask != NULL);
    GPtrArray *versions[2];
    write_choice(writer, into, writer_value(writer, test), &versions[1], &versions[0]);
    for (size_t k = 0; k < G_N_ELEMENTS(versions); k++)
        write_points(sweeper, versions[k], first, neighbours, edges, k ? mask : NULL);
    FOR_ITEMS (const Field, field, sweeper->fields)
        if (!mask && sweep_sets(sweeper->tiling, first, field->array))
            write_border(sweeper, into, field, g_hash_table_lookup(masks, field));
    return g_hash_table_size(edges) > 0;
}

static void write_steps(Sweeper *sweeper, GPtrArray *into, const Expr *first, const Expr *last)
{
    Writer *writer = sweeper->writer;
    const Tiling *tiling = sweeper->tiling;
    g_autoptr(Expr) launch = counter_at(tiling->host - 1);
    g_autoptr(Expr) low = expr_binary(OP_MAX, expr_ref(first), expr_ref(launch));
    g_autoptr(Expr) high =
        expr_binary(OP_MIN, expr_ref(last), expr_plus(launch, tiling->overlap.values[STEPS] - 1));
    g_autoptr(GHashTable) masks = pointer_table(expr_unref);
    FOR_ITEMS (const Member, member, tiling->members)
        if (!member->continues && !replaces(tiling, member))
            g_hash_table_insert(masks, (gpointer)member,
                                write_mask(sweeper, into, space_of(tiling, member)));
    FOR_ITEMS (const Field, field, sweeper->fields)
        if (field->is_replaced)
            g_hash_table_insert(masks, (gpointer)field, write_unwritten(sweeper, into, field));
    Expr *time = NULL;
    into = write_loop(writer, into, node_loop(tiling->inside->node, 0)->name,
                      writer_value(writer, low), writer_value(writer, high), 1, &time);
    writer_set(writer, tiling->host + TIME_AT, time);
    unsigned barriers = 0;
    FOR_ITEMS (const Member, member, tiling->members)
        barriers += !member->continues && write_sweep(sweeper, into, member, masks);
    /* With two, each keeps the other's edges from being overwritten too early. */
    if (barriers == 1)
        write_barrier(writer, into);
}

/* The time steps, which must be the same for all points of all sweeps. */
static bool find_times(const Writer *writer, Expr **first, Expr **last, GError **error)
{
    const Tiling *tiling = writer->tiling;
    const unsigned depth = tiling->host + TIME_AT;
    g_autoptr(isl_set) times =
        without_points(tiling, copy(g_array_index(tiling->members, Member, 0).where));
    *first = counter_bound(writer, times, depth, false);
    *last = counter_bound(writer, times, depth, true);
    g_autoptr(isl_set) range =
        *first && *last ? counters_between(writer, depth, expr_ref(*first), expr_ref(*last)) : NULL;
    FOR_ITEMS (const Member, member, tiling->members) {
        g_autoptr(isl_set) all =
            range ? isl_set_intersect(space_of(tiling, member), copy(range)) : NULL;
        if (!all || !holds(isl_set_is_equal(all, member->where)))
            return fail(error,
                        "overlapped tiles need sweeps over the same points at each of the same "
                        "consecutive steps, and %s differs",
                        member->statement->tuple->name);
    }
    return true;
}

/* Fields that are replaced take turns in the same registers. */
static unsigned registers_needed(const Sweeper *sweeper)
{
    long kept = 0;
    long replaced = 0;
    FOR_ITEMS (const Field, field, sweeper->fields)
        *(field->is_replaced ? &replaced : &kept) += field->array->element.bytes;
    const long words =
        (kept + (replaced + 1) * 3 / 4) * sweeper->counts[0] * sweeper->counts[1] / 4;
    return (unsigned)words + 16 + tiling_spare_registers(sweeper->tiling);
}

bool write_overlapped_tiles(Writer *writer, GPtrArray *into, GError **error)
{
    const Tiling *tiling = writer->tiling;
    const long *sizes = tiling->overlap.values;
    g_autoptr(Expr) first = NULL;
    g_autoptr(Expr) last = NULL;
    if (!find_times(writer, &first, &last, error))
        return false;
    g_autoptr(GArray) fields = array_of(sizeof(Field), field_clear);
    g_autoptr(GHashTable) neighbours = pointer_table(expr_unref);
    g_autoptr(GHashTable) offsets = pointer_table(g_free);
    Sweeper sweeper = {writer,
                       tiling,
                       fields,
                       .counts = {sizes[COLUMNS], sizes[ROWS]},
                       .gap = 1,
                       .neighbours = neighbours,
                       .offsets = offsets};
    for (unsigned k = 0; k < MOST_RANK; k++) {
        Expr *patch =
            index_digit(expr_grid(GRID_INVOCATION, 0), k ? WARP : 1, WARP, tiling->invocations);
        sweeper.own[k] = write_constant(
            writer, into, k ? "y_own" : "x_own", INT_TYPE,
            index_sum(index_times(patch, sweeper.counts[k]), expr_number(-tiling->axes[k].before)));
    }
    find_fields(&sweeper);
    FOR_ITEMS (Field, field, fields)
        write_loads(&sweeper, into, field);
    write_steps(&sweeper, into, first, last);
    writer->kernel->registers = registers_needed(&sweeper);
    g_autoptr(Expr) ends =
        expr_binary(OP_GREATER, index_sum(counter_at(tiling->host - 1), expr_number(sizes[STEPS])),
                    expr_ref(last));
    g_autoptr(Expr) is_last = writer_value(writer, ends);
    write_patch_stores(&sweeper, into, is_last);
    for (unsigned k = 0; k < MOST_RANK; k++)
        expr_unref(sweeper.own[k]);
    return true;
}
