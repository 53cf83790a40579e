/* What the explorer and the plain REPL share: commands that run one after another in workers, their
 * previews, the journal, and the two questions that protect the user's work.
 *
 * The process at the keyboard holds no isl object and waits in one place, `controller_wait`. */
#pragma once

#include "repl/journal.h"
#include "repl/workers/snapshot.h"

typedef enum { QUESTION_NONE, QUESTION_RESTORE, QUESTION_QUIT } Question;

typedef struct {
    Snapshot *current;
    Snapshot *running;    /* The command that will give the next one, or NULL. */
    Snapshot *background; /* One that runs other programs, and that the rest do not wait for. */
    Snapshot *preview;    /* The last one that has ended, or NULL. */
    Snapshot *next_preview;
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
} Controller;

/* Takes over SIGINT, SIGWINCH and the signals that end a program. `file` may be NULL. */
Controller *controller_new(TAKE Session *session, const char *file);
/* Ends every worker, prints what is left to say after a failure, and gives the exit status. */
Status controller_close(TAKE Controller *controller);

typedef struct {
    bool has_input, is_interrupted, is_resized;
} Events;

/* Waits for a key if `for_input`, for a signal or a worker, or until the time is up (-1: never). */
Events controller_wait(Controller *controller, bool for_input, int milliseconds);
/* Takes the results of commands that have ended, and starts the next. */
void controller_advance(Controller *controller);
/* Runs the line after those that wait. */
void controller_submit(Controller *controller, const char *line);
/* Tries the line on a copy of the session, if it is one that leaves no trace elsewhere. */
void controller_preview(Controller *controller, const char *line);
/* Interrupts the command that runs and forgets those that wait, or else ends the one in the
 * background. False if there is none. */
bool controller_interrupt(Controller *controller);

typedef enum { ANSWER_YES, ANSWER_NO, ANSWER_LATER } Answer;
void controller_answer(Controller *controller, Answer answer);
