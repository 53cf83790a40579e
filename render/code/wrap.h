/* Breaks long lines of generated code. */
#pragma once

#include "base/base.h"

/* The line with line ends in it, so that it takes about `room` columns. It is broken where it is
 * nested least, and is left alone if it may hold a string, a comment or a directive. */
char *code_wrapped(const char *line, size_t room);
