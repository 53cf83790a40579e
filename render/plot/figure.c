/* A plot as a figure for slides: its planes, the arrays at the current step, and a legend. */
#include "render/plot/memory.h"
#include "render/plot/sheet.h"

#include <math.h>

enum {
    LEGEND_ROW = 30,
    LARGEST_SIDE = 720,
    WIDEST_PITCH = 64,
    WIDEST_SOLID_PITCH = 120,
    ELEMENT = 18
};
enum { WIDEST_ROW = 1300, LEAST_WIDTH = 420, TALLEST_GRID = 16 };

static const Lettering LEGEND_LETTERING = {.size = 18};
/* By ElementState. */
static const Colour ELEMENT_COLOURS[] = {WHITE, 0xcfe3f3, 0x009e73, 0x009e73, RED, RED};

static double pitch_for(const Sight *sight)
{
    double longest = 1;
    FOR_ITEMS (const Plane, plane, sight->planes) {
        const Spot size = projection_of(plane).size;
        longest = MAX(longest, MAX(size.x, size.y) + 1);
    }
    const double shrinking = sight->planes->len > sight->spaces ? 0.7 : 1;
    return shrinking * MIN(LARGEST_SIDE / longest,
                           sight_main_plane(sight)->rank == 3 ? WIDEST_SOLID_PITCH : WIDEST_PITCH);
}

/* In rows, with the planes of one slice together. `end` gets the corner after all of them. */
static GArray *lay_out(const Drawing *drawing, const Sight *sight, Spot *end)
{
    GArray *sheets = array_of(sizeof(Sheet), NULL);
    const double pitch = pitch_for(sight);
    Spot corner = {0};
    for (guint k = 0; k < sight->planes->len; k++) {
        Sheet sheet = sheet_at(drawing, sight_plane(sight, k), corner, pitch);
        if (k > 0 && k % sight->spaces == 0 &&
            corner.x + (sheet.end.x - corner.x) * sight->spaces > WIDEST_ROW) {
            corner = (Spot){0, end->y, 0};
            sheet = sheet_at(drawing, sight_plane(sight, k), corner, pitch);
        }
        g_array_append_val(sheets, sheet);
        corner.x = sheet.end.x;
        *end = (Spot){MAX(end->x, sheet.end.x), MAX(end->y, sheet.end.y), 0};
    }
    return sheets;
}

static uint64_t spot_hash(uint64_t hash, Spot at)
{
    return hash_mix(hash_mix(hash, (uint64_t)(at.x * 10)), (uint64_t)(at.y * 10));
}

/* The sheet of the same space that has the arrow's sink, if the arrow is to be drawn. Arrows cross
 * between slices only for a picked point, since all of them would hide the rest. */
static const Sheet *sheet_of_sink(const GArray *sheets, const Sheet *from, const Arrow *arrow)
{
    const Sight *sight = from->plane->sight;
    if (plane_takes(from->plane, arrow))
        return from;
    if (!sight->picked || !from->plane->has[arrow->source] || !sight_wants(sight, arrow))
        return NULL;
    FOR_ITEMS (const Sheet, sheet, sheets)
        if (sheet->plane->space == from->plane->space && sheet->plane->has[arrow->sink])
            return sheet;
    return NULL;
}

/* Broken ones go on top. Arrows between the same two places are drawn once. */
static void draw_arrows(const GArray *sheets, const Sight *sight)
{
    const Plot *plot = sight->plot;
    for (int broken = 0; broken < 2; broken++) {
        g_autoptr(GHashTable) drawn = pointer_table(NULL);
        FOR_ITEMS (const Sheet, from, sheets)
            FOR_ITEMS (const Arrow, arrow, plot->arrows) {
                const Sheet *to =
                    arrow->is_broken == broken ? sheet_of_sink(sheets, from, arrow) : NULL;
                if (!to)
                    continue;
                const Spot start = sheet_spot(from, plot_point(plot, arrow->source));
                const Spot end = sheet_spot(to, plot_point(plot, arrow->sink));
                const bool is_seen = hypot(end.x - start.x, end.y - start.y) > 0.5;
                sight_record(sight, arrow, is_seen ? FATE_DRAWN : FATE_SAME_PLACE);
                if (is_seen &&
                    g_hash_table_add(drawn, hash_key(spot_hash(spot_hash(1, start), end))))
                    sheet_draw_arrow(from, to, arrow);
            }
    }
}

/* A thick line starts each line of the cache. Gives the corner after the grid. */
static Spot draw_grid(const Drawing *drawing, const ArrayGrid *grid, Spot corner, long line_length)
{
    const Lettering title = {.size = 18, .is_bold = true};
    const Lettering letter = {
        .size = 13, .alignment = ALIGN_MIDDLE, .colour = WHITE, .is_bold = true};
    const Spot end = {corner.x + (double)grid->count[1] * ELEMENT,
                      corner.y + (double)grid->count[0] * ELEMENT, 0};
    draw_text(drawing, (Spot){corner.x, corner.y - 8, 0}, title, grid->title);
    for (long k = 0; k < grid->count[0] * grid->count[1]; k++) {
        const ElementState state = grid->states[k];
        const long row = k / grid->count[1];
        const Spot at = {corner.x + (double)(k % grid->count[1]) * ELEMENT,
                         corner.y + (double)row * ELEMENT, 0};
        draw_box(drawing, at, ELEMENT, ELEMENT,
                 (Pen){.fill = ELEMENT_COLOURS[state],
                       .stroke = 0xb0b0b0,
                       .width = 0.6,
                       .kind = "element"});
        if (state > ELEMENT_CACHED)
            draw_text(drawing, (Spot){at.x + ELEMENT / 2.0, at.y + 14, 0}, letter,
                      (char[]){ELEMENT_LETTERS[state], 0});
    }
    for (long column = 0; column <= grid->count[1]; column++) {
        const double x = corner.x + (double)column * ELEMENT;
        if ((grid->start[1] + column) % line_length == 0)
            draw_segment(drawing, (Spot){x, corner.y, 0}, (Spot){x, end.y, 0},
                         (Pen){.stroke = INK, .width = 1.5});
    }
    return (Spot){MAX(end.x, corner.x + text_width(grid->title, title)), end.y, 0};
}

/* In a row below the planes, which end at `end`. Gives the new end. */
static Spot draw_arrays(const Drawing *drawing, const Sight *sight, Spot end)
{
    g_autoptr(GArray) grids = array_grids(sight->plot, sight->current, TALLEST_GRID);
    Spot corner = {SHEET_BORDER, end.y + LEGEND_ROW, 0};
    FOR_ITEMS (const ArrayGrid, grid, grids) {
        const Spot after = draw_grid(drawing, grid, corner, sight->plot->line_length);
        corner.x = after.x + SHEET_BORDER;
        end = (Spot){MAX(end.x, after.x), MAX(end.y, after.y), 0};
    }
    return end;
}

typedef struct {
    const Drawing *drawing;
    Spot next;
    double width;
} Legend;

/* Adds an entry's text, and gives the middle of the room for its symbol. */
static Spot legend_entry(Legend *legend, const char *text, double symbol)
{
    const double length = symbol + text_width(text, LEGEND_LETTERING) + SHEET_BORDER;
    if (legend->next.x > SHEET_BORDER && legend->next.x + length > legend->width)
        legend->next = (Spot){SHEET_BORDER, legend->next.y + LEGEND_ROW, 0};
    const Spot middle = {legend->next.x + (symbol - 8) / 2, legend->next.y - 6, 0};
    draw_text(legend->drawing, (Spot){legend->next.x + symbol, legend->next.y, 0}, LEGEND_LETTERING,
              text);
    legend->next.x += length;
    legend->width = MAX(legend->width, legend->next.x);
    return middle;
}

/* The text may be NULL. */
static void legend_remark(Legend *legend, TAKE char *text)
{
    if (text && *text)
        legend_entry(legend, text, 0);
    g_free(text);
}

static void legend_box(Legend *legend, const char *text, Pen pen)
{
    const Spot at = legend_entry(legend, text, 26);
    draw_box(legend->drawing, (Spot){at.x - 9, at.y - 9, 0}, 18, 18, pen);
}

static void legend_line(Legend *legend, const char *text, double reach, Pen pen)
{
    const Spot at = legend_entry(legend, text, 40);
    draw_segment(legend->drawing, (Spot){at.x - reach, at.y, 0}, (Spot){at.x + reach, at.y, 0},
                 pen);
}

static void add_symbols(Legend *legend, const Sight *sight, const Sheet *sheet)
{
    const Plot *plot = sight->plot;
    const Plane *plane = sheet->plane;
    for (guint k = 0; k < plot->statements->len; k++)
        draw_shape(legend->drawing, k, legend_entry(legend, plot->statements->pdata[k], 22), 7,
                   statement_colour(plot, k));
    bool has_arrows[2] = {false, false};
    bool has_witness = false;
    FOR_ITEMS (const Arrow, arrow, plot->arrows)
        has_arrows[arrow->is_broken] |= sight_wants(sight, arrow);
    FOR_ITEMS (const Point, point, plot->points)
        has_witness |= point->is_witness;
    const char *const meanings[] = {plot->title ? "pair" : "dependence", "broken"};
    for (int broken = 0; broken < 2; broken++) {
        if (!has_arrows[broken])
            continue;
        const Spot at = legend_entry(legend, meanings[broken], 36);
        draw_arrow(legend->drawing, (Spot){at.x - 14, at.y, 0}, (Spot){at.x + 14, at.y, 0},
                   (Spot){0}, 1, broken);
    }
    if (has_witness)
        draw_circle(legend->drawing, legend_entry(legend, "witness", 28), 8,
                    (Pen){.stroke = RED, .width = 3});
    if (sheet_has_outlines(sheet))
        legend_line(legend, "outline", 14, outline_pen(INK));
    if (plot->tile_count > 0)
        legend_box(legend, "tile", tile_pen(palette_colour(0)));
    if (sheet->has_bands)
        legend_line(legend, "parallel front", 9,
                    front_pen(plot->tile_count ? GREY : palette_colour(0), 16));
    else if (sheet->has_numbers)
        legend_entry(legend, "circled: parallel fronts", 0);
    else if (plane->rank == 3 && plane->has_fronts &&
             (sheet->has_tile_fronts || plot->tile_count == 0))
        legend_entry(legend, "colours: parallel fronts", 0);
}

static void add_remarks(Legend *legend, const Sight *sight)
{
    const Plot *plot = sight->plot;
    const Plane *plane = sight_main_plane(sight);
    g_autoptr(GPtrArray) omissions = sight_omissions(sight);
    legend_remark(legend, settings_format(plot->parameters, " = ", ", "));
    for (int axis = 0; axis < plane->rank; axis++)
        legend_remark(legend, g_strdup(plane->axes[axis].meaning));
    legend_remark(legend, g_strdup(labels_meaning(sight->view->labels)));
    legend_remark(legend, g_strdup(plot->window ? "a corner of the domain" : NULL));
    legend_remark(legend, g_strdup(sight_overlay_text(sight)));
    legend_remark(legend, sight_filter_text(sight));
    if (sight->view->layout == LAYOUT_SLICES && sight->planes->len < sight->slices * sight->spaces)
        legend_remark(legend, g_strdup_printf("%u of %u slices", sight->planes->len / sight->spaces,
                                              sight->slices));
    for (guint k = 0; k < omissions->len; k++)
        legend_remark(legend,
                      g_strconcat(k ? "" : "arrows not drawn: ", omissions->pdata[k], NULL));
}

static void add_cache_legend(Legend *legend, const Sight *sight)
{
    const Plot *plot = sight->plot;
    legend_remark(legend, g_strdup_printf("at %s, misses so far: %u", sight->current->name,
                                          sight->current->misses));
    legend_box(legend, "miss", (Pen){.fill = ELEMENT_COLOURS[ELEMENT_READ_MISS]});
    legend_box(legend, "hit", (Pen){.fill = ELEMENT_COLOURS[ELEMENT_READ_HIT]});
    g_autofree char *cache =
        g_strdup_printf("in the cache (%u lines of %u)", plot->cache_lines, plot->line_length);
    legend_box(legend, cache, (Pen){.fill = ELEMENT_COLOURS[ELEMENT_CACHED]});
}

char *plot_figure(const Plot *plot, const PlotView *view, FigureFormat format, bool animated)
{
    g_autoptr(Sight) sight = sight_new(plot, view);
    Drawing drawing = drawing_new(format);
    Spot end = {0};
    g_autoptr(GArray) sheets = lay_out(&drawing, sight, &end);
    FOR_ITEMS (const Sheet, sheet, sheets)
        sheet_draw_ground(sheet);
    draw_arrows(sheets, sight);
    FOR_ITEMS (const Sheet, sheet, sheets)
        sheet_draw_points(sheet, animated);
    const bool has_arrays = sight->current && !animated && plot->touches->len > 0;
    if (has_arrays)
        end = draw_arrays(&drawing, sight, end);
    Legend legend = {&drawing,
                     {SHEET_BORDER, end.y + LEGEND_ROW + 6, 0},
                     MAX(end.x + SHEET_BORDER, LEAST_WIDTH)};
    add_symbols(&legend, sight, &g_array_index(sheets, Sheet, sight->spaces - 1));
    add_remarks(&legend, sight);
    if (has_arrays)
        add_cache_legend(&legend, sight);
    return drawing_finish(&drawing, legend.width, legend.next.y + SHEET_BORDER);
}
