#include "repl/prompt.h"

#include <stdio.h>

#include <readline/history.h>
#include <readline/readline.h>

enum { MOST_REMEMBERED = 1000, COMPLETION_MILLISECONDS = 2000 };

/* Readline's callbacks take no data. */
static const Controller *completing_controller;
static const Worker *completer;
static const char *unread = "";
static bool owns_terminal;

static char *next_match(const char *start, int count)
{
    static size_t files;
    const Document *words = completer->parts[PART_RESULT];
    if ((size_t)count < document_length(words))
        return document_text_at(words, (size_t)count);
    files = (size_t)count == document_length(words) ? 0 : files + 1;
    return completer->outcome.wants_files ? rl_filename_completion_function(start, (int)files)
                                          : NULL;
}

static char **complete(const char *start, int position, G_GNUC_UNUSED int end)
{
    const bool is_quoted = position > 0 && strchr("\"'", rl_line_buffer[position - 1]);
    g_autofree char *text =
        g_strdup_printf("%.*s\n%s", position - is_quoted, rl_line_buffer, start);
    g_autoptr(Worker) worker =
        snapshot_ask(completing_controller->current, (Request){.job = job_complete}, text);
    worker_wait(worker, COMPLETION_MILLISECONDS);
    rl_attempted_completion_over = true;
    completer = worker;
    char **matches = worker->state == WORKER_DONE ? rl_completion_matches(start, next_match) : NULL;
    completer = NULL;
    rl_completion_suppress_append = matches && g_str_has_suffix(matches[0], "=");
    return matches;
}

static char *history_path(void)
{
    g_autofree char *folder = state_folder();
    return g_build_filename(folder, "history", NULL);
}

/* Readline 8.2 shares the line's undo list with the history once a key goes there, and later frees
 * it twice. So the list lives only through Emacs's keys that plainly edit. */
static int next_byte(FILE *stream)
{
    static rl_command_func_t *const editors[] = {
        rl_insert, rl_rubout,           rl_kill_line,   rl_unix_line_discard,
        rl_yank,   rl_unix_word_rubout, rl_undo_command};
    int byte = EOF;
    if (*unread)
        byte = (unsigned char)*unread++;
    else if (owns_terminal)
        byte = rl_getc(stream);
    bool edits = false;
    for (size_t k = 0; byte >= 0 && k < G_N_ELEMENTS(editors); k++)
        edits |= rl_get_keymap()[byte].function == editors[k];
    if (!edits || rl_get_keymap() != emacs_standard_keymap)
        rl_free_undo_list();
    return byte;
}

static int has_unread(void)
{
    return *unread != '\0';
}

void prompt_open(const Controller *controller, bool with_terminal)
{
    owns_terminal = with_terminal;
    rl_getc_function = next_byte;
    rl_input_available_hook = with_terminal ? NULL : has_unread;
    completing_controller = controller;
    rl_readline_name = "pleach";
    rl_attempted_completion_function = complete;
    rl_completer_word_break_characters = " \t";
    rl_completer_quote_characters = "\"'";
    rl_filename_quote_characters = " \t#'";
    rl_change_environment = false;
    rl_catch_sigwinch = false;
    rl_variable_bind("expand-tilde", "on");
    rl_variable_bind("show-all-if-ambiguous", "on");
    g_autofree char *path = history_path();
    history_truncate_file(path, MOST_REMEMBERED);
    stifle_history(MOST_REMEMBERED);
    read_history(path);
}

void prompt_remember(const char *line)
{
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (last && same_text(last->line, line))
        return;
    add_history(line);
    /* The next line has begun already, and Up has to reach this one. */
    using_history();
    g_autofree char *folder = state_folder();
    g_autofree char *path = history_path();
    /* Appending keeps the lines of other sessions. */
    if (append_history(1, path) != 0 && !g_file_test(path, G_FILE_TEST_EXISTS) &&
        g_mkdir_with_parents(folder, 0700) == 0)
        write_history(path);
}

void prompt_feed(const char *bytes)
{
    for (unread = bytes; *unread; rl_callback_read_char())
        /* If a key sequence ends a search itself and then fails, Readline 8.2 jumps to a function
         * that has returned. */
        if (RL_ISSTATE(RL_STATE_ISEARCH) && rl_get_keymap()[(unsigned char)*unread].type == ISKMAP)
            rl_callback_sigcleanup();
    unread = "";
}

void prompt_end_line(void)
{
    rl_free_undo_list();
    /* These show a prompt of their own, which the clean-up forgets. */
    if (RL_ISSTATE(RL_STATE_NSEARCH | RL_STATE_NUMERICARG))
        rl_restore_prompt();
    rl_callback_sigcleanup();
    rl_stuff_char('\r');
    rl_callback_read_char();
}
