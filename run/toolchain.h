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

    /* For whole programs: the user's commands, or the arguments of one that pleach builds. */
    const char *build, *run, *arguments;
    /* What of a run is compared: files besides what it prints, but for some lines and digits. */
    const char *outputs, *ignored;
    unsigned digits;

    DeviceKind device;
    const char *device_compiler, *device_flags;
} Toolchain;
