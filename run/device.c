/* `verify` and `bench` for a tree with kernels: the compiled original and the shaders get the same
 * inputs. */
#include "run/device.h"

#include "render/walk.h"
#include "run/device_job.h"
#include "run/device_trace.h"

/* Vulkan lets division, square roots and the math functions be less exact than C's. */
static const double FLOAT_TOLERANCE = 1e-4, DOUBLE_TOLERANCE = 1e-10;
enum { TIMED_RUNS = 9 };

typedef struct {
    RunResult expected, actual;
} Outcome;

typedef struct {
    const Experiment *experiment;
    const Node *tree;
    Shaders *shaders;
    Harness *harness;
    char *original;
    GArray *runs, *outcomes; /* An Outcome for each run. */
    char *device;
    unsigned crashed, cut;
    bool was_inexact;
} Comparison;

static void outcome_clear(gpointer data)
{
    run_result_clear(&((Outcome *)data)->expected);
    run_result_clear(&((Outcome *)data)->actual);
}

static void comparison_clear(Comparison *comparison)
{
    g_clear_pointer(&comparison->runs, g_array_unref);
    g_clear_pointer(&comparison->outcomes, g_array_unref);
    g_clear_pointer(&comparison->shaders, shaders_free);
    g_clear_pointer(&comparison->harness, harness_free);
    g_free(comparison->original);
    g_free(comparison->device);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

static bool prepare(Comparison *comparison, GError **error)
{
    const Experiment *experiment = comparison->experiment;
    experiment_report(experiment, "compiling");
    comparison->runs = device_runs_new();
    comparison->outcomes = array_of(sizeof(Outcome), outcome_clear);
    comparison->shaders = shaders_new(experiment->generator, experiment->program, comparison->tree,
                                      SHADERS_CHECKED, "kernel", error);
    if (comparison->shaders)
        comparison->harness = harness_new(experiment->program, &experiment->toolchain, true, error);
    if (comparison->harness)
        comparison->original = harness_build(comparison->harness, NULL, error);
    return comparison->original;
}

/* Runs the original, and sets up a run of the shaders on the same inputs. */
static bool add_case(Comparison *comparison, const GArray *parameters, GError **error)
{
    Harness *harness = comparison->harness;
    Outcome outcome = {0};
    g_autoptr(GError) failure = NULL;
    if (!run_and_save(harness, comparison->original, parameters, 1, &outcome.expected, &failure) ||
        !run_and_save(harness, comparison->original, parameters, 0, &outcome.actual, &failure)) {
        outcome_clear(&outcome);
        comparison->crashed++;
        return strstr(failure->message, "crashed") ||
               fail(error, "the original: %s", failure->message);
    }
    g_array_append_val(comparison->outcomes, outcome);
    const DeviceRun *run = device_runs_add(comparison->runs, parameters);
    g_autoptr(GArray) sizes = harness_input_sizes(harness, parameters);
    for (guint k = 0; k < harness->inputs->len; k++) {
        const Saved *saved = &g_array_index(outcome.actual.inputs, Saved, k);
        const HostMemory memory = {
            ((const Variable *)harness->inputs->pdata[k])->name, saved->bytes,
            g_array_index(sizes, InputSize, k).first_row * (long)saved->row_size,
            (long)saved->size};
        g_array_append_val(run->memories, memory);
    }
    return true;
}

/* The host gives counters their last values, and nobody looks at a scalar that is not live. */
static void finish_on_host(const Comparison *comparison, const DeviceRun *run,
                           const Outcome *outcome)
{
    const GPtrArray *inputs = comparison->harness->inputs;
    for (guint k = 0; k < inputs->len; k++) {
        const Variable *variable = inputs->pdata[k];
        const Saved *actual = &g_array_index(outcome->actual.inputs, Saved, k);
        if (variable->dimensions->len == 0 && !variable->is_live)
            memcpy(actual->bytes, g_array_index(outcome->expected.inputs, Saved, k).bytes,
                   actual->size);
        FOR_EACH (const Expr, update, comparison->experiment->program->region->epilogue)
            if (update->operands[1]->text == variable->spelling &&
                instance_value(run->parameters, NULL, update->operands[0]))
                memcpy(actual->bytes,
                       &(long){instance_value(run->parameters, NULL, update->operands[2])},
                       MIN(actual->size, sizeof(long)));
    }
}

static double tolerance_of(const Comparison *comparison)
{
    return comparison->shaders->uses_float || comparison->tree->reassociated ? FLOAT_TOLERANCE
           : comparison->shaders->uses_double                                ? DOUBLE_TOLERANCE
                                                                             : 0;
}

static bool compare_run(Comparison *comparison, const DeviceRun *run, const Outcome *outcome,
                        GError **error)
{
    finish_on_host(comparison, run, outcome);
    const GArray *expected = outcome->expected.inputs;
    const GArray *actual = outcome->actual.inputs;
    if (compare_saved(comparison->harness, run->parameters, expected, actual, 0, NULL))
        return true;
    comparison->was_inexact = true;
    return compare_saved(comparison->harness, run->parameters, expected, actual,
                         tolerance_of(comparison), error);
}

/* Succeeds if at least one run was complete, and all that were agree with the original. */
static bool run_and_compare(Comparison *comparison, GArray *seconds, GError **error)
{
    GArray *runs = comparison->runs;
    if (runs->len == 0)
        return fail(error, "the original crashes on the inputs that pleach makes up, so nothing "
                           "could be compared");
    experiment_report(comparison->experiment, "running on the device");
    comparison->device =
        device_execute(comparison->experiment, comparison->shaders, runs, seconds, error);
    for (guint k = 0; comparison->device && k < runs->len; k++) {
        const DeviceRun *run = &g_array_index(runs, DeviceRun, k);
        comparison->cut += run->was_cut;
        const bool is_well =
            run->was_cut ? comparison->experiment->given->len == 0 && comparison->cut < runs->len
                               ? true
                               : (bool)fail_cut(error, comparison->device)
                         : compare_run(comparison, run,
                                       &g_array_index(comparison->outcomes, Outcome, k), error);
        if (!is_well)
            return fail_at_sizes(error, run->parameters);
    }
    return comparison->device;
}

static char *summary_of(const Comparison *comparison, bool was_traced)
{
    const unsigned count = comparison->runs->len - comparison->cut;
    GString *text = g_string_new("the same results, ");
    if (comparison->was_inexact)
        g_string_append_printf(text, "integers exactly and floating point to a relative %.0e,",
                               tolerance_of(comparison));
    else
        g_string_append(text, "bit for bit,");
    g_string_append_printf(text, " at %u size%s%s on %s", count, count == 1 ? "" : "s",
                           was_traced ? ", and no race in the trace," : "", comparison->device);
    if (comparison->crashed)
        g_string_append_printf(text, "; at %u more the original crashes", comparison->crashed);
    if (comparison->cut)
        g_string_append_printf(text, "; at %u more the loops are too long for this device",
                               comparison->cut);
    return g_string_free(text, false);
}

char *device_verify(const Experiment *experiment, const Node *tree, const GPtrArray *cases,
                    GError **error)
{
    g_auto(Comparison) comparison = {.experiment = experiment, .tree = tree};
    if (!prepare(&comparison, error))
        return NULL;
    FOR_EACH (const GArray, parameters, cases)
        if (!add_case(&comparison, parameters, error))
            return fail_at_sizes(error, parameters);
    bool was_traced = false;
    return run_and_compare(&comparison, NULL, error) &&
                   device_check_races(experiment, tree, cases, &was_traced, error)
               ? summary_of(&comparison, was_traced)
               : NULL;
}

char *device_time(const Experiment *experiment, const Node *tree, const GArray *sizes,
                  GArray *seconds, GError **error)
{
    g_auto(Comparison) comparison = {.experiment = experiment, .tree = tree};
    if (!prepare(&comparison, error) || !add_case(&comparison, sizes, error))
        return NULL;
    FOR_ITEMS (DeviceRun, run, comparison.runs)
        run->repetitions = TIMED_RUNS;
    return run_and_compare(&comparison, seconds, error) ? g_steal_pointer(&comparison.device)
                                                        : NULL;
}
