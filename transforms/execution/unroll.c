/* Unrolling by a factor, with and without jamming. The loop keeps its name and steps by the factor.
 * A copy loop runs through each step, and is written out wherever the step is full. */
#include "base/limits.h"
#include "transforms/execution/copies.h"
#include "tree/names.h"
#include "tree/tiles.h"

unsigned widest_element(const Program *program, const Place *place)
{
    unsigned widest = 0;
    FOR_EACH (const Tuple, tuple, place_statements(place)) {
        const Statement *statement = program_statement(program, tuple);
        for (guint k = 0; statement && k < statement->accesses->len; k++)
            if (statement_access(statement, k)->writes)
                widest = MAX(widest, statement_access(statement, k)->array->element.bytes);
    }
    return widest ? widest : sizeof(double);
}

bool loop_copies_steps_of(const Loop *inner, const Loop *outer)
{
    bool is_within = false;
    FOR_ITEMS (const Piece, piece, inner->value->pieces) {
        const Piece *step = inner->copies ? formula_piece(outer->value, piece->statement) : NULL;
        if (!step)
            continue;
        /* The two differ by a remainder, which takes a few values from 0 on. */
        g_autoptr(isl_pw_aff) within = isl_pw_aff_sub(copy(piece->value), copy(step->value));
        g_autoptr(isl_set) values =
            isl_set_project_out_all_params(isl_map_range(isl_map_from_pw_aff(copy(within))));
        if (!holds(isl_set_is_bounded(values)))
            return false;
        is_within |= fails(isl_set_is_singleton(values)) || inner->copies == 1;
    }
    return is_within;
}

static Formula *value_moved(const Formula *value, isl_aff *offset, bool back)
{
    isl_union_pw_aff *own = formula_value(value);
    isl_union_pw_aff *added = isl_union_pw_aff_aff_on_domain(
        isl_union_pw_aff_domain(copy(own)), back ? isl_aff_neg(copy(offset)) : copy(offset));
    return formula_of_value(isl_union_pw_aff_add(own, added));
}

/* The value that a loop has when it takes `factor` of its steps at once. They start at its first
 * value, if one expression over the parameters is that. Inside a tile they start at 0, as tiles do.
 */
static Formula *value_in_steps(const Nest *nest, size_t position, long factor)
{
    const Formula *value = nest_loop(nest, position)->value;
    g_autoptr(Place) inside = place_child(nest_band(nest, position), 0);
    g_autoptr(isl_set) values = place_range(inside);
    const unsigned depth = nest_depth(nest, position);
    const Reach reach = loop_reach(values, depth, depth);
    const long step = factor * reach.stride;
    const bool is_in_tile = reach.count > 0 && reach.count != loop_reach(values, 0, depth).count;
    long first = 0;
    if (is_in_tile || value_as_long(set_least(copy(values), depth), &first) ||
        !holds(isl_set_dim_has_lower_bound(values, isl_dim_set, depth)))
        return value_rounded(value, step, first % step);
    g_autoptr(isl_pw_aff) least = isl_pw_aff_coalesce(isl_pw_aff_gist_params(
        isl_set_dim_min(copy(values), (int)depth), isl_set_params(copy(values))));
    if (!holds(isl_pw_aff_isa_aff(least)))
        return value_rounded(value, step, 0);
    g_autoptr(isl_aff) offset = isl_pw_aff_as_aff(copy(least));
    g_autoptr(Formula) from_zero = value_moved(value, offset, true);
    g_autoptr(Formula) rounded = from_zero ? value_rounded(from_zero, step, 0) : NULL;
    return rounded ? value_moved(rounded, offset, false) : NULL;
}

/* Makes the nest's loop step by the factor, and adds the loop through each step to `copies`. */
static bool strip(const Edit *edit, const Nest *nest, size_t word, GArray *copies, GError **error)
{
    long factor = 0;
    if (!call_number(edit->call, word, "the factor", 1, MOST_UNROLLED_COPIES, &factor, error))
        return false;
    Loop *loop = nest_loop(nest, nest->cursor + word);
    /* A vector loop is unrolled by whole vectors. */
    factor *= MAX(loop->vector_bytes / widest_element(edit->program, edit->place), 1);
    if (factor > MOST_UNROLLED_COPIES)
        return call_fail(edit->call, word, error,
                         "with its vectors that makes %ld copies, and the limit is %d", factor,
                         MOST_UNROLLED_COPIES);
    loops_add(copies, &(Loop){.name = name_derived(edit->program, loop->name, "u"),
                              .value = loop->value,
                              .vector_bytes = loop->vector_bytes,
                              .copies = (unsigned)factor});
    loop_set_value(loop, value_in_steps(nest, nest->cursor + word, factor));
    loop->vector_bytes = 0;
    return true;
}

static bool unroll(Edit *edit, GError **error)
{
    const Call *call = edit->call;
    if (call_count(call) == 0 || g_ascii_isalpha(*call_word(call, 0)->text))
        return set_loop_type(edit, isl_ast_loop_unroll, error);
    if (call_count(call) > 1)
        return call_fail(call, 1, error, "`unroll` takes one factor; `jam` takes several");
    g_auto(Nest) nest = {0};
    g_autoptr(GArray) copies = loops_new();
    if (!nest_open(edit, 1, &nest, error) || !strip(edit, &nest, 0, copies, error) ||
        !nest_commit(edit, &nest, nest.cursor, nest.cursor, FLAGS_HOLD))
        return false;
    const Node *band = edit->place->node;
    const size_t count = edit->member + 1;
    Node *rest =
        node_slice(band, count, node_loop_count(band) - count, node_ref(node_child(band, 0)));
    return edit_restyle(
        edit, edit->place,
        node_slice(band, 0, count, node_band(&g_array_index(copies, Loop, 0), 1, rest)));
}

const Transform transform_unroll = {
    {"unroll", "[FACTOR|isolated] [off]", "Unroll the loop in full, or by a factor",
     "In full it needs a constant bound on its iterations. By a factor, the loop steps by that, "
     "and a loop `iu` inside it is written out wherever the step is full.",
     "prefix | unroll 4 at S:i", "U unroll 4"},
    unroll};

static bool has_ordinary_loop(const Node *node)
{
    for (size_t k = 0; k < node_loop_count(node); k++)
        if (!node_loop(node, k)->copies)
            return true;
    FOR_EACH (const Node, child, node->children)
        if (has_ordinary_loop(child))
            return true;
    return false;
}

/* Puts the loops inside all ordinary loops, and inside other copy loops up to a vector. */
static Node *sunk(const Node *node, const GArray *loops)
{
    const bool passes =
        node->kind == NODE_BAND && !node_loop(node, node_loop_count(node) - 1)->vector_bytes;
    if (node->features & HAS_RENAMING ||
        !(has_ordinary_loop(node) || passes || node->kind == NODE_FILTER))
        return node_band(&g_array_index(loops, Loop, 0), loops->len, node_ref(node));
    Node *draft = node_redraft(node);
    for (size_t k = 0; k < node->children->len; k++)
        draft_set_child(draft, k, sunk(node_child(node, k), loops));
    return node_seal(draft);
}

static bool jam(Edit *edit, GError **error)
{
    const size_t count = call_count(edit->call);
    g_auto(Nest) nest = {0};
    g_autoptr(GArray) copies = loops_new();
    if (!nest_open(edit, count, &nest, error))
        return false;
    for (size_t k = 0; k < count; k++)
        if (!strip(edit, &nest, k, copies, error))
            return false;
    if (!nest_commit(edit, &nest, nest.cursor, nest.cursor + count - 1, FLAGS_NONE))
        return false;
    const Node *band = edit->place->node;
    return edit_restyle(edit, edit->place,
                        node_with_child(band, 0, sunk(node_child(band, 0), copies)));
}

const Transform transform_jam = {
    {"jam", "FACTOR...", "Unroll loops and jam the copies into the innermost loop",
     "Full blocks are generated apart from partial ones. In C, the elements that a block reuses "
     "stay in variables across the loops inside. A vector loop is jammed by whole vectors.",
     "matmul | jam 2 2 at Sum:i", "M jam 4"},
    jam};
