/* What attributes and pragmas say of declarations. */
#include "frontend/clang/dump.h"

/* These change neither what a name refers to nor who reads or writes it. */
static const char *const HARMLESS[] = {
    "aligned",    "alignas", "Alignas",       "unused",    "maybe_unused", "used",
    "deprecated", "packed",  "visibility",    "nonstring", "nonnull",      "noescape",
    "annotate",   "common",  "nocommon",      "tls_model", "retain",       "align_value",
    "nodebug",    "noinit",  "uninitialized", "constinit", "may_alias",    NULL};

/* The word of an attribute, without its namespace and its underscores. "" if it cannot be told. */
static const char *attribute_name(Dump *dump, CXCursor attribute)
{
    if (attribute.kind == CXCursor_AlignedAttr || attribute.kind == CXCursor_AsmLabelAttr)
        return attribute.kind == CXCursor_AlignedAttr ? "aligned" : "";
    g_autofree char *word = g_strdup(word_at(dump, clang_getCursorLocation(attribute)));
    char *name = strrchr(word, ':') ? strrchr(word, ':') + 1 : word;
    name += strspn(name, "_");
    if (g_str_has_suffix(name, "__"))
        name[strlen(name) - 2] = '\0';
    return g_intern_string(name);
}

static GPtrArray *attribute_names(Dump *dump, CXCursor declaration)
{
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GArray) children =
        clang_Cursor_hasAttrs(declaration) ? children_of(declaration) : NULL;
    for (guint k = 0; children && k < children->len; k++)
        if (clang_isAttribute(g_array_index(children, CXCursor, k).kind))
            g_ptr_array_add(names,
                            (gpointer)attribute_name(dump, g_array_index(children, CXCursor, k)));
    return names;
}

bool has_attribute(Dump *dump, CXCursor declaration, const char *wanted)
{
    g_autoptr(GPtrArray) names = attribute_names(dump, declaration);
    return g_ptr_array_find_with_equal_func(names, wanted, g_str_equal, NULL);
}

bool has_unknown_attribute(Dump *dump, CXCursor declaration)
{
    g_autoptr(GPtrArray) names = attribute_names(dump, declaration);
    FOR_EACH (const char, name, names)
        if (!g_strv_contains(HARMLESS, name))
            return true;
    return false;
}

bool type_may_alias(Dump *dump, CXType type)
{
    if (type.kind == CXType_Invalid)
        return false;
    const CXCursor declaration = clang_getTypeDeclaration(type);
    if (clang_isDeclaration(declaration.kind) && has_attribute(dump, declaration, "may_alias"))
        return true;
    if (declaration.kind == CXCursor_TypedefDecl || declaration.kind == CXCursor_TypeAliasDecl)
        return type_may_alias(dump, clang_getTypedefDeclUnderlyingType(declaration));
    if (type.kind == CXType_Unexposed || type.kind == CXType_Auto) {
        const CXType canonical = clang_getCanonicalType(type);
        return canonical.kind != type.kind && type_may_alias(dump, canonical);
    }
    return type_may_alias(dump, clang_getPointeeType(type)) ||
           type_may_alias(dump, clang_getArrayElementType(type));
}

static void note_pragma(Dump *dump, const char *words)
{
    g_auto(GStrv) names = g_regex_split_simple("[^\\w$]+", words, 0, 0);
    const guint count = g_strv_length(names);
    if (count > 2 && same_text(names[1], "omp") && same_text(names[2], "threadprivate"))
        for (guint k = 3; k < count; k++)
            g_hash_table_add(dump->thread_private, g_strdup(names[k]));
    if (count > 1 && (same_text(names[1], "weak") || same_text(names[1], "redefine_extname")))
        for (guint k = 2; k < count; k++)
            g_hash_table_add(dump->weak, g_strdup(names[k]));
}

static bool may_name_declarations(const File *file)
{
    static const char *const words[] = {"threadprivate", "weak", "redefine_extname"};
    for (size_t k = 0; k < G_N_ELEMENTS(words); k++)
        if (memmem(file->text, file->length, words[k], strlen(words[k])))
            return true;
    return false;
}

/* A pragma counts also where it is skipped, since another build may not skip it. */
static void note_file_pragmas(Dump *dump, File *file)
{
    FOR_ITEMS (const Line, line, file_read(dump->tokens, file)->lines) {
        g_autofree char *words = line_is(line, "pragma") ? tokens_format(line->tokens, 0) : NULL;
        if (words)
            note_pragma(dump, words);
    }
    const GPtrArray *uses = outer_uses(dump->tokens, file);
    FOR_EACH (const Use, use, uses)
        FOR_EACH (const char, words, use->pragmas)
            note_pragma(dump, words);
}

void note_marked_names(Dump *dump, const GArray *top_level)
{
    bool has_pragmas = false;
    FOR_EACH (const File, file, dump->tokens->own)
        has_pragmas |= may_name_declarations(file);
    for (guint k = 0; has_pragmas && k < dump->tokens->own->len; k++)
        note_file_pragmas(dump, dump->tokens->own->pdata[k]);
    /* Any declaration can make a name weak, also one that comes after its use. */
    for (guint k = 0; has_pragmas && k < top_level->len; k++) {
        const CXCursor cursor = g_array_index(top_level, CXCursor, k);
        if ((cursor.kind == CXCursor_FunctionDecl || cursor.kind == CXCursor_VarDecl) &&
            !is_foreign(cursor) && has_attribute(dump, cursor, "weak"))
            g_hash_table_add(dump->weak, string_from(clang_getCursorSpelling(cursor)));
    }
}
