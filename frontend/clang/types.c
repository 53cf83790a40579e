/* Types. Each is [kind, bytes, spelling, element, extent] in "types". */
#include "frontend/clang/cxx.h"

enum { TYPE_KIND, TYPE_BYTES, TYPE_SPELLING, TYPE_ELEMENT, TYPE_EXTENT };

static bool is_array(CXType type)
{
    return type.kind == CXType_ConstantArray || type.kind == CXType_VariableArray ||
           type.kind == CXType_IncompleteArray;
}

bool is_reference_type(CXType type)
{
    type = clang_getCanonicalType(type);
    return type.kind == CXType_LValueReference || type.kind == CXType_RValueReference;
}

CXType array_element(CXType type)
{
    type = clang_getCanonicalType(type);
    return standard_of(type) == STANDARD_ARRAY ? clang_Type_getTemplateArgumentAsType(type, 0)
                                               : clang_getArrayElementType(type);
}

static long long array_extent(CXType type)
{
    return standard_of(type) == STANDARD_ARRAY
               ? clang_Type_getSizeOf(type) / MAX(clang_Type_getSizeOf(array_element(type)), 1)
               : MAX(clang_getArraySize(type), 0);
}

TypeKind kind_of(CXType type)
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
    if (type.kind == CXType_Pointer || type.kind == CXType_NullPtr)
        return TYPE_POINTER;
    if (array_element(type).kind != CXType_Invalid)
        return TYPE_ARRAY;
    return type.kind == CXType_Record && standard_of(type) != STANDARD_COMPLEX ? TYPE_RECORD
                                                                               : TYPE_UNKNOWN;
}

const char *type_spelling(CXType type)
{
    g_autofree char *words = string_from(clang_getTypeSpelling(type));
    g_autoptr(GString) text = g_string_new(words);
    g_string_replace(text, "(anonymous namespace)::", "", 0);
    return g_intern_string(text->str);
}

static TypeId add_type(Dump *dump, TypeKind kind, long long bytes, const char *spelling,
                       TypeId element, long long extent)
{
    /* Two blocks may each have their own struct of one name. */
    g_autofree char *key = g_strdup_printf("%lld %ld %s", bytes, element, spelling);
    gpointer known = NULL;
    if (!g_hash_table_lookup_extended(dump->type_numbers, key, NULL, &known)) {
        known = GSIZE_TO_POINTER(json_array_size(dump->types));
        g_hash_table_insert(dump->type_numbers, g_steal_pointer(&key), known);
        json_array_append_new(dump->types, json_pack("[iIsII]", (int)kind, bytes, spelling,
                                                     (json_int_t)element, extent));
    }
    return (TypeId)GPOINTER_TO_SIZE(known);
}

static TypeId dump_canonical(Dump *dump, CXType type)
{
    if (is_reference_type(type)) {
        const CXType object = clang_getPointeeType(type);
        const bool decays = array_element(object).kind != CXType_Invalid;
        return pointer_to(dump, dump_type(dump, decays ? array_element(object) : object));
    }
    const TypeKind kind = kind_of(type);
    const CXType inner = kind == TYPE_ARRAY ? array_element(type) : clang_getPointeeType(type);
    const bool has_size = kind == TYPE_UNKNOWN
                              ? type.kind == CXType_Complex || type.kind == CXType_Record
                              : kind != TYPE_ARRAY;
    return add_type(dump, kind, has_size ? MAX(clang_Type_getSizeOf(type), 0) : 0,
                    type_spelling(type),
                    kind == TYPE_ARRAY || kind == TYPE_POINTER ? dump_type(dump, inner) : -1,
                    array_extent(type));
}

TypeId dump_type(Dump *dump, CXType type)
{
    if (type.kind != CXType_Invalid)
        type = clang_getUnqualifiedType(clang_getCanonicalType(type));
    gpointer known = NULL;
    if (!g_hash_table_lookup_extended(dump->types_met, type.data[0], NULL, &known)) {
        known = GSIZE_TO_POINTER(dump_canonical(dump, type));
        g_hash_table_insert(dump->types_met, type.data[0], known);
    }
    return (TypeId)GPOINTER_TO_SIZE(known);
}

static const json_t *trait_of(const Dump *dump, TypeId type, size_t trait)
{
    return json_array_get(json_array_get(dump->types, (size_t)type), trait);
}

TypeKind kind_of_type(const Dump *dump, TypeId type)
{
    return (TypeKind)json_integer_value(trait_of(dump, type, TYPE_KIND));
}

const char *spelling_of_type(const Dump *dump, TypeId type)
{
    return json_string_value(trait_of(dump, type, TYPE_SPELLING));
}

TypeId element_type(const Dump *dump, TypeId type)
{
    const TypeId element = json_integer_value(trait_of(dump, type, TYPE_ELEMENT));
    return element < 0 ? type : element;
}

long extent_of_type(const Dump *dump, TypeId type)
{
    return json_integer_value(trait_of(dump, type, TYPE_EXTENT));
}

const char *declarable(const char *text)
{
    return strpbrk(text, "([") ? interned_printf("__typeof__(%s)", text) : text;
}

TypeId pointer_to(Dump *dump, TypeId element)
{
    const char *text = declarable(spelling_of_type(dump, element));
    return add_type(dump, TYPE_POINTER, sizeof(void *),
                    interned_printf("%s%s*", text, g_str_has_suffix(text, "*") ? "" : " "), element,
                    0);
}

TypeId void_type(Dump *dump)
{
    return add_type(dump, TYPE_UNKNOWN, 0, "void", -1, 0);
}

TypeId int_type(Dump *dump)
{
    return add_type(dump, TYPE_SIGNED, sizeof(int), "int", -1, 0);
}

TypeId long_type(Dump *dump, TypeKind kind)
{
    return add_type(dump, kind, sizeof(long), kind == TYPE_SIGNED ? "long" : "unsigned long", -1,
                    0);
}

/* C keeps the source's own name for it. In C++ that may be valid only inside some class. */
const char *type_text(const Dump *dump, CXType type)
{
    if (!dump->is_cxx)
        return declarable(type_spelling(clang_getUnqualifiedType(type)));
    type = clang_getCanonicalType(type);
    if (!is_reference_type(type))
        return declarable(type_spelling(clang_getUnqualifiedType(type)));
    const CXType object = clang_getPointeeType(type);
    const bool decays = array_element(object).kind != CXType_Invalid;
    const CXType target = decays ? array_element(object) : object;
    return interned_printf(
        "%s%s *", declarable(type_spelling(target)),
        clang_isConstQualifiedType(object) && !clang_isConstQualifiedType(target) ? " const" : "");
}

/* What stands between the first brackets of an array type, without qualifiers. */
static char *first_dimension(CXType array, bool *is_restricted)
{
    static GRegex *qualifiers;
    qualifiers = qualifiers
                     ? qualifiers
                     : g_regex_new("\\b(_*restrict_*|static|const|volatile)\\b|^\\*$", 0, 0, NULL);
    const char *spelling = type_spelling(array);
    if (!is_array(array) || strchr(spelling, '<'))
        return array_extent(array) ? g_strdup_printf("%lld", array_extent(array)) : g_strdup("");
    const char *start = strchr(spelling, '[') + 1;
    size_t length = 0;
    for (int depth = 0; start[length] != ']' || depth > 0; length++)
        depth += (start[length] == '[') - (start[length] == ']');
    g_autofree char *inside = g_strndup(start, length);
    *is_restricted =
        strstr(inside, "restrict") && g_regex_match_simple("\\b_*restrict_*\\b", inside, 0, 0);
    return g_strstrip(g_regex_replace_literal(qualifiers, inside, -1, 0, "", 0, NULL));
}

CXType dump_dimensions(CXType type, json_t *dimensions, bool *is_restricted)
{
    if (is_reference_type(type)) {
        *is_restricted = clang_isRestrictQualifiedType(clang_getCanonicalType(type));
        type = clang_getPointeeType(clang_getCanonicalType(type));
        if (array_element(type).kind == CXType_Invalid)
            json_array_append_new(dimensions, json_string("1"));
    }
    for (;;) {
        const CXType canonical = clang_getCanonicalType(type);
        const CXType shown = type.kind == canonical.kind ? type : canonical;
        const bool is_first = json_array_size(dimensions) == 0;
        const bool has_elements = array_element(canonical).kind != CXType_Invalid;
        bool restricted = clang_isRestrictQualifiedType(canonical);
        if (!has_elements && canonical.kind != CXType_Pointer)
            return type;
        g_autofree char *size =
            has_elements ? first_dimension(shown, &restricted) : g_strdup(is_first ? "" : "*");
        *is_restricted |= is_first && restricted;
        json_array_append_new(dimensions, json_string(size));
        if (!has_elements)
            type = clang_getPointeeType(shown);
        else
            type = is_array(shown) ? clang_getArrayElementType(shown) : array_element(shown);
    }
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
    g_autofree char *name = g_strconcat(outer->name, is_named ? "." : NULL, name_of(field), NULL);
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
    /* What leads elsewhere counts as pointers. */
    const Standard standard = standard_of(type);
    if (is_reference_type(type) ||
        (standard != STANDARD_NONE && standard != STANDARD_ARRAY && standard != STANDARD_COMPLEX)) {
        const long long words =
            standard ? clang_Type_getSizeOf(type) / (long long)sizeof(void *) : 1;
        add_slot(layout, count * words, sizeof(void *), TYPE_POINTER);
        return;
    }
    const TypeKind kind = type.kind == CXType_Record ? TYPE_RECORD : kind_of(type);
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

json_t *dump_slots(CXType element)
{
    json_t *slots = json_array();
    add_slots(&(Layout){slots, 0, ""}, element);
    return slots;
}

static bool reaches_atomic(CXType type, GHashTable *seen);

static enum CXVisitorResult find_atomic_field(CXCursor field, CXClientData seen)
{
    if (!reaches_atomic(clang_getCursorType(field), seen))
        return CXVisit_Continue;
    g_hash_table_add(seen, NULL);
    return CXVisit_Break;
}

/* `seen` has the records that are being searched, and NULL once a field is found. */
static bool reaches_atomic(CXType type, GHashTable *seen)
{
    type = clang_getCanonicalType(type);
    if (type.kind == CXType_Pointer || is_reference_type(type))
        return reaches_atomic(clang_getPointeeType(type), seen);
    if (is_array(type))
        return reaches_atomic(clang_getArrayElementType(type), seen);
    if (type.kind == CXType_Record && g_hash_table_add(seen, type.data[0]))
        clang_Type_visitFields(type, find_atomic_field, seen);
    return type.kind == CXType_Atomic || g_hash_table_contains(seen, NULL);
}

bool involves_atomic(CXType type)
{
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    return reaches_atomic(type, seen);
}
