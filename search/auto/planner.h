/* The model: recipes that each look at a nest's profile and, if it suits them, add commands. A
 * recipe that returns false has changed nothing. */
#pragma once

#include "search/auto/auto.h"
#include "search/auto/profile.h"

/* How many results must be under way at once to hide their latency. */
enum { CHAINS = 8 };

typedef struct {
    Trial *trial;
    const Machine *machine;
    const GArray *sizes, *choices;
    GArray *knobs;
    double weight; /* The instances of the whole program. */
} Planner;

/* What the recipes outside a subtree have settled. */
typedef struct {
    bool is_threaded;
    bool is_blocked; /* It is a tile, or a part of a block. */
    bool is_split;   /* Its nests were just taken apart. */
    bool is_trimmed; /* Its last columns have a nest of their own, or it is that. */
    long block;      /* Its loops start at multiples of this, or 0. */
} Around;

/* model.c */
void improve(Planner *planner, size_t at, Around around);
/* Leaves the named loop as it is, and improves what is inside it. */
void improve_inside(Planner *planner, size_t at, const char *loop, Around around);

/* steps.c */
/* Knobs: each gives what the search has chosen, or else what the model prefers. */
bool planner_switch(Planner *planner, const Profile *profile, const char *word, bool preferred);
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
/* The greatest value of one of the shared loops, over the parameters. */
Expr *planner_last_value(const Planner *planner, const Profile *profile, unsigned loop);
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
/* Gives the last iteration, which also has to keep the values of temporaries, a nest of its own. */
bool peel_outlets(Planner *planner, const Profile *profile, Around around);

/* temporaries.c: expands the scalars, and the arrays whose reuse keeps a loop from being parallel.
 */
void expand_temporaries(Planner *planner, size_t at);

/* table.c: tiles the two outer loops of a table whose entries each combine many earlier ones. */
bool tile_table(Planner *planner, const Profile *profile, Around around);

/* contraction.c: register tiles for a nest that accumulates, and reuses all that it touches. */
bool tile_contraction(Planner *planner, const Profile *profile, Around around);

/* sweep.c */
/* Makes the loop that moves least through memory the innermost. True if that changed the order. */
bool order_by_strides(Planner *planner, const Profile *profile);
/* Threads, tiles, jamming and vectors for a permutable nest. */
void tune_sweep(Planner *planner, const Profile *profile, Around around);

/* blocks.c, for permutable nests. */
/* Cuts the loop that a solver accumulates over into blocks, and each block's update from its panel.
 */
bool block_solver(Planner *planner, const Profile *profile, Around around);
/* Tiles a stencil in time and space. */
bool block_time(Planner *planner, const Profile *profile, const Profile *unskewed, Around around);
/* Runs the tiles of the first loops front by front. The tile loops are at the profile's band. */
void run_in_fronts(Planner *planner, const Profile *profile, const long *sizes, unsigned count);
/* Cuts loops at the one iteration that the others depend on. */
bool cut_at_pivots(Planner *planner, const Profile *profile, Around around);

/* fusion.c: fuses the neighbours in a list that stream through the same large array. */
void fuse_neighbours(Planner *planner, size_t at);
