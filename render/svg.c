/* Figures for slides: a plot, or the outline of a tree. */
#include "render/plot.h"

#include <math.h>

enum { MARGIN = 64, LEGEND_HEIGHT = 64, LARGEST_SIDE = 640, MOST_TICKS = 16 };

static const char *const COLOURS[PALETTE_SIZE] = {"#0072b2", "#e69f00", "#009e73",
                                                  "#cc79a7", "#56b4e9", "#8c6d31"};
#define RED "#d7191c"

/* A plane's place in the figure. */
typedef struct {
    const Plot *plot;
    const Plane *plane;
    double left, pitch, width, height;
} Sheet;

static void add_text(GString *out, double x, double y, const char *attributes, const char *text)
{
    g_autofree char *safe = printable(text);
    g_autofree char *escaped = g_markup_escape_text(safe, -1);
    g_string_append_printf(out, "<text x=\"%.1f\" y=\"%.1f\" %s>%s</text>\n", x, y, attributes,
                           escaped);
}

static char *finished(GString *body, double width, double height)
{
    g_autofree char *head = g_strdup_printf(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" viewBox=\"0 0 "
        "%.0f %.0f\" font-family=\"sans-serif\" font-size=\"16\">\n"
        "<defs><marker id=\"kept\" viewBox=\"0 0 10 10\" refX=\"9\" refY=\"5\" markerWidth=\"6\" "
        "markerHeight=\"6\" orient=\"auto\"><path d=\"M0 0L10 5L0 10z\" fill=\"#777\"/></marker>"
        "<marker id=\"broken\" viewBox=\"0 0 10 10\" refX=\"9\" refY=\"5\" markerWidth=\"5\" "
        "markerHeight=\"5\" orient=\"auto\"><path d=\"M0 0L10 5L0 10z\" fill=\"" RED
        "\"/></marker></defs>\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
        width, height, width, height);
    return g_string_free(g_string_append(g_string_prepend(body, head), "</svg>\n"), false);
}

static double along(const Sheet *sheet, int axis, double coordinate)
{
    return (axis ? sheet->left : 0) + MARGIN +
           (coordinate - (double)sheet->plane->low[axis] + 0.5) * sheet->pitch;
}

/* Statements that share a place stand a little apart. */
static double place_of(const Sheet *sheet, const Point *point, int axis)
{
    const double count = sheet->plane->axes[0] < 0 ? 1 : sheet->plot->statements->len;
    const double offset = count > 1 ? (point->statement / (count - 1) - 0.5) * 0.36 : 0;
    return along(sheet, axis, (double)plane_coordinate(sheet->plane, point, axis) + offset);
}

static double radius_of(const Sheet *sheet)
{
    return sheet->pitch * (sheet->plot->statements->len > 1 ? 0.11 : 0.15) + 0.6;
}

static void add_shape(GString *out, unsigned statement, double x, double y, double radius,
                      const char *colour, const char *inside)
{
    const unsigned corners = statement == 0   ? 0
                             : statement == 1 ? 4
                             : statement == 2 ? 3
                                              : statement + 1;
    if (corners == 0)
        g_string_append_printf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f", x, y, radius);
    else
        g_string_append(out, "<polygon points=\"");
    for (unsigned k = 0; k < corners; k++) {
        const double angle = 2 * G_PI * (k + (statement == 1 ? 0.5 : 0)) / corners;
        g_string_append_printf(out, "%.1f,%.1f ", x + 1.25 * radius * sin(angle),
                               y - 1.25 * radius * cos(angle));
    }
    g_string_append_printf(out, "\" fill=\"%s\">%s</%s>\n", colour, inside,
                           corners ? "polygon" : "circle");
}

static void add_axes(GString *out, const Sheet *sheet)
{
    const Plane *plane = sheet->plane;
    const double x = sheet->left + MARGIN - 4;
    const double y = MARGIN - 4;
    add_text(out, sheet->left + MARGIN, 22, "font-weight=\"bold\"", plane->caption);
    g_string_append_printf(
        out,
        "<path d=\"M%.1f %.1fh%.1f\" stroke=\"#777\" marker-end=\"url(#kept)\"/><path d=\"M%.1f "
        "%.1fv%.1f\" stroke=\"#777\" marker-end=\"url(#kept)\"/>\n",
        x, y, sheet->width + 16, x, y, sheet->height + 16);
    for (int axis = 0; axis < 2; axis++) {
        const char *name = plane->axes[axis] >= 0 && sheet->plot->depth[plane->space]
                               ? sheet->plot->names[plane->space][plane->axes[axis]]
                               : "";
        add_text(out, axis ? x + sheet->width + 22 : x - 4, axis ? y + 5 : y + sheet->height + 34,
                 "font-style=\"italic\"", name);
        const long step = (plane->high[axis] / 2 - plane->low[axis] / 2) / (MOST_TICKS / 2) + 1;
        for (long value = plane->low[axis];
             sheet->plot->points->len > 0 && value <= plane->high[axis]; value += step) {
            g_autofree char *label = plane->axes[axis] < 0
                                         ? g_strdup(sheet->plot->statements->pdata[value])
                                         : g_strdup_printf("%ld", value);
            const double at = along(sheet, axis, (double)value);
            add_text(out, axis ? at : x - 8, axis ? y - 8 : at + 4,
                     axis ? "font-size=\"12\" text-anchor=\"middle\""
                          : "font-size=\"12\" text-anchor=\"end\"",
                     label);
        }
    }
}

static gpointer cell_key(long row, long column)
{
    return hash_key(hash_mix(hash_mix(1, (uint64_t)row), (uint64_t)column));
}

/* Each cell of a tile is tinted, and has an edge wherever its neighbour is in another tile. */
static void add_tiles(GString *out, const Sheet *sheet)
{
    g_autoptr(GHashTable) cells = pointer_table(NULL);
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    FOR_ITEMS (const guint, member, sheet->plane->members) {
        Point *point = plot_point(sheet->plot, *member);
        gpointer key = cell_key(plane_coordinate(sheet->plane, point, 0),
                                plane_coordinate(sheet->plane, point, 1));
        if (point->tile && !g_hash_table_contains(cells, key)) {
            g_hash_table_insert(cells, key, point);
            g_ptr_array_add(owners, point);
        }
    }
    g_autoptr(GString) edges = g_string_new("");
    FOR_EACH (const Point, point, owners) {
        const long row = plane_coordinate(sheet->plane, point, 0);
        const long column = plane_coordinate(sheet->plane, point, 1);
        const double x = along(sheet, 1, (double)column - 0.5);
        const double y = along(sheet, 0, (double)row - 0.5);
        g_string_append_printf(out,
                               "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
                               "fill=\"%s\" opacity=\"0.18\"/>\n",
                               x, y, sheet->pitch, sheet->pitch,
                               COLOURS[point->colour % PALETTE_SIZE]);
        for (int side = 0; side < 4; side++) {
            const bool is_vertical = side & 1;
            const int way = side & 2 ? 1 : -1;
            const Point *neighbour = g_hash_table_lookup(
                cells, cell_key(row + (is_vertical ? 0 : way), column + (is_vertical ? way : 0)));
            if (!neighbour || neighbour->tile != point->tile)
                g_string_append_printf(edges, "M%.1f %.1f%c%.1f", x + (side == 3) * sheet->pitch,
                                       y + (side == 2) * sheet->pitch, is_vertical ? 'v' : 'h',
                                       sheet->pitch);
        }
    }
    if (edges->len > 0)
        g_string_append_printf(out,
                               "<path class=\"tiles\" d=\"%s\" stroke=\"#333\" "
                               "stroke-width=\"1.5\" stroke-linecap=\"square\" fill=\"none\"/>\n",
                               edges->str);
}

static void add_arrow(GString *out, double x, double y, double to_x, double to_y, bool is_broken)
{
    g_string_append_printf(out,
                           "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" stroke=\"%s\" "
                           "stroke-width=\"%s\" marker-end=\"url(#%s)\"/>\n",
                           x, y, to_x, to_y, is_broken ? RED : "#777", is_broken ? "2" : "1.2",
                           is_broken ? "broken" : "kept");
}

static void add_arrows(GString *out, const Sheet *sheet, bool broken)
{
    g_autoptr(GHashTable) drawn = pointer_table(NULL);
    FOR_ITEMS (const Arrow, arrow, sheet->plot->arrows) {
        if (arrow->is_broken != broken || !sheet->plane->has[arrow->source] ||
            !sheet->plane->has[arrow->sink] ||
            !g_hash_table_add(drawn, cell_key(arrow->source, arrow->sink)))
            continue;
        const Point *from = plot_point(sheet->plot, arrow->source);
        const Point *to = plot_point(sheet->plot, arrow->sink);
        const double across = place_of(sheet, to, 1) - place_of(sheet, from, 1);
        const double down = place_of(sheet, to, 0) - place_of(sheet, from, 0);
        const double gap = (radius_of(sheet) + 1) / MAX(hypot(across, down), 1);
        add_arrow(out, place_of(sheet, from, 1) + across * gap,
                  place_of(sheet, from, 0) + down * gap, place_of(sheet, to, 1) - across * gap,
                  place_of(sheet, to, 0) - down * gap, broken);
    }
}

static void add_points(GString *out, const Sheet *sheet, bool animated, bool by_front)
{
    const double count = sheet->plane->members->len;
    FOR_ITEMS (const guint, member, sheet->plane->members) {
        const Point *point = plot_point(sheet->plot, *member);
        g_autofree char *name = g_markup_escape_text(point->name, -1);
        g_autoptr(GString) inside = g_string_new("");
        g_string_printf(inside, "<title>%s</title>", name);
        if (animated)
            g_string_append_printf(
                inside,
                "<animate attributeName=\"opacity\" calcMode=\"discrete\" values=\"0.15;1\" "
                "keyTimes=\"0;%.5f\" dur=\"%.1fs\" repeatCount=\"indefinite\"/>",
                (double)(member - &g_array_index(sheet->plane->members, guint, 0) + 1) /
                    (count * 1.1 + 1),
                CLAMP(count / 5, 3, 20));
        const double x = place_of(sheet, point, 1);
        const double y = place_of(sheet, point, 0);
        if (point->is_witness)
            g_string_append_printf(
                out,
                "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\" fill=\"none\" stroke=\"" RED
                "\" stroke-width=\"2.5\"/>\n",
                x, y, 2 * radius_of(sheet));
        add_shape(
            out, point->statement, x, y, radius_of(sheet),
            COLOURS[(by_front && point->front >= 0 ? (unsigned)point->front : point->statement) %
                    PALETTE_SIZE],
            inside->str);
    }
}

static double add_legend(GString *out, const Plot *plot, double y, bool by_front)
{
    double x = MARGIN;
    for (guint k = 0; k < plot->statements->len; k++) {
        add_shape(out, k, x, y - 5, 6, by_front ? "#333" : COLOURS[k % PALETTE_SIZE], "");
        add_text(out, x + 14, y, "", plot->statements->pdata[k]);
        x += 40 + 10.0 * (double)strlen(plot->statements->pdata[k]);
    }
    for (int broken = 0; broken < 2; broken++) {
        bool occurs = false;
        FOR_ITEMS (const Arrow, arrow, plot->arrows)
            occurs |= arrow->is_broken == broken;
        if (!occurs)
            continue;
        add_arrow(out, x, y - 5, x + 26, y - 5, broken);
        add_text(out, x + 34, y, "", broken ? "broken" : "dependence");
        x += broken ? 110 : 150;
    }
    g_autofree char *parameters = settings_format(plot->parameters, " = ", ", ");
    g_autofree char *note =
        g_strconcat(parameters, *parameters && by_front ? "; " : "",
                    by_front ? "points of one colour run in parallel" : "", NULL);
    add_text(out, MARGIN - 6, y + 26, "fill=\"#555\" font-size=\"14\"", note);
    return MAX(x, MARGIN + 8.0 * (double)strlen(note));
}

char *plot_svg(const Plot *plot, const PlotView *view, bool animated)
{
    GString *out = g_string_new("");
    g_autoptr(GArray) planes = plot_planes(plot, view);
    double longest = 1;
    FOR_ITEMS (const Plane, plane, planes)
        for (int axis = 0; axis < 2; axis++)
            longest = MAX(longest, (double)plane->high[axis] - (double)plane->low[axis] + 1);
    const bool by_front = plot_has_fronts(plot);
    double left = 0;
    double bottom = 0;
    FOR_ITEMS (const Plane, plane, planes) {
        const double pitch = MIN(LARGEST_SIDE / longest, 56);
        const Sheet sheet = {plot,
                             plane,
                             left,
                             pitch,
                             ((double)plane->high[1] - (double)plane->low[1] + 1) * pitch,
                             ((double)plane->high[0] - (double)plane->low[0] + 1) * pitch};
        add_tiles(out, &sheet);
        add_axes(out, &sheet);
        add_arrows(out, &sheet, false);
        add_arrows(out, &sheet, true);
        add_points(out, &sheet, animated, by_front);
        left += 2 * MARGIN + MAX(sheet.width, 10.0 * (double)strlen(plane->caption));
        bottom = MAX(bottom, 2 * MARGIN + sheet.height);
    }
    const double legend = add_legend(out, plot, bottom + 10, by_front);
    return finished(out, MAX(left, legend), bottom + LEGEND_HEIGHT);
}

char *outline_svg(const Document *outline)
{
    enum { ROW = 40, INDENT = 36, CHARACTER = 10 };
    GString *out = g_string_new("");
    g_autofree size_t *parents = g_new0(size_t, document_length(outline) + 1);
    double width = 0;
    for (size_t k = 0; k < document_length(outline); k++) {
        const Line *line = document_at(outline, k);
        g_autofree char *text = document_text_at(outline, k);
        const char *label = g_utf8_offset_to_pointer(text, 2L * line->level);
        const double x = 16 + line->level * INDENT;
        const double y = 12 + (double)k * ROW;
        const double length = 20 + CHARACTER * (double)g_utf8_strlen(label, -1);
        parents[line->level] = k;
        if (line->level > 0)
            g_string_append_printf(
                out, "<path d=\"M%.1f %.1fV%.1fH%.1f\" stroke=\"#777\" fill=\"none\"/>\n",
                x - INDENT + 14, 42 + (double)parents[line->level - 1] * ROW, y + 15, x);
        g_string_append_printf(out,
                               "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"30\" rx=\"6\" "
                               "fill=\"%s\" stroke=\"#333\"/>\n",
                               x, y, length, line->loops ? "#dcecf7" : "#f4f4f4");
        add_text(out, x + 10, y + 20, "font-family=\"monospace\"", label);
        width = MAX(width, x + length + 16);
    }
    return finished(out, width, 14 + (double)document_length(outline) * ROW);
}
