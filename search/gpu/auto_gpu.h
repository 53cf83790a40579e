/* Schedules for a GPU that are chosen for the user, as ordinary commands added to a trial. */
#pragma once

#include "run/toolchain.h"
#include "transforms/trial.h"

typedef struct {
    double launches; /* The seconds from the first launch to the end of the last. */
    double transfers;
} DeviceForecast;

/* Maps the subtree at node `at`, for these sizes. With a `rank` other than 0, each kernel gets the
 * shape that is so many places behind the model's favourite, which gives `tune` its candidates.
 * `forecast` may be NULL. */
bool auto_gpu(Trial *trial, size_t at, const GArray *sizes, DeviceKind device, unsigned rank,
              DeviceForecast *forecast, GError **error);
