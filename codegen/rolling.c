/* An element is alive from its first access to its last. If the differences between elements that
 * are alive together, and agree in the subscripts before, are below m in one subscript, then that
 * subscript can be taken modulo m. */
#include "codegen/rolling.h"

#include "base/sets.h"

static isl_map *with_constant(TAKE isl_map *time, size_t value)
{
    const unsigned position = map_rank(time, isl_dim_out);
    return isl_map_fix_si(isl_map_add_dims(time, isl_dim_out, 1), isl_dim_out, position,
                          (int)value);
}

/* From the use's instances to the loop values and branches that lead from `top` to `place`. It
 * stops where the order is open, unless `is_serial` asks for the order on one thread. */
static isl_map *time_at(const Use *use, const Place *top, const Place *place, bool is_serial,
                        bool *is_open)
{
    if (place->index == top->index)
        return use_values(use, 0, 0);
    const Place *parent = place->parent;
    isl_map *time = time_at(use, top, parent, is_serial, is_open);
    *is_open |= parent->node->kind == NODE_SET;
    if (node_is_list(parent->node) && !*is_open)
        return with_constant(time, place->position);
    for (unsigned k = 0; k < node_loop_count(parent->node); k++) {
        *is_open |= !is_serial && loop_is_concurrent(node_loop(parent->node, k));
        if (!*is_open)
            time = isl_map_flat_range_product(time, use_values(use, parent->depth + k, 1));
    }
    return time;
}

/* For each use: from the outer loops' values and an element to the times of its accesses. */
static GPtrArray *touch_times(const GArray *uses, const Place *top, bool is_serial)
{
    GPtrArray *times = list_of(isl_map_free);
    unsigned longest = 0;
    FOR_ITEMS (const Use, use, uses) {
        bool is_open = false;
        isl_map *time = time_at(use, top, use->strand.leaf, is_serial, &is_open);
        isl_map *what =
            isl_map_flat_range_product(use_values(use, 0, top->depth), use_elements(use));
        longest = MAX(longest, map_rank(time, isl_dim_out));
        g_ptr_array_add(times, isl_map_apply_range(isl_map_reverse(what), time));
    }
    for (guint k = 0; k < times->len; k++)
        while (times->pdata[k] && map_rank(times->pdata[k], isl_dim_out) < longest)
            times->pdata[k] = with_constant(times->pdata[k], 0);
    return times;
}

/* Those of all uses, or of those that write. */
static isl_map *all_times(const GArray *uses, const GPtrArray *times, bool only_writes)
{
    isl_map *all = isl_map_empty(isl_map_get_space(times->pdata[0]));
    for (guint k = 0; k < uses->len; k++)
        if (!only_writes || g_array_index(uses, Use, k).access->writes)
            all = isl_map_union(all, copy((isl_map *)times->pdata[k]));
    return isl_map_coalesce(all);
}

static bool reads_only_own_values(const GArray *uses, const Place *top)
{
    g_autoptr(GPtrArray) times = touch_times(uses, top, true);
    isl_map *writes = all_times(uses, times, true);
    g_autoptr(isl_map) after =
        isl_map_apply_range(writes, isl_map_lex_lt(isl_space_range(isl_map_get_space(writes))));
    for (guint k = 0; k < uses->len; k++)
        if (g_array_index(uses, Use, k).access->reads &&
            !holds(isl_map_is_subset(times->pdata[k], after)))
            return false;
    return true;
}

/* The differences between the elements that are alive together. */
static isl_set *conflicts_of(const GArray *uses, const Place *top)
{
    g_autoptr(GPtrArray) times = touch_times(uses, top, false);
    g_autoptr(isl_map) all = all_times(uses, times, false);
    isl_map *not_after =
        equate_first(isl_map_lex_le_map(all_times(uses, times, true), copy(all)), top->depth);
    isl_map *not_before = isl_map_reverse(copy(not_after));
    return isl_set_project_out(isl_map_deltas(isl_map_intersect(not_after, not_before)),
                               isl_dim_set, 0, top->depth);
}

/* The greatest difference between two values of a subscript, or LONG_MAX. */
static long subscript_span(const GArray *uses, const Place *top, unsigned position)
{
    g_autoptr(GPtrArray) times = touch_times(uses, top, false);
    g_autoptr(isl_set) touched = isl_map_domain(all_times(uses, times, false));
    isl_map *pairs =
        equate_first(isl_map_from_domain_and_range(copy(touched), copy(touched)), top->depth);
    long span = 0;
    return value_as_long(set_greatest(isl_map_deltas(pairs), top->depth + position), &span)
               ? span
               : LONG_MAX;
}

GPtrArray *layout_rolling(GArray *uses, const Place *place, GError **error)
{
    const Array *array = g_array_index(uses, Use, 0).access->array;
    FOR_ITEMS (const Use, use, uses)
        if (!use->access->index || (use->access->writes && !use->access->is_certain))
            return fail(error,
                        "%s cannot be contracted: %s has a subscript that is not affine, or may "
                        "not write it",
                        array->spelling, use->strand.statement->name);
    if (!reads_only_own_values(uses, place))
        return fail(error,
                    "%s cannot be contracted here: a value of it comes from outside the subtree",
                    array->spelling);
    g_autoptr(isl_set) conflicts = conflicts_of(uses, place);
    GPtrArray *extents = list_of(expr_unref);
    for (unsigned k = 0; k < array->rank; k++) {
        long farthest = 0;
        if (!value_as_long(set_greatest(copy(conflicts), k), &farthest) ||
            farthest >= subscript_span(uses, place, k)) {
            add_subscript_axis(uses, extents, place->depth, k);
        } else if (farthest > 0) {
            g_ptr_array_add(extents, expr_number(farthest + 1));
            FOR_ITEMS (const Use, use, uses)
                g_ptr_array_add(use->index,
                                isl_pw_aff_mod_val(use_subscript(use, k),
                                                   isl_val_int_from_si(place->ctx, farthest + 1)));
        }
        conflicts = isl_set_fix_si(conflicts, isl_dim_set, k, 0);
    }
    return extents;
}
