/* isl's schedule trees. libyaml reads the YAML, and isl only the sets and functions in it. */
#include "formats/readers.h"
#include "formats/tree_file.h"
#include "tree/limits.h"
#include "tree/options.h"

const char *const ANNOTATION_KEYS[] = {"reads",  "writes", "may-writes", "dependences",
                                       "bodies", "about",  NULL};

typedef struct {
    isl_ctx *ctx;
    GHashTable *shapes;
    GHashTable *origins; /* From a band or list to its YAML. */
    GError **error;
} TreeReader;

static Node *read_node(TreeReader *reader, const Yaml *yaml, unsigned depth, unsigned height);

static Formula *read_formula(TreeReader *reader, const Yaml *map, const char *key, FormulaKind kind)
{
    const Yaml *value = yaml_need(map, key, YAML_TEXT, reader->error);
    return value
               ? formula_read(reader->ctx, kind, yaml_snippet(value), reader->shapes, reader->error)
               : NULL;
}

static bool read_flag(TreeReader *reader, const Yaml *yaml, bool *flag)
{
    static const char *const yes[] = {"1", "true", "True", "TRUE", "yes", "on", NULL};
    static const char *const no[] = {"0", "false", "False", "FALSE", "no", "off", NULL};
    *flag = yaml && yaml->text && g_strv_contains(yes, yaml->text);
    return !yaml || *flag || (yaml->text && g_strv_contains(no, yaml->text)) ||
           yaml_fail(reader->error, yaml, "a flag is 0 or 1");
}

static bool read_band(TreeReader *reader, const Yaml *yaml, Node *band, unsigned depth)
{
    const Yaml *schedule = yaml_need(yaml, "schedule", YAML_TEXT, reader->error);
    g_autoptr(GPtrArray) values = schedule ? formulas_read_band(reader->ctx, yaml_snippet(schedule),
                                                                reader->shapes, reader->error)
                                           : NULL;
    const Yaml *coincident = yaml_get(yaml, "coincident");
    if (!values || !read_flag(reader, yaml_get(yaml, "permutable"), &band->permutable))
        return false;
    if (coincident && (coincident->kind != YAML_LIST || coincident->items->len != values->len))
        return yaml_fail(
            reader->error, coincident,
            "`coincident` must be a list with one flag for each of the band's %u loops",
            values->len);
    for (guint k = 0; k < values->len; k++) {
        draft_add_loop(band, &(Loop){.value = values->pdata[k]});
        if (coincident &&
            !read_flag(reader, coincident->items->pdata[k], &node_loop(band, k)->coincident))
            return false;
    }
    if (!yaml_get(yaml, "options") || values->len == 0)
        return true;
    g_autoptr(Formula) options = read_formula(reader, yaml, "options", FORMULA_INSTANCES);
    g_autoptr(isl_union_set) set = options ? formula_instances(options) : NULL;
    return set && (draft_set_options(band, depth, set, reader->error) ||
                   error_locate(reader->error, yaml->source, yaml_get(yaml, "options")->offset));
}

static bool read_condition(TreeReader *reader, const Yaml *yaml, Node *draft, unsigned depth)
{
    const char *key = node_kind_name(draft->kind);
    if (!(draft->formula = read_formula(reader, yaml, key, FORMULA_SET)))
        return false;
    isl_set *set = draft->formula->set;
    if (holds(isl_set_is_params(set)))
        draft_set_formula(draft, formula_of_set(isl_set_add_dims(isl_set_from_params(copy(set)),
                                                                 isl_dim_set, depth)));
    else if (set_rank(set) != depth || holds(isl_set_has_tuple_id(set)) ||
             holds(isl_set_is_wrapping(set)))
        return yaml_fail(reader->error, yaml_get(yaml, key),
                         "a %s is a plain tuple over the loops outside it, and there are %u", key,
                         depth);
    return true;
}

static bool read_extension(TreeReader *reader, const Yaml *yaml, Node *draft, unsigned depth)
{
    if (!(draft->formula = read_formula(reader, yaml, "extension", FORMULA_MAP)))
        return false;
    g_autoptr(GPtrArray) maps = maps_in_order(draft->formula->map, isl_dim_out);
    FOR_EACH (isl_map, map, maps)
        if (map_rank(map, isl_dim_in) != depth || holds(isl_map_has_tuple_id(map, isl_dim_in)))
            return yaml_fail(reader->error, yaml_get(yaml, "extension"),
                             "an extension maps from the loops outside it, and there are %u",
                             depth);
    return true;
}

static bool read_children(TreeReader *reader, const Yaml *yaml, Node *list, unsigned depth,
                          unsigned height)
{
    const Yaml *children = yaml_need(yaml, node_kind_name(list->kind), YAML_LIST, reader->error);
    if (!children || children->items->len == 0)
        return children && yaml_fail(reader->error, children, "a %s needs at least one child",
                                     node_kind_name(list->kind));
    FOR_EACH (const Yaml, item, children->items) {
        Node *child = read_node(reader, item, depth, height + 1);
        if (!child)
            return false;
        g_ptr_array_add(list->children, child);
        if (child->kind != NODE_FILTER)
            return yaml_fail(reader->error, item, "each child of a %s must be a filter",
                             node_kind_name(list->kind));
    }
    return true;
}

static bool read_own_part(TreeReader *reader, const Yaml *yaml, Node *draft, unsigned depth,
                          unsigned height)
{
    switch (draft->kind) {
    case NODE_BAND:
        return read_band(reader, yaml, draft, depth);
    case NODE_CONTEXT:
    case NODE_GUARD:
        return read_condition(reader, yaml, draft, depth);
    case NODE_EXTENSION:
        return read_extension(reader, yaml, draft, depth);
    case NODE_EXPANSION:
        return (draft->contraction = read_formula(reader, yaml, "contraction", FORMULA_FUNCTION)) &&
               (draft->formula = read_formula(reader, yaml, "expansion", FORMULA_MAP));
    case NODE_MARK:
        draft->mark = g_intern_string(yaml_text(yaml, "mark"));
        return yaml_need(yaml, "mark", YAML_TEXT, reader->error);
    case NODE_SEQUENCE:
    case NODE_SET:
        return read_children(reader, yaml, draft, depth, height);
    default:
        return draft->kind == NODE_LEAF ||
               (draft->formula =
                    read_formula(reader, yaml, node_kind_name(draft->kind), FORMULA_INSTANCES));
    }
}

static bool kind_of(TreeReader *reader, const Yaml *yaml, NodeKind *kind)
{
    static const char *const all[] = {
        "child",      "schedule",   "context", "domain",      "expansion", "extension",
        "filter",     "guard",      "leaf",    "mark",        "sequence",  "set",
        "permutable", "coincident", "options", "contraction", NULL};
    for (*kind = NODE_BAND; *kind <= NODE_SET; ++*kind) {
        const char *own = *kind == NODE_BAND ? "schedule" : node_kind_name(*kind);
        if (!yaml_get(yaml, own))
            continue;
        const char *keys[10] = {own, *kind < NODE_SEQUENCE && *kind != NODE_LEAF ? "child" : NULL,
                                *kind == NODE_EXPANSION ? "contraction" : NULL};
        if (*kind == NODE_BAND)
            memcpy((void *)(keys + 2), (const void *)(all + 12), 3 * sizeof *keys);
        for (size_t k = 0; *kind == NODE_DOMAIN && ANNOTATION_KEYS[k]; k++)
            keys[2 + k] = ANNOTATION_KEYS[k];
        return yaml_check_keys(yaml, keys, reader->error);
    }
    return yaml_check_keys(yaml, all, reader->error) &&
           yaml_fail(reader->error, yaml,
                     "this node has no kind; expected a key such as `domain`, `schedule`, "
                     "`sequence` or `filter`");
}

static bool read_trait(Loop *loop, const char *trait)
{
    const char *equals = strchr(trait, '=');
    const char axis = (char)(equals && equals > trait ? equals[-1] : '\0');
    guint64 number = 0;
    if (same_text(trait, "parallel"))
        return (loop->parallel = true);
    if (!equals ||
        !g_ascii_string_to_unsigned(equals + 1, 10, 1, MOST_UNROLLED_COPIES, &number, NULL))
        return false;
    if (g_str_has_prefix(trait, "vector="))
        return (loop->vector_bytes = (unsigned)number) >= 8 && (number & (number - 1)) == 0;
    if (g_str_has_prefix(trait, "copies="))
        return (loop->copies = (unsigned)number);
    loop->gpu = g_str_has_prefix(trait, "group.")   ? GPU_GROUP
                : g_str_has_prefix(trait, "local.") ? GPU_INVOCATION
                                                    : GPU_NONE;
    loop->axis = (unsigned)(axis - 'x');
    loop->group_size = (unsigned)number;
    return loop->gpu != GPU_NONE && loop->axis < 3;
}

/* "pleach loops it,parallel jt" names the loops of the band below it, and says what they are. */
static Node *with_traits(TreeReader *reader, const Yaml *yaml, const Node *mark)
{
    g_auto(GStrv) loops = g_strsplit(mark->mark + strlen(LOOPS_MARK), " ", -1);
    g_autoptr(Node) band = node_redraft(node_child(mark, 0));
    bool valid = band->kind == NODE_BAND && g_strv_length(loops) == node_loop_count(band);
    for (size_t k = 0; valid && loops[k]; k++) {
        g_auto(GStrv) traits = g_strsplit(loops[k], ",", -1);
        valid = traits[0] && *traits[0] && identifier_length(traits[0]) == strlen(traits[0]);
        node_loop(band, k)->name = g_intern_string(traits[0]);
        for (char **trait = traits + 1; valid && *trait; trait++)
            valid = read_trait(node_loop(band, k), *trait);
    }
    return valid ? node_seal(g_steal_pointer(&band))
                 : yaml_fail(reader->error, yaml,
                             "this mark does not describe the loops of a band below it");
}

/* Moves the lists in the marks just below the root into the root. */
static void take_root_marks(Node *root)
{
    for (const Node *mark; (mark = node_child(root, 0))->kind == NODE_MARK;) {
        const bool expands = g_str_has_prefix(mark->mark, EXPANDED_MARK);
        if (!expands && !g_str_has_prefix(mark->mark, REASSOCIATED_MARK))
            return;
        g_auto(GStrv) names =
            g_strsplit(mark->mark + strlen(expands ? EXPANDED_MARK : REASSOCIATED_MARK), " ", -1);
        const char **list = expands ? &root->expanded : &root->reassociated;
        for (char **name = names; *name; name++)
            *list = **name ? names_with(*list, *name) : *list;
        draft_set_child(root, 0, node_ref(node_child(mark, 0)));
    }
}

static bool is_leaf(const Yaml *yaml)
{
    return yaml->kind == YAML_MAP ? yaml->items->len == 0 : same_text(yaml->text, "leaf");
}

static Node *read_node(TreeReader *reader, const Yaml *yaml, unsigned depth, unsigned height)
{
    NodeKind kind = NODE_LEAF;
    if (!yaml || is_leaf(yaml))
        return node_leaf();
    if (yaml->kind != YAML_MAP)
        return yaml_fail(reader->error, yaml, "expected a node, such as `schedule: \"...\"`%s",
                         yaml->end + 1 >= yaml->source->length ? "; is the file cut short?" : "");
    if (height > MOST_TREE_DEPTH || depth > MOST_LOOP_DEPTH)
        return yaml_fail(reader->error, yaml,
                         "nested deeper than the limit of %d nodes or %d loops", MOST_TREE_DEPTH,
                         MOST_LOOP_DEPTH);
    if (!kind_of(reader, yaml, &kind))
        return NULL;
    if (kind == NODE_DOMAIN && height > 0)
        return yaml_fail(reader->error, yaml, "only the root of a tree is a domain");
    g_autoptr(Node) draft = node_draft(kind);
    if (!read_own_part(reader, yaml, draft, depth, height))
        return NULL;
    if (kind != NODE_LEAF && !node_is_list(draft)) {
        Node *child = read_node(reader, yaml_get(yaml, "child"),
                                depth + (unsigned)node_loop_count(draft), height + 1);
        if (!child || (kind == NODE_BAND && node_loop_count(draft) == 0))
            return child;
        g_ptr_array_add(draft->children, child);
    }
    if (kind == NODE_DOMAIN)
        take_root_marks(draft);
    Node *node = kind == NODE_MARK && g_str_has_prefix(draft->mark, LOOPS_MARK)
                     ? with_traits(reader, yaml, draft)
                     : node_seal(g_steal_pointer(&draft));
    if (node && (node->kind == NODE_BAND || node_is_list(node)))
        g_hash_table_insert(reader->origins, node, (gpointer)yaml);
    return node;
}

static bool runs(const Place *place, const Tuple *statement)
{
    return place_instances(place, statement) &&
           !holds(isl_set_is_empty(place_instances(place, statement)));
}

/* isl would drop these statements in silence. A list that ends with the file is probably cut. */
static bool check_coverage(const Place *place, void *data)
{
    TreeReader *reader = data;
    const Node *node = place->node;
    const Yaml *yaml = g_hash_table_lookup(reader->origins, node);
    if (!yaml)
        return true;
    const bool may_be_cut = node_is_list(node) && yaml->end >= yaml->source->length;
    g_autoptr(GHashTable) covered = pointer_table(NULL);
    for (size_t k = 0; may_be_cut && k < node->children->len; k++)
        FOR_ITEMS (const Piece, piece, node_child(node, k)->formula->pieces)
            g_hash_table_add(covered, (gpointer)piece->statement);
    FOR_EACH (const Tuple, statement, place_statements(place)) {
        for (size_t k = 0; k < node_loop_count(node); k++)
            if (!formula_piece(node_loop(node, k)->value, statement) && runs(place, statement))
                return yaml_fail(reader->error, yaml,
                                 "loop %zu of this band has no value for the statement %s", k,
                                 statement->name);
        if (may_be_cut && !g_hash_table_contains(covered, statement) && runs(place, statement))
            return fail_at(
                reader->error, yaml->source, yaml->end,
                "no child of the %s on line %zu has the statement %s; is the file cut short?",
                node_kind_name(node->kind), source_line_of(yaml->source, yaml->offset),
                statement->name);
    }
    return true;
}

static Node *read_from(isl_ctx *ctx, const Yaml *yaml, unsigned depth, GError **error)
{
    g_autoptr(GHashTable) shapes = shapes_new();
    g_autoptr(GHashTable) origins = pointer_table(NULL);
    g_autoptr(GError) refusal = NULL;
    TreeReader reader = {ctx, shapes, origins, &refusal};
    g_autoptr(Node) tree = read_node(&reader, yaml, depth, 0);
    g_autoptr(Place) root = tree && tree->kind == NODE_DOMAIN ? place_root(tree) : NULL;
    /* What pleach saved is whole, even if a forced edit made it drop something. */
    if (root && !g_str_has_prefix(yaml->source->text, TREE_HEADER))
        place_walk(root, 0, check_coverage, &reader);
    if (!refusal)
        return tree ? g_steal_pointer(&tree) : fail_isl(error, ctx, "cannot read this tree");
    g_propagate_error(error, g_steal_pointer(&refusal));
    return NULL;
}

Node *tree_from_yaml(isl_ctx *ctx, const Yaml *root, GError **error)
{
    if (!yaml_get(root, "domain"))
        return yaml_fail(error, root, "a tree starts with `domain`");
    return read_from(ctx, root, 0, error);
}

Node *tree_read_subtree(isl_ctx *ctx, const Source *text, unsigned depth, GError **error)
{
    g_autoptr(Source) clean = source_clean(text);
    g_autoptr(Yaml) yaml = yaml_read_isl(clean, error);
    return yaml ? read_from(ctx, yaml, depth, error) : NULL;
}

static Statement *statement_at(Program *program, const Yaml *yaml, TAKE isl_space *space,
                               GError **error)
{
    const Tuple *tuple = tuple_of(space);
    Statement *statement = program_statement(program, tuple);
    return statement ? statement
                     : yaml_fail(error, yaml, "the tree has no statement %s with %u iterators",
                                 tuple->name, tuple->rank);
}

static bool read_relation(Program *program, const Yaml *root, const char *key, GError **error)
{
    g_autoptr(isl_union_map) relation =
        yaml_object(program->ctx, root, key, NOTATION_UNION_MAP, error);
    g_autoptr(GPtrArray) maps = relation ? maps_in_order(relation, isl_dim_in) : NULL;
    const bool are_dependences = same_text(key, "dependences");
    for (guint k = 0; maps && k < maps->len; k++) {
        isl_map *map = maps->pdata[k];
        Statement *statement = statement_at(program, yaml_get(root, key),
                                            isl_space_domain(isl_map_get_space(map)), error);
        if (!statement ||
            (are_dependences && !statement_at(program, yaml_get(root, key),
                                              isl_space_range(isl_map_get_space(map)), error)))
            return false;
        /* Each reference is an access of its own, as it would be in C. */
        g_autoptr(isl_basic_map_list) references = isl_map_get_basic_map_list(map);
        for (int r = 0; !are_dependences && r < isl_basic_map_list_size(references); r++) {
            Access *access = program_add_access(
                program, statement,
                isl_map_from_basic_map(isl_basic_map_list_get_at(references, r)));
            access->reads = same_text(key, "reads");
            access->writes = !access->reads;
            access->is_certain = !same_text(key, "may-writes");
        }
    }
    if (maps && are_dependences)
        program->given =
            program->given ? isl_union_map_union(program->given, copy(relation)) : copy(relation);
    return maps;
}

bool annotations_from_yaml(Program *program, const Yaml *root, GError **error)
{
    for (size_t k = 0; !same_text(ANNOTATION_KEYS[k], "bodies"); k++)
        if (yaml_get(root, ANNOTATION_KEYS[k]) &&
            !read_relation(program, root, ANNOTATION_KEYS[k], error))
            return false;
    if (yaml_text(root, "about"))
        program->title = g_strdup(yaml_text(root, "about"));
    const Yaml *bodies = yaml_get(root, "bodies");
    if (bodies && !yaml_need(root, "bodies", YAML_MAP, error))
        return false;
    for (guint k = 0; bodies && k < bodies->items->len; k += 2) {
        const Yaml *name = bodies->items->pdata[k];
        Statement *found = NULL;
        FOR_EACH (Statement, statement, program->statements)
            found = same_text(statement->tuple->name, name->text) ? statement : found;
        if (!found || !yaml_need(bodies, name->text, YAML_TEXT, error))
            return yaml_fail(error, name, "the tree has no statement %s", name->text);
        program_set_text(program, found, yaml_text(bodies, name->text));
    }
    return true;
}

static bool check_envelope(const Source *source, GError **error)
{
    if (!g_str_has_prefix(source->text, TREE_HEADER))
        return true;
    if (strtol(source->text + strlen(TREE_HEADER), NULL, 10) > TREE_VERSION)
        return fail_at(error, source, strlen(TREE_HEADER),
                       "this tree was saved by a later version of pleach");
    return strstr(source->text, TREE_TRAILER) ||
           fail_at(error, source, source->length,
                   "the file is cut short: pleach saved it with a last line `" TREE_TRAILER "`");
}

bool read_tree(const Reading *reading, const Source *source, GPtrArray *programs, GError **error)
{
    g_autoptr(Yaml) yaml = check_envelope(source, error) ? yaml_read_isl(source, error) : NULL;
    g_autoptr(Node) tree = yaml ? tree_from_yaml(reading->ctx, yaml, error) : NULL;
    if (!tree)
        return false;
    g_autoptr(Program) program = program_new(reading->ctx, "isl tree");
    FOR_ITEMS (const Piece, piece, tree->formula->pieces)
        program_add_statement(program, piece->instances);
    if (!annotations_from_yaml(program, yaml, error))
        return false;
    if (program->given)
        program->given = isl_union_map_intersect_range(
            isl_union_map_intersect_domain(program->given, formula_instances(tree->formula)),
            formula_instances(tree->formula));
    return reader_finish(programs, g_steal_pointer(&program), g_steal_pointer(&tree), source,
                         error);
}
