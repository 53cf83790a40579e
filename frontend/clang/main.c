/* Usage: pleach-c-reader PATH [FLAG...] < text */
#include "frontend/clang/dump.h"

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

bool is_in_file(const Dump *dump, CXSourceLocation location)
{
    CXFile file = NULL;
    clang_getExpansionLocation(location, &file, NULL, NULL, NULL);
    return clang_File_isEqual(file, dump->file);
}

char *spelling_place(CXSourceLocation location)
{
    CXFile file = NULL;
    unsigned offset = 0;
    clang_getSpellingLocation(location, &file, NULL, NULL, &offset);
    g_autofree char *name = string_from(clang_getFileName(file));
    return g_strdup_printf("%u %s", offset, name);
}

bool as_integer(CXCursor cursor, long *value)
{
    CXEvalResult result = clang_Cursor_Evaluate(cursor);
    const bool is_integer = result && clang_EvalResult_getKind(result) == CXEval_Int &&
                            !(clang_EvalResult_isUnsignedInt(result) &&
                              clang_EvalResult_getAsUnsigned(result) > LONG_MAX);
    *value = is_integer ? clang_EvalResult_getAsLongLong(result) : 0;
    clang_EvalResult_dispose(result);
    return is_integer;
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

/* The end of the line that an offset is in, or of the last line that continues it. */
static size_t end_of_line(const char *text, size_t offset)
{
    while (text[offset] &&
           (text[offset] != '\n' || text[offset - 1 - (text[offset - 1] == '\r')] == '\\'))
        offset++;
    return offset;
}

/* Every identifier in the file, its comments, and its preprocessor lines. */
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
    json_t *directive = NULL;
    for (unsigned k = 0; k < count; k++) {
        const Span span = span_of_range(clang_getTokenExtent(dump->unit, tokens[k]));
        const CXTokenKind kind = clang_getTokenKind(tokens[k]);
        if (kind == CXToken_Identifier) {
            json_array_append_new(json_object_get(root, "identifiers"), span_value(span));
        } else if (kind == CXToken_Comment && span.start >= directive_end) {
            json_array_append_new(json_object_get(root, "comments"), span_value(span));
        } else if (dump->text[span.start] == '#' && span.start >= directive_end) {
            directive = span_value(span);
            directive_end = span.end;
            json_array_append_new(directive, json_boolean(is_skipped(skipped, span.start)));
            json_array_append_new(json_object_get(root, "directives"), directive);
        }
        /* A comment that starts in a directive can take it over further lines. */
        if (span.start < directive_end && span.end >= directive_end) {
            directive_end = end_of_line(dump->text, span.end);
            json_array_set_new(directive, 1, json_integer((json_int_t)directive_end));
        }
    }
    clang_disposeTokens(dump->unit, tokens, count);
    clang_disposeSourceRangeList(skipped);
}

/* Whether the tokens are one, or all in one pair of parentheses. */
static bool are_one_operand(const Dump *dump, const CXToken *tokens, unsigned count)
{
    int depth = 0;
    for (unsigned k = 0; k + 1 < count; k++) {
        g_autofree char *text = string_from(clang_getTokenSpelling(dump->unit, tokens[k]));
        depth += same_text(text, "(") - same_text(text, ")");
        if (depth <= 0)
            return false;
    }
    return count > 0;
}

static void note_macro(Dump *dump, CXCursor definition, json_t *root)
{
    g_autofree char *name = string_from(clang_getCursorSpelling(definition));
    const CXSourceLocation location = clang_getCursorLocation(definition);
    CXToken *tokens = NULL;
    unsigned count = 0;
    json_array_append_new(json_object_get(root, "macros"), json_string(name));
    const bool is_foreign = clang_Location_isInSystemHeader(location) || *name == '_';
    if (clang_Cursor_isMacroFunctionLike(definition) || (is_foreign && !strstr(dump->text, name)))
        return;
    clang_tokenize(dump->unit, clang_getCursorExtent(definition), &tokens, &count);
    unsigned kept = 0;
    for (unsigned k = 1; k < count; k++)
        if (clang_getTokenKind(tokens[k]) != CXToken_Comment)
            tokens[kept++] = tokens[k];
    if (!is_foreign && are_one_operand(dump, tokens, kept))
        g_hash_table_insert(dump->macro_starts,
                            spelling_place(clang_getTokenLocation(dump->unit, tokens[0])),
                            g_strdup(name));
    clang_disposeTokens(dump->unit, tokens, count);
    g_hash_table_insert(dump->macros, g_steal_pointer(&name), GUINT_TO_POINTER(kept));
}

static enum CXChildVisitResult find_loop(CXCursor cursor, G_GNUC_UNUSED CXCursor parent,
                                         CXClientData found)
{
    *(bool *)found |= cursor.kind == CXCursor_ForStmt;
    return *(bool *)found ? CXChildVisit_Break : CXChildVisit_Recurse;
}

static json_t *dump_function(Dump *dump, CXCursor function)
{
    const Span span = span_of_range(clang_getCursorExtent(function));
    g_autoptr(GArray) children = children_of(function);
    g_autofree char *name = string_from(clang_getCursorSpelling(function));
    json_t *entry = json_pack("{sssos[]}", "name", name, "span", span_value(span), "parameters");
    FOR_ITEMS (const CXCursor, child, children) {
        if (child->kind == CXCursor_ParmDecl)
            json_array_append_new(json_object_get(entry, "parameters"),
                                  json_integer(dump_variable(dump, *child)));
        if (child->kind == CXCursor_CompoundStmt)
            json_object_set_new(entry, "body", dump_node(dump, *child, span, 0));
    }
    return entry;
}

static bool may_have_region(const Dump *dump, CXCursor function)
{
    const Span span = span_of_range(clang_getCursorExtent(function));
    bool found = span.end <= dump->length &&
                 g_strstr_len(dump->text + span.start, (gssize)(span.end - span.start), "scop");
    clang_visitChildren(function, find_loop, &found);
    return found;
}

static void dump_file(Dump *dump, json_t *root)
{
    g_autoptr(GArray) declarations = children_of(clang_getTranslationUnitCursor(dump->unit));
    FOR_ITEMS (const CXCursor, cursor, declarations)
        if (cursor->kind == CXCursor_MacroDefinition)
            note_macro(dump, *cursor, root);
    FOR_ITEMS (const CXCursor, cursor, declarations) {
        if (!is_in_file(dump, clang_getCursorLocation(*cursor)))
            continue;
        if (cursor->kind == CXCursor_MacroExpansion)
            json_array_append_new(json_object_get(root, "expansions"),
                                  span_value(span_of_range(clang_getCursorExtent(*cursor))));
        else if (cursor->kind == CXCursor_FunctionDecl && clang_isCursorDefinition(*cursor) &&
                 may_have_region(dump, *cursor))
            json_array_append_new(json_object_get(root, "functions"), dump_function(dump, *cursor));
    }
    for (guint k = 0; k < dump->callees->len; k++)
        json_array_append_new(json_object_get(root, "callees"),
                              dump_function(dump, g_array_index(dump->callees, CXCursor, k)));
    dump_tokens(dump, root);
}

int main(int count, char **arguments)
{
    static const char *const lenient[] = {"-xc",
                                          "-w",
                                          "-fbracket-depth=1000",
                                          "-ferror-limit=0",
                                          "-idirafter",
                                          COMPILER_INCLUDE,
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
        json_pack("{s[]s[]s[]s[]s[]s[]s[]s[]s[]s[]}", "flags", "types", "variables", "functions",
                  "macros", "expansions", "comments", "directives", "callees", "identifiers");
    FOR_EACH (const char, flag, flags)
        json_array_append_new(json_object_get(root, "flags"), json_string(flag));
    for (size_t k = 0; k < G_N_ELEMENTS(lenient); k++)
        g_ptr_array_add(flags, g_strdup(lenient[k]));

    CXIndex index = clang_createIndex(0, 0);
    g_autoptr(GHashTable) type_numbers = text_table(NULL);
    g_autoptr(GHashTable) variable_numbers = text_table(NULL);
    g_autoptr(GHashTable) macros = text_table(NULL);
    g_autoptr(GHashTable) macro_starts = text_table(g_free);
    g_autoptr(GArray) callees = array_of(sizeof(CXCursor), NULL);
    g_autoptr(GHashTable) split = pointer_table(NULL);
    Dump dump = {.text = text,
                 .length = length,
                 .types = json_object_get(root, "types"),
                 .variables = json_object_get(root, "variables"),
                 .type_numbers = type_numbers,
                 .variable_numbers = variable_numbers,
                 .macros = macros,
                 .macro_starts = macro_starts,
                 .split = split,
                 .callees = callees};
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
