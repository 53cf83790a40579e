/* Revisions that have left memory. A temporary file keeps what it takes to make each again. */
#pragma once

#include "base/error.h"

typedef struct Archive Archive;

typedef struct {
    size_t parent;
    uint64_t hash; /* Of its tree. */
    char *command;
    const char *reason; /* Interned, or NULL. */
} Record;

void record_clear(Record *record);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Record, record_clear)

/* NULL if no temporary file can be made. */
Archive *archive_new(void);
void archive_free(Archive *archive);
/* How many it has: those with the numbers from 0 on. */
size_t archive_count(const Archive *archive);
/* Adds the records with the next numbers, all of them or none. */
bool archive_append(Archive *archive, const Record *records, size_t count);
bool archive_read(const Archive *archive, size_t number, Record *record, GError **error);
