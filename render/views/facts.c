#include "render/views/facts.h"

#include "render/views/outline.h"
#include "tree/analysis/locality.h"
#include "tree/order.h"
#include "tree/target.h"

/* A node over more statements than this gets a summary in place of their details. */
enum { MOST_DETAILED = 12 };

static void fact_clear(gpointer data)
{
    g_free(((Fact *)data)->value);
}

static void add_fact(GArray *facts, const char *name, TAKE char *value)
{
    g_array_append_val(facts, ((Fact){name, value}));
}

static char *yes_or_no(bool answer)
{
    return g_strdup(answer ? "yes" : "no");
}

static char *loop_names(const GPtrArray *names)
{
    GString *out = g_string_new(names->len ? "" : "none");
    FOR_EACH (const char, name, names)
        g_string_append_printf(out, "%s%s", out->len ? " " : "", name);
    return g_string_free(out, false);
}

static void add_strides(GArray *facts, const Program *program, const Place *band, unsigned depth)
{
    static const char *const kinds[] = {"the same element", "stride 1", "step", "irregular"};
    g_autoptr(GArray) strands = place_strands(band);
    FOR_ITEMS (const Strand, strand, strands) {
        const Statement *statement =
            loop_is_tile(strand, depth) ? NULL : program_statement(program, strand->statement);
        for (guint k = 0; statement && k < statement->accesses->len; k++) {
            const Access *access = statement_access(statement, k);
            g_autofree char *change = NULL;
            if (access->array->rank == access->array->private_rank)
                continue;
            const StepKind kind = access_step(strand, access, depth, &change);
            add_fact(facts, "stride",
                     g_strdup_printf("%s %s %s: %s%s%s", strand->statement->name,
                                     !access->writes ? "reads"
                                     : access->reads ? "updates"
                                                     : "writes",
                                     access->array->spelling, kinds[kind],
                                     kind == STEP_FAR ? " " : "", kind == STEP_FAR ? change : ""));
        }
    }
}

static char *footprint_text(double bytes, const GArray *sizes, const size_t *caches)
{
    g_autofree char *amount =
        g_format_size_full((guint64)MIN(bytes, 1e18), G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *at = settings_format(sizes, "=", " ");
    size_t level = 0;
    while (level < 3 && bytes > (double)caches[level])
        level++;
    g_autofree char *cache = g_format_size_full(caches[MIN(level, 2)], G_FORMAT_SIZE_IEC_UNITS);
    GString *out = g_string_new("");
    g_string_printf(out, "%s%s%s, which %s L%zu (%s)", amount, *at ? " at " : "", at,
                    level < 3 ? "fits" : "exceeds", MIN(level, 2) + 1, cache);
    g_string_replace(out, "\xc2\xa0", " ", 0);
    return g_string_free(out, false);
}

static void add_loop_facts(GArray *facts, const Program *program, const Place *band, size_t member,
                           const GArray *sizes, const size_t *caches)
{
    const Node *node = band->node;
    const Loop *loop = node_loop(node, member);
    const unsigned depth = band->depth + (unsigned)member;
    g_autofree char *traits = loop_traits(loop);
    add_fact(facts, "loop", g_strdup_printf("%s%s%s", loop->name, *traits ? ": " : "", traits));
    add_fact(facts, "schedule", node_band_text(node));
    g_autoptr(GString) flags = g_string_new(node->permutable ? "permutable" : "not permutable");
    FOR_ITEMS (const Loop, each, node->loops)
        g_string_append_printf(flags, ", %s %scoincident", each->name,
                               each->coincident ? "" : "not ");
    add_fact(facts, "flags", g_strdup(flags->str));
    if (!program_has_dependences(program))
        return;
    g_autoptr(Witness) carried = loop_carried(program, band, (unsigned)member);
    add_fact(facts, "parallel",
             carried ? g_strdup_printf("no: %s before %s", carried->source, carried->sink)
                     : g_strdup("yes"));
    const size_t count = node_loop_count(node);
    const uint64_t forward = loop_facts(program, band, (unsigned)count).forward;
    add_fact(facts, "tileable", yes_or_no(count < 64 && forward + 1 == (uint64_t)1 << count));
    if (!program->has_accesses || place_statements(band)->len > MOST_DETAILED)
        return;
    add_strides(facts, program, band, depth);
    const double bytes = sizes ? footprint_bytes(program, band, depth, sizes) : -1;
    if (bytes >= 0)
        add_fact(facts, "footprint", footprint_text(bytes, sizes, caches));
}

GArray *node_facts(const Program *program, const Place *place, size_t member, const GArray *sizes,
                   const size_t *caches)
{
    GArray *facts = array_of(sizeof(Fact), fact_clear);
    const Node *node = place->node;
    g_autoptr(GPtrArray) outer = place_loop_names(place);
    g_autoptr(Place) inside = node->kind == NODE_FILTER ? place_child(place, 0) : place_ref(place);
    add_fact(facts, "kind", g_strdup(node_kind_name(node->kind)));
    add_fact(facts, "path", place_path(place));
    add_fact(facts, "target", target_name(place, member));
    add_fact(facts, "outside", loop_names(outer));
    add_fact(facts, "anchored", yes_or_no(node->features & HAS_ANCHOR));
    if (node->kind == NODE_BAND)
        add_loop_facts(facts, program, place, member, sizes, caches);
    if (node_is_list(node))
        add_fact(facts, "children", g_strdup_printf("%u", node->children->len));
    if (node->kind == NODE_MARK || node->formula)
        add_fact(facts, node->kind == NODE_BAND ? "isolated" : node_kind_name(node->kind),
                 g_strdup(node->formula ? node->formula->text : node->mark));
    if (node->contraction)
        add_fact(facts, "contraction", g_strdup(node->contraction->text));
    add_fact(facts, "statements", g_strdup_printf("%u", place_statements(inside)->len));
    for (guint k = 0; place->parent && place_statements(inside)->len <= MOST_DETAILED &&
                      k < place_statements(inside)->len;
         k++)
        if (place_instances(inside, place_statements(inside)->pdata[k]))
            add_fact(facts, "instances",
                     isl_set_to_str(place_instances(inside, place_statements(inside)->pdata[k])));
    return facts;
}

void facts_print(Document *out, const GArray *facts)
{
    FOR_ITEMS (const Fact, fact, facts) {
        document_print(out, STYLE_DIM, "%s:%*s", fact->name, (int)(12 - strlen(fact->name)), "");
        document_add(out, STYLE_PLAIN, fact->value);
    }
}

static void row_clear(gpointer data)
{
    g_free(((DependenceRow *)data)->distance);
}

static void add_rows(GArray *rows, const DependenceRow *like, TAKE isl_set *distances)
{
    g_autoptr(isl_set) owned = distances;
    g_autoptr(GPtrArray) texts = distance_texts(owned);
    FOR_EACH (const char, text, texts) {
        DependenceRow row = *like;
        row.distance = g_strdup(text);
        g_array_append_val(rows, row);
    }
}

static void add_strand_rows(GArray *rows, const Nearest *dependence, const Strand *source,
                            const Strand *sink)
{
    isl_map *from = place_values(source->leaf, source->statement);
    isl_map *to = place_values(sink->leaf, sink->statement);
    const Place *common = place_common(source->leaf, sink->leaf);
    if (!from || !to)
        return;
    g_autoptr(isl_set) rest = link_distances(
        isl_map_apply_range(isl_map_apply_domain(copy(dependence->relation), copy(from)), copy(to)),
        0, common->depth);
    DependenceRow row = {dependence->kind,
                         dependence->array ? dependence->array->spelling : NULL,
                         source->statement->name,
                         sink->statement->name,
                         NULL,
                         NULL,
                         false};
    for (unsigned depth = 0; depth < common->depth; depth++) {
        const Loop *loop = place_loop_at(common, depth);
        row.carrier = loop->name;
        row.is_broken = loop_is_concurrent(loop);
        add_rows(rows, &row, isl_set_lower_bound_si(copy(rest), isl_dim_set, depth, 1));
        row.is_broken = true;
        add_rows(rows, &row, isl_set_upper_bound_si(copy(rest), isl_dim_set, depth, -1));
        rest = isl_set_fix_si(rest, isl_dim_set, depth, 0);
    }
    row.carrier = NULL;
    row.is_broken = strands_sequencing(source, sink) != RUNS_BEFORE;
    add_rows(rows, &row, copy(rest));
}

GArray *dependence_rows(const Program *program, const Place *place)
{
    GArray *rows = array_of(sizeof(DependenceRow), row_clear);
    g_autoptr(GArray) strands = place_strands(place);
    g_autoptr(GHashTable) of_statement = strands_by_statement(strands);
    g_autoptr(GArray) dependences = nearest_dependences(program, of_statement);
    FOR_ITEMS (const Nearest, dependence, dependences) {
        const GPtrArray *sources = g_hash_table_lookup(of_statement, dependence->source->tuple);
        const GPtrArray *sinks = g_hash_table_lookup(of_statement, dependence->sink->tuple);
        FOR_EACH (const Strand, source, sources)
            FOR_EACH (const Strand, sink, sinks)
                add_strand_rows(rows, dependence, source, sink);
    }
    return rows;
}

void dependence_rows_print(Document *out, const GArray *rows)
{
    int widths[3] = {0};
    FOR_ITEMS (const DependenceRow, row, rows) {
        widths[0] = MAX(widths[0], (int)(strlen(row->source) + strlen(row->sink)));
        widths[1] = MAX(widths[1], row->array ? (int)strlen(row->array) : 0);
        widths[2] = MAX(widths[2], (int)strlen(row->distance));
    }
    FOR_ITEMS (const DependenceRow, row, rows) {
        document_print(out, STYLE_KEYWORD, "%-*s", row->array ? 7 : 9,
                       dependence_kind_name(row->kind));
        document_addf(out, STYLE_PLAIN, "%s -> %-*s  %-*s  ", row->source,
                      widths[0] - (int)strlen(row->source), row->sink, widths[1],
                      row->array ? row->array : "");
        document_addf(out, row->is_broken ? STYLE_BAD : STYLE_NUMBER, "%-*s  ", widths[2],
                      row->distance);
        if (row->is_broken)
            document_addf(out, STYLE_BAD, "broken%s%s", row->carrier ? " by " : "",
                          row->carrier ? row->carrier : "");
        else
            document_addf(out, STYLE_DIM, "%s%s",
                          row->carrier ? "carried by " : "kept by the sequence",
                          row->carrier ? row->carrier : "");
    }
    if (rows->len == 0)
        document_print(out, STYLE_DIM, "no dependences");
}

char *schedule_text(const Place *place, const char *separator)
{
    g_autoptr(GArray) strands = place_strands(place);
    g_autoptr(isl_union_map) schedule = strands_schedule(strands, place);
    g_autoptr(GPtrArray) maps = maps_in_order(schedule, isl_dim_in);
    g_autoptr(isl_space) parameters = isl_union_map_get_space(schedule);
    g_autofree char *head = isl_space_to_str(parameters);
    GString *out = g_string_new_len(head, strchr(head, '{') + 2 - head);
    FOR_EACH (isl_map, map, maps) {
        g_autofree char *text = isl_map_to_str(map);
        const char *inside = strchr(text, '{') + 2;
        g_string_append_printf(out, "%s%.*s", map == maps->pdata[0] ? "" : separator,
                               (int)strlen(inside) - 2, inside);
    }
    return g_string_free(g_string_append(out, " }"), false);
}
