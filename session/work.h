/* One region or tree of the input, with its history. */
#pragma once

#include "formats/formats.h"
#include "session/archive.h"
#include "transforms/state.h"

typedef struct Revision Revision;
struct Revision {
    size_t number; /* 0 is the tree as loaded. */
    size_t parent_number;
    /* The first revision stands in for a parent that is paged out, which happens only far up a long
     * line of edits. */
    Revision *parent;
    Revision *redo;     /* The child that `redo` goes to, or NULL. */
    char *command;      /* With its target, so that it replays. NULL for the first. */
    const char *reason; /* Interned, or NULL: why a search chose it. */
    State *state;
    char *measured; /* What `bench` or `tune` found for it, or NULL. */
};

typedef struct {
    Program *program; /* That of the current revision. */
    Provenance provenance;
    GPtrArray *revisions; /* Those in memory, in the order of their numbers. */
    size_t paged_out;     /* How many others there are. */
    size_t kept;          /* How many the last paging left. */
    Archive *archive;     /* NULL until then. */
    Revision *current;
    const Revision *saved; /* The last one that was written to a file. */
    Cursor cursor;
} Work;

Work *work_new(TAKE State *first);
void work_free(Work *work);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Work, work_free)

BORROWED Revision *work_add(Work *work, Revision *parent, const State *state, const char *command);
void work_move_to(Work *work, Revision *revision);
size_t work_revision_count(const Work *work);
/* The revision with that number, made again if it was paged out. */
BORROWED Revision *work_revision(Work *work, size_t number, const Machine *machine, GError **error);
/* What a script needs of one, without making it. */
bool work_record(const Work *work, size_t number, Record *record, GError **error);
/* The revisions in memory from the first edit to the current one. */
GPtrArray *work_path(const Work *work);
/* If there are many revisions, moves the old ones out of memory. Pointers to them become invalid.
 */
void work_page_out(Work *work);
/* Takes the history for another program with the same instances, and judges each edit anew. */
Work *work_rebased(Work *old, const Program *program, GError **error);
/* Makes the edits of `old` in a new work, whose program may differ in any way. Fails if one no
 * longer applies, or has become illegal. */
bool work_replay(Work *work, const Work *old, const Machine *machine, GError **error);
