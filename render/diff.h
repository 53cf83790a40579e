/* The lines in which two documents differ. */
#pragma once

#include "render/document.h"

/* A copy of `after` in which the lines that `before` lacks are flagged LINE_CHANGED. */
Document *diff_marked(const Document *before, const Document *after);
/* Appends the changes with two lines around each, as `diff -u` shows them. Returns their number. */
size_t diff_print(Document *out, const Document *before, const Document *after);
