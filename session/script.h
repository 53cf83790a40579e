/* Scripts: running them, and writing a session as one. */
#pragma once

#include "session/command.h"

#define SCRIPT_HEADER "# pleach script "
enum { SCRIPT_VERSION = 1 };

/* Fails if the first line names a later format version. */
bool script_check_version(const Source *line, GError **error);
/* The lines of a script, each a Source that knows its place. */
GPtrArray *script_lines(const Source *script, GError **error);
/* Runs them in order, up to the first failure. */
bool script_run(Session *session, const Source *script, Reply *reply, GError **error);
/* The commands that lead from the input to each work's current revision. With `whole_history`,
 * they make every revision, under its number. Paths are written relative to `folder`, or in full if
 * that is NULL. */
char *script_of_session(const Session *session, const char *folder, bool whole_history);
