/* The cost model: how long a tree takes on a machine at given sizes, and why. */
#pragma once

#include "search/cost/rates.h"
#include "search/cost/survey.h"

/* What time is spent on. */
typedef enum {
    LIMIT_ARITHMETIC,
    LIMIT_LATENCY,
    LIMIT_L1, /* Loads and stores, even where they hit. */
    LIMIT_L2,
    LIMIT_L3,
    LIMIT_MEMORY,
    LIMIT_LOOPS,   /* Starting loops, branches, allocation and run-time tests. */
    LIMIT_THREADS, /* Starting them, and waiting for the slowest. */
    LIMITS,
} Limit;

/* One word, for JSON. */
const char *limit_name(Limit limit);
/* As in "limited by ...". */
const char *limit_phrase(Limit limit);

/* The cost of some statements. */
typedef struct {
    size_t node;         /* The band that starts their perfect nest, or else their leaf. */
    size_t leaf;         /* Of the busiest. */
    const char *subject; /* Its name. */
    double seconds, parts[LIMITS];
    double flops, instances;
    double bytes[SOURCES];       /* What the caches fetch from each level. */
    unsigned lanes, value_bytes; /* Of the busiest. */
    double threads;              /* How many work at once, on average. */
} NestCost;

Limit nest_limit(const NestCost *nest);

/* A machine, sizes, and what is known of the trees that have been priced for them. */
typedef struct {
    Machine machine;
    const Rates *rates;
    bool is_wary; /* It does not count on compilers to find vectors in tiles and copies. */
    Surveyor surveyor;
    GHashTable *bodies; /* The cycles of the bodies of innermost loops, by a hash. */
} CostModel;

CostModel *cost_model_new(const Machine *machine, const GArray *sizes);
void cost_model_free(CostModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CostModel, cost_model_free)

/* The nests below a place, as NestCost in the order of the tree. */
GArray *cost_nests(CostModel *model, const Program *program, const Place *place);
/* The sum of those whose statements are at or below a node of the tree. */
NestCost cost_below(const GArray *nests, const Node *tree, size_t node);
/* The seconds of a whole tree. */
double cost_seconds(const Program *program, const Node *tree, const Machine *machine,
                    const GArray *sizes);
/* The operations a second that all threads can do on values of this size, and the bytes a second
 * that they can fetch. */
double peak_flops(const Machine *machine, unsigned value_bytes);
double peak_bandwidth(const Machine *machine, DataSource source);
