/* The edits that `gpu` is short for, and those that mark how a kernel does its work. */
#include "transforms/gpu/gpu.h"
#include "transforms/gpu/technique.h"
#include "transforms/nest.h"
#include "tree/names.h"

bool gpu_kernel(Edit *edit, GError **error)
{
    edit_to_gap(edit);
    if (place_is_in_kernel(edit->place) || edit->place->node->features & HAS_KERNEL)
        return fail(error, "there is a kernel here already");
    return edit_replace(edit, edit->place, node_mark(KERNEL_MARK, node_ref(edit->place->node)));
}

bool gpu_single(Edit *edit, GError **error)
{
    if (!gpu_kernel(edit, error))
        return false;
    isl_union_set *instances = isl_union_set_universe(place_all_instances(edit->place));
    g_autoptr(Formula) zero =
        formula_of_value(isl_union_pw_aff_val_on_domain(instances, isl_val_zero(edit->place->ctx)));
    Loop loop = {.name = name_derived(edit->program, "point", ""),
                 .value = zero,
                 .gpu = GPU_INVOCATION,
                 .group_size = 1};
    Node *point = node_band(&loop, 1, node_ref(node_child(edit->place->node, 0)));
    loop.name = name_derived(edit->program, "point", "t");
    loop.gpu = GPU_GROUP;
    return edit_replace(edit, edit->place,
                        node_with_child(edit->place->node, 0, node_band(&loop, 1, point)));
}

static bool bind_loop(Edit *edit, GpuLevel level, GError **error)
{
    unsigned axis = 0;
    while (axis < AXES && !call_says(edit->call, 1, (char[]){"xyz"[axis], 0}))
        axis++;
    if (axis == AXES)
        return call_fail(edit->call, 1, error, "expected the axis x, y or z");
    long size = 1;
    if ((level == GPU_INVOCATION &&
         !call_number(edit->call, 2, "a group size", 1, axis == 2 ? MOST_ALONG_Z : MOST_INVOCATIONS,
                      &size, error)) ||
        !edit_to_band(edit, error))
        return false;
    if (!place_is_in_kernel(edit->place))
        return fail(error, "this loop is in no kernel; `gpu kernel` starts one");
    for (unsigned depth = 0; level == GPU_INVOCATION && depth < edit->place->depth + edit->member;
         depth++) {
        const bool is_outside = depth < edit->place->depth;
        const Place *band = is_outside ? place_band_at(edit->place, depth) : edit->place;
        const Loop *outer = node_loop(band->node, depth - band->depth);
        if (outer->gpu != GPU_GROUP || outer->axis != axis)
            continue;
        Node *draft = node_redraft(band->node);
        node_loop(draft, depth - band->depth)->group_size = (unsigned)size;
        edit_restyle(edit, band, node_seal(draft));
    }
    Node *draft = node_redraft(edit->place->node);
    Loop *loop = node_loop(draft, edit->member);
    *loop = (Loop){.name = loop->name,
                   .value = loop->value,
                   .coincident = loop->coincident,
                   .gpu = level,
                   .axis = axis,
                   .group_size = (unsigned)size};
    return edit_seal_band(edit, draft);
}

bool gpu_group(Edit *edit, GError **error)
{
    return bind_loop(edit, GPU_GROUP, error);
}

bool gpu_local(Edit *edit, GError **error)
{
    return bind_loop(edit, GPU_INVOCATION, error);
}

/* Moves to the group loops of the kernel that the cursor is in, or just above. */
static bool move_to_groups(Edit *edit, GError **error)
{
    const Place *above = edit->place;
    while (above && !node_is_kernel(above->node))
        above = above->parent;
    g_autoptr(Place) place = place_ref(above ? above : edit->place);
    while (!node_is_kernel(place->node) && place->node->children->len == 1)
        place_move(&place, place_child(place, 0));
    const Node *groups = node_is_kernel(place->node) ? node_child(place->node, 0) : NULL;
    if (!groups || groups->kind != NODE_BAND || node_loop(groups, 0)->gpu != GPU_GROUP)
        return fail(error, "this works on one kernel with work groups; `gpu` makes one");
    if (!edit->program->environment)
        return fail(error, "this rewrites statements, so it needs a C program");
    while (node_has_loops_of(node_child(place->node, 0), 0, GPU_GROUP))
        place_move(&place, place_child(place, 0));
    edit_move(edit, g_steal_pointer(&place), 0);
    return true;
}

/* The marks that start a subtree, with this one in place of any of its kind. */
static Node *with_technique(const Node *node, Technique technique)
{
    const TechniqueKind kind = technique_at(node);
    if (kind == TECHNIQUE_NONE)
        return technique_mark(technique, node_ref(node));
    return kind == technique.kind
               ? technique_mark(technique, node_ref(node_child(node, 0)))
               : node_with_child(node, 0, with_technique(node_child(node, 0), technique));
}

/* Every technique of a kernel needs register tiles, if only of one point. */
static bool mark_kernel(Edit *edit, Technique technique, GError **error)
{
    if (!move_to_groups(edit, error))
        return false;
    const Node *groups = edit->place->node;
    g_autoptr(Node) tiled =
        with_technique(node_child(groups, 0), (Technique){TECHNIQUE_REGISTERS, {0}});
    return edit_replace(edit, edit->place,
                        node_with_child(groups, 0, with_technique(tiled, technique)));
}

static bool read_technique(const Edit *edit, const char *const *what, Technique *technique,
                           GError **error)
{
    for (size_t k = 1; k < call_count(edit->call); k++)
        if (!call_number(edit->call, k, what[k - 1], 1, MOST_INVOCATIONS, &technique->values[k - 1],
                         error))
            return false;
    return true;
}

bool gpu_registers(Edit *edit, GError **error)
{
    Technique counts = {TECHNIQUE_REGISTERS, {1, 1, 1}};
    const char *const what[] = {"a number of points", "a number of points", "a number of points"};
    if (!read_technique(edit, what, &counts, error) || !mark_kernel(edit, counts, error))
        return false;
    g_auto(Nest) nest = nest_at(edit->place, 0);
    size_t given = 0;
    size_t first = SIZE_MAX;
    size_t last = 0;
    for (size_t k = 0; k < nest.loops->len && given + 1 < call_count(edit->call); k++) {
        const Loop *point = nest_loop(&nest, k);
        for (size_t outer = 0; point->gpu == GPU_INVOCATION && outer < k; outer++) {
            Loop *group = nest_loop(&nest, outer);
            if (group->gpu != GPU_GROUP || group->axis != point->axis)
                continue;
            loop_set_value(
                group, value_rounded(point->value, point->group_size * counts.values[given++], 0));
            first = MIN(first, outer);
            last = MAX(last, outer);
            break;
        }
    }
    if (given + 1 < call_count(edit->call))
        return call_fail(edit->call, given + 1, error,
                         "this kernel's nest has only %zu mapped loops", given);
    return given == 0 || nest_commit(edit, &nest, first, last, FLAGS_HOLD);
}

bool gpu_tensor(Edit *edit, GError **error)
{
    Technique tensor = {TECHNIQUE_TENSOR, {0}};
    return read_technique(edit, (const char *const[]){"a warp's rows", "a warp's columns"}, &tensor,
                          error) &&
           mark_kernel(edit, tensor, error);
}

bool gpu_loaders(Edit *edit, GError **error)
{
    Technique loaders = {TECHNIQUE_LOADERS, {0}};
    return read_technique(edit, (const char *const[]){"a number of invocations"}, &loaders,
                          error) &&
           mark_kernel(edit, loaders, error);
}

/* Puts the mark above the cursor, in place of one of its kind. */
static bool mark_here(Edit *edit, Technique technique)
{
    edit_to_gap(edit);
    const Place *place = edit->place;
    for (const Place *above = place->parent; technique_at(above->node); above = above->parent)
        place = technique_at(above->node) == technique.kind ? above : place;
    return edit_replace(edit, place, with_technique(place->node, technique));
}

static bool mark_own_loop(Edit *edit, Technique technique, GError **error)
{
    if (!place_is_in_kernel(edit->place) ||
        node_has_loops_of(edit->place->node, edit->member, GPU_INVOCATION))
        return fail(error, "this works on a loop that each invocation of a kernel runs by itself");
    if (!mark_here(edit, technique))
        return false;
    const size_t from_end = place_tree(edit->place)->size - edit->place->index;
    if (!mark_kernel(edit, (Technique){TECHNIQUE_REGISTERS, {0}}, error))
        return false;
    const Node *tree = place_tree(edit->place);
    edit_move(edit, place_at(tree, tree->size - from_end + 1), 0);
    return true;
}

bool gpu_stage(Edit *edit, GError **error)
{
    Technique stage = {TECHNIQUE_STAGE, {0, 2}};
    return read_technique(edit, (const char *const[]){"a number of terms", "a number of stages"},
                          &stage, error) &&
           edit_to_band(edit, error) && mark_own_loop(edit, stage, error);
}

bool gpu_transpose(Edit *edit, GError **error)
{
    if (!edit_to_band(edit, error))
        return false;
    if (edit->member > 0 || !technique_above(edit->place, TECHNIQUE_STAGE).kind)
        return fail(error, "this works on a staged loop; `gpu stage` makes one");
    return mark_own_loop(edit, (Technique){TECHNIQUE_TRANSPOSE, {0}}, error);
}

bool gpu_split(Edit *edit, GError **error)
{
    Technique split = {TECHNIQUE_SPLIT, {0}};
    if (!read_technique(edit, (const char *const[]){"a number of ways"}, &split, error) ||
        !edit_to_band(edit, error))
        return false;
    FOR_EACH (const Tuple, tuple, place_statements(edit->place))
        FOR_ITEMS (const Access, access, program_statement(edit_program(edit), tuple)->accesses)
            if (access->combiner && !access->is_exact_reduction &&
                !names_contain(place_tree(edit->place)->reassociated, access->array->spelling))
                return fail(
                    error,
                    "this changes the order in which %s is accumulated; --reassociate allows that",
                    access->array->spelling);
    return mark_own_loop(edit, split, error);
}

static bool check_on_host(const Edit *edit, GError **error)
{
    const Place *place = edit->place;
    if (!(place->node->features & HAS_KERNEL) || node_is_kernel(place->node))
        return fail(error,
                    "this works on the host's loops and sequences, which have kernels inside");
    return program_has_dependences(edit->program) ||
           fail(error, "this needs to know the dependences");
}

bool gpu_fuse(Edit *edit, GError **error)
{
    return check_on_host(edit, error) && mark_here(edit, (Technique){TECHNIQUE_FUSE, {0}});
}

bool gpu_overlap(Edit *edit, GError **error)
{
    const char *const what[] = {"a number of steps", "a patch's rows", "a patch's columns",
                                "a number of warps"};
    Technique overlap = {TECHNIQUE_OVERLAP, {4, 8, 2, 8}};
    return read_technique(edit, what, &overlap, error) && edit_to_band(edit, error) &&
           check_on_host(edit, error) && mark_here(edit, overlap);
}
