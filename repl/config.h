/* The settings that `config` shows and changes. */
#pragma once

#include "render/lower.h"
#include "run/harness.h"
#include "transforms/edit.h"

typedef struct {
    CodeOptions print;
    Toolchain toolchain; /* Its texts are interned. */
    Workshop workshop;
    unsigned time_limit;   /* Seconds of processor time for one command; 0 for none. */
    unsigned memory_limit; /* Megabytes; 0 for none. */
} Config;

/* The defaults, with this machine's vectors, caches and processors. */
Config config_default(void);
GPtrArray *config_names(void);
