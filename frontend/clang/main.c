/* Usage: pleach-c-reader PATH [FLAG...] < text */
#include "frontend/clang/dump.h"

#include <stdio.h>

bool is_foreign(CXCursor cursor)
{
    return clang_Location_isInSystemHeader(clang_getCursorLocation(cursor));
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

static json_t *spans_value(const GArray *spans)
{
    json_t *values = json_array();
    FOR_ITEMS (const Span, span, spans)
        json_array_append_new(values, span_value(*span));
    return values;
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
    json_object_set_new(root, "identifiers", spans_value(file->identifiers));
    json_object_set_new(root, "comments", spans_value(file->comments));
    json_object_set_new(root, "skipped", spans_value(file->skipped));
    FOR_ITEMS (const Line, line, file->lines) {
        g_autofree char *words = tokens_format(line->tokens, 0);
        add_noted_span(root, "directives", line->span, words, line->is_skipped);
    }
    g_autoptr(GPtrArray) uses = outer_uses(dump->tokens, file);
    FOR_EACH (const Use, use, uses) {
        json_array_append_new(json_object_get(root, "expansions"), span_value(use->span));
        if (use->tokens->len == 0)
            json_array_append_new(json_object_get(root, "empty"), span_value(use->span));
        if (use->fragile)
            add_noted_span(root, "fragile", use->span, use->fragile, false);
        FOR_EACH (const char, words, use->pragmas)
            add_noted_span(root, "pragmas", use->span, words, use->tokens->len > 0);
    }
}

/* Whether the tokens are one, or all in one pair of parentheses. */
static bool are_one_operand(const GArray *tokens)
{
    int depth = 0;
    for (guint k = 0; k + 1 < tokens->len; k++)
        if ((depth += token_is(tokens, k, "(") - token_is(tokens, k, ")")) <= 0)
            return false;
    return tokens->len > 0;
}

static void note_macro(Dump *dump, Macro *macro, GHashTable *names)
{
    const bool is_foreign = macro->is_foreign || *macro->name == '_';
    if ((is_foreign && !g_hash_table_contains(names, macro->name)) ||
        macro_read(dump->tokens, macro)->takes_arguments)
        return;
    if (!is_foreign && are_one_operand(macro->body)) {
        g_autofree char *file = string_from(clang_getFileName(macro->file));
        g_hash_table_insert(dump->macro_starts,
                            g_strdup_printf("%zu %s", token_at(macro->body, 0)->span.start, file),
                            g_strdup(macro->name));
    }
    g_hash_table_insert(dump->macros, g_strdup(macro->name), GUINT_TO_POINTER(macro->body->len));
}

static void note_macros(Dump *dump, const GArray *top_level, json_t *root)
{
    const File *file = dump->tokens->own->pdata[0];
    g_autoptr(GHashTable) names = pointer_table(NULL);
    FOR_ITEMS (const Token, token, file->code)
        g_hash_table_add(names, (gpointer)token->text);
    FOR_ITEMS (const CXCursor, cursor, top_level) {
        if (cursor->kind != CXCursor_MacroDefinition)
            continue;
        Macro *macro = g_hash_table_lookup(dump->tokens->macros_by_cursor, cursor->data[0]);
        json_array_append_new(json_object_get(root, "macros"), json_string(macro->name));
        note_macro(dump, macro, names);
    }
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
    dump->tokens = text_new(dump->unit, dump->file, declarations);
    note_macros(dump, declarations, root);
    note_marked_names(dump, declarations);
    FOR_ITEMS (const CXCursor, cursor, declarations) {
        if (cursor->kind == CXCursor_FunctionDecl && clang_isCursorDefinition(*cursor) &&
            is_in_file(dump, clang_getCursorLocation(*cursor)) && may_have_region(dump, *cursor))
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
        json_pack("{s[]s[]s[]s[]s[]s[]s[]s[]s[]s[]s[]}", "flags", "types", "variables", "functions",
                  "macros", "expansions", "empty", "directives", "callees", "pragmas", "fragile");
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
                 .types_met = pointer_table(NULL),
                 .thread_private = text_table(NULL),
                 .weak = text_table(NULL),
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
