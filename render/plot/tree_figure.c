/* A tree as a figure: a box for each line of its outline, with the schedules of the bands. */
#include "render/plot/drawing.h"
#include "render/views/explain.h"

enum { ROW = 24, GAP = 12, INDENT = 40, PADDING = 12, BORDER = 16, MOST_SCHEDULES = 6 };
enum { BAND_FILL = 0xdcecf7, OTHER_FILL = 0xf4f4f4 };

static const Lettering SCHEDULE_LETTERING = {.size = 16, .colour = 0x404040, .is_monospaced = true};

static Lettering lettering_of(Style style)
{
    static const Colour colours[STYLE_COUNT] = {[STYLE_DIM] = 0x606060,
                                                [STYLE_LOOP] = 0x005a8d,
                                                [STYLE_GOOD] = 0x00795a,
                                                [STYLE_BAD] = RED};
    return (Lettering){.size = 18,
                       .colour = colours[style],
                       .is_bold = style == STYLE_STRONG || style == STYLE_LOOP,
                       .is_monospaced = true};
}

static void draw_label(const Drawing *drawing, Spot at, const char *text, const uint8_t *styles)
{
    for (size_t start = 0, end = 0; text[start]; start = end) {
        while (text[end] && styles[end] == styles[start])
            end++;
        g_autofree char *run = g_strndup(text + start, end - start);
        draw_text(drawing, at, lettering_of(styles[start]), run);
        at.x += text_width(run, lettering_of(styles[start]));
    }
}

/* "S[t, i] → (t, t + i)" for each statement in the band. */
static GPtrArray *schedules_of(const Program *program, const Place *band)
{
    GPtrArray *lines = list_of(g_free);
    g_autoptr(GArray) strands = place_strands(band);
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    FOR_ITEMS (const Strand, strand, strands) {
        if (is_bookkeeping(program, strand->statement) ||
            !place_values(strand->leaf, strand->statement) ||
            !g_hash_table_add(seen, (gpointer)strand->statement))
            continue;
        if (lines->len == MOST_SCHEDULES) {
            g_ptr_array_add(lines, g_strdup("…"));
            break;
        }
        g_autofree char *instance = generic_instance_text(program, strand->statement);
        GString *line = g_string_append(g_string_new(instance), " → (");
        for (unsigned k = 0; k < node_loop_count(band->node); k++) {
            g_autofree char *value = strand_value_text(program, strand, band->depth + k);
            g_string_append_printf(line, "%s%s", k ? ", " : "", value);
        }
        g_ptr_array_add(lines, g_string_free(g_string_append_c(line, ')'), false));
    }
    return lines;
}

char *tree_figure(const Program *program, const Node *tree, const Document *outline,
                  FigureFormat format)
{
    Drawing drawing = drawing_new(format);
    g_autofree double *bottoms = g_new0(double, document_length(outline) + 1);
    double right = 0;
    double top = BORDER;
    for (size_t k = 0; k < document_length(outline); k++) {
        const Line *line = document_at(outline, k);
        g_autofree char *text = document_text_at(outline, k);
        g_autofree uint8_t *styles = document_styles_at(outline, k);
        g_autoptr(Place) place = place_at(tree, line->node);
        g_autoptr(GPtrArray) schedules =
            place->node->kind == NODE_BAND ? schedules_of(program, place) : g_ptr_array_new();
        const char *label = g_utf8_offset_to_pointer(text, 2L * line->level);
        const double left = BORDER + line->level * INDENT;
        const double height = (schedules->len + 1) * ROW + 8;
        double width = text_width(label, lettering_of(STYLE_PLAIN));
        FOR_EACH (const char, schedule, schedules)
            width = MAX(width, text_width(schedule, SCHEDULE_LETTERING));
        if (line->level > 0) {
            const Spot corner = {left - INDENT + BORDER, top + ROW / 2.0 + 4, 0};
            const Spot way[] = {
                {corner.x, bottoms[line->level - 1], 0}, corner, {left, corner.y, 0}};
            draw_polygon(&drawing, way, G_N_ELEMENTS(way), (Pen){.stroke = GREY, .width = 1.5});
        }
        draw_box(&drawing, (Spot){left, top, 0}, width + 2 * PADDING, height,
                 (Pen){.fill = line->loops ? BAND_FILL : OTHER_FILL, .stroke = INK, .width = 1});
        draw_label(&drawing, (Spot){left + PADDING, top + 22, 0}, label, styles + (label - text));
        for (guint row = 0; row < schedules->len; row++)
            draw_text(&drawing, (Spot){left + PADDING, top + 22 + (row + 1) * ROW, 0},
                      SCHEDULE_LETTERING, schedules->pdata[row]);
        bottoms[line->level] = top + height;
        top += height + GAP;
        right = MAX(right, left + width + 2 * PADDING);
    }
    return drawing_finish(&drawing, right + BORDER, top - GAP + BORDER);
}
