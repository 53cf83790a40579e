#include "search/tune/tune.h"

#include "tree/analysis/expansion.h"

#include <math.h>
#include <stdio.h>

enum { RUNS = 7, MOST_IN_BATCH = 64, PROGRESS_ROWS = 5 };
/* How long a candidate is run again and again, and how much faster it must be to count as better.
 */
static const double RUN_SECONDS = 0.25, MARGIN = 0.985;
/* A candidate that takes longer to generate or to compile is of no use to anyone. */
static const double BUILD_SECONDS = 10;

#define REPORT_TYPE "(asa(sxdax)t)"

static void candidate_free(Candidate *candidate)
{
    g_free(candidate->label);
    g_array_unref(candidate->choices);
    g_ptr_array_unref(candidate->commands);
    g_array_unref(candidate->knobs);
    g_free(candidate->executable);
    g_free(candidate->failure);
    g_free(candidate);
}

Candidate *tuner_add(Tuner *tuner, const char *label, GArray *choices)
{
    Candidate *candidate = g_new(Candidate, 1);
    *candidate = (Candidate){.label = g_strdup(label),
                             .choices = choices,
                             .commands = list_of(g_free),
                             .knobs = array_of(sizeof(Knob), NULL),
                             .seconds = INFINITY};
    g_ptr_array_add(tuner->candidates, candidate);
    return candidate;
}

static double seconds_since(gint64 moment)
{
    return (double)(g_get_monotonic_time() - moment) / G_USEC_PER_SEC;
}

static int by_time(gconstpointer first, gconstpointer second)
{
    const double left = (*(const Candidate *const *)first)->seconds;
    const double right = (*(const Candidate *const *)second)->seconds;
    return (left > right) - (left < right);
}

GPtrArray *tuner_ranking(const Tuner *tuner, bool with_repeats)
{
    GPtrArray *sorted = g_ptr_array_new();
    FOR_EACH (Candidate, candidate, tuner->candidates)
        if (isfinite(candidate->seconds) && (with_repeats || !candidate->is_repeat))
            g_ptr_array_add(sorted, candidate);
    g_ptr_array_sort(sorted, by_time);
    return sorted;
}

double tuner_speedup(const Tuner *tuner, const Candidate *candidate)
{
    return ((const Candidate *)tuner->candidates->pdata[0])->seconds / candidate->seconds;
}

char *candidate_row(const Tuner *tuner, const Candidate *candidate)
{
    g_autofree char *time = seconds_text(candidate->seconds);
    return g_strdup_printf("%9s %7.2f×  %s", time, tuner_speedup(tuner, candidate),
                           candidate->label);
}

static void show_progress(const Tuner *tuner, const char *doing)
{
    g_autofree char *best = seconds_text(tuner->best->seconds);
    g_autoptr(GPtrArray) ranking = tuner_ranking(tuner, false);
    g_autoptr(GString) rows = g_string_new("");
    for (guint k = 0; k < MIN(ranking->len, PROGRESS_ROWS); k++) {
        g_autofree char *row = candidate_row(tuner, ranking->pdata[k]);
        g_string_append_printf(rows, "\n%s", row);
    }
    experiment_report(tuner->experiment, "%.0f of %.0f s · %u tried · best %s, %.2f× · %s%s",
                      seconds_since(tuner->began), tuner->budget, tuner->candidates->len - 1, best,
                      tuner_speedup(tuner, tuner->best), doing, rows->str);
}

/* One stage in the life of a candidate. `start` may give NULL and no error to skip it. */
typedef struct {
    const char *doing;
    Process *(*start)(Tuner *tuner, Candidate *candidate, GError **error);
    void (*finish)(Tuner *tuner, Candidate *candidate, const Process *process);
} Stage;

static void note_failure(Candidate *candidate, TAKE GError *error)
{
    if (error && !candidate->failure) {
        candidate->failure = g_strdup(error->message);
        candidate->seconds = INFINITY;
    }
    g_clear_error(&error);
}

/* Takes candidates through a stage, so many at a time. An interruption kills what runs. */
static void run_stage(Tuner *tuner, const Stage *stage, Candidate *const *candidates, size_t count,
                      unsigned at_once)
{
    g_autoptr(GPtrArray) processes = list_of(process_free);
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    for (size_t next = 0; !was_interrupted() && (next < count || processes->len > 0);) {
        GError *error = NULL;
        if (next < count && processes->len < at_once) {
            Candidate *candidate = candidates[next++];
            Process *process = candidate->failure || candidate->is_repeat
                                   ? NULL
                                   : stage->start(tuner, candidate, &error);
            note_failure(candidate, error);
            if (process) {
                g_ptr_array_add(processes, process);
                g_ptr_array_add(owners, candidate);
            }
            continue;
        }
        if (isfinite(tuner->best->seconds))
            show_progress(tuner, stage->doing);
        Process *ended = process_wait_any((Process *const *)processes->pdata, processes->len);
        guint position = 0;
        if (!ended || !g_ptr_array_find(processes, ended, &position))
            return;
        if (process_check(ended, &error) && stage->finish)
            stage->finish(tuner, owners->pdata[position], ended);
        note_failure(owners->pdata[position], error);
        g_ptr_array_remove_index(processes, position);
        g_ptr_array_remove_index(owners, position);
    }
}

typedef struct {
    const Tuner *tuner;
    Candidate *candidate;
} Order;

static char *source_path(const Candidate *candidate)
{
    return g_strconcat(candidate->executable, ".c", NULL);
}

static void print_report(const Trial *trial, const GArray *knobs, const char *region)
{
    GVariantBuilder list;
    g_variant_builder_init(&list, G_VARIANT_TYPE("a(sxdax)"));
    FOR_ITEMS (const Knob, knob, knobs)
        g_variant_builder_add(&list, "(sxd@ax)", knob->name, (gint64)knob->value, knob->weight,
                              g_variant_new_fixed_array(G_VARIANT_TYPE_INT64, knob->alternatives,
                                                        knob->count, sizeof(gint64)));
    g_autoptr(GVariant) report = g_variant_ref_sink(g_variant_new(
        "(@asa(sxdax)t)",
        g_variant_new_strv((const char *const *)trial->commands->pdata, trial->commands->len),
        &list, (guint64)hash_text(region)));
    g_autofree char *text = g_variant_print(report, false);
    puts(text);
}

static bool check_measurable(const Trial *trial, GError **error)
{
    if (trial->state->tree->features & HAS_KERNEL)
        return fail(error, "it has a GPU kernel, which only `bench` can time");
    return trial_is_sound(trial) || fail(error, "the commands leave an illegal tree");
}

static int generate(void *data)
{
    const Order *order = data;
    const Tuner *tuner = order->tuner;
    const Experiment *experiment = tuner->experiment;
    g_autoptr(GError) error = NULL;
    g_auto(Trial) trial = trial_new(tuner->start, tuner->machine);
    g_autofree char *region =
        tuner->make(tuner, order->candidate, &trial, &error) && check_measurable(&trial, &error)
            ? c_region(experiment->generator, experiment->program, trial.state->meaning,
                       &experiment->options, &error)
            : NULL;
    g_autofree char *text = region ? harness_source(tuner->harness, region) : NULL;
    g_autofree char *path = source_path(order->candidate);
    if (text && g_file_set_contents_full(path, text, -1, 0, 0600, &error))
        print_report(&trial, order->candidate->knobs, region);
    else
        printf("!%s", error->message);
    return 0;
}

static Process *start_generating(Tuner *tuner, Candidate *candidate, G_GNUC_UNUSED GError **error)
{
    candidate->executable = scratch_file(tuner->harness->scratch, "");
    return process_fork(
        generate, &(Order){tuner, candidate},
        &(Launch){.name = "generating the code",
                  .seconds = fmin(tuner->experiment->toolchain.seconds, 2 * BUILD_SECONDS)});
}

static void read_knobs(Candidate *candidate, GVariantIter *knobs)
{
    const char *name = NULL;
    GVariant *others = NULL;
    gint64 value = 0;
    for (Knob knob = {0};
         g_variant_iter_loop(knobs, "(&sxd@ax)", &name, &value, &knob.weight, &others);) {
        gsize count = 0;
        const gint64 *values = g_variant_get_fixed_array(others, &count, sizeof *values);
        knob.name = g_intern_string(name);
        knob.value = value;
        for (knob.count = 0; knob.count < MIN(count, MOST_ALTERNATIVES); knob.count++)
            knob.alternatives[knob.count] = values[knob.count];
        g_array_append_val(candidate->knobs, knob);
    }
}

static void finish_generating(Tuner *tuner, Candidate *candidate, const Process *process)
{
    g_autofree char *text = process_output(process);
    g_autoptr(GVariant) report =
        g_variant_parse(G_VARIANT_TYPE(REPORT_TYPE), text, NULL, NULL, NULL);
    if (!report) {
        candidate->failure = g_strdup(text + (*text == '!'));
        return;
    }
    g_auto(GStrv) commands = NULL;
    g_autoptr(GVariantIter) knobs = NULL;
    guint64 hash = 0;
    g_variant_get(report, "(^asa(sxdax)t)", &commands, &knobs, &hash);
    for (char **command = commands; *command; command++)
        g_ptr_array_add(candidate->commands, g_strdup(*command));
    read_knobs(candidate, knobs);
    FOR_EACH (const Candidate, other, tuner->candidates)
        candidate->is_repeat |= other->hash == hash;
    candidate->hash = hash;
}

static Process *start_compiling(Tuner *tuner, Candidate *candidate, GError **error)
{
    g_autofree char *source = source_path(candidate);
    g_autoptr(GPtrArray) arguments =
        harness_compile_command(tuner->harness, source, candidate->executable, error);
    return arguments
               ? process_start(arguments,
                               &(Launch){.seconds = BUILD_SECONDS + 2 * tuner->compile_seconds},
                               error)
               : NULL;
}

static Process *start_timing(Tuner *tuner, Candidate *candidate, GError **error)
{
    return harness_start(tuner->harness, candidate->executable, tuner->sizes, RUNS, RUN_SECONDS,
                         NULL, error);
}

static void finish_timing(G_GNUC_UNUSED Tuner *tuner, Candidate *candidate, const Process *process)
{
    g_autoptr(GArray) times = harness_times(process);
    candidate->seconds = fmin(candidate->seconds, fmax(timing_of(times).least, 1e-9));
    if (times->len == 0)
        candidate->failure =
            g_strdup("it printed no time; does `config runner` pass on what it prints?");
}

static const Stage GENERATING = {"generating", start_generating, finish_generating};
static const Stage COMPILING = {"compiling", start_compiling, NULL};
static const Stage TIMING = {"timing", start_timing, finish_timing};

bool tuner_open(Tuner *tuner, GError **error)
{
    const Experiment *experiment = tuner->experiment;
    tuner->began = g_get_monotonic_time();
    tuner->candidates = list_of(candidate_free);
    Candidate *original = tuner->best = tuner_add(tuner, "the original", settings_new());
    experiment_report(experiment, "timing the original");
    if (!(tuner->harness =
              harness_new(experiment->program, &experiment->toolchain, false, error)) ||
        !(tuner->sizes = timing_sizes(experiment, error)))
        return false;
    gint64 moment = g_get_monotonic_time();
    if (!(original->executable = harness_build(tuner->harness, NULL, error)))
        return false;
    tuner->compile_seconds = seconds_since(moment);
    moment = g_get_monotonic_time();
    run_stage(tuner, &TIMING, &original, 1, 1);
    if (!isfinite(original->seconds))
        return fail(error, "%s%s", original->failure ? "the original cannot be timed: " : "",
                    original->failure ? original->failure : "interrupted");
    /* What takes much longer than the original has lost, unless it waits in a launcher's queue. */
    if (!*experiment->toolchain.runner)
        tuner->harness->toolchain.seconds =
            fmin(experiment->toolchain.seconds, 3 * seconds_since(moment) + 2);
    return true;
}

void tuner_clear(Tuner *tuner)
{
    g_clear_pointer(&tuner->harness, harness_free);
    g_clear_pointer(&tuner->sizes, g_array_unref);
    g_clear_pointer(&tuner->candidates, g_ptr_array_unref);
}

unsigned tuner_room(const Tuner *tuner)
{
    /* There must be time for one more batch, and about as much again for verifying. */
    const bool has_time = tuner->candidates->len == 1 ||
                          seconds_since(tuner->began) + 2 * tuner->slowest_batch < tuner->budget;
    return has_time && !was_interrupted()
               ? MIN(MAX(g_get_num_processors(), tuner->experiment->toolchain.jobs), MOST_IN_BATCH)
               : 0;
}

static void copy_repeated_times(const Tuner *tuner)
{
    FOR_EACH (Candidate, repeat, tuner->candidates)
        FOR_EACH (const Candidate, other, tuner->candidates)
            if (repeat->is_repeat && !other->is_repeat && other->hash == repeat->hash)
                repeat->seconds = other->seconds;
}

void tuner_measure(Tuner *tuner, guint first)
{
    const gint64 moment = g_get_monotonic_time();
    Candidate *const *batch = (Candidate *const *)tuner->candidates->pdata + first;
    const size_t count = tuner->candidates->len - first;
    const unsigned jobs = tuner->experiment->toolchain.jobs;
    run_stage(tuner, &GENERATING, batch, count, g_get_num_processors());
    run_stage(tuner, &COMPILING, batch, count, g_get_num_processors());
    run_stage(tuner, &TIMING, batch, count, jobs);
    Candidate *pair[] = {tuner->best, batch[0]};
    for (size_t k = 1; k < count; k++)
        pair[1] = batch[k]->seconds < pair[1]->seconds ? batch[k] : pair[1];
    /* A narrow lead may be the machine's doing, so both run again. */
    if (pair[1]->seconds < pair[0]->seconds * MARGIN && pair[1]->seconds > pair[0]->seconds * 0.8)
        run_stage(tuner, &TIMING, pair, 2, jobs);
    if (pair[1]->seconds < pair[0]->seconds * MARGIN)
        tuner->best = pair[1];
    copy_repeated_times(tuner);
    tuner->slowest_batch = fmax(0.8 * tuner->slowest_batch, seconds_since(moment));
}

static Candidate *fastest(const Tuner *tuner)
{
    Candidate *best = tuner->candidates->pdata[0];
    const double limit = best->seconds * MARGIN;
    FOR_EACH (Candidate, candidate, tuner->candidates)
        if (!candidate->is_repeat && candidate->seconds < fmin(best->seconds, limit))
            best = candidate;
    return best;
}

static bool passes(const Tuner *tuner, Trial *trial, GError **error)
{
    if (!trial_replay(trial, tuner->cursor, tuner->best->commands, error))
        return false;
    Experiment experiment = *tuner->experiment;
    experiment.program = program_for(experiment.program, trial->state->meaning);
    g_autoptr(GArray) none = settings_new();
    experiment.given = none;
    g_autofree char *sentence = verify(&experiment, trial->state->meaning, error);
    return sentence;
}

bool tuner_settle(Tuner *tuner, Trial *trial, GError **error)
{
    tuner->was_stopped = was_interrupted();
    interruption_forget();
    while ((tuner->best = fastest(tuner)) != tuner->candidates->pdata[0]) {
        GError *complaint = NULL;
        g_auto(Trial) attempt = trial_copy(trial);
        show_progress(tuner, "verifying");
        if (passes(tuner, &attempt, &complaint)) {
            trial_adopt(trial, &attempt);
            break;
        }
        g_prefix_error(&complaint, "not verified: ");
        note_failure(tuner->best, complaint);
        if (was_interrupted())
            return fail(error, "interrupted before the best candidate was verified");
    }
    return true;
}
