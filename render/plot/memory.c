/* What a plot's points touch. The cache is fully associative and evicts the line that was used
 * longest ago; each row of an array starts a line. */
#include "render/plot/memory.h"

enum { WIDEST_GRID = 16 };

/* The cache line that an element is in, as the key of a pointer table. */
static gpointer line_of(const Plot *plot, unsigned array, const long *at)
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
            gpointer line = line_of(plot, touch->array, touch->at);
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

/* The set of the lines that are in the cache once a point has run. */
static GHashTable *cached_lines(const Plot *plot, const Point *point)
{
    GHashTable *lines = pointer_table(NULL);
    for (guint k = point->first_touch + point->touch_count;
         k-- > 0 && g_hash_table_size(lines) < plot->cache_lines;) {
        const PlotTouch *touch = &g_array_index(plot->touches, PlotTouch, k);
        g_hash_table_add(lines, line_of(plot, touch->array, touch->at));
    }
    return lines;
}

static ElementState state_of(const Plot *plot, const Point *point, const PlotTouch *element,
                             GHashTable *cached)
{
    bool is_touched = false;
    bool writes = false;
    bool misses = false;
    for (guint k = 0; k < point->touch_count; k++) {
        const PlotTouch *touch = plot_touch(plot, point, k);
        if (touch->array == element->array &&
            memcmp(touch->at, element->at, sizeof touch->at) == 0) {
            is_touched = true;
            writes |= touch->writes;
            misses |= touch->misses;
        }
    }
    if (is_touched)
        return (misses ? ELEMENT_READ_MISS : ELEMENT_READ_HIT) + writes;
    return g_hash_table_contains(cached, line_of(plot, element->array, element->at))
               ? ELEMENT_CACHED
               : ELEMENT_ABSENT;
}

static ArrayGrid grid_around(const Plot *plot, const Point *point, const PlotTouch *centre,
                             long height)
{
    const PlotArray *array = &g_array_index(plot->arrays, PlotArray, centre->array);
    g_autoptr(GString) title = g_string_new(array->name);
    for (unsigned k = 0; k + 2 < array->rank; k++)
        g_string_append_printf(title, "[%ld]", centre->at[k]);
    ArrayGrid grid = {printable(title->str), {0, 0}, {1, 1}, NULL};
    for (int axis = array->rank < 2; axis < 2; axis++) {
        const int k = (int)array->rank - 2 + axis;
        const double extent = (double)array->high[k] - (double)array->low[k] + 1;
        const long count =
            (long)MIN(extent, (double)(axis ? WIDEST_GRID : MIN(height, WIDEST_GRID)));
        grid.count[axis] = count;
        grid.start[axis] =
            CLAMP(centre->at[k] - count / 2, array->low[k], array->high[k] - count + 1);
    }
    g_autoptr(GHashTable) cached = cached_lines(plot, point);
    PlotTouch element = *centre;
    grid.states = g_new(ElementState, grid.count[0] * grid.count[1]);
    for (long k = 0; k < grid.count[0] * grid.count[1]; k++) {
        if (array->rank > 1)
            element.at[array->rank - 2] = grid.start[0] + k / grid.count[1];
        element.at[array->rank - 1] = grid.start[1] + k % grid.count[1];
        grid.states[k] = state_of(plot, point, &element, cached);
    }
    return grid;
}

/* The point's last touch of the array, which is its write if it has one. */
static const PlotTouch *touch_of(const Plot *plot, const Point *point, unsigned array)
{
    for (guint k = point->touch_count; k-- > 0;)
        if (plot_touch(plot, point, k)->array == array)
            return plot_touch(plot, point, k);
    return NULL;
}

static void grid_clear(gpointer data)
{
    g_free(((ArrayGrid *)data)->title);
    g_free(((ArrayGrid *)data)->states);
}

GArray *array_grids(const Plot *plot, const Point *point, long height)
{
    GArray *grids = array_of(sizeof(ArrayGrid), grid_clear);
    for (guint array = 0; array < plot->arrays->len; array++) {
        const PlotTouch *centre = touch_of(plot, point, array);
        if (centre)
            g_array_append_vals(grids, (ArrayGrid[]){grid_around(plot, point, centre, height)}, 1);
    }
    return grids;
}
