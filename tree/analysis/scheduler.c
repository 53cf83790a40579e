#include "tree/analysis/scheduler.h"

#include "tree/options.h"

#include <isl/options.h>

enum { AS_IT_IS = INT_MIN, LARGEST_COEFFICIENT = 4, LARGEST_SHIFT = 16 };

#define OPTION(name)                                                     \
    {                                                                    \
        isl_options_get_schedule_##name, isl_options_set_schedule_##name \
    }
static const struct {
    int (*get)(isl_ctx *);
    isl_stat (*set)(isl_ctx *, int);
} OPTIONS[] = {OPTION(outer_coincidence), OPTION(maximize_coincidence), OPTION(maximize_band_depth),
               OPTION(whole_component),   OPTION(max_coefficient),      OPTION(max_constant_term)};
#undef OPTION

static const struct {
    unsigned long quota; /* In isl's own count of operations; some millions take a second. */
    int options[G_N_ELEMENTS(OPTIONS)];
} AIMS[] = {
    [SCHEDULE_AS_STATED] = {0, {AS_IT_IS, AS_IT_IS, AS_IT_IS, AS_IT_IS, AS_IT_IS, AS_IT_IS}},
    [SCHEDULE_LOCALITY] = {40000000, {AS_IT_IS, AS_IT_IS, AS_IT_IS, AS_IT_IS, AS_IT_IS, AS_IT_IS}},
    [SCHEDULE_DEEP_BAND] = {1500000, {AS_IT_IS, AS_IT_IS, 1, 1, LARGEST_COEFFICIENT, AS_IT_IS}},
    [SCHEDULE_FOR_DEVICE] = {20000000, {1, 1, 1, 0, LARGEST_COEFFICIENT, LARGEST_SHIFT}},
};

Node *scheduler_solve(isl_schedule_constraints *constraints, ScheduleAim aim)
{
    isl_ctx *ctx = isl_schedule_constraints_get_ctx(constraints);
    if (!ctx)
        return NULL;
    /* The options belong to the context, which others use too. */
    int before[G_N_ELEMENTS(OPTIONS)];
    for (size_t k = 0; k < G_N_ELEMENTS(OPTIONS); k++) {
        before[k] = OPTIONS[k].get(ctx);
        if (AIMS[aim].options[k] != AS_IT_IS)
            OPTIONS[k].set(ctx, AIMS[aim].options[k]);
    }
    const unsigned long quota = isl_ctx_get_max_operations(ctx);
    isl_ctx_reset_operations(ctx);
    isl_ctx_set_max_operations(ctx, AIMS[aim].quota);
    isl_schedule *schedule = isl_schedule_constraints_compute_schedule(constraints);
    isl_ctx_reset_operations(ctx);
    isl_ctx_set_max_operations(ctx, quota);
    for (size_t k = 0; k < G_N_ELEMENTS(OPTIONS); k++)
        OPTIONS[k].set(ctx, before[k]);
    return schedule ? node_from_isl(schedule) : NULL;
}

static bool add_pairs(const Link *link, void *data)
{
    isl_union_map **all = data;
    *all = isl_union_map_add_map(*all, link_instances(link, copy(link->lifted)));
    return true;
}

/* All dependences within one run of the subtree. */
static isl_union_map *dependences_below(const Program *program, const Place *place)
{
    g_autoptr(GArray) strands = place_strands(place);
    isl_union_map *all = isl_union_map_empty_ctx(place->ctx);
    links_visit(program, strands, place->depth, &(LinkVisitor){.visit = add_pairs, .data = &all});
    return isl_union_map_coalesce(all);
}

static isl_union_map *nearest_below(const Program *program, const Place *place)
{
    g_autoptr(GHashTable) statements = pointer_table(NULL);
    FOR_EACH (const Tuple, statement, place_statements(place))
        g_hash_table_add(statements, (gpointer)statement);
    g_autoptr(GArray) nearest = nearest_dependences(program, statements);
    isl_union_map *all = isl_union_map_empty_ctx(place->ctx);
    FOR_ITEMS (const Nearest, dependence, nearest)
        all = isl_union_map_add_map(all, copy(dependence->relation));
    return all;
}

Node *scheduler_propose(const Program *program, const Place *place, ScheduleAim aim)
{
    g_autoptr(isl_union_map) validity = dependences_below(program, place);
    if (isl_failed(place->ctx))
        return NULL;
    isl_schedule_constraints *constraints = isl_schedule_constraints_set_validity(
        isl_schedule_constraints_on_domain(place_all_instances(place)), copy(validity));
    if (aim != SCHEDULE_DEEP_BAND) {
        isl_union_map *near = copy(validity);
        if (aim == SCHEDULE_LOCALITY)
            near = isl_union_map_intersect(nearest_below(program, place), near);
        constraints = isl_schedule_constraints_set_coincidence(constraints, copy(validity));
        constraints = isl_schedule_constraints_set_proximity(constraints, near);
    }
    g_autoptr(Node) tree = scheduler_solve(constraints, aim);
    isl_ctx_reset_error(place->ctx);
    return tree ? node_ref(node_child(tree, 0)) : NULL;
}
