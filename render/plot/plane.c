/* Chooses the axes and the slices that a view shows. */
#include "render/plot/plane.h"

/* Gaps up to this are shown as gaps, so that `scale` can be seen. */
enum { WIDEST_GAP = 4 };
enum { MOST_SLICES = 24, LONGEST_AXIS_NAME = 9, MOST_MEANINGS = 4 };
#define MOST_CELLS (1L << 40)

static void plane_clear(gpointer data)
{
    Plane *plane = data;
    g_array_unref(plane->members);
    g_free(plane->has);
    g_hash_table_unref(plane->cells);
    g_free(plane->caption);
    for (int axis = 0; axis < plane->rank; axis++) {
        g_free(plane->axes[axis].name);
        g_free(plane->axes[axis].meaning);
    }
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
    const unsigned long distance = distance_between(side->low, value_along(plane, point, axis));
    const unsigned long cell =
        side->stride == 1 ? distance : distance / (unsigned long)side->stride;
    return (long)MIN(cell, MOST_CELLS);
}

/* Of the cell that is `steps` along one axis from the point's. */
static gpointer cell_key(const Plane *plane, const Point *point, int axis, long steps)
{
    uint64_t hash = 1;
    for (int k = 0; k < plane->rank; k++)
        hash = hash_mix(hash, (uint64_t)(plane_cell(plane, point, k) + (k == axis ? steps : 0)));
    return hash_key(hash);
}

const Point *plane_neighbour(const Plane *plane, const Point *point, int axis, long steps)
{
    return g_hash_table_lookup(plane->cells, cell_key(plane, point, axis, steps));
}

void plane_steps(const Plane *plane, const Arrow *arrow, long steps[3])
{
    steps[2] = 0;
    for (int axis = 0; axis < plane->rank; axis++)
        steps[axis] = plane_cell(plane, plot_point(plane->plot, arrow->sink), axis) -
                      plane_cell(plane, plot_point(plane->plot, arrow->source), axis);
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

/* The named loop, or else the nearest that is no axis yet. Without one the plane stays flat. */
static void choose_depth(Plane *plane, const PlotView *view)
{
    const int down = plane->axes[0].coordinate;
    const int across = plane->axes[1].coordinate;
    const int first = MAX(down, across) >= PLOT_DEPTH ? PLOT_DEPTH : 0;
    int depth = coordinate_named(plane, view->axes[2]);
    if (depth == down || depth == across)
        depth = -1;
    for (int k = first; depth < 0 && k < first + PLOT_DEPTH; k++) {
        const int inner = MAX(down, across) + 1 + k - first;
        const int outer = MAX(down, across) - 1 - (k - first);
        if (inner < first + PLOT_DEPTH && plane->plot->names[plane->space][inner])
            depth = inner;
        else if (outer >= first && outer != MIN(down, across))
            depth = outer;
    }
    plane->axes[2].coordinate = depth;
    plane->rank = depth >= 0 && down >= 0 ? 3 : 2;
}

/* What the statements' loops along an axis count, such as "t + i" or "i for A, i + 1 for B". */
static char *measure_text(const Plot *plot, int coordinate, bool *is_uniform)
{
    g_autoptr(GString) list = g_string_new("");
    const char *first = NULL;
    unsigned count = 0;
    *is_uniform = true;
    FOR_ITEMS (const PlotLoop, loop, plot->loops) {
        if (loop->coordinate != coordinate)
            continue;
        first = first ? first : loop->value;
        *is_uniform &= same_text(first, loop->value);
        if (++count <= MOST_MEANINGS)
            g_string_append_printf(list, "%s%s for %s", list->len ? ", " : "", loop->value,
                                   (const char *)plot->statements->pdata[loop->statement]);
    }
    if (*is_uniform)
        return g_strdup(first);
    return g_strconcat(list->str, count > MOST_MEANINGS ? ", …" : "", NULL);
}

static void name_axis(const Plane *plane, Axis *side, const char *loop)
{
    const bool is_loop = loop && plane->space == SPACE_TRANSFORMED;
    bool is_uniform = true;
    g_autofree char *measure =
        is_loop ? measure_text(plane->plot, side->coordinate, &is_uniform) : NULL;
    g_autoptr(GString) name = g_string_new(measure ? measure : loop);
    g_string_replace(name, " * ", "", 0);
    g_string_replace(name, " ", "", 0);
    if (measure && !same_text(measure, loop) && (!is_uniform || name->len > LONGEST_AXIS_NAME)) {
        side->meaning = g_strdup_printf("%s%s %s", loop, is_uniform ? " =" : ":", measure);
        g_string_assign(name, loop);
    }
    side->name = g_strconcat(
        name->str, is_loop && plane->plot->is_parallel[side->coordinate] ? "∥" : "", NULL);
}

static unsigned long common_stride(unsigned long first, unsigned long second)
{
    return second ? common_stride(second, first % second) : first;
}

/* An axis spans the points of all planes, so that it stays put from one to the next. */
static void measure_axis(Plane *plane, int axis)
{
    const Plot *plot = plane->plot;
    Axis *side = &plane->axes[axis];
    const char *name = side->coordinate < 0 ? NULL : plot->names[plane->space][side->coordinate];
    name_axis(plane, side, name);
    side->low = LONG_MAX;
    unsigned long stride = 0;
    FOR_ITEMS (const Point, point, plot->points)
        side->low = MIN(side->low, value_along(plane, point, axis));
    FOR_ITEMS (const Point, point, plot->points)
        stride =
            common_stride(distance_between(side->low, value_along(plane, point, axis)), stride);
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
           coordinate != across && (plane->rank < 3 || coordinate != plane->axes[2].coordinate) &&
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

/* Each slice, in the order in which they start. `numbers` gets their keys. */
static GArray *slices_of(const Plane *plane, GHashTable *numbers)
{
    GArray *slices = array_of(sizeof(Slice), NULL);
    FOR_ITEMS (const Point, point, plane->plot->points) {
        const unsigned number = number_in(numbers, slice_of(plane, point));
        g_array_set_size(slices, g_hash_table_size(numbers));
        Slice *slice = &g_array_index(slices, Slice, number - 1);
        if (slice->count++ == 0 || point->has[plane->space] > slice->deepest->has[plane->space])
            slice->deepest = point;
    }
    return slices;
}

/* The number of the slice that the view asks for. Left to itself, it takes the one with the picked
 * point, or one that shows what is wrong, or else the fullest. */
static unsigned chosen_slice(const Plane *plane, const GArray *slices, GHashTable *numbers)
{
    const Sight *sight = plane->sight;
    if (!sight->current && sight->view->slice)
        return (unsigned)CLAMP(sight->view->slice, 1, (long)slices->len);
    const Point *leader = sight->current ? sight->current : sight->picked;
    leader = leader ? leader : most_telling(plane->plot);
    if (leader)
        return number_in(numbers, slice_of(plane, leader));
    guint fullest = 0;
    for (guint k = 0; sight->view->layout != LAYOUT_SLICES && k < slices->len; k++)
        if (g_array_index(slices, Slice, k).count > g_array_index(slices, Slice, fullest).count)
            fullest = k;
    return fullest + 1;
}

/* The points that are in the leader's slice of `cut`. */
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
        const Point *owner = plane_neighbour(plane, point, 0, 0);
        if (!owner || (point->tile && !owner->tile))
            g_hash_table_insert(plane->cells, cell_key(plane, point, 0, 0), point);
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

/* Each tile that has no colour yet avoids those of its neighbours. */
static void colour_tiles(const Plane *plane, bool *is_coloured)
{
    uint8_t *colours = plane->sight->colours;
    g_autoptr(GPtrArray) tiled = g_ptr_array_new();
    FOR_ITEMS (const guint, member, plane->members)
        if (!is_coloured[plot_point(plane->plot, *member)->tile])
            g_ptr_array_add(tiled, plot_point(plane->plot, *member));
    g_ptr_array_sort(tiled, by_tile);
    unsigned done = 0;
    for (unsigned tile = 1; tile <= plane->plot->tile_count; tile++)
        done += is_coloured[tile];
    for (guint k = 0, taken = 0; k < tiled->len; k++) {
        const Point *point = tiled->pdata[k];
        for (int side = 0; side < 2 * plane->rank; side++) {
            const Point *other = plane_neighbour(plane, point, side / 2, side % 2 ? 1 : -1);
            if (other && other->tile && is_coloured[other->tile])
                taken |= 1U << colours[other->tile];
        }
        if (k + 1 == tiled->len || ((const Point *)tiled->pdata[k + 1])->tile != point->tile) {
            colours[point->tile] = free_colour(taken, done++ % PALETTE_SIZE);
            is_coloured[point->tile] = true;
            taken = 0;
        }
    }
}

static const char *space_name(const Plane *plane)
{
    if (plane->plot->title)
        return plane->plot->title;
    if (plane->space == SPACE_ORIGINAL)
        return "original";
    return plane->plot->is_edited ? "transformed" : "as loaded";
}

/* With a leader, it says which slice this is. Slices side by side need no more than that. */
static char *caption_of(const Plane *plane, const Point *leader)
{
    const Sight *sight = plane->sight;
    const bool is_one_of_many = leader && sight->view->layout == LAYOUT_SLICES && sight->slices > 1;
    GString *out = g_string_new(is_one_of_many ? "" : space_name(plane));
    for (int k = 0; leader && k < PLOT_COORDINATES; k++) {
        if (!is_fixed(plane, k) || !(leader->has[plane->space] >> k & 1))
            continue;
        Axis fixed = {.coordinate = k};
        name_axis(plane, &fixed, plane->plot->names[plane->space][k]);
        g_string_append_printf(out, "%s%s=%ld", out->len ? " " : "", fixed.name,
                               leader->at[plane->space][k]);
        g_free(fixed.name);
        g_free(fixed.meaning);
    }
    g_string_replace(out, "∥", "", 0);
    if (leader && sight->slices > 1 && !is_one_of_many)
        g_string_append_printf(out, " (%u of %u)", plane->slice, sight->slices);
    return g_string_free(out, false);
}

/* A plane that has its axes, and no points yet. */
static Plane plane_in(Sight *sight, Space space)
{
    Plane plane = {.plot = sight->plot,
                   .sight = sight,
                   .space = space,
                   .rank = 2,
                   .members = array_of(sizeof(guint), NULL),
                   .cells = pointer_table(NULL),
                   .has = g_new0(bool, sight->plot->points->len + 1)};
    choose_axes(&plane, sight->view);
    if (sight->view->layout == LAYOUT_SOLID)
        choose_depth(&plane, sight->view);
    for (int axis = 0; axis < plane.rank; axis++)
        measure_axis(&plane, axis);
    return plane;
}

/* Adds the planes of one slice of `cut`. An empty plot has no leader. */
static void add_slice(Sight *sight, const Plane *cut, unsigned number, const Point *leader,
                      bool *is_coloured)
{
    for (unsigned k = 0; k < sight->spaces; k++) {
        const bool is_main = k + 1 == sight->spaces;
        Plane plane = plane_in(sight, is_main ? cut->space : SPACE_ORIGINAL);
        plane.slice = number;
        if (leader)
            gather_members(&plane, cut, leader);
        if (is_main)
            colour_tiles(&plane, is_coloured);
        plane.caption = caption_of(&plane, is_main ? leader : NULL);
        g_array_append_val(sight->planes, plane);
    }
}

static void add_planes(Sight *sight)
{
    const Plot *plot = sight->plot;
    /* A tree without loops has only its iterators to go by. */
    const Space space = plot->depth[SPACE_TRANSFORMED] ? sight->view->space : SPACE_ORIGINAL;
    sight->spaces = space == SPACE_BOTH ? 2 : 1;
    Plane cut = plane_in(sight, space == SPACE_BOTH ? SPACE_TRANSFORMED : space);
    g_autoptr(GHashTable) numbers = pointer_table(NULL);
    g_autoptr(GArray) slices = slices_of(&cut, numbers);
    g_autofree bool *is_coloured = g_new0(bool, plot->tile_count + 1);
    is_coloured[0] = true;
    sight->slices = slices->len;
    sight->slice = slices->len ? chosen_slice(&cut, slices, numbers) : 0;
    const unsigned count =
        sight->view->layout == LAYOUT_SLICES ? MIN(slices->len, MOST_SLICES) : MIN(slices->len, 1);
    const unsigned first = MIN(sight->slice, slices->len + 1 - count);
    for (unsigned k = first; k < first + count; k++)
        add_slice(sight, &cut, k, g_array_index(slices, Slice, k - 1).deepest, is_coloured);
    if (count == 0)
        add_slice(sight, &cut, 0, NULL, is_coloured);
    plane_clear(&cut);
}

Sight *sight_new(const Plot *plot, const PlotView *view)
{
    Sight *sight = g_new(Sight, 1);
    *sight = (Sight){.plot = plot,
                     .view = view,
                     .planes = array_of(sizeof(Plane), plane_clear),
                     .current = plot_current(plot, view),
                     .picked = view->picked ? plot_point_named(plot, view->picked) : NULL,
                     .roles = g_new0(Role, plot->points->len + 1),
                     .fates = g_new0(Fate, plot->arrows->len + 1),
                     .colours = g_new0(uint8_t, plot->tile_count + 1)};
    FOR_ITEMS (const Arrow, arrow, plot->arrows)
        if (sight->picked && sight_wants(sight, arrow)) {
            sight->roles[arrow->source] = ROLE_SOURCE;
            sight->roles[arrow->sink] = ROLE_SINK;
        }
    if (sight->picked)
        sight->roles[sight->picked - plot_point(plot, 0)] = ROLE_PICKED;
    sight_reset_fates(sight);
    add_planes(sight);
    return sight;
}

void sight_free(Sight *sight)
{
    g_array_unref(sight->planes);
    g_free(sight->roles);
    g_free(sight->fates);
    g_free(sight->colours);
    g_free(sight);
}
