#include "codegen/gpu/arrange.h"

#include "tree/anchor.h"
#include "tree/tiles.h"

/* A mapped loop or a pack that is on its way inwards. Each links to the one before it. */
typedef struct Sinking Sinking;
struct Sinking {
    const Sinking *outer;
    const Loop *loop;
    const char *pack;
    size_t origin;
};

/* A node, from one of its loops inwards. */
typedef struct {
    const Node *node;
    size_t member, index;
} Spot;

long mapped_step(const Place *band, size_t member)
{
    const Loop *loop = node_loop(band->node, member);
    const unsigned depth = band->depth + (unsigned)member;
    g_autoptr(Place) inside = place_child(band, 0);
    g_autoptr(isl_set) values = place_range(inside);
    const Reach reach = loop_reach(values, loop->gpu == GPU_GROUP ? 0 : depth, depth);
    return loop->gpu == GPU_GROUP && reach.count == 1 ? loop->group_size : reach.stride;
}

static Node *from(TAKE Node *node, size_t index)
{
    if (node)
        node->origin = index + 1;
    return node;
}

static Spot spot_below(Spot spot, size_t position)
{
    if (spot.member + 1 < node_loop_count(spot.node))
        return (Spot){spot.node, spot.member + 1, spot.index};
    return (Spot){node_child(spot.node, position), 0, spot.index + spot.node->offsets[position]};
}

static const Loop *loop_at(Spot spot)
{
    return spot.node->kind == NODE_BAND ? node_loop(spot.node, spot.member) : NULL;
}

static bool is_sinking(const Sinking *sinking, GpuLevel level)
{
    while (sinking && !(sinking->loop && sinking->loop->gpu == level))
        sinking = sinking->outer;
    return sinking;
}

/* One band of the sinking loops of a level, over `child`. Of several loops along one axis, the
 * inner ones run in order. */
static Node *band_of(const Sinking *sinking, GpuLevel level, TAKE Node *child)
{
    if (!is_sinking(sinking, level))
        return child;
    Node *draft = node_draft(NODE_BAND);
    g_ptr_array_add(draft->children, child);
    for (; sinking; sinking = sinking->outer)
        if (sinking->loop && sinking->loop->gpu == level) {
            for (size_t k = 0; k < node_loop_count(draft); k++)
                if (node_loop(draft, k)->axis == sinking->loop->axis)
                    node_loop(draft, k)->gpu = GPU_NONE;
            const Loop loop = {.name = sinking->loop->name,
                               .value = formula_ref(sinking->loop->value),
                               .gpu = level,
                               .axis = sinking->loop->axis,
                               .group_size = sinking->loop->group_size};
            g_array_prepend_val(draft->loops, loop);
            draft->origin = sinking->origin + 1;
        }
    return node_seal(draft);
}

typedef Node *Arrange(Spot spot, const Sinking *sinking);

/* The node, or one loop of it, over what `arrange` makes of the rest. */
static Node *kept(Spot spot, const Sinking *sinking, Arrange *arrange)
{
    if (spot.node->kind == NODE_BAND)
        return from(node_slice(spot.node, spot.member, 1, arrange(spot_below(spot, 0), sinking)),
                    spot.index);
    Node *draft = node_redraft(spot.node);
    /* A trace is checked against one order. */
    draft->kind = draft->kind == NODE_SET ? NODE_SEQUENCE : draft->kind;
    for (size_t k = 0; k < draft->children->len; k++)
        draft_set_child(draft, k, arrange(spot_below(spot, k), sinking));
    return from(node_seal(draft), spot.index);
}

static Node *unchanged(Spot spot, const Sinking *sinking)
{
    if (node_is_kernel(spot.node))
        return unchanged(spot_below(spot, 0), sinking);
    if (spot.node->kind != NODE_BAND)
        return kept(spot, sinking, unchanged);
    const size_t count = node_loop_count(spot.node);
    const Spot below = spot_below((Spot){spot.node, count - 1, spot.index}, 0);
    return from(node_slice(spot.node, spot.member, count - spot.member, unchanged(below, sinking)),
                spot.index);
}

static Node *in_group(Spot spot, const Sinking *sinking)
{
    const Loop *loop = loop_at(spot);
    if (node_is_kernel(spot.node))
        return in_group(spot_below(spot, 0), sinking);
    if (loop && loop->gpu == GPU_INVOCATION)
        return in_group(spot_below(spot, 0), &(Sinking){sinking, loop, NULL, spot.index});
    if (spot.node->kind == NODE_FILTER || spot.node->features & HAS_PACK ||
        node_has_loops_of(spot.node, spot.member, GPU_INVOCATION))
        return kept(spot, sinking, in_group);
    return band_of(sinking, GPU_INVOCATION, unchanged(spot, NULL));
}

static Node *kernel_at(Spot spot, const Sinking *sinking, size_t origin)
{
    Node *node = in_group(spot, sinking);
    for (const Sinking *each = sinking; each && is_sinking(sinking, GPU_GROUP); each = each->outer)
        node = each->pack ? from(node_mark(each->pack, node), each->origin) : node;
    return from(node_mark(KERNEL_MARK, band_of(sinking, GPU_GROUP, node)), origin);
}

static Node *on_host(Spot spot, const Sinking *sinking)
{
    const Node *node = spot.node;
    const Loop *loop = loop_at(spot);
    const bool has_groups = node_has_loops_of(node, spot.member, GPU_GROUP);
    const bool has_started = is_sinking(sinking, GPU_GROUP) || is_sinking(sinking, GPU_INVOCATION);
    if (node->kind == NODE_FILTER)
        return kept(spot, sinking, on_host);
    if (!has_groups && (has_started || node_is_kernel(node) || !(node->features & HAS_KERNEL))) {
        size_t origin = spot.index;
        for (const Sinking *each = sinking; each; each = each->outer)
            origin = each->loop ? each->origin : origin;
        return kernel_at(spot, sinking, origin);
    }
    if (node_is_kernel(node))
        return on_host(spot_below(spot, 0), sinking);
    if (node_is_pack(node) || (loop && loop->gpu != GPU_NONE))
        return on_host(spot_below(spot, 0), &(Sinking){sinking, loop, node->mark, spot.index});
    if (!loop)
        return kept(spot, sinking, on_host);
    /* Otherwise isl might split the loop, and with it make several shaders of one kernel. */
    const Loop whole = {.name = loop->name, .value = loop->value, .type = isl_ast_loop_atomic};
    return from(node_band(&whole, 1, on_host(spot_below(spot, 0), sinking)), spot.index);
}

Node *arranged(const Node *tree, GError **error)
{
    if (tree->features & HAS_RENAMING)
        return fail(error, "a tree with extension or expansion nodes cannot have GPU kernels");
    g_autoptr(Node) moved = kept((Spot){tree, 0, 0}, NULL, on_host);
    g_autoptr(Place) root = moved ? place_root(moved) : NULL;
    Node *result = root ? anchors_settle(root) : NULL;
    return result ? result : fail_isl(error, tree->formula->ctx, "cannot arrange the kernels");
}
