/* Every combination of the numbers that the user's own commands leave open. */
#include "search/tune/tune.h"

#include "transforms/choices.h"

/* A whole word in braces that starts with a number. isl's sets never do. */
static GRegex *choice_pattern(void)
{
    return g_regex_new("(?<!\\S)\\{\\s*-?\\d[^{}]*\\}(?!\\S)", G_REGEX_RAW, 0, NULL);
}

bool text_has_choices(const char *text)
{
    g_autoptr(GRegex) pattern = choice_pattern();
    return g_regex_match(pattern, text, 0, NULL);
}

static bool add_axis(Sweep *sweep, const char *line, const GMatchInfo *match, GError **error)
{
    g_autofree char *word = g_match_info_fetch(match, 0);
    g_autoptr(Call) call = call_of(line);
    GArray *values = choices_read(word, error);
    if (!values)
        return false;
    g_ptr_array_add(sweep->axes, values);
    g_ptr_array_add(sweep->names, g_strconcat(call ? call->name.text : "", " ", word, NULL));
    return sweep_size(sweep) <= MOST_CHOICES ||
           fail(error, "the sweep has more than the limit of %d combinations", MOST_CHOICES);
}

bool sweep_read(Sweep *sweep, const GPtrArray *lines, GError **error)
{
    g_autoptr(GRegex) pattern = choice_pattern();
    *sweep = (Sweep){g_ptr_array_ref((GPtrArray *)lines), list_of(g_array_unref), list_of(g_free)};
    FOR_EACH (const char, line, lines) {
        g_autoptr(GMatchInfo) match = NULL;
        for (g_regex_match(pattern, line, 0, &match); g_match_info_matches(match);
             g_match_info_next(match, NULL))
            if (!add_axis(sweep, line, match, error))
                return false;
    }
    return true;
}

void sweep_clear(Sweep *sweep)
{
    g_clear_pointer(&sweep->lines, g_ptr_array_unref);
    g_clear_pointer(&sweep->axes, g_ptr_array_unref);
    g_clear_pointer(&sweep->names, g_ptr_array_unref);
}

size_t sweep_size(const Sweep *sweep)
{
    size_t size = 1;
    FOR_EACH (const GArray, values, sweep->axes)
        size *= values->len;
    return size;
}

long sweep_value(const Sweep *sweep, size_t point, guint axis)
{
    for (guint later = axis + 1; later < sweep->axes->len; later++)
        point /= ((const GArray *)sweep->axes->pdata[later])->len;
    const GArray *values = sweep->axes->pdata[axis];
    return g_array_index(values, long, point % values->len);
}

typedef struct {
    const Sweep *sweep;
    size_t point;
    guint axis;
} Filling;

static gboolean fill_in(G_GNUC_UNUSED const GMatchInfo *match, GString *out, gpointer data)
{
    Filling *filling = data;
    g_string_append_printf(out, "%ld",
                           sweep_value(filling->sweep, filling->point, filling->axis++));
    return false;
}

GPtrArray *sweep_lines_at(const Sweep *sweep, size_t point)
{
    g_autoptr(GRegex) pattern = choice_pattern();
    GPtrArray *lines = list_of(g_free);
    Filling filling = {sweep, point, 0};
    FOR_EACH (const char, line, sweep->lines)
        g_ptr_array_add(lines,
                        g_regex_replace_eval(pattern, line, -1, 0, 0, fill_in, &filling, NULL));
    return lines;
}

static bool make(const Tuner *tuner, Candidate *candidate, Trial *trial, GError **error)
{
    g_autoptr(GPtrArray) lines =
        sweep_lines_at(tuner->data, (size_t)g_array_index(candidate->choices, Setting, 0).value);
    return trial_replay(trial, tuner->cursor, lines, error);
}

static void add_point(Tuner *tuner, const Sweep *sweep, size_t point)
{
    g_autoptr(GString) label = g_string_new(sweep->axes->len ? "" : "the commands");
    for (guint axis = 0; axis < sweep->axes->len; axis++)
        g_string_append_printf(label, "%s%ld", axis ? " " : "", sweep_value(sweep, point, axis));
    GArray *choices = settings_new();
    settings_put(choices, g_intern_static_string("point"), (long)point);
    tuner_add(tuner, label->str, choices);
}

bool tune_by_sweep(Tuner *tuner, const Sweep *sweep, GError **error)
{
    tuner->make = make;
    tuner->data = sweep;
    if (!tuner_open(tuner, error))
        return false;
    /* Steps of a prime above the limit reach every point, and spread those that a short budget
     * allows over the whole grid. */
    static const size_t step = 61813;
    const size_t size = sweep_size(sweep);
    size_t done = 0;
    for (unsigned room; done < size && (room = tuner_room(tuner)) > 0;) {
        const guint first = tuner->candidates->len;
        for (; done < size && room > 0; room--)
            add_point(tuner, sweep, done++ * step % size);
        tuner_measure(tuner, first);
    }
    return true;
}
