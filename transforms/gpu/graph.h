/* The dependences among the statements at a place, within one iteration of the loops outside it. */
#pragma once

#include "tree/program.h"

/* Some of a graph's statements, as the bits of their positions. */
typedef uint64_t Vertices;
enum { MOST_VERTICES = 64 };

typedef struct {
    const Program *program;
    Place *place;
    unsigned count;
    const Statement *statements[MOST_VERTICES];
    isl_set *instances[MOST_VERTICES];
    isl_map *edges[MOST_VERTICES][MOST_VERTICES]; /* NULL where there is none. */
} Graph;

/* NULL if there are too many statements. */
Graph *graph_new(const Program *program, const Place *place);
void graph_free(Graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_free)

static inline Vertices vertex(unsigned position)
{
    return UINT64_C(1) << position;
}

#define FOR_VERTICES(name, vertices)                      \
    for (unsigned name = 0; name < MOST_VERTICES; name++) \
        if ((vertices)&vertex(name))

/* The strongly connected components, of Vertices, in an order that keeps the dependences. With
 * `keeps_temporaries`, statements that pass a value through one are in the same component. */
GArray *graph_components(const Graph *graph, bool keeps_temporaries);
bool graph_leads(const Graph *graph, Vertices from, Vertices to);
/* A filter for these statements, over a subtree. */
Node *graph_filter(const Graph *graph, Vertices vertices, TAKE Node *child);
/* What the graph's subtree has for these statements, as it would be in the place of `outer`. */
Node *graph_part(const Graph *graph, const Place *outer, Vertices vertices);
/* Or the child of the only one. */
Node *filters_in_sequence(TAKE GPtrArray *filters);
/* The statement's write to one element, to an array of the program's own if it has such. */
BORROWED const Access *owned_element(const Statement *statement);
/* One subscript of an access that has an `index`, for any values of the iterators. */
isl_pw_aff *affine_subscript(const Access *access, unsigned position);

/* One iterator of each statement. */
typedef struct {
    unsigned iterators[MOST_VERTICES];
    bool is_reversed;
} Direction;

typedef enum { DIRECTION_PARALLEL, DIRECTION_FORWARD, DIRECTION_BACKWARD } DirectionKind;

/* Of Direction: those in which no dependence among the vertices moves, or goes back. */
GArray *graph_directions(const Graph *graph, Vertices vertices, DirectionKind kind);
Loop direction_loop(const Graph *graph, Vertices vertices, const Direction *direction);
/* The subtree without the loops that those outside leave only one value. */
Node *without_fixed_loops(const Place *place);
