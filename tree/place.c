#include "tree/place.h"

enum { MOST_SHARED = 256 };

Place *place_root(const Node *root)
{
    Place *place = g_rc_box_new0(Place);
    place->node = node_ref(root);
    place->ctx = root->formula->ctx;
    return place;
}

static Place *place_below(const Place *parent, size_t position, const Node *node)
{
    Place *place = g_rc_box_new0(Place);
    const Node *above = parent->node;
    const bool matters = !node_is_list(above) && above->kind != NODE_MARK;
    *place = (Place){.parent = place_ref(parent),
                     .node = node_ref(node),
                     .ctx = parent->ctx,
                     .position = position,
                     .index = parent->index + above->offsets[position],
                     .depth = parent->depth + (unsigned)node_loop_count(above),
                     .hash = matters ? hash_mix(parent->hash, above->own_hash) : parent->hash};
    return place;
}

Place *place_child(const Place *place, size_t position)
{
    return place_below(place, position, node_child(place->node, position));
}

Place *place_descend(const Place *place, size_t index)
{
    Place *found = place_ref(place);
    while (found->index < index && found->node->children->len > 0)
        place_move(&found,
                   place_child(found, node_child_holding(found->node, index - found->index)));
    return found;
}

Place *place_at(const Node *root, size_t index)
{
    g_autoptr(Place) top = place_root(root);
    return place_descend(top, index);
}

Place *place_ref(const Place *place)
{
    return g_rc_box_acquire((Place *)place);
}

static void place_clear(gpointer data)
{
    Place *place = data;
    place_unref(place->parent);
    node_unref(place->node);
    g_clear_pointer(&place->statements, g_ptr_array_unref);
    g_clear_pointer(&place->instances, g_hash_table_unref);
    g_clear_pointer(&place->shared, g_hash_table_unref);
    g_clear_pointer(&place->values, g_hash_table_unref);
}

void place_unref(Place *place)
{
    if (place)
        g_rc_box_release_full(place, place_clear);
}

void place_move(Place **place, Place *target)
{
    place_unref(*place);
    *place = target;
}

Node *place_tree(const Place *place)
{
    while (place->parent)
        place = place->parent;
    return place->node;
}

Place *place_replace(const Place *place, Node *node)
{
    g_autoptr(Node) owned = node;
    if (!owned)
        return NULL;
    if (!place->parent)
        return place_root(owned);
    g_autoptr(Place) parent = place_replace(
        place->parent, node_with_child(place->parent->node, place->position, node_ref(owned)));
    Place *moved = place_child(parent, place->position);
    /* What reaches the place has not changed. */
    moved->instances = place->instances ? g_hash_table_ref(place->instances) : NULL;
    moved->values = place->values ? g_hash_table_ref(place->values) : NULL;
    return moved;
}

char *place_path(const Place *place)
{
    if (!place->parent)
        return g_strdup("/");
    g_autofree char *above = place_path(place->parent);
    return g_strdup_printf("%s%s%zu", above, place->parent->parent ? "/" : "", place->position);
}

const Place *place_band_at(const Place *place, unsigned depth)
{
    while (place->depth > depth)
        place = place->parent;
    return place;
}

const Loop *place_loop_at(const Place *place, unsigned depth)
{
    const Place *band = place_band_at(place, depth);
    return node_loop(band->node, depth - band->depth);
}

GPtrArray *place_loop_names(const Place *place)
{
    GPtrArray *names = g_ptr_array_new();
    for (unsigned depth = 0; depth < place->depth; depth++)
        g_ptr_array_add(names, (gpointer)place_loop_at(place, depth)->name);
    return names;
}

static bool may_reach(const Place *place, const Tuple *statement)
{
    for (; place->parent; place = place->parent) {
        const Node *above = place->parent->node;
        if (above->kind == NODE_EXTENSION || above->kind == NODE_EXPANSION)
            return g_ptr_array_find((GPtrArray *)place_statements(place), statement, NULL);
        if (above->kind == NODE_DOMAIN || above->kind == NODE_FILTER)
            if (!formula_piece(above->formula, statement))
                return false;
    }
    return true;
}

static GPtrArray *statements_below(const Place *parent)
{
    const Node *above = parent->node;
    GPtrArray *statements = g_ptr_array_new();
    if (above->kind == NODE_DOMAIN || above->kind == NODE_FILTER) {
        FOR_ITEMS (const Piece, piece, above->formula->pieces)
            if (may_reach(parent, piece->statement))
                g_ptr_array_add(statements, (gpointer)piece->statement);
        return statements;
    }
    if (above->kind == NODE_EXTENSION)
        g_ptr_array_extend(statements, (GPtrArray *)place_statements(parent), NULL, NULL);
    g_autoptr(GPtrArray) maps = maps_in_order(above->formula->map, isl_dim_out);
    FOR_EACH (isl_map, map, maps) {
        const Tuple *added = tuple_of(isl_space_range(isl_map_get_space(map)));
        const bool reached = above->kind == NODE_EXTENSION ||
                             may_reach(parent, tuple_of(isl_space_domain(isl_map_get_space(map))));
        if (reached && !g_ptr_array_find(statements, added, NULL))
            g_ptr_array_add(statements, (gpointer)added);
    }
    tuples_sort(statements);
    return statements;
}

const GPtrArray *place_statements(const Place *place)
{
    /* The root stands for its domain. */
    const Place *parent = place->parent ? place->parent : place;
    const NodeKind kind = parent->node->kind;
    if (kind != NODE_DOMAIN && kind != NODE_FILTER && kind != NODE_EXTENSION &&
        kind != NODE_EXPANSION)
        return place_statements(parent);
    if (!place->statements)
        ((Place *)place)->statements = statements_below(parent);
    return place->statements;
}

/* The values of a statement that an extension or expansion above it brings in. */
static isl_map *renamed_values(const Place *parent, const Tuple *statement)
{
    const Node *above = parent->node;
    isl_map *values = above->kind == NODE_EXTENSION ? copy(place_values(parent, statement)) : NULL;
    g_autoptr(GPtrArray) maps = maps_in_order(above->formula->map, isl_dim_out);
    FOR_EACH (isl_map, map, maps) {
        if (tuple_of(isl_space_range(isl_map_get_space(map))) != statement)
            continue;
        isl_map *part = isl_map_reverse(copy(map));
        if (above->kind == NODE_EXPANSION) {
            isl_map *outer =
                place_values(parent, tuple_of(isl_space_domain(isl_map_get_space(map))));
            part = outer ? isl_map_apply_range(part, copy(outer)) : isl_map_free(part);
        } else if (parent->depth > 0) {
            part = isl_map_intersect_range(part, place_range(parent));
        }
        if (part)
            values = values ? isl_map_union(values, part) : part;
    }
    return values;
}

static isl_map *compute_values(const Place *place, const Tuple *statement)
{
    const Place *parent = place->parent ? place->parent : place;
    const Node *above = parent->node;
    if (above->kind == NODE_EXTENSION || above->kind == NODE_EXPANSION)
        return renamed_values(parent, statement);
    if (above->kind == NODE_DOMAIN) {
        const Piece *piece = formula_piece(above->formula, statement);
        return piece ? isl_map_from_domain(copy(piece->instances)) : NULL;
    }
    isl_map *values = copy(place_values(parent, statement));
    if (values && above->kind == NODE_FILTER) {
        const Piece *piece = formula_piece(above->formula, statement);
        if (piece && holds(isl_set_plain_is_universe(piece->instances)))
            return values;
        return piece ? isl_map_intersect_domain(values, copy(piece->instances))
                     : isl_map_free(values);
    }
    if (values && above->kind == NODE_GUARD)
        return isl_map_intersect_range(values, copy(above->formula->set));
    for (size_t k = 0; values && k < node_loop_count(above); k++) {
        const Piece *piece = formula_piece(node_loop(above, k)->value, statement);
        values = piece ? isl_map_flat_range_product(values, isl_map_from_pw_aff(copy(piece->value)))
                       : isl_map_free(values);
    }
    return values;
}

static isl_set *compute_instances(const Place *place, const Tuple *statement)
{
    const Place *parent = place->parent ? place->parent : place;
    const Node *above = parent->node;
    if (above->kind == NODE_GUARD || above->kind == NODE_EXTENSION || above->kind == NODE_EXPANSION)
        return isl_map_domain(copy(place_values(place, statement)));
    if (above->kind == NODE_DOMAIN || above->kind == NODE_FILTER) {
        const Piece *piece = formula_piece(above->formula, statement);
        if (!piece || above->kind == NODE_DOMAIN)
            return piece ? copy(piece->instances) : NULL;
        isl_set *outer = copy(place_instances(parent, statement));
        return !outer || holds(isl_set_plain_is_universe(piece->instances))
                   ? outer
                   : isl_set_intersect(outer, copy(piece->instances));
    }
    isl_set *instances = copy(place_instances(parent, statement));
    for (size_t k = 0; instances && k < node_loop_count(above); k++) {
        const Piece *piece = formula_piece(node_loop(above, k)->value, statement);
        if (!piece)
            return isl_set_free(instances);
        if (!holds(isl_pw_aff_isa_aff(piece->value)))
            instances = isl_set_intersect(instances, isl_pw_aff_domain(copy(piece->value)));
    }
    return instances;
}

/* The outermost place that the same instances reach with the same values. */
static Place *representative(const Place *place)
{
    while (place->parent &&
           (node_is_list(place->parent->node) || place->parent->node->kind == NODE_MARK ||
            place->parent->node->kind == NODE_CONTEXT))
        place = place->parent;
    return (Place *)place;
}

isl_set *place_instances(const Place *place, const Tuple *statement)
{
    Place *owner = representative(place);
    if (!owner->instances)
        owner->instances = pointer_table(isl_set_free);
    isl_set *instances = g_hash_table_lookup(owner->instances, statement);
    if (!instances && (instances = compute_instances(owner, statement)))
        g_hash_table_insert(owner->instances, (gpointer)statement, instances);
    return instances;
}

uint64_t place_shape(const Place *place, const Tuple *statement)
{
    uint64_t shape = 1;
    if (!*statement->name)
        return 0;
    for (place = place->parent ? place->parent : place; place; place = place->parent) {
        const Node *node = place->node;
        const bool selects = node->kind == NODE_DOMAIN || node->kind == NODE_FILTER;
        if (node->kind == NODE_EXTENSION || node->kind == NODE_EXPANSION)
            return 0;
        if (node->kind == NODE_GUARD)
            shape = hash_mix(shape, node->formula->hash);
        for (size_t k = 0; k < (selects ? 1 : node_loop_count(node)); k++) {
            const Piece *piece =
                formula_piece(selects ? node->formula : node_loop(node, k)->value, statement);
            if (!piece)
                return 0;
            shape = hash_mix(hash_mix(shape, k), piece->shape);
        }
    }
    return shape;
}

static isl_map *compute_without(const Place *place, const Tuple *statement, uint64_t skipped)
{
    if (!skipped)
        return compute_values(place, statement);
    isl_map *values = isl_map_from_domain(copy(place_instances(place, statement)));
    for (unsigned depth = 0; values && depth < place->depth; depth++)
        values = depth < 64 && skipped >> depth & 1
                     ? isl_map_add_dims(values, isl_dim_out, 1)
                     : isl_map_flat_range_product(
                           values, isl_map_from_pw_aff(place_loop_value(place, statement, depth)));
    return values;
}

/* Large programs have many statements with the same domain and loops. */
static isl_map *shared_values(const Place *place, const Tuple *statement, uint64_t skipped)
{
    const bool is_costly = skipped || (place->parent && place->parent->node->kind == NODE_BAND);
    const uint64_t shape = is_costly ? place_shape(place, statement) : 0;
    if (!shape)
        return compute_without(place, statement, skipped);
    Place *root = (Place *)place;
    while (root->parent)
        root = root->parent;
    if (!root->shared)
        root->shared = pointer_table(isl_map_free);
    gpointer key = hash_key(hash_mix(shape, skipped));
    isl_map *values = g_hash_table_lookup(root->shared, key);
    if (!values) {
        if (!(values = compute_without(place, statement, skipped)))
            return NULL;
        if (g_hash_table_size(root->shared) == MOST_SHARED)
            g_hash_table_remove_all(root->shared);
        g_hash_table_insert(root->shared, key, values);
    }
    return same_text(isl_map_get_tuple_name(values, isl_dim_in), statement->name)
               ? copy(values)
               : isl_map_set_tuple_name(copy(values), isl_dim_in, statement->name);
}

isl_map *place_values(const Place *place, const Tuple *statement)
{
    Place *owner = representative(place);
    if (!owner->values)
        owner->values = pointer_table(isl_map_free);
    isl_map *values = g_hash_table_lookup(owner->values, statement);
    if (!values && (values = shared_values(owner, statement, 0)))
        g_hash_table_insert(owner->values, (gpointer)statement, values);
    return values;
}

isl_map *place_values_without(const Place *place, const Tuple *statement, uint64_t skipped)
{
    return skipped ? shared_values(place, statement, skipped)
                   : copy(place_values(place, statement));
}

isl_union_set *place_all_instances(const Place *place)
{
    isl_union_set *all = no_instances(place->ctx);
    FOR_EACH (const Tuple, statement, place_statements(place))
        if (place_instances(place, statement))
            all = isl_union_set_add_set(all, copy(place_instances(place, statement)));
    return all;
}

isl_union_map *place_all_values(const Place *place)
{
    isl_union_map *all = isl_union_map_empty_ctx(place->ctx);
    FOR_EACH (const Tuple, statement, place_statements(place))
        if (place_values(place, statement))
            all = isl_union_map_add_map(all, copy(place_values(place, statement)));
    return all;
}

isl_set *place_range(const Place *place)
{
    isl_set *range = isl_set_empty(isl_space_set_alloc(place->ctx, 0, place->depth));
    FOR_EACH (const Tuple, statement, place_statements(place))
        if (place_values(place, statement))
            range = isl_set_coalesce(
                isl_set_union(range, isl_map_range(copy(place_values(place, statement)))));
    return range;
}

isl_pw_aff *place_loop_value(const Place *place, const Tuple *statement, unsigned depth)
{
    const Piece *piece = formula_piece(place_loop_at(place, depth)->value, statement);
    if (piece)
        return copy(piece->value);
    /* The statement came in below the loop. */
    isl_map *value = keep_outputs(copy(place_values(place, statement)), depth, 1);
    g_autoptr(isl_pw_multi_aff) first = isl_map_lexmin_pw_multi_aff(value);
    return isl_pw_multi_aff_get_at(first, 0);
}

static void strand_clear(gpointer data)
{
    place_unref(((Strand *)data)->leaf);
}

GArray *strands_new(void)
{
    return array_of(sizeof(Strand), strand_clear);
}

static bool add_strands(const Place *place, void *strands)
{
    if (place->node->kind == NODE_LEAF)
        FOR_EACH (const Tuple, statement, place_statements(place)) {
            const Strand strand = {statement, place_ref(place)};
            g_array_append_val((GArray *)strands, strand);
        }
    return true;
}

void strands_collect(GArray *strands, const Place *place)
{
    place_walk(place, 0, add_strands, strands);
}

GArray *place_strands(const Place *place)
{
    GArray *strands = strands_new();
    strands_collect(strands, place);
    return strands;
}

const Place *place_common(const Place *first, const Place *second)
{
    while (second->index < first->index || second->index >= first->index + first->node->size)
        first = first->parent;
    return first;
}

void place_walk(const Place *place, unsigned features, bool (*visit)(const Place *, void *),
                void *data)
{
    if ((features && !(place->node->features & features)) || !visit(place, data))
        return;
    for (size_t k = 0; k < place->node->children->len; k++) {
        if (features && !(node_child(place->node, k)->features & features))
            continue;
        g_autoptr(Place) child = place_child(place, k);
        place_walk(child, features, visit, data);
    }
}
