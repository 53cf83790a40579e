/* A tree as an outline that a person can read. */
#pragma once

#include "render/document.h"
#include "tree/analysis/verdict.h"

/* One line for each node, except that a filter shares the line of its band and leaves have none.
 * With `analysed`, parallel and tileable loops are computed from the dependences, if there are any;
 * otherwise the tree's own flags are shown. */
Document *outline(const Program *program, const Node *tree, const Verdict *verdict, bool analysed);
/* Only the lines whose first node is among these. */
Document *outline_part(const Program *program, const Node *tree, const Verdict *verdict,
                       bool analysed, Span nodes);
/* The constraints of a set over the loops outside `place`, with the loops' names. */
char *condition_text(const Place *place, isl_set *set);
/* What is special about a loop, such as "omp" or "unroll", or "" if nothing is. */
char *loop_traits(const Loop *loop);
/* Whether a statement is under a condition that its domain does not express. */
bool runs_conditionally(const Program *program, const Tuple *tuple);
/* NULL for the default type. */
const char *loop_type_name(enum isl_ast_loop_type type);

/* What a band allows: by the dependences if the program has any, and otherwise by its own flags. */
typedef struct {
    bool is_computed;  /* From the dependences. */
    uint64_t parallel; /* A bit for each loop. */
    unsigned tileable; /* How many loops from the first on can be tiled together. */
} BandFacts;

/* Without `analysed`, it claims nothing that would take the dependences. */
BandFacts band_facts(const Program *program, const Place *band, bool analysed);

static inline bool band_is_parallel(BandFacts facts, size_t member)
{
    return member < 64 && facts.parallel >> member & 1;
}
