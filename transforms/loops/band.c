/* Bands given in isl's notation. */
#include "transforms/terms.h"

static bool band(Edit *edit, GError **error)
{
    g_autoptr(GPtrArray) values = words_as_band(edit, 0, call_count(edit->call), error);
    if (!values)
        return false;
    edit_to_gap(edit);
    Node *draft = node_draft(NODE_BAND);
    FOR_EACH (Formula, value, values)
        draft_add_loop(draft, &(Loop){.value = value});
    g_ptr_array_add(draft->children, node_ref(edit->place->node));
    return edit_replace(edit, edit->place, node_seal(draft));
}

const Transform transform_band = {{"band", "TEXT", "Insert a band with this partial schedule",
                                   "It is written as a map, or as isl prints a band.",
                                   "prefix | band \"{ S[i] -> [floor(i / 4)] }\" at S:i", NULL},
                                  band};

static bool schedule(Edit *edit, GError **error)
{
    g_autoptr(GPtrArray) values =
        edit_to_band(edit, error) ? words_as_band(edit, 0, call_count(edit->call), error) : NULL;
    if (!values)
        return false;
    g_autoptr(Node) plain = node_without_flags(edit->place->node);
    Node *draft = node_redraft(plain);
    g_array_set_size(draft->loops, 0);
    /* A loop that is still there keeps its name and kind, wherever it now stands. */
    FOR_EACH (Formula, value, values) {
        Loop loop = {0};
        g_autoptr(isl_union_pw_aff) new = formula_value(value);
        FOR_ITEMS (const Loop, old, plain->loops) {
            g_autoptr(isl_union_pw_aff) before = formula_value(old->value);
            loop = holds(isl_union_pw_aff_plain_is_equal(before, new)) ? *old : loop;
        }
        loop.value = value;
        draft_add_loop(draft, &loop);
    }
    return edit_replace(edit, edit->place, node_seal(draft));
}

const Transform transform_schedule = {
    {"schedule", "TEXT", "Replace the band's partial schedule", NULL,
     "matmul | schedule \"{ Init[i, j] -> [j, i + j] }\" at Init:i", NULL},
    schedule};
