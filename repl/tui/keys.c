/* What each key does. Whatever changes the session is the text of a command. */
#include "repl/prompt.h"
#include "repl/tui/explorer.h"
#include "repl/tui/line.h"

#include <signal.h>

enum { SIDEWAYS_COLUMNS = 8, DIVIDER_COLUMNS = 4 };

static Pane *focused_pane(Explorer *explorer)
{
    return explorer->focus == FOCUS_TREE ? &explorer->tree.pane : &explorer->code.pane;
}

static void cycle_focus(Explorer *explorer, int by)
{
    const Scene *scene = explorer->desk->current;
    const int count = !scene->picture ? 1 : scene->outcome.has_plot ? FOCUS_COUNT : FOCUS_PLOT;
    explorer->focus = (Focus)(((int)explorer->focus + by + count) % count);
    explorer->panel.is_set_aside = true;
}

static void search_from(Explorer *explorer, size_t start, bool backwards)
{
    const bool in_tree = explorer->focus == FOCUS_TREE;
    const Document *document = in_tree ? explorer->tree.shown->outline : explorer->code.code;
    const size_t found =
        explorer->search ? line_holding(document, explorer->search, start, backwards) : SIZE_MAX;
    if (found == SIZE_MAX)
        explorer_note(explorer, STYLE_WARNING, explorer->search ? "no match" : "/ starts a search");
    else if (in_tree)
        tree_select_line(explorer, found);
    else
        code_select_line(explorer, found);
}

static size_t focused_line(const Explorer *explorer)
{
    return explorer->focus == FOCUS_TREE ? explorer->tree.selection.line : explorer->code.line;
}

static void search_on(Explorer *explorer, bool backwards)
{
    const size_t length = document_length(
        explorer->focus == FOCUS_TREE ? explorer->tree.shown->outline : explorer->code.code);
    search_from(explorer, focused_line(explorer) + (backwards ? length - 1 : 1), backwards);
}

static void start_search(Explorer *explorer)
{
    explorer->focus = explorer->focus == FOCUS_CODE ? FOCUS_CODE : FOCUS_TREE;
    explorer->is_searching = true;
    explorer->search_start = focused_line(explorer);
    line_set("/", "");
}

static void end_search(Explorer *explorer)
{
    explorer->is_searching = false;
    line_set(PROMPT, "");
}

static void handle_search(Explorer *explorer, Key key)
{
    const bool is_abandoned = key.code == KEY_ESCAPE || key.code == CONTROL('c');
    g_autofree char *entered = is_abandoned || key.code == '\t' ? NULL : line_feed(key);
    const char *text = is_abandoned ? "" : entered ? entered : line_text();
    g_free(explorer->search);
    explorer->search = g_strdup(text);
    search_from(explorer, explorer->search_start, false);
    if (!*text)
        g_clear_pointer(&explorer->search, g_free);
    if (is_abandoned || entered)
        end_search(explorer);
}

static void interrupt(Explorer *explorer)
{
    Desk *desk = explorer->desk;
    if (!desk->running && (*line_text() || line_is_engaged()))
        line_set(PROMPT, "");
    else if (!desk->running && explorer->panel.is_menu)
        panel_close(&explorer->panel);
    else if (!desk->running && explorer->plot.next_step)
        explorer->plot.next_step = 0;
    else if (!desk_interrupt(desk) && !scene_interrupt(desk->current))
        explorer_note(explorer, STYLE_DIM, "nothing runs; `quit` leaves");
}

static void step_back(Explorer *explorer)
{
    if (*line_text())
        line_set(PROMPT, "");
    else if (explorer->panel.output)
        panel_close(&explorer->panel);
    else if (explorer->search)
        g_clear_pointer(&explorer->search, g_free);
    else if (explorer->is_zoomed && explorer->focus != FOCUS_PROMPT)
        explorer->is_zoomed = false;
    else
        explorer->focus = FOCUS_PROMPT;
}

static bool handle_question(Explorer *explorer, Key key)
{
    Desk *desk = explorer->desk;
    const bool is_letter = !*line_text() && (key.code == 'y' || key.code == 'n');
    const bool is_answer = is_letter || key.code == KEY_ESCAPE || key.code == CONTROL('c');
    /* Going on to do something else answers whether to quit, but leaves the offer to restore. */
    if (is_answer || desk->question == QUESTION_QUIT)
        desk_answer(desk, !is_letter ? ANSWER_LATER : key.code == 'y' ? ANSWER_YES : ANSWER_NO);
    return is_answer;
}

/* These work wherever the keyboard is. */
static bool handle_anywhere(Explorer *explorer, Key key)
{
    switch (key.code) {
    case CONTROL('c'):
        interrupt(explorer);
        return true;
    case CONTROL('l'):
        clearok(curscr, true);
        if (explorer->desk->current->picture && explorer->desk->current->picture->trouble)
            scene_generate_here(explorer->desk->current);
        return true;
    case KEY_F(1):
        panel_show(&explorer->panel, "keys", keys_help());
        return true;
    case KEY_F(2):
        line_set(PROMPT, "");
        panel_open_menu(explorer);
        return true;
    case KEY_MOUSE:
        mouse_handle(explorer, key.mouse);
        return true;
    default:
        return false;
    }
}

static bool is_hint_key(const Explorer *explorer, Key key)
{
    return key.code >= '1' && key.code <= '9' &&
           (size_t)(key.code - '0') <= explorer->desk->current->outcome.hints;
}

/* These work in the panes and on an empty line, since no command starts with one of them. */
static bool handle_when_not_typing(Explorer *explorer, Key key)
{
    const char hint[] = {'h', 'i', 'n', 't', ' ', (char)key.code, '\0'};
    if (key.code == '\t' || key.code == KEY_BTAB)
        cycle_focus(explorer, key.code == '\t' ? 1 : -1);
    else if (key.code == '?' && same_text(explorer->panel.title, "keys"))
        panel_close(&explorer->panel);
    else if (key.code == '?')
        panel_show(&explorer->panel, "keys", keys_help());
    else if (key.code == '+' || key.code == '=' || key.code == '-')
        explorer_run(explorer, key.code == '-' ? "adjust -" : "adjust +");
    else if (key.code == '/' && explorer->tree.shown)
        start_search(explorer);
    else if (key.code == ':')
        explorer->focus = FOCUS_PROMPT;
    else if (key.code == CONTROL('d'))
        explorer_run(explorer, "quit");
    else if (is_hint_key(explorer, key))
        explorer_run(explorer, hint);
    else
        return false;
    return true;
}

static void move_by(Explorer *explorer, long rows)
{
    explorer->panel.is_set_aside = true;
    if (explorer->focus == FOCUS_TREE)
        tree_step(explorer, rows);
    else
        code_select_line(explorer,
                         stepped(explorer->code.line, rows, document_length(explorer->code.code)));
}

static void turn_page(Explorer *explorer, long pages)
{
    Pane *pane = focused_pane(explorer);
    const bool in_tree = explorer->focus == FOCUS_TREE;
    const long rows = pages * MAX(pane->area.height - 1, 1);
    const bool is_reading = explorer->focus == FOCUS_PROMPT ||
                            (explorer->panel.output && !explorer->panel.is_set_aside);
    if (is_reading && panel_scroll(explorer, pages * explorer->panel.pane.area.height))
        return;
    pane_scroll(pane, rows,
                in_tree ? tree_row_count(&explorer->tree) : document_length(explorer->code.code));
    if (in_tree || explorer->focus == FOCUS_CODE)
        move_by(explorer, rows);
}

static bool handle_motion(Explorer *explorer, Key key)
{
    Pane *pane = focused_pane(explorer);
    const bool is_right = key.code == KEY_RIGHT || key.code == 'l';
    const bool is_left = key.code == KEY_LEFT || key.code == 'h';
    if (key.code == KEY_DOWN || key.code == 'j')
        move_by(explorer, 1);
    else if (key.code == KEY_UP || key.code == 'k')
        move_by(explorer, -1);
    else if (key.code == KEY_HOME || key.code == KEY_END)
        move_by(explorer, key.code == KEY_HOME ? -G_MAXINT : G_MAXINT);
    else if ((is_right || is_left) && explorer->focus == FOCUS_TREE)
        tree_step_across(explorer, is_right);
    else if (is_right || key.code == KEY_SRIGHT || key.code == 'L')
        pane->left += SIDEWAYS_COLUMNS;
    else if (is_left || key.code == KEY_SLEFT || key.code == 'H')
        pane->left = MAX(pane->left - SIDEWAYS_COLUMNS, 0);
    else if (key.code == 'n' || key.code == 'N')
        search_on(explorer, key.code == 'N');
    else if (key.code == ' ')
        tree_toggle_fold(explorer);
    else
        return false;
    return true;
}

static void run_bound_command(Explorer *explorer, Key key)
{
    g_autoptr(GPtrArray) syntaxes = all_syntaxes();
    FOR_EACH (const Syntax, syntax, syntaxes)
        if (syntax->key && *syntax->key == key.code) {
            explorer_run(explorer, syntax->key + 2);
            return;
        }
}

static void handle_in_pane(Explorer *explorer, Key key)
{
    if (explorer->focus == FOCUS_PLOT ? plot_handle(explorer, key) : handle_motion(explorer, key))
        return;
    switch (key.code) {
    case '\r':
    case '\n':
    case 'e':
        panel_open_menu(explorer);
        break;
    case 'i':
        explorer->panel.shows_facts = !explorer->panel.shows_facts || explorer->panel.output;
        panel_close(&explorer->panel);
        break;
    case 'g':
        explorer_run(explorer, explorer->desk->current->outcome.has_plot ? "plot off" : "plot");
        break;
    case 'z':
        explorer->is_zoomed = !explorer->is_zoomed;
        break;
    case '[':
    case ']':
        explorer->divider += key.code == ']' ? DIVIDER_COLUMNS : -DIVIDER_COLUMNS;
        break;
    case 'q':
        explorer_run(explorer, "quit");
        break;
    default:
        run_bound_command(explorer, key);
    }
}

static void handle_in_prompt(Explorer *explorer, Key key)
{
    g_autofree char *entered = line_feed(key);
    Document *matches = line_take_matches();
    if (matches) {
        panel_show(&explorer->panel, "completions", matches);
        explorer->panel.is_brief = true;
    }
    if (entered && *g_strchomp(entered)) {
        prompt_remember(entered);
        explorer_run(explorer, entered);
    }
}

void keys_handle(Explorer *explorer, Key key)
{
    const bool at_prompt = explorer->focus == FOCUS_PROMPT;
    if (key.code == CONTROL('z')) {
        /* ncurses gives the terminal back, and takes it again when the program continues. */
        kill(0, SIGTSTP);
        terminal_resize();
        return;
    }
    if (key.is_meta && !(at_prompt && *line_text())) {
        keys_handle(explorer, (Key){.code = KEY_ESCAPE});
        keys_handle(explorer, (Key){.code = key.code});
        return;
    }
    g_clear_pointer(&explorer->note, document_unref);
    if (explorer->panel.is_brief)
        panel_close(&explorer->panel);
    if (explorer->is_searching) {
        handle_search(explorer, key);
        return;
    }
    if ((explorer->desk->question && handle_question(explorer, key)) ||
        handle_anywhere(explorer, key) ||
        (explorer->panel.is_menu && panel_handle_menu(explorer, key)))
        return;
    const bool is_readlines =
        at_prompt && (line_is_engaged() || (key.code == KEY_ESCAPE && line_wants_escape()));
    if (!is_readlines && key.code == KEY_ESCAPE)
        step_back(explorer);
    else if (key.code == KEY_NPAGE || key.code == KEY_PPAGE)
        turn_page(explorer, key.code == KEY_NPAGE ? 1 : -1);
    else if (!is_readlines && !*line_text() && handle_when_not_typing(explorer, key))
        return;
    else if (at_prompt)
        handle_in_prompt(explorer, key);
    else
        handle_in_pane(explorer, key);
}

bool key_is_text(const Explorer *explorer, Key key)
{
    if (explorer->focus != FOCUS_PROMPT || key.code == '\t' || key.code == KEY_MOUSE)
        return false;
    return *line_text() ||
           (key.code >= 'a' && key.code <= 'z' && key.code != 'y' && key.code != 'n');
}
