/* Compiles compute shaders with glslang and runs them on a Vulkan device.
 *
 * Usage: pleach-vulkan JOB RESULT, which are JSON files. The job has
 *   kernels: [{source: PATH, size: [X, Y, Z], shared: BYTES, pushed: BYTES, bindings: [N...]}]
 *   runs: [{buffers: [{name, binding, bytes, start: PATH, result: PATH}], dispatches: PATH,
 *           repetitions, seconds}]
 * A buffer starts as one file, or as zeros without it, and the other, if given, gets what the first
 * repetition leaves. No repetition starts after `seconds`. The file of dispatches has, in words of
 * 32 bits, for each the kernel, the groups along the three axes, and the push constants. Counts of
 * groups are cut to the device's limits.
 *
 * The result has `device`, `seconds` of all repetitions, and after a
 * failure `error` and, if that concerns one run, `failed_run`. */
#include "run/vulkan/runner.h"

#include <stdio.h>

/* Drivers keep memory until the process ends, and are unloaded before leaks are looked for. */
#ifdef __SANITIZE_ADDRESS__
int __lsan_is_turned_off(void); // NOLINT(bugprone-reserved-identifier)
int __lsan_is_turned_off(void)  // NOLINT(bugprone-reserved-identifier)
{
    return 1;
}
#endif

static bool prepare(Device *device, Pipeline *pipelines, size_t count)
{
    unsigned needs = 0;
    for (size_t k = 0; k < count; k++)
        if (!pipeline_compile(device, &pipelines[k], &needs))
            return false;
    if (!device_open(device, needs))
        return false;
    for (size_t k = 0; k < count; k++)
        if (!pipeline_create(device, &pipelines[k]))
            return false;
    return true;
}

static json_t *carry_out(const json_t *job)
{
    const json_t *kernels = json_object_get(job, "kernels");
    const json_t *runs = json_object_get(job, "runs");
    const size_t count = json_array_size(kernels);
    g_autofree Pipeline *pipelines = g_new0(Pipeline, count + 1);
    for (size_t k = 0; k < count; k++)
        pipelines[k].wish = json_array_get(kernels, k);
    Device device = {0};
    json_t *seconds = json_array();
    json_t *failed_run = NULL;
    bool is_well = prepare(&device, pipelines, count);
    for (size_t k = 0; is_well && k < json_array_size(runs); k++) {
        is_well = run_once(&device, pipelines, count, json_array_get(runs, k), seconds);
        failed_run = is_well ? NULL : json_integer((json_int_t)k);
    }
    for (size_t k = 0; k < count; k++)
        pipeline_clear(&device, &pipelines[k]);
    device_close(&device);
    if (device.complaint)
        refuse(&device, "Vulkan's validation layer reports: %s", device.complaint);
    g_autofree char *error = device.error ? g_utf8_make_valid(device.error, -1) : NULL;
    g_free(device.error);
    g_free(device.complaint);
    return json_pack("{ss so ss* so*}", "device", device.properties.deviceName, "seconds", seconds,
                     "error", error, "failed_run", failed_run);
}

int main(int count, char **arguments)
{
    json_t *job = count == 3 ? json_load_file(arguments[1], 0, NULL) : NULL;
    if (!job) {
        fputs("usage: pleach-vulkan JOB RESULT (pleach starts this program itself)\n", stderr);
        return 2;
    }
    json_t *result = carry_out(job);
    const bool is_saved = json_dump_file(result, arguments[2], 0) == 0;
    if (!is_saved)
        perror(arguments[2]);
    json_decref(result);
    json_decref(job);
    return !is_saved;
}
