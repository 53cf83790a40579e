/* How isl generates a band: its loop types, and the part of it that is isolated. */
#include "tree/options.h"
#include "transforms/execution/copies.h"
#include "transforms/terms.h"
#include "tree/tiles.h"

static bool options(Edit *edit, GError **error)
{
    g_autoptr(isl_union_set) set =
        edit_to_band(edit, error) ? words_as_isl(edit, 0, NOTATION_UNION_SET, error) : NULL;
    g_autoptr(Node) draft = set ? node_redraft(edit->place->node) : NULL;
    if (!draft || !draft_set_options(draft, edit->place->depth, set, error))
        return error_locate(error, edit->call->line, call_offset(edit->call, 0));
    /* isl would erase the loop types. They stay where the new options say nothing of a loop. */
    for (size_t k = 0; isl_union_set_n_set(set) > 0 && k < node_loop_count(draft); k++)
        if (node_loop(draft, k)->type == isl_ast_loop_default)
            node_loop(draft, k)->type = node_loop(edit->place->node, k)->type;
    return edit_seal_band(edit, g_steal_pointer(&draft));
}

const Transform transform_options = {
    {"options", "TEXT", "Set the band's AST build options, in isl's notation",
     "A loop that the options do not mention keeps its type. `options \"{ }\"` clears everything.",
     "matmul | options \"{ separate[x] }\" at Sum:i", NULL},
    options};

bool set_loop_type(Edit *edit, enum isl_ast_loop_type type, GError **error)
{
    const bool isolated = call_says(edit->call, 0, "isolated");
    bool on = true;
    if (!edit_to_band(edit, error) || !call_switch(edit->call, isolated, &on, error))
        return false;
    if (isolated && on && !edit->place->node->formula)
        return call_fail(edit->call, 0, error,
                         "this band has no isolated part; use `isolate` first");
    Node *draft = node_redraft(edit->place->node);
    Loop *loop = node_loop(draft, edit->member);
    *(isolated ? &loop->isolated_type : &loop->type) = on ? type : isl_ast_loop_default;
    loop->copies = on ? loop->copies : 0;
    return edit_seal_band(edit, draft);
}

static bool separate(Edit *edit, GError **error)
{
    return set_loop_type(edit, isl_ast_loop_separate, error);
}

const Transform transform_separate = {
    {"separate", "[isolated] [off]", "Split the loop into pieces, so that its body needs no tests",
     "`isolated` sets the type for the isolated part.",
     "fusion | shift 1 at B:i | fuse at A:i | separate", NULL},
    separate};

static bool atomic(Edit *edit, GError **error)
{
    return set_loop_type(edit, isl_ast_loop_atomic, error);
}

const Transform transform_atomic = {{"atomic", "[isolated] [off]",
                                     "Generate the loop as one piece, with tests in its body", NULL,
                                     "fusion | shift 1 at B:i | fuse at A:i | atomic", NULL},
                                    atomic};

/* The values of the loops outside `inside` for which the first `count` bounded loops of each
 * statement below it run in full. */
static isl_set *full_tiles_below(const Place *inside, size_t count)
{
    isl_set *full = NULL;
    g_autoptr(GArray) strands = place_strands(inside);
    FOR_ITEMS (const Strand, strand, strands) {
        g_autoptr(isl_set) values = strand_values(strand);
        for (unsigned loop = inside->depth; values && loop < set_rank(values);) {
            if (loop < inside->depth + count && loop_reach(values, inside->depth, loop).count > 1)
                loop++;
            else
                values = isl_set_project_out(values, isl_dim_set, loop, 1);
        }
        if (values && set_rank(values) > inside->depth)
            full = full_tiles_meet(full, full_tiles(values, inside->depth));
    }
    return full;
}

static bool isolate(Edit *edit, GError **error)
{
    if (!edit_to_band(edit, error))
        return false;
    g_autoptr(Place) inside = place_child(edit->place, 0);
    const bool off = call_says(edit->call, 0, "off");
    isl_set *part = off ? NULL
                    : call_count(edit->call)
                        ? words_as_condition(edit, inside, 0, error)
                        : full_tiles_below(inside, node_loop_count(edit->place->node));
    if (!part && !off)
        return fail(
            error,
            "no tile of this band is ever full; `isolate` goes on the tile loops, after `tile`");
    Node *draft = node_redraft(edit->place->node);
    draft_set_formula(draft, formula_of_set(part));
    return edit_seal_band(edit, draft);
}

const Transform transform_isolate = {
    {"isolate", "[off|CONDITION]", "Generate the band's full tiles apart from the partial ones",
     "With a condition, isolate the loop values for which it holds.",
     "matmul | tile 8 8 at Init:i | isolate", "I isolate"},
    isolate};
