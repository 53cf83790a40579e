/* Variables, fields and named constants. Each is an object in "variables". */
#include "frontend/clang/cxx.h"

json_t *symbol_entry(const Dump *dump, SymbolId symbol)
{
    return json_array_get(dump->variables, (size_t)symbol - 1);
}

const char *symbol_text(const Dump *dump, SymbolId symbol, const char *key)
{
    return g_intern_string(json_string_value(json_object_get(symbol_entry(dump, symbol), key)));
}

void symbol_set_text(const Dump *dump, SymbolId symbol, const char *key, const char *text)
{
    json_object_set_new(symbol_entry(dump, symbol), key, text ? json_string(text) : json_null());
}

bool symbol_has(const Dump *dump, SymbolId symbol, const char *flag)
{
    return json_is_true(json_object_get(symbol_entry(dump, symbol), flag));
}

void symbol_set(const Dump *dump, SymbolId symbol, const char *flag, bool value)
{
    if (value)
        json_object_set_new(symbol_entry(dump, symbol), flag, json_true());
}

static void set_number(const Dump *dump, SymbolId symbol, const char *key, json_int_t value)
{
    json_object_set_new(symbol_entry(dump, symbol), key, json_integer(value));
}

static SymbolId known_symbol(const Dump *dump, const char *key)
{
    return (SymbolId)GPOINTER_TO_SIZE(g_hash_table_lookup(dump->variable_numbers, key));
}

static SymbolId add_symbol(Dump *dump, const char *key, const char *name, TypeId type,
                           TypeId element, size_t position)
{
    json_array_append_new(dump->variables,
                          json_pack("{sssssIsIsIs[]}", "name", name, "spelling", name, "type",
                                    (json_int_t)type, "element", (json_int_t)element, "position",
                                    (json_int_t)position, "dimensions"));
    g_hash_table_insert(dump->variable_numbers, g_strdup(key),
                        GSIZE_TO_POINTER(json_array_size(dump->variables)));
    return (SymbolId)json_array_size(dump->variables);
}

size_t position_of(const Dump *dump, CXCursor declaration)
{
    const CXSourceLocation location = clang_getCursorLocation(declaration);
    unsigned offset = 0;
    clang_getExpansionLocation(location, NULL, NULL, NULL, &offset);
    return is_in_file(dump, location) ? offset : 0;
}

/* Whether the object, or anything that it leads to or holds, has a qualifier. */
static bool is_ever_volatile(CXType type)
{
    type = clang_getCanonicalType(type);
    return type.kind != CXType_Invalid &&
           (clang_isVolatileQualifiedType(type) || is_ever_volatile(clang_getPointeeType(type)) ||
            is_ever_volatile(array_element(type)));
}

/* Whether no number in the object can change. */
static bool is_constant_type(CXType type)
{
    bool is_const = false;
    for (type = clang_getCanonicalType(type);; type = array_element(type)) {
        is_const |= clang_isConstQualifiedType(type);
        if (array_element(type).kind == CXType_Invalid)
            break;
    }
    return is_const && type.kind != CXType_Pointer && !is_reference_type(type);
}

typedef struct {
    long least, most;
} Range;

/* An element without an initializer is 0. */
static bool widen_range(CXCursor initializer, long long count, Range *range)
{
    long value = 0;
    if (initializer.kind != CXCursor_InitListExpr) {
        const bool is_known = as_integer(initializer, &value);
        *range = (Range){MIN(range->least, value), MAX(range->most, value)};
        return is_known;
    }
    g_autoptr(GArray) parts = parts_of(initializer);
    long long given = 0;
    FOR_ITEMS (const CXCursor, part, parts) {
        const bool is_list = part->kind == CXCursor_InitListExpr;
        const long long inner = is_list ? clang_getArraySize(type_of(*part)) : 0;
        if (!widen_range(*part, inner, range))
            return false;
        given +=
            is_list || array_element(array_element(type_of(initializer))).kind == CXType_Invalid;
    }
    if (given != count)
        *range = (Range){MIN(range->least, 0), MAX(range->most, 0)};
    return true;
}

static void add_range(const Dump *dump, SymbolId symbol, CXCursor declaration, CXType element)
{
    const CXCursor initializer =
        clang_Cursor_getVarDeclInitializer(clang_getCursorDefinition(declaration));
    const long long bits = clang_Type_getSizeOf(element) * CHAR_BIT;
    const bool is_signed = kind_of(element) == TYPE_SIGNED;
    const long limit = bits >= 64 ? LONG_MAX : (1L << (bits - is_signed)) - 1;
    Range range = {LONG_MAX, LONG_MIN};
    if ((is_signed || kind_of(element) == TYPE_UNSIGNED) &&
        initializer.kind == CXCursor_InitListExpr &&
        widen_range(initializer, clang_getArraySize(type_of(initializer)), &range) &&
        range.least <= range.most && range.most <= limit &&
        range.least >= (is_signed ? -limit - 1 : 0)) {
        set_number(dump, symbol, "least", range.least);
        set_number(dump, symbol, "most", range.most);
    }
}

static void add_traits(Dump *dump, SymbolId symbol, CXCursor declaration, CXType type,
                       CXType element)
{
    const char *name = name_of(declaration);
    const bool is_variable = declaration.kind == CXCursor_VarDecl;
    const bool is_array = kind_of(type) == TYPE_ARRAY &&
                          (declaration.kind != CXCursor_ParmDecl || type.kind == CXType_Record);
    const bool is_scalar = kind_of(type) != TYPE_ARRAY;
    const bool is_atomic = involves_atomic(type);
    const bool is_volatile = is_atomic || is_ever_volatile(type);
    const bool is_global = is_variable && clang_Cursor_hasVarDeclGlobalStorage(declaration) == 1;
    const bool is_weak = is_global && g_hash_table_contains(dump->weak, name);
    /* A class may have mutable fields, and its constructor and destructor change it. */
    const bool is_constant =
        (is_scalar || is_array) && is_constant_type(type) &&
        !(dump->is_cxx && clang_getCanonicalType(element).kind == CXType_Record);
    long value = 0;
    symbol_set(dump, symbol, "array", is_array);
    symbol_set(dump, symbol, "global", is_global);
    symbol_set(dump, symbol, "external", clang_Cursor_getStorageClass(declaration) == CX_SC_Extern);
    symbol_set(dump, symbol, "const", is_constant);
    symbol_set(dump, symbol, "volatile", is_volatile);
    symbol_set(dump, symbol, "atomic", is_atomic);
    symbol_set(dump, symbol, "thread_local",
               clang_getCursorTLSKind(declaration) != CXTLS_None ||
                   (is_global && g_hash_table_contains(dump->thread_private, name)));
    symbol_set(dump, symbol, "may_alias",
               has_attribute(dump, declaration, "may_alias") ||
                   type_may_alias(dump, clang_getCursorType(declaration)));
    symbol_set(dump, symbol, "attributes", is_weak || has_unknown_attribute(dump, declaration));
    if (!is_constant || is_volatile || is_weak || !is_variable)
        return;
    if (is_scalar && as_integer(declaration, &value))
        set_number(dump, symbol, "value", value);
    else if (is_array)
        add_range(dump, symbol, declaration, clang_getCanonicalType(element));
}

static void add_field_traits(const Dump *dump, SymbolId symbol, CXCursor field)
{
    const bool is_bits = clang_Cursor_isBitField(field);
    symbol_set(dump, symbol, "shared",
               is_bits || clang_getCursorSemanticParent(field).kind == CXCursor_UnionDecl);
    set_number(dump, symbol, "offset",
               is_bits ? -1 : clang_Cursor_getOffsetOfField(field) / CHAR_BIT);
}

/* The text of a callee is never kept, so its own references can be true pointers. */
static bool is_only_printed(const Scope *scope, CXCursor declaration)
{
    return scope->function->is_callee && declaration.kind != CXCursor_FieldDecl &&
           is_reference_type(type_of(declaration)) &&
           clang_Cursor_hasVarDeclGlobalStorage(declaration) != 1;
}

/* The place of a symbol is the object as C++ names it, and its spelling is its value in C. */
static void add_spelling(const Dump *dump, SymbolId symbol, CXCursor declaration, CXType type,
                         bool is_pointer)
{
    const char *name = qualified_name(dump, declaration);
    const bool is_reference = is_reference_type(type);
    const CXType object = is_reference ? clang_getPointeeType(type) : type;
    const char *spelling = name;
    symbol_set(dump, symbol, "reference", is_reference);
    if (is_pointer)
        return;
    if (standard_of(object) == STANDARD_ARRAY)
        spelling = interned_printf("%s.data()", name);
    else if (is_reference && kind_of(object) != TYPE_ARRAY)
        spelling = interned_printf("(&%s)", name);
    symbol_set_text(dump, symbol, "spelling", spelling);
    if (spelling != name)
        symbol_set_text(dump, symbol, "place", name);
    symbol_set(dump, symbol, "class_array", standard_of(object) == STANDARD_ARRAY);
    symbol_set(dump, symbol, "written_as_object", is_reference && kind_of(object) != TYPE_ARRAY);
}

static SymbolId dump_declared(Dump *dump, const Scope *scope, const char *key, CXCursor declaration,
                              bool as_value)
{
    const bool is_field = declaration.kind == CXCursor_FieldDecl;
    if (known_symbol(dump, key))
        return known_symbol(dump, key);
    const CXType written =
        as_value ? clang_getUnqualifiedType(clang_getPointeeType(type_of(declaration)))
                 : clang_getCursorType(declaration);
    const CXType type = clang_getCanonicalType(written);
    json_t *dimensions = json_array();
    bool is_restricted = false;
    const CXType element = dump_dimensions(written, dimensions, &is_restricted);
    const SymbolId symbol =
        add_symbol(dump, key, name_of(declaration), dump_type(dump, type), dump_type(dump, element),
                   position_of(dump, clang_getCanonicalCursor(declaration)));
    json_object_set_new(symbol_entry(dump, symbol), "dimensions", dimensions);
    json_object_set_new(symbol_entry(dump, symbol), "slots", dump_slots(element));
    symbol_set_text(dump, symbol, "element_text", type_text(dump, element));
    symbol_set_text(dump, symbol, "type_text", type_text(dump, written));
    symbol_set(dump, symbol, "restrict", is_restricted);
    add_traits(dump, symbol, declaration, type, element);
    if (is_field)
        add_field_traits(dump, symbol, declaration);
    if (dump->is_cxx)
        add_spelling(dump, symbol, declaration, type, is_only_printed(scope, declaration));
    return symbol;
}

/* Whether it is a variable of a function around the lambda at hand. */
static bool is_captured(const Scope *scope, CXCursor declaration)
{
    const Function *function = scope->function;
    return !clang_equalCursors(function->definition, function->outermost) &&
           declaration.kind != CXCursor_FieldDecl &&
           clang_Cursor_hasVarDeclGlobalStorage(declaration) != 1 &&
           declaration_key(clang_getCursorSemanticParent(declaration)) !=
               declaration_key(function->definition);
}

SymbolId dump_variable(Dump *dump, const Scope *scope, CXCursor declaration, bool as_value)
{
    const bool is_outside = is_captured(scope, declaration);
    g_autofree char *key =
        g_strdup_printf("%p %d %d %d", declaration_key(declaration), as_value,
                        dump->is_cxx && is_only_printed(scope, declaration), is_outside);
    const SymbolId symbol = dump_declared(dump, scope, key, declaration, as_value);
    /* To a lambda it is like a global: it lives on, and anything may point at it. */
    if (is_outside) {
        symbol_set(dump, symbol, "global", !is_reference_type(type_of(declaration)));
        json_object_del(symbol_entry(dump, symbol), "restrict");
    }
    return symbol;
}

SymbolId dump_field(Dump *dump, const Scope *scope, CXCursor field, CXType object)
{
    g_autofree char *key = g_strdup_printf(
        "%p in %p %d", declaration_key(field), clang_getUnqualifiedType(object).data[0],
        is_accessible(field, scope->function->viewer) ||
            is_inherited(field, object, scope->function->viewer));
    return dump_declared(dump, scope, key, field, false);
}

SymbolId dump_constant(Dump *dump, const char *name, const char *spelling, TypeId type, long value,
                       size_t position)
{
    g_autofree char *key = g_strdup_printf("%s=%ld at %zu", spelling, value, position);
    if (known_symbol(dump, key))
        return known_symbol(dump, key);
    const SymbolId symbol = add_symbol(dump, key, name, type, type, position);
    symbol_set_text(dump, symbol, "spelling", spelling);
    set_number(dump, symbol, "value", value);
    return symbol;
}

SymbolId dump_made_variable(Dump *dump, const char *key, const char *name, TypeId type,
                            size_t position)
{
    if (known_symbol(dump, key))
        return known_symbol(dump, key);
    json_t *dimensions = json_array();
    TypeId element = type;
    for (; element_type(dump, element) != element; element = element_type(dump, element)) {
        const char *pointer = json_array_size(dimensions) > 0 ? "*" : "";
        json_array_append_new(dimensions, kind_of_type(dump, element) == TYPE_ARRAY
                                              ? json_sprintf("%ld", extent_of_type(dump, element))
                                              : json_string(pointer));
    }
    const SymbolId symbol = add_symbol(dump, key, name, type, element, position);
    json_object_set_new(symbol_entry(dump, symbol), "dimensions", dimensions);
    symbol_set_text(dump, symbol, "element_text", spelling_of_type(dump, element));
    symbol_set_text(dump, symbol, "type_text", spelling_of_type(dump, type));
    return symbol;
}
