/* The parts of the model of a processor. */
#pragma once

#include "search/cost/cost.h"

/* The streams that share an innermost loop, once short loops of a fixed length are written out. */
typedef struct {
    GArray *streams; /* Their positions, as guint. */
    unsigned depth;  /* One more than that loop's, or 0 if there is none. */
} Body;

/* core.c */

GArray *bodies_of(const Survey *survey);

typedef struct {
    double cycles[LIMITS]; /* On one thread, with all data in the first cache. */
    unsigned lanes;
} CoreCost;

CoreCost core_cost(const CostModel *model, const Program *program, const Survey *survey,
                   const Body *body);

/* traffic.c */

/* The caches, and then the two levels of the cache of page addresses. */
enum { CACHES = SOURCES + 2, LINE_BYTES = 64 };

typedef struct {
    double misses[CACHES];
    double streak; /* How many neighbouring lines it fetches one after another. */
} Traffic;

/* One for each footing. */
Traffic *traffic_of(const CostModel *model, const Survey *survey);
/* Whether the iterations of a stream's parallel loop differ, and go to whichever thread is free. */
bool stream_is_dealt(const Stream *stream);
