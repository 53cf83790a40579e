#include "transforms/edit.h"

#include "tree/analysis/expansion.h"
#include "tree/target.h"

const Transform *const TRANSFORMS[] = {
#define TRANSFORM(name) &transform_##name,
#include "transforms/table.h"
    NULL};

const Transform *transform_named(const char *name)
{
    const Transform *const *transform = TRANSFORMS;
    while (*transform && !same_text((*transform)->syntax.name, name))
        transform++;
    return *transform;
}

const Transform *call_transform(const Call *call)
{
    return call->transform ? call->transform : transform_named(call->name.text);
}

Call *edit_call(const Transform *transform, const Word *arguments, size_t count)
{
    Call *call = call_new(transform->syntax.name, arguments, count);
    call->transform = transform;
    return call;
}

void edit_move(Edit *edit, Place *place, size_t member)
{
    place_move(&edit->place, place);
    edit->member = member;
}

bool edit_replace(Edit *edit, const Place *place, Node *node)
{
    Place *replaced = place_replace(place, node);
    if (replaced) {
        edit->changed = MIN(edit->changed, replaced->index);
        edit_move(edit, replaced, 0);
    }
    return replaced;
}

bool edit_restyle(Edit *edit, const Place *place, Node *node)
{
    const Cursor cursor = {edit->place->index, edit->member};
    if (!edit_replace(edit, place, node))
        return false;
    edit_move(edit, place_descend(edit->place, cursor.node), cursor.member);
    return true;
}

bool edit_seal_band(Edit *edit, Node *draft)
{
    return edit_restyle(edit, edit->place, node_seal(draft));
}

static bool note_first_band(const Place *place, void *found)
{
    if (place->node->kind == NODE_BAND && !*(Place **)found)
        *(Place **)found = place_ref(place);
    return !*(Place **)found;
}

bool edit_to_band(Edit *edit, GError **error)
{
    g_autoptr(Place) place = place_ref(edit->place);
    while (place->node->kind != NODE_BAND && place->node->children->len == 1)
        place_move(&place, place_child(place, 0));
    if (place->node->kind == NODE_BAND) {
        edit_move(edit, place_ref(place), place->index == edit->place->index ? edit->member : 0);
        return true;
    }
    g_autoptr(Place) near = NULL;
    place_walk(place, 0, note_first_band, &near);
    if (!near && place->depth > 0)
        near = place_ref(place_band_at(place, place->depth - 1));
    g_autofree char *target = near ? target_name(near, 0) : NULL;
    return fail(error, "`%s` works on a loop, and the cursor is on a %s%s%s%s",
                edit->call->name.text, node_kind_name(place->node->kind),
                near ? "; add a target such as `at " : " with no loop near it", near ? target : "",
                near ? "`" : "");
}

bool edit_to_list(Edit *edit, GError **error)
{
    g_autoptr(Place) place = place_ref(edit->place);
    while (!node_is_list(place->node) && place->node->children->len == 1)
        place_move(&place, place_child(place, 0));
    while (!node_is_list(place->node) && place->parent)
        place_move(&place, place_ref(place->parent));
    if (!node_is_list(place->node))
        return fail(error, "`%s` works on a sequence or set, and there is none here",
                    edit->call->name.text);
    edit_move(edit, place_ref(place), 0);
    return true;
}

void edit_split(Edit *edit)
{
    const Node *band = edit->place->node;
    const size_t member = edit->member;
    if (member == 0)
        return;
    Node *inner =
        node_slice(band, member, node_loop_count(band) - member, node_ref(node_child(band, 0)));
    edit_replace(edit, edit->place, node_slice(band, 0, member, inner));
    edit_move(edit, place_child(edit->place, 0), 0);
}

void edit_to_gap(Edit *edit)
{
    if (!edit->place->parent || node_is_list(edit->place->parent->node))
        edit_move(edit, place_child(edit->place, 0), 0);
    else
        edit_split(edit);
}

const Program *edit_program(const Edit *edit)
{
    return program_for(edit->reread ? edit->reread : edit->program, place_tree(edit->place));
}

const Array *edit_array(const Edit *edit, size_t word, GError **error)
{
    const char *name = call_word(edit->call, word)->text;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH (const Tuple, tuple, place_statements(edit->place)) {
        const Statement *statement = program_statement(edit->program, tuple);
        for (guint k = 0; statement && k < statement->accesses->len; k++) {
            const Array *array = statement_access(statement, k)->array;
            if (same_text(array->spelling, name) || same_text(array->name, name))
                return array;
            g_ptr_array_add(names, (gpointer)array->spelling);
        }
    }
    g_autofree char *close = suggestion(name, names);
    return call_fail(edit->call, word, error, "no statement here touches an array `%s`%s", name,
                     close);
}

static bool is_reached(const Place *place)
{
    FOR_EACH (const Tuple, statement, place_statements(place))
        if (place_instances(place, statement) &&
            !holds(isl_set_is_empty(place_instances(place, statement))))
            return true;
    return false;
}

Node *subtree_pruned(const Place *place)
{
    const Node *node = place->node;
    if (node->leaves == 1 || node->features & HAS_RENAMING)
        return node_ref(node);
    g_autoptr(Node) draft = node_redraft(node);
    g_ptr_array_set_size(draft->children, 0);
    for (size_t k = 0; k < node->children->len; k++) {
        g_autoptr(Place) child = place_child(place, k);
        g_autoptr(Place) inside = node_is_list(node) ? place_child(child, 0) : NULL;
        if (!inside || is_reached(inside))
            g_ptr_array_add(draft->children, subtree_pruned(child));
    }
    if (!node_is_list(node) || draft->children->len > 1)
        return node_seal(g_steal_pointer(&draft));
    if (draft->children->len == 0)
        return node_leaf();
    g_autoptr(isl_union_set) reaching = place_all_instances(place);
    g_autoptr(isl_union_set) passing = formula_instances(node_child(draft, 0)->formula);
    return node_ref(holds(isl_union_set_is_subset(reaching, passing))
                        ? node_child(node_child(draft, 0), 0)
                        : node_child(draft, 0));
}

Formula *filter_for(const Place *place, isl_union_set *instances)
{
    isl_union_set *inside = isl_union_set_intersect(instances, place_all_instances(place));
    return formula_of_instances(isl_union_set_coalesce(
        isl_union_set_gist(isl_union_set_coalesce(inside), place_all_instances(place))));
}

Node *subtree_divided(const Place *place, NodeKind kind, const GPtrArray *parts)
{
    GPtrArray *children = list_of(node_unref);
    FOR_EACH (isl_union_set, part, parts) {
        g_autoptr(Place) filtered = place_replace(
            place, node_over(NODE_FILTER, filter_for(place, copy(part)), node_ref(place->node)));
        g_ptr_array_add(children, filtered ? subtree_pruned(filtered) : NULL);
    }
    return node_list(kind, children);
}

static Node *narrowed(const Node *filter, const Node *outer)
{
    g_autoptr(isl_union_set) inner = formula_instances(filter->formula);
    g_autoptr(isl_union_set) limit = formula_instances(outer->formula);
    if (holds(isl_union_set_is_subset(inner, limit)))
        return node_ref(filter);
    return node_over(NODE_FILTER,
                     formula_of_instances(isl_union_set_intersect(copy(inner), copy(limit))),
                     node_ref(node_child(filter, 0)));
}

Node *list_spliced(const Node *list, size_t only)
{
    GPtrArray *children = list_of(node_unref);
    for (size_t k = 0; k < list->children->len; k++) {
        const Node *child = node_child(list, k);
        const Node *inner = node_child(child, 0);
        if (inner->kind != list->kind || (only != SIZE_MAX && only != k))
            g_ptr_array_add(children, node_ref(child));
        else
            FOR_EACH (const Node, grandchild, inner->children)
                g_ptr_array_add(children, narrowed(grandchild, child));
    }
    return node_list(list->kind, children);
}
