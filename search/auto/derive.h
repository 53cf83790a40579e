/* isl's scheduler, and the commands that lead to what it finds. */
#pragma once

#include "transforms/trial.h"

/* All dependences within one run of the subtree. */
isl_union_map *dependences_below(const Program *program, const Place *place);
/* A subtree to put at the place, or NULL. With `deepest`, its first band is as deep as a permutable
 * one can be and close to the original loops. Otherwise isl seeks locality and parallelism. */
Node *scheduler_propose(const Program *program, const Place *place, bool deepest);

/* Gives the subtree at node `at` the order of `goal`. False, with nothing changed, if the result is
 * not legal. */
bool derive_edits(Trial *trial, size_t at, const Node *goal);
