/* Runs the tree, and records the points, what they touch and their dependences. */
#include "render/plot.h"

#include "render/c_code.h"
#include "render/sizes.h"
#include "render/walk.h"
#include "tree/affine.h"
#include "tree/locality.h"
#include "tree/names.h"
#include "tree/order.h"
#include "tree/tiles.h"

enum {
    COMFORTABLE_POINTS = 2600,
    MOST_STRANDS = MOST_PLOT_POINTS / 100,
    MOST_ARROWS = 20 * MOST_PLOT_POINTS,
};

/* How to place the instances of one strand. */
typedef struct {
    Strand strand;
    unsigned statement;
    GPtrArray *loops;                 /* Each loop's value over the iterators. */
    GPtrArray *accesses;              /* For each access, a GPtrArray of subscripts, or NULL. */
    int coordinates[MOST_LOOP_DEPTH]; /* The one that each loop gives, or -1. */
    long tile_size;                   /* The longest step of its tile loops. */
    uint64_t rounding, implied; /* The loops that round, and those that inner ones determine. */
    uint64_t parallel;          /* The loops that are or could be. */
    unsigned front_depth;       /* Of the loop whose runs are its fronts, or 0. */
} Placer;

/* What is the same at all parameter values. */
typedef struct {
    const Program *program;
    const Place *place;
    unsigned cursor_depth;
    const PlotRequest *request;
    GPtrArray *code;
    GArray *strands, *placers;
} Subject;

typedef struct {
    const Subject *subject;
    Plot *plot;
    size_t most;
    GPtrArray *placer_of; /* By point. */
    GPtrArray *values_of; /* By point: its loop values, as long[]. */
    GHashTable *by_name, *fronts, *tiles;
} Recorder;

static void point_clear(gpointer data)
{
    g_free(((Point *)data)->name);
    g_free(((Point *)data)->runner);
}

static void placer_clear(gpointer data)
{
    g_ptr_array_unref(((Placer *)data)->loops);
    g_ptr_array_unref(((Placer *)data)->accesses);
}

void plot_free(Plot *plot)
{
    if (!plot)
        return;
    g_array_unref(plot->parameters);
    g_ptr_array_unref(plot->statements);
    g_array_unref(plot->points);
    g_array_unref(plot->arrows);
    g_array_unref(plot->touches);
    g_array_unref(plot->arrays);
    g_free(plot);
}

static void free_subscripts(GPtrArray *subscripts)
{
    if (subscripts)
        g_ptr_array_unref(subscripts);
}

static GPtrArray *subscripts_of(const Access *access, isl_set *instances)
{
    const unsigned own = access->array->rank - access->array->private_rank;
    if (own == 0 || own > PLOT_RANK || !holds(isl_map_is_single_valued(access->relation)) ||
        !access->is_certain)
        return NULL;
    g_autoptr(isl_pw_multi_aff) function = isl_pw_multi_aff_from_map(copy(access->relation));
    GPtrArray *subscripts = list_of(expr_unref);
    for (unsigned k = access->array->private_rank; k < access->array->rank; k++)
        g_ptr_array_add(subscripts, expr_from_instance_value(
                                        isl_pw_multi_aff_get_at(function, (int)k), instances));
    return subscripts;
}

/* Fronts follow the outermost loop that is parallel, or else the outermost that could be. */
static void find_parallel(const Program *program, Placer *placer)
{
    const Place *leaf = placer->strand.leaf;
    uint64_t marked = 0;
    for (unsigned depth = 0; depth < leaf->depth; depth++) {
        const Place *band = place_band_at(leaf, depth);
        marked |= (uint64_t)loop_is_concurrent(place_loop_at(leaf, depth)) << depth;
        if (band->depth == depth && program_has_dependences(program))
            placer->parallel |=
                loop_facts(program, band, (unsigned)node_loop_count(band->node)).parallel << depth;
    }
    placer->parallel |= marked;
    placer->front_depth = (unsigned)MAX(g_bit_nth_lsf(marked ? marked : placer->parallel, -1), 0);
}

/* Whether the loop's value follows from those of the loops inside it. */
static bool is_implied(isl_set *values, unsigned depth)
{
    const unsigned inner = set_rank(values) - depth - 1;
    isl_map *all = isl_map_move_dims(isl_map_from_range(copy(values)), isl_dim_in, 0, isl_dim_out,
                                     depth + 1, inner);
    g_autoptr(isl_map) own = keep_outputs(all, depth, 1);
    return holds(isl_map_is_single_valued(own));
}

/* A loop that rounds is a tile loop only if a loop inside it tells its instances apart. */
static void find_tiles(Placer *placer)
{
    const Strand *strand = &placer->strand;
    g_autoptr(isl_set) values = strand_values(strand);
    bool has_points = false;
    for (unsigned depth = strand->leaf->depth; depth-- > 0;) {
        const bool rounds = loop_is_tile(strand, depth);
        placer->rounding |= (uint64_t)(rounds && has_points) << depth;
        placer->implied |= (uint64_t)(!rounds && has_points && is_implied(values, depth)) << depth;
        has_points |= !rounds;
    }
}

/* Statements that share a band agree on its tile loops: one rounds, and for the others the loop
 * adds nothing. The second also holds of tiles of size 1, in a band with larger ones. */
static bool counts_tiles(const GArray *placers, const Place *band, unsigned depth)
{
    const uint64_t members = (UINT64_MAX >> (64 - node_loop_count(band->node))) << band->depth;
    bool rounds = false;
    FOR_ITEMS (const Placer, placer, placers) {
        const Place *leaf = placer->strand.leaf;
        if (leaf->depth <= depth || place_band_at(leaf, depth)->index != band->index)
            continue;
        if (!((placer->rounding | placer->implied) >> depth & 1))
            return false;
        rounds |= (placer->rounding & members) != 0;
    }
    return rounds;
}

static void assign_coordinates(Placer *placer, const GArray *placers)
{
    const Place *leaf = placer->strand.leaf;
    g_autoptr(isl_set) values = strand_values(&placer->strand);
    for (unsigned depth = 0, plain = 0, tiles = 0; depth < leaf->depth; depth++) {
        if (tiles < PLOT_DEPTH && counts_tiles(placers, place_band_at(leaf, depth), depth)) {
            placer->tile_size = MAX(placer->tile_size, loop_reach(values, 0, depth).stride);
            placer->coordinates[depth] = (int)(PLOT_DEPTH + tiles++);
        } else {
            placer->coordinates[depth] = plain < PLOT_DEPTH ? (int)plain++ : -1;
        }
    }
}

static Placer placer_of(const Program *program, const Strand *strand, isl_set *instances)
{
    Placer placer = {
        .strand = *strand, .loops = list_of(expr_unref), .accesses = list_of(free_subscripts)};
    for (unsigned depth = 0; depth < strand->leaf->depth; depth++)
        g_ptr_array_add(placer.loops,
                        expr_from_instance_value(
                            place_loop_value(strand->leaf, strand->statement, depth), instances));
    find_tiles(&placer);
    find_parallel(program, &placer);
    const Statement *statement = program_statement(program, strand->statement);
    for (guint k = 0; statement && k < statement->accesses->len; k++)
        g_ptr_array_add(placer.accesses, subscripts_of(statement_access(statement, k), instances));
    return placer;
}

/* A coordinate is named by the first statement that has it. */
static void name_coordinates(Plot *plot, const Subject *subject, const Placer *placer)
{
    const char **loops = plot->names[SPACE_TRANSFORMED];
    for (unsigned depth = 0; depth < placer->strand.leaf->depth; depth++) {
        const int k = placer->coordinates[depth];
        if (k < 0)
            continue;
        plot->is_parallel[k] = (!loops[k] || plot->is_parallel[k]) && placer->parallel >> depth & 1;
        if (!loops[k] && k < PLOT_DEPTH) {
            plot->depth[SPACE_TRANSFORMED]++;
            plot->first_axis += depth < subject->cursor_depth;
        }
        loops[k] = loops[k] ? loops[k] : place_loop_at(placer->strand.leaf, depth)->name;
    }
    const Statement *statement = program_statement(subject->program, placer->strand.statement);
    isl_set *instances = place_instances(placer->strand.leaf, placer->strand.statement);
    const unsigned arity = MIN(statement ? statement->arity : set_rank(instances), PLOT_DEPTH);
    for (unsigned *k = &plot->depth[SPACE_ORIGINAL]; *k < arity; ++*k)
        plot->names[SPACE_ORIGINAL][*k] =
            statement ? statement->iterators[*k] : dimension_name(instances, *k);
}

static unsigned array_position(Plot *plot, const Array *array, unsigned rank, const long *at)
{
    guint position = 0;
    while (position < plot->arrays->len &&
           g_array_index(plot->arrays, PlotArray, position).name != array->spelling)
        position++;
    const bool is_new = position == plot->arrays->len;
    if (is_new)
        g_array_append_val(plot->arrays, ((PlotArray){.name = array->spelling, .rank = rank}));
    PlotArray *known = &g_array_index(plot->arrays, PlotArray, position);
    for (unsigned k = 0; k < rank; k++) {
        known->low[k] = is_new ? at[k] : MIN(known->low[k], at[k]);
        known->high[k] = is_new ? at[k] : MAX(known->high[k], at[k]);
    }
    return position;
}

static void record_touches(const Recorder *recorder, const Placer *placer, const long *iterators,
                           Point *point)
{
    Plot *plot = recorder->plot;
    const Statement *statement =
        program_statement(recorder->subject->program, placer->strand.statement);
    point->first_touch = plot->touches->len;
    /* A statement reads before it writes. */
    for (int writes = 0; writes < 2; writes++)
        for (guint k = 0; k < placer->accesses->len; k++) {
            const GPtrArray *subscripts = placer->accesses->pdata[k];
            PlotTouch touch = {.writes = writes};
            if (!subscripts || statement_access(statement, k)->writes != writes)
                continue;
            for (guint d = 0; d < subscripts->len; d++)
                touch.at[d] = instance_value(plot->parameters, iterators, subscripts->pdata[d]);
            touch.array = array_position(plot, statement_access(statement, k)->array,
                                         subscripts->len, touch.at);
            g_array_append_val(plot->touches, touch);
        }
    point->touch_count = plot->touches->len - point->first_touch;
}

/* Numbers the keys from 1, in the order in which they come. */
static unsigned number_of(GHashTable *numbers, uint64_t key)
{
    if (!g_hash_table_contains(numbers, hash_key(key)))
        g_hash_table_insert(numbers, hash_key(key),
                            GUINT_TO_POINTER(g_hash_table_size(numbers) + 1));
    return GPOINTER_TO_UINT(g_hash_table_lookup(numbers, hash_key(key)));
}

static void locate(const Recorder *recorder, const Placer *placer, const long *values, Point *point)
{
    const Place *leaf = placer->strand.leaf;
    uint64_t front = placer->front_depth ? place_band_at(leaf, placer->front_depth)->index : 0;
    uint64_t tile = 0;
    for (unsigned depth = 0; depth < leaf->depth; depth++) {
        const int k = placer->coordinates[depth];
        if (depth < placer->front_depth)
            front = hash_mix(front, (uint64_t)values[depth]);
        if (k < 0)
            continue;
        point->at[SPACE_TRANSFORMED][k] = values[depth];
        point->has[SPACE_TRANSFORMED] |= 1U << k;
        if (k >= PLOT_DEPTH)
            tile = hash_mix(hash_mix(tile, place_band_at(leaf, depth)->index),
                            (uint64_t)values[depth]);
    }
    point->tile = tile ? number_of(recorder->tiles, tile) : 0;
    point->front = placer->front_depth ? (long)number_of(recorder->fronts, front) - 1 : -1;
}

static const Placer *placer_for(const Subject *subject, const Code *call)
{
    FOR_ITEMS (const Placer, placer, subject->placers)
        if (placer->strand.leaf->index == call->index &&
            placer->strand.statement == call->statement)
            return placer;
    return NULL;
}

static bool record(Walker *walker, const Code *call)
{
    Recorder *recorder = walker->data;
    const Placer *placer = placer_for(recorder->subject, call);
    g_autofree long *iterators = g_new0(long, call->arguments->len + 1);
    Point point = {.statement = placer->statement,
                   .leaf = call->index,
                   .name = walk_instance(walker, recorder->subject->program, call)};
    for (guint k = 0; k < call->arguments->len; k++)
        iterators[k] = walk_value(walker, call->arguments->pdata[k]);
    const Statement *statement = program_statement(recorder->subject->program, call->statement);
    const unsigned arity = MIN(statement ? statement->arity : call->arguments->len, PLOT_DEPTH);
    memcpy(point.at[SPACE_ORIGINAL], iterators, arity * sizeof(long));
    point.has[SPACE_ORIGINAL] = (1U << arity) - 1;
    long *values = g_new(long, placer->loops->len + 1);
    for (guint depth = 0; depth < placer->loops->len; depth++)
        values[depth] = instance_value(walker->parameters, iterators, placer->loops->pdata[depth]);
    locate(recorder, placer, values, &point);
    record_touches(recorder, placer, iterators, &point);
    g_hash_table_insert(recorder->by_name, point.name,
                        GUINT_TO_POINTER(recorder->plot->points->len + 1));
    g_ptr_array_add(recorder->placer_of, (gpointer)placer);
    g_ptr_array_add(recorder->values_of, values);
    g_array_append_val(recorder->plot->points, point);
    return recorder->plot->points->len <= recorder->most;
}

static bool breaks(const Recorder *recorder, guint source, guint sink)
{
    const Strand *from = &((const Placer *)recorder->placer_of->pdata[source])->strand;
    const Strand *to = &((const Placer *)recorder->placer_of->pdata[sink])->strand;
    const Place *common = place_common(from->leaf, to->leaf);
    for (unsigned depth = 0; depth < common->depth; depth++) {
        const long distance = ((const long *)recorder->values_of->pdata[sink])[depth] -
                              ((const long *)recorder->values_of->pdata[source])[depth];
        if (distance != 0)
            return distance < 0 || loop_is_concurrent(place_loop_at(common, depth));
    }
    return strands_sequencing(from, to) != RUNS_BEFORE;
}

typedef struct {
    const Recorder *recorder;
    const Nearest *dependence;
    bool is_binding; /* False for a sum whose order has been freed. */
} Tracer;

static isl_stat add_arrow(isl_point *pair, void *data)
{
    const Tracer *tracer = data;
    const Recorder *recorder = tracer->recorder;
    const Statement *from = tracer->dependence->source;
    const Statement *to = tracer->dependence->sink;
    const Array *array = tracer->dependence->array;
    g_autoptr(isl_point) owned = pair;
    g_autofree char *source_name = point_format(owned, from->tuple->name, 0, from->arity);
    g_autofree char *sink_name = point_format(owned, to->tuple->name, from->tuple->rank, to->arity);
    const guint source = GPOINTER_TO_UINT(g_hash_table_lookup(recorder->by_name, source_name));
    const guint sink = GPOINTER_TO_UINT(g_hash_table_lookup(recorder->by_name, sink_name));
    if (source && sink) {
        const Arrow arrow = {source - 1, sink - 1, tracer->dependence->kind,
                             array ? array->spelling : NULL,
                             tracer->is_binding && breaks(recorder, source - 1, sink - 1)};
        plot_point(recorder->plot, arrow.sink)->is_broken |= arrow.is_broken;
        g_array_append_val(recorder->plot->arrows, arrow);
    }
    return recorder->plot->arrows->len <= MOST_ARROWS ? isl_stat_ok : isl_stat_error;
}

static void add_arrows(const Recorder *recorder)
{
    const Subject *subject = recorder->subject;
    const char *freed = place_tree(subject->place)->reassociated;
    g_autoptr(GHashTable) statements = strands_by_statement(subject->strands);
    g_autoptr(GArray) dependences = nearest_dependences(subject->program, statements);
    FOR_ITEMS (const Nearest, dependence, dependences) {
        g_autoptr(isl_set) pairs = isl_set_project_out_all_params(
            set_at(isl_map_wrap(copy(dependence->relation)), recorder->plot->parameters));
        const bool is_freed =
            dependence->array && names_contain(freed, dependence->array->spelling);
        if (holds(isl_set_is_bounded(pairs)))
            isl_set_foreach_point(pairs, add_arrow, &(Tracer){recorder, dependence, !is_freed});
    }
}

static Plot *empty_plot(const Subject *subject, GArray *parameters)
{
    Plot *plot = g_new0(Plot, 1);
    *plot = (Plot){.parameters = g_array_ref(parameters),
                   .statements = g_ptr_array_new(),
                   .points = array_of(sizeof(Point), point_clear),
                   .arrows = array_of(sizeof(Arrow), NULL),
                   .touches = array_of(sizeof(PlotTouch), NULL),
                   .arrays = array_of(sizeof(PlotArray), NULL),
                   .cache_lines = subject->request->cache_lines,
                   .line_length = subject->request->line_length};
    FOR_ITEMS (Placer, placer, subject->placers) {
        const char *name = placer->strand.statement->name;
        if (!g_ptr_array_find(plot->statements, name, &placer->statement)) {
            placer->statement = plot->statements->len;
            g_ptr_array_add(plot->statements, (gpointer)name);
        }
        name_coordinates(plot, subject, placer);
    }
    return plot;
}

/* Whether tiles lie on top of each other, as they do where the loops in each start from 0. */
static bool tiles_overlap(const Plot *plot)
{
    g_autoptr(GHashTable) owners = pointer_table(NULL);
    FOR_ITEMS (const Point, point, plot->points) {
        uint64_t place = hash_mix(point->statement + 1, point->leaf);
        for (int k = 0; k < PLOT_DEPTH; k++)
            place = hash_mix(place, (uint64_t)point->at[SPACE_TRANSFORMED][k]);
        const Point *owner = g_hash_table_lookup(owners, hash_key(place));
        if (owner && owner->tile != point->tile)
            return true;
        g_hash_table_insert(owners, hash_key(place), (gpointer)point);
    }
    return false;
}

/* The plot at one choice of parameters, or NULL if it has more than `most` points. */
static Plot *plot_at(const Subject *subject, GArray *parameters, size_t most)
{
    g_autoptr(Plot) plot = empty_plot(subject, parameters);
    g_autoptr(GPtrArray) placers = g_ptr_array_new();
    g_autoptr(GPtrArray) values = list_of(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) fronts = pointer_table(NULL);
    g_autoptr(GHashTable) tiles = pointer_table(NULL);
    Recorder recorder = {subject, plot, most, placers, values, by_name, fronts, tiles};
    Walker walker = {.parameters = parameters,
                     .visit = record,
                     .data = &recorder,
                     .most_steps = MOST_TRACE_INSTANCES};
    if (!walk(&walker, subject->code))
        return NULL;
    if (program_has_dependences(subject->program))
        add_arrows(&recorder);
    plot->tile_count = g_hash_table_size(tiles);
    plot->tiles_overlap = plot->tile_count > 1 && tiles_overlap(plot);
    plot_simulate_cache(plot);
    return plot->arrows->len <= MOST_ARROWS ? g_steal_pointer(&plot) : NULL;
}

/* Large enough for two tiles and for the witness. */
static long preferred_size(const Subject *subject)
{
    const Witness *witness = subject->request->witness;
    long size = PLOT_SIZE;
    FOR_ITEMS (const Placer, placer, subject->placers)
        size = MAX(size, 2 * MIN(placer->tile_size, INT_MAX));
    for (guint k = 0; witness && k < witness->parameters->len; k++)
        size = MAX(size, g_array_index(witness->parameters, Setting, k).value);
    return MIN(size, 200);
}

static void *fail_too_large(const GArray *parameters, GError **error)
{
    g_autofree char *values = settings_format(parameters, "=", " ");
    return fail(error, "a plot shows at most %d points and %d dependences; %s%s%s",
                MOST_PLOT_POINTS, MOST_ARROWS, *values ? "choose smaller values than " : "", values,
                *values ? ", or `goto` a smaller subtree"
                        : "`goto` a smaller subtree, or cut the domain down, as in `force restrict "
                          "i < 8`");
}

/* Shrinks the parameters that are left open until the plot has a comfortable size. */
static Plot *plot_fitted(const Subject *subject, const GArray *given, GError **error)
{
    const long wanted = subject->request->size;
    for (long size = wanted ? wanted : preferred_size(subject);;
         size = size > PLOT_SIZE ? MAX(size * 3 / 4, PLOT_SIZE) : size - 1) {
        g_autoptr(GArray) parameters =
            choose_parameters(subject->program, place_tree(subject->place), given, size, error);
        if (!parameters || !check_finite(subject->place, parameters, error))
            return NULL;
        const bool is_last = wanted || size <= 3 || parameters->len == given->len;
        Plot *plot = plot_at(subject, parameters, is_last ? MOST_PLOT_POINTS : COMFORTABLE_POINTS);
        if (plot)
            plot->size = size;
        if (plot || is_last)
            return plot ? plot : fail_too_large(parameters, error);
    }
}

/* Removes the code that leads to no point, so that the rest of the program costs nothing. */
static bool keep_points(GPtrArray *body, const Subject *subject)
{
    for (guint k = body ? body->len : 0; k-- > 0;) {
        const Code *code = body->pdata[k];
        const bool leads = keep_points(code->body, subject);
        if (!keep_points(code->otherwise, subject) && !leads &&
            !(code->kind == CODE_CALL && placer_for(subject, code)))
            g_ptr_array_remove_index(body, k);
    }
    return body && body->len > 0;
}

static GArray *placers_of(const Program *program, const GArray *strands)
{
    GArray *placers = array_of(sizeof(Placer), placer_clear);
    FOR_ITEMS (const Strand, strand, strands) {
        const Statement *statement = program_statement(program, strand->statement);
        isl_set *instances = place_instances(strand->leaf, strand->statement);
        if (instances && fails(isl_set_is_empty(instances)) &&
            !(statement && statement->is_bookkeeping))
            g_array_append_vals(placers, (Placer[]){placer_of(program, strand, instances)}, 1);
    }
    FOR_ITEMS (Placer, placer, placers)
        assign_coordinates(placer, placers);
    return placers;
}

Plot *plot_new(Generator *generator, const Program *program, const Place *place, size_t member,
               const PlotRequest *request, GError **error)
{
    g_autoptr(GArray) strands = place_strands(place);
    if (strands->len > MOST_STRANDS)
        return fail(error,
                    "there are %u statements here, and a plot takes %d; `goto` a smaller subtree",
                    strands->len, MOST_STRANDS);
    g_autoptr(GPtrArray) code = plain_code(generator, place_tree(place), error);
    if (!code)
        return NULL;
    g_autoptr(GArray) placers = placers_of(program, strands);
    const Subject subject = {program, place,  place->depth + (unsigned)member, request, code,
                             strands, placers};
    keep_points(code, &subject);
    g_autoptr(Plot) plot = plot_fitted(&subject, request->parameters, error);
    if (!plot || !request->witness || plot_mark_witness(plot, request->witness) ||
        request->parameters->len > 0 || request->size)
        return g_steal_pointer(&plot);
    /* Some dependences join other instances at other sizes. */
    g_autoptr(Plot) exact = plot_fitted(&subject, request->witness->parameters, NULL);
    return exact && plot_mark_witness(exact, request->witness) ? g_steal_pointer(&exact)
                                                               : g_steal_pointer(&plot);
}
