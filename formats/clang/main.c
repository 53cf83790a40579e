/* Usage: pleach-c-reader PATH [FLAG...] < text */
#include "formats/clang/dump.h"

#include <clang-c/CXCompilationDatabase.h>
#include <stdio.h>

char *string_from(CXString string)
{
    char *text = g_utf8_make_valid(clang_getCString(string) ? clang_getCString(string) : "", -1);
    clang_disposeString(string);
    return text;
}

Span span_of_range(CXSourceRange range)
{
    unsigned start = 0;
    unsigned end = 0;
    clang_getFileLocation(clang_getRangeStart(range), NULL, NULL, NULL, &start);
    clang_getFileLocation(clang_getRangeEnd(range), NULL, NULL, NULL, &end);
    return (Span){start, MAX(start, end)};
}

static enum CXChildVisitResult add_child(CXCursor cursor, G_GNUC_UNUSED CXCursor parent,
                                         CXClientData children)
{
    g_array_append_val((GArray *)children, cursor);
    return CXChildVisit_Continue;
}

GArray *children_of(CXCursor cursor)
{
    GArray *children = array_of(sizeof(CXCursor), NULL);
    clang_visitChildren(cursor, add_child, children);
    return children;
}

/* Keeps the flags of a compile command that change what the file means. */
static void add_command_flags(GPtrArray *flags, CXCompileCommand command)
{
    static const char *const kinds[] = {"-I", "-isystem", "-iquote", "-include",
                                        "-D", "-U",       "-std="};
    enum { PATH_KINDS = 4 };
    g_autofree char *folder = string_from(clang_CompileCommand_getDirectory(command));
    const unsigned count = clang_CompileCommand_getNumArgs(command);
    for (unsigned k = 1; k < count; k++) {
        g_autofree char *argument = string_from(clang_CompileCommand_getArg(command, k));
        size_t kind = 0;
        while (kind < G_N_ELEMENTS(kinds) && !g_str_has_prefix(argument, kinds[kind]))
            kind++;
        if (kind == G_N_ELEMENTS(kinds))
            continue;
        const char *attached = argument + strlen(kinds[kind]);
        g_autofree char *value = *attached || k + 1 == count
                                     ? g_strdup(attached)
                                     : string_from(clang_CompileCommand_getArg(command, ++k));
        g_autofree char *absolute =
            kind < PATH_KINDS ? g_canonicalize_filename(value, folder) : NULL;
        g_ptr_array_add(flags, g_strconcat(kinds[kind], absolute ? absolute : value, NULL));
    }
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
        if ((found = same_text(absolute, file)))
            add_command_flags(flags, command);
    }
    clang_CompileCommands_dispose(commands);
    clang_CompilationDatabase_dispose(database);
    return found;
}

/* compile_commands.json is looked for in each folder above the file, and in a `build` in each. */
static void add_project_flags(GPtrArray *flags, const char *path)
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

static json_t *first_error(const Dump *dump)
{
    json_t *error = NULL;
    for (unsigned k = 0; !error && k < clang_getNumDiagnostics(dump->unit); k++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(dump->unit, k);
        const CXSourceLocation location = clang_getDiagnosticLocation(diagnostic);
        const enum CXDiagnosticSeverity severity = clang_getDiagnosticSeverity(diagnostic);
        CXFile file = NULL;
        unsigned offset = 0;
        clang_getExpansionLocation(location, &file, NULL, NULL, &offset);
        g_autofree char *message = string_from(clang_getDiagnosticSpelling(diagnostic));
        g_autofree char *name = string_from(clang_getFileName(file));
        /* Another compiler's own headers may use what clang lacks. */
        if (severity == CXDiagnostic_Fatal ||
            (severity == CXDiagnostic_Error && !clang_Location_isInSystemHeader(location)))
            error = json_pack("{sssssI}", "message", message, "file",
                              clang_File_isEqual(file, dump->file) ? "" : name, "offset",
                              (json_int_t)offset);
        clang_disposeDiagnostic(diagnostic);
    }
    return error;
}

static json_t *span_value(Span span)
{
    return json_pack("[II]", (json_int_t)span.start, (json_int_t)span.end);
}

static bool is_skipped(const CXSourceRangeList *skipped, size_t offset)
{
    for (unsigned k = 0; k < skipped->count; k++) {
        const Span span = span_of_range(skipped->ranges[k]);
        if (offset > span.start && offset < span.end)
            return true;
    }
    return false;
}

/* Every identifier in the file, its comments, and the preprocessor lines that take effect. */
static void dump_tokens(const Dump *dump, json_t *root)
{
    CXSourceRangeList *skipped = clang_getSkippedRanges(dump->unit, dump->file);
    CXToken *tokens = NULL;
    unsigned count = 0;
    clang_tokenize(
        dump->unit,
        clang_getRange(clang_getLocationForOffset(dump->unit, dump->file, 0),
                       clang_getLocationForOffset(dump->unit, dump->file, (unsigned)dump->length)),
        &tokens, &count);
    size_t directive_end = 0;
    for (unsigned k = 0; k < count; k++) {
        Span span = span_of_range(clang_getTokenExtent(dump->unit, tokens[k]));
        if (clang_getTokenKind(tokens[k]) == CXToken_Identifier) {
            g_autofree char *name = string_from(clang_getTokenSpelling(dump->unit, tokens[k]));
            json_object_set_new(json_object_get(root, "names"), name, json_true());
        } else if (clang_getTokenKind(tokens[k]) == CXToken_Comment &&
                   span.start >= directive_end) {
            json_array_append_new(json_object_get(root, "comments"), span_value(span));
        } else if (dump->text[span.start] == '#' && span.start >= directive_end) {
            while (dump->text[span.end] &&
                   (dump->text[span.end] != '\n' ||
                    dump->text[span.end - 1 - (dump->text[span.end - 1] == '\r')] == '\\'))
                span.end++;
            directive_end = span.end;
            json_array_append_new(
                json_object_get(root, is_skipped(skipped, span.start) ? "skipped" : "directives"),
                span_value(span));
        }
    }
    clang_disposeTokens(dump->unit, tokens, count);
    clang_disposeSourceRangeList(skipped);
}

static void note_macro(Dump *dump, CXCursor definition, json_t *root)
{
    char *name = string_from(clang_getCursorSpelling(definition));
    CXToken *tokens = NULL;
    unsigned count = 0;
    json_array_append_new(json_object_get(root, "macros"), json_string(name));
    if (clang_Cursor_isMacroFunctionLike(definition) || !strstr(dump->text, name)) {
        g_free(name);
        return;
    }
    clang_tokenize(dump->unit, clang_getCursorExtent(definition), &tokens, &count);
    clang_disposeTokens(dump->unit, tokens, count);
    g_hash_table_insert(dump->macros, name, GUINT_TO_POINTER(count - 1));
}

static enum CXChildVisitResult find_loop(CXCursor cursor, G_GNUC_UNUSED CXCursor parent,
                                         CXClientData found)
{
    *(bool *)found |= cursor.kind == CXCursor_ForStmt;
    return *(bool *)found ? CXChildVisit_Break : CXChildVisit_Recurse;
}

static void dump_function(Dump *dump, CXCursor function, json_t *root)
{
    const Span span = span_of_range(clang_getCursorExtent(function));
    bool has_loop = g_strstr_len(dump->text + span.start, (gssize)(span.end - span.start), "scop");
    clang_visitChildren(function, find_loop, &has_loop);
    g_autoptr(GArray) children = children_of(function);
    g_autofree char *name = string_from(clang_getCursorSpelling(function));
    if (!has_loop)
        return;
    json_t *entry = json_pack("{sssos[]}", "name", name, "span", span_value(span), "parameters");
    FOR_ITEMS (const CXCursor, child, children) {
        if (child->kind == CXCursor_ParmDecl)
            json_array_append_new(json_object_get(entry, "parameters"),
                                  json_integer(dump_variable(dump, *child)));
        if (child->kind == CXCursor_CompoundStmt)
            json_object_set_new(entry, "body", dump_node(dump, *child, span, 0));
    }
    json_array_append_new(json_object_get(root, "functions"), entry);
}

static void dump_file(Dump *dump, json_t *root)
{
    g_autoptr(GArray) declarations = children_of(clang_getTranslationUnitCursor(dump->unit));
    FOR_ITEMS (const CXCursor, cursor, declarations)
        if (cursor->kind == CXCursor_MacroDefinition)
            note_macro(dump, *cursor, root);
    FOR_ITEMS (const CXCursor, cursor, declarations) {
        CXFile file = NULL;
        clang_getExpansionLocation(clang_getCursorLocation(*cursor), &file, NULL, NULL, NULL);
        if (!clang_File_isEqual(file, dump->file))
            continue;
        if (cursor->kind == CXCursor_MacroExpansion)
            json_array_append_new(json_object_get(root, "expansions"),
                                  span_value(span_of_range(clang_getCursorExtent(*cursor))));
        else if (cursor->kind == CXCursor_FunctionDecl && clang_isCursorDefinition(*cursor))
            dump_function(dump, *cursor, root);
    }
    dump_tokens(dump, root);
}

int main(int count, char **arguments)
{
    static const char *const lenient[] = {"-xc",
                                          "-w",
                                          "-fbracket-depth=1000",
                                          "-idirafter" COMPILER_INCLUDE,
                                          "-Wno-error=implicit-function-declaration",
                                          "-Wno-error=implicit-int",
                                          "-Wno-error=int-conversion",
                                          "-Wno-error=incompatible-function-pointer-types",
                                          "-Wno-error=return-mismatch"};
    g_autofree char *text = NULL;
    size_t length = 0;
    if (count < 2 || !g_file_get_contents("/dev/stdin", &text, &length, NULL))
        return STATUS_USAGE;
    g_autoptr(GPtrArray) flags = list_of(g_free);
    add_project_flags(flags, arguments[1]);
    for (int k = 2; k < count; k++)
        g_ptr_array_add(flags, g_strdup(arguments[k]));
    json_t *root =
        json_pack("{s[]s[]s[]s[]s[]s[]s[]s[]s[]s{}}", "flags", "types", "variables", "functions",
                  "macros", "expansions", "comments", "directives", "skipped", "names");
    FOR_EACH (const char, flag, flags)
        json_array_append_new(json_object_get(root, "flags"), json_string(flag));
    for (size_t k = 0; k < G_N_ELEMENTS(lenient); k++)
        g_ptr_array_add(flags, g_strdup(lenient[k]));

    CXIndex index = clang_createIndex(0, 0);
    g_autoptr(GHashTable) type_numbers = text_table(NULL);
    g_autoptr(GHashTable) variable_numbers = text_table(NULL);
    g_autoptr(GHashTable) macros = text_table(NULL);
    Dump dump = {.text = text,
                 .length = length,
                 .types = json_object_get(root, "types"),
                 .variables = json_object_get(root, "variables"),
                 .type_numbers = type_numbers,
                 .variable_numbers = variable_numbers,
                 .macros = macros};
    dump.unit = clang_parseTranslationUnit(index, arguments[1], (const char *const *)flags->pdata,
                                           (int)flags->len,
                                           &(struct CXUnsavedFile){arguments[1], text, length}, 1,
                                           CXTranslationUnit_DetailedPreprocessingRecord);
    if (!dump.unit)
        return STATUS_ERROR;
    dump.file = clang_getFile(dump.unit, arguments[1]);
    json_t *error = first_error(&dump);
    if (error)
        json_object_set_new(root, "error", error);
    else
        dump_file(&dump, root);
    json_object_set_new(root, "too_deep", json_boolean(dump.too_deep));
    const int failed = json_dumpf(root, stdout, JSON_COMPACT);
    /* Tearing the translation unit down would only keep pleach waiting. */
    _Exit(failed || fflush(stdout) ? STATUS_ERROR : STATUS_DONE);
}
