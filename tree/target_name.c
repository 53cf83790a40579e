/* From places to targets. */
#include "tree/target.h"

#include "tree/target_parts.h"

struct TargetNamer {
    Node *tree;
    GHashTable *leaves; /* From interned names of statements to the places of their leaves. */
    bool is_complete;   /* Every statement is in the table. */
};

static TargetNamer *namer_new(const Node *tree)
{
    TargetNamer *namer = g_new(TargetNamer, 1);
    *namer = (TargetNamer){node_ref(tree), pointer_table(g_ptr_array_unref), false};
    return namer;
}

static GPtrArray *namer_leaves(TargetNamer *namer, const char *name)
{
    GPtrArray *leaves = g_hash_table_lookup(namer->leaves, name);
    if (!leaves) {
        leaves = namer->is_complete ? list_of(place_unref) : target_leaves(namer->tree, name);
        g_hash_table_insert(namer->leaves, (gpointer)name, leaves);
    }
    return leaves;
}

static bool index_leaf(const Place *place, void *namer)
{
    if (place->node->kind == NODE_LEAF)
        FOR_EACH (const Tuple, statement, place_statements(place))
            if (target_statement(place, statement->name) == statement)
                g_ptr_array_add(namer_leaves(namer, statement->name), place_ref(place));
    return true;
}

TargetNamer *target_namer_new(const Node *tree)
{
    TargetNamer *namer = namer_new(tree);
    g_autoptr(Place) root = place_root(tree);
    namer->is_complete = true;
    place_walk(root, 0, index_leaf, namer);
    return namer;
}

void target_namer_free(TargetNamer *namer)
{
    g_hash_table_unref(namer->leaves);
    node_unref(namer->tree);
    g_free(namer);
}

/* Whether a name can be part of a target without quotes, and without another meaning. */
static bool is_plain_word(const char *name)
{
    for (const char *next = name; *next; next++)
        if (g_ascii_iscntrl(*next) || strchr(" \"'#$\\/:,@~", *next))
            return false;
    return *name;
}

/* A statement that runs below a place, with the first of its leaves there. */
typedef struct {
    const char *name;
    const GPtrArray *leaves;
    guint position;
} Landmark;

/* The first of the deepest statements. Its name is NULL if none will do. */
static Landmark landmark_below(TargetNamer *namer, const Place *place)
{
    Landmark best = {0};
    unsigned rank = 0;
    FOR_EACH (const Tuple, statement, place_statements(place)) {
        if ((best.name && statement->rank <= rank) || !is_plain_word(statement->name) ||
            target_is_path(statement->name))
            continue;
        const GPtrArray *leaves = namer_leaves(namer, statement->name);
        guint k = 0;
        while (k < leaves->len && ((const Place *)leaves->pdata[k])->index < place->index)
            k++;
        if (k < leaves->len &&
            ((const Place *)leaves->pdata[k])->index < place->index + place->node->size) {
            best = (Landmark){statement->name, leaves, k};
            rank = statement->rank;
        }
    }
    return best;
}

/* "S" for a statement's first leaf, and "S.2" for its second. */
static char *landmark_text(Landmark landmark)
{
    return landmark.position ? g_strdup_printf("%s.%u", landmark.name, landmark.position + 1)
                             : g_strdup(landmark.name);
}

static bool leads_to(const GPtrArray *leaves, const char *statement, const char *name,
                     const Place *place, size_t member)
{
    size_t found_member = 0;
    g_autoptr(Place) found = target_around(leaves, statement, name, &found_member);
    return found && found->index == place->index && found_member == member;
}

/* "S:j" or "S:@name", with the number of the statement's leaf if that is needed. */
static char *name_around(Landmark landmark, const char *name, const Place *place, size_t member)
{
    if (!landmark.name || !is_plain_word(name + (*name == '@')))
        return NULL;
    if (leads_to(landmark.leaves, landmark.name, name, place, member))
        return g_strconcat(landmark.name, ":", name, NULL);
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    g_ptr_array_add(one, landmark.leaves->pdata[landmark.position]);
    return leads_to(one, landmark.name, name, place, member)
               ? g_strdup_printf("%s.%u:%s", landmark.name, landmark.position + 1, name)
               : NULL;
}

/* Counts up to 2. */
static unsigned marks_called(const Node *node, const char *name)
{
    unsigned count = target_is_mark(node, name);
    for (size_t k = 0; k < node->children->len && count < 2; k++)
        count += marks_called(node_child(node, k), name);
    return count;
}

static char *name_of_mark(TargetNamer *namer, const Place *place)
{
    g_autofree char *word = target_mark_word(place->node->mark);
    g_autofree char *name = g_strconcat("@", word, NULL);
    /* A namer for all nodes cannot afford a search of the tree for each mark. */
    if (!namer->is_complete && is_plain_word(word) && marks_called(namer->tree, word) == 1)
        return g_steal_pointer(&name);
    return name_around(landmark_below(namer, place), name, place, 0);
}

/* By statements from its first and last children. */
static char *name_of_list(TargetNamer *namer, const Place *place)
{
    const size_t count = place->node->children->len;
    g_autofree char *first = NULL;
    for (size_t end = 0; count > 1 && end < 2; end++) {
        g_autoptr(Place) filter = place_child(place, end * (count - 1));
        g_autoptr(Place) inside = place_child(filter, 0);
        const Landmark landmark = landmark_below(namer, inside);
        g_autofree char *text = landmark.name ? landmark_text(landmark) : NULL;
        if (!text)
            return NULL;
        if (first)
            return g_strconcat(first, ",", text, NULL);
        first = g_steal_pointer(&text);
    }
    return NULL;
}

/* NULL if no statement or mark leads to the place. */
static char *name_of(TargetNamer *namer, const Place *place, size_t member)
{
    const Node *node = place->node;
    if (member < node_loop_count(node))
        return name_around(landmark_below(namer, place), node_loop(node, member)->name, place,
                           member);
    if (node->kind == NODE_LEAF) {
        const Landmark landmark = landmark_below(namer, place);
        return landmark.name ? landmark_text(landmark) : NULL;
    }
    if (node->kind == NODE_MARK)
        return name_of_mark(namer, place);
    if (node_is_list(node))
        return name_of_list(namer, place);
    g_autoptr(Place) child = place->parent ? place_child(place, 0) : NULL;
    g_autofree char *below = child ? name_of(namer, child, 0) : NULL;
    return below ? g_strconcat(below, "/..", NULL) : NULL;
}

char *target_namer_name(TargetNamer *namer, const Place *place, size_t member)
{
    char *name = name_of(namer, place, member);
    if (name)
        return name;
    const Node *node = place->node;
    const char *loop = member < node_loop_count(node) ? node_loop(node, member)->name : NULL;
    g_autofree char *path = place_path(place);
    return g_strconcat(path, loop ? ":" : NULL, loop, NULL);
}

char *target_name(const Place *place, size_t member)
{
    g_autoptr(TargetNamer) namer = namer_new(place_tree(place));
    return target_namer_name(namer, place, member);
}
