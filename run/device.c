/* `verify` and `bench` for a tree with kernels: the compiled original and the shaders get the same
 * inputs. */
#include "run/device.h"

#include "codegen/sizes.h"
#include "codegen/walk.h"
#include "run/device_job.h"
#include "run/device_trace.h"

/* Vulkan lets division, square roots and the math functions be less exact than C's. */
static const double FLOAT_TOLERANCE = 1e-4, DOUBLE_TOLERANCE = 1e-10;
enum { TIMED_RUNS = 9 };
#define UNFIT "crashes, leaves its arrays or breaks an assumption"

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
    unsigned unfit, cut; /* The sizes that were left out. */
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

/* Where C code would fall back on the original loops, shaders do not apply. */
static char *guarded_original(const Program *program)
{
    const Region *region = program->region;
    const Environment *environment = program->environment;
    GString *text = g_string_new("");
    FOR_EACH (const Expr, condition, environment->conditions) {
        g_autofree char *test = expr_format(condition);
        g_string_append_printf(text, "if (!(%s))\n__builtin_trap();\n", test);
    }
    g_string_append_len(text, region->file->text + region->span.start,
                        (gssize)(region->span.end - region->span.start));
    return g_string_free(text, false);
}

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
    if (!comparison->harness)
        return false;
    g_autofree char *region = guarded_original(experiment->program);
    comparison->original = harness_build(comparison->harness, region, error);
    return comparison->original;
}

static bool stays_in_bounds(const Outcome *outcome)
{
    for (guint k = 0; k < outcome->expected.inputs->len; k++) {
        const Saved *before = &g_array_index(outcome->actual.inputs, Saved, k);
        const Saved *after = &g_array_index(outcome->expected.inputs, Saved, k);
        if (memcmp(before->bytes - SAVED_MARGIN, after->bytes - SAVED_MARGIN, SAVED_MARGIN) != 0 ||
            memcmp(before->bytes + before->size, after->bytes + after->size, SAVED_MARGIN) != 0)
            return false;
    }
    return true;
}

/* Runs the original, and sets up a run of the shaders on the same inputs. */
static bool add_case(Comparison *comparison, const GArray *parameters, GError **error)
{
    Harness *harness = comparison->harness;
    Outcome outcome = {0};
    g_autoptr(GError) failure = NULL;
    if (!run_and_save(harness, comparison->original, parameters, 1, &outcome.expected, &failure) ||
        !run_and_save(harness, comparison->original, parameters, 0, &outcome.actual, &failure) ||
        !stays_in_bounds(&outcome)) {
        outcome_clear(&outcome);
        comparison->unfit++;
        return !failure || strstr(failure->message, "crashed") ||
               fail(error, "the original: %s", failure->message);
    }
    g_array_append_val(comparison->outcomes, outcome);
    const DeviceRun *run = device_runs_add(comparison->runs, parameters);
    g_autoptr(GArray) sizes = harness_input_sizes(harness, parameters);
    for (guint k = 0; k < harness->inputs->len; k++) {
        const Variable *variable = harness->inputs->pdata[k];
        const Saved *saved = &g_array_index(outcome.actual.inputs, Saved, k);
        /* Only a run puts the parameters that are elements or fields in their places. */
        if (!variable->is_written)
            memcpy(saved->bytes, g_array_index(outcome.expected.inputs, Saved, k).bytes,
                   saved->size);
        const HostMemory memory = {variable->name, saved->bytes,
                                   g_array_index(sizes, InputSize, k).first_row *
                                       (long)saved->row_size,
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
        FOR_EACH (const Expr, update, comparison->experiment->program->environment->epilogue)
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
        return fail(
            error,
            "nothing could be compared: on the inputs that pleach makes up, the original " UNFIT);
    experiment_report(comparison->experiment, "running on the device");
    comparison->device =
        device_execute(comparison->experiment, comparison->shaders, runs, seconds, error);
    for (guint k = 0; comparison->device && k < runs->len; k++) {
        const DeviceRun *run = &g_array_index(runs, DeviceRun, k);
        comparison->cut += run->was_cut;
        const bool may_leave_out =
            comparison->experiment->given->len == 0 && comparison->cut < runs->len;
        const Outcome *outcome = &g_array_index(comparison->outcomes, Outcome, k);
        if (run->was_cut ? !may_leave_out && !fail_cut(error, comparison->device)
                         : !compare_run(comparison, run, outcome, error))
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
    if (comparison->unfit)
        g_string_append_printf(text, "; at %u more the original " UNFIT, comparison->unfit);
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
    /* The assumptions hold at least for the macros as they are defined. */
    g_autoptr(GArray) written = parameters_as_written(experiment->program, experiment->given);
    FOR_ITEMS (const Setting, setting, (const GArray *)cases->pdata[cases->len - 1])
        if (!settings_find(written, setting->name))
            settings_put(written, setting->name, setting->value);
    if (comparison.runs->len == 0 && experiment->program->environment->conditions->len > 0 &&
        !add_case(&comparison, written, error))
        return fail_at_sizes(error, written);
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
