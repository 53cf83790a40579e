/* The nearest dependences, from isl's dataflow analysis on one array at a time. */
#include "tree/analysis/dependence.h"
#include "tree/order.h"

#include <isl/flow.h>

typedef struct {
    isl_union_map *reads, *writes, *overwrites, *schedule;
} Traffic;

static void traffic_clear(Traffic *traffic)
{
    isl_union_map_free(traffic->reads);
    isl_union_map_free(traffic->writes);
    isl_union_map_free(traffic->overwrites);
    isl_union_map_free(traffic->schedule);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Traffic, traffic_clear)

static Traffic traffic_of(const Program *program, const Array *array, const GPtrArray *statements)
{
    isl_union_map *none = isl_union_map_empty_ctx(program->ctx);
    Traffic traffic = {copy(none), copy(none), none, NULL};
    g_autoptr(GArray) strands = array_of(sizeof(Strand), NULL);
    FOR_EACH (const Statement, statement, statements) {
        bool touches = false;
        FOR_ITEMS (const Access, access, statement->accesses) {
            if (access->array != array)
                continue;
            touches = true;
            if (access->reads)
                traffic.reads = isl_union_map_add_map(traffic.reads, copy(access->relation));
            if (access->writes)
                traffic.writes = isl_union_map_add_map(traffic.writes, copy(access->relation));
            if (access->writes && access->is_certain)
                traffic.overwrites =
                    isl_union_map_add_map(traffic.overwrites, copy(access->relation));
        }
        const GArray *own = touches ? original_strands(program, statement->tuple) : NULL;
        if (own)
            g_array_append_vals(strands, own->data, own->len);
    }
    g_autoptr(Place) root = place_root(program->original);
    traffic.schedule = strands_schedule(strands, root);
    return traffic;
}

static isl_union_flow *flow_of(const Traffic *traffic, isl_union_map *sources, isl_union_map *sinks,
                               TAKE isl_union_map *kills)
{
    isl_union_access_info *access = isl_union_access_info_from_sink(copy(sinks));
    access = isl_union_access_info_set_may_source(access, copy(sources));
    access = sources == traffic->writes ? isl_union_access_info_set_must_source(access, kills)
                                        : isl_union_access_info_set_kill(access, kills);
    return isl_union_access_info_compute_flow(
        isl_union_access_info_set_schedule_map(access, copy(traffic->schedule)));
}

/* From each source to the sinks that it reaches before the element is certainly overwritten. A loop
 * without end has no last write, which isl calls invalid; then every earlier source counts. */
static isl_union_map *reaching(const Traffic *traffic, isl_union_map *sources, isl_union_map *sinks,
                               isl_union_map **exposed)
{
    isl_ctx *ctx = isl_union_map_get_ctx(traffic->writes);
    const bool was_sound = ctx && !isl_failed(ctx);
    isl_union_flow *flow = flow_of(traffic, sources, sinks, copy(traffic->overwrites));
    if (!flow && was_sound && isl_ctx_last_error(ctx) == isl_error_invalid) {
        isl_ctx_reset_error(ctx);
        flow = flow_of(traffic, sources, sinks, isl_union_map_empty_ctx(ctx));
    }
    isl_union_map *found = isl_union_flow_get_may_dependence(flow);
    if (exposed)
        *exposed = isl_union_flow_get_may_no_source(flow);
    isl_union_flow_free(flow);
    return found;
}

isl_union_map *array_flow(const Program *program, const Array *array, isl_union_map **exposed)
{
    g_auto(Traffic) traffic = traffic_of(program, array, program->statements);
    return reaching(&traffic, traffic.writes, traffic.reads, exposed);
}

isl_union_map *array_schedule(const Program *program, const Array *array)
{
    g_auto(Traffic) traffic = traffic_of(program, array, program->statements);
    return copy(traffic.schedule);
}

static void nearest_clear(gpointer data)
{
    isl_map_free(((Nearest *)data)->relation);
}

static void add_nearest(GArray *found, const Program *program, DependenceKind kind,
                        const Array *array, TAKE isl_union_map *relation)
{
    if (array && program->independent && !names_contain(program->dependent, array->name))
        relation = isl_union_map_subtract(relation, copy(program->independent));
    g_autoptr(isl_union_map) owned = isl_union_map_coalesce(relation);
    g_autoptr(GPtrArray) maps = maps_in_order(owned, isl_dim_in);
    FOR_EACH (isl_map, map, maps) {
        const Statement *source =
            program_statement(program, tuple_of(isl_space_domain(isl_map_get_space(map))));
        const Statement *sink =
            program_statement(program, tuple_of(isl_space_range(isl_map_get_space(map))));
        if (source && sink &&
            !map_is_empty(isl_map_intersect_params(copy(map), copy(program->context))))
            g_array_append_val(found, ((Nearest){kind, array, source, sink, copy(map)}));
    }
}

GArray *nearest_dependences(const Program *program, GHashTable *statements)
{
    GArray *found = array_of(sizeof(Nearest), nearest_clear);
    g_autoptr(GHashTable) users = pointer_table(g_ptr_array_unref);
    FOR_EACH (const Statement, statement, program->statements)
        for (guint k = 0;
             g_hash_table_contains(statements, statement->tuple) && k < statement->accesses->len;
             k++) {
            const Access *access = statement_access(statement, k);
            GPtrArray *known = g_hash_table_lookup(users, access->array);
            if (!known)
                g_hash_table_insert(users, (gpointer)access->array, known = g_ptr_array_new());
            if (known->len == 0 || known->pdata[known->len - 1] != statement)
                g_ptr_array_add(known, (gpointer)statement);
        }
    FOR_EACH (const Array, array, program->arrays) {
        if (!g_hash_table_contains(users, array))
            continue;
        g_auto(Traffic) traffic = traffic_of(program, array, g_hash_table_lookup(users, array));
        add_nearest(found, program, DEPENDENCE_FLOW, array,
                    reaching(&traffic, traffic.writes, traffic.reads, NULL));
        add_nearest(found, program, DEPENDENCE_ANTI, array,
                    reaching(&traffic, traffic.reads, traffic.writes, NULL));
        add_nearest(found, program, DEPENDENCE_OUTPUT, array,
                    reaching(&traffic, traffic.writes, traffic.writes, NULL));
    }
    if (program->given)
        add_nearest(found, program, DEPENDENCE_GIVEN, NULL, copy(program->given));
    for (guint k = found->len; program->given && k-- > 0;)
        if (!g_hash_table_contains(statements, g_array_index(found, Nearest, k).source->tuple) ||
            !g_hash_table_contains(statements, g_array_index(found, Nearest, k).sink->tuple))
            g_array_remove_index(found, k);
    return found;
}

typedef struct {
    const Nearest *dependence;
    PairCheck *check;
    void *data;
    GError **error;
} PairWalk;

static isl_stat visit_pair(TAKE isl_point *point, void *data)
{
    const PairWalk *walk = data;
    const Statement *from = walk->dependence->source;
    const Statement *to = walk->dependence->sink;
    g_autoptr(isl_point) pair = point;
    g_autofree char *source = point_format(pair, from->tuple->name, 0, from->arity);
    g_autofree char *sink = point_format(pair, to->tuple->name, from->tuple->rank, to->arity);
    return walk->check(source, sink, walk->data, walk->error) ? isl_stat_ok : isl_stat_error;
}

bool nearest_check_pairs(const Nearest *dependence, const GArray *parameters, PairCheck *check,
                         void *data, GError **error)
{
    g_autoptr(isl_set) pairs = isl_set_project_out_all_params(
        set_at(isl_map_wrap(copy(dependence->relation)), parameters));
    if (isl_set_foreach_point(pairs, visit_pair, &(PairWalk){dependence, check, data, error}) ==
        isl_stat_ok)
        return true;
    return !(error && *error) &&
           fail_isl(error, isl_map_get_ctx(dependence->relation), "cannot list the dependences");
}
