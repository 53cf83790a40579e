/* Expansion: giving each iteration its own copy of a variable whose values never leave it. */
#pragma once

#include "tree/program.h"

/* The program with the arrays that the tree's root lists expanded, and with its snapshots. */
BORROWED const Program *program_for(const Program *program, const Node *tree);
/* The most loops whose iterations can each have their own copy of the array; 0 if it has none. */
unsigned array_private_depth(const Program *program, const Array *array);
/* Whether expanding the array changes anything. If not, the error says why. */
bool array_can_expand(const Program *program, const Array *array, GError **error);

/* Whether it accumulates in what is read after the program. In a copy, that has to keep its order.
 */
static inline bool adds_to_result(const Access *access)
{
    return access->combiner && access->array->is_live;
}
