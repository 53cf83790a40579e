#include "run/backend.h"

#include <math.h>

/* For sums that the user has let change their order. */
static const double REASSOCIATED_TOLERANCE = 1e-4;

const Backend *backend_of_kind(const Toolchain *toolchain, bool has_kernels)
{
    if (!has_kernels)
        return &PROCESSOR_BACKEND;
    return toolchain->device == DEVICE_CUDA ? &CUDA_BACKEND : &VULKAN_BACKEND;
}

const Backend *backend_for(const Toolchain *toolchain, const Node *tree)
{
    return backend_of_kind(toolchain, tree->features & HAS_KERNEL);
}

Version version_new(const Backend *backend, const Experiment *experiment, Harness *harness,
                    const Node *tree, const char *stem)
{
    return (Version){.backend = backend,
                     .experiment = experiment,
                     .harness = harness,
                     .tree = tree,
                     .stem = stem ? g_strdup(stem) : scratch_file(harness->scratch, "")};
}

void version_clear(Version *version)
{
    g_clear_pointer(&version->stem, g_free);
    g_clear_pointer(&version->device, g_free);
}

bool version_make(Version *version, GError **error)
{
    const Backend *backend = version->backend;
    return backend->print(version, error) && (!backend->build || backend->build(version, 0, error));
}

double version_tolerance(const Version *version)
{
    return fmax(version->tolerance, version->tree->reassociated ? REASSOCIATED_TOLERANCE : 0);
}

Comparison *comparison_new(Harness *harness, const RunRequest *request, GError **error)
{
    g_autoptr(Comparison) comparison = g_new0(Comparison, 1);
    comparison->request = *request;
    comparison->request.parameters = g_array_ref((GArray *)request->parameters);
    comparison->request.runs = 1;
    comparison->request.saves = true;
    return harness_run_original(harness, &comparison->request, &comparison->expected, error)
               ? g_steal_pointer(&comparison)
               : NULL;
}

void comparison_free(Comparison *comparison)
{
    g_array_unref((GArray *)comparison->request.parameters);
    run_result_clear(&comparison->expected);
    run_result_clear(&comparison->actual);
    g_free(comparison);
}
