/* A search over many regions at once, measured in the whole program. Each build of it tries one
 * candidate for every region. */
#pragma once

#include "run/whole/application.h"
#include "search/tune/tune.h"

/* A region that is searched, or that keeps the text which the user's edits gave it. */
typedef struct {
    Experiment experiment;
    Tuner tuner; /* Its `best` is the result. It has no candidates if the region keeps a text. */
    GPtrArray *rival; /* The user's own commands, or NULL. */
    char *kept_text;
    double share; /* Of the program's time. */

    Climb *climb;
    bool is_outer;    /* It calls other regions that are searched. */
    bool was_dropped; /* It gained, but the whole program did not. */
} Prospect;

/* The caller sets the tuner's `machine`, `start`, `reassociates` and `sizes`, or else `kept_text`.
 */
Prospect *prospect_new(const Experiment *experiment);
void prospect_free(Prospect *prospect);
bool prospect_has_changed(const Prospect *prospect);
/* Generates the model's choice for each. Without a program to run, that is the result. */
void prospects_plan(const GPtrArray *prospects);

typedef struct {
    Application *application;
    const GPtrArray *prospects; /* Those of one file are in its order. */
    double budget;              /* Seconds; 0 tries only the model's first few choices. */

    double seconds_before, seconds_after; /* Of the whole program. */
    unsigned tried;
    bool was_stopped;
    bool prints_nothing;
    unsigned digits; /* To which the output agrees, if it is not the same. */
} Campaign;

/* Keeps only what is measured to gain, and leaves the output as it is. A first interruption ends
 * the search and a second the checks. */
bool campaign_run(Campaign *campaign, GError **error);
