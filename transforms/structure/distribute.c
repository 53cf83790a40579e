#include "transforms/nest.h"

/* The nodes from the cursor down to the list, over `inner`, for the statements of one filter. */
static Node *copy_of_loops(const Node *node, isl_union_set *instances, TAKE Node *inner)
{
    if (node_is_list(node))
        return inner;
    Node *draft = node_redraft(node);
    draft_set_child(draft, 0, copy_of_loops(node_child(node, 0), instances, inner));
    for (size_t k = 0; k < node_loop_count(draft); k++) {
        isl_union_pw_aff *own = isl_union_pw_aff_intersect_domain(
            formula_value(node_loop(draft, k)->value), isl_union_set_universe(copy(instances)));
        loop_set_value(node_loop(draft, k), formula_of_value(own));
    }
    return node_seal(draft);
}

static Node *run_of(const Node *top, const Node *list, size_t start, size_t end)
{
    g_autoptr(isl_union_set) instances = no_instances(node_child(list, 0)->formula->ctx);
    g_autoptr(GPtrArray) children = list_of(node_unref);
    for (size_t k = start; k < end; k++) {
        instances = isl_union_set_union(instances, formula_instances(node_child(list, k)->formula));
        g_ptr_array_add(children, node_ref(node_child(list, k)));
    }
    if (end == start + 1)
        return node_with_child(
            node_child(list, start), 0,
            copy_of_loops(top, instances, node_ref(node_child(node_child(list, start), 0))));
    return node_over(
        NODE_FILTER, formula_of_instances(copy(instances)),
        copy_of_loops(top, instances, node_list(list->kind, g_steal_pointer(&children))));
}

static const Node *list_below(const Node *node)
{
    while (node_is_transparent(node))
        node = node_child(node, 0);
    return node;
}

bool distribute_at(Edit *edit, const GArray *cuts, GError **error)
{
    const Node *list = list_below(edit->place->node);
    if (!node_is_list(list))
        return fail(error, "there is no sequence below this loop to distribute it over");
    edit_split(edit);
    GPtrArray *runs = list_of(node_unref);
    for (size_t start = 0, k = 0; start < list->children->len; k++) {
        const size_t end = !cuts           ? start + 1
                           : k < cuts->len ? g_array_index(cuts, size_t, k)
                                           : list->children->len;
        g_ptr_array_add(runs, run_of(edit->place->node, list, start, end));
        start = end;
    }
    return edit_replace(edit, edit->place, node_list(NODE_SEQUENCE, runs));
}

static bool distribute(Edit *edit, GError **error)
{
    if (!edit_to_band(edit, error))
        return false;
    const Node *list = list_below(edit->place->node);
    g_autoptr(GArray) cuts = array_of(sizeof(size_t), NULL);
    long cut = 0;
    for (size_t k = 0; node_is_list(list) && k < call_count(edit->call); k++) {
        if (!call_number(edit->call, k, "the position of a child", cut + 1,
                         (long)list->children->len - 1, &cut, error))
            return false;
        g_array_append_val(cuts, ((size_t){(size_t)cut}));
    }
    return distribute_at(edit, cuts->len ? cuts : NULL, error);
}

const Transform transform_distribute = {
    {"distribute", "[POSITION...]",
     "Give each child of the sequence below its own copy of the loop",
     "The loops between the cursor and the sequence are copied too. With positions, a new copy "
     "starts only at those children.",
     "matmul | fuse at Init:i | distribute", "d distribute"},
    distribute};
