#include "run/measure.h"

#include "codegen/sizes.h"
#include "codegen/walk.h"
#include "run/device.h"
#include "tree/analysis/locality.h"

#include <math.h>

/* Sizes that nobody gave are chosen for about this much work, or else this much memory. */
static const double USUAL_INSTANCES = 4e8, USUAL_BYTES = 256 << 20;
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

static double operations_in(const Expr *expr)
{
    const bool computes =
        (expr->kind == EXPR_BINARY && strchr("+-*/", expr->text[0])) || expr->kind == EXPR_CALL;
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
    g_autoptr(GArray) given = parameters_as_written(program, experiment->given);
    FOR_ITEMS (const Setting, setting, program->sizes)
        if (!settings_find(given, setting->name))
            settings_put(given, setting->name, setting->value);
    g_autoptr(isl_set) allowed = parameters_allowed(program, program->original, given, error);
    if (!allowed)
        return NULL;
    g_autoptr(isl_set) bounded =
        program->environment ? isl_set_intersect(copy(allowed), parameters_in_bounds(program))
                             : copy(allowed);
    if (holds(isl_set_is_empty(bounded)))
        return fail(error, "at these sizes a subscript leaves its array");
    g_autoptr(Place) root = place_root(program->original);
    g_autoptr(GArray) chosen = NULL;
    /* Powers of two would make rows collide in the caches, as real sizes seldom do. */
    for (long size = 10; size < 1 << 28; size += MAX(size / 2 / 10 * 10, 5)) {
        g_autoptr(GArray) larger = parameters_near(program, bounded, size, 0);
        const bool has_grown =
            !chosen || memcmp(larger->data, chosen->data, larger->len * sizeof(Setting)) != 0;
        if (chosen &&
            (given->len >= larger->len || (!has_grown && size > 1 << 16) ||
             original_work(experiment, larger, false) > USUAL_INSTANCES ||
             (size > 500 && has_grown && footprint_bytes(program, root, 0, larger) > USUAL_BYTES)))
            break;
        g_clear_pointer(&chosen, g_array_unref);
        chosen = g_steal_pointer(&larger);
    }
    return g_steal_pointer(&chosen);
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
    return seconds >= 1      ? g_strdup_printf("%.3g s", seconds)
           : seconds >= 1e-3 ? g_strdup_printf("%.3g ms", seconds * 1e3)
                             : g_strdup_printf("%.3g us", seconds * 1e6);
}

void benchmark_clear(Benchmark *benchmark)
{
    g_clear_pointer(&benchmark->sizes, g_array_unref);
    g_free(benchmark->device);
}

static bool add_times(Harness *harness, const char *executable, const GArray *sizes,
                      GArray *seconds, GError **error)
{
    g_autoptr(Process) process =
        harness_start(harness, executable, sizes, RUNS_IN_ROUND, 0.4, NULL, error);
    if (!process || !process_finish(process, error))
        return false;
    g_autoptr(GArray) times = harness_times(process);
    g_array_append_vals(seconds, times->data, times->len);
    return times->len > 0 ||
           fail(error,
                "the timed program printed no time; does `config runner` pass on what it prints?");
}

bool bench(const Experiment *experiment, const Node *tree, Benchmark *result, GError **error)
{
    const bool on_device = tree->features & HAS_KERNEL;
    experiment_report(experiment, "compiling");
    g_autoptr(Harness) harness =
        harness_new(experiment->program, &experiment->toolchain, false, error);
    if (!harness || !(result->sizes = timing_sizes(experiment, error)))
        return false;
    result->operations = original_work(experiment, result->sizes, true);
    g_autofree char *region = on_device ? NULL
                                        : c_region(experiment->generator, experiment->program, tree,
                                                   &experiment->options, error);
    g_autofree char *original = on_device || region ? harness_build(harness, NULL, error) : NULL;
    g_autofree char *current = original && region ? harness_build(harness, region, error) : NULL;
    g_autoptr(GArray) before = array_of(sizeof(double), NULL);
    g_autoptr(GArray) after = array_of(sizeof(double), NULL);
    if (!original ||
        (on_device ? !(result->device = device_time(experiment, tree, result->sizes, after, error))
                   : !current))
        return false;
    /* The two take turns, so that a change in the machine's load falls on both. */
    for (int round = 1; round <= ROUNDS; round++) {
        experiment_report(experiment, "timing, round %d of %d", round, ROUNDS);
        if (!add_times(harness, original, result->sizes, before, error) ||
            (current && !add_times(harness, current, result->sizes, after, error)))
            return false;
    }
    result->original = timing_of(before);
    result->current = timing_of(after);
    return true;
}
