/* The lines below a plot in characters. */
#include "render/plot/canvas.h"

enum { MOST_LISTED = 8, MOST_NAMED = 3 };

/* Short notes, as many on a line as fit. */
typedef struct {
    Document *out;
    long width, used;
    bool is_brief; /* It has no dim notes. */
} Legend;

static void note(Legend *legend, Style style, TAKE char *text)
{
    g_autofree char *owned = text;
    g_autofree char *safe = printable(owned);
    const long length = MIN(text_columns(safe), legend->width);
    g_autofree char *fitting = g_utf8_substring(safe, 0, length);
    if (length == 0 || (legend->is_brief && style == STYLE_DIM))
        return;
    if (legend->used == 0 || legend->used + 2 + length > legend->width) {
        document_line(legend->out, 0, 0);
        legend->used = 0;
    } else {
        document_add(legend->out, STYLE_PLAIN, "  ");
        legend->used += 2;
    }
    document_add(legend->out, style, fitting);
    legend->used += length;
}

static char *counted(size_t count, const char *one, const char *several)
{
    return g_strdup_printf("%zu %s", count, count == 1 ? one : several);
}

/* A double arrow shows only a direction, so the legend has the lengths, if they are few. */
static char *lengths_text(const Plane *plane)
{
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    g_autoptr(GString) text = g_string_new("");
    FOR_ITEMS (const Arrow, arrow, plane->plot->arrows) {
        long steps[2];
        if (plane->axes[0].count == 1 || !plane_steps(plane, arrow, steps) ||
            MAX(labs(steps[0]), labs(steps[1])) < 2 ||
            !g_hash_table_add(
                seen, hash_key(hash_mix(hash_mix(1, (uint64_t)steps[0]), (uint64_t)steps[1]))))
            continue;
        if (g_hash_table_size(seen) > MOST_NAMED)
            return g_strdup("long arrows of many lengths");
        g_string_append_printf(text, "%s (%ld, %ld)", text->len ? "" : "long arrows:", steps[0],
                               steps[1]);
    }
    return g_strdup(text->str);
}

/* The instances that the point has to wait for, in any plane. */
static char *sources_text(const Plot *plot, const Point *point)
{
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    g_autoptr(GString) text = g_string_new("");
    FOR_ITEMS (const Arrow, arrow, plot->arrows) {
        Point *source = plot_point(plot, arrow->source);
        if (plot_point(plot, arrow->sink) != point || !g_hash_table_add(seen, source))
            continue;
        if (g_hash_table_size(seen) > MOST_NAMED)
            return g_strconcat(text->str, " …", NULL);
        g_string_append_printf(text, "%s %s", text->len ? "" : "needs", source->name);
    }
    return g_strdup(text->str);
}

/* Dependences of several kinds between the same two instances are one arrow. */
static size_t count_pairs(const Plot *plot, bool only_broken)
{
    g_autoptr(GHashTable) pairs = pointer_table(NULL);
    FOR_ITEMS (const Arrow, arrow, plot->arrows)
        if (arrow->is_broken || !only_broken)
            g_hash_table_add(pairs, hash_key(hash_mix(hash_mix(1, arrow->source), arrow->sink)));
    return g_hash_table_size(pairs);
}

static void note_contents(Legend *legend, const Plot *plot, const PlotView *view)
{
    for (guint k = 0; !view->labels && k < MIN(plot->statements->len, MOST_LISTED); k++)
        note(legend, STYLE_PLAIN,
             g_strconcat(statement_mark(k, false).text, " ", plot->statements->pdata[k], NULL));
    note(legend, STYLE_PLAIN, settings_format(plot->parameters, "=", " "));
    note(legend, STYLE_DIM, counted(plot->points->len, "point", "points"));
    if (plot->window)
        note(legend, STYLE_WARNING, g_strdup_printf("window of %ld", plot->window));
    note(legend, STYLE_DIM, g_strdup(labels_meaning(view->labels)));
    note(legend, STYLE_WARNING, g_strdup(plot->remark ? plot->remark : ""));
    bool has_witness = false;
    FOR_ITEMS (const Point, point, plot->points)
        has_witness |= point->is_witness;
    const size_t broken = count_pairs(plot, true);
    if (plot->tile_count > 0)
        note(legend, STYLE_DIM, counted(plot->tile_count, "tile", "tiles"));
    if (plot->arrows->len > 0)
        note(legend, STYLE_DIM, counted(count_pairs(plot, false), "dependence", "dependences"));
    if (broken > 0)
        note(legend, STYLE_BAD,
             g_strdup_printf("%zu broken%s", broken, view->labels ? "" : ": ! runs too early"));
    if (has_witness && !view->labels)
        note(legend, STYLE_BAD, g_strdup("★ witness"));
}

static void note_progress(Legend *legend, const Plot *plot, const Point *current)
{
    if (plot->points->len == 0)
        return;
    const Point *last = current ? current : plot_point(plot, plot->points->len - 1);
    if (current) {
        legend->used = 0;
        note(legend, STYLE_STRONG, g_strconcat("@ ", current->name, NULL));
        note(legend, STYLE_PLAIN,
             g_strdup_printf("step %td of %u", current - plot_point(plot, 0) + 1,
                             plot->points->len));
        note(legend, STYLE_PLAIN, g_strdup(current->runner ? current->runner : ""));
        note(legend, current->is_broken ? STYLE_BAD : STYLE_PLAIN, sources_text(plot, current));
        legend->used = 0;
    }
    if (plot->touches->len == 0)
        return;
    g_autofree char *misses = counted(last->misses, "miss", "misses");
    note(legend, STYLE_PLAIN,
         g_strdup_printf("%s in %u accesses", misses, last->first_touch + last->touch_count));
    note(legend, STYLE_DIM,
         g_strdup_printf("(cache: %u lines of %u)", plot->cache_lines, plot->line_length));
    if (current)
        note(legend, STYLE_DIM, g_strdup("R W miss, r w hit, = cached"));
}

Document *plot_legend(const Plane *plane, const PlotView *view, const char *remark, long width,
                      bool is_brief)
{
    Legend legend = {document_new(), width, 0, is_brief};
    note_contents(&legend, plane->plot, view);
    note(&legend, STYLE_DIM, g_strdup(remark));
    note(&legend, STYLE_DIM, lengths_text(plane));
    note_progress(&legend, plane->plot, plot_current(plane->plot, view));
    return legend.out;
}
