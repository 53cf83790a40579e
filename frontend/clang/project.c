/* The flags that a project's compile_commands.json has for a file. */
#include "frontend/clang/dump.h"

#include <clang-c/CXCompilationDatabase.h>

/* The flags that change what a file means. Those before PATH_KINDS name a file or a folder, and
 * those before VALUE_KINDS may have their value in the next word. */
static const char *const KINDS[] = {"-I",
                                    "-isystem",
                                    "-iquote",
                                    "-idirafter",
                                    "-include",
                                    "-imacros",
                                    "-D",
                                    "-U",
                                    "-std=",
                                    "-ansi",
                                    "-funsigned-char",
                                    "-fsigned-char",
                                    "-fshort-enums",
                                    "-fstrict-aliasing",
                                    "-fno-strict-aliasing",
                                    "-frounding-math",
                                    "-fno-rounding-math"};
enum { PATH_KINDS = 6, VALUE_KINDS = 8 };

static void add_command_flags(GPtrArray *flags, CXCompileCommand command, const char *folder)
{
    const unsigned count = clang_CompileCommand_getNumArgs(command);
    for (unsigned k = 1; k < count; k++) {
        g_autofree char *argument = string_from(clang_CompileCommand_getArg(command, k));
        size_t kind = 0;
        while (kind < G_N_ELEMENTS(KINDS) && !g_str_has_prefix(argument, KINDS[kind]))
            kind++;
        if (kind == G_N_ELEMENTS(KINDS) || same_text(argument, "-include-pch"))
            continue;
        const char *attached = argument + strlen(KINDS[kind]);
        g_autofree char *value = *attached || kind >= VALUE_KINDS || k + 1 == count
                                     ? g_strdup(attached)
                                     : string_from(clang_CompileCommand_getArg(command, ++k));
        g_autofree char *absolute =
            kind < PATH_KINDS ? g_canonicalize_filename(value, folder) : NULL;
        /* An -include that is not in the compiler's folder is looked for like any header. */
        const bool is_there = absolute && g_file_test(absolute, G_FILE_TEST_EXISTS);
        g_ptr_array_add(flags, g_strconcat(KINDS[kind], is_there ? absolute : value, NULL));
    }
}

static bool is_same_file(const char *first, const char *second)
{
    g_autofree char *one = realpath(first, NULL);
    g_autofree char *other = realpath(second, NULL);
    return one && same_text(one, other);
}

static bool add_database_flags(GPtrArray *flags, const char *folder, const char *file)
{
    g_autofree char *path = g_build_filename(folder, "compile_commands.json", NULL);
    CXCompilationDatabase database = g_file_test(path, G_FILE_TEST_EXISTS)
                                         ? clang_CompilationDatabase_fromDirectory(folder, NULL)
                                         : NULL;
    CXCompileCommands commands =
        database ? clang_CompilationDatabase_getAllCompileCommands(database) : NULL;
    bool found = false;
    for (unsigned k = 0; commands && !found && k < clang_CompileCommands_getSize(commands); k++) {
        CXCompileCommand command = clang_CompileCommands_getCommand(commands, k);
        g_autofree char *directory = string_from(clang_CompileCommand_getDirectory(command));
        g_autofree char *name = string_from(clang_CompileCommand_getFilename(command));
        g_autofree char *base = g_canonicalize_filename(directory, folder);
        g_autofree char *absolute = g_canonicalize_filename(name, base);
        if ((found = is_same_file(absolute, file)))
            add_command_flags(flags, command, base);
    }
    clang_CompileCommands_dispose(commands);
    clang_CompilationDatabase_dispose(database);
    return found;
}

/* compile_commands.json is looked for in each folder above the file, and in a `build` in each. */
void add_project_flags(GPtrArray *flags, const char *path)
{
    g_autofree char *file = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_strdup(file);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        g_autofree char *build = g_strconcat(folder, "/build", NULL);
        if (add_database_flags(flags, *folder ? folder : "/", file) ||
            add_database_flags(flags, build, file))
            return;
    }
}
