#include "tree/tiles.h"

Reach loop_reach(isl_set *values, unsigned fixed, unsigned loop)
{
    isl_map *outer =
        isl_map_move_dims(isl_map_from_range(copy(values)), isl_dim_in, 0, isl_dim_out, 0, fixed);
    g_autoptr(isl_map) inner = isl_map_reverse(keep_outputs(outer, loop - fixed, 1));
    g_autoptr(isl_set) steps =
        isl_set_project_out_all_params(isl_map_deltas(same_image(inner, inner)));
    Reach reach = {1, 0};
    long longest = 0;
    if (holds(isl_set_is_empty(steps)))
        return (Reach){1, 1};
    if (!value_as_long(isl_set_get_stride(steps, 0), &reach.stride) || reach.stride < 1)
        reach.stride = 1;
    if (value_as_long(set_greatest(copy(steps), 0), &longest) && longest < LONG_MAX)
        reach.count = longest / reach.stride + 1;
    return reach;
}

isl_set *strand_values(const Strand *strand)
{
    isl_map *values = place_values(strand->leaf, strand->statement);
    return values ? isl_map_range(copy(values)) : NULL;
}

isl_set *full_tiles(isl_set *values, unsigned fixed)
{
    /* A convex tile is full if, with some point, it holds the far end in each direction. */
    g_autoptr(isl_set) corner = copy(values);
    for (unsigned loop = fixed; loop < set_rank(values); loop++) {
        const Reach reach = loop_reach(values, fixed, loop);
        if (reach.count == 0 || reach.count > INT_MAX / reach.stride)
            return NULL;
        isl_multi_aff *across = isl_multi_aff_identity_on_domain_space(isl_set_get_space(values));
        isl_aff *far = isl_aff_add_constant_si(isl_multi_aff_get_at(across, (int)loop),
                                               (int)((reach.count - 1) * reach.stride));
        corner = isl_set_intersect(
            corner,
            isl_set_preimage_multi_aff(copy(corner), isl_multi_aff_set_at(across, (int)loop, far)));
        corner = isl_set_coalesce(corner);
    }
    isl_set *full = isl_set_detect_equalities(g_steal_pointer(&corner));
    return isl_set_coalesce(isl_set_remove_divs(
        isl_set_project_out(full, isl_dim_set, fixed, set_rank(values) - fixed)));
}

static int equalities_of(isl_set *set)
{
    g_autoptr(isl_basic_set) hull = isl_basic_set_remove_divs(isl_set_affine_hull(copy(set)));
    return isl_basic_set_n_constraint(hull);
}

isl_set *full_tiles_meet(isl_set *full, isl_set *more)
{
    g_autoptr(isl_set) first = full;
    g_autoptr(isl_set) second = more;
    if (!second || !fails(isl_set_is_empty(second)))
        return g_steal_pointer(&first);
    if (!first)
        return g_steal_pointer(&second);
    g_autoptr(isl_set) both = isl_set_coalesce(isl_set_intersect(copy(first), copy(second)));
    const int fewest = MIN(equalities_of(first), equalities_of(second));
    if (fails(isl_set_is_empty(both)) && equalities_of(both) == fewest)
        return g_steal_pointer(&both);
    return equalities_of(first) == fewest ? g_steal_pointer(&first) : g_steal_pointer(&second);
}
