/* Types and variables. */
#include "formats/clang/dump.h"

static bool is_array(CXType type)
{
    return type.kind == CXType_ConstantArray || type.kind == CXType_VariableArray ||
           type.kind == CXType_IncompleteArray;
}

static TypeKind kind_of(CXType type)
{
    if (type.kind == CXType_Enum)
        return kind_of(
            clang_getCanonicalType(clang_getEnumDeclIntegerType(clang_getTypeDeclaration(type))));
    if (type.kind == CXType_Bool)
        return TYPE_BOOL;
    if (type.kind >= CXType_Char_U && type.kind <= CXType_ULongLong)
        return TYPE_UNSIGNED;
    if (type.kind >= CXType_Char_S && type.kind <= CXType_LongLong)
        return TYPE_SIGNED;
    if (type.kind >= CXType_Float && type.kind <= CXType_LongDouble)
        return TYPE_FLOAT;
    return type.kind == CXType_Pointer  ? TYPE_POINTER
           : is_array(type)             ? TYPE_ARRAY
           : type.kind == CXType_Record ? TYPE_RECORD
                                        : TYPE_UNKNOWN;
}

json_int_t dump_type(Dump *dump, CXType type)
{
    const CXType canonical =
        type.kind == CXType_Invalid ? type : clang_getUnqualifiedType(clang_getCanonicalType(type));
    char *spelling = string_from(clang_getTypeSpelling(canonical));
    gpointer known = NULL;
    if (g_hash_table_lookup_extended(dump->type_numbers, spelling, NULL, &known)) {
        g_free(spelling);
        return (json_int_t)GPOINTER_TO_SIZE(known);
    }
    const TypeKind kind = kind_of(canonical);
    const long long bytes =
        kind == TYPE_ARRAY || (kind == TYPE_UNKNOWN && canonical.kind != CXType_Complex)
            ? 0
            : clang_Type_getSizeOf(canonical);
    g_hash_table_insert(dump->type_numbers, spelling,
                        GSIZE_TO_POINTER(json_array_size(dump->types)));
    json_array_append_new(dump->types,
                          json_pack("[iIs]", (int)kind, (json_int_t)MAX(bytes, 0), spelling));
    return (json_int_t)json_array_size(dump->types) - 1;
}

/* What stands between the first brackets of an array type, without qualifiers. */
static char *first_dimension(CXType array, bool *is_restricted)
{
    g_autofree char *spelling = string_from(clang_getTypeSpelling(array));
    const char *start = strchr(spelling, '[') + 1;
    size_t length = 0;
    for (int depth = 0; start[length] != ']' || depth > 0; length++)
        depth += (start[length] == '[') - (start[length] == ']');
    g_autofree char *inside = g_strndup(start, length);
    g_autoptr(GRegex) qualifiers =
        g_regex_new("\\b(_*restrict_*|static|const|volatile)\\b|^\\*$", 0, 0, NULL);
    *is_restricted = g_regex_match_simple("\\b_*restrict_*\\b", inside, 0, 0);
    return g_strstrip(g_regex_replace_literal(qualifiers, inside, -1, 0, "", 0, NULL));
}

/* Walks from a variable's type to that of its elements, which it keeps as the source names it. */
static CXType dump_dimensions(CXType type, json_t *dimensions, bool *is_restricted)
{
    for (;;) {
        const CXType canonical = clang_getCanonicalType(type);
        const CXType shown = type.kind == canonical.kind ? type : canonical;
        const bool is_first = json_array_size(dimensions) == 0;
        bool restricted = clang_isRestrictQualifiedType(canonical);
        if (!is_array(canonical) && canonical.kind != CXType_Pointer)
            return type;
        g_autofree char *size = is_array(canonical) ? first_dimension(shown, &restricted)
                                                    : g_strdup(is_first ? "" : "*");
        *is_restricted |= is_first && restricted;
        json_array_append_new(dimensions, json_string(size));
        type = is_array(canonical) ? clang_getArrayElementType(shown) : clang_getPointeeType(shown);
    }
}

static char *declarable(CXType type)
{
    g_autofree char *text = string_from(clang_getTypeSpelling(clang_getUnqualifiedType(type)));
    return strchr(text, '(') || strchr(text, '[') ? g_strdup_printf("__typeof__(%s)", text)
                                                  : g_steal_pointer(&text);
}

static json_int_t add_variable(Dump *dump, TAKE char *key, json_t *variable)
{
    json_array_append_new(dump->variables, variable);
    g_hash_table_insert(dump->variable_numbers, key,
                        GSIZE_TO_POINTER(json_array_size(dump->variables)));
    return (json_int_t)json_array_size(dump->variables);
}

json_int_t dump_variable(Dump *dump, CXCursor declaration)
{
    const CXCursor first = clang_getCanonicalCursor(declaration);
    g_autofree char *key = g_strdup_printf("%p", first.data[0]);
    if (g_hash_table_contains(dump->variable_numbers, key))
        return (json_int_t)GPOINTER_TO_SIZE(g_hash_table_lookup(dump->variable_numbers, key));
    const CXType type = clang_getCursorType(declaration);
    json_t *dimensions = json_array();
    bool is_restricted = false;
    const CXType element = dump_dimensions(type, dimensions, &is_restricted);
    const bool is_field = declaration.kind == CXCursor_FieldDecl;
    g_autofree char *name = string_from(clang_getCursorSpelling(declaration));
    g_autofree char *element_text = declarable(element);
    g_autofree char *type_text = declarable(type);
    g_autofree char *qualified = string_from(clang_getTypeSpelling(clang_getCanonicalType(type)));
    const bool is_real_array =
        is_array(clang_getCanonicalType(type)) && declaration.kind != CXCursor_ParmDecl;
    const bool is_constant = json_array_size(dimensions) == 0 || is_real_array
                                 ? g_str_has_prefix(qualified, "const ")
                                 : false;
    json_t *variable = json_pack(
        "{sssssIsIsssssosbsbsbsbsbsb}", "name", name, "spelling", name, "type",
        dump_type(dump, type), "element", dump_type(dump, element), "element_text", element_text,
        "type_text", type_text, "dimensions", dimensions, "array", is_real_array, "global",
        !is_field && clang_Cursor_hasVarDeclGlobalStorage(declaration) == 1, "const", is_constant,
        "restrict", is_restricted, "volatile",
        strstr(qualified, "volatile ") != NULL || strstr(qualified, "_Atomic") != NULL, "shared",
        is_field && (clang_getCursorSemanticParent(declaration).kind == CXCursor_UnionDecl ||
                     clang_Cursor_isBitField(declaration)));
    return add_variable(dump, g_steal_pointer(&key), variable);
}

json_int_t dump_constant(Dump *dump, const char *name, const char *spelling, CXType type,
                         long value)
{
    g_autofree char *key = g_strdup_printf("%s=%ld", name, value);
    if (g_hash_table_contains(dump->variable_numbers, key))
        return (json_int_t)GPOINTER_TO_SIZE(g_hash_table_lookup(dump->variable_numbers, key));
    const json_int_t number = dump_type(dump, type);
    return add_variable(dump, g_steal_pointer(&key),
                        json_pack("{sssssIsIs[]sI}", "name", name, "spelling", spelling, "type",
                                  number, "element", number, "dimensions", "value",
                                  (json_int_t)value));
}
