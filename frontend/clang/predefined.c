/* Macros that the compiler defines otherwise than libclang. System headers are written for the one
 * that reads them, so a macro gets the compiler's value only if the program itself asks for it. */
#include "frontend/clang/dump.h"

static bool is_letter(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

/* Whether the name that starts here follows `ifdef`, `ifndef` or `defined`. */
static bool is_only_tested(const char *text, const char *name)
{
    while (name > text && strchr(" \t(", name[-1]))
        name--;
    const size_t length = (size_t)(name - text);
    return (length >= strlen("def") && strncmp(name - strlen("def"), "def", strlen("def")) == 0) ||
           (length >= strlen("defined") &&
            strncmp(name - strlen("defined"), "defined", strlen("defined")) == 0);
}

/* Notes each reserved name, with whether its value is used anywhere. */
static void note_mentions(const File *file, GHashTable *mentions)
{
    for (const char *at = file->text; (at = strchr(at, '_'));) {
        const char *start = at;
        while (is_letter(*at))
            at++;
        if (start > file->text && is_letter(start[-1]))
            continue;
        const char *name = interned_printf("%.*s", (int)(at - start), start);
        if (same_text(name, "__GNUC_PREREQ")) {
            g_hash_table_insert(mentions, (gpointer)g_intern_string("__GNUC__"), mentions);
            g_hash_table_insert(mentions, (gpointer)g_intern_string("__GNUC_MINOR__"), mentions);
        }
        if (!g_hash_table_lookup(mentions, name))
            g_hash_table_insert(mentions, (gpointer)name,
                                is_only_tested(file->text, start) ? NULL : mentions);
    }
}

/* What glibc's headers use once they take the compiler for a recent gcc. */
static void add_gcc_words(const Dump *dump, const char *version, GPtrArray *flags)
{
    static const char *const types[] = {"-D_Float32=float", "-D_Float64=double",
                                        "-D_Float32x=double", "-D_Float64x=long double",
                                        "-D_Float128=__float128"};
    g_ptr_array_add(flags, g_strdup("-D__malloc__(...)=__malloc__"));
    for (size_t k = 0; k < G_N_ELEMENTS(types); k++)
        if (strtol(version, NULL, 10) >= (dump->is_cxx ? 13 : 7))
            g_ptr_array_add(flags, g_strdup(types[k]));
}

GPtrArray *predefined_overrides(const Dump *dump, char *const *macros, size_t count)
{
    GPtrArray *flags = list_of(g_free);
    g_autoptr(GHashTable) wanted = pointer_table(NULL);
    g_autoptr(GHashTable) mentions = pointer_table(NULL);
    for (size_t k = 0; k < count; k++)
        g_hash_table_insert(
            wanted, (gpointer)interned_printf("%.*s", (int)strcspn(macros[k], "="), macros[k]),
            strchr(macros[k], '=') + 1);
    for (guint k = 0; count > 0 && k < dump->tokens->own->len; k++)
        note_mentions(dump->tokens->own->pdata[k], mentions);
    GHashTableIter next;
    gpointer name = NULL;
    gpointer needs_value = NULL;
    for (g_hash_table_iter_init(&next, mentions);
         g_hash_table_iter_next(&next, &name, &needs_value);) {
        const GPtrArray *definitions = g_hash_table_lookup(dump->tokens->macros, name);
        Macro *own = definitions ? macro_read(dump->tokens, definitions->pdata[0]) : NULL;
        const char *value = g_hash_table_lookup(wanted, name);
        g_autofree char *own_value = own ? tokens_format(own->body, 0) : NULL;
        if (g_hash_table_contains(dump->flagged, name) ||
            (own && (own->file || own->takes_arguments)) || same_text(value, own_value) ||
            (value && own && !needs_value))
            continue;
        g_ptr_array_add(flags, g_strconcat("-U", name, NULL));
        if (value)
            g_ptr_array_add(flags, g_strconcat("-D", name, "=", value, NULL));
        if (value && same_text(name, "__GNUC__"))
            add_gcc_words(dump, value, flags);
    }
    return flags;
}
