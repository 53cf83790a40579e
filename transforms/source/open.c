/* Edits that give the tree more of the source to work on: the loops of helpers, and interiors. */
#include "transforms/execution/copies.h"
#include "transforms/source/reread.h"
#include "tree/analysis/expansion.h"

static bool reread_with(Edit *edit, RequestKind kind, GError **error)
{
    if (!edit_needs_source(edit, error))
        return false;
    g_autoptr(GArray) requests = edit_requests(edit);
    requests_add_statements(requests, edit, kind);
    return edit_reread(edit, requests, error);
}

static bool inline_calls(Edit *edit, GError **error)
{
    return reread_with(edit, REQUEST_INLINE, error) &&
           (edit_has_new_statements(edit) ||
            fail(error, "there is no call here that can be written out; that takes a function "
                        "whose body is visible, "
                        "which does not call itself and returns from no loop"));
}

const Transform transform_inline = {
    {"inline", "", "Write out the calls at the cursor, so that their loops can be edited",
     "The pieces of a statement S are called S, S_2 and so on. Edits of the loops around it stay.",
     "helpers.c | inline at Mix | tree", NULL},
    inline_calls};

static bool is_border(const Edit *edit, const Tuple *tuple)
{
    const Statement *statement = program_statement(edit->reread, tuple);
    return statement && statement->interior;
}

static bool is_new_border(const Edit *edit, const Tuple *tuple)
{
    return is_border(edit, tuple) && !program_statement(edit->program, tuple);
}

static bool is_legal_with(const Edit *edit, const Place *place, TAKE Node *node)
{
    g_autoptr(Place) changed = place_replace(place, node);
    if (!changed)
        return false;
    const Node *tree = place_tree(changed);
    g_auto(Verdict) verdict =
        verdict_of(program_for(edit->reread, tree), edit->reread->original, tree);
    return verdict.kind == VERDICT_LEGAL;
}

/* The subtree once for the borders and once for the rest, or NULL if it has not both. */
static Node *parted(const Edit *edit, const Place *place)
{
    g_autoptr(GPtrArray) parts = list_of(isl_union_set_free);
    size_t counts[2] = {0, 0};
    g_ptr_array_add(parts, no_instances(edit->reread->ctx));
    g_ptr_array_add(parts, no_instances(edit->reread->ctx));
    FOR_EACH (const Tuple, tuple, place_statements(place)) {
        const size_t side = !is_border(edit, tuple);
        counts[side]++;
        parts->pdata[side] = isl_union_set_add_set(
            parts->pdata[side], isl_set_universe(isl_set_get_space(place_instances(place, tuple))));
    }
    return counts[0] && counts[1] ? subtree_divided(place, NODE_SEQUENCE, parts) : NULL;
}

static void separate(Node *draft, G_GNUC_UNUSED void *data)
{
    for (size_t k = 0; k < node_loop_count(draft); k++)
        if (node_loop(draft, k)->type == isl_ast_loop_default)
            node_loop(draft, k)->type = isl_ast_loop_separate;
}

/* The deepest node above a border statement and the statement that it is a copy of. */
static const Place *fork_of(const Edit *edit, const GArray *strands, const Strand *border)
{
    const char *name = program_statement(edit->reread, border->statement)->interior;
    FOR_ITEMS (const Strand, strand, strands)
        if (strand->statement->name == name)
            return place_common(border->leaf, strand->leaf);
    return NULL;
}

/* Gives the border its own loops, from as far out as is legal. Where it must stay in the loops of
 * the interior, those are cut into ranges. */
static bool part_border(Edit *edit, const Place *fork)
{
    g_autoptr(Place) lowest = place_ref(fork);
    const size_t count = fork->depth;
    for (unsigned depth = 0; depth < count; depth++) {
        const Place *band = place_band_at(lowest, depth);
        edit_move(edit, place_ref(band), depth - band->depth);
        edit_split(edit);
        if (!privatize_for(edit))
            return false;
        g_autoptr(Node) apart = parted(edit, edit->place);
        if (apart && is_legal_with(edit, edit->place, node_ref(apart))) {
            g_autoptr(Place) place = place_ref(edit->place);
            return edit_replace(edit, place, g_steal_pointer(&apart));
        }
    }
    const Place *band = place_band_at(lowest, (unsigned)count - 1);
    return edit_replace(edit, band, node_map(band->node, 0, separate, NULL));
}

static bool peel(Edit *edit, GError **error)
{
    if (!reread_with(edit, REQUEST_PEEL, error))
        return false;
    g_autoptr(GHashTable) done = pointer_table(NULL);
    for (bool has_more = true; has_more;) {
        g_autoptr(Place) root = place_root(place_tree(edit->place));
        g_autoptr(GArray) strands = place_strands(root);
        const Place *fork = NULL;
        FOR_ITEMS (const Strand, strand, strands)
            if (!fork && is_new_border(edit, strand->statement) &&
                !g_hash_table_contains(done, strand->statement))
                fork = fork_of(edit, strands, strand);
        has_more = fork;
        for (guint k = 0; fork && k < place_statements(fork)->len; k++)
            g_hash_table_add(done, place_statements(fork)->pdata[k]);
        if (fork && fork->depth > 0 && !part_border(edit, fork))
            return false;
    }
    /* The interior is what is left to tune. */
    if (edit->place->node->kind == NODE_SEQUENCE && edit->place->node->children->len == 2) {
        g_autoptr(Place) filter = place_child(edit->place, 1);
        edit_move(edit, place_child(filter, 0), 0);
    }
    edit->changed = 0;
    return g_hash_table_size(done) > 0 ||
           fail(error, "there is no border here to peel: that takes a subscript that is clamped or "
                       "wraps around, or a test for the edge of a range");
}

const Transform transform_peel = {
    {"peel", "", "Split off the iterations in which a subscript is clamped or wraps around",
     "The interior keeps the statements' names, and its subscripts are affine. The border gets "
     "copies called S_edge, in loops of its own if that is legal.",
     "torus.c | peel at Blur:y | vectorize at Blur:x", NULL},
    peel};
