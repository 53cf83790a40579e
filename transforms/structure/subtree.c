/* Removes nodes, and puts in subtrees that are written out. */
#include "transforms/structure/group.h"
#include "transforms/terms.h"

/* Without its list, the only child's subtree remains, or a leaf if no child has more than that. */
static Node *without_list(const Node *list, GError **error)
{
    if (list->children->len == 1)
        return node_ref(node_child(list, 0));
    FOR_EACH (const Node, child, list->children)
        if (node_child(child, 0)->hash != node_child(node_child(list, 0), 0)->hash)
            return fail(error,
                        "the children of this %s differ, so none can stand for all; `fuse` them, "
                        "or `drop` some",
                        node_kind_name(list->kind));
    return node_without_flags(node_child(node_child(list, 0), 0));
}

/* The subtree without the branches that only an extension's statements reach. */
static Node *without_extension(const Place *place)
{
    g_autoptr(Place) bare = place_replace(place, node_ref(node_child(place->node, 0)));
    return subtree_pruned(bare);
}

static bool delete (Edit *edit, GError **error)
{
    const Place *place = edit->place;
    const Node *node = place->node;
    if (node->kind == NODE_DOMAIN || node->kind == NODE_LEAF)
        return fail(error, "a %s cannot be deleted", node_kind_name(node->kind));
    if (node->kind == NODE_EXPANSION)
        return ungroup(edit, error);
    if (node_is_list(place->parent->node) && place->parent->node->children->len == 1)
        return edit_replace(edit, place->parent, node_ref(node_child(node, 0)));
    if (node_is_list(place->parent->node)) {
        Node *list = node_redraft(place->parent->node);
        g_ptr_array_remove_index(list->children, (guint)place->position);
        return edit_replace(edit, place->parent, node_seal(list));
    }
    return edit_replace(edit, place,
                        node_is_list(node)             ? without_list(node, error)
                        : node->kind == NODE_EXTENSION ? without_extension(place)
                        : node->kind == NODE_MARK      ? node_ref(node_child(node, 0))
                                                       : node_without_flags(node_child(node, 0)));
}

const Transform transform_delete = {
    {"delete", "", "Remove the node at the cursor",
     "A child of a sequence goes with its work. Deleting an expansion undoes its `group`.",
     "matmul | tile 8 8 at Init:i | delete", "D delete"},
    delete};

/* A band in isl's notation, or YAML, or the name of a file with that. */
static Node *read_subtree(const Edit *edit, unsigned depth, GError **error)
{
    g_autofree char *text = call_rest(edit->call, 0, call_count(edit->call));
    if (!words_are_isl(edit->call, 0) || strstr(text, "\":") ||
        g_regex_match_simple("^\\s*\\{\\s*\\w+\\s*[:}]", text, 0, 0))
        return edit->machine->read_subtree(edit->place->ctx, text, depth, error);
    g_autoptr(GPtrArray) values = words_as_band(edit, 0, call_count(edit->call), error);
    g_autoptr(GArray) loops = loops_new();
    for (guint k = 0; values && k < values->len; k++)
        loops_add(loops, &(Loop){.value = values->pdata[k]});
    return values ? node_band((const Loop *)(void *)loops->data, loops->len, node_leaf()) : NULL;
}

static bool replace(Edit *edit, GError **error)
{
    const bool is_branch = edit->place->parent && node_is_list(edit->place->parent->node);
    edit_split(edit);
    g_autoptr(Node) subtree = read_subtree(edit, edit->place->depth, error);
    if (!subtree)
        return false;
    const bool is_whole = subtree->kind == NODE_DOMAIN && !edit->place->parent;
    if (!is_whole && !(is_branch && subtree->kind == NODE_FILTER))
        edit_to_gap(edit);
    return edit_replace(
        edit, edit->place,
        node_ref(subtree->kind == NODE_DOMAIN && !is_whole ? node_child(subtree, 0) : subtree));
}

const Transform transform_replace = {
    {"replace", "FILE|TEXT", "Replace the subtree at the cursor",
     "The new one is YAML, in a file or inline. At the root it may be a whole saved tree, which is "
     "then judged against this program.",
     "prefix | replace '{ schedule: \"[{ S[i] -> [(2i)] }]\" }' at S:i", NULL},
    replace};

static Node *appended(const Edit *edit, const Place *place, GError **error)
{
    if (place->node->kind == NODE_LEAF) {
        g_autoptr(Node) subtree = read_subtree(edit, place->depth, error);
        g_autoptr(Place) grown = subtree
                                     ? place_replace(place, node_ref(subtree->kind == NODE_DOMAIN
                                                                         ? node_child(subtree, 0)
                                                                         : subtree))
                                     : NULL;
        return grown ? subtree_pruned(grown) : NULL;
    }
    g_autoptr(Node) draft = node_redraft(place->node);
    for (size_t k = 0; k < draft->children->len; k++) {
        g_autoptr(Place) child = place_child(place, k);
        draft_set_child(draft, k, appended(edit, child, error));
        if (!node_child(draft, k))
            return NULL;
    }
    return node_seal(g_steal_pointer(&draft));
}

static bool append(Edit *edit, GError **error)
{
    return edit_replace(edit, edit->place, appended(edit, edit->place, error));
}

const Transform transform_append = {{"append", "FILE|TEXT",
                                     "Put a subtree, or a band, at every leaf below the cursor",
                                     NULL, "prefix | append \"{ S[i] -> [0] }\" at /", NULL},
                                    append};

static bool extend(Edit *edit, GError **error)
{
    const bool after = call_says(edit->call, 0, "after");
    const size_t first = after || call_says(edit->call, 0, "before");
    edit_to_gap(edit);
    g_autoptr(Formula) extension = words_as_formula(edit, first, FORMULA_MAP, error);
    if (!extension)
        return false;
    g_autoptr(GPtrArray) maps = maps_in_order(extension->map, isl_dim_out);
    FOR_EACH (isl_map, map, maps)
        if (map_rank(map, isl_dim_in) != edit->place->depth ||
            holds(isl_map_has_tuple_id(map, isl_dim_in)) ||
            !holds(isl_map_has_tuple_id(map, isl_dim_out)))
            return call_fail(edit->call, first, error,
                             "expected a map from the %u loops outside the cursor to new "
                             "statements, as in \"{ [%s] -> Load[%s] }\"",
                             edit->place->depth, edit->place->depth ? "..." : "",
                             edit->place->depth ? "..." : "");
    GPtrArray *children = list_of(node_unref);
    g_ptr_array_add(
        children,
        node_over(NODE_FILTER,
                  formula_of_instances(isl_union_set_universe(place_all_instances(edit->place))),
                  node_ref(edit->place->node)));
    g_ptr_array_insert(children, after,
                       node_over(NODE_FILTER,
                                 formula_of_instances(isl_union_set_universe(
                                     isl_union_map_range(copy(extension->map)))),
                                 node_leaf()));
    return edit_replace(
        edit, edit->place,
        node_over(NODE_EXTENSION, formula_ref(extension), node_list(NODE_SEQUENCE, children)));
}

const Transform transform_extend = {
    {"extend", "[before|after] TEXT",
     "Run new statements before or after the subtree, through an extension node",
     "The map leads from the loops outside the cursor to the new instances. Nothing is known of "
     "what they touch, so the verdict becomes unknown.",
     "matmul | extend \"{ [i] -> Load[i] }\" at Sum:j", NULL},
    extend};
