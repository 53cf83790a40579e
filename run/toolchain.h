/* How code is compiled and run. */
#pragma once

#include "base/process.h"
#include "base/scratch.h"

typedef enum { DEVICE_VULKAN, DEVICE_CUDA } DeviceKind;

typedef struct {
    const char *compiler, *flags, *runner;
    unsigned threads, jobs;
    double seconds;       /* For one compilation or one run. */
    double queue_seconds; /* For waiting until the runner starts a run. */

    /* What stands for -march=native on the runner's machine, or NULL if that is like this one. */
    const char *runner_target;

    /* For whole programs: the user's commands, or the arguments of one that pleach builds. */
    const char *build, *run, *arguments;
    /* What of a run is compared: files besides what it prints, but for some lines and digits. */
    const char *outputs, *ignored;
    unsigned digits;

    DeviceKind device;
    const char *device_compiler, *device_flags;
} Toolchain;

typedef enum {
    RUNS_HERE,
    RUNS_ON_RUNNER, /* Behind `config runner`, if there is one. */
} Venue;

/* A folder that the venue can read: on a cluster, that is not /tmp. */
Scratch *toolchain_scratch(const Toolchain *toolchain, Venue venue, GError **error);
/* The compiler and its flags. */
GPtrArray *toolchain_compiler(const Toolchain *toolchain, Venue venue, GError **error);
/* A `seconds` of 0 stands for the limit on a run, but at least a minute. */
Process *toolchain_start_compiler(const Toolchain *toolchain, const GPtrArray *arguments,
                                  const Scratch *scratch, double seconds, GError **error);
bool toolchain_compile(const Toolchain *toolchain, const GPtrArray *arguments,
                       const Scratch *scratch, double seconds, GError **error);
/* Starts compiled code, which has to print STARTED_MARK. `launch` has what else is known. */
Process *toolchain_start(const Toolchain *toolchain, Venue venue, const GPtrArray *arguments,
                         Launch launch, GError **error);
/* The text of a file in run/driver. */
BORROWED const char *driver_text(const char *name);
