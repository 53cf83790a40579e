/* The keys that move through the tree and the code, and searching them. */
#include "repl/prompt.h"
#include "repl/tui/explorer.h"
#include "repl/tui/line.h"

enum { SIDEWAYS_COLUMNS = 8 };

static const Document *focused_document(const Explorer *explorer)
{
    return explorer->focus == FOCUS_TREE ? explorer->tree.shown->outline : explorer->code.code;
}

static size_t focused_line(const Explorer *explorer)
{
    return explorer->focus == FOCUS_TREE ? explorer->tree.selection.line : explorer->code.line;
}

/* The next line from `start` on, going round, that holds the text. SIZE_MAX if there is none. */
static size_t line_holding(const Document *document, const char *text, size_t start, bool backwards)
{
    const size_t length = document_length(document);
    for (size_t step = 0; step < length; step++) {
        const size_t index = (backwards ? start + length - step : start + step) % length;
        g_autofree char *line = document_text_at(document, index);
        if (text_find(line, text))
            return index;
    }
    return SIZE_MAX;
}

static void search_from(Explorer *explorer, size_t start, bool backwards)
{
    const size_t found = explorer->search ? line_holding(focused_document(explorer),
                                                         explorer->search, start, backwards)
                                          : SIZE_MAX;
    if (found == SIZE_MAX)
        explorer_note(explorer, STYLE_WARNING, explorer->search ? "no match" : "/ starts a search");
    else if (explorer->focus == FOCUS_TREE)
        tree_select_line(explorer, found);
    else
        code_select_line(explorer, found);
}

static void search_on(Explorer *explorer, bool backwards)
{
    const size_t length = document_length(focused_document(explorer));
    search_from(explorer, focused_line(explorer) + (backwards ? length - 1 : 1), backwards);
}

void search_start(Explorer *explorer)
{
    explorer->focus = explorer->focus == FOCUS_CODE ? FOCUS_CODE : FOCUS_TREE;
    explorer->is_searching = true;
    explorer->search_start = focused_line(explorer);
    line_set("/", "");
}

void search_handle(Explorer *explorer, Key key)
{
    const bool is_abandoned = key.code == KEY_ESCAPE || key.code == CONTROL('c');
    g_autofree char *entered = is_abandoned || key.code == '\t' ? NULL : line_feed(key);
    const char *typed = entered ? entered : line_text();
    const char *text = is_abandoned ? "" : typed;
    g_free(explorer->search);
    explorer->search = g_strdup(text);
    search_from(explorer, explorer->search_start, false);
    if (!*text)
        g_clear_pointer(&explorer->search, g_free);
    if (is_abandoned || entered) {
        explorer->is_searching = false;
        line_set(PROMPT, "");
    }
}

static void move_by(Explorer *explorer, long rows)
{
    explorer->panel.is_set_aside = true;
    if (explorer->focus == FOCUS_CODE)
        code_step(explorer, rows);
    else
        tree_step(explorer, rows);
}

void motion_turn_page(Explorer *explorer, long pages)
{
    const bool in_tree = explorer->focus == FOCUS_TREE;
    Pane *pane = in_tree ? &explorer->tree.pane : &explorer->code.pane;
    const long lines = pages * MAX((long)(pane_end(pane) - pane->top) - 1, 1);
    const bool is_reading =
        explorer->focus == FOCUS_PROMPT ||
        (explorer->panel.output ? !explorer->panel.is_set_aside : explorer->panel.shows_facts);
    if (is_reading && panel_scroll(explorer, pages * explorer->panel.pane.area.height))
        return;
    pane_scroll_away(pane, lines);
    if (in_tree || explorer->focus == FOCUS_CODE)
        move_by(explorer, lines);
}

static void slide(Explorer *explorer, bool to_right)
{
    const int columns = to_right ? SIDEWAYS_COLUMNS : -SIDEWAYS_COLUMNS;
    if (explorer->focus == FOCUS_TREE)
        tree_slide(&explorer->tree, columns);
    else
        code_slide(&explorer->code, columns);
}

static void toggle_fold(Explorer *explorer)
{
    if (explorer->focus != FOCUS_CODE || !code_toggle_fold(explorer))
        tree_toggle_fold(explorer);
}

bool key_moves(const Explorer *explorer, Key key)
{
    const int codes[] = {KEY_UP, KEY_DOWN, KEY_LEFT, KEY_RIGHT, KEY_HOME, KEY_END,
                         'h',    'j',      'k',      'l',       '{',      '}'};
    bool moves = false;
    for (size_t k = 0; k < G_N_ELEMENTS(codes); k++)
        moves |= key.code == codes[k];
    return moves && !key.is_meta && !key.is_pasted && !explorer->is_searching &&
           !explorer->proposal && !panel_is_menu(&explorer->panel) &&
           (explorer->focus == FOCUS_TREE || explorer->focus == FOCUS_CODE);
}

bool motion_handle(Explorer *explorer, Key key)
{
    const bool is_right = key.code == KEY_RIGHT || key.code == 'l';
    const bool is_left = key.code == KEY_LEFT || key.code == 'h';
    if (key.code == KEY_DOWN || key.code == 'j')
        move_by(explorer, 1);
    else if (key.code == KEY_UP || key.code == 'k')
        move_by(explorer, -1);
    else if (key.code == KEY_HOME || key.code == KEY_END)
        move_by(explorer, key.code == KEY_HOME ? -G_MAXINT : G_MAXINT);
    else if (key.code == '{' || key.code == '}')
        tree_step_to_band(explorer, key.code == '}' ? 1 : -1);
    else if ((is_right || is_left) && explorer->focus == FOCUS_TREE)
        tree_step_across(explorer, is_right);
    else if (is_right || is_left || key.code == 'L' || key.code == 'H')
        slide(explorer, is_right || key.code == 'L');
    else if (key.code == 'n' || key.code == 'N')
        search_on(explorer, key.code == 'N');
    else if (key.code == ' ')
        toggle_fold(explorer);
    else if (key.code == 'C')
        code_toggle_compact(explorer);
    else if (key.code == 'Z')
        tree_toggle_all(explorer);
    else
        return false;
    return true;
}

bool motion_handle_anywhere(Explorer *explorer, Key key)
{
    const bool is_across = key.code == KEY_SLEFT || key.code == KEY_SRIGHT;
    if (!explorer->controller->current->rendering ||
        (!is_across && key.code != KEY_SR && key.code != KEY_SF))
        return false;
    explorer_drop_preview(explorer);
    if (is_across)
        tree_step_across(explorer, key.code == KEY_SRIGHT);
    else
        tree_step(explorer, key.code == KEY_SF ? 1 : -1);
    return true;
}
