/* Expansion nodes: the nodes above one see a group in place of its statements. */
#include "transforms/structure/group.h"

/* The instances that leave the nodes above, and from those that come to those that they stand for.
 */
typedef struct {
    isl_union_set *leaving;
    isl_union_set *coming;
    isl_union_pw_multi_aff *contraction; /* NULL if the new instances are the loop values. */
    isl_union_set *remaining;            /* The spaces that are still in the domain. */
} Exchange;

static isl_union_pw_aff *coming_value(const Exchange *exchange, const Loop *loop, unsigned depth)
{
    if (exchange->contraction)
        return isl_union_pw_aff_pullback_union_pw_multi_aff(formula_value(loop->value),
                                                            copy(exchange->contraction));
    g_autoptr(isl_set) group = isl_set_from_union_set(copy(exchange->coming));
    return isl_union_pw_aff_from_pw_aff(dimension_of(isl_set_get_space(group), depth));
}

static Node *exchanged(const Place *place, const Exchange *exchange, TAKE Node *node)
{
    for (; node && place->parent; place = place->parent) {
        Node *draft = node_redraft(place->parent->node);
        draft_set_child(draft, place->position, node);
        g_clear_pointer(&draft->anchor, isl_union_map_free);
        if (draft->kind == NODE_DOMAIN || draft->kind == NODE_FILTER) {
            isl_union_set *old = formula_instances(draft->formula);
            old = draft->kind == NODE_DOMAIN
                      ? isl_union_set_subtract(old, copy(exchange->leaving))
                      : isl_union_set_intersect(old, copy(exchange->remaining));
            isl_union_set *coming = copy(exchange->coming);
            if (draft->kind == NODE_FILTER &&
                holds(isl_union_set_is_disjoint(coming, exchange->remaining)))
                coming = isl_union_set_universe(coming);
            draft_set_formula(draft, formula_of_instances(
                                         isl_union_set_coalesce(isl_union_set_union(old, coming))));
        }
        for (size_t k = 0; k < node_loop_count(draft); k++) {
            Loop *loop = node_loop(draft, k);
            isl_union_pw_aff *kept = isl_union_pw_aff_intersect_domain(formula_value(loop->value),
                                                                       copy(exchange->remaining));
            isl_union_pw_aff *added =
                coming_value(exchange, loop, place->parent->depth + (unsigned)k);
            if (!holds(isl_union_set_is_disjoint(exchange->coming, exchange->remaining))) {
                kept = isl_union_pw_aff_subtract_domain(kept, copy(exchange->coming));
                added = isl_union_pw_aff_intersect_domain(added, copy(exchange->coming));
            }
            loop_set_value(loop, formula_of_value(isl_union_pw_aff_coalesce(
                                     isl_union_pw_aff_union_add(kept, added))));
        }
        node = node_seal(draft);
    }
    return node;
}

static bool exchange_above(Edit *edit, Exchange exchange, TAKE Node *node, GError **error)
{
    g_autoptr(Node) owned = node;
    for (const Place *above = edit->place->parent; above; above = above->parent)
        if (above->node->kind == NODE_EXTENSION || above->node->kind == NODE_EXPANSION)
            return fail(error, "this cannot be done below an %s",
                        node_kind_name(above->node->kind));
    const size_t index = edit->place->index;
    g_autoptr(Place) root = place_root(place_tree(edit->place));
    g_autoptr(isl_union_set) remaining = isl_union_set_universe(
        isl_union_set_subtract(formula_instances(root->node->formula), copy(exchange.leaving)));
    exchange.remaining = remaining;
    if (!edit_replace(edit, root, exchanged(edit->place, &exchange, g_steal_pointer(&owned))))
        return false;
    edit_move(edit, place_descend(edit->place, index), 0);
    return true;
}

static bool group(Edit *edit, GError **error)
{
    const char *name = call_count(edit->call) ? call_word(edit->call, 0)->text : "G";
    if (!same_text(name, notation_name(name)))
        return call_fail(edit->call, 0, error, "`%s` cannot be the name of a statement", name);
    edit_to_gap(edit);
    g_autoptr(Place) root = place_root(place_tree(edit->place));
    g_autoptr(GArray) strands = place_strands(root);
    bool is_taken = false;
    FOR_ITEMS (const Strand, strand, strands)
        is_taken |= same_text(strand->statement->name, name);
    FOR_EACH (const Tuple, statement, place_statements(root))
        is_taken |= same_text(statement->name, name);
    if (is_taken)
        return call_fail(edit->call, 0, error,
                         "there is a statement %s already; give the group another name", name);
    isl_set *values =
        isl_set_universe(isl_space_set_alloc(edit->place->ctx, 0, edit->place->depth));
    isl_union_map *naming =
        isl_union_map_from_map(isl_map_set_tuple_name(isl_set_identity(values), isl_dim_out, name));
    g_autoptr(isl_union_map) members =
        isl_union_map_apply_range(place_all_values(edit->place), naming);
    g_autoptr(isl_union_set) leaving = isl_union_map_domain(copy(members));
    g_autoptr(isl_union_set) coming = isl_union_set_coalesce(isl_union_map_range(copy(members)));
    if (isl_union_set_n_set(coming) == 0)
        return fail(error, "no statement reaches this node");
    Node *draft = node_draft(NODE_EXPANSION);
    draft->formula = formula_of_map(isl_union_map_reverse(copy(members)));
    draft->contraction = formula_of_function(isl_union_pw_multi_aff_gist(
        isl_union_pw_multi_aff_from_union_map(copy(members)), copy(leaving)));
    g_ptr_array_add(draft->children, node_ref(edit->place->node));
    return exchange_above(edit, (Exchange){leaving, coming, NULL, NULL}, node_seal(draft), error);
}

const Transform transform_group = {
    {"group", "[NAME]",
     "Make the subtree one statement for the nodes above it, through an expansion node",
     "The group has one instance for each value of the loops outside it.",
     "matmul | group Row at Sum:j", NULL},
    group};

bool ungroup(Edit *edit, GError **error)
{
    const Node *node = edit->place->node;
    g_autoptr(isl_union_set) leaving = place_all_instances(edit->place);
    g_autoptr(isl_union_set) coming =
        isl_union_set_coalesce(isl_union_set_apply(copy(leaving), copy(node->formula->map)));
    return exchange_above(edit, (Exchange){leaving, coming, node->contraction->function, NULL},
                          node_ref(node_child(node, 0)), error);
}
