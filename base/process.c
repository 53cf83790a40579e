#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_COMPLAINT = 1200 };
static const rlim_t MOST_OUTPUT_BYTES = (rlim_t)4 << 30;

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

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *walk)
{
    return remove(path) != 0 && errno != ENOENT;
}

/* The janitor waits for the end of a pipe that only its parent writes to. */
static _Noreturn void keep_house(const char *path, int lifeline)
{
    setsid();
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    char nothing = 0;
    while (read(STDIN_FILENO, &nothing, 1) < 0 && errno == EINTR)
        continue;
    /* A compiler that is being killed may still add a file. */
    for (int tries = 0; tries < 20 && nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) > 0;
         tries++)
        g_usleep(50000);
    _exit(0);
}

Scratch *scratch_new(GError **error)
{
    g_autofree char *path = g_dir_make_tmp("pleach-XXXXXX", error);
    int ends[2];
    if (!path || pipe2(ends, O_CLOEXEC) != 0)
        return fail(error, "cannot make a temporary folder: %s", g_strerror(errno));
    const GPid janitor = fork();
    if (janitor == 0)
        keep_house(path, ends[0]);
    close(ends[0]);
    return g_memdup2(&(Scratch){g_steal_pointer(&path), ends[1], janitor, 0}, sizeof(Scratch));
}

void scratch_free(Scratch *scratch)
{
    close(scratch->lifeline);
    if (scratch->janitor > 0)
        waitpid(scratch->janitor, NULL, 0);
    g_free(scratch->path);
    g_free(scratch);
}

char *scratch_file(Scratch *scratch, const char *suffix)
{
    return g_strdup_printf("%s/%u%s", scratch->path, scratch->files++, suffix);
}

static void redirect(int descriptor, const char *path, int flags)
{
    const int file = open(path, flags, 0600);
    if (file < 0 || dup2(file, descriptor) < 0)
        _exit(126);
    close(file);
}

Process *process_fork(Scratch *scratch, const char *name, int (*work)(void *), void *data,
                      double seconds)
{
    Process *process = g_new0(Process, 1);
    *process = (Process){.name = g_strdup(name),
                         .output_path = scratch_file(scratch, ".out"),
                         .errors_path = scratch_file(scratch, ".err"),
                         .seconds = seconds,
                         .deadline = g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC),
                         .status = W_EXITCODE(126, 0)};
    fflush(NULL);
    if ((process->id = fork()) == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){MOST_OUTPUT_BYTES, MOST_OUTPUT_BYTES});
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
        redirect(STDOUT_FILENO, process->output_path, O_WRONLY | O_CREAT);
        redirect(STDERR_FILENO, process->errors_path, O_WRONLY | O_CREAT);
        closefrom(STDERR_FILENO + 1);
        g_setenv("TMPDIR", scratch->path, true);
        const int status = work(data);
        fflush(NULL);
        _exit(status);
    }
    process->id = MAX(process->id, 0);
    if (process->id)
        setpgid(process->id, process->id);
    return process;
}

typedef struct {
    const GPtrArray *arguments;
    unsigned threads;
} Launch;

static int launch(void *data)
{
    const Launch *wanted = data;
    GPtrArray *arguments = g_ptr_array_copy((GPtrArray *)wanted->arguments, NULL, NULL);
    char threads[16];
    g_snprintf(threads, sizeof threads, "%u", wanted->threads);
    if (wanted->threads)
        g_setenv("OMP_NUM_THREADS", threads, true);
    signal(SIGPIPE, SIG_DFL);
    g_ptr_array_add(arguments, NULL);
    execvp(arguments->pdata[0], (char *const *)arguments->pdata);
    perror(arguments->pdata[0]);
    return 127;
}

Process *process_start(Scratch *scratch, const GPtrArray *arguments, double seconds,
                       unsigned threads, GError **error)
{
    const char *program = arguments->len ? arguments->pdata[0] : "";
    g_autofree char *found = g_find_program_in_path(program);
    if (!found)
        return fail(error, "there is no program `%s`; install it, or name another with `config`",
                    program);
    return process_fork(scratch,
                        g_str_has_prefix(program, scratch->path) ? "the compiled code" : program,
                        launch, &(Launch){arguments, threads}, seconds);
}

static void end(Process *process)
{
    if (!process->id)
        return;
    kill(-process->id, SIGKILL);
    waitpid(process->id, &process->status, 0);
    process->id = 0;
}

void process_free(Process *process)
{
    if (!process)
        return;
    end(process);
    unlink(process->output_path);
    unlink(process->errors_path);
    g_free(process->name);
    g_free(process->output_path);
    g_free(process->errors_path);
    g_free(process);
}

static Process *first_ended(Process *const *processes, size_t count)
{
    for (size_t k = 0; k < count; k++) {
        Process *process = processes[k];
        siginfo_t ended = {0};
        if (process->id)
            waitid(P_PID, (id_t)process->id, &ended, WEXITED | WNOHANG | WNOWAIT);
        process->timed_out |=
            process->id && !ended.si_pid && g_get_monotonic_time() > process->deadline;
        if (!process->id || ended.si_pid || process->timed_out) {
            end(process);
            return process;
        }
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

static char *contents_of(const char *path)
{
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

char *process_output(const Process *process)
{
    return contents_of(process->output_path);
}

bool process_check(const Process *process, GError **error)
{
    if (process->timed_out)
        return fail(error, "%s did not end within %.3g s", process->name, process->seconds);
    if (WIFSIGNALED(process->status))
        return fail(error, "%s crashed: %s", process->name, g_strsignal(WTERMSIG(process->status)));
    g_autofree char *complaint =
        process->status ? g_strstrip(contents_of(process->errors_path)) : NULL;
    return !complaint ||
           fail(error, "%s failed with status %d%s%.*s", process->name,
                WEXITSTATUS(process->status), *complaint ? "\n" : "", LONGEST_COMPLAINT, complaint);
}

bool process_finish(Process *process, GError **error)
{
    return process_wait_any(&process, 1) ? process_check(process, error)
                                         : (bool)fail(error, "interrupted");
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
