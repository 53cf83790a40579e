/* `gpu wavefront`: the last loop of a permutable band gives way to the sum of all, which runs on
 * the host around the others. Its mark asks for tiles of all these loops, which run in waves. */
#include "transforms/gpu/gpu.h"
#include "transforms/gpu/graph.h"
#include "transforms/gpu/technique.h"
#include "transforms/nest.h"
#include "tree/analysis/scheduler.h"
#include "tree/names.h"

static bool is_permutable(const Program *program, const Place *band, size_t count)
{
    if (!band || band->node->kind != NODE_BAND)
        return false;
    g_auto(Nest) nest = nest_at(band, 0);
    const uint64_t all = (UINT64_C(1) << count) - 1;
    return nest_inner_count(&nest) >= count &&
           (loop_facts(program, band, (unsigned)count).forward & all) == all;
}

/* What is below the first `count` loops of a nest. */
static Node *below_loops(const Node *node, size_t count)
{
    const size_t own = node_loop_count(node);
    if (count > own)
        return below_loops(node_child(node, 0), count - own);
    return node_slice(node, count, own - count, node_ref(node_child(node, 0)));
}

static Node *in_waves(const Program *program, const Place *band, const long *sizes, size_t count)
{
    g_auto(Nest) nest = nest_at(band, 0);
    g_autoptr(GArray) groups = loops_new();
    Loop points[AXES];
    isl_union_pw_aff *sum = NULL;
    for (size_t k = 0; k < count; k++) {
        isl_union_pw_aff *value = formula_value(nest_loop(&nest, nest.cursor + k)->value);
        sum = sum ? isl_union_pw_aff_add(sum, value) : value;
    }
    g_autoptr(Formula) front = formula_of_value(sum);
    for (size_t k = 0; k + 1 < count; k++) {
        const Loop *own = nest_loop(&nest, nest.cursor + k);
        points[k] = (Loop){.name = own->name,
                           .value = own->value,
                           .gpu = GPU_INVOCATION,
                           .axis = (unsigned)(count - 2 - k),
                           .group_size = (unsigned)sizes[k]};
        Loop group = points[k];
        group.name = own->name ? name_derived(program, own->name, "t") : NULL;
        group.value = value_rounded(own->value, sizes[k], 0);
        group.gpu = GPU_GROUP;
        g_array_append_val(groups, group);
    }
    Node *node = node_band(points, count - 1, below_loops(band->node, count));
    node = node_mark(KERNEL_MARK, node_band(&g_array_index(groups, Loop, 0), groups->len, node));
    const Technique tiles = {TECHNIQUE_WAVEFRONT, {sizes[count - 1]}};
    return technique_mark(
        tiles,
        node_band(&(Loop){.name = name_derived(program, "front", ""), .value = front}, 1, node));
}

bool gpu_wavefront(Edit *edit, GError **error)
{
    const size_t count = call_count(edit->call) - 1;
    long sizes[AXES] = {0};
    for (size_t k = 0; k < count; k++)
        if (!call_number(edit->call, k + 1, "a tile size", 1, MOST_INVOCATIONS, &sizes[k], error))
            return false;
    if (count == AXES && sizes[0] * sizes[1] > MOST_INVOCATIONS)
        return call_fail(edit->call, 2, error,
                         "a group would have %ld invocations, and the limit is %d",
                         sizes[0] * sizes[1], MOST_INVOCATIONS);
    if (!gpu_start_reordering(edit, error))
        return false;
    const Program *program = edit_program(edit);
    g_autoptr(Place) band = place_ref(edit->place);
    if (!is_permutable(program, band, count)) {
        place_move(&band, place_replace(edit->place, scheduler_propose(program, edit->place,
                                                                       SCHEDULE_DEEP_BAND)));
        if (band)
            place_move(&band, place_replace(band, without_fixed_loops(band)));
        if (band)
            place_move(&band, place_replace(band, names_settle(band, program)));
    }
    if (!is_permutable(program, band, count))
        return fail(error, "no order was found in which %zu loops here can be tiled together",
                    count);
    return gpu_finish_reordering(edit, in_waves(program, band, sizes, count));
}
