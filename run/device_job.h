/* Plays the host for a tree's shaders: works out the buffers and dispatches of each run, and has
 * the helper program carry them out. run/vulkan/main.c describes what the two exchange. */
#pragma once

#include "render/code/glsl/shaders.h"
#include "run/measure.h"

/* One of the program's variables in the host's memory. */
typedef struct {
    const char *name;
    char *bytes;
    long first, size; /* In bytes; `first` counts from where C's pointer leads. */
} HostMemory;

typedef struct {
    const Kernel *kernel;
    long first[AXES], groups[AXES]; /* As the kernel defines them. */
} Dispatch;

typedef struct {
    const GArray *parameters;
    GArray *memories;    /* Of HostMemory. The run writes its results there. */
    size_t record_words; /* Room in the log. */
    unsigned repetitions;

    GArray *dispatches;
    GArray *log;  /* Of int32_t. */
    bool was_cut; /* The device ended a loop early, so the results mean nothing. */
} DeviceRun;

/* An empty array of them. */
GArray *device_runs_new(void);
BORROWED DeviceRun *device_runs_add(GArray *runs, const GArray *parameters);

/* Gives the device's name, and adds the time of each repetition to `seconds` unless it is NULL. */
char *device_execute(const Experiment *experiment, const Shaders *shaders, GArray *runs,
                     GArray *seconds, GError **error);
void *fail_cut(GError **error, const char *device);
