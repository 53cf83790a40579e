/* What `tune` found, as tables and as JSON. */
#pragma once

#include "search/tune/tune.h"
#include "session/command.h"

/* `sweep` is NULL for a search around the model. */
void tune_report(const Tuner *tuner, const Sweep *sweep, Reply *reply);
/* "12.3 ms, 4.56× at n=1000". */
char *tune_summary(const Tuner *tuner);
json_t *json_candidates(const Tuner *tuner);
