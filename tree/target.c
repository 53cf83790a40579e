/* From targets to places. */
#include "tree/target.h"

#include "tree/target_parts.h"

const Tuple *target_statement(const Place *place, const char *name)
{
    FOR_EACH (const Tuple, statement, place_statements(place))
        if (same_text(statement->name, name))
            return statement;
    return NULL;
}

static bool lets_through(const Node *filter, const char *name)
{
    FOR_ITEMS (const Piece, piece, filter->formula->pieces)
        if (piece->statement->name == name)
            return true;
    return false;
}

/* Adds the leaves of the statement with this interned name. */
static void find_leaves(const Place *place, const char *name, GPtrArray *leaves)
{
    if (place->node->kind == NODE_LEAF && target_statement(place, name))
        g_ptr_array_add(leaves, place_ref(place));
    for (size_t k = 0; k < place->node->children->len; k++) {
        const Node *child = node_child(place->node, k);
        if (child->kind == NODE_FILTER && !(child->features & HAS_RENAMING) &&
            !lets_through(child, name))
            continue;
        g_autoptr(Place) below = place_child(place, k);
        find_leaves(below, name, leaves);
    }
}

GPtrArray *target_leaves(const Node *tree, const char *statement)
{
    g_autoptr(Place) root = place_root(tree);
    GPtrArray *leaves = list_of(place_unref);
    find_leaves(root, g_intern_string(statement), leaves);
    return leaves;
}

static bool as_number(const char *text, size_t *number)
{
    guint64 value = 0;
    const bool valid = g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT, &value, NULL);
    *number = value;
    return valid;
}

/* The leaves that "S" or "S.2" names: all that the statement has, or its second. */
typedef struct {
    char *statement;
    GPtrArray *leaves;
    guint count; /* Of all the statement's leaves. */
} Parts;

static void parts_clear(Parts *parts)
{
    g_free(parts->statement);
    g_ptr_array_unref(parts->leaves);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parts, parts_clear)

static Parts parts_named(const Node *tree, const char *name)
{
    Parts parts = {g_strdup(name), target_leaves(tree, name), 0};
    char *dot = strrchr(parts.statement, '.');
    size_t number = 0;
    parts.count = parts.leaves->len;
    if (parts.count > 0 || !dot || !as_number(dot + 1, &number))
        return parts;
    *dot = '\0';
    g_autoptr(GPtrArray) all = target_leaves(tree, parts.statement);
    parts.count = all->len;
    if (number >= 1 && number <= all->len)
        g_ptr_array_add(parts.leaves, place_ref(all->pdata[number - 1]));
    return parts;
}

Place *target_leaf(const Node *tree, const char *statement)
{
    g_auto(Parts) parts = parts_named(tree, statement);
    return parts.leaves->len ? place_ref(parts.leaves->pdata[0]) : NULL;
}

static Place *follow_path(const Place *from, const char *path, GError **error)
{
    g_autoptr(Place) place = *path == '/' ? place_root(place_tree(from)) : place_ref(from);
    g_auto(GStrv) steps = g_strsplit(path, "/", -1);
    for (char **step = steps; *step; step++) {
        size_t position = 0;
        const guint count = place->node->children->len;
        if (**step == '\0' || same_text(*step, "."))
            continue;
        if (same_text(*step, "..") && !place->parent)
            return fail(error, "the root has no parent");
        if (same_text(*step, "..")) {
            place_move(&place, place_ref(place->parent));
        } else if (!as_number(*step, &position)) {
            return fail(error, "`%s` in this path is neither a child's position nor `..`", *step);
        } else if (position >= count) {
            g_autofree char *here = place_path(place);
            return fail(error, "the %s at %s has %u child%s, so there is no child %zu",
                        node_kind_name(place->node->kind), here, count, count == 1 ? "" : "ren",
                        position);
        } else {
            place_move(&place, place_child(place, position));
        }
    }
    return g_steal_pointer(&place);
}

static Place *at_depth(const Place *inside, unsigned depth, size_t *member)
{
    const Place *band = place_band_at(inside, depth);
    *member = depth - band->depth;
    return place_ref(band);
}

/* The loop of that name around the place, or else the one that follows the statement's iterator of
 * that name: fusion gives two loops one name. */
static Place *loop_around(const Place *inside, const Tuple *statement, const char *name,
                          size_t *member)
{
    size_t number = 0;
    if (statement && as_number(name, &number))
        return number < inside->depth ? at_depth(inside, (unsigned)number, member) : NULL;
    for (unsigned depth = inside->depth; depth-- > 0;)
        if (same_text(place_loop_at(inside, depth)->name, name))
            return at_depth(inside, depth, member);
    isl_set *instances = statement ? place_instances(inside, statement) : NULL;
    const int position = instances ? isl_set_find_dim_by_name(instances, isl_dim_set, name) : -1;
    for (unsigned depth = inside->depth; position >= 0 && depth-- > 0;) {
        const Piece *piece = formula_piece(place_loop_at(inside, depth)->value, statement);
        if (piece && coefficient_of(piece->value, (unsigned)position) != 0)
            return at_depth(inside, depth, member);
    }
    return NULL;
}

static GPtrArray *statement_names(const Node *tree)
{
    GPtrArray *names = g_ptr_array_new();
    FOR_ITEMS (const Piece, piece, tree->formula->pieces)
        g_ptr_array_add(names, (gpointer)piece->statement->name);
    return names;
}

static void *fail_no_leaf(const Node *tree, const Parts *parts, GError **error)
{
    if (parts->count > 0)
        return fail(error, "%s has %u part%s, numbered from 1", parts->statement, parts->count,
                    parts->count == 1 ? "" : "s");
    g_autoptr(GPtrArray) names = statement_names(tree);
    g_autofree char *close = suggestion(parts->statement, names);
    return fail(error, "there is no statement `%s`%s", parts->statement, close);
}

char *target_mark_word(const char *mark)
{
    return g_strdelimit(g_strdup(mark), " ", '-');
}

bool target_is_mark(const Node *node, const char *name)
{
    g_autofree char *word = node->kind == NODE_MARK ? target_mark_word(node->mark) : NULL;
    return word && (same_text(word, name) || same_text(node->mark, name));
}

static Place *mark_around(const Place *inside, const char *name)
{
    while (inside && !target_is_mark(inside->node, name))
        inside = inside->parent;
    return inside ? place_ref(inside) : NULL;
}

Place *target_around(const GPtrArray *leaves, const char *statement, const char *name,
                     size_t *member)
{
    FOR_EACH (const Place, leaf, leaves) {
        Place *found = *name == '@'
                           ? mark_around(leaf, name + 1)
                           : loop_around(leaf, target_statement(leaf, statement), name, member);
        if (found)
            return found;
    }
    return NULL;
}

static Place *around_statement(const Node *tree, const char *statement, const char *name,
                               size_t *member, GError **error)
{
    g_auto(Parts) parts = parts_named(tree, statement);
    if (parts.leaves->len == 0)
        return fail_no_leaf(tree, &parts, error);
    Place *found = target_around(parts.leaves, parts.statement, name, member);
    if (found)
        return found;
    if (*name == '@')
        return fail(error, "there is no mark `%s` around %s", name + 1, statement);
    g_autoptr(GPtrArray) names = place_loop_names(parts.leaves->pdata[0]);
    g_ptr_array_add(names, NULL);
    g_autofree char *list = g_strjoinv(" ", (char **)names->pdata);
    return fail(error, "there is no loop `%s` around %s; %s%s", name, statement,
                *list ? "its loops are: " : "it is in no loop", list);
}

/* "S1,S2": the sequence or set in which the two statements part. */
static Place *list_of_statements(const Node *tree, const char *pair, GError **error)
{
    g_auto(GStrv) names = g_strsplit(pair, ",", 2);
    g_auto(Parts) first = parts_named(tree, names[0]);
    g_auto(Parts) second = parts_named(tree, names[1]);
    if (first.leaves->len == 0 || second.leaves->len == 0)
        return fail_no_leaf(tree, first.leaves->len ? &second : &first, error);
    const Place *common = place_common(first.leaves->pdata[0], second.leaves->pdata[0]);
    return node_is_list(common->node)
               ? place_ref(common)
               : fail(error, "no sequence or set separates %s from %s", names[0], names[1]);
}

typedef struct {
    const char *name; /* NULL matches every loop. */
    bool marks;
    GPtrArray *places, *names;
} Search;

static bool search(const Place *place, void *data)
{
    Search *wanted = data;
    const Node *node = place->node;
    const size_t count = wanted->marks ? node->kind == NODE_MARK : node_loop_count(node);
    for (size_t k = 0; k < count; k++) {
        const char *name = wanted->marks ? node->mark : node_loop(node, k)->name;
        if (wanted->names->len < 1000 && !g_ptr_array_find(wanted->names, name, NULL))
            g_ptr_array_add(wanted->names, (gpointer)name);
        if (wanted->marks ? target_is_mark(node, wanted->name) : same_text(name, wanted->name))
            g_ptr_array_add(wanted->places, place_ref(place));
    }
    return true;
}

GPtrArray *target_loops_near(const Place *place)
{
    Search all = {.names = place_loop_names(place)};
    place_walk(place, 0, search, &all);
    return all.names;
}

static size_t member_named(const Node *band, const char *name)
{
    size_t member = 0;
    while (member < node_loop_count(band) && !same_text(node_loop(band, member)->name, name))
        member++;
    return member < node_loop_count(band) ? member : 0;
}

static void *fail_ambiguous(const GPtrArray *places, const char *name, GError **error)
{
    g_autoptr(GString) examples = g_string_new("");
    for (guint k = 0; k < MIN(places->len, 3); k++) {
        const Place *place = places->pdata[k];
        g_autofree char *target = target_name(place, member_named(place->node, name));
        g_string_append_printf(examples, "%s`%s`", k ? ", " : "", target);
    }
    return fail(error, "%u loops are called `%s`; name one, such as %s", places->len, name,
                examples->str);
}

/* Looks below the cursor, and then in the whole tree. */
static Place *find_by_name(const Place *from, const char *name, bool marks, size_t *member,
                           GError **error)
{
    g_autoptr(GPtrArray) places = list_of(place_unref);
    g_autoptr(GPtrArray) names = marks ? g_ptr_array_new() : statement_names(place_tree(from));
    g_autoptr(Place) root = place_root(place_tree(from));
    Search wanted = {name, marks, places, names};
    place_walk(from, 0, search, &wanted);
    if (places->len == 0)
        place_walk(root, 0, search, &wanted);
    if (places->len == 0) {
        g_autofree char *close = suggestion(name, names);
        return fail(error, "there is no %s `%s`%s", marks ? "mark" : "statement or loop", name,
                    close);
    }
    if (places->len > 1 && !marks)
        return fail_ambiguous(places, name, error);
    *member = member_named(((Place *)places->pdata[0])->node, name);
    return place_ref(places->pdata[0]);
}

static Place *loop_at_path(const Place *from, const char *path, const char *loop, size_t *member,
                           GError **error)
{
    g_autoptr(Place) place = follow_path(from, path, error);
    if (!place)
        return NULL;
    if (!as_number(loop, member))
        *member = member_named(place->node, loop);
    const bool found =
        *member < node_loop_count(place->node) &&
        (g_ascii_isdigit(*loop) || same_text(node_loop(place->node, *member)->name, loop));
    return found ? g_steal_pointer(&place)
                 : fail(error, "the %s at %s has no loop `%s`", node_kind_name(place->node->kind),
                        path, loop);
}

bool target_is_path(const char *target)
{
    return *target == '/' || *target == '.' || g_ascii_isdigit(*target);
}

/* A target that is neither a path nor ends in one. */
static Place *find_named(const Place *from, const char *target, size_t *member, GError **error)
{
    const Node *tree = place_tree(from);
    if (*target == '@')
        return find_by_name(from, target + 1, true, member, error);
    const char *mark = strstr(target, ":@");
    const char *colon = mark ? mark : strrchr(target, ':');
    g_autofree char *head = colon ? g_strndup(target, (size_t)(colon - target)) : NULL;
    if (colon)
        return around_statement(tree, head, colon + 1, member, error);
    g_autoptr(Place) inside =
        from->node->kind == NODE_BAND ? place_child(from, 0) : place_ref(from);
    Place *loop = loop_around(inside, NULL, target, member);
    if (loop)
        return loop;
    g_auto(Parts) parts = parts_named(tree, target);
    if (parts.leaves->len > 0)
        return place_ref(parts.leaves->pdata[0]);
    if (parts.count > 0)
        return fail_no_leaf(tree, &parts, error);
    return strchr(target, ',') ? list_of_statements(tree, target, error)
                               : find_by_name(from, target, false, member, error);
}

static Place *find_path(const Place *from, const char *target, size_t *member, GError **error)
{
    const char *colon = strrchr(target, ':');
    g_autofree char *path = colon ? g_strndup(target, (size_t)(colon - target)) : NULL;
    *member = 0;
    return colon ? loop_at_path(from, path, colon + 1, member, error)
                 : follow_path(from, target, error);
}

Place *target_find(const Place *from, const char *target, size_t *member, GError **error)
{
    *member = 0;
    if (target_is_path(target))
        return find_path(from, target, member, error);
    /* A mark may have a slash in its name, so the whole target is tried first. */
    const char *slash = strchr(target, '/');
    Place *whole = find_named(from, target, member, slash ? NULL : error);
    if (whole || !slash)
        return whole;
    g_autofree char *name = g_strndup(target, (size_t)(slash - target));
    g_autofree char *path = g_strconcat(".", slash, NULL);
    g_autoptr(Place) start = find_named(from, name, member, error);
    return start ? find_path(start, path, member, error) : NULL;
}
