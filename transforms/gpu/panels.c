/* `gpu panels`: a factorization or solve in blocked form. Each element gets its updates in the
 * order of a pivot, which is tiled on the host. Within a tile of pivots, the elements whose
 * subscripts lie in it form panels, and a group takes each through the pivots in shared memory.
 * What is left depends only on finished panels, so it is a product. */
#include "transforms/gpu/gpu.h"
#include "transforms/gpu/graph.h"
#include "transforms/gpu/technique.h"
#include "transforms/nest.h"
#include "tree/names.h"

enum { MOST_RANK = 2, PANEL_INVOCATIONS = 256 };

typedef struct {
    const Graph *graph;
    Vertices all;
    long size;
    unsigned rank;
    Formula *subscripts[MOST_RANK]; /* Of the element that each statement writes. */
    unsigned pivoted;               /* Bit k: some dependence moves in subscript k. */
    const Formula *pivot;
} Blocker;

static void blocker_clear(Blocker *blocker)
{
    for (unsigned k = 0; k < MOST_RANK; k++)
        formula_unref(blocker->subscripts[k]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Blocker, blocker_clear)

static bool moves_in(const Graph *graph, const Formula *value)
{
    for (unsigned from = 0; from < graph->count; from++)
        for (unsigned to = 0; to < graph->count; to++) {
            if (!graph->edges[from][to])
                continue;
            g_autoptr(isl_map) source = isl_map_from_pw_aff(
                copy(formula_piece(value, graph->statements[from]->tuple)->value));
            g_autoptr(isl_map) sink = isl_map_from_pw_aff(
                copy(formula_piece(value, graph->statements[to]->tuple)->value));
            if (!map_is_empty(
                    isl_map_subtract(copy(graph->edges[from][to]), same_image(source, sink))))
                return true;
        }
    return false;
}

static bool find_subscripts(Blocker *blocker)
{
    const Graph *graph = blocker->graph;
    for (unsigned k = 0; k < graph->count; k++) {
        const Access *write = owned_element(graph->statements[k]);
        if (!write || !write->index || write->array->is_local || write->array->rank == 0 ||
            write->array->rank > MOST_RANK || (k > 0 && write->array->rank != blocker->rank))
            return false;
        blocker->rank = write->array->rank;
        blocker->all |= vertex(k);
    }
    for (unsigned position = 0; position < blocker->rank; position++) {
        isl_union_pw_aff *value = no_value(graph->place->ctx);
        for (unsigned k = 0; k < graph->count; k++)
            value = isl_union_pw_aff_add_pw_aff(
                value, affine_subscript(owned_element(graph->statements[k]), position));
        if (!(blocker->subscripts[position] = formula_of_value(value)))
            return false;
        blocker->pivoted |= (unsigned)moves_in(graph, blocker->subscripts[position]) << position;
    }
    return blocker->pivoted;
}

/* Pivots that run downwards still have their tiles at multiples of the size. */
static Formula *pivot_tiles(const Blocker *blocker, bool is_reversed)
{
    return value_rounded(blocker->pivot, blocker->size, is_reversed ? 1 : 0);
}

/* The instances with just the subscripts of `inside` in the tile of their pivot. */
static isl_union_set *part_of(const Blocker *blocker, unsigned inside, bool is_reversed)
{
    isl_union_set *part = place_all_instances(blocker->graph->place);
    isl_union_pw_aff *pivot = formula_value(blocker->pivot);
    g_autoptr(Formula) upwards =
        formula_of_value(is_reversed ? isl_union_pw_aff_neg(pivot) : pivot);
    g_autoptr(Formula) tile = value_rounded(upwards, blocker->size, 0);
    for (unsigned k = 0; k < blocker->rank; k++) {
        if (!(blocker->pivoted >> k & 1))
            continue;
        isl_union_set *within = no_instances(tile->ctx);
        FOR_ITEMS (const Piece, piece, tile->pieces) {
            isl_pw_aff *offset =
                isl_pw_aff_sub(copy(formula_piece(blocker->subscripts[k], piece->statement)->value),
                               copy(piece->value));
            isl_pw_aff *size = constant_on(isl_pw_aff_get_domain_space(offset), blocker->size);
            isl_set *from_start = isl_pw_aff_nonneg_set(copy(offset));
            within = isl_union_set_add_set(
                within, isl_set_intersect(from_start, isl_pw_aff_lt_set(offset, size)));
        }
        part = (inside >> k & 1 ? isl_union_set_intersect : isl_union_set_subtract)(part, within);
    }
    return part;
}

static Place *inside_of(const Place *place, TAKE Node *node)
{
    g_autoptr(Place) replaced = place_replace(place, node);
    return replaced ? place_descend(replaced, replaced->index + replaced->node->size - 1) : NULL;
}

/* How many invocations a panel's group has along a subscript. */
static unsigned group_size_of(const Blocker *blocker, unsigned position)
{
    const long columns = MIN(blocker->size, PANEL_INVOCATIONS);
    return (unsigned)(position + 1 == blocker->rank
                          ? columns
                          : CLAMP(PANEL_INVOCATIONS / columns, 1, blocker->size));
}

static bool sets_column(const Blocker *blocker, const Graph *graph, unsigned position)
{
    const Tuple *tuple = graph->statements[position]->tuple;
    g_autoptr(isl_map) columns = isl_map_apply_domain(
        isl_map_from_pw_aff(
            copy(formula_piece(blocker->subscripts[blocker->rank - 1], tuple)->value)),
        copy(place_values(graph->place, tuple)));
    return holds(isl_map_is_single_valued(columns));
}

/* At each pivot the statements take turns, and each runs on all invocations. */
static Node *pivot_steps(const Blocker *blocker, const Place *place, bool has_groups)
{
    const Loop pivots = {.value = (Formula *)blocker->pivot};
    g_autoptr(Place) inside = inside_of(place, node_band(&pivots, 1, node_leaf()));
    g_autoptr(Graph) graph = inside ? graph_new(blocker->graph->program, inside) : NULL;
    if (!graph)
        return NULL;
    Loop points[MOST_RANK] = {0};
    for (unsigned k = 0; k < blocker->rank; k++)
        points[k] = (Loop){.value = blocker->subscripts[k],
                           .gpu = GPU_INVOCATION,
                           .axis = blocker->rank - 1 - k,
                           .group_size = group_size_of(blocker, k)};
    /* One warp takes a whole column, and not one invocation of each. */
    Loop column = points[blocker->rank - 1];
    column.value = blocker->subscripts[0];
    g_autoptr(GArray) components = graph_components(graph, false);
    GPtrArray *filters = list_of(node_unref);
    FOR_ITEMS (const Vertices, component, components)
        FOR_VERTICES (k, *component) {
            const bool turns = !has_groups && sets_column(blocker, graph, k);
            g_ptr_array_add(filters,
                            graph_filter(graph, vertex(k),
                                         node_band(turns ? &column : points,
                                                   turns ? 1 : blocker->rank, node_leaf())));
        }
    return node_band(&pivots, 1, node_list(NODE_SEQUENCE, filters));
}

static Node *with_packs(const Place *place, TAKE Node *node, const Program *program)
{
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    FOR_EACH (const Tuple, tuple, place_statements(place))
        FOR_ITEMS (const Access, access, program_statement(program, tuple)->accesses) {
            const Array *array = access->array;
            if (!program->environment || array->is_local || array->rank == 0 || !access->index ||
                !type_is_number(array->element) || !g_hash_table_add(seen, (gpointer)array))
                continue;
            g_autofree char *mark = g_strconcat(PACK_MARK, array->name, NULL);
            node = node_mark(mark, node);
        }
    return node;
}

static Node *panel_kernel(const Blocker *blocker, const Place *place, unsigned inside)
{
    g_autoptr(GArray) groups = loops_new();
    for (unsigned k = 0; k < blocker->rank; k++) {
        if (inside >> k & 1)
            continue;
        const unsigned size = group_size_of(blocker, k);
        const Loop group = {.name = name_derived(blocker->graph->program, "panel", ""),
                            .value = value_rounded(blocker->subscripts[k], size, 0),
                            .gpu = GPU_GROUP,
                            .axis = blocker->rank - 1 - k,
                            .group_size = size};
        g_array_append_val(groups, group);
    }
    const Loop *loops = groups->len ? &g_array_index(groups, Loop, 0) : NULL;
    g_autoptr(Place) below = inside_of(place, node_band(loops, groups->len, node_leaf()));
    return below
               ? node_mark(KERNEL_MARK,
                           node_band(loops, groups->len,
                                     with_packs(place, pivot_steps(blocker, below, groups->len > 0),
                                                blocker->graph->program)))
               : NULL;
}

static Node *part_at(const Blocker *blocker, const Place *place, unsigned inside, bool is_reversed)
{
    g_autoptr(isl_union_set) instances = part_of(blocker, inside, is_reversed);
    if (holds(isl_union_set_is_empty(instances)))
        return NULL;
    g_autoptr(Node) filter =
        node_over(NODE_FILTER, filter_for(place, copy(instances)), node_leaf());
    g_autoptr(Place) below = filter ? inside_of(place, node_ref(filter)) : NULL;
    if (!below || inside)
        return below ? node_with_child(filter, 0, panel_kernel(blocker, below, inside)) : NULL;
    g_autoptr(Place) whole = place_replace(below, node_ref(blocker->graph->place->node));
    return node_with_child(filter, 0, gpu_by_owners(blocker->graph->program, whole));
}

/* The diagonal block, the panels and the rest; or in the opposite order. */
static Node *blocked(const Blocker *blocker, bool is_reversed, bool rest_first)
{
    g_autoptr(Formula) tiles = pivot_tiles(blocker, is_reversed);
    const Loop host = {.name = name_derived(blocker->graph->program, "pivots", ""), .value = tiles};
    g_autoptr(Place) inside = inside_of(blocker->graph->place, node_band(&host, 1, node_leaf()));
    GPtrArray *parts = list_of(node_unref);
    for (unsigned subscripts = 0; inside && subscripts <= blocker->pivoted; subscripts++) {
        Node *part = subscripts & ~blocker->pivoted
                         ? NULL
                         : part_at(blocker, inside, subscripts, is_reversed);
        if (part)
            g_ptr_array_insert(parts, rest_first ? -1 : 0, part);
    }
    if (parts->len < 4)
        return node_band(&host, 1, node_list(NODE_SEQUENCE, parts));
    /* The two panels do not depend on each other, and share a launch. */
    GPtrArray *panels = list_of(node_unref);
    g_ptr_array_add(panels, g_ptr_array_steal_index(parts, 1));
    g_ptr_array_add(panels, g_ptr_array_steal_index(parts, 1));
    isl_union_set *both =
        isl_union_set_union(formula_instances(((Node *)panels->pdata[0])->formula),
                            formula_instances(((Node *)panels->pdata[1])->formula));
    g_ptr_array_insert(parts, 1,
                       node_over(NODE_FILTER, formula_of_instances(both),
                                 technique_mark((Technique){TECHNIQUE_FUSE, {0}},
                                                node_list(NODE_SEQUENCE, panels))));
    return node_band(&host, 1, node_list(NODE_SEQUENCE, parts));
}

/* A pivot is an iterator that the element does not depend on, wherever a statement has such, and
 * that picks other elements of the same array. */
static bool sums_over(const Graph *graph, const Direction *direction)
{
    bool sums = false;
    for (unsigned k = 0; k < graph->count; k++) {
        const GPtrArray *index = owned_element(graph->statements[k])->index;
        for (unsigned iterator = graph->place->depth; iterator < set_rank(graph->instances[k]);
             iterator++) {
            bool is_free = true;
            FOR_EACH (const Expr, subscript, index)
                is_free &= !expr_mentions(subscript, EXPR_ITERATOR, iterator);
            if (is_free && direction->iterators[k] != iterator)
                return false;
            FOR_ITEMS (const Access, access, graph->statements[k]->accesses)
                for (guint position = 0; is_free && access->index && position < access->index->len;
                     position++)
                    sums |= access->array == owned_element(graph->statements[k])->array &&
                            expr_mentions(access->index->pdata[position], EXPR_ITERATOR, iterator);
        }
    }
    return sums;
}

static Node *blocked_along(Blocker *blocker, const Direction *direction)
{
    const Place *place = blocker->graph->place;
    g_autoptr(Formula) pivot = direction_loop(blocker->graph, blocker->all, direction).value;
    blocker->pivot = pivot;
    for (int rest_first = 0; pivot && rest_first < 2; rest_first++) {
        g_autoptr(Place) result =
            place_replace(place, blocked(blocker, direction->is_reversed, rest_first));
        if (!result)
            continue;
        g_auto(Verdict) verdict =
            verdict_of(blocker->graph->program, place_tree(place), place_tree(result));
        if (verdict.kind == VERDICT_LEGAL)
            return node_ref(result->node);
    }
    return NULL;
}

bool gpu_panels(Edit *edit, GError **error)
{
    g_auto(Blocker) blocker = {0};
    if (!call_number(edit->call, 1, "a panel's width", 2, 128, &blocker.size, error) ||
        !gpu_start_reordering(edit, error))
        return false;
    g_autoptr(Graph) graph = graph_new(edit_program(edit), edit->place);
    blocker.graph = graph;
    if (!graph || !find_subscripts(&blocker))
        return fail(error,
                    "panels need statements that each set one element of a vector, or each one "
                    "of a matrix, from others of its elements");
    for (DirectionKind kind = DIRECTION_FORWARD; kind <= DIRECTION_BACKWARD; kind++) {
        g_autoptr(GArray) directions = graph_directions(graph, blocker.all, kind);
        FOR_ITEMS (const Direction, direction, directions) {
            Node *result = sums_over(graph, direction) ? blocked_along(&blocker, direction) : NULL;
            if (result)
                return gpu_finish_reordering(edit, result);
        }
    }
    return fail(error, "no loop here is a pivot whose tiles the dependences allow; `gpu owners` "
                       "separates a factorization from the statements around it");
}
