/* A private folder. It is removed when this process ends, however that happens. */
#pragma once

#include "base/error.h"

typedef struct {
    char *path;
    int lifeline;
    GPid janitor;
    unsigned files;
} Scratch;

/* In `parent`, or with NULL where temporary files go. */
Scratch *scratch_new(const char *parent, GError **error);
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)
/* A path in it that no other call in this process gives. */
char *scratch_file(Scratch *scratch, const char *suffix);
/* Writes a file that only the user can read. */
bool scratch_write(const char *path, const char *text, GError **error);
