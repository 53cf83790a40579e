#include "ir/type.h"

/* The first of a kind and size is the usual one. Plain char may have either sign. */
static const struct {
    TypeKind kind;
    unsigned bytes;
    const char *spelling;
} NUMBERS[] = {
    {TYPE_SIGNED, 4, "int"},
    {TYPE_SIGNED, 8, "long"},
    {TYPE_SIGNED, 2, "short"},
    {TYPE_SIGNED, 1, "signed char"},
    {TYPE_SIGNED, 1, "char"},
    {TYPE_SIGNED, 8, "long long"},
    {TYPE_SIGNED, 16, "__int128"},
    {TYPE_UNSIGNED, 4, "unsigned int"},
    {TYPE_UNSIGNED, 8, "unsigned long"},
    {TYPE_UNSIGNED, 2, "unsigned short"},
    {TYPE_UNSIGNED, 1, "unsigned char"},
    {TYPE_UNSIGNED, 8, "unsigned long long"},
    {TYPE_UNSIGNED, 16, "unsigned __int128"},
    {TYPE_FLOAT, 4, "float"},
    {TYPE_FLOAT, 8, "double"},
};

Type type_number(TypeKind kind, unsigned bytes)
{
    static const char *interned[G_N_ELEMENTS(NUMBERS)];
    for (size_t k = 0; k < G_N_ELEMENTS(NUMBERS); k++) {
        if (NUMBERS[k].kind != kind || NUMBERS[k].bytes != bytes)
            continue;
        if (!interned[k])
            interned[k] = g_intern_static_string(NUMBERS[k].spelling);
        return (Type){.kind = kind, .bytes = bytes, .spelling = interned[k]};
    }
    return (Type){.kind = kind, .bytes = bytes};
}

bool type_is_enum(Type type)
{
    for (size_t k = 0; k < G_N_ELEMENTS(NUMBERS); k++)
        if (same_text(NUMBERS[k].spelling, type.spelling))
            return false;
    return type.kind == TYPE_SIGNED || type.kind == TYPE_UNSIGNED;
}

static guint type_hash(gconstpointer type)
{
    return g_direct_hash(((const Type *)type)->spelling) + ((const Type *)type)->bytes;
}

static gboolean type_equal(gconstpointer first, gconstpointer second)
{
    const Type *left = first;
    const Type *right = second;
    return type_is_like(*left, *right) && left->spelling == right->spelling &&
           left->element == right->element && left->extent == right->extent;
}

const Type *type_intern(Type type)
{
    static GHashTable *known;
    if (!known)
        known = g_hash_table_new(type_hash, type_equal);
    if (!g_hash_table_contains(known, &type))
        g_hash_table_add(known, g_memdup2(&type, sizeof type));
    return g_hash_table_lookup(known, &type);
}

Type type_innermost(Type type)
{
    while (type.kind == TYPE_ARRAY && type.element)
        type = *type.element;
    return type;
}
