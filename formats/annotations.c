/* The keys beside a tree's domain that say what its statements do. */
#include "formats/readers.h"

const char *const ANNOTATION_KEYS[] = {"reads",  "writes", "may-writes", "dependences",
                                       "bodies", "about",  NULL};

static Statement *statement_at(Program *program, TAKE isl_space *space, GError **error)
{
    const Tuple *tuple = tuple_of(space);
    Statement *statement = program_statement(program, tuple);
    return statement ? statement
                     : fail(error, "the tree has no statement `%s` with %u iterator%s", tuple->name,
                            tuple->rank, tuple->rank == 1 ? "" : "s");
}

bool annotations_add_dependences(Program *program, const Node *tree, isl_union_map *dependences,
                                 GError **error)
{
    g_autoptr(GPtrArray) maps = maps_in_order(dependences, isl_dim_in);
    FOR_EACH (isl_map, map, maps)
        if (!statement_at(program, isl_space_domain(isl_map_get_space(map)), error) ||
            !statement_at(program, isl_space_range(isl_map_get_space(map)), error))
            return false;
    g_autoptr(isl_union_set) domain = formula_instances(tree->formula);
    isl_union_map *real = isl_union_map_intersect_range(
        isl_union_map_intersect_domain(copy(dependences), copy(domain)), copy(domain));
    program->given = program->given ? isl_union_map_union(program->given, real) : real;
    return true;
}

static bool add_accesses(Program *program, isl_union_map *relation, const char *key, GError **error)
{
    g_autoptr(GPtrArray) maps = maps_in_order(relation, isl_dim_in);
    FOR_EACH (isl_map, map, maps) {
        Statement *statement =
            statement_at(program, isl_space_domain(isl_map_get_space(map)), error);
        if (!statement)
            return false;
        /* Each reference is an access of its own, as it would be in C. */
        g_autoptr(isl_basic_map_list) references = isl_map_get_basic_map_list(map);
        for (int k = 0; k < isl_basic_map_list_size(references); k++) {
            Access *access = program_add_access(
                program, statement,
                isl_map_from_basic_map(isl_basic_map_list_get_at(references, k)));
            access->reads = same_text(key, "reads");
            access->writes = !access->reads;
            access->is_certain = !same_text(key, "may-writes");
        }
    }
    return true;
}

static bool read_relation(Program *program, const Node *tree, const Yaml *root, const char *key,
                          GError **error)
{
    g_autoptr(isl_union_map) relation =
        yaml_object(program->ctx, root, key, NOTATION_UNION_MAP, error);
    return relation && ((same_text(key, "dependences")
                             ? annotations_add_dependences(program, tree, relation, error)
                             : add_accesses(program, relation, key, error)) ||
                        error_locate(error, root->source, yaml_get(root, key)->offset));
}

static bool read_bodies(Program *program, const Yaml *bodies, GError **error)
{
    g_autoptr(GHashTable) by_name = pointer_table(NULL);
    FOR_EACH (Statement, statement, program->statements)
        g_hash_table_insert(by_name, (gpointer)statement->tuple->name, statement);
    for (guint k = 0; k < bodies->items->len; k += 2) {
        const Yaml *name = bodies->items->pdata[k];
        const Yaml *body = bodies->items->pdata[k + 1];
        Statement *statement = g_hash_table_lookup(by_name, g_intern_string(name->text));
        if (!statement)
            return yaml_fail(error, name, "the tree has no statement `%s`", name->text);
        g_autofree char *text = body->text ? g_strstrip(g_strdup(body->text)) : NULL;
        if (!text || !*text)
            return yaml_fail(error, body, "a body is a C statement in quotes%s",
                             yaml_cut_note(body));
        program_set_text(program, statement, text);
    }
    return true;
}

bool annotations_read(Program *program, const Node *tree, const Yaml *root, GError **error)
{
    for (const char *const *key = ANNOTATION_KEYS; !same_text(*key, "bodies"); key++)
        if (yaml_get(root, *key) && !read_relation(program, tree, root, *key, error))
            return false;
    /* Without the writes, everything would seem legal. */
    if (yaml_get(root, "reads") && !yaml_get(root, "writes") && !yaml_get(root, "may-writes"))
        return fail_at(error, root->source, root->end,
                       "there are `reads` but no `writes`, not even \"{ }\"" CUT_SHORT);
    if (yaml_text(root, "about")) {
        g_free(program->title);
        program->title = g_strdup(yaml_text(root, "about"));
    }
    return !yaml_get(root, "bodies") || (yaml_need(root, "bodies", YAML_MAP, error) &&
                                         read_bodies(program, yaml_get(root, "bodies"), error));
}
