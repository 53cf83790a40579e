/* The two-dimensional cuts through a plot. */
#include "render/plot.h"

static void plane_clear(gpointer data)
{
    Plane *plane = data;
    g_array_unref(plane->members);
    g_free(plane->has);
    g_free(plane->caption);
}

static int axis_named(const Plot *plot, Space space, const char *name)
{
    for (unsigned k = 0; name && k < plot->depth[space]; k++)
        if (same_text(plot->names[space][k], name))
            return (int)k;
    return -1;
}

bool plot_has_axis(const Plot *plot, const char *name)
{
    return axis_named(plot, SPACE_TRANSFORMED, name) >= 0 ||
           axis_named(plot, SPACE_ORIGINAL, name) >= 0;
}

long plane_coordinate(const Plane *plane, const Point *point, int axis)
{
    return plane->axes[axis] < 0 ? (long)point->statement
                                 : point->at[plane->space][plane->axes[axis]];
}

/* By default the cursor's loop and the next. The original space takes the iterators of those names.
 */
static void choose_axes(const Plot *plot, const PlotView *view, Plane *plane)
{
    const int depth = (int)plot->depth[plane->space];
    const int last = (int)plot->depth[SPACE_TRANSFORMED] - 2;
    const int first = MAX(MIN((int)plot->first_axis, last), 0);
    for (int axis = 0; axis < 2; axis++) {
        const char *usual = last >= 0 ? plot->names[SPACE_TRANSFORMED][first + axis] : NULL;
        plane->axes[axis] =
            axis_named(plot, plane->space, view->axes[axis] ? view->axes[axis] : usual);
    }
    if (plane->axes[0] < 0 || plane->axes[1] < 0 || plane->axes[0] == plane->axes[1]) {
        plane->axes[0] = MIN(first, depth - 2) < 0 ? -1 : MIN(first, depth - 2);
        plane->axes[1] = plane->axes[0] + 1;
    } else if (plane->space == SPACE_ORIGINAL && !view->axes[0] &&
               plane->axes[0] > plane->axes[1]) {
        const int outer = plane->axes[1];
        plane->axes[1] = plane->axes[0];
        plane->axes[0] = outer;
    }
}

static uint64_t slice_of(const Plot *plot, const Plane *plane, const Point *point)
{
    uint64_t slice = 1;
    for (int k = 0; k < (int)plot->depth[plane->space]; k++)
        slice = k == plane->axes[0] || k == plane->axes[1]
                    ? slice
                    : hash_mix(slice, (uint64_t)point->at[plane->space][k]);
    return slice;
}

/* A point of the plane to show: the one that runs now, or the witness, or the first of the slice.
 */
static const Point *leading_point(const Plot *plot, const PlotView *view, const Plane *plane,
                                  guint *number, guint *count)
{
    g_autoptr(GHashTable) numbers = pointer_table(NULL);
    g_autoptr(GPtrArray) firsts = g_ptr_array_new();
    const Point *leader = view->step >= 0 ? plot_point(plot, (size_t)view->step) : NULL;
    FOR_ITEMS (const Point, point, plot->points) {
        gpointer slice = hash_key(slice_of(plot, plane, point));
        if (!g_hash_table_contains(numbers, slice)) {
            g_hash_table_insert(numbers, slice, GUINT_TO_POINTER(firsts->len));
            g_ptr_array_add(firsts, (gpointer)point);
        }
        leader = !leader && point->is_witness && view->slice == 0 ? point : leader;
    }
    *count = firsts->len;
    leader = leader ? leader : firsts->pdata[(view->slice % (long)*count + *count) % *count];
    *number =
        GPOINTER_TO_UINT(g_hash_table_lookup(numbers, hash_key(slice_of(plot, plane, leader))));
    return leader;
}

static Plane plane_of(const Plot *plot, const PlotView *view, Space space, const Point **shown)
{
    Plane plane = {.space = space,
                   .members = array_of(sizeof(guint), NULL),
                   .has = g_new0(bool, plot->points->len + 1)};
    GString *caption = g_string_new(space == SPACE_ORIGINAL ? "original" : "transformed");
    choose_axes(plot, view, &plane);
    guint number = 0;
    guint count = 0;
    const Point *leader = *shown              ? *shown
                          : plot->points->len ? leading_point(plot, view, &plane, &number, &count)
                                              : NULL;
    for (guint k = 0; k < plot->points->len; k++) {
        const Point *point = plot_point(plot, k);
        for (int axis = 0; axis < 2; axis++) {
            plane.low[axis] =
                MIN(k ? plane.low[axis] : LONG_MAX, plane_coordinate(&plane, point, axis));
            plane.high[axis] =
                MAX(k ? plane.high[axis] : LONG_MIN, plane_coordinate(&plane, point, axis));
        }
        if ((plane.has[k] = slice_of(plot, &plane, point) == slice_of(plot, &plane, leader)))
            g_array_append_val(plane.members, k);
    }
    for (int k = 0; leader && k < (int)plot->depth[space]; k++)
        if (k != plane.axes[0] && k != plane.axes[1])
            g_string_append_printf(caption, " %s=%ld", plot->names[space][k], leader->at[space][k]);
    if (count > 1)
        g_string_append_printf(caption, " (%u of %u)", number + 1, count);
    plane.caption = g_string_free(caption, false);
    *shown = leader;
    return plane;
}

GArray *plot_planes(const Plot *plot, const PlotView *view)
{
    GArray *planes = array_of(sizeof(Plane), plane_clear);
    const Point *shown = NULL;
    /* A tree without loops has only its iterators to go by. */
    const Space space = plot->depth[SPACE_TRANSFORMED] ? view->space : SPACE_ORIGINAL;
    g_array_append_vals(
        planes,
        (Plane[]){plane_of(plot, view, space == SPACE_ORIGINAL ? SPACE_ORIGINAL : SPACE_TRANSFORMED,
                           &shown)},
        1);
    if (space == SPACE_BOTH)
        g_array_prepend_vals(planes, (Plane[]){plane_of(plot, view, SPACE_ORIGINAL, &shown)}, 1);
    return planes;
}

bool plot_has_fronts(const Plot *plot)
{
    FOR_ITEMS (const Point, point, plot->points)
        if (point->front > 0)
            return true;
    return false;
}
