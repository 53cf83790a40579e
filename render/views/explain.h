/* The tree and its last edit, in words for someone who is learning. */
#pragma once

#include "render/document.h"
#include "tree/program.h"

/* Longer lines are hard to read. */
enum { PROSE_WIDTH = 80 };

/* What the node means, in plain words, on lines of at most `width` columns. */
void explain_node(Document *out, const Program *program, const Place *place, size_t member,
                  size_t width);
/* An edit as mathematics: the schedule and the distances of the statements below `changed`, which
 * is a place in the tree after it, in both trees. */
void explain_edit(Document *out, const Program *program, const Node *before, const Place *changed,
                  size_t width);
/* The value of the loop at `depth`, over the statement's iterators: "t + i". */
char *strand_value_text(const Program *program, const Strand *strand, unsigned depth);
/* "S[t, i]". */
char *generic_instance_text(const Program *program, const Tuple *tuple);
