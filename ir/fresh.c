#include "ir/fresh.h"

const char *fresh_name(const char *stem, const char *joint, NameIsTaken *is_taken, const void *data)
{
    const char *name = g_intern_string(stem);
    for (unsigned number = 2; is_taken(name, number > 2, data); number++) {
        g_autofree char *text = g_strdup_printf("%s%s%u", stem, joint, number);
        name = g_intern_string(text);
    }
    return name;
}

/* Compilers also take dollar signs and letters outside ASCII. */
static bool is_in_identifier(char character)
{
    return g_ascii_isalnum(character) || character == '_' || character == '$' ||
           (unsigned char)character > 127;
}

const char *identifier_from(const char *text, const char *suffix)
{
    g_autoptr(GString) name = g_string_new("");
    for (; *text; text++)
        if (is_in_identifier(*text))
            g_string_append_c(name, *text);
        else if (name->len > 0 && is_in_identifier(text[1]))
            g_string_append_c(name, '_');
    return g_intern_string(g_string_append(name, suffix)->str);
}
