/* A nest that accumulates into one reference, and reuses every element that it touches.
 *
 * One parallel loop runs along the target's rows, in vectors: the columns. Another leaves the
 * vector operands alone: the rows. A tile of the target, some rows by some vectors, stays in
 * registers across the loops that accumulate. The vector operands of a panel of columns are packed
 * so that they stay in the second cache, while each strip of rows stays in the first:
 *
 *     batch..., column tiles, depth tiles, pack, rows, columns, accumulating loops, copies */
#include "search/auto/planner.h"

#include "ir/linear.h"

#include <math.h>

enum {
    NO_LOOP = MOST_NEST,
    LEAST_DEPTH = 4,
    MOST_ROWS = 12,
    MOST_VECTORS = 8,
    SHORT_SUM = 100,
    FEWEST_COLUMNS = 4
};
/* What an instance costs more in a partial tile. */
static const double EDGE_COST = 4;
/* The share of the columns in partial tiles from which they get a nest of their own. */
static const double TRIMMED_SHARE = 0.002;

/* What the threads get. */
typedef enum {
    SHARE_BY_EXTENTS, /* Whichever loop is long enough. */
    SHARE_COLUMNS,    /* Panels, which each thread packs for itself. */
    SHARE_PANEL_ROWS, /* The rows that pass one panel, which all of them read. */
} Partition;

typedef struct {
    Partition partition;
    Planner *planner;
    const Profile *profile;
    const AccessGroup *target;
    unsigned column, row, sum; /* `sum` is the first of the accumulating loops. */
    double depth;              /* The instances for one element of the target. */
    unsigned targets, vector_operands, scalar_operands;
    long rows, vectors, lanes, width; /* Of the register tile. */
} Contraction;

static bool accumulates(const Contraction *nest, unsigned loop)
{
    return group_step(nest->target, loop) == STEP_NONE;
}

static bool is_vector_operand(const Contraction *nest, const AccessGroup *reference)
{
    return !reference->writes && group_step(reference, nest->column) != STEP_NONE;
}

static bool find_columns(Contraction *nest, bool is_edge)
{
    const Profile *profile = nest->profile;
    for (unsigned loop = profile->count; loop-- > 0;) {
        if (accumulates(nest, loop)) {
            nest->sum = loop;
            nest->depth *= profile->lengths[loop];
        } else if (!has_bit(profile->facts.coincident, loop)) {
            return false;
        } else if (group_step(nest->target, loop) == STEP_NEIGHBOUR &&
                   nest->target->steps[loop][nest->target->array->rank - 1] == 1 &&
                   profile->extents[loop] >= (is_edge ? 2 : FEWEST_COLUMNS)) {
            nest->column = loop;
        }
    }
    return nest->column != NO_LOOP && nest->depth >= LEAST_DEPTH;
}

static void find_rows(Contraction *nest)
{
    const Profile *profile = nest->profile;
    double best = 0;
    for (unsigned loop = 0; loop < profile->count; loop++) {
        double score = 0;
        FOR_ITEMS (const AccessGroup, reference, profile->references)
            if (is_vector_operand(nest, reference) && group_step(reference, loop) == STEP_NONE)
                score += fmin(profile->extents[loop], 256);
        if (loop != nest->column && !accumulates(nest, loop) && profile->extents[loop] > 1 &&
            score > 0 && score >= best) {
            best = score;
            nest->row = loop;
        }
    }
    FOR_ITEMS (const AccessGroup, reference, profile->references) {
        nest->targets += reference->writes;
        nest->vector_operands += is_vector_operand(nest, reference);
        nest->scalar_operands += !reference->writes && !is_vector_operand(nest, reference);
    }
}

/* The share of a loop's iterations that fall in partial tiles. */
static double edge_share(const Profile *profile, unsigned loop, long size)
{
    const double extent = profile->extents[loop];
    return has_bit(profile->ragged, loop) ? fmin((double)size / extent, 1)
                                          : fmod(extent, (double)size) / extent;
}

static double shape_cost(const Contraction *nest, long block)
{
    const Profile *profile = nest->profile;
    const long rows = nest->rows;
    const long sums = rows * nest->vectors * nest->targets;
    const long held = rows > 1 ? nest->vectors * nest->vector_operands : 1;
    if (sums + held + MAX(nest->scalar_operands, 1) + profile->has_temporaries +
                profile->has_factors >
            nest->planner->machine->vector_registers ||
        block % rows != 0 || block % nest->width != 0 ||
        (double)nest->width > profile->extents[nest->column])
        return INFINITY;
    /* A product with a factor takes the place of a multiply-add, which a load does not. */
    const long overhead = nest->vectors * nest->vector_operands +
                          rows * (nest->scalar_operands + 2 * profile->has_factors);
    const double edges = edge_share(profile, nest->column, nest->width) +
                         (rows > 1 ? edge_share(profile, nest->row, rows) : 0);
    return (1 + (double)overhead / (double)sums) * fmax(CHAINS / (double)sums, 1) *
           (1 + EDGE_COST * edges) / (double)nest->lanes;
}

static void choose_shape(Contraction *nest, long block)
{
    double best = INFINITY;
    Contraction shape = *nest;
    const long most_rows = nest->row == NO_LOOP ? 1 : MOST_ROWS;
    nest->rows = nest->vectors = 1;
    nest->lanes = 2;
    for (shape.lanes = planner_lanes(nest->planner, nest->profile); shape.lanes >= 2;
         shape.lanes /= 2)
        for (shape.rows = 1; shape.rows <= most_rows; shape.rows++)
            for (shape.vectors = 1; shape.vectors <= MOST_VECTORS; shape.vectors++) {
                shape.width = shape.vectors * shape.lanes;
                if (shape_cost(&shape, block) < best) {
                    best = shape_cost(&shape, block);
                    *nest = shape;
                }
            }
    if (nest->row != NO_LOOP)
        nest->rows = planner_size(nest->planner, nest->profile, "rows", (double)nest->rows, 1);
    nest->vectors = planner_size(nest->planner, nest->profile, "vectors", (double)nest->vectors, 1);
    nest->width = nest->vectors * nest->lanes;
}

/* A partial tile keeps nothing in registers, so the last columns get a narrower tile of their own.
 */
static bool trim_columns(const Contraction *nest, Around around)
{
    Planner *planner = nest->planner;
    const Profile *profile = nest->profile;
    const double columns = profile->extents[nest->column];
    const double left = fmod(columns, (double)nest->width);
    if (around.is_trimmed || has_bit(profile->ragged, nest->column) || left < 2 ||
        left == columns ||
        !planner_switch(planner, profile, "trim",
                        nest->row != NO_LOOP && left > TRIMMED_SHARE * columns))
        return false;
    g_autoptr(Expr) last = planner_last_value(
        planner, planner_loop(planner, profile->at, profile->names[nest->column]));
    if (!last)
        return false;
    Expr *blocks = expr_binary(OP_DIVIDE, expr_plus(last, 1), expr_number(nest->width));
    g_autoptr(Expr) is_full =
        expr_binary(OP_LESS, expr_name(profile->names[nest->column]),
                    expr_binary(OP_MULTIPLY, blocks, expr_number(nest->width)));
    if (!trial_do(planner->trial, (Cursor){profile->at, 0}, EDIT(filter, arg_expr(is_full))))
        return false;
    trial_explain(planner->trial, "the last columns get a narrower tile");
    around.is_trimmed = around.is_split = true;
    improve(planner, planner_part(planner, profile->at, 0), around);
    /* The narrow tile has no knobs, since those would be the wide one's. */
    g_autoptr(GArray) knobs = array_of(sizeof(Knob), NULL);
    Planner edge = *planner;
    edge.choices = NULL;
    edge.knobs = knobs;
    around.block = 0;
    improve(&edge, planner_part(planner, profile->at, 1), around);
    return true;
}

/* Whether a copy in the order of the loops holds each element once. */
static bool has_plain_subscripts(const AccessGroup *reference, const Profile *profile)
{
    for (unsigned k = 0; reference->is_known && k < reference->array->rank; k++)
        for (unsigned first = 0; first < profile->count; first++)
            for (unsigned second = 0; second < profile->count; second++) {
                const long near = labs(reference->steps[first][k]);
                const long far = labs(reference->steps[second][k]);
                if (first != second && near > 0 && near <= far &&
                    (double)near * profile->lengths[first] > (double)far)
                    return false;
            }
    return reference->is_known && !reference->array->is_local;
}

static void pack_operands(const Contraction *nest)
{
    const Profile *profile = nest->profile;
    const bool has_rows = nest->row != NO_LOOP;
    FOR_ITEMS (const AccessGroup, reference, profile->references) {
        if (!has_rows || reference->writes || !has_plain_subscripts(reference, profile))
            continue;
        if (is_vector_operand(nest, reference)) {
            const bool is_scattered = group_step(reference, nest->column) == STEP_FAR;
            if (group_step(reference, nest->row) == STEP_NONE &&
                (is_scattered ||
                 planner_switch(nest->planner, profile, "pack columns",
                                profile->extents[nest->row] >= 8 * (double)nest->rows)))
                planner_pack(nest->planner, profile, reference, profile->names[nest->row]);
        } else if (group_step(reference, nest->row) != STEP_NONE &&
                   planner_switch(nest->planner, profile, "pack rows",
                                  group_step(reference, nest->sum) == STEP_FAR &&
                                      profile->extents[nest->sum] > 256)) {
            planner_pack(nest->planner, profile, reference, profile->names[nest->column]);
        }
    }
}

/* The loops that take no part in the register tile, then the columns and the first sum, which are
 * tiled, then the rest. Gives the position of the columns. */
static unsigned tiling_order(const Contraction *nest, unsigned *order)
{
    unsigned count = 0;
    for (unsigned loop = 0; loop < nest->profile->count; loop++)
        if (!accumulates(nest, loop) && loop != nest->column && loop != nest->row)
            order[count++] = loop;
    const unsigned batches = count;
    order[count++] = nest->column;
    order[count++] = nest->sum;
    if (nest->row != NO_LOOP)
        order[count++] = nest->row;
    for (unsigned loop = nest->sum + 1; loop < nest->profile->count; loop++)
        if (accumulates(nest, loop))
            order[count++] = loop;
    return batches;
}

static double operand_bytes(const Contraction *nest, bool of_vectors, const double *extents)
{
    double bytes = 1;
    FOR_ITEMS (const AccessGroup, reference, nest->profile->references)
        if (!reference->writes && is_vector_operand(nest, reference) == of_vectors)
            bytes += group_bytes(reference, nest->profile, extents);
    return bytes;
}

/* The columns and the depth of a panel. */
static void choose_panel(const Contraction *nest, unsigned sharers, long *sizes)
{
    const Profile *profile = nest->profile;
    const size_t *caches = nest->planner->machine->cache_bytes;
    double extents[MOST_NEST];
    for (unsigned loop = 0; loop < profile->count; loop++)
        extents[loop] = accumulates(nest, loop) ? profile->extents[loop] : 1;
    if (nest->row != NO_LOOP)
        extents[nest->row] = (double)nest->rows;
    const double sums = profile->extents[nest->sum];
    const double most = sums * fmin((double)caches[0] * 0.75 / operand_bytes(nest, false, extents),
                                    fmax(400 / nest->depth, 64 / sums));
    sizes[1] =
        planner_size(nest->planner, profile, "depth", even_share(sums, fmax(most, 1), 1, 1), 1);
    extents[nest->sum] = fmin((double)sizes[1], sums);
    extents[nest->column] = (double)nest->width;
    const double columns = profile->extents[nest->column];
    double widest =
        (double)nest->width * fmax((double)caches[1] / 2 / operand_bytes(nest, true, extents), 1);
    /* Panels of unequal work are handed out as threads become free, so there have to be more. */
    if (has_bit(profile->ragged, nest->column) && sharers > 1)
        widest = fmin(widest, fmax(columns / (4 * sharers), 2 * (double)nest->width));
    sizes[0] = planner_size(nest->planner, profile, "panel",
                            even_share(columns, widest, nest->width, sharers), nest->width);
}

/* The outermost loop with enough iterations for the threads. */
static unsigned threaded_loop(const Contraction *nest, const unsigned *order, unsigned batches)
{
    const double *extents = nest->profile->extents;
    const double threads = nest->planner->machine->threads;
    if (nest->partition != SHARE_BY_EXTENTS)
        return nest->partition == SHARE_COLUMNS ? nest->column : nest->row;
    for (unsigned k = 0; k < batches; k++)
        if (extents[order[k]] >= 4 * threads || fmod(extents[order[k]], threads) == 0)
            return order[k];
    const bool has_columns = extents[nest->column] >= 4 * threads * (double)nest->width;
    return has_columns || nest->row == NO_LOOP ||
                   extents[nest->row] / (double)nest->rows <
                       extents[nest->column] / (double)nest->width
               ? nest->column
               : nest->row;
}

/* Gives each thread some of the rows, in a loop outside all others. Gives its name, or NULL. */
static const char *share_rows(const Contraction *nest)
{
    Planner *planner = nest->planner;
    const Profile *profile = nest->profile;
    const double rows = profile->extents[nest->row];
    const double most = has_bit(profile->ragged, nest->row) ? rows / 8 : rows;
    return planner_strip(planner, profile, nest->row,
                         planner_size(planner, profile, "share",
                                      even_share(rows, most, nest->rows, planner->machine->threads),
                                      nest->rows));
}

/* Tiles the columns and the sum. Gives the loop over the panels, or NULL. */
static const char *cut_panels(const Contraction *nest, unsigned sharers)
{
    const Profile *profile = nest->profile;
    long sizes[2];
    choose_panel(nest, sharers, sizes);
    /* A buffer of a fixed size needs tiles even where these sizes do not. */
    const bool packs = nest->row != NO_LOOP;
    const bool cuts_depth =
        profile->extents[nest->sum] > fmin((double)sizes[1], packs ? SHORT_SUM : INFINITY);
    if (!packs && !cuts_depth && (double)sizes[0] >= profile->extents[nest->column])
        return profile->names[nest->column];
    return planner_tile(nest->planner, profile, nest->column, sizes, 1 + cuts_depth)
               ? planner_made(nest->planner, 0)
               : NULL;
}

static bool tile_panels(const Contraction *nest, bool wants_threads)
{
    Planner *planner = nest->planner;
    const Profile *profile = nest->profile;
    const char *const *names = profile->names;
    unsigned order[MOST_NEST];
    const unsigned batches = tiling_order(nest, order);
    const unsigned threaded = threaded_loop(nest, order, batches);
    const bool shares_columns = wants_threads && threaded == nest->column;
    const char *panels = planner_reorder(planner, profile, order, profile->count)
                             ? cut_panels(nest, shares_columns ? planner->machine->threads : 1)
                             : NULL;
    const char *shared = panels;
    if (wants_threads && panels && !shares_columns)
        shared = threaded == nest->row && nest->partition == SHARE_BY_EXTENTS ? share_rows(nest)
                                                                              : names[threaded];
    if (!shared || (nest->row != NO_LOOP &&
                    !planner_do(planner, profile->at, names[nest->column],
                                EDIT(reorder, arg_name(names[nest->row]),
                                     arg_name(names[nest->column]), arg_name(names[nest->sum])))))
        return false;
    trial_explain(planner->trial,
                  "a panel of the operands stays in the second cache while all rows pass");
    if (wants_threads)
        planner_do(planner, profile->at, shared, EDIT(parallel));
    return true;
}

static bool tile_registers(const Contraction *nest)
{
    Planner *planner = nest->planner;
    const size_t at = nest->profile->at;
    const char *const *names = nest->profile->names;
    const long bytes = nest->lanes * nest->profile->element_bytes;
    return planner_do(planner, at, names[nest->column],
                      EDIT(vectorize, arg_unless(bytes, planner->machine->vector_bytes))) &&
           (nest->row == NO_LOOP
                ? planner_do(planner, at, names[nest->column], EDIT(jam, arg_number(nest->vectors)))
                : planner_do(planner, at, names[nest->row],
                             EDIT(jam, arg_number(nest->rows), arg_number(nest->vectors))));
}

static bool contract(Planner *planner, const Profile *profile, Around around, Partition partition)
{
    Contraction nest = {.partition = partition,
                        .planner = planner,
                        .profile = profile,
                        .target = profile_target(profile),
                        .column = NO_LOOP,
                        .row = NO_LOOP,
                        .depth = 1};
    if (!nest.target || profile->shared < profile->count || !profile->has_lanes ||
        profile->has_outlets || planner_lanes(planner, profile) < 2 ||
        !profile_has_reuse(profile) || !find_columns(&nest, around.is_trimmed) ||
        !planner_switch(planner, profile, "register tile", true))
        return false;
    find_rows(&nest);
    if (partition != SHARE_BY_EXTENTS && nest.row == NO_LOOP)
        return false;
    choose_shape(&nest, around.block);
    if (partition == SHARE_BY_EXTENTS && trim_columns(&nest, around))
        return true;
    g_auto(Trial) before = trial_copy(planner->trial);
    if (!tile_panels(&nest, planner_wants_threads(planner, profile, around)) ||
        !tile_registers(&nest)) {
        trial_adopt(planner->trial, &before);
        return false;
    }
    trial_explain(planner->trial, "a tile of %ld by %ld sums stays in registers", nest.rows,
                  nest.width);
    if (planner->trial->state->program->environment)
        pack_operands(&nest);
    return true;
}

bool tile_contraction(Planner *planner, const Profile *profile, Around around)
{
    return contract(planner, profile, around, SHARE_BY_EXTENTS);
}

static bool has_many_threads(const Planner *planner, Around around)
{
    return planner->machine->threads > 2 && !around.is_threaded;
}

bool share_panels(Planner *planner, const Profile *profile, Around around)
{
    return has_many_threads(planner, around) && contract(planner, profile, around, SHARE_COLUMNS);
}

bool share_panel_rows(Planner *planner, const Profile *profile, Around around)
{
    return has_many_threads(planner, around) &&
           contract(planner, profile, around, SHARE_PANEL_ROWS);
}
