/* A session with a person at the keyboard. */
#pragma once

#include "session/session.h"

/* Runs the explorer, or with `plain` the REPL, and gives the exit status. `file` is opened first
 * unless it is NULL; the session may have a program open already. */
int interactive_run(TAKE Session *session, const char *file, bool plain);
