/* The order that a tree gives to instances. */
#pragma once

#include "tree/place.h"

/* From a strand's instances to the loop values and child positions between `top` and its leaf. */
isl_map *strand_time(const Strand *strand, const Place *top);
/* The same for several strands, padded with zeros to one length. */
isl_union_map *strands_schedule(const GArray *strands, const Place *top);

/* From each statement to a GPtrArray of its strands. */
GHashTable *strands_by_statement(const GArray *strands);

typedef enum { RUNS_BEFORE, RUNS_AFTER, RUNS_UNORDERED } Sequencing;

/* How two strands are ordered when the loops around both have the same values. */
Sequencing strands_sequencing(const Strand *first, const Strand *second);
/* The pairs in which the instance of the first runs strictly before that of the second, and the
 * pairs that the tree leaves unordered. NULL if a strand has no instances. */
isl_map *strands_before(const Strand *first, const Strand *second);
isl_map *strands_tied(const Strand *first, const Strand *second);

/* The parameter values for which every context node of the tree is true. */
isl_set *tree_facts(const Node *tree);
/* Whether the trees run the same instances in the same order. If not, `reason` says how they
 * differ. */
bool trees_equal(const Node *first, const Node *second, char **reason);
