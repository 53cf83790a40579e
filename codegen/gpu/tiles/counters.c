/* Sets of values of the counters, and the tests and bounds that say the same. */
#include "codegen/gpu/tiles/tiling.h"

#include "ir/affine.h"
#include "ir/linear.h"

Expr *counters_test(const Writer *writer, TAKE isl_set *values, isl_set *context)
{
    g_autoptr(isl_set) known =
        context ? isl_set_intersect(copy(context), copy(writer->context)) : copy(writer->context);
    if (set_is_empty(isl_set_intersect(copy(values), copy(known)))) {
        isl_set_free(values);
        return expr_number(0);
    }
    /* Pieces often make up one convex set, as far as anything is known to run. */
    g_autoptr(isl_set) hull = isl_set_n_basic_set(values) > 1
                                  ? isl_set_from_basic_set(isl_set_simple_hull(copy(values)))
                                  : NULL;
    g_autoptr(isl_set) within = hull ? isl_set_intersect(copy(hull), copy(known)) : NULL;
    if (hull && holds(isl_set_is_subset(within, values))) {
        isl_set_free(values);
        values = g_steal_pointer(&hull);
    }
    return expr_from_set(values, known);
}

isl_set *counters_where(const Writer *writer, TAKE Expr *condition)
{
    g_autoptr(Expr) owned = condition;
    return affine_condition(&(Affine){.ctx = writer->tiling->program->ctx}, owned, NULL);
}

isl_set *counters_between(const Writer *writer, unsigned depth, TAKE Expr *first, TAKE Expr *last)
{
    return counters_where(writer,
                          expr_binary(OP_AND, expr_binary(OP_LESS_EQUAL, first, counter_at(depth)),
                                      expr_binary(OP_LESS_EQUAL, counter_at(depth), last)));
}

isl_set *counters_at_element(const Writer *writer, unsigned depth, const GPtrArray *index)
{
    Expr *all = expr_number(1);
    for (guint k = 0; k < index->len; k++)
        all = expr_binary(OP_AND, all,
                          expr_binary(OP_EQUAL, counter_at(depth + k), expr_ref(index->pdata[k])));
    return counters_where(writer, all);
}

/* A flat array may end before the corner of its box, and then only the host's own buffer has that.
 */
static isl_set *touched_elements(const Writer *writer, const Array *array, unsigned depth)
{
    isl_set *all = isl_set_empty(isl_set_get_space(writer->context));
    FOR_ITEMS (const Member, member, writer->tiling->members)
        FOR_ITEMS (const Access, access, member->statement->accesses)
            if (access->array == array)
                all = isl_set_union(all, member_subscripts(member, access, depth));
    return isl_set_coalesce(all);
}

isl_set *touched_box(const Writer *writer, const Array *array, unsigned depth)
{
    if (array->strides && !writer->code->target.has_pointers)
        return touched_elements(writer, array, depth);
    isl_set *box = copy(writer->context);
    for (unsigned k = 0; k < array->rank; k++) {
        isl_set *values = isl_set_empty(isl_space_set_alloc(isl_set_get_ctx(box), 0, 1));
        FOR_ITEMS (const Member, member, writer->tiling->members)
            FOR_ITEMS (const Access, access, member->statement->accesses)
                if (access->array == array)
                    values = isl_set_union(
                        values, isl_set_reset_tuple_id(isl_map_range(keep_outputs(
                                    isl_map_from_range(member_elements(member, access)), k, 1))));
        box = isl_set_intersect(box, isl_set_params(set_bind(isl_set_coalesce(values),
                                                             counter_names() + depth + k, 1)));
    }
    return box;
}

isl_set *without_counter(TAKE isl_set *values, unsigned depth)
{
    const int position = isl_set_find_dim_by_name(values, isl_dim_param, counter_names()[depth]);
    return position < 0 ? values
                        : isl_set_project_out(values, isl_dim_param, (unsigned)position, 1);
}

isl_set *without_points(const Tiling *tiling, TAKE isl_set *values)
{
    for (unsigned k = 0; k < AXES; k++)
        if (tiling->axes[k].point != tiling->axes[k].group)
            values = without_counter(values, tiling->axes[k].point);
    return isl_set_coalesce(values);
}

Expr *counter_bound(const Writer *writer, isl_set *values, unsigned depth, bool upper)
{
    g_autoptr(isl_set) own = isl_set_gist_params(
        set_unbind(isl_set_remove_divs(copy(values)), counter_names() + depth, 1),
        copy(writer->context));
    return set_bound(own, upper);
}
