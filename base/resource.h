/* The files that are built into the program: examples, lessons and the driver's source. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *path; /* From the project's root. */
    const char *text;
} Resource;

/* In the order of their paths, ending with a NULL path. The build generates it. */
extern const Resource RESOURCES[];
