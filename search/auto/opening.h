/* The first steps for a C program: its helpers are written out, and its borders peeled. Both read
 * the source again, and may bring new parameters. */
#pragma once

#include "search/auto/auto.h"

typedef struct {
    Trial trial;
    Trial unpeeled; /* What gains are measured from: the model can only guess at a call. */
    size_t at;
    GArray *sizes;
} Opening;

/* The same sizes, and sensible ones for further parameters. NULL if the program excludes them. */
GArray *sizes_for(const Program *program, const GArray *sizes);
Opening opening_of(const Trial *trial, size_t at, const GArray *sizes, bool peels);
void opening_clear(Opening *opening);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Opening, opening_clear)
