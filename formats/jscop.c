/* Polly's JSCoP, in and out. */
#include "formats/readers.h"
#include "tree/order.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef struct {
    isl_ctx *ctx;
    const Source *source;
    size_t
        offset; /* Jansson keeps no positions, so values are looked for in the text, from here. */
    GError **error;
} JsonReader;

static void *read_object(JsonReader *reader, const json_t *parent, const char *key,
                         Notation notation)
{
    const char *text = json_string_value(json_object_get(parent, key));
    if (!text)
        return fail_at(reader->error, reader->source, reader->offset,
                       "a text under \"%s\" is missing in the object here or after", key);
    const char *found = strstr(reader->source->text + reader->offset, text);
    found = found ? found : strstr(reader->source->text, text);
    reader->offset = found ? (size_t)(found - reader->source->text) : reader->offset;
    return notation_read(reader->ctx, notation, snippet_of(text, reader->source, reader->offset),
                         reader->error);
}

static isl_map *read_relation(JsonReader *reader, const json_t *parent, const char *key,
                              isl_set *instances)
{
    g_autoptr(isl_map) relation = read_object(reader, parent, key, NOTATION_MAP);
    if (!relation)
        return NULL;
    /* Polly goes by the position of a statement, not by its name here. */
    if (map_rank(relation, isl_dim_in) != set_rank(instances))
        return fail_at(reader->error, reader->source, reader->offset,
                       "this %s has %u input dimensions, and its statement has %u", key,
                       map_rank(relation, isl_dim_in), set_rank(instances));
    return isl_map_set_tuple_id(copy(relation), isl_dim_in, isl_set_get_tuple_id(instances));
}

static bool read_accesses(JsonReader *reader, const json_t *entry, Program *program,
                          isl_set *instances)
{
    Statement *statement = program_add_statement(program, instances);
    const json_t *accesses = json_object_get(entry, "accesses");
    if (!json_is_array(accesses))
        return fail_at(reader->error, reader->source, reader->offset,
                       "the statement %s has no list of \"accesses\"", statement->tuple->name);
    for (size_t k = 0; k < json_array_size(accesses); k++) {
        const char *kind = json_string_value(json_object_get(json_array_get(accesses, k), "kind"));
        isl_map *relation =
            read_relation(reader, json_array_get(accesses, k), "relation", instances);
        if (!relation)
            return false;
        Access *access = program_add_access(program, statement, relation);
        access->reads = same_text(kind, "read");
        access->writes = same_text(kind, "write");
        /* The format does not tell a conditional write from a certain one, except by its name. */
        access->is_certain =
            holds(isl_map_is_single_valued(relation)) && !strstr(statement->tuple->name, "__TO__");
        if (!access->reads && !access->writes)
            return fail_at(reader->error, reader->source, reader->offset,
                           "the \"kind\" of this access must be \"read\" or \"write\"");
    }
    return true;
}

static bool read_statement(JsonReader *reader, const json_t *entry, Program *program,
                           GArray *schedules)
{
    isl_set *instances = read_object(reader, entry, "domain", NOTATION_SET);
    if (!instances)
        return false;
    g_array_append_val(schedules, ((Scheduled){instances, NULL}));
    if (!holds(isl_set_has_tuple_name(instances)) ||
        program_statement(program, tuple_of(isl_set_get_space(instances))))
        return fail_at(reader->error, reader->source, reader->offset,
                       "each statement's domain needs a name of its own");
    isl_map *schedule = g_array_index(schedules, Scheduled, schedules->len - 1).schedule =
        read_relation(reader, entry, "schedule", instances);
    if (!schedule)
        return false;
    if (!set_is_empty(isl_set_intersect_params(
            isl_set_subtract(copy(instances), isl_map_domain(copy(schedule))),
            copy(program->context))))
        return fail_at(reader->error, reader->source, reader->offset,
                       "this schedule leaves out instances of %s",
                       isl_set_get_tuple_name(instances));
    return read_accesses(reader, entry, program, instances);
}

bool read_jscop(const Reading *reading, const Source *source, GPtrArray *programs, GError **error)
{
    json_error_t complaint;
    g_autoptr(json_t) root = json_loads(source->text, JSON_REJECT_DUPLICATES, &complaint);
    if (!root)
        return fail_at(error, source, (size_t)MAX(complaint.position, 1) - 1, "%s", complaint.text);
    JsonReader reader = {reading->ctx, source, 0, error};
    g_autoptr(isl_set) context = read_object(&reader, root, "context", NOTATION_SET);
    const json_t *statements = json_object_get(root, "statements");
    if (!context || !json_is_array(statements))
        return fail_at(error, source, 0, "\"statements\" must be a list");
    g_autoptr(Program) program = program_new(reading->ctx, "JSCoP");
    program->context = isl_set_intersect(program->context, isl_set_params(copy(context)));
    program->envelope = g_strdup(source->text);
    program->has_accesses = true;
    g_autoptr(GArray) schedules = schedules_new();
    for (size_t k = 0; k < json_array_size(statements); k++)
        if (!read_statement(&reader, json_array_get(statements, k), program, schedules))
            return false;
    return reader_finish(programs, g_steal_pointer(&program),
                         tree_from_schedules(reading->ctx, schedules, false, NULL), source, error);
}

static json_t *text_value(TAKE char *text)
{
    json_t *value = json_string(text);
    free(text);
    return value;
}

static json_t *describe_statement(const Statement *statement, isl_set *instances)
{
    json_t *accesses = json_array();
    FOR_ITEMS (const Access, access, statement->accesses)
        for (int writes = 0; writes < 2; writes++) {
            g_autoptr(isl_map) relation =
                isl_map_gist_domain(copy(access->relation), copy(instances));
            if (writes ? access->writes : access->reads)
                json_array_append_new(accesses,
                                      json_pack("{ssso}", "kind", writes ? "write" : "read",
                                                "relation", text_value(isl_map_to_str(relation))));
        }
    return json_pack("{sososs}", "accesses", accesses, "domain",
                     text_value(isl_set_to_str(instances)), "name", statement->tuple->name);
}

static json_t *envelope_of(const Program *program)
{
    if (program->envelope)
        return json_loads(program->envelope, 0, NULL);
    json_t *statements = json_array();
    FOR_EACH (const Statement, statement, program->statements) {
        const Piece *domain = formula_piece(program->original->formula, statement->tuple);
        if (domain)
            json_array_append_new(statements, describe_statement(statement, domain->instances));
    }
    return json_pack("{sossso}", "context", text_value(isl_set_to_str(program->context)), "name",
                     "pleach", "statements", statements);
}

char *jscop_write(const Program *program, const Node *tree, GError **error)
{
    if (!program->has_accesses)
        return fail(error, "a JSCoP states each statement's accesses, and this program has none; "
                           "`attach` them first");
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(GArray) strands = place_strands(root);
    g_autoptr(isl_union_map) schedule = strands_schedule(strands, root);
    g_autoptr(GPtrArray) maps = maps_in_order(schedule, isl_dim_in);
    g_autoptr(GHashTable) by_statement = pointer_table(NULL);
    FOR_EACH (isl_map, map, maps) {
        const Tuple *tuple = tuple_of(isl_space_domain(isl_map_get_space(map)));
        if (!program_statement(program, tuple) || !formula_piece(program->original->formula, tuple))
            return fail(error, "a JSCoP has no place for the added statement %s", tuple->name);
        g_hash_table_insert(by_statement, (gpointer)tuple, map);
    }
    g_autoptr(json_t) envelope = envelope_of(program);
    const json_t *entries = json_object_get(envelope, "statements");
    const unsigned length = maps->len ? map_rank(maps->pdata[0], isl_dim_out) : 0;
    for (size_t k = 0; k < json_array_size(entries); k++) {
        g_autoptr(isl_set) instances = isl_set_read_from_str(
            program->ctx, json_string_value(json_object_get(json_array_get(entries, k), "domain")));
        isl_map *found = g_hash_table_lookup(by_statement, tuple_of(isl_set_get_space(instances)));
        g_autoptr(isl_map) own =
            found ? isl_map_coalesce(isl_map_gist_domain(copy(found), copy(instances)))
                  : isl_map_from_domain(isl_set_universe(isl_set_get_space(instances)));
        for (unsigned added = map_rank(own, isl_dim_out); added < length; added++)
            own = isl_map_fix_si(isl_map_add_dims(own, isl_dim_out, 1), isl_dim_out, added, 0);
        own = isl_map_align_params(own, isl_set_get_space(instances));
        json_object_set_new(json_array_get(entries, k), "schedule",
                            text_value(isl_map_to_str(own)));
    }
    g_autofree char *text = json_dumps(envelope, JSON_INDENT(3));
    return isl_failed(program->ctx) ? fail_isl(error, program->ctx, "cannot write the schedule")
                                    : g_strconcat(text, "\n", NULL);
}
