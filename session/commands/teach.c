/* `plot` and `explain`. */
#include "render/views/explain.h"
#include "session/command.h"
#include "session/plotting.h"

/* What one `plot` command asks for. It reaches the session only if all of it works. */
typedef struct {
    PlotChoice choice;
    int steps, slices, delta;                /* From `next`, `previous`, `larger` and `smaller`. */
    size_t axes_word, step_word, slice_word; /* One past the keyword, or 0. */
    size_t parameter_word, labels_word;
} Order;

static void order_clear(Order *order)
{
    g_array_unref(order->choice.parameters);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Order, order_clear)

static const char *const SPACES[] = {"transformed", "original", "both", NULL};
static const char *const LABELS[] = {"points", "order", "groups", "invocations", NULL};
static const char *const KEYWORDS[] = {
    "groups", "invocations", "window", "transformed", "original", "both",    "order", "points",
    "axes",   "slice",       "step",   "cache",       "larger",   "smaller", "reset", "off"};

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

static bool read_step(Order *order, const Call *call, size_t word, GError **error)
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

static bool read_axes(Order *order, const Call *call, size_t word, GError **error)
{
    if (word + 2 > call_count(call) ||
        same_text(call_word(call, word)->text, call_word(call, word + 1)->text))
        return call_fail(call, word + 1, error, "`axes` takes two different loops: down, across");
    for (size_t axis = 0; axis < 2; axis++)
        order->choice.view.axes[axis] = g_intern_string(call_word(call, word + axis)->text);
    order->choice.view.slice = 0;
    order->axes_word = word;
    return true;
}

static bool read_plain_word(Order *order, const Call *call, size_t word, GError **error)
{
    PlotChoice *choice = &order->choice;
    const char *text = call_word(call, word)->text;
    if (g_strv_contains(SPACES, text)) {
        choice->view.space = position_in(SPACES, text);
    } else if (g_strv_contains(LABELS, text)) {
        choice->view.labels = position_in(LABELS, text);
        order->labels_word = word + 1;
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
        g_autofree char *close = same_text(text, "off") ? g_strdup("; `plot off` stands alone")
                                                        : suggestion(text, keywords);
        return call_fail(call, word, error, "expected a value such as `n=8`, or a keyword%s",
                         *close ? close : "; `help plot` lists them");
    }
    return true;
}

static bool read_order(Order *order, const Call *call, GError **error)
{
    bool is_read = true;
    for (size_t word = 0; is_read && word < call_count(call); word++) {
        if (call_says(call, word, "axes")) {
            is_read = read_axes(order, call, word + 1, error);
            word += 2;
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

static bool check_axes(const Order *order, const Plot *plot, const Call *call, GError **error)
{
    g_autoptr(GArray) planes = plot_planes(plot, &order->choice.view);
    const Space space = g_array_index(planes, Plane, planes->len - 1).space;
    g_autoptr(GPtrArray) names = plot_axis_names(plot, space);
    for (size_t axis = 0; order->axes_word && axis < 2; axis++) {
        const char *name = order->choice.view.axes[axis];
        if (g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            continue;
        g_ptr_array_add(names, NULL);
        g_autofree char *list = g_strjoinv(" ", (char **)names->pdata);
        return call_fail(call, order->axes_word + axis, error,
                         "the %s space here has no axis `%s`; it has %s", SPACES[space], name,
                         *list ? list : "none");
    }
    return true;
}

/* Steps stop at both ends, and slices go round. A slice takes over from a step. */
static bool move_view(Order *order, const Plot *plot, const Call *call, GError **error)
{
    PlotView *view = &order->choice.view;
    const long count = plot->points->len;
    if (order->step_word && !order->steps && view->step >= count)
        return call_fail(call, order->step_word, error, "this plot has only %ld steps", count);
    view->step = MIN(view->step, count - 1);
    if (order->steps && count > 0)
        view->step = CLAMP(view->step + order->steps, 0, count - 1);
    g_autoptr(GArray) planes = plot_planes(plot, view);
    const Plane *plane = &g_array_index(planes, Plane, planes->len - 1);
    const long slices = MAX(plane->slices, 1);
    if (order->slices)
        view->slice = (plane->slice - 1 + order->slices + slices) % slices + 1;
    if (order->slice_word && view->slice > slices)
        return call_fail(call, order->slice_word, error, "this plot has only %ld slice%s", slices,
                         slices == 1 ? "" : "s");
    if (order->slice_word && !order->step_word)
        view->step = -1;
    return true;
}

static json_t *json_coordinates(const Plot *plot, const Point *point, Space space, int first)
{
    json_t *list = json_array();
    for (int k = first;
         k < first + PLOT_DEPTH && plot->names[space][k] && (!point || point->has[space] >> k & 1);
         k++)
        json_array_append_new(list, point ? json_integer(point->at[space][k])
                                          : json_text(plot->names[space][k]));
    return list;
}

/* The names of the coordinates, or a point's values of them. */
static json_t *json_place(const Plot *plot, const Point *point)
{
    return json_pack("{s:o, s:o, s:o}", "original",
                     json_coordinates(plot, point, SPACE_ORIGINAL, 0), "transformed",
                     json_coordinates(plot, point, SPACE_TRANSFORMED, 0), "tile",
                     json_coordinates(plot, point, SPACE_TRANSFORMED, PLOT_DEPTH));
}

static json_t *json_point(const Plot *plot, const Point *point, bool is_shown)
{
    json_t *object = json_place(plot, point);
    json_object_set_new(object, "instance", json_text(point->name));
    json_object_set_new(object, "front",
                        point->front < 0 ? json_null() : json_integer(point->front));
    json_object_set_new(object, "runner", json_text(point->runner));
    json_object_set_new(object, "witness", json_boolean(point->is_witness));
    json_object_set_new(object, "shown", json_boolean(is_shown));
    return object;
}

static void add_fields(Reply *reply, const Plot *plot, const PlotView *view)
{
    g_autoptr(GArray) planes = plot_planes(plot, view);
    const Plane *plane = &g_array_index(planes, Plane, planes->len - 1);
    json_t *points = json_array();
    json_t *arrows = json_array();
    for (guint k = 0; k < plot->points->len; k++)
        json_array_append_new(points, json_point(plot, plot_point(plot, k), plane->has[k]));
    FOR_ITEMS (const Arrow, arrow, plot->arrows)
        json_array_append_new(
            arrows,
            json_pack("{s:s, s:o, s:o, s:o, s:b}", "kind", dependence_kind_name(arrow->kind),
                      "array", json_text(arrow->array), "source",
                      json_text(plot_point(plot, arrow->source)->name), "sink",
                      json_text(plot_point(plot, arrow->sink)->name), "broken", arrow->is_broken));
    const Point *current = plot_current(plot, view);
    reply_set(reply, "parameters", json_settings(plot->parameters));
    reply_set(reply, "coordinates", json_place(plot, NULL));
    reply_set(reply, "points", points);
    reply_set(reply, "arrows", arrows);
    reply_set(reply, "current", json_text(current ? current->name : NULL));
    reply_set(reply, "remark", json_text(plot->remark));
    reply_set(reply, "slice", json_integer(plane->slice));
    reply_set(reply, "slices", json_integer(plane->slices));
    reply_set(reply, "accesses", json_integer(plot->touches->len));
    reply_set(reply, "misses", json_integer(plot_misses(plot)));
}

/* Makes every parameter larger or smaller than it is in the plot. */
static void grow(PlotChoice *choice, const Plot *plot, int delta)
{
    FOR_ITEMS (Setting, setting, choice->parameters)
        setting->value += delta;
    choice->size = MAX(plot->size + delta, 1);
    choice->window = choice->window ? MAX(choice->window + delta, 1) : 0;
}

static Plot *plot_for(const Session *session, Order *order, GError **error)
{
    const State *state = session_state(session);
    const Cursor cursor = session->work->cursor;
    g_autoptr(Plot) plot = session_plot_with(session, state, cursor, &order->choice, error);
    if (!plot || !order->delta)
        return g_steal_pointer(&plot);
    grow(&order->choice, plot, order->delta);
    return session_plot_with(session, state, cursor, &order->choice, error);
}

static bool plot(Session *session, const Call *call, Reply *reply, GError **error)
{
    if (call_count(call) == 1 && call_says(call, 0, "off")) {
        session->plot.is_open = false;
        session->plot.view.step = -1;
        return true;
    }
    g_auto(Order) order = {.choice = session->plot};
    order.choice.parameters = settings_for(session_state(session), session->plot.parameters);
    if (!read_order(&order, call, error))
        return false;
    g_autoptr(Plot) made = plot_for(session, &order, error);
    if (!made && order.parameter_word)
        return error_locate(error, call->line, call_offset(call, order.parameter_word - 1));
    if (made && order.choice.view.labels >= LABELS_GROUP &&
        !(session_state(session)->meaning->features & HAS_KERNEL) && order.labels_word)
        return call_fail(call, order.labels_word - 1, error,
                         "this tree has no GPU kernel; `gpu` makes one");
    if (!made || !check_axes(&order, made, call, error) || !move_view(&order, made, call, error))
        return false;
    g_array_unref(session->plot.parameters);
    session->plot = order.choice;
    session->plot.is_open = true;
    g_array_ref(session->plot.parameters);
    /* The explorer draws it in a pane. */
    if (session->height > 0)
        return true;
    plot_add_runners(session, session_state(session), made);
    g_autoptr(Document) text = plot_text(made, &order.choice.view, session->width, session->height);
    document_append(reply->output, text);
    if (!session->is_interactive)
        add_fields(reply, made, &order.choice.view);
    return true;
}

static bool explain(Session *session, G_GNUC_UNUSED const Call *call, Reply *reply,
                    G_GNUC_UNUSED GError **error)
{
    const Revision *revision = session->work->current;
    const Program *program = session_program(session);
    const size_t width = MIN(session->width, PROSE_WIDTH);
    g_autoptr(Place) place = place_at(revision->state->meaning, session->work->cursor.node);
    explain_node(reply->output, program, place, session->work->cursor.member, width);
    if (!revision->parent)
        return true;
    document_line(reply->output, 0, 0);
    document_print(reply->output, STYLE_PLAIN, "The last edit was ");
    document_addf(reply->output, STYLE_STRONG, "`%s`", revision->command);
    document_add(reply->output, STYLE_PLAIN, ".");
    g_autoptr(Place) changed = place_at(revision->state->meaning, revision->state->changed);
    explain_edit(reply->output, program, revision->parent->state->meaning, changed, width);
    return true;
}

const Command TEACH_COMMANDS[] = {
    {{"plot",
      "[NAME=VALUE|original|transformed|both|points|order|groups|invocations|axes|slice|step|"
      "cache|window|larger|smaller|reset|off]...",
      "Draw the instances below the cursor as points, and their dependences as arrows",
      "Settings last until `reset` or the next `load`. `original`, `transformed` and `both` choose "
      "the coordinates, and `order` numbers the points as they run, until `points`; `groups` and "
      "`invocations` label them with where they ran on a GPU. `axes LOOP "
      "LOOP` chooses the plane; `slice` and `step` take a number, `next`, `previous` or `off`, and "
      "go through the other loops and through the execution. `cache LINES LENGTH` sets the "
      "simulated cache. `window COUNT` shows only the first values of each iterator, for a domain "
      "that is too large or has no end. `larger` and `smaller` change every parameter by one. "
      "`off` closes the "
      "explorer's pane.",
      "warping | wavefront at S:i | plot both n=5 m=5 | plot step 7", NULL},
     NEEDS_PROGRAM,
     plot},
    {{"explain", "", "Say what the node at the cursor means, and show the last edit as mathematics",
      "The edit is shown as the schedule and the distance vectors, before and after.",
      "seidel | skew i t at S:t | explain", NULL},
     NEEDS_PROGRAM | ONLY_LOOKS,
     explain},
    {{0}, 0, NULL}};
