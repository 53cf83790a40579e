#include "render/plot/svg.h"

#include "base/error.h"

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
