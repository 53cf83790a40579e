/* Overlapped time tiles. A group takes its tile of a stencil through several time steps in
 * registers, together with as many points around it as those steps reach. Each invocation has a
 * patch, and gets the neighbours to its sides from the warp and those above and below through
 * shared memory. Other groups still read what a group changes, so that goes to a twin of the array.
 */
#include "codegen/gpu/tiles/tiling.h"

#include "ir/affine.h"
#include "ir/fresh.h"
#include "ir/linear.h"
#include "tree/names.h"

/* The counters after the host's own: the launches, the groups, the time, and the points. */
enum { GROUPS_AT = 0, TIME_AT = 2, POINTS_AT = 3, MOST_RANK = 2 };
enum { MOST_POINTS = 30 }; /* An int has a bit for each. */
enum { STEPS, ROWS, COLUMNS, WARPS };

/* From the element that is written to the one that is touched, along x and y, if that is constant.
 */
static bool offsets_of(const Member *member, const Access *access, long offsets[MOST_RANK])
{
    const Access *write = only_write(member->statement);
    isl_map *steps = isl_map_apply_domain(
        isl_map_intersect_domain(copy(access->relation), copy(member->instances)),
        copy(write->relation));
    g_autoptr(isl_set) deltas = isl_map_deltas(
        isl_map_reset_tuple_id(isl_map_reset_tuple_id(steps, isl_dim_in), isl_dim_out));
    const unsigned rank = set_rank(deltas);
    offsets[1] = 0;
    for (unsigned k = 0; k < rank; k++) {
        long most = 0;
        if (!value_as_long(set_least(copy(deltas), k), &offsets[rank - 1 - k]) ||
            !value_as_long(set_greatest(copy(deltas), k), &most) || most != offsets[rank - 1 - k])
            return false;
    }
    return access->index;
}

static bool add_sweep(Tiling *tiling, const Strand *strand, unsigned *rank, GError **error)
{
    const Statement *statement = program_statement(tiling->program, strand->statement);
    const Access *write = only_write(statement);
    isl_map *loops = place_values(strand->leaf, strand->statement);
    if (!loops)
        return true;
    if (!write || !can_run_on_anything(statement) || write->array->rank == 0 ||
        write->array->rank > MOST_RANK || (*rank && *rank != write->array->rank))
        return fail(error,
                    "overlapped tiles need statements that each set one element of arrays of "
                    "one or of two dimensions, and %s does not",
                    statement->tuple->name);
    *rank = write->array->rank;
    isl_map *values = isl_map_insert_dims(keep_outputs(copy(loops), 0, tiling->host), isl_dim_out,
                                          tiling->host - 1, 1 + TIME_AT);
    return tiling_add_member(tiling, strand,
                             isl_map_flat_range_product(values, copy(write->relation)), error);
}

/* Each sweep spoils a further margin, as wide as it reaches. */
static bool add_margins(Tiling *tiling, const Member *member, GError **error)
{
    const long *sizes = tiling->overlap.values;
    long before[MOST_RANK] = {0};
    long after[MOST_RANK] = {0};
    FOR_ITEMS (const Access, access, member->statement->accesses) {
        long offsets[MOST_RANK];
        if (!access->array->is_local && !tiling_writes(tiling, access->array))
            continue;
        if (access->array->is_local || !offsets_of(member, access, offsets) ||
            labs(offsets[0]) > sizes[COLUMNS] || labs(offsets[1]) > sizes[ROWS])
            return fail(
                error, "%s reads %s further from what it writes than an invocation's patch is wide",
                member->statement->tuple->name, access->array->spelling);
        for (unsigned k = 0; k < MOST_RANK; k++) {
            before[k] = MAX(before[k], -offsets[k]);
            after[k] = MAX(after[k], offsets[k]);
        }
    }
    for (unsigned k = 0; k < MOST_RANK; k++) {
        tiling->axes[k].before += sizes[STEPS] * before[k];
        tiling->axes[k].after += sizes[STEPS] * after[k];
    }
    return true;
}

static bool find_tiles(Tiling *tiling, unsigned rank, GError **error)
{
    long *sizes = tiling->overlap.values;
    if (rank == 1)
        sizes[ROWS] = sizes[WARPS] = 1;
    FOR_ITEMS (const Member, member, tiling->members)
        if (!add_margins(tiling, member, error))
            return false;
    for (unsigned k = 0; k < rank; k++) {
        TileAxis *axis = &tiling->axes[k];
        axis->name = k ? "y" : "x";
        axis->group = tiling->host + GROUPS_AT + rank - 1 - k;
        axis->point = tiling->host + POINTS_AT + rank - 1 - k;
        axis->invocations = k ? sizes[WARPS] : WARP;
        axis->tile = axis->invocations * sizes[k ? ROWS : COLUMNS] - axis->before - axis->after;
        if (axis->tile < 1)
            return fail(error,
                        "so many steps leave nothing of a tile; take fewer, or larger patches");
    }
    tiling->workers = tiling->invocations = (unsigned)(WARP * sizes[WARPS]);
    return (tiling->invocations <= MOST_INVOCATIONS &&
            sizes[ROWS] * sizes[COLUMNS] <= MOST_POINTS) ||
           fail(error, "overlapped tiles have at most 32 warps, and %d points in a patch",
                MOST_POINTS);
}

Tiling *overlap_plan(const Program *program, const Place *mark, GError **error)
{
    g_autoptr(Tiling) tiling = g_new0(Tiling, 1);
    *tiling = (Tiling){.program = program,
                       .top = place_ref(mark),
                       .inside = place_child(mark, 0),
                       .host = mark->depth + 1,
                       .overlap = technique_named(mark->node->mark)};
    if (tiling->inside->node->kind != NODE_BAND || mark->depth > 0)
        return fail(error, "overlapped tiles need an outermost time loop right below their mark");
    unsigned rank = 0;
    g_autoptr(GArray) strands = place_strands(mark);
    FOR_ITEMS (const Strand, strand, strands)
        if (!add_sweep(tiling, strand, &rank, error))
            return NULL;
    if (!tiling->members)
        return fail(error, "this loop never runs");
    return check_turns(tiling, tiling->host, "time step", error) && find_tiles(tiling, rank, error)
               ? g_steal_pointer(&tiling)
               : NULL;
}

static Formula *rounded(TAKE isl_union_pw_aff *value, long size)
{
    isl_val *factor = isl_val_int_from_si(isl_union_pw_aff_get_ctx(value), size);
    value = isl_union_pw_aff_floor(isl_union_pw_aff_scale_down_val(value, copy(factor)));
    return formula_of_value(isl_union_pw_aff_scale_val(value, factor));
}

static Node *from_mark(const Tiling *tiling, TAKE Node *node)
{
    if (node)
        node->origin = tiling->top->node->origin;
    return node;
}

Node *overlap_loops(const Tiling *tiling, TAKE Node *inside)
{
    g_autoptr(GArray) groups = loops_new();
    for (unsigned axis = MOST_RANK; axis-- > 0;) {
        if (!tiling->axes[axis].name)
            continue;
        isl_union_pw_aff *points = no_value(tiling->top->ctx);
        FOR_EACH (const Tuple, tuple, place_statements(tiling->top)) {
            const Access *write = only_write(program_statement(tiling->program, tuple));
            isl_set *instances = place_instances(tiling->top, tuple);
            if (!write || !instances)
                continue;
            g_autoptr(isl_pw_multi_aff) element = isl_pw_multi_aff_from_map(copy(write->relation));
            points = isl_union_pw_aff_add_pw_aff(
                points, isl_pw_aff_gist(isl_pw_multi_aff_get_at(element, (int)groups->len),
                                        copy(instances)));
        }
        const Loop group = {.name = name_derived(tiling->program, tiling->axes[axis].name, "t"),
                            .value = rounded(points, tiling->axes[axis].tile),
                            .gpu = GPU_GROUP,
                            .axis = axis,
                            .group_size = (unsigned)tiling->axes[axis].tile};
        g_array_append_val(groups, group);
    }
    const Loop *time = node_loop(tiling->inside->node, 0);
    g_autoptr(Formula) strips = rounded(formula_value(time->value), tiling->overlap.values[STEPS]);
    const Loop launches = {.name = name_derived(tiling->program, time->name, "t"),
                           .value = strips,
                           .type = isl_ast_loop_atomic};
    Node *band = node_band(&g_array_index(groups, Loop, 0), groups->len, inside);
    Node *kernel = from_mark(tiling, node_mark(KERNEL_MARK, from_mark(tiling, band)));
    return from_mark(tiling, node_band(&launches, 1, kernel));
}

/* An array that the sweeps write. */
typedef struct {
    const Array *array;
    Object *patch;
    isl_set *written;
    /* Each step sets it before it reads it, so only the last launch stores it, and in place. */
    bool is_transient;
    /* One sweep sets it from other fields alone. That runs without guards, and the points that it
     * does not have are loaded again, so the old values need no registers. */
    bool is_replaced;
} Field;

static void field_clear(gpointer field)
{
    isl_set_free(((Field *)field)->written);
}

typedef struct {
    Writer *writer;
    const Tiling *tiling;
    GArray *fields;
    Expr *own[MOST_RANK]; /* Where the patch starts, from the tile's origin. */
    long counts[MOST_RANK];
    long at[MOST_RANK];     /* The point of the patch that is being written about. */
    GHashTable *neighbours; /* From neighbour_key to an Expr, in the current sweep. */
} Sweeper;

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

static bool sweeps_alone(const Tiling *tiling, const Member *member)
{
    FOR_ITEMS (const Access, access, member->statement->accesses)
        if (access->reads && (access->array == only_write(member->statement)->array ||
                              (access->array->rank > 0 && !tiling_writes(tiling, access->array))))
            return false;
    return true;
}

static void find_fields(Sweeper *sweeper)
{
    g_autoptr(GHashTable) read = pointer_table(NULL);
    FOR_ITEMS (const Member, member, sweeper->tiling->members) {
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (access->reads)
                g_hash_table_add(read, (gpointer)access->array);
        const Array *array = only_write(member->statement)->array;
        Field *field = field_of(sweeper, array);
        isl_set *space = space_of(sweeper->tiling, member);
        if (!field) {
            const Field first = {array, NULL, space, !g_hash_table_contains(read, array),
                                 sweeps_alone(sweeper->tiling, member)};
            g_array_append_val(sweeper->fields, first);
            continue;
        }
        field->is_replaced = false;
        field->is_transient &= holds(isl_set_is_subset(space, field->written));
        field->written = isl_set_coalesce(isl_set_union(field->written, space));
    }
}

/* Goes through the points of the patch, and is false after the last. */
static bool aim_at(Sweeper *sweeper, long number)
{
    sweeper->at[0] = number % sweeper->counts[0];
    sweeper->at[1] = number / sweeper->counts[0];
    for (unsigned k = 0; k < MOST_RANK && sweeper->tiling->axes[k].name; k++)
        writer_set(sweeper->writer, sweeper->tiling->axes[k].point,
                   index_sum(expr_name(axis_parameter(GPU_GROUP, k)),
                             expr_plus(sweeper->own[k], sweeper->at[k])));
    return sweeper->at[1] < sweeper->counts[1];
}

static Expr *in_patch(const Field *field, long x, long y)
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

static void write_loads(Sweeper *sweeper, GPtrArray *into, Field *field)
{
    const Writer *writer = sweeper->writer;
    const Type type = field->array->element;
    field->patch = write_registers(writer, into, field->array->name, "_r", type,
                                   (long[AXES]){sweeper->counts[1], sweeper->counts[0]});
    if (field->is_transient && field->is_replaced)
        return;
    Expr *test = counters_test(
        writer, touched_box(writer, field->array, sweeper->tiling->host + POINTS_AT), NULL);
    g_autoptr(Expr) needed =
        field->is_transient
            ? expr_binary(OP_AND, test,
                          expr_binary(OP_EQUAL, counters_test(writer, copy(field->written), NULL),
                                      expr_number(0)))
            : test;
    for (long k = 0; aim_at(sweeper, k); k++)
        write_store(writer, into, in_patch(field, sweeper->at[0], sweeper->at[1]),
                    expr_choice(writer_value(writer, needed), in_array(sweeper, field->array),
                                expr_number(0)));
}

static void write_stores(Sweeper *sweeper, GPtrArray *into, const Field *field, const Expr *is_last)
{
    const Writer *writer = sweeper->writer;
    const Array *target = field->array;
    if (field->is_transient) {
        into = write_if(writer, into, expr_ref(is_last));
    } else {
        Array *twin = writer_add_array(writer, target, "_next");
        twin->strides = target->strides ? g_ptr_array_ref(target->strides) : NULL;
        g_hash_table_insert(writer->code->twins, twin, (gpointer)target);
        target = twin;
    }
    Expr *test = counters_test(writer, copy(field->written), NULL);
    for (unsigned k = 0; k < MOST_RANK && sweeper->tiling->axes[k].name; k++) {
        const TileAxis *axis = &sweeper->tiling->axes[k];
        g_autoptr(Expr) offset =
            expr_binary(OP_SUBTRACT, counter_at(axis->point), counter_at(axis->group));
        test = expr_binary(
            OP_AND,
            expr_binary(OP_AND, test,
                        expr_binary(OP_GREATER_EQUAL, expr_ref(offset), expr_number(0))),
            expr_binary(OP_LESS, expr_ref(offset), expr_number(axis->tile)));
    }
    g_autoptr(Expr) is_own = test;
    for (long k = 0; aim_at(sweeper, k); k++)
        write_store(writer, write_if(writer, into, writer_value(writer, is_own)),
                    in_array(sweeper, target), in_patch(field, sweeper->at[0], sweeper->at[1]));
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

static GArray *neighbours_of(Sweeper *sweeper, const Member *member)
{
    GArray *all = array_of(sizeof(Neighbour), NULL);
    FOR_ITEMS (const Access, access, member->statement->accesses) {
        const Field *field = field_of(sweeper, access->array);
        long offsets[MOST_RANK];
        if (!field || !offsets_of(member, access, offsets))
            continue;
        for (long number = 0; aim_at(sweeper, number); number++) {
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
    return all;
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

typedef struct {
    const Sweeper *sweeper;
    long (*offsets)[MOST_RANK]; /* Of each access. */
} Stencil;

static Expr *place_in_patch(const Member *member, const Access *access, void *data)
{
    const Stencil *stencil = data;
    const Field *field = field_of(stencil->sweeper, access->array);
    const long *offsets = stencil->offsets[access - statement_access(member->statement, 0)];
    const long x = stencil->sweeper->at[0] + offsets[0];
    const long y = stencil->sweeper->at[1] + offsets[1];
    const Expr *neighbour =
        g_hash_table_lookup(stencil->sweeper->neighbours, neighbour_key(field, x, y));
    return neighbour || !field ? expr_ref(neighbour) : in_patch(field, x, y);
}

static void write_sweep(Sweeper *sweeper, GPtrArray *into, const Member *member,
                        const GArray *neighbours, GHashTable *edges, const Expr *mask)
{
    const Writer *writer = sweeper->writer;
    const GArray *accesses = member->statement->accesses;
    g_autofree void *table = g_malloc0_n(accesses->len, sizeof(long[MOST_RANK]));
    Stencil stencil = {sweeper, table};
    for (guint k = 0; k < accesses->len; k++)
        if (field_of(sweeper, statement_access(member->statement, k)->array))
            offsets_of(member, statement_access(member->statement, k), stencil.offsets[k]);
    g_hash_table_remove_all(sweeper->neighbours);
    for (long k = 0; aim_at(sweeper, k); k++) {
        write_neighbours(sweeper, into, neighbours, edges, k);
        Expr *guard = mask ? expr_binary(OP_BIT_AND, expr_ref(mask), expr_number(1L << k)) : NULL;
        write_instance(writer, write_if(writer, into, guard), member,
                       expr_ref(member->statement->body), place_in_patch, &stencil);
    }
}

/* The sweep has run without guards, and the few invocations on the border put its values back. */
static void write_border(Sweeper *sweeper, GPtrArray *into, const Field *field, const Expr *mask)
{
    const Writer *writer = sweeper->writer;
    into = write_if(writer, into, expr_binary(OP_NOT_EQUAL, expr_ref(mask), expr_number(0)));
    for (long k = 0; aim_at(sweeper, k); k++)
        write_store(
            writer,
            write_if(writer, into, expr_binary(OP_BIT_AND, expr_ref(mask), expr_number(1L << k))),
            in_patch(field, sweeper->at[0], sweeper->at[1]), in_array(sweeper, field->array));
}

static bool can_overrun(const Sweeper *sweeper, const Member *member)
{
    return field_of(sweeper, only_write(member->statement)->array)->is_replaced;
}

/* The points that it has; or if it runs everywhere, the others that the array has. */
static isl_set *masked_points(const Sweeper *sweeper, const Member *member)
{
    isl_set *own = space_of(sweeper->tiling, member);
    if (!can_overrun(sweeper, member))
        return own;
    return isl_set_subtract(touched_box(sweeper->writer, only_write(member->statement)->array,
                                        sweeper->tiling->host + POINTS_AT),
                            own);
}

/* A bit for each of those points in the patch. Sweeps over the same points share one. */
static GPtrArray *write_masks(Sweeper *sweeper, GPtrArray *into)
{
    const Writer *writer = sweeper->writer;
    GPtrArray *masks = list_of(expr_unref);
    g_autoptr(GPtrArray) guards = list_of(expr_unref);
    FOR_ITEMS (const Member, member, sweeper->tiling->members) {
        Expr *guard = counters_test(writer, masked_points(sweeper, member), NULL);
        guint like = 0;
        g_ptr_array_add(guards, guard);
        while (!expr_equal(guards->pdata[like], guard))
            like++;
        if (like < masks->len) {
            g_ptr_array_add(masks, expr_ref(masks->pdata[like]));
            continue;
        }
        Expr *mask =
            element_with(write_registers(writer, into, "points", "", INT_TYPE, (long[AXES]){0}),
                         NULL, NULL, NULL);
        g_ptr_array_add(masks, mask);
        write_store(writer, into, expr_ref(mask), expr_number(0));
        for (long k = 0; aim_at(sweeper, k); k++)
            write_store(writer, write_if(writer, into, writer_value(writer, guard)), expr_ref(mask),
                        expr_binary(OP_BIT_OR, expr_ref(mask), expr_number(1L << k)));
    }
    return masks;
}

/* A statement that fills no tile, such as one on a border, always has its guard. */
static isl_set *border_tiles(const Sweeper *sweeper, const Member *member)
{
    isl_set *outside =
        isl_set_subtract(copy(sweeper->writer->tile), space_of(sweeper->tiling, member));
    g_autoptr(isl_set) border = isl_set_remove_divs(without_points(sweeper->tiling, outside));
    return set_is_empty(isl_set_complement(copy(border))) ? NULL : g_steal_pointer(&border);
}

static void write_steps(Sweeper *sweeper, GPtrArray *into, const Expr *first, const Expr *last)
{
    Writer *writer = sweeper->writer;
    const Tiling *tiling = sweeper->tiling;
    g_autoptr(Expr) launch = counter_at(tiling->host - 1);
    g_autoptr(Expr) low = expr_binary(OP_MAX, expr_ref(first), expr_ref(launch));
    g_autoptr(Expr) high =
        expr_binary(OP_MIN, expr_ref(last), expr_plus(launch, tiling->overlap.values[STEPS] - 1));
    g_autoptr(GPtrArray) masks = write_masks(sweeper, into);
    Expr *time = NULL;
    into = write_loop(writer, into, node_loop(tiling->inside->node, 0)->name,
                      writer_value(writer, low), writer_value(writer, high), 1, &time);
    writer_set(writer, tiling->host + TIME_AT, time);
    unsigned barriers = 0;
    FOR_ITEMS (const Member, member, tiling->members) {
        g_autoptr(GArray) neighbours = neighbours_of(sweeper, member);
        g_autoptr(GHashTable) edges = write_edges(sweeper, into, neighbours);
        const Expr *mask = masks->pdata[member - &g_array_index(tiling->members, Member, 0)];
        barriers += g_hash_table_size(edges) > 0;
        if (can_overrun(sweeper, member)) {
            write_sweep(sweeper, into, member, neighbours, edges, NULL);
            write_border(sweeper, into, field_of(sweeper, only_write(member->statement)->array),
                         mask);
            continue;
        }
        isl_set *border = border_tiles(sweeper, member);
        g_autoptr(Expr) test = border ? counters_test(writer, border, NULL) : expr_number(1);
        GPtrArray *versions[2];
        write_choice(writer, into, writer_value(writer, test), &versions[1], &versions[0]);
        for (size_t k = 0; k < G_N_ELEMENTS(versions); k++)
            write_sweep(sweeper, versions[k], member, neighbours, edges, k ? mask : NULL);
    }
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
    Sweeper sweeper = {writer, tiling, fields, .counts = {sizes[COLUMNS], sizes[ROWS]},
                       .neighbours = neighbours};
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
    g_autoptr(Expr) ends =
        expr_binary(OP_GREATER, index_sum(counter_at(tiling->host - 1), expr_number(sizes[STEPS])),
                    expr_ref(last));
    g_autoptr(Expr) is_last = writer_value(writer, ends);
    for (unsigned k = 0; k < MOST_RANK; k++)
        sweeper.own[k] = write_anew(writer, into, k ? "y_own" : "x_own", sweeper.own[k]);
    FOR_ITEMS (const Field, field, fields)
        write_stores(&sweeper, into, field, is_last);
    for (unsigned k = 0; k < MOST_RANK; k++)
        expr_unref(sweeper.own[k]);
    return true;
}
