#include "render/plot/drawing.h"

#include "render/plot/svg.h"

/* The size of lettering that is as wide as TeX's at 10 points, where a pixel is half a point. */
#define TEX_SIZE 18.0

static const char TIKZ_OPENING[] =
    "%% Needs \\usepackage{tikz}.\n"
    "\\begin{tikzpicture}[x=0.5pt, y=-0.5pt, line cap=round, line join=round,\n"
    "    every node/.style={inner sep=0pt, font=\\sffamily\\fontsize{10}{12}\\selectfont}]\n"
    "\\useasboundingbox (0,0) rectangle (%.0f,%.0f);\n";

Drawing drawing_new(FigureFormat format)
{
    return (Drawing){g_string_new(""), format};
}

char *drawing_finish(Drawing *drawing, double width, double height)
{
    GString *out = g_steal_pointer(&drawing->out);
    if (drawing->format == FIGURE_SVG)
        return svg_finish(out, width, height);
    g_autofree char *opening = g_strdup_printf(TIKZ_OPENING, width, height);
    g_string_append(g_string_prepend(out, opening), "\\end{tikzpicture}\n");
    if (drawing->format == FIGURE_LATEX)
        g_string_append(
            g_string_prepend(out, "\\documentclass[tikz]{standalone}\n\\begin{document}\n"),
            "\\end{document}\n");
    return g_string_free(out, false);
}

static void add_tikz_colour(GString *out, const char *key, Colour colour)
{
    g_string_append_printf(out, "%s={rgb,255:red,%u;green,%u;blue,%u}, ", key, colour >> 16,
                           colour >> 8 & 0xff, colour & 0xff);
}

/* Starts a TikZ path. */
static void add_tikz_pen(GString *out, Pen pen)
{
    g_string_append(out, "\\path[");
    if (pen.fill)
        add_tikz_colour(out, "fill", pen.fill);
    if (pen.stroke)
        add_tikz_colour(out, "draw", pen.stroke);
    if (pen.fading > 0)
        g_string_append_printf(out, "opacity=%.2f, ", 1 - pen.fading);
    g_string_append_printf(out, "%sline width=%.2fpt] ", pen.is_dashed ? "dashed, " : "",
                           pen.width / 2);
}

/* Ends an SVG element. */
static void add_svg_pen(GString *out, Pen pen)
{
    if (pen.kind)
        g_string_append_printf(out, " class=\"%s\"", pen.kind);
    if (pen.fill)
        g_string_append_printf(out, " fill=\"#%06x\"", pen.fill);
    else
        g_string_append(out, " fill=\"none\"");
    if (pen.stroke)
        g_string_append_printf(out,
                               " stroke=\"#%06x\" stroke-width=\"%.1f\" stroke-linecap=\"round\"",
                               pen.stroke, pen.width);
    if (pen.fading > 0)
        g_string_append_printf(out, " opacity=\"%.2f\"", 1 - pen.fading);
    g_string_append(out, pen.is_dashed ? " stroke-dasharray=\"5 5\"/>\n" : "/>\n");
}

/* A new line starts after every `run` spots. */
static void draw_path(const Drawing *drawing, const Spot *spots, size_t count, size_t run, Pen pen)
{
    GString *out = drawing->out;
    const bool is_svg = drawing->format == FIGURE_SVG;
    if (count == 0)
        return;
    if (is_svg)
        g_string_append(out, "<path d=\"");
    else
        add_tikz_pen(out, pen);
    for (size_t k = 0; k < count; k++) {
        const char *between = k > 0 ? "\n    " : "";
        if (is_svg)
            g_string_append_printf(out, "%c%.1f %.1f", k % run ? 'L' : 'M', spots[k].x, spots[k].y);
        else
            g_string_append_printf(out, "%s(%.1f,%.1f)", k % run ? " -- " : between, spots[k].x,
                                   spots[k].y);
    }
    if (is_svg)
        add_svg_pen(g_string_append(out, pen.fill ? "z\"" : "\""), pen);
    else
        g_string_append(out, pen.fill ? " -- cycle;\n" : ";\n");
}

void draw_polygon(const Drawing *drawing, const Spot *corners, size_t count, Pen pen)
{
    draw_path(drawing, corners, count, count, pen);
}

void draw_box(const Drawing *drawing, Spot corner, double width, double height, Pen pen)
{
    const double right = corner.x + width;
    const double bottom = corner.y + height;
    const Spot corners[] = {
        corner, {right, corner.y, 0}, {right, bottom, 0}, {corner.x, bottom, 0}};
    draw_polygon(drawing, corners, G_N_ELEMENTS(corners), pen);
}

void draw_segments(const Drawing *drawing, const GArray *ends, Pen pen)
{
    draw_path(drawing, (const Spot *)(void *)ends->data, ends->len, 2, pen);
}

void draw_segment(const Drawing *drawing, Spot from, Spot to, Pen pen)
{
    draw_path(drawing, (Spot[]){from, to}, 2, 2, pen);
}

void draw_circle(const Drawing *drawing, Spot centre, double radius, Pen pen)
{
    GString *out = drawing->out;
    if (drawing->format == FIGURE_SVG) {
        g_string_append_printf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\"", centre.x,
                               centre.y, radius);
        add_svg_pen(out, pen);
    } else {
        add_tikz_pen(out, pen);
        g_string_append_printf(out, "(%.1f,%.1f) circle[radius=%.2fpt];\n", centre.x, centre.y,
                               radius / 2);
    }
}

void draw_arrow(const Drawing *drawing, Spot from, Spot to, Spot bend, double scale, bool is_broken)
{
    GString *out = drawing->out;
    const Spot middle = {(from.x + to.x) / 2 + bend.x, (from.y + to.y) / 2 + bend.y, 0};
    const Pen pen = {.stroke = is_broken ? RED : GREY, .width = scale * (is_broken ? 2.2 : 1.5)};
    if (drawing->format == FIGURE_SVG) {
        g_string_append_printf(
            out, "<path d=\"M%.1f %.1fQ%.1f %.1f %.1f %.1f\" marker-end=\"url(#%s)\"", from.x,
            from.y, middle.x, middle.y, to.x, to.y, is_broken ? "broken" : "kept");
        add_svg_pen(out, pen);
        return;
    }
    /* TikZ has only cubic curves. */
    add_tikz_pen(out, pen);
    g_string_append_printf(
        out, "[-stealth] (%.1f,%.1f) .. controls (%.1f,%.1f) and (%.1f,%.1f) .. (%.1f,%.1f);\n",
        from.x, from.y, (from.x + 2 * middle.x) / 3, (from.y + 2 * middle.y) / 3,
        (to.x + 2 * middle.x) / 3, (to.y + 2 * middle.y) / 3, to.x, to.y);
}

/* Only what every TeX font has, so that no package is needed. Other letters become "?". */
static void add_tex(GString *out, const char *text)
{
    static const struct {
        const char *glyph, *tex;
    } forms[] = {{"\\", "$\\backslash$"},
                 {"{", "$\\{$"},
                 {"}", "$\\}$"},
                 {"$", "\\$"},
                 {"&", "\\&"},
                 {"#", "\\#"},
                 {"%", "\\%"},
                 {"_", "\\_"},
                 {"^", "\\^{}"},
                 {"~", "\\~{}"},
                 {"<", "$<$"},
                 {">", "$>$"},
                 {"|", "$|$"},
                 {"\"", "''"},
                 {"-", "$-$"},
                 {"`", "{`}"},
                 {" ", "\\ "},
                 {"\n", "\\ "},
                 {"∥", "$\\parallel$"},
                 {"→", "$\\to$"},
                 {"×", "$\\times$"},
                 {"·", "$\\cdot$"},
                 {"≥", "$\\ge$"},
                 {"≤", "$\\le$"},
                 {"…", "\\dots{}"}};
    g_autofree char *safe = printable(text);
    for (const char *next = safe; *next; next = g_utf8_next_char(next)) {
        size_t k = 0;
        while (k < G_N_ELEMENTS(forms) && !g_str_has_prefix(next, forms[k].glyph))
            k++;
        if (k < G_N_ELEMENTS(forms))
            g_string_append(out, forms[k].tex);
        else
            g_string_append_c(out, g_ascii_isgraph(*next) ? *next : '?');
    }
}

static void add_tikz_text(GString *out, Spot at, Lettering lettering, const char *text)
{
    static const char *const anchors[] = {"base west", "base", "base east"};
    g_string_append(out, "\\node[");
    add_tikz_colour(out, "text", lettering.colour);
    g_string_append_printf(
        out, "anchor=%s, scale=%.2f] at (%.1f,%.1f) {%s%s%s", anchors[lettering.alignment],
        lettering.size / TEX_SIZE, at.x, at.y, lettering.is_monospaced ? "\\ttfamily " : "",
        lettering.is_bold ? "\\bfseries " : "", lettering.is_italic ? "\\slshape " : "");
    add_tex(out, text);
    g_string_append(out, "};\n");
}

void draw_text(const Drawing *drawing, Spot at, Lettering lettering, const char *text)
{
    static const char *const anchors[] = {"", " text-anchor=\"middle\"", " text-anchor=\"end\""};
    lettering.colour = lettering.colour ? lettering.colour : INK;
    if (drawing->format != FIGURE_SVG) {
        if (*text)
            add_tikz_text(drawing->out, at, lettering, text);
        return;
    }
    g_autoptr(GString) attributes = g_string_new("");
    g_string_printf(
        attributes, "font-size=\"%.1f\" fill=\"#%06x\"%s%s%s%s", lettering.size, lettering.colour,
        anchors[lettering.alignment], lettering.is_bold ? " font-weight=\"bold\"" : "",
        lettering.is_italic ? " font-style=\"italic\"" : "",
        lettering.is_monospaced ? " font-family=\"monospace\" xml:space=\"preserve\"" : "");
    if (lettering.halo)
        g_string_append_printf(attributes,
                               " stroke=\"#%06x\" stroke-width=\"%.1f\" stroke-linejoin=\"round\" "
                               "paint-order=\"stroke\"",
                               lettering.halo, lettering.size / 3);
    svg_text(drawing->out, at.x, at.y, attributes->str, text);
}

double text_width(const char *text, Lettering lettering)
{
    g_autofree char *safe = printable(text);
    double width = 0;
    for (const char *next = safe; *next; next = g_utf8_next_char(next)) {
        double part = 0.61 * (1 + g_unichar_iswide(g_utf8_get_char(next)));
        if (!lettering.is_monospaced && strchr(" ,.:;'()[]fijlrt", *next))
            part = 0.35;
        else if (!lettering.is_monospaced && (strchr("=+mw", *next) || g_ascii_isupper(*next)))
            part = 0.84;
        width += part;
    }
    return width * lettering.size * (lettering.is_bold && !lettering.is_monospaced ? 1.15 : 1);
}

void drawing_open(const Drawing *drawing, Grouping grouping)
{
    GString *out = drawing->out;
    if (drawing->format != FIGURE_SVG) {
        g_string_append(out,
                        grouping.is_faint ? "\\begin{scope}[opacity=0.2]\n" : "\\begin{scope}\n");
        return;
    }
    g_autofree char *title = svg_escaped(grouping.title);
    g_string_append_printf(out, "<g class=\"point\"%s><title>%s</title>",
                           grouping.is_faint ? " opacity=\"0.2\"" : "", title);
    if (grouping.seconds > 0)
        g_string_append_printf(
            out,
            "<animate attributeName=\"opacity\" calcMode=\"discrete\" values=\"0.15;1\" "
            "keyTimes=\"0;%.6f\" dur=\"%.1fs\" repeatCount=\"indefinite\"/>",
            grouping.delay, grouping.seconds);
}

void drawing_close(const Drawing *drawing)
{
    g_string_append(drawing->out, drawing->format == FIGURE_SVG ? "</g>\n" : "\\end{scope}\n");
}
