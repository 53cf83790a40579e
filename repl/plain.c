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

static void run_commands(Controller *controller)
{
    struct winsize size = {0};
    ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    controller->width = size.ws_col ? size.ws_col : USUAL_WIDTH;
    const unsigned before = controller->current->id;
    bool needs_clearing = false;
    for (controller_advance(controller); controller->running && !controller->is_over;
         controller_advance(controller)) {
        g_autoptr(Document) progress = g_steal_pointer(&controller->running->progress);
        if (progress)
            print_progress(progress, controller->width);
        const bool is_interrupted = controller_wait(controller, false, -1).is_interrupted;
        if (is_interrupted)
            controller_interrupt(controller);
        needs_clearing |= progress || is_interrupted;
    }
    if (needs_clearing)
        print_progress(NULL, controller->width);
    if (controller->is_cut_off)
        return;
    print_document(controller->output);
    if (controller->current->id != before)
        print_document(controller->current->remark);
    g_clear_pointer(&controller->output, document_unref);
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
static char *read_line(Controller *controller, const char *prompt)
{
    entered.is_complete = false;
    rl_callback_handler_install(prompt, on_line);
    while (!entered.is_complete) {
        const Events events = controller_wait(controller, true, -1);
        rl_check_signals();
        controller_advance(controller);
        if (events.is_resized)
            rl_resize_terminal();
        if (events.is_interrupted || controller->is_over) {
            prompt_end_line();
            g_free(entered.text);
            on_line(g_strdup(""));
        } else if (events.has_input) {
            read_key();
        }
    }
    return g_steal_pointer(&entered.text);
}

static void ask(Controller *controller)
{
    g_autofree char *prompt = g_strconcat(controller->question_text, " (y/n) ", NULL);
    g_autofree char *reply = read_line(controller, prompt);
    if (controller->is_over)
        return;
    /* When the input has ended nobody can answer, so the edits stay in the journal. */
    if (!reply && controller->question == QUESTION_QUIT) {
        puts("\nopen the file again to restore the edits");
        controller->is_over = controller->is_cut_off = true;
        return;
    }
    const char *word = reply ? g_strstrip(reply) : "";
    const bool is_yes = !g_ascii_strcasecmp(word, "y") || !g_ascii_strcasecmp(word, "yes");
    const bool is_no = !g_ascii_strcasecmp(word, "n") || !g_ascii_strcasecmp(word, "no");
    if (*word && !is_yes && !is_no)
        controller_submit(controller, word);
    else if (is_yes)
        controller_answer(controller, ANSWER_YES);
    else
        controller_answer(controller, is_no ? ANSWER_NO : ANSWER_LATER);
}

static void read_command(Controller *controller)
{
    g_autofree char *text = read_line(controller, PROMPT);
    if (!text)
        controller_submit(controller, "quit");
    /* Pasted text arrives with its line ends. */
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++)
        if (*g_strchomp(*line)) {
            prompt_remember(*line);
            controller_submit(controller, *line);
        }
}

void plain_run(Controller *controller)
{
    prompt_open(controller, true);
    rl_outstream = isatty(STDOUT_FILENO) ? stdout : stderr;
    /* So that Readline gives the terminal back at Ctrl-Z, also while the controller waits. */
    rl_persistent_signal_handlers = true;
    run_commands(controller);
    if (!controller->is_over) {
        print_document(controller->current->status);
        puts(controller->current->outcome.is_open
                 ? "`tree` and `code` show it, and `help` lists the commands"
                 : "`load FILE` opens a file, and `load` lists the examples");
    }
    for (; !controller->is_over; run_commands(controller)) {
        if (controller->question)
            ask(controller);
        else
            read_command(controller);
    }
}
