#include "repl/journal.h"

#include "session/examples.h"
#include "session/lessons/run.h"
#include "session/script.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Comments after the script. The last is there only once a `save` has replaced the input, and holds
 * the text to which the edits apply. */
#define MEASURED_FIELD "\n# measured "
#define REASON_FIELD "\n# reason "
#define EDITS_FIELD "\n# edits "
#define INPUT_FIELD "\n# input "
#define LOADED_FIELD "\n# loaded "
/* A lesson's journal has only this one, with the number of the student's commands. */
#define STEPS_FIELD "\n# steps "
#define SUFFIX ".pleach"

/* Each file of a journal claims this much more of the disk than it fills. */
enum { RESERVE_BYTES = 1 << 16 };

char *state_folder(void)
{
    const char *chosen = g_getenv("XDG_STATE_HOME");
    return chosen && g_path_is_absolute(chosen)
               ? g_build_filename(chosen, "pleach", NULL)
               : g_build_filename(g_get_home_dir(), ".local", "state", "pleach", NULL);
}

static bool is_in_lesson(const Session *session)
{
    return session->lesson && !lesson_is_paused(session);
}

uint64_t journal_key(const Session *session)
{
    if (is_in_lesson(session))
        return hash_mix(hash_text("lesson"), hash_text(session->lesson->plan->name)) | 1;
    if (same_text(session->input, "-"))
        return hash_text(session->loaded->text) | 1;
    g_autofree char *path =
        input_is_example(session->input) ? NULL : realpath(session->input, NULL);
    return hash_text(path ? path : session->input) | 1;
}

static char *lesson_journal(const Session *session)
{
    enum { OPENING_LINES = 2 }; /* The version, and the command that starts the lesson. */
    g_autofree char *script = lesson_script(session);
    size_t lines = 0;
    for (const char *next = script; next && *next; next++)
        lines += *next == '\n';
    return lines > OPENING_LINES
               ? g_strdup_printf("%s" STEPS_FIELD "%zu", script, lines - OPENING_LINES)
               : NULL;
}

static void add_note(GString *script, const char *field, guint work, const Revision *revision,
                     const char *text)
{
    if (text)
        g_string_append_printf(script, "%s%u %zu %.*s", field, work, revision->number,
                               (int)strcspn(text, "\n"), text);
}

char *journal_text(const Session *session)
{
    if (is_in_lesson(session))
        return lesson_journal(session);
    size_t edits = 0;
    FOR_EACH (const Work, work, session->works)
        edits += work->revisions->len - 1;
    if (edits == 0)
        return NULL;
    g_autoptr(GString) script = g_string_new("");
    g_autofree char *commands = script_of_session(session, NULL, true);
    g_string_append(script, commands);
    for (guint k = 0; k < session->works->len; k++)
        FOR_EACH (const Revision, revision, ((const Work *)session->works->pdata[k])->revisions) {
            add_note(script, MEASURED_FIELD, k, revision, revision->measured);
            add_note(script, REASON_FIELD, k, revision, revision->reason);
        }
    g_autofree char *loaded =
        session->loaded == session->file
            ? NULL
            : g_base64_encode((const guchar *)session->loaded->text, session->loaded->length);
    return g_strdup_printf("%s" EDITS_FIELD "%zu" INPUT_FIELD "%" PRIu64 "%s%s", script->str, edits,
                           hash_text(session->file->text), loaded ? LOADED_FIELD : "",
                           loaded ? loaded : "");
}

static uint64_t number_after(const char *text, const char *field)
{
    const char *found = strstr(text, field);
    return found ? g_ascii_strtoull(found + strlen(field), NULL, 10) : 0;
}

/* Goes back to the text that the journal's session had loaded, before it saved over it. */
static bool open_as_loaded(Session *session, const char *encoded, GError **error)
{
    gsize length = 0;
    g_autofree char *text = (char *)g_base64_decode(encoded, &length);
    g_autoptr(Source) saved = source_ref(session->file);
    g_autoptr(Source) loaded = source_new(saved->name, text, length);
    if (!session_open(session, session->input, loaded, NULL, error))
        return false;
    source_unref(session->file);
    session->file = g_steal_pointer(&saved);
    return true;
}

static void set_measured(Revision *revision, const char *text)
{
    g_free(revision->measured);
    revision->measured = g_strdup(text);
}

static void set_reason(Revision *revision, const char *text)
{
    revision->reason = g_intern_string(text);
}

static void restore_notes(const Session *session, const char *text, const char *field,
                          void (*set)(Revision *, const char *))
{
    while ((text = strstr(text, field))) {
        char *end = NULL;
        const size_t position = strtoul(text + strlen(field), &end, 10);
        const size_t number = strtoul(end, &end, 10);
        const Work *work = position < session->works->len ? session->works->pdata[position] : NULL;
        text = end + (*end == ' ');
        g_autofree char *note = g_strndup(text, strcspn(text, "\n"));
        if (work && number < work->revisions->len)
            set(work->revisions->pdata[number], note);
    }
}

bool journal_restore(Session *session, const char *path, Reply *reply, GError **error)
{
    g_autoptr(Source) script = source_read(path, error);
    if (!script)
        return false;
    const char *loaded = strstr(script->text, LOADED_FIELD);
    const bool is_as_saved =
        number_after(script->text, INPUT_FIELD) == hash_text(session->file->text);
    if ((loaded && is_as_saved && !open_as_loaded(session, loaded + strlen(LOADED_FIELD), error)) ||
        !script_run(session, script, reply, error))
        return false;
    restore_notes(session, script->text, REASON_FIELD, set_reason);
    if (is_as_saved)
        restore_notes(session, script->text, MEASURED_FIELD, set_measured);
    return true;
}

static char *name_prefix(uint64_t key)
{
    return g_strdup_printf("%016" PRIx64 "-", key);
}

Journal *journal_new(uint64_t key)
{
    g_autofree char *folder = state_folder();
    g_autofree char *prefix = name_prefix(key);
    g_autofree char *unique = g_uuid_string_random();
    Journal *journal = g_new(Journal, 1);
    *journal = (Journal){g_strconcat(folder, "/", prefix, unique, SUFFIX, NULL), -1, NULL, 0};
    return journal;
}

/* NULL if its session still runs. */
static Journal *journal_claim(const char *folder, const char *name)
{
    Journal *journal = g_new0(Journal, 1);
    journal->path = g_build_filename(folder, name, NULL);
    journal->file = open(journal->path, O_RDONLY | O_CLOEXEC);
    /* A file without links has just been replaced by a running session, which released its lock. */
    struct stat status;
    if (journal->file < 0 || flock(journal->file, LOCK_EX | LOCK_NB) != 0 ||
        fstat(journal->file, &status) != 0 || status.st_nlink == 0 ||
        !g_file_get_contents(journal->path, &journal->text, NULL, NULL)) {
        journal_close(journal, true);
        return NULL;
    }
    journal->written = status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000;
    return journal;
}

Journal *journal_left_behind(uint64_t key)
{
    g_autofree char *folder = state_folder();
    g_autofree char *prefix = name_prefix(key);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    Journal *latest = NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        Journal *journal = g_str_has_prefix(name, prefix) && g_str_has_suffix(name, SUFFIX)
                               ? journal_claim(folder, name)
                               : NULL;
        const bool is_later = journal && (!latest || journal->written > latest->written);
        journal_close(is_later ? latest : journal, true);
        latest = is_later ? journal : latest;
    }
    return latest;
}

static bool write_whole(int file, const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        const ssize_t count = write(file, text, left);
        if (count <= 0)
            return false;
        text += count;
        left -= (size_t)count;
    }
    return true;
}

static char *draft_path(const Journal *journal)
{
    return g_strconcat(journal->path, "~", NULL);
}

/* The file for the next version, with its room on the disk. -1 if it cannot be made. */
static int open_draft(const Journal *journal, size_t length)
{
    g_autofree char *folder = g_path_get_dirname(journal->path);
    g_autofree char *draft = draft_path(journal);
    const int file = g_mkdir_with_parents(folder, 0700) == 0
                         ? open(draft, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)
                         : -1;
    if (file >= 0)
        fallocate(file, FALLOC_FL_KEEP_SIZE, 0,
                  (off_t)(length / RESERVE_BYTES + 2) * RESERVE_BYTES);
    return file;
}

static bool replace_with(Journal *journal, const char *text)
{
    g_autofree char *draft = draft_path(journal);
    const int file = open_draft(journal, strlen(text));
    if (file < 0)
        return false;
    flock(file, LOCK_EX | LOCK_NB);
    const bool is_written = write_whole(file, text) && rename(draft, journal->path) == 0;
    const int cause = errno;
    const int spent = is_written ? journal->file : file;
    if (is_written)
        journal->file = file;
    else
        unlink(draft);
    if (spent >= 0)
        close(spent);
    errno = cause;
    return is_written;
}

/* This runs between two keys, so it does not wait for the disk. */
bool journal_write(Journal *journal, const char *text, GError **error)
{
    if (same_text(journal->text, text))
        return true;
    g_autofree char *folder = g_path_get_dirname(journal->path);
    if (!replace_with(journal, text))
        return fail(error, "cannot write the journal in %s: %s", folder, g_strerror(errno));
    g_free(journal->text);
    journal->text = g_strdup(text);
    /* The next version takes the room that the last has left, before the disk can fill up. */
    const int next = open_draft(journal, strlen(text));
    if (next >= 0)
        close(next);
    return true;
}

char *journal_question(const Journal *journal, uint64_t input)
{
    g_autoptr(GDateTime) written =
        g_date_time_new_from_unix_local(journal->written / G_USEC_PER_SEC);
    g_autofree char *when = g_date_time_format(written, "%F %R");
    const uint64_t steps = number_after(journal->text, STEPS_FIELD);
    if (steps > 0)
        return g_strdup_printf("Restore %" PRIu64 " step%s of this lesson from %s?", steps,
                               steps == 1 ? "" : "s", when);
    const uint64_t edits = number_after(journal->text, EDITS_FIELD);
    return g_strdup_printf(
        "Restore %" PRIu64 " edit%s from %s%s?", edits, edits == 1 ? "" : "s", when,
        number_after(journal->text, INPUT_FIELD) == input ? "" : " (the file has changed since)");
}

void journal_close(Journal *journal, bool keep)
{
    if (!journal)
        return;
    g_autofree char *draft = draft_path(journal);
    if (!keep && journal->file >= 0)
        unlink(journal->path);
    /* Only a journal that this session holds has a text. */
    if (journal->text)
        unlink(draft);
    if (journal->file >= 0)
        close(journal->file);
    g_free(journal->path);
    g_free(journal->text);
    g_free(journal);
}
