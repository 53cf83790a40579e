/* A plot in characters. Everything that colour shows, a glyph shows too. */
#include "render/plot.h"

enum { MARGIN = 5, GAP = 3, WIDEST_GRID = 16, TALLEST = 400 };

typedef struct {
    gunichar glyph;
    Style style;
} Cell;

typedef struct {
    long width, height;
    Cell *cells;
} Canvas;

static void put(const Canvas *canvas, long row, long column, gunichar glyph, Style style)
{
    if (row >= 0 && row < canvas->height && column >= 0 && column < canvas->width)
        canvas->cells[row * canvas->width + column] = (Cell){glyph, style};
}

static long put_text(const Canvas *canvas, long row, long column, Style style, const char *format,
                     ...) G_GNUC_PRINTF(5, 6);

static long put_text(const Canvas *canvas, long row, long column, Style style, const char *format,
                     ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    for (const char *next = text; *next; next = g_utf8_next_char(next))
        put(canvas, row, column++, g_utf8_get_char(next), style);
    return column;
}

static gunichar nth(const char *glyphs, long position)
{
    return g_utf8_get_char(g_utf8_offset_to_pointer(glyphs, position));
}

/* Neighbouring tiles alternate between the filled and the hollow form. */
static gunichar glyph_of(unsigned statement, bool is_hollow)
{
    return statement < 4 ? nth("●○■□▲△◆◇", 2 * statement + is_hollow)
                         : (gunichar)(is_hollow ? 'e' : 'E') + (statement - 4) % 22;
}

/* Where a plane goes on the canvas, and which part of it shows. */
typedef struct {
    long left, width, rows, columns;
    long pitch[2], origin[2];
    unsigned lanes; /* Side by side in one cell, one for each statement. */
} Frame;

static Frame frame_for(const Plot *plot, const Plane *plane, const Point *focus, long width,
                       long height)
{
    Frame frame = {.lanes = plane->axes[0] < 0 ? 1 : MIN(plot->statements->len, 3)};
    const double extents[] = {(double)plane->high[0] - (double)plane->low[0] + 1,
                              (double)plane->high[1] - (double)plane->low[1] + 1};
    const bool is_roomy = extents[0] * 2 - 1 <= (double)height &&
                          extents[1] * (frame.lanes + 3) <= (double)(width - MARGIN);
    frame.pitch[0] = is_roomy ? 2 : 1;
    frame.pitch[1] =
        frame.lanes + (extents[1] * (frame.lanes + 3) <= (double)(width - MARGIN)
                           ? 3
                           : extents[1] * (frame.lanes + 1) <= (double)(width - MARGIN));
    const long room[] = {MAX((height + frame.pitch[0] - 1) / frame.pitch[0], 1),
                         MAX((width - MARGIN) / frame.pitch[1], 1)};
    for (int axis = 0; axis < 2; axis++) {
        const long shown = (long)MIN(extents[axis], (double)room[axis]);
        const long centre = focus ? plane_coordinate(plane, focus, axis) : plane->low[axis];
        frame.origin[axis] =
            CLAMP(centre - shown / 2, plane->low[axis], plane->high[axis] - shown + 1);
        *(axis ? &frame.columns : &frame.rows) = shown;
    }
    frame.width = MAX(MARGIN + frame.columns * frame.pitch[1], (long)strlen(plane->caption));
    return frame;
}

static bool position_of(const Frame *frame, const Plane *plane, const Point *point, long *row,
                        long *column)
{
    const long down = plane_coordinate(plane, point, 0) - frame->origin[0];
    const long across = plane_coordinate(plane, point, 1) - frame->origin[1];
    *row = 2 + MIN(down, frame->rows) * frame->pitch[0];
    *column = frame->left + MARGIN + MIN(across, frame->columns) * frame->pitch[1];
    return down >= 0 && down < frame->rows && across >= 0 && across < frame->columns;
}

static void draw_axes(const Canvas *canvas, const Plot *plot, const Plane *plane,
                      const Frame *frame)
{
    const bool is_cut = frame->rows - 1 < plane->high[0] - plane->low[0] ||
                        frame->columns - 1 < plane->high[1] - plane->low[1];
    const char *across = plot->depth[plane->space] ? plot->names[plane->space][plane->axes[1]] : "";
    put_text(canvas, 0, put_text(canvas, 0, frame->left, STYLE_STRONG, "%s", plane->caption),
             STYLE_DIM, "%s", is_cut ? " (part)" : "");
    put_text(canvas, 1, frame->left, STYLE_LOOP, "%.2s\\%.2s",
             plane->axes[0] < 0 ? "" : plot->names[plane->space][plane->axes[0]], across);
    for (long k = 0, free = frame->left + MARGIN; k < frame->columns; k++) {
        const long column = frame->left + MARGIN + k * frame->pitch[1];
        if (column >= free && (frame->pitch[1] > 2 || (frame->origin[1] + k) % 4 == 0))
            free = put_text(canvas, 1, column, STYLE_DIM, "%ld", frame->origin[1] + k) + 1;
    }
    for (long k = 0; k < frame->rows; k++) {
        if (plane->axes[0] >= 0)
            put_text(canvas, 2 + k * frame->pitch[0], frame->left, STYLE_DIM, "%3ld",
                     frame->origin[0] + k);
        else if (plot->points->len > 0)
            put_text(canvas, 2 + k * frame->pitch[0], frame->left, STYLE_DIM, "%.4s",
                     (const char *)plot->statements->pdata[frame->origin[0] + k]);
    }
}

/* An arrow stands beside its source, and points the way to its sink. */
static void draw_arrows(const Canvas *canvas, const Plot *plot, const Plane *plane,
                        const Frame *frame, bool broken)
{
    FOR_ITEMS (const Arrow, arrow, plot->arrows) {
        long row = 0;
        long column = 0;
        if (arrow->is_broken != broken || !plane->has[arrow->source] || !plane->has[arrow->sink] ||
            !position_of(frame, plane, plot_point(plot, arrow->source), &row, &column))
            continue;
        long signs[2];
        for (int axis = 0; axis < 2; axis++) {
            const long distance = plane_coordinate(plane, plot_point(plot, arrow->sink), axis) -
                                  plane_coordinate(plane, plot_point(plot, arrow->source), axis);
            signs[axis] = (distance > 0) - (distance < 0);
        }
        if ((signs[0] || signs[1]) &&
            (signs[0] ? frame->pitch[0] > 1 : frame->pitch[1] > frame->lanes))
            put(canvas, row + signs[0],
                column + (signs[1] < 0   ? -1
                          : signs[1] > 0 ? (long)frame->lanes + (frame->pitch[1] > frame->lanes + 1)
                                         : 0),
                nth("↖↑↗← →↙↓↘", 3 * signs[0] + signs[1] + 4), broken ? STYLE_BAD : STYLE_DIM);
    }
}

static void draw_points(const Canvas *canvas, const Plot *plot, const Plane *plane,
                        const Frame *frame, long step)
{
    const bool shows_fronts = plot_has_fronts(plot);
    FOR_ITEMS (const guint, member, plane->members) {
        const Point *point = plot_point(plot, *member);
        long row = 0;
        long column = 0;
        if (!position_of(frame, plane, point, &row, &column))
            continue;
        Cell cell = {glyph_of(point->statement, point->tile & 1),
                     point->tile ? STYLE_PALETTE + point->colour % PALETTE_SIZE
                     : shows_fronts && point->front >= 0
                         ? STYLE_PALETTE + (unsigned)point->front % PALETTE_SIZE
                         : STYLE_PLAIN};
        if (shows_fronts && point->front >= 0 && frame->pitch[1] > frame->lanes + 1)
            put(canvas, row, column + frame->lanes, '0' + (gunichar)(point->front % 10), STYLE_DIM);
        if (point->is_broken || point->is_witness)
            cell = (Cell){point->is_witness ? nth("★", 0) : '!', STYLE_BAD};
        if (step >= 0 && *member >= step)
            cell = *member == step ? (Cell){'@', STYLE_CURRENT} : (Cell){nth("·", 0), STYLE_DIM};
        put(canvas, row, column + point->statement % frame->lanes, cell.glyph, cell.style);
    }
}

/* The last two dimensions of an array, around the element that the instance touches first. */
static long draw_array(const Canvas *canvas, const Plot *plot, const Point *point,
                       const PlotTouch *first, long left, long height)
{
    const PlotArray *array = &g_array_index(plot->arrays, PlotArray, first->array);
    const int across = (int)array->rank - 1;
    const int down = across - 1;
    const long rows =
        down < 0 ? 1 : MIN(array->high[down] - array->low[down] + 1, MIN(height, WIDEST_GRID));
    const long columns = MIN(array->high[across] - array->low[across] + 1, WIDEST_GRID);
    const long top = down < 0 ? 0
                              : CLAMP(first->at[down] - rows / 2, array->low[down],
                                      array->high[down] - rows + 1);
    const long start = CLAMP(first->at[across] - columns / 2, array->low[across],
                             array->high[across] - columns + 1);
    const long end = put_text(canvas, 1, left, STYLE_STRONG, "%s", array->name);
    for (long k = 0; k < rows * columns; k++)
        put(canvas, 2 + k / columns, left + k % columns, nth("·", 0), STYLE_DIM);
    for (guint k = point->first_touch; k < point->first_touch + point->touch_count; k++) {
        const PlotTouch *touch = &g_array_index(plot->touches, PlotTouch, k);
        const long row = down < 0 ? 0 : touch->at[down] - top;
        if (touch->array == first->array && row >= 0 && row < rows && touch->at[across] >= start &&
            touch->at[across] < start + columns)
            put(canvas, 2 + row, left + touch->at[across] - start,
                (gunichar) "rwRW"[touch->writes + 2 * touch->misses],
                touch -> misses ? STYLE_BAD : STYLE_GOOD);
    }
    return MAX(left + columns, end) + 2;
}

static void draw_arrays(const Canvas *canvas, const Plot *plot, const Point *point, long left,
                        long height)
{
    for (guint array = 0; array < plot->arrays->len; array++)
        for (guint k = point->first_touch; k < point->first_touch + point->touch_count; k++)
            if (g_array_index(plot->touches, PlotTouch, k).array == array) {
                left = draw_array(canvas, plot, point, &g_array_index(plot->touches, PlotTouch, k),
                                  left, height);
                break;
            }
}

static void add_canvas(Document *out, const Canvas *canvas)
{
    long height = canvas->height;
    for (long cell = height * canvas->width; cell > 0 && !canvas->cells[cell - 1].glyph; cell--)
        height = (cell - 2) / canvas->width + 1;
    for (long row = 0; row < height; row++) {
        const Cell *cells = &canvas->cells[row * canvas->width];
        long length = canvas->width;
        while (length > 0 && !cells[length - 1].glyph)
            length--;
        document_line(out, 0, 0);
        for (long column = 0; column < length; column++) {
            char bytes[8] = {0};
            g_unichar_to_utf8(cells[column].glyph ? cells[column].glyph : ' ', bytes);
            document_add(out, cells[column].style, bytes);
        }
    }
}

static void add_legend(Document *out, const Plot *plot, const PlotView *view)
{
    size_t broken = 0;
    FOR_ITEMS (const Arrow, arrow, plot->arrows)
        broken += arrow->is_broken;
    g_autofree char *parameters = settings_format(plot->parameters, "=", " ");
    document_line(out, 0, 0);
    for (guint k = 0; k < MIN(plot->statements->len, 8); k++) {
        char bytes[8] = {0};
        g_unichar_to_utf8(glyph_of(k, false), bytes);
        document_addf(out, STYLE_PLAIN, "%s %s  ", bytes, (const char *)plot->statements->pdata[k]);
    }
    document_addf(out, STYLE_DIM, "%s%s%u points · %u dependences%s", parameters,
                  *parameters ? " · " : "", plot->points->len, plot->arrows->len,
                  plot_has_fronts(plot) ? " · digits: parallel fronts" : "");
    if (broken > 0)
        document_addf(out, STYLE_BAD, " · ! %zu broken, ★ witness", broken);
    const Point *last =
        plot->points->len
            ? plot_point(plot, view->step >= 0 ? (size_t)view->step : plot->points->len - 1)
            : NULL;
    if (!last || (view->step < 0 && plot->touches->len == 0))
        return;
    document_line(out, 0, 0);
    if (view->step >= 0)
        document_addf(out, STYLE_STRONG, "@ %s, step %ld of %u · ", last->name, view->step + 1,
                      plot->points->len);
    document_addf(out, STYLE_DIM, "%u misses in %u accesses%s (cache: %u lines of %u)",
                  last->misses, last->first_touch + last->touch_count,
                  view->step >= 0 ? "; R W miss, r w hit" : "", plot->cache_lines,
                  plot->line_length);
}

Document *plot_text(const Plot *plot, const PlotView *view, size_t width, size_t height)
{
    const long rows = height ? MAX((long)height - 4, 1) : TALLEST;
    g_autofree Cell *cells = g_new0(Cell, (size_t)(rows + 2) * width);
    const Canvas canvas = {(long)width, rows + 2, cells};
    g_autoptr(GArray) planes = plot_planes(plot, view);
    const Point *current = view->step >= 0 ? plot_point(plot, (size_t)view->step) : NULL;
    const Point *focus = current;
    FOR_ITEMS (const Point, point, plot->points)
        focus = !focus && point->is_witness ? point : focus;
    const long share = ((long)width - (current ? (long)width / 3 : 0)) / planes->len - GAP;
    long left = 0;
    FOR_ITEMS (const Plane, plane, planes) {
        Frame frame = frame_for(plot, plane, focus, share, rows);
        frame.left = left;
        draw_axes(&canvas, plot, plane, &frame);
        draw_arrows(&canvas, plot, plane, &frame, false);
        draw_arrows(&canvas, plot, plane, &frame, true);
        draw_points(&canvas, plot, plane, &frame, view->step);
        left += frame.width + GAP +
                (long)strlen(" (part)") * (frame.width < (long)strlen(plane->caption) + 7);
    }
    if (current)
        draw_arrays(&canvas, plot, current, left, rows);
    Document *out = document_new();
    add_canvas(out, &canvas);
    add_legend(out, plot, view);
    return out;
}
