/* Merges and hoists the guards of parts that were generated separately. Parts that share a context
 * spell a shared constraint the same way, so comparing expressions is enough. */
#pragma once

#include "codegen/code.h"

/* Puts neighbours under one test where they share constraints, or under `else` where they have
 * opposite ones. New tests belong to the node at `index`. */
GPtrArray *guards_merge(TAKE GPtrArray *body, const Node *node, size_t index);
/* Adds a loop or mark to `into`, outside of it those constraints on its whole body that do not
 * involve its counter. */
void guards_hoist(GPtrArray *into, TAKE Code *code);
