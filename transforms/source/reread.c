/* Each new statement is a piece of an old one, and has its iterators first. So the edited tree,
 * pulled back to the pieces, still orders the old instances; the new original tree orders the
 * pieces of each. The result is judged against the new original, like any other tree. */
#include "transforms/source/reread.h"

#include "transforms/state.h"

bool edit_needs_source(const Edit *edit, GError **error)
{
    const Environment *environment = edit->program->environment;
    return (environment && environment->rereader.read) ||
           fail(error, "this needs a C or C++ program");
}

GArray *edit_requests(const Edit *edit)
{
    return g_array_copy(edit->program->environment->requests);
}

void requests_add_statements(GArray *requests, const Edit *edit, RequestKind kind)
{
    FOR_EACH (const Tuple, tuple, place_statements(edit->place)) {
        const Statement *statement = program_statement(edit->program, tuple);
        if (statement)
            g_array_append_val(requests, ((ModelRequest){.kind = kind, .span = statement->span}));
    }
}

static bool holds_text(const Statement *whole, const Statement *piece)
{
    return whole->span.start <= piece->span.start && piece->span.end <= whole->span.end;
}

static const Statement *ancestor_of(const Program *old, const Statement *piece)
{
    const Statement *by_text = NULL;
    FOR_EACH (const Statement, statement, old->statements) {
        if (statement->arity > piece->arity ||
            !(holds_text(statement, piece) || holds_text(piece, statement)))
            continue;
        if (statement->tuple->name == piece->tuple->name)
            return statement;
        if (!by_text || statement->tuple->name == piece->interior)
            by_text = statement;
    }
    return by_text;
}

static isl_space *space_of(const Program *program, const Statement *statement)
{
    return isl_set_get_space(
        place_instances(g_array_index(original_strands(program, statement->tuple), Strand, 0).leaf,
                        statement->tuple));
}

typedef struct {
    const Program *old, *new;
    GHashTable *ancestors; /* From the new tuples to the old statements. */
} Graft;

/* From the new instances to the old, or NULL if a statement has no ancestor. */
static isl_union_pw_multi_aff *find_ancestors(const Graft *graft)
{
    g_autoptr(isl_union_map) all = isl_union_map_empty_ctx(graft->new->ctx);
    FOR_EACH (const Statement, piece, graft->new->statements) {
        if (!original_strands(graft->new, piece->tuple))
            continue;
        const Statement *ancestor = ancestor_of(graft->old, piece);
        if (!ancestor || !original_strands(graft->old, ancestor->tuple))
            return NULL;
        g_hash_table_insert(graft->ancestors, (gpointer)piece->tuple, (gpointer)ancestor);
        isl_map *any =
            isl_map_from_domain_and_range(isl_set_universe(space_of(graft->new, piece)),
                                          isl_set_universe(space_of(graft->old, ancestor)));
        all = isl_union_map_add_map(all, equate_first(any, ancestor->arity));
    }
    return isl_union_pw_multi_aff_from_union_map(g_steal_pointer(&all));
}

/* The part of the new original that orders these statements within `depth` loops. */
static Node *order_within(const Program *program, const GPtrArray *statements, unsigned depth)
{
    const Place *top = NULL;
    isl_union_set *all = no_instances(program->ctx);
    FOR_EACH (const Tuple, tuple, statements) {
        const Place *leaf = g_array_index(original_strands(program, tuple), Strand, 0).leaf;
        top = top ? place_common(top, leaf) : leaf;
        all = isl_union_set_add_set(
            all, isl_set_universe(space_of(program, program_statement(program, tuple))));
    }
    while (top->depth > depth)
        top = top->parent;
    const size_t outer = MIN(depth - top->depth, node_loop_count(top->node));
    Node *inner = outer == 0 ? node_ref(top->node)
                             : node_slice(top->node, outer, node_loop_count(top->node) - outer,
                                          node_ref(node_child(top->node, 0)));
    g_autoptr(Place) filtered =
        place_replace(top, node_over(NODE_FILTER, formula_of_instances(all), inner));
    g_autoptr(Node) pruned = filtered ? subtree_pruned(filtered) : NULL;
    return pruned ? node_ref(pruned->kind == NODE_FILTER ? node_child(pruned, 0) : pruned) : NULL;
}

static Node *with_pieces(const Graft *graft, const Place *place)
{
    const GPtrArray *statements = place_statements(place);
    if (place->node->kind == NODE_LEAF) {
        unsigned depth = UINT_MAX;
        FOR_EACH (const Tuple, tuple, statements)
            depth = MIN(depth,
                        ((const Statement *)g_hash_table_lookup(graft->ancestors, tuple))->arity);
        return statements->len > 0 ? order_within(graft->new, statements, depth) : node_leaf();
    }
    Node *draft = node_redraft(place->node);
    for (size_t k = 0; k < draft->children->len; k++) {
        g_autoptr(Place) child = place_child(place, k);
        draft_set_child(draft, k, with_pieces(graft, child));
    }
    return node_seal(draft);
}

static const char *with_all(const char *names, const char *more)
{
    g_auto(GStrv) words = g_strsplit(more ? more : "", " ", -1);
    for (size_t k = 0; words[k] && *words[k]; k++)
        names = names_with(names, words[k]);
    return names;
}

static Node *grafted(const Graft *graft, const Node *tree, isl_union_pw_multi_aff *ancestry)
{
    const Node *original = graft->new->original;
    g_autoptr(Node) pulled = tree_pullback(tree, ancestry);
    if (!pulled)
        return NULL;
    Node *draft = node_redraft(pulled);
    draft_set_formula(draft, formula_ref(original->formula));
    draft->expanded = with_all(draft->expanded, original->expanded);
    draft->reassociated = with_all(draft->reassociated, original->reassociated);
    g_autoptr(Node) whole = node_seal(draft);
    g_autoptr(Place) root = place_root(whole);
    return with_pieces(graft, root);
}

bool edit_has_new_statements(const Edit *edit)
{
    const GPtrArray *before = edit->program->statements;
    const GPtrArray *after = edit->reread->statements;
    for (guint k = 0; before->len == after->len && k < before->len; k++) {
        const Statement *old = before->pdata[k];
        const Statement *new = after->pdata[k];
        if (old->tuple != new->tuple || !expr_equal(old->body, new->body))
            return true;
    }
    return before->len != after->len;
}

/* Moves the cursor to the same depth above the first piece of its first statement. */
static void follow_cursor(Edit *edit, const Graft *graft, const Node *tree)
{
    const GPtrArray *statements = place_statements(edit->place);
    const bool is_root = !edit->place->parent;
    const unsigned depth = edit->place->depth + (unsigned)edit->member;
    const bool is_on_loop = edit->place->node->kind == NODE_BAND;
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(GArray) strands = place_strands(root);
    const Place *found = NULL;
    FOR_ITEMS (const Strand, strand, strands) {
        const Statement *ancestor = g_hash_table_lookup(graft->ancestors, strand->statement);
        if (!is_root && ancestor &&
            g_ptr_array_find((GPtrArray *)statements, ancestor->tuple, NULL))
            found = found ? place_common(found, strand->leaf) : strand->leaf;
    }
    while (found &&
           (found->depth > depth || (is_on_loop && found->parent && found->depth == depth &&
                                     found->node->kind != NODE_BAND)))
        found = found->parent;
    const bool is_in_band = found && depth - found->depth < node_loop_count(found->node);
    edit_move(edit, place_ref(found ? found : root), is_in_band ? depth - found->depth : 0);
}

bool edit_reread(Edit *edit, const GArray *requests, GError **error)
{
    const Rereader *rereader = &edit->program->environment->rereader;
    const Node *tree = place_tree(edit->place);
    if (!(edit->reread = rereader->read(rereader->data, requests, error)))
        return false;
    g_array_set_size(edit->reread->sizes, 0);
    g_array_append_vals(edit->reread->sizes, edit->program->sizes->data, edit->program->sizes->len);
    g_autoptr(GHashTable) ancestors = pointer_table(NULL);
    const Graft graft = {edit->program, edit->reread, ancestors};
    g_autoptr(isl_union_pw_multi_aff) ancestry = find_ancestors(&graft);
    const bool is_edited = tree->hash != edit->program->original->hash;
    if (is_edited && (!ancestry || tree->features & HAS_RENAMING ||
                      tree->formula->hash != edit->program->original->formula->hash))
        return fail(error,
                    "the edits so far cannot be carried over; `undo` them, and do this first");
    g_autoptr(Node) next =
        is_edited ? grafted(&graft, tree, ancestry) : node_ref(edit->reread->original);
    if (next)
        follow_cursor(edit, &graft, next);
    edit->changed = 0;
    return next;
}
