#include "session/commands/plot_order.h"

#include "render/plot/plane.h"
#include "session/calc/calc.h"
#include "session/plotting.h"

static const char *const SPACES[] = {"transformed", "original", "both", NULL};
static const char *const LABELS[] = {"points", "order", "groups", "invocations", NULL};
static const char *const LAYOUTS[] = {"flat", "slices", "3d", NULL};
static const char *const KEYWORDS[] = {"flat",        "slices", "3d",          "turn",     "tilt",
                                       "arrows",      "calc",   "skew",        "shift",    "groups",
                                       "invocations", "window", "transformed", "original", "both",
                                       "order",       "points", "axes",        "slice",    "step",
                                       "cache",       "larger", "smaller",     "reset",    "off"};

static unsigned position_in(const char *const *words, const char *word)
{
    unsigned position = 0;
    while (!same_text(words[position], word))
        position++;
    return position;
}

/* A number from 1, `next`, `previous` or `off`, which gives 0. */
static bool read_position(const Call *call, size_t word, long *number, int *move, GError **error)
{
    const char *keyword = call_word(call, word - 1)->text;
    *move = call_says(call, word, "next") - call_says(call, word, "previous");
    if (*move)
        return true;
    *number = 0;
    gint64 value = 0;
    if (call_says(call, word, "off"))
        return true;
    if (word >= call_count(call) ||
        !g_ascii_string_to_signed(call_word(call, word)->text, 10, 1, G_MAXINT, &value, NULL))
        return call_fail(call, word, error,
                         "after `%s` comes a number from 1, `next`, `previous` or `off`", keyword);
    *number = value;
    return true;
}

static bool read_step(PlotOrder *order, const Call *call, size_t word, GError **error)
{
    long number = order->choice.view.step + 1;
    const bool is_read = read_position(call, word, &number, &order->steps, error);
    order->choice.view.step = number - 1;
    order->step_word = word;
    return is_read;
}

static bool read_window(PlotChoice *choice, const Call *call, size_t word, GError **error)
{
    choice->window = 0;
    if (word >= call_count(call))
        return call_fail(
            call, word, error,
            "after `window` comes the number of values that each iterator takes, or `off`");
    return call_says(call, word, "off") ||
           call_number(call, word, "the window", 1, MOST_PLOT_POINTS, &choice->window, error);
}

static bool is_keyword(const Call *call, size_t word)
{
    for (size_t k = 0; k < G_N_ELEMENTS(KEYWORDS); k++)
        if (call_says(call, word, KEYWORDS[k]))
            return true;
    return strchr(call_word(call, word)->text, '=');
}

/* These move `word` from the keyword to the last word that belongs to it. */

static bool read_axes(PlotOrder *order, const Call *call, size_t *word, GError **error)
{
    PlotView *view = &order->choice.view;
    const size_t first = order->axes_word = *word + 1;
    const size_t count = first + 2 < call_count(call) && !is_keyword(call, first + 2) ? 3 : 2;
    for (size_t axis = 0; axis < 3; axis++)
        view->axes[axis] = axis < count && first + axis < call_count(call)
                               ? g_intern_string(call_word(call, first + axis)->text)
                               : NULL;
    if (!view->axes[1] || view->axes[0] == view->axes[1] || view->axes[0] == view->axes[2] ||
        view->axes[1] == view->axes[2])
        return call_fail(call, first + 1, error,
                         "`axes` takes two different loops, or three: down, across, in depth");
    view->layout = count == 3 ? LAYOUT_SOLID : view->layout;
    view->slice = 0;
    *word += count;
    return true;
}

/* `angle` is in degrees from `usual`. */
static bool read_angle(PlotOrder *order, const Call *call, size_t *word, int *angle, int usual,
                       GError **error)
{
    enum { STEP = 15 };
    const int steps = call_says(call, *word + 1, "next") - call_says(call, *word + 1, "previous");
    long degrees = (usual + *angle + STEP * steps) % 360;
    order->choice.view.layout = LAYOUT_SOLID;
    ++*word;
    if (*word >= call_count(call))
        return call_fail(call, *word, error, "expected an angle in degrees, `next` or `previous`");
    if (!steps && !call_number(call, *word, "the angle", -360, 360, &degrees, error))
        return false;
    *angle = (int)degrees - usual;
    return true;
}

/* Kinds with commas between them. False if the text is something else. */
static bool read_kinds(PlotView *view, const char *text)
{
    g_auto(GStrv) names = g_strsplit(text, ",", -1);
    unsigned wanted = 0;
    for (char **name = names; *name; name++) {
        DependenceKind kind = 0;
        while (kind <= DEPENDENCE_GIVEN && !same_text(*name, dependence_kind_name(kind)))
            kind++;
        if (kind > DEPENDENCE_GIVEN)
            return false;
        wanted |= 1U << kind;
    }
    view->hidden_kinds = ~wanted;
    return true;
}

static bool read_arrows(PlotOrder *order, const Call *call, size_t *word, GError **error)
{
    PlotView *view = &order->choice.view;
    const size_t first = ++*word;
    if (first >= call_count(call))
        return call_fail(
            call, first, error,
            "after `arrows` comes a kind such as `flow`, an array, an instance, `all` or `none`");
    const Word *given = call_word(call, first);
    if (strchr(given->text, '[')) {
        while (*word + 1 < call_count(call) && !strchr(call_word(call, *word)->text, ']'))
            ++*word;
        g_autofree char *name = call_rest(call, first, *word + 1);
        view->picked = g_intern_string(name);
        view->step = -1;
        view->slice = 0;
        order->picked_word = first;
    } else if (call_says(call, first, "all")) {
        view->hidden_kinds = 0;
        view->array = view->picked = NULL;
    } else if (call_says(call, first, "none")) {
        view->hidden_kinds = ~0U;
    } else if (given->is_quoted || !read_kinds(view, given->text)) {
        view->array = g_intern_string(given->text);
        order->array_word = first;
    }
    return true;
}

/* The expression is the rest of the line. What was chosen of another plot's points is forgotten. */
static bool read_expression(PlotOrder *order, const Session *session, const Call *call,
                            size_t *word, GError **error)
{
    PlotView *view = &order->choice.view;
    g_autofree char *text = call_rest(call, *word + 1, call_count(call));
    const char *last = g_hash_table_lookup(session->definitions, LAST_RESULT);
    order->choice.expression = g_intern_string(*text || !last ? text : last);
    if (call_says(call, *word + 1, "off") && *word + 2 == call_count(call))
        order->choice.expression = NULL;
    if (order->choice.expression != session->plot.expression) {
        view->hidden_kinds = 0;
        view->array = NULL;
        view->picked = order->picked_word ? view->picked : NULL;
        view->step = order->step_word ? view->step : -1;
    }
    order->calc_word = *word + 1;
    *word = call_count(call);
    if (!order->choice.expression || !*text)
        return true;
    /* Only here can an error point into the line. */
    g_auto(CalcValue) value =
        calc_evaluate(session, session_state(session),
                      snippet_of(text, call->line, call_offset(call, order->calc_word)), error);
    return value.kind != VALUE_NONE;
}

static bool read_plain_word(PlotOrder *order, const Call *call, size_t word, GError **error)
{
    PlotChoice *choice = &order->choice;
    const char *text = call_word(call, word)->text;
    if (g_strv_contains(SPACES, text)) {
        choice->view.space = position_in(SPACES, text);
    } else if (g_strv_contains(LABELS, text)) {
        choice->view.labels = position_in(LABELS, text);
        order->labels_word = word + 1;
    } else if (g_strv_contains(LAYOUTS, text)) {
        choice->view.layout = position_in(LAYOUTS, text);
        choice->view.slice = 0;
    } else if (same_text(text, "larger") || same_text(text, "smaller")) {
        order->delta += same_text(text, "larger") ? 1 : -1;
    } else if (same_text(text, "reset")) {
        *choice =
            (PlotChoice){.parameters = g_array_set_size(choice->parameters, 0), .view.step = -1};
    } else if (strchr(text, '=')) {
        order->parameter_word = word + 1;
        return call_setting(call, word, choice->parameters, error);
    } else {
        g_autoptr(GPtrArray) keywords = g_ptr_array_new();
        for (size_t k = 0; k < G_N_ELEMENTS(KEYWORDS); k++)
            g_ptr_array_add(keywords, (gpointer)KEYWORDS[k]);
        if (same_text(text, "off") || same_text(text, "skew") || same_text(text, "shift"))
            return call_fail(call, word, error, "`plot %s` cannot be combined with other settings",
                             text);
        g_autofree char *close = suggestion(text, keywords);
        return call_fail(call, word, error, "expected a value such as `n=8`, or a keyword%s",
                         *close ? close : "; `help plot` lists them");
    }
    return true;
}

bool plot_order_read(PlotOrder *order, const Session *session, const Call *call, GError **error)
{
    bool is_read = true;
    for (size_t word = 0; is_read && word < call_count(call); word++) {
        if (call_says(call, word, "axes")) {
            is_read = read_axes(order, call, &word, error);
        } else if (call_says(call, word, "turn")) {
            is_read = read_angle(order, call, &word, &order->choice.view.turn, PLOT_TURN, error);
        } else if (call_says(call, word, "tilt")) {
            is_read = read_angle(order, call, &word, &order->choice.view.tilt, PLOT_TILT, error);
        } else if (call_says(call, word, "arrows")) {
            is_read = read_arrows(order, call, &word, error);
        } else if (call_says(call, word, "calc")) {
            is_read = read_expression(order, session, call, &word, error);
        } else if (call_says(call, word, "cache")) {
            is_read = plot_read_cache(&order->choice, call, word + 1, error);
            word += 2;
        } else if (call_says(call, word, "window")) {
            is_read = read_window(&order->choice, call, ++word, error);
        } else if (call_says(call, word, "step")) {
            is_read = read_step(order, call, ++word, error);
        } else if (call_says(call, word, "slice")) {
            order->slice_word = ++word;
            is_read = read_position(call, word, &order->choice.view.slice, &order->slices, error);
        } else {
            is_read = read_plain_word(order, call, word, error);
        }
    }
    return is_read;
}

static bool check_axes(const PlotOrder *order, const Plot *plot, const Call *call, GError **error)
{
    g_autoptr(Sight) sight = sight_new(plot, &order->choice.view);
    const Space space = sight_main_plane(sight)->space;
    g_autoptr(GPtrArray) names = plot_axis_names(plot, space);
    for (size_t axis = 0; order->axes_word && axis < 3; axis++) {
        const char *name = order->choice.view.axes[axis];
        if (!name || g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            continue;
        g_ptr_array_add(names, NULL);
        g_autofree char *list = g_strjoinv(" ", (char **)names->pdata);
        return call_fail(call, order->axes_word + axis, error,
                         "the %s space here has no axis `%s`; it has %s", SPACES[space], name,
                         *list ? list : "none");
    }
    return true;
}

static bool check_filters(const PlotOrder *order, const Plot *plot, const Program *program,
                          const Call *call, GError **error)
{
    const PlotView *view = &order->choice.view;
    if (order->picked_word && view->picked && !plot_point_named(plot, view->picked))
        return call_fail(call, order->picked_word, error, "this plot has no point %s",
                         view->picked);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH (const Array, array, program->arrays)
        g_ptr_array_add(names, (gpointer)array->spelling);
    if (!order->array_word || !view->array || g_ptr_array_find(names, view->array, NULL))
        return true;
    for (DependenceKind kind = 0; kind <= DEPENDENCE_GIVEN; kind++)
        g_ptr_array_add(names, (gpointer)dependence_kind_name(kind));
    g_autofree char *close = suggestion(view->array, names);
    return call_fail(call, order->array_word, error, "`%s` is no array and no kind of dependence%s",
                     view->array, close);
}

/* Steps stop at both ends, and slices go round. A slice takes over from a step. */
static bool move_view(PlotOrder *order, const Plot *plot, const Call *call, GError **error)
{
    PlotView *view = &order->choice.view;
    const long count = plot->points->len;
    if (order->step_word && !order->steps && view->step >= count)
        return call_fail(call, order->step_word, error, "this plot has only %ld steps", count);
    view->step = MIN(view->step, count - 1);
    if (order->steps && count > 0)
        view->step = CLAMP(view->step + order->steps, 0, count - 1);
    g_autoptr(Sight) sight = sight_new(plot, view);
    const long slices = MAX(sight->slices, 1);
    if (order->slices)
        view->slice = ((long)sight->slice - 1 + order->slices + slices) % slices + 1;
    if (order->slice_word && view->slice > slices)
        return call_fail(call, order->slice_word, error, "this plot has only %ld slice%s", slices,
                         slices == 1 ? "" : "s");
    if (order->slice_word && !order->step_word)
        view->step = -1;
    return true;
}

bool plot_order_settle(PlotOrder *order, const Plot *plot, const Program *program, const Call *call,
                       GError **error)
{
    return check_axes(order, plot, call, error) &&
           check_filters(order, plot, program, call, error) && move_view(order, plot, call, error);
}
