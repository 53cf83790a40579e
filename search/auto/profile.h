/* What the model knows of a nest: the loops around its busiest statement, and how they move through
 * memory at the given sizes. */
#pragma once

#include "search/cost/survey.h"
#include "transforms/trial.h"
#include "tree/analysis/locality.h"

enum { MOST_NEST = 10, MOST_RANK = 10, MOST_SMALL_BODY = 12 };

/* The accesses to one array that differ only by constants. */
typedef struct {
    const Array *array;
    unsigned number;                  /* Of the first among the array's accesses, from 1. */
    long steps[MOST_NEST][MOST_RANK]; /* What one step of a loop adds to each subscript. */
    unsigned accesses;
    bool is_known, reads, writes;
} AccessGroup;

typedef struct {
    size_t at;           /* The band. */
    const char *subject; /* The busiest statement. */
    /* The loops around it from the band on. The first `shared` are around all that is below the
     * band, and those after the first `wide` are always so short that they count as its body. */
    unsigned count, shared, wide;
    const char *names[MOST_NEST];
    double extents[MOST_NEST]; /* How many values a loop takes in one run of the nest, */
    double lengths[MOST_NEST]; /* and the most that it takes in one run of itself. */
    uint64_t ragged;           /* The loops whose bounds are tied to those of others. */
    LoopFacts facts;           /* Of the shared loops. */
    double work, weight;       /* Instances in one run of the nest, and in all runs. */
    GArray *references;        /* Of the busy statements, without their temporaries. */
    unsigned strands, element_bytes;
    double size; /* The operations and accesses of one instance of each statement. */
    bool has_sums;

    bool has_temporaries; /* Values go from one statement of the body to another. */
    bool has_lanes;       /* The busy statements can run in vectors. */
    bool has_some_lanes;  /* Any statement can. */

    bool has_flops;
    bool is_border;            /* They are copies that `peel` has made. */
    bool has_guesses;          /* Some of their addresses are not known. */
    bool divides, has_factors; /* Factors are scalars from outside, such as alpha. */
    bool has_branches;         /* They touch some elements only if the data say so. */
    bool has_outlets; /* Some of their instances also keep the last value of a temporary. */
} Profile;

/* `count` is 0 if there is nothing to say. */
Profile profile_of(const Trial *trial, size_t at, Surveyor *surveyor);
void profile_clear(Profile *profile);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Profile, profile_clear)

StepKind group_step(const AccessGroup *reference, unsigned loop);
bool profile_any_step(const Profile *profile, unsigned loop, StepKind kind);
/* The bytes in a box around what it touches while each loop takes that many values. */
double group_bytes(const AccessGroup *reference, const Profile *profile, const double *extents);
double profile_bytes(const Profile *profile, const double *extents);
/* Whether every element that the nest touches is touched many times. */
bool profile_has_reuse(const Profile *profile);
/* The first reference that the nest writes, if all those move alike, and otherwise NULL. */
BORROWED const AccessGroup *profile_target(const Profile *profile);

static inline bool has_bit(uint64_t bits, unsigned position)
{
    return bits >> position & 1;
}

/* Copies of a large body take long to compile, and those of computed addresses share nothing. */
static inline bool profile_suits_copies(const Profile *profile)
{
    return profile->strands <= MOST_SMALL_BODY && !profile->has_guesses;
}

static inline bool profile_is_perfect(const Profile *profile)
{
    return profile->shared >= profile->wide;
}

static inline bool profile_is_permutable(const Profile *profile)
{
    return profile_is_perfect(profile) && !(~profile->facts.forward & ((1U << profile->wide) - 1));
}
