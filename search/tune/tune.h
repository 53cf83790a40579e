/* Searches that measure: candidates are made, compiled and timed in other processes, so that none
 * of them can harm the session. */
#pragma once

#include "run/backend.h"
#include "search/auto/auto.h"

typedef struct Tuner Tuner;

typedef struct {
    Tuner *tuner;
    char *label;
    GArray *choices; /* Of Setting: what it is made from. */
    /* These are known once it has been generated. */
    GPtrArray *commands, *reasons; /* The reasons are interned, and may be NULL. */
    GArray *knobs;
    uint64_t hash; /* Of its code. */
    bool has_kernels, reassociates;
    char *stem; /* Of its files, if the tuner has a harness. */
    char *text; /* Of its region, if not. */

    double seconds; /* Its best time, or INFINITY. */
    char *failure;
    bool is_repeat; /* An earlier one has the same code, and this has that one's time. */
    bool is_finalist;
} Candidate;

/* The search for one region. */
struct Tuner {
    const Experiment *experiment;
    const Machine *machine;
    const State *start;
    Cursor cursor;
    double budget; /* Seconds. */
    bool for_device, reassociates;
    /* Adds a candidate's commands to a trial from the start. It runs in a copy of the process. */
    bool (*make)(const Tuner *tuner, Candidate *candidate, Trial *trial, GError **error);
    const void *data;

    Harness *harness;
    GArray *sizes;
    GPtrArray *candidates; /* The first is the original code. */
    Candidate *best;
    Candidate *favourite; /* What `auto` would choose, or NULL. */
    gint64 began;
    double slowest_batch, compile_seconds;
    bool was_stopped;
};

/* Adds the original. The caller has set the fields up to `reassociates`. */
void tuner_init(Tuner *tuner);
/* Does that, makes a harness, and times the original. */
bool tuner_open(Tuner *tuner, GError **error);
void tuner_clear(Tuner *tuner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tuner, tuner_clear)

BORROWED Candidate *tuner_add(Tuner *tuner, const char *label, TAKE GArray *choices);
/* Something that is done for each candidate in a copy of the process. */
typedef struct {
    const char *doing;
    /* Gives what `finish` gets back in the process itself. */
    GVariant *(*work)(Candidate *candidate, GError **error);
    void (*finish)(Candidate *candidate, GVariant *result);
    bool is_limited; /* It starts no program that has a time limit of its own. */
} Stage;

extern const Stage GENERATING;
/* Takes the candidates that have not failed through a stage, so many at a time. `before_waiting`
 * may be NULL. An interruption ends what runs. */
void stage_run(const Stage *stage, Candidate *const *candidates, size_t count, unsigned at_once,
               void (*before_waiting)(const Tuner *tuner, const char *doing));
void candidate_fail(Candidate *candidate, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds the candidate's commands to a trial from the tuner's start. */
bool candidate_replay(const Candidate *candidate, Trial *trial, GError **error);
/* The same, and then `verify`. */
bool candidate_verify(const Candidate *candidate, Trial *trial, GError **error);

/* How many candidates to add before measuring. 0 once the time is up or the user has interrupted.
 */
unsigned tuner_room(const Tuner *tuner);
/* Measures the candidates from this position on. */
void tuner_measure(Tuner *tuner, guint first);
/* Lets the best few run in turns with the favourite and the original. Makes `best` the fastest that
 * passes `verify`, or else the original, and adds the commands that lead to it to `trial`. */
bool tuner_settle(Tuner *tuner, Trial *trial, GError **error);

/* Of the finalists: a change has to take less than `margin` of the original's time, and one other
 * than the favourite has to beat that clearly too. */
BORROWED Candidate *tuner_winner(const Tuner *tuner, double margin);

/* The candidates that have a time, fastest first. */
GPtrArray *tuner_ranking(const Tuner *tuner, bool with_repeats);
double tuner_speedup(const Tuner *tuner, const Candidate *candidate);
/* Its time, speed-up and label, in columns. */
char *candidate_row(const Tuner *tuner, const Candidate *candidate);

/* model.c: a climb from the model's choices, at the cursor's node. */
typedef struct Climb Climb;
/* Adds the favourite, and `rival`: a list of commands that competes with it, or NULL. */
Climb *climb_new(Tuner *tuner, const GPtrArray *rival);
void climb_free(Climb *climb);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Climb, climb_free)
/* Adds a candidate near the best so far. False if none is left. */
bool climb_step(Climb *climb);
/* Adds the next of the model's runners-up. False if none is left. */
bool climb_step_aside(Climb *climb);
/* With those that a profile saw, which may be NULL, of parameters that only `inline` brings. */
GArray *planning_sizes(const GArray *sizes, const GArray *seen);
bool climb_is_rival(const Candidate *candidate);
bool tune_by_model(Tuner *tuner, const GPtrArray *rival, GError **error);

/* sweep.c: commands in which numbers are choices, as in `tile {16,32} {64..512}`. */
typedef struct {
    GPtrArray *lines;
    GPtrArray *axes;  /* For each choice, a GArray of long. */
    GPtrArray *names; /* For each, its command's name and its text. */
} Sweep;

bool text_has_choices(const char *text);
bool sweep_read(Sweep *sweep, const GPtrArray *lines, GError **error);
void sweep_clear(Sweep *sweep);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sweep, sweep_clear)
size_t sweep_size(const Sweep *sweep);
/* The value on one axis of a point. The last axis changes fastest. */
long sweep_value(const Sweep *sweep, size_t point, guint axis);
GPtrArray *sweep_lines_at(const Sweep *sweep, size_t point);
/* A candidate's one choice is its point. */
bool tune_by_sweep(Tuner *tuner, const Sweep *sweep, GError **error);
