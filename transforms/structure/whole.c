/* Edits on the tree as a whole. */
#include "transforms/state.h"
#include "transforms/terms.h"
#include "tree/order.h"

static bool replace_root(Edit *edit, TAKE Node *root)
{
    g_autoptr(Place) top = place_root(place_tree(edit->place));
    return edit_replace(edit, top, root);
}

static bool restrict_domain(Edit *edit, GError **error)
{
    const Node *root = place_tree(edit->place);
    isl_union_set *kept = words_as_instances(edit, 0, error);
    if (!kept)
        return false;
    if (!words_are_isl(edit->call, 0))
        kept = isl_union_set_union(kept, isl_union_set_subtract(formula_instances(root->formula),
                                                                place_all_instances(edit->place)));
    Node *draft = node_redraft(root);
    draft_set_formula(draft, formula_of_instances(isl_union_set_coalesce(
                                 isl_union_set_intersect(formula_instances(root->formula), kept))));
    return replace_root(edit, node_seal(draft));
}

const Transform transform_restrict = {
    {"restrict", "CONDITION", "Intersect the domain with a set",
     "A condition applies to the instances at the cursor, and a quoted isl set to all. Dropping "
     "instances is illegal, so this mostly needs `force`.",
     "prefix | force restrict i < 4 at /", NULL},
    restrict_domain};

static void pull_back(Node *draft, void *function)
{
    isl_union_pw_multi_aff *by = function;
    g_clear_pointer(&draft->anchor, isl_union_map_free);
    if (draft->kind == NODE_DOMAIN || draft->kind == NODE_FILTER)
        draft_set_formula(draft, formula_of_instances(isl_union_set_preimage_union_pw_multi_aff(
                                     formula_instances(draft->formula), copy(by))));
    if (draft->kind == NODE_EXTENSION)
        draft_set_formula(draft, formula_of_map(isl_union_map_preimage_range_union_pw_multi_aff(
                                     copy(draft->formula->map), copy(by))));
    for (size_t k = 0; k < node_loop_count(draft); k++)
        loop_set_value(node_loop(draft, k),
                       formula_of_value(isl_union_pw_aff_pullback_union_pw_multi_aff(
                           formula_value(node_loop(draft, k)->value), copy(by))));
}

Node *tree_pullback(const Node *tree, isl_union_pw_multi_aff *function)
{
    return node_map(tree, 0, pull_back, function);
}

static bool note_expansion(const Place *place, void *found)
{
    *(bool *)found |= place->node->kind == NODE_EXPANSION;
    return true;
}

static bool pullback(Edit *edit, GError **error)
{
    g_autoptr(Place) root = place_root(place_tree(edit->place));
    bool has_expansion = false;
    place_walk(root, HAS_RENAMING, note_expansion, &has_expansion);
    if (has_expansion)
        return fail(error,
                    "a tree with an expansion cannot be pulled back; `delete` that node first");
    g_autoptr(isl_union_pw_multi_aff) function =
        words_as_isl(edit, 0, NOTATION_UNION_FUNCTION, error);
    if (!function)
        return false;
    g_autoptr(GArray) strands = place_strands(root);
    isl_union_set *all = formula_instances(root->node->formula);
    FOR_ITEMS (const Strand, strand, strands)
        if (place_instances(strand->leaf, strand->statement))
            all =
                isl_union_set_add_set(all, copy(place_instances(strand->leaf, strand->statement)));
    edit->renaming = isl_union_map_intersect_range(
        isl_union_map_from_union_pw_multi_aff(copy(function)), isl_union_set_coalesce(all));
    return replace_root(edit, tree_pullback(root->node, function));
}

const Transform transform_pullback = {
    {"pullback", "TEXT",
     "Write the tree over new instances, given a function from them to the present ones",
     "It is legal if the function reaches each present instance once. Bodies and dependences "
     "follow.",
     "prefix | pullback \"{ T[k] -> S[k + 1] }\"", NULL},
    pullback};

/* Simplifies each set and function, given what reaches it and the parameter values in `known`. */
static Node *simplified(const Place *place, isl_set *known)
{
    Node *draft = node_redraft(place->node);
    g_autoptr(isl_union_set) reaching =
        node_is_list(draft)
            ? NULL
            : isl_union_set_intersect_params(place_all_instances(place), copy(known));
    if (draft->kind == NODE_DOMAIN)
        draft_set_formula(draft, formula_of_instances(isl_union_set_gist_params(
                                     formula_instances(draft->formula), copy(known))));
    if (draft->kind == NODE_FILTER)
        draft_set_formula(draft, formula_of_instances(isl_union_set_gist(
                                     formula_instances(draft->formula), copy(reaching))));
    if (draft->kind == NODE_GUARD)
        draft_set_formula(draft, formula_of_set(isl_set_gist(
                                     copy(draft->formula->set),
                                     isl_set_intersect_params(place_range(place), copy(known)))));
    for (size_t k = 0; k < node_loop_count(draft) && fails(isl_union_set_is_empty(reaching)); k++)
        loop_set_value(node_loop(draft, k),
                       formula_of_value(isl_union_pw_aff_gist(
                           formula_value(node_loop(draft, k)->value), copy(reaching))));
    for (size_t k = 0; k < draft->children->len; k++) {
        g_autoptr(Place) child = place_child(place, k);
        draft_set_child(draft, k, simplified(child, known));
    }
    return node_seal(draft);
}

static bool gist(Edit *edit, GError **error)
{
    edit_move(edit, place_root(place_tree(edit->place)), 0);
    if (call_count(edit->call) > 0 && !transform_context.apply(edit, error))
        return false;
    g_autoptr(Place) root = place_root(place_tree(edit->place));
    g_autoptr(isl_set) known = tree_facts(root->node);
    return replace_root(edit, simplified(root, known));
}

const Transform transform_gist = {
    {"gist", "[CONDITION]", "Simplify every set and function in the tree, given what is known",
     "A condition on the parameters is first stated as a context.", "prefix | gist n >= 2", NULL},
    gist};

static void align_node(Node *draft, void *data)
{
    isl_space *order = data;
    const Formula *formula = draft->formula;
    if (formula && formula->kind == FORMULA_INSTANCES)
        draft_set_formula(draft, formula_of_instances(isl_union_set_align_params(
                                     formula_instances(formula), copy(order))));
    else if (formula && formula->kind == FORMULA_SET)
        draft_set_formula(draft,
                          formula_of_set(isl_set_align_params(copy(formula->set), copy(order))));
    else if (formula)
        draft_set_formula(
            draft, formula_of_map(isl_union_map_align_params(copy(formula->map), copy(order))));
    for (size_t k = 0; k < node_loop_count(draft); k++)
        loop_set_value(node_loop(draft, k),
                       formula_of_value(isl_union_pw_aff_align_params(
                           formula_value(node_loop(draft, k)->value), copy(order))));
}

static bool align(Edit *edit, GError **error)
{
    const Call *call = edit->call;
    g_autoptr(isl_set) model = words_are_isl(call, 0) ? words_as_isl(edit, 0, NOTATION_SET, error)
                                                      : any_parameters(edit->place->ctx);
    if (!model)
        return false;
    g_autoptr(isl_space) order = isl_space_params(isl_set_get_space(model));
    for (size_t k = 0; !words_are_isl(call, 0) && k < call_count(call); k++) {
        if (!same_text(call_word(call, k)->text, notation_name(call_word(call, k)->text)))
            return call_fail(call, k, error, "this cannot be the name of a parameter");
        order = isl_space_add_param_id(
            order, isl_id_alloc(edit->place->ctx, call_word(call, k)->text, NULL));
    }
    order = isl_space_align_params(isl_set_get_space(edit->program->context), order);
    return replace_root(edit, node_map(place_tree(edit->place), 0, align_node, order));
}

const Transform transform_align = {{"align", "[PARAMETER...]",
                                    "Give every node the same parameters, with these first", NULL,
                                    "seidel | align n steps", NULL},
                                   align};
