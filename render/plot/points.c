/* A plot's points, wherever they come from. */
#include "render/plot/plot.h"

static void point_clear(gpointer data)
{
    g_free(((Point *)data)->name);
    g_free(((Point *)data)->runner);
}

static void loop_clear(gpointer data)
{
    g_free(((PlotLoop *)data)->value);
    g_free(((PlotLoop *)data)->target);
}

Plot *plot_empty(GArray *parameters, const PlotRequest *request)
{
    Plot *plot = g_new(Plot, 1);
    *plot = (Plot){.parameters = g_array_ref(parameters),
                   .statements = g_ptr_array_new(),
                   .points = array_of(sizeof(Point), point_clear),
                   .arrows = array_of(sizeof(Arrow), NULL),
                   .touches = array_of(sizeof(PlotTouch), NULL),
                   .arrays = array_of(sizeof(PlotArray), NULL),
                   .loops = array_of(sizeof(PlotLoop), loop_clear),
                   .cache_lines = request->cache_lines,
                   .line_length = request->line_length,
                   .window = request->window};
    return plot;
}

void plot_free(Plot *plot)
{
    if (!plot)
        return;
    g_array_unref(plot->parameters);
    g_ptr_array_unref(plot->statements);
    g_array_unref(plot->points);
    g_array_unref(plot->arrows);
    g_array_unref(plot->touches);
    g_array_unref(plot->arrays);
    g_array_unref(plot->loops);
    g_free(plot->title);
    g_free(plot->remark);
    g_free(plot);
}

unsigned number_in(GHashTable *numbers, gpointer key)
{
    if (!g_hash_table_contains(numbers, key))
        g_hash_table_insert(numbers, key, GUINT_TO_POINTER(g_hash_table_size(numbers) + 1));
    return GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
}

isl_set *domain_corner(isl_set *instances, long width)
{
    g_autoptr(isl_point) first =
        fails(isl_set_is_empty(instances)) ? smallest_point(instances) : NULL;
    for (unsigned k = 0; first && k < set_rank(instances); k++) {
        isl_val *centre = isl_point_get_coordinate_val(first, isl_dim_set, (int)k);
        instances = isl_set_lower_bound_val(instances, isl_dim_set, k,
                                            isl_val_sub_ui(copy(centre), (unsigned long)width - 1));
        instances = isl_set_upper_bound_val(instances, isl_dim_set, k,
                                            isl_val_add_ui(centre, (unsigned long)width - 1));
    }
    return instances;
}

const PlotLoop *plot_loop(const Plot *plot, unsigned statement, int coordinate)
{
    FOR_ITEMS (const PlotLoop, loop, plot->loops)
        if (loop->statement == statement && loop->coordinate == coordinate)
            return loop;
    return NULL;
}

static bool is_same_but_for_spaces(const char *first, const char *second)
{
    for (;; first++, second++) {
        first += strspn(first, " ");
        second += strspn(second, " ");
        if (*first != *second || !*first)
            return *first == *second;
    }
}

Point *plot_point_named(const Plot *plot, const char *name)
{
    FOR_ITEMS (Point, point, plot->points)
        if (is_same_but_for_spaces(point->name, name))
            return point;
    return NULL;
}

const Point *plot_current(const Plot *plot, const PlotView *view)
{
    return view->step >= 0 && plot->points->len > 0
               ? plot_point(plot, MIN((size_t)view->step, plot->points->len - 1))
               : NULL;
}

static bool conflict(const Plot *plot, const Point *source, const Point *sink)
{
    for (guint k = 0; k < source->touch_count * sink->touch_count; k++) {
        const PlotTouch *first = plot_touch(plot, source, k / sink->touch_count);
        const PlotTouch *second = plot_touch(plot, sink, k % sink->touch_count);
        if (first->array == second->array && (first->writes || second->writes) &&
            memcmp(first->at, second->at, sizeof first->at) == 0)
            return true;
    }
    FOR_ITEMS (const Arrow, arrow, plot->arrows)
        if (plot_point(plot, arrow->source) == source && plot_point(plot, arrow->sink) == sink)
            return true;
    return false;
}

bool plot_mark_witness(const Plot *plot, const Witness *witness)
{
    Point *source = plot_point_named(plot, witness->source);
    Point *sink = witness->sink ? plot_point_named(plot, witness->sink) : source;
    if (!source || !sink)
        return false;
    bool is_there = true;
    FOR_ITEMS (const Setting, setting, witness->parameters) {
        const Setting *own = settings_find(plot->parameters, setting->name);
        is_there &= own && own->value == setting->value;
    }
    source->is_witness = sink->is_witness =
        is_there || (witness->sink && conflict(plot, source, sink));
    return source->is_witness;
}
