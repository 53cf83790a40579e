/* What a subtree asks of a device, at given sizes. */
#pragma once

#include "search/gpu/steps.h"
#include "tree/program.h"

/* How often the first `count` loops around the statements at a place run, in all. */
double iterations_at(const Place *place, const GArray *sizes, unsigned count);
/* The instances below a place. */
double instances_at(const Place *place, const GArray *sizes);
/* The bytes of the arrays that they touch. */
double bytes_at(const Program *program, const Place *place, const GArray *sizes);
/* Of an average launch of a kernel, whose points are the values of its invocation loops. */
DeviceWork kernel_work(const Program *program, const Place *kernel, const GArray *sizes);
/* The iterations of the loops inside one of a band's, or 0 unless those are few at any sizes. */
long taps_inside(const Place *band, size_t member);
StepWork step_work(const Program *program, const Place *place);
/* Under the mark of `gpu wavefront`. */
Waves waves_at(const Place *mark, const GArray *sizes);
/* About how many a set has, or 0 if it has no bounds. */
double points_in(TAKE isl_set *set, const GArray *sizes);
/* Of the temporaries that kernels at or below a place write for others to read. */
double passed_bytes(const Program *program, const Place *place, const GArray *sizes);
