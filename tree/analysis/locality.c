#include "tree/analysis/locality.h"

#include "tree/order.h"
#include "tree/tiles.h"

/* isl writes 2 floor((2t + i) / 2) as 2t + 2 floor(i / 2), so an iterator may stand outside the
 * divisions if its coefficient is a multiple of the tile size. */
bool loop_is_tile(const Strand *strand, unsigned depth)
{
    const Piece *piece =
        formula_piece(place_loop_at(strand->leaf, depth)->value, strand->statement);
    const long size = piece ? rounding_of(piece->value) : 0;
    bool is_involved = false;
    for (unsigned k = 0; piece && k < strand->statement->rank; k++) {
        const long coefficient = coefficient_of(piece->value, k);
        if (size > 1 ? coefficient % size != 0 : coefficient != 0)
            return false;
        is_involved |= holds(isl_pw_aff_involves_dims(piece->value, isl_dim_in, k, 1));
    }
    return is_involved;
}

bool has_vector_type(Type type)
{
    return type_is_number(type) && type.kind != TYPE_BOOL && type.bytes <= sizeof(double);
}

bool access_is_sure(const Statement *statement, const Access *access)
{
    FOR_ITEMS (const Access, other, statement->accesses)
        if (other->is_certain && other->array == access->array &&
            (other == access || holds(isl_map_is_subset(access->relation, other->relation))))
            return true;
    return false;
}

const Access *outlet_store(const Statement *statement, const Access *access)
{
    FOR_ITEMS (const Access, store, statement->accesses)
        if (access->outlet && store->is_outlet &&
            (access->array->is_scratch ? store->array->variable == access->array->variable
                                       : store->index == access->index))
            return store;
    return NULL;
}

bool strand_has_outlet(const Program *program, const Strand *strand, const Access *access)
{
    const Access *store = outlet_store(program_statement(program, strand->statement), access);
    return store &&
           !map_is_empty(isl_map_intersect_domain(
               copy(store->relation), copy(place_instances(strand->leaf, strand->statement))));
}

StepKind access_step(const Strand *strand, const Access *access, unsigned depth, char **text)
{
    isl_map *all = place_values(strand->leaf, strand->statement);
    if (!all)
        return STEP_UNKNOWN;
    g_autoptr(isl_map) touched =
        isl_map_apply_range(isl_map_reverse(copy(all)), copy(access->relation));
    isl_map *next = isl_map_order_lt(
        isl_map_universe(isl_space_map_from_set(isl_space_range(isl_map_get_space(all)))),
        isl_dim_in, (int)depth, isl_dim_out, (int)depth);
    for (unsigned other = 0; other < strand->leaf->depth; other++)
        if (other != depth)
            next = isl_map_equate(next, isl_dim_in, (int)other, isl_dim_out, (int)other);
    g_autoptr(isl_set) values = isl_map_range(copy(all));
    next = isl_map_lexmin(
        isl_map_intersect_range(isl_map_intersect_domain(next, copy(values)), copy(values)));
    g_autoptr(isl_set) steps = isl_map_deltas(
        isl_map_apply_range(isl_map_apply_domain(next, copy(touched)), copy(touched)));
    if (!fails(isl_set_is_empty(steps)))
        return STEP_UNKNOWN;
    g_autoptr(GString) changes = g_string_new("");
    StepKind kind = STEP_NONE;
    for (unsigned k = access->array->private_rank; k < set_rank(steps); k++) {
        long least = 0;
        long most = 0;
        distance_range(steps, k, &least, &most);
        if (least != most)
            return STEP_UNKNOWN;
        g_string_append_printf(changes, "%s%ld", changes->len ? ", " : "", least);
        kind = MAX(kind, least == 0                                     ? STEP_NONE
                         : k + 1 == set_rank(steps) && labs(least) == 1 ? STEP_NEIGHBOUR
                                                                        : STEP_FAR);
    }
    if (text)
        *text = g_strdup_printf("(%s)", changes->str);
    return kind;
}

double footprint_bytes(const Program *program, const Place *place, unsigned depth,
                       const GArray *parameters)
{
    g_autoptr(GArray) strands = place_strands(place);
    double total = 0;
    FOR_EACH (const Array, array, program->arrays) {
        g_autoptr(isl_set) touched = NULL;
        FOR_ITEMS (const Strand, strand, strands) {
            const Statement *statement = program_statement(program, strand->statement);
            isl_map *values = statement ? place_values(strand->leaf, strand->statement) : NULL;
            for (guint k = 0; values && k < statement->accesses->len; k++) {
                if (statement_access(statement, k)->array != array)
                    continue;
                isl_set *part = isl_map_range(
                    isl_map_flat_range_product(keep_outputs(copy(values), 0, depth),
                                               copy(statement_access(statement, k)->relation)));
                touched = touched ? isl_set_union(touched, part) : part;
            }
        }
        double bytes =
            touched ? (array->element.bytes ? array->element.bytes : (unsigned)sizeof(double)) : 0;
        touched =
            touched ? isl_set_coalesce(isl_set_remove_divs(set_at(touched, parameters))) : NULL;
        for (unsigned k = array->private_rank; touched && k < array->rank; k++) {
            const Reach reach = loop_reach(touched, depth, depth + k);
            if (reach.count == 0)
                return -1;
            bytes *= (double)reach.count;
        }
        total += bytes;
    }
    return total;
}

typedef struct {
    GArray *found;
    unsigned depth, count;
    isl_set *context;
} Collector;

static void distances_clear(gpointer data)
{
    isl_set_free(((Distances *)data)->distances);
}

static bool collect(const Link *link, void *data)
{
    const Collector *collector = data;
    isl_map *lifted = isl_map_intersect_params(copy(link->lifted), copy(collector->context));
    isl_set *distances = isl_set_coalesce(isl_set_remove_divs(isl_set_project_out_all_params(
        link_distances(lifted, collector->depth, collector->count))));
    const Distances item = {link->source->statement, link->sink->statement, distances,
                            strands_sequencing(link->source, link->sink) == RUNS_AFTER};
    if (fails(isl_set_is_empty(distances)))
        g_array_append_val(collector->found, item);
    else
        isl_set_free(distances);
    return true;
}

GArray *nest_distances(const Program *program, const Place *band, unsigned depth, unsigned count)
{
    g_autoptr(GArray) strands = place_strands(band);
    /* The bounds of C's types would make every distance look bounded. */
    g_autoptr(isl_set) context = tree_facts(place_tree(band));
    Collector collector = {array_of(sizeof(Distances), distances_clear), depth, count, context};
    links_visit(program, strands, depth, &(LinkVisitor){.visit = collect, .data = &collector});
    return collector.found;
}

void distance_range(isl_set *distances, unsigned position, long *least, long *most)
{
    if (!value_as_long(set_least(copy(distances), position), least))
        *least = LONG_MIN;
    if (!value_as_long(set_greatest(copy(distances), position), most))
        *most = LONG_MAX;
}
