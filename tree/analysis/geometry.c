#include "tree/analysis/polytope.h"

#include <math.h>

enum { MOST_PARTS = 12, MOST_SAMPLES = 600 };

/* A polytope with the bounds of each of its loops, and values for the counters. */
typedef struct {
    GPtrArray *bounds;
    double strides[MOST_LEVELS], counters[MOST_LEVELS];
    Level *levels;
} Scan;

static void scan_clear(Scan *scan)
{
    g_clear_pointer(&scan->bounds, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scan, scan_clear)

static double form_at(const Form *form, const double *counters, unsigned count)
{
    double value = form->constant;
    for (unsigned k = 0; k < count; k++)
        value += form->factors[k] * counters[k];
    return value;
}

/* The iterations of a loop at the present counters, and its first value. */
static double trips_at(const Scan *scan, unsigned level, double *first)
{
    double low = -INFINITY;
    double high = INFINITY;
    const GArray *bounds = scan->bounds->pdata[level];
    FOR_ITEMS (const Form, bound, bounds) {
        const double limit = -form_at(bound, scan->counters, level) / bound->factors[level];
        if (bound->factors[level] > 0)
            low = fmax(low, ceil(limit - 1e-6));
        else
            high = fmin(high, floor(limit + 1e-6));
    }
    if (isinf(low))
        low = isinf(high) ? 0 : high - UNBOUNDED_TRIPS + 1;
    *first = low;
    if (scan->strides[level] == 0)
        return 1;
    return isinf(high) ? UNBOUNDED_TRIPS : fmax(high - low + 1, 0);
}

/* Full runs have a bin to themselves, since blocks of copies need exactly that many iterations. */
static void add_to_bins(Level *level, double trips, double runs)
{
    TripBin *nearest = NULL;
    for (TripBin *bin = level->bins; bin < level->bins + level->bin_count; bin++)
        if ((bin->trips == level->most) == (trips == level->most) &&
            (!nearest || fabs(bin->trips - trips) < fabs(nearest->trips - trips)))
            nearest = bin;
    if (!nearest || (nearest->trips != trips && level->bin_count + 1 < MOST_TRIP_BINS))
        nearest = &level->bins[level->bin_count++];
    nearest->share += runs;
    nearest->trips += (trips - nearest->trips) * (runs / nearest->share);
}

/* Goes through the loops in a mask, each at `points` values that stand for all. The first and the
 * last are often partial tiles, so they stand only for themselves. */
static void sample(Scan *scan, uint32_t loops, double runs, unsigned points)
{
    const unsigned level = (unsigned)__builtin_ctz(loops);
    const uint32_t inner = loops & (loops - 1);
    double first = 0;
    const double trips = trips_at(scan, level, &first);
    if (trips == 0)
        return;
    add_to_bins(&scan->levels[level], trips, runs);
    const unsigned count = (unsigned)fmin(trips, points);
    const unsigned ends = count < trips && points >= 4 ? 2 : 0;
    const double width = (trips - ends) / (count - ends);
    for (unsigned k = 0; inner && k < count; k++) {
        const bool is_end = k < ends;
        scan->counters[level] =
            first + (is_end ? k * (trips - 1) : ends / 2.0 + floor((k - ends + 0.5) * width));
        sample(scan, inner, is_end ? runs : runs * width, points);
    }
}

static void describe_bounds(Level *level, const GArray *bounds, unsigned depth)
{
    level->bounds = bounds->len;
    FOR_ITEMS (const Form, lower, bounds) {
        level->needs_sizes |= lower->has_sizes;
        for (unsigned k = 0; k < depth; k++)
            level->bounded_by |= (uint32_t)(lower->factors[k] != 0) << k;
        FOR_ITEMS (const Form, upper, bounds) {
            bool is_parallel = lower->factors[depth] > 0 && !lower->has_sizes && !upper->has_sizes;
            for (unsigned k = 0; k <= depth; k++)
                is_parallel &= lower->factors[k] == -upper->factors[k];
            const double most =
                floor((lower->constant + upper->constant) / lower->factors[depth]) + 1;
            if (is_parallel && (level->most == 0 || most < level->most))
                level->most = most;
        }
    }
}

/* The loops whose bounds are tied to those of one, directly or through others. */
static uint32_t tied_loops(const Scan *scan, unsigned level)
{
    uint32_t tied = 1U << level;
    for (uint32_t before = 0; before != tied;) {
        before = tied;
        for (unsigned k = 0; k < scan->bounds->len; k++)
            if ((scan->levels[k].bounded_by | 1U << k) & tied)
                tied |= scan->levels[k].bounded_by | 1U << k;
    }
    return tied;
}

/* Fills in the trips of each level, and gives their product. Loops that are not tied to each other
 * are sampled apart. */
static double count_trips(Scan *scan)
{
    const unsigned depth = scan->bounds->len;
    for (unsigned k = 0; k < depth; k++)
        describe_bounds(&scan->levels[k], scan->bounds->pdata[k], k);
    double product = 1;
    for (unsigned k = 0; k < depth; k++) {
        const uint32_t tied = tied_loops(scan, k);
        const double points = pow(MOST_SAMPLES, 1 / fmax(__builtin_popcount(tied) - 1, 2));
        if ((unsigned)__builtin_ctz(tied) == k)
            sample(scan, tied, 1, (unsigned)fmax(round(points), 2));
        Level *level = &scan->levels[k];
        double runs = 0;
        for (unsigned bin = 0; bin < level->bin_count; bin++)
            runs += level->bins[bin].share;
        for (unsigned bin = 0; bin < level->bin_count; bin++) {
            level->bins[bin].share /= runs;
            level->trips += level->bins[bin].share * level->bins[bin].trips;
        }
        product *= level->trips;
    }
    return product;
}

static void add_iterators(Polytope *polytope, unsigned rank)
{
    for (unsigned k = 0; k < rank && polytope->values->len < MOST_LEVELS; k++) {
        Form iterator = {0};
        iterator.factors[FIRST_ITERATOR + k] = 1;
        g_array_append_val(polytope->values, iterator);
    }
}

/* The instance that lies at this share of the way through each loop. */
static void point_at(Scan *scan, const Polytope *polytope, double share, long *point)
{
    for (unsigned k = 0; k < scan->bounds->len; k++) {
        const double trips = trips_at(scan, k, &scan->counters[k]);
        scan->counters[k] += floor(fmax(trips - 1, 0) * share);
        point[k] =
            lround(form_at(&g_array_index(polytope->values, Form, k), scan->counters, k + 1));
    }
}

/* What does not depend on the schedule. False if there are no instances. */
static bool measure_instances(Geometry *geometry, isl_basic_set *part, const GArray *sizes)
{
    g_auto(Polytope) polytope = polytope_of(part, sizes, NULL);
    if (polytope.is_too_large)
        return false;
    geometry->rank = (unsigned)count_of(isl_basic_set_dim(part, isl_dim_set));
    add_iterators(&polytope, geometry->rank);
    Level levels[MOST_ITERATORS] = {0};
    g_auto(Scan) scan = {.levels = levels};
    if (!(scan.bounds = polytope_scan(&polytope, scan.strides)))
        return false;
    geometry->instances = count_trips(&scan);
    point_at(&scan, &polytope, 0, geometry->first);
    point_at(&scan, &polytope, 1, geometry->last);
    point_at(&scan, &polytope, 0.5, geometry->centre);
    for (unsigned k = 0; k < geometry->rank; k++)
        geometry->spans[k] = trips_at(&scan, k, &(double){0});
    return geometry->instances > 0;
}

/* Linear equations over the iterators, kept solved. */
typedef struct {
    Slope rows[MOST_ITERATORS];
    unsigned pivots[MOST_ITERATORS], count;
} Equations;

static void subtract_row(Slope *row, const Slope *other, double factor)
{
    for (unsigned k = 0; k < MOST_ITERATORS; k++)
        row->factors[k] -= factor * other->factors[k];
    row->constant -= factor * other->constant;
}

/* Adds `slope . x = value`, unless the earlier equations decide the left side. */
static void add_equation(Equations *equations, const Slope *slope, double value)
{
    Slope row = *slope;
    row.constant = value;
    for (unsigned k = 0; k < equations->count; k++)
        subtract_row(&row, &equations->rows[k], row.factors[equations->pivots[k]]);
    unsigned pivot = MOST_ITERATORS;
    while (pivot > 0 && fabs(row.factors[pivot - 1]) < 1e-9)
        pivot--;
    if (pivot-- == 0)
        return;
    Slope *added = &equations->rows[equations->count];
    *added = (Slope){0};
    subtract_row(added, &row, -1 / row.factors[pivot]);
    for (unsigned k = 0; k < equations->count; k++)
        subtract_row(&equations->rows[k], added, equations->rows[k].factors[pivot]);
    equations->pivots[equations->count++] = pivot;
}

static void solve(const Equations *equations, double *solution)
{
    for (unsigned k = 0; k < equations->count; k++)
        solution[equations->pivots[k]] = round(equations->rows[k].constant * 1024) / 1024;
}

/* A step of one loop keeps the others where they are, as far as that is possible. A loop that is
 * no tile loop moves within its tile, so the tiles count last for it. */
static void find_step(Geometry *geometry, const Equations *domain, const Slope *slopes,
                      unsigned level, double stride)
{
    Equations equations = *domain;
    add_equation(&equations, &slopes[level], stride);
    const bool is_tile = geometry->levels[level].is_tile;
    for (int pass = 0; pass < 2; pass++) {
        for (unsigned k = level; k-- > 0;)
            if (pass || is_tile || !geometry->levels[k].is_tile)
                add_equation(&equations, &slopes[k], 0);
        for (unsigned k = level + 1; k < geometry->depth; k++)
            if (pass || is_tile || !geometry->levels[k].is_tile)
                add_equation(&equations, &slopes[k], 0);
    }
    solve(&equations, geometry->levels[level].step);
}

static void find_origin(Geometry *geometry, const Equations *domain, const Slope *slopes)
{
    Equations equations = *domain;
    for (unsigned k = 0; k < geometry->depth; k++)
        if (!geometry->levels[k].is_tile)
            add_equation(&equations, &slopes[k], -slopes[k].constant);
    solve(&equations, geometry->origin);
}

typedef struct {
    isl_basic_set *part;
    isl_aff *found;
} PieceSearch;

static isl_stat keep_piece(TAKE isl_set *where, TAKE isl_aff *value, void *data)
{
    PieceSearch *search = data;
    if (!search->found ||
        !set_is_empty(isl_set_intersect(copy(where), isl_set_from_basic_set(copy(search->part))))) {
        isl_aff_free(search->found);
        search->found = copy(value);
    }
    isl_set_free(where);
    isl_aff_free(value);
    return isl_stat_ok;
}

static bool add_loop_values(Polytope *polytope, const Strand *strand, isl_basic_set *part)
{
    for (unsigned depth = 0; depth < strand->leaf->depth; depth++) {
        g_autoptr(isl_pw_aff) value = place_loop_value(strand->leaf, strand->statement, depth);
        PieceSearch search = {part, NULL};
        isl_pw_aff_foreach_piece(value, keep_piece, &search);
        g_autoptr(isl_aff) piece = search.found;
        if (!piece)
            return false;
        const Form form = polytope_form(polytope, piece);
        g_array_append_val(polytope->values, form);
    }
    return !polytope->is_too_large;
}

/* Sampling errs most on the tile loops, so those take the correction to the known total. */
static void count_runs(Geometry *geometry, double product)
{
    unsigned tiles = 0;
    for (unsigned k = 0; k < geometry->depth; k++)
        tiles += geometry->levels[k].is_tile && geometry->levels[k].trips > 1;
    double runs = geometry->instances;
    for (unsigned k = geometry->depth; k-- > 0;) {
        Level *level = &geometry->levels[k];
        if (level->is_tile && level->trips > 1 && product > 0)
            level->trips *= pow(geometry->instances / product, 1.0 / tiles);
        level->trips = fmax(level->trips, 1);
        level->runs = runs = fmax(runs / level->trips, 1);
    }
}

static bool measure_loops(Geometry *geometry, const Strand *strand, isl_basic_set *part,
                          const GArray *sizes, const Program *program)
{
    g_auto(Polytope) polytope = polytope_of(part, sizes, program);
    if (strand->leaf->depth > MOST_LEVELS || !add_loop_values(&polytope, strand, part))
        return false;
    add_iterators(&polytope, geometry->rank);
    Slope slopes[MOST_LEVELS] = {0};
    geometry->depth = polytope.values->len;
    for (unsigned k = 0; k < geometry->depth; k++) {
        const Form *value = &g_array_index(polytope.values, Form, k);
        slopes[k] = polytope_slope(&polytope, value);
        Level *level = &geometry->levels[k];
        level->is_tile = form_has_quotient(value);
        level->ends[0] = level->ends[1] = slopes[k].constant;
        for (unsigned iterator = 0; iterator < geometry->rank; iterator++) {
            level->ends[0] += slopes[k].factors[iterator] * (double)geometry->first[iterator];
            level->ends[1] += slopes[k].factors[iterator] * (double)geometry->last[iterator];
        }
    }
    Equations within = {0};
    Equations on = {0};
    FOR_ITEMS (const Form, equality, polytope.equalities) {
        const Slope slope = polytope_slope(&polytope, equality);
        add_equation(&within, &slope, 0);
        add_equation(&on, &slope, -slope.constant);
    }
    g_auto(Scan) scan = {.levels = geometry->levels};
    if (!(scan.bounds = polytope_scan(&polytope, scan.strides)))
        return false;
    const double product = count_trips(&scan);
    for (unsigned k = 0; k < geometry->depth; k++)
        if (scan.strides[k] != 0)
            find_step(geometry, &within, slopes, k, scan.strides[k]);
    find_origin(geometry, &on, slopes);
    while (geometry->depth > strand->leaf->depth && scan.strides[geometry->depth - 1] == 0)
        geometry->depth--;
    count_runs(geometry, product);
    return true;
}

/* Convex parts without common points. */
static isl_basic_set_list *parts_of(isl_set *instances)
{
    g_autoptr(isl_set) known = isl_set_compute_divs(copy(instances));
    if (isl_set_n_basic_set(known) > 1)
        known = isl_set_coalesce(known);
    if (isl_set_n_basic_set(known) > MOST_PARTS)
        known = isl_set_from_basic_set(isl_set_simple_hull(isl_set_remove_divs(known)));
    if (isl_set_n_basic_set(known) > 1)
        known = isl_set_compute_divs(isl_set_make_disjoint(known));
    return isl_set_get_basic_set_list(known);
}

GArray *strand_geometry(const Strand *strand, const GArray *sizes, const Program *program)
{
    GArray *geometries = array_of(sizeof(Geometry), NULL);
    isl_set *instances = place_instances(strand->leaf, strand->statement);
    g_autoptr(isl_basic_set_list) parts = instances ? parts_of(instances) : NULL;
    for (int k = 0; parts && k < isl_basic_set_list_size(parts); k++) {
        g_autoptr(isl_basic_set) part = isl_basic_set_list_get_at(parts, k);
        Geometry geometry = {0};
        if (measure_instances(&geometry, part, sizes) &&
            measure_loops(&geometry, strand, part, sizes, program))
            g_array_append_val(geometries, geometry);
    }
    return geometries;
}

static uint64_t with_shape(uint64_t key, const Formula *formula, const Tuple *statement)
{
    const Piece *piece = formula_piece(formula, statement);
    return hash_mix(key, piece ? piece->shape : (uintptr_t)statement);
}

uint64_t geometry_key(const Strand *strand)
{
    uint64_t key = strand->statement->rank;
    for (const Place *place = strand->leaf->parent; place; place = place->parent) {
        const Node *node = place->node;
        for (size_t k = node_loop_count(node); k-- > 0;)
            key = with_shape(key, node_loop(node, k)->value, strand->statement);
        if (node->kind == NODE_DOMAIN || node->kind == NODE_FILTER)
            key = with_shape(key, node->formula, strand->statement);
        else if (node->kind != NODE_BAND && node->formula)
            key = hash_mix(hash_mix(key, node->own_hash), (uintptr_t)strand->statement);
    }
    return key;
}

double instances_in(isl_set *instances, const GArray *sizes)
{
    g_autoptr(isl_basic_set_list) parts = instances ? parts_of(instances) : NULL;
    double count = 0;
    for (int k = 0; parts && k < isl_basic_set_list_size(parts); k++) {
        g_autoptr(isl_basic_set) part = isl_basic_set_list_get_at(parts, k);
        Geometry geometry = {0};
        count += measure_instances(&geometry, part, sizes) ? geometry.instances : 0;
    }
    return count;
}

double instances_below(const Place *place, const GArray *sizes)
{
    double count = 0;
    FOR_EACH (const Tuple, statement, place_statements(place))
        count += instances_in(place_instances(place, statement), sizes);
    return count;
}

double level_rounds(const Level *level, double width)
{
    double rounds = 0;
    for (unsigned k = 0; k < level->bin_count; k++)
        rounds += level->bins[k].share * ceil(level->bins[k].trips / width - 1e-6);
    return fmax(rounds, 1);
}

double level_full_share(const Level *level, double width)
{
    double full = 0;
    double all = 0;
    for (unsigned k = 0; k < level->bin_count; k++) {
        full += level->bins[k].share * floor(level->bins[k].trips / width + 1e-6) * width;
        all += level->bins[k].share * level->bins[k].trips;
    }
    return all > 0 ? fmin(full / all, 1) : 0;
}
