#include "codegen/gpu/copies.h"

#include "ir/affine.h"

/* The whole buffer, as a set around a copy's instances, which are [outer loops, index in the
 * buffer, index in the array]. NULL if the one index does not determine the other there. */
static isl_map *copy_hull(const Array *buffer, isl_map *extension)
{
    const unsigned depth = map_rank(extension, isl_dim_in);
    g_autoptr(isl_map) hull =
        isl_map_intersect_domain(isl_map_from_basic_map(isl_map_affine_hull(copy(extension))),
                                 isl_set_from_basic_set(isl_set_unshifted_simple_hull(
                                     isl_set_coalesce(isl_map_domain(copy(extension))))));
    for (unsigned k = 0; k < buffer->rank; k++) {
        const Expr *extent = buffer->extents->pdata[k];
        if (extent->kind != EXPR_NUMBER || extent->number > INT_MAX)
            return NULL;
        hull = isl_map_upper_bound_si(isl_map_lower_bound_si(hull, isl_dim_out, depth + k, 0),
                                      isl_dim_out, depth + k, (int)extent->number - 1);
    }
    g_autoptr(isl_map) position =
        keep_outputs(isl_set_identity(isl_map_range(copy(hull))), 0, depth + buffer->rank);
    return holds(isl_map_is_injective(position)) ? g_steal_pointer(&hull) : NULL;
}

/* The elements that a kernel is sure to read, or NULL if it may write to the array. */
static isl_set *only_read(const Program *program, const Place *place, const Array *array)
{
    while (!node_is_kernel(place->node))
        place = place->parent;
    g_autoptr(isl_set) elements = NULL;
    FOR_EACH (const Tuple, tuple, place_statements(place))
        FOR_ITEMS (const Access, access, program_statement(program, tuple)->accesses) {
            if (access->array == array && access->writes)
                return NULL;
            if (access->array != array || !access->is_certain || !place_instances(place, tuple))
                continue;
            isl_set *more =
                isl_set_apply(copy(place_instances(place, tuple)), copy(access->relation));
            elements = elements ? isl_set_union(elements, more) : more;
        }
    return g_steal_pointer(&elements);
}

/* The instances that must copy, or more where that is harmless and simpler to test: all whose
 * subscripts are each in use somewhere. A flat array may end before such an element. */
static isl_set *worth_copying(const Lowered *lowered, const Place *place, const Statement *copier,
                              isl_map *extension)
{
    const Array *array = statement_access(copier, 1)->array;
    g_autoptr(isl_set) exact = isl_map_range(copy(extension));
    g_autoptr(isl_set) read = array->strides ? NULL : only_read(lowered->program, place, array);
    if (!read)
        return g_steal_pointer(&exact);
    isl_set *box = isl_set_universe(isl_space_add_unnamed_tuple_ui(
        isl_space_params(isl_set_get_space(exact)), set_rank(exact) - array->rank));
    for (unsigned k = 0; k < array->rank; k++)
        box = isl_set_flat_product(box, isl_set_coalesce(isl_map_range(
                                            keep_outputs(isl_map_from_range(copy(read)), k, 1))));
    return isl_set_set_tuple_id(box, isl_set_get_tuple_id(exact));
}

Place *with_whole_copies(const Lowered *lowered, const Place *place, GHashTable *tests)
{
    g_autoptr(GPtrArray) maps = maps_in_order(place->node->formula->map, isl_dim_out);
    isl_union_map *all = isl_union_map_empty_ctx(place->ctx);
    FOR_EACH (isl_map, exact, maps) {
        const Statement *copier =
            program_statement(lowered->added, tuple_of(isl_space_range(isl_map_get_space(exact))));
        isl_map *hull = copy_hull(statement_access(copier, 0)->array, exact);
        g_autoptr(isl_set) around = hull ? isl_map_range(copy(hull)) : NULL;
        if (hull)
            g_hash_table_insert(
                tests, (gpointer)copier->tuple,
                expr_from_instances(worth_copying(lowered, place, copier, exact), around));
        all = isl_union_map_add_map(all, hull ? hull : copy(exact));
    }
    Node *draft = node_redraft(place->node);
    draft_set_formula(draft, formula_of_map(all));
    return place_replace(place, node_seal(draft));
}
