/* Builds and runs versions of a region, each as a program of its own, on inputs that are made up.
 */
#pragma once

#include "run/inputs.h"
#include "run/toolchain.h"
#include "tree/region.h"

typedef struct {
    const Program *program;
    Toolchain toolchain;
    /* For comparing: no fused multiply-add, and macros that are sizes become variables. */
    bool is_exact;
    Scratch *scratch;
    char *driver;      /* The object file of the fixed half. */
    char *original;    /* The stem of the original's program, once that is built. */
    GPtrArray *inputs; /* The Variable that the driver makes memory for. */
    GHashTable *sizes; /* From parameter values, as text, to a GArray of InputSize. */
} Harness;

/* The statement by which a region's text says that it runs the original loops after all. */
#define NOTE_FALLBACK "pleach_fell_back = 1;"

/* Fails with ERROR_NOT_APPLICABLE if the inputs cannot be made up. */
Harness *harness_new(const Program *program, const Toolchain *toolchain, bool is_exact,
                     GError **error);
void harness_free(Harness *harness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Harness, harness_free)

/* The whole file around a region's text. */
char *harness_source(const Harness *harness, const char *region);
/* The text with what its OpenMP directives need around them. */
char *harness_in_team(const Program *program, const char *region);
/* Writes that beside `stem`, and compiles it into the executable `stem`. */
bool harness_write(const Harness *harness, const char *stem, const char *region, GError **error);
bool harness_compile(const Harness *harness, const char *stem, double seconds, GError **error);
/* Both steps. `flags` are further ones for the compiler. Gives the executable's path. */
char *harness_build(Harness *harness, const char *region, const char *flags, GError **error);
/* Sets `original`. With `notes_conditions` it "falls back" where the model does not hold. */
bool harness_build_original(Harness *harness, bool notes_conditions, GError **error);
char *region_text(const Region *region);

/* One run of such a program. */
typedef struct {
    const GArray *parameters;
    bool is_mixed;     /* The inputs have zeros and negative numbers too. */
    long runs;         /* With 0, the inputs stay as the region would get them. */
    double seconds;    /* No further run starts after these. */
    bool saves;        /* The result is to have the memory. */
    unsigned threads;  /* Or 0 for the toolchain's. */
    double most_bytes; /* Of the inputs, or 0. Beyond that it fails with ERROR_TOO_LARGE. */
} RunRequest;

/* One input after a run. */
typedef struct {
    char *bytes;
    size_t size, row_size;
} Saved;

typedef struct {
    char *contents, *printed;
    GArray *inputs;  /* Of Saved, pointing into `contents`. */
    GArray *seconds; /* Of double, for each run. */
    bool fell_back, changed_inputs;
} RunResult;

void run_result_clear(RunResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunResult, run_result_clear)

bool harness_run(Harness *harness, const char *executable, const RunRequest *request,
                 RunResult *result, GError **error);
/* Where the original leaves an input, as it may by a subscript that the model does not know, that
 * input grows, for this run and all later ones. So the original has to run first. */
bool harness_run_original(Harness *harness, const RunRequest *request, RunResult *result,
                          GError **error);
BORROWED GArray *harness_input_sizes(const Harness *harness, const GArray *parameters);
