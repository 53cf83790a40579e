#include "search/cost/survey.h"

#include "tree/analysis/expansion.h"
#include "tree/analysis/locality.h"
#include "tree/environment.h"

#include <math.h>

enum { LARGEST_STACK_BUFFER = 32 << 10, ROLLING_ROWS = 3 };

static const Loop NAMELESS_LOOP = {0};

Surveyor surveyor_new(const GArray *sizes)
{
    return (Surveyor){.sizes = g_array_copy((GArray *)sizes),
                      .geometries = pointer_table(g_array_unref),
                      .works = pointer_table(workload_free),
                      .layouts = pointer_table(g_free),
                      .subscripts = pointer_table(g_free),
                      .programs = list_of(program_unref)};
}

void surveyor_clear(Surveyor *surveyor)
{
    g_array_unref(surveyor->sizes);
    g_hash_table_unref(surveyor->geometries);
    g_hash_table_unref(surveyor->works);
    g_hash_table_unref(surveyor->layouts);
    g_hash_table_unref(surveyor->subscripts);
    g_ptr_array_unref(surveyor->programs);
}

void survey_clear(Survey *survey)
{
    g_array_unref(survey->strands);
    g_array_unref(survey->streams);
    g_array_unref(survey->footings);
    g_array_unref(survey->allocations);
}

guint survey_loop_end(const Survey *survey, guint first, unsigned depth)
{
    const Stream *start = survey_stream(survey, first);
    guint end = first + 1;
    while (depth < start->depth && end < survey->streams->len &&
           depth < survey_stream(survey, end)->depth &&
           survey_stream(survey, end)->ids[depth] == start->ids[depth])
        end++;
    return end;
}

bool streams_differ_in(const Stream *first, const Stream *second, unsigned depth)
{
    const double *one = first->levels[depth]->ends;
    const double *other = second->levels[depth]->ends;
    return first->loops[depth]->type != isl_ast_loop_separate &&
           first->statement != second->statement &&
           (fmin(one[0], one[1]) != fmin(other[0], other[1]) ||
            fmax(one[0], one[1]) != fmax(other[0], other[1]));
}

typedef struct {
    Surveyor *surveyor;
    const Program *program;
    Survey *survey;
} Visit;

const GArray *surveyor_geometries(Surveyor *surveyor, const Program *program, const Strand *strand)
{
    if (!g_ptr_array_find(surveyor->programs, program, NULL))
        g_ptr_array_add(surveyor->programs, program_ref(program));
    gpointer key = hash_key(geometry_key(strand));
    GArray *parts = g_hash_table_lookup(surveyor->geometries, key);
    if (!parts) {
        parts = strand_geometry(strand, surveyor->sizes, program);
        g_hash_table_insert(surveyor->geometries, key, parts);
    }
    return parts;
}

const Workload *surveyor_workload(Surveyor *surveyor, const Program *program,
                                  const Statement *statement)
{
    Workload *work = g_hash_table_lookup(surveyor->works, statement);
    if (!work) {
        work = workload_of(program, statement);
        g_hash_table_insert(surveyor->works, (gpointer)statement, work);
    }
    return work;
}

static bool is_outlet(const Statement *statement, const Access *store)
{
    FOR_ITEMS (const Access, access, statement->accesses)
        if (access->outlet && outlet_store(statement, access) == store)
            return true;
    return false;
}

static void find_concurrent_loops(Stream *stream)
{
    stream->threaded = stream->vector = stream->depth;
    for (unsigned k = stream->depth; k-- > 0;) {
        stream->threaded = stream->loops[k]->parallel ? k : stream->threaded;
        stream->vector = stream->loops[k]->vector_bytes ? k : stream->vector;
    }
}

static bool has_open_strides(const Visit *visit, const Strand *strand, const Statement *statement)
{
    FOR_ITEMS (const Setting, size, visit->surveyor->sizes) {
        if (size->value > LARGEST_SMALL_SIZE || !has_stride(statement, size->name))
            continue;
        isl_set *instances = place_instances(strand->leaf, strand->statement);
        const int position = isl_set_find_dim_by_name(instances, isl_dim_param, size->name);
        if (position < 0)
            return true;
        g_autoptr(isl_val) value =
            isl_set_plain_get_val_if_fixed(instances, isl_dim_param, (unsigned)position);
        if (!holds(isl_val_is_int(value)))
            return true;
    }
    return false;
}

static void add_stream(const Visit *visit, const Strand *strand, const Geometry *geometry)
{
    Survey *survey = visit->survey;
    const Statement *statement = program_statement(visit->program, strand->statement);
    Stream stream = {.statement = statement,
                     .leaf = strand->leaf,
                     .geometry = geometry,
                     .work = surveyor_workload(visit->surveyor, visit->program, statement),
                     .instances = geometry->instances,
                     .depth = geometry->depth,
                     .lanes = 1,
                     .has_open_strides = has_open_strides(visit, strand, statement),
                     .first = survey->footings->len};
    for (unsigned k = 0; k < stream.depth; k++) {
        const bool is_own = k < strand->leaf->depth;
        stream.levels[k] = &geometry->levels[k];
        stream.runs[k] = geometry->levels[k].runs;
        stream.loops[k] = is_own ? place_loop_at(strand->leaf, k) : &NAMELESS_LOOP;
        stream.ids[k] =
            hash_mix(is_own ? place_band_at(strand->leaf, k)->index : (uintptr_t)strand, k);
    }
    stream.runs[stream.depth] = stream.instances;
    find_concurrent_loops(&stream);
    const char *free_sums = place_tree(strand->leaf)->reassociated;
    for (guint k = 0; statement && k < statement->accesses->len; k++) {
        const Access *access = statement_access(statement, k);
        if (is_outlet(statement, access) || is_handle(statement, k))
            continue;
        Footing footing = footing_of(visit->surveyor, visit->program, statement, k, geometry);
        footing.is_free_sum =
            access->combiner &&
            (access->is_exact_reduction || names_contain(free_sums, access->array->spelling) ||
             directive_copy_of(statement->directive, access->array->variable));
        g_array_append_val(survey->footings, footing);
        stream.count++;
    }
    g_array_append_val(survey->streams, stream);
}

/* The streams that use a local, as positions. */
typedef struct {
    const Array *local;
    const guint *first, *end;
} Users;

/* The end of the users from `first` on that are in one loop at this depth. */
static const guint *end_of_loop(const Survey *survey, const Users *users, const guint *first,
                                unsigned depth)
{
    const guint end = survey_loop_end(survey, *first, depth);
    while (first != users->end && *first < end)
        first++;
    return first;
}

/* Whether a step of the loop at this depth leads to other elements for all users. */
static bool confines(const Survey *survey, const Users *users, unsigned depth)
{
    for (const guint *user = users->first; user != users->end; user++) {
        const Stream *stream = survey_stream(survey, *user);
        bool moves = depth < stream->depth && stream->levels[depth]->trips <= 1;
        for (unsigned k = 0;
             depth < stream->depth && k < MIN(users->local->private_rank, MOST_ITERATORS); k++)
            moves |= stream->levels[depth]->step[k] != 0;
        if (!moves)
            return false;
    }
    return true;
}

static bool only_sets(const Survey *survey, guint position, const Array *local)
{
    const Stream *stream = survey_stream(survey, position);
    for (guint k = 0; k < stream->count; k++)
        if (stream_footing(survey, stream, k)->array == local &&
            stream_footing(survey, stream, k)->reads)
            return false;
    return true;
}

/* Lays a buffer out densely, in the order of the strides that it has or else of the loops. Gives
 * its bytes, and whether those are the same at all sizes. */
static double lay_out(Footing *footing, const Stream *stream, bool by_loops, bool *is_constant)
{
    double before[MOST_LEVELS];
    memcpy(before, footing->strides, sizeof before);
    double bytes = footing->bytes;
    for (;;) {
        unsigned next = MOST_LEVELS;
        for (unsigned k = footing->home; k < stream->depth; k++)
            if (before[k] != 0 && stream->levels[k]->trips > 1 &&
                (next == MOST_LEVELS || by_loops || fabs(before[k]) < fabs(before[next])))
                next = k;
        if (next == MOST_LEVELS)
            return bytes;
        const Level *level = stream->levels[next];
        before[next] = 0;
        footing->strides[next] = bytes;
        bytes *=
            level->most > 0 && level->most < 2 * level->trips ? level->most : ceil(level->trips);
        *is_constant &= level->most > 0;
    }
}

static void add_allocation(Survey *survey, guint position, double bytes, bool is_constant)
{
    const Allocation allocation = {position, bytes};
    if (!is_constant || bytes > LARGEST_STACK_BUFFER)
        g_array_append_val(survey->allocations, allocation);
}

static void declare_local(Survey *survey, const Users *users, unsigned home)
{
    double largest = 0;
    bool is_constant = true;
    for (guint k = 0; users->local->extents && k < users->local->extents->len; k++)
        is_constant &= ((const Expr *)users->local->extents->pdata[k])->kind == EXPR_NUMBER;
    for (const guint *user = users->first; user != users->end; user++) {
        const Stream *stream = survey_stream(survey, *user);
        for (guint k = 0; k < stream->count; k++) {
            Footing *footing = stream_footing(survey, stream, k);
            if (footing->array != users->local)
                continue;
            footing->home = home;
            Footing dense = *footing;
            largest = fmax(largest, lay_out(&dense, stream, false, &is_constant));
        }
    }
    add_allocation(survey, *users->first, largest, is_constant);
}

/* A local is declared inside the loops that confine it. Where the instances of its first user are
 * split among several loops, each of those has its own. */
static void place_local(Survey *survey, const Users *users, unsigned depth)
{
    const guint *end = end_of_loop(survey, users, users->first, depth);
    if (end == users->end && confines(survey, users, depth)) {
        place_local(survey, users, depth + 1);
        return;
    }
    const Statement *setter = survey_stream(survey, *users->first)->statement;
    while (end != users->end && !(survey_stream(survey, *end)->statement == setter &&
                                  survey_stream(survey, end[-1])->statement != setter &&
                                  only_sets(survey, *end, users->local)))
        end = end_of_loop(survey, users, end, depth);
    if (end == users->end) {
        declare_local(survey, users, depth);
        return;
    }
    place_local(survey, &(Users){users->local, users->first, end}, depth);
    place_local(survey, &(Users){users->local, end, users->end}, depth);
}

static void place_locals(Survey *survey)
{
    g_autoptr(GHashTable) users = pointer_table(g_array_unref);
    g_autoptr(GPtrArray) locals = g_ptr_array_new();
    for (guint position = 0; position < survey->streams->len; position++) {
        const Stream *stream = survey_stream(survey, position);
        for (guint k = 0; k < stream->count; k++) {
            const Array *array = stream_footing(survey, stream, k)->array;
            if (!array->is_local)
                continue;
            if (!g_hash_table_contains(users, array)) {
                g_hash_table_insert(users, (gpointer)array, array_of(sizeof(guint), NULL));
                g_ptr_array_add(locals, (gpointer)array);
            }
            g_array_append_val((GArray *)g_hash_table_lookup(users, array), position);
        }
    }
    FOR_EACH (const Array, local, locals) {
        const GArray *own = g_hash_table_lookup(users, local);
        const guint *first = &g_array_index(own, guint, 0);
        place_local(survey, &(Users){local, first, first + own->len}, 0);
    }
}

/* The copying between an array and its buffer: the loops outside the mark, and those inside it
 * that move the access. It gets two new footings. */
static Stream copying_for(const Visit *visit, const Stream *user, const Footing *from,
                          const Footing *to, const Place *mark)
{
    Stream copying = {.leaf = mark,
                      .work = surveyor_workload(visit->surveyor, visit->program, NULL),
                      .lanes = 1,
                      .count = 2};
    Footing ends[] = {*from, *to};
    double runs = user->runs[mark->depth];
    for (unsigned k = 0; k < user->depth; k++) {
        const bool is_outside = k < mark->depth;
        if (!is_outside && from->strides[k] == 0)
            continue;
        const unsigned depth = copying.depth++;
        copying.levels[depth] = user->levels[k];
        copying.loops[depth] = is_outside ? user->loops[k] : &NAMELESS_LOOP;
        copying.ids[depth] = is_outside ? user->ids[k] : hash_mix(to->storage, k);
        copying.runs[depth] = is_outside ? user->runs[k] : runs;
        runs *= is_outside ? 1 : user->levels[k]->trips;
        ends[0].strides[depth] = from->strides[k];
        ends[1].strides[depth] = to->strides[k];
    }
    copying.instances = copying.runs[copying.depth] = runs * (1 + from->writes);
    find_concurrent_loops(&copying);
    ends[0].access = ends[1].access = 0;
    ends[0].reads = ends[1].writes = true;
    ends[1].reads = false;
    copying.first = visit->survey->footings->len;
    g_array_append_vals(visit->survey->footings, ends, 2);
    return copying;
}

static bool is_below(const Place *place, const Place *above)
{
    return place->index >= above->index && place->index < above->index + above->node->size;
}

static uint64_t strides_hash(const Footing *footing, const Stream *stream)
{
    uint64_t hash = 1;
    for (unsigned k = 0; k < stream->depth; k++)
        hash = hash_mix(hash, (uint64_t)(int64_t)footing->strides[k]);
    return hash;
}

/* The access with this number among those to an array below a mark, counting from 1. */
static const Footing *numbered_footing(const Survey *survey, const Place *mark,
                                       const Stream **owner)
{
    long number = 0;
    const Stream *last = NULL;
    FOR_ITEMS (const Stream, stream, survey->streams) {
        if (!stream->statement || !is_below(stream->leaf, mark) ||
            (last && last->statement == stream->statement && last->leaf == stream->leaf))
            continue;
        *owner = last = stream;
        for (guint k = 0; k < stream->count; k++)
            if (stream_footing(survey, stream, k)->array->name == mark->node->meaning.array &&
                ++number == mark->node->meaning.group)
                return stream_footing(survey, stream, k);
    }
    return NULL;
}

static Footing packed(const Footing *from, const Stream *stream, const Place *mark, double *bytes)
{
    Footing to = *from;
    /* The lanes of a vector loop have one box for all uses. */
    to.storage =
        hash_mix(stream->vector < mark->depth ? 0 : strides_hash(from, stream), mark->index);
    to.home = mark->depth;
    to.base = 0;
    to.is_aligned = to.has_fixed_shape = true;
    to.capacity = INFINITY;
    *bytes = lay_out(&to, stream, true, &to.has_fixed_shape);
    return to;
}

/* Sends the accesses that a mark packs to their buffers, and adds the copying before them. */
static void apply_pack(const Visit *visit, const Place *mark)
{
    Survey *survey = visit->survey;
    g_autoptr(GArray) copyings = array_of(sizeof(Stream), NULL);
    g_autoptr(GHashTable) buffers = pointer_table(NULL);
    const Stream *owner = NULL;
    const Footing *numbered = numbered_footing(survey, mark, &owner);
    const uint64_t wanted = numbered ? strides_hash(numbered, owner) : 0;
    guint start = G_MAXUINT;
    for (guint position = 0; position < survey->streams->len; position++) {
        const Stream *stream = survey_stream(survey, position);
        if (!stream->statement || !is_below(stream->leaf, mark))
            continue;
        start = MIN(start, position);
        for (guint k = 0; k < stream->count; k++) {
            const Footing from = *stream_footing(survey, stream, k);
            if (from.array->name != mark->node->meaning.array || from.is_scattered ||
                from.storage != (uintptr_t)from.array ||
                (numbered &&
                 (stream->leaf != owner->leaf || strides_hash(&from, stream) != wanted)))
                continue;
            double bytes = 0;
            const Footing to = *stream_footing(survey, stream, k) =
                packed(&from, stream, mark, &bytes);
            if (!g_hash_table_add(buffers, hash_key(to.storage)))
                continue;
            const Stream copying = copying_for(visit, stream, &from, &to, mark);
            g_array_append_val(copyings, copying);
            add_allocation(survey, position, bytes, to.has_fixed_shape);
        }
    }
    if (copyings->len == 0)
        return;
    g_array_insert_vals(survey->streams, start, copyings->data, copyings->len);
    FOR_ITEMS (Allocation, allocation, survey->allocations)
        allocation->stream += allocation->stream >= start ? copyings->len : 0;
}

/* A rolling buffer is taken to hold what one iteration of the first loop below its mark touches. */
static void apply_contraction(Survey *survey, const Place *mark)
{
    FOR_ITEMS (const Stream, stream, survey->streams)
        for (guint k = 0; is_below(stream->leaf, mark) && k < stream->count; k++) {
            Footing *footing = stream_footing(survey, stream, k);
            if (footing->array->name == mark->node->meaning.array && !footing->array->is_live &&
                mark->depth < stream->depth)
                footing->capacity =
                    fmin(footing->capacity, ROLLING_ROWS * fabs(footing->strides[mark->depth]));
        }
}

static void apply_packs(const Visit *visit)
{
    g_autoptr(GHashTable) done = pointer_table(NULL);
    FOR_ITEMS (const Strand, strand, visit->survey->strands)
        for (const Place *above = strand->leaf; above; above = above->parent)
            if (node_is_pack(above->node) && g_hash_table_add(done, GSIZE_TO_POINTER(above->index)))
                apply_pack(visit, above);
            else if (above->node->meaning.kind == MARK_CONTRACT)
                apply_contraction(visit->survey, above);
}

static unsigned widest_value(const Survey *survey, const Stream *stream)
{
    unsigned widest = MAX(stream->work->widest, 1);
    for (guint k = 0; k < stream->count; k++)
        if (stream_footing(survey, stream, k)->writes)
            widest = MAX(widest, (unsigned)stream_footing(survey, stream, k)->element_bytes);
    return MIN(widest, sizeof(double));
}

/* The lanes of the vector loop around some streams. They have to take the same way through the
 * loops inside it. */
static unsigned lanes_of(const Survey *survey, guint first, guint end, unsigned depth)
{
    unsigned widest = 1;
    bool has_lanes = false;
    for (guint position = first; position < end; position++) {
        const Stream *stream = survey_stream(survey, position);
        widest = MAX(widest, widest_value(survey, stream));
        for (unsigned k = depth + 1; k < stream->depth; k++)
            if (stream->levels[k]->bounded_by >> depth & 1)
                return 1;
        if (streams_differ_in(survey_stream(survey, first), stream, depth))
            return 1;
        has_lanes |= stream->work->has_lanes;
    }
    return has_lanes ? MAX(survey_stream(survey, first)->loops[depth]->vector_bytes / widest, 1)
                     : 1;
}

static void count_lanes(Survey *survey)
{
    for (guint first = 0, end; first < survey->streams->len; first = end) {
        const Stream *stream = survey_stream(survey, first);
        end = survey_loop_end(survey, first, stream->vector);
        const unsigned lanes =
            stream->vector < stream->depth ? lanes_of(survey, first, end, stream->vector) : 1;
        for (guint position = first; position < end; position++)
            survey_stream(survey, position)->lanes = lanes;
    }
}

static double tested_rows(const Visit *visit)
{
    const Environment *environment = visit->program->environment;
    g_autoptr(GHashTable) tables = pointer_table(NULL);
    double rows = 0;
    for (guint k = 0; environment && k < environment->overlaps->len; k++) {
        const Overlap *overlap = &g_array_index(environment->overlaps, Overlap, k);
        const size_t sides[] = {overlap->first, overlap->second};
        const Coverage coverages[] = {overlap->first_coverage, overlap->second_coverage};
        for (size_t side = 0; side < 2; side++) {
            Variable *variable = &g_array_index(environment->variables, Variable, sides[side]);
            if (coverages[side] != COVERAGE_ROWS || !g_hash_table_add(tables, variable))
                continue;
            g_autoptr(isl_set) values = subscript_values(visit->program, variable, 0, false, NULL);
            rows += instances_in(values, visit->surveyor->sizes);
        }
    }
    return rows;
}

Survey survey_of(Surveyor *surveyor, const Program *program, const Place *place)
{
    Survey survey = {.strands = place_strands(place),
                     .streams = array_of(sizeof(Stream), NULL),
                     .footings = array_of(sizeof(Footing), NULL),
                     .allocations = array_of(sizeof(Allocation), NULL)};
    const Visit visit = {surveyor, program_for(program, place_tree(place)), &survey};

    FOR_ITEMS (const Strand, strand, survey.strands) {
        if (is_bookkeeping(program, strand->statement))
            continue;
        const GArray *parts = surveyor_geometries(surveyor, visit.program, strand);
        FOR_ITEMS (const Geometry, geometry, parts)
            add_stream(&visit, strand, geometry);
    }
    place_locals(&survey);
    if (place_tree(place)->features & HAS_PACK && program->environment)
        apply_packs(&visit);
    count_lanes(&survey);
    if (place_tree(place)->hash != program->original->hash)
        survey.tested_rows = tested_rows(&visit);
    return survey;
}
