#include "repl/plain.h"

#include "repl/palette.h"
#include "repl/prompt.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <readline/readline.h>

enum { USUAL_WIDTH = 80 };

/* Readline's callback takes no data. */
static struct {
    bool is_complete;
    char *text; /* NULL at the end of the input. */
} entered;

static bool has_escapes(void)
{
    return isatty(STDOUT_FILENO) && g_getenv("TERM") && !same_text(g_getenv("TERM"), "dumb");
}

static void print_run(const char *text, size_t length, Style style)
{
    g_autofree char *run = g_strndup(text, length);
    g_autofree char *shown = text_for_locale(run);
    const Look look = has_escapes() ? look_of(style) : (Look){0};
    const char colour[] = {look.colour ? ';' : '\0', '3', (char)('0' + look.colour), '\0'};
    if (look.colour || look.is_bold || look.is_dim || look.is_reversed)
        printf("\033[0%s%s%s%sm%s\033[0m", look.is_bold ? ";1" : "", look.is_dim ? ";2" : "",
               look.is_reversed ? ";7" : "", colour, shown);
    else
        fputs(shown, stdout);
}

static void print_document(const Document *document)
{
    for (size_t k = 0; k < document_length(document); k++) {
        g_autofree char *text = document_text_at(document, k);
        g_autofree uint8_t *styles = document_styles_at(document, k);
        for (size_t start = 0, end = 0; text[start]; start = end) {
            while (text[end] && styles[end] == styles[start])
                end++;
            print_run(text + start, end - start, styles[start]);
        }
        putchar('\n');
    }
}

/* Writes the first line of the progress over the one before. NULL only clears that. */
static void print_progress(const Document *progress, size_t width)
{
    if (!has_escapes())
        return;
    g_autofree char *text =
        document_length(progress) ? document_text_at(progress, 0) : g_strdup("");
    fputs("\r\033[K", stdout);
    print_run(text, MIN(strlen(text), width - 1), STYLE_DIM);
    fflush(stdout);
}

static void run_commands(Desk *desk)
{
    struct winsize size = {0};
    ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    desk->width = size.ws_col ? size.ws_col : USUAL_WIDTH;
    const unsigned before = desk->current->id;
    bool needs_clearing = false;
    for (desk_advance(desk); desk->running && !desk->is_over; desk_advance(desk)) {
        g_autoptr(Document) progress = g_steal_pointer(&desk->running->progress);
        if (progress)
            print_progress(progress, desk->width);
        const bool is_interrupted = desk_wait(desk, false, -1).is_interrupted;
        if (is_interrupted)
            desk_interrupt(desk);
        needs_clearing |= progress || is_interrupted;
    }
    if (needs_clearing)
        print_progress(NULL, desk->width);
    if (desk->is_cut_off)
        return;
    print_document(desk->output);
    if (desk->current->id != before)
        print_document(desk->current->remark);
    g_clear_pointer(&desk->output, document_unref);
    fflush(stdout);
}

static void on_line(char *line)
{
    entered.is_complete = true;
    entered.text = line;
    rl_callback_handler_remove();
}

static void read_key(void)
{
    char byte = 0;
    if (read(STDIN_FILENO, &byte, 1) == 1)
        prompt_feed((char[]){byte, '\0'});
    else
        on_line(NULL);
}

/* NULL at the end of the input. Ctrl-C gives an empty line. */
static char *read_line(Desk *desk, const char *prompt)
{
    entered.is_complete = false;
    rl_callback_handler_install(prompt, on_line);
    while (!entered.is_complete) {
        const Events events = desk_wait(desk, true, -1);
        rl_check_signals();
        desk_advance(desk);
        if (events.is_resized)
            rl_resize_terminal();
        if (events.is_interrupted || desk->is_over) {
            prompt_end_line();
            g_free(entered.text);
            on_line(g_strdup(""));
        } else if (events.has_input) {
            read_key();
        }
    }
    return g_steal_pointer(&entered.text);
}

static void ask(Desk *desk)
{
    g_autofree char *prompt = g_strconcat(desk->question_text, " (y/n) ", NULL);
    g_autofree char *reply = read_line(desk, prompt);
    if (desk->is_over)
        return;
    /* When the input has ended nobody can answer, so the edits stay in the journal. */
    if (!reply && desk->question == QUESTION_QUIT) {
        puts("\nopen the file again to restore the edits");
        desk->is_over = desk->is_cut_off = true;
        return;
    }
    const char *word = reply ? g_strstrip(reply) : "";
    const bool is_yes = !g_ascii_strcasecmp(word, "y") || !g_ascii_strcasecmp(word, "yes");
    const bool is_no = !g_ascii_strcasecmp(word, "n") || !g_ascii_strcasecmp(word, "no");
    if (*word && !is_yes && !is_no)
        desk_submit(desk, word);
    else
        desk_answer(desk, is_yes ? ANSWER_YES : is_no ? ANSWER_NO : ANSWER_LATER);
}

static void read_command(Desk *desk)
{
    g_autofree char *text = read_line(desk, PROMPT);
    if (!text)
        desk_submit(desk, "quit");
    /* Pasted text arrives with its line ends. */
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++)
        if (*g_strchomp(*line)) {
            prompt_remember(*line);
            desk_submit(desk, *line);
        }
}

void plain_run(Desk *desk)
{
    prompt_open(desk, true);
    rl_outstream = isatty(STDOUT_FILENO) ? stdout : stderr;
    /* So that Readline gives the terminal back at Ctrl-Z, also while the desk waits. */
    rl_persistent_signal_handlers = true;
    run_commands(desk);
    if (!desk->is_over) {
        print_document(desk->current->status);
        puts(desk->current->outcome.is_open
                 ? "`tree` and `code` show it, and `help` lists the commands"
                 : "`load FILE` opens a file, and `load` lists the examples");
    }
    for (; !desk->is_over; run_commands(desk)) {
        if (desk->question)
            ask(desk);
        else
            read_command(desk);
    }
}
