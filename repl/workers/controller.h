/* What the explorer and the plain REPL share: commands that run one after another in workers, their
 * previews, the journal, and the two questions that protect the user's work.
 *
 * The process at the keyboard holds no isl object and waits in one place, `desk_wait`. */
#pragma once

#include "repl/journal.h"
#include "repl/workers/snapshot.h"

typedef enum { QUESTION_NONE, QUESTION_RESTORE, QUESTION_QUIT } Question;

typedef struct {
    Scene *current;
    Scene *running;    /* The command that will give the next one, or NULL. */
    Scene *background; /* One that runs other programs, and that the rest do not wait for. */
    Scene *preview;    /* The last one that has ended, or NULL. */
    Scene *next_preview;
    GQueue waiting;

    Document *output;   /* What commands have printed since the front last took it, or NULL. */
    char *output_title; /* The last of them. */
    Question question;
    char *question_text;

    Journal *journal, *offered;
    Document *unwritten; /* What the journal should hold, if writing it has failed. */
    bool has_panes;
    size_t width, height; /* The room that output has. */
    int signals;
    bool is_over;
    bool is_cut_off; /* It is over, though the user has not asked for that. */
    Status status;
} Desk;

/* Takes over SIGINT, SIGWINCH and the signals that end a program. `file` may be NULL. */
Desk *desk_new(TAKE Session *session, const char *file);
/* Ends every worker, prints what is left to say if the desk has failed, and gives the exit status.
 */
Status desk_close(TAKE Desk *desk);

typedef struct {
    bool has_input, is_interrupted, is_resized;
} Events;

/* Waits for a key if `for_input`, for a signal or a worker, or until the time is up (-1: never). */
Events desk_wait(Desk *desk, bool for_input, int milliseconds);
/* Takes the results of commands that have ended, and starts the next. */
void desk_advance(Desk *desk);
/* Runs the line after those that wait. */
void desk_submit(Desk *desk, const char *line);
/* Tries the line on a copy of the session, if it is one that leaves no trace elsewhere. */
void desk_preview(Desk *desk, const char *line);
/* Interrupts the command that runs and forgets those that wait, or else ends the one in the
 * background. False if there is none. */
bool desk_interrupt(Desk *desk);

typedef enum { ANSWER_YES, ANSWER_NO, ANSWER_LATER } Answer;
void desk_answer(Desk *desk, Answer answer);
