/* Schedules that are chosen for the user, as ordinary commands added to a trial. */
#pragma once

#include "transforms/trial.h"

enum { MOST_ALTERNATIVES = 4 };

/* A decision that the model made, and what else it could have been. */
typedef struct {
    const char *name; /* Interned. A statement and a word, as in "S2 rows". */
    long value;
    long alternatives[MOST_ALTERNATIVES];
    unsigned count;
    double weight; /* The instances that it concerns. */
    bool is_plan;  /* Its alternatives are plans of other kinds, the best first. */
} Knob;

/* Makes the subtree at node `at` fast on the trial's machine, at these sizes.
 * `choices` overrules knobs, as Setting, and may be NULL. Gives the knobs that it came to. */
GArray *auto_by_model(Trial *trial, size_t at, const GArray *sizes, const GArray *choices);
/* Gives the subtree the order that isl's scheduler finds. With `tiles`, its permutable bands are
 * then tiled and its outermost parallel loops marked, also where isl finds no order. */
bool auto_by_isl(Trial *trial, size_t at, bool tiles, GError **error);
/* Whether a subtree has tiles, copies, buffers or vectors, which are the model's to add.
 */
bool auto_would_repeat(const Place *place);
