/* Polly's JSCoP, in and out. */
#include "formats/flat.h"
#include "tree/order.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

static isl_map *read_relation(const Yaml *parent, const char *key, isl_set *instances,
                              GError **error)
{
    g_autoptr(isl_map) relation =
        yaml_object(isl_set_get_ctx(instances), parent, key, NOTATION_MAP, error);
    if (!relation)
        return NULL;
    /* Polly goes by the position of a statement, not by its name here. */
    if (map_rank(relation, isl_dim_in) != set_rank(instances))
        return yaml_fail(error, yaml_get(parent, key),
                         "this %s has %u input dimensions, and its statement has %u", key,
                         map_rank(relation, isl_dim_in), set_rank(instances));
    return isl_map_set_tuple_id(copy(relation), isl_dim_in, isl_set_get_tuple_id(instances));
}

static bool read_accesses(const Yaml *entry, Program *program, isl_set *instances, GError **error)
{
    Statement *statement = program_add_statement(program, instances);
    const Yaml *accesses = yaml_need(entry, "accesses", YAML_LIST, error);
    if (!accesses)
        return false;
    FOR_EACH (const Yaml, item, accesses->items) {
        const Yaml *kind = yaml_need(item, "kind", YAML_TEXT, error);
        isl_map *relation = kind ? read_relation(item, "relation", instances, error) : NULL;
        if (!relation)
            return false;
        Access *access = program_add_access(program, statement, relation);
        access->reads = same_text(kind->text, "read");
        access->writes = same_text(kind->text, "write");
        /* The format does not tell a conditional write from a certain one, except by its name. */
        access->is_certain =
            holds(isl_map_is_single_valued(relation)) && !strstr(statement->tuple->name, "__TO__");
        if (!access->reads && !access->writes)
            return yaml_fail(error, kind, "the kind of an access is \"read\" or \"write\"");
    }
    return true;
}

static bool read_statement(const Yaml *entry, Program *program, GArray *schedules, GError **error)
{
    g_autoptr(isl_set) instances = yaml_object(program->ctx, entry, "domain", NOTATION_SET, error);
    if (!instances || !flat_check_name(program, instances, entry, error))
        return false;
    g_autoptr(isl_map) schedule = read_relation(entry, "schedule", instances, error);
    return schedule && flat_add_whole(schedules, program, instances, schedule, entry, error) &&
           read_accesses(entry, program, instances, error);
}

bool read_jscop(const Reading *reading, const Yaml *root, GPtrArray *programs, GError **error)
{
    /* JSON is YAML, whose reader knows positions. But saving needs it to be JSON. */
    const Source *source = root->source;
    json_error_t complaint;
    g_autoptr(json_t) json = json_loads(source->text, 0, &complaint);
    if (!json)
        return fail_at(error, source, (size_t)MAX(complaint.position, 1) - 1, "%s", complaint.text);
    g_autoptr(Program) program = program_new(reading->ctx, "JSCoP");
    const Yaml *statements = yaml_need(root, "statements", YAML_LIST, error);
    if (!statements || !reader_add_context(program, root, error))
        return false;
    program->envelope = g_strdup(source->text);
    program->has_accesses = true;
    g_autoptr(GArray) schedules = schedules_new();
    FOR_EACH (const Yaml, entry, statements->items)
        if (!read_statement(entry, program, schedules, error))
            return false;
    return flat_finish(programs, g_steal_pointer(&program), schedules, (FlatStyle){0}, source,
                       error);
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

/* Polly takes a function on all the instances, over its own parameters in their order. */
static json_t *schedule_for(isl_set *context, isl_set *instances, isl_map *times, unsigned length,
                            GError **error)
{
    const char *name = tuple_of(isl_set_get_space(instances))->name;
    g_autoptr(isl_set) all = isl_set_intersect_params(copy(instances), copy(context));
    g_autoptr(isl_set) timed = times ? isl_map_domain(copy(times)) : NULL;
    if (!holds(timed ? isl_set_is_subset(all, timed) : isl_set_is_empty(all)) ||
        (times && !holds(isl_map_is_single_valued(times))))
        return fail(error, "Polly runs each instance of %s once, and this tree does not", name);
    g_autoptr(isl_map) own = times ? isl_map_coalesce(isl_map_gist_domain(copy(times), copy(all)))
                                   : isl_map_from_domain(isl_set_universe(isl_set_get_space(all)));
    if (times && !holds(isl_map_is_single_valued(own)))
        own = isl_map_intersect(own, copy(times));
    for (unsigned added = map_rank(own, isl_dim_out); added < length; added++)
        own = isl_map_fix_si(isl_map_add_dims(own, isl_dim_out, 1), isl_dim_out, added, 0);
    g_autoptr(isl_space) known = isl_set_get_space(context);
    own =
        isl_map_align_params(isl_map_align_params(own, copy(known)), isl_set_get_space(instances));
    if (map_rank(own, isl_dim_param) > count_of(isl_space_dim(known, isl_dim_param)))
        return fail(error, "the schedule of %s has a parameter that Polly does not know", name);
    return text_value(isl_map_to_str(own));
}

/* The program's context with what the tree states. The schedules hold only there, so the file has
 * to say it. */
static isl_set *state_context(json_t *envelope, const Program *program, const Node *tree,
                              GError **error)
{
    g_autoptr(isl_set) context =
        isl_set_coalesce(isl_set_intersect(copy(program->context), tree_facts(tree)));
    const unsigned known = (unsigned)count_of(isl_set_dim(program->context, isl_dim_param));
    context = isl_set_align_params(context, isl_set_get_space(program->context));
    const unsigned added = (unsigned)count_of(isl_set_dim(context, isl_dim_param)) - known;
    if (!fails(isl_set_involves_dims(context, isl_dim_param, known, added)))
        return fail_as(error, ERROR_WOULD_LOSE,
                       "the context has a parameter that Polly does not know");
    context = isl_set_project_out(context, isl_dim_param, known, added);
    if (!holds(isl_set_is_subset(program->context, context)))
        json_object_set_new(envelope, "context", text_value(isl_set_to_str(context)));
    return g_steal_pointer(&context);
}

char *jscop_write(const Program *program, const Node *tree, GError **error)
{
    if (!program->has_accesses)
        return fail(error, "a JSCoP states each statement's accesses, and this program has none; "
                           "`attach` them first");
    if (program->given && !program->envelope)
        return fail_as(error, ERROR_WOULD_LOSE,
                       "a JSCoP has no place for the dependences that this program states");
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
    g_autoptr(isl_set) context = state_context(envelope, program, tree, error);
    if (!context)
        return NULL;
    const json_t *entries = json_object_get(envelope, "statements");
    const unsigned length = maps->len ? map_rank(maps->pdata[0], isl_dim_out) : 0;
    for (size_t k = 0; k < json_array_size(entries); k++) {
        json_t *entry = json_array_get(entries, k);
        const char *domain = json_string_value(json_object_get(entry, "domain"));
        g_autoptr(isl_set) instances =
            notation_read(program->ctx, NOTATION_SET, snippet_of(domain, NULL, 0), error);
        isl_map *times = g_hash_table_lookup(by_statement, tuple_of(isl_set_get_space(instances)));
        if (!instances ||
            json_object_set_new(entry, "schedule",
                                schedule_for(context, instances, times, length, error)) != 0)
            return fail_isl(error, program->ctx, "cannot write the schedule");
    }
    g_autofree char *text = json_dumps(envelope, JSON_INDENT(3));
    return isl_failed(program->ctx) ? fail_isl(error, program->ctx, "cannot write the schedule")
                                    : g_strconcat(text, "\n", NULL);
}
