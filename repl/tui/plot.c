/* The plot pane: stepping and playing, and the keys that change what it shows. */
#include "render/plot/actions.h"
#include "repl/tui/explorer.h"

/* A run takes about this long, within what the eye can follow and the screen can show. */
enum { RUN_MILLISECONDS = 20000, SLOWEST_MILLISECONDS = 300, FASTEST_MILLISECONDS = 16 };

void plot_follow(Explorer *explorer)
{
    PlotPane *plot = &explorer->plot;
    const Snapshot *snapshot = explorer_snapshot(explorer);
    if (snapshot->plot || !snapshot->outcome.has_plot) {
        Document *shown = snapshot->outcome.has_plot ? document_ref(snapshot->plot) : NULL;
        document_unref(plot->plot);
        plot->plot = shown;
    }
    if (!snapshot->outcome.has_plot)
        plot->next_step = 0;
}

/* A picture, which has actions, keeps its columns. Only a message in its place is wrapped. */
void plot_paint(const Explorer *explorer)
{
    const Area pane = explorer->plot.pane.area;
    const Area area = {pane.top, pane.left + 1, pane.height, pane.width - 1};
    const Document *plot = explorer->plot.plot;
    const size_t rows = picture_length(plot);
    if (rows == document_length(plot))
        paint_wrapped(area, plot, 0);
    for (int k = 0; rows < document_length(plot) && k < MIN((int)rows, area.height); k++)
        paint_line((Area){area.top + k, area.left, 1, area.width}, plot, (size_t)k);
}

/* The whole plot is the position before the first instance and after the last. */
static void step(Snapshot *snapshot, long by)
{
    const long positions = (long)snapshot->steps + 1;
    snapshot->step = (MIN(snapshot->step, positions - 2) + 1 + by + positions) % positions - 1;
}

void plot_play(Explorer *explorer)
{
    Snapshot *snapshot = explorer_snapshot(explorer);
    const gint64 now = g_get_monotonic_time();
    if (!explorer->plot.next_step || now < explorer->plot.next_step)
        return;
    const long pause = CLAMP(RUN_MILLISECONDS / MAX((long)snapshot->steps, 1), FASTEST_MILLISECONDS,
                             SLOWEST_MILLISECONDS);
    explorer->plot.next_step = now + pause * G_TIME_SPAN_MILLISECOND;
    /* No instance is skipped on a slow machine. */
    if (!snapshot->plot || snapshot->framer)
        return;
    step(snapshot, 1);
    if (snapshot->step < 0)
        explorer->plot.next_step = 0;
}

bool plot_handle(Explorer *explorer, Key key)
{
    static const struct {
        int codes[2];
        const char *command;
    } bindings[] = {{{KEY_DOWN, 'j'}, "plot slice next"},
                    {{KEY_UP, 'k'}, "plot slice previous"},
                    {{'>', '>'}, "plot larger"},
                    {{'<', '<'}, "plot smaller"},
                    {{'o', 'o'}, "plot original"},
                    {{'t', 't'}, "plot transformed"},
                    {{'b', 'b'}, "plot both"},
                    {{'#', '#'}, "plot order"},
                    {{'.', '.'}, "plot points"},
                    {{'(', '('}, "plot turn previous"},
                    {{')', ')'}, "plot turn next"},
                    {{'{', '{'}, "plot tilt previous"},
                    {{'}', '}'}, "plot tilt next"},
                    {{'H', 'H'}, "plot skew left"},
                    {{'J', 'J'}, "plot skew down"},
                    {{'K', 'K'}, "plot skew up"},
                    {{'L', 'L'}, "plot skew right"},
                    {{'A', 'A'}, "plot shift left"},
                    {{'S', 'S'}, "plot shift down"},
                    {{'W', 'W'}, "plot shift up"},
                    {{'D', 'D'}, "plot shift right"},
                    {{'a', 'a'}, "plot axes "}};
    g_autofree char *action = action_for_key(explorer->plot.plot, key.code);
    if (action) {
        explorer_run(explorer, action);
        return true;
    }
    for (size_t k = 0; k < G_N_ELEMENTS(bindings); k++)
        if (key.code == bindings[k].codes[0] || key.code == bindings[k].codes[1]) {
            explorer_run(explorer, bindings[k].command);
            return true;
        }
    Snapshot *snapshot = explorer_snapshot(explorer);
    const bool starts = key.code == ' ' && !explorer->plot.next_step;
    if (key.code == KEY_RIGHT || key.code == 'l')
        step(snapshot, 1);
    else if (key.code == KEY_LEFT || key.code == 'h')
        step(snapshot, -1);
    else if (key.code == KEY_HOME || key.code == KEY_END)
        snapshot->step = key.code == KEY_HOME && snapshot->steps ? 0 : -1;
    else if (key.code != ' ')
        return false;
    explorer->plot.next_step = starts ? g_get_monotonic_time() : 0;
    return true;
}

void plot_click(Explorer *explorer, int row, int column)
{
    g_autofree char *action = action_for_click(explorer->plot.plot, row, column - 1);
    explorer->plot.next_step = 0;
    if (action)
        explorer_run(explorer, action);
}
