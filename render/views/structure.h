/* A tree as JSON, for programs. docs/protocol.md has the fields. */
#pragma once

#include "tree/program.h"

#include <jansson.h>

/* The node with all that is below it. Parallel loops are computed from the dependences. */
json_t *subtree_json(const Program *program, const Place *place);
/* The same without `children`. */
json_t *node_json(const Program *program, const Place *place);
/* Any bytes as a JSON string; NULL gives null. */
json_t *json_of_text(const char *text);
