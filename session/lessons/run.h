/* A lesson in progress, as its commands see it. */
#pragma once

#include "session/lessons/lesson.h"
#include "session/lessons/plan.h"

typedef enum { GOAL_OPEN, GOAL_MET, GOAL_SKIPPED } Outcome;

/* Where the student stood when a goal was set. It outlives a `load`. */
typedef struct {
    char *input;
    Source *file;
    guint work;
    Program *program;
    GPtrArray *states, *commands; /* Of the edits that led there. */
    Cursor cursor;
} Footing;

struct Lesson {
    Plan *plan;
    size_t goal; /* The number of goals when the lesson is over. */
    Outcome *outcomes;
    unsigned clues_given;
    Footing start;
    GString *record; /* The commands that met the goals so far. */
    /* What was last checked, and why it did not meet the goal. */
    State *seen;
    Cursor seen_cursor;
    char *objection;
    bool is_busy;    /* It is running its own lines. */
    bool holds_back; /* The last goal waits for lesson_conclude. */
};

static inline BORROWED const Goal *lesson_goal(const Lesson *lesson)
{
    return lesson->goal < lesson->plan->goals->len ? plan_goal(lesson->plan, lesson->goal) : NULL;
}

/* Whether the student has opened something other than the lesson's program. */
static inline bool lesson_is_paused(const Session *session)
{
    return !session->work || session->work->program != session->lesson->start.program;
}

/* Replaces the session's lesson, and runs up to the first goal. */
bool lesson_start(Session *session, TAKE Plan *plan, Reply *reply, GError **error);
/* Goes back to where the goal was set. */
bool lesson_retry(Session *session, GError **error);
/* Applies the model answer, and goes on to the next goal. */
bool lesson_skip(Session *session, Reply *reply, GError **error);
/* Checks the goal, also if it is held back. */
void lesson_conclude(Session *session, Reply *reply);
void lesson_print_goal(Document *out, const Session *session);
/* Sets the field "lesson". */
void lesson_report(const Lesson *lesson, Reply *reply);
size_t lesson_goals_met(const Lesson *lesson);
