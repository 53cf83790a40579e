/* The loops around a statement at given sizes, in numbers: how often each one runs, and which way
 * it moves through the statement's instances. These are estimates, made without generating code and
 * without integer programming. Nothing that decides legality may rest on them. */
#pragma once

#include "tree/program.h"

enum { MOST_LEVELS = 20, MOST_ITERATORS = 10, MOST_TRIP_BINS = 12 };

/* What stands for the iterations of a loop without a bound. */
enum { UNBOUNDED_TRIPS = 16 };

typedef struct {
    double trips, share; /* That share of a loop's runs has about this many iterations. */
} TripBin;

typedef struct {
    double runs, trips; /* How often the loop starts, and its mean number of iterations. */
    TripBin bins[MOST_TRIP_BINS];
    unsigned bin_count;
    double step[MOST_ITERATORS]; /* What one iteration adds to each iterator. */
    double most;                 /* A bound on its iterations that holds at all sizes, or 0. */
    double ends[2];              /* Its values at the first and the last instance. */
    unsigned bounds;             /* How many it has. */
    uint32_t bounded_by;         /* The loops outside it that its bounds mention. */
    bool is_tile;
    bool needs_sizes; /* Some of its bounds are not known before the program runs. */
} Level;

/* One convex part of a statement's instances. */
typedef struct {
    double instances;
    unsigned rank;
    long first[MOST_ITERATORS], centre[MOST_ITERATORS], last[MOST_ITERATORS];
    double spans[MOST_ITERATORS];  /* How many values each iterator has, around the centre. */
    double origin[MOST_ITERATORS]; /* Where all loops have the value 0. */
    /* The tree's loops, and then those that run through instances which it leaves tied. */
    unsigned depth;
    Level levels[MOST_LEVELS];
} Geometry;

/* One Geometry for each part of the strand that has instances at these sizes. A strand that is
 * deeper than the limits above has none. */
GArray *strand_geometry(const Strand *strand, const GArray *sizes, const Program *program);
/* Strands with the same key have the same geometry. */
uint64_t geometry_key(const Strand *strand);
/* The number of points in a set. */
double instances_in(isl_set *instances, const GArray *sizes);
/* The instances below a place. */
double instances_below(const Place *place, const GArray *sizes);

/* The mean number of rounds in which a loop runs, if `width` iterations fit in one. */
double level_rounds(const Level *level, double width);
/* The share of a loop's iterations that are in full rounds. */
double level_full_share(const Level *level, double width);
