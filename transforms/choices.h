/* Numbers that an edit leaves open for `tune`, as in `tile {16,32} {64..512}`. */
#pragma once

#include "base/error.h"

enum { MOST_CHOICES = 10000 };

/* The numbers that a word such as "{8,16}", "{1..4}", "{64..512}" or "{32..128..32}" stands for, as
 * long. A long range without a step doubles. The list ends once it is longer than MOST_CHOICES. */
GArray *choices_read(const char *word, GError **error);
