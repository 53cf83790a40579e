/* The machine on which `config runner` runs things, which on a cluster is not this one. */
#pragma once

#include "run/toolchain.h"

typedef struct {
    unsigned threads, vector_bytes; /* 0 if the runner did not pass on the answer. */
    size_t cache_bytes[3];          /* 0 where they are not known. */
    const char *target;             /* Interned; as Toolchain.runner_target. */
} NodeFacts;

/* Asks with a small program. */
bool node_probe(const Toolchain *toolchain, NodeFacts *facts, GError **error);
