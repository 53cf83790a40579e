/* A nest that accumulates into one reference, and reuses every element that it touches.
 *
 * One parallel loop runs along the target's rows, in vectors: the columns. Another leaves the
 * vector operands alone: the rows. A tile of the target, some rows by some vectors, stays in
 * registers across the loops that accumulate. The vector operands of a panel of columns are packed
 * so that they stay in the second cache, while each strip of rows stays in the first:
 *
 *     batch..., column tiles, depth tiles, pack, rows, columns, accumulating loops, copies */
#include "transforms/auto/model.h"

#include <math.h>

enum { NO_LOOP = MOST_NEST, LEAST_DEPTH = 4, MOST_ROWS = 12, MOST_VECTORS = 8 };
/* Sums that must be under way to hide their latency, and the cost of a partial tile's instance. */
static const double CHAINS = 8, EDGE_COST = 4;

typedef struct {
    Model *model;
    const Profile *profile;
    const Reference *target;
    unsigned column, row, sum; /* `sum` is the first of the accumulating loops. */
    double depth;              /* The instances for one element of the target. */
    unsigned vector_operands, scalar_operands;
    long rows, vectors, width; /* Of the register tile. */
} Contraction;

static bool accumulates(const Contraction *nest, unsigned loop)
{
    return reference_step(nest->target, loop) == STEP_NONE;
}

static bool is_vector_operand(const Contraction *nest, const Reference *reference)
{
    return reference != nest->target && reference_step(reference, nest->column) != STEP_NONE;
}

static bool find_columns(Contraction *nest)
{
    const Profile *profile = nest->profile;
    for (unsigned loop = profile->count; loop-- > 0;) {
        if (accumulates(nest, loop)) {
            nest->sum = loop;
            nest->depth *= profile->lengths[loop];
        } else if (!has_bit(profile->facts.coincident, loop)) {
            return false;
        } else if (reference_step(nest->target, loop) == STEP_NEIGHBOUR &&
                   nest->target->steps[loop][nest->target->array->rank - 1] == 1 &&
                   profile->extents[loop] >= (double)model_lanes(nest->model, profile)) {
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
        FOR_ITEMS (const Reference, reference, profile->references)
            if (is_vector_operand(nest, reference) && reference_step(reference, loop) == STEP_NONE)
                score += fmin(profile->extents[loop], 256);
        if (loop != nest->column && !accumulates(nest, loop) && profile->extents[loop] > 1 &&
            score > 0 && score >= best) {
            best = score;
            nest->row = loop;
        }
    }
    FOR_ITEMS (const Reference, reference, profile->references) {
        nest->vector_operands += is_vector_operand(nest, reference);
        nest->scalar_operands += reference != nest->target && !is_vector_operand(nest, reference);
    }
}

/* The share of a loop's iterations that fall in partial tiles. */
static double edge_share(const Profile *profile, unsigned loop, long size)
{
    const double extent = profile->extents[loop];
    return has_bit(profile->ragged, loop) ? fmin((double)size / extent, 1)
                                          : fmod(extent, (double)size) / extent;
}

static double shape_cost(const Contraction *nest, long rows, long vectors, long block)
{
    const long width = vectors * model_lanes(nest->model, nest->profile);
    const double sums = (double)(rows * vectors);
    const long held = rows > 1 ? vectors * nest->vector_operands : 1;
    if (rows * vectors + held + MAX(nest->scalar_operands, 1) + nest->profile->has_temporaries >
            nest->model->machine->vector_registers ||
        block % rows != 0 || block % width != 0)
        return INFINITY;
    const double loads = (double)(vectors * nest->vector_operands + rows * nest->scalar_operands);
    const double edges = edge_share(nest->profile, nest->column, width) +
                         (rows > 1 ? edge_share(nest->profile, nest->row, rows) : 0);
    return (1 + loads / sums) * fmax(CHAINS / sums, 1) * (1 + EDGE_COST * edges);
}

static void choose_shape(Contraction *nest, long block)
{
    double best = INFINITY;
    nest->rows = nest->vectors = 1;
    for (long rows = 1; rows <= (nest->row == NO_LOOP ? 1 : MOST_ROWS); rows++)
        for (long vectors = 1; vectors <= MOST_VECTORS; vectors++)
            if (shape_cost(nest, rows, vectors, block) < best) {
                best = shape_cost(nest, rows, vectors, block);
                nest->rows = rows;
                nest->vectors = vectors;
            }
    if (nest->row != NO_LOOP)
        nest->rows = model_size(nest->model, nest->profile, "rows", (double)nest->rows, 1);
    nest->vectors = model_size(nest->model, nest->profile, "vectors", (double)nest->vectors, 1);
    nest->width = nest->vectors * model_lanes(nest->model, nest->profile);
}

/* Whether a copy in the order of the loops holds each element once. */
static bool has_plain_subscripts(const Reference *reference, const Profile *profile)
{
    for (unsigned k = 0; k < reference->array->rank; k++) {
        unsigned movers = 0;
        for (unsigned loop = 0; loop < profile->count; loop++)
            movers += reference->steps[loop][k] != 0;
        if (movers > 1)
            return false;
    }
    return reference->is_known && !reference->array->is_local;
}

static void pack(const Contraction *nest, const Reference *reference, const char *loop)
{
    unsigned others = 0;
    FOR_ITEMS (const Reference, other, nest->profile->references)
        others += other != reference && other->array == reference->array;
    if (others > 0)
        model_do(nest->model, nest->profile->at, loop, "pack %s %u", reference->array->name,
                 reference->number);
    else
        model_do(nest->model, nest->profile->at, loop, "pack %s", reference->array->name);
}

static void pack_operands(const Contraction *nest)
{
    const Profile *profile = nest->profile;
    const bool has_rows = nest->row != NO_LOOP;
    FOR_ITEMS (const Reference, reference, profile->references) {
        if (!has_rows || reference == nest->target || !has_plain_subscripts(reference, profile))
            continue;
        if (is_vector_operand(nest, reference)) {
            const bool is_scattered = reference_step(reference, nest->column) == STEP_FAR;
            if (reference_step(reference, nest->row) == STEP_NONE &&
                (is_scattered ||
                 model_switch(nest->model, profile, "pack columns",
                              profile->extents[nest->row] >= 8 * (double)nest->rows)))
                pack(nest, reference, profile->names[nest->row]);
        } else if (reference_step(reference, nest->row) != STEP_NONE &&
                   model_switch(nest->model, profile, "pack rows",
                                reference_step(reference, nest->sum) == STEP_FAR &&
                                    profile->extents[nest->sum] > 256)) {
            pack(nest, reference, profile->names[nest->column]);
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
    FOR_ITEMS (const Reference, reference, nest->profile->references)
        if (reference != nest->target && is_vector_operand(nest, reference) == of_vectors)
            bytes += reference_bytes(reference, nest->profile, extents);
    return bytes;
}

/* The columns and the depth of a panel. */
static void choose_panel(const Contraction *nest, unsigned sharers, long *sizes)
{
    const Profile *profile = nest->profile;
    const size_t *caches = nest->model->machine->cache_bytes;
    double extents[MOST_NEST];
    for (unsigned loop = 0; loop < profile->count; loop++)
        extents[loop] = accumulates(nest, loop) ? profile->extents[loop] : 1;
    if (nest->row != NO_LOOP)
        extents[nest->row] = (double)nest->rows;
    const double sums = profile->extents[nest->sum];
    const double most = sums * fmin((double)caches[0] * 0.75 / operand_bytes(nest, false, extents),
                                    fmax(400 / nest->depth, 64 / sums));
    sizes[1] = model_size(nest->model, profile, "depth", even_share(sums, fmax(most, 1), 1), 1);
    extents[nest->sum] = fmin((double)sizes[1], sums);
    extents[nest->column] = (double)nest->width;
    const double columns = profile->extents[nest->column];
    double widest =
        (double)nest->width * fmax((double)caches[1] / 2 / operand_bytes(nest, true, extents), 1);
    /* Panels of unequal work are handed out as threads become free, so there have to be more. */
    if (has_bit(profile->ragged, nest->column) && sharers > 1)
        widest = fmin(widest, fmax(columns / (4 * sharers), 2 * (double)nest->width));
    sizes[0] = model_size(nest->model, profile, "panel", even_share(columns, widest, sharers),
                          nest->width);
}

/* The outermost loop with enough iterations for the threads, or NO_LOOP. */
static unsigned threaded_loop(const Contraction *nest, const unsigned *order, unsigned batches)
{
    const double *extents = nest->profile->extents;
    const double threads = nest->model->machine->threads;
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

static bool tile_panels(const Contraction *nest, bool wants_threads)
{
    Model *model = nest->model;
    const Profile *profile = nest->profile;
    const char *const *names = profile->names;
    const size_t at = profile->at;
    unsigned order[MOST_NEST];
    const unsigned batches = tiling_order(nest, order);
    const unsigned threaded = wants_threads ? threaded_loop(nest, order, batches) : NO_LOOP;
    long sizes[2];
    choose_panel(nest, threaded == nest->column ? model->machine->threads : 1, sizes);
    const bool cuts_depth = (double)sizes[1] < profile->extents[nest->sum];
    const bool cuts_columns = (double)sizes[0] < profile->extents[nest->column];
    /* A buffer of a fixed size needs tiles even where these sizes do not. */
    const bool is_tiled = cuts_depth || cuts_columns || nest->row != NO_LOOP;
    if (!model_reorder(model, profile, order, profile->count) ||
        (is_tiled && !model_tile(model, profile, nest->column, sizes,
                                 1 + (cuts_depth || profile->extents[nest->sum] > 100))))
        return false;
    const char *panels = is_tiled ? model_made(model, 0) : names[nest->column];
    if (threaded == nest->row) {
        const long share = model_size(
            model, profile, "share",
            even_share(profile->extents[nest->row],
                       profile->extents[nest->row] / (has_bit(profile->ragged, nest->row) ? 8 : 1),
                       model->machine->threads),
            nest->rows);
        if (!model_tile(model, profile, nest->row, &share, 1))
            return false;
        const char *shares = model_made(model, 0);
        g_autoptr(GString) words = g_string_new(shares);
        g_autoptr(Place) band = trial_place(model->trial, model->trial->state->cursor.node);
        g_autoptr(Place) top = trial_place(model->trial, at);
        for (unsigned depth = top->depth; depth < band->depth; depth++)
            g_string_append_printf(words, " %s", place_loop_at(band, depth)->name);
        if (!trial_do(model->trial, (Cursor){at, 0}, "reorder %s", words->str))
            return false;
        panels = shares;
    }
    if (nest->row != NO_LOOP && !model_do(model, at, names[nest->column], "reorder %s %s %s",
                                          names[nest->row], names[nest->column], names[nest->sum]))
        return false;
    if (threaded != NO_LOOP)
        model_do(model, at,
                 threaded == nest->column || threaded == nest->row ? panels : names[threaded],
                 "parallel");
    return true;
}

static bool tile_registers(const Contraction *nest)
{
    Model *model = nest->model;
    const size_t at = nest->profile->at;
    const char *const *names = nest->profile->names;
    return model_do(model, at, names[nest->column], "vectorize") &&
           (nest->row == NO_LOOP
                ? model_do(model, at, names[nest->column], "jam %ld", nest->vectors)
                : model_do(model, at, names[nest->row], "jam %ld %ld", nest->rows, nest->vectors));
}

bool tile_contraction(Model *model, const Profile *profile, Around around)
{
    Contraction nest = {.model = model,
                        .profile = profile,
                        .target = profile_target(profile),
                        .column = NO_LOOP,
                        .row = NO_LOOP,
                        .depth = 1};
    if (!nest.target || profile->shared < profile->count || !profile->is_arithmetic ||
        model_lanes(model, profile) < 2 || !profile_has_reuse(profile) || !find_columns(&nest) ||
        !model_switch(model, profile, "register tile", true))
        return false;
    find_rows(&nest);
    choose_shape(&nest, around.block);
    g_auto(Trial) before = trial_copy(model->trial);
    if (!tile_panels(&nest, model_wants_threads(model, profile, around)) ||
        !tile_registers(&nest)) {
        trial_adopt(model->trial, &before);
        return false;
    }
    pack_operands(&nest);
    return true;
}
