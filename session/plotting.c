#include "session/plotting.h"

#include "codegen/sizes.h"
#include "run/device.h"
#include "session/calc/calc.h"
#include "session/view.h"
#include "tree/analysis/expansion.h"

enum { MOST_CACHE_LINES = 4096, LONGEST_LINE = 1024, LONGEST_TITLE = 36, SIZE_IN_DEPTH = 4 };

/* By Layout. Three dimensions at once are hard to read with more. */
static const size_t FEW_POINTS[] = {0, 100, 48};

static Plot *plot_expression(const Session *session, const State *state, const char *expression,
                             PlotRequest request, GError **error)
{
    g_auto(CalcValue) value = calc_evaluate(session, state, snippet_of(expression, NULL, 0), error);
    if (value.kind != VALUE_SET && value.kind != VALUE_MAP)
        return fail(error, "only a set or a relation can be drawn, and this is a %s",
                    calc_kind_name(value.kind));
    if (!request.size)
        request.size = request.few_points ? SIZE_IN_DEPTH : PLOT_SIZE;
    g_autoptr(GArray) known = settings_for(state, request.parameters);
    g_autoptr(GArray) parameters =
        choose_parameters(state->program, state->meaning, known, request.size, error);
    if (!parameters)
        return NULL;
    FOR_ITEMS (const Setting, setting, request.parameters)
        settings_put(parameters, setting->name, setting->value);
    request.parameters = parameters;
    g_autoptr(isl_union_set) sets = value.set ? copy(value.set) : no_instances(session->ctx);
    g_autoptr(isl_union_map) pairs =
        value.map ? copy(value.map) : isl_union_map_empty_ctx(session->ctx);
    Plot *plot = plot_of_relation(sets, pairs, &request, error);
    if (plot)
        plot->title = g_utf8_strlen(expression, -1) > LONGEST_TITLE
                          ? g_strdup(calc_kind_name(value.kind))
                          : printable(expression);
    return plot;
}

Plot *session_plot_with(const Session *session, const State *state, Cursor cursor,
                        const PlotChoice *choice, GError **error)
{
    const Witness *witness = state_witness(state);
    const PlotRequest request = {
        .parameters = choice->parameters,
        .size = choice->size,
        .few_points = FEW_POINTS[choice->view.layout],
        .window = choice->window,
        .witness = witness || state != session_state(session) ? witness : session->witness,
        .cache_lines = choice->cache_lines ? choice->cache_lines : USUAL_CACHE_LINES,
        .line_length = choice->line_length ? choice->line_length : USUAL_LINE_LENGTH};
    if (choice->expression)
        return plot_expression(session, state, choice->expression, request, error);
    g_autoptr(Place) place = place_at(state->meaning, cursor.node);
    return plot_new(session->generator, program_for(state->program, state->meaning), place,
                    cursor.member, &request, error);
}

void plot_add_runners(const Session *session, const State *state, Plot *plot)
{
    if (!(state->meaning->features & HAS_KERNEL) || state->verdict.witness || plot->window ||
        plot->title)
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
    choice.parameters = choice.expression ? choice.parameters : known;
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

static FigureFormat format_for(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    if (g_str_has_suffix(lower, ".tikz"))
        return FIGURE_TIKZ;
    return g_str_has_suffix(lower, ".tex") ? FIGURE_LATEX : FIGURE_SVG;
}

char *session_figure(const Session *session, const Call *call, GError **error)
{
    const FigureFormat format = format_for(call_word(call, 0)->text);
    const State *state = session_state(session);
    const bool is_tree = call_says(call, 1, "tree");
    const bool animates = call_says(call, 1, "animate");
    if (call_count(call) > 1 + (size_t)(is_tree || animates))
        return call_fail(call, 1 + (size_t)(is_tree || animates), error,
                         "a figure takes one of `animate` and `tree`, or neither");
    if (animates && format != FIGURE_SVG)
        return call_fail(call, 1, error, "only an SVG can be animated");
    if (is_tree) {
        g_autoptr(Document) outline = view_outline(state, true);
        return tree_figure(state->program, state->tree, outline, format);
    }
    g_autoptr(Plot) plot = session_plot(session, state, session->work->cursor, error);
    return plot ? plot_figure(plot, &session->plot.view, format, animates) : NULL;
}
