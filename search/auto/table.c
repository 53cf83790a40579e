/* A table whose entries each combine a row and a column of earlier ones, as in the recurrences over
 * intervals. The innermost loop cannot move, so the column is packed into a row for it. */
#include "search/auto/planner.h"

#include "ir/affine.h"
#include "tree/names.h"

enum { USUAL_SIDE = 64 };

static const AccessGroup *column_operand(const Profile *profile)
{
    FOR_ITEMS (const AccessGroup, reference, profile->references)
        if (profile->count == 3 && !reference->writes && group_step(reference, 2) == STEP_FAR &&
            (group_step(reference, 0) == STEP_NONE || group_step(reference, 1) == STEP_NONE))
            return reference;
    return NULL;
}

/* The access that has this number among those to its array, and its strand. */
static const Access *numbered_access(const Program *program, const GArray *strands,
                                     const AccessGroup *reference, const Strand **owner)
{
    unsigned number = 0;
    FOR_ITEMS (const Strand, strand, strands)
        FOR_ITEMS (const Access, access, program_statement(program, strand->statement)->accesses)
            if (access->array == reference->array && ++number == reference->number) {
                *owner = strand;
                return access;
            }
    return NULL;
}

/* From the values of a strand's loops to those outside `depth` and the element, without strides. */
static isl_map *touched_in_tile(const Strand *strand, const Access *access, unsigned depth)
{
    isl_map *values = place_values(strand->leaf, strand->statement);
    isl_map *touched = isl_map_apply_range(
        isl_map_reverse(copy(values)),
        isl_map_flat_range_product(keep_outputs(copy(values), 0, depth), copy(access->relation)));
    return isl_map_remove_divs(isl_map_detect_equalities(touched));
}

/* The loop values of a strand at which an access may see what its own tile writes. */
static isl_set *near_values(const Program *program, const GArray *strands, const Strand *reader,
                            const Access *operand, unsigned depth)
{
    isl_map *read = touched_in_tile(reader, operand, depth);
    isl_set *written = isl_set_empty(isl_space_range(isl_map_get_space(read)));
    FOR_ITEMS (const Strand, strand, strands)
        FOR_ITEMS (const Access, access, program_statement(program, strand->statement)->accesses)
            if (access->array == operand->array && access->writes)
                written =
                    isl_set_union(written, isl_map_range(touched_in_tile(strand, access, depth)));
    isl_set *all = isl_map_domain(copy(read));
    isl_set *near = isl_set_remove_divs(isl_map_domain(isl_map_intersect_range(read, written)));
    near = isl_set_gist(isl_set_from_basic_set(isl_set_simple_hull(near)), all);
    return isl_set_drop_constraints_not_involving_dims(near, isl_dim_set, 0, depth);
}

/* A set of loop values as a condition over the names of the loops. */
static Expr *condition_of(const Program *program, const Place *leaf, isl_set *values)
{
    g_autoptr(GPtrArray) names = place_loop_names(leaf);
    isl_multi_aff *signs = isl_multi_aff_identity_on_domain_space(isl_set_get_space(values));
    for (int depth = 0; depth < (int)leaf->depth; depth++)
        if (loop_counts_down(program, place_loop_at(leaf, (unsigned)depth)))
            signs =
                isl_multi_aff_set_at(signs, depth, isl_aff_neg(isl_multi_aff_get_at(signs, depth)));
    g_autoptr(isl_set) anything = any_parameters(leaf->ctx);
    isl_set *named = set_bind(isl_set_preimage_multi_aff(copy(values), signs),
                              (const char *const *)names->pdata, names->len);
    return expr_from_set(isl_set_params(named), anything);
}

/* Sets the instances apart whose operand comes from their own tile, and cannot be copied ahead. */
static bool filter_near(Planner *planner, const Profile *tile, const AccessGroup *reference)
{
    const Program *program = trial_program(planner->trial);
    g_autoptr(Place) place = trial_place(planner->trial, tile->at);
    g_autoptr(GArray) strands = place_strands(place);
    const Strand *reader = NULL;
    const Access *operand = numbered_access(program, strands, reference, &reader);
    if (!operand)
        return false;
    g_autoptr(isl_set) near = near_values(program, strands, reader, operand, place->depth);
    if (holds(isl_set_is_empty(near)))
        return true;
    g_autoptr(Expr) condition = condition_of(program, reader->leaf, near);
    if (!condition)
        return false;
    g_autoptr(Expr) opposite = expr_prefix(OP_NOT, expr_ref(condition));
    return planner_do(planner, tile->at, tile->names[2], EDIT(filter, arg_expr(condition))) ||
           planner_do(planner, tile->at, tile->names[2], EDIT(filter, arg_expr(opposite)));
}

/* The packed operand lets a minimum or maximum run in vectors. */
static void vectorize_far_part(Planner *planner, const Profile *far)
{
    g_autoptr(Place) place = trial_place(planner->trial, far->at);
    g_autoptr(GArray) strands = place_strands(place);
    const Strand *busiest = NULL;
    double most = 0;
    FOR_ITEMS (const Strand, strand, strands) {
        const double instances = instances_below(strand->leaf, planner->sizes);
        busiest = instances > most ? strand : busiest;
        most = MAX(most, instances);
    }
    const Place *band = busiest ? place_band_at(busiest->leaf, busiest->leaf->depth - 1) : NULL;
    if (band)
        planner_concurrent(planner, (Cursor){band->index, node_loop_count(band->node) - 1},
                           EDIT(vectorize));
}

static void pack_columns(Planner *planner, size_t at)
{
    g_auto(Profile) tile = planner_profile(planner, at);
    const AccessGroup *operand = column_operand(&tile);
    g_auto(Trial) before = trial_copy(planner->trial);
    if (!operand || !planner_switch(planner, &tile, "pack columns", true) ||
        !filter_near(planner, &tile, operand))
        return;
    g_auto(Profile) far = planner_profile(planner, at);
    operand = column_operand(&far);
    if (!operand || !planner_pack(planner, &far, operand, far.names[0]))
        trial_adopt(planner->trial, &before);
    else if (far.has_sums)
        vectorize_far_part(planner, &far);
}

bool tile_table(Planner *planner, const Profile *profile, Around around)
{
    const long side = planner_size(planner, profile, "side", USUAL_SIDE, 8);
    const long sizes[] = {side, side};
    if (!planner_tile(planner, profile, 0, sizes, 2))
        return false;
    pack_columns(planner, profile->at + 1);
    if (planner_wants_threads(planner, profile, around))
        run_in_fronts(planner, profile, sizes, 2);
    return true;
}
