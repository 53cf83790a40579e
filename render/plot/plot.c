/* Runs the tree, and records the points, what they touch and their dependences. */
#include "render/plot/plot.h"

#include "codegen/sizes.h"
#include "codegen/walk.h"
#include "render/code/c_code.h"
#include "render/plot/placer.h"
#include "render/views/explain.h"
#include "tree/names.h"
#include "tree/order.h"
#include "tree/target.h"

enum {
    COMFORTABLE_POINTS = 2600,
    MOST_STRANDS = MOST_PLOT_POINTS / 100,
    MOST_ARROWS = 20 * MOST_PLOT_POINTS,
};

/* What is the same at all parameter values. */
typedef struct {
    const Program *program;
    const Place *place;
    unsigned cursor_depth;
    const PlotRequest *request;
    Generator *generator;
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
    point->tile = tile ? number_in(recorder->tiles, hash_key(tile)) : 0;
    point->front =
        placer->front_depth ? (long)number_in(recorder->fronts, hash_key(front)) - 1 : -1;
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

/* Of each statement, the instances that are plotted. */
static isl_union_set *plotted_instances(const Subject *subject, const Node *tree)
{
    isl_union_set *all = no_instances(subject->program->ctx);
    FOR_ITEMS (const Placer, placer, subject->placers) {
        g_autoptr(Place) leaf = place_at(tree, placer->strand.leaf->index);
        isl_set *own = place_instances(leaf, placer->strand.statement);
        all = own ? isl_union_set_add_set(all, copy(own)) : all;
    }
    return all;
}

static isl_set *instances_in(isl_union_set *all, isl_map *relation, enum isl_dim_type side)
{
    isl_space *space = isl_map_get_space(relation);
    return isl_union_set_extract_set(all, side == isl_dim_in ? isl_space_domain(space)
                                                             : isl_space_range(space));
}

static void add_arrows(const Recorder *recorder, const Node *tree)
{
    const Subject *subject = recorder->subject;
    g_autoptr(isl_union_set) plotted = plotted_instances(subject, tree);
    const char *freed = place_tree(subject->place)->reassociated;
    g_autoptr(GHashTable) statements = strands_by_statement(subject->strands);
    g_autoptr(GArray) dependences = nearest_dependences(subject->program, statements);
    FOR_ITEMS (const Nearest, dependence, dependences) {
        isl_map *all = dependence->relation;
        isl_map *shown = isl_map_intersect_range(
            isl_map_intersect_domain(copy(all), instances_in(plotted, all, isl_dim_in)),
            instances_in(plotted, all, isl_dim_out));
        g_autoptr(isl_set) pairs =
            isl_set_project_out_all_params(set_at(isl_map_wrap(shown), recorder->plot->parameters));
        const bool is_freed =
            dependence->array && names_contain(freed, dependence->array->spelling);
        isl_set_foreach_point(pairs, add_arrow, &(Tracer){recorder, dependence, !is_freed});
    }
}

static Plot *empty_plot(const Subject *subject, GArray *parameters)
{
    Plot *plot = plot_empty(parameters, subject->request);
    plot->is_edited = place_tree(subject->place)->hash != subject->program->original->hash;
    FOR_ITEMS (Placer, placer, subject->placers) {
        const char *name = placer->strand.statement->name;
        if (!g_ptr_array_find(plot->statements, name, &placer->statement)) {
            placer->statement = plot->statements->len;
            g_ptr_array_add(plot->statements, (gpointer)name);
        }
        name_coordinates(plot, subject, placer);
        const Place *first = g_array_index(subject->placers, Placer, 0).strand.leaf;
        const Place *leaf = placer->strand.leaf;
        plot->has_separate_nests |=
            placer->statement > 0 && leaf->depth > 0 && place_common(first, leaf)->depth == 0;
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

/* The plot at one choice of parameters, or NULL if it has more than `most` points. */
static Plot *plot_at(const Subject *subject, const Node *tree, const GPtrArray *code,
                     GArray *parameters, size_t most)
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
    if (!walk(&walker, code))
        return NULL;
    if (program_has_dependences(subject->program))
        add_arrows(&recorder, tree);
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

static size_t comfortable_points(const Subject *subject)
{
    const size_t few = subject->request->few_points;
    return few && preferred_size(subject) == PLOT_SIZE ? few : COMFORTABLE_POINTS;
}

static void *fail_too_large(const Subject *subject, const GArray *parameters, GError **error)
{
    g_autofree char *values = settings_format(parameters, "=", " ");
    return fail(
        error,
        "a plot shows at most %d points and %d dependences; %s%s%s%s, or `goto` a smaller subtree",
        MOST_PLOT_POINTS, MOST_ARROWS, *values ? "choose smaller values than " : "", values,
        *values ? ", " : "",
        subject->request->window ? "make the window smaller"
                                 : "show a corner with `plot window 6`");
}

/* The tree with only the instances in the window, if there is one. */
static Node *tree_to_run(const Subject *subject, const GArray *parameters)
{
    const Node *root = place_tree(subject->place);
    if (!subject->request->window)
        return node_ref(root);
    isl_union_set *kept = no_instances(subject->program->ctx);
    FOR_ITEMS (const Piece, piece, root->formula->pieces) {
        isl_set *here = place_instances(subject->place, piece->statement);
        kept = isl_union_set_add_set(
            kept, domain_corner(set_at(copy(here ? here : piece->instances), parameters),
                                subject->request->window));
    }
    Node *draft = node_redraft(root);
    draft_set_formula(draft, formula_of_instances(kept));
    return node_seal(draft);
}

/* The loops that lead to the plot's points, unless those have no end. */
static GPtrArray *code_to_run(const Subject *subject, const Node *tree, const GArray *parameters,
                              GError **error)
{
    if (!tree)
        return fail_isl(error, subject->program->ctx, "isl cannot make this window");
    g_autoptr(Place) place = place_at(tree, subject->place->index);
    const Tuple *endless = endless_statement(place, parameters);
    if (endless)
        return fail(error, "%s has no end of instances; show a corner with `plot window 6`",
                    endless->name);
    GPtrArray *code = plain_code(subject->generator, tree, error);
    keep_points(code, subject);
    return code;
}

/* Shrinks the parameters that are left open until the plot has a comfortable size. */
static Plot *plot_fitted(const Subject *subject, const GArray *given, GError **error)
{
    const long wanted = subject->request->size;
    for (long size = wanted ? wanted : preferred_size(subject);;
         size = size > PLOT_SIZE ? MAX(size * 3 / 4, PLOT_SIZE) : size - 1) {
        g_autoptr(GArray) parameters =
            choose_parameters(subject->program, place_tree(subject->place), given, size, error);
        g_autoptr(Node) tree = parameters ? tree_to_run(subject, parameters) : NULL;
        g_autoptr(GPtrArray) code =
            parameters ? code_to_run(subject, tree, parameters, error) : NULL;
        if (!code)
            return NULL;
        const bool is_last = wanted || size <= 3 || parameters->len == given->len;
        Plot *plot = plot_at(subject, tree, code, parameters,
                             is_last ? MOST_PLOT_POINTS : comfortable_points(subject));
        if (plot)
            plot->size = size;
        if (plot || is_last)
            return plot ? plot : fail_too_large(subject, parameters, error);
    }
}

static void describe_loops(const Plot *plot, const Subject *subject)
{
    g_autoptr(TargetNamer) namer = target_namer_new(place_tree(subject->place));
    FOR_ITEMS (const Placer, placer, subject->placers) {
        const Place *leaf = placer->strand.leaf;
        for (unsigned depth = 0; depth < leaf->depth; depth++) {
            const Place *band = place_band_at(leaf, depth);
            PlotLoop loop = {placer->statement, placer->coordinates[depth],
                             .name = place_loop_at(leaf, depth)->name};
            if (loop.coordinate < 0 || plot_loop(plot, loop.statement, loop.coordinate))
                continue;
            loop.value = strand_value_text(subject->program, &placer->strand, depth);
            loop.target = target_namer_name(namer, band, depth - band->depth);
            g_array_append_val(plot->loops, loop);
        }
    }
}

/* Some dependences join other instances at other sizes, so the witness may need its own. */
static Plot *plot_with_witness(const Subject *subject, GError **error)
{
    const PlotRequest *request = subject->request;
    g_autoptr(Plot) plot = plot_fitted(subject, request->parameters, error);
    if (!plot || !request->witness || plot_mark_witness(plot, request->witness) ||
        request->parameters->len > 0 || request->size)
        return g_steal_pointer(&plot);
    g_autoptr(Plot) exact = plot_fitted(subject, request->witness->parameters, NULL);
    return exact && plot_mark_witness(exact, request->witness) ? g_steal_pointer(&exact)
                                                               : g_steal_pointer(&plot);
}

Plot *plot_new(Generator *generator, const Program *program, const Place *place, size_t member,
               const PlotRequest *request, GError **error)
{
    g_autoptr(GArray) strands = place_strands(place);
    if (strands->len > MOST_STRANDS)
        return fail(error,
                    "there are %u statements here, and a plot takes %d; `goto` a smaller subtree",
                    strands->len, MOST_STRANDS);
    g_autoptr(GArray) placers = placers_of(program, strands);
    const Subject subject = {program, place,  place->depth + (unsigned)member, request, generator,
                             strands, placers};
    Plot *plot = plot_with_witness(&subject, error);
    if (plot)
        describe_loops(plot, &subject);
    return plot;
}
