/* What each key does. Whatever changes the session is the text of a command. */
#include "repl/prompt.h"
#include "repl/tui/explorer.h"
#include "repl/tui/line.h"

#include <signal.h>

enum { DIVIDER_COLUMNS = 4 };

static void cycle_focus(Explorer *explorer, int by)
{
    const Snapshot *snapshot = explorer->controller->current;
    const int panes = snapshot->outcome.has_plot ? FOCUS_COUNT : FOCUS_PLOT;
    const int count = snapshot->rendering ? panes : 1;
    explorer->focus = (Focus)(((int)explorer->focus + by + count) % count);
    explorer->returns_to = FOCUS_PROMPT;
    explorer->panel.is_set_aside = true;
}

/* The keyboard goes back to the pane in which a key started the line. */
static void leave_line(Explorer *explorer)
{
    explorer->focus = explorer->returns_to ? explorer->returns_to : explorer->focus;
    explorer->returns_to = FOCUS_PROMPT;
}

static void clear_line(Explorer *explorer)
{
    line_set(PROMPT, "");
    leave_line(explorer);
}

static void interrupt(Explorer *explorer)
{
    Controller *controller = explorer->controller;
    const bool is_typing = *line_text() || line_is_engaged();
    /* Also an empty line may wait for a character to quote or to search for. */
    if (!controller->running)
        clear_line(explorer);
    if (!controller->running && is_typing)
        return;
    if (!controller->running && panel_is_menu(&explorer->panel))
        panel_close(&explorer->panel);
    else if (!controller->running && explorer->plot.next_step)
        explorer->plot.next_step = 0;
    else if (!controller_interrupt(controller) && !snapshot_interrupt(controller->current))
        explorer_note(explorer, STYLE_DIM, "nothing runs; `quit` leaves");
}

static void step_back(Explorer *explorer)
{
    if (*line_text())
        clear_line(explorer);
    else if (explorer->panel.output)
        panel_close(&explorer->panel);
    else if (explorer->panel.shows_facts)
        explorer->panel.shows_facts = false;
    else if (explorer->search)
        g_clear_pointer(&explorer->search, g_free);
    else if (explorer->is_zoomed && explorer->focus != FOCUS_PROMPT)
        explorer->is_zoomed = false;
    else
        explorer->focus = FOCUS_PROMPT;
}

static bool handle_question(Explorer *explorer, Key key)
{
    Controller *controller = explorer->controller;
    const bool is_letter = !*line_text() && (key.code == 'y' || key.code == 'n');
    const bool is_answer = is_letter || key.code == KEY_ESCAPE || key.code == CONTROL('c');
    /* Going on to do something else answers whether to quit, but leaves the offer to restore. */
    if (is_letter)
        controller_answer(controller, key.code == 'y' ? ANSWER_YES : ANSWER_NO);
    else if (is_answer || controller->question == QUESTION_QUIT)
        controller_answer(controller, ANSWER_LATER);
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
        if (explorer->controller->current->rendering &&
            explorer->controller->current->rendering->code_error)
            snapshot_generate_here(explorer->controller->current);
        return true;
    case KEY_F(1):
        panel_show(&explorer->panel, "keys", keys_help());
        return true;
    case KEY_F(2):
        line_set(PROMPT, "");
        panel_open_menu(explorer);
        return true;
    case KEY_F(3):
        code_toggle_compact(explorer);
        return true;
    case KEY_MOUSE:
        mouse_handle(explorer, key.mouse);
        return true;
    default:
        return !panel_is_menu(&explorer->panel) && motion_handle_anywhere(explorer, key);
    }
}

static bool is_hint_key(const Explorer *explorer, Key key)
{
    return key.code >= '1' && key.code <= '9' &&
           (size_t)(key.code - '0') <= explorer->controller->current->outcome.hints;
}

static bool is_reply_key(const Explorer *explorer, Key key)
{
    return key.code >= '0' && key.code <= '9' &&
           explorer->controller->current->outcome.awaits_reply;
}

/* These work in the panes and on an empty line, since no command starts with one of them. */
static bool handle_when_not_typing(Explorer *explorer, Key key)
{
    const char hint[] = {'h', 'i', 'n', 't', ' ', (char)key.code, '\0'};
    const char reply[] = {'r', 'e', 'p', 'l', 'y', ' ', (char)key.code, '\0'};
    if (key.code == '\t' || key.code == KEY_BTAB)
        cycle_focus(explorer, key.code == '\t' ? 1 : -1);
    else if (key.code == '?' && same_text(explorer->panel.title, "keys"))
        panel_close(&explorer->panel);
    else if (key.code == '?')
        panel_show(&explorer->panel, "keys", keys_help());
    else if (key.code == '+' || key.code == '=' || key.code == '-')
        explorer_run(explorer, key.code == '-' ? "adjust -" : "adjust +");
    else if (key.code == '/' && explorer->tree.shown)
        search_start(explorer);
    else if (key.code == ':')
        explorer->focus = FOCUS_PROMPT;
    else if (key.code == CONTROL('d'))
        explorer_run(explorer, "quit");
    else if (is_reply_key(explorer, key))
        explorer_type(explorer, reply);
    else if (is_hint_key(explorer, key))
        explorer_run(explorer, hint);
    else
        return false;
    return true;
}

static bool starts_command(const char *text)
{
    g_autoptr(GPtrArray) syntaxes = all_syntaxes();
    FOR_EACH (const Syntax, syntax, syntaxes)
        if (g_str_has_prefix(syntax->name, text))
            return true;
    return g_str_has_prefix("force", text);
}

/* Someone who types a command in a pane has only forgotten the colon. */
static bool go_on_at_prompt(Explorer *explorer, const char *typed)
{
    if (!*typed || !starts_command(typed))
        return false;
    explorer_type(explorer, typed);
    explorer->returns_to = FOCUS_PROMPT;
    return true;
}

static void handle_bound_key(Explorer *explorer, Key key)
{
    g_autoptr(GPtrArray) syntaxes = all_syntaxes();
    FOR_EACH (const Syntax, syntax, syntaxes) {
        if (!syntax->key || *syntax->key != key.code)
            continue;
        if (transform_named(syntax->name))
            explorer->proposal = syntax;
        else
            explorer_run(explorer, syntax->key + 2);
        return;
    }
    if (key.code < KEY_MIN)
        go_on_at_prompt(explorer, (char[]){(char)key.code, '\0'});
}

/* False if the key only drops the proposal, and keeps its own meaning. */
static bool handle_proposal(Explorer *explorer, Key key)
{
    const Syntax *syntax = g_steal_pointer(&explorer->proposal);
    const char *command = syntax->key + 2;
    const char letter = (char)(key.code < KEY_MIN && g_ascii_isgraph(key.code) ? key.code : 0);
    if (letter && go_on_at_prompt(explorer, (char[]){*syntax->key, letter, '\0'}))
        return true;
    if (key.code == '\r' || key.code == '\n') {
        explorer_run(explorer, command);
    } else if (key.code == '\t') {
        explorer_type(explorer, command);
    } else if (g_ascii_isdigit(letter) || (letter && g_str_has_suffix(command, " "))) {
        g_autofree char *start = g_strdup_printf("%s %c", syntax->name, letter);
        explorer_type(explorer, start);
    } else {
        explorer_drop_preview(explorer);
        return key.code == KEY_ESCAPE || key.code == KEY_BACKSPACE || key.code == CONTROL('c');
    }
    return true;
}

static void handle_in_pane(Explorer *explorer, Key key)
{
    if (explorer->focus == FOCUS_PLOT ? plot_handle(explorer, key) : motion_handle(explorer, key))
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
        explorer_run(explorer,
                     explorer->controller->current->outcome.has_plot ? "plot off" : "plot");
        break;
    case '%':
        explorer->cost.is_hidden = !explorer->cost.is_hidden;
        break;
    case 'z':
        explorer->is_zoomed = !explorer->is_zoomed;
        break;
    case '[':
    case ']':
        explorer->divider = explorer->shown_divider;
        explorer->divider += key.code == ']' ? DIVIDER_COLUMNS : -DIVIDER_COLUMNS;
        break;
    case 'q':
        explorer_run(explorer, "quit");
        break;
    default:
        handle_bound_key(explorer, key);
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
    if (entered)
        leave_line(explorer);
}

/* What is pasted is text for the prompt, whatever its characters would do as keys. */
static void handle_pasted(Explorer *explorer, Key key)
{
    const bool ends_line = key.code == '\r' || key.code == '\n';
    explorer->proposal = NULL;
    if (!explorer->is_searching)
        explorer->focus = FOCUS_PROMPT;
    if (panel_is_menu(&explorer->panel))
        panel_close(&explorer->panel);
    if (!ends_line)
        line_insert((char)(key.code == '\t' ? ' ' : key.code));
    if (explorer->is_searching)
        search_handle(explorer, (Key){.code = ends_line ? '\r' : '\t'});
    else if (ends_line)
        handle_in_prompt(explorer, (Key){.code = '\r'});
}

void keys_handle(Explorer *explorer, Key key)
{
    const bool at_prompt = explorer->focus == FOCUS_PROMPT;
    if (key.is_pasted) {
        handle_pasted(explorer, key);
        return;
    }
    if (key.code == CONTROL('z')) {
        kill(0, SIGTSTP);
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
        search_handle(explorer, key);
        return;
    }
    if ((explorer->proposal && handle_proposal(explorer, key)) ||
        (explorer->controller->question && handle_question(explorer, key)) ||
        handle_anywhere(explorer, key) ||
        (panel_is_menu(&explorer->panel) && panel_handle_menu(explorer, key)))
        return;
    const bool is_readlines =
        at_prompt && (line_is_engaged() || (key.code == KEY_ESCAPE && line_wants_escape()));
    if (!is_readlines && key.code == KEY_ESCAPE)
        step_back(explorer);
    else if (key.code == KEY_NPAGE || key.code == KEY_PPAGE)
        motion_turn_page(explorer, key.code == KEY_NPAGE ? 1 : -1);
    else if (!is_readlines && !*line_text() && handle_when_not_typing(explorer, key))
        return;
    else if (at_prompt)
        handle_in_prompt(explorer, key);
    else
        handle_in_pane(explorer, key);
}

bool key_needs_result(const Explorer *explorer, Key key)
{
    const Controller *controller = explorer->controller;
    if (key.is_pasted || key.code == CONTROL('c') || key.code == CONTROL('l') ||
        key.code == CONTROL('z'))
        return false;
    if (key.code == '\t')
        return *line_text() || explorer->focus >= FOCUS_CODE || !controller->current->rendering;
    if (explorer->focus != FOCUS_PROMPT || key.code == KEY_MOUSE)
        return !key_moves(explorer, key) || controller->waiting.length > 0;
    /* On an empty line, these two may answer a question, and others than letters are keys. */
    return !*line_text() &&
           (key.code < 'a' || key.code > 'z' || key.code == 'y' || key.code == 'n');
}
