#include "render/plot/sheet.h"

#include <math.h>

enum { CAPTION_HEIGHT = 50, TICK_ROOM = 34, MOST_LANES = 6 };
/* How far a long arrow below a single row bends, for its length. */
#define ARC 0.4

static const Lettering CAPTION = {.size = 20, .is_bold = true};
static const Lettering AXIS_NAME = {.size = 20, .is_italic = true};
static const Lettering TICK = {.size = 15};

Colour palette_colour(long number)
{
    static const Colour colours[PALETTE_SIZE] = {0x0072b2, 0xe69f00, 0x009e73,
                                                 0xcc79a7, 0x7b5cc4, 0xd55e00};
    return colours[number % PALETTE_SIZE];
}

Colour statement_colour(const Plot *plot, unsigned statement)
{
    return plot->statements->len > 1 && plot->tile_count == 0 ? palette_colour(statement) : INK;
}

Pen tile_pen(Colour colour)
{
    return (Pen){.fill = colour, .fading = 0.78};
}

Pen front_pen(Colour colour, double width)
{
    return (Pen){.stroke = colour, .width = width, .fading = 0.7, .kind = "front"};
}

Pen outline_pen(Colour colour)
{
    return (Pen){
        .stroke = colour, .width = 1.5, .fading = 0.55, .is_dashed = true, .kind = "outline"};
}

void draw_shape(const Drawing *drawing, unsigned statement, Spot at, double radius, Colour colour)
{
    static const unsigned corners_of[] = {0, 4, 3, 4, 5};
    const unsigned kind = statement % G_N_ELEMENTS(corners_of);
    Spot corners[5];
    for (unsigned k = 0; k < corners_of[kind]; k++) {
        const double angle = 2 * G_PI * (k + (kind == 1 ? 0.5 : 0)) / corners_of[kind];
        corners[k] =
            (Spot){at.x + 1.25 * radius * sin(angle), at.y - 1.25 * radius * cos(angle), 0};
    }
    if (kind == 0)
        draw_circle(drawing, at, radius, (Pen){.fill = colour});
    else
        draw_polygon(drawing, corners, corners_of[kind], (Pen){.fill = colour});
}

static Spot moved(Spot spot, double right, double down)
{
    return (Spot){spot.x + right, spot.y + down, spot.away};
}

static Spot place_of(const Sheet *sheet, Site site)
{
    const Spot spot = project(&sheet->projection, site);
    return (Spot){sheet->origin.x + spot.x * sheet->pitch, sheet->origin.y + spot.y * sheet->pitch,
                  spot.away};
}

/* Statements that share a cell each have an upright strip of it. */
static unsigned lanes_of(const Sheet *sheet)
{
    const Plane *plane = sheet->plane;
    return plane->axes[0].coordinate < 0 ? 1 : CLAMP(plane->plot->statements->len, 1, MOST_LANES);
}

/* They stand along a slope, so that their arrows along rows and columns stay apart. */
static Spot in_lane(const Sheet *sheet, Spot centre, unsigned statement)
{
    const unsigned lanes = lanes_of(sheet);
    const double offset = ((statement % lanes + 0.5) / lanes - 0.5) * sheet->pitch *
                          (sheet->plane->rank == 3 ? 0.3 : 0.9);
    return moved(centre, offset, 0.8 * offset);
}

Spot sheet_spot(const Sheet *sheet, const Point *point)
{
    return in_lane(sheet, place_of(sheet, site_of(sheet->plane, point)), point->statement);
}

static double radius_of(const Sheet *sheet)
{
    const double part = sheet->plane->sight->view->labels ? 0.25 : 0.14;
    return MAX(sheet->pitch * part * (lanes_of(sheet) > 1 ? 0.68 : 1) *
                   (sheet->plane->rank == 3 ? 0.5 : 1),
               1.5);
}

static double longest_tick(const Plane *plane, int axis)
{
    g_autofree char *label = plane_longest_label(plane, axis);
    return MAX(text_width(label, TICK), TICK.size);
}

/* A line with ticks beside the edge, moved by `shift`. Its name is at the head, or in a
 * projection, where axes meet there, at the middle. */
static void draw_axis(const Sheet *sheet, int axis, Edge edge, Spot shift)
{
    const Axis *side = &sheet->plane->axes[axis];
    const Spot step = sheet->projection.steps[axis];
    const double length = hypot(step.x, step.y);
    if (length < 0.05)
        return;
    const Spot way = {step.x / length, step.y / length, 0};
    const bool is_solid = sheet->plane->rank == 3;
    const double before = is_solid ? 0 : sheet->pitch / 2 + 6;
    const Spot first = moved(place_of(sheet, edge.ends[0]), shift.x, shift.y);
    const Spot last = moved(place_of(sheet, edge.ends[1]), shift.x, shift.y);
    const double after = is_solid ? 6 : before + 20;
    const Spot head = moved(last, way.x * after, way.y * after);
    const Spot middle = {(first.x + last.x) / 2, (first.y + last.y) / 2, 0};
    Spot name = moved(head, 8 * way.x, 6 + 16 * way.y);
    Lettering lettering = AXIS_NAME;
    lettering.alignment = axis == 0 || is_solid ? ALIGN_MIDDLE : ALIGN_START;
    if (is_solid && axis == 0) {
        name = moved(middle, -longest_tick(sheet->plane, 0) - 14, 6);
        lettering.alignment = ALIGN_END;
    } else if (is_solid) {
        name = moved(middle, 1.5 * shift.x, 46);
    }
    if (*side->name) {
        draw_arrow(sheet->drawing, moved(first, -way.x * before, -way.y * before), head, (Spot){0},
                   1, false);
        draw_text(sheet->drawing, name, lettering, side->name);
    }
    lettering = TICK;
    lettering.alignment = axis == 0 ? ALIGN_END : ALIGN_MIDDLE;
    const Spot beside = axis == 0 ? (Spot){-8, 5, 0} : (Spot){0, shift.y < 0 ? -9 : 19, 0};
    const double needed = axis ? longest_tick(sheet->plane, axis) + 6 : 20;
    const long every = (long)ceil(needed / (sheet->pitch * length));
    for (long cell = 0; cell < side->count; cell += every) {
        g_autofree char *label = plane_label(sheet->plane, axis, cell);
        const double along = (double)cell * sheet->pitch;
        draw_text(sheet->drawing,
                  moved(first, along * step.x + beside.x, along * step.y + beside.y), lettering,
                  label);
    }
}

static void draw_axes(const Sheet *sheet)
{
    const Plane *plane = sheet->plane;
    for (int axis = 0; axis < plane->rank; axis++) {
        const double distance = plane->rank == 3 ? 26 : sheet->pitch / 2 + 6;
        Edge edge = {0};
        edge.ends[1].along[axis] = (double)MAX(plane->axes[axis].count - 1, 0);
        Spot shift = axis ? (Spot){0, -distance, 0} : (Spot){-distance, 0, 0};
        if (plane->rank == 3) {
            edge = axis_edge(plane, &sheet->projection, axis);
            const Spot middle = place_of(sheet, edge.ends[0]);
            const double centre = sheet->origin.x + sheet->projection.size.x * sheet->pitch / 2;
            const double outwards =
                copysign(0.8 * distance, (middle.x + place_of(sheet, edge.ends[1]).x) / 2 - centre);
            shift = axis ? (Spot){outwards, distance, 0} : shift;
        }
        draw_axis(sheet, axis, edge, shift);
    }
}

static void add_ends(GArray *ends, Spot from, Spot to)
{
    g_array_append_vals(ends, (Spot[]){from, to}, 2);
}

/* A closed line that keeps a distance from the ends, which are the corners of a convex polygon. */
static void draw_rim(const Sheet *sheet, const GArray *ends, Pen pen)
{
    enum { DIRECTIONS = 48 };
    const double distance = 1.25 * radius_of(sheet) + 0.1 * sheet->pitch;
    Spot rim[DIRECTIONS + 1];
    for (int k = 0; k <= DIRECTIONS; k++) {
        const double angle = 2 * G_PI * (k + 0.5) / DIRECTIONS;
        const Spot way = {cos(angle), sin(angle), 0};
        Spot furthest = g_array_index(ends, Spot, 0);
        FOR_ITEMS (const Spot, end, ends)
            if ((end->x - furthest.x) * way.x + (end->y - furthest.y) * way.y > 0)
                furthest = *end;
        rim[k] = moved(furthest, distance * way.x, distance * way.y);
    }
    draw_polygon(sheet->drawing, rim, DIRECTIONS + 1, pen);
}

bool sheet_has_outlines(const Sheet *sheet)
{
    const Plane *plane = sheet->plane;
    return plane->rank == 3 || (plane->axes[0].coordinate >= 0 && plane->plot->tile_count == 0);
}

static void draw_outlines(const Sheet *sheet)
{
    const Plot *plot = sheet->plane->plot;
    for (guint k = 0; k < MIN(plot->statements->len, MOST_LANES); k++) {
        g_autoptr(GArray) edges = outline_edges(sheet->plane, (int)k);
        g_autoptr(GArray) ends = array_of(sizeof(Spot), NULL);
        FOR_ITEMS (const Edge, edge, edges)
            add_ends(ends, in_lane(sheet, place_of(sheet, edge->ends[0]), k),
                     in_lane(sheet, place_of(sheet, edge->ends[1]), k));
        if (sheet->plane->rank == 3)
            draw_segments(sheet->drawing, ends, outline_pen(statement_colour(plot, k)));
        else if (ends->len > 0)
            draw_rim(sheet, ends, outline_pen(statement_colour(plot, k)));
    }
}

static Colour tile_colour(const Sheet *sheet, const Point *point)
{
    const bool by_front = sheet->has_tile_fronts && point->front >= 0;
    return palette_colour(by_front ? point->front : sheet->plane->sight->colours[point->tile]);
}

static gpointer lane_key(const Point *owner, unsigned lane)
{
    return hash_key(hash_mix(hash_mix(1, GPOINTER_TO_SIZE(owner)), lane));
}

/* The point whose tile a lane of a cell shows: the lane's own, or else the cell's first. */
static const Point *tenant_of(GHashTable *tenants, const Point *owner, unsigned lane)
{
    const Point *tenant = owner ? g_hash_table_lookup(tenants, lane_key(owner, lane)) : NULL;
    return tenant ? tenant : owner;
}

/* Tints one lane of a cell, and adds an edge wherever the next lane is in another tile. */
static void draw_lane(const Sheet *sheet, GHashTable *tenants, const Point *owner, unsigned lane,
                      GArray *edges)
{
    const Plane *plane = sheet->plane;
    const unsigned lanes = lanes_of(sheet);
    const Point *tenant = tenant_of(tenants, owner, lane);
    const double width = sheet->pitch / lanes;
    const Spot corner = moved(place_of(sheet, site_of(plane, owner)),
                              lane * width - sheet->pitch / 2, -sheet->pitch / 2);
    if (!tenant->tile)
        return;
    draw_box(sheet->drawing, corner, width, sheet->pitch, tile_pen(tile_colour(sheet, tenant)));
    const Point *beside[] = {tenant_of(tenants, plane_neighbour(plane, owner, 0, -1), lane),
                             tenant_of(tenants, plane_neighbour(plane, owner, 1, -(lane == 0)),
                                       (lane + lanes - 1) % lanes),
                             tenant_of(tenants, plane_neighbour(plane, owner, 0, 1), lane),
                             tenant_of(tenants, plane_neighbour(plane, owner, 1, lane + 1 == lanes),
                                       (lane + 1) % lanes)};
    for (int side = 0; side < 4; side++) {
        const Spot start = moved(corner, (side == 3) * width, (side == 2) * sheet->pitch);
        if (!beside[side] || beside[side]->tile != tenant->tile)
            add_ends(edges, start,
                     side & 1 ? moved(start, 0, sheet->pitch) : moved(start, width, 0));
    }
}

static void draw_tiles(const Sheet *sheet)
{
    const Plane *plane = sheet->plane;
    g_autoptr(GHashTable) tenants = pointer_table(NULL);
    g_autoptr(GArray) edges = array_of(sizeof(Spot), NULL);
    for (guint k = plane->members->len; k-- > 0;) {
        const Point *point = plane_member(plane, k);
        g_hash_table_insert(
            tenants,
            lane_key(plane_neighbour(plane, point, 0, 0), point->statement % lanes_of(sheet)),
            (gpointer)point);
    }
    for (guint k = 0; k < plane->members->len; k++) {
        const Point *point = plane_member(plane, k);
        for (unsigned lane = 0;
             plane_neighbour(plane, point, 0, 0) == point && lane < lanes_of(sheet); lane++)
            draw_lane(sheet, tenants, point, lane, edges);
    }
    draw_segments(sheet->drawing, edges, (Pen){.stroke = INK, .width = 1.5, .kind = "tiles"});
}

/* The points of a front run one after another, from the member `first`. Gives the one after them.
 */
static guint front_end(const Plane *plane, guint first)
{
    guint end = first;
    while (end < plane->members->len &&
           plane_member(plane, end)->front == plane_member(plane, first)->front)
        end++;
    return end;
}

static bool is_straight(const Plane *plane, guint first, guint end)
{
    const Site start = site_of(plane, plane_member(plane, first));
    const Site last = site_of(plane, plane_member(plane, end - 1));
    for (guint k = first; k < end; k++) {
        const Site site = site_of(plane, plane_member(plane, k));
        if ((last.along[0] - start.along[0]) * (site.along[1] - start.along[1]) !=
            (last.along[1] - start.along[1]) * (site.along[0] - start.along[0]))
            return false;
    }
    return true;
}

static bool fronts_are_straight(const Plane *plane)
{
    for (guint first = 0; first < plane->members->len; first = front_end(plane, first))
        if (plane_member(plane, first)->front >= 0 &&
            !is_straight(plane, first, front_end(plane, first)))
            return false;
    return true;
}

static bool fronts_are_of_tiles(const Plot *plot)
{
    for (guint k = 1; k < plot->points->len; k++) {
        const Point *before = plot_point(plot, k - 1);
        const Point *point = plot_point(plot, k);
        if (point->tile && point->tile == before->tile && point->front != before->front)
            return false;
    }
    return true;
}

static void draw_front_bands(const Sheet *sheet)
{
    const Plane *plane = sheet->plane;
    for (guint first = 0; first < plane->members->len; first = front_end(plane, first)) {
        const Point *point = plane_member(plane, first);
        if (point->front >= 0)
            draw_segment(
                sheet->drawing, place_of(sheet, site_of(plane, point)),
                place_of(sheet, site_of(plane, plane_member(plane, front_end(plane, first) - 1))),
                front_pen(point->tile ? GREY : palette_colour(point->front),
                          2 * radius_of(sheet) +
                              sheet->pitch * (lanes_of(sheet) > 1 ? 0.5 : 0.14)));
    }
}

static void draw_number(const Sheet *sheet, Spot at, Lettering lettering, const char *number)
{
    lettering.alignment = ALIGN_MIDDLE;
    draw_text(sheet->drawing, moved(at, 0, 0.36 * lettering.size), lettering, number);
}

/* A front that is not a line has its number at the start of each of its tiles. */
static void draw_front_numbers(const Sheet *sheet)
{
    for (guint k = 0; k < sheet->plane->members->len; k++) {
        const Point *point = plane_member(sheet->plane, k);
        const Point *before = k ? plane_member(sheet->plane, k - 1) : NULL;
        if (point->front < 0 ||
            (before && point->tile && before->tile == point->tile && before->front == point->front))
            continue;
        const Spot at = sheet_spot(sheet, point);
        const double radius = CLAMP(0.6 * sheet->pitch, 4, 12);
        g_autofree char *number = g_strdup_printf("%ld", point->front);
        draw_circle(sheet->drawing, at, radius,
                    (Pen){.fill = WHITE, .stroke = INK, .width = 1, .kind = "front"});
        draw_number(sheet, at, (Lettering){.size = 1.2 * radius}, number);
    }
}

/* The height of the room below a single row, in which its long arrows nest. */
static double room_for_arcs(const Plane *plane, double pitch)
{
    long longest = 0;
    FOR_ITEMS (const Arrow, arrow, plane->plot->arrows) {
        long steps[3];
        plane_steps(plane, arrow, steps);
        if (plane->axes[0].count == 1)
            longest = MAX(longest, labs(steps[1]) - 1);
    }
    return ARC / 2 * pitch * (double)longest;
}

Sheet sheet_at(const Drawing *drawing, const Plane *plane, Spot corner, double pitch)
{
    const PlotView *view = plane->sight->view;
    const bool is_solid = plane->rank == 3;
    Sheet sheet = {.drawing = drawing,
                   .plane = plane,
                   .projection = projection_of(plane),
                   .pitch = pitch,
                   .label_length = view->labels ? widest_point_label(plane->plot, view) : 0};
    sheet.has_tile_fronts =
        plane->has_fronts && plane->plot->tile_count > 0 && fronts_are_of_tiles(plane->plot);
    if (!is_solid && plane->has_fronts) {
        sheet.has_bands = !sheet.has_tile_fronts && fronts_are_straight(plane);
        sheet.has_numbers =
            !sheet.has_bands && !view->labels &&
            (sheet.has_tile_fronts || (plane->plot->tile_count == 0 && lanes_of(&sheet) == 1));
    }
    const double rim = is_solid ? 26 : pitch / 2;
    const double names = is_solid ? 0 : text_width(plane->axes[1].name, AXIS_NAME);
    const double down_name = text_width(plane->axes[0].name, AXIS_NAME);
    const double ticks = longest_tick(plane, 0) + 14;
    const double left = is_solid ? ticks + down_name : MAX(ticks, down_name / 2);
    sheet.caption = moved(corner, SHEET_BORDER + left - 6, 34);
    sheet.origin =
        moved(corner, SHEET_BORDER + left + rim, CAPTION_HEIGHT + (is_solid ? 0 : TICK_ROOM) + rim);
    const double below = MAX(*plane->axes[0].name ? 52 : 0, room_for_arcs(plane, pitch));
    sheet.end = moved(sheet.origin, sheet.projection.size.x * pitch + rim + 36 + names,
                      sheet.projection.size.y * pitch + rim + below);
    sheet.end.x = MAX(sheet.end.x, sheet.caption.x + text_width(plane->caption, CAPTION));
    return sheet;
}

void sheet_draw_ground(const Sheet *sheet)
{
    draw_text(sheet->drawing, sheet->caption, CAPTION, sheet->plane->caption);
    if (sheet->plane->rank == 2)
        draw_tiles(sheet);
    draw_axes(sheet);
    if (sheet_has_outlines(sheet))
        draw_outlines(sheet);
    if (sheet->has_bands)
        draw_front_bands(sheet);
}

/* An arrow that would pass through other cells' centres bends around them. */
void sheet_draw_arrow(const Sheet *from, const Sheet *to, const Arrow *arrow)
{
    const Plane *plane = from->plane;
    const Spot start = sheet_spot(from, plot_point(plane->plot, arrow->source));
    const Spot end = sheet_spot(to, plot_point(plane->plot, arrow->sink));
    const Spot way = {end.x - start.x, end.y - start.y, 0};
    const double length = hypot(way.x, way.y);
    const bool is_aligned = fabs(way.x * way.y * (fabs(way.x) - fabs(way.y))) < 1e-3;
    const bool passes = is_aligned && MAX(fabs(way.x), fabs(way.y)) > 1.5 * from->pitch;
    const double side =
        plane->axes[0].count == 1 ? copysign(ARC, -way.x) : MIN(0.3, 0.8 * from->pitch / length);
    const double curve = passes ? side : 0;
    const Spot bend = {way.y * curve, -way.x * curve, 0};
    const double gap = MIN((1.2 * radius_of(from) + 1) / (length * hypot(0.5, curve)), 0.8);
    draw_arrow(from->drawing, moved(start, (way.x / 2 + bend.x) * gap, (way.y / 2 + bend.y) * gap),
               moved(end, (bend.x - way.x / 2) * gap, (bend.y - way.y / 2) * gap), bend,
               CLAMP(from->pitch / (plane->rank == 3 ? 130 : 56), 0.3, 1), arrow->is_broken);
}

/* An instance has its tile's colour wherever it is drawn. In a projection without tiles or fronts,
 * colour shows the depth. */
static Colour point_colour(const Sheet *sheet, const Point *point)
{
    const Plane *plane = sheet->plane;
    if (point->tile)
        return tile_colour(sheet, point);
    if (plane->rank == 3 && plane->has_fronts && point->front >= 0)
        return palette_colour(point->front);
    if (plane->rank == 3 && plane->plot->statements->len == 1)
        return palette_colour(plane_cell(plane, point, 2));
    return statement_colour(plane->plot, point->statement);
}

static void draw_point(const Sheet *sheet, guint member, bool animated)
{
    const Sight *sight = sheet->plane->sight;
    const Point *point = plane_member(sheet->plane, member);
    const Point *current = animated ? NULL : sight->current;
    const Spot at = sheet_spot(sheet, point);
    const double radius = radius_of(sheet);
    const double count = sheet->plane->members->len;
    const Colour colour = point_colour(sheet, point);
    const bool is_chosen = point == current || point == sight->picked;
    if (point->is_witness || is_chosen)
        draw_circle(sheet->drawing, at, radius * 1.25 + 5,
                    (Pen){.stroke = is_chosen ? INK : RED, .width = 3});
    g_autofree char *title = g_strjoin(": ", point->name, point->runner, NULL);
    /* The last tenth of each round shows the finished picture. */
    drawing_open(sheet->drawing,
                 (Grouping){title, current && point > current, 0.9 * (member + 1) / count,
                            animated ? CLAMP(count / 5, 3, 20) : 0});
    draw_shape(sheet->drawing, point->statement, at, radius, colour);
    if (sight->view->labels)
        draw_number(sheet, at,
                    (Lettering){.size = radius * MIN(1.1, 2.6 / (double)sheet->label_length),
                                .colour = WHITE,
                                .halo = colour},
                    point_label(sight->plot, sight->view, point).text);
    drawing_close(sheet->drawing);
}

/* Of points in one place, the first to run is on top. */
static int furthest_first(gconstpointer first, gconstpointer second, gpointer data)
{
    const Sheet *sheet = data;
    const guint members[] = {*(const guint *)first, *(const guint *)second};
    const double one = sheet_spot(sheet, plane_member(sheet->plane, members[0])).away;
    const double other = sheet_spot(sheet, plane_member(sheet->plane, members[1])).away;
    if (one != other)
        return one < other ? 1 : -1;
    return members[0] < members[1] ? 1 : -1;
}

void sheet_draw_points(const Sheet *sheet, bool animated)
{
    const Plane *plane = sheet->plane;
    g_autoptr(GArray) members = array_of(sizeof(guint), NULL);
    for (guint k = 0; k < plane->members->len; k++)
        g_array_append_val(members, k);
    g_array_sort_with_data(members, furthest_first, (gpointer)sheet);
    FOR_ITEMS (const guint, member, members)
        draw_point(sheet, *member, animated);
    if (sheet->has_numbers)
        draw_front_numbers(sheet);
}
