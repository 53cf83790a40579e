/* Searches that measure: candidates are made, compiled and timed in other processes, so that none
 * of them can harm the session. */
#pragma once

#include "run/measure.h"
#include "search/auto/auto.h"

typedef struct {
    char *label;
    GArray *choices;     /* Of Setting: what it is made from. */
    GPtrArray *commands; /* Of one that could be made. */
    GArray *knobs;
    uint64_t hash; /* Of its code. */
    char *executable;
    double seconds; /* Its best time, or INFINITY. */
    char *failure;
    bool is_repeat; /* An earlier one has the same code, and this has that one's time. */
} Candidate;

typedef struct Tuner Tuner;
struct Tuner {
    const Experiment *experiment;
    const Machine *machine;
    const State *start;
    Cursor cursor;
    double budget; /* Seconds. */
    /* Adds a candidate's commands to a trial from the start. It runs in a copy of the process. */
    bool (*make)(const Tuner *tuner, Candidate *candidate, Trial *trial, GError **error);
    const void *data;

    Harness *harness;
    GArray *sizes;
    GPtrArray *candidates; /* The first is the original code. */
    Candidate *best;
    gint64 began;
    double slowest_batch, compile_seconds;
    bool was_stopped;
};

/* Times the original. The caller has set the fields up to `data`. */
bool tuner_open(Tuner *tuner, GError **error);
void tuner_clear(Tuner *tuner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tuner, tuner_clear)

BORROWED Candidate *tuner_add(Tuner *tuner, const char *label, TAKE GArray *choices);
/* How many candidates to add before measuring. 0 once the time is up or the user has interrupted.
 */
unsigned tuner_room(const Tuner *tuner);
/* Measures the candidates from this position on. */
void tuner_measure(Tuner *tuner, guint first);
/* Makes `best` the fastest candidate that passes `verify`, or else the original. Gives the commands
 * that lead to it from the start in `trial`. */
bool tuner_settle(Tuner *tuner, Trial *trial, GError **error);

/* The candidates that have a time, fastest first. */
GPtrArray *tuner_ranking(const Tuner *tuner, bool with_repeats);
double tuner_speedup(const Tuner *tuner, const Candidate *candidate);
/* Its time, speed-up and label, in columns. */
char *candidate_row(const Tuner *tuner, const Candidate *candidate);

/* tune_model.c: climbs from the model's choices, at the cursor's node. `rival` is a list of
 * commands that competes with them, or NULL. */
bool tune_by_model(Tuner *tuner, const GPtrArray *rival, GError **error);

/* tune_sweep.c: commands in which numbers are choices, as in `tile {16,32} {64..512}`. */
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
