/* What a plot's points touch. The cache is fully associative and evicts the line that was used
 * longest ago; each row of an array starts a line. */
#include "render/plot/plot.h"

gpointer plot_line_of(const Plot *plot, unsigned array, const long *at)
{
    const unsigned rank = g_array_index(plot->arrays, PlotArray, array).rank;
    const long length = plot->line_length;
    uint64_t line = hash_mix(1, array);
    for (unsigned k = 0; k + 1 < rank; k++)
        line = hash_mix(line, (uint64_t)at[k]);
    return hash_key(
        hash_mix(line, (uint64_t)(at[rank - 1] / length - (at[rank - 1] % length < 0))));
}

void plot_simulate_cache(Plot *plot)
{
    g_autoptr(GQueue) lines = g_queue_new();
    g_autoptr(GHashTable) links = pointer_table(NULL);
    unsigned misses = 0;
    FOR_ITEMS (Point, point, plot->points) {
        for (guint k = 0; k < point->touch_count; k++) {
            PlotTouch *touch = plot_touch(plot, point, k);
            gpointer line = plot_line_of(plot, touch->array, touch->at);
            GList *link = g_hash_table_lookup(links, line);
            misses += touch->misses = !link;
            if (link)
                g_queue_delete_link(lines, link);
            g_queue_push_head(lines, line);
            g_hash_table_insert(links, line, lines->head);
            if (lines->length > plot->cache_lines)
                g_hash_table_remove(links, g_queue_pop_tail(lines));
        }
        point->misses = misses;
    }
}

unsigned plot_misses(const Plot *plot)
{
    return plot->points->len ? plot_point(plot, plot->points->len - 1)->misses : 0;
}

GHashTable *plot_cached_lines(const Plot *plot, const Point *point)
{
    GHashTable *lines = pointer_table(NULL);
    for (guint k = point->first_touch + point->touch_count;
         k-- > 0 && g_hash_table_size(lines) < plot->cache_lines;) {
        const PlotTouch *touch = &g_array_index(plot->touches, PlotTouch, k);
        g_hash_table_add(lines, plot_line_of(plot, touch->array, touch->at));
    }
    return lines;
}

static Point *point_named(const Plot *plot, const char *name)
{
    FOR_ITEMS (Point, point, plot->points)
        if (same_text(point->name, name))
            return point;
    return NULL;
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
    Point *source = point_named(plot, witness->source);
    Point *sink = witness->sink ? point_named(plot, witness->sink) : source;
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
