#include "session/project/project.h"

#include "base/file_save.h"
#include "session/examples.h"
#include "session/project/compile_command.h"
#include "session/script.h"
#include "session/view.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

struct Project {
    GArray *files; /* Of OpenFile. That of the session's own is empty. */
    guint current;
    Profile *profile;
};

static OpenFile empty_file(void)
{
    return (OpenFile){.attachments = list_of(g_free), .works = list_of(work_free)};
}

static void open_file_clear(gpointer data)
{
    OpenFile *file = data;
    g_ptr_array_unref(file->works);
    g_ptr_array_unref(file->attachments);
    g_clear_pointer(&file->file, source_unref);
    g_clear_pointer(&file->loaded, source_unref);
    g_free(file->input);
}

static void project_free(Project *project)
{
    g_array_unref(project->files);
    g_clear_pointer(&project->profile, profile_free);
    g_free(project);
}

static Project *project_of(Session *session)
{
    if (!session->project) {
        session->project = g_new0(Project, 1);
        session->project_free = project_free;
        session->project->files = array_of(sizeof(OpenFile), open_file_clear);
        g_array_append_vals(session->project->files, (OpenFile[]){empty_file()}, 1);
    }
    return session->project;
}

const Profile *project_profile(const Session *session)
{
    return session->project ? session->project->profile : NULL;
}

void project_set_profile(Session *session, Profile *profile)
{
    Project *project = project_of(session);
    g_clear_pointer(&project->profile, profile_free);
    project->profile = profile;
}

static OpenFile own_file(const Session *session)
{
    const Toolchain *toolchain = &session->config.toolchain;
    return (OpenFile){session->input, session->file, session->loaded,     session->attachments,
                      session->works, session->work, toolchain->compiler, toolchain->flags};
}

/* Swaps the session's file with another. */
static void exchange(Session *session, OpenFile *other)
{
    const OpenFile own = own_file(session);
    session_forget_refusal(session);
    views_forget(session);
    session->input = other->input;
    session->file = other->file;
    session->loaded = other->loaded;
    session->attachments = other->attachments;
    session->works = other->works;
    session->work = other->work;
    *other = own;
}

GArray *project_files(const Session *session)
{
    const Project *project = session->project;
    GArray *files = array_of(sizeof(OpenFile), NULL);
    if (project)
        g_array_append_vals(files, project->files->data, project->files->len);
    g_array_set_size(files, MAX(files->len, 1));
    g_array_index(files, OpenFile, project ? project->current : 0) = own_file(session);
    return files;
}

static void switch_to(Session *session, guint position, GPtrArray *notices)
{
    Project *project = project_of(session);
    if (position == project->current)
        return;
    Reading before = session_reading(session);
    before.compiler = g_array_index(project->files, OpenFile, position).compiler;
    before.build_flags = g_array_index(project->files, OpenFile, position).build_flags;
    exchange(session, &g_array_index(project->files, OpenFile, project->current));
    exchange(session, &g_array_index(project->files, OpenFile, position));
    project->current = position;
    if (notices)
        session_follow_reading(session, &before, notices);
}

void project_follow_settings(Session *session, GPtrArray *notices)
{
    const guint current = project_of(session)->current;
    for (guint k = 0; k < session->project->files->len; k++)
        switch_to(session, k, notices);
    switch_to(session, current, notices);
}

void project_go_to(Session *session, Work *work)
{
    g_autoptr(GArray) files = project_files(session);
    for (guint k = 0; k < files->len; k++) {
        if (!g_ptr_array_find(g_array_index(files, OpenFile, k).works, work, NULL))
            continue;
        switch_to(session, k, NULL);
        session->work = work;
        session_forget_refusal(session);
        return;
    }
}

static bool add_listed_files(GPtrArray *paths, const char *database, GError **error)
{
    g_autoptr(Source) file = source_read(database, error);
    g_autoptr(Source) clean = file ? source_clean(file) : NULL;
    json_error_t complaint;
    g_autoptr(json_t) root = clean ? json_loadb(clean->text, clean->length, 0, &complaint) : NULL;
    if (clean && !root)
        fail_at(error, clean, MIN((size_t)MAX(complaint.position - 1, 0), clean->length), "%s",
                complaint.text);
    g_autofree char *given_folder = g_path_get_dirname(database);
    g_autofree char *folder = g_canonicalize_filename(given_folder, NULL);
    const guint before = paths->len;
    for (size_t k = 0; k < json_array_size(root); k++) {
        const char *directory = NULL;
        const char *name = NULL;
        if (json_unpack(json_array_get(root, k), "{ss ss}", "directory", &directory, "file", &name))
            return fail_as(error, ERROR_BAD_INPUT, "entry %zu of %s has no `directory` or `file`",
                           k + 1, database);
        g_autofree char *base = g_canonicalize_filename(directory, folder);
        if (is_source_name(name))
            g_ptr_array_add(paths, g_canonicalize_filename(name, base));
    }
    return paths->len > before ||
           fail_as(error, ERROR_BAD_INPUT, "%s lists no C or C++ file", database);
}

static GPtrArray *expanded_paths(const GPtrArray *paths, GError **error)
{
    g_autoptr(GPtrArray) expanded = list_of(g_free);
    FOR_EACH (const char, path, paths) {
        if (!g_str_has_suffix(path, "compile_commands.json"))
            g_ptr_array_add(expanded, g_strdup(path));
        else if (!add_listed_files(expanded, path, error))
            return NULL;
    }
    return g_steal_pointer(&expanded);
}

static bool find_file(const GArray *files, const char *path, guint *position)
{
    for (*position = 0; *position < files->len; ++*position) {
        const char *input = g_array_index(files, OpenFile, *position).input;
        if (input && (same_text(input, path) || same_file(input, path)))
            return true;
    }
    return false;
}

/* A source without regions is kept for building. Gives why it has none in `reason`. */
static bool read_file(Session *session, const char *path, OpenFile *into, GError **reason,
                      GError **error)
{
    g_autoptr(Source) text = input_read(path, error);
    if (!text)
        return false;
    if (session->watchdog)
        session->watchdog->start(&session->config, path);
    Project *project = g_steal_pointer(&session->project);
    *into = empty_file();
    exchange(session, into);
    const bool is_open = session_open(session, path, text, NULL, reason);
    exchange(session, into);
    session->project = project;
    if (!is_open) {
        into->input = g_strdup(path);
        into->file = source_ref(text);
        into->loaded = source_ref(text);
    }
    if (is_open ? into->work->program->region != NULL : is_source_name(path))
        return true;
    open_file_clear(into);
    return fail_as(error, ERROR_BAD_INPUT, "only C and C++ files open side by side, and %s is none",
                   path);
}

static bool has_loop_keyword(const Source *text)
{
    return g_regex_match_simple("\\bfor\\s*\\(", text->text, G_REGEX_RAW, 0);
}

static GArray *read_new_files(Session *session, const GPtrArray *paths, GPtrArray *notices,
                              GError **error)
{
    g_autoptr(GArray) known = project_files(session);
    g_autoptr(GArray) added = array_of(sizeof(OpenFile), open_file_clear);
    bool has_works = session->work;
    FOR_EACH (const char, path, paths) {
        g_autoptr(GError) reason = NULL;
        OpenFile file;
        if (find_file(known, path, &(guint){0}) || find_file(added, path, &(guint){0}))
            continue;
        if (!read_file(session, path, &file, &reason, error))
            return NULL;
        g_array_append_val(added, file);
        has_works |= file.work != NULL;
        if (reason && has_loop_keyword(file.file))
            g_ptr_array_add(notices,
                            g_strdup_printf("%s has no region: %.*s", path,
                                            (int)strcspn(reason->message, "\n"), reason->message));
    }
    return has_works ? g_steal_pointer(&added)
                     : fail_as(error, ERROR_BAD_INPUT, "none of these files has loops to edit");
}

bool project_open(Session *session, const GPtrArray *given, GPtrArray *notices, GError **error)
{
    if (session->work && !session->work->program->region)
        return fail(error, "only C and C++ files open side by side; `load` replaces this one");
    g_autoptr(GPtrArray) paths = expanded_paths(given, error);
    g_autoptr(GArray) added = paths ? read_new_files(session, paths, notices, error) : NULL;
    if (!added)
        return false;
    Project *project = project_of(session);
    const bool was_empty = !session->work;
    g_array_append_vals(project->files, added->data, added->len);
    g_array_set_clear_func(added, NULL);
    g_autoptr(GArray) files = project_files(session);
    FOR_EACH (const char, path, paths) {
        guint position = 0;
        if (find_file(files, path, &position) && g_array_index(files, OpenFile, position).work) {
            switch_to(session, position, notices);
            break;
        }
    }
    if (was_empty) {
        g_array_remove_index(project->files, 0);
        project->current--;
    }
    return true;
}

static bool has_edits(const OpenFile *file, bool only_unsaved)
{
    FOR_EACH (const Work, work, file->works)
        if (work->current->parent && !(only_unsaved && work->current == work->saved))
            return true;
    return false;
}

bool project_has_unsaved_edits(const Session *session)
{
    g_autoptr(GArray) files = project_files(session);
    FOR_ITEMS (const OpenFile, file, files)
        if (has_edits(file, true))
            return true;
    return false;
}

char *script_path_for(const char *source)
{
    const char *dot = strrchr(source, '.');
    const size_t stem = dot && !strchr(dot, '/') ? (size_t)(dot - source) : strlen(source);
    return g_strdup_printf("%.*s.pleach", (int)stem, source);
}

static bool save_script(Session *session, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *text = script_of_session(session, folder, false);
    if (!text)
        return fail_as(error, ERROR_FILE, "cannot read the old revisions back");
    if (!file_save(path, text, strlen(text), error))
        return false;
    FOR_EACH (Work, work, session->works)
        work->saved = work->current;
    return true;
}

bool project_save_scripts(Session *session, Reply *reply, GError **error)
{
    project_follow_settings(session, reply->notices);
    const guint current = project_of(session)->current;
    g_autoptr(GArray) files = project_files(session);
    json_t *saved = json_array();
    bool is_well = true;
    for (guint k = 0; is_well && k < files->len; k++) {
        const OpenFile *file = &g_array_index(files, OpenFile, k);
        g_autofree char *path = script_path_for(file->input);
        if (!has_edits(file, false)) {
            if (g_file_test(path, G_FILE_TEST_EXISTS))
                reply_notice(reply, "%s has no edits, and the older %s stays", file->input, path);
            continue;
        }
        switch_to(session, k, NULL);
        if ((is_well = save_script(session, path, error))) {
            reply_notice(reply, "saved %s", path);
            json_array_append_new(saved, json_text(path));
        }
    }
    switch_to(session, current, NULL);
    if (is_well && json_array_size(saved) == 0)
        reply_notice(reply, "no file has edits");
    reply_set(reply, "files", saved);
    return is_well;
}

GPtrArray *project_works(const Session *session)
{
    g_autoptr(GArray) files = project_files(session);
    GPtrArray *works = g_ptr_array_new();
    FOR_ITEMS (const OpenFile, file, files)
        FOR_EACH (Work, work, file->works)
            if (work->program->region)
                g_ptr_array_add(works, work);
    return works;
}

/* A file without regions is compiled with the flags of the one that is open. */
static GArray *application_files(const Session *session)
{
    g_autoptr(GArray) files = project_files(session);
    GArray *sources = array_of(sizeof(ApplicationFile), NULL);
    FOR_ITEMS (const OpenFile, file, files) {
        const Program *program = (file->work ? file->work : session->work)->program;
        const ApplicationFile source = {
            file->work ? program->region->file : file->loaded, program->region->flags,
            file->work ? program->language == LANGUAGE_CXX : !g_str_has_suffix(file->input, ".c"),
            file->work != NULL};
        g_array_append_val(sources, source);
    }
    return sources;
}

bool project_can_run(const Session *session)
{
    g_autoptr(GArray) files = session->work->program->region ? application_files(session) : NULL;
    return files && application_is_possible(&session->config.toolchain, files);
}

Application *project_application(const Session *session, GError **error)
{
    if (!session->work->program->region)
        return fail(error, "only a C or C++ program can be built and run; this is %s input",
                    session->work->program->format);
    g_autoptr(GArray) files = application_files(session);
    return application_new(&session->config.toolchain, files, session->flags, error);
}

bool session_follow_runner(Session *session, Reply *reply, GError **error)
{
    g_autofree char *news = config_follow_runner(&session->config, error);
    if (news && *news)
        reply_notice(reply, "%s", news);
    return news;
}
