/* `pleach cc COMPILER ARGUMENT...`: runs a compiler, with NAME.pleach applied to NAME.c. */
#pragma once

#include "session/session.h"

/* Whether pleach was started so, or under a compiler's name. */
bool launcher_is_meant(int count, char *const *words);
/* Gives the exit status. The session is a new one. */
int launcher_run(const Session *session, int count, char *const *words);
