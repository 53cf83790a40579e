/* Ends this process, with a message, when one command takes too much time or memory or crashes. isl
 * cannot be stopped from within, so the explorer runs each command in a process of its own. */
#pragma once

#include "session/config.h"

/* Starts the limits anew. `place` begins the message, as "FILE:LINE:COLUMN". */
void guard_start(const Config *config, const char *place);
void guard_stop(void);
