#include "transforms/edit.h"

static bool contract(Edit *edit, GError **error)
{
    if (!edit->program->environment)
        return fail(error, "contraction rewrites statements, so it needs a C program");
    const Array *array = edit_array(edit, 0, error);
    if (!array)
        return false;
    edit_to_gap(edit);
    g_autofree char *mark = g_strconcat(CONTRACT_MARK, array->name, NULL);
    return edit_replace(edit, edit->place, node_mark(mark, node_ref(edit->place->node)));
}

const Transform transform_contract = {
    {"contract", "ARRAY", "Fold a temporary array into a rolling buffer",
     "For C, where the subtree writes each value that it reads of the array, as after `fuse`. The "
     "buffer holds only what is alive at one time, also after later edits. The array itself still "
     "gets its values, unless nothing else reads it or `assume dead` says so.",
     "matmul.c | fuse 2 at Init:i | contract c at Init:j", NULL},
    contract};
