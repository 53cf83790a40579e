/* The compiler's flags, as they come on pleach's command line and in a script's `input`. */
#pragma once

#include "base/base.h"

/* How many of the words, from the first on, are one flag: 0 if the first is none, and one more than
 * there are if its value is missing. The words end with NULL. */
size_t flag_length(const char *const *words);
/* Adds that flag to the list, unless it only says what the compiler is to write. */
void flags_add(GPtrArray *flags, const char *const *words);
/* The flags with each path in them replaced by what `moved` gives for it. */
GPtrArray *flags_with_paths(const GPtrArray *flags, char *(*moved)(const char *, const void *),
                            const void *data);
