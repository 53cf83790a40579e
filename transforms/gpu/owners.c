/* `gpu owners`: statements are distributed as far as their dependences allow, and each part gets
 * its parallel loops outermost. Parts that work on the same elements are joined again there. */
#include "transforms/gpu/gpu.h"
#include "transforms/gpu/graph.h"
#include "tree/names.h"

enum { MOST_OWNED = AXES + 2 };

typedef struct {
    Vertices vertices;
    Direction directions[MOST_OWNED];
    unsigned count;
} Owned;

/* The last subscript of the first statement's element that the direction moves. */
static int subscript_moved(const Graph *graph, Vertices vertices, const Direction *direction)
{
    const unsigned first = (unsigned)__builtin_ctzll(vertices);
    const Access *write = owned_element(graph->statements[first]);
    for (int k = write && write->index ? (int)write->index->len : 0; k-- > 0;)
        if (expr_mentions(write->index->pdata[k], EXPR_ITERATOR, direction->iterators[first]))
            return k;
    return (int)direction->iterators[first];
}

/* From a statement's instances to the values of the loops outside, and of the parallel ones. */
static isl_map *points_of(const Graph *graph, const Owned *owned, unsigned position)
{
    g_autoptr(isl_map) iterators = isl_set_identity(copy(graph->instances[position]));
    isl_map *points = copy(place_values(graph->place, graph->statements[position]->tuple));
    for (unsigned k = 0; k < owned->count; k++)
        points = isl_map_flat_range_product(
            points, keep_outputs(copy(iterators), owned->directions[k].iterators[position], 1));
    return points;
}

/* Whether an iterator has several values at a point. */
static bool is_free(const Graph *graph, const Owned *owned, unsigned position, unsigned iterator)
{
    g_autoptr(isl_map) values =
        keep_outputs(isl_map_reverse(points_of(graph, owned, position)), iterator, 1);
    return fails(isl_map_is_single_valued(values));
}

/* Parallel directions: those of the last three subscripts in their order, and then the others. */
static Owned owned_of(const Graph *graph, Vertices vertices)
{
    g_autoptr(GArray) all = graph_directions(graph, vertices, DIRECTION_PARALLEL);
    Owned owned = {.vertices = vertices};
    while (owned.count < MOST_OWNED) {
        const Direction *best = NULL;
        FOR_ITEMS (const Direction, direction, all) {
            bool is_new = true;
            FOR_VERTICES (k, vertices)
                is_new = is_new && is_free(graph, &owned, k, direction->iterators[k]);
            if (is_new && (!best || subscript_moved(graph, vertices, direction) >
                                        subscript_moved(graph, vertices, best)))
                best = direction;
        }
        if (!best)
            break;
        const unsigned position = owned.count < AXES ? 0 : AXES;
        memmove(owned.directions + position + 1, owned.directions + position,
                (owned.count++ - position) * sizeof *best);
        owned.directions[position] = *best;
    }
    return owned;
}

/* From a point to the element that a statement writes there. */
static isl_map *element_at_point(const Graph *graph, const Owned *owned, unsigned position)
{
    return isl_map_apply_domain(copy(owned_element(graph->statements[position])->relation),
                                points_of(graph, owned, position));
}

static bool touches(const Statement *statement, const Array *array)
{
    FOR_ITEMS (const Access, access, statement->accesses)
        if (access->array == array)
            return true;
    return false;
}

/* Nests of one parallel loop are too narrow for a device anyway. Wider ones gain if the second goes
 * on with the first's elements. */
static bool gains_by_joining(const Graph *graph, const Owned *joined, Vertices second)
{
    bool continues = joined->count == 1;
    FOR_VERTICES (earlier, joined->vertices & ~second)
        FOR_VERTICES (later, second) {
            const Access *first = owned_element(graph->statements[earlier]);
            const Access *next = owned_element(graph->statements[later]);
            continues |= first && touches(graph->statements[later], first->array);
            if (joined->count == 1 || !first || !next || first->array != next->array)
                continue;
            g_autoptr(isl_map) both = isl_map_union(element_at_point(graph, joined, earlier),
                                                    element_at_point(graph, joined, later));
            if (!holds(isl_map_is_single_valued(both)))
                return false;
        }
    return continues;
}

static bool is_one_loop(const Node *node)
{
    return node && node_loop_count(node) == 1 && node_child(node, 0)->kind == NODE_LEAF;
}

/* The components, each as soon as those before it allow. Independent loops run as one, so that an
 * invocation has several chains of operations at once. */
static Node *inner_parts(const Graph *graph, const Place *inside, const GArray *components,
                         Vertices left)
{
    GPtrArray *filters = list_of(node_unref);
    while (left) {
        Vertices ready = 0;
        Vertices looping = 0;
        Loop loop = {0};
        isl_union_pw_aff *value = no_value(inside->ctx);
        GPtrArray *bodies = list_of(node_unref);
        FOR_ITEMS (const Vertices, component, components) {
            if (!(*component & left) || graph_leads(graph, left & ~*component, *component))
                continue;
            ready |= *component;
            g_autoptr(Node) part = graph_part(graph, inside, *component);
            if (!is_one_loop(part)) {
                g_ptr_array_add(filters, graph_filter(graph, *component, g_steal_pointer(&part)));
                continue;
            }
            looping |= *component;
            loop.name = loop.name ? loop.name : node_loop(part, 0)->name;
            FOR_VERTICES (k, *component)
                value = isl_union_pw_aff_add_pw_aff(
                    value,
                    copy(formula_piece(node_loop(part, 0)->value, graph->statements[k]->tuple)
                             ->value));
            g_ptr_array_add(bodies, graph_filter(graph, *component, node_leaf()));
        }
        g_autoptr(Formula) formula = formula_of_value(value);
        loop.value = formula;
        if (looping)
            g_ptr_array_add(
                filters,
                graph_filter(graph, looping, node_band(&loop, 1, filters_in_sequence(bodies))));
        else
            g_ptr_array_unref(bodies);
        left &= ~ready;
    }
    return filters_in_sequence(filters);
}

static Node *parallel_part(const Graph *graph, const GArray *components, const Owned *owned)
{
    g_autoptr(GArray) loops = loops_new();
    for (unsigned k = 0; k < owned->count; k++) {
        const Loop loop = direction_loop(graph, owned->vertices, &owned->directions[k]);
        g_array_append_val(loops, loop);
    }
    g_autoptr(Node) band = node_band(&g_array_index(loops, Loop, 0), loops->len, node_leaf());
    g_autoptr(Place) filter =
        place_replace(graph->place, graph_filter(graph, owned->vertices, node_ref(band)));
    g_autoptr(Place) inside = filter ? place_descend(filter, filter->index + 2) : NULL;
    return inside
               ? node_with_child(band, 0, inner_parts(graph, inside, components, owned->vertices))
               : NULL;
}

/* Its first loop stays on the host. */
static Node *serial_part(const Graph *graph, Vertices vertices)
{
    g_autoptr(Node) part = graph_part(graph, graph->place, vertices);
    if (!part || part->kind != NODE_BAND)
        return g_steal_pointer(&part);
    g_autoptr(Node) band = node_slice(
        part, 0, 1, node_slice(part, 1, node_loop_count(part) - 1, node_ref(node_child(part, 0))));
    g_autoptr(Place) filter =
        place_replace(graph->place, graph_filter(graph, vertices, node_ref(band)));
    g_autoptr(Place) inside = filter ? place_descend(filter, filter->index + 2) : NULL;
    return inside ? node_with_child(band, 0, gpu_by_owners(graph->program, inside)) : NULL;
}

/* Whether the part has no parallel loop, and none inside another. */
static bool is_short_and_serial(const Graph *graph, const Owned *owned)
{
    bool fits = owned->count == 0;
    FOR_VERTICES (k, owned->vertices) {
        unsigned loops = 0;
        for (unsigned iterator = 0; fits && iterator < set_rank(graph->instances[k]); iterator++)
            loops += is_free(graph, owned, k, iterator);
        fits &= loops <= 1;
    }
    return fits;
}

Node *gpu_by_owners(const Program *program, const Place *place)
{
    g_autoptr(Graph) graph = graph_new(program, place);
    if (!graph || graph->count == 0)
        return node_ref(place->node);
    g_autoptr(GArray) components = graph_components(graph, true);
    g_autoptr(GArray) parts = array_of(sizeof(Owned), NULL);
    FOR_ITEMS (const Vertices, component, components) {
        const Owned own = owned_of(graph, *component);
        Owned *last = parts->len ? &g_array_index(parts, Owned, parts->len - 1) : NULL;
        const Owned joined = last && own.count > 0 && last->count == own.count
                                 ? owned_of(graph, last->vertices | *component)
                                 : (Owned){0};
        if (joined.count > 0 && joined.count == own.count &&
            gains_by_joining(graph, &joined, *component))
            *last = joined;
        else if (last && is_short_and_serial(graph, last) && is_short_and_serial(graph, &own))
            last->vertices |= *component;
        else
            g_array_append_val(parts, own);
    }
    GPtrArray *filters = list_of(node_unref);
    FOR_ITEMS (const Owned, part, parts)
        g_ptr_array_add(filters, graph_filter(graph, part->vertices,
                                              part->count ? parallel_part(graph, components, part)
                                                          : serial_part(graph, part->vertices)));
    return filters_in_sequence(filters);
}

bool gpu_start_reordering(Edit *edit, GError **error)
{
    edit_to_gap(edit);
    if (place_is_in_kernel(edit->place) ||
        edit->place->node->features & (HAS_KERNEL | HAS_PACK | HAS_ANCHOR | HAS_RENAMING))
        return fail(error,
                    "this reorders plain loops, without kernels, packs, guards or extensions");
    return edit->program->has_accesses ? gpu_expand_scalars(edit)
                                       : fail(error, "this needs to know the accesses") != NULL;
}

bool gpu_finish_reordering(Edit *edit, TAKE Node *subtree)
{
    return edit_replace(edit, edit->place, subtree) &&
           edit_replace(edit, edit->place, names_settle(edit->place, edit_program(edit)));
}

bool gpu_owners(Edit *edit, GError **error)
{
    return gpu_start_reordering(edit, error) && gpu_privatize(edit) &&
           gpu_finish_reordering(edit, gpu_by_owners(edit_program(edit), edit->place));
}
