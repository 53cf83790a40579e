/* `explain`: nodes in plain words, and edits as mathematics. */
#pragma once

#include "render/facts.h"

/* What the node means, in plain words. */
void explain_node(Document *out, const Program *program, const Place *place, size_t member);
/* An edit as mathematics: the schedule and the distances before and after. */
void explain_edit(Document *out, const Program *program, const Place *before, const Place *after);
