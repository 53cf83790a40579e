/* The built-in examples. */
#pragma once

#include "base/error.h"

/* A file, standard input for "-", or else the example of that name. */
Source *input_read(const char *path, GError **error);
bool input_is_example(const char *path);
GPtrArray *example_names(void);
/* What the example's first line says of it. */
char *example_summary(const char *name);
/* NULL if there is no such example. */
BORROWED const char *example_text(const char *name);
