/* The one way to run isl's scheduler. */
#pragma once

#include "tree/analysis/dependence.h"

typedef enum {
    SCHEDULE_AS_STATED,  /* isl's own defaults, without a limit. */
    SCHEDULE_LOCALITY,   /* Short distances and parallel loops. */
    SCHEDULE_DEEP_BAND,  /* A first band that is as deep as a permutable one can be. */
    SCHEDULE_FOR_DEVICE, /* Every band that can starts with parallel loops. */
} ScheduleAim;

/* The whole tree that isl finds, or NULL with the error left in the context. */
Node *scheduler_solve(TAKE isl_schedule_constraints *constraints, ScheduleAim aim);
/* A subtree to put at the place that keeps its dependences, or NULL if isl finds none in time. */
Node *scheduler_propose(const Program *program, const Place *place, ScheduleAim aim);
