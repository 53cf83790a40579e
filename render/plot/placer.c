#include "render/plot/placer.h"

#include "ir/affine.h"
#include "tree/analysis/locality.h"
#include "tree/tiles.h"

static void placer_clear(gpointer data)
{
    g_ptr_array_unref(((Placer *)data)->loops);
    g_ptr_array_unref(((Placer *)data)->accesses);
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

GArray *placers_of(const Program *program, const GArray *strands)
{
    GArray *placers = array_of(sizeof(Placer), placer_clear);
    FOR_ITEMS (const Strand, strand, strands) {
        isl_set *instances = place_instances(strand->leaf, strand->statement);
        if (instances && fails(isl_set_is_empty(instances)) &&
            !is_bookkeeping(program, strand->statement))
            g_array_append_vals(placers, (Placer[]){placer_of(program, strand, instances)}, 1);
    }
    FOR_ITEMS (Placer, placer, placers)
        assign_coordinates(placer, placers);
    return placers;
}
