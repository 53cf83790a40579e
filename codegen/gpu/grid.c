#include "codegen/gpu/grid.h"

#include "codegen/gpu/arrange.h"
#include "codegen/gpu/copies.h"
#include "codegen/gpu/tiles/tiling.h"
#include "ir/affine.h"

typedef struct {
    const Lowered *lowered;
    GHashTable *tilings;
    Bound *bound;
    Grid *grid;                       /* Of the kernel that is being bound. */
    const Formula *group_loops[AXES]; /* Its group loops. */
    Section *section;                 /* The one that is being bound. */
} Binder;

const char *axis_parameter(GpuLevel level, unsigned axis)
{
    g_autofree char *name =
        g_strdup_printf("pleach_%s_%c", level == GPU_GROUP ? "group" : "local", "xyz"[axis]);
    return g_intern_string(name);
}

static void grid_free(Grid *grid)
{
    for (unsigned axis = 0; axis < AXES; axis++)
        isl_set_free(grid->tiles[axis]);
    place_unref(grid->place);
    g_free(grid);
}

void bound_clear(Bound *bound)
{
    node_unref(bound->tree);
    g_clear_pointer(&bound->tests, g_hash_table_unref);
    g_clear_pointer(&bound->grids, g_hash_table_unref);
    g_clear_pointer(&bound->sections, g_hash_table_unref);
}

const Grid *bound_grid(const Bound *bound, const Node *mark)
{
    return g_hash_table_lookup(bound->grids, mark->mark);
}

const Section *bound_section(const Bound *bound, const Node *mark)
{
    return g_hash_table_lookup(bound->sections, mark->mark);
}

Expr *bound_test(const Bound *bound, const Code *call)
{
    const Expr *test = g_hash_table_lookup(bound->tests, call->statement);
    return test && !(test->kind == EXPR_NUMBER && test->number) ? call_value(call, test) : NULL;
}

/* What ties the loops below a place to their parameters. */
typedef struct {
    const Place *place;
    isl_set *context;
    isl_union_set *filter;
} Tie;

static Tie tie_at(const Place *place)
{
    return (Tie){place, isl_set_universe(isl_space_set_alloc(place->ctx, 0, place->depth)),
                 isl_union_set_universe(place_all_instances(place))};
}

G_GNUC_PRINTF(2, 3) static void tie_state(Tie *tie, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    tie->context =
        isl_set_intersect_params(tie->context, isl_set_read_from_str(tie->place->ctx, text));
}

static isl_union_pw_aff *in_steps(const Formula *value, long step)
{
    return isl_union_pw_aff_floor(isl_union_pw_aff_scale_down_val(
        formula_value(value), isl_val_int_from_si(value->ctx, step)));
}

static isl_union_pw_aff *rounded_down(const Formula *value, long step)
{
    return isl_union_pw_aff_scale_val(in_steps(value, step), isl_val_int_from_si(value->ctx, step));
}

static void tie_equate(Tie *tie, TAKE isl_union_pw_aff *value, const char *parameter)
{
    tie->filter = isl_union_set_intersect(
        tie->filter,
        isl_union_pw_aff_bind_id(value, isl_id_alloc(tie->place->ctx, parameter, NULL)));
}

static Node *with_origin(TAKE Node *node, const Place *place)
{
    if (node)
        node->origin = place->node->origin;
    return node;
}

static Node *tied(TAKE Tie *tie, TAKE Node *child)
{
    Node *node =
        with_origin(node_over(NODE_FILTER, formula_of_instances(tie->filter), child), tie->place);
    return with_origin(node_over(NODE_CONTEXT, formula_of_set(tie->context), node), tie->place);
}

/* Adds an item to a table, under the name of a new mark. */
static const char *add_marked(GHashTable *table, const char *kind, TAKE void *item)
{
    g_autofree char *text = g_strdup_printf("pleach %s %u", kind, g_hash_table_size(table));
    g_hash_table_insert(table, (gpointer)g_intern_string(text), item);
    return g_intern_string(text);
}

const Grid *bound_add_grid(Bound *bound, const Place *place, unsigned invocations)
{
    Grid *grid =
        g_memdup2(&(Grid){.size = {invocations, 1, 1}, .place = place_ref(place)}, sizeof(Grid));
    add_marked(bound->grids, "grid", grid);
    return grid;
}

/* Visits the loops of a level in the bands and marks from `place` down. Lowering may have put
 * buffers between them. */
static void visit_loops(const Place *top, GpuLevel level,
                        void (*visit)(Binder *, Tie *, const Place *, size_t), Binder *binder,
                        Tie *tie)
{
    for (g_autoptr(Place) place = place_ref(top);
         place->node->kind == NODE_BAND || place->node->kind == NODE_MARK;
         place_move(&place, place_child(place, 0)))
        for (size_t k = 0; k < node_loop_count(place->node); k++)
            if (node_loop(place->node, k)->gpu == level)
                visit(binder, tie, place, k);
}

static void tie_group(Binder *binder, Tie *tie, const Place *band, size_t member)
{
    const Loop *loop = node_loop(band->node, member);
    const char *name = axis_parameter(GPU_GROUP, loop->axis);
    const long step = mapped_step(band, member);
    g_autoptr(isl_union_set) all = isl_union_map_range(isl_union_map_flat_range_product(
        place_all_values(tie->place),
        isl_union_map_from_union_pw_aff(in_steps(loop->value, step))));
    isl_set *tiles =
        isl_union_set_extract_set(all, isl_space_set_alloc(band->ctx, 0, tie->place->depth + 1));
    binder->group_loops[loop->axis] = loop->value;
    binder->grid->loops[loop->axis] = loop->name;
    binder->grid->steps[loop->axis] = step;
    tiles = isl_set_remove_divs(isl_set_coalesce(isl_set_detect_equalities(tiles)));
    long least = 0;
    if (value_as_long(set_least(copy(tiles), tie->place->depth), &least) &&
        labs(least) < INT_MAX / step) {
        tiles = isl_set_lower_bound_si(tiles, isl_dim_set, tie->place->depth, (int)least);
        tie_state(tie, "[%s] -> { : %s >= %ld }", name, name, least * step);
    }
    binder->grid->tiles[loop->axis] = tiles;
    tie_state(tie, "[%s] -> { : %s mod %ld = 0 }", name, name, step);
    tie_equate(tie, rounded_down(loop->value, step), name);
}

static void tie_cyclic(Binder *binder, Tie *tie, const Loop *loop, unsigned axis, long step)
{
    const char *name = axis_parameter(GPU_INVOCATION, axis);
    const unsigned size = binder->grid->size[axis];
    binder->section->loops[axis] = loop->name;
    binder->section->steps[axis] = step;
    tie_state(tie, "[%s] -> { : 0 <= %s < %u }", name, name, size);
    tie_equate(tie,
               isl_union_pw_aff_mod_val(in_steps(loop->value, step),
                                        isl_val_int_from_ui(tie->place->ctx, size)),
               name);
}

/* Whether the loop stays within one span from where its group starts. */
static bool stays_in_group(const Binder *binder, const Place *place, const Loop *loop, long span)
{
    const long step = binder->grid->steps[loop->axis];
    if (!binder->group_loops[loop->axis] || step % span != 0)
        return false;
    g_autoptr(isl_union_set) inside = isl_union_pw_aff_zero_union_set(isl_union_pw_aff_sub(
        rounded_down(loop->value, span), rounded_down(binder->group_loops[loop->axis], step)));
    g_autoptr(isl_union_set) instances = place_all_instances(place);
    return holds(isl_union_set_is_subset(instances, inside));
}

static void tie_invocation(Binder *binder, Tie *tie, const Place *band, size_t member)
{
    const Loop *loop = node_loop(band->node, member);
    const long step = mapped_step(band, member);
    const long span = step * binder->grid->size[loop->axis];
    if (!stays_in_group(binder, band, loop, span)) {
        tie_cyclic(binder, tie, loop, loop->axis, step);
        return;
    }
    const char *name = axis_parameter(GPU_INVOCATION, loop->axis);
    Section *section = binder->section;
    section->loops[loop->axis] = loop->name;
    section->steps[loop->axis] = step;
    section->is_value[loop->axis] = true;
    const char *group = axis_parameter(GPU_GROUP, loop->axis);
    tie_state(tie, "[%1$s, %2$s] -> { : %1$s <= %2$s < %1$s + %3$ld and %2$s mod %4$ld = 0 }",
              group, name, span, step);
    tie_equate(tie, rounded_down(loop->value, step), name);
}

/* The statement that copies to or from a pack's buffer, if that is all that reaches the place. */
static const Statement *copy_at(const Binder *binder, const Place *place)
{
    const GPtrArray *statements = place_statements(place);
    return statements->len == 1 ? program_statement(binder->lowered->added, statements->pdata[0])
                                : NULL;
}

static Section *add_section(Binder *binder)
{
    return binder->section = g_new0(Section, 1);
}

static Node *as_section(const Binder *binder, TAKE Tie *tie, const Node *node)
{
    const char *mark = add_marked(binder->bound->sections, "section", binder->section);
    return with_origin(node_mark(mark, tied(tie, node_ref(node))), tie->place);
}

static Node *section_at(Binder *binder, const Place *place)
{
    const Statement *copier = copy_at(binder, place);
    Section *section = add_section(binder);
    section->is_copy = copier;
    section->is_copy_in = copier && statement_access(copier, 0)->writes;
    Tie tie = tie_at(place);
    /* The whole group shares a copy, with its innermost loop along x. */
    size_t left = copier ? node_loop_count(place->node) : 0;
    for (unsigned axis = 0; left > 0 && axis < AXES; axis++)
        if (binder->grid->size[axis] > 1)
            tie_cyclic(binder, &tie, node_loop(place->node, --left), axis, 1);
    visit_loops(place, GPU_INVOCATION, tie_invocation, binder, &tie);
    return as_section(binder, &tie, place->node);
}

static Node *with_children(Binder *binder, const Place *place,
                           Node *(*bind)(Binder *, const Place *))
{
    Node *draft = node_redraft(place->node);
    for (size_t k = 0; k < draft->children->len; k++) {
        g_autoptr(Place) child = place_child(place, k);
        draft_set_child(draft, k, bind(binder, child));
    }
    return with_origin(node_seal(draft), place);
}

static bool counts(const Node *node, GpuLevel level)
{
    return node->kind == NODE_BAND && node_loop(node, 0)->gpu == level;
}

static Node *bind_group(Binder *binder, const Place *place)
{
    const Node *node = place->node;
    if (node->kind == NODE_EXTENSION) {
        g_autoptr(Place) whole = with_whole_copies(binder->lowered, place, binder->bound->tests);
        return whole ? with_children(binder, whole, bind_group) : NULL;
    }
    const bool starts = counts(node, GPU_INVOCATION);
    const bool is_uniform = node->kind == NODE_FILTER || node->features & HAS_RENAMING ||
                            (place->parent->node->kind == NODE_EXTENSION) ||
                            node_has_loops_of(node, 0, GPU_GROUP) ||
                            node_has_loops_of(node, 0, GPU_INVOCATION);
    return is_uniform && !starts ? with_children(binder, place, bind_group)
                                 : section_at(binder, place);
}

static bool widen_group(const Place *place, void *data)
{
    Grid *grid = data;
    for (size_t k = 0; k < node_loop_count(place->node); k++) {
        const Loop *loop = node_loop(place->node, k);
        if (loop->gpu == GPU_INVOCATION)
            grid->size[loop->axis] = MAX(grid->size[loop->axis], loop->group_size);
    }
    return true;
}

static Node *bind_host(Binder *binder, const Place *place)
{
    if (!node_is_kernel(place->node))
        return with_children(binder, place, bind_host);
    binder->grid = g_memdup2(&(Grid){.size = {1, 1, 1}, .place = place_ref(place)}, sizeof(Grid));
    const char *mark = add_marked(binder->bound->grids, "grid", binder->grid);
    memset(binder->group_loops, 0, sizeof binder->group_loops);
    place_walk(place, HAS_CONCURRENT, widen_group, binder->grid);
    Tie tie = tie_at(place);
    visit_loops(place, GPU_GROUP, tie_group, binder, &tie);
    g_autoptr(Place) inside = place_child(place, 0);
    for (const Node *node = inside->node; node->children->len == 1; node = node_child(node, 0))
        if ((binder->grid->tiling = g_hash_table_lookup(binder->tilings, node->mark))) {
            binder->grid->size[0] = binder->grid->tiling->invocations;
            return with_origin(node_mark(mark, tied(&tie, node_ref(inside->node))), place);
        }
    const Node *below_groups = inside->node;
    while (counts(below_groups, GPU_GROUP))
        below_groups = node_child(below_groups, 0);
    if (!counts(below_groups, GPU_INVOCATION))
        return with_origin(node_mark(mark, tied(&tie, bind_group(binder, inside))), place);
    /* With no barrier to keep uniform, one context lets isl make one guard. */
    add_section(binder);
    visit_loops(place, GPU_INVOCATION, tie_invocation, binder, &tie);
    return with_origin(node_mark(mark, as_section(binder, &tie, inside->node)), place);
}

Bound bound_new(const Lowered *lowered, GHashTable *tilings)
{
    Bound bound = {NULL, pointer_table(grid_free), pointer_table(g_free),
                   pointer_table(expr_unref)};
    g_autoptr(Place) root = place_root(lowered->tree);
    bound.tree =
        bind_host(&(Binder){.lowered = lowered, .tilings = tilings, .bound = &bound}, root);
    return bound;
}

/* The lesser or greater of two, of which the first may be NULL. */
static Expr *extreme(Operator function, TAKE Expr *first, TAKE Expr *second)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    if (first)
        expr_flatten(first, function, known);
    FOR_EACH (const Expr, other, known)
        if (expr_equal(other, second)) {
            expr_unref(second);
            return first;
        }
    return first ? expr_binary(function, first, second) : second;
}

static Expr *convex_bound(isl_basic_set *values, bool upper)
{
    g_autoptr(isl_set) anything = any_parameters(isl_basic_set_get_ctx(values));
    isl_constraint_list *constraints = isl_basic_set_get_constraint_list(values);
    Expr *bound = NULL;
    for (int k = 0; k < isl_constraint_list_size(constraints); k++) {
        isl_constraint *constraint = isl_constraint_list_get_at(constraints, k);
        const bool limits =
            holds(isl_constraint_is_equality(constraint))
                ? holds(isl_constraint_involves_dims(constraint, isl_dim_set, 0, 1))
                : holds((upper ? isl_constraint_is_upper_bound
                               : isl_constraint_is_lower_bound)(constraint, isl_dim_set, 0));
        if (limits) {
            isl_aff *limit = isl_constraint_get_bound(constraint, isl_dim_set, 0);
            limit = isl_aff_project_domain_on_params((upper ? isl_aff_floor : isl_aff_ceil)(limit));
            bound = extreme(upper ? OP_MIN : OP_MAX, bound,
                            expr_from_value(isl_pw_aff_from_aff(limit), anything));
        }
        isl_constraint_free(constraint);
    }
    isl_constraint_list_free(constraints);
    return bound;
}

Expr *set_bound(isl_set *values, bool upper)
{
    g_autoptr(isl_set) relaxed =
        isl_set_remove_redundancies(isl_set_coalesce(isl_set_remove_divs(copy(values))));
    g_autoptr(isl_basic_set_list) parts = isl_set_get_basic_set_list(relaxed);
    g_autoptr(Expr) bound = NULL;
    for (int k = 0; k < isl_basic_set_list_size(parts); k++) {
        g_autoptr(isl_basic_set) part = isl_basic_set_list_get_at(parts, k);
        Expr *own = convex_bound(part, upper);
        if (!own)
            return NULL;
        bound = extreme(upper ? OP_MAX : OP_MIN, bound, own);
    }
    return bound ? g_steal_pointer(&bound) : expr_number(-upper);
}
