/* One plane in characters. Everything that colour shows, a glyph shows too. */
#include "render/plot/canvas.h"

enum { MOST_LANES = 6, MOST_HOOKS = 8, LONGEST_LABEL = 20, ROOMY_GAP = 3 };

/* How parallel fronts are told apart, besides by colour. */
typedef enum { FRONTS_UNSEEN, FRONTS_ARE_ROWS, FRONTS_BY_DIGIT, FRONTS_BY_FILL } FrontStyle;

static const char *const FRONT_NOTES[] = {NULL, "rows: parallel fronts", "digits: parallel fronts",
                                          "filled and hollow: parallel fronts"};

/* Where a plane goes on the canvas, and which part of it shows. */
typedef struct {
    const Canvas *canvas;
    const Plane *plane;
    const PlotView *view;
    CanvasArea area;
    long margin;
    long lanes, lane_width; /* Each statement has its own place in a cell. */
    long body;              /* The width of the lanes together. */
    long pitch[2], origin[2], shown[2];
    FrontStyle fronts;
    bool has_leftward; /* Some arrow goes left along its row. */
} Frame;

static char *corner_text(const Plane *plane)
{
    const char *down = plane->axes[0].name;
    return g_strconcat(down, *down ? "\\" : "", plane->axes[1].name, NULL);
}

static long widest_label(const Plane *plane, int axis)
{
    g_autofree char *label = plane_longest_label(plane, axis);
    return text_columns(label);
}

static long margin_of(const Plane *plane)
{
    g_autofree char *corner = corner_text(plane);
    return MAX(text_columns(corner), MIN(widest_label(plane, 0), LONGEST_LABEL)) + 2;
}

static const Point *focus_of(const Plane *plane)
{
    const Point *focus = plane->sight->current ? plane->sight->current : plane->sight->picked;
    for (guint k = 0; !focus && k < plane->members->len; k++)
        if (plane_member(plane, k)->is_witness)
            focus = plane_member(plane, k);
    return focus || plane->members->len == 0 ? focus : plane_member(plane, 0);
}

static bool fronts_are_rows(const Plane *plane)
{
    for (guint k = 1; k < plane->members->len; k++) {
        const Point *before = plane_member(plane, k - 1);
        const Point *point = plane_member(plane, k);
        if (point->front < 0 || (before->front == point->front) !=
                                    (plane_cell(plane, before, 0) == plane_cell(plane, point, 0)))
            return false;
    }
    return true;
}

static bool is_long(const long steps[3])
{
    return labs(steps[0]) > 1 || labs(steps[1]) > 1;
}

/* The glyphs that a plane's arrows need. */
typedef struct {
    long count;
    bool between_rows, leftward;
} ArrowNeeds;

/* In any slice and with any filter, so that the points stay put when those change. */
static ArrowNeeds needs_of(const Plane *plane)
{
    ArrowNeeds needs = {0};
    unsigned seen = 0;
    FOR_ITEMS (const Arrow, arrow, plane->plot->arrows) {
        long steps[3];
        plane_steps(plane, arrow, steps);
        const unsigned glyph =
            1U << (3 * CLAMP(steps[0], -1, 1) + CLAMP(steps[1], -1, 1) + 4 + 9 * is_long(steps));
        needs.count += (steps[0] || steps[1]) && !(seen & glyph);
        needs.between_rows |= steps[0] != 0;
        needs.leftward |= steps[0] == 0 && steps[1] < 0;
        seen |= glyph;
    }
    return needs;
}

static FrontStyle front_style(const Frame *frame, long free_columns)
{
    if (!frame->plane->has_fronts || frame->view->labels)
        return FRONTS_UNSEEN;
    if (fronts_are_rows(frame->plane))
        return FRONTS_ARE_ROWS;
    if (free_columns > 1)
        return FRONTS_BY_DIGIT;
    return frame->plane->plot->tile_count ? FRONTS_UNSEEN : FRONTS_BY_FILL;
}

/* The columns between two cells, of which there is room for `spare`. Without a row for the arrows
 * between rows, all of a cell's arrows stand there. */
static long gap_for(const Frame *frame, ArrowNeeds needs, long spare)
{
    long wanted = MAX(widest_label(frame->plane, 1) + 1 - frame->body, 1);
    if (needs.count > 0 || frame->plane->has_fronts || (frame->lanes > 1 && spare >= ROOMY_GAP))
        wanted = MAX(wanted, ROOMY_GAP);
    if (needs.between_rows && frame->pitch[0] == 1)
        wanted = MAX(wanted, MIN(needs.count, MOST_LANES) + 1 + frame->plane->has_fronts);
    return MAX(MIN(wanted, spare), frame->body > 1);
}

/* Cells stand as far apart as the room allows. If they do not fit at all, those around the point of
 * interest show. */
static void fit_frame(Frame *frame)
{
    const Plane *plane = frame->plane;
    const bool is_labelled = frame->view->labels;
    const ArrowNeeds needs = needs_of(plane);
    frame->margin = margin_of(plane);
    frame->lanes =
        plane->axes[0].coordinate < 0 ? 1 : CLAMP(plane->plot->statements->len, 1, MOST_LANES);
    frame->lane_width = is_labelled ? widest_point_label(plane->plot, frame->view) + 1 : 1;
    frame->body = frame->lanes * frame->lane_width - is_labelled;
    const long room[] = {frame->area.height - 2, frame->area.width - frame->margin};
    const long spare = room[1] / MAX(plane->axes[1].count, 1) - frame->body;
    const bool has_arrow_rows = needs.between_rows && plane->axes[0].count * 2 - 1 <= room[0];
    frame->pitch[0] = has_arrow_rows ? 2 : 1;
    const long gap = gap_for(frame, needs, spare);
    frame->pitch[1] = frame->body + gap;
    frame->has_leftward = needs.leftward;
    frame->fronts = front_style(frame, gap - (has_arrow_rows ? MIN(needs.count, 1) : needs.count));
    const Point *focus = focus_of(plane);
    for (int axis = 0; axis < 2; axis++) {
        const long count = plane->axes[axis].count;
        const long fitting = (room[axis] + (axis ? 0 : frame->pitch[0] - 1)) / frame->pitch[axis];
        frame->shown[axis] = MIN(count, MAX(fitting, 1));
        const long start = focus ? plane_cell(plane, focus, axis) - frame->shown[axis] / 2 : 0;
        frame->origin[axis] = CLAMP(start, 0, count - frame->shown[axis]);
    }
}

/* The row and the first column of the point's cell, if that shows. */
static bool position_of(const Frame *frame, const Point *point, long *row, long *column)
{
    const long down = plane_cell(frame->plane, point, 0) - frame->origin[0];
    const long across = plane_cell(frame->plane, point, 1) - frame->origin[1];
    *row = frame->area.top + 2 + down * frame->pitch[0];
    *column = frame->area.left + frame->margin + across * frame->pitch[1];
    return down >= 0 && down < frame->shown[0] && across >= 0 && across < frame->shown[1];
}

/* The last column of the point's lane, from the start of its cell. */
static long lane_end(const Frame *frame, const Point *point)
{
    return (point->statement % frame->lanes + 1) * frame->lane_width - 1 -
           (frame->view->labels != LABELS_NONE);
}

static void draw_column_labels(const Frame *frame)
{
    const long every = widest_label(frame->plane, 1) / frame->pitch[1] + 1;
    const long stride = every > 1 ? MAX(every, 4) : 1;
    for (long k = 0; k < frame->shown[1]; k += stride) {
        g_autofree char *label = plane_label(frame->plane, 1, frame->origin[1] + k);
        const long indent = frame->view->labels ? frame->body - text_columns(label) : 0;
        canvas_put(frame->canvas, frame->area.top + 1,
                   frame->area.left + frame->margin + k * frame->pitch[1] + MAX(indent, 0),
                   STYLE_DIM, label);
    }
}

static const char *cut_notice(const Frame *frame)
{
    const Axis *axes = frame->plane->axes;
    return frame->shown[0] < axes[0].count || frame->shown[1] < axes[1].count ? " (part)" : "";
}

static long frame_width(const Frame *frame)
{
    return MAX(text_columns(frame->plane->caption) + text_columns(cut_notice(frame)),
               frame->margin + frame->shown[1] * frame->pitch[1] - 1);
}

static void draw_axes(const Frame *frame)
{
    const Plane *plane = frame->plane;
    const long end =
        canvas_put(frame->canvas, frame->area.top, frame->area.left, STYLE_STRONG, plane->caption);
    canvas_put(frame->canvas, frame->area.top, end, STYLE_WARNING, cut_notice(frame));
    g_autofree char *corner = corner_text(plane);
    canvas_put(frame->canvas, frame->area.top + 1, frame->area.left, STYLE_LOOP, corner);
    if (frame->shown[1] > 0)
        draw_column_labels(frame);
    for (long k = 0; k < frame->shown[0]; k++) {
        g_autofree char *whole = plane_label(plane, 0, frame->origin[0] + k);
        g_autofree char *label =
            g_utf8_substring(whole, 0, MIN(text_columns(whole), frame->margin - 2));
        canvas_put(frame->canvas, frame->area.top + 2 + k * frame->pitch[0],
                   frame->area.left + frame->margin - 2 - text_columns(label), STYLE_DIM, label);
    }
}

static bool is_blank(const Canvas *canvas, long row, long first, long last)
{
    for (long column = first; column <= last; column++)
        if (!canvas_cell(canvas, row, column) || canvas_cell(canvas, row, column)->glyph)
            return false;
    return true;
}

/* Below a single row there is room to draw a long arrow in full. */
static bool draw_hook(const Frame *frame, long from, long to, Style style)
{
    const Canvas *canvas = frame->canvas;
    const long top = frame->area.top;
    for (long row = top + 3; row < top + MIN(frame->area.height, 3 + MOST_HOOKS); row++) {
        const Cell *start = canvas_cell(canvas, row, from);
        const Cell *end = canvas_cell(canvas, row, to);
        if (start && end && start->glyph == g_utf8_get_char(from < to ? "└" : "┘") &&
            end->glyph == g_utf8_get_char("↑"))
            return true;
        if (!is_blank(canvas, row, MIN(from, to), MAX(from, to)))
            continue;
        for (long column = MIN(from, to); column < MAX(from, to); column++)
            canvas_put(canvas, row, column, style, "─");
        canvas_put(canvas, row, from, style, from < to ? "└" : "┘");
        canvas_put(canvas, row, to, style, "↑");
        return true;
    }
    return false;
}

static bool put_if_blank(const Frame *frame, long row, long column, Style style, Mark mark)
{
    const bool fits = is_blank(frame->canvas, row, column, column) && row >= frame->area.top + 2 &&
                      row < frame->area.top + frame->area.height;
    if (fits)
        canvas_put(frame->canvas, row, column, style, mark.text);
    return fits;
}

/* The place beside the source, whose cell starts at this row and column, that lies towards the
 * sink. */
static bool put_towards(const Frame *frame, const Point *source, long row, long column,
                        const long steps[3], Style style)
{
    const long gap = frame->pitch[1] - frame->body;
    if ((steps[0] && frame->pitch[0] < 2) || (steps[1] && gap < 1))
        return false;
    long offset = lane_end(frame, source);
    if (steps[1] != 0)
        offset = steps[1] < 0 ? -1 : frame->body + (gap - 1) / 2;
    return put_if_blank(frame, row + CLAMP(steps[0], -1, 1), column + offset, style,
                        arrow_mark(steps[0], steps[1], is_long(steps)));
}

/* The first free place to the right of the source, in its own row. */
static bool put_aside(const Frame *frame, long row, long column, const long steps[3], Style style)
{
    if (steps[0] == 0 && steps[1] < 0)
        return false;
    for (long offset = frame->body; offset < frame->pitch[1] - frame->has_leftward; offset++)
        if (put_if_blank(frame, row, column + offset, style,
                         arrow_mark(steps[0], steps[1], is_long(steps))))
            return true;
    return false;
}

/* An arrow stands beside its source, and points the way to its sink. It is double if that is not a
 * neighbour. Arrows that start in one cell and look alike share a glyph, which `drawn` remembers.
 */
static Fate draw_arrow(const Frame *frame, const Arrow *arrow, GHashTable *drawn, Remarks *remarks)
{
    const Point *source = plot_point(frame->plane->plot, arrow->source);
    const Style style = arrow->is_broken ? STYLE_BAD : STYLE_DIM;
    long steps[3];
    long row = 0;
    long column = 0;
    long end = 0;
    plane_steps(frame->plane, arrow, steps);
    if (!steps[0] && !steps[1])
        return FATE_SAME_PLACE;
    if (!position_of(frame, source, &row, &column))
        return FATE_NO_ROOM;
    if (is_long(steps) && frame->plane->axes[0].count == 1 &&
        position_of(frame, plot_point(frame->plane->plot, arrow->sink), &row, &end) &&
        draw_hook(frame, column + frame->body - 1, end + frame->body - 1, style))
        return FATE_DRAWN;
    const uint64_t look = hash_text(arrow_mark(steps[0], steps[1], is_long(steps)).text);
    gpointer key = hash_key(hash_mix(hash_mix(look, (uint64_t)row), (uint64_t)column));
    const bool is_new = !g_hash_table_contains(drawn, key);
    if (is_new && !put_towards(frame, source, row, column, steps, style)) {
        if (!put_aside(frame, row, column, steps, style))
            return FATE_NO_ROOM;
        remarks->has_side_arrows |= steps[0] != 0;
    }
    g_hash_table_add(drawn, key);
    return FATE_DRAWN;
}

/* Broken arrows get their places first. The others go from left to right, and those along a row
 * last, so that each cell has its arrows in the same order. */
static void draw_arrows(const Frame *frame, Remarks *remarks)
{
    enum { WAYS = 4, UNTAKEN = 2 * WAYS };
    const Plane *plane = frame->plane;
    const GArray *arrows = plane->plot->arrows;
    g_autoptr(GHashTable) drawn = pointer_table(NULL);
    g_autofree int *passes = g_new(int, arrows->len + 1);
    for (guint k = 0; k < arrows->len; k++) {
        const Arrow *arrow = &g_array_index(arrows, Arrow, k);
        long steps[3];
        plane_steps(plane, arrow, steps);
        const int way = steps[0] ? (int)CLAMP(steps[1], -1, 1) + 1 : WAYS - 1;
        passes[k] = plane_takes(plane, arrow) ? way + WAYS * !arrow->is_broken : UNTAKEN;
    }
    for (int pass = 0; pass < UNTAKEN; pass++)
        for (guint k = 0; k < arrows->len; k++) {
            const Arrow *arrow = &g_array_index(arrows, Arrow, k);
            if (passes[k] == pass)
                sight_record(plane->sight, arrow, draw_arrow(frame, arrow, drawn, remarks));
        }
}

/* It takes the place of another point, unless that matters more. */
static void draw_point(const Frame *frame, const Point *point)
{
    const bool is_hollow = frame->fronts == FRONTS_BY_FILL
                               ? point->front % 2 > 0
                               : frame->plane->sight->colours[point->tile] % 2;
    long row = 0;
    long column = 0;
    if (!position_of(frame, point, &row, &column))
        return;
    const Look look = point_look(frame->plane, point, is_hollow);
    const Cell *cell = canvas_cell(frame->canvas, row, column + lane_end(frame, point));
    if (cell && cell->point && point_look(frame->plane, cell->point, false).rank > look.rank)
        return;
    canvas_point(frame->canvas, row, column + lane_end(frame, point), &look, point);
    if (frame->fronts == FRONTS_BY_DIGIT && point->front >= 0)
        canvas_put(frame->canvas, row, column + frame->body, STYLE_DIM,
                   nth_glyph(G_CSET_DIGITS, point->front % 10).text);
}

CanvasArea canvas_flat(const Canvas *canvas, const Plane *plane, CanvasArea area, Remarks *remarks)
{
    Frame frame = {.canvas = canvas, .plane = plane, .view = plane->sight->view, .area = area};
    fit_frame(&frame);
    const long hooks = plane->axes[0].count == 1 && plane->plot->arrows->len ? MOST_HOOKS : 0;
    area.width = frame_width(&frame);
    area.height = MIN(area.height, 3 + (frame.shown[0] - 1) * frame.pitch[0] + hooks);
    if (!canvas->cells)
        return area;
    draw_axes(&frame);
    for (guint k = plane->members->len; k-- > 0;)
        draw_point(&frame, plane_member(plane, k));
    draw_arrows(&frame, remarks);
    if (FRONT_NOTES[frame.fronts])
        remarks->fronts = FRONT_NOTES[frame.fronts];
    return area;
}
