/* The one way to start a process: another program by argument vector, or a copy of this one. It
 * ends when its time is up, and with its parent. */
#pragma once

#include "base/error.h"

/* A line on standard error by which a program that had to wait in a queue says that it runs. */
#define STARTED_MARK "pleach-started\n"

/* How to start it. Any field may be left out. */
typedef struct {
    const char *name; /* In messages; by default the program's. */
    double seconds;
    /* If not 0, it may wait this long, and `seconds` count from its STARTED_MARK. */
    double queue_seconds;
    const Source *input;
    const char *temporary;        /* Its TMPDIR. */
    unsigned threads;             /* For OpenMP. */
    const GPtrArray *environment; /* Further texts NAME=VALUE. */
    /* It has work done elsewhere, as srun and make do, so it is given time to call that off. */
    bool delegates;
    bool shares_terminal; /* It uses this process's standard streams, and gets its signals. */
    ErrorCode failure;    /* The code for an exit status other than 0. */
} Launch;

typedef struct {
    GPid id; /* 0 once it has ended. */
    char *name;
    int output, errors; /* Files in memory. */
    double seconds, queue_seconds;
    gint64 deadline;
    int status; /* As waitpid gives it. */
    ErrorCode failure;
    bool delegates, is_queued, timed_out, printed_too_much;
} Process;

/* `arguments` has no NULL at its end. */
Process *process_start(const GPtrArray *arguments, const Launch *launch, GError **error);
/* Runs `work` in a copy of this process, under the same limit of processor time. Its result is the
 * exit status. */
Process *process_fork(int (*work)(void *), void *data, const Launch *launch);
/* Replaces this process by another program. Returns, with an exit status, only if there is none. */
int process_become(GPtrArray *arguments);
/* Ends the process if it still runs. */
void process_free(Process *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Process, process_free)

/* Waits until one of the processes ends. NULL on an interruption. */
BORROWED Process *process_wait_any(Process *const *processes, size_t count);
/* Says how a process that has ended failed, if it did. */
bool process_check(const Process *process, GError **error);
/* Waits, and then checks. */
bool process_finish(Process *process, GError **error);
/* Starts, waits and checks. Gives the process if it succeeded. */
Process *process_run(const GPtrArray *arguments, const Launch *launch, GError **error);

/* What it has written to standard output, and to standard error. */
char *process_output(const Process *process);
char *process_errors(const Process *process);
GBytes *process_output_bytes(const Process *process);

/* Adds the words of a setting such as "gcc -O2", split as a shell would but never run by one. */
bool arguments_add_words(GPtrArray *arguments, const char *words, GError **error);
/* Adds copies of the words, up to a NULL. */
void arguments_add(GPtrArray *arguments, ...) G_GNUC_NULL_TERMINATED;
void arguments_extend(GPtrArray *arguments, const GPtrArray *words);

/* While this is on, SIGINT ends a wait and is remembered, and no longer ends the program. */
void interruptions_catch(bool on);
bool was_interrupted(void);
void interruption_forget(void);
