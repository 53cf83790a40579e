#include "repl/guard.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICKS_IN_SECOND = 10, HANDLER_STACK_BYTES = 1 << 16, SPARE_BYTES = 4 << 20 };

#define INTERNAL "stopped by an internal error, which is a fault of pleach: "
static const Ending OUT_OF_TIME = {ERROR_TIME_LIMIT,
                                   "this takes longer than `config time-limit` allows"};
static const Ending OVER_MEMORY_LIMIT = {
    ERROR_MEMORY_LIMIT, "this needs more memory than `config memory-limit` allows"};
static const Ending OUT_OF_MEMORY = {ERROR_MEMORY_LIMIT, "stopped: this ran out of memory"};
static const Ending OUT_OF_STACK = {ERROR_INTERNAL, INTERNAL "the stack overflowed"};

static const struct {
    int number;
    Ending ending;
} CRASHES[] = {
    {SIGSEGV, {ERROR_INTERNAL, INTERNAL "a segmentation fault (SIGSEGV)"}},
    {SIGBUS, {ERROR_INTERNAL, INTERNAL "a bus error (SIGBUS)"}},
    {SIGFPE, {ERROR_INTERNAL, INTERNAL "a division by zero or an overflow (SIGFPE)"}},
    {SIGILL, {ERROR_INTERNAL, INTERNAL "an illegal instruction (SIGILL)"}},
    {SIGSYS, {ERROR_INTERNAL, INTERNAL "a bad system call (SIGSYS)"}},
    {SIGABRT, {ERROR_INTERNAL, INTERNAL "a failed check (SIGABRT)"}},
    {SIGTRAP, {ERROR_INTERNAL, INTERNAL "a failed check (SIGTRAP)"}},
};

/* Signal handlers can reach nothing but statics. */
static char where[256];
static volatile sig_atomic_t ticks_left, most_megabytes;
static uintptr_t stack_top, stack_bytes;
static Ending *report;
static pid_t reporter; /* Its forked helpers do not speak for it. */

static _Noreturn void end_with(const Ending *ending)
{
    if (report && getpid() == reporter) {
        *report = *ending;
    } else {
        char text[sizeof where + sizeof ending->message + 4];
        const char *end = stpcpy(stpcpy(stpcpy(stpcpy(text, where), ": "), ending->message), "\n");
        G_GNUC_UNUSED const ssize_t written = write(STDERR_FILENO, text, (size_t)(end - text));
    }
    _exit(STATUS_ERROR);
}

static void on_tick(G_GNUC_UNUSED int number)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (most_megabytes && usage.ru_maxrss >> 10 > most_megabytes)
        end_with(&OVER_MEMORY_LIMIT);
    if (ticks_left && --ticks_left == 0)
        end_with(&OUT_OF_TIME);
}

/* Libraries abort, or use a null pointer, when an allocation fails. That was the cause if the last
 * failure of the system says so, or if not even a little memory is left. */
static bool is_out_of_memory(void)
{
    return errno == ENOMEM || mmap(NULL, SPARE_BYTES, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
}

static const Ending *crash_of(int number)
{
    for (size_t k = 0; k < G_N_ELEMENTS(CRASHES); k++)
        if (CRASHES[k].number == number)
            return &CRASHES[k].ending;
    return NULL;
}

static void on_crash(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    if (is_out_of_memory())
        end_with(&OUT_OF_MEMORY);
    const bool is_fault = number == SIGSEGV && info->si_code > 0;
    const bool is_in_stack = stack_top - (uintptr_t)info->si_addr < stack_bytes + SPARE_BYTES;
    end_with(is_fault && is_in_stack ? &OUT_OF_STACK : crash_of(number));
}

/* GLib ends the process when it cannot allocate, and its own message would change errno. */
static void on_fatal(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    if (errno == ENOMEM)
        end_with(&OUT_OF_MEMORY);
    g_log_default_handler(domain, level, message, data);
}

static void catch_signals(void)
{
    static char stack[HANDLER_STACK_BYTES];
    if (stack_top)
        return;
    struct rlimit limit;
    stack_top = (uintptr_t)__builtin_frame_address(0);
    if (getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        stack_bytes = limit.rlim_cur;
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_fatal, NULL);
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
    const struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_ONSTACK | SA_SIGINFO};
    for (size_t k = 0; k < G_N_ELEMENTS(CRASHES); k++) {
        /* A sanitizer's own handler says more. */
        struct sigaction old;
        if (sigaction(CRASHES[k].number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(CRASHES[k].number, &action, NULL);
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
    errno = 0;
    const struct timeval tick = {0, G_USEC_PER_SEC / TICKS_IN_SECOND};
    setitimer(ITIMER_PROF, &(struct itimerval){tick, tick}, NULL);
}

void guard_stop(void)
{
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
}

const Watchdog GUARD = {guard_start, guard_stop};

void guard_report_to(Ending *ending)
{
    report = ending;
    reporter = getpid();
}

Ending ending_of_status(int status)
{
    Ending ending = {.code = ERROR_INTERNAL};
    if (!WIFSIGNALED(status))
        g_snprintf(ending.message, sizeof ending.message, INTERNAL "it exited with status %d",
                   WEXITSTATUS(status));
    else if (crash_of(WTERMSIG(status)))
        ending = *crash_of(WTERMSIG(status));
    else
        g_snprintf(ending.message, sizeof ending.message,
                   "stopped: the process that did this was killed from outside (SIG%s)",
                   sigabbrev_np(WTERMSIG(status)));
    return ending;
}
