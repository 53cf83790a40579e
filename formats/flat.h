/* A flat schedule as a tree: constant dimensions become sequences, and the others bands. */
#pragma once

#include "formats/readers.h"

/* A flat schedule for one statement. */
typedef struct {
    isl_set *instances;
    isl_map *schedule;
} Scheduled;

GArray *schedules_new(void);
/* For an `entry` with the keys `domain` and `schedule`: its statement is named and new, */
bool flat_check_name(const Program *program, isl_set *instances, const Yaml *entry, GError **error);
/* and is added if the schedule has a time for every instance. */
bool flat_add_whole(GArray *schedules, const Program *program, isl_set *instances,
                    isl_map *schedule, const Yaml *entry, GError **error);

typedef struct {
    /* Statements that tie share their own loops. Otherwise they run one after the other. */
    bool fuse_ties;
    const GPtrArray *names; /* Of the dimensions, for loops that follow no iterator; or NULL. */
    isl_union_map *options; /* isl's for schedule maps, or NULL. */
} FlatStyle;

/* Finishes the program with the tree that a person would draw, and adds it to the list. */
bool flat_finish(GPtrArray *programs, TAKE Program *program, const GArray *schedules,
                 FlatStyle style, const Source *source, GError **error);

/* Where a loop comes from: its dimension, and the values of the constant ones before it. */
typedef struct {
    unsigned dimension;
    isl_multi_val *constants;
} LoopOrigin;

bool flat_check_options(isl_union_map *options, GError **error);
/* The tree with the loop types and isolated parts that the options ask for. `origins` leads from a
 * loop's value to its LoopOrigin. What a tree cannot say is added to `notices`. */
Node *flat_apply_options(const Node *tree, isl_union_map *options, GHashTable *origins,
                         GPtrArray *notices);
