#include "session/commands/choosing_gpu.h"

#include "search/gpu/auto_gpu.h"
#include "session/commands/choosing.h"

bool choose_for_device(Session *session, const Call *call, size_t at, Trial *trial, Reply *reply,
                       GError **error)
{
    g_autoptr(GArray) given = call_settings(call, 1, error);
    const Experiment experiment = session_experiment(session, given);
    g_autoptr(GArray) sizes = given ? timing_sizes(&experiment, error) : NULL;
    DeviceForecast forecast = {0};
    g_autoptr(GArray) knobs =
        sizes ? auto_gpu(trial, at, sizes, experiment.toolchain.device, NULL, &forecast, error)
              : NULL;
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
