/* Where the instances of each strand go in a plot, whatever the parameters are. */
#pragma once

#include "render/plot/plot.h"

/* How to place the instances of one strand. */
typedef struct {
    Strand strand;
    unsigned statement;
    GPtrArray *loops;                 /* Each loop's value over the iterators. */
    GPtrArray *accesses;              /* For each access, a GPtrArray of subscripts, or NULL. */
    int coordinates[MOST_LOOP_DEPTH]; /* The one that each loop gives, or -1. */
    long tile_size;                   /* The longest step of its tile loops. */
    uint64_t rounding, implied; /* The loops that round, and those that inner ones determine. */
    uint64_t parallel;          /* The loops that are or could be. */
    unsigned front_depth;       /* Of the loop whose runs are its fronts, or 0. */
} Placer;

/* One for each of the strands that has instances which do something. */
GArray *placers_of(const Program *program, const GArray *strands);
