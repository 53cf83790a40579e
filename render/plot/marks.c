/* What a view shows of each point and each arrow, and what it has to say of the rest. */
#include "render/plot/plane.h"

Mark point_label(const Plot *plot, const PlotView *view, const Point *point)
{
    Mark mark = {"-"};
    const char *key = view->labels == LABELS_GROUP ? "group (" : "invocation (";
    const char *found = point->runner ? strstr(point->runner, key) : NULL;
    if (view->labels == LABELS_ORDER) {
        g_snprintf(mark.text, sizeof mark.text, "%td", point - plot_point(plot, 0) + 1);
    } else if (found) {
        g_autoptr(GString) numbers = g_string_new(found + strlen(key));
        g_string_truncate(numbers, strcspn(numbers->str, ")"));
        g_string_replace(numbers, " ", "", 0);
        g_strlcpy(mark.text, numbers->str, sizeof mark.text);
    }
    return mark;
}

const char *labels_meaning(Labels labels)
{
    static const char *const meanings[] = {"", "numbers: the order", "numbers: work groups",
                                           "numbers: invocations in their groups"};
    return meanings[labels];
}

long widest_point_label(const Plot *plot, const PlotView *view)
{
    size_t widest = 1;
    FOR_ITEMS (const Point, point, plot->points)
        widest = MAX(widest, strlen(point_label(plot, view, point).text));
    return (long)widest;
}

bool sight_wants(const Sight *sight, const Arrow *arrow)
{
    const PlotView *view = sight->view;
    return !(view->hidden_kinds >> arrow->kind & 1) &&
           (!view->array || same_text(view->array, arrow->array)) &&
           (!sight->picked || plot_point(sight->plot, arrow->source) == sight->picked ||
            plot_point(sight->plot, arrow->sink) == sight->picked);
}

void sight_reset_fates(const Sight *sight)
{
    for (guint k = 0; k < sight->plot->arrows->len; k++)
        sight->fates[k] = sight_wants(sight, &g_array_index(sight->plot->arrows, Arrow, k))
                              ? FATE_ELSEWHERE
                              : FATE_FILTERED;
}

static Fate *fate_of(const Sight *sight, const Arrow *arrow)
{
    return &sight->fates[arrow - &g_array_index(sight->plot->arrows, Arrow, 0)];
}

void sight_record(const Sight *sight, const Arrow *arrow, Fate fate)
{
    *fate_of(sight, arrow) = MAX(*fate_of(sight, arrow), fate);
}

bool plane_takes(const Plane *plane, const Arrow *arrow)
{
    if (plane->has[arrow->source] != plane->has[arrow->sink])
        sight_record(plane->sight, arrow, FATE_LEAVES);
    return plane->has[arrow->source] && plane->has[arrow->sink] &&
           *fate_of(plane->sight, arrow) != FATE_FILTERED;
}

size_t sight_count_pairs(const Sight *sight, unsigned fates, bool only_broken)
{
    g_autoptr(GHashTable) pairs = pointer_table(NULL);
    FOR_ITEMS (const Arrow, arrow, sight->plot->arrows)
        if (fates >> *fate_of(sight, arrow) & 1 && (arrow->is_broken || !only_broken))
            g_hash_table_add(pairs, hash_key(hash_mix(hash_mix(1, arrow->source), arrow->sink)));
    return g_hash_table_size(pairs);
}

GPtrArray *sight_omissions(const Sight *sight)
{
    static const struct {
        Fate fate;
        const char *reason;
    } reasons[] = {{FATE_NO_ROOM, "for lack of room"},
                   {FATE_SAME_PLACE, "within one place"},
                   {FATE_LEAVES, "between slices"},
                   {FATE_ELSEWHERE, "in other slices"}};
    GPtrArray *phrases = list_of(g_free);
    for (size_t k = 0; k < G_N_ELEMENTS(reasons); k++) {
        const size_t count = sight_count_pairs(sight, 1U << reasons[k].fate, false);
        if (count > 0)
            g_ptr_array_add(phrases, g_strdup_printf("%zu %s", count, reasons[k].reason));
    }
    return phrases;
}

char *sight_filter_text(const Sight *sight)
{
    const PlotView *view = sight->view;
    if (!view->hidden_kinds && !view->array && !sight->picked)
        return NULL;
    g_autoptr(GString) kinds = g_string_new("");
    for (DependenceKind kind = 0; view->hidden_kinds && kind <= DEPENDENCE_GIVEN; kind++)
        if (!(view->hidden_kinds >> kind & 1))
            g_string_append_printf(kinds, "%s%s ", kinds->len ? "and " : "",
                                   dependence_kind_name(kind));
    if (view->hidden_kinds && kinds->len == 0)
        return g_strdup("arrows are off");
    GString *out = g_string_new("");
    g_string_printf(out, "only %sarrows", kinds->str);
    if (view->array)
        g_string_append_printf(out, " of %s", view->array);
    if (sight->picked)
        g_string_append_printf(out, " at %s", sight->picked->name);
    return g_string_free(out, false);
}

const char *sight_overlay_text(const Sight *sight)
{
    return sight->plot->has_separate_nests && sight_main_plane(sight)->axes[0].coordinate >= 0
               ? "separate nests, drawn on one grid"
               : NULL;
}
