/* The plot that the session's `plot` settings ask for. */
#pragma once

#include "repl/session.h"

Plot *session_plot(const Session *session, const State *state, Cursor cursor, GError **error);
/* The text for `save FILE.svg`, whose further words choose the figure. */
char *session_figure(const Session *session, const Call *call, GError **error);
