/* Locals as plain arrays. In `s = 0; s += ...; x[i][j] = s`, each copy of s belongs to one element
 * of x, which is its home. An array of x's shape can hold them all, and no dependence changes. */
#pragma once

#include "tree/program.h"

/* The program in which those of the named locals that have homes are scratch arrays. `locals` is a
 * list as at a tree's root. */
BORROWED const Program *program_with_homes(const Program *program, const char *locals);
