/* What a command has added to the history of one copy of a session, carried over to another copy
 * that has gone on meanwhile. This is how `bench` and `tune` come back from the background. */
#pragma once

#include "session/command.h"

/* Where a work stood before the command. */
typedef struct {
    guint work, current, count;
} HistoryPoint;

HistoryPoint history_point_of(const Session *session);
/* The revisions made since, and all that has been measured, as one line. */
char *history_delta_since(const Session *session, HistoryPoint before);
/* The session follows to the command's last revision only if it still is where that started. */
bool history_delta_apply(Session *session, const char *delta, Reply *reply, GError **error);
