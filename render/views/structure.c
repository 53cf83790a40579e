#include "render/views/structure.h"

#include "render/views/directives.h"
#include "render/views/outline.h"
#include "render/views/values.h"
#include "tree/environment.h"
#include "tree/target.h"

typedef struct {
    const Program *program;
    TargetNamer *namer; /* NULL for a single node. */
    GHashTable *values;
} Exporter;

json_t *json_of_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

static json_t *json_taking(TAKE char *text)
{
    json_t *string = json_of_text(text);
    g_free(text);
    return string;
}

static json_t *number_or_null(long number)
{
    return number ? json_integer(number) : json_null();
}

static json_t *target_json(const Exporter *exporter, const Place *place, size_t member)
{
    return json_taking(exporter->namer ? target_namer_name(exporter->namer, place, member)
                                       : target_name(place, member));
}

static json_t *gpu_json(const Loop *loop)
{
    if (loop->gpu == GPU_NONE)
        return json_null();
    const char axis[] = {"xyz"[loop->axis], '\0'};
    return json_pack("{s:s, s:s, s:o}", "level", loop->gpu == GPU_GROUP ? "group" : "local", "axis",
                     axis, "size", number_or_null(loop->group_size));
}

static json_t *loop_json(const Exporter *exporter, const Place *band, size_t member,
                         BandFacts facts)
{
    const Loop *loop = node_loop(band->node, member);
    const LoopSummary summary = loop_summary(exporter->program, band, member, exporter->values);
    const ThreadDirective *directive = loop_directive(exporter->program, band, member);
    json_t *object = json_object();
    json_object_set_new(object, "name", json_of_text(loop->name));
    json_object_set_new(object, "target", target_json(exporter, band, member));
    json_object_set_new(object, "depth", json_integer(band->depth + (json_int_t)member));
    json_object_set_new(object, "schedule", json_of_text(loop->value->text));
    json_object_set_new(object, "summary", json_taking(summary.text));
    json_object_set_new(object, "step", number_or_null(summary.step));
    json_object_set_new(object, "parallel",
                        facts.is_computed ? json_boolean(band_is_parallel(facts, member))
                                          : json_null());
    json_object_set_new(object, "coincident", json_boolean(loop->coincident));
    json_object_set_new(object, "threads", json_boolean(loop->parallel));
    json_object_set_new(
        object, "directive",
        json_taking(directive ? directive_describe(exporter->program, directive) : NULL));
    json_object_set_new(object, "simd", json_boolean(loop->simd || loop->vector_bytes));
    json_object_set_new(object, "vector_bytes", number_or_null(loop->vector_bytes));
    json_object_set_new(object, "copies", number_or_null(loop->copies));
    json_object_set_new(object, "type", json_of_text(loop_type_name(loop->type)));
    json_object_set_new(object, "gpu", gpu_json(loop));
    return object;
}

static void add_band(json_t *object, const Exporter *exporter, const Place *band)
{
    const BandFacts facts = band_facts(exporter->program, band, true);
    json_t *loops = json_array();
    for (size_t k = 0; k < node_loop_count(band->node); k++)
        json_array_append_new(loops, loop_json(exporter, band, k, facts));
    json_object_set_new(object, "loops", loops);
    json_object_set_new(object, "tileable",
                        facts.is_computed ? json_integer(facts.tileable) : json_null());
    json_object_set_new(object, "permutable", json_boolean(band->node->permutable));
}

static json_t *own_json(const Exporter *exporter, const Place *place)
{
    const Node *node = place->node;
    g_autoptr(Place) inside = node->kind == NODE_FILTER ? place_child(place, 0) : place_ref(place);
    json_t *statements = json_array();
    FOR_EACH (const Tuple, statement, place_statements(inside))
        json_array_append_new(statements, json_of_text(statement->name));
    json_t *object = json_pack("{s:s, s:o, s:o, s:o}", "kind", node_kind_name(node->kind), "path",
                               json_taking(place_path(place)), "target",
                               target_json(exporter, place, 0), "statements", statements);
    if (node->kind == NODE_BAND)
        add_band(object, exporter, place);
    if (!place->parent)
        json_object_set_new(object, "assumptions",
                            json_taking(program_assumptions(exporter->program)));
    if (node->kind == NODE_MARK)
        json_object_set_new(object, "mark", json_of_text(node->mark));
    if (node->formula)
        json_object_set_new(object, "formula", json_of_text(node->formula->text));
    return object;
}

static json_t *nested_json(const Exporter *exporter, const Place *place)
{
    json_t *object = own_json(exporter, place);
    json_t *children = json_array();
    for (size_t k = 0; k < place->node->children->len; k++) {
        g_autoptr(Place) child = place_child(place, k);
        json_array_append_new(children, nested_json(exporter, child));
    }
    json_object_set_new(object, "children", children);
    return object;
}

json_t *subtree_json(const Program *program, const Place *place)
{
    g_autoptr(TargetNamer) namer = target_namer_new(place_tree(place));
    g_autoptr(GHashTable) values = loop_values_new();
    return nested_json(&(Exporter){program, namer, values}, place);
}

json_t *node_json(const Program *program, const Place *place)
{
    g_autoptr(GHashTable) values = loop_values_new();
    return own_json(&(Exporter){program, NULL, values}, place);
}
