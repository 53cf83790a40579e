/* Checks that a time loop suits overlapped tiles, and finds their sizes and loops. */
#include "codegen/gpu/tiles/overlap.h"

#include "ir/affine.h"
#include "tree/names.h"

bool sweep_offsets(const Tiling *tiling, const Member *member, const Access *access,
                   long offsets[MOST_RANK])
{
    g_autoptr(GPtrArray) index = member_index(member, access);
    const unsigned first = tiling->host + POINTS_AT;
    offsets[1] = 0;
    for (guint k = 0; k < index->len; k++) {
        g_autoptr(Expr) offset =
            expr_binary(OP_SUBTRACT, expr_ref(index->pdata[k]), counter_at(first + k));
        g_autoptr(isl_set) values = isl_set_from_pw_aff(isl_pw_aff_intersect_params(
            affine_value(&(Affine){.ctx = tiling->program->ctx}, offset, NULL),
            copy(member->where)));
        long most = 0;
        if (!values || !value_as_long(set_least(copy(values), 0), &offsets[index->len - 1 - k]) ||
            !value_as_long(set_greatest(copy(values), 0), &most) ||
            most != offsets[index->len - 1 - k])
            return false;
    }
    return access->index;
}

static const Access *field_write(const Statement *statement)
{
    FOR_ITEMS (const Access, access, statement->accesses)
        if (access->writes && !access->array->is_local)
            return access;
    return NULL;
}

static bool share_loops(const Strand *first, const Strand *second)
{
    return first->leaf->depth == second->leaf->depth &&
           place_common(first->leaf, second->leaf)->depth == first->leaf->depth;
}

/* From a strand's instances to the elements that they set, or that others set in the same
 * iterations; or NULL. */
static isl_map *points_of(const Tiling *tiling, const GArray *strands, const Strand *strand)
{
    const Access *own = field_write(program_statement(tiling->program, strand->statement));
    if (own)
        return copy(own->relation);
    FOR_ITEMS (const Strand, other, strands) {
        const Access *write = field_write(program_statement(tiling->program, other->statement));
        isl_map *loops = place_values(other->leaf, other->statement);
        if (write && loops && share_loops(strand, other))
            return isl_map_apply_range(
                same_image(place_values(strand->leaf, strand->statement), loops),
                copy(write->relation));
    }
    return NULL;
}

static bool add_member(Tiling *tiling, const GArray *strands, const Strand *strand, unsigned *rank,
                       GError **error)
{
    const Statement *statement = program_statement(tiling->program, strand->statement);
    isl_map *loops = place_values(strand->leaf, strand->statement);
    if (!loops)
        return true;
    g_autoptr(isl_map) points = points_of(tiling, strands, strand);
    g_autoptr(isl_set) instances = isl_map_domain(copy(loops));
    g_autoptr(isl_set) placed = points ? isl_map_domain(copy(points)) : NULL;
    const unsigned own = points ? map_rank(points, isl_dim_out) : 0;
    if (own == 0 || own > MOST_RANK || (*rank && *rank != own) || !can_run_on_anything(statement) ||
        !holds(isl_map_is_single_valued(points)) || !holds(isl_set_is_subset(instances, placed)))
        return fail(error,
                    "overlapped tiles need statements that each set one element of arrays of "
                    "one or of two dimensions, or a temporary for it, and %s does not",
                    statement->tuple->name);
    *rank = own;
    isl_map *values = isl_map_insert_dims(keep_outputs(copy(loops), 0, tiling->host), isl_dim_out,
                                          tiling->host - 1, 1 + TIME_AT);
    return tiling_add_member(tiling, strand, isl_map_flat_range_product(values, copy(points)),
                             error);
}

/* Whether two statements of one body have the same points in the same iterations. */
static bool run_together(const Tiling *tiling, const GArray *strands, const Member *first,
                         const Member *second)
{
    const Strand both[] = {{first->statement->tuple, first->leaf},
                           {second->statement->tuple, second->leaf}};
    if (!share_loops(&both[0], &both[1]))
        return false;
    g_autoptr(isl_map) one = isl_map_reset_tuple_id(
        isl_map_apply_domain(points_of(tiling, strands, &both[0]),
                             copy(place_values(first->leaf, both[0].statement))),
        isl_dim_out);
    g_autoptr(isl_map) other = isl_map_reset_tuple_id(
        isl_map_apply_domain(points_of(tiling, strands, &both[1]),
                             copy(place_values(second->leaf, both[1].statement))),
        isl_dim_out);
    return holds(isl_map_is_equal(one, other));
}

/* A temporary lives within one sweep. */
static bool join_sweeps(const Tiling *tiling, const GArray *strands, GError **error)
{
    g_autoptr(GHashTable) sweeps = pointer_table(NULL);
    const Member *start = NULL;
    FOR_ITEMS (Member, member, tiling->members) {
        member->continues = start && run_together(tiling, strands, start, member);
        start = member->continues ? start : member;
        FOR_ITEMS (const Access, access, member->statement->accesses) {
            const Member *first = g_hash_table_lookup(sweeps, access->array);
            if (first && first != start)
                return fail(
                    error,
                    "overlapped tiles need the statements that use %s to run at the same points",
                    access->array->spelling);
            if (access->array->is_local)
                g_hash_table_insert(sweeps, (gpointer)access->array, (gpointer)start);
        }
    }
    return true;
}

/* Each sweep spoils a further margin, as wide as it reaches. */
static bool add_margins(Tiling *tiling, const Member *first, GError **error)
{
    const long *sizes = tiling->overlap.values;
    long before[MOST_RANK] = {0};
    long after[MOST_RANK] = {0};
    for (const Member *member = first; member < turn_end(tiling, first); member++)
        FOR_ITEMS (const Access, access, member->statement->accesses) {
            long offsets[MOST_RANK];
            if (access->array->is_local || !tiling_writes(tiling, access->array))
                continue;
            const Type type = access->array->element;
            if (!type_is_number(type) || type.bytes < sizeof(int) ||
                access->array->rank != 1U + (tiling->axes[1].name != NULL) ||
                !sweep_offsets(tiling, member, access, offsets) ||
                labs(offsets[0]) > sizes[COLUMNS] * !access->writes ||
                labs(offsets[1]) > sizes[ROWS] * !access->writes)
                return fail(error,
                            "overlapped tiles need %s to set numbers of %s only at its own point, "
                            "and to read them no further away than a patch is wide",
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
    for (unsigned k = 0; k < rank; k++)
        tiling->axes[k].name = k ? "y" : "x";
    FOR_ITEMS (const Member, member, tiling->members)
        if (!member->continues && !add_margins(tiling, member, error))
            return false;
    for (unsigned k = 0; k < rank; k++) {
        TileAxis *axis = &tiling->axes[k];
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
        if (!add_member(tiling, strands, strand, &rank, error))
            return NULL;
    if (!tiling->members)
        return fail(error, "this loop never runs");
    return has_only_temporaries(tiling, error) && join_sweeps(tiling, strands, error) &&
                   check_turns(tiling, tiling->host, "time step", error) &&
                   find_tiles(tiling, rank, error)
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
        g_autoptr(GArray) strands = place_strands(tiling->top);
        g_autoptr(GHashTable) seen = pointer_table(NULL);
        FOR_ITEMS (const Strand, strand, strands) {
            if (!place_values(strand->leaf, strand->statement))
                continue;
            g_autoptr(isl_pw_multi_aff) element =
                isl_pw_multi_aff_from_map(points_of(tiling, strands, strand));
            if (g_hash_table_add(seen, (gpointer)strand->statement))
                points = isl_union_pw_aff_add_pw_aff(
                    points, isl_pw_aff_gist(isl_pw_multi_aff_get_at(element, (int)groups->len),
                                            copy(place_instances(tiling->top, strand->statement))));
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
