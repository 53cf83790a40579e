/* Checks that a time loop suits overlapped tiles, and finds their sizes and loops. */
#include "codegen/gpu/tiles/overlap.h"

#include "tree/names.h"

bool sweep_offsets(const Member *member, const Access *access, long offsets[MOST_RANK])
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
        if (access->array->is_local || !sweep_offsets(member, access, offsets) ||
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
