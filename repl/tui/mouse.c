/* Clicks and the wheel. */
#include "repl/tui/explorer.h"
#include "repl/tui/line.h"

enum { WHEEL_ROWS = 3 };

static bool is_in(const Pane *pane, MEVENT event)
{
    const Area area = pane->area;
    return event.y >= area.top && event.y < area.top + area.height && event.x >= area.left &&
           event.x < area.left + area.width;
}

static void turn_wheel(Explorer *explorer, MEVENT event, long rows)
{
    if (is_in(&explorer->tree.pane, event))
        pane_scroll_away(&explorer->tree.pane, rows);
    else if (is_in(&explorer->code.pane, event))
        pane_scroll_away(&explorer->code.pane, rows);
    else if (is_in(&explorer->panel.pane, event))
        panel_scroll(explorer, rows);
}

/* A click chooses an entry, and a second one runs it. */
static void click_menu(Explorer *explorer, MEVENT event)
{
    Panel *panel = &explorer->panel;
    PaneSlot slot;
    if (!is_in(&panel->pane, event))
        panel_close(panel);
    else if (!pane_slot_at(&panel->pane, event.y - panel->pane.area.top, &slot))
        return;
    else if (slot.entry == panel->choice)
        panel_handle_menu(explorer, (Key){.code = '\r'});
    else
        panel->choice = stepped(slot.entry, 0, document_length(panel->choices));
}

/* A second click on a folded line opens it. */
static void click_code(Explorer *explorer, int row)
{
    const CodePane *code = &explorer->code;
    PaneSlot slot;
    if (!pane_slot_at(&code->pane, row, &slot))
        return;
    const PaneEntry *entry = entry_at(code->entries, slot.entry);
    if (entry->summary != NO_LINE && entry->line == code->line)
        code_toggle_fold(explorer);
    else
        code_select_entry(explorer, slot.entry);
}

static void click_pane(Explorer *explorer, MEVENT event)
{
    const Pane *tree = &explorer->tree.pane;
    const Pane *code = &explorer->code.pane;
    const Pane *plot = &explorer->plot.pane;
    if (event.y == 0 && event.x >= COLS - 1 - (int)strlen(HELP_LABEL)) {
        panel_show(&explorer->panel, "keys", keys_help());
    } else if (is_in(tree, event)) {
        explorer->focus = FOCUS_TREE;
        tree_click(explorer, event.y - tree->area.top, event.x - tree->area.left);
    } else if (is_in(&explorer->cost.pane, event)) {
        explorer->focus = FOCUS_TREE;
        cost_click(explorer, event.y - explorer->cost.pane.area.top);
    } else if (is_in(code, event)) {
        explorer->focus = FOCUS_CODE;
        click_code(explorer, event.y - code->area.top);
    } else if (is_in(plot, event)) {
        explorer->focus = FOCUS_PLOT;
        if (event.bstate & BUTTON1_PRESSED)
            plot_click(explorer, event.y - plot->area.top, event.x - plot->area.left);
    } else {
        explorer->focus = FOCUS_PROMPT;
    }
}

void mouse_handle(Explorer *explorer, MEVENT event)
{
    const bool is_click = event.bstate & (BUTTON1_PRESSED | BUTTON3_PRESSED);
    if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED)) {
        turn_wheel(explorer, event, event.bstate & BUTTON4_PRESSED ? -WHEEL_ROWS : WHEEL_ROWS);
    } else if (is_click && panel_is_menu(&explorer->panel)) {
        click_menu(explorer, event);
    } else if (is_click && !*line_text() && explorer->controller->current->rendering) {
        /* While a line is typed the panes may show a preview, which has no cursor to move. */
        click_pane(explorer, event);
        if (event.bstate & BUTTON3_PRESSED)
            panel_open_menu(explorer);
    }
}
