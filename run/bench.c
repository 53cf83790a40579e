#include "run/measure.h"

#include "codegen/sizes.h"
#include "codegen/walk.h"
#include "run/backend.h"

#include <math.h>

enum { ROUNDS = 3, RUNS_IN_ROUND = 5 };

void experiment_report(const Experiment *experiment, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (experiment->progress)
        experiment->progress(text, experiment->data);
}

void *fail_at_sizes(GError **error, const GArray *parameters)
{
    g_autofree char *values = settings_format(parameters, "=", " ");
    if (*values)
        g_prefix_error(error, "with %s: ", values);
    return NULL;
}

static bool is_arithmetic(Operator op)
{
    const Operator plain = op >= OP_ADD_TO ? op - (OP_ADD_TO - OP_ADD) : op;
    return plain >= OP_ADD && plain <= OP_DIVIDE;
}

static double operations_in(const Expr *expr)
{
    const bool computes =
        (expr->kind == EXPR_BINARY && is_arithmetic(expr->op)) || expr->kind == EXPR_CALL;
    double count = computes && expr->type.kind == TYPE_FLOAT;
    for (unsigned k = 0; k < expr->count; k++)
        count += operations_in(expr->operands[k]);
    return count;
}

static double operations_of(const Code *call, void *program)
{
    const Statement *statement = program_statement(program, call->statement);
    return statement && statement->body ? operations_in(statement->body) : 0;
}

double original_work(const Experiment *experiment, const GArray *sizes, bool as_operations)
{
    g_autoptr(GPtrArray) code =
        plain_code(experiment->generator, experiment->program->original, NULL);
    return walk_weigh(&(Walker){.parameters = sizes, .data = (void *)experiment->program}, code,
                      as_operations ? operations_of : NULL);
}

GArray *timing_sizes(const Experiment *experiment, GError **error)
{
    const Program *program = experiment->program;
    g_autoptr(GArray) given = g_array_copy((GArray *)experiment->given);
    g_autoptr(isl_set) allowed =
        experiment->seen
            ? isl_set_intersect(copy(program->context), parameters_within_extents(program))
            : NULL;
    /* Sizes that were seen together need not fit one that the user gives. */
    for (guint k = 0; experiment->seen && k < experiment->seen->len; k++) {
        const Setting *setting = &g_array_index(experiment->seen, Setting, k);
        if (settings_find(given, setting->name) || !program_parameter(program, setting->name))
            continue;
        settings_put(given, setting->name, setting->value);
        if (set_is_empty(set_at(copy(allowed), given)))
            g_array_set_size(given, given->len - 1);
    }
    return sizes_default(program, given, error);
}

static int by_seconds(gconstpointer first, gconstpointer second)
{
    return (*(const double *)first > *(const double *)second) -
           (*(const double *)first < *(const double *)second);
}

Timing timing_of(GArray *seconds)
{
    if (seconds->len == 0)
        return (Timing){INFINITY, INFINITY, INFINITY, 0};
    g_array_sort(seconds, by_seconds);
    const double *sorted = (const double *)(void *)seconds->data;
    return (Timing){(sorted[(seconds->len - 1) / 2] + sorted[seconds->len / 2]) / 2, sorted[0],
                    sorted[seconds->len - 1], seconds->len};
}

char *seconds_text(double seconds)
{
    if (seconds >= 1)
        return g_strdup_printf("%.3g s", seconds);
    return seconds >= 1e-3 ? g_strdup_printf("%.3g ms", seconds * 1e3)
                           : g_strdup_printf("%.3g us", seconds * 1e6);
}

double seconds_since(gint64 moment)
{
    return (double)(g_get_monotonic_time() - moment) / G_USEC_PER_SEC;
}

void benchmark_clear(Benchmark *benchmark)
{
    g_clear_pointer(&benchmark->sizes, g_array_unref);
    g_free(benchmark->device);
}

bool time_original(Harness *harness, const RunRequest *request, GArray *seconds, GError **error)
{
    g_auto(RunResult) result = {0};
    if (harness_run_original(harness, request, &result, error))
        return g_array_append_vals(seconds, result.seconds->data, result.seconds->len);
    if (error && error_code(*error) == ERROR_PROGRAM_CRASHED) {
        g_prefix_error(error, "on the inputs that pleach makes up, the original fails: ");
        error_reclassify(error, ERROR_NOT_APPLICABLE);
    }
    return fail_at_sizes(error, request->parameters);
}

bool bench(const Experiment *experiment, const Node *tree, Benchmark *result, GError **error)
{
    experiment_report(experiment, "compiling");
    g_autoptr(Harness) harness =
        harness_new(experiment->program, &experiment->toolchain, false, error);
    if (!harness || !(result->sizes = timing_sizes(experiment, error)))
        return false;
    g_auto(Version) version =
        version_new(backend_for(&experiment->toolchain, tree), experiment, harness, tree, NULL);
    if (!harness_build_original(harness, false, error) || !version_make(&version, error))
        return false;
    const RunRequest request = {result->sizes, .runs = RUNS_IN_ROUND, .seconds = 0.4};
    g_autoptr(GArray) before = array_of(sizeof(double), NULL);
    g_autoptr(GArray) after = array_of(sizeof(double), NULL);
    /* The two take turns, so that a change in the machine's load falls on both. */
    for (int round = 1; round <= ROUNDS; round++) {
        experiment_report(experiment, "timing, round %d of %d", round, ROUNDS);
        if (!time_original(harness, &request, before, error) ||
            !version.backend->time(&version, &request, after, error))
            return false;
    }
    result->operations = original_work(experiment, result->sizes, true);
    result->original = timing_of(before);
    result->current = timing_of(after);
    result->device = g_steal_pointer(&version.device);
    result->with_transfers = version.with_transfers;
    result->fell_back = version.fell_back;
    return true;
}
