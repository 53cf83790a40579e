#include "transforms/gpu/gpu.h"

static bool pack(Edit *edit, GError **error)
{
    if (!edit->program->environment)
        return fail(error, "packing rewrites statements, so it needs a C program");
    const Array *array = edit_array(edit, 0, error);
    long group = 0;
    if (!array ||
        (call_count(edit->call) > 1 &&
         !call_number(edit->call, 1, "the number of a reference", 1, INT_MAX, &group, error)))
        return false;
    if (!gpu_fit_pack(edit, array))
        return false;
    edit_to_gap(edit);
    g_autofree char *mark = group ? g_strdup_printf(PACK_MARK "%s %ld", array->name, group)
                                  : g_strconcat(PACK_MARK, array->name, NULL);
    return edit_replace(edit, edit->place, node_mark(mark, node_ref(edit->place->node)));
}

const Transform transform_pack = {
    {"pack", "ARRAY [NUMBER]", "Copy what the subtree uses of an array into an aligned buffer",
     "The buffer is laid out in the order in which the loops read it, also after later edits, and "
     "is written back if it changed. References to different parts get a buffer each; a number "
     "picks the part with that reference in it, counting from 1.",
     "matmul.c | tile 64 64 at Sum:j | pack b at Sum:j", "P pack "},
    pack};
