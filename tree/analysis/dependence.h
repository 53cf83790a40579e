/* Dependences: the pairs of instances that touch one element, at least one of them writing, in the
 * program's original order. They are computed for a pair of statements when first asked for. */
#pragma once

#include "tree/program.h"

typedef enum {
    DEPENDENCE_FLOW,
    DEPENDENCE_ANTI,
    DEPENDENCE_OUTPUT,
    DEPENDENCE_GIVEN
} DependenceKind;

const char *dependence_kind_name(DependenceKind kind);

typedef struct {
    DependenceKind kind;
    const Access *source, *sink; /* NULL for a dependence that the input states. */
    isl_map *relation;
} Dependence;

/* All dependences from one statement to another. */
typedef struct {
    const Statement *source, *sink;
    isl_map *all;
    isl_map *order; /* The pairs that originally run in this order. */
    isl_map *tied;  /* Those of them that only isl's habit of counting upwards orders, or NULL. */
    isl_map *threaded; /* Those that the source itself may run on two threads, or NULL. */
} Pair;

/* NULL if there are none. */
BORROWED const Pair *program_pair(const Program *program, const Statement *source,
                                  const Statement *sink);
/* The same dependences, one for each two accesses. */
GArray *pair_dependences(const Program *program, const Pair *pair);
/* The strands of a statement in the original tree. */
BORROWED const GArray *original_strands(const Program *program, const Tuple *statement);

/* The dependences between two strands of a tree. `lifted` relates [loop values, instance] of the
 * source to the same of the sink. */
typedef struct {
    const Strand *source, *sink;
    const Pair *pair;
    isl_map *lifted;
} Link;

typedef struct {
    bool (*wanted)(const Strand *source, const Strand *sink, void *data); /* May be NULL. */
    bool (*visit)(const Link *link, void *data);                          /* False stops. */
    void *data;
} LinkVisitor;

/* Visits the links among the strands in which the first `shared` loops have equal values. */
void links_visit(const Program *program, const GArray *strands, unsigned shared,
                 const LinkVisitor *visitor);
/* The pairs of instances in a part of `lifted`. */
isl_map *link_instances(const Link *link, TAKE isl_map *part);
/* The differences, sink less source, in `count` loops from depth `first`, over a part of `lifted`.
 */
isl_set *link_distances(TAKE isl_map *part, unsigned first, unsigned count);

/* The dependences without those that follow from others: from each write to the reads of its value,
 * and from each access to the next write. As Nearest, in order. */
typedef struct {
    DependenceKind kind;
    const Array *array;
    const Statement *source, *sink;
    isl_map *relation;
} Nearest;

/* Among the statements that are keys of the table. */
GArray *nearest_dependences(const Program *program, GHashTable *statements);
/* Gives `check` the names of each pair of instances at these parameter values, until it fails. */
typedef bool PairCheck(const char *source, const char *sink, void *data, GError **error);
bool nearest_check_pairs(const Nearest *dependence, const GArray *parameters, PairCheck *check,
                         void *data, GError **error);
/* The flow of values in one array among all statements, and the reads that may see none of them. */
isl_union_map *array_flow(const Program *program, const Array *array, isl_union_map **exposed);
/* The original order of the statements that touch the array. */
isl_union_map *array_schedule(const Program *program, const Array *array);
