/* A projection of three dimensions in characters. Its lines are made of Braille dots. */
#include "render/plot/canvas.h"
#include "render/plot/geometry.h"

#include <math.h>

enum {
    BRAILLE = 0x2800,
    WIDEST_CELL = 12,
    MOST_WHOLE_ARROWS = 16,
    MOST_HEADS = 48,
    MOST_LANES = 4
};
/* The most columns for each row that a cell takes. A character is about twice as high as wide. */
#define MOST_STRETCH 3.0

typedef struct {
    const Canvas *canvas;
    const Plane *plane;
    Projection projection;
    CanvasArea area;      /* Of the points alone. */
    double columns, rows; /* For each cell. */
    long lane_width;
} Stage;

static Spot place_of(const Stage *stage, Site site)
{
    const Spot spot = project(&stage->projection, site);
    return (Spot){(double)stage->area.left + spot.x * stage->columns,
                  (double)stage->area.top + spot.y * stage->rows, spot.away};
}

/* Statements that share a cell stand side by side. */
static Spot place_of_point(const Stage *stage, const Point *point)
{
    Spot spot = place_of(stage, site_of(stage->plane, point));
    spot.x = round(spot.x) + (double)(point->statement % MOST_LANES * stage->lane_width);
    spot.y = round(spot.y);
    return spot;
}

static bool is_free(const Cell *cell)
{
    return cell && (!cell->glyph || (cell->glyph & ~0xffU) == BRAILLE);
}

static void draw_line(const Stage *stage, Spot from, Spot to, Style style)
{
    static const uint8_t dots[4][2] = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    const long count = lround(MAX(2 * fabs(to.x - from.x), 4 * fabs(to.y - from.y)));
    for (long k = 0; k < count; k++) {
        const double part = (double)k / (double)count;
        const long x = (long)floor(2 * (from.x + (to.x - from.x) * part + 0.5));
        const long y = (long)floor(4 * (from.y + (to.y - from.y) * part + 0.5));
        Cell *cell = canvas_cell(stage->canvas, y / 4, x / 2);
        if (x >= 0 && y >= 0 && is_free(cell))
            *cell = (Cell){cell->glyph | BRAILLE | dots[y % 4][x % 2], style, NULL};
    }
}

/* "j 0…3". */
static char *axis_text(const Plane *plane, int axis)
{
    g_autofree char *first = plane_label(plane, axis, 0);
    g_autofree char *last = plane_label(plane, axis, MAX(plane->axes[axis].count - 1, 0));
    return g_strdup_printf("%s %s…%s", plane->axes[axis].name, first, last);
}

static Mark direction_mark(Spot from, Spot to, bool is_long)
{
    const double across = (to.x - from.x) / 2;
    const double down = to.y - from.y;
    const double least = 0.3 * MAX(fabs(across), fabs(down));
    return arrow_mark((down > least) - (down < -least), (across > least) - (across < -least),
                      is_long);
}

/* The axes are named in one line, each with the way in which it grows. */
static long draw_axes(const Stage *stage, long row, long column)
{
    for (int axis = 0; axis < 3; axis++) {
        const Spot step = stage->projection.steps[axis];
        g_autofree char *text = axis_text(stage->plane, axis);
        const Mark way = direction_mark((Spot){0}, (Spot){2 * step.x, step.y, 0}, false);
        column = canvas_put(stage->canvas, row, column, STYLE_LOOP, way.text);
        column = canvas_put(stage->canvas, row, column + 1, STYLE_LOOP, text) + 2;
    }
    return column - 2;
}

static int furthest_first(gconstpointer first, gconstpointer second, gpointer stage)
{
    const double one = place_of_point(stage, *(const Point *const *)first).away;
    const double other = place_of_point(stage, *(const Point *const *)second).away;
    return (one < other) - (one > other);
}

static void draw_points(Stage *stage, Remarks *remarks)
{
    const Plane *plane = stage->plane;
    g_autoptr(GPtrArray) points = g_ptr_array_new();
    for (guint k = plane->members->len; k-- > 0;)
        g_ptr_array_add(points, (gpointer)plane_member(plane, k));
    g_ptr_array_sort_with_data(points, furthest_first, stage);
    unsigned covered = 0;
    for (int rank = 0; rank <= HIGHEST_RANK; rank++)
        FOR_EACH (const Point, point, points) {
            const long layer =
                point->tile ? plane->sight->colours[point->tile] : plane_cell(plane, point, 2);
            const Look look = point_look(plane, point, layer % 2);
            const Spot at = place_of_point(stage, point);
            const Cell *cell = canvas_cell(stage->canvas, (long)at.y, (long)at.x);
            if (look.rank != rank)
                continue;
            covered += cell && cell->point;
            canvas_point(stage->canvas, (long)at.y, (long)at.x, &look, point);
        }
    remarks->covered = MAX(remarks->covered, covered);
}

/* Puts the head on the way from one point to another, in the first free place from `from` on. */
static bool put_head(const Stage *stage, Spot from, Spot to, Mark head, Style style)
{
    const long count = lround(MAX(fabs(to.x - from.x), fabs(to.y - from.y)));
    for (long k = 1; k <= MIN(count - 1, 3); k++) {
        const double part = (double)k / (double)count;
        const long row = lround(from.y + (to.y - from.y) * part);
        const long column = lround(from.x + (to.x - from.x) * part);
        const Cell *cell = canvas_cell(stage->canvas, row, column);
        if (is_free(cell) || (cell && cell->glyph == g_utf8_get_char(head.text))) {
            canvas_put(stage->canvas, row, column, style, head.text);
            return true;
        }
    }
    return false;
}

/* A few arrows are whole lines. Of many, only the heads show, beside their sources. */
static Fate draw_arrow(const Stage *stage, const Arrow *arrow, bool is_whole)
{
    const Spot from = place_of_point(stage, plot_point(stage->plane->plot, arrow->source));
    const Spot to = place_of_point(stage, plot_point(stage->plane->plot, arrow->sink));
    const Style kept = is_whole ? STYLE_WARNING : STYLE_DIM;
    const Style style = arrow->is_broken ? STYLE_BAD : kept;
    long steps[3];
    plane_steps(stage->plane, arrow, steps);
    const long length = MAX(labs(steps[0]), MAX(labs(steps[1]), labs(steps[2])));
    if (length == 0)
        return FATE_SAME_PLACE;
    const Mark head = direction_mark(from, to, !is_whole && length > 1);
    if (is_whole)
        draw_line(stage, from, to, style);
    return put_head(stage, is_whole ? to : from, is_whole ? from : to, head, style) ? FATE_DRAWN
                                                                                    : FATE_NO_ROOM;
}

/* The position of the middle one among the points that have the most arrows. */
static guint busiest_point(const Plane *plane)
{
    g_autofree unsigned *counts = g_new0(unsigned, plane->plot->points->len);
    unsigned most = 0;
    FOR_ITEMS (const Arrow, arrow, plane->plot->arrows)
        if (plane_takes(plane, arrow)) {
            counts[arrow->source]++;
            counts[arrow->sink]++;
            most = MAX(most, MAX(counts[arrow->source], counts[arrow->sink]));
        }
    g_autoptr(GArray) busiest = array_of(sizeof(guint), NULL);
    for (guint k = 0; k < plane->plot->points->len; k++)
        if (counts[k] == most)
            g_array_append_val(busiest, k);
    return g_array_index(busiest, guint, busiest->len / 2);
}

/* Where even the heads would hide the points, one point's arrows stand for the rest. */
static void draw_arrows(const Stage *stage)
{
    const Plane *plane = stage->plane;
    const size_t count = sight_count_pairs(plane->sight, ~(1U << FATE_FILTERED), false);
    const bool is_crowded = count > MOST_HEADS;
    const guint sample = is_crowded ? busiest_point(plane) : 0;
    for (int broken = 1; broken >= 0; broken--)
        FOR_ITEMS (const Arrow, arrow, plane->plot->arrows) {
            if (arrow->is_broken != broken || !plane_takes(plane, arrow))
                continue;
            const bool is_sample = is_crowded && (arrow->source == sample || arrow->sink == sample);
            sight_record(plane->sight, arrow,
                         is_crowded && !is_sample && !broken
                             ? FATE_NO_ROOM
                             : draw_arrow(stage, arrow, is_sample || count <= MOST_WHOLE_ARROWS));
        }
}

/* The projection, cut down from the box around all cells to that around the points. */
static Projection tight_projection(const Plane *plane)
{
    Projection projection = projection_of(plane);
    Spot least = projection.size;
    Spot most = {0};
    for (guint k = 0; k < plane->members->len; k++) {
        const Spot spot = project(&projection, site_of(plane, plane_member(plane, k)));
        least = (Spot){MIN(least.x, spot.x), MIN(least.y, spot.y), 0};
        most = (Spot){MAX(most.x, spot.x), MAX(most.y, spot.y), 0};
    }
    projection.origin = (Spot){projection.origin.x - least.x, projection.origin.y - least.y, 0};
    projection.size = (Spot){MAX(most.x - least.x, 0), MAX(most.y - least.y, 0), 0};
    return projection;
}

CanvasArea canvas_solid(const Canvas *canvas, const Plane *plane, CanvasArea area, Remarks *remarks)
{
    const PlotView *view = plane->sight->view;
    Stage stage = {canvas, plane, tight_projection(plane),
                   .lane_width = view->labels ? widest_point_label(plane->plot, view) + 1 : 1};
    const long body = MIN(plane->plot->statements->len, MOST_LANES) * stage.lane_width;
    const Spot size = stage.projection.size;
    const double columns = (double)MAX(area.width - body - 1, 0) / MAX(size.x, 1);
    const double rows = (double)MAX(area.height - 3, 0) / MAX(size.y, 1);
    stage.rows = MIN(rows, MIN(columns, WIDEST_CELL) / 2.4);
    stage.columns = MIN(MIN(columns, WIDEST_CELL), MAX(stage.rows, 2) * MOST_STRETCH);
    stage.area = (CanvasArea){area.top + 2, area.left + stage.lane_width, 0, 0};
    const long caption = canvas_put(canvas, area.top, area.left, STYLE_STRONG, plane->caption);
    const long axes = draw_axes(&stage, area.top + 1, area.left);
    area.width = MAX(MAX(caption, axes) - area.left, lround(size.x * stage.columns) + body + 1);
    area.height = lround(size.y * stage.rows) + 3;
    if (!canvas->cells)
        return area;
    g_autoptr(GArray) edges = outline_edges(plane, -1);
    FOR_ITEMS (const Edge, edge, edges)
        draw_line(&stage, place_of(&stage, edge->ends[0]), place_of(&stage, edge->ends[1]),
                  STYLE_DIM);
    draw_points(&stage, remarks);
    draw_arrows(&stage);
    return area;
}
