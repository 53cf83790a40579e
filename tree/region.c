#include "tree/region.h"

static void variable_clear(gpointer data)
{
    g_ptr_array_unref(((Variable *)data)->dimensions);
}

Region *region_new(const Source *file)
{
    Region *region = g_rc_box_new0(Region);
    *region = (Region){.file = source_ref(file),
                       .variables = array_of(sizeof(Variable), variable_clear),
                       .flags = list_of(g_free),
                       .definitions = g_string_new(""),
                       .undefinitions = g_string_new(""),
                       .declarations = g_string_new(""),
                       .comments = g_string_new(""),
                       .conditions = list_of(expr_unref),
                       .overlaps = array_of(sizeof(Overlap), NULL),
                       .epilogue = list_of(expr_unref)};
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
    g_array_unref(region->variables);
    g_ptr_array_unref(region->flags);
    g_string_free(region->definitions, true);
    g_string_free(region->undefinitions, true);
    g_string_free(region->declarations, true);
    g_string_free(region->comments, true);
    g_free(region->fallback);
    g_ptr_array_unref(region->conditions);
    g_array_unref(region->overlaps);
    g_ptr_array_unref(region->epilogue);
    isl_set_free(region->representable);
}

void region_unref(Region *region)
{
    if (region)
        g_rc_box_release_full(region, region_clear);
}

Variable *region_variable(const Region *region, const char *name)
{
    FOR_ITEMS (Variable, variable, region->variables)
        if (same_text(variable->name, name))
            return variable;
    return NULL;
}
