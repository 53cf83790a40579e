/* A back end prints a tree's code, builds it and runs it. `verify`, `bench` and `tune` know no more
 * of it than this. A new one defines a Backend and is listed in backend.c. */
#pragma once

#include "run/measure.h"

/* One set of inputs, on which the original has run. */
typedef struct {
    RunRequest request;
    RunResult expected;
    RunResult actual; /* What the back end's `run` leaves. */
    bool was_cut;     /* The device cannot run so much, so `actual` means nothing. */
} Comparison;

typedef struct Backend Backend;

/* A tree's code on its way through a back end. `tune` takes each step in another process, so what
 * one step leaves for the next has to be in files. */
typedef struct {
    const Backend *backend;
    const Experiment *experiment;
    Harness *harness;
    const Node *tree; /* In `build` and `time`, NULL unless the back end `keeps_tree`. */
    char *stem;       /* Its files start with this path. */

    uint64_t hash;         /* Of the printed code. */
    double tolerance;      /* Relative, if the device's arithmetic is not C's. `run` sets it. */
    char *device;          /* What it ran on, unless that is the processor. */
    bool fell_back;        /* When it was timed, a run-time test chose the original loops. */
    double with_transfers; /* Seconds of the last timing with the copies to and fro, or 0. */
} Version;

struct Backend {
    /* The limits of one comparison at sizes that the user did not give. */
    double most_instances, most_bytes;
    bool keeps_tree; /* pleach plays the host, from the tree. */
    /* Its code tests the model's conditions itself. Otherwise it runs only where they hold. */
    bool has_fallback;

    bool (*print)(Version *version, GError **error);
    /* Within so many seconds, or with 0 the usual limit. May be NULL. */
    bool (*build)(Version *version, double seconds, GError **error);
    /* Runs on the inputs of each Comparison. The harness is exact. */
    bool (*run)(Version *version, const GPtrArray *comparisons, GError **error);
    /* Adds the times of the runs that `request` asks for, as double. The harness is not exact. */
    bool (*time)(Version *version, const RunRequest *request, GArray *seconds, GError **error);
    /* A run may get the right results out of a race by chance. This looks for races at one of the
     * sizes, if any is small enough. May be NULL. */
    bool (*check_races)(Version *version, const GPtrArray *sizes, bool *was_checked,
                        GError **error);
};

extern const Backend PROCESSOR_BACKEND, VULKAN_BACKEND, CUDA_BACKEND;

/* For the trees with kernels, or for those without. */
BORROWED const Backend *backend_of_kind(const Toolchain *toolchain, bool has_kernels);
BORROWED const Backend *backend_for(const Toolchain *toolchain, const Node *tree);

/* `stem` may be NULL for a new one. */
Version version_new(const Backend *backend, const Experiment *experiment, Harness *harness,
                    const Node *tree, const char *stem);
void version_clear(Version *version);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Version, version_clear)
/* Prints and builds. */
bool version_make(Version *version, GError **error);

/* Runs the harness's original, and saves what it leaves. */
Comparison *comparison_new(Harness *harness, const RunRequest *request, GError **error);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)
/* Fails with the first element that differs by more than the relative tolerance. */
bool compare_results(const Harness *harness, const GArray *parameters, const RunResult *expected,
                     const RunResult *actual, double tolerance, GError **error);
/* How far a version's results may be from the original's. */
double version_tolerance(const Version *version);
