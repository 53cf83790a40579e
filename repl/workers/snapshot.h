/* The session after one command, as the process at the keyboard knows it: the worker that holds it,
 * and the documents that show it, which other workers fill in. */
#pragma once

#include "repl/workers/worker.h"

/* One tree's outline and code. Snapshots share it until a command changes the tree. */
typedef struct {
    unsigned id;
    uint64_t rendering_key; /* As in JobOutcome. */
    Document *outline;
    Document *code;       /* NULL until the first of it has been generated. */
    Document *folds;      /* Those of `code`; see render/views/compact.h. */
    Document *code_error; /* Why there is no more code, or NULL. */
    /* Code is generated for the subtrees within a radius of the cursor (a ring; see Extent), and
     * then for larger radii. This is the next one, or 0 for all the code. */
    size_t radius;
    size_t focus; /* The node around which the rings began. */
    bool is_slow; /* The first ring took so long that it gave way to a narrow one. */
    bool is_whole;
    Span unanalysed;         /* The nodes whose lines do not say yet which loops are parallel. */
    bool is_analysed_nearby; /* The lines around the focus do. */
    unsigned users;          /* The snapshots that show it. Without any, it has no workers. */
    Worker *code_worker, *analysis_worker;
} Rendering;

static inline bool rendering_is_analysed(const Rendering *rendering)
{
    return rendering->unanalysed.start >= rendering->unanalysed.end;
}

typedef struct {
    unsigned id, origin; /* Its own, and that of the snapshot that it started from. */
    unsigned input;      /* That of the snapshot that opened the input. */
    char *line;
    Request request;
    /* Holds the session. A worker that has only looked at it may take its place, so all that the
     * command sent is moved out of it by snapshot_complete. */
    Worker *worker;
    bool is_ready; /* The command has ended, and the rest is filled in. */
    JobOutcome outcome;
    Document *progress, *details; /* Until then: one line, and any further ones. */
    Document *output, *choices, *status, *remark, *banner;
    Document *journal;    /* The script that restores this session, or NULL if it has no edits. */
    Rendering *rendering; /* NULL if nothing is open. */
    /* The recent renderings of this input, the latest last. Going back to one generates nothing. */
    GPtrArray *recent;

    /* The user moves these without a command. */
    Cursor cursor;
    long step;

    Document *facts, *plot;
    Document *costs;   /* Empty if the model cannot say, and NULL until it has been asked. */
    double seconds;    /* That it expects for the whole tree, or 0. */
    size_t steps, lit; /* As in JobOutcome. */
    Worker *facts_worker, *cost_worker, *plot_worker, *framer;
    Request framed; /* What `plot` was drawn for. */
} Snapshot;

/* What is on the screen beside tree and code. */
typedef struct {
    size_t facts_width;             /* 0 if there are no details. */
    size_t plot_width, plot_height; /* 0 if there is no plot. */
    bool has_costs;
} ExtraPanes;

static inline bool same_cursor(Cursor first, Cursor second)
{
    return first.node == second.node && first.member == second.member;
}

/* A snapshot that shows nothing, from which the first command starts. */
Snapshot *snapshot_first(TAKE Session *session);
/* Starts a job that may change the session, at the cursor and step of `before`. */
Snapshot *snapshot_after(const Snapshot *before, Request request, const char *line);
/* Whether that job has ended. Until then, this takes its progress. */
bool snapshot_has_ended(Snapshot *snapshot);
/* Fills in a snapshot that has ended. If its worker died, there is only `output`; if it did not
 * start from `before`, there is no rendering. */
void snapshot_complete(Snapshot *snapshot, const Snapshot *before);
void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)
/* Starts a job that only looks. */
Worker *snapshot_ask(const Snapshot *snapshot, Request request, const char *text);

/* Takes what has arrived, and starts the jobs for what is missing or out of date. */
void snapshot_refresh(Snapshot *snapshot, ExtraPanes extras);
/* Whether all that the panes show has arrived, the code at least near the cursor. */
bool snapshot_is_settled(const Snapshot *snapshot, ExtraPanes extras);
/* Starts the code anew around the cursor, unless it is whole. */
void snapshot_generate_here(Snapshot *snapshot);
/* Ends the jobs that are filling it in. False if there is none. */
bool snapshot_interrupt(Snapshot *snapshot);
