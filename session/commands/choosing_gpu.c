#include "session/commands/choosing_gpu.h"

#include "search/gpu/auto_gpu.h"
#include "search/gpu/work.h"
#include "session/commands/choosing.h"

#include <math.h>

/* A device that is kept busy takes less for an instance. */
static const double SLOW_SECONDS = 5e-11;

/* Where a sum that has to keep its order leaves the device nearly idle, says what freeing it gains.
 */
static void offer_reassociation(const Trial *start, size_t at, const GArray *sizes,
                                DeviceKind device, double seconds, Reply *reply)
{
    g_auto(Trial) trial = trial_copy(start);
    g_autoptr(Place) place = trial_place(&trial, at);
    if (trial.reassociates || seconds < SLOW_SECONDS * instances_at(place, sizes))
        return;
    trial.reassociates = true;
    if (!has_free_sum(&trial, place))
        return;
    DeviceForecast forecast = {0};
    g_autoptr(GArray) knobs = auto_gpu(&trial, at, sizes, device, NULL, &forecast, NULL);
    g_autofree char *time = seconds_text(forecast.launches);
    if (knobs && forecast.launches < seconds / 2)
        reply_notice(
            reply,
            "a reduction has to keep its order; with `auto gpu --reassociate` the prediction is %s",
            time);
}

bool choose_for_device(Session *session, const Call *call, size_t at, Trial *trial, Reply *reply,
                       GError **error)
{
    g_autoptr(GArray) given = call_settings(call, 1, error);
    const Experiment experiment = session_experiment(session, given);
    g_autoptr(GArray) sizes = given ? timing_sizes(&experiment, error) : NULL;
    g_auto(Trial) start = trial_copy(trial);
    DeviceForecast forecast = {.launches = INFINITY};
    g_autoptr(GArray) knobs =
        sizes ? auto_gpu(trial, at, sizes, experiment.toolchain.device, NULL, &forecast, error)
              : NULL;
    if (sizes)
        offer_reassociation(&start, at, sizes, experiment.toolchain.device, forecast.launches,
                            reply);
    if (!knobs)
        return false;
    g_autofree char *values = settings_format(sizes, "=", " ");
    g_autofree char *launches = seconds_text(forecast.launches);
    g_autofree char *transfers = seconds_text(forecast.transfers);
    reply_notice(reply, "planned%s%s on an H100; predicted, not measured: %s, and %s for transfers",
                 *values ? " for " : "", values, launches, transfers);
    reply_set(reply, "parameters", json_settings(sizes));
    reply_set(reply, "predicted_seconds", json_real(forecast.launches));
    return true;
}
