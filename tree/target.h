/* The names that users give to nodes and loops: paths, statements, loops and marks. */
#pragma once

#include "tree/place.h"

/* The place that `target` names from the cursor at `from`, with the loop in `member`. */
Place *target_find(const Place *from, const char *target, size_t *member, GError **error);
/* A target that names this node or loop from anywhere, by statement where it can. */
char *target_name(const Place *place, size_t member);
/* The first leaf of the statement with this name, or NULL. */
Place *target_leaf(const Node *tree, const char *statement);
/* The names of the loops on the way to the place, in it, and below it. */
GPtrArray *target_loops_near(const Place *place);
