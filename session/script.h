/* Scripts: running them, and writing a session as one. */
#pragma once

#include "session/command.h"

#define SCRIPT_HEADER "# pleach script "
#define FINGERPRINT_FLAG "--sha256="
enum { SCRIPT_VERSION = 1 };

/* What a script notes of its input, whatever line ends that has. */
char *script_fingerprint(const Source *input);
/* Fails if the first line names a later format version. */
bool script_check_version(const Source *line, GError **error);
/* The lines of a script, each a Source that knows its place. */
GPtrArray *script_lines(const Source *script, GError **error);
/* Runs them in order, up to the first failure. */
bool script_run(Session *session, const Source *script, Reply *reply, GError **error);
/* The commands that lead from the input to each work's current revision. With `whole_history`,
 * they make every revision, under its number. Paths are written relative to `folder`, or in full if
 * that is NULL. NULL if revisions that were paged out cannot be read. */
char *script_of_session(const Session *session, const char *folder, bool whole_history);
