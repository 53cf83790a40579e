#include "base/limits.h"
#include "transforms/execution/copies.h"
#include "transforms/nest.h"

/* Gives `count` loops from `member` inwards their flags. NULL if there are not so many. */
static Node *flagged(const Node *node, size_t member, long count, bool is_first, bool on)
{
    if (node->kind != NODE_BAND) {
        Node *child =
            node_is_transparent(node) ? flagged(node_child(node, 0), 0, count, is_first, on) : NULL;
        return child ? node_with_child(node, 0, child) : NULL;
    }
    g_autoptr(Node) draft = node_redraft(node);
    for (; count > 0 && member < node_loop_count(draft); member++, count--, is_first = false) {
        Loop *loop = node_loop(draft, member);
        loop->parallel = on || (loop->parallel && (is_first || !loop->collapses));
        loop->collapses = is_first ? loop->collapses : on;
    }
    Node *child = count > 0 ? flagged(node_child(node, 0), 0, count, false, on) : NULL;
    if (child)
        draft_set_child(draft, 0, child);
    return child || count == 0 || !on ? node_seal(g_steal_pointer(&draft)) : NULL;
}

static bool collapse(Edit *edit, GError **error)
{
    const bool on = !call_says(edit->call, 0, "off");
    long count = on ? 2 : MOST_LOOP_DEPTH;
    if ((on && call_count(edit->call) &&
         !call_number(edit->call, 0, "the number of loops", 2, MOST_LOOP_DEPTH, &count, error)) ||
        !edit_to_band(edit, error) || (on && !privatize_for(edit)))
        return false;
    Node *band = flagged(edit->place->node, edit->member, count, true, on);
    if (!band)
        return fail(error, "there are not %ld loops directly inside each other here", count);
    const size_t member = edit->member;
    if (!edit_replace(edit, edit->place, band))
        return false;
    edit->member = member;
    return true;
}

const Transform transform_collapse = {
    {"collapse", "[COUNT|off]", "Share the threads among several nested loops, by default 2",
     "This helps where the outer loop has too few iterations. Each loop is judged as by "
     "`parallel`. "
     "OpenMP can collapse only loops whose bounds do not depend on each other; from the first that "
     "does, or that is in vectors, they run within one thread.",
     "matmul | collapse at Sum:i", NULL},
    collapse};
