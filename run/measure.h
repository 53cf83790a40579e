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
    const GArray *seen;  /* Those that a profile saw, or NULL. */
    /* Told what is going on during long work. May be NULL. */
    void (*progress)(const char *text, void *data);
    void *data;
} Experiment;

void experiment_report(const Experiment *experiment, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Puts the sizes before an error's message. Returns NULL. */
void *fail_at_sizes(GError **error, const GArray *parameters);

/* What a comparison that found no difference covered. */
typedef struct {
    char *sentence;
    unsigned sizes;
    double tolerance; /* Relative; 0 if the bits were equal. */
    bool is_thin;     /* The original failed on most of the inputs. */
} Verification;

void verification_clear(Verification *verification);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verification, verification_clear)
/* Fails with the first difference, or with ERROR_NOT_APPLICABLE if made-up inputs show nothing. */
bool verify(const Experiment *experiment, const Node *tree, Verification *result, GError **error);
/* The same for an input without a source file: it compares the instances and their order. */
bool verify_instances(const Experiment *experiment, const Node *tree, Verification *result,
                      GError **error);
/* The parameter values to compare at, each a GArray of Setting. */
GPtrArray *verify_sizes(const Experiment *experiment, const Node *tree, double most_instances,
                        GError **error);
/* Further ones, for when a run-time test has refused all of those. */
GPtrArray *verify_other_sizes(const Experiment *experiment, const Node *tree,
                              double most_instances);

typedef struct {
    double median, least, most; /* Seconds. */
    size_t runs;
} Timing;

Timing timing_of(GArray *seconds);
char *seconds_text(double seconds);
double seconds_since(gint64 moment);

typedef struct {
    GArray *sizes;
    Timing original, current;
    double operations;     /* Floating-point, in one run. */
    char *device;          /* If the current code ran on one. */
    bool fell_back;        /* A run-time test chose the original loops. */
    double with_transfers; /* Seconds with the copies to and from the device, or 0. */
} Benchmark;

void benchmark_clear(Benchmark *benchmark);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Benchmark, benchmark_clear)
bool bench(const Experiment *experiment, const Node *tree, Benchmark *result, GError **error);
/* Adds the times of the harness's original. Fails with ERROR_NOT_APPLICABLE if it crashes. */
bool time_original(Harness *harness, const RunRequest *request, GArray *seconds, GError **error);
/* The sizes to time at: those given, those of a profile, those that the source names, or else large
 * ones. */
GArray *timing_sizes(const Experiment *experiment, GError **error);
/* How many instances the original runs, or how many floating-point operations. */
double original_work(const Experiment *experiment, const GArray *sizes, bool as_operations);
