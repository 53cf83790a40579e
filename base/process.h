/* Other programs, started by argument vector and ended when their time is up. */
#pragma once

#include "base/error.h"

/* A private folder. It is removed when this process ends, however that happens. */
typedef struct {
    char *path;
    int lifeline;
    GPid janitor;
    unsigned files;
} Scratch;

Scratch *scratch_new(GError **error);
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)
/* A path in it that no other call gives. */
char *scratch_file(Scratch *scratch, const char *suffix);

typedef struct {
    GPid id;
    char *name;
    char *output_path, *errors_path;
    double seconds;
    gint64 deadline;
    int status; /* As waitpid gives it. */
    bool timed_out;
} Process;

/* `arguments` has no NULL at its end. `threads` is for OpenMP, or 0. */
Process *process_start(Scratch *scratch, const GPtrArray *arguments, double seconds,
                       unsigned threads, GError **error);
/* Runs `work` in a copy of this process. Its result is the exit status. */
Process *process_fork(Scratch *scratch, const char *name, int (*work)(void *), void *data,
                      double seconds);
/* Kills the process if it still runs. */
void process_free(Process *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Process, process_free)

/* Waits until one of the processes ends. NULL on an interruption. */
BORROWED Process *process_wait_any(Process *const *processes, size_t count);
/* Says how a process that has ended failed, if it did. */
bool process_check(const Process *process, GError **error);
/* Waits, and then checks. */
bool process_finish(Process *process, GError **error);
char *process_output(const Process *process);
/* Adds the words of a setting such as "gcc -O2", split as a shell would but never run by one. */
bool arguments_add_words(GPtrArray *arguments, const char *words, GError **error);

/* While this is on, SIGINT ends a wait and is remembered, and no longer ends the program. */
void interruptions_catch(bool on);
bool was_interrupted(void);
void interruption_forget(void);
