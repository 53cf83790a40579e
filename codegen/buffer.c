#include "codegen/buffer.h"

#include "ir/affine.h"
#include "ir/linear.h"
#include "tree/analysis/locality.h"
#include "tree/tiles.h"

#include <isl/fixed_box.h>

static void use_clear(gpointer data)
{
    Use *use = data;
    place_unref(use->strand.leaf);
    g_ptr_array_unref(use->index);
}

GArray *uses_new(void)
{
    return array_of(sizeof(Use), use_clear);
}

void uses_add(GArray *uses, const Use *use)
{
    const Use added = {{use->strand.statement, place_ref(use->strand.leaf)},
                       use->access,
                       list_of(isl_pw_aff_free),
                       use->is_sure};
    g_array_append_val(uses, added);
}

GArray *uses_below(const Program *program, const Place *place, const Array *array)
{
    GArray *uses = uses_new();
    g_autoptr(GArray) strands = place_strands(place);
    FOR_ITEMS (const Strand, strand, strands) {
        const Statement *statement = program_statement(program, strand->statement);
        if (!statement || !place_values(strand->leaf, strand->statement))
            continue;
        FOR_ITEMS (const Access, access, statement->accesses)
            if (access->array == array &&
                fails(isl_set_is_empty(place_instances(strand->leaf, strand->statement))))
                uses_add(uses, &(Use){*strand, access, NULL, access_is_sure(statement, access)});
    }
    return uses;
}

isl_map *use_elements(const Use *use)
{
    return isl_map_intersect_domain(copy(use->access->relation),
                                    copy(place_instances(use->strand.leaf, use->strand.statement)));
}

isl_map *use_values(const Use *use, unsigned first, unsigned count)
{
    return keep_outputs(copy(place_values(use->strand.leaf, use->strand.statement)), first, count);
}

static isl_map *from_to(TAKE isl_map *first, TAKE isl_map *second)
{
    return isl_map_apply_range(isl_map_reverse(first), second);
}

static bool determines(TAKE isl_map *given, TAKE isl_map *wanted)
{
    g_autoptr(isl_map) relation = from_to(given, wanted);
    return holds(isl_map_is_single_valued(relation));
}

isl_pw_aff *use_subscript(const Use *use, unsigned position)
{
    isl_map *subscript = keep_outputs(copy(use->access->relation), position, 1);
    g_autoptr(isl_pw_multi_aff) function = isl_pw_multi_aff_from_map(subscript);
    return isl_pw_aff_gist(isl_pw_multi_aff_get_at(function, 0), isl_map_domain(use_elements(use)));
}

/* A function that becomes one dimension of a buffer, with one entry for each use. */
typedef struct {
    GPtrArray *values; /* Of isl_pw_aff. */
    GPtrArray *given;  /* Of isl_map: what is fixed while the buffer's dimension is swept. */
} Axis;

static isl_map *axis_relation(const Axis *axis)
{
    isl_map *all = NULL;
    for (guint k = 0; k < axis->values->len; k++) {
        isl_map *part = from_to(copy((isl_map *)axis->given->pdata[k]),
                                isl_map_from_pw_aff(copy((isl_pw_aff *)axis->values->pdata[k])));
        all = all ? isl_map_union(all, part) : part;
    }
    return isl_map_coalesce(isl_map_detect_equalities(all));
}

static Reach axis_reach(const Axis *axis)
{
    g_autoptr(isl_set) values = isl_set_flatten(isl_map_wrap(axis_relation(axis)));
    return loop_reach(values, set_rank(values) - 1, set_rank(values) - 1);
}

/* The least value of a relation and, in `extent`, how many there can be. */
static isl_pw_aff *lowest_of(isl_map *relation, Expr **extent)
{
    isl_fixed_box *box = isl_map_get_range_simple_fixed_box_hull(relation);
    const bool is_fixed = holds(isl_fixed_box_is_valid(box));
    g_autoptr(isl_multi_aff) offset = isl_fixed_box_get_offset(box);
    g_autoptr(isl_multi_val) size = isl_fixed_box_get_size(box);
    isl_fixed_box_free(box);
    long count = 0;
    if (is_fixed && value_as_long(isl_multi_val_get_at(size, 0), &count)) {
        *extent = expr_number(count);
        return isl_pw_aff_from_aff(isl_multi_aff_get_at(offset, 0));
    }
    g_autoptr(isl_set) anything = any_parameters(isl_map_get_ctx(relation));
    isl_pw_aff *one = constant_on(isl_set_get_space(anything), 1);
    isl_pw_aff *longest = isl_pw_aff_add(
        isl_set_dim_max(isl_map_deltas(from_to(copy(relation), copy(relation))), 0), copy(one));
    *extent = expr_from_value(isl_pw_aff_union_max(longest, one), anything);
    return isl_pw_aff_coalesce(isl_map_dim_min(copy(relation), 0));
}

/* Adds the dimension to the buffer, unless it has just one value. */
static bool add_axis(GArray *uses, GPtrArray *extents, Axis *axis)
{
    const Reach reach = axis_reach(axis);
    if (reach.count == 1)
        return false;
    for (guint k = 0; reach.stride > 1 && k < uses->len; k++)
        axis->values->pdata[k] = floor_divided(axis->values->pdata[k], reach.stride);
    g_autoptr(isl_map) relation = axis_relation(axis);
    Expr *extent = NULL;
    g_autoptr(isl_pw_aff) lowest = lowest_of(relation, &extent);
    g_ptr_array_add(extents, extent);
    for (guint k = 0; k < uses->len; k++) {
        const Use *use = &g_array_index(uses, Use, k);
        isl_pw_multi_aff *given = isl_pw_multi_aff_from_map(copy((isl_map *)axis->given->pdata[k]));
        isl_pw_aff *index = isl_pw_aff_sub(copy((isl_pw_aff *)axis->values->pdata[k]),
                                           isl_pw_aff_pullback_pw_multi_aff(copy(lowest), given));
        g_ptr_array_add(use->index, isl_pw_aff_coalesce(
                                        isl_pw_aff_gist(index, isl_map_domain(use_elements(use)))));
    }
    return true;
}

bool add_subscript_axis(GArray *uses, GPtrArray *extents, unsigned depth, unsigned position)
{
    g_autoptr(GPtrArray) values = list_of(isl_pw_aff_free);
    g_autoptr(GPtrArray) given = list_of(isl_map_free);
    FOR_ITEMS (const Use, use, uses) {
        g_ptr_array_add(values, use_subscript(use, position));
        g_ptr_array_add(given, use_values(use, 0, depth));
    }
    return add_axis(uses, extents, &(Axis){values, given});
}

/* Whether a local's own subscripts tell the iterations of a private dimension apart already. */
static bool follows_subscripts(const GArray *uses, unsigned depth, unsigned position)
{
    const Array *local = g_array_index(uses, Use, 0).access->array;
    g_autoptr(isl_map) all = NULL;
    FOR_ITEMS (const Use, use, uses) {
        isl_map *own =
            keep_outputs(use_elements(use), local->private_rank, local->rank - local->private_rank);
        isl_map *part = from_to(isl_map_flat_range_product(use_values(use, 0, depth), own),
                                keep_outputs(use_elements(use), position, 1));
        all = all ? isl_map_union(all, part) : part;
    }
    return holds(isl_map_is_single_valued(all));
}

GPtrArray *layout_local(GArray *uses, unsigned depth)
{
    GPtrArray *extents = list_of(expr_unref);
    const Array *local = g_array_index(uses, Use, 0).access->array;
    for (unsigned k = 0; k < local->private_rank; k++)
        if (local->rank == local->private_rank || !follows_subscripts(uses, depth, k))
            add_subscript_axis(uses, extents, depth, k);
    return extents;
}

/* Whether two uses are of one strand, and differ by constants or, if `exactly`, not at all. */
static bool run_together(const Use *first, const Use *second, bool exactly)
{
    const GPtrArray *one = first->access->index;
    const GPtrArray *other = second->access->index;
    if (first->strand.leaf->index != second->strand.leaf->index ||
        first->strand.statement != second->strand.statement || !one || !other)
        return false;
    for (guint k = 0; k < one->len; k++) {
        long difference = 0;
        if (!expr_difference(one->pdata[k], other->pdata[k], &difference) ||
            (exactly && difference != 0))
            return false;
    }
    return true;
}

/* The loops inside `depth` that are functions of the element, if together they determine it. */
static GArray *reading_loops(const GArray *uses, unsigned depth)
{
    const Use *first = &g_array_index(uses, Use, 0);
    FOR_ITEMS (const Use, use, uses)
        if (!run_together(first, use, true))
            return NULL;
    g_autoptr(GArray) loops = array_of(sizeof(unsigned), NULL);
    g_autoptr(isl_map) element =
        isl_map_flat_range_product(use_values(first, 0, depth), use_elements(first));
    isl_map *chosen = use_values(first, 0, depth);
    for (unsigned loop = depth; loop < first->strand.leaf->depth; loop++)
        if (determines(copy(element), use_values(first, loop, 1))) {
            g_array_append_val(loops, loop);
            chosen = isl_map_flat_range_product(chosen, use_values(first, loop, 1));
        }
    return determines(chosen, use_elements(first)) ? g_steal_pointer(&loops) : NULL;
}

static void lay_out_by_loops(GArray *uses, unsigned depth, const GArray *loops, GPtrArray *extents,
                             GPtrArray *names)
{
    const Use *first = &g_array_index(uses, Use, 0);
    g_autoptr(isl_map) outer = use_values(first, 0, depth);
    FOR_ITEMS (const unsigned, loop, loops) {
        g_autoptr(GPtrArray) values = list_of(isl_pw_aff_free);
        g_autoptr(GPtrArray) given = list_of(isl_map_free);
        for (guint k = 0; k < uses->len; k++) {
            g_ptr_array_add(values,
                            place_loop_value(first->strand.leaf, first->strand.statement, *loop));
            g_ptr_array_add(given, copy(outer));
        }
        if (add_axis(uses, extents, &(Axis){values, given}))
            g_ptr_array_add(names, (gpointer)place_loop_at(first->strand.leaf, *loop)->name);
        outer = isl_map_flat_range_product(outer, use_values(first, *loop, 1));
    }
}

/* A group's invocations copy and read neighbours together if the subscripts keep their order. */
static GPtrArray *layout_shared(GArray *uses, unsigned depth, GPtrArray *names)
{
    static const char *const letters[] = {"i", "j", "k", "l"};
    GPtrArray *extents = list_of(expr_unref);
    for (unsigned k = 0; k < g_array_index(uses, Use, 0).access->array->rank; k++)
        if (add_subscript_axis(uses, extents, depth, k))
            g_ptr_array_add(names, (gpointer)letters[k % G_N_ELEMENTS(letters)]);
    return extents;
}

GPtrArray *layout_packed(GArray *uses, unsigned depth, GPtrArray *names)
{
    if (place_tree(g_array_index(uses, Use, 0).strand.leaf)->features & HAS_KERNEL)
        return layout_shared(uses, depth, names);
    GPtrArray *extents = list_of(expr_unref);
    g_autoptr(GArray) loops = reading_loops(uses, depth);
    if (loops) {
        lay_out_by_loops(uses, depth, loops, extents, names);
        return extents;
    }
    /* Otherwise a box, with the subscripts in the order in which the loops fix them. */
    const Use *deepest = &g_array_index(uses, Use, 0);
    FOR_ITEMS (const Use, use, uses)
        deepest = use->strand.leaf->depth > deepest->strand.leaf->depth ? use : deepest;
    const unsigned rank = deepest->access->array->rank;
    g_autofree bool *placed = g_new0(bool, rank + 1);
    for (unsigned count = depth; count <= deepest->strand.leaf->depth; count++)
        for (unsigned k = 0; k < rank; k++) {
            const bool last = count == deepest->strand.leaf->depth;
            if (placed[k] || !(last || determines(use_values(deepest, 0, count),
                                                  keep_outputs(use_elements(deepest), k, 1))))
                continue;
            placed[k] = true;
            if (add_subscript_axis(uses, extents, depth, k))
                g_ptr_array_add(
                    names,
                    (gpointer)(count ? place_loop_at(deepest->strand.leaf, count - 1)->name : "e"));
        }
    return extents;
}

static bool belong_together(const Use *first, const Use *second, unsigned depth)
{
    const bool both_plain = first->is_sure && second->is_sure;
    if (!first->access->writes && !second->access->writes &&
        !(both_plain && run_together(first, second, false)))
        return false;
    return !map_is_empty(
        isl_map_intersect(from_to(use_values(first, 0, depth), use_elements(first)),
                          from_to(use_values(second, 0, depth), use_elements(second))));
}

GPtrArray *uses_grouped(const GArray *uses, unsigned depth)
{
    GPtrArray *groups = list_of(g_array_unref);
    g_autofree bool *taken = g_new0(bool, uses->len + 1);
    for (guint start = 0; start < uses->len; start++) {
        if (taken[start])
            continue;
        GArray *group = uses_new();
        uses_add(group, &g_array_index(uses, Use, start));
        for (guint member = 0; member < group->len; member++)
            for (guint k = start + 1; k < uses->len; k++)
                if (!taken[k] && belong_together(&g_array_index(group, Use, member),
                                                 &g_array_index(uses, Use, k), depth)) {
                    taken[k] = true;
                    uses_add(group, &g_array_index(uses, Use, k));
                }
        g_ptr_array_add(groups, group);
    }
    return groups;
}
