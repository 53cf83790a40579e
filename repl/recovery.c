#include "repl/recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* About how long repeating may take, and how much input is kept for it. */
enum { MICROSECONDS_BETWEEN_COPIES = 400000, INPUT_BYTES = 1 << 18 };

typedef enum { PHASE_WAITING, PHASE_WORKING, PHASE_ANSWERING, PHASE_OVER } Phase;

/* What all the processes see. */
typedef struct {
    volatile pid_t worker, sleeper;
    volatile sig_atomic_t phase;
    size_t answered;
    uint64_t state; /* After the last of those. */
    size_t fatal;   /* The number of the command that killed the last worker, from 1, or 0. */
    Ending ending;
    size_t input_length;
    char input[INPUT_BYTES];
} Shared;

struct Recovery {
    pid_t watcher;
    int alarm; /* A byte on this wakes the sleeper. */
    FILE *input;
    size_t input_offset;
    size_t begun;
    gint64 started, spent; /* When this command began, and the time in commands since the copy. */
    bool needs_copy;
};

/* Signal handlers can reach nothing but statics. */
static Shared *shared;

static void pass_on(int number)
{
    const int before = errno;
    kill(shared->worker, number);
    errno = before;
}

static void on_cancel(G_GNUC_UNUSED int number)
{
    static const Ending cancelled = {ERROR_INTERRUPTED, "cancelled"};
    if (shared->phase != PHASE_WORKING || getpid() != shared->worker)
        return;
    shared->ending = cancelled;
    _exit(STATUS_ERROR);
}

static void handle(int number, void (*handler)(int))
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

static bool is_request_to_end(int status)
{
    const int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGPIPE;
}

static _Noreturn void end_like(int status)
{
    if (is_request_to_end(status)) {
        handle(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    if (shared->phase == PHASE_OVER && WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    const Ending ending = shared->ending.code ? shared->ending : ending_of_status(status);
    dprintf(STDERR_FILENO, "pleach: %s\n", ending.message);
    _exit(STATUS_ERROR);
}

/* A terminal sends SIGINT to the worker itself, and any other sender's is passed on. */
static void on_interrupt(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    if (info->si_code <= 0)
        pass_on(number);
}

static _Noreturn void watch(int alarm)
{
    handle(SIGUSR1, pass_on);
    handle(SIGTERM, pass_on);
    sigaction(
        SIGINT,
        &(struct sigaction){.sa_sigaction = on_interrupt, .sa_flags = SA_SIGINFO | SA_RESTART},
        NULL);
    for (;;) {
        int status = 0;
        const pid_t ended = waitpid(-1, &status, 0);
        if (ended < 0 && errno != EINTR)
            _exit(STATUS_ERROR);
        if (ended == shared->sleeper)
            shared->sleeper = 0;
        if (ended != shared->worker)
            continue;
        if (shared->phase > PHASE_WORKING || !shared->sleeper || is_request_to_end(status))
            end_like(status);
        if (!shared->ending.code)
            shared->ending = ending_of_status(status);
        shared->fatal = shared->phase == PHASE_WORKING ? shared->answered + 1 : 0;
        shared->phase = PHASE_WAITING;
        shared->worker = shared->sleeper;
        shared->sleeper = 0;
        if (write(alarm, "", 1) != 1)
            end_like(status);
    }
}

static void become_worker(const Recovery *recovery)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != recovery->watcher)
        _exit(STATUS_ERROR);
    handle(SIGUSR1, on_cancel);
    guard_report_to(&shared->ending);
}

static void dismiss_sleeper(void)
{
    const pid_t sleeper = shared->sleeper;
    shared->sleeper = 0;
    if (sleeper > 0 && kill(sleeper, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(sleeper, NULL, 0));
}

/* Returns twice if the worker dies before it leaves another. */
static void leave_copy(Recovery *recovery)
{
    dismiss_sleeper();
    shared->input_length -= recovery->input_offset;
    memmove(shared->input, shared->input + recovery->input_offset, shared->input_length);
    recovery->input_offset = 0;
    recovery->spent = 0;
    recovery->needs_copy = false;
    fflush(stdout);
    const pid_t sleeper = fork();
    if (sleeper != 0) {
        shared->sleeper = MAX(sleeper, 0);
        return;
    }
    const sighandler_t interrupt = signal(SIGINT, SIG_IGN);
    char byte = 0;
    if (TEMP_FAILURE_RETRY(read(recovery->alarm, &byte, 1)) != 1)
        _exit(STATUS_DONE);
    signal(SIGINT, interrupt);
    become_worker(recovery);
    recovery->needs_copy = true;
}

static ssize_t read_input(void *data, char *into, size_t room)
{
    Recovery *recovery = data;
    if (recovery->input_offset == INPUT_BYTES)
        leave_copy(recovery);
    if (recovery->input_offset == shared->input_length) {
        const ssize_t count =
            TEMP_FAILURE_RETRY(read(STDIN_FILENO, shared->input + shared->input_length,
                                    INPUT_BYTES - shared->input_length));
        if (count <= 0)
            return count;
        shared->input_length += (size_t)count;
    }
    const size_t count = MIN(room, shared->input_length - recovery->input_offset);
    memcpy(into, shared->input + recovery->input_offset, count);
    recovery->input_offset += count;
    return (ssize_t)count;
}

Recovery *recovery_start(void)
{
    int alarm[2];
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED || pipe2(alarm, O_CLOEXEC) != 0)
        return NULL;
    /* A sleeper outlives the worker that left it, and is then the watcher's child. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    handle(SIGCHLD, SIG_DFL);
    handle(SIGUSR1, SIG_IGN);
    const pid_t watcher = getpid();
    fflush(stdout);
    const pid_t worker = fork();
    if (worker < 0)
        return NULL;
    shared->worker = worker > 0 ? worker : getpid();
    if (worker > 0)
        watch(alarm[1]);
    close(alarm[1]);
    Recovery *recovery = g_new(Recovery, 1);
    *recovery =
        (Recovery){.watcher = watcher,
                   .alarm = alarm[0],
                   .input = fopencookie(recovery, "r", (cookie_io_functions_t){.read = read_input}),
                   .needs_copy = true};
    become_worker(recovery);
    return recovery;
}

void recovery_end(Recovery *recovery)
{
    shared->phase = PHASE_OVER;
    dismiss_sleeper();
    fclose(recovery->input);
    g_free(recovery);
}

FILE *recovery_input(const Recovery *recovery)
{
    return recovery->input;
}

static bool is_repeating(const Recovery *recovery)
{
    return recovery->begun <= shared->answered;
}

Turn recovery_begin(Recovery *recovery, uint64_t state, GError **error)
{
    recovery->begun++;
    const bool is_due = recovery->needs_copy || recovery->spent > MICROSECONDS_BETWEEN_COPIES;
    if (is_due && !is_repeating(recovery) && recovery->begun != shared->fatal)
        leave_copy(recovery);
    recovery->started = g_get_monotonic_time();
    if (is_repeating(recovery))
        return TURN_REPEATED;
    if (shared->answered > 0 && state != shared->state) {
        shared->phase = PHASE_ANSWERING;
        g_strlcpy(shared->ending.message,
                  "cannot go on: the earlier commands now do something else",
                  sizeof shared->ending.message);
        shared->ending.code = ERROR_INTERNAL;
        _exit(STATUS_ERROR);
    }
    const Ending ending = shared->ending;
    shared->ending.code = ERROR_NONE;
    if (recovery->begun != shared->fatal) {
        shared->phase = PHASE_WORKING;
        return TURN_NEW;
    }
    fail_as(error, ending.code, "%s", ending.message);
    return TURN_FATAL;
}

void recovery_answer(Recovery *recovery, bool can_repeat, uint64_t state)
{
    recovery->needs_copy |= !can_repeat;
    recovery->spent += g_get_monotonic_time() - recovery->started;
    if (is_repeating(recovery))
        return;
    shared->phase = PHASE_ANSWERING;
    shared->state = state;
}

void recovery_finish(Recovery *recovery)
{
    if (is_repeating(recovery))
        return;
    shared->answered = recovery->begun;
    if (recovery->needs_copy)
        leave_copy(recovery);
    shared->phase = PHASE_WAITING;
}

void recovery_opening(Recovery *recovery)
{
    dismiss_sleeper();
    recovery->needs_copy = true;
}

void recovery_opened(Recovery *recovery, uint64_t state)
{
    shared->state = state;
    leave_copy(recovery);
}
