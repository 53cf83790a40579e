#include "session/plotting.h"

#include "run/device.h"
#include "session/view.h"
#include "tree/analysis/expansion.h"

enum { MOST_CACHE_LINES = 4096, LONGEST_LINE = 1024 };

Plot *session_plot_with(const Session *session, const State *state, Cursor cursor,
                        const PlotChoice *choice, GError **error)
{
    const Witness *witness = state_witness(state);
    const PlotRequest request = {
        .parameters = choice->parameters,
        .size = choice->size,
        .window = choice->window,
        .witness = witness || state != session_state(session) ? witness : session->witness,
        .cache_lines = choice->cache_lines ? choice->cache_lines : USUAL_CACHE_LINES,
        .line_length = choice->line_length ? choice->line_length : USUAL_LINE_LENGTH};
    g_autoptr(Place) place = place_at(state->meaning, cursor.node);
    return plot_new(session->generator, program_for(state->program, state->meaning), place,
                    cursor.member, &request, error);
}

void plot_add_runners(const Session *session, const State *state, Plot *plot)
{
    if (!(state->meaning->features & HAS_KERNEL) || state->verdict.witness || plot->window)
        return;
    const Experiment experiment = session_experiment(session, plot->parameters);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GHashTable) runners =
        device_trace(&experiment, state->meaning, plot->parameters, &failure);
    if (!runners)
        plot->remark =
            g_strdelimit(g_strconcat("not run on a GPU: ", failure->message, NULL), "\n", ' ');
    for (guint k = 0; runners && k < plot->points->len; k++)
        plot_point(plot, k)->runner =
            g_strdup(g_hash_table_lookup(runners, plot_point(plot, k)->name));
}

GArray *settings_for(const State *state, const GArray *settings)
{
    GArray *known = settings_new();
    FOR_ITEMS (const Setting, setting, settings)
        if (program_parameter(state->program, setting->name) ||
            isl_space_find_dim_by_name(state->tree->formula->parameters, isl_dim_param,
                                       setting->name) >= 0)
            g_array_append_val(known, *setting);
    return known;
}

Plot *session_plot(const Session *session, const State *state, Cursor cursor, GError **error)
{
    PlotChoice choice = session->plot;
    g_autoptr(GArray) known = settings_for(state, session->plot.parameters);
    choice.parameters = known;
    Plot *plot = session_plot_with(session, state, cursor, &choice, error);
    if (plot)
        plot_add_runners(session, state, plot);
    return plot;
}

bool plot_read_cache(PlotChoice *choice, const Call *call, size_t word, GError **error)
{
    long lines = 0;
    long length = 0;
    if (word + 2 > call_count(call))
        return call_fail(call, word + 1, error,
                         "expected the number of lines and the elements in each, as in `cache %d "
                         "%d`",
                         USUAL_CACHE_LINES, USUAL_LINE_LENGTH);
    if (!call_number(call, word, "the number of lines", 1, MOST_CACHE_LINES, &lines, error) ||
        !call_number(call, word + 1, "the length of a line", 1, LONGEST_LINE, &length, error))
        return false;
    choice->cache_lines = (unsigned)lines;
    choice->line_length = (unsigned)length;
    return true;
}

char *session_figure(const Session *session, const Call *call, GError **error)
{
    const bool is_tree = call_says(call, 1, "tree");
    const bool animates = call_says(call, 1, "animate");
    if (call_count(call) > 1 + (size_t)(is_tree || animates))
        return call_fail(call, 1 + (size_t)(is_tree || animates), error,
                         "a figure takes one of `animate` and `tree`, or neither");
    if (is_tree) {
        g_autoptr(Document) outline = view_outline(session_state(session), true);
        return outline_svg(outline);
    }
    g_autoptr(Plot) plot =
        session_plot(session, session_state(session), session->work->cursor, error);
    return plot ? plot_svg(plot, &session->plot.view, animates) : NULL;
}
