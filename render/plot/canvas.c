#include "render/plot/canvas.h"

#include "render/plot/memory.h"

enum { GRID_GAP = 2 };

Mark nth_glyph(const char *glyphs, long position)
{
    Mark mark = {{0}};
    g_unichar_to_utf8(g_utf8_get_char(g_utf8_offset_to_pointer(glyphs, position)), mark.text);
    return mark;
}

Mark statement_mark(unsigned statement, bool is_hollow)
{
    return nth_glyph("●○■□▲△◆◇EeFfGgHhJjKkLlMmNnPpQqTtUuYyZzBb", 2L * (statement % 20) + is_hollow);
}

Cell *canvas_cell(const Canvas *canvas, long row, long column)
{
    return canvas->cells && row >= 0 && row < canvas->height && column >= 0 &&
                   column < canvas->width
               ? &canvas->cells[row * canvas->width + column]
               : NULL;
}

long canvas_put(const Canvas *canvas, long row, long column, Style style, const char *text)
{
    for (const char *next = text; *next; next = g_utf8_next_char(next)) {
        Cell *cell = canvas_cell(canvas, row, column++);
        if (cell)
            *cell = (Cell){g_utf8_get_char(next), style, NULL};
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

static void draw_grid(const Canvas *canvas, const ArrayGrid *grid, long top, long left)
{
    static const Style styles[] = {STYLE_DIM,  STYLE_NUMBER, STYLE_GOOD,
                                   STYLE_GOOD, STYLE_BAD,    STYLE_BAD};
    canvas_put(canvas, top, left, STYLE_STRONG, grid->title);
    for (long k = 0; k < grid->count[0] * grid->count[1]; k++)
        canvas_put(canvas, top + 1 + k / grid->count[1], left + k % grid->count[1],
                   styles[grid->states[k]], nth_glyph(ELEMENT_LETTERS, grid->states[k]).text);
}

void canvas_arrays(const Canvas *canvas, const Plot *plot, const Point *point, long top, long left,
                   long height)
{
    g_autoptr(GArray) grids = array_grids(plot, point, MAX(height - 1, 1));
    long column = left;
    long tallest = 0;
    FOR_ITEMS (const ArrayGrid, grid, grids) {
        const long width = MAX(grid->count[1], text_columns(grid->title));
        if (column > left && column + width > canvas->width) {
            top += tallest + 1;
            column = left;
            tallest = 0;
        }
        draw_grid(canvas, grid, top, column);
        tallest = MAX(tallest, grid->count[0]);
        column += width + GRID_GAP;
    }
}

Mark arrow_mark(long down, long across, bool is_long)
{
    return nth_glyph(is_long ? "⇖⇑⇗⇐ ⇒⇙⇓⇘" : "↖↑↗← →↙↓↘",
                     3 * CLAMP(down, -1, 1) + CLAMP(across, -1, 1) + 4);
}

static Style point_style(const Plane *plane, const Point *point)
{
    if (point->tile)
        return STYLE_PALETTE + plane->sight->colours[point->tile];
    if (plane->has_fronts && point->front >= 0)
        return STYLE_PALETTE + (unsigned)point->front % PALETTE_SIZE;
    if (plane->rank == 3)
        return STYLE_PALETTE + (unsigned)(plane_cell(plane, point, 2) % PALETTE_SIZE);
    return STYLE_PLAIN;
}

Look point_look(const Plane *plane, const Point *point, bool is_hollow)
{
    const Sight *sight = plane->sight;
    const Role role = sight_role(sight, point);
    if (point == sight->current || (role == ROLE_PICKED && !sight->current))
        return (Look){{"@"}, STYLE_CURRENT, 3};
    if (sight->current && point > sight->current)
        return (Look){{"."}, STYLE_DIM, 0};
    Look look = {statement_mark(point->statement, is_hollow), point_style(plane, point), 0};
    if (point->is_witness || point->is_broken)
        look =
            (Look){point->is_witness ? (Mark){"★"} : (Mark){"!"}, STYLE_BAD, 1 + point->is_witness};
    if (role == ROLE_SOURCE || role == ROLE_SINK)
        look = (Look){role == ROLE_SOURCE ? (Mark){"⊖"} : (Mark){"⊕"}, STYLE_WARNING, 2};
    if (sight->view->labels)
        look.mark = point_label(plane->plot, sight->view, point);
    return look;
}

void canvas_point(const Canvas *canvas, long row, long last, const Look *look, const Point *point)
{
    const long first = last + 1 - text_columns(look->mark.text);
    canvas_put(canvas, row, first, look->style, look->mark.text);
    for (long column = first; column <= last; column++)
        if (canvas_cell(canvas, row, column))
            canvas_cell(canvas, row, column)->point = point;
}
