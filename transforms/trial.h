/* Commands tried one after another on a copy of a state. Hints and `auto` are made of these, so
 * what they offer has been applied and judged. */
#pragma once

#include "transforms/nest.h"
#include "transforms/state.h"

typedef struct {
    State *state;
    GPtrArray *commands; /* Each with its target, so that it can be replayed. */
    GPtrArray *states;   /* After each command. */
    const Machine *machine;
} Trial;

Trial trial_new(const State *state, const Machine *machine);
Trial trial_copy(const Trial *trial);
void trial_clear(Trial *trial);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)
/* Makes `trial` what `other` is. */
void trial_adopt(Trial *trial, const Trial *other);

/* Applies a command at a cursor. False, with nothing changed, if it fails or is refused. */
bool trial_do(Trial *trial, Cursor cursor, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The same, but forced if it would be refused. */
bool trial_force(Trial *trial, Cursor cursor, const char *format, ...) G_GNUC_PRINTF(3, 4);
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
/* The name of that loop, as a word of a command. */
char *trial_loop_word(const Trial *trial, Cursor cursor, size_t steps);
size_t trial_nest_length(const Trial *trial, Cursor cursor);
/* Bit k is set if the loop k steps inside the cursor's is parallel, or can be tiled with those
 * before. */
LoopFacts trial_facts(const Trial *trial, Cursor cursor, size_t count);

/* Skews and shifts `count` loops until no dependence goes backwards in any of them. The state may
 * be illegal before. */
bool trial_align(Trial *trial, Cursor cursor, size_t count);
/* Distributes the loop over as many runs of the sequence below it as the dependences allow, and
 * reorders the sequence first if that helps. */
bool trial_distribute(Trial *trial, Cursor cursor);

/* The command as a script has it: with `at` and a target for the cursor. */
char *command_at(const Node *tree, Cursor cursor, const char *command);
