/* The cycles that a core spends on the body of an innermost loop. The body is written out as the
 * code will be, with its copies and vectors, and then run on addresses for a few iterations. That
 * shows what is loaded once for several copies, what stays in registers, and what has to wait. */
#include "search/cost/version.h"

#include <math.h>

/* What compilers write out in full, and the most copies that are followed one by one. */
enum { LONGEST_UNROLLED = 16, LARGEST_UNROLLED = 320, MOST_COPIES = 96 };

/* A core of the last years: operations in a cycle, operations under way, and cycles. */
static const double LOADS = 2, STORES = 1, ISSUE = 5.5, SCALAR_INTEGERS = 4, VECTOR_OPERATIONS = 3;
static const double WINDOW = 120;
static const double DIVISION = 4.5, MULTIPLY_ADD = 4, FORWARDING = 7, FAILED_FORWARDING = 14,
                    BRANCH = 2.5;
/* Compilers keep narrow numbers narrow, and load a few interleaved rows with shuffles. Explicit
 * vectors spend these operations to widen each load, or to narrow a store. */
static const double WIDENING = 5, LONGEST_INTERLEAVED = 4;
/* What vectors lose where the compiler has to find them, and tests for overlap first. */
static const double FOUND_VECTORS = 1.15, FOUND_IN_TILES = 1.5, FOUND_START = 3;

static unsigned body_depth(const Stream *stream)
{
    unsigned depth = stream->depth;
    for (double size = stream->work->size; depth > 0; depth--) {
        const Level *level = stream->levels[depth - 1];
        const Loop *loop = stream->loops[depth - 1];
        if (!loop->parallel && (loop->copies || level->trips <= 1))
            continue;
        size *= level->most;
        const bool is_short = level->most > 0 && level->most <= LONGEST_UNROLLED &&
                              size <= LARGEST_UNROLLED && !level->needs_sizes;
        if (loop->parallel || (loop->vector_bytes && stream->lanes < level->most) ||
            !(is_short || loop->type == isl_ast_loop_unroll))
            break;
    }
    return depth;
}

static void body_clear(gpointer data)
{
    g_array_unref(((Body *)data)->streams);
}

GArray *bodies_of(const Survey *survey)
{
    GArray *bodies = array_of(sizeof(Body), body_clear);
    g_autoptr(GHashTable) positions = pointer_table(NULL);
    for (guint k = 0; k < survey->streams->len; k++) {
        const Stream *stream = survey_stream(survey, k);
        const unsigned depth = body_depth(stream);
        gpointer key = hash_key(depth ? stream->ids[depth - 1] : hash_mix(0, k));
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, key));
        if (!position) {
            g_array_append_val(bodies, ((Body){array_of(sizeof(guint), NULL), depth}));
            g_hash_table_insert(positions, key, GUINT_TO_POINTER(position = bodies->len));
        }
        g_array_append_val(g_array_index(bodies, Body, position - 1).streams, k);
    }
    return bodies;
}

static double lanes_along(const Version *version, unsigned level)
{
    return level == version->vector ? version->lanes : 1;
}

/* How many times the body has the statement along a loop that is written out. */
static unsigned copies_along(const Version *version, const Stream *stream, unsigned level)
{
    const unsigned copies = stream->loops[level]->copies;
    if (copies && !version->jams)
        return 1;
    const double trips = copies ? copies : round(stream->levels[level]->trips);
    return (unsigned)fmax(trips / lanes_along(version, level), 1);
}

static double iterations_of(const Version *version, const Stream *stream)
{
    double iterations = stream->instances / version->lanes;
    for (unsigned level = version->body->depth; level < stream->depth; level++)
        iterations /= copies_along(version, stream, level);
    return iterations;
}

/* The offsets of the copies of an access from the first. Gives their number. */
static unsigned copy_offsets(const Version *version, const Stream *stream, const Footing *footing,
                             double offsets[MOST_COPIES])
{
    unsigned count = 1;
    offsets[0] = 0;
    for (unsigned level = stream->depth; level-- > version->body->depth;) {
        const unsigned copies = MIN(copies_along(version, stream, level), MOST_COPIES / count);
        const double stride = footing->strides[level] * lanes_along(version, level);
        for (unsigned k = count; k < count * copies; k++)
            offsets[k] = offsets[k - count] + stride;
        count *= copies;
    }
    return count;
}

static double all_copies(const Version *version, const Stream *stream)
{
    double count = 1;
    for (unsigned level = version->body->depth; level < stream->depth; level++)
        count *= copies_along(version, stream, level);
    return count;
}

static double inner_stride(const Version *version, const Footing *footing)
{
    const unsigned depth = version->body->depth;
    return depth ? footing->strides[depth - 1] * lanes_along(version, depth - 1) : 0;
}

bool is_variable(const Version *version, const Footing *footing)
{
    return footing->array->rank == 0 ||
           (footing->array->is_local && footing->home >= version->body->depth &&
            !footing->is_scattered);
}

/* The elements from one lane to the next. In a buffer inside a vector loop they are neighbours. */
static double lane_step(const Version *version, const Footing *footing)
{
    if (version->lanes == 1)
        return 0;
    if (footing->home > version->vector)
        return 1;
    return footing->strides[version->vector] / footing->element_bytes;
}

static bool stays(const Version *version, const Stream *stream, const Footing *footing)
{
    const bool is_partial =
        !version->jams && stream->depth > 0 && stream->loops[stream->depth - 1]->copies;
    /* Only neighbouring elements are kept in a vector. */
    const double step = lane_step(version, footing);
    return inner_stride(version, footing) == 0 && !footing->is_scattered && !is_partial &&
           (!footing->writes || step == 0 || step == 1);
}

/* Accesses that move differently are taken never to meet. */
static gpointer element_key(const Version *version, const Footing *footing, double address)
{
    uint64_t key = hash_mix(footing->storage, (uint64_t)(int64_t)address);
    for (unsigned level = 0; level < version->body->depth; level++)
        key = hash_mix(key, (uint64_t)(int64_t)footing->strides[level]);
    return hash_key(footing->is_scattered && !footing->writes ? hash_mix(key, (uintptr_t)footing)
                                                              : key);
}

/* The share of the iterations in which something that stays is loaded or stored. */
static double reload_share(const Version *version, const Stream *stream, const Footing *footing)
{
    unsigned level = version->body->depth;
    while (level > 0 && footing->strides[level - 1] == 0)
        level--;
    return stream->runs[level] / stream->runs[version->body->depth];
}

static void add_transfers(const Version *version, const Footing *footing, double count,
                          bool is_store, Iteration *iteration)
{
    const double lanes = version->lanes;
    const double step = lane_step(version, footing);
    double *transfers = is_store ? &iteration->stores : &iteration->loads;
    const double vector_bytes = lanes * footing->element_bytes;
    if (version->lanes == 1 || (step == 0 && !footing->is_scattered)) {
        *transfers += count * fmax(footing->bytes / fmax(footing->element_bytes, 16), 1);
    } else if ((step == 1 || (step == -1 && version->is_found)) && !footing->is_scattered &&
               (version->is_found || !footing->is_inexact)) {
        /* A vector that lies across two lines takes two turns. */
        *transfers += count * (1 + (footing->is_aligned ? 0 : vector_bytes / LINE_BYTES));
        iteration->work[WORK_INTEGER] += footing->has_fixed_shape ? 0 : count / 4;
        iteration->shuffles += step < 0 ? count : 0;
        if (!version->is_found && footing->element_bytes < sizeof(int))
            iteration->shuffles += count * WIDENING;
    } else if (version->is_found && step > 0 && step <= LONGEST_INTERLEAVED &&
               !footing->is_scattered) {
        *transfers += 2 * count;
        iteration->shuffles += 3 * count;

    } else {
        *transfers += count * lanes;
        iteration->shuffles +=
            count * lanes * (footing->is_scattered ? 2 : 1) * (version->model->is_wary ? 1.4 : 1);
        iteration->gathers |= footing->is_scattered || fabs(step) > LONGEST_INTERLEAVED;
    }
}

static void count_transfers(const Version *version, const Stream *stream, double weight,
                            GHashTable *known, GHashTable *stored, Iteration *iteration)
{
    for (guint k = 0; k < stream->count; k++) {
        const Footing *footing = stream_footing(version->survey, stream, k);
        double offsets[MOST_COPIES];
        const unsigned count = copy_offsets(version, stream, footing, offsets);
        const bool is_held = stays(version, stream, footing);
        double loads = 0;
        double stores = 0;
        for (unsigned copy = 0; copy < count; copy++) {
            gpointer key = element_key(version, footing, footing->base + offsets[copy]);
            const bool is_new = g_hash_table_add(known, key);
            loads += is_new && footing->reads;
            stores += footing->writes && g_hash_table_add(stored, key);
            iteration->held += is_new && is_held && footing->writes;
        }
        if (is_variable(version, footing))
            continue;
        const double share = weight * all_copies(version, stream) / count *
                             (is_held ? reload_share(version, stream, footing) : 1);
        add_transfers(version, footing, share * loads, false, iteration);
        add_transfers(version, footing, share * stores, true, iteration);
    }
}

static bool level_moves(const Stream *stream, unsigned level, uint32_t iterators)
{
    for (unsigned k = 0; k < MOST_ITERATORS; k++)
        if (iterators >> k & 1 && stream->levels[level]->step[k] != 0)
            return true;
    return iterators == UINT32_MAX;
}

/* An operation is done once for all the copies and iterations that do not change its operands. */
static void count_work(const Version *version, const Stream *stream, double weight,
                       Iteration *iteration)
{
    const unsigned depth = version->body->depth;
    /* What has no vector form runs lane by lane, on values that are taken out of vectors. */
    const double turns = stream->work->has_lanes ? 1 : version->lanes;
    iteration->shuffles +=
        turns > 1 ? weight * turns * stream->count * all_copies(version, stream) : 0;
    FOR_ITEMS (const Operations, operations, stream->work->operations) {
        uint32_t iterators = operations->iterators;
        for (guint k = 0; k < stream->count; k++) {
            const Footing *footing = stream_footing(version->survey, stream, k);

            if (operations->accesses >> MIN(footing->access, 63) & 1)
                iterators |= footing->writes ? UINT32_MAX : footing->iterators;
        }
        double count = weight;
        for (unsigned level = depth; level < stream->depth; level++)
            count *=
                level_moves(stream, level, iterators) ? copies_along(version, stream, level) : 1;
        if (depth > 0 && !level_moves(stream, depth - 1, iterators))
            count /= stream->levels[depth - 1]->trips;
        for (WorkKind kind = 0; kind < WORK_KINDS; kind++)
            iteration->work[kind] +=
                count * operations->counts[kind] * (kind == WORK_SCALAR ? 1 : turns);
    }
}

/* Compilers find the sums, minima and maxima of integers by themselves. */
static bool is_free_to_compilers(const Version *version, const Footing *footing)
{
    return type_is_integer(footing->array->element) && inner_stride(version, footing) == 0 &&
           !footing->is_scattered && (!footing->is_scalar || footing->is_free_sum);
}

/* Runs one iteration of a stream on the times at which elements are ready, in quarters of a cycle.
 * Gives the time of its last result. */
static double run_stream(const Version *version, const Stream *stream, unsigned turn,
                         GHashTable *ready, bool counts_free_sums)
{
    g_autofree double(*offsets)[MOST_COPIES] = g_malloc((stream->count + 1) * sizeof *offsets);
    unsigned count = 0;
    for (guint k = 0; k < stream->count; k++)
        count =
            copy_offsets(version, stream, stream_footing(version->survey, stream, k), offsets[k]);
    double last = 0;
    for (unsigned copy = 0; copy < count; copy++) {
        double time = 0;
        for (int writing = 0; writing < 2; writing++)
            for (guint k = 0; k < stream->count; k++) {
                const Footing *footing = stream_footing(version->survey, stream, k);
                if (!(writing ? footing->writes : footing->reads) ||
                    (!counts_free_sums && is_free_to_compilers(version, footing)))
                    continue;
                gpointer key = element_key(version, footing,
                                           footing->base + offsets[k][copy] +
                                               turn * inner_stride(version, footing));
                const bool is_quick = is_variable(version, footing) ||
                                      stays(version, stream, footing) || version->lanes == 1;
                if (writing)
                    g_hash_table_insert(
                        ready, key,
                        GSIZE_TO_POINTER((gsize)(4 * (time + (is_quick ? 0 : FORWARDING)))));
                else
                    time =
                        fmax(time, (double)GPOINTER_TO_SIZE(g_hash_table_lookup(ready, key)) / 4 +
                                       stream->work->latencies[footing->access]);
            }
        last = fmax(last, time);
    }
    return last;
}

void find_chain(const Version *version, Iteration *iteration, bool counts_free_sums)
{
    enum { TURNS = 4 };
    g_autoptr(GHashTable) ready = pointer_table(NULL);
    const double most = iterations_of(version, version->leader);
    double ends[TURNS] = {0};
    for (unsigned turn = 0; turn < TURNS; turn++)
        FOR_ITEMS (const guint, position, version->body->streams) {
            const Stream *stream = survey_stream(version->survey, *position);
            if (iterations_of(version, stream) > most / 4)
                ends[turn] =
                    fmax(ends[turn], run_stream(version, stream, turn, ready, counts_free_sums));
        }
    iteration->span = ends[0];
    iteration->chain = version->body->depth ? (ends[TURNS - 1] - ends[TURNS - 3]) / 2 : 0;
    /* Compilers keep scalar sums apart from products where that is quicker, but not vectors. */
    if (iteration->chain > 0 && version->lanes > 1 && iteration->work[WORK_FLOAT] > 0)
        iteration->chain = fmax(iteration->chain, MULTIPLY_ADD);
}

/* Whether each run of the innermost loop writes other elements, so that runs can overlap. */
static bool runs_are_apart(const Version *version)
{
    const Stream *leader = version->leader;
    unsigned outer = version->body->depth - MIN(version->body->depth, 1);
    while (outer > 0 && leader->levels[outer - 1]->trips <= 1)
        outer--;
    for (guint k = 0; outer > 0 && k < leader->count; k++) {
        const Footing *footing = stream_footing(version->survey, leader, k);
        if (footing->writes && footing->array->rank > 0 && footing->strides[outer - 1] == 0)
            return false;
    }
    return outer > 0;
}

unsigned count_pairs(const Version *version,
                     bool (*test)(const Version *, const Footing *store, const Footing *other))
{
    unsigned count = 0;
    FOR_ITEMS (const guint, first, version->body->streams)
        for (guint k = 0; k < survey_stream(version->survey, *first)->count; k++) {
            const Footing *store =
                stream_footing(version->survey, survey_stream(version->survey, *first), k);
            if (!store->writes || is_variable(version, store))
                continue;
            FOR_ITEMS (const guint, second, version->body->streams) {
                const Stream *stream = survey_stream(version->survey, *second);
                for (guint other = 0; other < stream->count; other++)
                    count += test(version, store, stream_footing(version->survey, stream, other));
            }
        }
    return count;
}

bool move_alike(const Version *version, const Footing *first, const Footing *second)
{
    return element_key(version, first, 0) == element_key(version, second, 0);
}

static bool straddles(const Version *version, const Footing *store, const Footing *load)
{
    const double step = inner_stride(version, store);
    const double behind = step != 0 ? (store->base - load->base) / step : 0;
    return load->reads && load->storage == store->storage && behind != floor(behind) &&
           behind < 2 && behind > (load > store ? -1 : 0) &&
           fabs(step) == version->lanes * store->element_bytes && move_alike(version, store, load);
}

/* A vector that is loaded from parts of recent stores has to wait until those reach the cache. */
static bool reads_across_store(const Version *version)
{
    return count_pairs(version, straddles) > 0;
}

Iteration iteration_of(const Version *version)
{
    Iteration iteration = {.chains_restart = runs_are_apart(version)};
    g_autoptr(GHashTable) known = pointer_table(NULL);
    g_autoptr(GHashTable) stored = pointer_table(NULL);
    const double most = iterations_of(version, version->leader);
    FOR_ITEMS (const guint, position, version->body->streams) {
        const Stream *stream = survey_stream(version->survey, *position);
        const double weight = iterations_of(version, stream) / most;
        count_transfers(version, stream, weight, known, stored, &iteration);
        count_work(version, stream, weight, &iteration);
        if (version->body->depth > 0 &&
            streams_differ_in(version->leader, stream, version->body->depth - 1))
            iteration.work[WORK_INTEGER] += 2;
    }
    const double spilled = fmax(iteration.held + 3 - version->model->machine.vector_registers, 0);
    iteration.loads += 2 * spilled;
    iteration.stores += 2 * spilled;
    find_chain(version, &iteration, true);
    if (version->lanes > 1 && reads_across_store(version))
        iteration.chain = fmax(iteration.chain, FAILED_FORWARDING);
    return iteration;
}

static double widest_vector(const Version *version)
{
    return (double)version->lanes * MAX(version->leader->work->widest, 4);
}

/* Adds a share of the body's instances as run by this version. Its units are busy at the same time,
 * so the busiest sets the pace, and the others add a little. */
static void add_version(CoreCost *cost, const Version *version, double share)
{
    if (share < 1e-4)
        return;
    const Iteration one = iteration_of(version);
    const double *work = one.work;
    const bool is_vector = version->lanes > 1;
    const double floats = fmin(version->model->rates->vector_bytes / widest_vector(version), 2);
    const double loop = version->jams || version->body->depth == version->leader->depth ? 1.5 : 8;
    const double operations = work[WORK_FLOAT] + work[WORK_INTEGER] + work[WORK_DIVISION] +
                              2 * work[WORK_BRANCH] + one.shuffles;
    const double all = operations + 0.7 * one.loads + one.stores + loop + 2 * work[WORK_SCALAR];
    const double trips =
        version->body->depth
            ? iterations_of(version, version->leader) *
                  (version->vector + 1 == version->body->depth ? 1 : version->lanes) /
                  version->leader->runs[version->body->depth - 1]
            : 1;
    const double runs_at_once = one.chains_restart ? fmax(WINDOW / (all * fmax(trips, 1)), 1) : 1;
    double busy[LIMITS] = {0};
    busy[LIMIT_ARITHMETIC] =
        fmax(fmax(work[WORK_FLOAT] / floats, all / ISSUE),
             fmax(operations / (is_vector ? VECTOR_OPERATIONS : SCALAR_INTEGERS),
                  work[WORK_DIVISION] * DIVISION * (is_vector ? 2 / floats * 1.2 : 1))) +
        work[WORK_SCALAR] * version->lanes;
    busy[LIMIT_L1] = fmax(fmax(one.loads / LOADS, one.stores / STORES), one.shuffles / 2);
    busy[LIMIT_LATENCY] = fmax(one.chain / runs_at_once, one.span / fmax(WINDOW / all, 1) / 2);
    Limit busiest = LIMIT_ARITHMETIC;
    double sum = 0;
    for (Limit limit = 0; limit < LIMITS; limit++) {
        busiest = busy[limit] > busy[busiest] ? limit : busiest;
        sum += pow(busy[limit], 3);
    }
    const double iterations = share * iterations_of(version, version->leader);
    cost->cycles[busiest] += iterations * cbrt(sum);
    cost->cycles[LIMIT_LOOPS] += is_vector ? 0 : iterations * work[WORK_BRANCH] * BRANCH;
}

/* The share of the instances that are in full blocks of copies. */
static double jammed_share(const Version *version)
{
    const Stream *leader = version->leader;
    double share = 1;
    for (unsigned level = version->body->depth; level < leader->depth; level++)
        if (leader->loops[level]->copies)
            share *= level_full_share(leader->levels[level], leader->loops[level]->copies);
    return share;
}

static CoreCost mixed_cost(const Version *full)
{
    CoreCost cost = {.lanes = full->lanes};
    const double jammed = jammed_share(full);
    const bool is_vector = full->lanes > 1;
    const double in_vectors =
        is_vector ? level_full_share(full->leader->levels[full->vector], full->lanes) : 0;
    const bool jams_vectors = is_vector && full->leader->loops[full->vector]->copies;
    const double both = jams_vectors ? jammed : jammed * in_vectors;
    Version version = *full;
    add_version(&cost, &version, both);
    version.jams = false;
    add_version(&cost, &version, in_vectors - both);
    version.lanes = 1;
    add_version(&cost, &version, 1 - in_vectors - (jammed - both));
    version.jams = true;
    add_version(&cost, &version, jammed - both);
    return cost;
}

static double all_cycles(const CoreCost *cost)
{
    double cycles = 0;
    for (Limit limit = 0; limit < LIMITS; limit++)
        cycles += cost->cycles[limit];
    return cycles;
}

static bool is_tiled(const Stream *stream)
{
    for (unsigned k = 0; k < stream->depth; k++)
        if (stream->levels[k]->is_tile)
            return true;
    return false;
}

CoreCost core_cost(const CostModel *model, const Program *program, const Survey *survey,
                   const Body *body)
{
    Version version = {.model = model, .survey = survey, .body = body, .jams = true, .lanes = 1};
    FOR_ITEMS (const guint, position, body->streams) {
        const Stream *stream = survey_stream(survey, *position);
        if (!version.leader ||
            iterations_of(&version, stream) > iterations_of(&version, version.leader))
            version.leader = stream;
    }
    if (version.leader->lanes > 1) {
        version.lanes = version.leader->lanes;
        version.vector = version.leader->vector;
        return mixed_cost(&version);
    }
    const CoreCost scalar = mixed_cost(&version);
    version.vector = body->depth - 1;
    if ((version.lanes = found_lanes(program, &version)) == 1) {
        version.vector = body->depth - 2;
        if ((version.lanes = found_outer_lanes(program, &version)) == 1)
            return scalar;
    }
    version.is_found = true;
    CoreCost found = mixed_cost(&version);
    for (Limit limit = 0; limit < LIMITS; limit++)
        found.cycles[limit] *=
            model->is_wary && is_tiled(version.leader) ? FOUND_IN_TILES : FOUND_VECTORS;
    found.cycles[LIMIT_LOOPS] += FOUND_START * version.leader->runs[version.vector];
    return all_cycles(&found) < all_cycles(&scalar) ? found : scalar;
}
