/* A plot in characters. Everything that colour shows, a glyph shows too. */
#include "render/plot/canvas.h"

enum { GAP = 3, TALLEST = 400, MOST_LANES = 6, MOST_HOOKS = 8, LONGEST_LABEL = 20 };

static Mark number_mark(long number)
{
    Mark mark;
    g_snprintf(mark.text, sizeof mark.text, "%ld", number);
    return mark;
}

/* How parallel fronts are told apart, besides by colour. */
typedef enum { FRONTS_UNSEEN, FRONTS_ARE_ROWS, FRONTS_BY_DIGIT, FRONTS_BY_FILL } FrontStyle;

static const char *const FRONT_NOTES[] = {"", "rows: parallel fronts", "digits: parallel fronts",
                                          "filled and hollow: parallel fronts"};

/* Where a plane goes on the canvas, and which part of it shows. */
typedef struct {
    const Canvas *canvas;
    const Plane *plane;
    const PlotView *view;
    long left, margin;
    long lanes, lane_width; /* Each statement has its own place in a cell. */
    long body;              /* The width of the lanes together. */
    long pitch[2], origin[2], shown[2];
    FrontStyle fronts;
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

static const Point *focus_of(const Plane *plane, const PlotView *view)
{
    const Point *focus = plot_current(plane->plot, view);
    FOR_ITEMS (const guint, member, plane->members)
        if (!focus && plot_point(plane->plot, *member)->is_witness)
            focus = plot_point(plane->plot, *member);
    return focus || plane->members->len == 0
               ? focus
               : plot_point(plane->plot, g_array_index(plane->members, guint, 0));
}

static bool fronts_are_rows(const Plane *plane)
{
    for (guint k = 1; k < plane->members->len; k++) {
        const Point *before = plot_point(plane->plot, g_array_index(plane->members, guint, k - 1));
        const Point *point = plot_point(plane->plot, g_array_index(plane->members, guint, k));
        if (point->front < 0 || (before->front == point->front) !=
                                    (plane_cell(plane, before, 0) == plane_cell(plane, point, 0)))
            return false;
    }
    return true;
}

static FrontStyle front_style(const Frame *frame)
{
    if (!frame->plane->has_fronts || frame->view->labels)
        return FRONTS_UNSEEN;
    if (fronts_are_rows(frame->plane))
        return FRONTS_ARE_ROWS;
    if (frame->pitch[1] > frame->body + 1)
        return FRONTS_BY_DIGIT;
    return frame->plane->plot->tile_count ? FRONTS_UNSEEN : FRONTS_BY_FILL;
}

/* In any slice, so that the rows stay put from one to the next. */
static bool has_arrows_between_rows(const Plane *plane)
{
    FOR_ITEMS (const Arrow, arrow, plane->plot->arrows)
        if (plane_cell(plane, plot_point(plane->plot, arrow->source), 0) !=
            plane_cell(plane, plot_point(plane->plot, arrow->sink), 0))
            return true;
    return false;
}

/* Cells stand as far apart as the room allows. If they do not fit at all, those around the point of
 * interest show. */
static void fit_frame(Frame *frame, long width, long height)
{
    const Plane *plane = frame->plane;
    const bool is_labelled = frame->view->labels;
    frame->margin = margin_of(plane);
    frame->lanes =
        plane->axes[0].coordinate < 0 ? 1 : CLAMP(plane->plot->statements->len, 1, MOST_LANES);
    frame->lane_width = is_labelled ? widest_point_label(plane->plot, frame->view) + 1 : 1;
    frame->body = frame->lanes * frame->lane_width - is_labelled;
    const long room[] = {height, width - frame->margin};
    const long spare = room[1] / MAX(plane->axes[1].count, 1) - frame->body;
    const bool has_arrows = plane->plot->arrows->len > 0;
    const bool is_roomy = spare >= 3 && (has_arrows || plane->has_fronts || frame->lanes > 1);
    frame->pitch[0] =
        plane->axes[0].count * 2 - 1 <= height && spare > 0 && has_arrows_between_rows(plane) ? 2
                                                                                              : 1;
    const long labelled = MAX(widest_label(plane, 1) + 1 - frame->body, 1);
    frame->pitch[1] = frame->body + (is_roomy            ? 3
                                     : spare >= labelled ? labelled
                                                         : spare > 0 || frame->body > 1);
    frame->fronts = front_style(frame);
    const Point *focus = focus_of(plane, frame->view);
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
    *row = 2 + down * frame->pitch[0];
    *column = frame->left + frame->margin + across * frame->pitch[1];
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
    for (long k = 0; k<frame->shown[1]; k += every> 1 ? MAX(every, 4) : 1) {
        g_autofree char *label = plane_label(frame->plane, 1, frame->origin[1] + k);
        const long indent = frame->view->labels ? frame->body - text_columns(label) : 0;
        canvas_put(frame->canvas, 1,
                   frame->left + frame->margin + k * frame->pitch[1] + MAX(indent, 0), STYLE_DIM,
                   label);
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
    const long end = canvas_put(frame->canvas, 0, frame->left, STYLE_STRONG, plane->caption);
    canvas_put(frame->canvas, 0, end, STYLE_WARNING, cut_notice(frame));
    g_autofree char *corner = corner_text(plane);
    canvas_put(frame->canvas, 1, frame->left, STYLE_LOOP, corner);
    if (frame->shown[1] > 0)
        draw_column_labels(frame);
    for (long k = 0; k < frame->shown[0]; k++) {
        g_autofree char *whole = plane_label(plane, 0, frame->origin[0] + k);
        g_autofree char *label =
            g_utf8_substring(whole, 0, MIN(text_columns(whole), frame->margin - 2));
        canvas_put(frame->canvas, 2 + k * frame->pitch[0],
                   frame->left + frame->margin - 2 - text_columns(label), STYLE_DIM, label);
    }
}

static bool is_long(const long steps[2])
{
    return labs(steps[0]) > 1 || labs(steps[1]) > 1;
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
    for (long row = 3; row < MIN(canvas->height, 3 + MOST_HOOKS); row++) {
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

/* An arrow stands beside its source, and points the way to its sink. It is double if that is not a
 * neighbour. */
static void draw_arrow(const Frame *frame, const Arrow *arrow, const long steps[2])
{
    const Point *source = plot_point(frame->plane->plot, arrow->source);
    const Style style = arrow->is_broken ? STYLE_BAD : STYLE_DIM;
    const long between = frame->pitch[1] - frame->body;
    long row = 0;
    long column = 0;
    long end = 0;
    if (is_long(steps) && frame->plane->axes[0].count == 1 &&
        position_of(frame, plot_point(frame->plane->plot, arrow->sink), &row, &end) &&
        position_of(frame, source, &row, &column) &&
        draw_hook(frame, column + frame->body - 1, end + frame->body - 1, style))
        return;
    if (!position_of(frame, source, &row, &column) ||
        (steps[0] ? frame->pitch[0] < 2 : between == 0))
        return;
    const long down = CLAMP(steps[0], -1, 1);
    const long across = CLAMP(steps[1], -1, 1);
    column += across < 0 ? -1 : across > 0 ? frame->body + between / 2 : lane_end(frame, source);
    canvas_put(frame->canvas, row + down, column, style,
               nth_glyph(is_long(steps) ? "⇖⇑⇗⇐ ⇒⇙⇓⇘" : "↖↑↗← →↙↓↘", 3 * down + across + 4).text);
}

static void draw_arrows(const Frame *frame, bool broken)
{
    FOR_ITEMS (const Arrow, arrow, frame->plane->plot->arrows) {
        long steps[2];
        if (arrow->is_broken == broken && plane_steps(frame->plane, arrow, steps))
            draw_arrow(frame, arrow, steps);
    }
}

static Style point_style(const Frame *frame, const Point *point)
{
    if (point->is_broken || point->is_witness)
        return STYLE_BAD;
    if (point->tile)
        return STYLE_PALETTE + frame->plane->colours[point->tile];
    return frame->plane->has_fronts && point->front >= 0
               ? STYLE_PALETTE + (unsigned)point->front % PALETTE_SIZE
               : STYLE_PLAIN;
}

static Mark point_mark(const Frame *frame, const Point *point)
{
    if (frame->view->labels)
        return point_label(frame->plane->plot, frame->view, point);
    if (point->is_broken || point->is_witness)
        return point->is_witness ? (Mark){"★"} : (Mark){"!"};
    return statement_mark(point->statement, frame->fronts == FRONTS_BY_FILL
                                                ? point->front % 2 > 0
                                                : frame->plane->colours[point->tile] % 2);
}

static void draw_point(const Frame *frame, const Point *point, const Point *current)
{
    long row = 0;
    long column = 0;
    if (!position_of(frame, point, &row, &column))
        return;
    const bool is_to_come = current && point > current;
    const Mark mark = point == current ? (Mark){"@"}
                      : is_to_come     ? (Mark){"."}
                                       : point_mark(frame, point);
    canvas_put(frame->canvas, row, column + lane_end(frame, point) + 1 - text_columns(mark.text),
               point == current ? STYLE_CURRENT
               : is_to_come     ? STYLE_DIM
                                : point_style(frame, point),
               mark.text);
    if (frame->fronts == FRONTS_BY_DIGIT && point->front >= 0)
        canvas_put(frame->canvas, row, column + frame->body, STYLE_DIM,
                   number_mark(point->front % 10).text);
}

/* Of the points that share a place, the first shows, unless another matters more. */
static void draw_points(const Frame *frame)
{
    const Plane *plane = frame->plane;
    const Point *current = plot_current(plane->plot, frame->view);
    for (int pass = 0; pass < 3; pass++)
        for (guint k = plane->members->len; k-- > 0;) {
            const Point *point = plot_point(plane->plot, g_array_index(plane->members, guint, k));
            if (pass == (point == current ? 2 : point->is_witness || point->is_broken))
                draw_point(frame, point, current);
        }
}

/* Sets the frames side by side, and gives the column after them. */
static long lay_out(Frame *frames, size_t count, long width, long height)
{
    long left = 0;
    for (size_t k = 0; k < count; k++) {
        frames[k].left = left;
        fit_frame(&frames[k], (width - left) / (long)(count - k) - (k + 1 < count ? GAP : 0),
                  height - 2);
        left += frame_width(&frames[k]) + GAP;
    }
    return left;
}

static long rows_needed(const Frame *frame)
{
    return 3 + (frame->plane->axes[0].count - 1) * frame->pitch[0];
}

Document *plot_text(const Plot *plot, const PlotView *view, size_t width, size_t height)
{
    g_autoptr(GArray) planes = plot_planes(plot, view);
    const Point *current = plot->touches->len ? plot_current(plot, view) : NULL;
    const long room = (long)width - (current ? (long)width / 3 : 0);
    Canvas canvas = {(long)width, height ? (long)height : TALLEST, NULL};
    Frame frames[2] = {0};
    for (guint k = 0; k < planes->len; k++)
        frames[k] =
            (Frame){.canvas = &canvas, .plane = &g_array_index(planes, Plane, k), .view = view};
    /* The legend depends on the frames' columns, and their rows on the legend. In a pane too small
     * for both, the points matter more. */
    lay_out(frames, planes->len, room, canvas.height);
    const char *remark = FRONT_NOTES[MAX(frames[0].fronts, frames[1].fronts)];
    const Plane *plane = frames[planes->len - 1].plane;
    g_autoptr(Document) full = plot_legend(plane, view, remark, (long)width, false);
    const long needed = MAX(rows_needed(&frames[0]), rows_needed(&frames[planes->len - 1]));
    g_autoptr(Document) legend =
        height == 0 || needed + (long)document_length(full) <= canvas.height
            ? document_ref(full)
            : plot_legend(plane, view, remark, (long)width, true);
    const bool has_legend = (long)document_length(legend) + 4 <= canvas.height;
    canvas.height -= has_legend ? (long)document_length(legend) : 0;
    const long end = lay_out(frames, planes->len, room, canvas.height);
    g_autofree Cell *cells = g_new0(Cell, (size_t)canvas.height * width + 1);
    canvas.cells = cells;
    for (const Frame *frame = frames; frame < frames + planes->len; frame++) {
        draw_axes(frame);
        draw_arrows(frame, false);
        draw_arrows(frame, true);
        draw_points(frame);
    }
    if (current)
        canvas_arrays(&canvas, plot, current, 1, end, canvas.height - 1);
    Document *out = document_new();
    canvas_print(&canvas, out);
    if (has_legend)
        document_append(out, legend);
    return out;
}
