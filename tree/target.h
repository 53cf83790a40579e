/* The names that users give to nodes and loops.
 *
 *   S, S.2        the first or the second leaf of a statement
 *   S:j, S.2:j    the loop of that name, or at that depth, around it
 *   @name, S:@name   a mark; the one around a statement. A hyphen may stand for a space
 *   S1,S2         the sequence or set in which two statements part
 *   j             a loop near the cursor
 *   /0/2, .., S:j/..   a path from the root, from the cursor or from one of the above */
#pragma once

#include "tree/place.h"

/* The place that `target` names from the cursor at `from`, with the loop in `member`. */
Place *target_find(const Place *from, const char *target, size_t *member, GError **error);
/* A target that names this node or loop from anywhere. It is a path from the root only if no
 * statement or mark leads there. */
char *target_name(const Place *place, size_t member);
/* The leaf that "S" or "S.2" names, or NULL. */
Place *target_leaf(const Node *tree, const char *statement);
/* The names of the loops on the way to the place, in it, and below it. */
GPtrArray *target_loops_near(const Place *place);

/* Names many places of one tree, without a search for each. */
typedef struct TargetNamer TargetNamer;
TargetNamer *target_namer_new(const Node *tree);
void target_namer_free(TargetNamer *namer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TargetNamer, target_namer_free)
char *target_namer_name(TargetNamer *namer, const Place *place, size_t member);
