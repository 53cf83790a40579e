#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONGEST_COMPLAINT = 1200,
    MOST_PRINTED_MEGABYTES = 512,
    GRACE_SECONDS = 5,
    CANNOT_START = 126,
    NOT_FOUND = 127
};

static volatile sig_atomic_t interrupted;

static void note_interruption(G_GNUC_UNUSED int signal_number)
{
    interrupted = true;
}

void interruptions_catch(bool on)
{
    interrupted = false;
    sigaction(
        SIGINT,
        &(struct sigaction){.sa_handler = on ? note_interruption : SIG_DFL, .sa_flags = SA_RESTART},
        NULL);
}

bool was_interrupted(void)
{
    return interrupted;
}

void interruption_forget(void)
{
    interrupted = false;
}

static void take_streams(const Process *process, const Source *input)
{
    const int file = input ? memfd_create("input", 0) : open("/dev/null", O_RDONLY);
    if (file < 0 ||
        (input && pwrite(file, input->text, input->length, 0) != (ssize_t)input->length) ||
        dup2(file, STDIN_FILENO) < 0 || dup2(process->output, STDOUT_FILENO) < 0 ||
        dup2(process->errors, STDERR_FILENO) < 0)
        _exit(CANNOT_START);
    closefrom(STDERR_FILENO + 1);
}

static void take_environment(const Launch *launch)
{
    char threads[16];
    g_snprintf(threads, sizeof threads, "%u", launch->threads);
    if (launch->threads)
        setenv("OMP_NUM_THREADS", threads, true);
    if (launch->temporary)
        setenv("TMPDIR", launch->temporary, true);
    for (guint k = 0; launch->environment && k < launch->environment->len; k++)
        putenv(launch->environment->pdata[k]);
}

static _Noreturn void end_as(int status)
{
    if (WIFSIGNALED(status)) {
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}

/* Asks the whole group to end, and kills what is left of it after a while. */
static _Noreturn void end_group(const sigset_t *children)
{
    const gint64 deadline = g_get_monotonic_time() + (gint64)GRACE_SECONDS * G_USEC_PER_SEC;
    kill(0, SIGTERM);
    while (waitpid(-1, NULL, WNOHANG) >= 0 && g_get_monotonic_time() < deadline)
        sigtimedwait(children, NULL, &(struct timespec){.tv_nsec = 10000000});
    kill(0, SIGKILL);
    _exit(CANNOT_START);
}

/* Returns in a child. This process stays behind to pass on SIGTERM, which it also gets when its
 * parent is killed. */
static void leave_a_keeper(void)
{
    sigset_t watched;
    sigset_t before;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigprocmask(SIG_BLOCK, &watched, &before);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const GPid child = fork();
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        return;
    }
    int status = W_EXITCODE(CANNOT_START, 0);
    while (child > 0 && waitpid(child, &status, WNOHANG) == 0)
        if (sigwaitinfo(&watched, NULL) == SIGTERM)
            end_group(&watched);
    end_as(status);
}

static void settle_child(const Process *process, const Launch *launch, GPid parent)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(CANNOT_START);
    take_environment(launch);
    if (launch->shares_terminal)
        return;
    setpgid(0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    take_streams(process, launch->input);
    if (launch->delegates)
        leave_a_keeper();
}

/* Several processes may write to it at once. Its number is not that of a standard stream. */
static int memory_file(const char *name)
{
    const int first = memfd_create(name, MFD_CLOEXEC);
    const int file = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
    fcntl(file, F_SETFL, O_APPEND);
    return file;
}

static gint64 after_seconds(double seconds)
{
    return seconds > 0 ? g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC) : G_MAXINT64;
}

Process *process_fork(int (*work)(void *), void *data, const Launch *launch)
{
    const bool is_queued = launch->queue_seconds > 0;
    Process *process = g_new(Process, 1);
    *process =
        (Process){.name = g_strdup(launch->name ? launch->name : "pleach"),
                  .output = memory_file("output"),
                  .errors = memory_file("errors"),
                  .seconds = launch->seconds,
                  .queue_seconds = launch->queue_seconds,
                  .deadline = after_seconds(is_queued ? launch->queue_seconds : launch->seconds),
                  .status = W_EXITCODE(CANNOT_START, 0),
                  .failure = launch->failure ? launch->failure : ERROR_PROGRAM_FAILED,
                  .delegates = launch->delegates,
                  .is_queued = is_queued};
    const GPid parent = getpid();
    struct itimerval timer;
    getitimer(ITIMER_PROF, &timer);
    fflush(NULL);
    if ((process->id = fork()) == 0) {
        settle_child(process, launch, parent);
        setitimer(ITIMER_PROF, &timer, NULL);
        const int status = work(data);
        _exit(fflush(NULL) == 0 ? status : CANNOT_START);
    }
    process->id = MAX(process->id, 0);
    if (process->id && !launch->shares_terminal)
        setpgid(process->id, process->id);
    return process;
}

int process_become(GPtrArray *arguments)
{
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    signal(SIGPIPE, SIG_DFL);
    g_ptr_array_add(arguments, NULL);
    execvp(arguments->pdata[0], (char *const *)arguments->pdata);
    perror(arguments->pdata[0]);
    return NOT_FOUND;
}

static int execute(void *arguments)
{
    return process_become(arguments);
}

Process *process_start(const GPtrArray *arguments, const Launch *launch, GError **error)
{
    const char *program = arguments->len ? arguments->pdata[0] : "";
    g_autofree char *found = g_find_program_in_path(program);
    if (!found)
        return fail_as(error, ERROR_TOOL_MISSING,
                       "there is no program `%s`; install it, or name another with `config`",
                       program);
    Launch named = *launch;
    named.name = launch->name ? launch->name : program;
    return process_fork(execute, (GPtrArray *)arguments, &named);
}

static void end(Process *process)
{
    if (!process->id)
        return;
    if (process->delegates) {
        siginfo_t ended;
        kill(process->id, SIGTERM);
        TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)process->id, &ended, WEXITED | WNOWAIT));
    }
    kill(-process->id, SIGKILL);
    kill(process->id, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(process->id, &process->status, 0));
    process->id = 0;
}

void process_free(Process *process)
{
    if (!process)
        return;
    end(process);
    close(process->output);
    close(process->errors);
    g_free(process->name);
    g_free(process);
}

static size_t length_of(int file)
{
    return (size_t)MAX(lseek(file, 0, SEEK_END), 0);
}

/* With a zero after them. */
static char *contents_of(int file, size_t *length)
{
    const size_t room = length_of(file);
    char *text = g_malloc(room + 1);
    const ssize_t count = pread(file, text, room, 0);
    *length = (size_t)MAX(count, 0);
    text[*length] = '\0';
    return text;
}

char *process_output(const Process *process)
{
    return contents_of(process->output, &(size_t){0});
}

char *process_errors(const Process *process)
{
    return contents_of(process->errors, &(size_t){0});
}

GBytes *process_output_bytes(const Process *process)
{
    size_t length = 0;
    char *bytes = contents_of(process->output, &length);
    return g_bytes_new_take(bytes, length);
}

static void follow_queue(Process *process)
{
    g_autofree char *said = process_errors(process);
    if (strstr(said, STARTED_MARK)) {
        process->is_queued = false;
        process->deadline = after_seconds(process->seconds);
    }
}

static bool is_over(Process *process)
{
    siginfo_t ended = {0};
    if (!process->id || waitid(P_PID, (id_t)process->id, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 ||
        ended.si_pid)
        return true;
    if (process->is_queued)
        follow_queue(process);
    process->timed_out = g_get_monotonic_time() > process->deadline;
    process->printed_too_much =
        (length_of(process->output) + length_of(process->errors)) >> 20 > MOST_PRINTED_MEGABYTES;
    return process->timed_out || process->printed_too_much;
}

static Process *first_ended(Process *const *processes, size_t count)
{
    for (size_t k = 0; k < count; k++)
        if (is_over(processes[k])) {
            end(processes[k]);
            return processes[k];
        }
    return NULL;
}

Process *process_wait_any(Process *const *processes, size_t count)
{
    sigset_t children;
    sigset_t before;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, &before);
    Process *ended = NULL;
    while (!interrupted && !(ended = first_ended(processes, count)))
        sigtimedwait(&children, NULL, &(struct timespec){.tv_nsec = 50000000});
    sigprocmask(SIG_SETMASK, &before, NULL);
    return ended;
}

/* A compiler's first words say what is wrong, and a build's or a run's last ones. */
static char *complaint_of(const Process *process)
{
    g_autofree char *said = process_errors(process);
    GString *text = g_string_new(said);
    g_string_replace(text, STARTED_MARK, "", 0);
    g_string_truncate(text, strlen(g_strstrip(text->str)));
    if (text->len > LONGEST_COMPLAINT) {
        g_string_erase(text, LONGEST_COMPLAINT / 2, (gssize)(text->len - LONGEST_COMPLAINT));
        g_string_insert(text, LONGEST_COMPLAINT / 2, "\n...\n");
    }
    return g_string_free(g_string_prepend(text, text->len ? "\n" : ""), false);
}

bool process_check(const Process *process, GError **error)
{
    if (process->timed_out && process->is_queued)
        return fail_as(error, ERROR_PROGRAM_TIMED_OUT,
                       "%s did not start within %.3g s, which `config queue-limit` sets",
                       process->name, process->queue_seconds);
    if (process->timed_out)
        return fail_as(error, ERROR_PROGRAM_TIMED_OUT, "%s did not end within %.3g s",
                       process->name, process->seconds);
    if (process->printed_too_much)
        return fail_as(error, ERROR_TOO_LARGE, "%s printed more than the limit of %d MB",
                       process->name, MOST_PRINTED_MEGABYTES);
    if (WIFSIGNALED(process->status))
        return fail_as(error, ERROR_PROGRAM_CRASHED, "%s crashed: %s", process->name,
                       g_strsignal(WTERMSIG(process->status)));
    g_autofree char *complaint = process->status ? complaint_of(process) : NULL;
    return !complaint || fail_as(error, process->failure, "%s failed with status %d%s",
                                 process->name, WEXITSTATUS(process->status), complaint);
}

bool process_finish(Process *process, GError **error)
{
    return process_wait_any(&process, 1) ? process_check(process, error)
                                         : (bool)fail(error, "interrupted");
}

Process *process_run(const GPtrArray *arguments, const Launch *launch, GError **error)
{
    g_autoptr(Process) process = process_start(arguments, launch, error);
    return process && process_finish(process, error) ? g_steal_pointer(&process) : NULL;
}

bool arguments_add_words(GPtrArray *arguments, const char *words, GError **error)
{
    g_auto(GStrv) parsed = NULL;
    if (words[strspn(words, " ")] && !g_shell_parse_argv(words, NULL, &parsed, error))
        return false;
    for (char **word = parsed; word && *word; word++)
        g_ptr_array_add(arguments, g_strdup(*word));
    return true;
}

void arguments_add(GPtrArray *arguments, ...)
{
    va_list words;
    va_start(words, arguments);
    for (const char *word; (word = va_arg(words, const char *));)
        g_ptr_array_add(arguments, g_strdup(word));
    va_end(words);
}

void arguments_extend(GPtrArray *arguments, const GPtrArray *words)
{
    FOR_EACH (const char, word, words)
        g_ptr_array_add(arguments, g_strdup(word));
}
