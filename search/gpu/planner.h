/* What the parts of `auto gpu` share. Each applies edits to a trial at a node, and gives a price.
 */
#pragma once

#include "codegen/generator.h"
#include "search/gpu/auto_gpu.h"
#include "search/gpu/shapes.h"
#include "search/gpu/work.h"

#include <math.h>

typedef struct {
    const GArray *sizes;
    DeviceKind device;
    const GArray *choices;
    GArray *knobs;
    GHashTable *generated; /* The hashes of the trees that are known to. */
    Generator *generator;
    bool is_minor; /* The kernel will share a launch with a far larger one, so it stays plain. */
} Planner;

typedef struct {
    double seconds, launches;
    double threads; /* In a group of its largest kernel. */
} Price;

static const Price REFUSED = {.seconds = INFINITY};

static inline double seconds_of(Price price)
{
    return fmax(price.seconds, price.launches * LAUNCH_SECONDS);
}

/* Every device for shaders has 32 KiB in practice. */
static inline double planner_shared_bytes(const Planner *planner)
{
    return planner->device == DEVICE_CUDA ? 160 << 10 : 32 << 10;
}

/* planner.c */

/* How many of the model's favourites to pass over in one choice, which becomes a Knob. */
unsigned rank_for(const Planner *planner, const Place *place, const char *what);
/* `word` may be NULL. */
bool do_gpu(Trial *trial, Cursor at, const char *word, const long *numbers, size_t count);
/* Only the code generator knows all that a technique needs. */
bool generates(const Planner *planner, const Trial *trial, GError **error);
/* Takes the attempt if it is cheaper. */
void keep_cheaper(Trial *best, Price *least, const Trial *attempt, Price price);
/* How many loops of the nest at a node are parallel, from its first on. */
unsigned parallel_count(const Trial *trial, size_t at);
unsigned loops_below(const Place *place);

/* mapping.c: one kernel over the first `count` loops, or with 0, of a single point. The loop
 * outside it runs `batch` times within one launch. */
Price plan_kernel(const Planner *planner, Trial *trial, size_t at, unsigned count, double batch);

/* auto_gpu.c */
Price plan_inside(const Planner *planner, Trial *trial, size_t at);
/* The same for a loop that stays on the host. */
Price plan_on_host(const Planner *planner, Trial *trial, size_t at);

/* blocking.c: plans for a loop that carries dependences. */
typedef Price HostPlan(const Planner *planner, Trial *trial, size_t at);
HostPlan plan_overlapped, plan_panels, plan_waves, plan_pivots;
/* Of the kernel under the mark of `gpu panels`. */
Price panels_price(const Planner *planner, const Trial *trial, const Place *mark);

/* reducing.c */
HostPlan plan_reduction;
