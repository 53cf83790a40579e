#include "tree/anchor.h"

static isl_set *values_of(const Place *place, TAKE isl_union_set *instances)
{
    g_autoptr(isl_union_set) values = isl_union_set_apply(instances, place_all_values(place));
    return isl_set_coalesce(
        isl_union_set_extract_set(values, isl_space_set_alloc(place->ctx, 0, place->depth)));
}

isl_set *anchor_set_for(const Place *place, isl_union_set *instances)
{
    g_autoptr(isl_set) inside = values_of(place, copy(instances));
    isl_set *outside =
        values_of(place, isl_union_set_subtract(place_all_instances(place), copy(instances)));
    if (!set_is_empty(isl_set_intersect(outside, copy(inside))))
        return NULL;
    return isl_set_coalesce(isl_set_gist(copy(inside), place_range(place)));
}

/* A set that says nothing of the loops only needs the right number of them. */
static isl_set *resized(isl_set *set, const Place *place)
{
    isl_set *any = isl_set_universe(isl_space_set_alloc(place->ctx, 0, place->depth));
    return isl_set_intersect_params(any, isl_set_params(copy(set)));
}

static void carry_set(Node *draft, const Place *place)
{
    isl_set *old = draft->formula->set;
    if (fails(isl_set_involves_dims(old, isl_dim_set, 0, set_rank(old)))) {
        if (set_rank(old) != place->depth)
            draft_set_formula(draft, formula_of_set(resized(old, place)));
        return;
    }
    g_autoptr(isl_union_set) instances = isl_union_map_domain(
        isl_union_map_intersect_range(copy(draft->anchor), isl_union_set_from_set(copy(old))));
    isl_set *carried = anchor_set_for(place, instances);
    if (carried) {
        draft_set_formula(draft, formula_of_set(carried));
    } else if (draft->kind == NODE_GUARD) {
        /* No condition on the new loops selects these instances, but a filter does. */
        draft->kind = NODE_FILTER;
        draft_set_formula(draft, formula_of_instances(isl_union_set_coalesce(isl_union_set_gist(
                                     copy(instances), place_all_instances(place)))));
    } else {
        draft_set_formula(draft,
                          draft->kind == NODE_BAND ? NULL : formula_of_set(resized(old, place)));
    }
}

static void carry_extension(Node *draft, const Place *place, isl_union_map *values)
{
    isl_union_map *new_to_old =
        isl_union_map_apply_range(isl_union_map_reverse(copy(values)), copy(draft->anchor));
    isl_union_map *carried = isl_union_map_apply_range(new_to_old, copy(draft->formula->map));
    carried = isl_union_map_gist_domain(isl_union_map_coalesce(carried),
                                        isl_union_set_from_set(place_range(place)));
    draft_set_formula(draft, formula_of_map(carried));
}

static bool needs_anchor(const Node *node)
{
    return node->kind == NODE_EXTENSION ||
           holds(isl_set_involves_dims(node->formula->set, isl_dim_set, 0,
                                       set_rank(node->formula->set)));
}

/* The node at `place` with its own set settled. */
static Node *settle_own(const Place *place)
{
    const Node *node = place->node;
    g_autoptr(Place) inside = node->kind == NODE_BAND ? place_child(place, 0) : place_ref(place);
    /* A band's hash covers its isolated set, which is about to change, so its loops stand in. */
    uint64_t hash = place->hash;
    for (size_t k = 0; k < node_loop_count(node); k++)
        hash = hash_mix(hash, node_loop(node, k)->value->hash);
    if (node->anchor && node->anchor_hash == hash)
        return node_ref(node);
    Node *draft = node_redraft(node);
    if (!needs_anchor(node)) {
        carry_set(draft, inside);
        return node_seal(draft);
    }
    isl_union_map *values = place_all_values(inside);
    /* Where nothing arrives there are no values to compare, but the number of loops may differ. */
    if (draft->anchor && (holds(isl_union_map_is_empty(values)) ||
                          !holds(isl_union_map_is_subset(values, draft->anchor)))) {
        if (node->kind == NODE_EXTENSION)
            carry_extension(draft, inside, values);
        else
            carry_set(draft, inside);
    }
    isl_union_map_free(draft->anchor);
    draft->anchor = values;
    draft->anchor_hash = hash;
    return node_seal(draft);
}

Node *anchors_settle(const Place *place)
{
    if (!(place->node->features & HAS_ANCHOR))
        return node_ref(place->node);
    g_autoptr(Place) settled =
        node_is_anchored(place->node) ? place_replace(place, settle_own(place)) : place_ref(place);
    if (!settled)
        return NULL;
    Node *draft = node_redraft(settled->node);
    for (size_t k = 0; k < draft->children->len; k++) {
        if (!(node_child(draft, k)->features & HAS_ANCHOR))
            continue;
        g_autoptr(Place) child = place_child(settled, k);
        draft_set_child(draft, k, anchors_settle(child));
    }
    return node_seal(draft);
}
