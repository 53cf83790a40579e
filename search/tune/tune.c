/* Times the candidates for one region on inputs that are made up. */
#include "search/tune/tune.h"

#include "tree/analysis/expansion.h"

#include <math.h>

enum { RUNS = 7, MOST_IN_BATCH = 64, PROGRESS_ROWS = 5, FINALISTS = 3, FINAL_ROUNDS = 3 };
/* How long a candidate is run again and again, and how much faster it must be to count as better.
 */
static const double RUN_SECONDS = 0.25, MARGIN = 0.985;
/* A candidate that takes longer to compile is of no use to anyone. */
static const double BUILD_SECONDS = 10;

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

static const Backend *backend_of(const Candidate *candidate)
{
    return backend_of_kind(&candidate->tuner->experiment->toolchain, candidate->has_kernels);
}

/* Calls `step` on the candidate's version, with its tree if the back end needs that. */
static GVariant *with_version(Candidate *candidate,
                              GVariant *(*step)(const Tuner *, Version *, GError **),
                              GError **error)
{
    const Tuner *tuner = candidate->tuner;
    const Backend *backend = backend_of(candidate);
    g_auto(Trial) trial = trial_new(tuner->start, tuner->machine);
    if (backend->keeps_tree && !candidate_replay(candidate, &trial, error))
        return NULL;
    const Node *tree = backend->keeps_tree ? trial.state->meaning : NULL;
    Experiment experiment = *tuner->experiment;
    experiment.program = tree ? program_for(trial.state->program, tree) : experiment.program;
    experiment.progress = NULL;
    g_auto(Version) version =
        version_new(backend, &experiment, tuner->harness, tree, candidate->stem);
    return step(tuner, &version, error);
}

static GVariant *build_version(const Tuner *tuner, Version *version, GError **error)
{
    return !version->backend->build ||
                   version->backend->build(version, BUILD_SECONDS + 2 * tuner->compile_seconds,
                                           error)
               ? g_variant_new_boolean(true)
               : NULL;
}

static RunRequest timed_runs(const Tuner *tuner)
{
    return (RunRequest){tuner->sizes, .runs = RUNS, .seconds = RUN_SECONDS};
}

static GVariant *time_version(const Tuner *tuner, Version *version, GError **error)
{
    const RunRequest request = timed_runs(tuner);
    g_autoptr(GArray) times = array_of(sizeof(double), NULL);
    if (!version->backend->time(version, &request, times, error))
        return NULL;
    return version->fell_back
               ? fail(error, "at these sizes its run-time test chooses the original loops")
               : g_variant_new_double(timing_of(times).least);
}

static GVariant *build_candidate(Candidate *candidate, GError **error)
{
    return with_version(candidate, build_version, error);
}

static GVariant *time_candidate(Candidate *candidate, GError **error)
{
    return with_version(candidate, time_version, error);
}

static void take_time(Candidate *candidate, GVariant *seconds)
{
    candidate->seconds = fmin(candidate->seconds, g_variant_get_double(seconds));
}

static const Stage COMPILING = {"compiling", build_candidate, NULL, false};
static const Stage TIMING = {"timing", time_candidate, take_time, false};
static const Stage PLAYING_OFF = {"the play-off", time_candidate, take_time, false};

bool tuner_open(Tuner *tuner, GError **error)
{
    const Experiment *experiment = tuner->experiment;
    tuner_init(tuner);
    experiment_report(experiment, "timing the original");
    if (!(tuner->harness =
              harness_new(experiment->program, &experiment->toolchain, false, error)) ||
        !(tuner->sizes = timing_sizes(experiment, error)))
        return false;
    gint64 moment = g_get_monotonic_time();
    if (!harness_build_original(tuner->harness, false, error))
        return false;
    tuner->compile_seconds = seconds_since(moment);
    moment = g_get_monotonic_time();
    const RunRequest request = timed_runs(tuner);
    g_autoptr(GArray) times = array_of(sizeof(double), NULL);
    if (!time_original(tuner->harness, &request, times, error)) {
        g_prefix_error(error, "the original cannot be timed: ");
        return false;
    }
    tuner->best->stem = g_strdup(tuner->harness->original);
    tuner->best->seconds = timing_of(times).least;
    /* What takes much longer than the original has lost. */
    tuner->harness->toolchain.seconds =
        fmin(experiment->toolchain.seconds, 3 * seconds_since(moment) + 2);
    return true;
}

unsigned tuner_room(const Tuner *tuner)
{
    /* There must be time for one more batch, and about as much again for the end. */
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
    stage_run(&GENERATING, batch, count, g_get_num_processors(), show_progress);
    stage_run(&COMPILING, batch, count, g_get_num_processors(), show_progress);
    stage_run(&TIMING, batch, count, jobs, show_progress);
    Candidate *pair[] = {tuner->best, batch[0]};
    for (size_t k = 1; k < count; k++)
        pair[1] = batch[k]->seconds < pair[1]->seconds ? batch[k] : pair[1];
    /* A narrow lead may be the machine's doing, so both run again. */
    if (pair[1]->seconds < pair[0]->seconds * MARGIN && pair[1]->seconds > pair[0]->seconds * 0.8)
        stage_run(&TIMING, pair, 2, jobs, show_progress);
    if (pair[1]->seconds < pair[0]->seconds * MARGIN)
        tuner->best = pair[1];
    copy_repeated_times(tuner);
    tuner->slowest_batch = fmax(0.8 * tuner->slowest_batch, seconds_since(moment));
}

static GPtrArray *finalists_of(const Tuner *tuner)
{
    g_autoptr(GPtrArray) ranking = tuner_ranking(tuner, false);
    GPtrArray *finalists = g_ptr_array_new();
    for (guint k = 0; k < ranking->len; k++) {
        Candidate *candidate = ranking->pdata[k];
        candidate->is_finalist = k < FINALISTS || candidate == tuner->favourite ||
                                 candidate == tuner->candidates->pdata[0];
        if (candidate->is_finalist)
            g_ptr_array_add(finalists, candidate);
    }
    return finalists;
}

/* The best of many times is partly luck, and they were taken at different moments. So the finalists
 * forget theirs and run in turns. */
static void play_off(Tuner *tuner)
{
    g_autoptr(GPtrArray) finalists = finalists_of(tuner);
    if (finalists->len < 2 || tuner->was_stopped)
        return;
    g_autofree double *before = g_new(double, finalists->len);
    for (guint k = 0; k < finalists->len; k++) {
        Candidate *finalist = finalists->pdata[k];
        before[k] = finalist->seconds;
        finalist->seconds = INFINITY;
    }
    for (int round = 1; round <= FINAL_ROUNDS; round++) {
        experiment_report(tuner->experiment, "the play-off among %u, round %d of %d",
                          finalists->len, round, FINAL_ROUNDS);
        stage_run(&PLAYING_OFF, (Candidate *const *)finalists->pdata, finalists->len,
                  tuner->experiment->toolchain.jobs, NULL);
    }
    tuner->was_stopped = was_interrupted();
    interruption_forget();
    for (guint k = 0; k < finalists->len; k++) {
        Candidate *finalist = finalists->pdata[k];
        const bool is_original = finalist == tuner->candidates->pdata[0];
        if (finalist->failure ? is_original : tuner->was_stopped)
            finalist->seconds = before[k];
    }
    copy_repeated_times(tuner);
}

Candidate *tuner_winner(const Tuner *tuner, double margin)
{
    Candidate *best = tuner->candidates->pdata[0];
    const bool has_favourite = tuner->favourite && tuner->favourite->is_finalist;
    const double favourite = has_favourite ? tuner->favourite->seconds : INFINITY;
    const double limit = fmin(best->seconds * margin, favourite * MARGIN);
    if (favourite < best->seconds * margin)
        best = tuner->favourite;
    FOR_EACH (Candidate, candidate, tuner->candidates)
        if (candidate->is_finalist && candidate->seconds < fmin(best->seconds, limit))
            best = candidate;
    return best;
}

bool candidate_verify(const Candidate *candidate, Trial *trial, GError **error)
{
    if (!candidate_replay(candidate, trial, error))
        return false;
    Experiment experiment = *candidate->tuner->experiment;
    experiment.program = program_for(trial->state->program, trial->state->meaning);
    g_autoptr(GArray) none = settings_new();
    experiment.given = none;
    experiment.seen = candidate->tuner->sizes;
    g_auto(Verification) verification = {0};
    return verify(&experiment, trial->state->meaning, &verification, error);
}

bool tuner_settle(Tuner *tuner, Trial *trial, GError **error)
{
    tuner->was_stopped = was_interrupted();
    interruption_forget();
    for (;;) {
        play_off(tuner);
        if ((tuner->best = tuner_winner(tuner, MARGIN)) == tuner->candidates->pdata[0])
            return true;
        g_autoptr(GError) complaint = NULL;
        g_auto(Trial) attempt = trial_copy(trial);
        show_progress(tuner, "verifying");
        if (candidate_verify(tuner->best, &attempt, &complaint)) {
            trial_adopt(trial, &attempt);
            return true;
        }
        if (was_interrupted())
            return fail(error, "interrupted before the best candidate was verified");
        if (error_code(complaint) == ERROR_NOT_APPLICABLE)
            return fail_as(error, ERROR_NOT_APPLICABLE, "%s", complaint->message);
        candidate_fail(tuner->best, "not verified: %s", complaint->message);
    }
}
