/* The inputs of a tree, kept whole in the comments of its saved file.
 *
 * Annotations can describe a legal tree over the program's own statements. For anything else the
 * file holds the texts from which the program was read, so opening it reads them again, and the
 * tree is an edit of that program, as it was when it was saved. */
#pragma once

#include "formats/formats.h"

void kept_write(GString *out, const Provenance *provenance, isl_union_map *renaming);
/* Takes them out of a saved tree's text, and leaves empty lines there. */
void kept_blank(char *text);
/* Replaces the one program of a saved tree by that of its kept inputs, if it has any. */
bool kept_resume(const Reading *reading, const Source *saved, GPtrArray *programs,
                 Resumption *resumption, GError **error);
