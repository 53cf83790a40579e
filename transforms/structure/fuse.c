#include "base/limits.h"
#include "transforms/nest.h"

/* The first band below a node, unless the tree branches before that. */
static const Node *first_band(const Node *node)
{
    while (node->kind != NODE_BAND && node_is_transparent(node))
        node = node_child(node, 0);
    return node->kind == NODE_BAND ? node : NULL;
}

static Node *without_first_loop(const Node *node)
{
    if (node->kind == NODE_BAND)
        return node_slice(node, 1, node_loop_count(node) - 1, node_ref(node_child(node, 0)));
    return node_with_child(node, 0, without_first_loop(node_child(node, 0)));
}

static isl_union_pw_aff *value_under(const Node *filter)
{
    return isl_union_pw_aff_intersect_domain(formula_value(node_loop(first_band(filter), 0)->value),
                                             formula_instances(filter->formula));
}

/* Whether the first loop below a filter has the name of an iterator that it runs through. */
static bool follows_iterator(const Program *program, const Node *filter)
{
    const Loop *loop = node_loop(first_band(filter), 0);
    FOR_ITEMS (const Piece, piece, filter->formula->pieces) {
        const Statement *statement = program_statement(program, piece->statement);
        for (unsigned k = 0; statement && k < statement->arity; k++)
            if (statement->iterators[k] == loop->name)
                return true;
    }
    return false;
}

static Node *fused(const Program *program, const Node *first, const Node *second)
{
    isl_union_set *both = isl_union_set_coalesce(
        isl_union_set_union(formula_instances(first->formula), formula_instances(second->formula)));
    isl_union_pw_aff *value = isl_union_pw_aff_union_add(
        value_under(first),
        isl_union_pw_aff_subtract_domain(value_under(second), formula_instances(first->formula)));
    const Loop *other = node_loop(first_band(second), 0);
    Loop loop = *node_loop(first_band(first), 0);
    g_autoptr(Formula) formula =
        formula_of_value(isl_union_pw_aff_gist(isl_union_pw_aff_coalesce(value), copy(both)));
    loop.value = formula;
    if (!follows_iterator(program, first) && follows_iterator(program, second))
        loop.name = other->name;
    loop.coincident = false;
    loop.parallel |= other->parallel;
    loop.simd &= other->simd;
    loop.vector_bytes = MAX(loop.vector_bytes, other->vector_bytes);
    loop.copies = MAX(loop.copies, other->copies);
    loop.type = loop.type == isl_ast_loop_default ? other->type : loop.type;
    GPtrArray *children = list_of(node_unref);
    g_ptr_array_add(children, without_first_loop(first));
    g_ptr_array_add(children, without_first_loop(second));
    g_autoptr(Node) inner = node_list(NODE_SEQUENCE, children);
    return node_over(NODE_FILTER, formula_of_instances(both),
                     node_band(&loop, 1, list_spliced(inner, SIZE_MAX)));
}

/* The child of a list that the cursor's loop starts, or NULL. */
static const Place *branch_of(const Edit *edit)
{
    const Place *place = edit->place;
    while (edit->member == 0 && place->parent->node->kind != NODE_BAND &&
           node_is_transparent(place->parent->node))
        place = place->parent;
    return edit->member == 0 && node_is_list(place->parent->node) ? place : NULL;
}

/* Splices a nested sequence into `list`, keeping the cursor on the loop that it is on. */
static bool splice_around(Edit *edit, const Place *list, size_t child, size_t cursor_child)
{
    if (!edit_replace(edit, list, list_spliced(list->node, child)))
        return false;
    edit_move(edit, place_child(edit->place, cursor_child), 0);
    return edit_to_band(edit, NULL);
}

static bool fuse_once(Edit *edit, GError **error)
{
    const Place *branch = branch_of(edit);
    const char *name = node_loop(edit->place->node, edit->member)->name;
    if (!branch)
        return fail(error, "the loop %s has no sibling%s", name,
                    edit->place->depth + edit->member ? "; fuse the loops outside it first" : "");
    const Place *list = branch->parent;
    const size_t position = branch->position;
    size_t next = position + 1;
    while (next < list->node->children->len &&
           filter_is_bookkeeping(edit->program, node_child(list->node, next)))
        next++;
    const Place *outer = list->parent->node->kind == NODE_FILTER ? list->parent->parent : NULL;
    if (next == list->node->children->len && outer && outer->node->kind == list->node->kind)
        return splice_around(edit, outer, list->parent->position,
                             list->parent->position + position) &&
               fuse_once(edit, error);
    if (next == list->node->children->len)
        return fail(error, "there is no loop after %s to fuse it with", name);
    const Node *sibling = node_child(list->node, next);
    if (node_child(sibling, 0)->kind == list->node->kind)
        return splice_around(edit, list, next, position) && fuse_once(edit, error);
    if (!first_band(sibling))
        return fail(error, "what follows the loop %s is not a loop; use `order` to move it away",
                    name);
    g_autoptr(Node) joined = fused(edit->program, branch->node, sibling);
    g_autoptr(Node) draft = node_redraft(list->node);
    draft_set_child(draft, position, node_without_flags(joined));
    g_ptr_array_remove_index(draft->children, (guint)next);
    if (!joined || !edit_replace(edit, list, node_seal(g_steal_pointer(&draft))))
        return false;
    const bool is_alone = edit->place->node->children->len == 1;
    g_autoptr(isl_union_set) reaching = is_alone ? place_all_instances(edit->place) : NULL;
    g_autoptr(isl_union_set) passing = is_alone ? formula_instances(joined->formula) : NULL;
    if (is_alone && holds(isl_union_set_is_subset(reaching, passing)))
        return edit_replace(edit, edit->place,
                            node_ref(node_child(node_child(edit->place->node, 0), 0)));
    edit_move(edit, place_child(edit->place, position), 0);
    return edit_to_band(edit, NULL);
}

/* Moves to the first loop of one branch of the list below the cursor. */
static bool enter_branch(Edit *edit, size_t branch, GError **error)
{
    g_autoptr(Place) list = place_ref(edit->place);
    while (node_is_transparent(list->node))
        place_move(&list, place_child(list, 0));
    if (node_is_list(list->node))
        edit_move(edit, place_child(list, MIN(branch, list->node->children->len - 1)), 0);
    return edit_to_band(edit, error);
}

static bool fuse(Edit *edit, GError **error)
{
    long count = 1;
    if (call_count(edit->call) &&
        !call_number(edit->call, 0, "the number of loops", 1, MOST_LOOP_DEPTH, &count, error))
        return false;
    if (!edit_to_band(edit, NULL) && !enter_branch(edit, 0, error))
        return false;
    size_t outermost = SIZE_MAX;
    for (long level = 0; level < count; level++) {
        g_autoptr(Node) own = without_first_loop(edit->place->node);
        const size_t branches = own->kind == NODE_SEQUENCE ? own->children->len : 1;
        if (!fuse_once(edit, error))
            return false;
        outermost = MIN(outermost, edit->place->index);
        if (level + 1 < count && !enter_branch(edit, branches - 1, error))
            return false;
    }
    edit_move(edit, place_at(place_tree(edit->place), outermost), 0);
    return true;
}

const Transform transform_fuse = {{"fuse", "[COUNT]", "Fuse the loop with the next sibling loop",
                                   "With a count, fuse that many levels of both nests.",
                                   "matmul | fuse 2 at Init:i", "f fuse"},
                                  fuse};
