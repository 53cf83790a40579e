/* Reaches a given order one loop at a time. A loop of the goal is a combination of the loops that
 * are there, so `reverse`, `skew`, `shift` and `reorder` make it in each nest, and `fuse` joins the
 * nests. Where it is no such combination, `band` states it. */
#include "search/auto/derive.h"

#include "base/limits.h"
#include "ir/affine.h"

/* Each step is judged, so beyond this many statements a loop is stated in one. */
enum { MOST_TOLD_STATEMENTS = 12 };

static Cursor child_at(const Trial *trial, size_t at, size_t position)
{
    return (Cursor){at + node_descend(trial->state->tree, at)->offsets[position], 0};
}

/* The first loop, list or leaf from a cursor down. Its member may count on past the end of its
 * band, so that a cursor stays true when an edit splits the band. */
static Cursor first_decision(const Trial *trial, Cursor cursor)
{
    for (const Node *node = node_descend(trial->state->tree, cursor.node);
         cursor.member >= node_loop_count(node) && node->children->len == 1 && !node_is_list(node);
         node = node_child(node, 0))
        cursor = (Cursor){cursor.node + 1, cursor.member - node_loop_count(node)};
    return cursor;
}

/* The list or leaf in which the nest at a place ends. */
static Place *end_of_nest(const Place *place)
{
    Place *inside = place_ref(place);
    while (node_is_transparent(inside->node))
        place_move(&inside, place_child(inside, 0));
    return inside;
}

static isl_pw_aff *value_for(const Formula *value, const Tuple *statement)
{
    const Piece *piece = formula_piece(value, statement);
    return piece ? copy(piece->value) : NULL;
}

/* The row as a sum of multiples of the loops outside `inside`, up to a shift for each statement. */
typedef struct {
    long factors[MOST_LOOP_DEPTH];
    GPtrArray *shifts; /* Of Expr, for each statement of the place. */
} Combination;

static void combination_clear(Combination *combination)
{
    g_clear_pointer(&combination->shifts, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Combination, combination_clear)

static bool find_factors(const Place *inside, const Formula *row, long *factors)
{
    const Tuple *deepest = NULL;
    FOR_EACH (const Tuple, statement, place_statements(inside))
        deepest = !deepest || statement->rank > deepest->rank ? statement : deepest;
    isl_pw_aff *wanted = deepest ? value_for(row, deepest) : NULL;
    if (!wanted)
        return false;
    isl_map *loops = isl_map_from_domain(isl_set_universe(isl_pw_aff_get_domain_space(wanted)));
    for (unsigned depth = 0; depth < inside->depth; depth++)
        loops = isl_map_flat_range_product(
            loops, isl_map_from_pw_aff(value_for(place_loop_at(inside, depth)->value, deepest)));
    g_autoptr(isl_map) relation =
        isl_map_apply_range(isl_map_reverse(loops), isl_map_from_pw_aff(wanted));
    if (!holds(isl_map_is_single_valued(relation)))
        return false;
    g_autoptr(isl_pw_multi_aff) function = isl_pw_multi_aff_from_map(copy(relation));
    g_autoptr(isl_pw_aff) value = isl_pw_multi_aff_get_at(function, 0);
    for (unsigned depth = 0; depth < inside->depth; depth++)
        factors[depth] = coefficient_of(value, depth);
    return true;
}

/* What is left of the row, if that is the same for all of the statement's instances. */
static Expr *shift_of(const Place *inside, const Tuple *statement, const Formula *row,
                      const long *factors)
{
    g_autoptr(isl_pw_aff) rest = value_for(row, statement);
    isl_set *instances = place_instances(inside, statement);
    for (unsigned depth = 0; depth < inside->depth; depth++)
        if (factors[depth] != 0)
            rest = isl_pw_aff_sub(
                rest,
                scaled(value_for(place_loop_at(inside, depth)->value, statement), factors[depth]));
    if (!rest || !instances)
        return NULL;
    rest = isl_pw_aff_gist(rest, copy(instances));
    if (isl_pw_aff_n_piece(rest) != 1 ||
        !fails(isl_pw_aff_involves_dims(rest, isl_dim_in, 0, statement->rank)))
        return NULL;
    return expr_from_instance_value(copy(rest), instances);
}

static bool combine(const Place *inside, const Formula *row, Combination *result)
{
    *result = (Combination){.shifts = list_of(expr_unref)};
    if (!find_factors(inside, row, result->factors))
        return false;
    FOR_EACH (const Tuple, statement, place_statements(inside)) {
        Expr *shift = shift_of(inside, statement, row, result->factors);
        if (!shift)
            return false;
        g_ptr_array_add(result->shifts, shift);
    }
    return true;
}

static bool is_fixed_outside(const Trial *trial, Cursor cursor, const Formula *row)
{
    g_autoptr(Place) place = trial_place(trial, cursor.node);
    g_autoptr(Place) inside = cursor.member ? place_child(place, 0) : place_ref(place);
    g_autoptr(isl_union_map) relation = isl_union_map_empty_ctx(place->ctx);
    FOR_EACH (const Tuple, statement, place_statements(inside)) {
        isl_map *values = place_values(inside, statement);
        if (values && !formula_piece(row, statement))
            return false;
        if (values)
            relation = isl_union_map_add_map(
                relation,
                isl_map_apply_range(isl_map_reverse(keep_outputs(
                                        copy(values), 0, place->depth + (unsigned)cursor.member)),
                                    isl_map_from_pw_aff(value_for(row, statement))));
    }
    return holds(isl_union_map_is_single_valued(relation));
}

static bool apply_shifts(Trial *trial, Cursor cursor, const Place *inside, const GPtrArray *shifts)
{
    const GPtrArray *statements = place_statements(inside);
    g_autofree bool *is_done = g_new0(bool, shifts->len + 1);
    for (guint k = 0; k < shifts->len; k++) {
        const Expr *amount = shifts->pdata[k];
        if (is_done[k] || (amount->kind == EXPR_NUMBER && amount->number == 0))
            continue;
        g_autoptr(Call) call = EDIT(shift, arg_expr(amount), arg_name("for"));
        for (guint other = k; other < shifts->len; other++)
            if (expr_equal(shifts->pdata[other], amount)) {
                call_add(call, arg_name(((const Tuple *)statements->pdata[other])->name));
                is_done[other] = true;
            }
        const bool is_for_all = call_count(call) == 2 + shifts->len;
        if (!trial_force(trial, cursor, is_for_all ? call_part(call, 0, 1) : call_ref(call)))
            return false;
    }
    return true;
}

/* Turns the loop at depth `pivot` into the combination, and brings it to `first`, at `front`. */
static bool apply_combination(Trial *trial, Cursor first, unsigned front, const Place *inside,
                              const Combination *combination, unsigned pivot)
{
    const Cursor cursor = trial_inner(trial, first, pivot - front);
    const char *name = place_loop_at(inside, pivot)->name;
    bool done = combination->factors[pivot] == 1 || trial_force(trial, cursor, EDIT(reverse));
    for (unsigned depth = 0; done && depth < inside->depth; depth++) {
        const long factor = depth == pivot ? 0 : combination->factors[depth];
        if (factor != 0)
            done =
                trial_force(trial, cursor,
                            EDIT(skew, arg_name(name), arg_name(place_loop_at(inside, depth)->name),
                                 arg_unless(factor, 1)));
    }
    g_autoptr(Call) order = EDIT(reorder, arg_name(name));
    for (unsigned depth = front; depth < pivot; depth++)
        call_add(order, arg_name(place_loop_at(inside, depth)->name));
    return done && apply_shifts(trial, cursor, inside, combination->shifts) &&
           (pivot == front || trial_force(trial, first, call_ref(order)));
}

static bool state_row(Trial *trial, Cursor cursor, const Place *place, const Formula *row)
{
    g_autoptr(isl_union_set) instances = place_all_instances(place);
    g_autoptr(isl_union_pw_aff) value = isl_union_pw_aff_gist(
        isl_union_pw_aff_intersect_domain(formula_value(row), copy(instances)), copy(instances));
    g_autoptr(Formula) formula = formula_of_value(copy(value));
    return formula && trial_force(trial, cursor, EDIT(band, arg_value(formula)));
}

static bool derive_row(Trial *trial, Cursor at, const Formula *row);

static bool derive_row_to_nest(Trial *trial, Cursor cursor, const Place *band, const Formula *row)
{
    g_autoptr(Place) inside = end_of_nest(band);
    g_auto(Combination) combination = {0};
    const unsigned front = band->depth + (unsigned)cursor.member;
    const bool is_combination = combine(inside, row, &combination);
    /* Adding outer loops to an inner one changes no order, so that step is always legal. */
    for (unsigned depth = inside->depth; is_combination && depth-- > front;)
        if (labs(combination.factors[depth]) == 1)
            return apply_combination(trial, cursor, front, inside, &combination, depth);
    return node_is_list(inside->node) && trial_force(trial, cursor, EDIT(distribute)) &&
           derive_row(trial, cursor, row);
}

static bool derive_row_to_list(Trial *trial, const Place *list, const Formula *row)
{
    const size_t count = list->node->children->len;
    if (!node_is_list(list->node) || place_statements(list)->len > MOST_TOLD_STATEMENTS)
        return false;
    for (size_t k = 0; k < count; k++)
        if (!derive_row(trial, child_at(trial, list->index, k), row))
            return false;
    for (size_t k = 1; k < count; k++)
        if (!trial_force(trial, first_decision(trial, child_at(trial, list->index, 0)), EDIT(fuse)))
            return false;
    return true;
}

/* Makes the row the first loop from the cursor down. */
static bool derive_row(Trial *trial, Cursor at, const Formula *row)
{
    const Cursor cursor = first_decision(trial, at);
    g_autoptr(Place) place = trial_place(trial, cursor.node);
    g_auto(Trial) attempt = trial_copy(trial);
    const bool is_reached = place->node->kind == NODE_BAND
                                ? derive_row_to_nest(&attempt, cursor, place, row)
                                : derive_row_to_list(&attempt, place, row);
    if (is_reached)
        trial_adopt(trial, &attempt);
    return is_reached || state_row(trial, cursor, place, row);
}

static bool derive_node(Trial *trial, Cursor at, const Node *goal);

static bool derive_band(Trial *trial, Cursor at, const Node *goal)
{
    FOR_ITEMS (const Loop, loop, goal->loops) {
        if (is_fixed_outside(trial, first_decision(trial, at), loop->value))
            continue;
        if (!derive_row(trial, at, loop->value))
            return false;
        at = first_decision(trial, at);
        if (node_descend(trial->state->tree, at.node)->kind != NODE_BAND)
            return false;
        at.member++;
    }
    return derive_node(trial, at, node_child(goal, 0));
}

/* The child of the goal that has all statements of a place, or SIZE_MAX. */
static size_t group_of(const Place *place, const Node *goal)
{
    size_t found = SIZE_MAX;
    FOR_EACH (const Tuple, statement, place_statements(place))
        for (size_t k = 0; k < goal->children->len; k++) {
            if (!formula_piece(node_child(goal, k)->formula, statement))
                continue;
            if (found != SIZE_MAX && found != k)
                return SIZE_MAX;
            found = k;
        }
    return found;
}

/* The list's children in the order of the goal's, with the positions at which a group starts. False
 * if some child has statements of two groups. */
static bool arrange(const Place *list, const Node *goal, GArray *order, GArray *cuts)
{
    size_t placed = 0;
    for (size_t group = 0; group < goal->children->len; group++) {
        const size_t start = placed;
        for (size_t k = 0; k < list->node->children->len; k++) {
            g_autoptr(Place) filter = place_child(list, k);
            g_autoptr(Place) child = place_child(filter, 0);
            if (group_of(child, goal) != group)
                continue;
            placed++;
            g_array_append_val(order, k);
        }
        if (placed == start)
            return false;
        if (group > 0)
            g_array_append_val(cuts, start);
    }
    return placed == list->node->children->len;
}

static bool state_groups(Trial *trial, Cursor cursor, const Node *goal)
{
    Call *call = EDIT(sequence);
    FOR_EACH (const Node, filter, goal->children) {
        g_autoptr(GPtrArray) group = g_ptr_array_new();
        FOR_ITEMS (const Piece, piece, filter->formula->pieces)
            g_ptr_array_add(group, (gpointer)piece->statement);
        call_add(call, arg_statements(group));
    }
    return trial_force(trial, cursor, call);
}

/* Leaves a list at the cursor that has one child for each of the goal's. */
static bool derive_groups(Trial *trial, Cursor cursor, const Node *goal)
{
    g_autoptr(Place) place = trial_place(trial, cursor.node);
    g_autoptr(Place) list = end_of_nest(place);
    g_autoptr(GArray) order = array_of(sizeof(size_t), NULL);
    g_autoptr(GArray) cuts = array_of(sizeof(size_t), NULL);
    const bool one_each = list->node->children->len == goal->children->len;
    const bool has_loops = list->depth > place->depth;
    if (!node_is_list(list->node) || !(one_each || has_loops) || !arrange(list, goal, order, cuts))
        return state_groups(trial, cursor, goal);
    return trial_order(trial, list->index, order, true) &&
           (!has_loops || trial_force(trial, cursor, distribution_at(cuts, order->len)));
}

/* The children of a set may run in any order, so they keep the one that they have. */
static Node *in_present_order(const Trial *trial, Cursor cursor, const Node *list)
{
    g_autoptr(Place) place = trial_place(trial, cursor.node);
    g_autoptr(GArray) strands = place_strands(place);
    GPtrArray *children = list_of(node_unref);
    FOR_ITEMS (const Strand, strand, strands)
        FOR_EACH (Node, filter, list->children)
            if (formula_piece(filter->formula, strand->statement) &&
                !g_ptr_array_find(children, filter, NULL))
                g_ptr_array_add(children, node_ref(filter));
    return node_list(NODE_SET, children);
}

static bool derive_node(Trial *trial, Cursor at, const Node *goal)
{
    if (goal->kind == NODE_BAND)
        return derive_band(trial, at, goal);
    if (!node_is_list(goal))
        return goal->kind == NODE_LEAF || derive_node(trial, at, node_child(goal, 0));
    at = first_decision(trial, at);
    g_autoptr(Node) list =
        goal->kind == NODE_SET ? in_present_order(trial, at, goal) : node_ref(goal);
    if (!list || !derive_groups(trial, at, list))
        return false;
    at = first_decision(trial, at);
    for (size_t k = 0; k < list->children->len; k++)
        if (!derive_node(trial, child_at(trial, at.node, k), node_child(list, k)))
            return false;
    return true;
}

bool derive_edits(Trial *trial, size_t at, const Node *goal)
{
    g_auto(Trial) attempt = trial_copy(trial);
    const bool is_reached =
        derive_node(&attempt, (Cursor){at, 0}, goal) && trial_is_sound(&attempt);
    if (is_reached)
        trial_adopt(trial, &attempt);
    return is_reached;
}
