#include "codegen/gpu/tiles/tiling.h"

#include "ir/affine.h"
#include "ir/linear.h"
#include "tree/analysis/dependence.h"

static void member_clear(gpointer data)
{
    const Member *member = data;
    place_unref(member->leaf);
    isl_set_free(member->instances);
    isl_set_free(member->where);
    g_ptr_array_unref(member->iterators);
}

void tiling_free(Tiling *tiling)
{
    place_unref(tiling->top);
    place_unref(tiling->inside);
    g_clear_pointer(&tiling->members, g_array_unref);
    g_clear_pointer(&tiling->panels, panels_free);
    g_free(tiling);
}

isl_set *member_elements(const Member *member, const Access *access)
{
    return isl_set_apply(copy(member->instances), copy(access->relation));
}

isl_set *member_subscripts(const Member *member, const Access *access, unsigned depth)
{
    isl_set *elements = isl_set_reset_tuple_id(member_elements(member, access));
    return isl_set_params(set_bind(elements, counter_names() + depth, access->array->rank));
}

GPtrArray *member_index(const Member *member, const Access *access)
{
    GPtrArray *index = list_of(expr_unref);
    for (guint k = 0; access->index && k < access->index->len; k++)
        g_ptr_array_add(index,
                        expr_simplify(expr_substitute(access->index->pdata[k], EXPR_ITERATOR,
                                                      (Expr *const *)member->iterators->pdata,
                                                      member->iterators->len)));
    return index;
}

static isl_map *first_values(const Member *member, unsigned count)
{
    return keep_outputs(copy(place_values(member->leaf, member->statement->tuple)), 0, count);
}

isl_map *member_dependences(const Tiling *tiling, const Member *source, const Member *sink,
                            unsigned depth)
{
    const Pair *pair = program_pair(tiling->program, source->statement, sink->statement);
    g_autoptr(isl_map) first = first_values(source, depth);
    g_autoptr(isl_map) second = first_values(sink, depth);
    g_autoptr(isl_map) together = same_image(first, second);
    return pair ? isl_map_intersect(copy(pair->all), copy(together))
                : isl_map_empty(isl_map_get_space(together));
}

const Access *only_write(const Statement *statement)
{
    const Access *write = NULL;
    FOR_ITEMS (const Access, access, statement->accesses) {
        if (access->writes && write)
            return NULL;
        write = access->writes ? access : write;
    }
    const bool is_plain = write && write->is_certain && write->index && !write->array->is_local &&
                          type_is_number(write->array->element) && write->array->element.bytes >= 4;
    return is_plain ? write : NULL;
}

const Member *turn_end(const Tiling *tiling, const Member *first)
{
    const Member *end = &g_array_index(tiling->members, Member, 0) + tiling->members->len;
    while (++first < end && first->continues)
        continue;
    return first;
}

bool check_turns(const Tiling *tiling, unsigned depth, const char *iteration, GError **error)
{
    FOR_ITEMS (const Member, source, tiling->members)
        for (const Member *sink = &g_array_index(tiling->members, Member, 0);
             sink < turn_end(tiling, source); sink++) {
            isl_map *pairs = member_dependences(tiling, source, sink, depth);
            if (sink > source)
                pairs = isl_map_subtract(
                    pairs, member_dependences(tiling, source, sink, sink->leaf->depth));
            if (!map_is_empty(pairs))
                return fail(error,
                            "within one %s, %s depends on %s; these tiles need parallel sweeps "
                            "that take turns",
                            iteration, sink->statement->tuple->name,
                            source->statement->tuple->name);
        }
    return true;
}

bool local_is_private(const Tiling *tiling, const Array *local)
{
    const Place *common = NULL;
    FOR_ITEMS (const Member, member, tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (access->array == local)
                common = common ? place_common(common, member->leaf) : member->leaf;
    g_autoptr(isl_map) owners = NULL;
    FOR_EACH (const Statement, statement, tiling->program->statements)
        FOR_ITEMS (const Access, access, statement->accesses) {
            if (access->array != local)
                continue;
            g_autoptr(isl_map) elsewhere = copy(access->relation);
            FOR_ITEMS (const Member, member, tiling->members) {
                if (member->statement != statement)
                    continue;
                isl_map *points = keep_outputs(copy(place_values(member->leaf, statement->tuple)),
                                               0, common->depth);
                elsewhere = isl_map_subtract_domain(elsewhere, isl_map_domain(copy(points)));
                isl_map *own = isl_map_apply_domain(copy(access->relation), points);
                owners = owners ? isl_map_union(owners, own) : own;
            }
            if (!holds(isl_map_is_empty(elsewhere)))
                return false;
        }
    return type_is_number(local->element) && local->rank == local->private_rank &&
           holds(isl_map_is_bijective(owners));
}

bool tiling_writes(const Tiling *tiling, const Array *array)
{
    FOR_ITEMS (const Member, member, tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (access->writes && access->array == array)
                return true;
    return false;
}

bool has_only_temporaries(const Tiling *tiling, GError **error)
{
    FOR_ITEMS (const Member, member, tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (access->outlet ||
                (access->array->is_local && !local_is_private(tiling, access->array)))
                return fail(error,
                            "these tiles need %s to be a number that each point sets for itself, "
                            "and that nothing reads after the loops",
                            access->array->spelling);
    return true;
}

static bool is_call(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_CALL;
}

unsigned tiling_spare_registers(const Tiling *tiling)
{
    unsigned most = 0;
    FOR_ITEMS (const Member, member, tiling->members)
        most = MAX(most, member->statement->accesses->len +
                             (expr_any(member->statement->body, is_call, NULL) ? 64 : 0));
    return 32 + most;
}

static bool may_harm(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    const bool divides =
        operator_divides(expr->op) || operator_divides(operator_of_assignment(expr->op));
    if (divides && type_is_integer(expr->type))
        return expr_bare(expr->operands[1])->kind != EXPR_NUMBER;
    return expr->kind == EXPR_FOR || expr->kind == EXPR_WHILE || expr->kind == EXPR_DO ||
           (expr->kind == EXPR_CALL && expr->type.kind != TYPE_FLOAT) ||
           (expr->kind == EXPR_SUBSCRIPT && !expr->access && expr->type.kind != TYPE_ARRAY &&
            expr->type.kind != TYPE_POINTER);
}

bool can_run_on_anything(const Statement *statement)
{
    return !expr_any(statement->body, may_harm, NULL);
}

bool tiling_add_member(Tiling *tiling, const Strand *strand, TAKE isl_map *values, GError **error)
{
    g_autoptr(isl_map) owned = values;
    const Statement *statement = program_statement(tiling->program, strand->statement);
    if (!values || map_is_empty(copy(owned)))
        return true;
    if (statement->condition)
        return fail(error,
                    "%s has a step that is not a constant, so it cannot run in register tiles",
                    statement->tuple->name);
    const unsigned count = map_rank(values, isl_dim_out);
    g_autoptr(isl_set) bound =
        isl_map_domain(map_bind(isl_map_from_basic_map(isl_map_affine_hull(copy(values))),
                                isl_dim_out, counter_names(), count));
    if (!holds(isl_set_is_singleton(bound)))
        return fail(error, "the loops around %s do not tell its instances apart",
                    statement->tuple->name);
    Member member = {statement,
                     place_ref(strand->leaf),
                     NULL,
                     isl_set_coalesce(isl_set_params(
                         set_bind(isl_map_range(copy(values)), counter_names(), count))),
                     list_of(expr_unref),
                     false};
    const unsigned outer = tiling->host - (tiling->overlap.kind != TECHNIQUE_NONE);
    member.instances =
        isl_map_domain(map_bind(first_values(&member, outer), isl_dim_out, counter_names(), outer));
    g_autoptr(isl_set) anywhere = isl_set_params(copy(bound));
    g_autoptr(isl_pw_multi_aff) inverse = isl_pw_multi_aff_from_set(copy(bound));
    for (unsigned k = 0; k < set_rank(bound); k++)
        g_ptr_array_add(member.iterators,
                        expr_from_value(isl_pw_multi_aff_get_at(inverse, (int)k), anywhere));
    if (!tiling->members)
        tiling->members = array_of(sizeof(Member), member_clear);
    g_array_append_val(tiling->members, member);
    return true;
}

/* How many values of an invocation loop a group takes, or 0 if its group loop does not tile it. */
static long tile_of(const Place *place, const Loop *group, const Loop *point)
{
    const GArray *pieces = group->value->pieces;
    long tile = 1;
    FOR_ITEMS (const Piece, piece, pieces)
        tile = MAX(tile, rounding_of(piece->value));
    isl_union_pw_aff *rounded = isl_union_pw_aff_scale_val(
        isl_union_pw_aff_floor(isl_union_pw_aff_scale_down_val(
            formula_value(point->value), isl_val_int_from_si(place->ctx, tile))),
        isl_val_int_from_si(place->ctx, tile));
    g_autoptr(isl_union_set) agreeing =
        isl_union_pw_aff_zero_union_set(isl_union_pw_aff_sub(rounded, formula_value(group->value)));
    g_autoptr(isl_union_set) instances = place_all_instances(place);
    return holds(isl_union_set_is_subset(instances, agreeing)) ? tile : 0;
}

bool tiling_find_axes(Tiling *tiling, const Place *groups, const Place *points, GError **error)
{
    for (size_t k = 0; k < node_loop_count(groups->node); k++) {
        const Loop *group = node_loop(groups->node, k);
        const unsigned depth = groups->depth + (unsigned)k;
        if (group->gpu != GPU_GROUP)
            return fail(error, "two loops count the groups along one axis");
        tiling->axes[group->axis] = (TileAxis){group->name, depth, depth, 1, 1, 0, 0};
    }
    tiling->workers = 1;
    for (size_t k = 0; k < node_loop_count(points->node); k++) {
        const Loop *point = node_loop(points->node, k);
        TileAxis *axis = &tiling->axes[point->axis];
        const long tile =
            axis->name && point->gpu == GPU_INVOCATION
                ? tile_of(points, node_loop(groups->node, axis->group - groups->depth), point)
                : 0;
        if (tile == 0 || tile % point->group_size != 0)
            return fail(error, "register tiles need groups that take a multiple of %u values of %s",
                        point->group_size, point->name);
        *axis = (TileAxis){
            point->name, axis->group, points->depth + (unsigned)k, tile, point->group_size, 0, 0};
        tiling->workers *= point->group_size;
    }
    return true;
}

static long most_ways(const Node *node)
{
    const Technique technique = technique_named(node->mark);
    long ways = technique.kind == TECHNIQUE_SPLIT ? technique.values[0] : 1;
    FOR_EACH (const Node, child, node->children)
        ways = MAX(ways, most_ways(child));
    return ways;
}

static bool count_invocations(Tiling *tiling, GError **error)
{
    const long *warp = tiling->tensor.values;
    if (tiling->tensor.kind) {
        if (warp[0] % 8 || warp[1] % 16 || !tiling->axes[1].name || tiling->axes[2].tile > 1 ||
            tiling->axes[1].tile % warp[0] || tiling->axes[0].tile % warp[1])
            return fail(error, "tensor cores need a tile in y and x that is made of warps' tiles, "
                               "whose rows are a multiple of 8 and columns a multiple of 16");
        tiling->workers =
            (unsigned)(tiling->axes[1].tile / warp[0] * (tiling->axes[0].tile / warp[1]) * WARP);
    }
    tiling->invocations = tiling->workers * (unsigned)most_ways(tiling->inside->node);
    if (tiling->loaders.kind)
        tiling->invocations =
            (tiling->workers + WARP - 1) / WARP * WARP + (unsigned)tiling->loaders.values[0];
    return tiling->invocations <= MOST_INVOCATIONS ||
           fail(error, "a group would have %u invocations, and the limit is %d",
                tiling->invocations, MOST_INVOCATIONS);
}

/* Registers are private, so no dependence may lead from one point to another. */
static bool check_independent(const Tiling *tiling, GError **error)
{
    FOR_ITEMS (const Member, source, tiling->members)
        FOR_ITEMS (const Member, sink, tiling->members) {
            g_autoptr(isl_map) all = member_dependences(tiling, source, sink, tiling->host);
            g_autoptr(isl_map) own =
                member_dependences(tiling, source, sink, tiling->inside->depth);
            if (!holds(isl_map_is_subset(all, own)))
                return fail(error, "%s depends on an instance of %s at another point of the kernel",
                            sink->statement->tuple->name, source->statement->tuple->name);
        }
    return true;
}

bool tiling_add_members(Tiling *tiling, GError **error)
{
    uint64_t origins = 0;
    for (unsigned k = 0; k < AXES; k++)
        if (tiling->axes[k].group != tiling->axes[k].point)
            origins |= UINT64_C(1) << tiling->axes[k].group;
    g_autoptr(GArray) strands = place_strands(tiling->inside);
    FOR_ITEMS (const Strand, strand, strands)
        if (place_values(strand->leaf, strand->statement) &&
            !tiling_add_member(tiling, strand,
                               place_values_without(strand->leaf, strand->statement, origins),
                               error))
            return false;
    return tiling->members || fail(error, "this kernel never runs");
}

static Tiling *register_plan(const DeviceCode *code, const Program *program, const Place *groups,
                             GError **error)
{
    g_autoptr(Tiling) tiling = g_new0(Tiling, 1);
    *tiling = (Tiling){.program = program, .top = place_child(groups, 0), .host = groups->depth};
    g_autoptr(Place) points = place_ref(tiling->top);
    for (; points->node->kind == NODE_MARK; place_move(&points, place_child(points, 0))) {
        const Technique technique = technique_named(points->node->mark);
        if (technique.kind == TECHNIQUE_TENSOR && code->target.has_extras)
            tiling->tensor = technique;
        if (technique.kind == TECHNIQUE_LOADERS)
            tiling->loaders = technique;
    }
    if (groups->node->features & (HAS_PACK | HAS_ANCHOR))
        return fail(error, "a kernel with register tiles cannot have packs, guards or isolated "
                           "parts; `gpu stage` gives it shared memory");
    if (points->node->kind != NODE_BAND || node_loop(points->node, 0)->gpu != GPU_INVOCATION)
        return fail(error, "register tiles need the invocation loops right inside the group loops");
    tiling->inside = place_child(points, 0);
    return tiling_find_axes(tiling, groups, points, error) && count_invocations(tiling, error) &&
                   tiling_add_members(tiling, error) && check_independent(tiling, error)
               ? g_steal_pointer(&tiling)
               : NULL;
}

static bool asks_for_registers(const Node *node)
{
    for (; node->kind == NODE_MARK; node = node_child(node, 0))
        if (technique_at(node) == TECHNIQUE_REGISTERS)
            return true;
    return false;
}

static Node *standing_for(DeviceCode *code, TAKE Tiling *tiling)
{
    g_autofree char *name = g_strdup_printf("pleach tiling %u", g_hash_table_size(code->tilings));
    g_hash_table_insert(code->tilings, (gpointer)g_intern_string(name), tiling);
    return node_mark(name, node_leaf());
}

static bool check_uncontended(const Program *program, const Place *place, GError **error)
{
    g_autoptr(GPtrArray) arrays = contended_arrays(program, place);
    return arrays->len == 0 || fail(error,
                                    "invocations accumulate together in %s, which takes a kernel "
                                    "without tiles of its own",
                                    ((const Array *)arrays->pdata[0])->spelling);
}

static Node *hollowed(DeviceCode *code, const Program *program, const Place *place, GError **error)
{
    const Node *node = place->node;
    const TechniqueKind kind = technique_at(node);
    const bool has_registers = node->kind == NODE_BAND && node_is_kernel(place->parent->node) &&
                               asks_for_registers(node_child(node, 0));
    if ((has_registers || technique_replaces_kernels(kind)) &&
        !check_uncontended(program, place, error))
        return NULL;
    if (kind == TECHNIQUE_OVERLAP && code->target.has_extras) {
        Tiling *tiling = overlap_plan(program, place, error);
        return tiling ? overlap_loops(tiling, standing_for(code, tiling)) : NULL;
    }
    static Tiling *(*const plans[TECHNIQUE_COUNT])(const Program *, const Place *, GError **) = {
        [TECHNIQUE_WAVEFRONT] = wavefront_plan,
        [TECHNIQUE_PIVOTS] = pivots_plan,
        [TECHNIQUE_PANELS] = panels_plan};
    if (plans[kind]) {
        Tiling *tiling = plans[kind](program, place, error);
        Node *kernel = tiling ? node_mark(KERNEL_MARK, standing_for(code, tiling)) : NULL;
        if (kernel)
            kernel->origin = node->origin;
        return kernel;
    }
    Node *draft = node_redraft(node);
    if (has_registers) {
        Tiling *tiling = register_plan(code, program, place, error);
        for (size_t k = 0; tiling && k < node_loop_count(node); k++)
            node_loop(draft, k)->group_size = (unsigned)tiling->axes[node_loop(node, k)->axis].tile;
        draft_set_child(draft, 0, tiling ? standing_for(code, tiling) : NULL);
    } else {
        for (size_t k = 0; k < node->children->len; k++) {
            g_autoptr(Place) child = place_child(place, k);
            draft_set_child(draft, k, hollowed(code, program, child, error));
        }
    }
    Node *sealed = node_seal(draft);
    if (sealed)
        sealed->origin = node->origin;
    return sealed;
}

Node *tilings_find(DeviceCode *code, const Program *program, const Node *tree, GError **error)
{
    if (code->target.as_calls || !program->environment)
        return node_ref(tree);
    g_autoptr(Place) root = place_root(tree);
    Node *result = hollowed(code, program, root, error);
    return result ? result : fail_isl(error, program->ctx, "cannot tile the kernels");
}

static bool write_tiles(Writer *writer, GError **error)
{
    GPtrArray *body = writer->kernel->launch->body;
    g_ptr_array_set_size(body, 0);
    writer->kernel->is_blocked = true;
    if (writer->tiling->panels)
        return write_panel_tiles(writer, error);
    if (writer->tiling->wavefront.kind)
        return write_wavefront_tiles(writer, error);
    if (writer->tiling->pivots.kind)
        return write_pivot_tiles(writer, error);
    return (writer->tiling->overlap.kind ? write_overlapped_tiles
                                         : write_register_tiles)(writer, body, error);
}

bool pass_tiles(DeviceCode *code, GError **error)
{
    for (guint k = 0; k < code->kernels->len; k++) {
        Kernel *kernel = code->kernels->pdata[k];
        if (!kernel->grid->tiling)
            continue;
        g_auto(Writer) writer = writer_new(code, kernel);
        if (!write_tiles(&writer, error))
            return false;
    }
    return true;
}
