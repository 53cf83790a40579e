/* Marks a student's script against a lesson, each goal by itself. */
#pragma once

#include "session/lessons/run.h"

typedef struct {
    Outcome outcome; /* GOAL_OPEN if it is not met. */
    char *reason;    /* Why not, or NULL. */
} GoalMark;

void goal_mark_clear(gpointer mark);
/* A GoalMark for each goal. It works in a session of its own, with the settings of this one. */
GArray *marks_for(const Session *session, const char *lesson, const Source *script, GError **error);
/* The points of the goals that are met, or of all if `marks` is NULL. */
long marks_points(const Plan *plan, const GArray *marks);
