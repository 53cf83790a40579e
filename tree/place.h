/* A node together with the way to it from the root, and so with what reaches it.
 *
 * All that a place knows of a statement is computed on demand, for that statement alone. That keeps
 * the cost of an edit independent of the size of the tree around it. */
#pragma once

#include "tree/node.h"

typedef struct Place Place;
struct Place {
    Place *parent;
    Node *node;
    isl_ctx *ctx;
    size_t position; /* Among its parent's children. */
    size_t index;    /* In the pre-order of the whole tree. */
    unsigned depth;  /* The number of loops outside it. */
    uint64_t hash;   /* Of all that is above it and decides what reaches it. */
    GPtrArray *statements;
    GHashTable *instances, *values;
    GHashTable *shared; /* At the root: values that statements of one shape have in common. */
};

Place *place_root(const Node *root);
Place *place_child(const Place *place, size_t position);
Place *place_at(const Node *root, size_t index);
Place *place_descend(const Place *place, size_t index);
Place *place_ref(const Place *place);
void place_unref(Place *place);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Place, place_unref)
void place_move(Place **place, TAKE Place *target);

BORROWED Node *place_tree(const Place *place);
/* The same place in the tree that has `node` there. */
Place *place_replace(const Place *place, TAKE Node *node);
/* "/0/2/0". */
char *place_path(const Place *place);
/* The loop outside the place at this depth, with its band. */
BORROWED const Place *place_band_at(const Place *place, unsigned depth);
BORROWED const Loop *place_loop_at(const Place *place, unsigned depth);
/* The names of the loops outside the place, outermost first. */
GPtrArray *place_loop_names(const Place *place);

/* The statements that may reach the node, in order. */
BORROWED const GPtrArray *place_statements(const Place *place);
/* The instances of one that reach it, or NULL. */
BORROWED isl_set *place_instances(const Place *place, const Tuple *statement);
/* From those instances to the values of the loops outside the node, or NULL. */
BORROWED isl_map *place_values(const Place *place, const Tuple *statement);
/* A hash of all that decides those, apart from the statement's name. 0 if it cannot be told. */
uint64_t place_shape(const Place *place, const Tuple *statement);
/* The values, with any value for the loop at depth k if bit k of `skipped` is set. */
isl_map *place_values_without(const Place *place, const Tuple *statement, uint64_t skipped);
isl_union_set *place_all_instances(const Place *place);
isl_union_map *place_all_values(const Place *place);
/* The values that the loops outside the node take. */
isl_set *place_range(const Place *place);
/* The value of the loop at `depth` as a function of a statement that reaches the place. */
isl_pw_aff *place_loop_value(const Place *place, const Tuple *statement, unsigned depth);

/* The instances of one statement that end in one leaf. */
typedef struct {
    const Tuple *statement;
    Place *leaf;
} Strand;

GArray *strands_new(void);
/* Appends the strands below a place, in the order of the tree. */
void strands_collect(GArray *strands, const Place *place);
GArray *place_strands(const Place *place);
/* The deepest place that is above or equal to both, which are in one tree. */
BORROWED const Place *place_common(const Place *first, const Place *second);

/* Visits in pre-order the places whose subtrees have one of the features (any, if 0). Children are
 * skipped where `visit` returns false. */
void place_walk(const Place *place, unsigned features, bool (*visit)(const Place *, void *),
                void *data);

/* A position in a tree: a node's index in pre-order and, in a band, one of its loops. */
typedef struct {
    size_t node;
    size_t member;
} Cursor;
