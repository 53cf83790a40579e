/* Splits a band in two, and joins two into one. */
#include "transforms/nest.h"

static bool split(Edit *edit, GError **error)
{
    long count = 1;
    if (!edit_to_band(edit, error))
        return false;
    const long left = (long)(node_loop_count(edit->place->node) - edit->member);
    if (left < 2)
        return fail(error, "there is no loop after this one in its band");
    if (call_count(edit->call) > 0 &&
        !call_number(edit->call, 0, "the number of loops", 1, left - 1, &count, error))
        return false;
    const Cursor cursor = {edit->place->index, edit->member};
    edit->member += (size_t)count;
    edit_split(edit);
    edit_move(edit, place_ref(edit->place->parent), cursor.member);
    return true;
}

const Transform transform_split = {
    {"split", "[COUNT]", "Split the band after that many loops from the cursor (default 1)", NULL,
     "matmul | split 1 at Sum:i", "s split 1"},
    split};

/* What stands between the two bands, over the second one's child. */
static Node *without_band(const Node *node)
{
    return node->kind == NODE_BAND ? node_ref(node_child(node, 0))
                                   : node_with_child(node, 0, without_band(node_child(node, 0)));
}

static bool join(Edit *edit, GError **error)
{
    g_auto(Nest) nest = {0};
    if (!edit_to_band(edit, error) ||
        !nest_open(edit, node_loop_count(edit->place->node) - edit->member + 1, &nest, NULL))
        return fail(error, "there is no band directly below this one");
    const Node *outer = edit->place->node;
    const Node *inner = nest_band(&nest, nest.cursor + node_loop_count(outer) - edit->member)->node;
    /* Of two isolated sets the inner one is kept, since it can speak of all the loops. */
    Node *draft = node_redraft(inner->formula ? inner : outer);
    g_array_set_size(draft->loops, 0);
    draft->permutable = false;
    FOR_ITEMS (const Loop, loop, outer->loops)
        draft_add_loop(draft, loop);
    FOR_ITEMS (const Loop, loop, inner->loops) {
        draft_add_loop(draft, loop);
        node_loop(draft, node_loop_count(draft) - 1)->coincident = false;
    }
    draft_set_child(draft, 0, without_band(node_child(outer, 0)));
    return edit_seal_band(edit, draft);
}

const Transform transform_join = {{"join", "", "Merge the band with the band below it",
                                   "Marks and guards between the two move below both.",
                                   "matmul | split 1 at Sum:i | join", "J join"},
                                  join};
