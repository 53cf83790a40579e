#include "repl/guard.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

enum { TICKS_IN_SECOND = 10, STACK_BYTES = 1 << 16 };

/* Signal handlers can reach nothing but statics. */
static char where[256];
static volatile sig_atomic_t ticks_left, most_megabytes;

static void end_with(const char *message)
{
    char text[sizeof where + 160];
    const char *end = stpcpy(stpcpy(text, where), message);
    G_GNUC_UNUSED const ssize_t written = write(STDERR_FILENO, text, (size_t)(end - text));
    _exit(STATUS_ERROR);
}

static void on_tick(G_GNUC_UNUSED int number)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (most_megabytes && usage.ru_maxrss >> 10 > most_megabytes)
        end_with(": this needs more memory than `config memory-limit` allows\n");
    if (ticks_left && --ticks_left == 0)
        end_with(": this takes longer than `config time-limit` allows\n");
}

static void on_crash(G_GNUC_UNUSED int number)
{
    end_with(": stopped: this ran out of memory, or met an internal error\n");
}

static void catch_signals(void)
{
    static char stack[STACK_BYTES];
    static bool are_caught;
    if (are_caught)
        return;
    are_caught = true;
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
    const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGTRAP};
    for (size_t k = 0; k < G_N_ELEMENTS(crashes); k++) {
        /* A sanitizer's own handler says more. */
        struct sigaction old;
        if (sigaction(crashes[k], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(crashes[k],
                      &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_ONSTACK}, NULL);
    }
    stack_t old;
    if (sigaltstack(NULL, &old) == 0 && old.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
}

void guard_start(const Config *config, const char *place)
{
    g_autofree char *safe = printable(place);
    g_strlcpy(where, safe, sizeof where);
    ticks_left = (sig_atomic_t)config->time_limit * TICKS_IN_SECOND;
    most_megabytes = (sig_atomic_t)config->memory_limit;
    catch_signals();
    const struct timeval tick = {0, G_USEC_PER_SEC / TICKS_IN_SECOND};
    setitimer(ITIMER_PROF, &(struct itimerval){tick, tick}, NULL);
}

void guard_stop(void)
{
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
}
