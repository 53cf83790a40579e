#include "session/script.h"

#include "session/examples.h"
#include "session/flags.h"
#include "session/project/project.h"

bool script_check_version(const Source *line, GError **error)
{
    return !g_str_has_prefix(line->text, SCRIPT_HEADER) ||
           strtol(line->text + strlen(SCRIPT_HEADER), NULL, 10) <= SCRIPT_VERSION ||
           fail_at(error, line, strlen(SCRIPT_HEADER),
                   "a later pleach wrote this script; this one reads version %d", SCRIPT_VERSION);
}

GPtrArray *script_lines(const Source *script, GError **error)
{
    g_autoptr(Source) clean = source_clean(script);
    if (!script_check_version(clean, error))
        return NULL;
    GPtrArray *lines = list_of(source_unref);
    for (const char *start = clean->text; *start;) {
        const size_t length = strcspn(start, "\n");
        Source *line = source_new(script->name, start, length);
        line->first_line = script->first_line + lines->len;
        g_ptr_array_add(lines, line);
        start += length + (start[length] == '\n');
    }
    return lines;
}

bool script_run(Session *session, const Source *script, Reply *reply, GError **error)
{
    if (session->script_depth == MOST_SCRIPT_DEPTH)
        return fail(error, "scripts are nested more than %d deep; does one run itself?",
                    MOST_SCRIPT_DEPTH);
    g_autoptr(GPtrArray) lines = script_lines(script, error);
    bool done = lines;
    session->script_depth++;
    for (guint k = 0; done && k < lines->len && !session->wants_quit; k++) {
        g_auto(Reply) own = reply_new();
        done = dispatch(session, lines->pdata[k], &own, error);
        document_append(reply->output, own.output);
        g_ptr_array_extend(reply->notices, own.notices, (GCopyFunc)(void (*)(void))g_strdup, NULL);
        reply_take_fields(reply, &own);
    }
    session->script_depth--;
    return done;
}

/* The way from a folder to a file. */
static char *path_from(const char *path, const void *folder)
{
    g_autofree char *file = g_canonicalize_filename(path, NULL);
    g_autofree char *base = folder ? g_canonicalize_filename(folder, NULL) : g_strdup("/");
    GString *out = g_string_new("");
    while (strlen(base) > 1 && !(g_str_has_prefix(file, base) && file[strlen(base)] == '/')) {
        *strrchr(base, '/') = '\0';
        g_string_append(out, "../");
    }
    if (strlen(base) > 1)
        g_string_append(out, file + strlen(base) + 1);
    else
        g_string_assign(out, file);
    return g_string_free(out, false);
}

static void add_word(GString *out, TAKE char *text)
{
    g_autofree char *word = word_quoted(text);
    g_string_append_printf(out, " %s", word);
    g_free(text);
}

char *script_fingerprint(const Source *input)
{
    enum { DIGITS = 16 };
    g_autoptr(Source) clean = source_clean(input);
    char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, clean->text, -1);
    sum[DIGITS] = '\0';
    return sum;
}

/* A header of -include that is not at its path is looked for in the folders of -I. */
static char *flag_path_from(const char *path, const void *folder)
{
    return g_file_test(path, G_FILE_TEST_EXISTS) ? path_from(path, folder) : g_strdup(path);
}

static void add_input(GString *out, const Session *session, const char *folder)
{
    const bool is_file = !input_is_example(session->input) && !same_text(session->input, "-");
    g_string_append(out, "input");
    add_word(out, is_file ? path_from(session->input, folder) : g_strdup(session->input));
    g_autoptr(GPtrArray) flags = flags_with_paths(session->flags, flag_path_from, folder);
    FOR_EACH (const char, flag, flags)
        add_word(out, g_strdup(flag));
    FOR_EACH (const char, path, session->attachments)
        add_word(out, path_from(path, folder));
    g_autofree char *fingerprint = script_fingerprint(session->loaded);
    if (is_file)
        g_string_append_printf(out, " " FINGERPRINT_FLAG "%s", fingerprint);
    g_string_append_c(out, '\n');
}

static void add_config(GString *out, const Config *config)
{
    const Config usual = config_default();
    for (const Option *option = OPTIONS; option->name; option++) {
        g_autofree char *value = config_get(config, option);
        g_autofree char *before = config_get(&usual, option);
        if (option->shapes_code && !same_text(value, before))
            g_string_append_printf(out, "config %s %s\n", option->name, value);
    }
}

/* The numbers of the edits that lead to the current revision, or of all, the last first. */
static GArray *edits_of(const Work *work, bool whole_history, GError **error)
{
    g_autoptr(GArray) numbers = array_of(sizeof(size_t), NULL);
    size_t number = whole_history ? work_revision_count(work) - 1 : work->current->number;
    while (number > 0) {
        g_auto(Record) record = {.parent = number - 1};
        if (!whole_history && !work_record(work, number, &record, error))
            return NULL;
        g_array_append_val(numbers, number);
        number = record.parent;
    }
    return g_steal_pointer(&numbers);
}

static bool add_edits(GString *out, const Work *work, bool whole_history, GError **error)
{
    g_autoptr(GArray) numbers = edits_of(work, whole_history, error);
    size_t last = 0;
    const char *reason = NULL;
    for (guint k = numbers ? numbers->len : 0; k-- > 0;) {
        g_auto(Record) record = {0};
        if (!work_record(work, g_array_index(numbers, size_t, k), &record, error))
            return false;
        if (record.parent != last)
            g_string_append_printf(out, "checkout %zu\n", record.parent);
        if (record.reason && record.reason != reason)
            g_string_append_printf(out, "# %s\n", record.reason);
        g_string_append_printf(out, "%s\n", record.command);
        last = g_array_index(numbers, size_t, k);
        reason = record.reason;
    }
    if (last != work->current->number)
        g_string_append_printf(out, "checkout %zu\n", work->current->number);
    return numbers;
}

/* The open region comes last, so that it is open after a replay. */
static bool add_works(GString *out, const GPtrArray *works, const Work *open, bool whole_history)
{
    guint current = 0;
    g_ptr_array_find((GPtrArray *)works, open, &current);
    for (guint step = 1; step <= works->len; step++) {
        const guint position = (current + step) % works->len;
        const Work *work = works->pdata[position];
        if (works->len > 1 && (work->revisions->len > 1 || work == open))
            g_string_append_printf(out, "region %u\n", position + 1);
        if (!add_edits(out, work, whole_history, NULL))
            return false;
    }
    return true;
}

static void add_going_to(GString *out, const char *input, const char *folder)
{
    add_word(g_string_append(out, "file"),
             input_is_example(input) ? g_strdup(input) : path_from(input, folder));
    g_string_append_c(out, '\n');
}

static bool add_other_files(GString *out, const Session *session, const char *folder)
{
    g_autoptr(GArray) files = project_files(session);
    FOR_ITEMS (const OpenFile, file, files) {
        if (file->works == session->works || !file->work)
            continue;
        add_going_to(out, file->input, folder);
        if (!add_works(out, file->works, file->work, true))
            return false;
    }
    if (files->len > 1)
        add_going_to(out, session->input, folder);
    return true;
}

char *script_of_session(const Session *session, const char *folder, bool whole_history)
{
    GString *out = g_string_new("");
    g_string_printf(out, SCRIPT_HEADER "%d\n", SCRIPT_VERSION);
    add_input(out, session, folder);
    add_config(out, &session->config);
    /* `file` takes its paths from the working folder, so only a script with full paths has it. */
    const bool has_all_files = whole_history && !folder;
    const bool is_whole = (!has_all_files || add_other_files(out, session, folder)) &&
                          add_works(out, session->works, session->work, whole_history);
    g_string_replace(out, "$", "$$", 0);
    return g_string_free(out, !is_whole);
}
