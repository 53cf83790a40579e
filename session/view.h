/* The documents that show a session. */
#pragma once

#include "render/views/facts.h"
#include "session/session.h"

/* A state's code. Recent ones are remembered, so that going back generates nothing. */
Document *view_code(Session *session, const State *state, const CodeOptions *options, Extent extent,
                    GError **error);
/* With `analysed`, parallel and tileable loops are computed from the dependences. */
Document *view_outline(const State *state, bool analysed);
Document *view_outline_part(const State *state, bool analysed, Span nodes);
/* "matmul.c · 3 edits · legal", as one line. A second one goes on with the last measurement
 * on the way to this revision, if there is one. */
Document *view_status(const Session *session);
/* The node in the tree that the dependences are over. */
Place *view_place(const State *state, size_t node);
/* What `info` says of the node at a cursor. */
NodeReport view_facts(const Session *session, Cursor cursor);
void views_forget(Session *session);
