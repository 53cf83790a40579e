#include "base/limits.h"
#include "transforms/nest.h"
#include "tree/names.h"

/* If a tile loop outside has the name already, it moves on: `itt` goes around `it`. */
static const char *claim_name(Edit *edit, const char *stem)
{
    const char *name = name_derived(edit->program, stem, "t");
    for (unsigned depth = 0; depth < edit->place->depth; depth++) {
        if (place_loop_at(edit->place, depth)->name != name)
            continue;
        const char *longer = claim_name(edit, name);
        const Place *band = place_band_at(edit->place, depth);
        Node *draft = node_redraft(band->node);
        node_loop(draft, depth - band->depth)->name = longer;
        edit_restyle(edit, band, node_seal(draft));
    }
    return name;
}

static bool tile(Edit *edit, GError **error)
{
    const size_t count = call_count(edit->call);
    g_autofree long *sizes = g_new(long, count);
    for (size_t k = 0; k < count; k++)
        if (!call_number(edit->call, k, "a tile size", 1, MOST_FACTOR, &sizes[k], error))
            return false;
    g_auto(Nest) nest = {0};
    if (!nest_open(edit, count, &nest, error))
        return false;
    edit_split(edit);
    Node *tiles = node_draft(NODE_BAND);
    const size_t own = node_loop_count(edit->place->node);
    tiles->permutable = edit->place->node->permutable && count <= own;
    for (size_t k = 0; k < count; k++) {
        const Loop *point = nest_loop(&nest, nest.cursor + k);
        const Loop loop = {.name = claim_name(edit, point->name),
                           .value = value_rounded(point->value, sizes[k], 0),
                           .coincident = point->coincident && k < own};
        g_array_append_val(tiles->loops, loop);
    }
    g_ptr_array_add(tiles->children, node_ref(edit->place->node));
    return edit_replace(edit, edit->place, node_seal(tiles));
}

const Transform transform_tile = {
    {"tile", "SIZE...", "Tile as many loops as there are sizes",
     "A tile loop steps by its size, and the loops inside keep their values. Tile a tile loop, or "
     "the loop inside it, for a second level.",
     "matmul | tile 32 32 at Init:i", "t tile 32"},
    tile};
