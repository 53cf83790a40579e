/* Filters, guards and contexts: nodes that hold a condition. */
#include "transforms/terms.h"
#include "tree/order.h"

static bool filter(Edit *edit, GError **error)
{
    const bool only = call_says(edit->call, 0, "only");
    edit_to_gap(edit);
    g_autoptr(isl_union_set) chosen = words_as_instances(edit, only, error);
    if (!chosen)
        return false;
    if (only)
        return edit_replace(edit, edit->place,
                            node_over(NODE_FILTER, filter_for(edit->place, copy(chosen)),
                                      node_ref(edit->place->node)));
    g_autoptr(GPtrArray) parts = list_of(isl_union_set_free);
    g_ptr_array_add(parts, copy(chosen));
    g_ptr_array_add(parts, isl_union_set_subtract(place_all_instances(edit->place), copy(chosen)));
    return edit_replace(edit, edit->place, subtree_divided(edit->place, NODE_SEQUENCE, parts));
}

const Transform transform_filter = {
    {"filter", "[only] CONDITION", "Run the matching instances first and the rest after them",
     "The condition may also be names of statements, or a quoted isl set. `filter only` inserts "
     "isl's own filter node, which drops the rest.",
     "prefix | filter i < n / 2 at S:i", "F filter "},
    filter};

/* A condition over the loops outside the cursor, after moving that inside those that it names. */
static isl_set *condition_here(Edit *edit, size_t first, GError **error)
{
    if (!edit_to_gap_for(edit, first, error))
        return NULL;
    return isl_set_coalesce(words_as_condition(edit, edit->place, first, error));
}

static bool guard(Edit *edit, GError **error)
{
    const bool only = call_says(edit->call, 0, "only");
    g_autoptr(isl_set) condition = condition_here(edit, only, error);
    if (!condition)
        return false;
    if (only)
        return edit_replace(
            edit, edit->place,
            node_over(NODE_GUARD, formula_of_set(copy(condition)), node_ref(edit->place->node)));
    g_autoptr(isl_set) opposite = isl_set_coalesce(isl_set_complement(copy(condition)));
    isl_set *const sides[] = {condition, opposite};
    g_autoptr(GPtrArray) parts = list_of(isl_union_set_free);
    for (size_t k = 0; k < 2; k++)
        g_ptr_array_add(
            parts, isl_union_map_domain(isl_union_map_intersect_range(
                       place_all_values(edit->place), isl_union_set_from_set(copy(sides[k])))));
    g_autoptr(Node) versions = subtree_divided(edit->place, NODE_SEQUENCE, parts);
    GPtrArray *children = list_of(node_unref);
    for (size_t k = 0; versions && k < 2; k++) {
        const Node *version = node_child(versions, k);
        g_ptr_array_add(children,
                        node_with_child(version, 0,
                                        node_over(NODE_GUARD, formula_of_set(copy(sides[k])),
                                                  node_ref(node_child(version, 0)))));
    }
    return edit_replace(edit, edit->place, node_list(NODE_SEQUENCE, children));
}

const Transform transform_guard = {
    {"guard", "[only] CONDITION",
     "Make one version of the subtree where a condition holds, and another where it does not",
     "The guard goes inside the loops that the condition names. `guard only` inserts isl's own "
     "guard node, which skips the rest.",
     "prefix | guard n > 8 at S:i", "G guard "},
    guard};

static bool check_facts(const Edit *edit, GError **error)
{
    isl_set *stated = edit->place->node->formula->set;
    if (edit->program->environment &&
        holds(isl_set_involves_dims(stated, isl_dim_set, 0, set_rank(stated))))
        return fail(error, "in a C program a context speaks of parameters only, so that the saved "
                           "code can test it");
    isl_set *facts =
        isl_set_intersect(tree_facts(place_tree(edit->place)), isl_set_params(copy(stated)));
    return !set_is_empty(isl_set_intersect(facts, copy(edit->program->context))) ||
           fail(error,
                "no values of the parameters satisfy this together with what is known of them");
}

static bool context(Edit *edit, GError **error)
{
    isl_set *condition = condition_here(edit, 0, error);
    return condition &&
           edit_replace(
               edit, edit->place,
               node_over(NODE_CONTEXT, formula_of_set(condition), node_ref(edit->place->node))) &&
           check_facts(edit, error);
}

const Transform transform_context = {{"context", "CONDITION", "State a fact about the parameters",
                                      "Verdicts and code then hold only where it is true. Saved C "
                                      "tests it, and otherwise runs the original loops.",
                                      "prefix | context n >= 100 at /", NULL},
                                     context};

static Formula *new_formula(Edit *edit, GError **error)
{
    const Node *node = edit->place->node;
    if (node->kind == NODE_EXTENSION || node->kind == NODE_EXPANSION)
        return words_as_formula(edit, 0, FORMULA_MAP, error);
    if (node->kind == NODE_CONTEXT || node->kind == NODE_GUARD)
        return formula_of_set(words_as_condition(edit, edit->place, 0, error));
    if (node->kind == NODE_DOMAIN)
        return words_as_formula(edit, 0, FORMULA_INSTANCES, error);
    /* The new condition chooses among all that reaches the filter, not only what passed it. */
    g_autoptr(Place) open = place_replace(edit->place, node_ref(node_child(node, 0)));
    Edit unfiltered = *edit;
    unfiltered.place = open;
    isl_union_set *chosen = words_as_instances(&unfiltered, 0, error);
    return chosen ? filter_for(open, chosen) : NULL;
}

static bool change(Edit *edit, GError **error)
{
    const Node *node = edit->place->node;
    if (node->kind == NODE_BAND || node->kind == NODE_LEAF || node->kind == NODE_MARK ||
        node_is_list(node))
        return fail(error, "a %s has no set to change%s", node_kind_name(node->kind),
                    node->kind == NODE_BAND ? "; use `schedule`" : "");
    Formula *formula = new_formula(edit, error);
    if (!formula)
        return false;
    g_autoptr(Node) draft = node_redraft(node);
    draft_set_formula(draft, formula);
    if (node->kind == NODE_EXPANSION) {
        formula_unref(draft->contraction);
        draft->contraction = formula_of_function(
            isl_union_pw_multi_aff_from_union_map(isl_union_map_reverse(copy(formula->map))));
    }
    g_autoptr(Node) changed = node_seal(g_steal_pointer(&draft));
    return edit_replace(edit, edit->place, node_without_flags(changed)) &&
           (edit->place->node->kind != NODE_CONTEXT || check_facts(edit, error));
}

const Transform transform_change = {
    {"change", "CONDITION",
     "Give the filter, guard, context, domain, extension or expansion at the cursor another set",
     NULL, "prefix | context n >= 100 at / | change n >= 10", NULL},
    change};
