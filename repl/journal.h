/* Journals: the script of a session's whole history, kept in the state folder until it ends well.
 *
 * Each session has a file of its own, and holds a lock on it. A file that nobody has locked is what
 * a session left behind. */
#pragma once

#include "session/command.h"

/* The folder for journals and the prompt's history. It may not exist yet. */
char *state_folder(void);

/* What a session's journal is about: its lesson, or else the first of its open files. */
typedef struct {
    uint64_t key;      /* Names the journals. Never 0. */
    uintptr_t opening; /* Changes when that file is loaded anew, which starts another history. */
} JournalSubject;

JournalSubject journal_subject(const Session *session);
/* A hash of that file's bytes. */
uint64_t journal_input_hash(const Session *session);
/* NULL if there is nothing to restore. */
char *journal_text(const Session *session);
/* Replays a journal on the input that is open. */
bool journal_restore(Session *session, const char *path, Reply *reply, GError **error);

typedef struct {
    char *path;
    int file;   /* Open and locked, or -1 before it is first written. */
    char *text; /* What the file holds. */
    gint64 written;
} Journal;

Journal *journal_new(uint64_t key);
/* The latest one that a session left behind, or NULL. */
Journal *journal_left_behind(uint64_t key);
/* A failure leaves the file as it was. */
bool journal_write(Journal *journal, const char *text, GError **error);
/* Asks whether to restore it. `input` is the hash of the input's bytes as they are now. */
char *journal_question(const Journal *journal, uint64_t input);
void journal_close(TAKE Journal *journal, bool keep);
