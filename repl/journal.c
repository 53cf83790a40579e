#include "repl/journal.h"

#include "session/examples.h"
#include "session/lessons/run.h"
#include "session/project/project.h"
#include "session/script.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Comments after the script. */
#define EDITS_FIELD "\n# edits "
/* A lesson's journal has only this one, with the number of the student's commands. */
#define STEPS_FIELD "\n# steps "
/* One for each further file that a `save` has replaced, with its path in base 64. */
#define REPLACED_FIELD "\n# replaced "
/* These are about one file; see field_for. The last is there only once a `save` has replaced the
 * file, and holds the text to which the edits apply. */
#define MEASURED_FIELD "\n# measured"
#define REASON_FIELD "\n# reason"
#define INPUT_FIELD "\n# input"
#define LOADED_FIELD "\n# loaded"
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

static uint64_t file_key(const OpenFile *file)
{
    if (same_text(file->input, "-"))
        return hash_text(file->loaded->text) | 1;
    g_autofree char *path = input_is_example(file->input) ? NULL : realpath(file->input, NULL);
    return hash_text(path ? path : file->input) | 1;
}

static OpenFile first_file(const Session *session)
{
    g_autoptr(GArray) files = project_files(session);
    return g_array_index(files, OpenFile, 0);
}

JournalSubject journal_subject(const Session *session)
{
    const OpenFile first = first_file(session);
    const uint64_t key =
        is_in_lesson(session)
            ? hash_mix(hash_text("lesson"), hash_text(session->lesson->plan->name)) | 1
            : file_key(&first);
    return (JournalSubject){key, (uintptr_t)first.loaded};
}

uint64_t journal_input_hash(const Session *session)
{
    return hash_text(first_file(session).file->text);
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

/* "# input " for the first file, and "# input-KEY " for any other. */
static char *field_for(const Session *session, const OpenFile *file, const char *field)
{
    return file->works == first_file(session).works
               ? g_strconcat(field, " ", NULL)
               : g_strdup_printf("%s-%016" PRIx64 " ", field, file_key(file));
}

static void add_note(GString *out, const char *field, guint work, const Revision *revision,
                     const char *text)
{
    if (text)
        g_string_append_printf(out, "%s%u %zu %.*s", field, work, revision->number,
                               (int)strcspn(text, "\n"), text);
}

static void add_encoded(GString *out, const char *field, const char *text, size_t length)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)text, length);
    g_string_append_printf(out, "%s%s", field, encoded);
}

static void add_fields(GString *out, const Session *session, const OpenFile *file)
{
    g_autofree char *measured = field_for(session, file, MEASURED_FIELD);
    g_autofree char *reason = field_for(session, file, REASON_FIELD);
    g_autofree char *input = field_for(session, file, INPUT_FIELD);
    g_autofree char *loaded = field_for(session, file, LOADED_FIELD);
    for (guint k = 0; k < file->works->len; k++)
        FOR_EACH (const Revision, revision, ((const Work *)file->works->pdata[k])->revisions) {
            add_note(out, measured, k, revision, revision->measured);
            add_note(out, reason, k, revision, revision->reason);
        }
    g_string_append_printf(out, "%s%" PRIu64, input, hash_text(file->file->text));
    if (file->loaded == file->file)
        return;
    add_encoded(out, loaded, file->loaded->text, file->loaded->length);
    g_autofree char *path = g_canonicalize_filename(file->input, NULL);
    if (file->works != first_file(session).works)
        add_encoded(out, REPLACED_FIELD, path, strlen(path) + 1);
}

static size_t edits_in(const OpenFile *file)
{
    size_t edits = 0;
    FOR_EACH (const Work, work, file->works)
        edits += work_revision_count(work) - 1;
    return edits;
}

char *journal_text(const Session *session)
{
    if (is_in_lesson(session))
        return lesson_journal(session);
    g_autoptr(GArray) files = project_files(session);
    size_t edits = 0;
    FOR_ITEMS (const OpenFile, file, files)
        edits += edits_in(file);
    g_autofree char *commands = edits ? script_of_session(session, NULL, true) : NULL;
    if (!commands)
        return NULL;
    GString *out = g_string_new(commands);
    g_string_append_printf(out, EDITS_FIELD "%zu", edits);
    for (guint k = 0; k < files->len; k++)
        if (k == 0 || edits_in(&g_array_index(files, OpenFile, k)) > 0)
            add_fields(out, session, &g_array_index(files, OpenFile, k));
    return g_string_free(out, false);
}

static uint64_t number_after(const char *text, const char *field)
{
    const char *found = strstr(text, field);
    return found ? g_ascii_strtoull(found + strlen(field), NULL, 10) : 0;
}

/* The base 64 that runs to the end of the line, with a zero byte after it. */
static char *decoded(const char *text, gsize *length)
{
    char *bytes = g_strndup(text, strcspn(text, "\n"));
    *length = 0;
    if (strlen(bytes) > 1)
        g_base64_decode_inplace(bytes, length);
    bytes[*length] = '\0';
    return bytes;
}

static bool is_as_journalled(const Session *session, const OpenFile *file, const char *journal)
{
    g_autofree char *field = field_for(session, file, INPUT_FIELD);
    return number_after(journal, field) == hash_text(file->file->text);
}

/* Goes back to the text that the journal's session had loaded, before it saved over it. */
static bool open_as_loaded(Session *session, const OpenFile *file, const char *journal,
                           GError **error)
{
    g_autofree char *field = field_for(session, file, LOADED_FIELD);
    const char *found = strstr(journal, field);
    if (!found || !file->work || !is_as_journalled(session, file, journal))
        return true;
    gsize length = 0;
    g_autofree char *text = decoded(found + strlen(field), &length);
    g_autoptr(Source) saved = source_ref(file->file);
    g_autoptr(Source) loaded = source_new(saved->name, text, length);
    project_go_to(session, file->work);
    /* Opening a file would close the others. */
    Project *project = g_steal_pointer(&session->project);
    const bool is_open = session_open(session, session->input, loaded, NULL, error);
    session->project = project;
    if (is_open) {
        source_unref(session->file);
        session->file = g_steal_pointer(&saved);
    }
    return is_open;
}

static bool open_all_as_loaded(Session *session, const char *journal, Reply *reply, GError **error)
{
    g_autoptr(GPtrArray) paths = list_of(g_free);
    for (const char *next = journal; (next = strstr(next, REPLACED_FIELD));)
        g_ptr_array_add(paths, decoded(next += strlen(REPLACED_FIELD), &(gsize){0}));
    if (paths->len > 0 && !project_open(session, paths, reply->notices, error))
        return false;
    g_autoptr(GArray) files = project_files(session);
    FOR_ITEMS (const OpenFile, file, files)
        if (!open_as_loaded(session, file, journal, error))
            return false;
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

static void restore_notes(const Session *session, const OpenFile *file, const char *text,
                          const char *name, void (*set)(Revision *, const char *))
{
    g_autofree char *field = field_for(session, file, name);
    while ((text = strstr(text, field))) {
        char *end = NULL;
        const size_t position = strtoul(text + strlen(field), &end, 10);
        const size_t number = strtoul(end, &end, 10);
        const Work *work = position < file->works->len ? file->works->pdata[position] : NULL;
        text = end + (*end == ' ');
        g_autofree char *note = g_strndup(text, strcspn(text, "\n"));
        if (work && number < work->revisions->len)
            set(work->revisions->pdata[number], note);
    }
}

/* A journal of one file does not say which, so the replay has to start there. */
static void go_to_first_file(Session *session)
{
    if (first_file(session).work)
        project_go_to(session, first_file(session).work);
}

bool journal_restore(Session *session, const char *path, Reply *reply, GError **error)
{
    g_autoptr(Source) script = source_read(path, error);
    if (!script || !open_all_as_loaded(session, script->text, reply, error))
        return false;
    go_to_first_file(session);
    if (!script_run(session, script, reply, error))
        return false;
    g_autoptr(GArray) files = project_files(session);
    FOR_ITEMS (const OpenFile, file, files)
        if (is_as_journalled(session, file, script->text)) {
            restore_notes(session, file, script->text, REASON_FIELD, set_reason);
            restore_notes(session, file, script->text, MEASURED_FIELD, set_measured);
        }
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
        number_after(journal->text, INPUT_FIELD " ") == input ? ""
                                                              : " (the file has changed since)");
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
