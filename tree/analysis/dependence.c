#include "tree/analysis/dependence.h"

#include "tree/order.h"

const char *dependence_kind_name(DependenceKind kind)
{
    static const char *const names[] = {"flow", "anti", "output", "validity"};
    return names[kind];
}

const GArray *original_strands(const Program *program, const Tuple *statement)
{
    if (!program->leaves) {
        GHashTable *leaves = ((Program *)program)->leaves = pointer_table(g_array_unref);
        g_autoptr(Place) root = place_root(program->original);
        g_autoptr(GArray) all = place_strands(root);
        FOR_ITEMS (const Strand, strand, all) {
            if (!g_hash_table_contains(leaves, strand->statement))
                g_hash_table_insert(leaves, (gpointer)strand->statement, strands_new());
            const Strand kept = {strand->statement, place_ref(strand->leaf)};
            g_array_append_val(g_hash_table_lookup(leaves, strand->statement), kept);
        }
    }
    return g_hash_table_lookup(program->leaves, statement);
}

static isl_map *unite(TAKE isl_map *first, TAKE isl_map *second)
{
    return first && second ? isl_map_union(first, second) : first ? first : second;
}

static void find_order(const Program *program, Pair *pair)
{
    const GArray *sources = original_strands(program, pair->source->tuple);
    const GArray *sinks = original_strands(program, pair->sink->tuple);
    if (!sources || !sinks)
        return;
    FOR_ITEMS (const Strand, source, sources)
        FOR_ITEMS (const Strand, sink, sinks) {
            pair->order = unite(pair->order, strands_before(source, sink));
            isl_map *tied = source == sink ? strands_tied(source, sink) : NULL;
            if (tied)
                tied = isl_map_intersect(tied,
                                         isl_map_lex_lt(isl_space_domain(isl_map_get_space(tied))));
            pair->tied = unite(pair->tied, tied);
        }
    if (pair->tied && holds(isl_map_is_empty(pair->tied)))
        g_clear_pointer(&pair->tied, isl_map_free);
    pair->order = unite(pair->order, copy(pair->tied));
}

static bool conflict(const Access *source, const Access *sink)
{
    return source->array == sink->array && (source->writes || sink->writes);
}

static isl_map *between(isl_union_map *relation, const Pair *pair)
{
    return isl_union_map_extract_map(relation, isl_map_get_space(pair->order));
}

/* The pairs that agree on the iterators before `depth`, and differ in the `count` from there. */
static isl_map *in_other_iterations(const Pair *pair, unsigned depth, unsigned count)
{
    isl_map *outer = equate_first(isl_map_universe(isl_map_get_space(pair->order)), depth);
    isl_map *same = equate_first(copy(outer), depth + count);
    return isl_map_subtract(outer, same);
}

/* Whether pleach can only guess that the accesses meet, so that a promise decides. */
static bool is_guess(const Access *source, const Access *sink)
{
    return source->is_guess || sink->is_guess;
}

/* The pairs that the author promises to be independent with `omp simd`, or NULL. Lanes keep the
 * order of the statements, so those in that order may still depend. */
static isl_map *in_other_lanes(const Program *program, const Pair *pair)
{
    const unsigned depth = pair->source->simd_depth;
    if (!depth || depth != pair->sink->simd_depth)
        return NULL;
    const Place *source =
        g_array_index(original_strands(program, pair->source->tuple), Strand, 0).leaf;
    const Place *sink = g_array_index(original_strands(program, pair->sink->tuple), Strand, 0).leaf;
    return place_common(source, sink)->depth >= depth && sink->index <= source->index
               ? in_other_iterations(pair, depth - 1, 1)
               : NULL;
}

static bool is_parameter(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_NAME;
}

/* Where two such accesses meet, they do whatever the sizes, so no assumption can deny it. */
static bool has_plain_index(const Access *access)
{
    if (access->is_guess)
        return false;
    for (guint k = 0; access->index && k < access->index->len; k++)
        if (expr_any(access->index->pdata[k], is_parameter, NULL))
            return false;
    return true;
}

static const Place *original_leaf(const Program *program, const Statement *statement)
{
    return g_array_index(original_strands(program, statement->tuple), Strand, 0).leaf;
}

static isl_map *without_assumed(const Program *program, const Pair *pair, TAKE isl_map *pairs)
{
    const unsigned shared =
        place_common(original_leaf(program, pair->source), original_leaf(program, pair->sink))
            ->depth;
    for (unsigned depth = 0; depth < shared; depth++)
        if (pair->source->independent >> depth & 1)
            pairs = isl_map_subtract(pairs, in_other_iterations(pair, depth, 1));
    return pairs;
}

static isl_map *conflicts(const Program *program, const Pair *pair, const Access *source,
                          const Access *sink)
{
    isl_map *same = same_image(source->relation, sink->relation);
    if (program->independent && !names_contain(program->dependent, source->array->name))
        same = isl_map_subtract(same, between(program->independent, pair));
    if (pair->source->independent & pair->sink->independent &&
        !(has_plain_index(source) && has_plain_index(sink)))
        same = without_assumed(program, pair, same);
    if (!is_guess(source, sink))
        return same;
    const ThreadDirective *directive = pair->source->directive;
    if (pair->threaded && !directive->counts_on_thread && !source->array->may_be_per_thread &&
        !directive_copy_of(directive, source->array->variable))
        same = isl_map_subtract(same, copy(pair->threaded));
    isl_map *lanes = source->combiner ? NULL : in_other_lanes(program, pair);
    return lanes ? isl_map_subtract(same, lanes) : same;
}

/* What the input states needs no original order, but no instance can wait for itself. */
static isl_map *given_between(const Program *program, const Pair *pair)
{
    isl_map *given = between(program->given, pair);
    if (pair->source == pair->sink)
        given = isl_map_subtract(given, isl_map_identity(isl_map_get_space(given)));
    return given;
}

static void pair_free(Pair *pair)
{
    isl_map_free(pair->all);
    isl_map_free(pair->order);
    isl_map_free(pair->tied);
    isl_map_free(pair->threaded);
    g_free(pair);
}

static Pair *pair_new(const Program *program, const Statement *source, const Statement *sink)
{
    Pair *pair = g_new0(Pair, 1);
    *pair = (Pair){.source = source, .sink = sink};
    find_order(program, pair);
    if (!pair->order || (!program->given && holds(isl_map_plain_is_empty(pair->order))))
        return pair;
    if (source->directive && source->directive == sink->directive)
        pair->threaded =
            in_other_iterations(pair, source->directive->depth, source->directive->count);
    FOR_ITEMS (const Access, first, source->accesses)
        FOR_ITEMS (const Access, second, sink->accesses)
            if (conflict(first, second))
                pair->all = unite(pair->all, conflicts(program, pair, first, second));
    if (pair->all)
        pair->all = isl_map_intersect(pair->all, copy(pair->order));
    if (program->given)
        pair->all = unite(pair->all, given_between(program, pair));
    pair->all = pair->all ? isl_map_coalesce(pair->all) : NULL;
    if (pair->all && holds(isl_map_plain_is_empty(pair->all)))
        g_clear_pointer(&pair->all, isl_map_free);
    return pair;
}

const Pair *program_pair(const Program *program, const Statement *source, const Statement *sink)
{
    if (!program->pairs)
        ((Program *)program)->pairs = pointer_table(pair_free);
    gpointer key = hash_key(hash_mix(hash_mix(1, (uintptr_t)source), (uintptr_t)sink));
    Pair *pair = g_hash_table_lookup(program->pairs, key);
    if (!pair) {
        pair = pair_new(program, source, sink);
        /* What an error cut short is not kept. The command fails on the error. */
        if (isl_failed(program->ctx)) {
            pair_free(pair);
            return NULL;
        }
        g_hash_table_insert(program->pairs, key, pair);
    }
    return pair->all ? pair : NULL;
}

static void dependence_clear(gpointer data)
{
    isl_map_free(((Dependence *)data)->relation);
}

GArray *pair_dependences(const Program *program, const Pair *pair)
{
    GArray *found = array_of(sizeof(Dependence), dependence_clear);
    for (DependenceKind kind = DEPENDENCE_FLOW; kind < DEPENDENCE_GIVEN; kind++)
        FOR_ITEMS (const Access, source, pair->source->accesses)
            FOR_ITEMS (const Access, sink, pair->sink->accesses) {
                if (!conflict(source, sink) ||
                    !(kind == DEPENDENCE_ANTI ? source->reads : source->writes) ||
                    !(kind == DEPENDENCE_FLOW ? sink->reads : sink->writes))
                    continue;
                isl_map *relation =
                    isl_map_intersect(conflicts(program, pair, source, sink), copy(pair->order));
                g_array_append_val(found, ((Dependence){kind, source, sink, relation}));
            }
    if (program->given)
        g_array_append_val(
            found, ((Dependence){DEPENDENCE_GIVEN, .relation = given_between(program, pair)}));
    return found;
}

/* The state of one walk over links. Tables lead from a key to positions in `strands`. */
typedef struct {
    const Program *program;
    const GArray *strands;
    GHashTable *readers, *writers, *of_statement, *successors;
    isl_map **lifts;
} Walk;

static void file_under(GHashTable *table, gconstpointer key, gconstpointer value)
{
    GPtrArray *values = g_hash_table_lookup(table, key);
    if (!values)
        g_hash_table_insert(table, (gpointer)key, values = g_ptr_array_new());
    if (values->len == 0 || values->pdata[values->len - 1] != value)
        g_ptr_array_add(values, (gpointer)value);
}

static void index_strands(Walk *walk)
{
    FOR_ITEMS (const Strand, strand, walk->strands) {
        const Statement *statement = program_statement(walk->program, strand->statement);
        if (!statement)
            continue;
        file_under(walk->of_statement, strand->statement, strand);
        FOR_ITEMS (const Access, access, statement->accesses)
            file_under(access->writes ? walk->writers : walk->readers, access->array, strand);
    }
    g_autoptr(isl_map_list) given =
        walk->program->given ? isl_union_map_get_map_list(walk->program->given) : NULL;
    for (int k = 0; given && k < isl_map_list_size(given); k++) {
        g_autoptr(isl_map) map = isl_map_list_get_at(given, k);
        file_under(walk->successors, tuple_of(isl_space_domain(isl_map_get_space(map))),
                   tuple_of(isl_space_range(isl_map_get_space(map))));
    }
}

static void extend_from(GPtrArray *list, GHashTable *table, gconstpointer key)
{
    GPtrArray *values = g_hash_table_lookup(table, key);
    if (values)
        g_ptr_array_extend(list, values, NULL, NULL);
}

static int by_address(gconstpointer first, gconstpointer second)
{
    const Strand *left = *(const Strand *const *)first;
    const Strand *right = *(const Strand *const *)second;
    return (left > right) - (left < right);
}

/* The strands that may depend on this statement, in order and with repetitions. */
static GPtrArray *candidates(const Walk *walk, const Statement *source)
{
    GPtrArray *sinks = g_ptr_array_new();
    FOR_ITEMS (const Access, access, source->accesses) {
        extend_from(sinks, walk->writers, access->array);
        if (access->writes)
            extend_from(sinks, walk->readers, access->array);
    }
    const GPtrArray *successors = g_hash_table_lookup(walk->successors, source->tuple);
    if (successors)
        FOR_EACH (const Tuple, successor, successors)
            extend_from(sinks, walk->of_statement, successor);
    g_ptr_array_sort(sinks, by_address);
    return sinks;
}

static isl_map *lift_of(const Walk *walk, const Strand *strand)
{
    isl_map **lift = &walk->lifts[strand - &g_array_index(walk->strands, Strand, 0)];
    isl_map *values = place_values(strand->leaf, strand->statement);
    if (!*lift && values) {
        isl_space *instances = isl_space_map_from_set(isl_space_domain(isl_map_get_space(values)));
        *lift = isl_map_flat_range_product(copy(values), isl_map_identity(instances));
    }
    return *lift;
}

static bool visit_pair(const Walk *walk, const Strand *source, const Strand *sink, unsigned shared,
                       const LinkVisitor *visitor)
{
    if (visitor->wanted && !visitor->wanted(source, sink, visitor->data))
        return true;
    const Pair *pair =
        program_pair(walk->program, program_statement(walk->program, source->statement),
                     program_statement(walk->program, sink->statement));
    if (!pair || !lift_of(walk, source) || !lift_of(walk, sink))
        return true;
    g_autoptr(isl_map) lifted = isl_map_apply_domain(copy(pair->all), copy(lift_of(walk, source)));
    lifted = equate_first(isl_map_apply_range(lifted, copy(lift_of(walk, sink))), shared);
    return holds(isl_map_plain_is_empty(lifted)) ||
           visitor->visit(&(Link){source, sink, pair, lifted}, visitor->data);
}

void links_visit(const Program *program, const GArray *strands, unsigned shared,
                 const LinkVisitor *visitor)
{
    g_autoptr(GHashTable) readers = pointer_table(g_ptr_array_unref);
    g_autoptr(GHashTable) writers = pointer_table(g_ptr_array_unref);
    g_autoptr(GHashTable) of_statement = pointer_table(g_ptr_array_unref);
    g_autoptr(GHashTable) successors = pointer_table(g_ptr_array_unref);
    g_autoptr(GPtrArray) lifts = list_of(isl_map_free);
    g_ptr_array_set_size(lifts, (gint)strands->len);
    Walk walk = {
        program, strands, readers, writers, of_statement, successors, (isl_map **)lifts->pdata};
    index_strands(&walk);
    FOR_ITEMS (const Strand, source, strands) {
        const Statement *statement = program_statement(program, source->statement);
        g_autoptr(GPtrArray) sinks = statement ? candidates(&walk, statement) : g_ptr_array_new();
        for (guint k = 0; k < sinks->len; k++)
            if ((k == 0 || sinks->pdata[k] != sinks->pdata[k - 1]) &&
                !visit_pair(&walk, source, sinks->pdata[k], shared, visitor))
                return;
    }
}

isl_map *link_instances(const Link *link, isl_map *part)
{
    part = isl_map_project_out(part, isl_dim_in, 0, link->source->leaf->depth);
    part = isl_map_project_out(part, isl_dim_out, 0, link->sink->leaf->depth);
    /* The flat tuples get their names and nesting back. */
    g_autoptr(isl_space) space = isl_map_get_space(link->pair->all);
    isl_map *source = isl_set_flatten_map(isl_set_universe(isl_space_domain(copy(space))));
    isl_map *sink = isl_set_flatten_map(isl_set_universe(isl_space_range(copy(space))));
    part = isl_map_apply_range(isl_map_reset_tuple_id(source, isl_dim_out), part);
    return isl_map_apply_range(part, isl_map_reverse(isl_map_reset_tuple_id(sink, isl_dim_out)));
}

isl_set *link_distances(isl_map *part, unsigned first, unsigned count)
{
    part = isl_map_reverse(
        keep_outputs(isl_map_reverse(keep_outputs(part, first, count)), first, count));
    return isl_map_deltas(part);
}
