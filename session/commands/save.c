/* `save`: the extension of the file says what is written. */
#include "formats/formats.h"
#include "render/code/c_code.h"
#include "session/lessons/lesson.h"
#include "session/plotting.h"
#include "session/script.h"
#include "session/shaders.h"
#include "tree/analysis/expansion.h"

#include <sys/stat.h>

static char *as_tree(Session *session, G_GNUC_UNUSED const Call *call, G_GNUC_UNUSED GError **error)
{
    const State *state = session_state(session);
    const bool is_sound = state->verdict.kind != VERDICT_ILLEGAL && !state->renaming;
    return tree_write(state->tree, is_sound ? state->program : NULL);
}

static char *as_script(Session *session, const Call *call, G_GNUC_UNUSED GError **error)
{
    g_autofree char *folder = g_path_get_dirname(call_word(call, 0)->text);
    const bool whole_history = call_says(call, 1, "history");
    char *answers = whole_history ? NULL : lesson_script(session);
    return answers ? answers : script_of_session(session, folder, whole_history);
}

static char *as_jscop(Session *session, G_GNUC_UNUSED const Call *call, GError **error)
{
    return jscop_write(session->work->program, session_state(session)->meaning, error);
}

static char *as_figure(Session *session, const Call *call, GError **error)
{
    return session_figure(session, call, error);
}

static char *as_c(Session *session, G_GNUC_UNUSED const Call *call, GError **error)
{
    if (!session->work->program->region) {
        g_autoptr(Document) code =
            c_code(session->generator, session_program(session), session_state(session)->meaning,
                   &session->config.print, (Extent){0}, error);
        return code ? g_strdup(code->text->str) : NULL;
    }
    g_autoptr(GPtrArray) regions = g_ptr_array_new();
    g_autoptr(GPtrArray) texts = list_of(g_free);
    FOR_EACH (const Work, work, session->works) {
        const Node *tree = work->current->state->meaning;
        char *text = NULL;
        if (work->current->parent &&
            !(text = c_region(session->generator, program_for(work->program, tree), tree,
                              &session->config.print, error)))
            return NULL;
        g_ptr_array_add(regions, work->program->region);
        g_ptr_array_add(texts, text);
    }
    return c_write((const Region *const *)regions->pdata, (char *const *)texts->pdata, texts->len);
}

typedef enum { KEEPS_NOTHING, KEEPS_THIS_WORK, KEEPS_ALL_WORKS } Keeping;

typedef struct {
    const char *extension;
    char *(*text)(Session *session, const Call *call, GError **error);
    Keeping keeps;
} SaveFormat;

static const SaveFormat WRITERS[] = {
    {".st", as_tree, KEEPS_THIS_WORK},       {".yaml", as_tree, KEEPS_THIS_WORK},
    {".c", as_c, KEEPS_ALL_WORKS},           {".h", as_c, KEEPS_ALL_WORKS},
    {".pleach", as_script, KEEPS_ALL_WORKS}, {".jscop", as_jscop, KEEPS_THIS_WORK},
    {".svg", as_figure, KEEPS_NOTHING}};

static bool is_input(const Session *session, const char *path)
{
    struct stat input;
    struct stat other;
    return stat(session->input, &input) == 0 && stat(path, &other) == 0 &&
           input.st_dev == other.st_dev && input.st_ino == other.st_ino;
}

static bool check_unchanged(const Session *session, const char *path, GError **error)
{
    g_autoptr(Source) now = source_read(path, NULL);
    return (now && same_text(now->text, session->file->text)) ||
           fail(error,
                "%s has changed on disk since it was opened; save under another name, or save the "
                "edits as a .pleach script and replay it",
                path);
}

static bool write_with(const SaveFormat *writer, Session *session, const Call *call, Reply *reply,
                       GError **error)
{
    const char *path = call_word(call, 0)->text;
    if (call_count(call) > 1 && writer->text != as_figure &&
        !(writer->text == as_script && call_says(call, 1, "history") && call_count(call) == 2))
        return call_fail(call, 1, error, "expected one file; put a name with spaces in quotes");
    g_autofree char *text = writer->text(session, call, error);
    const bool overwrites = is_input(session, path);
    if (overwrites && writer->keeps == KEEPS_THIS_WORK && session->works->len > 1)
        return fail(error,
                    "%s holds %u trees, and this would keep only one; save under another name",
                    path, session->works->len);
    if (!text || (overwrites && !check_unchanged(session, path, error)) ||
        !file_save(path, text, strlen(text), error))
        return false;
    if (overwrites) {
        g_autoptr(Source) old = session->file;
        session->file = source_new(old->name, text, strlen(text));
    }
    FOR_EACH (Work, work, session->works) {
        const bool is_kept = writer->keeps == KEEPS_ALL_WORKS ||
                             (writer->keeps == KEEPS_THIS_WORK && work == session->work);
        work->saved = is_kept ? work->current : work->saved;
        if (is_kept && work->current->state->verdict.kind == VERDICT_ILLEGAL)
            reply_notice(reply, "what was saved is illegal; `check` says why");
    }
    if (writer->text == as_c && session_state(session)->tree->features & HAS_KERNEL)
        reply_notice(reply, "this C runs on the processor; `save FILE.comp` writes the shaders");
    if (session->is_interactive)
        reply_notice(reply, "saved %s", path);
    reply_set(reply, "file", json_text(path));
    return true;
}

static bool save(Session *session, const Call *call, Reply *reply, GError **error)
{
    const char *path = call_word(call, 0)->text;
    g_autofree char *lower = g_ascii_strdown(path, -1);
    if (g_str_has_suffix(lower, ".comp"))
        return shaders_save(session, path, reply, error);
    for (size_t k = 0; k < G_N_ELEMENTS(WRITERS); k++)
        if (g_str_has_suffix(lower, WRITERS[k].extension))
            return write_with(&WRITERS[k], session, call, reply, error) ||
                   error_locate(error, call->line, call_offset(call, 0));
    /* Polly's -polly-import-jscop-postfix puts any word after the extension. */
    g_autofree char *name = g_path_get_basename(lower);
    if (strstr(name, ".jscop."))
        return write_with(&(SaveFormat){"", as_jscop, KEEPS_THIS_WORK}, session, call, reply,
                          error);
    if (session->work->program->region && is_input(session, path))
        return write_with(&(SaveFormat){"", as_c, KEEPS_ALL_WORKS}, session, call, reply, error);
    return call_fail(
        call, 0, error,
        "the name must end in .st, .c, .pleach, .jscop, .svg or .comp, which says what to write");
}

const Command SAVE_COMMANDS[] = {
    {{"save", "FILE [history|animate|tree]...",
      "Write the tree, the C source, a script, JSCoP, a figure or shaders",
      "By extension: .st the tree; .c the whole source with its loops replaced; .pleach a script "
      "that replays the edits, or with `history` every revision; .jscop for Polly; .svg the last "
      "plot, which `animate` animates and `tree` replaces by the tree; .comp the shaders, numbered "
      "if there are several, and beside them in .comp.txt how to run them. The "
      "input file is overwritten only if it has not changed on disk.",
      "matmul | tile 32 32 at Init:i | save tiled.st | save tiled.pleach", NULL},
     NEEDS_PROGRAM,
     save},
    {{0}, 0, NULL}};
