/* The lines below a plot in characters. */
#include "render/plot/canvas.h"

enum { MOST_LISTED = 8, MOST_NAMED = 3 };

/* Short notes, as many on a line as fit. */
typedef struct {
    Document *out;
    long width, used;
    bool is_brief; /* It has no dim notes. */
} Legend;

/* The text may be NULL. */
static void note(Legend *legend, Style style, TAKE char *text)
{
    g_autofree char *owned = text;
    g_autofree char *safe = printable(owned ? owned : "");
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

/* The steps of some arrows in the main plane, if they are few: those that had no room, or else the
 * long ones, whose glyph shows only a direction. */
static char *steps_text(const Sight *sight, Fate fate, const char *label)
{
    const Plane *plane = sight_main_plane(sight);
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    g_autoptr(GString) text = g_string_new("");
    for (guint k = 0; k < sight->plot->arrows->len; k++) {
        if (sight->fates[k] != fate)
            continue;
        long steps[3];
        plane_steps(plane, &g_array_index(sight->plot->arrows, Arrow, k), steps);
        const long length = MAX(labs(steps[0]), MAX(labs(steps[1]), labs(steps[2])));
        if (fate == FATE_DRAWN && (length < 2 || plane->axes[0].count == 1))
            continue;
        uint64_t hash = 1;
        for (int axis = 0; axis < 3; axis++)
            hash = hash_mix(hash, (uint64_t)steps[axis]);
        if (!g_hash_table_add(seen, hash_key(hash)))
            continue;
        g_autofree char *vector =
            plane->rank == 3 ? g_strdup_printf("(%ld, %ld, %ld)", steps[0], steps[1], steps[2])
                             : g_strdup_printf("(%ld, %ld)", steps[0], steps[1]);
        if (g_hash_table_size(seen) > MOST_NAMED)
            return g_strconcat(text->str, " …", NULL);
        g_string_append_printf(text, "%s %s", text->len ? "" : label, vector);
    }
    return g_strdup(text->str);
}

/* The instances at the other ends of the point's arrows, in any plane. */
static char *partners_text(const Sight *sight, const Point *point, bool are_sources,
                           const char *label)
{
    const Plot *plot = sight->plot;
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    g_autoptr(GString) text = g_string_new("");
    FOR_ITEMS (const Arrow, arrow, plot->arrows) {
        Point *other = plot_point(plot, are_sources ? arrow->source : arrow->sink);
        if (plot_point(plot, are_sources ? arrow->sink : arrow->source) != point ||
            (point == sight->picked && !sight_wants(sight, arrow)) ||
            !g_hash_table_add(seen, other))
            continue;
        if (g_hash_table_size(seen) > MOST_NAMED)
            return g_strconcat(text->str, " …", NULL);
        g_string_append_printf(text, "%s %s", text->len ? "" : label, other->name);
    }
    return g_strdup(text->str);
}

static void note_contents(Legend *legend, const Sight *sight)
{
    const Plot *plot = sight->plot;
    const Labels labels = sight->view->labels;
    for (guint k = 0; !labels && k < MIN(plot->statements->len, MOST_LISTED); k++)
        note(legend, plot->statements->len > 1 ? STYLE_PLAIN : STYLE_DIM,
             g_strconcat(statement_mark(k, false).text, " ", plot->statements->pdata[k], NULL));
    note(legend, STYLE_PLAIN, settings_format(plot->parameters, "=", " "));
    note(legend, STYLE_DIM, counted(plot->points->len, "point", "points"));
    if (plot->window)
        note(legend, STYLE_WARNING, g_strdup_printf("window of %ld", plot->window));
    note(legend, STYLE_DIM, g_strdup(labels_meaning(labels)));
    note(legend, STYLE_WARNING, g_strdup(plot->remark));
    note(legend, STYLE_PLAIN, g_strdup(sight_overlay_text(sight)));
    bool has_witness = false;
    FOR_ITEMS (const Point, point, plot->points)
        has_witness |= point->is_witness;
    const size_t pairs = sight_count_pairs(sight, ~0U, false);
    const size_t broken = sight_count_pairs(sight, ~0U, true);
    if (plot->tile_count > 0)
        note(legend, STYLE_DIM, counted(plot->tile_count, "tile", "tiles"));
    if (pairs > 0)
        note(legend, STYLE_DIM,
             plot->title ? counted(pairs, "pair", "pairs")
                         : counted(pairs, "dependence", "dependences"));
    if (broken > 0)
        note(legend, STYLE_BAD,
             g_strdup_printf("%zu broken%s", broken, labels ? "" : ": ! runs too early"));
    if (has_witness && !labels)
        note(legend, STYLE_BAD, g_strdup("★ witness"));
}

/* What is missing from the picture. Even a brief legend has this. */
static void note_omissions(Legend *legend, const Sight *sight, const Remarks *remarks)
{
    const size_t missing =
        sight_count_pairs(sight, ~(1U << FATE_DRAWN | 1U << FATE_FILTERED), false);
    g_autoptr(GPtrArray) phrases = sight_omissions(sight);
    note(legend, STYLE_WARNING, sight_filter_text(sight));
    if (missing > 0 && legend->is_brief)
        note(legend, STYLE_WARNING, counted(missing, "arrow not drawn", "arrows not drawn"));
    for (guint k = 0; !legend->is_brief && k < phrases->len; k++)
        note(legend, STYLE_WARNING,
             g_strconcat(k ? "" : "arrows not drawn: ", phrases->pdata[k], NULL));
    note(legend, STYLE_WARNING, steps_text(sight, FATE_NO_ROOM, "no room for"));
    if (remarks->covered > 0)
        note(legend, STYLE_WARNING, counted(remarks->covered, "point hidden", "points hidden"));
    if (sight->view->layout == LAYOUT_SLICES && remarks->planes < sight->slices)
        note(legend, STYLE_WARNING,
             g_strdup_printf("%u of %u slices", remarks->planes, sight->slices));
    if (sight->view->picked && !sight->picked)
        note(legend, STYLE_WARNING, g_strdup_printf("%s is not here", sight->view->picked));
}

static void note_progress(Legend *legend, const Sight *sight)
{
    const Plot *plot = sight->plot;
    const Point *current = sight->current;
    if (current) {
        legend->used = 0;
        note(legend, STYLE_STRONG, g_strconcat("@ ", current->name, NULL));
        note(legend, STYLE_PLAIN,
             g_strdup_printf("step %td of %u", current - plot_point(plot, 0) + 1,
                             plot->points->len));
        note(legend, STYLE_PLAIN, g_strdup(current->runner));
        note(legend, current->is_broken ? STYLE_BAD : STYLE_PLAIN,
             partners_text(sight, current, true, "needs"));
        legend->used = 0;
    } else if (sight->picked) {
        note(legend, STYLE_PLAIN, partners_text(sight, sight->picked, true, "⊖ from"));
        note(legend, STYLE_PLAIN, partners_text(sight, sight->picked, false, "⊕ to"));
    }
    if (plot->touches->len == 0)
        return;
    const Point *last = current ? current : plot_point(plot, plot->points->len - 1);
    g_autofree char *misses = counted(last->misses, "miss", "misses");
    note(legend, STYLE_PLAIN,
         g_strdup_printf("%s in %u accesses", misses, last->first_touch + last->touch_count));
    note(legend, STYLE_DIM,
         g_strdup_printf("(cache: %u lines of %u)", plot->cache_lines, plot->line_length));
    if (current)
        note(legend, STYLE_DIM, g_strdup("R W miss, r w hit, = cached"));
}

Document *plot_legend(const Sight *sight, const Remarks *remarks, long width, bool is_brief)
{
    const Plane *plane = sight_main_plane(sight);
    Legend legend = {document_new(), width, 0, is_brief};
    note_contents(&legend, sight);
    for (int axis = 0; axis < plane->rank; axis++)
        note(&legend, STYLE_PLAIN, g_strdup(plane->axes[axis].meaning));
    note(&legend, STYLE_DIM, g_strdup(remarks->fronts));
    note(&legend, STYLE_DIM, steps_text(sight, FATE_DRAWN, "long arrows:"));
    if (remarks->has_side_arrows)
        note(&legend, STYLE_DIM, g_strdup("arrows start at the point to their left"));
    note_omissions(&legend, sight, remarks);
    note_progress(&legend, sight);
    return legend.out;
}
