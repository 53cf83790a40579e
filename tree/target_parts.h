/* What finding a target and making one share, so that each name leads back to its place. */
#pragma once

#include "tree/place.h"

bool target_is_path(const char *target);
/* The statement of that name among those that reach the place, or NULL. */
BORROWED const Tuple *target_statement(const Place *place, const char *name);
/* The places of a statement's leaves, in order. */
GPtrArray *target_leaves(const Node *tree, const char *statement);
/* The loop "j", or the mark "@name", around the first of those leaves that is in one. */
Place *target_around(const GPtrArray *leaves, const char *statement, const char *name,
                     size_t *member);
/* A mark's name as one word: "pack-b" for "pack b". */
char *target_mark_word(const char *mark);
bool target_is_mark(const Node *node, const char *name);
