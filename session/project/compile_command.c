#include "session/project/compile_command.h"

#include "base/process.h"
#include "session/flags.h"

enum { MOST_RESPONSE_DEPTH = 8 };

bool is_source_name(const char *path)
{
    static const char *const extensions[] = {".c", ".cc", ".cpp", ".cxx", ".c++", ".C", NULL};
    return strrchr(path, '.') && g_strv_contains(extensions, strrchr(path, '.'));
}

static void add_expanded(GPtrArray *words, const char *word, int depth)
{
    g_autofree char *text = NULL;
    g_auto(GStrv) inner = NULL;
    if (*word != '@' || depth == MOST_RESPONSE_DEPTH ||
        !g_file_get_contents(word + 1, &text, NULL, NULL) ||
        !g_shell_parse_argv(g_strdelimit(text, "\r", ' '), NULL, &inner, NULL))
        arguments_add(words, word, NULL);
    for (char **next = inner; next && *next; next++)
        add_expanded(words, *next, depth + 1);
}

static bool is_other_launcher(const char *word)
{
    static const char *const launchers[] = {"ccache", "sccache", "distcc", "icecc", NULL};
    g_autofree char *name = g_path_get_basename(word);
    return g_strv_contains(launchers, name);
}

/* The value of a flag that has one, in its own word or the next. */
static const char *value_of(const char *const *words, const char *flag)
{
    if (!g_str_has_prefix(words[0], flag))
        return NULL;
    return words[0][strlen(flag)] ? words[0] + strlen(flag) : words[1];
}

/* Gives whether the flag keeps the command from making code. */
static bool take_flag(CompileCommand *command, const char *const *words)
{
    static const char *const no_code[] = {"-E", "-M", "-MM", "-fsyntax-only", "-###", NULL};
    const char *passed_on =
        g_str_has_prefix(*words, "-Wp,-MD,") || g_str_has_prefix(*words, "-Wp,-MMD,")
            ? strchr(*words + strlen("-Wp,"), ',') + 1
            : NULL;
    if (value_of(words, "-o"))
        command->output = value_of(words, "-o");
    if (value_of(words, "-MF") || passed_on)
        command->dependence_file = passed_on ? passed_on : value_of(words, "-MF");
    command->lists_dependences |=
        passed_on || same_text(*words, "-MD") || same_text(*words, "-MMD");
    if (same_text(*words, "-S") || (same_text(*words, "-c") && !command->stage_suffix))
        command->stage_suffix = same_text(*words, "-S") ? ".s" : ".o";
    if (flag_length(words) > 0 && !passed_on && (flag_length(words) == 1 || words[1]))
        flags_add(command->flags, words);
    return g_strv_contains(no_code, *words);
}

CompileCommand compile_command_read(const GPtrArray *given)
{
    CompileCommand command = {.words = list_of(g_free),
                              .start = given->len > 1 && is_other_launcher(given->pdata[0]) ? 2 : 1,
                              .flags = list_of(g_free),
                              .sources = array_of(sizeof(guint), NULL)};
    FOR_EACH (const char, word, given)
        add_expanded(command.words, word, 0);
    command.compiler = command.words->pdata[command.start - 1];
    bool makes_code = true;
    for (guint k = command.start; k < command.words->len; k++) {
        const char *const words[] = {
            command.words->pdata[k],
            k + 1 < command.words->len ? command.words->pdata[k + 1] : NULL, NULL};
        if (*words[0] == '-')
            makes_code &= !take_flag(&command, words);
        else if (is_source_name(words[0]))
            g_array_append_val(command.sources, k);
        k += flag_length(words) == 2;
    }
    g_array_set_size(command.sources, makes_code ? command.sources->len : 0);
    return command;
}

void compile_command_clear(CompileCommand *command)
{
    g_ptr_array_unref(command->words);
    g_ptr_array_unref(command->flags);
    g_array_unref(command->sources);
}

static char *with_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    const size_t stem = dot && !strchr(dot, '/') ? (size_t)(dot - path) : strlen(path);
    return g_strdup_printf("%.*s%s", (int)stem, path, extension);
}

char *compile_command_output(const CompileCommand *command, const char *source)
{
    g_autofree char *name = g_path_get_basename(source);
    if (command->output)
        return g_strdup(command->output);
    return command->stage_suffix ? with_extension(name, command->stage_suffix) : g_strdup("a.out");
}

/* As a compiler writes a name for make. */
static char *escaped_for_make(const char *path)
{
    GString *text = g_string_new(g_str_has_prefix(path, "./") ? path + 2 : path);
    g_string_replace(text, "$", "$$", 0);
    g_string_replace(text, " ", "\\ ", 0);
    g_string_replace(text, "#", "\\#", 0);
    return g_string_free(text, false);
}

/* Where gcc and clang may have put it. */
static GPtrArray *dependence_files(const CompileCommand *command, const char *source)
{
    GPtrArray *paths = list_of(g_free);
    g_autofree char *name = g_path_get_basename(source);
    g_autofree char *own = with_extension(name, ".d");
    if (command->dependence_file) {
        arguments_add(paths, command->dependence_file, NULL);
    } else if (command->output) {
        g_ptr_array_add(paths, with_extension(command->output, ".d"));
    } else {
        arguments_add(paths, own, NULL);
        g_ptr_array_add(paths, g_strconcat("a-", own, NULL));
    }
    return paths;
}

bool compile_command_mend_dependences(const CompileCommand *command, const char *source,
                                      const char *stand_in, const char *script, GError **error)
{
    g_autoptr(GPtrArray) paths = dependence_files(command, source);
    g_autofree char *wrong = escaped_for_make(stand_in);
    g_autofree char *right = escaped_for_make(source);
    g_autofree char *further = script ? escaped_for_make(script) : NULL;
    g_autofree char *both = g_strjoin(" ", right, further, NULL);
    FOR_EACH (const char, path, paths) {
        g_autofree char *contents = NULL;
        if (!command->lists_dependences || !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
            !g_file_get_contents(path, &contents, NULL, NULL) || !strstr(contents, wrong))
            continue;
        g_autoptr(GString) text = g_string_new(contents);
        g_string_replace(text, wrong, both, 0);
        /* With a rule of its own, a script may be deleted. */
        if (script)
            g_string_append_printf(text, "%s:\n", further);
        if (!g_file_set_contents(path, text->str, -1, error))
            return false;
    }
    return true;
}
