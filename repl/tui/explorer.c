/* The explorer's one loop: wait, take what has arrived, answer keys, paint, start jobs. */
#include "repl/tui/explorer.h"

#include "repl/prompt.h"
#include "repl/tui/line.h"
#include "repl/tui/tui.h"

enum {
    /* Keys that are typed ahead of a command's result wait this long, so that they act on it. */
    DEFERRAL_MILLISECONDS = 250,
    /* Painting a new snapshot waits this long for its code, so that the screen changes once. */
    HOLD_MILLISECONDS = 40,
    TICK_MILLISECONDS = 50,
};

typedef struct {
    Explorer explorer;
    GArray *keys; /* That have not been answered yet. */
    /* The moves made just after the running command began. They show at once, and are made again
     * from where it leaves the cursor. */
    GArray *early_moves;
    unsigned arrived, snapshot; /* The last snapshots that became current, and that were painted. */
    bool is_in_series;          /* More commands were under way when the panel was last filled. */
    gint64 held_until;
} Driver;

Snapshot *explorer_snapshot(const Explorer *explorer)
{
    Snapshot *preview = explorer->controller->preview;
    return preview && preview->rendering && preview->outcome.status == STATUS_DONE
               ? preview
               : explorer->controller->current;
}

void explorer_follow(Explorer *explorer)
{
    const Snapshot *current = explorer->controller->current;
    if (!current->rendering || (explorer->focus == FOCUS_PLOT && !current->outcome.has_plot))
        explorer->focus = current->rendering ? FOCUS_TREE : FOCUS_PROMPT;
    panel_follow(explorer);
    /* The layout depends on how wide the tree is, and the tree's scrolling on the layout. */
    tree_follow(explorer);
    cost_take(explorer);
    layout_arrange(explorer);
    tree_follow(explorer);
    cost_follow(explorer);
    panel_fit(explorer);
    code_follow(explorer);
    plot_follow(explorer);
}

void explorer_move(Explorer *explorer, Cursor cursor)
{
    Snapshot *snapshot = explorer->controller->current;
    /* The lines that the user has seen are not the current tree's. */
    if (explorer_snapshot(explorer)->rendering != snapshot->rendering ||
        same_cursor(snapshot->cursor, cursor))
        return;
    /* Commands that wait are meant for where the cursor is now. */
    if (explorer->controller->waiting.length > (explorer->controller->running ? 0U : 1U)) {
        explorer_note(explorer, STYLE_WARNING, "commands wait to run here; Ctrl-C drops them");
        return;
    }
    snapshot->cursor = cursor;
    snapshot->step = -1;
    explorer->plot.next_step = 0;
    if (explorer->panel.shows_facts)
        panel_close(&explorer->panel);
    tree_follow(explorer);
}

void explorer_drop_preview(Explorer *explorer)
{
    controller_preview(explorer->controller, "");
    explorer_follow(explorer);
}

void explorer_type(Explorer *explorer, const char *text)
{
    explorer->returns_to = explorer->focus;
    explorer->focus = FOCUS_PROMPT;
    line_set(PROMPT, text);
}

char *explorer_offer(const Explorer *explorer)
{
    return explorer->proposal ? g_strdup(explorer->proposal->key + 2)
                              : panel_command(&explorer->panel);
}

void explorer_note(Explorer *explorer, Style style, const char *text)
{
    document_unref(explorer->note);
    explorer->note = document_new();
    document_print(explorer->note, style, "%s", text);
}

void explorer_run(Explorer *explorer, const char *command)
{
    Controller *controller = explorer->controller;
    if (g_str_has_suffix(command, " ")) {
        explorer_type(explorer, command);
    } else if (controller->running &&
               !same_cursor(controller->running->request.cursor, controller->current->cursor) &&
               explorer->focus != FOCUS_PROMPT) {
        explorer_note(explorer, STYLE_WARNING,
                      "the tree may still change under the cursor: wait, or press Ctrl-C");
    } else {
        controller_submit(controller, command);
    }
}

/* Says what a command did where it printed nothing, or else which keys go on from there. */
static void note_arrival(Explorer *explorer, const Snapshot *snapshot)
{
    const size_t hints = MIN(snapshot->outcome.hints, 9);
    g_clear_pointer(&explorer->note, document_unref);
    if (hints > 0) {
        g_autofree char *keys = hints == 1 ? g_strdup("1 applies the hint")
                                           : g_strdup_printf("1 to %zu apply a hint", hints);
        explorer_note(explorer, STYLE_STRONG, keys);
    } else if (snapshot->remark) {
        explorer->note = document_ref(snapshot->remark);
    }
}

/* Such an error goes above the prompt, unless more typing or another command would hide it there.
 */
static bool is_brief_error(const Controller *controller, const Document *output)
{
    return document_length(output) == 1 && output->styles->str[0] == STYLE_BAD &&
           wrapped_height(output, COLS - 1, LINES) <= message_rows_at_most() &&
           !controller->running && !controller->question && controller->waiting.length == 0 &&
           !*line_text();
}

static void take_output(Driver *driver)
{
    Explorer *explorer = &driver->explorer;
    Controller *controller = explorer->controller;
    const Snapshot *snapshot = controller->current;
    g_autoptr(Document) output = g_steal_pointer(&controller->output);
    const bool has_arrived = snapshot->id != driver->arrived;
    driver->arrived = snapshot->id;
    if (has_arrived)
        note_arrival(explorer, snapshot);
    if (has_arrived && (snapshot->outcome.is_tuned || snapshot->outcome.is_new_input))
        explorer->code.wants_compact = snapshot->outcome.is_tuned;
    const bool is_menu = has_arrived && snapshot->choices && !*line_text() && !explorer->proposal &&
                         document_length(output) == document_length(snapshot->output);
    /* Of commands that were pasted or typed ahead, none hides what an earlier one has said. */
    const bool goes_on = driver->is_in_series && explorer->panel.output && !is_menu &&
                         !panel_is_menu(&explorer->panel);
    const bool has_output = document_length(output) > 0;
    if (!goes_on && is_brief_error(controller, output)) {
        panel_close(&explorer->panel);
        document_unref(explorer->note);
        explorer->note = g_steal_pointer(&output);
    } else if (has_output && goes_on) {
        panel_add(&explorer->panel, controller->output_title, output);
    } else if (has_output) {
        panel_show(&explorer->panel, controller->output_title, g_steal_pointer(&output));
    } else if (!goes_on && (has_arrived || (controller->running && controller->running->details))) {
        panel_close(&explorer->panel);
    }
    explorer->panel.is_set_aside |= has_arrived && snapshot->outcome.is_output_minor;
    if (is_menu)
        panel_make_menu(&explorer->panel, document_ref(snapshot->choices));
    driver->is_in_series = controller->running && (driver->is_in_series || has_output);
}

static bool has_just_started(const Snapshot *running)
{
    return running && worker_milliseconds(running->worker) < DEFERRAL_MILLISECONDS;
}

static void repeat_early_moves(Driver *driver)
{
    Explorer *explorer = &driver->explorer;
    const Snapshot *snapshot = explorer->controller->current;
    if (snapshot->rendering && explorer->focus == FOCUS_TREE &&
        (snapshot->outcome.is_new_tree ||
         !same_cursor(snapshot->outcome.cursor, snapshot->request.cursor)))
        FOR_ITEMS (const Key, key, driver->early_moves)
            motion_handle(explorer, *key);
}

static void advance(Driver *driver)
{
    Controller *controller = driver->explorer.controller;
    const unsigned before = driver->arrived;
    controller->width = (size_t)MAX(COLS - 2, 1);
    controller->height = (size_t)LINES;
    controller_advance(controller);
    if (controller->is_over)
        return;
    take_output(driver);
    explorer_follow(&driver->explorer);
    if (driver->arrived != before)
        repeat_early_moves(driver);
    if (driver->arrived != before || !has_just_started(controller->running))
        g_array_set_size(driver->early_moves, 0);
}

static void update_preview(Explorer *explorer)
{
    g_autofree char *chosen = explorer_offer(explorer);
    const char *typed = explorer->is_searching ? "" : line_text();
    g_autofree char *line = g_strchomp(g_strdup(chosen ? chosen : typed));
    /* A target is about to be typed. */
    if (g_str_has_suffix(line, " at"))
        line[strlen(line) - strlen(" at")] = '\0';
    controller_preview(explorer->controller, chosen && g_str_has_suffix(chosen, " ") ? "" : line);
}

/* Until the input is open no key has a meaning, but Ctrl-C gives up the wait. */
static bool is_opening(const Driver *driver)
{
    const Snapshot *running = driver->explorer.controller->running;
    if (!running || running->request.job != job_start)
        return false;
    FOR_ITEMS (const Key, key, driver->keys)
        if (key->code == CONTROL('c'))
            return false;
    return true;
}

static bool must_wait(const Driver *driver, Key key)
{
    const Explorer *explorer = &driver->explorer;
    return (has_just_started(explorer->controller->running) || is_opening(driver)) &&
           (key_needs_result(explorer, key) || (driver->early_moves->len > 0 && key.code == '\t'));
}

static void answer_keys(Driver *driver)
{
    Explorer *explorer = &driver->explorer;
    guint count = 0;
    while (count < driver->keys->len && !explorer->controller->is_over) {
        const Key key = g_array_index(driver->keys, Key, count);
        if (must_wait(driver, key))
            break;
        if (has_just_started(explorer->controller->running) && key_moves(explorer, key))
            g_array_append_val(driver->early_moves, key);
        count++;
        keys_handle(explorer, key);
        /* The next key must not find a preview of a line that is gone. */
        if (!*line_text() && !explorer->proposal && !panel_is_menu(&explorer->panel))
            update_preview(explorer);
        advance(driver);
        if (explorer->focus != FOCUS_PROMPT && !explorer->controller->running &&
            driver->snapshot == explorer_snapshot(explorer)->id)
            driver->held_until = 0;
    }
    g_array_remove_range(driver->keys, 0, count);
}

static ExtraPanes extra_panes_of(const Explorer *explorer)
{
    const Area plot = explorer->plot.pane.area;
    return (ExtraPanes){.facts_width =
                            explorer->panel.shows_facts ? explorer->controller->width : 0,
                        .plot_width = plot.height ? (size_t)MAX(plot.width - 1, 1) : 0,
                        .plot_height = (size_t)plot.height,
                        .has_costs = cost_is_wanted(explorer)};
}

static void refresh_snapshots(Explorer *explorer)
{
    Snapshot *shown = explorer_snapshot(explorer);
    snapshot_refresh(shown, extra_panes_of(explorer));
    if (shown != explorer->controller->current)
        snapshot_refresh(explorer->controller->current,
                         (ExtraPanes){.has_costs = cost_is_wanted(explorer)});
}

static void paint(Driver *driver)
{
    Explorer *explorer = &driver->explorer;
    const Snapshot *snapshot = explorer_snapshot(explorer);
    const gint64 now = g_get_monotonic_time();
    if (snapshot->id != driver->snapshot && !driver->held_until)
        driver->held_until = now + HOLD_MILLISECONDS * G_TIME_SPAN_MILLISECOND;
    driver->snapshot = snapshot->id;
    if (now >= driver->held_until || snapshot_is_settled(snapshot, extra_panes_of(explorer)))
        driver->held_until = 0;
    layout_paint(explorer, !driver->held_until);
}

static int milliseconds_to_wait(const Driver *driver)
{
    const gint64 times[] = {driver->held_until, driver->explorer.plot.next_step};
    gint64 wait = workers_are_busy() ? TICK_MILLISECONDS : G_MAXINT;
    for (size_t k = 0; k < G_N_ELEMENTS(times); k++)
        if (times[k])
            wait =
                CLAMP((times[k] - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND + 1, 0, wait);
    return (int)wait;
}

static void turn(Driver *driver)
{
    Explorer *explorer = &driver->explorer;
    advance(driver);
    answer_keys(driver);
    if (explorer->controller->is_over)
        return;
    update_preview(explorer);
    plot_play(explorer);
    explorer_follow(explorer);
    refresh_snapshots(explorer);
    explorer_follow(explorer);
    paint(driver);
    const Events events = controller_wait(explorer->controller, true, milliseconds_to_wait(driver));
    if (events.is_resized) {
        terminal_resize();
        driver->held_until = 0;
    }
    if (events.has_input)
        input_read_keys(driver->keys);
    if (events.is_interrupted)
        g_array_append_val(driver->keys, (Key){.code = CONTROL('c')});
}

bool tui_run(Controller *controller)
{
    if (!terminal_open())
        return false;
    line_open(controller);
    controller->has_panes = true;
    Driver driver = {.explorer.controller = controller,
                     .keys = array_of(sizeof(Key), NULL),
                     .early_moves = array_of(sizeof(Key), NULL)};
    while (!controller->is_over)
        turn(&driver);
    Explorer *explorer = &driver.explorer;
    g_array_unref(driver.keys);
    g_array_unref(driver.early_moves);
    tree_clear(&explorer->tree);
    panel_close(&explorer->panel);
    code_clear(&explorer->code);
    document_unref(explorer->cost.nests);
    document_unref(explorer->plot.plot);
    document_unref(explorer->note);
    g_free(explorer->search);
    line_close();
    terminal_close();
    return true;
}
