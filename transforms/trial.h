/* Edits tried one after another on a copy of a state. Hints and `auto` are made of these, so
 * what they offer has been applied and judged. */
#pragma once

#include "transforms/nest.h"
#include "transforms/state.h"

typedef struct {
    Call *call;
    const char *target; /* Interned. */
    bool is_forced;
    const char *reason; /* Interned, or NULL. */
} TrialStep;

/* Makes isl fail after this many of its operations, of which some millions take a second; 0 ends
 * that. */
void limit_operations(isl_ctx *ctx, unsigned long operations);

/* What the trials of one search have in common. */
typedef struct {
    GHashTable *outcomes; /* Of the edits that have been tried. */
    double effort;        /* A measure of the work so far that does not depend on a clock. */
    double most;          /* Beyond that effort, every edit fails. */
    bool limits_edits;    /* An edit that takes isl very long fails. */
} Memo;

/* What work on a subtree counts for: more for each statement, and for deep ones. */
double effort_below(const Place *place);
Memo memo_new(double most);
void memo_clear(Memo *memo);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Memo, memo_clear)

typedef struct {
    State *state;
    /* These have one entry for each step. */
    GArray *steps;       /* Of TrialStep. */
    GPtrArray *commands; /* As a script has it, with its target. */
    GPtrArray *states;   /* After it. */
    const Machine *machine;
    Memo *memo;        /* May be NULL. */
    bool is_sketch;    /* Its edits are not judged. */
    bool reassociates; /* A search may change the order of sums. */
} Trial;

Trial trial_new(const State *state, const Machine *machine);
Trial trial_copy(const Trial *trial);
void trial_clear(Trial *trial);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)
/* Makes `trial` what `other` is. */
void trial_adopt(Trial *trial, const Trial *other);

/* Keeps only the first steps, and goes on from the state. */
void trial_rewind(Trial *trial, guint steps, const State *state);

/* Applies an edit at a cursor. False, with nothing changed, if it fails or is refused. */
bool trial_do(Trial *trial, Cursor cursor, TAKE Call *call);
/* The same, but forced if it would be refused. */
bool trial_force(Trial *trial, Cursor cursor, TAKE Call *call);
/* Applies the steps of another trial from `first` on, but for the one at `skipped`, at their
 * targets. Those that then change nothing are left out. False if one fails. */
bool trial_repeat(Trial *trial, const Trial *other, guint first, guint skipped);
/* Gives a reason to the last steps that have none. */
void trial_explain(Trial *trial, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Whether one of the steps from `first` on is this edit. */
bool trial_has(const Trial *trial, guint first, const Transform *transform);

static inline BORROWED const TrialStep *trial_step(const Trial *trial, guint position)
{
    return &g_array_index(trial->steps, TrialStep, position);
}

/* Runs the lines of a script from a cursor: edits, and `goto`. It stops at the first that fails. */
bool trial_replay(Trial *trial, Cursor cursor, const GPtrArray *lines, GError **error);
static inline bool trial_is_sound(const Trial *trial)
{
    return trial->state->verdict.kind != VERDICT_ILLEGAL;
}

Place *trial_place(const Trial *trial, size_t index);
BORROWED const Program *trial_program(const Trial *trial);
/* The loop that is `steps` inside the one at the cursor, in the same nest. */
Cursor trial_inner(const Trial *trial, Cursor cursor, size_t steps);
/* The name of that loop. */
const char *trial_loop_name(const Trial *trial, Cursor cursor, size_t steps);
size_t trial_nest_length(const Trial *trial, Cursor cursor);
/* Bit k is set if the loop k steps inside the cursor's is parallel, or can be tiled with those
 * before. */
LoopFacts trial_facts(const Trial *trial, Cursor cursor, size_t count);

/* Gives the children of the list at node `list` this order, of size_t, if they have another. */
bool trial_order(Trial *trial, size_t list, const GArray *order, bool may_force);
/* Distributes a loop so that a copy starts at each of these children, of size_t. */
Call *distribution_at(const GArray *cuts, size_t children);

/* Skews and shifts `count` loops until no dependence goes backwards in any of them. The state may
 * be illegal before. */
bool trial_align(Trial *trial, Cursor cursor, size_t count);
/* Distributes the loop over as many runs of the sequence below it as the dependences allow, and
 * reorders the sequence first if that helps. */
bool trial_distribute(Trial *trial, Cursor cursor);

/* The command as a script has it: with `at` and a target for the cursor. */
char *command_at(const Node *tree, Cursor cursor, const char *command);
