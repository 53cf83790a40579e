/* Usage: pleach-c-reader dump|check PATH [FLAG...] -- [NAME=VALUE...] < text
 * The macros are those that the compiler predefines. `check` prints only the first error. */
#include "frontend/clang/dump.h"

#include <stdio.h>

static bool follows_include(const Dump *dump, CXFile handle, size_t offset)
{
    File *file = text_file(dump->tokens, handle);
    const GArray *lines = file && file->text ? file_read(dump->tokens, file)->lines : NULL;
    const guint next = lines ? first_from(lines, offsetof(Line, span), offset) : 0;
    return next > 0 && offset < g_array_index(lines, Line, next - 1).span.end &&
           line_is(&g_array_index(lines, Line, next - 1), "include");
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
            error = json_pack("{sbsssssI}", "lacks_header",
                              severity == CXDiagnostic_Fatal && follows_include(dump, file, offset),
                              "message", message, "file",
                              clang_File_isEqual(file, dump->file) ? "" : name, "offset",
                              (json_int_t)offset);
        clang_disposeDiagnostic(diagnostic);
    }
    return error;
}

/* As one text of numbers, which is much quicker to read than an array. */
static json_t *spans_value(const GArray *spans)
{
    g_autoptr(GString) text = g_string_new("");
    FOR_ITEMS (const Span, span, spans)
        g_string_append_printf(text, "%zu %zu ", span->start, span->end);
    return json_string(text->str);
}

static void add_noted_span(json_t *root, const char *key, Span span, const char *note, bool flag)
{
    json_array_append_new(json_object_get(root, key), json_pack("[IIsb]", (json_int_t)span.start,
                                                                (json_int_t)span.end, note, flag));
}

/* The file's identifiers, comments, preprocessor lines and uses of macros. */
static void dump_tokens(const Dump *dump, json_t *root)
{
    File *file = dump->tokens->own->pdata[0];
    g_autoptr(GArray) expansions = array_of(sizeof(Span), NULL);
    g_autoptr(GArray) empty = array_of(sizeof(Span), NULL);
    g_autoptr(GArray) closing = array_of(sizeof(Span), NULL);
    FOR_ITEMS (const Line, line, file->lines) {
        g_autofree char *words = tokens_format(line->tokens, 0);
        add_noted_span(root, "directives", line->span, words, line->is_skipped);
    }
    const GPtrArray *uses = outer_uses(dump->tokens, file);
    FOR_EACH (const Use, use, uses) {
        const guint last = use->tokens->len - 1;
        g_array_append_val(expansions, use->span);
        if (use->tokens->len == 0)
            g_array_append_val(empty, use->span);
        else if (token_is(use->tokens, last, ";") || token_is(use->tokens, last, "}"))
            g_array_append_val(closing, use->span);
        if (use->fragile)
            add_noted_span(root, "fragile", use->span, use->fragile, false);
        FOR_EACH (const char, words, use->pragmas)
            add_noted_span(root, "pragmas", use->span, words, use->tokens->len > 0);
    }
    json_object_set_new(root, "identifiers", spans_value(file->identifiers));
    json_object_set_new(root, "comments", spans_value(file->comments));
    json_object_set_new(root, "skipped", spans_value(file->skipped));
    json_object_set_new(root, "expansions", spans_value(expansions));
    json_object_set_new(root, "empty", spans_value(empty));
    json_object_set_new(root, "closing", spans_value(closing));
    /* New names have to avoid these. None starts with an underscore, as most of the system's do. */
    FOR_ITEMS (const CXCursor, cursor, dump->top_level)
        if (cursor->kind == CXCursor_MacroDefinition &&
            (*name_of(*cursor) != '_' || !is_foreign(*cursor)))
            json_array_append_new(json_object_get(root, "macros"), json_string(name_of(*cursor)));
}

static json_t *functions_value(const GPtrArray *functions, json_t *texts, GHashTable *positions)
{
    json_t *entries = json_array();
    FOR_EACH (const Function, function, functions) {
        if (function->is_lost)
            continue;
        g_autoptr(GString) body = g_string_new("");
        json_t *parameters = json_array();
        syntax_write(function->body, body, texts, positions);
        FOR_ITEMS (const SymbolId, parameter, function->parameters)
            json_array_append_new(parameters, json_integer(*parameter));
        json_array_append_new(entries, json_pack("{sss[II]soss}", "name", function->name, "span",
                                                 (json_int_t)function->span.start,
                                                 (json_int_t)function->span.end, "parameters",
                                                 parameters, "body", body->str));
    }
    return entries;
}

/* The file's static functions that a bare name tells from all others. */
static json_t *plain_functions(const Dump *dump)
{
    json_t *names = json_array();
    g_autoptr(GHashTable) owners = pointer_table(NULL);
    g_autoptr(GHashTable) shared = pointer_table(NULL);
    for (int pass = 0; dump->is_cxx && pass < 2; pass++)
        FOR_ITEMS (const CXCursor, cursor, dump->top_level) {
            if (cursor->kind != CXCursor_FunctionDecl && cursor->kind != CXCursor_FunctionTemplate)
                continue;
            gpointer name = (gpointer)name_of(*cursor);
            gpointer owner = g_hash_table_lookup(owners, name);
            if (owner && owner != declaration_key(*cursor))
                g_hash_table_add(shared, name);
            g_hash_table_insert(owners, name, declaration_key(*cursor));
            if (pass == 1 && !g_hash_table_contains(shared, name) &&
                clang_Cursor_getStorageClass(*cursor) == CX_SC_Static &&
                clang_getCursorSemanticParent(*cursor).kind == CXCursor_TranslationUnit &&
                is_in_file(dump, clang_getCursorLocation(*cursor)))
                json_array_append_new(names, json_string(name));
        }
    return names;
}

static json_t *dump_file(Dump *dump)
{
    json_t *root =
        json_pack("{sOsOs[]s[]s[]s[]s[]}", "types", dump->types, "variables", dump->variables,
                  "texts", "macros", "directives", "pragmas", "fragile");
    json_t *texts = json_object_get(root, "texts");
    g_autoptr(GHashTable) positions = pointer_table(NULL);
    dump_tokens(dump, root);
    note_macro_starts(dump);
    note_marked_names(dump, dump->top_level);
    dump_functions(dump);
    json_object_set_new(root, "functions", functions_value(dump->functions, texts, positions));
    json_object_set_new(root, "callees", functions_value(dump->callees, texts, positions));
    json_object_set_new(root, "reliances", dump_premises(dump, root));
    json_object_set_new(root, "plain_functions", plain_functions(dump));
    json_object_set_new(root, "too_deep", json_boolean(dump->too_deep));
    return root;
}

static Dump *parse(const char *path, const char *text, size_t length, const GPtrArray *flags)
{
    /* With only local declarations, the top level also has the instantiations of templates. */
    CXTranslationUnit unit =
        clang_parseTranslationUnit(clang_createIndex(1, 0), path, (const char *const *)flags->pdata,
                                   (int)flags->len, &(struct CXUnsavedFile){path, text, length}, 1,
                                   CXTranslationUnit_DetailedPreprocessingRecord);
    if (!unit)
        return NULL;
    Dump *dump = g_new(Dump, 1);
    *dump = (Dump){.unit = unit,
                   .file = clang_getFile(unit, path),
                   .text = text,
                   .length = length,
                   .top_level = children_of(clang_getTranslationUnitCursor(unit)),
                   .flagged = pointer_table(NULL),
                   .thread_private = text_table(NULL),
                   .weak = text_table(NULL),
                   .types = json_array(),
                   .variables = json_array(),
                   .types_met = pointer_table(NULL),
                   .type_numbers = text_table(NULL),
                   .variable_numbers = text_table(NULL),
                   .macro_starts = text_table(NULL),
                   .split = pointer_table(NULL),
                   .followed = text_table(NULL),
                   .measured = pointer_table(NULL),
                   .kept_references = pointer_table(NULL),
                   .laid_out = pointer_table(NULL),
                   .inner_names = pointer_table(NULL),
                   .call_names = pointer_table(NULL),
                   .functions = g_ptr_array_new(),
                   .callees = g_ptr_array_new(),
                   .callees_by_key = text_table(NULL)};
    FOR_EACH (const char, flag, flags) {
        dump->is_cxx |= same_text(flag, "-xc++");
        if (g_str_has_prefix(flag, "-D") || g_str_has_prefix(flag, "-U"))
            g_hash_table_add(dump->flagged, (gpointer)interned_printf(
                                                "%.*s", (int)strcspn(flag + 2, "=("), flag + 2));
    }
    dump->tokens = text_new(unit, dump->file, dump->top_level);
    return dump;
}

/* Each reading may reach headers that ask for further macros. */
static Dump *parse_as_compiler(const char *path, const char *text, size_t length, GPtrArray *flags,
                               char *const *macros, size_t count)
{
    enum { MOST_READINGS = 4 };
    Dump *dump = parse(path, text, length, flags);
    GHashTable *flagged = dump ? dump->flagged : NULL;
    for (int round = 1; dump && round < MOST_READINGS; round++) {
        GPtrArray *overrides = predefined_overrides(dump, macros, count);
        if (overrides->len == 0)
            break;
        g_ptr_array_extend_and_steal(flags, overrides);
        Dump *next = parse(path, text, length, flags);
        /* What only the compiler can read stays skipped, and saved code tests that as a premise. */
        if (!next || (first_error(next) && !first_error(dump)))
            break;
        dump = next;
    }
    if (dump)
        dump->flagged = flagged;
    return dump;
}

int main(int count, char **arguments)
{
    static const char *const lenient[] = {"-w",
                                          "-fbracket-depth=1000",
                                          "-ferror-limit=0",
                                          "-idirafter",
                                          COMPILER_INCLUDE,
                                          "-Wno-error=implicit-function-declaration",
                                          "-Wno-error=implicit-int",
                                          "-Wno-error=int-conversion",
                                          "-Wno-error=incompatible-function-pointer-types",
                                          "-Wno-error=return-mismatch",
                                          "-Wno-c++11-narrowing",
                                          "-Wno-register",
                                          "-Wno-reserved-user-defined-literal"};
    char *text = NULL;
    size_t length = 0;
    if (count < 3 || !g_file_get_contents("/dev/stdin", &text, &length, NULL))
        return STATUS_USAGE;
    GPtrArray *flags = list_of(g_free);
    int next = 3;
    for (; next < count && !same_text(arguments[next], "--"); next++)
        g_ptr_array_add(flags, g_strdup(arguments[next]));
    next += next < count;
    for (size_t k = 0; k < G_N_ELEMENTS(lenient); k++)
        g_ptr_array_add(flags, g_strdup(lenient[k]));
    Dump *dump = parse_as_compiler(arguments[2], text, length, flags, arguments + next,
                                   (size_t)(count - next));
    json_t *error =
        dump ? first_error(dump)
             : json_pack("{sssssi}", "message", "libclang does not accept the flags for this file",
                         "file", "", "offset", 0);
    json_t *root = error || same_text(arguments[1], "check") ? json_pack("{so*}", "error", error)
                                                             : dump_file(dump);
    const int failed = json_dumpf(root, stdout, JSON_COMPACT);
    /* Tearing the translation unit down would only keep pleach waiting. */
    _Exit(failed || fflush(stdout) ? STATUS_ERROR : STATUS_DONE);
}
