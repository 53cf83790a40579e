/* Ends this process, with a message, when one command takes too much time or memory or crashes. isl
 * cannot be stopped from within, so the explorer runs each command in a process of its own. */
#pragma once

#include "session/session.h"

/* Starts the limits anew. `place` begins the message, as "FILE:LINE:COLUMN". */
void guard_start(const Config *config, const char *place);
void guard_stop(void);
extern const Watchdog GUARD;

/* Why a process ended. */
typedef struct {
    ErrorCode code;
    char message[160];
} Ending;

/* From now on the cause is left there, in memory that another process shares, and not printed. */
void guard_report_to(Ending *ending);
/* The cause, from the wait status of a process that left none. */
Ending ending_of_status(int status);
