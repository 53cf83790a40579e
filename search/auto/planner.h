/* The search, and the recipes that give it candidates. Each recipe looks at a nest's profile and,
 * if it suits, adds edits. One that returns false has changed nothing. */
#pragma once

#include "search/auto/auto.h"
#include "search/auto/opening.h"
#include "search/auto/profile.h"
#include "search/cost/cost.h"

/* How many results must be under way at once to hide their latency. */
enum { CHAINS = 8 };

typedef struct {
    Trial *trial;
    const Machine *machine;
    const GArray *sizes, *choices;
    GArray *knobs;
    CostModel *model;
    GHashTable *proposals; /* What isl's scheduler has found, by place. */
    double seconds;        /* Of all that is to be improved, as it was. */
    double patience;       /* The effort after which it stops looking for rivals to a plan. */
    bool prices_whole;     /* Plans are priced within the whole tree. */
} Planner;

/* What the recipes outside a subtree have settled. */
typedef struct {
    bool is_threaded;
    bool had_threads; /* They were taken away for planning, and are wanted back. */
    bool is_blocked;  /* It is a tile, or a part of a block. */
    bool is_split;    /* Its nests were just taken apart. */
    bool is_fused;    /* They were just joined. */
    bool is_trimmed;  /* Its last columns have a nest of their own, or it is that. */
    long block;       /* Its loops start at multiples of this, or 0. */
} Around;

typedef bool Recipe(Planner *planner, const Profile *profile, Around around);

/* search.c */

typedef struct {
    NestCost own; /* Of a subtree. */
    double all;   /* The seconds of that and of whatever else was priced with it. */
} Price;

Price planner_price(const Planner *planner, size_t at);
bool planner_is_tired(const Planner *planner);
/* Follows the best of the sources, which end with NULL. False if none beats the nest as it is. */
bool planner_choose(Planner *planner, Recipe *const *sources, const Profile *profile,
                    Around around);
void improve_children(Planner *planner, size_t at, Around around);
void improve(Planner *planner, size_t at, Around around);
/* Leaves the named loop as it is, and improves what is inside it. */
void improve_inside(Planner *planner, size_t at, const char *loop, Around around);

/* steps.c */
/* Knobs: each gives what the search has chosen, or else what the model prefers. */
bool planner_switch(Planner *planner, const Profile *profile, const char *word, bool preferred);
/* One for the whole tree, which is tried before all others. */
bool planner_first_switch(Planner *planner, const char *word, bool preferred);
/* Which of `count` plans to follow, from the best on. */
unsigned planner_plan(Planner *planner, const Profile *profile, unsigned count);
/* A multiple of `unit`. */
long planner_size(Planner *planner, const Profile *profile, const char *word, double preferred,
                  long unit);
Profile planner_profile(const Planner *planner, size_t at);
/* The first loop of that name from node `at` down. */
Cursor planner_loop(const Planner *planner, size_t at, const char *name);
/* The node below one filter of a list. */
size_t planner_part(const Planner *planner, size_t list, size_t position);
/* Applies an edit at that loop. */
bool planner_do(Planner *planner, size_t at, const char *loop, TAKE Call *call);
/* The greatest value of a loop, over the parameters. */
Expr *planner_last_value(const Planner *planner, Cursor cursor);
/* The name of the loop that is `steps` inside the one that the last command left the cursor on. */
const char *planner_made(const Planner *planner, size_t steps);
/* Puts the profile's loops at these positions in this order. */
bool planner_reorder(Planner *planner, const Profile *profile, const unsigned *order,
                     unsigned count);
/* Tiles the loops from `first` on. */
bool planner_tile(Planner *planner, const Profile *profile, unsigned first, const long *sizes,
                  unsigned count);
/* Tiles one loop and makes its tile loop the first of the nest. Gives its name, or NULL. */
const char *planner_strip(Planner *planner, const Profile *profile, unsigned loop, long size);
bool planner_pack(Planner *planner, const Profile *profile, const AccessGroup *reference,
                  const char *loop);
/* Applies `parallel` or `vectorize`, with the order of sums freed if that is allowed and needed. */
bool planner_concurrent(Planner *planner, Cursor cursor, TAKE Call *call);
/* The parallel loops at or below a place, as Cursor. */
GArray *threaded_loops(const Place *place);
bool planner_drop_threads(Planner *planner, size_t at);
/* Gives threads to the statements that have lost those of their source. False if some cannot. */
bool planner_restore_threads(Planner *planner, size_t at);
bool planner_wants_threads(Planner *planner, const Profile *profile, Around around);
/* A multiple of `unit`, up to about `most`, that gives each thread as much of the extent. */
double even_share(double extent, double most, long unit, unsigned threads);
static inline long planner_lanes(const Planner *planner, const Profile *profile)
{
    return MAX(planner->machine->vector_bytes / profile->element_bytes, 1);
}

/* distribution.c */
/* Takes the nests in an imperfect one apart, and improves them. */
bool distribute_nest(Planner *planner, const Profile *profile, Around around);
/* Runs the busiest statement, with what it needs, before the others: in strips, if that is much. */
bool separate_busiest(Planner *planner, const Profile *profile, Around around);
/* Gives the last iteration, which also has to keep the values of temporaries, a nest of its own. */
bool peel_outlets(Planner *planner, const Profile *profile, Around around);

/* Gives what keeps the outermost loop from being parallel a nest of its own. */
bool split_off_serial(Planner *planner, const Profile *profile, Around around);

/* outer.c */

/* Gives each thread a share of an independent loop, outside the loops that are not. */
bool share_outermost(Planner *planner, const Profile *profile, Around around);
bool delay_updates(Planner *planner, const Profile *profile, Around around);

/* special.c */

/* Makes the version before the plan, where it changes what is best. Gives NULL if it has not, and
 * otherwise sizes at which the general version runs, or none. */
GArray *specialise_first(Planner *planner, size_t at);
void specialise(Planner *planner, size_t at);

/* normal.c */
void normalise(Planner *planner, size_t at);

/* beam.c: order, vectors, copies, tiles and threads for the loops that a whole nest shares. */
bool search_layouts(Planner *planner, const Profile *profile, Around around);

/* lanes.c: adds buffers inside the named vector loop. */
void pack_lanes(Planner *planner, size_t at, const char *vector);

/* tangle.c, for nests that are imperfect or not permutable. */

/* Skews the nest until it is permutable, and then blocks it. */
bool untangle(Planner *planner, const Profile *profile, Around around);
/* Tiles a band of two loops that has more inside it. */
bool tile_outer_band(Planner *planner, const Profile *profile, Around around);
/* Leaves the outermost loop where it is, and improves what is inside it. */
bool descend(Planner *planner, const Profile *profile, Around around);

/* prune.c, for the steps after those of `start`. */

void prune(Planner *planner, const Trial *start, size_t at);
/* Gives the last steps that have no reason the usual one for their edit. */
void explain_plainly(Trial *trial);
/* Adds the predicted gains to the reasons. */
void explain_steps(const Planner *planner, const Trial *start);

/* table.c: tiles the two outer loops of a table whose entries each combine many earlier ones. */
bool tile_table(Planner *planner, const Profile *profile, Around around);

/* contraction.c: register tiles for a nest that accumulates, and reuses all that it touches. */
bool tile_contraction(Planner *planner, const Profile *profile, Around around);

/* The same with other ways to divide it among many threads. */
bool share_panels(Planner *planner, const Profile *profile, Around around);
bool share_panel_rows(Planner *planner, const Profile *profile, Around around);

/* sweep.c */
/* Makes the loop that moves least through memory the innermost. True if that changed the order. */
bool order_by_strides(Planner *planner, const Profile *profile);
/* Threads, tiles, jamming and vectors for a permutable nest. */
void tune_sweep(Planner *planner, const Profile *profile, Around around);

/* Both of those. */
bool sweep_permutable(Planner *planner, const Profile *profile, Around around);

/* blocks.c, for permutable nests. */

/* Blocks for a solver, or else cuts at pivots. */
bool block_permutable(Planner *planner, const Profile *profile, Around around);
/* Cuts the loop that a solver accumulates over into blocks, and each block's update from its panel.
 */
bool block_solver(Planner *planner, const Profile *profile, Around around);
/* Tiles a stencil in time and space. */
bool block_time(Planner *planner, const Profile *profile, const Profile *unskewed, Around around);
/* Tiles it in diamonds, for threads. */
bool block_diamonds(Planner *planner, const Profile *profile, Around around);
/* Runs the tiles of the first loops front by front. The tile loops are at the profile's band. */
void run_in_fronts(Planner *planner, const Profile *profile, const long *sizes, unsigned count);

/* fusion.c: improves the nests of a sequence, apart or fused. */
void improve_sequence(Planner *planner, size_t at, Around around);
