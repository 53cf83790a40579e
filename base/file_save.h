/* Writing a file in one step. */
#pragma once

#include "base/error.h"

/* Replaces a file, or the file that a link leads to, in one step and with its permissions. */
bool file_save(const char *path, const char *text, size_t length, GError **error);
/* Whether both paths lead to one file that exists. */
bool same_file(const char *first, const char *second);
