/* What gcc and clang turn into vectors without being told. */
#include "search/cost/version.h"

#include "tree/environment.h"

#include <math.h>

enum { MOST_ALIAS_TESTS = 10 };

/* Whether compilers would have to test too many pairs of pointers for overlap. */
static bool may_overlap_often(const Program *program, const Version *version)
{
    g_autoptr(GHashTable) arrays = pointer_table(NULL);
    g_autoptr(GHashTable) written = pointer_table(NULL);
    FOR_ITEMS (const guint, position, version->body->streams) {
        const Stream *stream = survey_stream(version->survey, *position);
        for (guint k = 0; k < stream->count; k++) {
            const Footing *footing = stream_footing(version->survey, stream, k);
            if (footing->array->is_local || footing->array->rank == 0)
                continue;
            g_hash_table_add(arrays, hash_key(footing->storage));
            if (footing->writes)
                g_hash_table_add(written, hash_key(footing->storage));
        }
    }
    const double stores = g_hash_table_size(written);
    const bool has_aliases = program->environment && program->environment->overlaps->len > 0;
    return has_aliases &&
           stores * (g_hash_table_size(arrays) - (stores + 1) / 2) > MOST_ALIAS_TESTS;
}

/* Whether one element that the loop keeps reading is among those that it writes. */
static bool writes_over(const Version *version, const Footing *store, const Footing *load)
{
    const Stream *leader = version->leader;
    const unsigned inner = version->body->depth - 1;
    double span = 0;
    for (unsigned k = 0; leader->geometry && k < leader->geometry->rank; k++)
        span = leader->levels[inner]->step[k] != 0 ? leader->geometry->spans[k] : span;
    return load->storage == store->storage && load->strides[inner] == 0 &&
           fabs(load->centre - store->centre) < fabs(store->strides[inner]) * (span - 2) / 2;
}

unsigned found_lanes(const Program *program, const Version *scalar)
{
    const unsigned vector_bytes = scalar->model->machine.vector_bytes;
    unsigned widest = 1;
    FOR_ITEMS (const guint, position, scalar->body->streams) {
        const Stream *stream = survey_stream(scalar->survey, *position);
        widest = MAX(widest, stream->work->widest ? stream->work->widest : sizeof(double));
        if (!stream->work->compilers_find_lanes || stream->has_open_strides ||
            stream->vector < stream->depth ||
            (scalar->model->is_wary && stream->depth > 0 &&
             stream->loops[stream->depth - 1]->copies) ||
            (scalar->body->depth > 0 &&
             streams_differ_in(scalar->leader, stream, scalar->body->depth - 1)))
            return 1;
    }
    if (scalar->body->depth == 0 || widest >= vector_bytes || may_overlap_often(program, scalar) ||
        count_pairs(scalar, writes_over) > 0)
        return 1;
    Version version = *scalar;
    version.is_found = true;
    version.vector = scalar->body->depth - 1;
    Iteration iteration = {0};
    find_chain(&version, &iteration, false);
    if (iteration.chain > 0)
        return 1;
    /* A remainder gets vectors of half the width. */
    const double trips = scalar->leader->levels[version.vector]->trips;
    version.lanes = vector_bytes / widest / (trips < 4.0 * vector_bytes / widest ? 2 : 1);
    iteration = iteration_of(&version);
    /* Only the widest vectors have masks, under which an operation cannot trap. */
    const bool branches = iteration.work[WORK_BRANCH] > 0 && vector_bytes < 64;
    return iteration.gathers || branches ? 1 : version.lanes;
}

static bool meets_across_lanes(const Version *version, const Footing *store, const Footing *other)
{
    return store->storage == other->storage &&
           (store->base != other->base || !move_alike(version, store, other));
}

/* Compilers also try the loop around a sum, if nothing may overlap and all accesses are in order.
 */
unsigned found_outer_lanes(const Program *program, const Version *scalar)
{
    const Stream *leader = scalar->leader;
    const unsigned depth = scalar->body->depth;
    if (depth < 2 || depth != leader->depth || leader->vector < depth ||
        leader->levels[depth - 1]->bounded_by >> (depth - 2) ||
        leader->levels[depth - 2]->is_tile ||
        (program->environment && program->environment->overlaps->len > 0) ||
        count_pairs(scalar, meets_across_lanes) > 0)
        return 1;
    unsigned widest = 1;
    FOR_ITEMS (const guint, position, scalar->body->streams) {
        const Stream *stream = survey_stream(scalar->survey, *position);
        widest = MAX(widest, stream->work->widest ? stream->work->widest : sizeof(double));
        for (guint k = 0; k < stream->count; k++) {
            const Footing *footing = stream_footing(scalar->survey, stream, k);
            const double outer = footing->strides[depth - 2];
            const bool is_plain = fabs(footing->strides[depth - 1]) <= footing->element_bytes &&
                                  !footing->is_scattered && !footing->writes &&
                                  (outer == footing->element_bytes || outer == 0);
            if (!stream->work->compilers_find_lanes ||
                !(is_plain || is_variable(scalar, footing) ||
                  (footing->is_scalar && footing->array->is_local)))
                return 1;
        }
    }
    return MAX(scalar->model->machine.vector_bytes / widest, 1);
}
