/* The two-dimensional cuts through a plot. */
#include "render/plot/plot.h"

/* Gaps up to this are shown as gaps, so that `scale` can be seen. */
enum { WIDEST_GAP = 4 };
#define MOST_CELLS (1L << 40)

static void plane_clear(gpointer data)
{
    Plane *plane = data;
    g_array_unref(plane->members);
    g_free(plane->has);
    g_hash_table_unref(plane->cells);
    g_free(plane->colours);
    g_free(plane->caption);
    g_free(plane->axes[0].name);
    g_free(plane->axes[1].name);
}

const Point *plot_current(const Plot *plot, const PlotView *view)
{
    return view->step >= 0 && plot->points->len > 0
               ? plot_point(plot, MIN((size_t)view->step, plot->points->len - 1))
               : NULL;
}

Mark point_label(const Plot *plot, const PlotView *view, const Point *point)
{
    Mark mark = {"-"};
    const char *key = view->labels == LABELS_GROUP ? "group (" : "invocation (";
    const char *found = point->runner ? strstr(point->runner, key) : NULL;
    if (view->labels == LABELS_ORDER) {
        g_snprintf(mark.text, sizeof mark.text, "%td", point - plot_point(plot, 0) + 1);
    } else if (found) {
        g_autoptr(GString) numbers = g_string_new(found + strlen(key));
        g_string_truncate(numbers, strcspn(numbers->str, ")"));
        g_string_replace(numbers, " ", "", 0);
        g_strlcpy(mark.text, numbers->str, sizeof mark.text);
    }
    return mark;
}

const char *labels_meaning(Labels labels)
{
    static const char *const meanings[] = {"", "numbers: the order", "numbers: work groups",
                                           "numbers: invocations in their groups"};
    return meanings[labels];
}

long widest_point_label(const Plot *plot, const PlotView *view)
{
    size_t widest = 1;
    FOR_ITEMS (const Point, point, plot->points)
        widest = MAX(widest, strlen(point_label(plot, view, point).text));
    return (long)widest;
}

GPtrArray *plot_axis_names(const Plot *plot, Space space)
{
    GPtrArray *names = g_ptr_array_new();
    for (int k = 0; k < PLOT_COORDINATES; k++)
        if (plot->names[space][k])
            g_ptr_array_add(names, (gpointer)plot->names[space][k]);
    return names;
}

static int coordinate_named(const Plane *plane, const char *name)
{
    for (int k = 0; name && k < PLOT_COORDINATES; k++)
        if (same_text(plane->plot->names[plane->space][k], name))
            return k;
    return -1;
}

static long value_along(const Plane *plane, const Point *point, int axis)
{
    const int coordinate = plane->axes[axis].coordinate;
    return coordinate < 0 ? (long)point->statement : point->at[plane->space][coordinate];
}

static unsigned long distance_between(long low, long high)
{
    return (unsigned long)high - (unsigned long)low;
}

long plane_cell(const Plane *plane, const Point *point, int axis)
{
    const Axis *side = &plane->axes[axis];
    return (long)MIN(distance_between(side->low, value_along(plane, point, axis)) /
                         (unsigned long)side->stride,
                     MOST_CELLS);
}

static gpointer cell_key(const Plane *plane, const Point *point, long down, long across)
{
    return hash_key(hash_mix(hash_mix(1, (uint64_t)(plane_cell(plane, point, 0) + down)),
                             (uint64_t)(plane_cell(plane, point, 1) + across)));
}

const Point *plane_neighbour(const Plane *plane, const Point *point, int side)
{
    const long way = side & 2 ? 1 : -1;
    return g_hash_table_lookup(plane->cells,
                               cell_key(plane, point, side & 1 ? 0 : way, side & 1 ? way : 0));
}

bool plane_owns_cell(const Plane *plane, const Point *point)
{
    return g_hash_table_lookup(plane->cells, cell_key(plane, point, 0, 0)) == point;
}

bool plane_steps(const Plane *plane, const Arrow *arrow, long steps[2])
{
    if (!plane->has[arrow->source] || !plane->has[arrow->sink])
        return false;
    for (int axis = 0; axis < 2; axis++)
        steps[axis] = plane_cell(plane, plot_point(plane->plot, arrow->sink), axis) -
                      plane_cell(plane, plot_point(plane->plot, arrow->source), axis);
    return steps[0] || steps[1];
}

char *plane_label(const Plane *plane, int axis, long cell)
{
    const Axis *side = &plane->axes[axis];
    const long value = (long)((unsigned long)side->low + (unsigned long)cell * side->stride);
    if (side->coordinate < 0)
        return printable(plane->plot->statements->pdata[value]);
    return *side->name ? g_strdup_printf("%ld", value) : g_strdup("");
}

char *plane_longest_label(const Plane *plane, int axis)
{
    const Axis *side = &plane->axes[axis];
    char *longest = g_strdup("");
    /* The longest number is at one of the ends. */
    for (long cell = 0; cell < side->count;
         cell += side->coordinate < 0 ? 1 : MAX(side->count - 1, 1)) {
        g_autofree char *label = plane_label(plane, axis, cell);
        if (strlen(label) > strlen(longest)) {
            g_free(longest);
            longest = g_steal_pointer(&label);
        }
    }
    return longest;
}

/* The named loops, or else the cursor's and the next. The original space takes the iterators of
 * those names, in their own order. */
static void choose_axes(Plane *plane, const PlotView *view)
{
    const Plot *plot = plane->plot;
    const int first = MAX(MIN((int)plot->first_axis, (int)plot->depth[SPACE_TRANSFORMED] - 2), 0);
    int down = coordinate_named(plane, view->axes[0]);
    int across = coordinate_named(plane, view->axes[1]);
    if (down < 0 || across < 0) {
        const int outer = coordinate_named(plane, plot->names[SPACE_TRANSFORMED][first]);
        const int inner = coordinate_named(plane, plot->names[SPACE_TRANSFORMED][first + 1]);
        down = MIN(outer, inner);
        across = MAX(outer, inner);
    }
    if (down < 0 || down == across) {
        down = MAX(MIN(first, (int)plot->depth[plane->space] - 2), -1);
        across = down + 1;
    }
    plane->axes[0].coordinate = down;
    plane->axes[1].coordinate = across;
}

static unsigned long common_divisor(unsigned long first, unsigned long second)
{
    return second ? common_divisor(second, first % second) : first;
}

/* An axis spans the points of all planes, so that it stays put from one to the next. */
static void measure_axis(Plane *plane, int axis)
{
    const Plot *plot = plane->plot;
    Axis *side = &plane->axes[axis];
    const char *name = side->coordinate < 0 ? NULL : plot->names[plane->space][side->coordinate];
    const bool is_parallel =
        name && plane->space == SPACE_TRANSFORMED && plot->is_parallel[side->coordinate];
    side->name = g_strconcat(name ? name : "", is_parallel ? "∥" : "", NULL);
    side->low = LONG_MAX;
    unsigned long stride = 0;
    FOR_ITEMS (const Point, point, plot->points)
        side->low = MIN(side->low, value_along(plane, point, axis));
    FOR_ITEMS (const Point, point, plot->points)
        stride =
            common_divisor(distance_between(side->low, value_along(plane, point, axis)), stride);
    side->stride = name && stride > (side->coordinate < PLOT_DEPTH ? WIDEST_GAP : 0)
                       ? (long)MIN(stride, LONG_MAX)
                       : 1;
    FOR_ITEMS (const Point, point, plot->points)
        side->count = MAX(side->count, plane_cell(plane, point, axis) + 1);
}

/* Whether a coordinate is fixed throughout the plane. Along tile loops a cell is a whole tile. */
static bool is_fixed(const Plane *plane, int coordinate)
{
    const int down = plane->axes[0].coordinate;
    const int across = plane->axes[1].coordinate;
    const bool of_tiles = MAX(down, across) >= PLOT_DEPTH;
    return plane->plot->names[plane->space][coordinate] && coordinate != down &&
           coordinate != across &&
           (coordinate < PLOT_DEPTH ? !of_tiles : of_tiles || plane->plot->tiles_overlap);
}

static gpointer slice_of(const Plane *plane, const Point *point)
{
    uint64_t slice = 1;
    for (int k = 0; k < PLOT_COORDINATES; k++)
        if (is_fixed(plane, k))
            slice = hash_mix(slice, (uint64_t)point->at[plane->space][k]);
    return hash_key(slice);
}

/* The witness, or else a point that runs too early, or NULL. */
static const Point *most_telling(const Plot *plot)
{
    const Point *broken = NULL;
    FOR_ITEMS (const Point, point, plot->points) {
        if (point->is_witness)
            return point;
        broken = !broken && point->is_broken ? point : broken;
    }
    return broken;
}

typedef struct {
    const Point *deepest; /* The first of its points with the most coordinates. */
    size_t count;
} Slice;

/* Numbers the slices, and gives a point of the one that the view asks for. Left to itself, it takes
 * one that shows what is wrong, or else the fullest. */
static const Point *choose_slice(Plane *plane, const PlotView *view)
{
    g_autoptr(GHashTable) numbers = pointer_table(NULL);
    g_autoptr(GArray) slices = array_of(sizeof(Slice), NULL);
    FOR_ITEMS (const Point, point, plane->plot->points) {
        const unsigned number = number_in(numbers, slice_of(plane, point));
        g_array_set_size(slices, g_hash_table_size(numbers));
        Slice *slice = &g_array_index(slices, Slice, number - 1);
        if (slice->count++ == 0 || point->has[plane->space] > slice->deepest->has[plane->space])
            slice->deepest = point;
    }
    const Slice *chosen =
        &g_array_index(slices, Slice, CLAMP(view->slice, 1, (long)slices->len) - 1);
    FOR_ITEMS (const Slice, slice, slices)
        chosen = !view->slice && slice->count > chosen->count ? slice : chosen;
    const Point *leader = plot_current(plane->plot, view);
    leader = leader || view->slice ? leader : most_telling(plane->plot);
    plane->slices = slices->len;
    plane->slice = number_in(numbers, slice_of(plane, leader ? leader : chosen->deepest));
    return g_array_index(slices, Slice, plane->slice - 1).deepest;
}

/* The points that are in the leader's slice of `cut`, which may be the plane itself. */
static void gather_members(Plane *plane, const Plane *cut, const Point *leader)
{
    gpointer slice = slice_of(cut, leader);
    long front = -1;
    for (guint k = 0; k < plane->plot->points->len; k++) {
        Point *point = plot_point(plane->plot, k);
        plane->has[k] = slice_of(cut, point) == slice;
        if (!plane->has[k])
            continue;
        g_array_append_val(plane->members, k);
        gpointer cell = cell_key(plane, point, 0, 0);
        const Point *owner = g_hash_table_lookup(plane->cells, cell);
        if (!owner || (point->tile && !owner->tile))
            g_hash_table_insert(plane->cells, cell, point);
        plane->has_fronts |= front >= 0 && point->front >= 0 && point->front != front;
        front = MAX(front, point->front);
    }
}

/* A colour that is not taken, and if possible of a parity that is not, going round from `first`. */
static uint8_t free_colour(unsigned taken, unsigned first)
{
    enum { EVEN = 0x55, ODD = 0xaa };
    const unsigned avoided[] = {(taken & EVEN ? EVEN : 0U) | (taken & ODD ? ODD : 0U), taken};
    for (unsigned k = 0; k < 2 * PALETTE_SIZE; k++)
        if (!(avoided[k / PALETTE_SIZE] >> (first + k) % PALETTE_SIZE & 1))
            return (first + k) % PALETTE_SIZE;
    return first % PALETTE_SIZE;
}

static int by_tile(gconstpointer first, gconstpointer second)
{
    return (int)(*(const Point *const *)first)->tile - (int)(*(const Point *const *)second)->tile;
}

/* Each tile in turn avoids the colours of its earlier neighbours. */
static void colour_tiles(const Plane *plane)
{
    g_autoptr(GPtrArray) tiled = g_ptr_array_new();
    FOR_ITEMS (const guint, member, plane->members)
        if (plot_point(plane->plot, *member)->tile)
            g_ptr_array_add(tiled, plot_point(plane->plot, *member));
    g_ptr_array_sort(tiled, by_tile);
    for (guint k = 0, taken = 0, done = 0; k < tiled->len; k++) {
        const Point *point = tiled->pdata[k];
        for (int side = 0; side < 4; side++) {
            const Point *other = plane_neighbour(plane, point, side);
            if (other && other->tile && other->tile < point->tile)
                taken |= 1U << plane->colours[other->tile];
        }
        if (k + 1 == tiled->len || ((const Point *)tiled->pdata[k + 1])->tile != point->tile) {
            plane->colours[point->tile] = free_colour(taken, done++);
            taken = 0;
        }
    }
}

static char *caption_of(const Plane *plane, const Point *leader)
{
    GString *out = g_string_new(plane->space == SPACE_ORIGINAL ? "original"
                                : plane->plot->is_edited       ? "transformed"
                                                               : "as loaded");
    for (int k = 0; leader && k < PLOT_COORDINATES; k++)
        if (is_fixed(plane, k) && leader->has[plane->space] >> k & 1)
            g_string_append_printf(out, " %s=%ld", plane->plot->names[plane->space][k],
                                   leader->at[plane->space][k]);
    if (plane->slices > 1)
        g_string_append_printf(out, " (%u of %u)", plane->slice, plane->slices);
    return g_string_free(out, false);
}

/* Puts a plane before the others. The first one chooses the `leader`, and with it the points. */
static void add_plane(GArray *planes, const Plot *plot, const PlotView *view, Space space,
                      const Point **leader)
{
    Plane plane = {.plot = plot,
                   .space = space,
                   .members = array_of(sizeof(guint), NULL),
                   .cells = pointer_table(NULL),
                   .colours = g_new0(uint8_t, plot->tile_count + 1),
                   .has = g_new0(bool, plot->points->len + 1)};
    choose_axes(&plane, view);
    measure_axis(&plane, 0);
    measure_axis(&plane, 1);
    if (!*leader && plot->points->len > 0)
        *leader = choose_slice(&plane, view);
    const Plane *first = planes->len ? &g_array_index(planes, Plane, 0) : NULL;
    if (*leader)
        gather_members(&plane, first ? first : &plane, *leader);
    if (first)
        memcpy(plane.colours, first->colours, plot->tile_count + 1);
    else
        colour_tiles(&plane);
    plane.caption = caption_of(&plane, first ? NULL : *leader);
    g_array_prepend_val(planes, plane);
}

GArray *plot_planes(const Plot *plot, const PlotView *view)
{
    GArray *planes = array_of(sizeof(Plane), plane_clear);
    const Point *leader = NULL;
    /* A tree without loops has only its iterators to go by. */
    const Space space = plot->depth[SPACE_TRANSFORMED] ? view->space : SPACE_ORIGINAL;
    if (space != SPACE_ORIGINAL)
        add_plane(planes, plot, view, SPACE_TRANSFORMED, &leader);
    if (space != SPACE_TRANSFORMED)
        add_plane(planes, plot, view, SPACE_ORIGINAL, &leader);
    return planes;
}
