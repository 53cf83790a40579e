#include "transforms/gpu/graph.h"

#include "ir/affine.h"
#include "transforms/edit.h"
#include "tree/analysis/dependence.h"
#include "tree/tiles.h"

enum { MOST_DIRECTIONS = 24, MOST_ATTEMPTS = 4000 };

Graph *graph_new(const Program *program, const Place *place)
{
    g_autoptr(Graph) graph = g_new0(Graph, 1);
    graph->program = program;
    graph->place = place_ref(place);
    g_autoptr(GArray) strands = place_strands(place);
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    FOR_ITEMS (const Strand, strand, strands) {
        isl_set *instances = place_instances(place, strand->statement);
        if (!g_hash_table_add(seen, (gpointer)strand->statement) || !instances ||
            set_is_empty(copy(instances)))
            continue;
        if (graph->count == MOST_VERTICES)
            return NULL;
        graph->statements[graph->count] = program_statement(program, strand->statement);
        graph->instances[graph->count++] = instances;
    }
    for (unsigned from = 0; from < graph->count; from++)
        for (unsigned to = 0; to < graph->count; to++) {
            const Pair *pair =
                program_pair(program, graph->statements[from], graph->statements[to]);
            g_autoptr(isl_map) edge =
                pair ? isl_map_intersect(copy(pair->all),
                                         same_image(place_values(place, pair->source->tuple),
                                                    place_values(place, pair->sink->tuple)))
                     : NULL;
            if (edge && !map_is_empty(copy(edge)))
                graph->edges[from][to] = g_steal_pointer(&edge);
        }
    return g_steal_pointer(&graph);
}

void graph_free(Graph *graph)
{
    for (unsigned from = 0; from < graph->count; from++)
        for (unsigned to = 0; to < graph->count; to++)
            isl_map_free(graph->edges[from][to]);
    place_unref(graph->place);
    g_free(graph);
}

bool graph_leads(const Graph *graph, Vertices from, Vertices to)
{
    FOR_VERTICES (source, from)
        FOR_VERTICES (sink, to)
            if (graph->edges[source][sink])
                return true;
    return false;
}

/* To part them would take a copy of the variable for each of their instances. */
static bool share_temporary(const Statement *first, const Statement *second)
{
    FOR_ITEMS (const Access, one, first->accesses)
        FOR_ITEMS (const Access, other, second->accesses)
            if (one->array == other->array && one->array->is_local &&
                one->array->private_rank >= MAX(first->tuple->rank, second->tuple->rank))
                return true;
    return false;
}

GArray *graph_components(const Graph *graph, bool keeps_temporaries)
{
    Vertices before[MOST_VERTICES] = {0};
    for (unsigned to = 0; to < graph->count; to++)
        for (unsigned from = 0; from < graph->count; from++)
            before[to] |= from == to || graph->edges[from][to] ||
                                  (keeps_temporaries &&
                                   share_temporary(graph->statements[from], graph->statements[to]))
                              ? vertex(from)
                              : 0;
    for (unsigned via = 0; via < graph->count; via++)
        for (unsigned to = 0; to < graph->count; to++)
            before[to] |= before[to] & vertex(via) ? before[via] : 0;
    GArray *components = array_of(sizeof(Vertices), NULL);
    Vertices done = 0;
    for (unsigned next = 0; next < graph->count; next++) {
        Vertices component = 0;
        FOR_VERTICES (other, before[next])
            component |= before[other] & vertex(next) ? vertex(other) : 0;
        if (done & vertex(next) || before[next] & ~(done | component))
            continue;
        g_array_append_val(components, component);
        done |= component;
        next = UINT_MAX;
    }
    return components;
}

Node *graph_filter(const Graph *graph, Vertices vertices, TAKE Node *child)
{
    isl_union_set *all = no_instances(graph->place->ctx);
    FOR_VERTICES (k, vertices)
        all = isl_union_set_add_set(all, isl_set_universe(isl_set_get_space(graph->instances[k])));
    return node_over(NODE_FILTER, formula_of_instances(all), child);
}

const Access *owned_element(const Statement *statement)
{
    const Access *owned = NULL;
    FOR_ITEMS (const Access, access, statement->accesses)
        if (access->writes && !access->is_outlet && (!owned || owned->array->is_local) &&
            holds(isl_map_is_single_valued(access->relation)))
            owned = access;
    return owned;
}

isl_pw_aff *affine_subscript(const Access *access, unsigned position)
{
    isl_space *space = isl_space_domain(isl_map_get_space(access->relation));
    isl_pw_aff *value = function_unbind(affine_value(&(Affine){.ctx = isl_space_get_ctx(space)},
                                                     access->index->pdata[position], NULL),
                                        iterator_names(), map_rank(access->relation, isl_dim_in));
    value = isl_pw_aff_set_tuple_id(value, isl_dim_in, isl_space_get_tuple_id(space, isl_dim_set));
    isl_space_free(space);
    return value;
}

typedef struct {
    const Graph *graph;
    Vertices vertices;
    DirectionKind kind;
    uint64_t varying[MOST_VERTICES]; /* The iterators that the loops outside do not fix. */
    Direction direction;
    GArray *found;
    unsigned attempts;
} Seeker;

static bool is_kept(const Seeker *seeker, unsigned from, unsigned to)
{
    isl_map *edge = seeker->graph->edges[from][to];
    const int source = (int)seeker->direction.iterators[from];
    const int sink = (int)seeker->direction.iterators[to];
    return !edge ||
           ((seeker->kind == DIRECTION_BACKWARD ||
             map_is_empty(isl_map_order_gt(copy(edge), isl_dim_in, source, isl_dim_out, sink))) &&
            (seeker->kind == DIRECTION_FORWARD ||
             map_is_empty(isl_map_order_lt(copy(edge), isl_dim_in, source, isl_dim_out, sink))));
}

static void seek(Seeker *seeker, Vertices chosen)
{
    const Vertices open = seeker->vertices & ~chosen;
    if (!open) {
        g_array_append_val(seeker->found, seeker->direction);
        return;
    }
    const unsigned next = (unsigned)__builtin_ctzll(open);
    FOR_VERTICES (iterator, seeker->varying[next]) {
        seeker->direction.iterators[next] = iterator;
        bool fits = seeker->found->len < MOST_DIRECTIONS && seeker->attempts++ < MOST_ATTEMPTS &&
                    is_kept(seeker, next, next);
        FOR_VERTICES (other, chosen)
            fits = fits && is_kept(seeker, other, next) && is_kept(seeker, next, other);
        if (fits)
            seek(seeker, chosen | vertex(next));
    }
}

GArray *graph_directions(const Graph *graph, Vertices vertices, DirectionKind kind)
{
    Seeker seeker = {graph, vertices, kind, .direction.is_reversed = kind == DIRECTION_BACKWARD,
                     .found = array_of(sizeof(Direction), NULL)};
    FOR_VERTICES (k, vertices) {
        g_autoptr(isl_map) instances =
            isl_map_reverse(copy(place_values(graph->place, graph->statements[k]->tuple)));
        for (unsigned iterator = 0; iterator < MIN(set_rank(graph->instances[k]), MOST_VERTICES);
             iterator++) {
            g_autoptr(isl_map) values = keep_outputs(copy(instances), iterator, 1);
            seeker.varying[k] |= holds(isl_map_is_single_valued(values)) ? 0 : vertex(iterator);
        }
    }
    seek(&seeker, 0);
    return seeker.found;
}

Loop direction_loop(const Graph *graph, Vertices vertices, const Direction *direction)
{
    isl_union_pw_aff *value = no_value(graph->place->ctx);
    FOR_VERTICES (k, vertices)
        value = isl_union_pw_aff_add_pw_aff(
            value,
            scaled(dimension_of(isl_set_get_space(graph->instances[k]), direction->iterators[k]),
                   direction->is_reversed ? -1 : 1));
    return (Loop){.value = formula_of_value(value)};
}

static bool varies(const Place *band, size_t member)
{
    g_autoptr(Place) inside = place_child(band, 0);
    const unsigned depth = band->depth + (unsigned)member;
    g_autoptr(isl_set) values = place_range(inside);
    return loop_reach(values, depth, depth).count != 1;
}

Node *without_fixed_loops(const Place *place)
{
    Node *draft = node_redraft(place->node);
    for (size_t k = 0; k < draft->children->len; k++) {
        g_autoptr(Place) child = place_child(place, k);
        draft_set_child(draft, k, without_fixed_loops(child));
    }
    for (size_t k = node_loop_count(draft); k-- > 0;)
        if (!varies(place, k))
            g_array_remove_index(draft->loops, (guint)k);
    if (draft->kind != NODE_BAND || draft->loops->len > 0)
        return node_seal(draft);
    g_autoptr(Node) emptied = draft;
    return node_ref(node_child(emptied, 0));
}

Node *graph_part(const Graph *graph, const Place *outer, Vertices vertices)
{
    g_autoptr(Place) whole =
        place_replace(outer, graph_filter(graph, vertices, node_ref(graph->place->node)));
    g_autoptr(Place) pruned = whole ? place_replace(whole, subtree_pruned(whole)) : NULL;
    g_autoptr(Node) filter = pruned ? without_fixed_loops(pruned) : NULL;
    return filter ? node_ref(node_child(filter, 0)) : NULL;
}

Node *filters_in_sequence(TAKE GPtrArray *filters)
{
    if (filters->len > 1)
        return node_list(NODE_SEQUENCE, filters);
    g_autoptr(GPtrArray) owned = filters;
    return owned->pdata[0] ? node_ref(node_child(owned->pdata[0], 0)) : NULL;
}
