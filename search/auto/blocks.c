/* Blocks for permutable nests whose outer loops all carry dependences. */
#include "search/auto/planner.h"

#include "tree/names.h"

#include <math.h>

/* A solver's block is a multiple of many register tiles. Without reuse, rows should be long. */
enum { SOLVER_BLOCK = 48, STREAMED_BLOCK = 256, LONGEST_WHOLE_ROW = 640, ROW_BYTES = 2048 };

void run_in_fronts(Planner *planner, const Profile *profile, const long *sizes, unsigned count)
{
    unsigned best = 0;
    double widest = 0;
    for (unsigned loop = 0; loop + 1 < count; loop++) {
        const double width = fmin(profile->lengths[loop] / (double)sizes[loop],
                                  profile->lengths[loop + 1] / (double)sizes[loop + 1]);
        best = width > widest ? loop : best;
        widest = fmax(widest, width);
    }
    if (widest > 1)
        trial_do(planner->trial, trial_inner(planner->trial, (Cursor){profile->at, 0}, best),
                 EDIT(wavefront));
}

static double tile_bytes(const Profile *unskewed, const long *sizes)
{
    double extents[MOST_NEST];
    for (unsigned loop = 0; loop < unskewed->count; loop++)
        extents[loop] = loop == 0               ? 1
                        : loop < unskewed->wide ? fmin((double)sizes[loop], unskewed->lengths[loop])
                                                : unskewed->lengths[loop];
    return profile_bytes(unskewed, extents);
}

/* A sweep in place along a line has no rows to jam, so it jams its steps. */
static bool jams_steps(const Profile *profile)
{
    return profile->wide == 2 && profile->strands == 1 && !has_bit(profile->facts.parallel, 1);
}

/* One step of a tile stays in the first cache if it is a line, and otherwise in the second. Gives
 * the number of loops to tile. */
static unsigned choose_time_tile(Planner *planner, const Profile *profile, const Profile *unskewed,
                                 long *sizes)
{
    const size_t *caches = planner->machine->cache_bytes;
    const unsigned inner = profile->wide - 1;
    const long unit = 2 * planner_lanes(planner, profile);
    const double length = profile->lengths[inner];
    for (unsigned loop = 0; loop <= inner; loop++)
        sizes[loop] = 1;
    const double line = 0.6 * (double)caches[0] / tile_bytes(unskewed, sizes);
    const bool is_whole = inner > 2 && length <= LONGEST_WHOLE_ROW;
    const double row = fmax(fmin((double)ROW_BYTES / profile->element_bytes, length / 4), 128);
    const double width = inner == 1 ? fmin(line, length / 4) : row;
    sizes[inner] =
        is_whole ? (long)length : planner_size(planner, profile, "time tile width", width, unit);
    if (inner > 1) {
        const double rows = 0.3 * (double)caches[1] / tile_bytes(unskewed, sizes);
        const long side = planner_size(planner, profile, "time tile height",
                                       fmin(floor(pow(rows, 1.0 / (inner - 1)) / 8) * 8, 64), 8);
        for (unsigned loop = 1; loop < inner; loop++)
            sizes[loop] = side;
    }
    const double steps = profile->lengths[0];
    const double deepest = inner == 2 ? 32 : 12;
    const double most =
        inner == 1 ? fmax(fmin(steps / 4 / planner->machine->threads, 128), 4) : deepest;
    const long together = jams_steps(profile) ? CHAINS : 1;
    sizes[0] = planner_size(planner, profile, "time tile steps",
                            even_share(steps, most, together, 1), together);
    return inner + !is_whole;
}

/* Whether the innermost loop still runs along whatever rows it did before the skew. */
static bool keeps_rows(const Profile *profile, const Profile *unskewed)
{
    return profile_any_step(unskewed, unskewed->wide - 1, STEP_FAR) ||
           !profile_any_step(profile, profile->wide - 1, STEP_FAR);
}

bool block_time(Planner *planner, const Profile *profile, const Profile *unskewed, Around around)
{
    const double bytes = profile_bytes(unskewed, unskewed->lengths);
    const size_t *caches = planner->machine->cache_bytes;
    if (profile->wide < 2 || unskewed->wide != profile->wide || !keeps_rows(profile, unskewed) ||
        !planner_switch(planner, profile, "time tiles",
                        bytes > (double)caches[profile->wide > 2] || profile->strands == 1))
        return false;
    long sizes[MOST_NEST];
    const unsigned count = choose_time_tile(planner, profile, unskewed, sizes);
    if (!planner_tile(planner, profile, 0, sizes, count))
        return false;
    trial_explain(planner->trial, "a tile takes several steps while it is in a cache");
    if (planner_wants_threads(planner, profile, around))
        run_in_fronts(planner, profile, sizes, count);
    around.is_threaded = around.is_blocked = true;
    if (jams_steps(profile))
        improve(planner, profile->at + 1, around);
    else
        improve_inside(planner, profile->at, profile->names[0], around);
    return true;
}

/* The width of a diamond, and the tiles of the other axes. Gives how many sizes there are. */
static unsigned choose_diamond(Planner *planner, const Profile *profile, long *sizes)
{
    const size_t *caches = planner->machine->cache_bytes;
    const unsigned threads = planner->machine->threads;
    const unsigned inner = profile->wide - 1;
    long extents[MOST_NEST] = {1, 1, 1, 1};
    const bool is_whole = inner > 1 && profile->lengths[inner] <= LONGEST_WHOLE_ROW;
    if (inner > 1)
        extents[inner] = is_whole ? (long)profile->lengths[inner]
                                  : planner_size(planner, profile, "diamond row",
                                                 (double)ROW_BYTES / profile->element_bytes,
                                                 2 * planner_lanes(planner, profile));
    const double room = (inner == 1 ? 0.7 * (double)caches[0] : 0.45 * (double)caches[1]) /
                        tile_bytes(profile, extents);
    const double side = inner == 3 ? sqrt(room) : room;
    /* Every other front has one diamond more, with half of one at each end. */
    const double width = even_share(profile->lengths[1], fmax(side, 8), 2, threads);
    sizes[0] = planner_size(planner, profile, "diamond", width, 2);
    if (inner == 3)
        sizes[1] = planner_size(planner, profile, "diamond depth", fmax(room / width, 8), 8);
    if (inner > 1 && !is_whole)
        sizes[inner - 1] = extents[inner];
    return inner - is_whole;
}

/* Whether every access comes back to the same elements in each step, and moves with all inside it.
 */
static bool repeats_sweeps(const Profile *profile)
{
    FOR_ITEMS (const AccessGroup, reference, profile->references)
        for (unsigned loop = 0;
             reference->writes && !reference->array->is_local && loop < profile->wide; loop++)
            if ((group_step(reference, loop) == STEP_NONE) != (loop == 0))
                return false;
    return true;
}

bool block_diamonds(Planner *planner, const Profile *profile, Around around)
{
    enum { STEEPEST = 4, FEWEST_STEPS = 4 };
    if (around.is_blocked || profile->wide < 2 || profile->wide > 4 ||
        has_bit(profile->facts.parallel, 0) || !profile_has_reuse(profile) ||
        profile->lengths[0] < FEWEST_STEPS || profile->ragged ||
        profile_any_step(profile, profile->wide - 1, STEP_FAR) || !repeats_sweeps(profile) ||
        !planner_wants_threads(planner, profile, around))
        return false;
    long sizes[MOST_NEST];
    const unsigned count = choose_diamond(planner, profile, sizes);
    for (long slope = 1; slope <= STEEPEST; slope *= 2) {
        Call *call = EDIT(diamond);
        for (unsigned k = 0; k < count; k++)
            call_add(call, arg_number(sizes[k]));
        if (slope > 1) {
            call_add(call, arg_name("slope"));
            call_add(call, arg_number(slope));
        }
        if (!trial_do(planner->trial, (Cursor){profile->at, 0}, call))
            continue;
        trial_explain(
            planner->trial,
            "a tile takes several steps while it is in a cache, and all threads start at once");
        around.is_threaded = around.is_blocked = true;
        improve_inside(planner, profile->at, profile->names[0], around);
        return true;
    }
    return false;
}

/* The loop's value, as a condition has to spell it. */
static Expr *value_named(const Planner *planner, const Place *place, const char *name)
{
    g_autoptr(GArray) strands = place_strands(place);
    const Place *leaf = g_array_index(strands, Strand, 0).leaf;
    bool is_negated = false;
    for (unsigned depth = 0; depth < leaf->depth; depth++)
        if (place_loop_at(leaf, depth)->name == name)
            is_negated =
                loop_counts_down(planner->trial->state->program, place_loop_at(leaf, depth));
    return is_negated ? expr_prefix(OP_NEGATE, expr_name(name)) : expr_name(name);
}

static bool is_coincident(const Planner *planner, size_t at, unsigned loop)
{
    const Cursor cursor = {at, 0};
    return trial_nest_length(planner->trial, cursor) > loop &&
           has_bit(trial_facts(planner->trial, cursor, loop + 1).coincident, loop);
}

/* Runs the instances with `loop < bound + offset` first, if that leaves work on both sides. */
static bool cut(Planner *planner, size_t at, const char *loop, const char *bound, long offset)
{
    g_autoptr(Place) place = trial_place(planner->trial, at);
    Expr *limit = value_named(planner, place, bound);
    g_autoptr(Expr) condition =
        expr_binary(offset == 1 ? OP_LESS_EQUAL : OP_LESS, value_named(planner, place, loop),
                    offset > 1 ? expr_binary(OP_ADD, limit, expr_number(offset)) : limit);
    g_auto(Trial) before = trial_copy(planner->trial);
    if (!trial_do(planner->trial, (Cursor){at, 0}, EDIT(filter, arg_expr(condition))))
        return false;
    for (size_t k = 0; k < 2; k++) {
        g_autoptr(Place) part = trial_place(planner->trial, planner_part(planner, at, k));
        g_autoptr(isl_union_set) instances = place_all_instances(part);
        if (!fails(isl_union_set_is_empty(instances))) {
            trial_adopt(planner->trial, &before);
            return false;
        }
    }
    return true;
}

/* A block of `size` iterations of the loop `pivot`, at whose edges the loops inside it are cut. */
typedef struct {
    Planner *planner;
    const Profile *profile;
    const char *pivot;
    long size;
} Block;

/* Cuts a loop if it then is coincident before or after the block. Gives the number of parts, and
 * lists them from the last to the first, so that changing one does not move the next. */
static size_t cut_loop(const Block *block, size_t at, unsigned loop, size_t parts[3])
{
    Planner *planner = block->planner;
    const char *name = block->profile->names[loop];
    g_auto(Trial) before = trial_copy(planner->trial);
    const bool has_after = cut(planner, at, name, block->pivot, block->size);
    const size_t upper = has_after ? planner_part(planner, at, 0) : at;
    const bool has_before = cut(planner, upper, name, block->pivot, 0);
    size_t count = 0;
    if (has_after)
        parts[count++] = planner_part(planner, at, 1);
    parts[count++] = has_before ? planner_part(planner, upper, 1) : upper;
    if (has_before)
        parts[count++] = planner_part(planner, upper, 0);
    if ((has_after && is_coincident(planner, parts[0], loop)) ||
        (has_before && is_coincident(planner, parts[count - 1], loop)))
        return count;
    trial_adopt(planner->trial, &before);
    return 0;
}

/* Cuts as many of the loops in a mask as it helps. One cut may be what makes another help. */
static bool cut_loops(const Block *block, size_t at, uint64_t loops)
{
    for (unsigned loop = 0; loop < block->profile->wide; loop++) {
        size_t parts[3];
        const size_t count = has_bit(loops, loop) && !is_coincident(block->planner, at, loop)
                                 ? cut_loop(block, at, loop, parts)
                                 : 0;
        for (size_t k = 0; k < count; k++)
            cut_loops(block, parts[k], loops & ~((uint64_t)1 << loop));
        if (count > 0)
            return true;
    }
    return false;
}

bool block_solver(Planner *planner, const Profile *profile, Around around)
{
    unsigned sum = MOST_NEST;
    FOR_ITEMS (const AccessGroup, reference, profile->references)
        for (unsigned loop = 0; reference->writes && loop < profile->wide; loop++)
            if (group_step(reference, loop) == STEP_NONE) {
                if (sum != MOST_NEST && sum != loop)
                    return false;
                sum = loop;
            }
    const bool has_reuse = profile_has_reuse(profile);
    const uint64_t others = ((1U << profile->wide) - 1) & ~((uint64_t)1 << sum);
    if (sum == MOST_NEST || around.is_blocked || !(others & ~profile->facts.coincident) ||
        profile->extents[sum] < 4 * SOLVER_BLOCK)
        return false;
    g_auto(Trial) before = trial_copy(planner->trial);
    unsigned order[MOST_NEST] = {sum};
    for (unsigned k = 1; k < profile->wide; k++)
        order[k] = k - (k <= sum);
    const long block = has_reuse
                           ? planner_size(planner, profile, "block", SOLVER_BLOCK, SOLVER_BLOCK / 2)
                           : planner_size(planner, profile, "block", STREAMED_BLOCK, 32);
    Profile ordered = *profile;
    for (unsigned k = 0; k < profile->wide; k++)
        ordered.names[k] = profile->names[order[k]];
    const char *blocks = planner_reorder(planner, profile, order, profile->wide)
                             ? planner_strip(planner, &ordered, 0, block)
                             : NULL;
    if (!blocks ||
        !cut_loops(&(Block){planner, &ordered, blocks, block}, profile->at + 1, ~(uint64_t)1)) {
        trial_adopt(planner->trial, &before);
        return false;
    }
    trial_explain(planner->trial, "the updates from a block of %s then form a product",
                  ordered.names[0]);
    around.is_blocked = around.is_split = true;
    around.block = block;
    improve(planner, profile->at + 1, around);
    return true;
}

/* Whether a row or column of an array that the nest writes is read by all of the nest. */
static bool reads_pivots(const Profile *profile)
{
    const AccessGroup *target = profile_target(profile);
    FOR_ITEMS (const AccessGroup, reference, profile->references)
        if (target && reference != target && reference->array == target->array)
            return true;
    return false;
}

/* Cuts loops at the one iteration that the others depend on. */
static bool cut_at_pivots(Planner *planner, const Profile *profile, Around around)
{
    g_autoptr(Place) place = trial_place(planner->trial, profile->at);
    if (around.is_blocked || place->depth == 0 || !reads_pivots(profile) ||
        !cut_loops(&(Block){planner, profile, place_loop_at(place, place->depth - 1)->name, 1},
                   profile->at, UINT64_MAX))
        return false;
    trial_explain(planner->trial, "the parts on both sides of the pivot are independent");
    around.is_blocked = around.is_split = true;
    improve(planner, profile->at, around);
    return true;
}

bool block_permutable(Planner *planner, const Profile *profile, Around around)
{
    return profile_is_permutable(profile) &&
           (block_solver(planner, profile, around) || cut_at_pivots(planner, profile, around));
}
