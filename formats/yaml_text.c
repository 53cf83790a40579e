#include "formats/yaml_text.h"

Source *yaml_expand_tabs(const Source *source, unsigned width)
{
    g_autoptr(GString) text = g_string_sized_new(source->length);
    size_t column = 0;
    bool leading = true;
    for (const char *next = source->text; *next; next++) {
        const size_t spaces = leading && *next == '\t' ? width - column % width : 0;
        g_string_append_len(text, spaces ? "        " : next, (gssize)MAX(spaces, 1));
        column = *next == '\n' ? 0 : column + MAX(spaces, 1);
        leading = *next == '\n' || (leading && strchr(" \t-", *next));
    }
    Source *spaced = source_new(source->name, text->str, text->len);
    spaced->first_line = source->first_line;
    return spaced;
}

static char *after_quotes(char *text)
{
    const char quote = *text++;
    for (; *text && (*text != quote || (quote == '\'' && text[1] == quote)); text++)
        text += text[1] && *text == (quote == '"' ? '\\' : quote);
    return text + (*text != '\0');
}

/* The start of the set or map that is the value of the key at `key`, or NULL. */
static char *notation_after(char *key, size_t length)
{
    static const char *const keys[] = {
        "domain",      "context",   "schedule",    "options",   "filter",
        "guard",       "extension", "contraction", "expansion", "validity",
        "proximity",   "condition", "coincidence", "reads",     "conditional_validity",
        "dependences", "writes",    "may-writes",  NULL};
    char *value = key + length + strspn(key + length, " ");
    if (*value++ != ':' || (*(value += strspn(value, " \t\n")) != '{' && *value != '['))
        return NULL;
    /* pet's `schedule` and `condition` are mappings. */
    const char *inner = value + 1 + strspn(value + 1, " \t\n");
    inner += *inner == '"' || *inner == '\'';
    const size_t word = identifier_length(inner);
    if (*value == '{' && word > 0 && inner[word + strspn(inner + word, "\"' ")] == ':')
        return NULL;
    g_autofree char *name = g_strndup(key, length);
    return g_strv_contains(keys, name) ? value : NULL;
}

char *yaml_mask_notation(const Source *source, GHashTable *masks)
{
    char *text = g_strdup(source->text);
    /* Quotes and keys mean something only where a value can start. */
    for (char *next = text, last = '\n'; *next; last = next[-1]) {
        while (*next == ' ' || *next == '\t')
            next++;
        size_t length = 0;
        while (g_ascii_islower(next[length]) || next[length] == '_' || next[length] == '-')
            length++;
        const bool starts =
            (length > 1 || *next == '"' || *next == '\'') && strchr("\n-:,{[?", last);
        char *value = starts && length > 1 ? notation_after(next, length) : NULL;
        if (value) {
            next = value + notation_length(value);
            g_hash_table_add(masks, GSIZE_TO_POINTER(value - text));
            memset(value, 'x', (size_t)(next - value));
            *value = value[-1] == ':' ? ' ' : 'x';
        } else if (starts && length == 0) {
            next = after_quotes(next);
        } else if (*next == '#' && (next == text || g_ascii_isspace(next[-1]))) {
            next += strcspn(next, "\n");
        } else if (*next) {
            next += MAX(length, 1);
        }
    }
    return text;
}
