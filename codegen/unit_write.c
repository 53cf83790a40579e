/* A subtree as the text of a tree of its own. */
#include "codegen/unit.h"

#include "ir/affine.h"
#include "tree/options.h"

typedef struct {
    Unit unit;
    const Place *top;
    GHashTable *strand_counts;
    GString *extras;
} UnitWriter;

void unit_clear(Unit *unit)
{
    g_string_free(unit->text, true);
    g_ptr_array_unref(unit->statements);
    g_hash_table_unref(unit->numbers);
}

static Unit unit_new(void)
{
    return (Unit){g_string_new(""), g_ptr_array_new(), pointer_table(NULL), 0};
}

/* From the numbered, flat and nameless form of a statement's space to the space itself. */
static isl_multi_aff *from_numbered(Unit *unit, TAKE isl_space *space)
{
    const Tuple *statement = tuple_of(copy(space));
    if (!g_hash_table_contains(unit->numbers, statement)) {
        g_hash_table_insert(unit->numbers, (gpointer)statement,
                            GUINT_TO_POINTER(unit->statements->len));
        g_ptr_array_add(unit->statements, (gpointer)statement);
    }
    char name[16];
    g_snprintf(name, sizeof name, "S%u",
               GPOINTER_TO_UINT(g_hash_table_lookup(unit->numbers, statement)));
    isl_space *flat =
        isl_space_add_unnamed_tuple_ui(isl_space_params(copy(space)), statement->rank);
    flat = isl_space_set_tuple_name(flat, isl_dim_set, name);
    return isl_multi_aff_identity(isl_space_map_from_domain_and_range(flat, space));
}

static isl_set *numbered_set(Unit *unit, TAKE isl_set *set)
{
    return isl_set_preimage_multi_aff(set, from_numbered(unit, isl_set_get_space(set)));
}

static isl_pw_aff *numbered_value(Unit *unit, isl_pw_aff *value)
{
    return isl_pw_aff_pullback_multi_aff(copy(value),
                                         from_numbered(unit, isl_pw_aff_get_domain_space(value)));
}

static void write_key(Unit *unit, const char *key, TAKE char *value)
{
    g_string_append_printf(unit->text, "%s: \"%s\"", key, value ? value : "");
    free(value);
}

static void write_instances(Unit *unit, const char *key, TAKE isl_union_set *instances)
{
    write_key(unit, key, isl_union_set_to_str(instances));
    isl_union_set_free(instances);
}

static void write_set(Unit *unit, const char *key, TAKE isl_set *set)
{
    write_key(unit, key, isl_set_to_str(set));
    isl_set_free(set);
}

static isl_set *inner_part(const UnitWriter *writer, isl_set *over_loops)
{
    return set_bind(copy(over_loops), counter_names(), writer->top->depth);
}

static void write_band(UnitWriter *writer, const Place *place)
{
    g_autoptr(isl_multi_union_pw_aff) band = NULL;
    FOR_ITEMS (const Loop, loop, place->node->loops) {
        isl_union_pw_aff *value = no_value(place->ctx);
        FOR_EACH (const Tuple, statement, place_statements(place))
            if (formula_piece(loop->value, statement))
                value = isl_union_pw_aff_add_pw_aff(
                    value,
                    numbered_value(&writer->unit, formula_piece(loop->value, statement)->value));
        isl_multi_union_pw_aff *member = isl_multi_union_pw_aff_from_union_pw_aff(value);
        band = band ? isl_multi_union_pw_aff_flat_range_product(band, member) : member;
    }
    write_key(&writer->unit, "schedule", isl_multi_union_pw_aff_to_str(band));
    const Formula *isolated = place->node->formula;
    isl_union_set *options =
        band_options(place->node, isolated ? inner_part(writer, isolated->set) : NULL);
    if (options)
        write_instances(&writer->unit, ", options", options);
}

static void write_filter(UnitWriter *writer, const Place *inside)
{
    isl_union_set *filter = no_instances(inside->ctx);
    FOR_EACH (const Tuple, statement, place_statements(inside))
        filter = isl_union_set_add_set(
            filter,
            numbered_set(&writer->unit,
                         copy(formula_piece(inside->parent->node->formula, statement)->instances)));
    write_instances(&writer->unit, "filter", filter);
}

static isl_union_map *numbered_maps(UnitWriter *writer, isl_union_map *maps, bool from_loops)
{
    isl_union_map *result = isl_union_map_empty_ctx(writer->top->ctx);
    g_autoptr(GPtrArray) ordered = maps_in_order(maps, isl_dim_out);
    FOR_EACH (isl_map, map, ordered) {
        isl_map *part = isl_map_preimage_range_multi_aff(
            copy(map), from_numbered(&writer->unit, isl_space_range(isl_map_get_space(map))));
        part =
            from_loops
                ? map_bind(part, isl_dim_in, counter_names(), writer->top->depth)
                : isl_map_preimage_domain_multi_aff(
                      part, from_numbered(&writer->unit, isl_space_domain(isl_map_get_space(map))));
        result = isl_union_map_add_map(result, part);
    }
    return result;
}

static void write_renaming(UnitWriter *writer, const Node *node)
{
    if (node->kind == NODE_EXPANSION) {
        g_autoptr(isl_union_map) original =
            isl_union_map_from_union_pw_multi_aff(copy(node->contraction->function));
        g_autoptr(isl_union_pw_multi_aff) contraction =
            isl_union_pw_multi_aff_from_union_map(numbered_maps(writer, original, false));
        write_key(&writer->unit, "contraction", isl_union_pw_multi_aff_to_str(contraction));
        g_string_append(writer->unit.text, ", ");
    }
    g_autoptr(isl_union_map) maps =
        numbered_maps(writer, node->formula->map, node->kind == NODE_EXTENSION);
    write_key(&writer->unit, node_kind_name(node->kind), isl_union_map_to_str(maps));
}

/* A leaf is marked if its calls could not be traced to it otherwise, or if it has extras. */
static void write_leaf(UnitWriter *writer, const Place *place)
{
    const size_t index = place->index - writer->top->index;
    const GPtrArray *extras = place->node->extras;
    bool marked = extras;
    FOR_EACH (const Tuple, statement, place_statements(place)) {
        marked |= GPOINTER_TO_UINT(g_hash_table_lookup(writer->strand_counts, statement)) > 1;
        for (guint k = 0; extras && k < extras->len; k++) {
            const Piece *piece = formula_piece(extras->pdata[k], statement);
            g_autoptr(isl_pw_aff) value =
                piece ? numbered_value(&writer->unit, piece->value) : NULL;
            g_autofree char *text = value ? isl_pw_aff_to_str(value) : NULL;
            if (text)
                g_string_append_printf(writer->extras, "\n%zu %u %s", index, k, text);
        }
    }
    if (marked)
        g_string_append_printf(writer->unit.text, "mark: \"%zu\", child: { leaf }", index);
    else
        g_string_append(writer->unit.text, "leaf");
}

static void write_node(UnitWriter *writer, const Place *place)
{
    const Node *node = place->node;
    GString *text = writer->unit.text;
    g_autoptr(Place) first = node->children->len ? place_child(place, 0) : NULL;
    g_string_append(text, "{ ");
    /* An extension may bring statements to a subtree that has none, but not into a loop. */
    const bool may_gain = node->features & HAS_RENAMING && node->kind != NODE_BAND;
    if (!first || (place_statements(place)->len == 0 && !may_gain && node->kind != NODE_FILTER)) {
        write_leaf(writer, place);
    } else if (node_is_list(node)) {
        g_string_append_printf(text, "%s: [ ", node_kind_name(node->kind));
        for (size_t k = 0; k < node->children->len; k++) {
            g_autoptr(Place) child = place_child(place, k);
            g_string_append(text, k ? ", " : "");
            write_node(writer, child);
        }
        g_string_append(text, " ]");
    } else {
        if (node->kind == NODE_BAND)
            write_band(writer, place);
        else if (node->kind == NODE_FILTER)
            write_filter(writer, first);
        else if (node->kind == NODE_MARK)
            g_string_append_printf(text, "mark: \"%zu\"", place->index - writer->top->index);
        else if (node->kind == NODE_CONTEXT || node->kind == NODE_GUARD)
            write_set(&writer->unit, node_kind_name(node->kind),
                      inner_part(writer, node->formula->set));
        else
            write_renaming(writer, node);
        /* isl may split a band between its statements and repeat the marks below it in each part,
         * but never across an extension. pleach's own marks declare things, and must stay whole. */
        const bool stays_whole =
            node->kind == NODE_MARK && node->leaves > 1 && g_str_has_prefix(node->mark, "pleach ");
        g_string_append(text, stays_whole ? ", child: { extension: \"{ }\", child: " : ", child: ");
        write_node(writer, first);
        g_string_append(text, stays_whole ? " }" : "");
    }
    g_string_append(text, " }");
}

/* Leaves the text open for the child of the root. */
static void write_top(Unit *unit, TAKE isl_union_set *instances, isl_set *context)
{
    isl_union_set *domain = isl_union_set_align_params(instances, isl_set_get_space(context));
    g_autoptr(isl_set) known = isl_set_from_params(copy(context));
    g_autofree char *context_text = isl_set_to_str(known);
    g_autofree char *domain_text = isl_union_set_to_str(domain);
    g_string_printf(unit->text, "%s\n%s\n{ ", context_text ? context_text : "",
                    domain_text ? domain_text : "");
    write_instances(unit, "domain", isl_union_set_universe(domain));
    g_string_append(unit->text, ", child: ");
}

Unit unit_of_subtree(const Place *place, isl_set *context, uint64_t implied)
{
    g_autoptr(GHashTable) counts = pointer_table(NULL);
    g_autoptr(GString) extras = g_string_new("");
    UnitWriter writer = {unit_new(), place, counts, extras};
    g_autoptr(GArray) strands = place_strands(place);
    FOR_ITEMS (const Strand, strand, strands) {
        g_hash_table_insert(
            counts, (gpointer)strand->statement,
            GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, strand->statement)) + 1));
        writer.unit.loops =
            MAX(writer.unit.loops, strand->leaf->depth - place->depth + strand->statement->rank);
    }
    isl_union_set *domain = no_instances(place->ctx);
    FOR_EACH (const Tuple, statement, place_statements(place)) {
        isl_map *values = place_values_without(place, statement, implied);
        if (values)
            domain = isl_union_set_add_set(
                domain, numbered_set(&writer.unit,
                                     isl_map_domain(map_bind(values, isl_dim_out, counter_names(),
                                                             place->depth))));
    }
    write_top(&writer.unit, domain, context);
    write_node(&writer, place);
    g_string_append_printf(writer.unit.text, " }%s", extras->str);
    return writer.unit;
}

Unit unit_of_loops(isl_set *values, isl_set *context)
{
    Unit unit = unit_new();
    unit.loops = set_rank(values);
    isl_set *domain = numbered_set(&unit, copy(values));
    isl_multi_aff *identity = isl_multi_aff_reset_tuple_id(
        isl_multi_aff_identity_on_domain_space(isl_set_get_space(domain)), isl_dim_out);
    g_autoptr(isl_multi_union_pw_aff) band = isl_multi_union_pw_aff_from_multi_aff(identity);
    write_top(&unit, isl_union_set_from_set(domain), context);
    if (set_rank(values) > 0)
        write_key(&unit, "{ schedule", isl_multi_union_pw_aff_to_str(band));
    else
        g_string_append(unit.text, "{ leaf");
    g_string_append(unit.text, " } }");
    return unit;
}
