#include "tree/options.h"

static const char *const TYPE_NAMES[] = {[isl_ast_loop_default] = "isolate",
                                         [isl_ast_loop_atomic] = "atomic",
                                         [isl_ast_loop_unroll] = "unroll",
                                         [isl_ast_loop_separate] = "separate"};

static isl_union_set *with_type(TAKE isl_union_set *options, enum isl_ast_loop_type type,
                                size_t member, bool isolated)
{
    if (type == isl_ast_loop_default || !options)
        return options;
    isl_set *option = isl_set_universe(isl_space_set_alloc(isl_union_set_get_ctx(options), 0, 1));
    option = isl_set_set_tuple_name(isl_set_fix_si(option, isl_dim_set, 0, (int)member),
                                    TYPE_NAMES[type]);
    if (isolated)
        option =
            isl_map_wrap(isl_map_set_tuple_name(isl_map_from_range(option), isl_dim_in, "isolate"));
    return isl_union_set_add_set(options, option);
}

isl_union_set *band_options(const Node *band, isl_set *isolated)
{
    const size_t count = node_loop_count(band);
    isl_union_set *options = no_instances(node_loop(band, 0)->value->ctx);
    for (size_t k = 0; k < count; k++)
        options = with_type(with_type(options, node_loop(band, k)->type, k, false),
                            node_loop(band, k)->isolated_type, k, true);
    if (isolated) {
        const unsigned outer = set_rank(isolated) - (unsigned)count;
        isl_map *parts =
            isl_map_move_dims(isl_map_from_range(isolated), isl_dim_in, 0, isl_dim_out, 0, outer);
        options =
            isl_union_set_add_set(options, isl_set_set_tuple_name(isl_map_wrap(parts), "isolate"));
    }
    return isl_union_set_n_set(options) > 0 ? options : isl_union_set_free(options);
}

static bool set_isolated(Node *band, unsigned depth, isl_set *option, GError **error)
{
    g_autoptr(isl_map) parts =
        holds(isl_set_is_wrapping(option)) ? isl_set_unwrap(copy(option)) : NULL;
    if (!parts || map_rank(parts, isl_dim_in) != depth ||
        map_rank(parts, isl_dim_out) != node_loop_count(band))
        return fail(
            error,
            "here `isolate` takes %u outer loops and the band's %zu, as in isolate[[...] -> [...]]",
            depth, node_loop_count(band));
    draft_set_formula(band, formula_of_set(isl_set_flatten(isl_map_wrap(copy(parts)))));
    return true;
}

static bool set_types(Node *band, isl_set *option, bool isolated, GError **error)
{
    const char *name = isl_set_get_tuple_name(option);
    enum isl_ast_loop_type type = isl_ast_loop_atomic;
    while (type <= isl_ast_loop_separate && !same_text(name, TYPE_NAMES[type]))
        type++;
    if (type > isl_ast_loop_separate || set_rank(option) != 1) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (size_t k = 0; k < G_N_ELEMENTS(TYPE_NAMES); k++)
            g_ptr_array_add(names, (gpointer)TYPE_NAMES[k]);
        g_autofree char *close = suggestion(name ? name : "", names);
        return fail(error,
                    "unknown option `%s`: there are atomic[x], unroll[x], separate[x] and "
                    "isolate[[...] -> [...]]%s",
                    name ? name : "", close);
    }
    for (size_t k = 0; k < node_loop_count(band); k++) {
        enum isl_ast_loop_type *own =
            isolated ? &node_loop(band, k)->isolated_type : &node_loop(band, k)->type;
        if (set_is_empty(isl_set_fix_si(copy(option), isl_dim_set, 0, (int)k)))
            continue;
        if (*own != isl_ast_loop_default)
            return fail(error, "loop %zu is both %s and %s", k, TYPE_NAMES[*own], name);
        *own = type;
    }
    return true;
}

bool draft_set_options(Node *band, unsigned depth, isl_union_set *options, GError **error)
{
    draft_set_formula(band, NULL);
    FOR_ITEMS (Loop, loop, band->loops)
        loop->type = loop->isolated_type = isl_ast_loop_default;
    g_autoptr(isl_set_list) list = isl_union_set_get_set_list(options);
    for (int k = 0; k < isl_set_list_size(list); k++) {
        g_autoptr(isl_set) option = isl_set_list_get_at(list, k);
        g_autoptr(isl_map) parts =
            holds(isl_set_is_wrapping(option)) ? isl_set_unwrap(copy(option)) : NULL;
        g_autoptr(isl_set) inner =
            parts && same_text(isl_map_get_tuple_name(parts, isl_dim_in), "isolate")
                ? isl_map_range(copy(parts))
                : NULL;
        const bool isolates = same_text(isl_set_get_tuple_name(option), "isolate");
        if (!(isolates ? set_isolated(band, depth, option, error)
                       : set_types(band, inner ? inner : option, inner, error)))
            return false;
    }
    return true;
}

static Node *convert(TAKE isl_schedule_node *from)
{
    g_autoptr(isl_schedule_node) node = from;
    const enum isl_schedule_node_type type = isl_schedule_node_get_type(node);
    if (!node)
        return NULL;
    Node *draft = node_draft(type == isl_schedule_node_band       ? NODE_BAND
                             : type == isl_schedule_node_domain   ? NODE_DOMAIN
                             : type == isl_schedule_node_filter   ? NODE_FILTER
                             : type == isl_schedule_node_sequence ? NODE_SEQUENCE
                             : type == isl_schedule_node_set      ? NODE_SET
                                                                  : NODE_LEAF);
    if (draft->kind == NODE_DOMAIN || draft->kind == NODE_FILTER)
        draft->formula = formula_of_instances(draft->kind == NODE_DOMAIN
                                                  ? isl_schedule_node_domain_get_domain(node)
                                                  : isl_schedule_node_filter_get_filter(node));
    g_autoptr(isl_multi_union_pw_aff) band =
        draft->loops ? isl_schedule_node_band_get_partial_schedule(node) : NULL;
    for (int k = 0; band && k < isl_multi_union_pw_aff_size(band); k++) {
        const Loop loop = {.value = formula_of_value(isl_multi_union_pw_aff_get_at(band, k)),
                           .coincident =
                               holds(isl_schedule_node_band_member_get_coincident(node, k))};
        g_array_append_val(draft->loops, loop);
        draft->permutable = holds(isl_schedule_node_band_get_permutable(node));
    }
    for (int k = 0; k < isl_schedule_node_n_children(node); k++)
        g_ptr_array_add(draft->children, convert(isl_schedule_node_get_child(node, k)));
    return node_seal(draft);
}

Node *node_from_isl(isl_schedule *schedule)
{
    g_autoptr(isl_schedule) owned = schedule;
    return convert(isl_schedule_get_root(owned));
}
