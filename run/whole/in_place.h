/* `verify` and `bench` inside the whole program, for a region whose inputs cannot be made up. */
#pragma once

#include "run/measure.h"
#include "run/whole/application.h"

/* How many digits of printed numbers must agree once sums have changed their order. */
enum { REASSOCIATED_DIGITS = 4 };

unsigned digits_to_compare(const Toolchain *toolchain, bool reassociates);
bool verify_in_place(Application *application, const Experiment *experiment, const Node *tree,
                     Verification *result, GError **error);
/* The times are those of all the region's calls in one run. */
bool bench_in_place(Application *application, const Experiment *experiment, const Node *tree,
                    Benchmark *result, GError **error);
