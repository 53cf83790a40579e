/* Peeling. A subscript that is clamped or wraps around, and a test for the edge of an array, take
 * their usual course in all but a few iterations. Those are the border; the rest is the interior,
 * which gets a copy of the loop's body in which all is affine. */
#include "frontend/c/model.h"
#include "ir/linear.h"

/* A constant up to this size marks the start of a range, and a larger one its end. */
enum { LARGEST_MARGIN = 32 };

typedef struct {
    GPtrArray *loops; /* Those around the test, outermost first. */
    guint depth;      /* Of the outermost iterator in it. */
    isl_set *where;   /* It takes the unusual course. */
} Border;

static void border_clear(gpointer data)
{
    g_ptr_array_unref(((Border *)data)->loops);
    isl_set_free(((Border *)data)->where);
}

GArray *borders_new(void)
{
    return array_of(sizeof(Border), border_clear);
}

/* The comparison that holds in the border, if this one compares an iterator with an end. */
static Expr *border_of(const Expr *comparison)
{
    g_autoptr(Expr) plain = without_any_casts(comparison);
    const bool swaps = !subscript_varies(plain->operands[0]);
    const Expr *moving = plain->operands[swaps];
    const Expr *end = plain->operands[!swaps];
    if (subscript_varies(end))
        return NULL;
    g_auto(Linear) difference = linear_of(moving);
    linear_add(&difference, end, -1);
    bool has_size = labs(difference.constant) > LARGEST_MARGIN;
    FOR_ITEMS (const Term, term, difference.terms)
        has_size |= !subscript_varies(term->atom);
    const bool is_start =
        !has_size || (end->kind == EXPR_NUMBER && labs(end->number) <= LARGEST_MARGIN);
    Operator op = is_start ? OP_LESS_EQUAL : OP_GREATER_EQUAL;
    if (operator_orders(plain->op)) {
        const bool is_less = (plain->op == OP_LESS || plain->op == OP_LESS_EQUAL) != swaps;
        const bool is_strict = plain->op == OP_LESS || plain->op == OP_GREATER;
        /* Equality belongs to the side on which the test puts it. */
        if (is_start && is_less == is_strict)
            op = OP_LESS;
        else if (!is_start && is_less != is_strict)
            op = OP_GREATER;
    }
    return expr_binary(op, expr_ref(moving), expr_ref(end));
}

static bool note_border(const Expr *expr, const void *data)
{
    Model *model = (Model *)data;
    g_autoptr(Expr) test =
        expr_is_comparison(expr) && has_kind(expr, EXPR_ITERATOR) ? border_of(expr) : NULL;
    g_autoptr(isl_set) risks = isl_set_empty(isl_set_get_space(model->where));
    isl_set *border = test ? model_condition(model, test, &risks, NULL) : NULL;
    if (!border)
        return false;
    Border noted = {g_ptr_array_new(), 0,
                    isl_set_intersect(border, with_unknowns(model, copy(model->where), test))};
    while (!expr_mentions(test, EXPR_ITERATOR, noted.depth))
        noted.depth++;
    FOR_ITEMS (const Level, level, model->levels)
        if (level->open_loop)
            g_ptr_array_add(noted.loops, (gpointer)level->open_loop);
    g_array_append_val(model->borders, noted);
    return false;
}

void model_note_borders(Model *model, const Expr *test)
{
    if (model->seeks_borders)
        expr_any(test, note_border, model);
}

static bool is_target(const Model *model, const Expr *loop, guint depth)
{
    bool is_tested = false;
    FOR_ITEMS (const Border, border, model->borders) {
        if (depth >= border->loops->len || border->loops->pdata[depth] != loop ||
            border->depth >= border->loops->len)
            continue;
        if (border->depth > depth)
            return false;
        is_tested |= border->depth == depth;
    }
    return is_tested;
}

static isl_set *without_inner(TAKE isl_set *set, guint depth)
{
    set = without_unknowns(set);
    for (int position;
         (position = isl_set_find_dim_by_name(set, isl_dim_param, iterator_names()[++depth])) >= 0;)
        set = isl_set_project_out(set, isl_dim_param, (unsigned)position, 1);
    return isl_set_remove_divs(set);
}

/* An interior with holes would be no simpler than the whole, so only convex ones count. */
static isl_set *narrowed(TAKE isl_set *interior, isl_set *whole, TAKE isl_set *border)
{
    g_autoptr(isl_set) simple = isl_set_gist(isl_set_coalesce(border), copy(whole));
    g_autoptr(isl_basic_set_list) parts = isl_set_get_basic_set_list(simple);
    for (int k = 0; k < isl_basic_set_list_size(parts); k++) {
        g_autoptr(isl_basic_set) part = isl_basic_set_list_get_at(parts, k);
        g_autoptr(isl_constraint_list) constraints = isl_basic_set_get_constraint_list(part);
        /* The opposite of any one constraint excludes the part. The one on the iterators is meant.
         */
        for (int c = 0; c < isl_constraint_list_size(constraints); c++) {
            isl_constraint *constraint = isl_constraint_list_get_at(constraints, c);
            g_autoptr(isl_set) half =
                isl_set_from_basic_set(isl_basic_set_from_constraint(constraint));
            g_autoptr(isl_set) sizes = without_iterators(copy(half));
            if (!holds(isl_set_plain_is_universe(sizes)))
                continue;
            g_autoptr(isl_set) rest = isl_set_coalesce(
                isl_set_intersect(isl_set_subtract(copy(interior), copy(half)), copy(whole)));
            if (isl_set_n_basic_set(rest) != 1 || !fails(isl_set_is_empty(rest)))
                continue;
            isl_set_free(interior);
            interior = g_steal_pointer(&rest);
            break;
        }
    }
    return interior;
}

isl_set *model_interior(Model *model, const Expr *loop, isl_set *whole)
{
    const guint depth = model->levels->len - 1;
    if (!is_target(model, loop, depth))
        return NULL;
    g_autoptr(isl_set) interior = copy(whole);
    FOR_ITEMS (const Border, border, model->borders)
        if (depth < border->loops->len && border->loops->pdata[depth] == loop &&
            border->depth <= depth)
            interior = narrowed(interior, whole, without_inner(copy(border->where), depth));
    return holds(isl_set_is_subset(whole, interior)) ? NULL
                                                     : isl_set_gist(copy(interior), copy(whole));
}
