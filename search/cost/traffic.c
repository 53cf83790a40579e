/* The lines that each access brings into each cache. If what one iteration of a loop touches fits
 * in a cache, a run of the loop fetches each line once. Otherwise each iteration fetches its own.
 */
#include "search/cost/parts.h"

#include <math.h>

enum { PAGE_BYTES = 4096, NEAR_PAGES = 72, FAR_PAGES = 3072, MOST_COMPARED = 6 };
enum { FEW_STREAMS = 8, MOST_STREAMS = 16 };
static const double FOLLOWED_STRIDE = 0.45, UNFORESEEN_STEPS = 20;

/* Other cores and other programs use the last cache too. */
static const double SHARED_CACHE = 0.6;

/* What an access touches: a run of bytes, repeated along some axes. */
typedef struct {
    double run;
    double strides[MOST_LEVELS + 1], counts[MOST_LEVELS + 1];
    unsigned axes;
} Pattern;

/* One footing in one run of the loops from some depth inwards. */
typedef struct {
    guint position;
    const Footing *footing;
    uint64_t family; /* Equal for those that the loops outside move alike. */
    double runs;
    Pattern pattern;
    double whole[2], own[2]; /* Lines and pages: all, and those that no other touch has. */
} Touch;

typedef struct {
    const CostModel *model;
    const Survey *survey;
    Traffic *traffic;
} Flow;

bool stream_is_dealt(const Stream *stream)
{
    for (unsigned k = stream->threaded + 1; k < stream->depth; k++)
        if (stream->levels[k]->bounded_by >> stream->threaded & 1 && !stream->loops[k]->copies)
            return true;
    return false;
}

static void add_axis(Pattern *pattern, double stride, double count)
{
    const unsigned last = pattern->axes - 1;
    if (pattern->axes == 0 && stride <= fmax(pattern->run, LINE_BYTES)) {
        pattern->run += stride * (count - 1);
    } else if (pattern->axes > 0 && stride <= pattern->strides[last] * pattern->counts[last]) {
        pattern->counts[last] += round(stride / pattern->strides[last]) * (count - 1);
    } else {
        pattern->strides[pattern->axes] = stride;
        pattern->counts[pattern->axes++] = count;
    }
}

/* A vector loop that has loops inside it takes its lanes along into them. */
static Pattern pattern_of(const Stream *stream, const Footing *footing, unsigned from)
{
    const bool has_lanes = stream->lanes > 1 && stream->vector < from;
    const bool is_widened = stream->lanes > 1 && stream->vector < footing->home;
    Pattern pattern = {.run = footing->bytes * (is_widened ? stream->lanes : 1)};
    uint32_t left = 0;
    for (unsigned k = footing->home; k < stream->depth; k++)
        if (footing->strides[k] != 0 && (k >= from || (has_lanes && k == stream->vector)))
            left |= 1U << k;
    while (left) {
        unsigned next = (unsigned)__builtin_ctz(left);
        for (unsigned k = next + 1; k < stream->depth; k++)
            if (left >> k & 1 && fabs(footing->strides[k]) < fabs(footing->strides[next]))
                next = k;
        left &= ~(1U << next);
        const double trips = next < from ? stream->lanes : stream->levels[next]->trips;
        if (trips > 1)
            add_axis(&pattern, fabs(footing->strides[next]), trips);
    }
    return pattern;
}

static double blocks_in(const Pattern *pattern, const Footing *footing, double block)
{
    double span = pattern->run;
    double count = 1;
    for (unsigned k = 0; k < pattern->axes; k++)
        if (count == 1 && pattern->strides[k] <= block)
            span += pattern->strides[k] * (pattern->counts[k] - 1);
        else
            count *= pattern->counts[k];
    return fmin(count * ((span - footing->element_bytes) / block + 1),
                footing->capacity / block + 1);
}

/* The share of a pattern that it has in common with itself at this distance. */
static double overlap_at(const Pattern *pattern, double distance, double block)
{
    double share = 1;
    for (unsigned k = pattern->axes; k-- > 0;) {
        const double steps = round(distance / pattern->strides[k]);
        share *= fmax(1 - fabs(steps) / pattern->counts[k], 0);
        distance -= steps * pattern->strides[k];
    }
    return share * fmax(1 - fabs(distance) / (pattern->run + block), 0);
}

/* Lines that lie a power of two apart compete for a few of a cache's sets. */
static double crowding(const Pattern *pattern)
{
    const uint64_t stride = pattern->axes ? (uint64_t)pattern->strides[0] : 0;
    const double period = stride ? fmin((double)(stride & -stride), PAGE_BYTES) : 0;
    return pattern->axes && pattern->counts[0] > 8 ? fmax(period / (pattern->run + LINE_BYTES), 1)
                                                   : 1;
}

static int by_family(gconstpointer first, gconstpointer second)
{
    const Touch *left = first;
    const Touch *right = second;
    if (left->family != right->family)
        return left->family < right->family ? -1 : 1;
    /* Of touches of about one size, neighbours in memory come next to each other. */
    const int sizes =
        ilogb(right->whole[0] * right->runs) / 2 - ilogb(left->whole[0] * left->runs) / 2;
    const double distance = left->footing->base - right->footing->base;
    return sizes ? sizes : (distance > 0) - (distance < 0);
}

static double runs_at(const Stream *stream, unsigned depth)
{
    depth = MIN(depth, stream->depth);
    return stream->runs[depth] / (stream->vector < depth ? stream->lanes : 1);
}

static void add_touches(GArray *touches, const Survey *survey, const Stream *stream, unsigned from)
{
    for (guint k = 0; k < stream->count; k++) {
        const Footing *footing = stream_footing(survey, stream, k);
        if (footing->array->rank == 0 || (footing->is_scalar && footing->home == stream->depth))
            continue;
        Touch touch = {.position = stream->first + k,
                       .footing = footing,
                       .family = footing->storage,
                       .runs = runs_at(stream, from),
                       .pattern = pattern_of(stream, footing, from)};
        for (unsigned level = footing->home; level < MIN(from, stream->depth); level++)
            touch.family = hash_mix(touch.family, (uint64_t)(int64_t)footing->strides[level]);
        touch.own[0] = touch.whole[0] = blocks_in(&touch.pattern, footing, LINE_BYTES);
        touch.own[1] = touch.whole[1] = blocks_in(&touch.pattern, footing, PAGE_BYTES);
        g_array_append_val(touches, touch);
    }
}

/* What some streams touch in one run of the loops from a depth inwards. */
static GArray *touches_of(const Survey *survey, guint first, guint end, unsigned from)
{
    static const double blocks[] = {LINE_BYTES, PAGE_BYTES};
    GArray *touches = array_of(sizeof(Touch), NULL);
    for (guint k = first; k < end; k++)
        add_touches(touches, survey, survey_stream(survey, k), from);
    g_array_sort(touches, by_family);
    for (guint k = 1; k < touches->len; k++) {
        Touch *touch = &g_array_index(touches, Touch, k);
        for (const Touch *other = touch - 1;
             touch - other <= MIN(k, MOST_COMPARED) && other->family == touch->family; other--) {
            const Touch *larger = other->whole[0] > touch->whole[0] ? other : touch;
            const double distance = touch->footing->base - other->footing->base;
            for (size_t unit = 0; unit < 2; unit++) {
                const double common = overlap_at(&larger->pattern, distance, blocks[unit]) *
                                      fmin(touch->whole[unit], other->whole[unit]) *
                                      fmin(other->runs / touch->runs, 1);
                touch->own[unit] = fmin(touch->own[unit], touch->whole[unit] - common);
            }
            if (other == &g_array_index(touches, Touch, 0))
                break;
        }
    }
    return touches;
}

static double capacity_of(const Machine *machine, unsigned cache)
{
    if (cache >= SOURCES)
        return cache == SOURCES ? NEAR_PAGES : FAR_PAGES;
    return (double)machine->cache_bytes[cache] / LINE_BYTES *
           (cache == FROM_MEMORY ? SHARED_CACHE : 1);
}

/* Caches do not drop exactly the oldest line, so reuse fades rather than ends. */
static double kept_share(double fullness)
{
    return CLAMP(1 - log2(fullness / 0.6) / log2(3), 0, 1);
}

/* How many threads keep parts of what some streams touch inside the loop before `from`. */
static double holders_of(const Flow *flow, guint first, guint end, unsigned from)
{
    double shared = 0;
    double all = 0;
    for (guint k = first; k < end; k++) {
        const Stream *stream = survey_stream(flow->survey, k);
        all += stream->instances;
        if (stream->threaded >= from && stream->threaded < stream->depth &&
            !stream_is_dealt(stream))
            shared += stream->instances;
    }
    return shared > 0.9 * all ? flow->model->machine.threads : 1;
}

/* For each cache, the share of the touches that it keeps. */
static void find_kept(const Flow *flow, const GArray *touches, double holders, double kept[CACHES])
{
    double lines = 0;
    double crowded = 0;
    double pages = 0;
    FOR_ITEMS (const Touch, touch, touches) {
        lines += touch->own[0];
        crowded += touch->own[0] * crowding(&touch->pattern);
        pages += touch->own[1];
    }
    const double needs[CACHES] = {crowded / holders, crowded / holders, lines, pages / holders,
                                  pages / holders};
    for (unsigned cache = 0; cache < CACHES; cache++)
        kept[cache] = kept_share(needs[cache] / capacity_of(&flow->model->machine, cache));
}

/* Each thread fetches for itself what the parallel loop does not move. */
static double readers_of(const Flow *flow, const Stream *stream, const Footing *footing,
                         unsigned depth, unsigned cache)
{
    const unsigned threaded = stream->threaded;
    const bool is_common = threaded >= depth && threaded < stream->depth && cache != FROM_MEMORY &&
                           (footing->strides[threaded] == 0 || footing->home > threaded);
    return is_common ? fmin(flow->model->machine.threads, stream->levels[threaded]->trips) : 1;
}

/* Finds the misses of the streams in one loop, and gives what a run of it touches. */
static GArray *flow_through(const Flow *flow, guint first, guint end, unsigned depth)
{
    const Survey *survey = flow->survey;
    g_autoptr(GArray) inside = NULL;
    for (guint start = first, stop; start < end; start = stop) {
        stop = survey_loop_end(survey, start, depth + 1);
        g_autoptr(GArray) touches = depth + 1 < survey_stream(survey, start)->depth
                                        ? flow_through(flow, start, stop, depth + 1)
                                        : NULL;
        if (start == first && stop == end)
            inside = g_steal_pointer(&touches);
    }
    inside = inside ? inside : touches_of(survey, first, end, depth + 1);
    double kept[CACHES];
    find_kept(flow, inside, holders_of(flow, first, end, depth + 1), kept);
    GArray *touches = touches_of(survey, first, end, depth);
    g_autofree const Stream **owners = g_new0(const Stream *, survey->footings->len);
    for (guint k = first; k < end; k++)
        for (guint own = 0; own < survey_stream(survey, k)->count; own++)
            owners[survey_stream(survey, k)->first + own] = survey_stream(survey, k);
    FOR_ITEMS (const Touch, touch, touches) {
        const Stream *stream = owners[touch->position];
        double *misses = flow->traffic[touch->position].misses;
        for (unsigned cache = 0; cache < CACHES; cache++) {
            const double once = touch->own[cache >= SOURCES] * touch->runs *
                                readers_of(flow, stream, touch->footing, depth, cache);
            const double share = depth + 1 == stream->depth ? 1 : kept[cache];
            misses[cache] = depth + 1 == stream->depth
                                ? once
                                : share * fmin(once, misses[cache]) + (1 - share) * misses[cache];
        }
    }
    return touches;
}

/* Prefetchers follow a few runs of neighbouring lines at once. They also follow a walk down a
 * column, less well, and only after some steps. */
static double streak_of(const Stream *stream, const Footing *footing)
{
    double run = footing->bytes;
    double runs = 1;
    double column = 1; /* The runs that are begun before any of them reaches its second line. */
    for (unsigned k = stream->depth; k-- > footing->home && run < PAGE_BYTES;) {
        const double stride = fabs(footing->strides[k]);
        const double trips = stream->levels[k]->trips;
        if (stride <= fmax(1.5 * run, 2 * LINE_BYTES)) {
            run += stride * (trips - 1);
            continue;
        }
        column *= run <= LINE_BYTES ? trips : 1;
        if ((runs *= trips) > MOST_STREAMS)
            break;
    }
    if (column > FEW_STREAMS && run < PAGE_BYTES / 2.0)
        return 1 / (FOLLOWED_STRIDE + UNFORESEEN_STEPS / column);
    return CLAMP(run / LINE_BYTES, 1, (double)PAGE_BYTES / LINE_BYTES);
}

Traffic *traffic_of(const CostModel *model, const Survey *survey)
{
    const Flow flow = {model, survey, g_new0(Traffic, survey->footings->len + 1)};
    const guint count = survey->streams->len;
    for (guint first = 0, end; first < count; first = end) {
        end = survey_loop_end(survey, first, 0);
        if (survey_stream(survey, first)->depth > 0)
            g_array_unref(flow_through(&flow, first, end, 0));
    }
    /* What fits in a cache is there already, from the last call or from the code before. */
    g_autoptr(GArray) touches = touches_of(survey, 0, count, 0);
    double kept[CACHES];
    find_kept(&flow, touches, holders_of(&flow, 0, count, 0), kept);
    FOR_ITEMS (const Stream, stream, survey->streams)
        for (guint k = 0; k < stream->count; k++) {
            Traffic *traffic = &flow.traffic[stream->first + k];
            traffic->streak = streak_of(stream, stream_footing(survey, stream, k));
            for (unsigned cache = 0; cache < CACHES; cache++)
                traffic->misses[cache] *= 1 - kept[cache];
        }
    return flow.traffic;
}
