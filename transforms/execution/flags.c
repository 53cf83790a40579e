/* A band's flags. They are only claims, so they are checked where the dependences are known. */
#include "transforms/edit.h"

static void check_claim(Edit *edit, size_t member, Fault fault)
{
    if (program_has_dependences(edit->program))
        edit->objection =
            witness_smaller(edit->objection, loop_counterexample(edit_program(edit), edit->place,
                                                                 (unsigned)member, fault));
}

static bool permutable(Edit *edit, GError **error)
{
    bool on = true;
    if (!edit_to_band(edit, error) || !call_switch(edit->call, 0, &on, error))
        return false;
    for (size_t k = 0; on && k < node_loop_count(edit->place->node); k++)
        check_claim(edit, k, FAULT_BACKWARDS);
    Node *draft = node_redraft(edit->place->node);
    draft->permutable = on;
    return edit_seal_band(edit, draft);
}

const Transform transform_permutable = {{"permutable", "[on|off]",
                                         "Flag the band's loops as free to be reordered and tiled",
                                         NULL, "matmul | permutable at Sum:i", NULL},
                                        permutable};

static bool coincident(Edit *edit, GError **error)
{
    if (!edit_to_band(edit, error))
        return false;
    const size_t left = node_loop_count(edit->place->node) - edit->member;
    if (call_count(edit->call) > left)
        return call_fail(edit->call, left, error, "the band has only %zu loops from the cursor on",
                         left);
    g_autoptr(Node) draft = node_redraft(edit->place->node);
    for (size_t k = 0; k < MAX(call_count(edit->call), 1); k++) {
        if (!call_switch(edit->call, k, &node_loop(draft, edit->member + k)->coincident, error))
            return false;
        if (node_loop(draft, edit->member + k)->coincident)
            check_claim(edit, edit->member + k, FAULT_RACE);
    }
    return edit_seal_band(edit, g_steal_pointer(&draft));
}

const Transform transform_coincident = {
    {"coincident", "[on|off...]", "Flag loops, from the cursor on, as crossed by no dependence",
     NULL, "matmul | coincident on on at Sum:i", NULL},
    coincident};
