#include "transforms/edit.h"

static bool mark(Edit *edit, GError **error)
{
    g_autofree char *text = call_rest(edit->call, 0, call_count(edit->call));
    g_autofree char *name = g_utf8_make_valid(text, -1);
    if (!*name || g_str_has_prefix(name, "pleach ") || g_str_has_prefix(name, PACK_MARK) ||
        same_text(name, KERNEL_MARK))
        return call_fail(
            edit->call, 0, error,
            *name ? "pleach gives marks of this form a meaning of its own; choose another name"
                  : "a mark needs a name");
    edit_to_gap(edit);
    return edit_replace(edit, edit->place, node_mark(name, node_ref(edit->place->node)));
}

const Transform transform_mark = {{"mark", "TEXT", "Insert a mark",
                                   "It appears in the code as a comment, and `@NAME` is a target.",
                                   "matmul | mark product at Sum:i", "m mark "},
                                  mark};
