/* What `auto` and `tune` share with `auto all` and `tune all`. */
#pragma once

#include "search/tune/tune.h"
#include "session/project/project.h"

/* The last revision that has none of the edits that the model makes itself. */
BORROWED Revision *untuned_revision(const Work *work);
/* The commands after `start` that lead to the work's current revision. */
GPtrArray *commands_since(const Work *work, const Revision *start);
/* Makes the trial's commands revisions of the session's work after `start`. */
void commit_trial(Session *session, Revision *start, const Trial *trial, Reply *reply);
/* `tune` on the session's work, with made-up inputs. Gives the speed-up, or 0 after a failure. */
double tune_work(Session *session, double budget, bool reassociates, Reply *reply, GError **error);

typedef struct {
    double budget; /* Seconds; 0 for `auto all`. */
    bool reassociates;
    const Work *only; /* Or NULL for all that matter. */
} WholeRequest;

bool improve_program(Session *session, const WholeRequest *request, Reply *reply, GError **error);
