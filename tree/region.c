#include "tree/region.h"

Region *region_new(const Source *file)
{
    Region *region = g_rc_box_new0(Region);
    *region = (Region){.file = source_ref(file),
                       .names = g_ptr_array_new(),
                       .surroundings = g_string_new(""),
                       .flags = list_of(g_free),
                       .definitions = g_string_new(""),
                       .undefinitions = g_string_new(""),
                       .declarations = g_string_new(""),
                       .comments = g_string_new(""),
                       .prelude = g_string_new(""),
                       .references = pointer_table(NULL),
                       .premises = array_of(sizeof(Premise), NULL)};
    return region;
}

Region *region_ref(const Region *region)
{
    return region ? g_rc_box_acquire((Region *)region) : NULL;
}

static void region_clear(gpointer data)
{
    Region *region = data;
    source_unref(region->file);
    g_free(region->indent);
    g_free(region->step);
    g_ptr_array_unref(region->names);
    g_string_free(region->surroundings, true);
    g_ptr_array_unref(region->flags);
    g_string_free(region->definitions, true);
    g_string_free(region->undefinitions, true);
    g_string_free(region->declarations, true);
    g_string_free(region->comments, true);
    g_free(region->fallback);
    g_free(region->unlabelled);
    g_string_free(region->prelude, true);
    g_hash_table_unref(region->references);
    g_array_unref(region->premises);
    g_clear_error(&region->damage);
}

void region_unref(Region *region)
{
    if (region)
        g_rc_box_release_full(region, region_clear);
}

static bool is_in_name(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

bool text_has_word(const char *text, const char *word)
{
    for (const char *at = text; *word && (at = strstr(at, word)); at++)
        if ((at == text || !is_in_name(at[-1])) && !is_in_name(at[strlen(word)]))
            return true;
    return false;
}
