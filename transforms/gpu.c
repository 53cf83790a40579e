/* Maps nests to kernels: a mark, tile loops that count work groups, and inside them the loops that
 * count a group's invocations. */
#include "transforms/gpu_schedule.h"
#include "transforms/nest.h"
#include "tree/locality.h"
#include "tree/names.h"

#include <math.h>

enum { AXES = 3, MOST_INVOCATIONS = 1024, MOST_ALONG_Z = 64 };

typedef struct {
    const Program *program;
    long sizes[AXES];  /* For the loops from the outermost inwards, or 0 for the usual ones. */
    size_t most;       /* How many loops of a nest to map. */
    bool trusts_flags; /* Without dependences, `coincident` is all that there is to go by. */
    bool may_reschedule;
} Mapper;

static bool is_gpu_loop(const Place *place, void *found)
{
    for (size_t k = 0; k < node_loop_count(place->node); k++)
        *(bool *)found |= node_loop(place->node, k)->gpu != GPU_NONE;
    return !*(bool *)found;
}

static bool has_gpu_loops(const Place *place)
{
    bool found = false;
    place_walk(place, HAS_CONCURRENT, is_gpu_loop, &found);
    return found;
}

static unsigned highest_rank(const Place *place)
{
    unsigned rank = 0;
    FOR_EACH (const Tuple, statement, place_statements(place))
        rank = MAX(rank, statement->rank);
    return rank;
}

/* How many loops from the band's first one inwards are parallel and worth mapping. */
static size_t parallel_count(const Mapper *mapper, const Place *band)
{
    g_auto(Nest) nest = nest_at(band, 0);
    const size_t most = MIN(MIN(mapper->most, nest_inner_count(&nest)), highest_rank(band));
    const uint64_t parallel = loop_facts(mapper->program, band, (unsigned)most).parallel;
    size_t count = 0;
    while (count < most && parallel >> count & 1 &&
           (!mapper->trusts_flags || nest_loop(&nest, nest.cursor + count)->coincident) &&
           (count == 0 || !nest_loop(&nest, nest.cursor + count)->copies))
        count++;
    return count;
}

/* Devices serve neighbouring invocations best when those touch neighbouring elements. */
static long neighbourliness(const Program *program, const Place *band, unsigned depth)
{
    long score = 0;
    g_autoptr(GArray) strands = place_strands(band);
    FOR_ITEMS (const Strand, strand, strands) {
        const Statement *statement = program_statement(program, strand->statement);
        for (guint k = 0; statement && k < statement->accesses->len; k++) {
            const StepKind step = access_step(strand, statement_access(statement, k), depth, NULL);
            score += (step == STEP_NEIGHBOUR) - (step == STEP_FAR);
        }
    }
    return score;
}

/* Gives each loop its axis and size: x to the most neighbourly, y and z from the inside out. */
static void assign_axes(const Mapper *mapper, const Place *band, Loop *loops, size_t count)
{
    /* Every device takes 128 invocations in a group. */
    static const unsigned usual[AXES][AXES] = {{128}, {16, 8}, {8, 4, 4}};
    size_t along_x = 0;
    long best = LONG_MIN;
    for (size_t k = 0; k < count; k++) {
        const long score = neighbourliness(mapper->program, band, band->depth + (unsigned)k);
        along_x = score >= best ? k : along_x;
        best = MAX(best, score);
    }
    const bool swaps = count == AXES && mapper->sizes[along_x == 0] > MOST_ALONG_Z;
    for (size_t k = count, others = 0; k-- > 0;) {
        loops[k].axis = k == along_x ? 0 : (unsigned)(swaps ? 2 - others++ : ++others);
        loops[k].group_size =
            mapper->sizes[k] ? (unsigned)mapper->sizes[k] : usual[count - 1][loops[k].axis];
    }
}

/* The subtree with its first `count` loops counting invocations, in bands of their own. */
static Node *with_invocations(const Node *node, const Loop *groups, size_t count)
{
    const size_t own = MIN(count, node_loop_count(node));
    Node *inner = own < count ? with_invocations(node_child(node, 0), groups + own, count - own)
                              : node_slice(node, own, node_loop_count(node) - own,
                                           node_ref(node_child(node, 0)));
    if (own == 0)
        return node_with_child(node, 0, inner);
    g_autoptr(Node) band = node_slice(node, 0, own, inner);
    Node *draft = band ? node_redraft(band) : NULL;
    for (size_t k = 0; draft && k < own; k++) {
        Loop *loop = node_loop(draft, k);
        *loop = (Loop){.name = loop->name,
                       .value = loop->value,
                       .coincident = loop->coincident,
                       .gpu = GPU_INVOCATION,
                       .axis = groups[k].axis,
                       .group_size = groups[k].group_size};
    }
    return draft ? node_seal(draft) : NULL;
}

static Node *kernel_of(const Mapper *mapper, const Place *band, size_t count)
{
    g_auto(Nest) nest = nest_at(band, 0);
    g_autoptr(GArray) loops = g_array_set_size(loops_new(), (guint)count);
    Loop *groups = &g_array_index(loops, Loop, 0);
    assign_axes(mapper, band, groups, count);
    for (size_t k = 0; k < count; k++) {
        const Loop *point = nest_loop(&nest, nest.cursor + k);
        const long span = groups[k].group_size * nest_stride(&nest, nest.cursor + k);
        groups[k].name = name_derived(mapper->program, point->name, "t");
        groups[k].value = value_rounded(point->value, span, 0);
        groups[k].coincident = point->coincident;
        groups[k].gpu = GPU_GROUP;
    }
    return node_mark(KERNEL_MARK,
                     node_band(groups, count, with_invocations(band->node, groups, count)));
}

/* How well a subtree is mapped, and how well it could be. A statement counts for more the deeper
 * it is, for each loop that is mapped, and for a little less for each loop on the host. */
typedef struct {
    double reached, possible;
} Merit;

static Merit merit_of(const Mapper *mapper, const Place *place)
{
    Merit merit = {0};
    g_autoptr(GArray) strands = place_strands(place);
    FOR_ITEMS (const Strand, strand, strands) {
        const double weight = pow(16, strand->statement->rank);
        double mapped = 0;
        double on_host = 0;
        for (unsigned depth = place->depth; depth < strand->leaf->depth; depth++) {
            const GpuLevel level = place_loop_at(strand->leaf, depth)->gpu;
            mapped += level == GPU_GROUP;
            on_host += level == GPU_NONE && mapped == 0;
        }
        /* The first mapped loop matters most. */
        merit.reached += mapped > 0 ? weight * (1 + mapped - on_host / 8) : 0;
        const size_t loops = MIN(strand->statement->rank, strand->leaf->depth - place->depth);
        merit.possible += loops > 0 ? weight * (1 + (double)MIN(mapper->most, loops)) : 0;
    }
    return merit;
}

static Node *mapped(const Mapper *mapper, const Place *place);

/* The subtree with its kernels further in, or as one kernel of one invocation if it has no parallel
 * loop. */
static Node *mapped_inside(const Mapper *mapper, const Place *place)
{
    const Node *node = place->node;
    g_autoptr(Place) outer =
        node_loop_count(node) > 1
            ? place_replace(place, node_slice(node, 0, 1,
                                              node_slice(node, 1, node_loop_count(node) - 1,
                                                         node_ref(node_child(node, 0)))))
            : place_ref(place);
    Node *draft = node_redraft(outer->node);
    for (size_t k = 0; k < draft->children->len; k++) {
        g_autoptr(Place) child = place_child(outer, k);
        draft_set_child(draft, k, mapped(mapper, child));
    }
    g_autoptr(Place) result = place_replace(place, node_seal(draft));
    if (!result)
        return NULL;
    return node->kind == NODE_FILTER || has_gpu_loops(result)
               ? node_ref(result->node)
               : node_mark(KERNEL_MARK, node_ref(node));
}

static Place *mapped_anew(const Mapper *mapper, const Place *band)
{
    Node *schedule = gpu_rescheduled(mapper->program, band);
    g_autoptr(Place) place = schedule ? place_replace(band, schedule) : NULL;
    if (place)
        place_move(&place, place_replace(place, names_settle(place, mapper->program)));
    Mapper as_it_is = *mapper;
    as_it_is.may_reschedule = false;
    return place ? place_replace(place, mapped(&as_it_is, place)) : NULL;
}

/* The user's order stays unless another maps better. */
static Node *mapped(const Mapper *mapper, const Place *place)
{
    const bool is_band = place->node->kind == NODE_BAND;
    const size_t count = is_band ? parallel_count(mapper, place) : 0;
    g_autoptr(Place) kept = place_replace(place, count ? kernel_of(mapper, place, count)
                                                       : mapped_inside(mapper, place));
    if (!kept || !is_band || !mapper->may_reschedule ||
        (count && place->node->features & (HAS_PACK | HAS_COPIES)))
        return kept ? node_ref(kept->node) : NULL;
    const Merit merit = merit_of(mapper, kept);
    g_autoptr(Place) other = merit.reached < merit.possible ? mapped_anew(mapper, place) : NULL;
    return node_ref(other && merit_of(mapper, other).reached > merit.reached ? other->node
                                                                             : kept->node);
}

static bool read_sizes(const Call *call, Mapper *mapper, GError **error)
{
    long invocations = 1;
    for (size_t k = 0; k < call_count(call); k++) {
        if (k == AXES)
            return call_fail(call, k, error, "a work group has at most three dimensions");
        if (!call_number(call, k, "a group size", 1, MOST_INVOCATIONS, &mapper->sizes[k], error))
            return false;
        if ((invocations *= mapper->sizes[k]) > MOST_INVOCATIONS)
            return call_fail(call, k, error,
                             "a group would have %ld invocations, and the limit is %d", invocations,
                             MOST_INVOCATIONS);
    }
    mapper->most = call_count(call) ? call_count(call) : AXES;
    return true;
}

static void unmap(Node *draft, G_GNUC_UNUSED void *data)
{
    for (size_t k = 0; k < node_loop_count(draft); k++) {
        Loop *loop = node_loop(draft, k);
        loop->gpu = GPU_NONE;
        loop->axis = loop->group_size = 0;
    }
    for (size_t k = 0; k < draft->children->len; k++)
        if (node_is_kernel(node_child(draft, k)))
            draft_set_child(draft, k, node_ref(node_child(node_child(draft, k), 0)));
}

static bool gpu_off(Edit *edit, GError **error)
{
    g_autoptr(Place) root = place_root(place_tree(edit->place));
    if (!(root->node->features & HAS_KERNEL) && !has_gpu_loops(root))
        return fail(error, "nothing is mapped");
    return edit_replace(edit, root, node_map(root->node, 0, unmap, NULL));
}

static bool is_mapped(const Place *place)
{
    bool found = place->node->features & HAS_KERNEL || has_gpu_loops(place);
    for (; place; place = place->parent)
        found |= node_is_kernel(place->node);
    return found;
}

static bool keep_first_band(const Place *place, void *found)
{
    if (place->node->kind == NODE_BAND && !*(Place **)found)
        *(Place **)found = place_ref(place);
    return !*(Place **)found;
}

/* Where no loop is parallel the first is mapped all the same, and the verdict says why not. */
static bool map_regardless(Edit *edit, const Mapper *mapper, GError **error)
{
    g_autoptr(Place) band = NULL;
    place_walk(edit->place, 0, keep_first_band, &band);
    if (!band)
        return fail(error, "there is no loop at or below the cursor to map");
    g_auto(Nest) nest = nest_at(band, 0);
    const size_t count = MIN(MAX(call_count(edit->call), 1), nest_inner_count(&nest));
    return edit_replace(edit, band, kernel_of(mapper, band, count));
}

static bool gpu(Edit *edit, GError **error)
{
    if (call_says(edit->call, 0, "off") && call_count(edit->call) == 1)
        return gpu_off(edit, error);
    Mapper mapper = {0};
    if (!read_sizes(edit->call, &mapper, error))
        return false;
    if (is_mapped(edit->place))
        return fail(error, "this is mapped already; `undo` or `gpu off` takes that back");
    if (place_tree(edit->place)->features & HAS_RENAMING)
        return fail(error, "a tree with extension or expansion nodes cannot be mapped");
    const bool is_whole = !edit->place->parent;
    edit_to_gap(edit);
    if (!gpu_privatize(edit))
        return false;
    mapper.program = edit_program(edit);
    const bool has_dependences = program_has_dependences(mapper.program);
    mapper.trusts_flags = !has_dependences;
    /* Below the root, loops that are parallel may move outwards, but none is made parallel. */
    g_autoptr(Place) result = is_whole && has_dependences
                                  ? NULL
                                  : place_replace(edit->place, mapped(&mapper, edit->place));
    if (has_dependences && (!result || has_gpu_loops(result))) {
        mapper.may_reschedule = true;
        place_move(&result, place_replace(edit->place, mapped(&mapper, edit->place)));
    }
    if (result && !has_gpu_loops(result))
        return map_regardless(edit, &mapper, error);
    return result && edit_replace(edit, edit->place, node_ref(result->node));
}

const Transform transform_gpu = {
    {"gpu", "[SIZE...|off]", "Map parallel loops to the work groups of Vulkan compute shaders",
     "Up to three loops of each nest at or below the cursor are tiled by the sizes, from the "
     "outermost inwards. The tile loops count work groups and the loops inside them invocations; "
     "loops outside a kernel stay on the host. From the root, a nest without parallel loops is "
     "rescheduled to get some. `off` makes all loops sequential again.",
     "matmul.c | gpu 16 16", NULL},
    gpu};
