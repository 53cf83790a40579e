/* Small questions about cursors and places. */
#include "frontend/clang/dump.h"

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

GArray *parts_of(CXCursor cursor)
{
    GArray *children = children_of(cursor);
    for (guint k = children->len; k-- > 0;) {
        const enum CXCursorKind kind = g_array_index(children, CXCursor, k).kind;
        if (clang_isReference(kind) || clang_isAttribute(kind))
            g_array_remove_index(children, k);
    }
    return children;
}

const char *name_of(CXCursor cursor)
{
    return interned_from(clang_getCursorSpelling(cursor));
}

const char *interned_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_intern_string(text);
}

CXType type_of(CXCursor cursor)
{
    return clang_getCanonicalType(clang_getCursorType(cursor));
}

gpointer declaration_key(CXCursor declaration)
{
    return (gpointer)clang_getCanonicalCursor(declaration).data[0];
}

bool as_integer(CXCursor cursor, long *value)
{
    CXEvalResult result = clang_Cursor_Evaluate(cursor);
    const bool is_integer = result && clang_EvalResult_getKind(result) == CXEval_Int &&
                            clang_Type_getSizeOf(type_of(cursor)) <= (long long)sizeof(long) &&
                            !(clang_EvalResult_isUnsignedInt(result) &&
                              clang_EvalResult_getAsUnsigned(result) > LONG_MAX);
    *value = is_integer ? clang_EvalResult_getAsLongLong(result) : 0;
    clang_EvalResult_dispose(result);
    return is_integer;
}

typedef struct {
    bool (*test)(CXCursor, void *);
    void *data;
} Search;

static enum CXChildVisitResult search_in(CXCursor cursor, G_GNUC_UNUSED CXCursor parent,
                                         CXClientData data)
{
    const Search *search = data;
    return search->test(cursor, search->data) ? CXChildVisit_Break : CXChildVisit_Recurse;
}

bool cursor_any(CXCursor cursor, bool (*test)(CXCursor, void *), void *data)
{
    return test(cursor, data) || clang_visitChildren(cursor, search_in, &(Search){test, data});
}

/* libclang gives many constructs one kind. Of those with one operand, only the lanes of a vector,
 * as in v.x, also start where that operand does. */
bool is_implicit(CXCursor cursor)
{
    g_autoptr(GArray) parts = cursor.kind == CXCursor_UnexposedExpr ? children_of(cursor) : NULL;
    if (!parts || parts->len != 1)
        return false;
    const CXCursor inner = g_array_index(parts, CXCursor, 0);
    const CXType from = type_of(inner);
    const bool has_lanes =
        from.kind == CXType_ExtVector || clang_getPointeeType(from).kind == CXType_ExtVector;
    return clang_isExpression(inner.kind) &&
           clang_equalLocations(clang_getRangeStart(clang_getCursorExtent(cursor)),
                                clang_getRangeStart(clang_getCursorExtent(inner))) &&
           (!has_lanes ||
            clang_equalLocations(clang_getCursorLocation(cursor), clang_getCursorLocation(inner)));
}

CXCursor stripped(CXCursor cursor)
{
    while (cursor.kind == CXCursor_ParenExpr || is_implicit(cursor)) {
        g_autoptr(GArray) parts = children_of(cursor);
        cursor = g_array_index(parts, CXCursor, 0);
    }
    return cursor;
}

bool is_function(CXCursor cursor)
{
    return cursor.kind == CXCursor_FunctionDecl || cursor.kind == CXCursor_CXXMethod ||
           cursor.kind == CXCursor_Constructor || cursor.kind == CXCursor_Destructor ||
           cursor.kind == CXCursor_ConversionFunction;
}

bool is_class(CXCursor cursor)
{
    return cursor.kind == CXCursor_StructDecl || cursor.kind == CXCursor_ClassDecl ||
           cursor.kind == CXCursor_UnionDecl;
}

const char *word_at(Dump *dump, CXSourceLocation location)
{
    static const char letters[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_:";
    CXFile handle = NULL;
    unsigned offset = 0;
    clang_getSpellingLocation(location, &handle, NULL, NULL, &offset);
    const File *file = text_file(dump->tokens, handle);
    const char *start = file && file->text ? file->text + offset : "";
    return interned_printf("%.*s", (int)strspn(start, letters), start);
}

const char *token_after(const Dump *dump, size_t offset)
{
    const GArray *code = ((const File *)dump->tokens->own->pdata[0])->code;
    const guint next = first_from(code, offsetof(Token, span), offset);
    return next < code->len ? token_at(code, next)->text : "";
}

bool has_own_text(const Dump *dump, Span span)
{
    File *file = dump->tokens->own->pdata[0];
    const Use *first = use_around(dump->tokens, file, span.start);
    const Use *last = span.end > span.start ? use_around(dump->tokens, file, span.end - 1) : NULL;
    return span.start < span.end && span.end <= dump->length && !first && !last;
}
