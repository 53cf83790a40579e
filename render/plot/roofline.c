#include "render/plot/roofline.h"

#include "render/plot/canvas.h"
#include "render/plot/svg.h"

#include <math.h>

enum { MARGIN = 7, MOST_COLUMNS = 72, MOST_ROWS = 16, LEAST_ROWS = 6, LEAST_COLUMNS = 20 };
enum { SVG_LEFT = 80, SVG_TOP = 40, SVG_WIDTH = 640, SVG_HEIGHT = 400, SVG_ROW = 26 };

static void point_clear(gpointer data)
{
    g_free(((RooflinePoint *)data)->label);
}

Roofline roofline_new(double peak)
{
    return (Roofline){.peak = peak, .points = array_of(sizeof(RooflinePoint), point_clear)};
}

void roofline_clear(Roofline *roofline)
{
    g_clear_pointer(&roofline->points, g_array_unref);
}

/* Both axes are logarithmic, and end at powers of ten. */
typedef struct {
    int left, right, bottom, top;
} Frame;

static Frame frame_of(const Roofline *roofline)
{
    const double ridge = roofline->peak / roofline->roofs[ROOFS - 1].bandwidth;
    double left = 0.1;
    double right = 2 * ridge;
    double bottom = roofline->peak / 100;
    FOR_ITEMS (const RooflinePoint, point, roofline->points) {
        left = fmin(left, point->intensity);
        right = fmax(right, point->intensity);
        bottom = fmin(bottom, point->rate);
    }
    return (Frame){(int)floor(log10(left)), (int)ceil(log10(right)), (int)floor(log10(bottom)),
                   (int)ceil(log10(roofline->peak * 1.1))};
}

static double across(const Frame *frame, double intensity)
{
    return (log10(intensity) - frame->left) / (frame->right - frame->left);
}

static double down(const Frame *frame, double rate)
{
    return (frame->top - log10(rate)) / (frame->top - frame->bottom);
}

static char letter_of(guint position)
{
    return (char)(position < 26 ? 'a' + position : '*');
}

static char *legend_of(const RooflinePoint *point)
{
    return g_strdup_printf("%s: %.0f%% of the time, %.3g GFLOP/s, %.3g FLOP/byte", point->label,
                           100 * point->share, point->rate / 1e9, point->intensity);
}

static void draw_axes(const Canvas *canvas, const Frame *frame, long rows, long columns)
{
    for (long row = 0; row < rows; row++)
        canvas_put(canvas, row, MARGIN - 1, STYLE_DIM, "│");
    for (long column = 0; column < columns; column++)
        canvas_put(canvas, rows, MARGIN + column, STYLE_DIM, "─");
    canvas_put(canvas, rows, MARGIN - 1, STYLE_DIM, "└");
    for (int power = frame->bottom; power <= frame->top; power++) {
        g_autofree char *text = g_strdup_printf("%*g", MARGIN - 2, pow(10, power - 9));
        canvas_put(canvas, lround(down(frame, pow(10, power)) * (double)(rows - 1)), 0, STYLE_DIM,
                   text);
    }
    for (int power = frame->left; power <= frame->right; power++) {
        g_autofree char *text = g_strdup_printf("%g", pow(10, power));
        const long column = lround(across(frame, pow(10, power)) * (double)(columns - 1));
        canvas_put(canvas, rows + 1, MARGIN + MIN(column, columns - text_columns(text)), STYLE_DIM,
                   text);
    }
}

static void draw_roofs(const Canvas *canvas, const Roofline *roofline, const Frame *frame,
                       long rows, long columns)
{
    for (size_t k = 0; k < ROOFS; k++)
        for (long column = 0; column < columns; column++) {
            const double intensity = pow(10, frame->left + (double)column / (double)(columns - 1) *
                                                               (frame->right - frame->left));
            const double rate = fmin(intensity * roofline->roofs[k].bandwidth, roofline->peak);
            const long row = lround(down(frame, rate) * (double)(rows - 1));
            if (row < rows)
                canvas_put(canvas, row, MARGIN + column,
                           rate < roofline->peak ? STYLE_PALETTE + k : STYLE_PLAIN,
                           rate < roofline->peak ? "·" : "─");
        }
}

Document *roofline_text(const Roofline *roofline, size_t width, size_t height)
{
    const Frame frame = frame_of(roofline);
    const long columns = CLAMP((long)width - MARGIN - 1, LEAST_COLUMNS, MOST_COLUMNS);
    const long room = height ? (long)height - 5 - roofline->points->len : MOST_ROWS;
    const long rows = CLAMP(room, LEAST_ROWS, MOST_ROWS);
    g_autofree Cell *cells = g_new0(Cell, (size_t)((rows + 2) * (columns + MARGIN)));
    const Canvas canvas = {.width = columns + MARGIN, .height = rows + 2, .cells = cells};
    draw_axes(&canvas, &frame, rows, columns);
    draw_roofs(&canvas, roofline, &frame, rows, columns);
    for (guint k = roofline->points->len; k-- > 0;) {
        const RooflinePoint *point = &g_array_index(roofline->points, RooflinePoint, k);
        canvas_put(&canvas, lround(fmax(down(&frame, point->rate), 0) * (double)(rows - 1)),
                   MARGIN + lround(across(&frame, point->intensity) * (double)(columns - 1)),
                   STYLE_STRONG, (char[]){letter_of(k), 0});
    }
    Document *out = document_new();
    document_print(out, STYLE_DIM, "predicted GFLOP/s, by FLOP for each byte that is fetched");
    canvas_print(&canvas, out);
    document_line(out, 0, 0);
    document_addf(out, STYLE_PLAIN, "peak %.3g GFLOP/s; from the top, GB/s of",
                  roofline->peak / 1e9);
    for (size_t k = 0; k < ROOFS; k++)
        document_addf(out, STYLE_PALETTE + k, "%s %s %.0f", k ? "," : "", roofline->roofs[k].name,
                      roofline->roofs[k].bandwidth / 1e9);
    for (guint k = 0; k < roofline->points->len; k++) {
        const RooflinePoint *point = &g_array_index(roofline->points, RooflinePoint, k);
        g_autofree char *legend = legend_of(point);
        document_line(out, point->node, 0);
        document_addf(out, STYLE_STRONG, "%c  ", letter_of(k));
        document_add(out, STYLE_PLAIN, legend);
    }
    return out;
}

static double svg_x(const Frame *frame, double intensity)
{
    return SVG_LEFT + SVG_WIDTH * across(frame, intensity);
}

static double svg_y(const Frame *frame, double rate)
{
    return SVG_TOP + SVG_HEIGHT * down(frame, rate);
}

static void svg_line(GString *out, const Frame *frame, const double from[2], const double to[2],
                     const char *attributes)
{
    g_string_append_printf(out, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" %s/>\n",
                           svg_x(frame, from[0]), svg_y(frame, from[1]), svg_x(frame, to[0]),
                           svg_y(frame, to[1]), attributes);
}

static void svg_grid(GString *out, const Frame *frame)
{
    static const char grid[] = "stroke=\"#dddddd\"";
    for (int power = frame->left; power <= frame->right; power++) {
        const double x = pow(10, power);
        g_autofree char *text = g_strdup_printf("%g", x);
        svg_line(out, frame, (double[]){x, pow(10, frame->bottom)},
                 (double[]){x, pow(10, frame->top)}, grid);
        svg_text(out, svg_x(frame, x), SVG_TOP + SVG_HEIGHT + 22, "text-anchor=\"middle\"", text);
    }
    for (int power = frame->bottom; power <= frame->top; power++) {
        const double y = pow(10, power);
        g_autofree char *text = g_strdup_printf("%g", y / 1e9);
        svg_line(out, frame, (double[]){pow(10, frame->left), y},
                 (double[]){pow(10, frame->right), y}, grid);
        svg_text(out, SVG_LEFT - 8, svg_y(frame, y) + 6, "text-anchor=\"end\"", text);
    }
    svg_text(out, SVG_LEFT, SVG_TOP - 14, "", "predicted GFLOP/s");
    svg_text(out, SVG_LEFT + SVG_WIDTH, SVG_TOP + SVG_HEIGHT + 46, "text-anchor=\"end\"",
             "FLOP for each byte that is fetched");
}

char *roofline_svg(const Roofline *roofline)
{
    static const char roof[] = "stroke=\"#005a8d\" stroke-width=\"2\"";
    const Frame frame = frame_of(roofline);
    const double peak = roofline->peak;
    GString *out = g_string_new("");
    svg_grid(out, &frame);
    for (size_t k = 0; k < ROOFS; k++) {
        const double bandwidth = roofline->roofs[k].bandwidth;
        const double start = fmax(pow(10, frame.left), pow(10, frame.bottom) / bandwidth);
        const double ridge = fmax(peak / bandwidth, start);
        g_autofree char *text =
            g_strdup_printf("%s, %.0f GB/s", roofline->roofs[k].name, bandwidth / 1e9);
        svg_line(out, &frame, (double[]){start, fmin(start * bandwidth, peak)},
                 (double[]){ridge, peak}, roof);
        svg_line(out, &frame, (double[]){ridge, peak}, (double[]){pow(10, frame.right), peak},
                 roof);
        svg_text(out, svg_x(&frame, start) + 22, svg_y(&frame, fmin(start * bandwidth, peak)) + 4,
                 "fill=\"#005a8d\" font-size=\"14\"", text);
    }
    double y = SVG_TOP + SVG_HEIGHT + 50;
    for (guint k = 0; k < roofline->points->len; k++) {
        const RooflinePoint *point = &g_array_index(roofline->points, RooflinePoint, k);
        const double radius = 4 + 8 * sqrt(point->share);
        g_autofree char *legend = legend_of(point);
        g_autofree char *line = g_strdup_printf("%c  %s", letter_of(k), legend);
        g_string_append_printf(
            out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\" fill=\"" SVG_RED "\"/>\n",
            svg_x(&frame, point->intensity), svg_y(&frame, point->rate), radius);
        svg_text(out, svg_x(&frame, point->intensity) + radius + 3, svg_y(&frame, point->rate) + 6,
                 "font-weight=\"bold\"", (char[]){letter_of(k), 0});
        svg_text(out, SVG_LEFT, y += SVG_ROW, "", line);
    }
    return svg_finish(out, SVG_LEFT + SVG_WIDTH + 40, y + SVG_ROW);
}
