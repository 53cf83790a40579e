/* Running a tree's code beside the original's: `verify` and `bench`. */
#pragma once

#include "render/code/c_code.h"
#include "run/harness.h"

typedef struct {
    const Program *program;
    Generator *generator;
    CodeOptions options;
    Toolchain toolchain;
    const GArray *given; /* The parameter values that the user has set. */
    /* Told what is going on during long work. May be NULL. */
    void (*progress)(const char *text, void *data);
    void *data;
} Experiment;

void experiment_report(const Experiment *experiment, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Gives a sentence on what was compared, or fails with the first difference. */
char *verify(const Experiment *experiment, const Node *tree, GError **error);
/* The parameter values to compare at, each a GArray of Setting. */
GPtrArray *verify_sizes(const Experiment *experiment, const Node *tree, GError **error);
/* Puts the sizes before an error's message. Returns NULL. */
void *fail_at_sizes(GError **error, const GArray *parameters);

/* What one run left in memory, and what it printed. */
typedef struct {
    char *contents, *printed;
    GArray *inputs; /* Of Saved, pointing into `contents`. */
} RunResult;

void run_result_clear(RunResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunResult, run_result_clear)
/* With `runs` of 0, the inputs as the region would get them. */
bool run_and_save(Harness *harness, const char *executable, const GArray *parameters, long runs,
                  RunResult *result, GError **error);
/* Fails with the first element in which two saved files differ by more than the relative tolerance.
 */
bool compare_saved(const Harness *harness, const GArray *parameters, const GArray *expected,
                   const GArray *actual, double tolerance, GError **error);

typedef struct {
    double median, least, most; /* Seconds. */
    size_t runs;
} Timing;

Timing timing_of(GArray *seconds);
char *seconds_text(double seconds);

typedef struct {
    GArray *sizes;
    Timing original, current;
    double operations; /* Floating-point, in one run. */
    char *device;      /* If the current code ran on one. */
} Benchmark;

void benchmark_clear(Benchmark *benchmark);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Benchmark, benchmark_clear)
bool bench(const Experiment *experiment, const Node *tree, Benchmark *result, GError **error);
/* The sizes to time at: those given, those that the source names, or else large ones. */
GArray *timing_sizes(const Experiment *experiment, GError **error);
/* How many instances the original runs, or how many floating-point operations. */
double original_work(const Experiment *experiment, const GArray *sizes, bool as_operations);
