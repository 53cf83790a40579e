/* With --keep-going, a command that crashes or passes a limit costs only itself.
 *
 * A process for each command would be too slow. So the process that works leaves a sleeping copy of
 * itself behind now and then. If it dies, the copy wakes, goes through the same commands in
 * silence, and gives the cause as the reply to the fatal one. A new copy is left after each command
 * that cannot be repeated, such as `save`. The process that was started only watches over these. */
#pragma once

#include "repl/guard.h"

#include <stdio.h>

typedef struct Recovery Recovery;

/* Returns in the process that works. NULL if there can be none. */
Recovery *recovery_start(void);
void recovery_end(Recovery *recovery);
/* Standard input, from which a copy reads again what was read since it was left. */
BORROWED FILE *recovery_input(const Recovery *recovery);

typedef enum {
    TURN_NEW,
    TURN_REPEATED, /* It has been answered: run it, and print nothing. */
    TURN_FATAL,    /* Do not run it, and give `error` as its reply. */
} Turn;

/* These three go around each command: before it, between it and its reply, and after that. `state`
 * is a hash of the session, which repeating must lead to again. */
Turn recovery_begin(Recovery *recovery, uint64_t state, GError **error);
void recovery_answer(Recovery *recovery, bool can_repeat, uint64_t state);
void recovery_finish(Recovery *recovery);
/* These go around opening the FILE of the command line, without which there is no going on. */
void recovery_opening(Recovery *recovery);
void recovery_opened(Recovery *recovery, uint64_t state);
