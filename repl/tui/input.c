#include "repl/tui/input.h"

enum { KEY_PASTE_START = KEY_MAX + 1000, KEY_PASTE_END, SEQUENCE_MILLISECONDS = 50 };

/* The rest of a control sequence, up to its final byte. */
static void read_sequence(char *text, size_t room)
{
    size_t length = 0;
    timeout(SEQUENCE_MILLISECONDS);
    for (int code; length + 1 < room && (code = getch()) != ERR;) {
        if (code < ' ' || code > '~') {
            ungetch(code);
            break;
        }
        text[length++] = (char)code;
        if (code >= '@')
            break;
    }
    nodelay(stdscr, true);
    text[length] = '\0';
}

static mmask_t state_of_button(long button)
{
    switch (button) {
    case 0:
        return BUTTON1_PRESSED;
    case 2:
        return BUTTON3_PRESSED;
    case 64:
        return BUTTON4_PRESSED;
    case 65:
        return BUTTON5_PRESSED;
    default:
        return 0;
    }
}

/* From "BUTTON;COLUMN;ROWM". A release ends in "m", and means nothing here. */
static Key mouse_key(const char *report)
{
    char *end = NULL;
    const long button = strtol(report, &end, 10);
    const long column = strtol(end + (*end == ';'), &end, 10);
    const long row = strtol(end + (*end == ';'), &end, 10);
    const mmask_t state = state_of_button(button);
    return (Key){.code = *end == 'M' && state ? KEY_MOUSE : ERR,
                 .mouse = {.x = (int)CLAMP(column, 1, COLS) - 1,
                           .y = (int)CLAMP(row, 1, LINES) - 1,
                           .bstate = state}};
}

/* A sequence that the terminal's description lacks is still one key, and never text. */
static Key sequence_key(void)
{
    static const struct {
        const char *text;
        int code;
    } known[] = {{"A", KEY_UP},
                 {"B", KEY_DOWN},
                 {"C", KEY_RIGHT},
                 {"D", KEY_LEFT},
                 {"H", KEY_HOME},
                 {"F", KEY_END},
                 {"1~", KEY_HOME},
                 {"4~", KEY_END},
                 {"5~", KEY_PPAGE},
                 {"6~", KEY_NPAGE},
                 {"3~", KEY_DC},
                 {"Z", KEY_BTAB},
                 {"1;2A", KEY_SR},
                 {"1;2B", KEY_SF},
                 {"1;2C", KEY_SRIGHT},
                 {"1;2D", KEY_SLEFT},
                 {"200~", KEY_PASTE_START},
                 {"201~", KEY_PASTE_END}};
    char text[32];
    read_sequence(text, sizeof text);
    for (size_t k = 0; k < G_N_ELEMENTS(known); k++)
        if (same_text(text, known[k].text))
            return (Key){.code = known[k].code};
    return *text == '<' ? mouse_key(text + 1) : (Key){.code = ERR};
}

static Key escape_key(void)
{
    const int next = getch();
    if (next == '[')
        return sequence_key();
    if (next == KEY_ESCAPE || next >= KEY_MIN)
        ungetch(next);
    else if (next != ERR)
        return (Key){.code = next, .is_meta = true};
    return (Key){.code = KEY_ESCAPE};
}

/* Its code is ERR if it means nothing. */
static Key key_from(int code)
{
    Key key = {.code = code};
    if (code == KEY_ESCAPE)
        key = escape_key();
    else if (code == KEY_ENTER)
        key.code = '\r';
    else if (code == 0x7f)
        key.code = KEY_BACKSPACE;
    else if (code == KEY_RESIZE || (code == KEY_MOUSE && getmouse(&key.mouse) != OK))
        key.code = ERR;
    return key;
}

void input_read_keys(GArray *keys)
{
    static bool is_pasting;
    for (int code; (code = getch()) != ERR;) {
        Key key = key_from(code);
        /* Ctrl-C is the way out of a paste whose end was lost. */
        if (key.code == KEY_PASTE_START || key.code == KEY_PASTE_END || key.code == CONTROL('c'))
            is_pasting = key.code == KEY_PASTE_START;
        key.is_pasted = is_pasting;
        if (key.code != ERR && key.code < (is_pasting ? KEY_MIN : KEY_PASTE_START))
            g_array_append_val(keys, key);
    }
}
