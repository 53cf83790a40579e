/* The test of the parameters in saved code. Where it fails the original loops run, so it may ask
 * for more than the model needs: it leaves out the alternatives that only serve degenerate sizes.
 */
#include "codegen/passes/conditions.h"

/* A loop of the usual size has two iterations that are so far apart. */
enum { USUAL_SPAN = 4 };

/* Narrows the parameter values to those that give the statement's loops the usual size. */
static isl_set *with_long_loops(TAKE isl_set *usual, isl_set *instances)
{
    for (unsigned k = 0; k < set_rank(instances); k++) {
        g_autoptr(isl_set) values = isl_set_from_basic_set(isl_set_simple_hull(isl_set_remove_divs(
            isl_map_range(keep_outputs(isl_set_identity(copy(instances)), k, 1)))));
        isl_set *spans = isl_map_deltas(isl_map_from_domain_and_range(copy(values), copy(values)));
        g_autoptr(isl_set) narrower = isl_set_intersect(
            copy(usual), isl_set_params(isl_set_lower_bound_si(spans, isl_dim_set, 0, USUAL_SPAN)));
        if (fails(isl_set_is_empty(narrower))) {
            isl_set_free(usual);
            usual = g_steal_pointer(&narrower);
        }
    }
    return usual;
}

static isl_set *usual_sizes(const Program *program, TAKE isl_set *allowed)
{
    g_autoptr(Place) root = place_root(program->original);
    FOR_EACH (const Tuple, tuple, place_statements(root))
        if (!is_bookkeeping(program, tuple))
            allowed = with_long_loops(allowed, place_instances(root, tuple));
    return allowed;
}

static isl_basic_set *conjunction_of(isl_constraint_list *constraints, isl_space *space,
                                     int omitted)
{
    isl_basic_set *all = isl_basic_set_universe(copy(space));
    for (int k = 0; k < isl_constraint_list_size(constraints); k++)
        if (k != omitted)
            all = isl_basic_set_add_constraint(all, isl_constraint_list_get_at(constraints, k));
    return all;
}

/* The alternative without the constraints that other alternatives make up for. */
static isl_set *enlarged(isl_basic_set *alternative, isl_set *wanted, isl_set *known)
{
    if (isl_basic_set_dim(alternative, isl_dim_div) != 0)
        return isl_set_from_basic_set(isl_basic_set_copy(alternative));
    g_autoptr(isl_space) space = isl_basic_set_get_space(alternative);
    isl_constraint_list *constraints = isl_basic_set_get_constraint_list(alternative);
    for (int k = isl_constraint_list_size(constraints); k-- > 0;) {
        g_autoptr(isl_set) larger = isl_set_intersect(
            isl_set_from_basic_set(conjunction_of(constraints, space, k)), copy(known));
        if (holds(isl_set_is_subset(larger, wanted)))
            constraints = isl_constraint_list_drop(constraints, (unsigned)k, 1);
    }
    isl_set *result = isl_set_from_basic_set(conjunction_of(constraints, space, -1));
    isl_constraint_list_free(constraints);
    return result;
}

isl_set *simplest_premise(const Program *program, isl_set *wanted, isl_set *known)
{
    g_autoptr(isl_set) whole = isl_set_coalesce(isl_set_gist(copy(wanted), copy(known)));
    if (isl_set_n_basic_set(whole) <= 1)
        return g_steal_pointer(&whole);
    g_autoptr(isl_set) usual = usual_sizes(program, isl_set_intersect(copy(wanted), copy(known)));
    g_autoptr(isl_basic_set_list) alternatives = isl_set_get_basic_set_list(whole);
    isl_set *premise = isl_set_empty(isl_set_get_space(whole));
    for (int k = 0; k < isl_basic_set_list_size(alternatives); k++) {
        isl_basic_set *alternative = isl_basic_set_list_get_at(alternatives, k);
        g_autoptr(isl_set) served =
            isl_set_intersect(isl_set_from_basic_set(isl_basic_set_copy(alternative)), copy(usual));
        if (!holds(isl_set_is_subset(served, premise)))
            premise = isl_set_union(premise, enlarged(alternative, wanted, known));
        isl_basic_set_free(alternative);
    }
    return isl_set_coalesce(premise);
}
