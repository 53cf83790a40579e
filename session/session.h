/* A program, its revisions and the cursor. */
#pragma once

#include "frontend/c/file.h"
#include "render/document.h"
#include "render/plot/plot.h"
#include "run/measure.h"
#include "search/hints/hints.h"
#include "session/config.h"
#include "session/work.h"

/* What `plot` was last asked for. */
typedef struct {
    bool is_open;
    GArray *parameters;     /* Of Setting. */
    long size;              /* What the other parameters are near; 0 leaves that to the plot. */
    long window;            /* As in PlotRequest. */
    const char *expression; /* Interned: what `plot calc` draws in place of the tree, or NULL. */
    PlotView view;
    unsigned cache_lines, line_length;
} PlotChoice;

typedef struct Lesson Lesson;
typedef struct Project Project;

/* How a front holds each command to the limits of a Config. `place` is "FILE:LINE:COLUMN". */
typedef struct {
    void (*start)(const Config *config, const char *place);
    void (*stop)(void);
} Watchdog;

typedef struct {
    isl_ctx *ctx;
    GPtrArray *flags;        /* The compiler's flags from the command line, in order. */
    GHashTable *variables;   /* From --set. */
    GHashTable *definitions; /* What `calc` has named, in isl's notation. */
    Config config;
    const Watchdog *watchdog; /* May be NULL. */

    char *input;            /* The file's path or the example's name; NULL if nothing is open. */
    Source *file;           /* Its bytes, as last read or written. */
    Source *loaded;         /* The text that the programs were read from. */
    GPtrArray *attachments; /* The paths given to `attach`. */
    GPtrArray *works;
    Work *work; /* The one that commands act on, or NULL. */

    Project *project; /* The profile and the other open files, or NULL. */
    void (*project_free)(Project *);

    Generator *generator;
    GQueue *codes;    /* The code of recent trees. */
    GArray *hints;    /* Of Hint: the last ones offered. */
    Witness *witness; /* Of the last refusal, until the next edit. */
    Call *unhinted;   /* An edit that has just failed, whose hints are not computed yet. */
    Cursor unhinted_cursor;
    PlotChoice plot;
    Lesson *lesson; /* The one that runs, or NULL. */

    bool is_interactive, wants_quit;
    bool wants_json;       /* Someone reads the fields of replies. */
    bool hints_on_request; /* A refusal comes without hints, and `hint` computes them. */
    size_t width, height;  /* The room that output has; a height of 0 is no limit. */
    unsigned script_depth;
    /* Told what is going on during long work. May be NULL. */
    void (*progress)(const char *text, void *data);
    void *progress_data;
} Session;

Session *session_new(void);
/* An empty session with the same settings, flags, variables and watchdog. */
Session *session_like(const Session *session);
void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

/* How this session reads files. It borrows from the session. */
Reading session_reading(const Session *session);
/* Replaces what is open by a file, "-" or a built-in example. What the user should know is added to
 * `notices`. */
bool session_load(Session *session, const char *path, GPtrArray *notices, GError **error);
/* The same for a text at hand. */
bool session_open(Session *session, const char *path, const Source *file, GPtrArray *notices,
                  GError **error);
/* Reads a source file again, and makes its edits again, if the compiler or its flags are no longer
 * those of `before`. */
void session_follow_reading(Session *session, const Reading *before, GPtrArray *notices);
/* Gives the current work another program with the same instances, and judges its edits anew. */
bool session_rebase(Session *session, const Program *program, GError **error);

/* These need an open program. */
static inline BORROWED const State *session_state(const Session *session)
{
    return session->work->current->state;
}

/* The program as the current tree's expansions make it. */
BORROWED const Program *session_program(const Session *session);
Place *session_place(const Session *session);
/* Adds a revision after the current one, and moves there. */
void session_commit(Session *session, const State *state, const char *command);
void session_checkout(Session *session, Revision *revision);
/* In a long run, old revisions leave memory and `Work.revisions`, and are made again when they are
 * asked for. So find them with these, not by position or `parent`. The first has no parent: that
 * gives NULL and no error. */
BORROWED Revision *session_revision(Session *session, size_t number, GError **error);
BORROWED Revision *session_parent(Session *session, const Revision *revision, GError **error);
/* Puts the hints for the last failed edit into `hints`, if they were left until now. */
void session_catch_up_hints(Session *session);
void session_forget_refusal(Session *session);
/* Frees what a long run has left behind. Nobody may hold a revision across this. */
void session_tidy(Session *session);
bool session_has_unsaved_edits(const Session *session);
/* Whether opening another input has to be refused for that reason. */
bool session_would_lose_edits(const Session *session);
Experiment session_experiment(const Session *session, const GArray *given);
