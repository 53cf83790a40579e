#include "repl/tui/terminal.h"

#include "repl/palette.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* How long a lone escape waits to become the start of a key's sequence, unless ESCDELAY says. */
enum { ESCAPE_MILLISECONDS = 10, ANSI_COLOURS = 8 };

/* Marks around pastes, and mouse reports that work past column 223. Not every terminal's
 * description has these, and a terminal without them ignores them. */
static const char MODES_ON[] = "\033[?2004h\033[?1006h";
static const char MODES_OFF[] = "\033[?2004l\033[?1006l";

static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};

/* Signal handlers can reach nothing but statics, and cannot call ncurses. */
static SCREEN *screen;
static struct termios first_modes;
static struct sigaction first_actions[G_N_ELEMENTS(CRASHES)];
static struct sigaction ncurses_stop;
static char farewell[256];
static attr_t attributes[STYLE_COUNT];

static void send_control(const char *text)
{
    G_GNUC_UNUSED const ssize_t written = write(STDOUT_FILENO, text, strlen(text));
}

static void restore_crash_actions(void)
{
    for (size_t k = 0; k < G_N_ELEMENTS(CRASHES); k++)
        sigaction(CRASHES[k], &first_actions[k], NULL);
}

static void on_crash(int number)
{
    send_control(MODES_OFF);
    send_control(farewell);
    tcsetattr(STDIN_FILENO, TCSANOW, &first_modes);
    restore_crash_actions();
    raise(number);
}

/* ncurses' handler gives the terminal back, stops, and takes it again. */
static void on_stop(int number)
{
    send_control(MODES_OFF);
    ncurses_stop.sa_handler(number);
    send_control(MODES_ON);
    raise(SIGWINCH);
}

static void prepare_for_stops(void)
{
    sigaction(SIGTSTP, NULL, &ncurses_stop);
    if (ncurses_stop.sa_handler != SIG_IGN && ncurses_stop.sa_handler != SIG_DFL)
        sigaction(SIGTSTP, &(struct sigaction){.sa_handler = on_stop, .sa_flags = SA_RESTART},
                  NULL);
}

static void prepare_for_crashes(void)
{
    const char *const resets[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    g_strlcpy(farewell, has_mouse() ? "\033[?1000l" : "", sizeof farewell);
    for (size_t k = 0; k < G_N_ELEMENTS(resets); k++)
        if (tigetstr(resets[k]))
            g_strlcat(farewell, tigetstr(resets[k]), sizeof farewell);
    for (size_t k = 0; k < G_N_ELEMENTS(CRASHES); k++)
        sigaction(CRASHES[k], &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_ONSTACK},
                  &first_actions[k]);
}

static void prepare_styles(void)
{
    const bool has_palette = look_of(STYLE_GOOD).colour && has_colors() && start_color() == OK &&
                             use_default_colors() == OK;
    for (short colour = 1; has_palette && colour < ANSI_COLOURS; colour++)
        init_pair(colour, colour, -1);
    for (Style style = 0; style < STYLE_COUNT; style++) {
        const Look look = look_of(style);
        attributes[style] = (has_palette ? COLOR_PAIR(look.colour) : 0) |
                            (look.is_bold ? A_BOLD : 0) | (look.is_dim ? A_DIM : 0) |
                            (look.is_reversed ? A_REVERSE : 0);
    }
}

bool terminal_open(void)
{
    tcgetattr(STDIN_FILENO, &first_modes);
    if (!(screen = newterm(NULL, stdout, stdin)))
        return false;
    if (!tigetstr("cup")) {
        endwin();
        delscreen(screen);
        return false;
    }
    /* Ctrl-C then comes in its place among the keys, and flushes none of them. */
    raw();
    noecho();
    nonl();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    typeahead(-1);
    if (!g_getenv("ESCDELAY"))
        set_escdelay(ESCAPE_MILLISECONDS);
    mousemask(BUTTON1_PRESSED | BUTTON3_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    mouseinterval(0);
    send_control(MODES_ON);
    prepare_styles();
    prepare_for_stops();
    prepare_for_crashes();
    return true;
}

void terminal_close(void)
{
    restore_crash_actions();
    signal(SIGTSTP, SIG_DFL);
    send_control(MODES_OFF);
    endwin();
    delscreen(screen);
}

/* ncurses ignores SIGTSTP while it writes, but one that is blocked waits. */
void terminal_update(void)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    wnoutrefresh(stdscr);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    doupdate();
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
}

void terminal_resize(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, true);
}

attr_t terminal_attributes(Style style)
{
    return attributes[style];
}
