/* Maps nests to kernels: a mark, tile loops that count work groups, and inside them the loops that
 * count a group's invocations. */
#include "transforms/gpu/gpu.h"
#include "transforms/gpu/pivots.h"
#include "transforms/gpu/technique.h"
#include "transforms/nest.h"
#include "tree/analysis/locality.h"
#include "tree/names.h"

#include <math.h>

enum { MOST_POINTS = 4096 };

#define MAPPED_ALREADY "this is mapped already; `undo` or `gpu off` takes that back"

typedef struct {
    const Program *program;
    long sizes[AXES];  /* For the loops from the outermost inwards, or 0 for the usual ones. */
    size_t most;       /* How many loops of a nest to map. */
    bool trusts_flags; /* Without dependences, `coincident` is all that there is to go by. */
    bool may_reschedule;
    long points; /* Of an invocation along the outermost loop, or 0 for 1. */
} Mapper;

static bool node_is_mapped(const Node *node)
{
    return node_has_loops_of(node, 0, GPU_GROUP) || node_has_loops_of(node, 0, GPU_INVOCATION);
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

/* Every device takes 128 invocations in a group. */
static const unsigned USUAL_SIZES[AXES][AXES] = {{128}, {16, 8}, {8, 4, 4}};

/* Gives each loop its axis and size: x to the one whose invocations, at `depths`, are the most
 * neighbourly, and y and z from the inside out. */
static void assign_axes(const Mapper *mapper, const Place *band, const unsigned *depths,
                        Loop *loops, size_t count)
{
    size_t along_x = 0;
    long best = LONG_MIN;
    for (size_t k = 0; k < count; k++) {
        const long score = neighbourliness(mapper->program, band, depths[k]);
        along_x = score >= best ? k : along_x;
        best = MAX(best, score);
    }
    const bool swaps = count == AXES && mapper->sizes[along_x == 0] > MOST_ALONG_Z;
    for (size_t k = count, others = 0; k-- > 0;) {
        loops[k].axis = k == along_x ? 0 : (unsigned)(swaps ? 2 - others++ : ++others);
        loops[k].group_size =
            mapper->sizes[k] ? (unsigned)mapper->sizes[k] : USUAL_SIZES[count - 1][loops[k].axis];
    }
}

static void set_level(Loop *loop, GpuLevel level, const Loop *group)
{
    *loop = (Loop){.name = loop->name,
                   .value = loop->value,
                   .coincident = loop->coincident,
                   .gpu = level,
                   .axis = group->axis,
                   .group_size = group->group_size};
}

/* The position in the nest of the parallel loop that another one tiles, or 0. */
static size_t point_loop(const Mapper *mapper, const Nest *nest, size_t tile)
{
    const long size = nest_stride(nest, tile);
    for (size_t k = tile + 1; size > 1 && k < nest->loops->len; k++) {
        const Loop *loop = nest_loop(nest, k);
        const Place *band = nest_band(nest, k);
        const unsigned member = nest_depth(nest, k) - band->depth;
        g_autoptr(Formula) rounded = value_rounded(loop->value, size, 0);
        if (rounded && rounded->hash == nest_loop(nest, tile)->value->hash)
            return !loop->copies && (!mapper->trusts_flags || loop->coincident) &&
                           loop_facts(mapper->program, band, member + 1).parallel >> member & 1
                       ? k
                       : 0;
    }
    return 0;
}

/* The subtree with the loops of its nest as `loops` has them. */
static Node *with_loops(const Node *node, const Loop *loops)
{
    if (!node_is_transparent(node))
        return node_ref(node);
    Node *draft = node_redraft(node);
    for (size_t k = 0; k < node_loop_count(node); k++)
        if (loops[k].gpu != GPU_NONE)
            set_level(node_loop(draft, k), loops[k].gpu, &loops[k]);
    draft_set_child(draft, 0, with_loops(node_child(node, 0), loops + node_loop_count(node)));
    return node_seal(draft);
}

/* A kernel whose groups are the tiles that the nest has already, or NULL if it has none. Where a
 * tile is too large for a group, each invocation takes several of its points. */
static Node *kernel_of_tiles(const Mapper *mapper, const Place *band, size_t most)
{
    g_auto(Nest) nest = nest_at(band, 0);
    Mapper sized = *mapper;
    unsigned depths[AXES];
    size_t count = 0;
    double invocations = 1;
    for (size_t point = 0; count < most && (point = point_loop(mapper, &nest, nest.cursor + count));
         count++) {
        depths[count] = nest_depth(&nest, point);
        sized.sizes[count] =
            MAX(nest_stride(&nest, nest.cursor + count) / nest_stride(&nest, point), 1);
        invocations *= (double)sized.sizes[count];
    }
    if (count == 0)
        return NULL;
    Loop *loops = nest_loop(&nest, nest.cursor);
    assign_axes(invocations <= MOST_INVOCATIONS ? &sized : mapper, band, depths, loops, count);
    for (size_t k = 0; k < count; k++) {
        loops[k].gpu = GPU_GROUP;
        loops[k].group_size = (unsigned)MIN(loops[k].group_size, sized.sizes[k]);
        set_level(&loops[depths[k] - band->depth], GPU_INVOCATION, &loops[k]);
    }
    return node_mark(KERNEL_MARK, with_loops(band->node, loops));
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
    for (size_t k = 0; draft && k < own; k++)
        set_level(node_loop(draft, k), GPU_INVOCATION, &groups[k]);
    return draft ? node_seal(draft) : NULL;
}

static Node *kernel_of(const Mapper *mapper, const Place *band, size_t count)
{
    g_auto(Nest) nest = nest_at(band, 0);
    g_autoptr(GArray) loops = g_array_set_size(loops_new(), (guint)count);
    Loop *groups = &g_array_index(loops, Loop, 0);
    assign_axes(mapper, band, (unsigned[]){band->depth, band->depth + 1, band->depth + 2}, groups,
                count);
    for (size_t k = 0; k < count; k++) {
        const Loop *point = nest_loop(&nest, nest.cursor + k);
        const long span = groups[k].group_size * nest_stride(&nest, nest.cursor + k) *
                          (k == 0 ? MAX(mapper->points, 1) : 1);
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

static bool is_serial_kernel(const Node *filter)
{
    return node_is_kernel(node_child(filter, 0)) && !node_is_mapped(filter);
}

/* Children of a list from `first` to before `end`, which are serial kernels, as just one. */
static Node *serial_run(const Node *list, size_t first, size_t end)
{
    GPtrArray *filters = list_of(node_unref);
    isl_union_set *instances = no_instances(node_child(list, first)->formula->ctx);
    for (size_t k = first; k < end; k++) {
        const Node *filter = node_child(list, k);
        instances = isl_union_set_union(instances, formula_instances(filter->formula));
        g_ptr_array_add(filters,
                        node_with_child(filter, 0, node_ref(node_child(node_child(filter, 0), 0))));
    }
    return node_over(NODE_FILTER, formula_of_instances(instances),
                     node_mark(KERNEL_MARK, node_list(list->kind, filters)));
}

/* Neighbours that one invocation runs need only one dispatch. */
static Node *serial_runs_joined(const Node *list)
{
    GPtrArray *filters = list_of(node_unref);
    for (size_t first = 0, end; first < list->children->len; first = MAX(end, first + 1)) {
        for (end = first; end < list->children->len && is_serial_kernel(node_child(list, end));)
            end++;
        g_ptr_array_add(filters, end > first + 1 ? serial_run(list, first, end)
                                                 : node_ref(node_child(list, first)));
    }
    return node_list(list->kind, filters);
}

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
    g_autoptr(Node) result = node_seal(draft);
    if (!result || node->kind == NODE_FILTER)
        return node_ref(result);
    if (!node_is_mapped(result))
        return node_mark(KERNEL_MARK, node_ref(node));
    return node_is_list(result) ? serial_runs_joined(result) : node_ref(result);
}

static Place *mapped_anew(const Mapper *mapper, const Place *band)
{
    Node *schedule = split_at_pivot(mapper->program, band);
    schedule = schedule ? schedule : gpu_rescheduled(mapper->program, band);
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
    if (node_is_kernel(place->node))
        return node_ref(place->node);
    if (place->node->features & HAS_KERNEL)
        return mapped_inside(mapper, place);
    const size_t count = is_band ? parallel_count(mapper, place) : 0;
    Node *tiled = count && !mapper->sizes[0] ? kernel_of_tiles(mapper, place, count) : NULL;
    if (tiled)
        return tiled;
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

Node *gpu_mapped(const Program *program, const Place *place)
{
    return mapped(&(Mapper){.program = program, .most = AXES}, place);
}

static bool read_sizes(const Call *call, size_t first, Mapper *mapper, GError **error)
{
    long invocations = 1;
    for (size_t k = first; k < call_count(call); k++) {
        if (k == first + AXES)
            return call_fail(call, k, error, "a work group has at most three dimensions");
        if (!call_number(call, k, "a group size", 1, MOST_INVOCATIONS, &mapper->sizes[k - first],
                         error))
            return false;
        if ((invocations *= mapper->sizes[k - first]) > MOST_INVOCATIONS)
            return call_fail(call, k, error,
                             "a group would have %ld invocations, and the limit is %d", invocations,
                             MOST_INVOCATIONS);
    }
    mapper->most = call_count(call) ? call_count(call) - first : AXES;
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
        if (node_is_kernel(node_child(draft, k)) || technique_at(node_child(draft, k)))
            draft_set_child(draft, k, node_ref(node_child(node_child(draft, k), 0)));
}

static bool gpu_off(Edit *edit, GError **error)
{
    g_autoptr(Place) root = place_root(place_tree(edit->place));
    if (!(root->node->features & HAS_KERNEL) && !node_is_mapped(root->node))
        return fail(error, "nothing is mapped");
    return edit_replace(edit, root, node_map(root->node, 0, unmap, NULL));
}

bool place_is_in_kernel(const Place *place)
{
    return place && (node_is_kernel(place->node) || place_is_in_kernel(place->parent));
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
    const size_t count = MIN(mapper->sizes[0] ? mapper->most : 1, nest_inner_count(&nest));
    return edit_replace(edit, band, kernel_of(mapper, band, count));
}

static bool gpu_reduce(Edit *edit, GError **error)
{
    Mapper mapper = {0};
    if (!call_number(edit->call, 1, "a number of points", 1, MOST_POINTS, &mapper.points, error) ||
        !read_sizes(edit->call, 2, &mapper, error) || !gpu_start_reordering(edit, error))
        return false;
    mapper.program = edit_program(edit);
    return map_regardless(edit, &mapper, error);
}

static bool gpu_pivots(Edit *edit, GError **error)
{
    Technique pivots = {TECHNIQUE_PIVOTS, {0}};
    if (!call_number(edit->call, 1, "a number of pivots", 1, MOST_INVOCATIONS, &pivots.values[0],
                     error) ||
        !gpu_start_reordering(edit, error))
        return false;
    Node *split = split_at_pivot(edit_program(edit), edit->place);
    if (!split)
        return fail(error, "this works on a loop k around a body that ends by setting x[i][j] "
                           "from itself, x[i][k] and x[k][j]");
    return edit_replace(edit, edit->place, split) &&
           edit_replace(edit, edit->place,
                        technique_mark(pivots, gpu_mapped(edit_program(edit), edit->place)));
}

static const struct {
    const char *word, *arguments;
    size_t least, most;
    GpuEdit *apply;
} FORMS[] = {{"off", "", 0, 0, gpu_off},
             {"kernel", "", 0, 0, gpu_kernel},
             {"single", "", 0, 0, gpu_single},
             {"group", " x|y|z", 1, 1, gpu_group},
             {"local", " x|y|z SIZE", 2, 2, gpu_local},
             {"registers", " [POINTS...]", 0, AXES, gpu_registers},
             {"stage", " TERMS [STAGES]", 1, 2, gpu_stage},
             {"transpose", "", 0, 0, gpu_transpose},
             {"tensor", " ROWS COLUMNS", 2, 2, gpu_tensor},
             {"loaders", " INVOCATIONS", 1, 1, gpu_loaders},
             {"split", " WAYS", 1, 1, gpu_split},
             {"reduce", " POINTS SIZE...", 2, 1 + AXES, gpu_reduce},
             {"fuse", "", 0, 0, gpu_fuse},
             {"overlap", " [STEPS [ROWS [COLUMNS [WARPS]]]]", 0, 4, gpu_overlap},
             {"owners", "", 0, 0, gpu_owners},
             {"fronts", "", 0, 0, gpu_fronts},
             {"panels", " WIDTH", 1, 1, gpu_panels},
             {"pivots", " WIDTH", 1, 1, gpu_pivots},
             {"wavefront", " SIZE SIZE [SIZE]", 2, AXES, gpu_wavefront}};

static bool gpu(Edit *edit, GError **error)
{
    for (size_t k = 0; k < G_N_ELEMENTS(FORMS); k++) {
        if (!call_says(edit->call, 0, FORMS[k].word))
            continue;
        const size_t count = call_count(edit->call) - 1;
        if (count >= FORMS[k].least && count <= FORMS[k].most)
            return FORMS[k].apply(edit, error);
        return call_fail(edit->call, 1 + MIN(count, FORMS[k].most), error, "usage: gpu %s%s",
                         FORMS[k].word, FORMS[k].arguments);
    }
    Mapper mapper = {0};
    if (!read_sizes(edit->call, 0, &mapper, error))
        return false;
    if (place_is_in_kernel(edit->place))
        return fail(error, MAPPED_ALREADY);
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
    if (has_dependences && (!result || node_is_mapped(result->node))) {
        mapper.may_reschedule = true;
        place_move(&result, place_replace(edit->place, mapped(&mapper, edit->place)));
    }
    if (result && edit->place->node->features & HAS_KERNEL &&
        result->node->hash == edit->place->node->hash)
        return fail(error, MAPPED_ALREADY);
    if (result && !node_is_mapped(result->node))
        return map_regardless(edit, &mapper, error);
    return result && edit_replace(edit, edit->place, node_ref(result->node));
}

const Transform transform_gpu = {
    {"gpu",
     "[SIZE|off|kernel|single|group|local|registers|stage|transpose|tensor|loaders|split|reduce|"
     "fuse|"
     "overlap|owners|fronts|panels|pivots|wavefront] [SIZE...]",
     "Map parallel loops to the work groups of GPU kernels",
     "Up to three loops of each nest at or below the cursor are tiled by the sizes, from the "
     "outermost inwards. The tile loops count work groups and the loops inside them invocations; "
     "without sizes, tiles that a nest has already become its groups. Sequential "
     "loops outside a kernel stay on the host. From the root, a nest without parallel loops is "
     "rescheduled to get some. `off` makes all loops sequential again. "
     "It is short for `tile`, `gpu kernel`, `gpu group x` and `gpu local x SIZE`, and `single` "
     "makes a kernel of one point. In a kernel, `registers POINTS...` gives each invocation a "
     "tile, "
     "`stage TERMS STAGES` feeds a loop from shared memory, `transpose` turns its buffers, "
     "`tensor ROWS COLUMNS` runs it on tensor cores, and `loaders N` adds invocations that only "
     "copy. `split WAYS` shares a sum among invocations, and `reduce POINTS SIZE...` among all "
     "groups. On the host, `fuse` makes one launch of "
     "many, and `overlap STEPS` one of several time steps. `owners`, `fronts`, `panels WIDTH`, "
     "`pivots WIDTH` and `wavefront SIZE...` reorder loops for a device.",
     "matmul.c | gpu 16 16", NULL},
    gpu};
