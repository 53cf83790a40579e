/* Edits on sequences and sets. */
#include "transforms/terms.h"

static bool read_child(const Edit *edit, size_t word, size_t *position, GError **error)
{
    long number = 0;
    const bool valid = call_number(edit->call, word, "the position of a child", 0,
                                   (long)edit->place->node->children->len - 1, &number, error);
    *position = (size_t)number;
    return valid;
}

static bool order(Edit *edit, GError **error)
{
    if (!edit_to_list(edit, error))
        return false;
    const Node *list = edit->place->node;
    const size_t count = call_count(edit->call);
    if (count != list->children->len)
        return call_fail(edit->call, list->children->len, error,
                         "this %s has %u children; give each position once",
                         node_kind_name(list->kind), list->children->len);
    g_autofree bool *named = g_new0(bool, count);
    g_autoptr(GPtrArray) children = list_of(node_unref);
    for (size_t k = 0, position; k < count; k++) {
        if (!read_child(edit, k, &position, error))
            return false;
        if (named[position])
            return call_fail(edit->call, k, error, "child %zu is named twice", position);
        named[position] = true;
        g_ptr_array_add(children, node_ref(node_child(list, position)));
    }
    return edit_replace(edit, edit->place, node_list(list->kind, g_steal_pointer(&children)));
}

const Transform transform_order = {{"order", "POSITION...", "Reorder the children of a sequence",
                                    NULL, "mvt | order 1 0 at /0", "O order "},
                                   order};

static bool splice(Edit *edit, GError **error)
{
    size_t only = SIZE_MAX;
    const Place *start = edit->place;
    if (start->parent && node_is_list(start->parent->node) &&
        node_child(start->node, 0)->kind == start->parent->node->kind)
        return edit_replace(edit, start->parent,
                            list_spliced(start->parent->node, start->position));
    if (!edit_to_list(edit, error) ||
        (call_count(edit->call) && !read_child(edit, 0, &only, error)))
        return false;
    const Place *list = edit->place;
    g_autoptr(Node) flat = list_spliced(list->node, only);
    if (!flat || flat->size < list->node->size)
        return edit_replace(edit, list, node_ref(flat));
    const Place *outer =
        only == SIZE_MAX && list->parent->node->kind == NODE_FILTER ? list->parent->parent : NULL;
    if (!outer || outer->node->kind != list->node->kind)
        return fail(error, "there is no %1$s directly inside another %1$s here",
                    node_kind_name(list->node->kind));
    return edit_replace(edit, outer, list_spliced(outer->node, list->parent->position));
}

const Transform transform_splice = {{"splice", "[POSITION]", "Flatten a nested sequence",
                                     "On a sequence, those in its children; if there are none, the "
                                     "sequence itself into the one around it.",
                                     "matmul | filter i < 4 at Init:i | splice", NULL},
                                    splice};

/* One part for each word and one for what they leave, or else one for each statement. */
static GPtrArray *read_parts(const Edit *edit, GError **error)
{
    const Call *call = edit->call;
    g_autoptr(GPtrArray) parts = list_of(isl_union_set_free);
    g_autoptr(isl_union_set) rest = place_all_instances(edit->place);
    for (size_t k = 0; k < call_count(call); k++) {
        isl_union_set *part =
            words_are_isl(call, k)
                ? notation_read(
                      edit->place->ctx, NOTATION_UNION_SET,
                      snippet_of(call_word(call, k)->text, call->line, call_offset(call, k)), error)
                : words_as_statements(edit, k, k + 1, error);
        if (!part)
            return NULL;
        rest = isl_union_set_subtract(rest, copy(part));
        g_ptr_array_add(parts, part);
    }
    if (parts->len > 0 && fails(isl_union_set_is_empty(rest)))
        g_ptr_array_add(parts, copy(rest));
    FOR_EACH (const Tuple, statement, place_statements(edit->place))
        if (call_count(call) == 0 && place_instances(edit->place, statement))
            g_ptr_array_add(parts,
                            isl_union_set_from_set(copy(place_instances(edit->place, statement))));
    return parts->len ? g_steal_pointer(&parts) : fail(error, "no statement reaches this node");
}

static bool make_list(Edit *edit, NodeKind kind, GError **error)
{
    edit_to_gap(edit);
    if (node_is_list(edit->place->node) && call_count(edit->call) == 0) {
        Node *draft = node_redraft(edit->place->node);
        draft->kind = kind;
        return edit_replace(edit, edit->place, node_seal(draft));
    }
    g_autoptr(GPtrArray) parts = read_parts(edit, error);
    return parts && edit_replace(edit, edit->place, subtree_divided(edit->place, kind, parts));
}

static bool sequence(Edit *edit, GError **error)
{
    return make_list(edit, NODE_SEQUENCE, error);
}

const Transform transform_sequence = {
    {"sequence", "[STATEMENT...]", "Insert a sequence, or turn a set into one",
     "Each argument makes a child: statements with commas between them, or a quoted isl set. What "
     "is left runs last. Without arguments each statement gets a child.",
     "mvt | fuse at A:i | sequence B A", NULL},
    sequence};

static bool set(Edit *edit, GError **error)
{
    return make_list(edit, NODE_SET, error);
}

const Transform transform_set = {
    {"set", "[STATEMENT...]", "Insert a set, or turn a sequence into one",
     "The children of a set may run in any order. The arguments are those of `sequence`.",
     "mvt | set at /0", NULL},
    set};

static bool drop(Edit *edit, GError **error)
{
    size_t position = 0;
    if (!edit_to_list(edit, error) || !read_child(edit, 0, &position, error))
        return false;
    if (edit->place->node->children->len == 1)
        return fail(error, "this is the only child; use `delete` to remove the %s",
                    node_kind_name(edit->place->node->kind));
    Node *draft = node_redraft(edit->place->node);
    g_ptr_array_remove_index(draft->children, (guint)position);
    return edit_replace(edit, edit->place, node_seal(draft));
}

const Transform transform_drop = {{"drop", "POSITION",
                                   "Remove a child of a sequence, with its work", NULL,
                                   "mvt | force drop 1 at /0", NULL},
                                  drop};
