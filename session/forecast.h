/* What the cost model says of a session's trees, at the sizes that `auto` would plan for. */
#pragma once

#include "search/cost/cost.h"
#include "session/session.h"

/* `given` may be NULL. */
GArray *forecast_sizes(const Session *session, const GArray *given, GError **error);
/* The nests of the current tree, as NestCost; NULL if the model cannot say. */
GArray *forecast_nests(const Session *session);
/* "62% of the time, 18% of the peak, limited by memory" for what is at or below a node, or NULL. */
char *forecast_summary(const Session *session, const GArray *nests, size_t node);
/* The share of the machine's arithmetic that a nest uses. */
double forecast_peak_share(const Machine *machine, const NestCost *nest);
/* Gives the hints their gains, and puts the best first. */
void forecast_rank_hints(const Session *session, GArray *hints);
