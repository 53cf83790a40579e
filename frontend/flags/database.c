/* The command that a project's compile_commands.json has for a file. */
#include "base/file_save.h"
#include "frontend/flags/build.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static GPtrArray *words_of(const json_t *command)
{
    const json_t *arguments = json_object_get(command, "arguments");
    const char *line = text_at(command, "command");
    g_auto(GStrv) split = NULL;
    g_autoptr(GPtrArray) words = list_of(g_free);
    for (size_t k = 0; k < json_array_size(arguments); k++) {
        if (!json_is_string(json_array_get(arguments, k)))
            return NULL;
        g_ptr_array_add(words, g_strdup(json_string_value(json_array_get(arguments, k))));
    }
    if (words->len == 0 && line && g_shell_parse_argv(line, NULL, &split, NULL))
        for (char **word = split; *word; word++)
            g_ptr_array_add(words, g_strdup(*word));
    return words->len > 0 ? g_steal_pointer(&words) : NULL;
}

static json_t *read_database(const char *path, GError **error)
{
    g_autoptr(Source) file = source_read(path, error);
    g_autoptr(Source) clean = file ? source_clean(file) : NULL;
    json_error_t problem;
    g_autoptr(json_t) root = clean ? json_loadb(clean->text, clean->length, 0, &problem) : NULL;
    if (clean && !root)
        return fail_at(error, clean, MIN((size_t)MAX(problem.position - 1, 0), clean->length),
                       "the project's flags cannot be read: %s", problem.text);
    if (root && !json_is_array(root))
        return fail_at(error, clean, 0, "the project's flags cannot be read: expected a list");
    return g_steal_pointer(&root);
}

static bool search_database(const char *folder, const char *file, ProjectEntry *entry,
                            GError **error)
{
    g_autofree char *path = g_build_filename(folder, "compile_commands.json", NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(json_t) root = read_database(path, error);
    for (size_t k = 0; !entry->words && k < json_array_size(root); k++) {
        const json_t *command = json_array_get(root, k);
        if (!text_at(command, "directory") || !text_at(command, "file"))
            return fail(error, "entry %zu of %s lacks its `directory` or its `file`", k + 1, path);
        g_autofree char *base = g_canonicalize_filename(text_at(command, "directory"), folder);
        g_autofree char *absolute = g_canonicalize_filename(text_at(command, "file"), base);
        if (!same_file(absolute, file))
            continue;
        if (!(entry->words = words_of(command)))
            return fail(error, "entry %zu of %s has no `arguments` or `command` that can be read",
                        k + 1, path);
        entry->folder = g_steal_pointer(&base);
    }
    return root;
}

/* It is looked for in each folder above the file, and in a `build` in each. */
bool project_entry_find(const char *path, ProjectEntry *entry, GError **error)
{
    g_autofree char *file = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_strdup(file);
    *entry = (ProjectEntry){NULL, NULL};
    for (char *slash; !entry->words && (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        g_autofree char *build = g_strconcat(folder, "/build", NULL);
        if (!search_database(*folder ? folder : "/", file, entry, error) ||
            (!entry->words && !search_database(build, file, entry, error)))
            return false;
    }
    return true;
}
