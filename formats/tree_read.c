/* isl's schedule trees. libyaml reads the YAML, and isl only the sets and functions in it. */
#include "base/limits.h"
#include "formats/kept.h"
#include "formats/readers.h"
#include "formats/tree_file.h"
#include "tree/options.h"
#include "tree/order.h"

const char *const NODE_KEYS[] = {"domain",      "child",  "schedule",   "context",    "expansion",
                                 "extension",   "filter", "guard",      "leaf",       "mark",
                                 "sequence",    "set",    "permutable", "coincident", "options",
                                 "contraction", NULL};

typedef struct {
    isl_ctx *ctx;
    GHashTable *shapes;
    GHashTable *origins; /* From a band or list to its YAML. */
    isl_set *facts;      /* What the tree's contexts say of the parameters, once it is needed. */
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

static bool read_band(TreeReader *reader, const Yaml *yaml, Node *band, unsigned depth)
{
    const Yaml *schedule = yaml_need(yaml, "schedule", YAML_TEXT, reader->error);
    g_autoptr(GPtrArray) values = schedule ? formulas_read_band(reader->ctx, yaml_snippet(schedule),
                                                                reader->shapes, reader->error)
                                           : NULL;
    const Yaml *coincident = yaml_get(yaml, "coincident");
    if (!values || !yaml_flag(yaml_get(yaml, "permutable"), &band->permutable, reader->error))
        return false;
    if (coincident && (coincident->kind != YAML_LIST || coincident->items->len != values->len))
        return yaml_fail(
            reader->error, coincident,
            "`coincident` must be a list with one flag for each of the band's %u loops",
            values->len);
    for (guint k = 0; k < values->len; k++) {
        draft_add_loop(band, &(Loop){.value = values->pdata[k]});
        if (coincident &&
            !yaml_flag(coincident->items->pdata[k], &node_loop(band, k)->coincident, reader->error))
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

static bool read_mark(TreeReader *reader, const Yaml *yaml, Node *draft)
{
    const Yaml *name = yaml_need(yaml, "mark", YAML_TEXT, reader->error);
    draft->mark = name ? g_intern_string(name->text) : NULL;
    return name && (*name->text || name->is_quoted ||
                    yaml_fail(reader->error, name, "a mark needs a name%s", yaml_cut_note(name)));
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
        return read_mark(reader, yaml, draft);
    case NODE_SEQUENCE:
    case NODE_SET:
        return read_children(reader, yaml, draft, depth, height);
    default:
        return draft->kind == NODE_LEAF ||
               (draft->formula =
                    read_formula(reader, yaml, node_kind_name(draft->kind), FORMULA_INSTANCES));
    }
}

static bool check_keys(TreeReader *reader, const Yaml *yaml, NodeKind kind, const char *own)
{
    static const char *const band[] = {"permutable", "coincident", "options", NULL};
    static const char *const expansion[] = {"contraction", NULL};
    const char *const *const further[NODE_SET + 1] = {
        [NODE_BAND] = band, [NODE_EXPANSION] = expansion, [NODE_DOMAIN] = ANNOTATION_KEYS};
    const char *const *others = further[kind];
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_ptr_array_add(keys, (gpointer)own);
    if (kind != NODE_LEAF && kind != NODE_SEQUENCE && kind != NODE_SET)
        g_ptr_array_add(keys, "child");
    for (; others && *others; others++)
        g_ptr_array_add(keys, (gpointer)*others);
    g_ptr_array_add(keys, NULL);
    return yaml_check_keys(yaml, (const char *const *)keys->pdata, reader->error);
}

static bool kind_of(TreeReader *reader, const Yaml *yaml, NodeKind *kind)
{
    for (*kind = NODE_BAND; *kind <= NODE_SET; ++*kind) {
        const char *own = *kind == NODE_BAND ? "schedule" : node_kind_name(*kind);
        if (yaml_get(yaml, own))
            return check_keys(reader, yaml, *kind, own);
    }
    return yaml_check_keys(yaml, NODE_KEYS, reader->error) &&
           yaml_fail(reader->error, yaml,
                     "this node has no kind; expected a key such as `domain`, `schedule`, "
                     "`sequence` or `filter`%s",
                     yaml_cut_note(yaml));
}

static bool read_trait(Loop *loop, const char *trait)
{
    const char *equals = strchr(trait, '=');
    const char axis = (char)(equals && equals > trait ? equals[-1] : '\0');
    guint64 number = 0;
    if (same_text(trait, "parallel"))
        return (loop->parallel = true);
    if (same_text(trait, "simd"))
        return (loop->simd = true);
    if (same_text(trait, "collapse"))
        return (loop->collapses = true);
    if (!equals ||
        !g_ascii_string_to_unsigned(equals + 1, 10, 1, MOST_UNROLLED_COPIES, &number, NULL))
        return false;
    if (g_str_has_prefix(trait, "vector="))
        return (loop->vector_bytes = (unsigned)number) >= 8 && (number & (number - 1)) == 0;
    if (g_str_has_prefix(trait, "copies="))
        return (loop->copies = (unsigned)number);
    if (!g_str_has_prefix(trait, "group.") && !g_str_has_prefix(trait, "local."))
        return false;
    loop->gpu = g_str_has_prefix(trait, "group.") ? GPU_GROUP : GPU_INVOCATION;
    loop->axis = (unsigned)(axis - 'x');
    loop->group_size = (unsigned)number;
    return loop->axis < AXES;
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
    static const char *const words[] = {"leaf", "null", "~", NULL};
    return yaml->text ? g_strv_contains(words, yaml->text)
                      : yaml->kind == YAML_MAP && yaml->items->len == 0;
}

static Node *read_node(TreeReader *reader, const Yaml *yaml, unsigned depth, unsigned height)
{
    NodeKind kind = NODE_LEAF;
    if (!yaml || is_leaf(yaml))
        return node_leaf();
    if (yaml->kind != YAML_MAP)
        return yaml_fail(reader->error, yaml, "expected a node, such as `schedule: \"...\"`%s",
                         yaml_cut_note(yaml));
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

/* An example of the instances that reach the place and are not among those given, or NULL. */
static char *left_out(TreeReader *reader, const Place *place, const Tuple *statement,
                      isl_set *given)
{
    if ((given && holds(isl_set_plain_is_universe(given))) || !place_instances(place, statement))
        return NULL;
    g_autoptr(isl_set) rest = copy(place_instances(place, statement));
    rest = given ? isl_set_subtract(rest, copy(given)) : rest;
    if (!fails(isl_set_is_empty(rest)))
        return NULL;
    reader->facts = reader->facts ? reader->facts : tree_facts(place_tree(place));
    rest = isl_set_intersect_params(rest, copy(reader->facts));
    if (!fails(isl_set_is_empty(rest)))
        return NULL;
    g_autoptr(isl_point) point = given ? smallest_point(rest) : NULL;
    return point ? point_format(point, statement->name, 0, statement->rank)
                 : g_strconcat("the statement ", statement->name, NULL);
}

static bool check_band(TreeReader *reader, const Place *place, const Yaml *yaml)
{
    FOR_EACH (const Tuple, statement, place_statements(place))
        for (size_t k = 0; k < node_loop_count(place->node); k++) {
            const Piece *piece = formula_piece(node_loop(place->node, k)->value, statement);
            g_autoptr(isl_set) given = piece ? isl_pw_aff_domain(copy(piece->value)) : NULL;
            g_autofree char *missing = left_out(reader, place, statement, given);
            if (missing)
                return yaml_fail(reader->error, yaml, "loop %zu of this band has no value for %s",
                                 k, missing);
        }
    return true;
}

static bool check_list(TreeReader *reader, const Place *place, const Yaml *yaml)
{
    g_autoptr(GHashTable) covered = pointer_table(isl_set_free);
    FOR_EACH (const Node, filter, place->node->children)
        FOR_ITEMS (const Piece, piece, filter->formula->pieces) {
            isl_set *before = g_hash_table_lookup(covered, piece->statement);
            g_hash_table_insert(covered, (gpointer)piece->statement,
                                before ? isl_set_union(copy(before), copy(piece->instances))
                                       : copy(piece->instances));
        }
    FOR_EACH (const Tuple, statement, place_statements(place)) {
        g_autofree char *missing =
            left_out(reader, place, statement, g_hash_table_lookup(covered, statement));
        if (missing)
            return fail_at(reader->error, yaml->source,
                           *yaml_cut_note(yaml) ? yaml->end : yaml->offset,
                           "no child of this %s has %s%s", node_kind_name(place->node->kind),
                           missing, yaml_cut_note(yaml));
    }
    return true;
}

/* isl would drop in silence what a band or a list leaves out. */
static bool check_coverage(const Place *place, void *data)
{
    TreeReader *reader = data;
    const Yaml *yaml = g_hash_table_lookup(reader->origins, place->node);
    if (*reader->error || (place->node->kind != NODE_BAND && !node_is_list(place->node)))
        return !*reader->error;
    return place->node->kind == NODE_BAND ? check_band(reader, place, yaml)
                                          : check_list(reader, place, yaml);
}

const char *tree_file_version(const Source *source)
{
    for (const char *line = source->text; *(line += strspn(line, " \t\n")) == '#';
         line += strcspn(line, "\n"))
        if (g_str_has_prefix(line, TREE_HEADER))
            return line + strlen(TREE_HEADER);
    return NULL;
}

static Node *read_from(isl_ctx *ctx, const Yaml *yaml, unsigned depth, GError **error)
{
    g_autoptr(GHashTable) shapes = shapes_new();
    g_autoptr(GHashTable) origins = pointer_table(NULL);
    g_autoptr(GError) refusal = NULL;
    TreeReader reader = {ctx, shapes, origins, NULL, &refusal};
    g_autoptr(Node) tree = read_node(&reader, yaml, depth, 0);
    g_autoptr(Place) root = tree && tree->kind == NODE_DOMAIN ? place_root(tree) : NULL;
    /* What pleach saved is whole, even if a forced edit made it drop something. */
    if (root && !tree_file_version(yaml->source))
        place_walk(root, 0, check_coverage, &reader);
    isl_set_free(reader.facts);
    if (!refusal)
        return tree ? g_steal_pointer(&tree) : fail_isl(error, ctx, "cannot read this tree");
    g_propagate_error(error, g_steal_pointer(&refusal));
    return NULL;
}

Node *tree_from_yaml(isl_ctx *ctx, const Yaml *root, GError **error)
{
    if (!yaml_get(root, "domain"))
        return yaml_check_keys(root, NODE_KEYS, error)
                   ? yaml_fail(error, root, "a tree starts with `domain`")
                   : NULL;
    return read_from(ctx, root, 0, error);
}

Node *tree_read_subtree(isl_ctx *ctx, const Source *text, unsigned depth, GError **error)
{
    g_autoptr(Source) clean = source_clean(text);
    g_autoptr(Yaml) yaml = yaml_read(clean, error);
    return yaml ? read_from(ctx, yaml, depth, error) : NULL;
}

Source *tree_file_open(const Source *source, GError **error)
{
    const char *version = tree_file_version(source);
    if (!version)
        return source_ref(source);
    if (strtol(version, NULL, 10) > TREE_VERSION)
        return fail_at(error, source, (size_t)(version - source->text),
                       "this tree was saved by a later version of pleach");
    if (!strstr(source->text, "\n" TREE_TRAILER))
        return fail_at(error, source, source->length,
                       "the file is cut short: pleach saved it with a last line `" TREE_TRAILER
                       "`");
    g_auto(GStrv) parts = g_strsplit(source->text, "\n" ANNOTATION_PREFIX, -1);
    g_autofree char *text = g_strjoinv("\n", parts);
    kept_blank(text);
    return source_new(source->name, text, strlen(text));
}

/* A tree that is cut between two lines is still a tree, but leaves some order open at its end. */
static void note_open_end(Program *program, const Node *tree, const Yaml *root)
{
    const Yaml *ending = root->items->pdata[root->items->len - 1];
    if (tree_file_version(root->source) || root->source->text[root->offset] == '{' ||
        (ending != yaml_get(root, "child") && ending != yaml_get(root, "domain")))
        return;
    g_autoptr(Place) leaf = place_at(tree, tree->size - 1);
    const GPtrArray *statements = place_statements(leaf);
    const Tuple *first = statements->len > 0 ? statements->pdata[0] : NULL;
    const Tuple *last = first ? statements->pdata[statements->len - 1] : NULL;
    isl_map *values = first ? place_values(leaf, first) : NULL;
    /* The questions below compare all pairs of pieces. */
    enum { MOST_PIECES = 16 };
    if (!values || !place_values(leaf, last) || isl_map_n_basic_map(values) > MOST_PIECES)
        return;
    if (first != last && !map_is_empty(same_image(values, place_values(leaf, last))))
        g_ptr_array_add(program->notices,
                        g_strdup_printf("%s ends without a sequence that orders %s and %s",
                                        root->source->name, first->name, last->name));
    else if (!holds(isl_map_plain_is_injective(values)) && fails(isl_map_is_injective(values)))
        g_ptr_array_add(program->notices,
                        g_strdup_printf("%s ends without a loop that orders the instances of %s, "
                                        "so they run in ascending order",
                                        root->source->name, first->name));
}

bool read_tree(const Reading *reading, const Yaml *root, GPtrArray *programs, GError **error)
{
    g_autoptr(Node) tree = tree_from_yaml(reading->ctx, root, error);
    if (!tree)
        return false;
    g_autoptr(Program) program = program_new(reading->ctx, "isl tree");
    FOR_ITEMS (const Piece, piece, tree->formula->pieces)
        program_add_statement(program, piece->instances);
    if (!annotations_read(program, tree, root, error))
        return false;
    note_open_end(program, tree, root);
    return reader_finish(programs, g_steal_pointer(&program), g_steal_pointer(&tree), root->source,
                         error);
}
