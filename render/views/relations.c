#include "render/views/relations.h"

#include "tree/formula.h"

enum { MOST_PARTS_TIDIED = 12 };

char *relation_text(isl_map *relation)
{
    /* Tidying takes time with the square of the number of parts, and many stay unreadable. */
    const bool is_small = isl_map_n_basic_map(relation) <= MOST_PARTS_TIDIED;
    g_autoptr(isl_map) shown =
        is_small ? isl_map_coalesce(isl_map_remove_redundancies(copy(relation))) : copy(relation);
    for (unsigned k = 0; is_small && k < map_rank(shown, isl_dim_out); k++) {
        g_autoptr(isl_map) output = keep_outputs(isl_map_flatten_range(copy(shown)), k, 1);
        if (holds(isl_map_is_single_valued(output)))
            shown = isl_map_set_dim_name(shown, isl_dim_out, k, NULL);
    }
    char *text = isl_map_to_str(shown);
    return text ? text : g_strdup("{ }");
}

/* Joins what isl prints between the braces of each item. All have the same parameters. */
static char *joined(const GPtrArray *items, const char *separator)
{
    GString *out = g_string_new(items->len ? "" : "{");
    FOR_EACH (const char, item, items) {
        const char *inside = strchr(item, '{') + 2;
        const char *start = out->len ? inside : item;
        g_string_append(out, out->len ? separator : "");
        g_string_append_len(out, start, MAX(strrchr(item, '}') - 1 - start, 0));
    }
    return g_string_free(g_string_append(out, " }"), false);
}

char *relations_text(isl_union_map *relations, const char *separator)
{
    g_autoptr(GPtrArray) maps = maps_in_order(relations, isl_dim_in);
    g_autoptr(GPtrArray) items = list_of(g_free);
    FOR_EACH (isl_map, map, maps)
        if (!holds(isl_map_is_empty(map)))
            g_ptr_array_add(items, relation_text(map));
    return joined(items, separator);
}

GPtrArray *sets_in_order(isl_union_set *sets)
{
    g_autoptr(isl_union_map) as_maps = isl_union_map_from_domain(copy(sets));
    g_autoptr(GPtrArray) maps = maps_in_order(as_maps, isl_dim_in);
    GPtrArray *ordered = list_of(isl_set_free);
    FOR_EACH (isl_map, map, maps)
        if (!holds(isl_map_is_empty(map)))
            g_ptr_array_add(ordered, isl_map_domain(copy(map)));
    return ordered;
}

char *sets_text(isl_union_set *sets, const char *separator)
{
    g_autoptr(GPtrArray) ordered = sets_in_order(sets);
    g_autoptr(GPtrArray) items = list_of(g_free);
    FOR_EACH (isl_set, set, ordered) {
        g_autoptr(isl_set) shown = isl_set_coalesce(isl_set_remove_redundancies(copy(set)));
        char *text = isl_set_to_str(shown);
        if (text)
            g_ptr_array_add(items, text);
    }
    return joined(items, separator);
}
