#include "render/views/facts.h"

#include "render/views/directives.h"
#include "render/views/outline.h"
#include "render/views/structure.h"
#include "render/views/values.h"
#include "tree/analysis/locality.h"
#include "tree/environment.h"
#include "tree/order.h"
#include "tree/target.h"

/* A node over more statements than this gets a summary in place of their details. */
enum { MOST_DETAILED = 12 };

static void fact_clear(gpointer data)
{
    g_free(((Fact *)data)->text);
}

void facts_clear(NodeReport *facts)
{
    g_array_unref(facts->lines);
    json_decref(facts->fields);
}

void facts_add(NodeReport *facts, const char *name, char *text)
{
    g_array_append_val(facts->lines, ((Fact){name, text, false}));
}

/* A fact that is a text for programs too. */
static void add_text(NodeReport *facts, const char *name, TAKE char *text, bool is_evident)
{
    json_object_set_new(facts->fields, name, json_of_text(text));
    g_array_append_val(facts->lines, ((Fact){name, text, is_evident}));
}

static void add_count(NodeReport *facts, const char *name, guint count)
{
    json_object_set_new(facts->fields, name, json_integer(count));
    g_array_append_val(facts->lines, ((Fact){name, g_strdup_printf("%u", count), true}));
}

static void add_answer(NodeReport *facts, const char *name, bool answer, TAKE char *reason)
{
    json_object_set_new(facts->fields, name, json_boolean(answer));
    facts_add(facts, name, g_strconcat(answer ? "yes" : "no", reason ? ": " : "", reason, NULL));
    g_free(reason);
}

static json_t *list_field(NodeReport *facts, const char *name)
{
    if (!json_object_get(facts->fields, name))
        json_object_set_new(facts->fields, name, json_array());
    return json_object_get(facts->fields, name);
}

static void add_outer_loops(NodeReport *facts, const Place *place)
{
    json_t *list = list_field(facts, "outer_loops");
    GString *text = g_string_new(place->depth ? "" : "none");
    for (unsigned depth = 0; depth < place->depth; depth++) {
        g_string_append_printf(text, "%s%s", depth ? " " : "", place_loop_at(place, depth)->name);
        json_array_append_new(list, json_of_text(place_loop_at(place, depth)->name));
    }
    add_text(facts, "outside", g_string_free(text, false), true);
}

bool array_is_packed(const Place *place, const Array *array)
{
    for (; place; place = place->parent)
        if (node_is_pack(place->node) && same_text(place->node->meaning.array, array->name))
            return true;
    return false;
}

static void add_stride(NodeReport *facts, const Strand *strand, const Access *access,
                       unsigned depth)
{
    static const struct {
        const char *name, *phrase;
    } kinds[] = {[STEP_NONE] = {"same", "the same element"},
                 [STEP_NEIGHBOUR] = {"unit", "stride 1"},
                 [STEP_FAR] = {"far", "step"},
                 [STEP_UNKNOWN] = {"irregular", "irregular"}};
    g_autofree char *change = NULL;
    const StepKind kind = access_step(strand, access, depth, &change);
    const char *storing = access->reads ? "updates" : "writes";
    const char *use = access->writes ? storing : "reads";
    const bool is_packed = array_is_packed(strand->leaf, access->array);
    g_autofree char *text =
        g_strdup_printf("%s %s %s: %s%s%s%s", strand->statement->name, use, access->array->spelling,
                        kinds[kind].phrase, kind == STEP_FAR ? " " : "",
                        kind == STEP_FAR ? change : "", is_packed ? ", before it is packed" : "");
    if (same_text(text, g_array_index(facts->lines, Fact, facts->lines->len - 1).text))
        return;
    facts_add(facts, "stride", g_steal_pointer(&text));
    json_array_append_new(list_field(facts, "strides"),
                          json_pack("{s:o, s:o, s:s, s:s, s:o, s:b}", "statement",
                                    json_of_text(strand->statement->name), "array",
                                    json_of_text(access->array->spelling), "use", use, "kind",
                                    kinds[kind].name, "step", json_of_text(change), "packed",
                                    is_packed));
}

static void add_strides(NodeReport *facts, const Program *program, const Place *band,
                        unsigned depth)
{
    g_autoptr(GArray) strands = place_strands(band);
    FOR_ITEMS (const Strand, strand, strands) {
        const Statement *statement =
            loop_is_tile(strand, depth) ? NULL : program_statement(program, strand->statement);
        for (guint k = 0; statement && k < statement->accesses->len; k++) {
            const Access *access = statement_access(statement, k);
            if (access->array->rank > access->array->private_rank)
                add_stride(facts, strand, access, depth);
        }
    }
}

static void add_footprint(NodeReport *facts, const char *loop, double bytes, const GArray *sizes,
                          const size_t *caches)
{
    enum { LEVELS = 3 };
    g_autofree char *amount =
        g_format_size_full((guint64)MIN(bytes, 1e18), G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *at = settings_format(sizes, "=", " ");
    size_t level = 0;
    while (level + 1 < LEVELS && bytes > (double)caches[level])
        level++;
    const bool fits = bytes <= (double)caches[level];
    g_autofree char *cache = g_format_size_full(caches[level], G_FORMAT_SIZE_IEC_UNITS);
    GString *out = g_string_new("");
    g_string_printf(out, "%s%s%s, which %s L%zu (%s), in one run of loop %s", amount,
                    *at ? " at " : "", at, fits ? "fits" : "exceeds", level + 1, cache, loop);
    g_string_replace(out, "\xc2\xa0", " ", 0);
    facts_add(facts, "footprint", g_string_free(out, false));
    json_t *parameters = json_object();
    FOR_ITEMS (const Setting, setting, sizes)
        json_object_set_new(parameters, setting->name, json_integer(setting->value));
    json_object_set_new(facts->fields, "footprint",
                        json_pack("{s:f, s:o, s:o}", "bytes", bytes, "cache",
                                  fits ? json_integer((json_int_t)level + 1) : json_null(),
                                  "parameters", parameters));
}

static void add_parallel(NodeReport *facts, const Program *program, const Place *band,
                         size_t member)
{
    const char *name = node_loop(band->node, member)->name;
    g_autoptr(Witness) carried = loop_carried(program, band, (unsigned)member);
    add_answer(facts, "parallel", !carried,
               carried ? g_strdup_printf("%s must run before %s, in a later iteration of loop %s",
                                         carried->source, carried->sink, name)
                       : g_strdup_printf("no dependence joins two iterations of loop %s", name));
    if (carried)
        json_object_set_new(facts->fields, "carried",
                            json_pack("{s:o, s:o, s:o}", "source", json_of_text(carried->source),
                                      "sink", json_of_text(carried->sink), "array",
                                      json_of_text(carried->array)));
}

static void add_thread_bound(NodeReport *facts, const Program *program, const Place *band)
{
    FOR_EACH (const Tuple, tuple, place_statements(band)) {
        const Statement *statement = program_statement(program, tuple);
        if (statement && statement->thread_bound) {
            add_answer(facts, "threads", false,
                       g_strdup_printf("%s has to stay on one thread: %s", tuple->name,
                                       statement->thread_bound));
            return;
        }
    }
}

static void add_tileable(NodeReport *facts, const Program *program, const Place *band)
{
    const unsigned tileable = band_facts(program, band, true).tileable;
    if (tileable == node_loop_count(band->node)) {
        add_answer(facts, "tileable", true,
                   g_strdup("no dependence goes backwards in any loop of this band"));
        return;
    }
    const char *name = node_loop(band->node, tileable)->name;
    g_autoptr(Witness) back = loop_counterexample(program, band, tileable, FAULT_BACKWARDS);
    add_answer(facts, "tileable", false,
               back ? g_strdup_printf("the dependence of %s on %s goes backwards in loop %s",
                                      back->sink, back->source, name)
                    : NULL);
}

/* isl's flags are claims that come with a tree, and pleach never judges by them. */
static void add_flags(NodeReport *facts, const Node *band, bool has_dependences)
{
    g_autoptr(GString) flags = g_string_new(band->permutable ? "permutable" : "");
    FOR_ITEMS (const Loop, loop, band->loops)
        if (loop->coincident)
            g_string_append_printf(flags, "%s%s coincident", flags->len ? ", " : "", loop->name);
    facts_add(facts, "flags",
              g_strconcat(flags->len ? flags->str : "none",
                          has_dependences
                              ? " (notes for isl; parallel and tileable come from the dependences)"
                              : " (notes for isl; there are no dependences to check them by)",
                          NULL));
}

static void add_loop_facts(NodeReport *facts, const Program *program, const Place *band,
                           size_t member, const GArray *sizes, const size_t *caches)
{
    const Loop *loop = node_loop(band->node, member);
    const unsigned depth = band->depth + (unsigned)member;
    g_autofree char *traits = loop_traits(loop);
    facts_add(facts, "loop", g_strdup_printf("%s%s%s", loop->name, *traits ? ": " : "", traits));
    g_array_index(facts->lines, Fact, facts->lines->len - 1).is_evident = true;
    facts_add(facts, "value", loop_definition(program, band, member));
    json_object_set_new(facts->fields, "loop", json_of_text(loop->name));
    if (loop_directive(program, band, member))
        add_text(facts, "directive",
                 directive_describe(program, loop_directive(program, band, member)), false);
    if (program_has_dependences(program)) {
        add_parallel(facts, program, band, member);
        add_thread_bound(facts, program, band);
        add_tileable(facts, program, band);
    }
    if (program->has_accesses && place_statements(band)->len <= MOST_DETAILED) {
        add_strides(facts, program, band, depth);
        const double bytes = sizes ? footprint_bytes(program, band, depth, sizes) : -1;
        if (bytes >= 0)
            add_footprint(facts, loop->name, bytes, sizes, caches);
    }
    add_flags(facts, band->node, program_has_dependences(program));
    add_text(facts, "schedule", node_band_text(band->node), true);
}

static void add_conditions(NodeReport *facts, const Program *program, const Place *place)
{
    FOR_EACH (const Tuple, tuple, place_statements(place)) {
        if (!runs_conditionally(program, tuple))
            continue;
        const Expr *condition = program_statement(program, tuple)->condition;
        g_autofree char *text = condition ? expr_format(condition) : NULL;
        facts_add(
            facts, "condition",
            text ? g_strdup_printf("%s runs only if %s, which is not affine", tuple->name, text)
                 : g_strdup_printf("%s runs only if a test on data holds, and depends on that test",
                                   tuple->name));
        json_array_append_new(list_field(facts, "conditional"), json_of_text(tuple->name));
    }
}

static void add_instances(NodeReport *facts, const Place *place)
{
    FOR_EACH (const Tuple, statement, place_statements(place)) {
        isl_set *instances = place_instances(place, statement);
        char *text = instances ? isl_set_to_str(instances) : NULL;
        if (!text)
            continue;
        json_array_append_new(list_field(facts, "instances"), json_of_text(text));
        facts_add(facts, "instances", text);
    }
}

NodeReport node_facts(const Program *program, const Place *place, size_t member,
                      const GArray *sizes, const size_t *caches)
{
    NodeReport facts = {array_of(sizeof(Fact), fact_clear), json_object()};
    const Node *node = place->node;
    const bool is_anchored = node->features & HAS_ANCHOR;
    g_autoptr(Place) inside = node->kind == NODE_FILTER ? place_child(place, 0) : place_ref(place);
    add_text(&facts, "kind", g_strdup(node_kind_name(node->kind)), true);
    add_text(&facts, "path", place_path(place), true);
    add_text(&facts, "target", target_name(place, member), true);
    add_outer_loops(&facts, place);
    if (is_anchored)
        add_answer(&facts, "anchored", true,
                   g_strdup("a set here or below is written over the loops outside it"));
    else
        json_object_set_new(facts.fields, "anchored", json_false());
    if (node->kind == NODE_BAND)
        add_loop_facts(&facts, program, place, member, sizes, caches);
    char *assumptions = program_assumptions(program);
    if (assumptions)
        add_text(&facts, "assuming", assumptions, false);
    if (node_is_list(node))
        add_count(&facts, "children", node->children->len);
    if (node->kind == NODE_MARK || node->formula)
        add_text(&facts, node->kind == NODE_BAND ? "isolated" : node_kind_name(node->kind),
                 g_strdup(node->formula ? node->formula->text : node->mark), false);
    if (node->contraction)
        add_text(&facts, "contraction", g_strdup(node->contraction->text), false);
    add_count(&facts, "statements", place_statements(inside)->len);
    if (place_statements(inside)->len <= MOST_DETAILED)
        add_conditions(&facts, program, inside);
    if (place->parent && place_statements(inside)->len <= MOST_DETAILED)
        add_instances(&facts, inside);
    return facts;
}

void facts_print(Document *out, const NodeReport *facts)
{
    enum { NAME_COLUMNS = 12 };
    FOR_ITEMS (const Fact, fact, facts->lines) {
        document_print(out, STYLE_DIM, "%s:%*s", fact->name,
                       MAX(NAME_COLUMNS - (int)strlen(fact->name), 1), "");
        document_add(out, STYLE_PLAIN, fact->text);
    }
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
