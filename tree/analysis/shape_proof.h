/* A quick proof that an edit of perfectly nested loops keeps every dependence.
 *
 * It forgets the statements' names and domains, so that all accesses of one shape under loops of
 * one shape are tested once, and it needs no dependence analysis. Where it fails, nothing follows.
 */
#pragma once

#include "tree/program.h"

/* `old` is in a tree that keeps the dependences, and `new` in one that differs only from there
 * down. True if all instances that may conflict are certain to keep their order, and not to race.
 */
bool shapes_keep_order(const Program *program, const Place *old, const Place *new);
