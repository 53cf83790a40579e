/* A permutable nest that streams through memory. */
#include "search/auto/planner.h"

#include <math.h>

enum { SHARING_ROWS = 4, LEAST_JAMMED_LENGTH = 64, SQUARE_TILE = 64, PAGE_BYTES = 4096 };
/* What an innermost loop costs for each reference that moves far, and if it has no vectors. */
static const double FAR_COST = 8, SERIAL_COST = 3;
static const double LEAST_IN_FRONTS = 1e6;

static double innermost_cost(const Planner *planner, const Profile *profile, unsigned loop)
{
    double cost = has_bit(profile->facts.coincident, loop) ? 0 : SERIAL_COST;
    FOR_ITEMS (const AccessGroup, reference, profile->references) {
        const StepKind step = group_step(reference, loop);
        cost += (step == STEP_FAR ? FAR_COST : step != STEP_NONE) * (1 + reference->writes);
    }
    return cost + (profile->extents[loop] < (double)planner_lanes(planner, profile) ? FAR_COST : 0);
}

/* Larger for a loop that moves earlier subscripts. Negative if some reference stays where it is. */
static long distance_of(const Profile *profile, unsigned loop)
{
    long distance = 0;
    FOR_ITEMS (const AccessGroup, reference, profile->references) {
        unsigned first = 0;
        if (!reference->is_known)
            return -1;
        while (first < reference->array->rank && reference->steps[loop][first] == 0)
            first++;
        if (first == reference->array->rank)
            return -1;
        distance += reference->array->rank - first;
    }
    return distance;
}

bool order_by_strides(Planner *planner, const Profile *profile)
{
    const unsigned count = profile->wide;
    const bool is_free = profile_is_permutable(profile);
    unsigned best = count - 1;
    for (unsigned loop = count - 1; loop-- > 0;)
        if ((is_free || has_bit(profile->facts.coincident, loop)) &&
            innermost_cost(planner, profile, loop) < innermost_cost(planner, profile, best))
            best = loop;
    if (best != count - 1 && !planner_switch(planner, profile, "interchange", true))
        best = count - 1;
    unsigned order[MOST_NEST];
    for (unsigned k = 0; k < count; k++)
        order[k] = k + 1 == count ? best : k + (k >= best);
    for (unsigned k = 1; is_free && k + 1 < count; k++)
        for (unsigned place = k;
             place > 0 && distance_of(profile, order[place - 1]) >= 0 &&
             distance_of(profile, order[place - 1]) < distance_of(profile, order[place]);
             place--) {
            const unsigned moved = order[place];
            order[place] = order[place - 1];
            order[place - 1] = moved;
        }
    const guint before = planner->trial->commands->len;
    planner_reorder(planner, profile, order, count);
    return planner->trial->commands->len > before;
}

/* The most iterations of a loop for which what the loops outside it come back to fits in `bytes`.
 */
static double most_cached(const Profile *profile, unsigned loop, double bytes)
{
    double each = 0;
    FOR_ITEMS (const AccessGroup, reference, profile->references) {
        bool is_reused = false;
        for (unsigned outer = 0; outer < loop; outer++)
            is_reused |= group_step(reference, outer) == STEP_NONE;
        if (is_reused && group_step(reference, loop) != STEP_NONE)
            each += group_bytes(reference, profile, profile->lengths) / profile->lengths[loop];
    }
    return each > 0 ? bytes / each : INFINITY;
}

/* Cuts a coincident loop into shares that stay in a cache, and makes the loop over them the first.
 * Gives its name, or NULL. */
static const char *share_loop(Planner *planner, const Profile *profile, unsigned loop,
                              unsigned sharers)
{
    if (loop == 0 && profile->wide > 1)
        return profile->names[0];
    const size_t *caches = planner->machine->cache_bytes;
    const bool is_innermost = loop + 1 == profile->wide;
    const long unit = is_innermost ? 2 * planner_lanes(planner, profile) : CHAINS;
    double most = most_cached(profile, loop, 0.7 * (double)caches[0]);
    if (most < (is_innermost ? 512 : 2 * CHAINS))
        most =
            fmax(most_cached(profile, loop, 0.5 * (double)caches[1]), is_innermost ? 256 : CHAINS);
    const double extent = profile->extents[loop];
    most = fmin(most, has_bit(profile->ragged, loop) ? extent / 8 : extent);
    return planner_strip(
        planner, profile, loop,
        planner_size(planner, profile, "share", even_share(extent, most, unit, sharers), unit));
}

static bool needs_tiles(const Planner *planner, const Profile *profile)
{
    const unsigned inner = profile->wide - 1;
    const double cache = (double)planner->machine->cache_bytes[1];
    return inner > 0 && profile_bytes(profile, profile->lengths) > cache &&
           (profile_any_step(profile, inner, STEP_FAR) ||
            (profile_has_reuse(profile) && profile->wide == profile->count) ||
            most_cached(profile, inner, cache / 2) < profile->lengths[inner]);
}

static void choose_tiles(Planner *planner, const Profile *profile, unsigned sharers, long *sizes)
{
    const unsigned inner = profile->wide - 1;
    const double row = inner > 1 ? 512 : 1024;
    const double longest = profile_any_step(profile, inner, STEP_FAR) ? 4 * SQUARE_TILE : row;
    const double length = profile->lengths[inner];
    const long height = planner_size(planner, profile, "tile height", SQUARE_TILE, CHAINS);
    for (unsigned loop = 0; loop < inner; loop++)
        sizes[loop] = height;
    const long unit = 2 * planner_lanes(planner, profile);
    const double most = sharers > 1 ? fmax(fmin(longest, length / 2 / sharers), 128) : longest;
    sizes[inner] =
        planner_size(planner, profile, "tile width", even_share(length, most, unit, 1), unit);
}

/* The first coincident loop that is long enough for the threads, or `wide`. */
static unsigned loop_to_share(const Planner *planner, const Profile *profile)
{
    unsigned loop = 0;
    while (loop < profile->wide &&
           !(has_bit(profile->facts.coincident, loop) &&
             profile->extents[loop] >=
                 (loop + 1 == profile->wide ? LEAST_JAMMED_LENGTH : 1) * planner->machine->threads))
        loop++;
    return loop;
}

/* Makes the loop over the tiles of a coincident loop the first. Gives its name, or NULL. */
static const char *share_tiles(Planner *planner, const Profile *profile, unsigned loop)
{
    const char *tiles = planner_made(planner, loop);
    return loop == 0 ||
                   trial_do(planner->trial, (Cursor){profile->at, 0},
                            EDIT(interchange, arg_name(planner_made(planner, 0)), arg_name(tiles)))
               ? tiles
               : NULL;
}

static void tile_and_share(Planner *planner, const Profile *profile, Around around)
{
    const bool wants_threads = planner_wants_threads(planner, profile, around);
    const unsigned sharers = wants_threads ? planner->machine->threads : 1;
    const unsigned shared = loop_to_share(planner, profile);
    const bool can_share = shared < profile->wide;
    const bool needs_fronts =
        wants_threads && !can_share && profile->wide > 1 && profile->work >= LEAST_IN_FRONTS;
    long sizes[MOST_NEST];
    bool is_tiled =
        needs_fronts || (!around.is_blocked && profile->wide > 1 &&
                         planner_switch(planner, profile, "tiles", needs_tiles(planner, profile)));
    if (is_tiled) {
        choose_tiles(planner, profile, needs_fronts ? sharers : 1, sizes);
        is_tiled = planner_tile(planner, profile, 0, sizes, profile->wide);
    }
    if (is_tiled && needs_fronts)
        run_in_fronts(planner, profile, sizes, profile->wide);
    /* A solver's panel is swept once for each step of its block. */
    if (!can_share || !(wants_threads || (around.block && profile_has_reuse(profile))))
        return;
    const char *shares = is_tiled ? share_tiles(planner, profile, shared)
                                  : share_loop(planner, profile, shared, sharers);
    if (shares && wants_threads)
        planner_do(planner, profile->at, shares, EDIT(parallel));
}

static bool has_vectors(const Profile *profile, unsigned loop)
{
    return !profile_any_step(profile, loop, STEP_FAR) &&
           !profile_any_step(profile, loop, STEP_UNKNOWN);
}

/* How many rows to jam so that they share what they load or store. */
static long sharing_rows(const Profile *profile)
{
    const unsigned inner = profile->wide - 1;
    long rows = 1;
    FOR_ITEMS (const AccessGroup, reference, profile->references) {
        if (group_step(reference, inner) == STEP_NONE)
            continue;
        if (group_step(reference, inner - 1) == STEP_NONE)
            rows = MAX(rows, reference->writes ? CHAINS : SHARING_ROWS);
        else if (reference->accesses > 3 && !reference->writes)
            rows = MAX(rows, 2);
    }
    return rows;
}

/* Vectorizes the loop of that name at a node. False if its iterations depend on one another. */
static bool vectorize(Planner *planner, const Profile *profile, size_t at)
{
    const unsigned inner = profile->wide - 1;
    const Cursor cursor = planner_loop(planner, at, profile->names[inner]);
    if (!has_bit(trial_facts(planner->trial, cursor, 1).parallel, 0))
        return false;
    const long lanes = planner_lanes(planner, profile);
    if (!has_vectors(profile, inner) || profile->lengths[inner] < (double)lanes ||
        !planner_switch(planner, profile, "vectorize", true))
        return true;
    if (profile->lengths[inner] < 8 * (double)lanes && planner->machine->vector_bytes > 32)
        trial_do(planner->trial, cursor, EDIT(vectorize, arg_number(32)));
    else
        trial_do(planner->trial, cursor, EDIT(vectorize));
    return true;
}

/* Gives the statements of the body loops of their own. The node that has them, or 0. */
static size_t distribute_body(Planner *planner, const Profile *profile)
{
    const Cursor cursor = planner_loop(planner, profile->at, profile->names[profile->wide - 1]);
    if (profile->strands < 2 || profile->has_temporaries)
        return 0;
    const bool is_parallel = has_bit(trial_facts(planner->trial, cursor, 1).parallel, 0);
    /* Unless rows can be jammed, the rest of the body runs for free while a chain waits. */
    return planner_switch(planner, profile, "distribute", !is_parallel && profile->wide > 1) &&
                   trial_distribute(planner->trial, cursor)
               ? planner->trial->state->cursor.node
               : 0;
}

/* Runs parallel rows in the lanes of a vector, whose elements then come from far apart. */
static bool vectorize_rows(Planner *planner, const Profile *profile, Cursor rows)
{
    const unsigned bytes = MIN(planner->machine->vector_bytes, CHAINS * profile->element_bytes);
    return profile->has_lanes &&
           planner_switch(planner, profile, "vector rows", profile->divides) &&
           trial_do(planner->trial, rows, EDIT(vectorize, arg_number(bytes)));
}

/* Short sums overlap by themselves, and side by side they would defeat the prefetcher. */
static bool streams_short_sums(const Planner *planner, const Profile *profile)
{
    const unsigned inner = profile->wide - 1;
    const AccessGroup *target = profile_target(profile);
    return target && group_step(target, inner) == STEP_NONE &&
           profile->lengths[inner] * profile->element_bytes < PAGE_BYTES &&
           profile_bytes(profile, profile->lengths) > (double)planner->machine->cache_bytes[1];
}

/* Rows that are jammed wait for their own results at the same time. But their branches mix into a
 * pattern that no processor predicts. */
static long rows_to_jam(const Planner *planner, const Profile *profile, bool is_serial,
                        Around around)
{
    const unsigned inner = profile->wide - 1;
    if (!profile_suits_copies(profile) || profile_any_step(profile, inner, STEP_UNKNOWN) ||
        (is_serial &&
         (profile->has_branches || (!around.block && streams_short_sums(planner, profile)))))
        return 1;
    return is_serial || !has_vectors(profile, inner) ? CHAINS : sharing_rows(profile);
}

static void jam_rows(Planner *planner, const Profile *profile, bool is_serial, bool is_whole,
                     Around around)
{
    const unsigned inner = profile->wide - 1;
    const char *outer = profile->names[inner - 1];
    const Cursor cursor = planner_loop(planner, profile->at, outer);
    const bool is_parallel = has_bit(trial_facts(planner->trial, cursor, 1).parallel, 0);
    if (is_serial && is_whole && is_parallel && vectorize_rows(planner, profile, cursor)) {
        trial_do(planner->trial, cursor, EDIT(jam, arg_number(1)));
        return;
    }
    const long preferred = rows_to_jam(planner, profile, is_serial, around);
    const long rows = planner_size(planner, profile, "jam",
                                   fmin((double)preferred, profile->lengths[inner - 1]), 1);
    if (rows < 2)
        return;
    if (is_serial && is_whole && !is_parallel)
        trial_do(planner->trial, cursor,
                 EDIT(skew, arg_name(profile->names[inner]), arg_name(outer)));
    trial_do(planner->trial, cursor, EDIT(jam, arg_number(rows)));
}

void tune_sweep(Planner *planner, const Profile *profile, Around around)
{
    const unsigned inner = profile->wide - 1;
    tile_and_share(planner, profile, around);
    const size_t list = distribute_body(planner, profile);
    const size_t pieces = list ? node_descend(planner->trial->state->tree, list)->children->len : 1;
    bool is_serial = false;
    for (size_t k = 0; k < pieces; k++)
        is_serial |=
            !vectorize(planner, profile, list ? planner_part(planner, list, k) : profile->at);
    if (inner > 0 && profile->lengths[inner] >= LEAST_JAMMED_LENGTH &&
        profile->wide == profile->count)
        jam_rows(planner, profile, is_serial, !list, around);
}

bool sweep_permutable(Planner *planner, const Profile *profile, Around around)
{
    if (!profile_is_permutable(profile))
        return false;
    order_by_strides(planner, profile);
    g_auto(Profile) ordered = planner_profile(planner, profile->at);
    if (ordered.count > 0)
        tune_sweep(planner, &ordered, around);
    return true;
}
