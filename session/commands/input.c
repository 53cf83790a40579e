/* `attach`, and `input`, with which a saved script opens what it was made from. */
#include "session/examples.h"
#include "session/flags.h"
#include "session/project/project.h"
#include "session/script.h"

static bool attach_file(Session *session, const char *path, Reply *reply, GError **error)
{
    const Reading reading = session_reading(session);
    g_autoptr(Source) file = source_read(path, error);
    if (file && is_profile(file))
        return project_attach_profile(session, file, reply, error);
    g_autoptr(Program) program =
        file ? formats_attach(&reading, session->work->program, file, error) : NULL;
    if (!program || !session_rebase(session, program, error))
        return error_classify(error, ERROR_BAD_INPUT);
    g_ptr_array_add(session->attachments, g_strdup(path));
    g_ptr_array_add(session->work->provenance.texts, g_steal_pointer(&file));
    return true;
}

static bool attach(Session *session, const Call *call, Reply *reply, GError **error)
{
    if (!attach_file(session, call_word(call, 0)->text, reply, error))
        return error_locate(error, call->line, call_offset(call, 0));
    const Verdict *verdict = &session_state(session)->verdict;
    reply_verdict(reply, verdict->kind, verdict->witness);
    if (verdict->kind == VERDICT_ILLEGAL)
        reply_notice(reply, "by these dependences the tree is illegal; `check` says why");
    return true;
}

static char *beside_script(const char *path, const void *call)
{
    g_autofree char *folder = g_path_get_dirname(((const Call *)call)->line->name);
    return g_path_is_absolute(path) || same_text(folder, ".")
               ? g_strdup(path)
               : g_build_filename(folder, path, NULL);
}

static char *flag_beside_script(const char *path, const void *call)
{
    g_autofree char *moved = beside_script(path, call);
    return g_file_test(moved, G_FILE_TEST_EXISTS) ? g_steal_pointer(&moved) : g_strdup(path);
}

/* What follows the file in an `input` line. */
typedef struct {
    GPtrArray *flags;
    GArray *attachments; /* Their positions among the words. */
    const char *fingerprint;
} InputWords;

static void input_words_clear(InputWords *words)
{
    g_ptr_array_unref(words->flags);
    g_array_unref(words->attachments);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(InputWords, input_words_clear)

static InputWords input_words(const Call *call)
{
    InputWords sorted = {list_of(g_free), array_of(sizeof(size_t), NULL), NULL};
    for (size_t k = 1; k < call_count(call); k++) {
        const char *const words[] = {call_word(call, k)->text,
                                     k + 1 < call_count(call) ? call_word(call, k + 1)->text : "",
                                     NULL};
        if (g_str_has_prefix(words[0], FINGERPRINT_FLAG)) {
            sorted.fingerprint = words[0] + strlen(FINGERPRINT_FLAG);
        } else if (flag_length(words) > 0) {
            flags_add(sorted.flags, words);
            k += flag_length(words) - 1;
        } else if (*words[0] != '-') {
            g_array_append_val(sorted.attachments, k);
        }
    }
    return sorted;
}

static bool open_input(Session *session, const Call *call, const GPtrArray *flags, Reply *reply,
                       GError **error)
{
    const char *name = call_word(call, 0)->text;
    if (same_text(name, "-"))
        return fail(error,
                    "this script was made from standard input; give pleach that text as its FILE");
    /* Later flags win, and those of the command line should. */
    g_autoptr(GPtrArray) own = flags_with_paths(flags, flag_beside_script, call);
    for (guint k = 0; k < own->len; k++)
        g_ptr_array_insert(session->flags, (gint)k, g_strdup(own->pdata[k]));
    g_autofree char *path = beside_script(name, call);
    const bool is_example = !g_file_test(path, G_FILE_TEST_IS_REGULAR) && input_is_example(name);
    return session_load(session, is_example ? name : path, reply->notices, error);
}

/* A script may serve a source that has changed, or another source, so this is no error. */
static void note_change(const Session *session, const Call *call, const char *fingerprint,
                        Reply *reply)
{
    g_autofree char *path = beside_script(call_word(call, 0)->text, call);
    g_autofree char *now = script_fingerprint(session->loaded);
    if (same_text(now, fingerprint) || !same_file(path, session->input))
        return;
    reply_notice(reply,
                 "%s has changed since %s was saved: if these edits were saved over it, they are "
                 "now made a second time",
                 session->input, call->line->name);
    reply_set(reply, "source_changed", json_true());
}

static bool input(Session *session, const Call *call, Reply *reply, GError **error)
{
    g_auto(InputWords) words = input_words(call);
    if (!session->work && !open_input(session, call, words.flags, reply, error))
        return error_locate(error, call->line, call_offset(call, 0));
    if (words.fingerprint)
        note_change(session, call, words.fingerprint, reply);
    if (session->attachments->len > 0)
        return true;
    FOR_ITEMS (const size_t, position, words.attachments) {
        g_autofree char *path = beside_script(call_word(call, *position)->text, call);
        if (!attach_file(session, path, reply, error))
            return error_locate(error, call->line, call_offset(call, *position));
    }
    return true;
}

const Command INPUT_COMMANDS[] = {
    {{"attach", "FILE", "Take accesses, dependences or a profile from a second file",
      "The file has the same statements in any format that has accesses or dependences, or is one "
      "map of dependences, or YAML with only `reads`, `writes`, `may-writes`, `dependences` or "
      "`bodies`. The tree stays, and all revisions are judged anew.",
      "prefix | save deps.st | load prefix | attach deps.st", NULL},
     NEEDS_PROGRAM,
     attach},
    {{"input", "FILE...", "In a script, open this file unless one is open",
      "Saved scripts start with it. Further words are the compiler's flags, files to attach, and "
      "the fingerprint by which a changed file is noticed. Paths start from the script's folder.",
      "matmul | input matmul", NULL},
     0,
     input},
    {{0}, 0, NULL}};
