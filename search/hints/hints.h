/* Commands that are checked to work, offered after a refusal or on request. */
#pragma once

#include "transforms/trial.h"

typedef struct {
    char *purpose;
    GPtrArray *commands;
    State *state; /* After them. */
    double gain;  /* The predicted speed-up, or 0. */
} Hint;

GArray *hints_new(void);
/* Ways to get what the refused call was after. Without a witness, it has failed for want of
 * perfectly nested loops, or for a reason that no hint helps with. */
GArray *hints_after_refusal(const State *state, Cursor cursor, const Call *refused,
                            const Witness *witness, const Machine *machine);
/* What could be done for the loop at the cursor, or for the nests below it. */
GArray *hints_at(const State *state, Cursor cursor, const Machine *machine);
/* "a | b". */
char *hint_text(const Hint *hint);
