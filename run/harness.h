/* Builds and runs versions of a C program's region, each as a program of its own. */
#pragma once

#include "run/toolchain.h"
#include "tree/program.h"
#include "tree/region.h"

typedef struct {
    const Program *program;
    Toolchain toolchain;
    /* For comparing: no fused multiply-add, and macros that are sizes become variables. */
    bool is_exact;
    Scratch *scratch;
    char *driver;      /* The object file of the fixed half. */
    GPtrArray *inputs; /* The Variable that the driver makes memory for. */
} Harness;

Harness *harness_new(const Program *program, const Toolchain *toolchain, bool is_exact,
                     GError **error);
void harness_free(Harness *harness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Harness, harness_free)

/* The whole file around a region's text, or around the original's for NULL. */
char *harness_source(const Harness *harness, const char *region);
/* The command that compiles such a source file into `executable`. */
GPtrArray *harness_compile_command(const Harness *harness, const char *source,
                                   const char *executable, GError **error);
/* Both steps. Gives the executable's path. */
char *harness_build(Harness *harness, const char *region, GError **error);

/* What the driver is told of one input. */
typedef struct {
    long first_row, rows;
    long columns; /* Of a table of pointers, and otherwise 0. */
    long bound;   /* Of the integers in it, or 0. */
} InputSize;

GArray *harness_input_sizes(const Harness *harness, const GArray *parameters);
/* Runs it up to `runs` times, but starts no further run after `seconds`. Saves to `file` unless
 * that is NULL. */
Process *harness_start(Harness *harness, const char *executable, const GArray *parameters,
                       long runs, double seconds, const char *file, GError **error);
/* The times that a finished run printed, as double. */
GArray *harness_times(const Process *process);

/* One input in a saved file. */
typedef struct {
    char *bytes; /* Without the margins, which lie on both sides. */
    size_t size, row_size;
} Saved;

enum { SAVED_MARGIN = 64 };
/* The inputs in the contents of such a file, or NULL if it is short. */
GArray *harness_saved(const GArray *sizes, char *contents, size_t length);
/* "a[3][4]" for a byte of an input. */
char *harness_element_name(const Harness *harness, size_t input, const GArray *parameters,
                           const InputSize *size, const Saved *saved, long offset);
/* The parameter values at which every subscript stays within the declared sizes. */
isl_set *parameters_in_bounds(const Program *program);
