/* The edits that lead to an order which isl's scheduler has found. */
#pragma once

#include "transforms/trial.h"

/* Gives the subtree at node `at` the order of `goal`. False, with nothing changed, if the result is
 * not legal. */
bool derive_edits(Trial *trial, size_t at, const Node *goal);
