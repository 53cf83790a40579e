#include "tree/analysis/hot_loop.h"

#include "tree/tiles.h"

enum { MOST_COMPARED = 16, UNBOUNDED_ITERATIONS = 1000 };

int innermost_loop(const Place *place)
{
    int depth = (int)place->depth - 1;
    while (depth >= 0 && loop_is_unrolled(place_loop_at(place, (unsigned)depth)))
        depth--;
    return depth;
}

/* The product of the most values that each iterator takes, given those before it. */
static double instances_of(const Strand *strand)
{
    isl_set *instances = place_instances(strand->leaf, strand->statement);
    double count = instances ? 1 : 0;
    for (unsigned k = 0; instances && k < set_rank(instances); k++) {
        const long values = loop_reach(instances, k, k).count;
        count *= values ? (double)values : UNBOUNDED_ITERATIONS;
    }
    return count;
}

static double accesses_of(const Program *program, const Strand *strand)
{
    const Statement *statement = program_statement(program, strand->statement);
    if (statement && statement->is_bookkeeping)
        return 0;
    return instances_of(strand) * (statement ? MAX(statement->accesses->len, 1) : 1);
}

static int deepest_first(gconstpointer first, gconstpointer second)
{
    return (int)((const Strand *)second)->statement->rank -
           (int)((const Strand *)first)->statement->rank;
}

Strand hot_strand(const Program *program, const Place *place)
{
    g_autoptr(GArray) strands = place_strands(place);
    g_array_sort(strands, deepest_first);
    const Strand *best = NULL;
    double most = -1;
    for (guint k = 0; k < MIN(strands->len, MOST_COMPARED); k++) {
        const Strand *strand = &g_array_index(strands, Strand, k);
        const double accesses = strands->len > 1 ? accesses_of(program, strand) : 0;
        if (accesses > most) {
            best = strand;
            most = accesses;
        }
    }
    return best ? (Strand){best->statement, place_ref(best->leaf)} : (Strand){0};
}

bool hot_loop(const Program *program, const Node *tree, Cursor *cursor)
{
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(Place) leaf = hot_strand(program, root).leaf;
    const int depth = leaf ? innermost_loop(leaf) : -1;
    if (depth < 0)
        return false;
    const Place *band = place_band_at(leaf, (unsigned)depth);
    *cursor = (Cursor){band->index, (unsigned)depth - band->depth};
    return true;
}
