/* What the process at the keyboard asks of a worker, and what comes back. */
#pragma once

#include "repl/journal.h"
#include "repl/workers/patch.h"
#include "session/command.h"

/* The documents that a job can send. A later one replaces an earlier one of its kind. */
typedef enum {
    PART_RESULT,   /* What the job is for, such as a command's output, or why it failed. */
    PART_PROGRESS, /* What is going on meanwhile, in one line, */
    PART_DETAILS,  /* and in more. */
    PART_STATUS,
    PART_REMARK, /* The verdict on an edit, as one line. */
    PART_BANNER,
    PART_OUTLINE,
    PART_FOLDS, /* Of the compact view, for the PART_CODE that follows. */
    PART_CODE,
    PART_JOURNAL,
    PART_CHOICES, /* If the result is a menu: the command that each of its lines stands for. */
    PART_HISTORY_DELTA, /* What a job that may go to the background has added to the history. */
    PART_COUNT,
} JobPart;

typedef struct {
    Status status;
    Cursor cursor;
    uint64_t rendering_key; /* Names the outline and the code, among those of one input. */
    JournalSubject journal; /* Its key is 0 if nothing is open. */
    uint64_t input_hash;    /* Of the input's bytes. */
    Patch patch;            /* What PART_OUTLINE replaces. */
    size_t leaves, hints;
    size_t work;    /* The position of the open region. */
    double seconds; /* That the cost model expects. */
    long step;
    size_t steps, lit; /* Of a plot: its points, and the leaf of the one that runs. */
    bool is_open, is_new_input, is_new_tree, has_dependences, has_plot, is_unsaved, wants_quit;
    bool is_only_preview; /* The command itself would not leave the session like this. */
    bool is_menu;         /* The result goes with PART_CHOICES. */
    bool has_costs;       /* The cost model may have something to say. */
    bool is_illegal;
    bool is_output_minor; /* It only lists what the panes show. */
    bool is_tuned;        /* Its code is best read in the compact view. */
    bool awaits_reply;    /* A lesson has asked a question. */
    bool wants_files;     /* Of a completion. */
} JobOutcome;

/* What a worker holds, and passes on to those that it forks. */
typedef struct {
    Session *session;
    Plot *plot;
} Host;

typedef struct Request Request;
typedef void Job(Host *host, const Request *request, const char *text, JobOutcome *outcome);

/* All processes are forks of one, so the address of a function means the same to each. */
struct Request {
    Job *job;
    Cursor cursor;
    long step;
    size_t width, height;
    size_t radius; /* See Extent. */
    Span nodes;    /* To analyse. */
    bool is_preview, has_panes;
    bool may_go_to_background; /* Other commands need not wait for it. */
    char padding[5];           /* A request is sent as its bytes, so none may be undefined. */
};

/* These may change the session, and describe it afterwards. */
Job job_start;       /* Opens the file in `text`, if that is not empty. */
Job job_command;     /* Runs the line in `text`. */
Job job_restore;     /* Replays the journal at the path in `text`. */
Job job_apply_delta; /* Adds the delta in `text` to the history. */

/* These only look. */
Job job_code, job_analysis, job_facts, job_cost;
Job job_plot;  /* Leaves the plot in the host. */
Job job_frame; /* Draws the host's plot. */
Job job_menu;  /* The edits that apply at the cursor, as a menu. */
/* `text` is a line up to a word, a line end, and the start of that word. Gives the whole words. */
Job job_complete;

/* Starts the limits for a job that only looks, and takes over the request's cursor and step. */
void job_begin(Host *host, const Request *request, const char *name);
/* Sends the result in a shape that the front can show and scroll. */
void job_send_result(const Request *request, const Document *result);
/* If the line lists things to choose from, the commands that choose them. Otherwise NULL. */
Document *job_choices(const char *line, const Reply *reply);
/* Whether `auto` or `tune` is to take all regions. */
bool call_is_about_all(const Call *call);
/* In a document of choices, the one that is in force. It has no command. */
enum { LINE_CHOSEN = LINE_CHANGED };
