#include "render/plot/canvas.h"

enum { WIDEST_GRID = 16, GRID_GAP = 2 };

Mark nth_glyph(const char *glyphs, long position)
{
    Mark mark = {{0}};
    g_unichar_to_utf8(g_utf8_get_char(g_utf8_offset_to_pointer(glyphs, position)), mark.text);
    return mark;
}

Mark statement_mark(unsigned statement, bool is_hollow)
{
    return nth_glyph("●○■□▲△◆◇EeFfGgHhJjKkLlMmNnPpQqSsTtUuYyZz", 2L * (statement % 20) + is_hollow);
}

Cell *canvas_cell(const Canvas *canvas, long row, long column)
{
    return row >= 0 && row < canvas->height && column >= 0 && column < canvas->width
               ? &canvas->cells[row * canvas->width + column]
               : NULL;
}

long canvas_put(const Canvas *canvas, long row, long column, Style style, const char *text)
{
    for (const char *next = text; *next; next = g_utf8_next_char(next)) {
        Cell *cell = canvas_cell(canvas, row, column++);
        if (cell)
            *cell = (Cell){g_utf8_get_char(next), style};
    }
    return column;
}

static long row_length(const Canvas *canvas, long row)
{
    long length = canvas->width;
    while (length > 0 && !canvas_cell(canvas, row, length - 1)->glyph)
        length--;
    return length;
}

void canvas_print(const Canvas *canvas, Document *out)
{
    long height = canvas->height;
    while (height > 0 && row_length(canvas, height - 1) == 0)
        height--;
    g_autoptr(GString) run = g_string_new("");
    for (long row = 0; row < height; row++) {
        const Cell *cells = canvas_cell(canvas, row, 0);
        const long length = row_length(canvas, row);
        document_line(out, 0, 0);
        for (long column = 0; column < length; column++) {
            g_string_append_unichar(run, cells[column].glyph ? cells[column].glyph : ' ');
            if (column + 1 < length && cells[column + 1].style == cells[column].style)
                continue;
            document_add(out, cells[column].style, run->str);
            g_string_truncate(run, 0);
        }
    }
}

/* The part of an array that shows: its last two dimensions, around one element. */
typedef struct {
    const PlotArray *array;
    const PlotTouch *centre;
    long start[2], count[2];
} Window;

static Window window_on(const Plot *plot, const PlotTouch *centre, long height)
{
    const PlotArray *array = &g_array_index(plot->arrays, PlotArray, centre->array);
    Window window = {array, centre, {0, 0}, {1, 1}};
    for (int axis = array->rank < 2; axis < 2; axis++) {
        const int k = (int)array->rank - 2 + axis;
        const double extent = (double)array->high[k] - (double)array->low[k] + 1;
        const long count =
            (long)MIN(extent, (double)(axis ? WIDEST_GRID : MIN(height, WIDEST_GRID)));
        window.count[axis] = count;
        window.start[axis] =
            CLAMP(centre->at[k] - count / 2, array->low[k], array->high[k] - count + 1);
    }
    return window;
}

/* A letter if the point touches the element, in capitals if it misses. */
static Cell element_cell(const Plot *plot, const Point *point, unsigned array, const long *at,
                         GHashTable *cached)
{
    bool is_touched = false;
    bool writes = false;
    bool misses = false;
    for (guint k = 0; k < point->touch_count; k++) {
        const PlotTouch *touch = plot_touch(plot, point, k);
        if (touch->array == array && memcmp(touch->at, at, sizeof touch->at) == 0) {
            is_touched = true;
            writes |= touch->writes;
            misses |= touch->misses;
        }
    }
    if (is_touched)
        return (Cell){(gunichar)("rwRW"[writes + 2 * misses]), misses ? STYLE_BAD : STYLE_GOOD};
    return g_hash_table_contains(cached, plot_line_of(plot, array, at)) ? (Cell){'=', STYLE_NUMBER}
                                                                        : (Cell){'.', STYLE_DIM};
}

static void draw_window(const Canvas *canvas, const Plot *plot, const Point *point,
                        const Window *window, long top, long left)
{
    const unsigned rank = window->array->rank;
    g_autoptr(GHashTable) cached = plot_cached_lines(plot, point);
    PlotTouch element = *window->centre;
    for (long k = 0; k < window->count[0] * window->count[1]; k++) {
        const long row = k / window->count[1];
        const long column = k % window->count[1];
        if (rank > 1)
            element.at[rank - 2] = window->start[0] + row;
        element.at[rank - 1] = window->start[1] + column;
        Cell *cell = canvas_cell(canvas, top + row, left + column);
        if (cell)
            *cell = element_cell(plot, point, element.array, element.at, cached);
    }
}

static char *window_title(const Window *window)
{
    g_autoptr(GString) title = g_string_new(window->array->name);
    for (unsigned k = 0; k + 2 < window->array->rank; k++)
        g_string_append_printf(title, "[%ld]", window->centre->at[k]);
    return printable(title->str);
}

/* The point's last touch of the array, which is its write if it has one. */
static const PlotTouch *touch_of(const Plot *plot, const Point *point, unsigned array)
{
    for (guint k = point->touch_count; k-- > 0;)
        if (plot_touch(plot, point, k)->array == array)
            return plot_touch(plot, point, k);
    return NULL;
}

void canvas_arrays(const Canvas *canvas, const Plot *plot, const Point *point, long top, long left,
                   long height)
{
    long column = left;
    long tallest = 0;
    for (guint array = 0; array < plot->arrays->len; array++) {
        const PlotTouch *centre = touch_of(plot, point, array);
        if (!centre)
            continue;
        const Window window = window_on(plot, centre, MAX(height - 1, 1));
        g_autofree char *title = window_title(&window);
        const long width = MAX(window.count[1], text_columns(title));
        if (column > left && column + width > canvas->width) {
            top += tallest + 1;
            column = left;
            tallest = 0;
        }
        canvas_put(canvas, top, column, STYLE_STRONG, title);
        draw_window(canvas, plot, point, &window, top + 1, column);
        tallest = MAX(tallest, window.count[0]);
        column += width + GRID_GAP;
    }
}
