#include "repl/tui/line.h"

#include "repl/prompt.h"
#include "repl/tui/paint.h"

#include <readline/readline.h>

enum { MOST_MATCHES_SHOWN = 500 };

/* Readline's callbacks take no data. */
static char *entered;
static Document *matches;

static void on_line(char *line)
{
    g_free(entered);
    entered = line ? line : g_strdup("");
}

static void on_matches(char **words, int count, G_GNUC_UNUSED int longest)
{
    document_unref(matches);
    matches = document_new();
    document_line(matches, 0, 0);
    for (int k = 1; k <= MIN(count, MOST_MATCHES_SHOWN); k++)
        document_addf(matches, STYLE_PLAIN, "%s%s", k > 1 ? "  " : "", words[k]);
    if (count > MOST_MATCHES_SHOWN)
        document_addf(matches, STYLE_DIM, "  and %d more", count - MOST_MATCHES_SHOWN);
}

static void paint_later(void)
{
}

void line_open(const Controller *controller)
{
    prompt_open(controller, false);
    rl_outstream = fopen("/dev/null", "we");
    rl_catch_signals = false;
    rl_prep_term_function = NULL;
    rl_deprep_term_function = NULL;
    rl_redisplay_function = paint_later;
    rl_completion_display_matches_hook = on_matches;
    rl_bind_keyseq("\\e[3~", rl_delete);
    rl_callback_handler_install(PROMPT, on_line);
}

void line_close(void)
{
    rl_callback_handler_remove();
    if (rl_outstream != stdout)
        fclose(rl_outstream);
    rl_outstream = stdout;
    g_clear_pointer(&matches, document_unref);
}

/* Readline knows these forms whatever the terminal sends. Other keys mean nothing to it. */
static const char *sequence_of(int code)
{
    static const struct {
        int code;
        const char *name, *bytes;
    } keys[] = {
        {KEY_UP, NULL, "\033[A"},   {KEY_DOWN, NULL, "\033[B"},    {KEY_RIGHT, NULL, "\033[C"},
        {KEY_LEFT, NULL, "\033[D"}, {KEY_HOME, NULL, "\033[H"},    {KEY_END, NULL, "\033[F"},
        {KEY_DC, NULL, "\033[3~"},  {KEY_BACKSPACE, NULL, "\177"}, {0, "kRIT5", "\033f"},
        {0, "kLFT5", "\033b"},      {0, "kRIT3", "\033f"},         {0, "kLFT3", "\033b"}};
    for (size_t k = 0; k < G_N_ELEMENTS(keys); k++)
        if (keys[k].name ? same_text(keyname(code), keys[k].name) : keys[k].code == code)
            return keys[k].bytes;
    return "";
}

char *line_feed(Key key)
{
    /* In vi an escape is a key of its own, however soon the next one follows. */
    if (key.is_meta && rl_get_keymap() != emacs_standard_keymap) {
        prompt_feed("\033");
        key.is_meta = false;
    }
    const char bytes[] = {KEY_ESCAPE, (char)key.code, '\0'};
    prompt_feed(key.code >= KEY_MIN ? sequence_of(key.code) : bytes + !key.is_meta);
    return g_steal_pointer(&entered);
}

void line_insert(char byte)
{
    if (!g_ascii_iscntrl(byte))
        rl_insert_text((char[]){byte, '\0'});
}

Document *line_take_matches(void)
{
    return g_steal_pointer(&matches);
}

const char *line_text(void)
{
    return rl_line_buffer;
}

void line_set(const char *prompt, const char *text)
{
    prompt_end_line();
    g_clear_pointer(&entered, g_free);
    rl_callback_handler_install(prompt, on_line);
    rl_insert_text(text);
}

bool line_is_engaged(void)
{
    return RL_ISSTATE(RL_STATE_ISEARCH | RL_STATE_NSEARCH | RL_STATE_NUMERICARG |
                      RL_STATE_MULTIKEY | RL_STATE_VIMOTION);
}

bool line_wants_escape(void)
{
    return rl_end > 0 && rl_get_keymap() == vi_insertion_keymap;
}

int line_paint(int row, bool has_focus)
{
    const int left = paint_text(row, 1, has_focus ? A_BOLD : A_DIM, rl_display_prompt);
    const int width = COLS - left - 1;
    const int point = columns_of(rl_line_buffer, (size_t)rl_point);
    /* A long line scrolls by half the room at a time. */
    const int stride = MAX(width / 2, 1);
    const int skipped = point < width ? 0 : ((point - width) / stride + 1) * stride;
    g_autoptr(Document) line = document_new();
    g_autofree char *text = g_strdelimit(g_strdup(rl_line_buffer), "\n", '?');
    document_print(line, STYLE_PLAIN, "%s", text);
    g_auto(StyledText) styled = styled_line(line, 0);
    paint_styled((Area){row, left, 1, width}, &styled, skipped);
    return left + point - skipped;
}
