/* Writing a C or C++ file so that nothing is lost. */
#pragma once

#include "frontend/c/file.h"

/* As c_write, but it reads the text back, and fails if that does not compile or if a statement of
 * an edited region would lose a part. */
char *c_write_checked(const Reading *reading, const Region *const *regions, char *const *texts,
                      size_t count, GError **error);
