/* Types and variables. */
#include "frontend/clang/dump.h"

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
    gpointer known = NULL;
    if (g_hash_table_lookup_extended(dump->types_met, canonical.data[0], NULL, &known))
        return (json_int_t)GPOINTER_TO_SIZE(known);
    const TypeKind kind = kind_of(canonical);
    const CXType inner =
        kind == TYPE_ARRAY ? clang_getArrayElementType(canonical) : clang_getPointeeType(canonical);
    const json_int_t element =
        kind == TYPE_ARRAY || kind == TYPE_POINTER ? dump_type(dump, inner) : -1;
    const json_int_t extent = MAX(clang_getArraySize(canonical), 0);
    const json_int_t bytes =
        kind == TYPE_ARRAY || (kind == TYPE_UNKNOWN && canonical.kind != CXType_Complex)
            ? 0
            : MAX(clang_Type_getSizeOf(canonical), 0);
    g_autofree char *spelling = string_from(clang_getTypeSpelling(canonical));
    /* Two blocks may each have their own struct of one name. */
    g_autofree char *key = g_strdup_printf("%lld %lld %s", bytes, element, spelling);
    if (!g_hash_table_lookup_extended(dump->type_numbers, key, NULL, &known)) {
        known = GSIZE_TO_POINTER(json_array_size(dump->types));
        g_hash_table_insert(dump->type_numbers, g_steal_pointer(&key), known);
        json_array_append_new(dump->types,
                              json_pack("[iIsII]", (int)kind, bytes, spelling, element, extent));
    }
    g_hash_table_insert(dump->types_met, canonical.data[0], known);
    return (json_int_t)GPOINTER_TO_SIZE(known);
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

/* Past this many slots, the rest of an element counts as bytes. */
enum { MOST_SLOTS = 256 };

typedef struct {
    json_t *slots;
    long long offset;
    const char *name;
} Layout;

static void add_slot(const Layout *layout, long long count, long long bytes, TypeKind kind)
{
    if (count > 0 && bytes > 0)
        json_array_append_new(layout->slots, json_pack("[IIIis]", layout->offset, count, bytes,
                                                       (int)kind, layout->name));
}

static void add_slots(const Layout *layout, CXType type);

static enum CXVisitorResult add_field_slots(CXCursor field, CXClientData data)
{
    const Layout *outer = data;
    const long long bits = clang_Cursor_getOffsetOfField(field);
    const bool is_named =
        !clang_Cursor_isAnonymousRecordDecl(clang_getTypeDeclaration(clang_getCursorType(field)));
    g_autofree char *own = string_from(clang_getCursorSpelling(field));
    g_autofree char *name = g_strconcat(outer->name, is_named ? "." : NULL, own, NULL);
    const Layout layout = {outer->slots, outer->offset + bits / CHAR_BIT, name};
    if (clang_Cursor_isBitField(field))
        add_slot(&layout,
                 (bits % CHAR_BIT + clang_getFieldDeclBitWidth(field) + CHAR_BIT - 1) / CHAR_BIT, 1,
                 TYPE_UNSIGNED);
    else
        add_slots(&layout, clang_getCursorType(field));
    return CXVisit_Continue;
}

/* Adds [offset, count, bytes, kind, name] for each run of numbers or pointers in an object. */
static void add_slots(const Layout *layout, CXType type)
{
    long long count = 1;
    for (type = clang_getCanonicalType(type); clang_getElementType(type).kind != CXType_Invalid;
         type = clang_getCanonicalType(clang_getElementType(type)))
        count *= type.kind == CXType_Complex ? 2 : MAX(clang_getNumElements(type), 0);
    const TypeKind kind = kind_of(type);
    const long long bytes = type.kind == CXType_Invalid ? 0 : MAX(clang_Type_getSizeOf(type), 0);
    long long done = 0;
    for (; kind == TYPE_RECORD && bytes > 0 && done < MIN(count, MOST_SLOTS) &&
           json_array_size(layout->slots) < MOST_SLOTS;
         done++) {
        g_autofree char *name = count > 1 ? g_strdup_printf("%s[%lld]", layout->name, done) : NULL;
        clang_Type_visitFields(
            type, add_field_slots,
            &(Layout){layout->slots, layout->offset + done * bytes, name ? name : layout->name});
    }
    if (kind == TYPE_RECORD || kind == TYPE_UNKNOWN)
        add_slot(&(Layout){layout->slots, layout->offset + done * bytes, layout->name},
                 (count - done) * bytes, 1, TYPE_UNSIGNED);
    else
        add_slot(layout, count, bytes, kind);
}

static json_int_t position_of(const Dump *dump, CXCursor declaration)
{
    const CXSourceLocation location = clang_getCursorLocation(declaration);
    unsigned offset = 0;
    clang_getExpansionLocation(location, NULL, NULL, NULL, &offset);
    return is_in_file(dump, location) ? offset : 0;
}

static void set_flag(json_t *variable, const char *name, bool value)
{
    if (value)
        json_object_set_new(variable, name, json_true());
}

static bool involves_atomic(CXType type, GHashTable *seen);

static enum CXVisitorResult find_atomic_field(CXCursor field, CXClientData seen)
{
    if (!involves_atomic(clang_getCursorType(field), seen))
        return CXVisit_Continue;
    g_hash_table_add(seen, NULL);
    return CXVisit_Break;
}

/* `seen` has the records that are being searched, and NULL once a field is found. */
static bool involves_atomic(CXType type, GHashTable *seen)
{
    type = clang_getCanonicalType(type);
    if (type.kind == CXType_Pointer)
        return involves_atomic(clang_getPointeeType(type), seen);
    if (is_array(type))
        return involves_atomic(clang_getArrayElementType(type), seen);
    if (type.kind == CXType_Record && g_hash_table_add(seen, type.data[0]))
        clang_Type_visitFields(type, find_atomic_field, seen);
    return type.kind == CXType_Atomic || g_hash_table_contains(seen, NULL);
}

static void add_traits(Dump *dump, json_t *variable, CXCursor declaration, CXType element)
{
    const CXType type = clang_getCanonicalType(clang_getCursorType(declaration));
    const bool is_field = declaration.kind == CXCursor_FieldDecl;
    const bool is_real_array = is_array(type) && declaration.kind != CXCursor_ParmDecl;
    const bool is_scalar = json_array_size(json_object_get(variable, "dimensions")) == 0;
    g_autofree char *qualified = string_from(clang_getTypeSpelling(type));
    const bool is_constant = (is_scalar || is_real_array) && !strchr(qualified, '*') &&
                             g_str_has_prefix(qualified, "const ");
    g_autofree char *name = string_from(clang_getCursorSpelling(declaration));
    g_autoptr(GHashTable) records = pointer_table(NULL);
    const bool is_atomic = involves_atomic(type, records);
    const bool is_volatile = is_atomic || g_regex_match_simple("\\bvolatile\\b", qualified, 0, 0);
    const bool is_global = !is_field && clang_Cursor_hasVarDeclGlobalStorage(declaration) == 1;
    const bool is_weak = is_global && g_hash_table_contains(dump->weak, name);
    long value = 0;
    set_flag(variable, "array", is_real_array);
    set_flag(variable, "global", is_global);
    set_flag(variable, "atomic", is_atomic);
    set_flag(variable, "thread_local",
             clang_getCursorTLSKind(declaration) != CXTLS_None ||
                 (is_global && g_hash_table_contains(dump->thread_private, name)));
    set_flag(variable, "may_alias",
             has_attribute(dump, declaration, "may_alias") ||
                 type_may_alias(dump, clang_getCursorType(declaration)));
    set_flag(variable, "external", clang_Cursor_getStorageClass(declaration) == CX_SC_Extern);
    set_flag(variable, "const", is_constant);
    set_flag(variable, "volatile", is_volatile);
    set_flag(variable, "attributes", is_weak || has_unknown_attribute(dump, declaration));
    set_flag(variable, "shared",
             is_field && (clang_getCursorSemanticParent(declaration).kind == CXCursor_UnionDecl ||
                          clang_Cursor_isBitField(declaration)));
    if (is_constant && is_scalar && !is_volatile && !is_weak &&
        declaration.kind == CXCursor_VarDecl && as_integer(declaration, &value))
        json_object_set_new(variable, "value", json_integer(value));
    if (is_field)
        json_object_set_new(
            variable, "offset",
            json_integer(clang_Cursor_isBitField(declaration)
                             ? -1
                             : clang_Cursor_getOffsetOfField(declaration) / CHAR_BIT));
    add_slots(&(Layout){json_object_get(variable, "slots"), 0, ""}, element);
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
    g_autofree char *name = string_from(clang_getCursorSpelling(declaration));
    g_autofree char *element_text = declarable(element);
    g_autofree char *type_text = declarable(type);
    json_t *variable =
        json_pack("{sssssIsIsssssosbsIs[]}", "name", name, "spelling", name, "type",
                  dump_type(dump, type), "element", dump_type(dump, element), "element_text",
                  element_text, "type_text", type_text, "dimensions", dimensions, "restrict",
                  is_restricted, "position", position_of(dump, first), "slots");
    add_traits(dump, variable, declaration, element);
    return add_variable(dump, g_steal_pointer(&key), variable);
}

json_int_t dump_constant(Dump *dump, const char *name, const char *spelling, CXCursor use,
                         long value)
{
    const CXCursor enumerator = clang_getCursorReferenced(use);
    const json_int_t position =
        g_hash_table_contains(dump->macros, name) ? 0 : position_of(dump, enumerator);
    g_autofree char *key = g_strdup_printf("%s=%ld at %lld", name, value, position);
    if (g_hash_table_contains(dump->variable_numbers, key))
        return (json_int_t)GPOINTER_TO_SIZE(g_hash_table_lookup(dump->variable_numbers, key));
    const json_int_t type = dump_type(dump, clang_getCursorType(use));
    return add_variable(dump, g_steal_pointer(&key),
                        json_pack("{sssssIsIs[]sIsI}", "name", name, "spelling", spelling, "type",
                                  type, "element", type, "dimensions", "value", (json_int_t)value,
                                  "position", position));
}
