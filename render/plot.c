/* Runs the tree, and records the points, their dependences and their traffic. */
#include "render/plot.h"

#include "render/c_code.h"
#include "render/sizes.h"
#include "render/walk.h"
#include "tree/affine.h"
#include "tree/locality.h"
#include "tree/order.h"
#include "tree/tiles.h"

enum { USUAL_SIZE = 6, COMFORTABLE_POINTS = 2600 };

/* How to place the instances of one strand. */
typedef struct {
    Strand strand;
    unsigned statement;
    GPtrArray *loops;    /* Each loop's value over the iterators. */
    GPtrArray *accesses; /* For each access, a GPtrArray of subscripts, or NULL. */
    uint64_t tiles;      /* Which loops are tile loops. */
    long strides[PLOT_DEPTH];
    int concurrent; /* The depth of the outermost loop that is or could be parallel, or -1. */
} Placer;

typedef struct {
    Plot *plot;
    const Program *program;
    const Place *place;
    GArray *placers;
    GPtrArray *placer_of; /* By point. */
    GPtrArray *values_of; /* By point: its loop values, as long[]. */
    GHashTable *by_name, *fronts;
    size_t most;
} Recorder;

static void point_clear(gpointer data)
{
    g_free(((Point *)data)->name);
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

static int concurrent_depth(const Program *program, const Strand *strand)
{
    for (unsigned depth = 0; depth < strand->leaf->depth; depth++)
        if (loop_is_concurrent(place_loop_at(strand->leaf, depth)))
            return (int)depth;
    for (unsigned depth = 0; program_has_dependences(program) && depth < strand->leaf->depth;
         depth++) {
        const Place *band = place_band_at(strand->leaf, depth);
        if (loop_facts(program, band, (unsigned)node_loop_count(band->node)).parallel >>
                (depth - band->depth) &
            1)
            return (int)depth;
    }
    return -1;
}

static Placer placer_of(const Program *program, const Strand *strand, isl_set *instances)
{
    Placer placer = {*strand,
                     0,
                     list_of(expr_unref),
                     list_of(free_subscripts),
                     0,
                     {0},
                     concurrent_depth(program, strand)};
    g_autoptr(isl_set) values = strand_values(strand);
    for (unsigned depth = 0, tiles = 0; depth < strand->leaf->depth; depth++) {
        g_ptr_array_add(placer.loops,
                        expr_from_instance_value(
                            place_loop_value(strand->leaf, strand->statement, depth), instances));
        if (depth < 64 && tiles < PLOT_DEPTH && loop_is_tile(strand, depth)) {
            placer.tiles |= (uint64_t)1 << depth;
            placer.strides[tiles++] = loop_reach(values, 0, depth).stride;
        }
    }
    const Statement *statement = program_statement(program, strand->statement);
    for (guint k = 0; statement && k < statement->accesses->len; k++)
        g_ptr_array_add(placer.accesses, subscripts_of(statement_access(statement, k), instances));
    return placer;
}

static void name_coordinates(Plot *plot, const Program *program, const Placer *placer,
                             unsigned cursor_depth)
{
    const Statement *statement = program_statement(program, placer->strand.statement);
    unsigned count = 0;
    for (unsigned depth = 0; depth < placer->strand.leaf->depth && count < PLOT_DEPTH; depth++)
        if (!(placer->tiles >> depth & 1) && count++ >= plot->depth[SPACE_TRANSFORMED]) {
            plot->names[SPACE_TRANSFORMED][plot->depth[SPACE_TRANSFORMED]++] =
                place_loop_at(placer->strand.leaf, depth)->name;
            plot->first_axis += depth < cursor_depth;
        }
    for (unsigned *k = &plot->depth[SPACE_ORIGINAL];
         statement && *k < MIN(statement->arity, PLOT_DEPTH); ++*k)
        plot->names[SPACE_ORIGINAL][*k] = statement->iterators[*k];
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
    const Statement *statement = program_statement(recorder->program, placer->strand.statement);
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

static void locate(const Recorder *recorder, const Placer *placer, const long *values, Point *point)
{
    uint64_t front =
        hash_mix(1, placer->concurrent >= 0
                        ? place_band_at(placer->strand.leaf, (unsigned)placer->concurrent)->index
                        : 0);
    for (unsigned depth = 0, plain = 0, tiles = 0; depth < placer->loops->len; depth++) {
        front = (int)depth < placer->concurrent ? hash_mix(front, (uint64_t)values[depth]) : front;
        if (depth < 64 && placer->tiles >> depth & 1) {
            const long number = values[depth] / placer->strides[tiles] + (1L << 20);
            point->tile = (long)(hash_mix((uint64_t)point->tile, (uint64_t)number) >> 2 << 1 |
                                 ((uint64_t)(point->tile + number) & 1));
            point->colour += (unsigned)(number * (tiles++ % 2 ? 1 : 2));
        } else if (plain < PLOT_DEPTH) {
            point->at[SPACE_TRANSFORMED][plain++] = values[depth];
        }
    }
    if (placer->concurrent >= 0 && !g_hash_table_contains(recorder->fronts, hash_key(front)))
        g_hash_table_insert(recorder->fronts, hash_key(front),
                            GUINT_TO_POINTER(g_hash_table_size(recorder->fronts)));
    point->front =
        placer->concurrent >= 0
            ? (long)GPOINTER_TO_UINT(g_hash_table_lookup(recorder->fronts, hash_key(front)))
            : -1;
}

static bool record(Walker *walker, const Code *call)
{
    Recorder *recorder = walker->data;
    const Placer *placer = NULL;
    FOR_ITEMS (const Placer, each, recorder->placers)
        placer =
            each->strand.leaf->index == call->index && each->strand.statement == call->statement
                ? each
                : placer;
    if (!placer)
        return true;
    long iterators[MOST_LOOP_DEPTH];
    Point point = {.statement = placer->statement,
                   .leaf = call->index,
                   .name = walk_instance(walker, recorder->program, call)};
    for (guint k = 0; k < call->arguments->len; k++)
        iterators[k] = walk_value(walker, call->arguments->pdata[k]);
    memcpy(point.at[SPACE_ORIGINAL], iterators,
           MIN(call->arguments->len, PLOT_DEPTH) * sizeof(long));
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
} Tracer;

static isl_stat add_arrow(isl_point *pair, void *data)
{
    const Tracer *tracer = data;
    const Recorder *recorder = tracer->recorder;
    const Statement *from = tracer->dependence->source;
    const Statement *to = tracer->dependence->sink;
    g_autoptr(isl_point) owned = pair;
    g_autofree char *source_name = point_format(owned, from->tuple->name, 0, from->arity);
    g_autofree char *sink_name = point_format(owned, to->tuple->name, from->tuple->rank, to->arity);
    const guint source = GPOINTER_TO_UINT(g_hash_table_lookup(recorder->by_name, source_name));
    const guint sink = GPOINTER_TO_UINT(g_hash_table_lookup(recorder->by_name, sink_name));
    if (source && sink) {
        const Arrow arrow = {source - 1, sink - 1, tracer->dependence->kind,
                             breaks(recorder, source - 1, sink - 1)};
        plot_point(recorder->plot, arrow.sink)->is_broken |= arrow.is_broken;
        g_array_append_val(recorder->plot->arrows, arrow);
    }
    return recorder->plot->arrows->len < 20 * MOST_PLOT_POINTS ? isl_stat_ok : isl_stat_error;
}

static void add_arrows(const Recorder *recorder, const GArray *strands)
{
    g_autoptr(GHashTable) statements = strands_by_statement(strands);
    g_autoptr(GArray) dependences = nearest_dependences(recorder->program, statements);
    FOR_ITEMS (const Nearest, dependence, dependences) {
        g_autoptr(isl_set) pairs = isl_set_project_out_all_params(
            set_at(isl_map_wrap(copy(dependence->relation)), recorder->plot->parameters));
        if (holds(isl_set_is_bounded(pairs)))
            isl_set_foreach_point(pairs, add_arrow, &(Tracer){recorder, dependence});
    }
}

/* A fully associative cache that evicts the line used longest ago. Rows start on line boundaries.
 */
static void simulate_cache(Plot *plot)
{
    g_autoptr(GQueue) lines = g_queue_new();
    unsigned misses = 0;
    FOR_ITEMS (Point, point, plot->points) {
        for (guint k = point->first_touch; k < point->first_touch + point->touch_count; k++) {
            PlotTouch *touch = &g_array_index(plot->touches, PlotTouch, k);
            const PlotArray *array = &g_array_index(plot->arrays, PlotArray, touch->array);
            uint64_t line = hash_mix(1, touch->array);
            for (unsigned d = 0; d < array->rank; d++)
                line = hash_mix(line, (uint64_t)(touch->at[d] - array->low[d]) /
                                          (d + 1 == array->rank ? plot->line_length : 1));
            misses += touch->misses = !g_queue_remove(lines, hash_key(line));
            g_queue_push_head(lines, hash_key(line));
            if (g_queue_get_length(lines) > plot->cache_lines)
                g_queue_pop_tail(lines);
        }
        point->misses = misses;
    }
}

static Plot *empty_plot(TAKE GArray *parameters, const PlotRequest *request)
{
    Plot *plot = g_new0(Plot, 1);
    *plot = (Plot){.parameters = parameters,
                   .statements = g_ptr_array_new(),
                   .points = array_of(sizeof(Point), point_clear),
                   .arrows = array_of(sizeof(Arrow), NULL),
                   .touches = array_of(sizeof(PlotTouch), NULL),
                   .arrays = array_of(sizeof(PlotArray), NULL),
                   .cache_lines = request->cache_lines,
                   .line_length = request->line_length};
    return plot;
}

/* The plot at one choice of parameters, or NULL if it has more than `most` points. */
static Plot *attempt(Recorder recorder, const GPtrArray *code, const GArray *strands,
                     unsigned cursor_depth)
{
    g_autoptr(Plot) plot = recorder.plot;
    g_autoptr(GPtrArray) placer_list = recorder.placer_of = g_ptr_array_new();
    g_autoptr(GPtrArray) values = recorder.values_of = list_of(g_free);
    g_autoptr(GHashTable) by_name = recorder.by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) fronts = recorder.fronts = pointer_table(NULL);
    FOR_ITEMS (Placer, placer, recorder.placers) {
        if (!g_ptr_array_find(plot->statements, placer->strand.statement->name,
                              &placer->statement)) {
            placer->statement = plot->statements->len;
            g_ptr_array_add(plot->statements, (gpointer)placer->strand.statement->name);
        }
        name_coordinates(plot, recorder.program, placer, cursor_depth);
    }
    if (!walk(&(Walker){.parameters = plot->parameters,
                        .visit = record,
                        .data = &recorder,
                        .most_steps = MOST_TRACE_INSTANCES},
              code))
        return NULL;
    if (program_has_dependences(recorder.program))
        add_arrows(&recorder, strands);
    simulate_cache(plot);
    return g_steal_pointer(&plot);
}

static void mark_witness(const Plot *plot, const Witness *witness)
{
    FOR_ITEMS (Point, point, plot->points)
        point->is_witness =
            same_text(point->name, witness->source) || same_text(point->name, witness->sink);
}

/* Large enough for two tiles and for the witness. */
static long preferred_size(const GArray *placers, const Witness *witness)
{
    long size = USUAL_SIZE;
    FOR_ITEMS (const Placer, placer, placers)
        for (size_t k = 0; k < PLOT_DEPTH; k++)
            size = MAX(size, 2 * placer->strides[k]);
    for (guint k = 0; witness && k < witness->parameters->len; k++)
        size = MAX(size, g_array_index(witness->parameters, Setting, k).value);
    return MIN(size, 200);
}

Plot *plot_new(Generator *generator, const Program *program, const Place *place, size_t member,
               const PlotRequest *request, GError **error)
{
    g_autoptr(GPtrArray) code = plain_code(generator, place_tree(place), error);
    g_autoptr(GArray) strands = place_strands(place);
    g_autoptr(GArray) placers = array_of(sizeof(Placer), placer_clear);
    if (!code || strands->len > MOST_PLOT_POINTS / 100)
        return fail(error,
                    "there are %u statements here, and a plot takes %d; go to a smaller subtree",
                    strands->len, MOST_PLOT_POINTS / 100);
    FOR_ITEMS (const Strand, strand, strands) {
        const Statement *statement = program_statement(program, strand->statement);
        isl_set *instances = place_instances(strand->leaf, strand->statement);
        if (instances && fails(isl_set_is_empty(instances)) &&
            !(statement && statement->is_bookkeeping))
            g_array_append_vals(placers, (Placer[]){placer_of(program, strand, instances)}, 1);
    }
    g_autoptr(Place) root = place_root(place_tree(place));
    for (long size = preferred_size(placers, request->witness);;
         size = size > USUAL_SIZE ? MAX(size * 3 / 4, USUAL_SIZE) : size - 1) {
        g_autoptr(GArray) parameters =
            choose_parameters(program, root->node, request->parameters, size, error);
        if (!parameters || !check_finite(root, parameters, error))
            return NULL;
        const bool is_last = size <= 3 || parameters->len == request->parameters->len;
        Recorder recorder = {.plot = empty_plot(g_array_ref(parameters), request),
                             .program = program,
                             .place = place,
                             .placers = placers,
                             .most = is_last ? MOST_PLOT_POINTS : COMFORTABLE_POINTS};
        Plot *plot = attempt(recorder, code, strands, place->depth + (unsigned)member);
        if (plot && request->witness)
            mark_witness(plot, request->witness);
        g_autofree char *values = settings_format(parameters, "=", " ");
        if (plot || is_last)
            return plot ? plot
                        : fail(error, "a plot shows at most %d points; %s%s", MOST_PLOT_POINTS,
                               *values ? "choose smaller values than "
                                       : "go to a smaller subtree, or `force restrict` the domain",
                               values);
    }
}
