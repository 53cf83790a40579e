/* Schedules for a GPU that are chosen for the user, as ordinary commands added to a trial. */
#pragma once

#include "run/toolchain.h"
#include "search/auto/auto.h"

typedef struct {
    double launches; /* The seconds from the first launch to the end of the last. */
    double transfers;
} DeviceForecast;

/* Maps the subtree at node `at`, for these sizes. Gives a Knob for each kernel: how many places its
 * shape is behind the model's favourite. `choices` overrules those, as Setting. It and `forecast`
 * may be NULL. */
GArray *auto_gpu(Trial *trial, size_t at, const GArray *sizes, DeviceKind device,
                 const GArray *choices, DeviceForecast *forecast, GError **error);
/* Whether a statement at or below the place accumulates in an order that the trial may change. */
bool has_free_sum(const Trial *trial, const Place *place);
