/* The frame of a figure, and the figure of a tree. */
#include "render/plot/svg.h"

#include "render/plot/plot.h"

enum { ROW = 44, BOX = 32, INDENT = 40, PADDING = 12, BORDER = 16 };
/* The advance of a monospaced letter at size 18, with some to spare. */
#define LETTER 11.0

char *svg_escaped(const char *text)
{
    g_autofree char *printed = printable(text);
    g_autoptr(GString) safe = g_string_new(printed);
    /* XML has no way to write U+FFFE and U+FFFF. */
    g_string_replace(safe, "\xef\xbf\xbe", "?", 0);
    g_string_replace(safe, "\xef\xbf\xbf", "?", 0);
    return g_markup_escape_text(safe->str, -1);
}

void svg_text(GString *out, double x, double y, const char *attributes, const char *text)
{
    g_autofree char *escaped = svg_escaped(text);
    if (*text)
        g_string_append_printf(out, "<text x=\"%.1f\" y=\"%.1f\" %s>%s</text>\n", x, y, attributes,
                               escaped);
}

#define ARROWHEAD(name, size, colour)                                                         \
    "<marker id=\"" name "\" viewBox=\"0 0 10 10\" refX=\"9\" refY=\"5\" markerWidth=\"" size \
    "\" markerHeight=\"" size "\" orient=\"auto\"><path d=\"M0 0L10 5L0 10z\" fill=\"" colour \
    "\"/></marker>\n"

char *svg_finish(GString *body, double width, double height)
{
    g_autofree char *head = g_strdup_printf(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
        "viewBox=\"0 0 %.0f %.0f\" font-family=\"sans-serif\" font-size=\"18\">\n"
        "<defs>\n%s%s</defs>\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
        width, height, width, height, ARROWHEAD("kept", "5.5", SVG_GREY),
        ARROWHEAD("broken", "4.5", SVG_RED));
    return g_string_free(g_string_append(g_string_prepend(body, head), "</svg>\n"), false);
}

static const char *attributes_of(Style style)
{
    switch (style) {
    case STYLE_DIM:
        return " fill=\"#606060\"";
    case STYLE_STRONG:
        return " font-weight=\"bold\"";
    case STYLE_LOOP:
        return " fill=\"#005a8d\" font-weight=\"bold\"";
    case STYLE_GOOD:
        return " fill=\"#00795a\"";
    case STYLE_BAD:
        return " fill=\"" SVG_RED "\"";
    default:
        return "";
    }
}

static void add_label(GString *out, double x, double y, const char *text, const uint8_t *styles)
{
    g_string_append_printf(
        out, "<text x=\"%.1f\" y=\"%.1f\" font-family=\"monospace\" xml:space=\"preserve\">", x, y);
    for (size_t start = 0, end = 0; text[start]; start = end) {
        while (text[end] && styles[end] == styles[start])
            end++;
        g_autofree char *run = g_strndup(text + start, end - start);
        g_autofree char *escaped = svg_escaped(run);
        g_string_append_printf(out, "<tspan%s>%s</tspan>", attributes_of(styles[start]), escaped);
    }
    g_string_append(out, "</text>\n");
}

static double columns_of(const char *text)
{
    g_autofree char *safe = printable(text);
    double columns = 0;
    for (const char *next = safe; *next; next = g_utf8_next_char(next))
        columns += 1 + g_unichar_iswide(g_utf8_get_char(next));
    return columns;
}

char *outline_svg(const Document *outline)
{
    GString *out = g_string_new("");
    g_autofree double *bottoms = g_new0(double, document_length(outline) + 1);
    double width = 0;
    for (size_t k = 0; k < document_length(outline); k++) {
        const Line *line = document_at(outline, k);
        g_autofree char *text = document_text_at(outline, k);
        g_autofree uint8_t *styles = document_styles_at(outline, k);
        const char *label = g_utf8_offset_to_pointer(text, 2L * line->level);
        const double x = BORDER + line->level * INDENT;
        const double y = BORDER + (double)k * ROW;
        const double length = 2 * PADDING + LETTER * columns_of(label);
        bottoms[line->level] = y + BOX;
        if (line->level > 0)
            g_string_append_printf(out,
                                   "<path d=\"M%.1f %.1fV%.1fH%.1f\" stroke=\"" SVG_GREY
                                   "\" stroke-width=\"1.5\" fill=\"none\"/>\n",
                                   x - INDENT + BORDER, bottoms[line->level - 1], y + BOX / 2.0, x);
        g_string_append_printf(out,
                               "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%d\" rx=\"6\" "
                               "fill=\"%s\" stroke=\"#333\"/>\n",
                               x, y, length, BOX, line->loops ? "#dcecf7" : "#f4f4f4");
        add_label(out, x + PADDING, y + 22, label, styles + (label - text));
        width = MAX(width, x + length + BORDER);
    }
    return svg_finish(out, width, 2 * BORDER + BOX - ROW + (double)document_length(outline) * ROW);
}
