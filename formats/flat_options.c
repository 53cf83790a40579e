/* isl's options for schedule maps hold for a dimension at some times, and a band's for all of it or
 * for one isolated part. That part stands for a separation class. */
#include "formats/flat.h"

#define CLASS_OPTION "separation_class"

/* In isl's order of precedence. */
static const char *const NAMES[] = {"unroll", "atomic", "separate", CLASS_OPTION, NULL};
static const enum isl_ast_loop_type TYPES[] = {isl_ast_loop_unroll, isl_ast_loop_atomic,
                                               isl_ast_loop_separate};

typedef struct {
    GPtrArray *options; /* Of isl_map. */
    GHashTable *origins;
    const char *left_out; /* The name of an option that holds for only a part of some loop. */
} Converter;

bool flat_check_options(isl_union_map *options, GError **error)
{
    g_autoptr(GPtrArray) maps = maps_in_order(options, isl_dim_out);
    FOR_EACH (isl_map, map, maps) {
        const char *name = tuple_of(isl_space_range(isl_map_get_space(map)))->name;
        if (!g_strv_contains(NAMES, name) ||
            map_rank(map, isl_dim_out) != (same_text(name, CLASS_OPTION) ? 2 : 1))
            return fail(error,
                        "unknown option `%s`: there are atomic[x], unroll[x], separate[x] and "
                        "separation_class[[x] -> [class]]",
                        name);
    }
    return true;
}

static const LoopOrigin *origin_at(const Converter *converter, const Place *inside, unsigned depth)
{
    return g_hash_table_lookup(converter->origins, place_loop_at(inside, depth)->value);
}

/* From the values of the loops outside a place to a time, right up to the loop at `depth`. */
static isl_multi_aff *time_from_loops(const Converter *converter, const Place *inside,
                                      unsigned depth)
{
    isl_space *loops = isl_space_set_alloc(inside->ctx, 0, inside->depth);
    g_autoptr(isl_multi_aff) values = isl_multi_aff_identity_on_domain_space(copy(loops));
    isl_multi_aff *time = isl_multi_aff_multi_val_on_domain_space(
        loops, copy(origin_at(converter, inside, depth)->constants));
    for (unsigned outer = 0; outer <= depth; outer++)
        time = isl_multi_aff_set_at(time, (int)origin_at(converter, inside, outer)->dimension,
                                    isl_multi_aff_get_at(values, (int)outer));
    return time;
}

/* The loop values at which an option holds for the loop at `depth`: for a class, the first one. */
static isl_set *where_set(const Converter *converter, const Place *inside, unsigned depth,
                          const char *name)
{
    const LoopOrigin *origin = origin_at(converter, inside, depth);
    isl_set *where = isl_set_empty(isl_space_set_alloc(inside->ctx, 0, inside->depth));
    FOR_EACH (isl_map, option, converter->options) {
        const unsigned length = map_rank(option, isl_dim_in);
        if (!origin || !same_text(isl_map_get_tuple_name(option, isl_dim_out), name) ||
            length != count_of(isl_multi_val_size(origin->constants)))
            continue;
        isl_map *own = isl_map_fix_si(copy(option), isl_dim_out, 0, (int)origin->dimension);
        if (map_rank(own, isl_dim_out) > 1)
            own = isl_map_intersect_range(own, isl_set_lexmin(isl_map_range(copy(own))));
        isl_set *times = isl_set_reset_tuple_id(isl_set_flatten(isl_map_domain(own)));
        times = isl_set_eliminate(times, isl_dim_set, origin->dimension + 1,
                                  length - origin->dimension - 1);
        where = isl_set_union(
            where, isl_set_preimage_multi_aff(times, time_from_loops(converter, inside, depth)));
    }
    return isl_set_coalesce(where);
}

/* isl isolates the projections of a set at the outer loops, so the innermost class says the most.
 */
static isl_set *isolated_part(Converter *converter, const Place *band, const Place *inside)
{
    for (unsigned depth = inside->depth; depth-- > band->depth;) {
        g_autoptr(isl_set) class = where_set(converter, inside, depth, CLASS_OPTION);
        if (holds(isl_set_is_empty(class)))
            continue;
        if (isl_set_n_basic_set(class) == 1)
            return g_steal_pointer(&class);
        converter->left_out = CLASS_OPTION;
    }
    return NULL;
}

/* The type of a loop in a part of its band, or in all of it if that is NULL. */
static enum isl_ast_loop_type type_within(Converter *converter, const Place *inside, unsigned depth,
                                          isl_set *part)
{
    for (size_t k = 0; k < G_N_ELEMENTS(TYPES); k++) {
        g_autoptr(isl_set) where = where_set(converter, inside, depth, NAMES[k]);
        if (holds(isl_set_plain_is_universe(where)))
            return TYPES[k];
        if (holds(isl_set_is_empty(where)))
            continue;
        g_autoptr(isl_set) values =
            part ? isl_set_intersect(place_range(inside), copy(part)) : place_range(inside);
        if (holds(isl_set_is_subset(values, where)))
            return TYPES[k];
        if (fails(isl_set_is_disjoint(values, where)))
            converter->left_out = NAMES[k];
    }
    return isl_ast_loop_default;
}

static void set_options(Converter *converter, const Place *band, Node *draft)
{
    g_autoptr(Place) inside = place_child(band, 0);
    g_autoptr(isl_set) isolated = isolated_part(converter, band, inside);
    g_autoptr(isl_set) rest = isolated ? isl_set_complement(copy(isolated)) : NULL;
    for (unsigned k = 0; k < node_loop_count(draft); k++) {
        Loop *loop = node_loop(draft, k);
        loop->type = type_within(converter, inside, band->depth + k, rest);
        if (isolated)
            loop->isolated_type = type_within(converter, inside, band->depth + k, isolated);
    }
    if (isolated)
        draft_set_formula(draft, formula_of_set(copy(isolated)));
}

static Node *convert(Converter *converter, const Place *place)
{
    if (place->node->kind == NODE_LEAF)
        return node_ref(place->node);
    Node *draft = node_redraft(place->node);
    if (draft->kind == NODE_BAND)
        set_options(converter, place, draft);
    for (size_t k = 0; k < draft->children->len; k++) {
        g_autoptr(Place) child = place_child(place, k);
        draft_set_child(draft, k, convert(converter, child));
    }
    return node_seal(draft);
}

Node *flat_apply_options(const Node *tree, isl_union_map *options, GHashTable *origins,
                         GPtrArray *notices)
{
    g_autoptr(GPtrArray) maps = maps_in_order(options, isl_dim_out);
    g_autoptr(Place) root = place_root(tree);
    Converter converter = {maps, origins, NULL};
    Node *converted = maps->len > 0 ? convert(&converter, root) : node_ref(tree);
    if (converter.left_out)
        g_ptr_array_add(notices,
                        g_strdup_printf("`%s` is left out where it holds for only a part of a "
                                        "loop; the same instances run in the same order",
                                        converter.left_out));
    return converted;
}
