/* A plot of sets and relations that need not be those of a tree. */
#include "base/limits.h"
#include "render/plot/plot.h"
#include "render/views/relations.h"

enum { MOST_PAIRS = 20 * MOST_PLOT_POINTS };

typedef struct {
    Plot *plot;
    GHashTable *by_name; /* One more than each point's position. */
    const Tuple *tuples[2];
} Collector;

static isl_stat add_point(TAKE isl_point *found, void *data)
{
    const Collector *collector = data;
    Plot *plot = collector->plot;
    const Tuple *tuple = collector->tuples[0];
    g_autoptr(isl_point) owned = found;
    Point point = {.statement = plot->statements->len - 1, .front = -1};
    point.has[SPACE_ORIGINAL] = (1U << tuple->rank) - 1;
    for (unsigned k = 0; k < tuple->rank; k++)
        if (!value_as_long(isl_point_get_coordinate_val(owned, isl_dim_set, (int)k),
                           &point.at[SPACE_ORIGINAL][k]))
            return isl_stat_error;
    point.name = point_format(owned, tuple->name, 0, tuple->rank);
    g_array_append_val(plot->points, point);
    return plot->points->len <= MOST_PLOT_POINTS ? isl_stat_ok : isl_stat_error;
}

static int in_dictionary_order(gconstpointer first_point, gconstpointer second_point)
{
    const Point *first = first_point;
    const Point *second = second_point;
    if (first->statement != second->statement)
        return first->statement < second->statement ? -1 : 1;
    for (int k = 0; k < PLOT_DEPTH; k++)
        if (first->at[SPACE_ORIGINAL][k] != second->at[SPACE_ORIGINAL][k])
            return first->at[SPACE_ORIGINAL][k] < second->at[SPACE_ORIGINAL][k] ? -1 : 1;
    return 0;
}

static isl_stat add_pair(TAKE isl_point *found, void *data)
{
    const Collector *collector = data;
    const Tuple *const *tuples = collector->tuples;
    g_autoptr(isl_point) pair = found;
    g_autofree char *source = point_format(pair, tuples[0]->name, 0, tuples[0]->rank);
    g_autofree char *sink = point_format(pair, tuples[1]->name, tuples[0]->rank, tuples[1]->rank);
    const Arrow arrow = {GPOINTER_TO_UINT(g_hash_table_lookup(collector->by_name, source)) - 1,
                         GPOINTER_TO_UINT(g_hash_table_lookup(collector->by_name, sink)) - 1,
                         DEPENDENCE_GIVEN, NULL, false};
    g_array_append_val(collector->plot->arrows, arrow);
    return collector->plot->arrows->len <= MOST_PAIRS ? isl_stat_ok : isl_stat_error;
}

/* A coordinate is named by the first set that has it. */
static void name_coordinates(Plot *plot, isl_set *set)
{
    const char **names = plot->names[SPACE_ORIGINAL];
    for (unsigned *k = &plot->depth[SPACE_ORIGINAL]; *k < set_rank(set); ++*k) {
        const char *own = isl_set_get_dim_name(set, isl_dim_set, *k);
        g_autoptr(GString) name = g_string_new(own);
        if (!own)
            g_string_printf(name, "i%u", *k);
        while (g_strv_contains(names, name->str))
            g_string_append_c(name, '\'');
        names[*k] = g_intern_string(name->str);
    }
}

static GArray *parameters_for(isl_union_set *sets, const PlotRequest *request)
{
    g_autoptr(isl_space) space = isl_union_set_get_space(sets);
    GArray *parameters = settings_new();
    for (unsigned k = 0; k < count_of(isl_space_dim(space, isl_dim_param)); k++) {
        const char *name = g_intern_string(isl_space_get_dim_name(space, isl_dim_param, k));
        const Setting *given = settings_find(request->parameters, name);
        settings_put(parameters, name, given ? given->value : request->size);
    }
    return parameters;
}

static bool add_set(Collector *collector, isl_set *set, GError **error)
{
    Plot *plot = collector->plot;
    const Tuple *tuple = collector->tuples[0] = tuple_of(isl_set_get_space(set));
    if (tuple->rank > PLOT_DEPTH)
        return fail(error, "a plot takes at most %d dimensions", PLOT_DEPTH);
    if (fails(isl_set_is_bounded(set)))
        return fail(error, "%s[...] has no end of points; show a corner with `plot window 6`",
                    tuple->name);
    g_ptr_array_add(plot->statements, (gpointer)(*tuple->name ? tuple->name : "[ ]"));
    name_coordinates(plot, set);
    return isl_set_foreach_point(set, add_point, collector) == isl_stat_ok ||
           fail(error,
                "a plot shows at most %d points, with coordinates of 64 bits; choose smaller "
                "values, or show a corner with `plot window 6`",
                MOST_PLOT_POINTS);
}

static bool add_pairs(Collector *collector, isl_union_map *relation, isl_union_set *shown,
                      GError **error)
{
    const Plot *plot = collector->plot;
    for (guint k = 0; k < plot->points->len; k++)
        g_hash_table_insert(collector->by_name, plot_point(plot, k)->name, GUINT_TO_POINTER(k + 1));
    g_autoptr(isl_union_map) among = isl_union_map_intersect_range(
        isl_union_map_intersect_domain(copy(relation), copy(shown)), copy(shown));
    g_autoptr(GPtrArray) maps = maps_in_order(among, isl_dim_in);
    FOR_EACH (isl_map, map, maps) {
        collector->tuples[0] = tuple_of(isl_space_domain(isl_map_get_space(map)));
        collector->tuples[1] = tuple_of(isl_space_range(isl_map_get_space(map)));
        g_autoptr(isl_set) pairs =
            isl_set_project_out_all_params(set_at(isl_map_wrap(copy(map)), plot->parameters));
        if (isl_set_foreach_point(pairs, add_pair, collector) != isl_stat_ok)
            return fail(error, "a plot shows at most %d pairs; choose smaller values", MOST_PAIRS);
    }
    return true;
}

Plot *plot_of_relation(isl_union_set *sets, isl_union_map *relation, const PlotRequest *request,
                       GError **error)
{
    g_autoptr(isl_union_set) all =
        isl_union_set_union(isl_union_set_union(isl_union_map_domain(copy(relation)), copy(sets)),
                            isl_union_map_range(copy(relation)));
    g_autoptr(GArray) parameters = parameters_for(all, request);
    g_autoptr(Plot) plot = plot_empty(parameters, request);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(isl_union_set) shown = no_instances(isl_union_map_get_ctx(relation));
    g_autoptr(GPtrArray) parts = sets_in_order(all);
    Collector collector = {.plot = plot, .by_name = by_name};
    plot->size = request->size;
    FOR_EACH (isl_set, part, parts) {
        g_autoptr(isl_set) set = isl_set_project_out_all_params(set_at(copy(part), parameters));
        if (request->window)
            set = domain_corner(set, request->window);
        if (!set)
            return fail_isl(error, isl_union_map_get_ctx(relation), "isl cannot list these points");
        if (!add_set(&collector, set, error))
            return NULL;
        shown = isl_union_set_add_set(shown, copy(set));
    }
    g_array_sort(plot->points, in_dictionary_order);
    return add_pairs(&collector, relation, shown, error) ? g_steal_pointer(&plot) : NULL;
}
