#include "run/whole/in_place.h"

#include "run/whole/output.h"

#include <math.h>

enum { ROUNDS = 3 };

unsigned digits_to_compare(const Toolchain *toolchain, bool reassociates)
{
    return reassociates && toolchain->digits == 0 ? REASSOCIATED_DIGITS : toolchain->digits;
}

static char *probed_region(const Experiment *experiment, const Node *tree, GError **error)
{
    CodeOptions options = experiment->options;
    options.on_fallback = PROBE_FALLBACK;
    return tree->features & HAS_KERNEL
               ? fail(error, "kernels cannot be run inside the whole program")
               : c_region(experiment->generator, experiment->program, tree, &options, error);
}

static Edition *edition_with(const Experiment *experiment, const char *text, bool is_exact)
{
    Edition *edition = edition_new(is_exact, text || is_exact ? SIZES_NONE : SIZES_OF_VARIABLES);
    g_array_append_vals(edition->parts, &(Part){experiment->program, text, true}, 1);
    return edition;
}

static bool check_ran(const Observation *run, GError **error)
{
    return observed_part(run, 0)->calls > 0 ||
           fail(error, "the whole program never runs this region");
}

bool verify_in_place(Application *application, const Experiment *experiment, const Node *tree,
                     Verification *result, GError **error)
{
    g_autofree char *text = probed_region(experiment, tree, error);
    g_autoptr(Edition) original = edition_with(experiment, NULL, true);
    g_autoptr(Edition) current = edition_with(experiment, text, true);
    g_auto(Observation) expected = {0};
    g_auto(Observation) actual = {0};
    experiment_report(experiment, "running the whole program");
    if (!text || !application_run(application, original, 0, &expected, error) ||
        !check_ran(&expected, error) || !application_run(application, current, 0, &actual, error))
        return false;
    const unsigned digits = digits_to_compare(&application->toolchain, tree->reassociated);
    g_autofree char *difference = output_difference(expected.output, actual.output, digits);
    if (difference) {
        g_auto(Observation) again = {0};
        return application_run(application, original, 0, &again, error) &&
               check_steady(application, &expected, &again, error) &&
               fail_as(error, ERROR_RESULTS_DIFFER, "the whole program prints %s", difference);
    }
    const PartRecord *record = observed_part(&actual, 0);
    if (record->fallbacks >= record->calls)
        return fail(error, "nothing could be compared, as the new loops never ran: in the whole "
                           "program, a run-time test always chooses the original loops");
    if (!*expected.output)
        return fail(error, "nothing could be compared: the whole program prints nothing; name the "
                           "files that it writes with `config outputs`");
    const bool is_same = same_text(expected.output, actual.output);
    g_autofree char *how = is_same ? g_strdup("") : g_strdup_printf(" to %u digits", digits);
    const long calls = record->calls - record->fallbacks;
    *result = (Verification){
        g_strdup_printf("the whole program gives the same output%s with contraction off, after %ld "
                        "call%s of the new loops",
                        how, calls, calls == 1 ? "" : "s"),
        1, is_same ? 0 : pow(10, -(double)digits), false};
    return true;
}

bool bench_in_place(Application *application, const Experiment *experiment, const Node *tree,
                    Benchmark *result, GError **error)
{
    g_autofree char *text = probed_region(experiment, tree, error);
    if (!text)
        return false;
    g_autoptr(Edition) original = edition_with(experiment, NULL, false);
    g_autoptr(Edition) current = edition_with(experiment, text, false);
    g_autoptr(GArray) before = array_of(sizeof(double), NULL);
    g_autoptr(GArray) after = array_of(sizeof(double), NULL);
    /* In the order A B B A A B, which needs the fewest builds. */
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        const bool is_current = (turn + 1) / 2 % 2;
        g_auto(Observation) run = {0};
        experiment_report(experiment, "timing the whole program, run %d of %d", turn + 1,
                          2 * ROUNDS);
        if (!application_run(application, is_current ? current : original, 0, &run, error) ||
            !check_ran(&run, error))
            return false;
        const PartRecord *record = observed_part(&run, 0);
        g_array_append_val(is_current ? after : before, record->seconds);
        result->fell_back |= record->fallbacks > 0;
        if (!result->sizes)
            result->sizes = g_array_ref(record->sizes);
    }
    result->original = timing_of(before);
    result->current = timing_of(after);
    return true;
}
