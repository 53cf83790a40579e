/* Puts the parts of the model together: the core and the memory work at the same time, threads
 * share both, and loops, buffers and barriers add to them. */
#include "search/cost/parts.h"

#include "tree/analysis/expansion.h"

#include <math.h>

/* Cycles. A miss that no prefetcher foresees waits, though several do so at once. */
static const double WAITS[CACHES] = {0.45, 1.8, 12, 0.2, 3};
/* Stores leave the core in order, so fewer of their misses overlap. */
static const double STORE_WAITS = 1.8;
static const double LOOP_START = 1, LOOP_BOUND = 0.5, MISPREDICTION = 14;
static const double ALLOCATION = 120, PAGE_FAULT = 2500, SORTED_ROW = 150, SHARED_LINE = 120;
/* Seconds: to wake the threads and wait for them, more for each, and to deal one iteration. */
static const double FORK = 1.5e-6, FORK_EACH = 0.25e-6, DEAL = 5e-8, FIRST_FORK = 2e-5;
/* Threads also get in each other's way. */
static const double TEAM_LOSS = 0.04;
/* A processor foresees the end of a loop that is short and always the same. */
enum { LONGEST_FORESEEN = 64, LARGEST_RECYCLED = 32 << 20 };

const char *limit_name(Limit limit)
{
    static const char *const names[LIMITS] = {"arithmetic", "latency", "l1",    "l2",
                                              "l3",         "memory",  "loops", "threads"};
    return names[limit];
}

const char *limit_phrase(Limit limit)
{
    static const char *const phrases[LIMITS] = {
        "arithmetic",      "latency", "loads and stores",   "the second cache",
        "the third cache", "memory",  "loops and branches", "waiting for threads"};
    return phrases[limit];
}

Limit nest_limit(const NestCost *nest)
{
    Limit most = 0;
    for (Limit limit = 0; limit < LIMITS; limit++)
        most = nest->parts[limit] > nest->parts[most] ? limit : most;
    return most;
}

CostModel *cost_model_new(const Machine *machine, const GArray *sizes)
{
    CostModel *model = g_new(CostModel, 1);
    *model = (CostModel){.machine = *machine,
                         .rates = machine_rates(),
                         .surveyor = surveyor_new(sizes),
                         .bodies = pointer_table(g_free)};
    return model;
}

void cost_model_free(CostModel *model)
{
    surveyor_clear(&model->surveyor);
    g_hash_table_unref(model->bodies);
    g_free(model);
}

double peak_flops(const Machine *machine, unsigned value_bytes)
{
    const Rates *rates = machine_rates();
    const double bytes = fmin(rates->vector_bytes, 2 * machine->vector_bytes);
    return 2 * bytes / MAX(value_bytes, 4) / rates->cycle * machine->threads;
}

static double bandwidth_of(const Rates *rates, DataSource source, double threads)
{
    const double apart = rates->bandwidth[source] * threads;
    if (source != FROM_MEMORY)
        return source == FROM_L3 ? rates->bandwidth[source] * pow(threads, 0.85) : apart;
    /* Machines with more cores have more channels, though not in proportion. */
    return fmin(apart, rates->shared_bandwidth * sqrt(fmax(threads / rates->cores, 1)));
}

double peak_bandwidth(const Machine *machine, DataSource source)
{
    return bandwidth_of(machine_rates(), source, machine->threads);
}

/* How many threads work at once on a stream, on average. */
static double team_of(const CostModel *model, const Stream *stream)
{
    const double threads = model->machine.threads;
    if (stream->threaded == stream->depth || threads == 1)
        return 1;
    const Level *level = stream->levels[stream->threaded];
    double collapsed = level->trips;
    for (unsigned k = stream->threaded + 1; k < stream->depth && stream->loops[k]->collapses; k++)
        collapsed *= stream->levels[k]->trips;
    if (collapsed > level->trips)
        return collapsed / ceil(collapsed / threads) * (1 - TEAM_LOSS);
    double work = 0;
    for (unsigned k = 0; k < level->bin_count; k++)
        work += level->bins[k].share * level->bins[k].trips;
    double rounds = level_rounds(level, threads);
    /* The last iteration of a tile loop is partial, and iterations in a triangle differ. */
    for (unsigned k = stream->threaded + 1; k < stream->depth; k++) {
        const Level *inner = stream->levels[k];
        if (!(inner->bounded_by >> stream->threaded & 1) || inner->trips <= 1)
            continue;
        if (level->is_tile && inner->most > 0 && inner->bin_count <= 2) {
            work *= fmin(inner->trips / inner->most, 1);
            break;
        }
        rounds = fmax(rounds, work / threads + 0.5);
    }
    return fmax(work / rounds * (1 - TEAM_LOSS), 1 - TEAM_LOSS);
}

typedef struct {
    CostModel *model;
    const Program *program;
    const Survey *survey;
    const Traffic *traffic;
    GHashTable *started; /* The loops that some body has paid for. */
} Pricing;

static const Stream *busiest_of(const Survey *survey, const Body *body)
{
    const Stream *busiest = NULL;
    FOR_ITEMS (const guint, position, body->streams) {
        const Stream *stream = survey_stream(survey, *position);
        if (!busiest ||
            stream->instances * stream->work->size > busiest->instances * busiest->work->size)
            busiest = stream;
    }
    return busiest;
}

static uint64_t body_hash(const Survey *survey, const Body *body)
{
    uint64_t hash = body->depth;
    FOR_ITEMS (const guint, position, body->streams) {
        const Stream *stream = survey_stream(survey, *position);
        hash = hash_mix(hash_mix(hash, (uintptr_t)stream->work),
                        2 * stream->lanes + stream->has_open_strides);
        for (unsigned k = 0; k < stream->depth; k++) {
            const Loop *loop = stream->loops[k];
            hash = hash_mix(hash_mix(hash, (uintptr_t)stream->levels[k]),
                            (uint64_t)loop->copies << 32 | loop->vector_bytes << 8 |
                                (unsigned)loop->type);
        }
        for (guint k = 0; k < stream->count; k++)
            hash = hash_mix(hash_mix(hash, stream_footing(survey, stream, k)->storage),
                            2 * stream_footing(survey, stream, k)->home +
                                stream_footing(survey, stream, k)->is_free_sum);
    }
    return hash;
}

static CoreCost known_core_cost(const Pricing *pricing, const Body *body)
{
    gpointer key = hash_key(body_hash(pricing->survey, body));
    CoreCost *cost = g_hash_table_lookup(pricing->model->bodies, key);
    if (!cost) {
        cost = g_new(CoreCost, 1);
        *cost = core_cost(pricing->model, pricing->program, pricing->survey, body);
        g_hash_table_insert(pricing->model->bodies, key, cost);
    }
    return *cost;
}

/* Threads that write short neighbouring runs take lines from each other. */
static double shared_lines(const Stream *stream, const Footing *footing, double team)
{
    const unsigned threaded = stream->threaded;
    if (team <= 1 || !footing->writes || footing->home > threaded || footing->array->rank == 0)
        return 0;
    const double stride = fabs(footing->strides[threaded]);
    const double share = stream_is_dealt(stream) ? 1 : stream->levels[threaded]->trips / team;
    return stride > 0 && stride * share < LINE_BYTES ? stream->instances / 8 : 0;
}

static bool is_written(const Survey *survey, const Stream *stream, const Footing *footing)
{
    for (guint k = 0; k < stream->count; k++)
        if (stream_footing(survey, stream, k)->writes &&
            stream_footing(survey, stream, k)->storage == footing->storage)
            return true;
    return false;
}

/* The seconds that a body's misses take at each level, less what the level before it would. */
static void add_traffic(const Pricing *pricing, const Body *body, NestCost *nest,
                        double seconds[LIMITS])
{
    const Rates *rates = pricing->model->rates;
    FOR_ITEMS (const guint, position, body->streams) {
        const Stream *stream = survey_stream(pricing->survey, *position);
        for (guint k = 0; k < stream->count; k++) {
            const Footing *footing = stream_footing(pricing->survey, stream, k);
            const Traffic *traffic = &pricing->traffic[stream->first + k];
            for (unsigned cache = 0; cache < CACHES; cache++) {
                const double waits =
                    traffic->misses[cache] / (cache < SOURCES ? traffic->streak : 1) *
                    (is_written(pricing->survey, stream, footing) ? STORE_WAITS : 1);
                const DataSource source = cache < SOURCES ? cache : cache - SOURCES;
                seconds[LIMIT_L2 + source] += waits * WAITS[cache] * rates->cycle / nest->threads;
                if (cache < SOURCES)
                    nest->bytes[cache] += traffic->misses[cache] * LINE_BYTES;
            }
            seconds[LIMIT_L3] += shared_lines(stream, footing, nest->threads) * SHARED_LINE *
                                 rates->cycle / nest->threads;
        }
    }
    for (DataSource source = 0; source < SOURCES; source++) {
        const double nearer = source ? 1 / bandwidth_of(rates, source - 1, nest->threads) : 0;
        seconds[LIMIT_L2 + source] +=
            nest->bytes[source] * fmax(1 / bandwidth_of(rates, source, nest->threads) - nearer, 0);
    }
}

/* The share of the lines that a body fetches which it also has to write back. */
static double written_share(const Pricing *pricing, const Body *body)
{
    g_autoptr(GHashTable) written = pointer_table(NULL);
    double lines[2] = {0};
    for (int pass = 0; pass < 2; pass++)
        FOR_ITEMS (const guint, position, body->streams) {
            const Stream *stream = survey_stream(pricing->survey, *position);
            for (guint k = 0; k < stream->count; k++) {
                const Footing *footing = stream_footing(pricing->survey, stream, k);
                if (pass == 0 && footing->writes)
                    g_hash_table_add(written, hash_key(footing->storage));
                if (pass == 1)
                    lines[g_hash_table_contains(written, hash_key(footing->storage))] +=
                        pricing->traffic[stream->first + k].misses[FROM_L3];
            }
        }
    return lines[1] / fmax(lines[0] + lines[1], 1);
}

static void add_loop_starts(const Pricing *pricing, const Body *body, const Stream *stream,
                            NestCost *nest)
{
    const CostModel *model = pricing->model;
    for (unsigned k = 0; k < body->depth; k++) {
        const Level *level = stream->levels[k];
        if (!g_hash_table_add(pricing->started, hash_key(stream->ids[k])))
            continue;
        const double runs = stream->runs[k] / (stream->vector < k ? stream->lanes : 1);
        const double trips = level->trips / (k + 1 == body->depth ? nest->lanes : 1);
        const bool surprises = level->bin_count > 3 || trips > LONGEST_FORESEEN;
        const double cycles =
            LOOP_START + LOOP_BOUND * MIN(level->bounds, 8) + surprises * MISPREDICTION;
        if (level->trips > 1)
            nest->parts[LIMIT_LOOPS] +=
                runs * cycles * model->rates->cycle / (k > stream->threaded ? nest->threads : 1);
        if (k != stream->threaded)
            continue;
        const double threads = model->machine.threads;
        nest->parts[LIMIT_THREADS] += runs * (FORK + FORK_EACH * threads) * (threads > 1 ? 1 : 0.3);
        if (stream_is_dealt(stream))
            nest->parts[LIMIT_THREADS] += runs * level->trips * DEAL;
        if (threads > 1 && g_hash_table_add(pricing->started, NULL))
            nest->parts[LIMIT_THREADS] += FIRST_FORK;
    }
}

static void add_allocations(const Pricing *pricing, const Body *body, NestCost *nest)
{
    FOR_ITEMS (const Allocation, allocation, pricing->survey->allocations)
        FOR_ITEMS (const guint, position, body->streams) {
            if (*position != allocation->stream)
                continue;
            /* Each thread allocates once. Small buffers often come with their pages in place. */
            const double fresh = allocation->bytes > LARGEST_RECYCLED ? 1 : 0.5;
            const double cycles = ALLOCATION + fresh * floor(allocation->bytes / 4096) * PAGE_FAULT;
            nest->parts[LIMIT_LOOPS] += cycles * pricing->model->rates->cycle;
        }
}

/* The band that starts the perfect nest around a place. */
static size_t nest_around(const Place *place)
{
    const Place *top = place;
    for (; place->parent && !node_is_list(place->node); place = place->parent)
        top = place->node->kind == NODE_BAND ? place : top;
    return top->index;
}

static NestCost body_cost(const Pricing *pricing, const Body *body)
{
    const Stream *busiest = busiest_of(pricing->survey, body);
    const CoreCost core = known_core_cost(pricing, body);
    const Place *inside = body->depth && body->depth <= busiest->leaf->depth
                              ? place_band_at(busiest->leaf, body->depth - 1)
                              : busiest->leaf;
    NestCost nest = {.node = nest_around(inside),
                     .leaf = busiest->leaf->index,
                     .subject = busiest->statement ? busiest->statement->tuple->name : "copy",
                     .lanes = core.lanes,
                     .value_bytes = busiest->work->widest ? busiest->work->widest : sizeof(double),
                     .threads = team_of(pricing->model, busiest)};
    FOR_ITEMS (const guint, position, body->streams) {
        const Stream *stream = survey_stream(pricing->survey, *position);
        nest.flops += stream->instances * stream->work->flops;
        nest.instances += stream->statement ? stream->instances : 0;
    }
    double fetching[LIMITS] = {0};
    add_traffic(pricing, body, &nest, fetching);
    const double writing = 1 + 0.4 * written_share(pricing, body);
    double in_core = 0;
    double in_memory = 0;
    for (Limit limit = 0; limit < LIMITS; limit++) {
        nest.parts[limit] = core.cycles[limit] * pricing->model->rates->cycle / nest.threads;
        in_core += nest.parts[limit];
        in_memory += fetching[limit] *= writing;
    }
    /* The two overlap in part. The longer one is charged in full, and the other with the rest. */
    const double rest = hypot(in_core, in_memory) - fmax(in_core, in_memory);
    for (Limit limit = 0; limit < LIMITS && in_core + in_memory > 0; limit++)
        if (in_core >= in_memory)
            nest.parts[limit] += in_memory > 0 ? fetching[limit] * rest / in_memory : 0;
        else
            nest.parts[limit] =
                fetching[limit] + (in_core > 0 ? nest.parts[limit] * rest / in_core : 0);
    add_loop_starts(pricing, body, busiest, &nest);
    add_allocations(pricing, body, &nest);
    for (Limit limit = 0; limit < LIMITS; limit++)
        nest.seconds += nest.parts[limit];
    return nest;
}

/* The part of its time that a nest would save if all of its threads were busy. */
static void charge_idle_threads(const CostModel *model, const Stream *stream, NestCost *nest)
{
    if (stream->threaded == stream->depth)
        return;
    const double busy = fmin(nest->threads / (1 - TEAM_LOSS) / model->machine.threads, 1);
    for (Limit limit = 0; limit < LIMITS; limit++)
        if (limit != LIMIT_THREADS && limit != LIMIT_MEMORY) {
            nest->parts[LIMIT_THREADS] += nest->parts[limit] * (1 - busy);
            nest->parts[limit] *= busy;
        }
}

static void add_nest(NestCost *sum, const NestCost *nest)
{
    NestCost total = nest->seconds > sum->seconds || !sum->subject ? *nest : *sum;
    total.seconds = sum->seconds + nest->seconds;
    total.flops = sum->flops + nest->flops;
    total.instances = sum->instances + nest->instances;
    for (Limit limit = 0; limit < LIMITS; limit++)
        total.parts[limit] = sum->parts[limit] + nest->parts[limit];
    for (DataSource source = 0; source < SOURCES; source++)
        total.bytes[source] = sum->bytes[source] + nest->bytes[source];
    *sum = total;
}

static int by_trips(gconstpointer first, gconstpointer second, gpointer survey)
{
    const double left = busiest_of(survey, first)->instances;
    const double right = busiest_of(survey, second)->instances;
    return (left < right) - (left > right);
}

static int by_node(gconstpointer first, gconstpointer second)
{
    const NestCost *left = first;
    const NestCost *right = second;
    return (left->node > right->node) - (left->node < right->node);
}

GArray *cost_nests(CostModel *model, const Program *program, const Place *place)
{
    g_auto(Survey) survey = survey_of(&model->surveyor, program, place);
    g_autofree Traffic *traffic = traffic_of(model, &survey);
    g_autoptr(GHashTable) started = pointer_table(NULL);
    g_autoptr(GArray) bodies = bodies_of(&survey);
    const Pricing pricing = {model, program_for(program, place_tree(place)), &survey, traffic,
                             started};
    /* The busiest body in a loop knows best how often that runs. */
    g_array_sort_with_data(bodies, by_trips, &survey);
    GArray *nests = array_of(sizeof(NestCost), NULL);
    FOR_ITEMS (const Body, body, bodies) {
        NestCost nest = body_cost(&pricing, body);
        charge_idle_threads(model, busiest_of(&survey, body), &nest);
        const double testing =
            nests->len ? 0 : survey.tested_rows * SORTED_ROW * model->rates->cycle;
        nest.parts[LIMIT_LOOPS] += testing;
        nest.seconds += testing;
        g_array_append_val(nests, nest);
    }
    g_array_sort(nests, by_node);
    for (guint k = nests->len; k-- > 1;)
        if (g_array_index(nests, NestCost, k).node == g_array_index(nests, NestCost, k - 1).node) {
            add_nest(&g_array_index(nests, NestCost, k - 1), &g_array_index(nests, NestCost, k));
            g_array_remove_index(nests, k);
        }
    return nests;
}

NestCost cost_below(const GArray *nests, const Node *tree, size_t node)
{
    const size_t end = node + node_descend(tree, node)->size;
    NestCost sum = {0};
    FOR_ITEMS (const NestCost, nest, nests)
        if (nest->leaf >= node && nest->leaf < end)
            add_nest(&sum, nest);
    sum.node = node;
    return sum;
}

double cost_seconds(const Program *program, const Node *tree, const Machine *machine,
                    const GArray *sizes)
{
    g_autoptr(CostModel) model = cost_model_new(machine, sizes);
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(GArray) nests = cost_nests(model, program, root);
    return cost_below(nests, tree, 0).seconds;
}
