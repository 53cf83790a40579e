/* What is compared of a whole program's run: what it prints, and the files that it writes. */
#pragma once

#include "run/toolchain.h"

/* When each file of `config outputs` was last written, as gint64. */
GArray *output_stamps(const Toolchain *toolchain, GError **error);
/* As lines, without those of `config ignore`. The stamps are from before the run. */
char *output_of_run(const Toolchain *toolchain, const Process *run, const GArray *stamps,
                    GError **error);
/* NULL if the two agree, in numbers with a decimal point to so many digits or, with 0, in
 * all. Otherwise the first lines that differ, as in "`x 2` in place of `x 1`". */
char *output_difference(const char *expected, const char *actual, unsigned digits);
/* `ignored` widened to the lines that differ, by the words that they start with; or NULL. */
char *output_pattern(const char *expected, const char *actual, const char *ignored);
