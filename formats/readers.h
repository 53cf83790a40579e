/* One reader for each format. Each adds what it finds to a list of programs. */
#pragma once

#include "formats/formats.h"
#include "formats/yaml.h"

typedef bool Reader(const Reading *reading, const Source *source, GPtrArray *programs,
                    GError **error);

Reader read_tree, read_log, read_schedule_map, read_constraints, read_pet, read_cloog,
    read_openscop, read_jscop, read_c;

/* The tree in a YAML value whose root is a domain. */
Node *tree_from_yaml(isl_ctx *ctx, const Yaml *root, GError **error);
/* The keys `reads`, `writes`, `may-writes`, `dependences` and `bodies`. The statements must be
 * there. */
bool annotations_from_yaml(Program *program, const Yaml *root, GError **error);
extern const char *const ANNOTATION_KEYS[];

/* Finishes the program with the tree below its context, and adds it to the list. */
bool reader_finish(GPtrArray *programs, TAKE Program *program, TAKE Node *tree,
                   const Source *source, GError **error);

/* A flat schedule for one statement. */
typedef struct {
    isl_set *instances;
    isl_map *schedule;
} Scheduled;

GArray *schedules_new(void);
/* The tree that a person would draw. Statements that tie share their own loops if `fuse_ties`, and
 * otherwise run one after the other. `options` are isl's for schedule maps, or NULL. */
Node *tree_from_schedules(isl_ctx *ctx, const GArray *schedules, bool fuse_ties,
                          isl_union_map *options);
