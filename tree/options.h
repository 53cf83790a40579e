/* A band's loop types and isolated set as isl's AST options, and isl's own trees as nodes. */
#pragma once

#include "tree/node.h"

/* NULL if there are none. `isolated` stands in for the band's own set, and may be NULL. */
isl_union_set *band_options(const Node *band, TAKE isl_set *isolated);
/* Gives a draft with `depth` loops outside it exactly these options. */
bool draft_set_options(Node *band, unsigned depth, isl_union_set *options, GError **error);
/* For a tree that isl's scheduler made. */
Node *node_from_isl(TAKE isl_schedule *schedule);
