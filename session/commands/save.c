/* `save`: the extension of the file says what is written. */
#include "frontend/c/write.h"
#include "render/code/c_code.h"
#include "session/lessons/lesson.h"
#include "session/plotting.h"
#include "session/project/project.h"
#include "session/script.h"
#include "session/shaders.h"
#include "tree/analysis/expansion.h"

/* The text of the input or of an attached file, if the path leads there, and otherwise NULL. */
static const Source *text_at(const Session *session, const char *path)
{
    if (same_file(session->input, path))
        return session->file;
    const GPtrArray *texts = session->work->provenance.texts;
    const GPtrArray *paths = session->attachments;
    for (guint back = 1; back <= paths->len && back < texts->len; back++)
        if (same_file(paths->pdata[paths->len - back], path))
            return texts->pdata[texts->len - back];
    return NULL;
}

/* Whether the tree and its annotations would say less than the files that were read. */
static bool needs_inputs(const Session *session, const Source *replaced)
{
    const State *state = session_state(session);
    const Program *program = state->program;
    if (program->environment)
        return false;
    /* A tree that replaces another format goes on holding it, each time that it is saved. */
    if (replaced)
        FOR_EACH (const Source, text, session->work->provenance.texts)
            if (formats_kind(text) != FILE_TREE)
                return true;
    if (replaced && replaced != session->file)
        return true;
    if (!program_has_dependences(program) && !program_has_bodies(program))
        return false;
    return state->verdict.kind == VERDICT_ILLEGAL || state->renaming || program->envelope ||
           !tree_can_annotate(state->tree, program);
}

static char *as_tree(Session *session, const Call *call, G_GNUC_UNUSED GError **error)
{
    const State *state = session_state(session);
    const Source *replaced = text_at(session, call_word(call, 0)->text);
    g_autofree char *text =
        needs_inputs(session, replaced)
            ? tree_write_keeping(state->tree, state->renaming, &session->work->provenance)
            : tree_write(state->tree, state->program);
    return replaced && formats_kind(replaced) == FILE_TREE ? tree_with_comments(text, replaced)
                                                           : g_steal_pointer(&text);
}

static char *as_script(Session *session, const Call *call, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(call_word(call, 0)->text);
    const bool whole_history = call_says(call, 1, "history");
    char *answers = whole_history ? NULL : lesson_script(session);
    char *text = answers ? answers : script_of_session(session, folder, whole_history);
    return text ? text : fail_as(error, ERROR_FILE, "cannot read the old revisions back");
}

static char *as_jscop(Session *session, G_GNUC_UNUSED const Call *call, GError **error)
{
    return jscop_write(session->work->program, session_state(session)->meaning, error);
}

static char *as_figure(Session *session, const Call *call, GError **error)
{
    return session_figure(session, call, error);
}

static char *as_profile(Session *session, G_GNUC_UNUSED const Call *call, GError **error)
{
    return project_profile_text(session, error);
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
    g_autoptr(GHashTable) helpers = pointer_table(NULL);
    size_t edited = 0;
    FOR_EACH (const Work, work, session->works)
        edited += work->current->parent != NULL;
    FOR_EACH (const Work, work, session->works) {
        /* Macros stand once in the file, unless an #if may skip the region that has them. */
        CodeOptions options = session->config.print;
        options.helpers = edited > 1 && !work->program->region->is_conditional ? helpers : NULL;
        const Node *tree = work->current->state->meaning;
        char *text = NULL;
        if (work->current->parent &&
            !(text = c_region(session->generator, program_for(work->program, tree), tree, &options,
                              error)))
            return NULL;
        g_ptr_array_add(regions, work->program->region);
        g_ptr_array_add(texts, text);
    }
    const Reading reading = session_reading(session);
    return c_write_checked(&reading, (const Region *const *)regions->pdata,
                           (char *const *)texts->pdata, texts->len, error);
}

typedef enum { KEEPS_NOTHING, KEEPS_THIS_WORK, KEEPS_ALL_WORKS } Keeping;

typedef struct {
    const char *extension;
    char *(*text)(Session *session, const Call *call, GError **error);
    Keeping keeps;
} SaveFormat;

static const SaveFormat WRITERS[] = {
    {".st", as_tree, KEEPS_THIS_WORK},       {".yaml", as_tree, KEEPS_THIS_WORK},

    {".pleach", as_script, KEEPS_ALL_WORKS}, {".jscop", as_jscop, KEEPS_THIS_WORK},
    {".profile", as_profile, KEEPS_NOTHING}, {".svg", as_figure, KEEPS_NOTHING},
    {".tex", as_figure, KEEPS_NOTHING},      {".tikz", as_figure, KEEPS_NOTHING}};

/* Only a text that holds all of a file that was read may replace it. */
static bool check_keeps(const SaveFormat *writer, const Session *session, const char *path,
                        GError **error)
{
    const Source *replaced = text_at(session, path);
    if (!replaced)
        return true;
    const bool is_input = replaced == session->file;
    if (is_input && writer->keeps == KEEPS_THIS_WORK && session->works->len > 1)
        return fail_as(error, ERROR_WOULD_LOSE,
                       "%s holds %u trees, and this would keep only one; save under another name",
                       path, session->works->len);
    const FileKind kind = session->work->program->region ? FILE_CODE : formats_kind(replaced);
    const bool is_same_format = (writer->text == as_c && kind == FILE_CODE) ||
                                (writer->text == as_jscop && kind == FILE_JSCOP);
    return (is_input && is_same_format) || (writer->text == as_tree && kind != FILE_CODE) ||
           fail_as(error, ERROR_WOULD_LOSE,
                   "%s was read as another format, and this would lose what it holds; save under "
                   "another name",
                   path);
}

/* Says what a format has no place for. */
static void note_omissions(const SaveFormat *writer, const Session *session, Reply *reply)
{
    const Program *program = session->work->program;
    const unsigned features = session_state(session)->tree->features;
    if (writer->text == as_c && features & HAS_KERNEL)
        reply_notice(
            reply,
            "this C runs on the processor; `save FILE.cu` or `save FILE.comp` writes the kernels");
    if (writer->text == as_tree && program->environment && session->is_interactive)
        reply_notice(reply, "a tree holds none of the source's statements; `save FILE.c` does");
    if (writer->text == as_jscop && program_has_bodies(program))
        reply_notice(reply, "a JSCoP has no place for the statements' bodies");
    if (writer->text == as_script && session->loaded != session->file)
        reply_notice(reply,
                     "%s has been saved over, and this script starts from what it held before",
                     session->input);
}

static bool check_unchanged(const Session *session, const char *path, GError **error)
{
    g_autoptr(Source) now = source_read(path, NULL);
    return (now && same_text(now->text, session->file->text)) ||
           fail_as(
               error, ERROR_SOURCE_CHANGED,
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
    if (!check_keeps(writer, session, path, error))
        return false;
    g_autofree char *text = writer->text(session, call, error);
    const bool overwrites = same_file(session->input, path);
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
    note_omissions(writer, session, reply);
    if (session->is_interactive)
        reply_notice(reply, "saved %s", path);
    reply_set(reply, "file", json_text(path));
    return true;
}

static bool save(Session *session, const Call *call, Reply *reply, GError **error)
{
    const char *path = call_word(call, 0)->text;
    if (call_says(call, 0, "all") && call_count(call) == 1)
        return project_save_scripts(session, reply, error);
    g_autofree char *lower = g_ascii_strdown(path, -1);
    if ((g_str_has_suffix(lower, ".comp") || g_str_has_suffix(lower, ".cu")) &&
        !text_at(session, path))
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
    if (is_name_of_code(path) ||
        (session->work->program->region && same_file(session->input, path)))
        return write_with(&(SaveFormat){"", as_c, KEEPS_ALL_WORKS}, session, call, reply, error) ||
               error_locate(error, call->line, call_offset(call, 0));
    return call_fail(call, 0, error,
                     "the name must end in .st, .c, .cpp, .pleach, .jscop, .profile, .svg, .tex, "
                     ".tikz, .cu or .comp, "
                     "which says what to write");
}

const Command SAVE_COMMANDS[] = {
    {{"save", "FILE|all [history|animate|tree]...",
      "Write the tree, the C source, a script, JSCoP, a figure or shaders",
      "By extension: .st the tree; .c or .cpp the whole source with its loops replaced; .pleach a "
      "script "
      "that replays the edits, or with `history` every revision; .jscop for Polly; .svg the last "
      "plot, which `animate` animates and `tree` replaces by the tree; .tex the same as a LaTeX "
      "document, and .tikz as a bare picture; .cu CUDA kernels with their launchers, and beside "
      "them in .host.c the source that calls them; .comp the shaders, numbered "
      "if there are several, and beside them in .comp.txt how to run them; .profile what `profile` "
      "has measured. `all` writes NAME.pleach beside each open source that has edits. The "
      "input file is overwritten only if it has not changed on disk.",
      "matmul | tile 32 32 at Init:i | save tiled.st | save tiled.pleach", NULL},
     NEEDS_PROGRAM,
     save},
    {{0}, 0, NULL}};
