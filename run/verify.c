/* `verify`: the original and a back end's version run on the same made-up inputs. */
#include "run/backend.h"

#include <math.h>

/* The original's results are held in memory until the version has run on so many bytes. */
enum { BATCH_BYTES = 48 << 20, MIXED_SIZES = 2, FIRST_SIZE_FACTOR = 32 };
/* Seconds, and instances a second. */
static const double SPARE_SECONDS = 5, SLOWEST_RATE = 2e6;
/* How far the order in which threads add up a reduction may move a result. */
static const double THREADS_TOLERANCE = 1e-4;

/* Why a size told nothing. */
typedef enum { GAP_CRASH, GAP_ENDLESS, GAP_RACE, GAP_FALLBACK, GAP_CUT, GAP_MEMORY, GAP_COUNT } Gap;

static const char *const GAPS[GAP_COUNT] = {
    [GAP_CRASH] = "the original crashes, exits or leaves its arrays",
    [GAP_ENDLESS] = "the original takes too long",
    [GAP_RACE] = "the original's own threads race",
    [GAP_FALLBACK] = "a run-time test chooses the original loops",
    [GAP_CUT] = "the loops are too long for this device",
    [GAP_MEMORY] = "the arrays are too large"};

typedef struct {
    Version version;
    GPtrArray *batch; /* Of Comparison. */
    size_t batch_bytes;
    char *bounded;       /* The original with checks of subscripts, once it is needed. */
    GPtrArray *compared; /* The sizes at which the new loops ran and agreed. */
    unsigned gaps[GAP_COUNT];
    bool saw_effect;  /* In one of those, the region changed or printed something. */
    double tolerance; /* The largest that was needed. */
} Verifier;

static void verifier_clear(Verifier *verifier)
{
    version_clear(&verifier->version);
    g_ptr_array_unref(verifier->batch);
    g_ptr_array_unref(verifier->compared);
    g_free(verifier->bounded);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verifier, verifier_clear)

/* Mixed inputs come on top of a size's plain ones, and may well be more than the original takes. */
static bool note_gap(Verifier *verifier, const RunRequest *request, Gap gap)
{
    verifier->gaps[gap] += !request->is_mixed;
    return true;
}

static bool agree(const Verifier *verifier, const Comparison *comparison, const RunResult *other,
                  double tolerance, GError **error)
{
    return compare_results(verifier->version.harness, comparison->request.parameters,
                           &comparison->expected, other, tolerance, error);
}

/* A subscript that the model does not know may leave an array of the file's own, or a row. */
static bool original_overruns(Verifier *verifier, const Comparison *comparison)
{
    Harness *harness = verifier->version.harness;
    if (!has_indirection(harness->program))
        return false;
    g_autofree char *text = region_text(harness->program->region);
    if (!verifier->bounded)
        verifier->bounded = harness_build(
            harness, text, "-fsanitize=bounds -fsanitize-undefined-trap-on-error", NULL);
    g_auto(RunResult) result = {0};
    g_autoptr(GError) failure = NULL;
    return verifier->bounded &&
           !harness_run(harness, verifier->bounded, &comparison->request, &result, &failure) &&
           error_code(failure) == ERROR_PROGRAM_CRASHED;
}

/* How far the original is from itself on other numbers of threads: 0, THREADS_TOLERANCE or, where
 * made-up subscripts break its author's promise of independence, infinity. */
static double original_spread(const Verifier *verifier, const Comparison *comparison)
{
    static const unsigned teams[] = {1, 3, 8};
    Harness *harness = verifier->version.harness;
    double spread = 0;
    for (size_t k = 0; k < G_N_ELEMENTS(teams); k++) {
        RunRequest request = comparison->request;
        request.threads = teams[k];
        g_auto(RunResult) other = {0};
        if (!harness_run(harness, harness->original, &request, &other, NULL) ||
            agree(verifier, comparison, &other, 0, NULL))
            continue;
        if (request.is_mixed || !agree(verifier, comparison, &other, THREADS_TOLERANCE, NULL))
            return INFINITY;
        spread = THREADS_TOLERANCE;
    }
    return spread;
}

static bool judge(Verifier *verifier, const Comparison *comparison, GError **error)
{
    const RunRequest *request = &comparison->request;
    if (comparison->was_cut)
        return note_gap(verifier, request, GAP_CUT);
    if (!agree(verifier, comparison, &comparison->actual, 0, NULL)) {
        double tolerance = version_tolerance(&verifier->version);
        if (!agree(verifier, comparison, &comparison->actual, tolerance, NULL)) {
            if (original_overruns(verifier, comparison))
                return note_gap(verifier, request, GAP_CRASH);
            tolerance = fmax(tolerance, original_spread(verifier, comparison));
            if (isinf(tolerance))
                return note_gap(verifier, request, GAP_RACE);
            if (!agree(verifier, comparison, &comparison->actual, tolerance, error))
                return fail_at_sizes(error, request->parameters);
        }
        verifier->tolerance = fmax(verifier->tolerance, tolerance);
    }
    if (comparison->actual.fell_back)
        return note_gap(verifier, request, GAP_FALLBACK);
    verifier->saw_effect |= comparison->expected.changed_inputs || *comparison->expected.printed;
    if (!request->is_mixed)
        g_ptr_array_add(verifier->compared, g_array_ref((GArray *)request->parameters));
    return true;
}

static bool run_batch(Verifier *verifier, GError **error)
{
    Version *version = &verifier->version;
    if (verifier->batch->len > 0 && !version->backend->run(version, verifier->batch, error))
        return false;
    FOR_EACH (const Comparison, comparison, verifier->batch)
        if (!judge(verifier, comparison, error))
            return false;
    g_ptr_array_set_size(verifier->batch, 0);
    verifier->batch_bytes = 0;
    return true;
}

/* A loop on made-up data may never end, so the original gets no more time than its size explains.
 */
static Comparison *run_original(const Verifier *verifier, const RunRequest *request, GError **error)
{
    const Experiment *experiment = verifier->version.experiment;
    Harness *harness = verifier->version.harness;
    if (request->is_mixed || request->parameters->len > experiment->given->len ||
        request->parameters->len == 0)
        harness->toolchain.seconds = fmin(
            experiment->toolchain.seconds,
            SPARE_SECONDS + original_work(experiment, request->parameters, false) / SLOWEST_RATE);
    Comparison *comparison = comparison_new(harness, request, error);
    harness->toolchain.seconds = experiment->toolchain.seconds;
    return comparison;
}

/* Runs the original. Made-up inputs may be more than it can take, as when it divides by one. */
static bool add_to_batch(Verifier *verifier, const RunRequest *request, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Comparison) comparison = run_original(verifier, request, &failure);
    if (error_code(failure) == ERROR_TOO_LARGE)
        return note_gap(verifier, request, GAP_MEMORY);
    if (error_code(failure) == ERROR_PROGRAM_TIMED_OUT)
        return note_gap(verifier, request, GAP_ENDLESS);
    if (error_code(failure) == ERROR_PROGRAM_CRASHED || error_code(failure) == ERROR_PROGRAM_FAILED)
        return note_gap(verifier, request, GAP_CRASH);
    if (failure) {
        fail_as(error, error_code(failure), "the original: %s", failure->message);
        return fail_at_sizes(error, request->parameters);
    }
    if (comparison->expected.fell_back)
        return note_gap(verifier, request, GAP_FALLBACK);
    FOR_ITEMS (const Saved, saved, comparison->expected.inputs)
        verifier->batch_bytes += saved->size;
    g_ptr_array_add(verifier->batch, g_steal_pointer(&comparison));
    return verifier->batch_bytes < BATCH_BYTES || run_batch(verifier, error);
}

/* Sizes that nobody gave keep to the back end's limit of memory, once one has been of use. */
static bool compare_at(Verifier *verifier, const GPtrArray *sizes, GError **error)
{
    const Experiment *experiment = verifier->version.experiment;
    bool has_work = false;
    for (guint k = 0; k < sizes->len && verifier->gaps[GAP_ENDLESS] == 0; k++) {
        const GArray *parameters = sizes->pdata[k];
        RunRequest request = {.parameters = parameters};
        if (parameters->len > experiment->given->len)
            request.most_bytes =
                verifier->version.backend->most_bytes * (has_work ? 1 : FIRST_SIZE_FACTOR);
        experiment_report(experiment, "comparing at size %u of %u", k + 1, sizes->len);
        if (!add_to_batch(verifier, &request, error))
            return false;
        FOR_EACH (const Comparison, comparison, verifier->batch)
            has_work |= comparison->expected.changed_inputs;
        has_work |= verifier->saw_effect;
    }
    return run_batch(verifier, error);
}

/* Zeros and negative numbers take the branches that plain inputs never do. They also cancel, which
 * no tolerance survives. */
static bool compare_mixed(Verifier *verifier, GError **error)
{
    const GPtrArray *sizes = verifier->compared;
    if (version_tolerance(&verifier->version) > 0 && verifier->saw_effect)
        return true;
    const double most_bytes = verifier->version.backend->most_bytes * FIRST_SIZE_FACTOR;
    for (guint k = sizes->len - MIN(sizes->len, MIXED_SIZES); k < sizes->len; k++)
        if (!add_to_batch(
                verifier,
                &(RunRequest){sizes->pdata[k], .is_mixed = true, .most_bytes = most_bytes}, error))
            return false;
    return run_batch(verifier, error);
}

static void *fail_idle(const Verifier *verifier, GError **error)
{
    Gap commonest = GAP_FALLBACK;
    for (Gap gap = 0; gap < GAP_COUNT; gap++)
        commonest = verifier->gaps[gap] > verifier->gaps[commonest] ? gap : commonest;
    if (verifier->gaps[commonest] == 0)
        return fail_as(error, ERROR_NOT_APPLICABLE,
                       "nothing could be compared: at the sizes tried, the region changes and "
                       "prints nothing; give others, as in `verify n=8`");
    return fail_as(error, ERROR_NOT_APPLICABLE,
                   "nothing could be compared, as the new loops never ran: on the inputs that "
                   "pleach makes up, %s; give other sizes, as in `verify n=8`",
                   GAPS[commonest]);
}

static char *summary_of(const Verifier *verifier, bool was_traced)
{
    const guint count = verifier->compared->len;
    GString *text = g_string_new("the same results with contraction off, ");
    if (verifier->tolerance > 0)
        g_string_append_printf(text, "integers exactly and floating point to a relative %.0e,",
                               verifier->tolerance);
    else
        g_string_append(text, "bit for bit,");
    g_string_append_printf(text, " at %u size%s%s", count, count == 1 ? "" : "s",
                           was_traced ? ", and no race in the trace," : "");
    if (verifier->version.device)
        g_string_append_printf(text, " on %s", verifier->version.device);
    for (Gap gap = 0; gap < GAP_COUNT; gap++)
        if (verifier->gaps[gap] > 0 && gap != GAP_MEMORY)
            g_string_append_printf(text, "; at %u more %s", verifier->gaps[gap], GAPS[gap]);
    return g_string_free(text, false);
}

void verification_clear(Verification *verification)
{
    g_clear_pointer(&verification->sentence, g_free);
}

bool verify(const Experiment *experiment, const Node *tree, Verification *result, GError **error)
{
    if (!experiment->program->region)
        return verify_instances(experiment, tree, result, error);
    const Backend *backend = backend_for(&experiment->toolchain, tree);
    g_autoptr(GPtrArray) sizes = verify_sizes(experiment, tree, backend->most_instances, error);
    experiment_report(experiment, "compiling");
    g_autoptr(Harness) harness =
        sizes ? harness_new(experiment->program, &experiment->toolchain, true, error) : NULL;
    if (!harness)
        return false;
    g_auto(Verifier) verifier = {.version = version_new(backend, experiment, harness, tree, NULL),
                                 .batch = list_of(comparison_free),
                                 .compared = list_of(g_array_unref)};
    if (!harness_build_original(harness, !backend->has_fallback, error) ||
        !version_make(&verifier.version, error) || !compare_at(&verifier, sizes, error) ||
        !compare_mixed(&verifier, error))
        return false;
    if (!verifier.saw_effect) {
        g_autoptr(GPtrArray) others = verify_other_sizes(experiment, tree, backend->most_instances);
        if (!compare_at(&verifier, others, error) || !compare_mixed(&verifier, error))
            return false;
    }
    bool was_traced = false;
    if (!verifier.saw_effect)
        return fail_idle(&verifier, error);
    if (backend->check_races &&
        !backend->check_races(&verifier.version, verifier.compared, &was_traced, error))
        return false;
    *result = (Verification){
        summary_of(&verifier, was_traced), verifier.compared->len, verifier.tolerance,
        verifier.gaps[GAP_ENDLESS] > 0 ||
            verifier.gaps[GAP_CRASH] + verifier.gaps[GAP_RACE] > verifier.compared->len};
    return true;
}
