/* A beam search over the ways to run the loops that a whole nest shares. Each stage decides one
 * thing for the best layouts so far: order and vectors, then copies, tiles and threads. Layouts are
 * only sketched and priced; the verdict is paid for at the end. */
#include "search/auto/planner.h"

#include <math.h>

enum {
    NO_LOOP = MOST_NEST,
    BEAM_WIDTH = 3,
    MOST_CONFIRMED = 3,
    MOST_BODY = 640,
    MOST_COPIES = 16,
    MOST_PACKED = 6,
    FEWEST_LANES = 2
};

/* A layout that does more has to be this much faster. */
static const double STEP_GAIN = 1.03, COPY_GAIN = 1.1, STREAM_GAIN = 1.25;

/* Vectors across an outer loop count as this many more edits. */
static const double ACROSS_EDITS = 8;

/* Loops are known by their positions in the profile. */
typedef struct {
    unsigned order[MOST_NEST];
    long tiles[MOST_NEST], jams[MOST_NEST]; /* 0 for none. */
    unsigned hoisted; /* The one tiled loop, if its tile loop goes outside all others. */
    unsigned vector, threaded;
    long vector_bytes;
    bool collapses; /* The threads also share the loop after `threaded`. */

    uint64_t packed; /* The references that get buffers. */
} Layout;

typedef struct {
    Layout layout;
    double seconds;
    NestCost cost;
} Entry;

typedef struct {
    Planner *planner;
    const Profile *profile;
    Around around;
    unsigned count;       /* The shared loops. */
    unsigned permutable;  /* How many of them, from the first on, can be tiled together. */
    uint64_t independent; /* Those whose iterations can run at once, wherever they are moved in. */
    GArray *entries;      /* The best first. */
    GHashTable *seen;     /* The trees that have been priced. */
    double elsewhere;     /* The seconds of the rest of the tree. */
} Beam;

static unsigned position_of(const Beam *beam, const Layout *layout, unsigned loop)
{
    unsigned position = 0;
    while (position < beam->count && layout->order[position] != loop)
        position++;
    return position;
}

/* Whether all loops that may carry a dependence and were outside this one still are. */
static bool is_concurrent(const Beam *beam, const Layout *layout, unsigned loop)
{
    if (has_bit(beam->profile->facts.coincident, loop))
        return true;
    for (unsigned outer = 0; outer < loop; outer++)
        if (!has_bit(beam->profile->facts.coincident, outer) &&
            (layout->tiles[outer] ||
             position_of(beam, layout, outer) > position_of(beam, layout, loop)))
            return false;
    return has_bit(beam->independent, loop);
}

static bool keeps_dependences(const Beam *beam, const Layout *layout)
{
    for (unsigned first = 0; first < beam->count; first++)
        for (unsigned second = first + 1; second < beam->count; second++) {
            const bool are_swapped =
                position_of(beam, layout, first) > position_of(beam, layout, second);
            if (are_swapped && second >= beam->permutable && !has_bit(beam->independent, first) &&
                !has_bit(beam->profile->facts.coincident, second))
                return false;
        }
    return (layout->vector == NO_LOOP || is_concurrent(beam, layout, layout->vector)) &&
           (layout->threaded == NO_LOOP || is_concurrent(beam, layout, layout->threaded));
}

/* Tiles the loops that have sizes, which are neighbours. `heads` gets, for each loop, the name of
 * the outermost loop that runs through it. */
static bool make_tiles(Planner *planner, const Beam *beam, const Layout *layout, const char **heads)
{
    const Profile *profile = beam->profile;
    memcpy(heads, profile->names, sizeof profile->names);
    if (layout->hoisted != NO_LOOP)
        return (heads[layout->hoisted] = planner_strip(planner, profile, layout->hoisted,
                                                       layout->tiles[layout->hoisted]));
    long sizes[MOST_NEST];
    unsigned loops[MOST_NEST];
    unsigned count = 0;
    for (unsigned k = 0; k < beam->count; k++)
        if (layout->tiles[layout->order[k]]) {
            sizes[count] = layout->tiles[layout->order[k]];
            loops[count++] = layout->order[k];
        }
    if (count > 0 && !planner_tile(planner, profile, loops[0], sizes, count))
        return false;
    for (unsigned k = 0; k < count; k++)
        heads[loops[k]] = planner_made(planner, k);
    return true;
}

/* The outermost loop that comes back to the same elements again and again, or NO_LOOP. */
static unsigned reusing_loop(const Beam *beam, const Layout *layout, const AccessGroup *reference)
{
    if (!reference->is_known || reference->array->is_local || layout->vector == NO_LOOP ||
        group_step(reference, layout->vector) == STEP_NONE ||
        !beam->planner->trial->state->program->environment)
        return NO_LOOP;
    for (unsigned k = 0; k < beam->count; k++) {
        const unsigned loop = layout->order[k];
        /* The threads cannot share a buffer that they write. */
        const bool is_shared = layout->threaded != NO_LOOP &&
                               k <= position_of(beam, layout, layout->threaded) &&
                               !layout->tiles[layout->threaded];
        if (group_step(reference, loop) == STEP_NONE && !(is_shared && reference->writes))
            return loop;
    }
    return NO_LOOP;
}

static const AccessGroup *reference_at(const Beam *beam, guint position)
{
    return &g_array_index(beam->profile->references, AccessGroup, position);
}

static bool make_buffers(Planner *planner, const Beam *beam, const Layout *layout)
{
    for (guint k = 0; k < MIN(beam->profile->references->len, 64); k++) {
        const unsigned loop = reusing_loop(beam, layout, reference_at(beam, k));
        if (has_bit(layout->packed, k) &&
            (loop == NO_LOOP || !planner_pack(planner, beam->profile, reference_at(beam, k),
                                              beam->profile->names[loop])))
            return false;
    }
    return true;
}

/* Adds the layout's edits to the planner's trial. */
static bool make(Planner *planner, const Beam *beam, const Layout *layout)
{
    const Profile *profile = beam->profile;
    const size_t at = profile->at;
    const char *heads[MOST_NEST];
    if (!planner_reorder(planner, profile, layout->order, beam->count) ||
        !make_tiles(planner, beam, layout, heads))
        return false;
    if (layout->threaded != NO_LOOP &&
        !planner_concurrent(planner, planner_loop(planner, at, heads[layout->threaded]),
                            layout->collapses ? EDIT(collapse) : EDIT(parallel)))
        return false;
    if (layout->vector != NO_LOOP &&
        !planner_concurrent(
            planner, planner_loop(planner, at, profile->names[layout->vector]),
            EDIT(vectorize, arg_unless(layout->vector_bytes, planner->machine->vector_bytes))))
        return false;
    for (unsigned k = 0; k < beam->count; k++) {
        const unsigned loop = layout->order[k];
        if (layout->jams[loop] && !planner_do(planner, at, profile->names[loop],
                                              EDIT(jam, arg_number(layout->jams[loop]))))
            return false;
    }
    return make_buffers(planner, beam, layout);
}

static int by_seconds(gconstpointer first, gconstpointer second)
{
    const double left = ((const Entry *)first)->seconds;
    const double right = ((const Entry *)second)->seconds;
    return (left > right) - (left < right);
}

/* Prices a layout, and keeps it if it beats the one that it grew from. */
static void consider(Beam *beam, const Layout *layout, double to_beat)
{
    if (!keeps_dependences(beam, layout))
        return;
    g_auto(Trial) sketch = trial_copy(beam->planner->trial);
    Planner sketcher = *beam->planner;
    sketcher.trial = &sketch;
    sketch.is_sketch = true;
    if (!make(&sketcher, beam, layout) ||
        !g_hash_table_add(beam->seen, hash_key(sketch.state->meaning->hash)))
        return;
    const Price price = planner_price(&sketcher, beam->profile->at);
    /* Of layouts that are as fast, the one with the fewest edits wins. */
    const bool is_across =
        layout->vector != NO_LOOP && layout->vector != layout->order[beam->count - 1];
    const double edits =
        sketch.steps->len - beam->planner->trial->steps->len + (is_across ? ACROSS_EDITS : 0);
    const Entry entry = {
        *layout, fmax(price.all - beam->elsewhere, price.own.seconds / 2) * (1 + edits / 200),
        price.own};
    if (entry.seconds * STEP_GAIN < to_beat)
        g_array_append_val(beam->entries, entry);
}

static Layout with_innermost(const Beam *beam, Layout layout, unsigned loop, unsigned end)
{
    for (unsigned k = position_of(beam, &layout, loop); k + 1 < end; k++) {
        layout.order[k] = layout.order[k + 1];
        layout.order[k + 1] = loop;
    }
    return layout;
}

/* How far a loop moves the references through memory, on a scale of orders of magnitude. */
static double reach_of(const Profile *profile, unsigned loop)
{
    double reach = 0;
    FOR_ITEMS (const AccessGroup, reference, profile->references)
        for (unsigned k = 0; reference->is_known && k < reference->array->rank; k++)
            if (reference->steps[loop][k] != 0) {
                reach += (reference->array->rank - k) * (1.0 + reference->writes);
                break;
            }
    return reach;
}

static Layout by_reach(const Beam *beam, Layout layout)
{
    for (unsigned end = beam->count; end > 1; end--) {
        unsigned nearest = layout.order[end - 1];
        for (unsigned k = end - 1; k-- > 0;)
            if (reach_of(beam->profile, layout.order[k]) < reach_of(beam->profile, nearest))
                nearest = layout.order[k];
        layout = with_innermost(beam, layout, nearest, end);
    }
    return layout;
}

/* The operands that the lanes would have to gather again and again. */
static uint64_t gathered_references(const Beam *beam, const Layout *layout)
{
    uint64_t found = 0;
    for (guint k = 0; k < MIN(beam->profile->references->len, 64); k++) {
        const AccessGroup *reference = reference_at(beam, k);
        if (reusing_loop(beam, layout, reference) != NO_LOOP && !reference->writes &&
            group_step(reference, layout->vector) == STEP_FAR)
            found |= (uint64_t)1 << k;
    }
    return found;
}

static void consider_vectors(Beam *beam, Layout layout, unsigned loop)
{
    const Profile *profile = beam->profile;
    const double bytes = profile->lengths[loop] * profile->element_bytes;
    const long widest = beam->planner->machine->vector_bytes;
    layout.vector = loop;
    if (!profile->has_some_lanes || profile->lengths[loop] < FEWEST_LANES + 2)
        return;
    /* A short loop leaves less to the scalar remainder in narrow vectors, and so do gathers. */
    const bool tries_narrow =
        bytes < 6.0 * (double)widest || profile_any_step(profile, loop, STEP_FAR);
    for (long width = widest; width >= MAX(tries_narrow ? widest / 4 : widest, 16); width /= 2) {
        layout.vector_bytes = width;
        layout.packed = 0;
        if ((double)width > 4 * bytes)
            continue;
        consider(beam, &layout, INFINITY);
        layout.packed = gathered_references(beam, &layout);
        if (layout.packed)
            consider(beam, &layout, INFINITY);
    }
}

static void vary_order(Beam *beam, const Entry *entry)
{
    const Layout orders[] = {entry->layout, by_reach(beam, entry->layout)};
    for (size_t k = 0; k < G_N_ELEMENTS(orders); k++) {
        consider(beam, &orders[k], entry->seconds);
        for (unsigned loop = beam->count; loop-- > 0;) {
            if (loop + 1 < beam->count && planner_is_tired(beam->planner))
                break;
            const Layout moved = with_innermost(beam, orders[k], loop, beam->count);
            consider_vectors(beam, moved, loop);
            consider_vectors(beam, orders[k], loop);
            consider(beam, &moved, entry->seconds);
        }
    }
}

static void vary_copies(Beam *beam, const Entry *entry)
{
    static const long factors[] = {2, 4, 8};
    const Profile *profile = beam->profile;
    double copies = 1;
    if (!profile_suits_copies(profile))
        return;

    for (unsigned loop = 0; loop < beam->count; loop++)
        copies *= (double)MAX(entry->layout.jams[loop], 1);
    for (unsigned k = 0; k < beam->count; k++) {
        const unsigned loop = entry->layout.order[k];
        const bool is_innermost = k + 1 == profile->count;
        const bool is_free =
            is_concurrent(beam, &entry->layout, loop) || (beam->permutable == profile->count);
        /* In a triangle, each copy would test which of the statements it has to run. */
        const bool needs_tests = profile->strands > 1 && has_bit(profile->ragged, loop);
        if (entry->layout.jams[loop] || !is_free || is_innermost || needs_tests)
            continue;
        for (size_t f = 0; f < G_N_ELEMENTS(factors); f++) {
            Layout layout = entry->layout;
            layout.jams[loop] = factors[f];
            const double more = copies * (double)factors[f];
            if (more <= MOST_COPIES && more * profile->size <= MOST_BODY &&
                profile->lengths[loop] >= (double)factors[f])
                consider(beam, &layout, entry->seconds / COPY_GAIN);
        }
    }
}

static void vary_buffers(Beam *beam, const Entry *entry)
{
    for (guint k = 0; k < MIN(beam->profile->references->len, MOST_PACKED); k++) {
        Layout layout = entry->layout;
        layout.packed ^= (uint64_t)1 << k;
        if (reusing_loop(beam, &layout, reference_at(beam, k)) != NO_LOOP)
            consider(beam, &layout, entry->seconds / COPY_GAIN);
    }
}

static long tile_size(const Beam *beam, const Layout *layout, unsigned loop, double most)
{
    const long lanes =
        loop == layout->vector ? MAX(layout->vector_bytes / beam->profile->element_bytes, 1) : 1;
    const long unit = MAX(lanes * MAX(layout->jams[loop], 1), 4);
    return (long)even_share(beam->profile->extents[loop], most, unit, 1);
}

static void vary_tiles(Beam *beam, const Entry *entry)
{
    static const double sides[][2] = {{16, 64}, {32, 256}, {64, 64}, {16, 1024}};
    static const double strips[] = {64, 512, 4096};
    const double *parts = entry->cost.parts;
    const unsigned *order = entry->layout.order;
    if (beam->around.is_blocked || beam->count < 2 ||
        parts[LIMIT_L2] + parts[LIMIT_L3] + parts[LIMIT_MEMORY] < 0.1 * entry->cost.seconds)
        return;
    /* Tiles cut the runs that prefetchers follow, which costs more than the model sees. */
    const double to_beat =
        entry->seconds / (nest_limit(&entry->cost) == LIMIT_MEMORY ? STREAM_GAIN : 1);
    const unsigned wide = MIN(beam->count, beam->profile->wide);
    for (size_t k = 0; beam->permutable >= beam->count && wide > 1 && k < G_N_ELEMENTS(sides);
         k++) {
        Layout layout = entry->layout;
        for (unsigned position = 0; position < wide; position++)
            layout.tiles[order[position]] =
                tile_size(beam, &layout, order[position], sides[k][position + 1 == wide]);
        consider(beam, &layout, to_beat);
    }
    for (unsigned position = 1; position < beam->count; position++)
        for (size_t k = 0; k < G_N_ELEMENTS(strips); k++) {
            Layout layout = entry->layout;
            const unsigned loop = layout.hoisted = order[position];
            layout.tiles[loop] = tile_size(beam, &layout, loop, strips[k]);
            if (has_bit(beam->profile->facts.coincident, loop) &&
                beam->profile->extents[loop] > 2 * strips[k])
                consider(beam, &layout, to_beat);
        }
}

static bool has_tiles(const Beam *beam, const Layout *layout)
{
    for (unsigned loop = 0; loop < beam->count; loop++)
        if (layout->tiles[loop])
            return true;
    return false;
}

static bool wants_threads_back(const Beam *beam)
{
    return beam->around.had_threads && !beam->around.is_threaded;
}

/* Whether a loop is too short for the threads, and the next one can make up for that. */
static bool may_collapse(const Beam *beam, const Layout *layout, unsigned position)
{
    const unsigned loop = layout->order[position];
    if (position + 1 >= beam->count || has_tiles(beam, layout) || beam->profile->ragged ||
        beam->profile->extents[loop] >= 4.0 * beam->planner->machine->threads)
        return false;
    const unsigned next = layout->order[position + 1];
    return loop != layout->vector && next != layout->vector && !layout->jams[loop] &&
           !layout->jams[next] && is_concurrent(beam, layout, next);
}

/* A vector loop gets no threads itself, but its tile loop can. */
static void vary_threads(Beam *beam, const Entry *entry)
{
    const Profile *profile = beam->profile;
    const unsigned threads = beam->planner->machine->threads;
    for (unsigned k = 0, tried = 0; k < beam->count && tried < 3; k++) {
        Layout layout = entry->layout;
        const unsigned loop = layout.threaded = layout.order[k];
        if (!is_concurrent(beam, &layout, loop) || profile->extents[loop] < 2)
            continue;
        tried++;
        const bool has_own_steps = loop != layout.vector || layout.jams[loop] || layout.tiles[loop];
        const double to_beat = wants_threads_back(beam) ? INFINITY : entry->seconds;
        if (has_own_steps)
            consider(beam, &layout, to_beat);
        if (may_collapse(beam, &layout, k)) {
            Layout joined = layout;
            joined.collapses = true;
            consider(beam, &joined, to_beat);
        }
        if (has_tiles(beam, &layout) || (k == 0 && has_own_steps) ||
            (k > 0 && !has_bit(profile->facts.coincident, loop)))
            continue;
        const long unit = tile_size(beam, &layout, loop, 1);
        layout.hoisted = loop;
        layout.tiles[loop] = (long)even_share(profile->extents[loop], profile->extents[loop],
                                              MAX(unit, 16), threads);
        consider(beam, &layout, to_beat);
    }
}

static void run_stage(Beam *beam, void (*vary)(Beam *, const Entry *), guint width)
{
    for (guint k = 0, count = MIN(beam->entries->len, width); k < count; k++) {
        const Entry entry = g_array_index(beam->entries, Entry, k);
        if (k == 0 || !planner_is_tired(beam->planner))
            vary(beam, &entry);
    }
    g_array_sort(beam->entries, by_seconds);
}

/* Loops that only sums tie together count as independent if the verdict excuses those. */
static uint64_t independent_loops(Planner *planner, const Profile *profile)
{
    uint64_t independent = profile->facts.parallel;
    for (unsigned loop = 0; profile->has_sums && loop < profile->shared; loop++) {
        g_auto(Trial) trial = trial_copy(planner->trial);
        Planner prober = *planner;
        prober.trial = &trial;
        if (!has_bit(independent, loop) &&
            planner_concurrent(&prober, planner_loop(planner, profile->at, profile->names[loop]),
                               EDIT(vectorize)))
            independent |= (uint64_t)1 << loop;
    }
    return independent;
}

/* Lets `tune` vary the numbers of a layout. */
static Layout with_knobs(const Beam *beam, Layout layout)
{
    for (unsigned loop = 0; loop < beam->count; loop++) {
        g_autofree char *tile = g_strconcat("tile of ", beam->profile->names[loop], NULL);
        g_autofree char *copies = g_strconcat("copies of ", beam->profile->names[loop], NULL);
        const long unit = tile_size(beam, &layout, loop, 1);
        if (layout.tiles[loop])
            layout.tiles[loop] =
                planner_size(beam->planner, beam->profile, tile, (double)layout.tiles[loop],
                             layout.tiles[loop] % unit ? 1 : unit);
        if (layout.jams[loop])
            layout.jams[loop] =
                planner_size(beam->planner, beam->profile, copies, (double)layout.jams[loop], 1);
    }
    return layout;
}

static bool confirm_best(Beam *beam)
{
    Planner *planner = beam->planner;
    g_auto(Trial) before = trial_copy(planner->trial);
    const guint knobs = planner->knobs->len;
    guint tried = 0;
    FOR_ITEMS (const Entry, entry, beam->entries) {
        if (wants_threads_back(beam) && entry->layout.threaded == NO_LOOP)
            continue;
        const Layout layout = with_knobs(beam, entry->layout);
        if (make(planner, beam, &layout)) {
            if (layout.vector != NO_LOOP)
                pack_lanes(planner, beam->profile->at, beam->profile->names[layout.vector]);
            return true;
        }
        trial_adopt(planner->trial, &before);
        g_array_set_size(planner->knobs, knobs);
        if (++tried == MOST_CONFIRMED)
            break;
    }
    return false;
}

bool search_layouts(Planner *planner, const Profile *profile, Around around)
{
    g_autoptr(GArray) entries = array_of(sizeof(Entry), NULL);
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    const Price price = planner_price(planner, profile->at);
    Beam beam = {.planner = planner,
                 .profile = profile,
                 .around = around,
                 .count = MIN(profile->shared, profile->count),
                 .independent = independent_loops(planner, profile),
                 .entries = entries,
                 .seen = seen,
                 .elsewhere = price.all - price.own.seconds};
    while (beam.permutable < beam.count && has_bit(profile->facts.forward, beam.permutable))
        beam.permutable++;
    Layout start = {.hoisted = NO_LOOP, .vector = NO_LOOP, .threaded = NO_LOOP};
    for (unsigned k = 0; k < beam.count; k++)
        start.order[k] = k;
    consider(&beam, &start, INFINITY);
    run_stage(&beam, vary_order, 1);
    run_stage(&beam, vary_copies, BEAM_WIDTH);
    run_stage(&beam, vary_copies, 1);
    run_stage(&beam, vary_tiles, BEAM_WIDTH - 1);
    run_stage(&beam, vary_buffers, 1);
    if (planner_wants_threads(planner, profile, around))
        run_stage(&beam, vary_threads, BEAM_WIDTH + 1);
    return confirm_best(&beam);
}
