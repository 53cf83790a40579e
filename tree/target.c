#include "tree/target.h"

static const Tuple *statement_named(const Place *place, const char *name)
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
    if (place->node->kind == NODE_LEAF && statement_named(place, name))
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

static GPtrArray *leaves_of(const Node *tree, const char *statement)
{
    g_autoptr(Place) root = place_root(tree);
    GPtrArray *leaves = list_of(place_unref);
    find_leaves(root, g_intern_string(statement), leaves);
    return leaves;
}

Place *target_leaf(const Node *tree, const char *statement)
{
    g_autoptr(GPtrArray) leaves = leaves_of(tree, statement);
    return leaves->len ? place_ref(leaves->pdata[0]) : NULL;
}

static bool as_number(const char *text, size_t *number)
{
    guint64 value = 0;
    const bool valid = g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT, &value, NULL);
    *number = value;
    return valid;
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

static Place *loop_of_statement(const Node *tree, const char *statement, const char *loop,
                                size_t *member, GError **error)
{
    g_autoptr(GPtrArray) leaves = leaves_of(tree, statement);
    FOR_EACH (const Place, leaf, leaves) {
        Place *band = loop_around(leaf, statement_named(leaf, statement), loop, member);
        if (band)
            return band;
    }
    g_autoptr(GPtrArray) names =
        leaves->len ? place_loop_names(leaves->pdata[0]) : statement_names(tree);
    if (leaves->len == 0) {
        g_autofree char *close = suggestion(statement, names);
        return fail(error, "there is no statement `%s`%s", statement, close);
    }
    g_ptr_array_add(names, NULL);
    g_autofree char *list = g_strjoinv(" ", (char **)names->pdata);
    return fail(error, "there is no loop `%s` around %s; %s%s", loop, statement,
                *list ? "its loops are: " : "it is in no loop", list);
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
        if (same_text(name, wanted->name))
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

Place *target_find(const Place *from, const char *target, size_t *member, GError **error)
{
    *member = 0;
    if (*target == '@')
        return find_by_name(from, target + 1, true, member, error);
    const bool is_path = *target == '/' || *target == '.' || g_ascii_isdigit(*target);
    const char *colon = strrchr(target, ':');
    g_autofree char *head = colon ? g_strndup(target, (size_t)(colon - target)) : NULL;
    if (colon)
        return is_path ? loop_at_path(from, head, colon + 1, member, error)
                       : loop_of_statement(place_tree(from), head, colon + 1, member, error);
    if (is_path)
        return follow_path(from, target, error);
    g_autoptr(Place) inside =
        from->node->kind == NODE_BAND ? place_child(from, 0) : place_ref(from);
    Place *found = loop_around(inside, NULL, target, member);
    found = found ? found : target_leaf(place_tree(from), target);
    return found ? found : find_by_name(from, target, false, member, error);
}

static bool names_place(const char *target, const Place *place, size_t member)
{
    size_t found_member = 0;
    g_autoptr(Place) root = place_root(place_tree(place));
    g_autoptr(Place) found = target_find(root, target, &found_member, NULL);
    return found && found->index == place->index && found_member == member &&
           !strpbrk(target, " \"'#$\\");
}

char *target_name(const Place *place, size_t member)
{
    const Node *node = place->node;
    const char *loop = member < node_loop_count(node) ? node_loop(node, member)->name : NULL;
    const Tuple *deepest = NULL;
    if (loop || node->kind == NODE_LEAF)
        FOR_EACH (const Tuple, statement, place_statements(place))
            if (!deepest || statement->rank > deepest->rank)
                deepest = statement;
    g_autofree char *named = node->kind == NODE_MARK ? g_strconcat("@", node->mark, NULL)
                             : deepest ? g_strconcat(deepest->name, loop ? ":" : NULL, loop, NULL)
                                       : NULL;
    if (named && *named && names_place(named, place, member))
        return g_steal_pointer(&named);
    g_autofree char *path = place_path(place);
    return g_strconcat(path, loop ? ":" : NULL, loop, NULL);
}
