/* A plot as a figure for slides. */
#include "render/plot/plot.h"
#include "render/plot/svg.h"

#include <math.h>

enum { TOP = 84, BORDER = 24, LEGEND_ROW = 30, LARGEST_SIDE = 720, WIDEST_PITCH = 64, LETTER = 11 };

/* Only to help the eye: shapes, outlines and numbers say the same. */
static const char *const COLOURS[PALETTE_SIZE] = {"#0072b2", "#e69f00", "#009e73",
                                                  "#cc79a7", "#7b5cc4", "#d55e00"};
#define INK "#222"
/* How far a long arrow below a single row bends, for its length. */
#define ARC 0.4

/* A plane's place in the figure. */
typedef struct {
    GString *out;
    const Plane *plane;
    const PlotView *view;
    double left, pitch;
    long label_length;
} Sheet;

typedef struct {
    double x, y;
} Spot;

static double along(const Sheet *sheet, int axis, double cell)
{
    return (axis ? sheet->left : TOP) + (cell + 0.5) * sheet->pitch;
}

static double edge_of(const Sheet *sheet, int axis)
{
    return along(sheet, axis, (double)sheet->plane->axes[axis].count - 0.5);
}

static bool shares_cells(const Sheet *sheet)
{
    return sheet->plane->axes[0].coordinate >= 0 && sheet->plane->plot->statements->len > 1;
}

/* Statements that share a cell stand along its diagonal. */
static Spot spot_of(const Sheet *sheet, const Point *point)
{
    const double last = sheet->plane->plot->statements->len - 1;
    const double offset = shares_cells(sheet) ? (point->statement / last - 0.5) * 0.4 : 0;
    return (Spot){along(sheet, 1, (double)plane_cell(sheet->plane, point, 1) + offset),
                  along(sheet, 0, (double)plane_cell(sheet->plane, point, 0) + offset)};
}

static double radius_of(const Sheet *sheet)
{
    return MAX(
        sheet->pitch * (sheet->view->labels ? 0.25 : 0.14) * (shares_cells(sheet) ? 0.68 : 1), 1.5);
}

static const Point *member_at(const Sheet *sheet, size_t position)
{
    return plot_point(sheet->plane->plot, g_array_index(sheet->plane->members, guint, position));
}

/* A circle, a square, a triangle, a diamond or a pentagon. */
static void add_shape(GString *out, unsigned statement, Spot at, double radius, const char *colour)
{
    static const unsigned corners_of[] = {0, 4, 3, 4, 5};
    const unsigned kind = statement % G_N_ELEMENTS(corners_of);
    if (kind == 0)
        g_string_append_printf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f", at.x, at.y, radius);
    else
        g_string_append(out, "<polygon points=\"");
    for (unsigned k = 0; k < corners_of[kind]; k++) {
        const double angle = 2 * G_PI * (k + (kind == 1 ? 0.5 : 0)) / corners_of[kind];
        g_string_append_printf(out, "%.1f,%.1f ", at.x + 1.25 * radius * sin(angle),
                               at.y - 1.25 * radius * cos(angle));
    }
    g_string_append_printf(out, "\" fill=\"%s\"/>", colour);
}

static void add_ring(GString *out, Spot at, double radius, const char *colour)
{
    g_string_append_printf(out,
                           "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\" fill=\"none\" stroke=\"%s\" "
                           "stroke-width=\"3\"/>\n",
                           at.x, at.y, radius, colour);
}

/* `bend` moves the middle to one side. */
static void add_arrow(GString *out, Spot from, Spot to, Spot bend, double scale, bool is_broken)
{
    g_string_append_printf(out,
                           "<path d=\"M%.1f %.1fQ%.1f %.1f %.1f %.1f\" fill=\"none\" stroke=\"%s\" "
                           "stroke-width=\"%.2f\" marker-end=\"url(#%s)\"/>\n",
                           from.x, from.y, (from.x + to.x) / 2 + bend.x,
                           (from.y + to.y) / 2 + bend.y, to.x, to.y, is_broken ? SVG_RED : SVG_GREY,
                           scale * (is_broken ? 2.2 : 1.5), is_broken ? "broken" : "kept");
}

/* About right for the usual sans-serif faces, at the size of the legend. */
static double text_width(const char *text)
{
    double width = 0;
    for (; *text; text++)
        width += strchr(" ,.:;'()[]fijlrt", *text)                ? 6.2
                 : strchr("=mw", *text) || g_ascii_isupper(*text) ? 15
                                                                  : LETTER;
    return width;
}

static double longest_label(const Plane *plane, int axis)
{
    g_autofree char *label = plane_longest_label(plane, axis);
    return MAX(text_width(label), LETTER);
}

static void add_axis(const Sheet *sheet, int axis)
{
    const Axis *side = &sheet->plane->axes[axis];
    const Spot start = {sheet->left - 6, TOP - 6};
    const Spot end = {axis ? edge_of(sheet, 1) + 18 : start.x,
                      axis ? start.y : edge_of(sheet, 0) + 18};
    if (*side->name) {
        add_arrow(sheet->out, start, end, (Spot){0, 0}, 1, false);
        svg_text(sheet->out, axis ? end.x + 8 : end.x - 5, axis ? end.y + 6 : end.y + 22,
                 "font-style=\"italic\" font-size=\"20\"", side->name);
    }
    const double needed = axis ? longest_label(sheet->plane, 1) + 6 : 20;
    const long every = (long)ceil(needed / sheet->pitch);
    for (long cell = 0; cell < side->count; cell += every) {
        g_autofree char *label = plane_label(sheet->plane, axis, cell);
        const double at = along(sheet, axis, (double)cell);
        svg_text(sheet->out, axis ? at : start.x - 8, axis ? start.y - 9 : at + 5,
                 axis ? "font-size=\"15\" text-anchor=\"middle\""
                      : "font-size=\"15\" text-anchor=\"end\"",
                 label);
    }
}

/* Each cell of a tile is tinted, and has an edge wherever its neighbour is in another tile. */
static void add_tiles(const Sheet *sheet, bool by_front)
{
    const Plane *plane = sheet->plane;
    const double pitch = sheet->pitch;
    g_autoptr(GString) edges = g_string_new("");
    for (guint k = 0; k < plane->members->len; k++) {
        const Point *point = member_at(sheet, k);
        if (!point->tile || !plane_owns_cell(plane, point))
            continue;
        const double x = along(sheet, 1, (double)plane_cell(plane, point, 1) - 0.5);
        const double y = along(sheet, 0, (double)plane_cell(plane, point, 0) - 0.5);
        g_string_append_printf(
            sheet->out,
            "<path d=\"M%.2f %.2fh%.2fv%.2fh%.2fz\" fill=\"%s\" "
            "opacity=\"0.22\" shape-rendering=\"crispEdges\"/>\n",
            x, y, pitch, pitch, -pitch,
            COLOURS[by_front && point->front >= 0 ? point->front % PALETTE_SIZE
                                                  : plane->colours[point->tile]]);
        for (int side = 0; side < 4; side++) {
            const Point *neighbour = plane_neighbour(plane, point, side);
            if (!neighbour || neighbour->tile != point->tile)
                g_string_append_printf(edges, "M%.2f %.2f%c%.2f", x + (side == 3) * pitch,
                                       y + (side == 2) * pitch, side & 1 ? 'v' : 'h', pitch);
        }
    }
    if (edges->len > 0)
        g_string_append_printf(sheet->out,
                               "<path class=\"tiles\" d=\"%s\" stroke=\"" INK "\" "
                               "stroke-width=\"1.5\" stroke-linecap=\"square\" fill=\"none\"/>\n",
                               edges->str);
}

static void add_band(GString *out, Spot from, Spot to, double width, const char *colour)
{
    g_string_append_printf(out,
                           "<path class=\"front\" d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\" "
                           "stroke-width=\"%.1f\" stroke-linecap=\"round\" opacity=\"0.3\"/>\n",
                           from.x, from.y, to.x, to.y, colour, width);
}

/* The points of a front run one after another, from the member `first`. Gives the one after them.
 */
static guint front_end(const Sheet *sheet, guint first)
{
    guint end = first;
    while (end < sheet->plane->members->len &&
           member_at(sheet, end)->front == member_at(sheet, first)->front)
        end++;
    return end;
}

static bool is_straight(const Sheet *sheet, guint first, guint end)
{
    double cells[3][2];
    for (guint k = first; k < end; k++) {
        const guint members[] = {first, end - 1, k};
        for (int m = 0; m < 6; m++)
            cells[m / 2][m % 2] =
                (double)plane_cell(sheet->plane, member_at(sheet, members[m / 2]), m % 2);
        if ((cells[1][0] - cells[0][0]) * (cells[2][1] - cells[0][1]) !=
            (cells[1][1] - cells[0][1]) * (cells[2][0] - cells[0][0]))
            return false;
    }
    return true;
}

static bool fronts_are_straight(const Sheet *sheet)
{
    for (guint first = 0; first < sheet->plane->members->len; first = front_end(sheet, first))
        if (member_at(sheet, first)->front >= 0 &&
            !is_straight(sheet, first, front_end(sheet, first)))
            return false;
    return true;
}

static void add_front_bands(const Sheet *sheet)
{
    for (guint first = 0; first < sheet->plane->members->len; first = front_end(sheet, first)) {
        const Point *point = member_at(sheet, first);
        if (point->front >= 0)
            add_band(sheet->out, spot_of(sheet, point),
                     spot_of(sheet, member_at(sheet, front_end(sheet, first) - 1)),
                     2 * radius_of(sheet) + sheet->pitch * 0.14,
                     point->tile ? SVG_GREY : COLOURS[point->front % PALETTE_SIZE]);
    }
}

/* Its halo has the colour of the shape behind it, in case it is wider than that. */
static void add_number(GString *out, Spot at, double size, const char *colour, const char *halo,
                       const char *number)
{
    g_string_append_printf(
        out,
        "<text x=\"%.1f\" y=\"%.1f\" font-size=\"%.1f\" fill=\"%s\" "
        "stroke=\"%s\" stroke-width=\"%.1f\" stroke-linejoin=\"round\" paint-order=\"stroke\" "
        "text-anchor=\"middle\">%s</text>\n",
        at.x, at.y + 0.36 * size, size, colour, halo, size / 3, number);
}

/* A front that is not a line has its number at the start of each of its tiles. */
static void add_front_numbers(const Sheet *sheet)
{
    for (guint k = 0; k < sheet->plane->members->len; k++) {
        const Point *point = member_at(sheet, k);
        const Point *before = k ? member_at(sheet, k - 1) : NULL;
        if (point->front < 0 ||
            (before && point->tile && before->tile == point->tile && before->front == point->front))
            continue;
        const Spot at = spot_of(sheet, point);
        const double radius = CLAMP(0.6 * sheet->pitch, 4, 12);
        g_string_append_printf(sheet->out,
                               "<circle class=\"front\" cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\" "
                               "fill=\"white\" stroke=\"" INK "\"/>",
                               at.x, at.y, radius);
        g_autofree char *number = g_strdup_printf("%ld", point->front);
        add_number(sheet->out, at, 1.2 * radius, INK, "none", number);
    }
}

/* The height of the room below a single row, in which its long arrows nest. */
static double room_for_arcs(const Sheet *sheet)
{
    const Plane *plane = sheet->plane;
    long longest = 0;
    FOR_ITEMS (const Arrow, arrow, plane->plot->arrows) {
        long steps[2];
        if (plane->axes[0].count == 1 && plane_steps(plane, arrow, steps))
            longest = MAX(longest, labs(steps[1]) - 1);
    }
    return ARC / 2 * sheet->pitch * (double)longest;
}

/* An arrow that would pass through other cells' centres bends around them. */
static void add_dependence(const Sheet *sheet, Spot from, Spot to, bool is_broken)
{
    const Spot way = {to.x - from.x, to.y - from.y};
    const double length = hypot(way.x, way.y);
    const bool is_aligned = fabs(way.x * way.y * (fabs(way.x) - fabs(way.y))) < 1e-3;
    const bool passes = is_aligned && MAX(fabs(way.x), fabs(way.y)) > 1.5 * sheet->pitch;
    const double side = sheet->plane->axes[0].count == 1 ? copysign(ARC, -way.x)
                                                         : MIN(0.3, 0.8 * sheet->pitch / length);
    const double curve = passes ? side : 0;
    const Spot bend = {way.y * curve, -way.x * curve};
    const double gap = (1.2 * radius_of(sheet) + 1) / MAX(length * hypot(0.5, curve), 1);
    if (length > 0)
        add_arrow(sheet->out,
                  (Spot){from.x + (way.x / 2 + bend.x) * gap, from.y + (way.y / 2 + bend.y) * gap},
                  (Spot){to.x - (way.x / 2 - bend.x) * gap, to.y - (way.y / 2 - bend.y) * gap},
                  bend, CLAMP(sheet->pitch / 56, 0.3, 1), is_broken);
}

static uint64_t spot_hash(uint64_t hash, Spot at)
{
    return hash_mix(hash_mix(hash, (uint64_t)(at.x * 10)), (uint64_t)(at.y * 10));
}

static void add_dependences(const Sheet *sheet, bool broken)
{
    const Plot *plot = sheet->plane->plot;
    g_autoptr(GHashTable) drawn = pointer_table(NULL);
    FOR_ITEMS (const Arrow, arrow, plot->arrows) {
        const Spot from = spot_of(sheet, plot_point(plot, arrow->source));
        const Spot to = spot_of(sheet, plot_point(plot, arrow->sink));
        if (arrow->is_broken == broken && sheet->plane->has[arrow->source] &&
            sheet->plane->has[arrow->sink] &&
            g_hash_table_add(drawn, hash_key(spot_hash(spot_hash(1, from), to))))
            add_dependence(sheet, from, to, broken);
    }
}

static const char *colour_of(const Plot *plot, unsigned statement)
{
    return plot->statements->len > 1 ? COLOURS[statement % PALETTE_SIZE] : INK;
}

static void add_point(const Sheet *sheet, guint member, bool animated)
{
    const Plot *plot = sheet->plane->plot;
    const Point *point = member_at(sheet, member);
    const Point *current = animated ? NULL : plot_current(plot, sheet->view);
    const Spot at = spot_of(sheet, point);
    const double radius = radius_of(sheet);
    const double count = sheet->plane->members->len;
    if (point->is_witness || point == current)
        add_ring(sheet->out, at, radius * 1.25 + 5, point == current ? COLOURS[2] : SVG_RED);
    g_autofree char *title = g_strjoin(": ", point->name, point->runner, NULL);
    g_autofree char *name = svg_escaped(title);
    g_string_append_printf(sheet->out, "<g class=\"point\"%s><title>%s</title>",
                           current && point > current ? " opacity=\"0.2\"" : "", name);
    /* The last tenth of each round shows the finished picture. */
    if (animated)
        g_string_append_printf(
            sheet->out,
            "<animate attributeName=\"opacity\" calcMode=\"discrete\" values=\"0.15;1\" "
            "keyTimes=\"0;%.6f\" dur=\"%.1fs\" repeatCount=\"indefinite\"/>",
            0.9 * (member + 1) / count, CLAMP(count / 5, 3, 20));
    add_shape(sheet->out, point->statement, at, radius, colour_of(plot, point->statement));
    if (sheet->view->labels)
        add_number(sheet->out, at, radius * MIN(1.1, 2.6 / (double)sheet->label_length), "white",
                   colour_of(plot, point->statement), point_label(plot, sheet->view, point).text);
    g_string_append(sheet->out, "</g>\n");
}

typedef struct {
    GString *out;
    Spot next;
    double width;
} Legend;

/* Adds an entry's text, and gives the middle of the room for its symbol. */
static Spot legend_entry(Legend *legend, const char *text, double symbol)
{
    const double length = symbol + text_width(text) + BORDER;
    if (legend->next.x > BORDER && legend->next.x + length > legend->width)
        legend->next = (Spot){BORDER, legend->next.y + LEGEND_ROW};
    const Spot middle = {legend->next.x + (symbol - 8) / 2, legend->next.y - 6};
    svg_text(legend->out, legend->next.x + symbol, legend->next.y, "", text);
    legend->next.x += length;
    legend->width = MAX(legend->width, legend->next.x);
    return middle;
}

static void add_legend(Legend *legend, const Plot *plot, bool has_bands, bool has_numbers)
{
    for (guint k = 0; k < plot->statements->len; k++)
        add_shape(legend->out, k, legend_entry(legend, plot->statements->pdata[k], 22), 7,
                  colour_of(plot, k));
    bool has_arrows[2] = {false, false};
    bool has_witness = false;
    FOR_ITEMS (const Arrow, arrow, plot->arrows)
        has_arrows[arrow->is_broken] = true;
    FOR_ITEMS (const Point, point, plot->points)
        has_witness |= point->is_witness;
    for (int broken = 0; broken < 2; broken++) {
        if (!has_arrows[broken])
            continue;
        const Spot at = legend_entry(legend, broken ? "broken" : "dependence", 36);
        add_arrow(legend->out, (Spot){at.x - 14, at.y}, (Spot){at.x + 14, at.y}, (Spot){0, 0}, 1,
                  broken);
    }
    if (has_witness)
        add_ring(legend->out, legend_entry(legend, "witness", 28), 8, SVG_RED);
    if (plot->tile_count > 0) {
        const Spot at = legend_entry(legend, "tile", 26);
        g_string_append_printf(
            legend->out,
            "<path d=\"M%.1f %.1fh18v18h-18z\" fill=\"%s\" fill-opacity=\"0.22\" "
            "stroke=\"" INK "\"/>\n",
            at.x - 9, at.y - 9, COLOURS[0]);
    }
    if (has_bands) {
        const Spot at = legend_entry(legend, "parallel front", 42);
        add_band(legend->out, (Spot){at.x - 9, at.y}, (Spot){at.x + 9, at.y}, 16,
                 plot->tile_count ? SVG_GREY : COLOURS[0]);
    }
    if (has_numbers)
        legend_entry(legend, "circled: parallel fronts", 0);
    g_autofree char *parameters = settings_format(plot->parameters, " = ", ", ");
    if (*parameters)
        legend_entry(legend, parameters, 0);
}

/* Gives whether its fronts are drawn as bands. */
static bool add_plane(const Sheet *sheet, bool animated)
{
    const bool has_bands = sheet->plane->has_fronts && fronts_are_straight(sheet);
    svg_text(sheet->out, sheet->left - 6, 34, "font-weight=\"bold\" font-size=\"20\"",
             sheet->plane->caption);
    add_tiles(sheet, sheet->plane->has_fronts && !has_bands);
    add_axis(sheet, 0);
    add_axis(sheet, 1);
    if (has_bands)
        add_front_bands(sheet);
    add_dependences(sheet, false);
    add_dependences(sheet, true);
    /* Where points share a place, the first is on top. */
    for (guint k = sheet->plane->members->len; k-- > 0;)
        add_point(sheet, k, animated);
    if (sheet->plane->has_fronts && !has_bands && !sheet->view->labels)
        add_front_numbers(sheet);
    return has_bands;
}

char *plot_svg(const Plot *plot, const PlotView *view, bool animated)
{
    g_autoptr(GArray) planes = plot_planes(plot, view);
    long longest = 1;
    FOR_ITEMS (const Plane, plane, planes)
        longest = MAX(longest, MAX(plane->axes[0].count, plane->axes[1].count));
    Sheet sheet = {g_string_new(""),
                   NULL,
                   view,
                   0,
                   MIN((double)LARGEST_SIDE / (double)longest, WIDEST_PITCH),
                   view->labels ? widest_point_label(plot, view) : 0};
    double bottom = 0;
    bool has_bands = false;
    bool has_numbers = false;
    FOR_ITEMS (const Plane, plane, planes) {
        sheet.plane = plane;
        sheet.left += BORDER + 14 + longest_label(plane, 0);
        const bool is_banded = add_plane(&sheet, animated);
        has_bands |= is_banded;
        has_numbers |= plane->has_fronts && !is_banded && !view->labels;
        bottom = MAX(bottom, edge_of(&sheet, 0) +
                                 MAX(*plane->axes[0].name ? 44 : 0, room_for_arcs(&sheet)));
        sheet.left = MAX(edge_of(&sheet, 1) + 26 + text_width(plane->axes[1].name),
                         sheet.left + 1.3 * text_width(plane->caption));
    }
    Legend legend = {sheet.out, {BORDER, bottom + LEGEND_ROW + 6}, sheet.left + BORDER};
    add_legend(&legend, plot, has_bands, has_numbers);
    if (view->labels)
        legend_entry(&legend, labels_meaning(view->labels), 0);
    if (plot->window)
        legend_entry(&legend, "a corner of the domain", 0);
    return svg_finish(sheet.out, legend.width, legend.next.y + BORDER);
}
