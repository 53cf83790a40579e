/* Expansion: giving each iteration its own copy of a variable whose values never leave it. */
#pragma once

#include "tree/program.h"

/* The program with the arrays that the tree's root lists expanded. */
BORROWED const Program *program_for(const Program *program, const Node *tree);
/* Whether expanding the array changes anything. If not, the error says why. */
bool array_can_expand(const Program *program, const Array *array, GError **error);
