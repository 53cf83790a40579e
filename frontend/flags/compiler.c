/* A compiler's predefined macros and include path. Its answer is kept on disk for a day. */
#include "base/process.h"
#include "frontend/flags/build.h"

#include <glib/gstdio.h>

enum { SECONDS_TO_ANSWER = 20, SECONDS_KEPT = 24 * 60 * 60 };

/* All that the answer may depend on. With -march=native that includes the machine. */
static char *key_of(const GPtrArray *command)
{
    static const char *const variables[] = {"PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH",
                                            "LOADEDMODULES"};
    g_autofree char *program = g_find_program_in_path(command->pdata[0]);
    GStatBuf status;
    if (!program || g_stat(program, &status) != 0)
        return NULL;
    g_autoptr(GString) key = g_string_new("");
    g_string_printf(key, "%s\n%s %lld %lld", g_get_host_name(), program, (long long)status.st_mtime,
                    (long long)status.st_size);
    for (size_t k = 0; k < G_N_ELEMENTS(variables); k++)
        g_string_append_printf(key, "\n%s", g_getenv(variables[k]) ? g_getenv(variables[k]) : "");
    FOR_EACH (const char, word, command)
        g_string_append_printf(key, "\n%s", word);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, key->str, -1);
}

/* The #define lines, and then the report on the search for headers. */
static char *ask(const GPtrArray *command)
{
    g_autoptr(GPtrArray) arguments = list_of(g_free);
    g_autoptr(GPtrArray) environment = list_of(g_free);
    arguments_extend(arguments, command);
    arguments_add(arguments, "-E", "-dM", "-v", "/dev/null", NULL);
    arguments_add(environment, "LC_ALL=C", NULL);
    g_autoptr(Process) process = process_run(
        arguments, &(Launch){.seconds = SECONDS_TO_ANSWER, .environment = environment}, NULL);
    g_autofree char *macros = process ? process_output(process) : NULL;
    g_autofree char *report = process ? process_errors(process) : NULL;
    return process ? g_strconcat(macros, "\n", report, NULL) : NULL;
}

static char *answer_for(const GPtrArray *command, const char *key)
{
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "pleach", "compilers", NULL);
    g_autofree char *path = g_build_filename(folder, key, NULL);
    char *answer = NULL;
    GStatBuf status;
    if (g_stat(path, &status) == 0 &&
        g_get_real_time() / G_USEC_PER_SEC - status.st_mtime < SECONDS_KEPT &&
        g_file_get_contents(path, &answer, NULL, NULL))
        return answer;
    if ((answer = ask(command)) && g_mkdir_with_parents(folder, 0700) == 0)
        g_file_set_contents_full(path, answer, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
    return answer;
}

static void predefinitions_free(Predefinitions *known)
{
    if (!known)
        return;
    g_ptr_array_unref(known->macros);
    g_ptr_array_unref(known->folders);
    g_free(known);
}

static Predefinitions *parse(const char *answer)
{
    Predefinitions *known = g_new(Predefinitions, 1);
    *known = (Predefinitions){list_of(g_free), list_of(g_free)};
    g_auto(GStrv) lines = g_strsplit(answer, "\n", -1);
    bool is_in_path = false;
    for (char **line = lines; *line; line++) {
        char *name = g_str_has_prefix(*line, "#define ") ? *line + strlen("#define ") : NULL;
        const int length = name ? (int)strcspn(name, " (") : 0;
        if (name && name[length] != '(')
            g_ptr_array_add(known->macros,
                            g_strdup_printf("%.*s=%s", length, name,
                                            g_strchug(name + length + !!name[length])));
        else if (is_in_path && **line == ' ')
            g_ptr_array_add(known->folders, g_strdup(*line + 1));
        else
            is_in_path = g_str_has_prefix(*line, "#include <...>");
    }
    if (known->macros->len == 0)
        g_clear_pointer(&known, predefinitions_free);
    return known;
}

const Predefinitions *compiler_predefinitions(const GPtrArray *command)
{
    static GHashTable *answers;
    answers = answers ? answers : text_table(predefinitions_free);
    g_autofree char *key = command->len > 0 ? key_of(command) : NULL;
    if (key && !g_hash_table_contains(answers, key)) {
        g_autofree char *answer = answer_for(command, key);
        g_hash_table_insert(answers, g_strdup(key), answer ? parse(answer) : NULL);
    }
    return key ? g_hash_table_lookup(answers, key) : NULL;
}
