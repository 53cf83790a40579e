#include "tree/order.h"

static size_t position_towards(const Place *above, const Place *below)
{
    while (below->parent->index != above->index)
        below = below->parent;
    return below->position;
}

isl_map *strand_time(const Strand *strand, const Place *top)
{
    isl_map *time = copy(place_values(strand->leaf, strand->statement));
    for (const Place *place = strand->leaf; time && place->index != top->index;
         place = place->parent) {
        if (!node_is_list(place->parent->node) || place->parent->node->children->len < 2)
            continue;
        time = isl_map_insert_dims(time, isl_dim_out, place->depth, 1);
        time = isl_map_fix_si(time, isl_dim_out, place->depth, (int)place->position);
    }
    return time ? isl_map_project_out(time, isl_dim_out, 0, top->depth) : NULL;
}

isl_union_map *strands_schedule(const GArray *strands, const Place *top)
{
    g_autoptr(GPtrArray) times = list_of(isl_map_free);
    unsigned length = 0;
    FOR_ITEMS (const Strand, strand, strands) {
        isl_map *time = strand_time(strand, top);
        if (time) {
            length = MAX(length, map_rank(time, isl_dim_out));
            g_ptr_array_add(times, time);
        }
    }
    isl_union_map *schedule = isl_union_map_empty_ctx(top->ctx);
    FOR_EACH (isl_map, time, times) {
        const unsigned own = map_rank(time, isl_dim_out);
        isl_map *padded = isl_map_add_dims(copy(time), isl_dim_out, length - own);
        for (unsigned k = own; k < length; k++)
            padded = isl_map_fix_si(padded, isl_dim_out, k, 0);
        schedule = isl_union_map_add_map(schedule, padded);
    }
    return schedule;
}

Sequencing strands_sequencing(const Strand *first, const Strand *second)
{
    const Place *common = place_common(first->leaf, second->leaf);
    if (common->node->kind != NODE_SEQUENCE)
        return RUNS_UNORDERED;
    return position_towards(common, first->leaf) < position_towards(common, second->leaf)
               ? RUNS_BEFORE
               : RUNS_AFTER;
}

/* Compares the values of the loops that are around both strands. */
static isl_map *compare_values(const Strand *first, const Strand *second,
                               isl_map *(*comparison)(isl_space *))
{
    isl_map *from = place_values(first->leaf, first->statement);
    isl_map *to = place_values(second->leaf, second->statement);
    if (!from || !to)
        return NULL;
    const unsigned depth = place_common(first->leaf, second->leaf)->depth;
    isl_map *related = comparison(isl_space_set_alloc(first->leaf->ctx, 0, depth));
    related = isl_map_apply_range(keep_outputs(copy(from), 0, depth), related);
    return isl_map_apply_range(related, isl_map_reverse(keep_outputs(copy(to), 0, depth)));
}

isl_map *strands_before(const Strand *first, const Strand *second)
{
    return compare_values(first, second,
                          strands_sequencing(first, second) == RUNS_BEFORE ? isl_map_lex_le
                                                                           : isl_map_lex_lt);
}

static isl_map *equal_values(isl_space *space)
{
    return isl_map_identity(isl_space_map_from_set(space));
}

isl_map *strands_tied(const Strand *first, const Strand *second)
{
    return strands_sequencing(first, second) == RUNS_UNORDERED
               ? compare_values(first, second, equal_values)
               : NULL;
}

static bool is_always_reached(const Place *place)
{
    for (place = place->parent; place->parent; place = place->parent)
        if (place->node->kind != NODE_CONTEXT && place->node->kind != NODE_MARK)
            return false;
    return true;
}

static bool add_fact(const Place *place, void *data)
{
    isl_set **facts = data;
    if (place->node->kind != NODE_CONTEXT)
        return true;
    isl_set *stated = copy(place->node->formula->set);
    if (is_always_reached(place))
        *facts = isl_set_intersect(*facts, isl_set_params(stated));
    else
        *facts =
            isl_set_subtract(*facts, isl_set_params(isl_set_subtract(place_range(place), stated)));
    return true;
}

isl_set *tree_facts(const Node *tree)
{
    g_autoptr(Place) root = place_root(tree);
    isl_set *facts = any_parameters(root->ctx);
    place_walk(root, HAS_CONTEXT, add_fact, &facts);
    return isl_set_coalesce(facts);
}

static isl_union_set *strands_instances(const GArray *strands, isl_set *facts)
{
    isl_union_set *all = no_instances(isl_set_get_ctx(facts));
    FOR_ITEMS (const Strand, strand, strands)
        if (place_instances(strand->leaf, strand->statement))
            all =
                isl_union_set_add_set(all, copy(place_instances(strand->leaf, strand->statement)));
    return isl_union_set_intersect_params(all, copy(facts));
}

static bool describe_sample(TAKE isl_union_set *difference, const char *format, char **reason)
{
    g_autoptr(isl_union_set) owned = difference;
    if (holds(isl_union_set_is_empty(owned)))
        return false;
    g_autoptr(isl_point) point = isl_union_set_sample_point(copy(owned));
    const Tuple *tuple = tuple_of(isl_point_get_space(point));
    g_autofree char *instance = point_format(point, tuple->name, 0, tuple->rank);
    *reason = g_strconcat(instance, format, NULL);
    return true;
}

/* The pairs of two statements that run in this order, over all their strands. */
static isl_map *all_before(const GPtrArray *firsts, const GPtrArray *seconds, isl_set *facts)
{
    isl_map *all = NULL;
    FOR_EACH (const Strand, first, firsts)
        FOR_EACH (const Strand, second, seconds) {
            isl_map *before = strands_before(first, second);
            if (before)
                all = all ? isl_map_union(all, before) : before;
        }
    return all ? isl_map_intersect_params(all, copy(facts)) : NULL;
}

GHashTable *strands_by_statement(const GArray *strands)
{
    GHashTable *table = pointer_table(g_ptr_array_unref);
    FOR_ITEMS (Strand, strand, strands) {
        if (!g_hash_table_contains(table, strand->statement))
            g_hash_table_insert(table, (gpointer)strand->statement, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(table, strand->statement), strand);
    }
    return table;
}

/* Whether two statements that each have one strand share no loop and are in the same order in both
 * trees, which spares most pairs of a large program any arithmetic. */
static bool plainly_alike(const GPtrArray *const strands[2][2])
{
    Sequencing order[2];
    for (int tree = 0; tree < 2; tree++) {
        const Strand *first = strands[tree][0]->pdata[0];
        const Strand *second = strands[tree][1]->pdata[0];
        if (strands[tree][0]->len + strands[tree][1]->len > 2 ||
            place_common(first->leaf, second->leaf)->depth > 0)
            return false;
        order[tree] = strands_sequencing(first, second);
    }
    return order[0] == order[1];
}

static bool orders_differ(const Tuple *first, const Tuple *second, GHashTable *const tables[2],
                          isl_set *facts, char **reason)
{
    const GPtrArray *const strands[2][2] = {
        {g_hash_table_lookup(tables[0], first), g_hash_table_lookup(tables[0], second)},
        {g_hash_table_lookup(tables[1], first), g_hash_table_lookup(tables[1], second)}};
    if (!strands[1][0] || !strands[1][1] || plainly_alike(strands))
        return false;
    g_autoptr(isl_map) one = all_before(strands[0][0], strands[0][1], facts);
    g_autoptr(isl_map) other = all_before(strands[1][0], strands[1][1], facts);
    if (!one || !other || holds(isl_map_is_equal(one, other)))
        return false;
    g_autoptr(isl_set) pairs = isl_map_wrap(isl_map_union(
        isl_map_subtract(copy(one), copy(other)), isl_map_subtract(copy(other), copy(one))));
    g_autoptr(isl_point) point = smallest_point(pairs);
    g_autofree char *source = point_format(point, first->name, 0, first->rank);
    g_autofree char *sink = point_format(point, second->name, first->rank, second->rank);
    *reason = g_strdup_printf("%s runs before %s in only one of them", source, sink);
    return true;
}

bool trees_equal(const Node *first, const Node *second, char **reason)
{
    if (first->hash == second->hash)
        return true;
    g_autoptr(isl_set) facts = isl_set_intersect(tree_facts(first), tree_facts(second));
    g_autoptr(Place) first_root = place_root(first);
    g_autoptr(Place) second_root = place_root(second);
    g_autoptr(GArray) firsts = place_strands(first_root);
    g_autoptr(GArray) seconds = place_strands(second_root);
    g_autoptr(isl_union_set) one = strands_instances(firsts, facts);
    g_autoptr(isl_union_set) other = strands_instances(seconds, facts);
    if (describe_sample(isl_union_set_subtract(copy(one), copy(other)), " runs only in the first",
                        reason) ||
        describe_sample(isl_union_set_subtract(copy(other), copy(one)), " runs only in the second",
                        reason))
        return false;
    g_autoptr(GHashTable) first_table = strands_by_statement(firsts);
    g_autoptr(GHashTable) second_table = strands_by_statement(seconds);
    GHashTable *const tables[2] = {first_table, second_table};
    g_autoptr(GPtrArray) statements = g_ptr_array_new();
    FOR_ITEMS (const Strand, strand, firsts)
        if (((GPtrArray *)g_hash_table_lookup(first_table, strand->statement))->pdata[0] == strand)
            g_ptr_array_add(statements, (gpointer)strand->statement);
    FOR_EACH (const Tuple, source, statements)
        FOR_EACH (const Tuple, sink, statements)
            if (orders_differ(source, sink, tables, facts, reason))
                return false;
    return true;
}
