/* Generates independent units on several processors, in forked processes: isl has no threads. */
#pragma once

#include "codegen/code.h"

/* Gives the code of a unit, in the form of `unit_generate`, or NULL. */
typedef GPtrArray *ForkedJob(size_t position, void *data);

/* The results of `count` jobs, in order. Where one is NULL, its job failed or was not tried. */
GPtrArray *forked_run(size_t count, ForkedJob *job, void *data);
