/* `gpu panels`: a factorization or solve in blocked form. Each element gets its updates in the
 * order of a pivot, which is tiled on the host. Within a tile of pivots, the elements whose
 * subscripts lie in it form panels, which go through the pivots one by one under a mark. What is
 * left depends only on finished panels, so it is a product. */
#include "transforms/gpu/gpu.h"
#include "transforms/gpu/graph.h"
#include "transforms/gpu/technique.h"
#include "transforms/nest.h"
#include "tree/analysis/homes.h"
#include "tree/names.h"

enum { MOST_RANK = 2 };

typedef struct {
    const Graph *graph;
    Vertices all;
    long size;
    unsigned rank;
    Formula *subscripts[MOST_RANK]; /* Of the element that each statement writes. */
    unsigned pivoted;               /* Bit k: some dependence moves in subscript k. */
    const Formula *pivot;
    bool is_reversed;
    bool rest_first; /* A pivot's row and column are used before they are finished. */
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

/* From instances to a subscript, less their pivot rounded down to a multiple of `size`. */
static isl_union_map *offsets_of(const Blocker *blocker, unsigned subscript, long size)
{
    isl_union_pw_aff *pivot = formula_value(blocker->pivot);
    g_autoptr(Formula) upwards =
        formula_of_value(blocker->is_reversed ? isl_union_pw_aff_neg(pivot) : pivot);
    g_autoptr(Formula) tile = value_rounded(upwards, size, 0);
    return isl_union_map_from_union_pw_aff(
        isl_union_pw_aff_sub(formula_value(blocker->subscripts[subscript]), formula_value(tile)));
}

/* Of some instances, those with just the subscripts of `inside` in their pivot's tile of `size`. */
static isl_union_set *part_of(const Blocker *blocker, TAKE isl_union_set *instances,
                              unsigned inside, long size)
{
    g_autofree char *text = g_strdup_printf("{ [x] : 0 <= x < %ld }", size);
    for (unsigned k = 0; k < blocker->rank; k++) {
        if (!(blocker->pivoted >> k & 1))
            continue;
        isl_union_set *within = isl_union_map_domain(isl_union_map_intersect_range(
            offsets_of(blocker, k, size), isl_union_set_read_from_str(blocker->pivot->ctx, text)));
        instances =
            (inside >> k & 1 ? isl_union_set_intersect : isl_union_set_subtract)(instances, within);
    }
    return instances;
}

static Place *inside_of(const Place *place, TAKE Node *node)
{
    g_autoptr(Place) replaced = place_replace(place, node);
    return replaced ? place_descend(replaced, replaced->index + replaced->node->size - 1) : NULL;
}

/* The loops over the subscripts that a step does not fix. */
static Node *points_of(const Blocker *blocker, unsigned fixed)
{
    Loop loops[MOST_RANK] = {0};
    size_t count = 0;
    for (unsigned k = 0; k < blocker->rank; k++)
        if (!(fixed >> k & 1))
            loops[count++].value = blocker->subscripts[k];
    return node_band(loops, count, node_leaf());
}

/* At each pivot the statements take turns: on the diagonal, in its row and column, and elsewhere.
 */
static Node *pivot_steps(const Blocker *blocker, const Place *place)
{
    const Loop pivots = {.value = (Formula *)blocker->pivot};
    g_autoptr(Place) inside = inside_of(place, node_band(&pivots, 1, node_leaf()));
    GPtrArray *filters = list_of(node_unref);
    for (unsigned turn = 0; inside && turn <= blocker->pivoted; turn++) {
        const unsigned fixed = blocker->rest_first ? turn : blocker->pivoted - turn;
        for (unsigned k = 0; !(fixed & ~blocker->pivoted) && k < blocker->graph->count; k++) {
            const Tuple *tuple = blocker->graph->statements[k]->tuple;
            isl_set *all = place_instances(inside, tuple);
            g_autoptr(isl_union_set) part =
                all ? part_of(blocker, isl_union_set_from_set(copy(all)), fixed, 1) : NULL;
            if (part && !holds(isl_union_set_is_empty(part)))
                g_ptr_array_add(filters, node_over(NODE_FILTER, filter_for(inside, copy(part)),
                                                   points_of(blocker, fixed)));
        }
    }
    g_autoptr(Place) steps =
        place_replace(place, node_band(&pivots, 1, node_list(NODE_SEQUENCE, filters)));
    return steps ? without_fixed_loops(steps) : NULL;
}

static Node *part_at(const Blocker *blocker, const Place *place, isl_union_set *instances,
                     bool is_rest)
{
    g_autoptr(Node) filter =
        node_over(NODE_FILTER, filter_for(place, copy(instances)), node_leaf());
    g_autoptr(Place) below = filter ? inside_of(place, node_ref(filter)) : NULL;
    if (!below || !is_rest)
        return below
                   ? node_with_child(filter, 0,
                                     technique_mark((Technique){TECHNIQUE_PANELS, {blocker->size}},
                                                    pivot_steps(blocker, below)))
                   : NULL;
    g_autoptr(Place) whole = place_replace(below, node_ref(blocker->graph->place->node));
    return node_with_child(filter, 0, gpu_by_owners(blocker->graph->program, whole));
}

/* The rest of a vector is as narrow as a panel, and counts as one. */
static Node *blocked(const Blocker *blocker)
{
    /* Pivots that run downwards still have their tiles at multiples of the size. */
    g_autoptr(Formula) tiles = value_rounded(blocker->pivot, blocker->size, blocker->is_reversed);
    const Loop host = {.name = name_derived(blocker->graph->program, "pivots", ""), .value = tiles};
    g_autoptr(Place) inside = inside_of(blocker->graph->place, node_band(&host, 1, node_leaf()));
    if (!inside)
        return NULL;
    g_autoptr(isl_union_set) rest =
        blocker->rank == 1 ? no_instances(inside->ctx)
                           : part_of(blocker, place_all_instances(inside), 0, blocker->size);
    g_autoptr(isl_union_set) near =
        isl_union_set_coalesce(isl_union_set_subtract(place_all_instances(inside), copy(rest)));
    GPtrArray *parts = list_of(node_unref);
    g_ptr_array_add(parts, part_at(blocker, inside, near, false));
    if (!holds(isl_union_set_is_empty(rest)))
        g_ptr_array_insert(parts, !blocker->rest_first, part_at(blocker, inside, rest, true));
    return node_band(&host, 1, filters_in_sequence(parts));
}

static bool is_written(const Graph *graph, const Array *array)
{
    for (unsigned k = 0; k < graph->count; k++)
        if (owned_element(graph->statements[k])->array == array)
            return true;
    return false;
}

/* A pivot is an iterator that the element does not depend on, wherever a statement has such, and
 * that picks other elements of the arrays that are written. */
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
                    sums |= is_written(graph, access->array) &&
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
    blocker->is_reversed = direction->is_reversed;
    for (int rest_first = 0; pivot && rest_first < 2; rest_first++) {
        blocker->rest_first = rest_first;
        g_autoptr(Place) result = place_replace(place, blocked(blocker));
        if (!result)
            continue;
        g_auto(Verdict) verdict =
            verdict_of(blocker->graph->program, place_tree(place), place_tree(result));
        if (verdict.kind == VERDICT_LEGAL)
            return node_ref(result->node);
    }
    return NULL;
}

static Node *in_panels(const Program *program, const Place *place, long size)
{
    g_autoptr(Graph) graph = graph_new(program, place);
    g_auto(Blocker) blocker = {.graph = graph, .size = size};
    if (!graph || !find_subscripts(&blocker))
        return NULL;
    for (DirectionKind kind = DIRECTION_FORWARD; kind <= DIRECTION_BACKWARD; kind++) {
        g_autoptr(GArray) directions = graph_directions(graph, blocker.all, kind);
        FOR_ITEMS (const Direction, direction, directions) {
            Node *result = sums_over(graph, direction) ? blocked_along(&blocker, direction) : NULL;
            if (result)
                return result;
        }
    }
    return NULL;
}

/* Each cycle of dependences runs by itself, in panels if it can. NULL if none can. */
static Node *distributed(const Program *program, const Place *place, long size)
{
    g_autoptr(Graph) graph = graph_new(program, place);
    g_autoptr(GArray) components = graph ? graph_components(graph, false) : NULL;
    if (!graph || graph->count == 0)
        return NULL;
    GPtrArray *filters = list_of(node_unref);
    FOR_ITEMS (const Vertices, component, components)
        g_ptr_array_add(filters,
                        graph_filter(graph, *component, graph_part(graph, place, *component)));
    g_autoptr(Place) result = place_replace(place, filters_in_sequence(filters));
    bool has_panels = false;
    for (guint k = components->len; result && k-- > 0;) {
        g_autoptr(Place) part = place_descend(
            result, place->index + (components->len > 1 ? result->node->offsets[k] + 1 : 0));
        Node *panels = in_panels(program, part, size);
        has_panels |= panels != NULL;
        g_autoptr(Place) done = place_replace(part, panels ? panels : gpu_by_owners(program, part));
        place_move(&result, done ? place_at(place_tree(done), place->index) : NULL);
    }
    return result && has_panels ? node_ref(result->node) : NULL;
}

/* A sum in a scalar counts as one in the element that it goes to. */
static const Program *with_sums_in_arrays(const Edit *edit)
{
    const char *locals = NULL;
    FOR_EACH (const Tuple, tuple, place_statements(edit->place))
        FOR_ITEMS (const Access, access, program_statement(edit_program(edit), tuple)->accesses)
            locals = access->array->is_local ? names_with(locals, access->array->name) : locals;
    return program_with_homes(edit_program(edit), locals);
}

static bool note_steps(const Place *place, void *found)
{
    if (technique_at(place->node) == TECHNIQUE_PANELS)
        g_array_prepend_val(found, place->index);
    return true;
}

bool gpu_panels(Edit *edit, GError **error)
{
    long size = 0;
    if (!call_number(edit->call, 1, "a panel's width", 8, 128, &size, error) ||
        !gpu_start_reordering(edit, error))
        return false;
    const Program *program = with_sums_in_arrays(edit);
    Node *result = distributed(program, edit->place, size);
    if (!result)
        return fail(error, "no loop here is a pivot whose tiles the dependences allow: panels need "
                           "statements that each set one element of a vector, or each one of a "
                           "matrix, from others of its elements");
    g_autoptr(GArray) marks = array_of(sizeof(size_t), NULL);
    if (!gpu_finish_reordering(edit, result))
        return false;
    place_walk(edit->place, 0, note_steps, marks);
    FOR_ITEMS (const size_t, mark, marks) {
        g_autoptr(Place) steps = place_descend(edit->place, *mark + 1);
        g_autoptr(Place) done = place_replace(steps, gpu_mapped(program, steps));
        if (!done)
            return false;
        edit_move(edit, place_at(place_tree(done), edit->place->index), 0);
    }
    return true;
}
