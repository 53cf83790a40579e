/* The back end for the processor: C or C++, compiled into the harness's program. */
#include "run/backend.h"

static bool print_region(Version *version, GError **error)
{
    const Experiment *experiment = version->experiment;
    CodeOptions options = experiment->options;
    options.on_fallback = NOTE_FALLBACK;
    g_autofree char *region =
        c_region(experiment->generator, experiment->program, version->tree, &options, error);
    version->hash = hash_text(region);
    return region && harness_write(version->harness, version->stem, region, error);
}

static bool build_program(Version *version, double seconds, GError **error)
{
    return harness_compile(version->harness, version->stem, seconds, error);
}

static bool run_program(Version *version, const GPtrArray *comparisons, GError **error)
{
    FOR_EACH (Comparison, comparison, comparisons)
        if (!harness_run(version->harness, version->stem, &comparison->request, &comparison->actual,
                         error))
            return fail_at_sizes(error, comparison->request.parameters);
    return true;
}

static bool time_program(Version *version, const RunRequest *request, GArray *seconds,
                         GError **error)
{
    g_auto(RunResult) result = {0};
    if (!harness_run(version->harness, version->stem, request, &result, error))
        return false;
    g_array_append_vals(seconds, result.seconds->data, result.seconds->len);
    version->fell_back |= result.fell_back;
    return true;
}

const Backend PROCESSOR_BACKEND = {.most_instances = 2e8,
                                   .most_bytes = 64 << 20,
                                   .has_fallback = true,
                                   .print = print_region,
                                   .build = build_program,
                                   .run = run_program,
                                   .time = time_program};
