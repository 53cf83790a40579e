/* The panel below the panes, and the menus in it. */
#include "repl/tui/explorer.h"

enum { MENU_GUTTER = 2, MOST_CHOICE_ROWS = 3 };

void panel_close(Panel *panel)
{
    g_clear_pointer(&panel->title, g_free);
    g_clear_pointer(&panel->output, document_unref);
    g_clear_pointer(&panel->source, worker_free);
    g_clear_pointer(&panel->choices, document_unref);
    panel->is_brief = panel->is_set_aside = panel->pane.is_squeezed = false;
    panel->pane.measure = NULL;
    panel->pane.top = panel->pane.length = panel->choice = 0;
}

void panel_show(Panel *panel, const char *title, Document *output)
{
    panel_close(panel);
    panel->title = g_strdup(title);
    panel->output = output;
}

void panel_add(Panel *panel, const char *title, const Document *output)
{
    g_free(panel->title);
    panel->title = g_strdup(title);
    document_append(panel->output, output);
    panel->pane.top = document_length(panel->output) - document_length(output);
}

void panel_make_menu(Panel *panel, Document *choices)
{
    panel->choices = choices;
    for (size_t k = 0; k < document_length(choices); k++)
        panel->choice = document_at(choices, k)->flags & LINE_CHOSEN ? k : panel->choice;
}

void panel_open_menu(Explorer *explorer)
{
    Panel *panel = &explorer->panel;
    if (!explorer->controller->current->rendering) {
        explorer_run(explorer, "load");
        return;
    }
    panel_show(panel, "edits that apply here", document_new());
    document_print(panel->output, STYLE_DIM, "trying each…");
    panel->source = snapshot_ask(explorer->controller->current, (Request){.job = job_menu}, "");
}

void panel_follow(Explorer *explorer)
{
    Panel *panel = &explorer->panel;
    Worker *source = panel->source;
    if (!source)
        return;
    /* If the job dies, its complaint only stands in for a menu that has not begun. */
    if (source->state == WORKER_DEAD ? !panel->choices
                                     : worker_take(source, PART_CHOICES, &panel->choices))
        worker_take(source, PART_RESULT, &panel->output);
    if (source->state != WORKER_BUSY)
        g_clear_pointer(&panel->source, worker_free);
}

/* The snapshot whose progress has more to it than the line that the message shows. */
static const Snapshot *reporting_snapshot(const Controller *controller)
{
    const Snapshot *snapshot =
        controller->background ? controller->background : controller->running;
    return snapshot && document_length(snapshot->details) > 0 ? snapshot : NULL;
}

const Document *panel_content(const Explorer *explorer, const char **title)
{
    const Panel *panel = &explorer->panel;
    const Snapshot *reporting = reporting_snapshot(explorer->controller);
    *title = "info";
    if (panel->output) {
        *title = panel->title;
        return panel->output;
    }
    if (panel->shows_facts)
        return explorer_snapshot(explorer)->facts;
    if (!reporting)
        return NULL;
    *title = reporting->line;
    return reporting->details;
}

static int measure(const void *explorer, size_t line)
{
    const char *title = NULL;
    const Document *content = panel_content(explorer, &title);
    return line < document_length(content) ? wrapped_rows(content, line, COLS - 1, LINES) : 1;
}

/* Entries are cut at the edge, except for the chosen one. */
static int measure_menu(const void *owner, size_t line)
{
    const Panel *panel = &((const Explorer *)owner)->panel;
    return line == panel->choice && line < document_length(panel->output)
               ? MIN(wrapped_rows(panel->output, line, COLS - MENU_GUTTER, MOST_CHOICE_ROWS),
                     MOST_CHOICE_ROWS)
               : 1;
}

int panel_menu_rows(const Panel *panel, int most)
{
    const size_t length = document_length(panel->output);
    int tallest = 1;
    for (size_t k = 0; k < length && length < (size_t)most; k++)
        tallest =
            MAX(tallest, wrapped_rows(panel->output, k, COLS - MENU_GUTTER, MOST_CHOICE_ROWS));
    return panel->source ? most
                         : (int)MIN(length + (size_t)MIN(tallest, MOST_CHOICE_ROWS) - 1,
                                    (size_t)MAX(most, 0));
}

void panel_fit(Explorer *explorer)
{
    Panel *panel = &explorer->panel;
    const char *title = NULL;
    panel->pane.length = document_length(panel_content(explorer, &title));
    panel->pane.measure = panel_is_menu(panel) ? measure_menu : measure;
    panel->pane.owner = explorer;
    if (panel_is_menu(panel))
        pane_reveal(&panel->pane, panel->choice, panel->choice);
    else
        pane_scroll(&panel->pane, 0);
}

static void paint_menu(const Panel *panel)
{
    g_autoptr(GArray) slots = pane_slots(&panel->pane);
    FOR_ITEMS (const PaneSlot, slot, slots) {
        Area area = area_row(panel->pane.area, slot->row, MENU_GUTTER);
        area.height = slot->rows;
        g_auto(StyledText) styled = styled_line(panel->output, slot->entry);
        if (slot->entry == panel->choice && panel->choices) {
            styled_mark(&styled, 0, styled.length, A_REVERSE);
            paint_text(area.top, area.left - MENU_GUTTER, terminal_attributes(STYLE_LOOP) | A_BOLD,
                       "→");
        }
        paint_styled_wrapped(area, &styled);
    }
}

void panel_paint(const Explorer *explorer)
{
    const Panel *panel = &explorer->panel;
    const char *title = NULL;
    const Area area = panel->pane.area;
    if (panel_is_menu(panel))
        paint_menu(panel);
    else if (area.height > 0 && !panel_content(explorer, &title))
        paint_text(area.top, 1, A_DIM, "working…");
    else
        paint_wrapped((Area){area.top, 1, area.height, area.width - 1},
                      panel_content(explorer, &title), panel->pane.top);
}

bool panel_scroll(Explorer *explorer, long rows)
{
    Panel *panel = &explorer->panel;
    if (panel_is_menu(panel)) {
        panel->choice = stepped(panel->choice, rows, document_length(panel->choices));
        return true;
    }
    panel_fit(explorer);
    const size_t end = pane_end(&panel->pane);
    if (panel->pane.top == 0 && end >= panel->pane.length)
        return false;
    /* Lines may take several rows, so a page is no more lines than were in view. */
    const long shown = MAX((long)end - (long)panel->pane.top, 1);
    pane_scroll(&panel->pane, CLAMP(rows, -shown, shown));
    return true;
}

char *panel_command(const Panel *panel)
{
    return panel->choice < document_length(panel->choices) &&
                   document_at(panel->choices, panel->choice)->length > 0
               ? document_text_at(panel->choices, panel->choice)
               : NULL;
}

bool panel_handle_menu(Explorer *explorer, Key key)
{
    Panel *panel = &explorer->panel;
    const long page = MAX(panel->pane.area.height - 1, 1);
    const long length = (long)document_length(panel->output);
    const bool in_pane = explorer->focus != FOCUS_PROMPT;
    g_autofree char *command = panel_command(panel);
    if (key.code == KEY_DOWN || key.code == KEY_UP ||
        (in_pane && (key.code == 'j' || key.code == 'k')))
        return panel_scroll(explorer, key.code == KEY_DOWN || key.code == 'j' ? 1 : -1);
    if (key.code == KEY_NPAGE || key.code == KEY_PPAGE)
        return panel_scroll(explorer, key.code == KEY_NPAGE ? page : -page);
    if (key.code == KEY_END || key.code == KEY_HOME)
        return panel_scroll(explorer, key.code == KEY_END ? length : -length);
    const bool runs = key.code == '\r' || key.code == '\n';
    const bool edits = key.code == KEY_RIGHT;
    if (!panel->choices && (runs || edits))
        return true;
    panel_close(panel);
    if (command && runs)
        explorer_run(explorer, command);
    else if (command && edits)
        explorer_type(explorer, command);
    else
        explorer_drop_preview(explorer);
    return runs || edits || key.code == KEY_ESCAPE;
}
