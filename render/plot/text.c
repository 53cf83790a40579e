/* A plot in characters: shares the room among its planes, its arrays and its legend. */
#include "render/plot/actions.h"

enum { GAP = 3, TALLEST = 400, LEAST_ROWS = 4, TALLEST_SOLID = 30 };

static CanvasArea draw_plane(const Canvas *canvas, const Plane *plane, CanvasArea area,
                             Remarks *remarks)
{
    if (plane->rank < 3)
        return canvas_flat(canvas, plane, area, remarks);
    area.height = MIN(area.height, canvas->height < TALLEST ? canvas->height : TALLEST_SOLID);
    return canvas_solid(canvas, plane, area, remarks);
}

/* Sets `count` planes side by side, and gives the room that they take. */
static CanvasArea draw_row(const Canvas *canvas, const Sight *sight, size_t first, size_t count,
                           CanvasArea area, Remarks *remarks)
{
    CanvasArea taken = {area.top, area.left, 0, 0};
    for (size_t k = 0; k < count; k++) {
        const long width = (area.width - taken.width + GAP) / (long)(count - k) - GAP;
        const CanvasArea own = draw_plane(
            canvas, sight_plane(sight, first + k),
            (CanvasArea){area.top, area.left + taken.width, area.height, width}, remarks);
        taken.width += own.width + GAP;
        taken.height = MAX(taken.height, own.height);
    }
    return taken;
}

/* Slices fill rows. If not all fit, those from the chosen one on show. Gives the column after them.
 */
static long draw_planes(const Canvas *canvas, const Sight *sight, long width, Remarks *remarks)
{
    const Canvas unseen = {canvas->width, canvas->height, NULL};
    const long spaces = sight->spaces;
    const long slices = sight->planes->len / spaces;
    const long least = MIN(sight_main_plane(sight)->axes[0].count + 2, canvas->height);
    const CanvasArea one = draw_row(&unseen, sight, 0, sight->spaces,
                                    (CanvasArea){0, 0, canvas->height, width}, remarks);
    const long across = CLAMP((width + GAP) / MAX(one.width, 1), 1, slices);
    const long rows = CLAMP(canvas->height / MAX(least, 1), 1, (slices + across - 1) / across);
    const long shown = MIN(slices, rows * across);
    const long first = MIN((long)sight->slice - sight_plane(sight, 0)->slice, slices - shown);
    const long each = slices > 1 ? (width + GAP) / across : width + GAP;
    long top = 0;
    long end = 0;
    for (long k = 0; k < shown; k += across) {
        const long count = MIN(across, shown - k);
        const CanvasArea taken =
            draw_row(canvas, sight, (size_t)((first + k) * spaces), (size_t)(count * spaces),
                     (CanvasArea){top, 0, canvas->height / rows, count * each - GAP}, remarks);
        top += MIN(taken.height + 1, canvas->height / rows);
        end = MAX(end, taken.width);
    }
    remarks->planes = (unsigned)shown;
    return end;
}

/* Draws all but the legend afresh. */
static Remarks draw(const Canvas *canvas, const Sight *sight)
{
    const bool has_arrays = sight->current && sight->plot->touches->len > 0;
    Remarks remarks = {0};
    memset(canvas->cells, 0, (size_t)(canvas->width * canvas->height) * sizeof(Cell));
    sight_reset_fates(sight);
    const long end =
        draw_planes(canvas, sight, canvas->width - (has_arrays ? canvas->width / 3 : 0), &remarks);
    if (has_arrays)
        canvas_arrays(canvas, sight->plot, sight->current, 1, end, canvas->height - 1);
    return remarks;
}

static long rows_used(const Canvas *canvas)
{
    long end = canvas->width * canvas->height;
    while (end > 0 && !canvas->cells[end - 1].glyph)
        end--;
    return (end + canvas->width - 1) / MAX(canvas->width, 1);
}

/* Without room for a legend, the caption's row says that arrows are missing. */
static void warn_in_caption(const Canvas *canvas, const Sight *sight)
{
    const size_t missing = sight_count_pairs(sight, ~(1U << FATE_DRAWN), false);
    g_autofree char *text = g_strdup_printf(" %zu arrows not drawn", missing);
    if (missing > 0)
        canvas_put(canvas, 0, MAX(canvas->width - text_columns(text), 0), STYLE_WARNING, text);
}

/* The legend depends on what was drawn, and that on the rows that the legend leaves. It is whole if
 * the picture does not need them, and otherwise brief. */
static Document *draw_with_legend(Canvas *canvas, const Sight *sight, bool is_limited)
{
    const long height = canvas->height;
    Remarks remarks = draw(canvas, sight);
    g_autoptr(Document) whole = plot_legend(sight, &remarks, canvas->width, false);
    if (!is_limited || rows_used(canvas) + (long)document_length(whole) <= height)
        return g_steal_pointer(&whole);
    for (;;) {
        g_autoptr(Document) brief = plot_legend(sight, &remarks, canvas->width, true);
        const long left = height - (long)document_length(brief);
        if (rows_used(canvas) <= left)
            return g_steal_pointer(&brief);
        canvas->height = left >= LEAST_ROWS ? left : height;
        remarks = draw(canvas, sight);
        if (left < LEAST_ROWS) {
            warn_in_caption(canvas, sight);
            return document_new();
        }
    }
}

static Document *picture_of(const Sight *sight, size_t width, size_t height, bool has_actions)
{
    Canvas canvas = {(long)width, height ? (long)height : TALLEST, NULL};
    g_autofree Cell *cells = g_new0(Cell, (size_t)canvas.height * width + 1);
    canvas.cells = cells;
    g_autoptr(Document) legend = draw_with_legend(&canvas, sight, height > 0);
    Document *out = document_new();
    canvas_print(&canvas, out);
    document_append(out, legend);
    if (has_actions)
        actions_add(out, sight, &canvas);
    return out;
}

Document *plot_picture(const Plot *plot, const PlotView *view, size_t width, size_t height,
                       Fate *fates)
{
    g_autoptr(Sight) sight = sight_new(plot, view);
    Document *out = picture_of(sight, width, height, false);
    if (fates)
        memcpy(fates, sight->fates, plot->arrows->len * sizeof(Fate));
    return out;
}

Document *plot_text(const Plot *plot, const PlotView *view, size_t width, size_t height)
{
    g_autoptr(Sight) sight = sight_new(plot, view);
    return picture_of(sight, width, height, true);
}
