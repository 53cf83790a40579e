#include "render/views/dependences.h"

#include "render/views/relations.h"
#include "tree/analysis/locality.h"
#include "tree/order.h"

/* Distances are listed one by one if a box of this size holds them. */
enum { MOST_LISTED = 12 };

static void row_clear(gpointer data)
{
    DistanceRow *row = data;
    isl_map_free(row->pairs);
    g_array_unref(row->distance);
    g_ptr_array_unref(row->loops[0]);
    g_ptr_array_unref(row->loops[1]);
    g_ptr_array_unref(row->if_fused);
}

static GArray *box_around(isl_set *distances)
{
    GArray *box = array_of(sizeof(DistanceRange), NULL);
    for (unsigned k = 0; k < set_rank(distances); k++) {
        DistanceRange range = {0};
        distance_range(distances, k, &range.least, &range.most);
        g_array_append_val(box, range);
    }
    return box;
}

static isl_stat add_vector(isl_point *point, void *vectors)
{
    g_autoptr(isl_set) single = isl_set_from_point(point);
    g_ptr_array_add(vectors, box_around(single));
    return isl_stat_ok;
}

static int by_entries(gconstpointer first_place, gconstpointer second_place)
{
    const GArray *first = *(const GArray *const *)first_place;
    const GArray *second = *(const GArray *const *)second_place;
    for (guint k = 0; k < first->len; k++) {
        const long one = g_array_index(first, DistanceRange, k).least;
        const long other = g_array_index(second, DistanceRange, k).least;
        if (one != other)
            return one < other ? -1 : 1;
    }
    return 0;
}

/* Each distance if they are few, and otherwise one box around them. */
static GPtrArray *vectors_of(TAKE isl_set *distances)
{
    GPtrArray *vectors = list_of(g_array_unref);
    g_autoptr(isl_set) plain = isl_set_project_out_all_params(distances);
    if (!fails(isl_set_is_empty(plain)))
        return vectors;
    g_autoptr(GArray) box = box_around(plain);
    double count = 1;
    FOR_ITEMS (const DistanceRange, range, box)
        count *= (double)range->most - (double)range->least + 1;
    if (count > 1 && count <= MOST_LISTED)
        isl_set_foreach_point(plain, add_vector, vectors);
    else
        g_ptr_array_add(vectors, g_steal_pointer(&box));
    g_ptr_array_sort(vectors, by_entries);
    return vectors;
}

static const char *direction_of(DistanceRange range)
{
    if (range.least >= 0)
        return range.least > 0 ? "+" : "0+";
    if (range.most <= 0)
        return range.most < 0 ? "-" : "0-";
    return "*";
}

char *distance_text(const GArray *distance)
{
    GString *out = g_string_new("(");
    FOR_ITEMS (const DistanceRange, range, distance) {
        g_string_append(out, out->len > 1 ? ", " : "");
        if (range->least == range->most)
            g_string_append_printf(out, "%ld", range->least);
        else
            g_string_append(out, direction_of(*range));
    }
    return g_string_free(g_string_append_c(out, ')'), false);
}

/* One dependence between two strands. */
typedef struct {
    DistanceRow like;
    isl_map
        *differences; /* From [source -> sink] to the differences in the loops that both have. */
    unsigned shared;
} Measure;

/* Adds the rows for some differences in the shared loops. */
static void add_rows(GArray *rows, const Measure *measure, TAKE isl_set *differences)
{
    g_autoptr(isl_set) part = differences;
    const unsigned unshared = set_rank(part) - measure->shared;
    g_autoptr(GPtrArray) vectors =
        vectors_of(isl_set_project_out(copy(part), isl_dim_set, measure->shared, unshared));
    FOR_EACH (GArray, vector, vectors) {
        isl_set *own = copy(part);
        for (guint k = 0; vectors->len > 1 && k < vector->len; k++)
            own =
                isl_set_fix_val(own, isl_dim_set, k,
                                isl_val_int_from_si(isl_set_get_ctx(part),
                                                    g_array_index(vector, DistanceRange, k).least));
        DistanceRow row = measure->like;
        row.distance = g_array_ref(vector);
        row.if_fused = unshared ? vectors_of(copy(own)) : g_ptr_array_new();
        row.pairs = isl_set_unwrap(
            isl_map_domain(isl_map_intersect_range(copy(measure->differences), own)));
        g_ptr_array_ref(row.loops[0]);
        g_ptr_array_ref(row.loops[1]);
        g_array_append_val(rows, row);
    }
}

static isl_map *differences_of(isl_map *relation, isl_map *from, isl_map *to, unsigned depth)
{
    isl_map *values =
        isl_map_product(keep_outputs(copy(from), 0, depth), keep_outputs(copy(to), 0, depth));
    values = isl_map_intersect_domain(values, isl_map_wrap(copy(relation)));
    isl_map *subtraction = isl_map_deltas_map(
        isl_map_universe(isl_space_unwrap(isl_space_range(isl_map_get_space(values)))));
    return isl_map_apply_range(values, subtraction);
}

static void add_strand_rows(GArray *rows, const Nearest *dependence, const Strand *source,
                            const Strand *sink)
{
    isl_map *from = place_values(source->leaf, source->statement);
    isl_map *to = place_values(sink->leaf, sink->statement);
    if (!from || !to)
        return;
    const Place *common = place_common(source->leaf, sink->leaf);
    const unsigned depth = MIN(source->leaf->depth, sink->leaf->depth);
    g_autoptr(GPtrArray) source_loops = place_loop_names(source->leaf);
    g_autoptr(GPtrArray) sink_loops = place_loop_names(sink->leaf);
    g_ptr_array_set_size(source_loops, (gint)depth);
    g_ptr_array_set_size(sink_loops, (gint)depth);
    g_autoptr(isl_map) differences = differences_of(dependence->relation, from, to, depth);
    g_autoptr(isl_set) rest = isl_map_range(copy(differences));
    Measure measure = {{.kind = dependence->kind,
                        .array = dependence->array ? dependence->array->spelling : NULL,
                        .source = source->statement->name,
                        .sink = sink->statement->name,
                        .loops = {source_loops, sink_loops}},
                       differences,
                       common->depth};
    DistanceRow *row = &measure.like;
    for (unsigned k = 0; rest && k < common->depth; k++) {
        const Loop *loop = place_loop_at(common, k);
        row->carrier = loop->name;
        row->is_broken = loop_is_concurrent(loop);
        add_rows(rows, &measure, isl_set_lower_bound_si(copy(rest), isl_dim_set, k, 1));
        row->is_broken = true;
        add_rows(rows, &measure, isl_set_upper_bound_si(copy(rest), isl_dim_set, k, -1));
        rest = isl_set_fix_si(rest, isl_dim_set, k, 0);
    }
    row->carrier = NULL;
    row->is_broken = strands_sequencing(source, sink) != RUNS_BEFORE;
    if (rest)
        add_rows(rows, &measure, copy(rest));
}

GArray *distance_rows(const Program *program, const Place *place)
{
    GArray *rows = array_of(sizeof(DistanceRow), row_clear);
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

static void print_keeper(Document *out, const DistanceRow *row)
{
    if (row->carrier)
        document_addf(out, row->is_broken ? STYLE_BAD : STYLE_DIM, "%s by %s",
                      row->is_broken ? "broken" : "carried", row->carrier);
    else if (row->is_broken)
        document_add(out, STYLE_BAD, "broken");
    else
        document_add(out, STYLE_DIM, "kept by the sequence");
    if (row->if_fused->len > 0)
        document_add(out, STYLE_DIM, "; if fused:");
    FOR_EACH (const GArray, vector, row->if_fused) {
        g_autofree char *text = distance_text(vector);
        document_addf(out, STYLE_NUMBER, " %s", text);
    }
}

void distance_rows_print(Document *out, const GArray *rows)
{
    int widths[3] = {0};
    FOR_ITEMS (const DistanceRow, row, rows) {
        g_autofree char *distance = distance_text(row->distance);
        widths[0] = MAX(widths[0], (int)(strlen(row->source) + strlen(row->sink)));
        widths[1] = MAX(widths[1], row->array ? (int)strlen(row->array) : 0);
        widths[2] = MAX(widths[2], (int)strlen(distance));
    }
    FOR_ITEMS (const DistanceRow, row, rows) {
        g_autofree char *distance = distance_text(row->distance);
        document_print(out, STYLE_KEYWORD, "%-*s", row->array ? 7 : 9,
                       dependence_kind_name(row->kind));
        document_addf(out, STYLE_PLAIN, "%s -> %-*s  %-*s  ", row->source,
                      widths[0] - (int)strlen(row->source), row->sink, widths[1],
                      row->array ? row->array : "");
        document_addf(out, row->is_broken ? STYLE_BAD : STYLE_NUMBER, "%-*s  ", widths[2],
                      distance);
        print_keeper(out, row);
        g_autofree char *relation = relation_text(row->pairs);
        document_print(out, STYLE_DIM, "  %s", relation);
    }
    if (rows->len == 0)
        document_print(out, STYLE_DIM, "no dependences");
}
