/* The back end for Vulkan. The shaders get the inputs that the harness makes for the original. */
#include "codegen/walk.h"
#include "run/backend.h"
#include "run/device_job.h"
#include "run/device_trace.h"

/* Vulkan lets division, square roots and the math functions be less exact than C's. */
static const double FLOAT_TOLERANCE = 1e-4, DOUBLE_TOLERANCE = 1e-10;

static Shaders *shaders_of(const Version *version, GError **error)
{
    return shaders_new(version->experiment->generator, version->experiment->program, version->tree,
                       SHADERS_CHECKED, "kernel", error);
}

/* The helper compiles the shaders when it runs them, so there is no file to leave. */
static bool print_shaders(Version *version, GError **error)
{
    g_autoptr(Shaders) shaders = shaders_of(version, error);
    if (!shaders)
        return false;
    version->hash = hash_text(shaders->description->text->str);
    FOR_EACH (const Kernel, kernel, shaders->code.kernels)
        version->hash =
            hash_mix(version->hash, hash_text(shaders_text(shaders, kernel)->text->str));
    return true;
}

/* Fills `actual` with the inputs, and sets up a run of the shaders on them. */
static bool add_run(GArray *runs, Harness *harness, Comparison *comparison, GError **error)
{
    RunRequest request = comparison->request;
    request.runs = 0;
    if (!harness_run(harness, harness->original, &request, &comparison->actual, error))
        return false;
    const DeviceRun *run = device_runs_add(runs, request.parameters);
    const GArray *sizes = harness_input_sizes(harness, request.parameters);
    for (guint k = 0; k < harness->inputs->len; k++) {
        const Variable *variable = harness->inputs->pdata[k];
        const Saved *saved = &g_array_index(comparison->actual.inputs, Saved, k);
        /* Only a run puts the parameters that are elements or fields in their places. */
        if (!variable->is_written)
            memcpy(saved->bytes, g_array_index(comparison->expected.inputs, Saved, k).bytes,
                   saved->size);
        const long first_row = g_array_index(sizes, InputSize, k).levels[0].first;
        const HostMemory memory = {variable->name, saved->bytes, first_row * (long)saved->row_size,
                                   (long)saved->size};
        g_array_append_val(run->memories, memory);
    }
    return true;
}

/* The host gives counters their last values, and nobody looks at a scalar that is not live. */
static void finish_on_host(const Harness *harness, const Comparison *comparison)
{
    const GArray *parameters = comparison->request.parameters;
    for (guint k = 0; k < harness->inputs->len; k++) {
        const Variable *variable = harness->inputs->pdata[k];
        const Saved *actual = &g_array_index(comparison->actual.inputs, Saved, k);
        if (variable->dimensions->len == 0 && !variable->is_live)
            memcpy(actual->bytes, g_array_index(comparison->expected.inputs, Saved, k).bytes,
                   actual->size);
        FOR_EACH (const Expr, update, harness->program->environment->epilogue)
            if (update->operands[1]->text == variable->spelling &&
                instance_value(parameters, NULL, update->operands[0]))
                memcpy(actual->bytes,
                       &(long){instance_value(parameters, NULL, update->operands[2])},
                       MIN(actual->size, sizeof(long)));
    }
}

static bool execute(Version *version, Harness *harness, const GPtrArray *comparisons,
                    unsigned repetitions, GArray *seconds, GError **error)
{
    g_autoptr(Shaders) shaders = shaders_of(version, error);
    g_autoptr(GArray) runs = device_runs_new();
    FOR_EACH (Comparison, comparison, comparisons)
        if (!shaders || !add_run(runs, harness, comparison, error))
            return false;
    FOR_ITEMS (DeviceRun, run, runs)
        run->repetitions = repetitions;
    experiment_report(version->experiment, "running on the device");
    g_free(version->device);
    if (!(version->device = device_execute(version->experiment, shaders, runs, seconds, error)))
        return false;
    version->tolerance = MAX(shaders->code.uses_float ? FLOAT_TOLERANCE : 0,
                             shaders->code.uses_double ? DOUBLE_TOLERANCE : 0);
    guint cut = 0;
    for (guint k = 0; k < runs->len; k++) {
        Comparison *comparison = comparisons->pdata[k];
        comparison->was_cut = g_array_index(runs, DeviceRun, k).was_cut;
        cut += comparison->was_cut;
        if (comparison->was_cut && (cut == runs->len || version->experiment->given->len > 0)) {
            fail_cut(error, version->device);
            return fail_at_sizes(error, comparison->request.parameters);
        }
        finish_on_host(harness, comparison);
    }
    return true;
}

static bool run_shaders(Version *version, const GPtrArray *comparisons, GError **error)
{
    return execute(version, version->harness, comparisons, 1, NULL, error);
}

/* The inputs come from a run of the original, so the results are checked as well. */
static bool time_shaders(Version *version, const RunRequest *request, GArray *seconds,
                         GError **error)
{
    const Experiment *experiment = version->experiment;
    g_autoptr(Harness) harness =
        harness_new(experiment->program, &experiment->toolchain, true, error);
    Comparison *comparison = harness && harness_build_original(harness, true, error)
                                 ? comparison_new(harness, request, error)
                                 : NULL;
    if (!comparison)
        return false;
    g_autoptr(GPtrArray) comparisons = list_of(comparison_free);
    g_ptr_array_add(comparisons, comparison);
    if (comparison->expected.fell_back)
        return fail(error, "these sizes break an assumption of the shaders");
    return execute(version, harness, comparisons, (unsigned)request->runs, seconds, error) &&
           compare_results(harness, request->parameters, &comparison->expected, &comparison->actual,
                           version_tolerance(version), error);
}

static bool check_races(Version *version, const GPtrArray *sizes, bool *was_checked, GError **error)
{
    return device_check_races(version->experiment, version->tree, sizes, was_checked, error);
}

const Backend VULKAN_BACKEND = {.most_instances = 5e6,
                                .most_bytes = 8 << 20,
                                .keeps_tree = true,
                                .print = print_shaders,
                                .run = run_shaders,
                                .time = time_shaders,
                                .check_races = check_races};
