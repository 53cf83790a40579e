/* A lesson's script, taken apart at its goals. */
#pragma once

#include "session/command.h"

/* A paragraph, or else a line to run. */
typedef struct {
    GString *prose;
    Source *line;
} Passage;

/* What the lesson says to one wrong reply. */
typedef struct {
    char *reply;
    GString *text;
} Mistake;

/* Commands that choose edits for the student, or make them legal by decree. */
typedef enum { AID_AUTO = 1 << 0, AID_HINT = 1 << 1, AID_ASSUME = 1 << 2 } Aids;
#define NO_AIDS "this goal is to be met without `auto`, hints and `assume`"

typedef struct {
    GArray *opening; /* Of Passage. */
    GString *text;
    GPtrArray *clues;            /* Texts. */
    GPtrArray *answers, *checks; /* Lines. */
    GArray *mistakes;
    long points;
    unsigned aids; /* Those that may be used. */
    bool may_be_illegal, is_question, is_about_cursor, is_about_tree;
    bool wants_value; /* Its reply is an expression of `calc`. */
} Goal;

typedef struct {
    char *name; /* A built-in lesson's name, or the whole path of a file. */
    char *title;
    unsigned number; /* Among the built-in lessons, from 1; 0 for a file. */
    GArray *goals;
    GArray *closing; /* Of Passage. */
} Plan;

/* A built-in lesson by its name or number, or else a file. */
Plan *plan_read(const Session *session, const char *name, GError **error);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

static inline BORROWED const Goal *plan_goal(const Plan *plan, size_t position)
{
    return &g_array_index(plan->goals, Goal, position);
}

/* The Aids that the call is, or 0. */
unsigned call_aid(const Call *call);
/* Reads an `allow`, `points` or `mistake` line into the goal. One without a list of mistakes only
 * checks those. */
bool goal_take_rule(Goal *goal, const Call *call, GError **error);
/* Whether it is `load FILE` or `input FILE`. */
bool call_opens_program(const Call *call);
/* The rest of the line as it stands, or its one quoted word. */
char *call_prose(const Call *call);
/* The line without its first word, with every column where it was. */
Source *line_after_name(const Call *call);
/* Wrapped to the session's width, with what is between backquotes standing out. `label` starts the
 * first line, in its own style. */
void prose_print(Document *out, const Session *session, Style style, const char *label,
                 const char *text);
