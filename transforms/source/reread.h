/* Edits that have the front end read the region again. */
#pragma once

#include "transforms/edit.h"
#include "tree/environment.h"

/* Fails unless the program is a region of a source file. */
bool edit_needs_source(const Edit *edit, GError **error);
/* The requests that the program was read with, for the caller to add to. */
GArray *edit_requests(const Edit *edit);
/* Adds one request for each statement at the cursor. */
void requests_add_statements(GArray *requests, const Edit *edit, RequestKind kind);
/* Replaces the program, and carries the tree's edits over. The cursor stays with its statements. */
bool edit_reread(Edit *edit, const GArray *requests, GError **error);
/* Whether the new program differs from the old in its statements. */
bool edit_has_new_statements(const Edit *edit);
