/* `plot` and `explain`. */
#include "render/plot/plane.h"
#include "render/views/explain.h"
#include "session/commands/plot_order.h"
#include "session/plot_fields.h"
#include "session/plotting.h"

/* Makes every parameter larger or smaller than it is in the plot. */
static void grow(PlotChoice *choice, const Plot *plot, int delta)
{
    FOR_ITEMS (Setting, setting, choice->parameters)
        setting->value += delta;
    choice->size = MAX(plot->size + delta, 1);
    choice->window = choice->window ? MAX(choice->window + delta, 1) : 0;
}

static Plot *plot_for(const Session *session, PlotOrder *order, GError **error)
{
    const State *state = session_state(session);
    const Cursor cursor = session->work->cursor;
    g_autoptr(Plot) plot = session_plot_with(session, state, cursor, &order->choice, error);
    if (!plot || !order->delta)
        return g_steal_pointer(&plot);
    grow(&order->choice, plot, order->delta);
    return session_plot_with(session, state, cursor, &order->choice, error);
}

/* The edit that `plot skew right` and the like stand for. It is about the picked point's statement,
 * or else the last one. */
static char *edit_for(const Sight *sight, const Call *call, GError **error)
{
    static const char *const directions[] = {"up", "down", "left", "right", NULL};
    unsigned direction = 0;
    while (directions[direction] && !call_says(call, 1, directions[direction]))
        direction++;
    if (call_count(call) != 2 || !directions[direction])
        return call_fail(call, 1, error,
                         "expected one of `left`, `right`, `up` and `down`, and no more");
    const unsigned axis = direction / 2;
    const bool is_forward = direction % 2;
    const Plot *plot = sight->plot;
    const Plane *plane = sight_main_plane(sight);
    if (plane->space != SPACE_TRANSFORMED)
        return fail(error, "edits act on the loops, which `plot transformed` shows");
    const unsigned statement = sight->picked ? sight->picked->statement : plot->statements->len - 1;
    const PlotLoop *along = plot_loop(plot, statement, plane->axes[axis].coordinate);
    const PlotLoop *other = plot_loop(plot, statement, plane->axes[!axis].coordinate);
    if (!along)
        return call_fail(call, 1, error, "no loop goes that way");
    if (call_says(call, 0, "shift"))
        return g_strdup_printf("shift %d for %s at %s", is_forward ? 1 : -1,
                               (const char *)plot->statements->pdata[statement], along->target);
    if (!other)
        return call_fail(call, 0, error, "a skew takes two loops, and this plot has one");
    return g_strdup_printf("skew %s %s%s at %s", along->name, other->name, is_forward ? "" : " -1",
                           MIN(along, other)->target);
}

/* The cursor stays, so that the plot goes on showing the same part of the tree. */
static bool edit_in_plot(Session *session, const Call *call, Reply *reply, GError **error)
{
    const Cursor cursor = session->work->cursor;
    g_autoptr(Plot) plot = session_plot(session, session_state(session), cursor, error);
    if (!plot)
        return false;
    g_autoptr(Sight) sight = sight_new(plot, &session->plot.view);
    g_autoptr(GPtrArray) commands = list_of(g_free);
    g_ptr_array_add(commands, edit_for(sight, call, error));
    if (!commands->pdata[0] || !dispatch_all(session, commands, reply, error))
        return false;
    const Node *tree = session_state(session)->tree;
    if (cursor.node < tree->size &&
        cursor.member < MAX(node_loop_count(node_descend(tree, cursor.node)), 1))
        session->work->cursor = cursor;
    return true;
}

static bool ends_expression(const Call *call)
{
    const size_t count = call_count(call);
    return count >= 2 && call_says(call, count - 2, "calc") && call_says(call, count - 1, "off");
}

static bool plot(Session *session, const Call *call, Reply *reply, GError **error)
{
    if (call_count(call) == 1 && call_says(call, 0, "off")) {
        session->plot.is_open = false;
        session->plot.view.step = -1;
        return true;
    }
    if (call_says(call, 0, "skew") || call_says(call, 0, "shift")) {
        g_autoptr(Call) plain = call_of("plot");
        return edit_in_plot(session, call, reply, error) && plot(session, plain, reply, error);
    }
    g_auto(PlotOrder) order = {.choice = session->plot};
    order.choice.parameters = session->plot.expression && !ends_expression(call)
                                  ? g_array_copy(session->plot.parameters)
                                  : settings_for(session_state(session), session->plot.parameters);
    if (!plot_order_read(&order, session, call, error))
        return false;
    g_autoptr(Plot) made = plot_for(session, &order, error);
    if (!made && order.calc_word)
        return error_locate(error, call->line, call_offset(call, order.calc_word));
    if (!made && order.parameter_word)
        return error_locate(error, call->line, call_offset(call, order.parameter_word - 1));
    if (made && order.choice.view.labels >= LABELS_GROUP &&
        !(session_state(session)->meaning->features & HAS_KERNEL) && order.labels_word)
        return call_fail(call, order.labels_word - 1, error,
                         "this tree has no GPU kernel; `gpu` makes one");
    if (!made || !plot_order_settle(&order, made, session_program(session), call, error))
        return false;
    g_array_unref(session->plot.parameters);
    session->plot = order.choice;
    session->plot.is_open = true;
    g_array_ref(session->plot.parameters);
    /* The explorer draws it in a pane. */
    if (session->height > 0)
        return true;
    plot_add_runners(session, session_state(session), made);
    g_autofree Fate *fates = g_new(Fate, made->arrows->len + 1);
    g_autoptr(Document) text = plot_picture(made, &order.choice.view, session->width, 0, fates);
    document_append(reply->output, text);
    if (session->wants_json)
        reply_plot(reply, made, &order.choice.view, fates);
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
      "flat|slices|3d|turn|tilt|arrows|calc|skew|shift|cache|window|larger|smaller|reset|off]...",
      "Draw the instances below the cursor as points, and their dependences as arrows",
      "Settings last until `reset` or the next `load`. `original`, `transformed` and `both` choose "
      "the coordinates, and `order` numbers the points as they run, until `points`; `groups` and "
      "`invocations` label them with where they ran on a GPU. `axes LOOP "
      "LOOP` chooses the plane; `slice` and `step` take a number, `next`, `previous` or `off`, and "
      "go through the other loops and through the execution. `slices` sets the slices side by side "
      "and `3d` projects three loops, until `flat`; `turn` and `tilt` take degrees, `next` or "
      "`previous`. `arrows` takes kinds such as `flow,anti`, an array, an instance, `all` or "
      "`none`. `calc EXPRESSION` draws a set or a relation in place of the tree, until `calc off`. "
      "`skew` and `shift` take `left`, `right`, `up` or `down`, and make that edit. `cache LINES "
      "LENGTH` sets the "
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
