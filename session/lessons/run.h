/* A lesson in progress, as its commands see it. */
#pragma once

#include "session/lessons/lesson.h"
#include "session/lessons/plan.h"

/* A corrected goal is a question that was answered rightly, but not by the first reply. */
typedef enum { GOAL_OPEN, GOAL_MET, GOAL_SKIPPED, GOAL_CORRECTED } Outcome;

/* Where the student stood when a goal was set. It outlives a `load`. */
typedef struct {
    size_t goal;
    char *input;
    Source *file;
    guint work;
    Program *program;
    GPtrArray *states, *commands; /* Of the edits that led there. */
    Cursor cursor;
} Footing;

Footing lesson_footing(const Session *session);
void footing_clear(gpointer data);

struct Lesson {
    Plan *plan;
    size_t goal; /* The number of goals when the lesson is over. */
    Outcome *outcomes;
    unsigned clues_given;
    Footing start;
    GString *record;   /* The commands that met the goals so far. */
    char *wrong_reply; /* The first one to the open goal, or NULL. */
    /* The states that `auto`, a hint or `assume` made where the goal did not allow it. */
    GHashTable *aided;
    size_t revisions;   /* How many there were before the latest command. */
    bool next_is_aided; /* After `lesson aided`. */
    /* What was last checked, and why it did not meet the goal. */
    State *seen;
    Cursor seen_cursor;
    char *objection;
    bool is_busy;    /* It is running its own lines. */
    bool is_marking; /* Nobody reads its output, so lines that only show something are left out. */
};

static inline BORROWED const Goal *lesson_goal(const Lesson *lesson)
{
    return lesson->goal < lesson->plan->goals->len ? plan_goal(lesson->plan, lesson->goal) : NULL;
}

/* As it was loaded. Edits such as `inline` give later revisions other programs. */
static inline BORROWED Program *loaded_program(const Work *work)
{
    return ((const Revision *)work->revisions->pdata[0])->state->program;
}

/* Whether the student has opened something other than the lesson's program. */
static inline bool lesson_is_paused(const Session *session)
{
    return !session->work || loaded_program(session->work) != session->lesson->start.program;
}

/* Replaces the session's lesson, and runs up to the first goal. A lesson that is being marked stays
 * busy, and moves on only by lesson_pass and lesson_return. */
bool lesson_start(Session *session, TAKE Plan *plan, bool is_marking, Reply *reply, GError **error);
/* Why the open goal is not met, or NULL. */
char *lesson_objection(Session *session);
/* Ends the open goal, and sets the next. */
void lesson_pass(Session *session, Outcome outcome, Reply *reply);
/* Goes back to where a goal was set, and opens that goal. */
bool lesson_return(Session *session, const Footing *footing, GError **error);
/* Applies the model answer, and goes on to the next goal. */
bool lesson_skip(Session *session, Reply *reply, GError **error);
void lesson_print_goal(Document *out, const Session *session);
/* Sets the field "lesson". */
void lesson_report(const Lesson *lesson, Reply *reply);
size_t lesson_goals_met(const Lesson *lesson);

/* These add to the record, before the goal ends. */
void record_answer(const Session *session);
void record_skip(const Lesson *lesson);
