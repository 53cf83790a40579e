/* The checks on how the loops run: tiles, threads, strides, and the tests in their code. */
#include "codegen/sizes.h"
#include "codegen/walk.h"
#include "render/code/c_code.h"
#include "session/lessons/inquiry.h"
#include "tree/analysis/locality.h"
#include "tree/tiles.h"

/* Large beside any tile, and a prime so that tiles do not divide it. */
enum { LARGE_SIZE = 1009 };

/* The most loops that one tile holds to a constant number of iterations, of two or more. */
static long tiled_loops(const Strand *strand)
{
    g_autoptr(isl_set) values = strand_values(strand);
    long most = 0;
    for (unsigned tile = 0; tile < strand->leaf->depth; tile++) {
        long bounded = 0;
        for (unsigned depth = tile + 1; loop_is_tile(strand, tile) && depth < strand->leaf->depth;
             depth++)
            bounded +=
                !loop_is_tile(strand, depth) && loop_reach(values, tile + 1, depth).count > 1;
        most = MAX(most, bounded);
    }
    return most;
}

bool check_tiled(const Inquiry *inquiry, GError **error)
{
    g_autoptr(GPtrArray) strands = inquiry_strands(inquiry, 1, error);
    long count = 1;
    if (!strands || !inquiry_count(inquiry, 2, &count, error))
        return false;
    FOR_EACH (const Strand, strand, strands) {
        const long tiled = tiled_loops(strand);
        if (tiled == 0)
            return fail(error, "%s is not tiled", strand->statement->name);
        if (tiled < count)
            return fail(error, "the tiles of %s span %ld of its loops, not %ld",
                        strand->statement->name, tiled, count);
    }
    return true;
}

/* The depth of the first loop that stays within a tile: the loops outside it leave it only a few of
 * its values. It is 0 if there is none. */
static unsigned first_point_loop(const Strand *strand)
{
    g_autoptr(isl_set) values = strand_values(strand);
    for (unsigned depth = 1; depth < strand->leaf->depth; depth++) {
        const long few = loop_reach(values, depth, depth).count;
        const long all = loop_reach(values, 0, depth).count;
        if (few > 1 && (all == 0 || few < all) && !loop_is_tile(strand, depth))
            return depth;
    }
    return 0;
}

/* Among the loops outside the one at `end`. */
static bool has_threads(const Strand *strand, unsigned end)
{
    g_autoptr(isl_set) values = strand_values(strand);
    for (unsigned depth = 0; depth < end; depth++)
        if (loop_is_concurrent(place_loop_at(strand->leaf, depth)) &&
            loop_reach(values, depth, depth).count != 1)
            return true;
    return false;
}

bool check_threaded(const Inquiry *inquiry, GError **error)
{
    const char *name = call_word(inquiry->call, 1)->text;
    const bool of_tiles = call_says(inquiry->call, 2, "tiles");
    if (call_count(inquiry->call) > 2 && !of_tiles)
        return call_fail(inquiry->call, 2, error, "expected `tiles`, or nothing");
    g_autoptr(GPtrArray) strands = inquiry_strands(inquiry, 1, error);
    for (guint k = 0; strands && k < strands->len; k++) {
        const Strand *strand = strands->pdata[k];
        if (!has_threads(strand, strand->leaf->depth))
            return fail(error, "no loop around %s runs its iterations in parallel", name);
        if (of_tiles && !has_threads(strand, first_point_loop(strand)))
            return fail(
                error, "the tiles of %s run one after another; only loops inside them are parallel",
                name);
    }
    return strands;
}

/* The first array that one step of the loop at `depth` jumps through, or NULL. */
static const Array *jumped_array(const Inquiry *inquiry, const Strand *strand, unsigned depth)
{
    const Statement *statement = program_statement(inquiry->program, strand->statement);
    for (guint k = 0; statement && k < statement->accesses->len; k++)
        if (access_step(strand, statement_access(statement, k), depth, NULL) > STEP_NEIGHBOUR)
            return statement_access(statement, k)->array;
    return NULL;
}

bool check_contiguous(const Inquiry *inquiry, GError **error)
{
    g_autoptr(GPtrArray) strands = inquiry_strands(inquiry, 1, error);
    if (!strands)
        return false;
    FOR_EACH (const Strand, strand, strands) {
        g_autoptr(isl_set) values = strand_values(strand);
        unsigned depth = strand->leaf->depth;
        /* A loop that runs once moves through nothing, and is no loop in the code. */
        while (depth > 0 && loop_reach(values, depth - 1, depth - 1).count == 1)
            depth--;
        if (!inquiry->program->has_accesses || depth == 0)
            return fail(error, "%s has no loop, or no known accesses", strand->statement->name);
        const Array *array = jumped_array(inquiry, strand, depth - 1);
        if (array)
            return fail(error, "the innermost loop of %s, which is %s, jumps through `%s`",
                        strand->statement->name, place_loop_at(strand->leaf, depth - 1)->name,
                        array->spelling);
    }
    return true;
}

/* The depth of the strand's loop that is mapped like this, or -1. */
static int mapped_depth(const Strand *strand, GpuLevel level, unsigned axis)
{
    for (unsigned depth = 0; depth < strand->leaf->depth; depth++) {
        const Loop *loop = place_loop_at(strand->leaf, depth);
        if (loop->gpu == level && loop->axis == axis)
            return (int)depth;
    }
    return -1;
}

static long invocations_of(const Strand *strand)
{
    long count = 1;
    for (unsigned axis = 0; axis < AXES; axis++) {
        const int depth = mapped_depth(strand, GPU_INVOCATION, axis);
        count *= depth < 0 ? 1 : place_loop_at(strand->leaf, (unsigned)depth)->group_size;
    }
    return count;
}

bool check_mapped(const Inquiry *inquiry, GError **error)
{
    const char *name = call_word(inquiry->call, 1)->text;
    g_autoptr(GPtrArray) strands = inquiry_strands(inquiry, 1, error);
    long wanted = 0;
    if (!strands || (call_count(inquiry->call) > 2 &&
                     !call_number(inquiry->call, 2, "the number of invocations", 1,
                                  MOST_INVOCATIONS, &wanted, error)))
        return false;
    FOR_EACH (const Strand, strand, strands) {
        if (mapped_depth(strand, GPU_INVOCATION, 0) < 0)
            return fail(error, "no loop around %s is mapped to a GPU", name);
        if (wanted && invocations_of(strand) != wanted)
            return fail(error, "a work group of %s has %ld invocations, not %ld", name,
                        invocations_of(strand), wanted);
    }
    return true;
}

bool check_coalesced(const Inquiry *inquiry, GError **error)
{
    if (!check_mapped(inquiry, error))
        return false;
    g_autoptr(GPtrArray) strands = inquiry_strands(inquiry, 1, error);
    FOR_EACH (const Strand, strand, strands) {
        const unsigned depth = (unsigned)mapped_depth(strand, GPU_INVOCATION, 0);
        const Loop *loop = place_loop_at(strand->leaf, depth);
        const Array *array = jumped_array(inquiry, strand, depth);
        if (loop->group_size < 2)
            return fail(error, "a work group has only one invocation along x");
        if (array)
            return fail(error, "neighbouring invocations differ in %s, which jumps through `%s`",
                        loop->name, array->spelling);
    }
    return true;
}

bool check_exact(const Inquiry *inquiry, GError **error)
{
    FOR_EACH (const Statement, statement, inquiry->program->statements)
        FOR_ITEMS (const Access, access, statement->accesses)
            if (access->combiner && !access->is_exact_reduction &&
                names_contain(inquiry->tree->reassociated, access->array->spelling))
                return fail(
                    error,
                    "`--reassociate` has freed the order of `%s`, which changes its rounding",
                    access->array->spelling);
    return true;
}

static bool is_test(const Code *code, G_GNUC_UNUSED void *data)
{
    return code->kind == CODE_IF;
}

static bool is_loop_with_test(const Code *code, G_GNUC_UNUSED void *data)
{
    return code->kind == CODE_FOR && body_any(code->body, is_test, NULL);
}

bool check_branchless(const Inquiry *inquiry, GError **error)
{
    g_autoptr(GPtrArray) code = plain_code(inquiry->session->generator, inquiry->tree, error);
    return code && (!body_any(code, is_loop_with_test, NULL) ||
                    fail(error, "a loop has an `if` inside it"));
}

static bool varies(const Expr *expr, G_GNUC_UNUSED const void *data)
{
    return expr->kind == EXPR_NAME || expr->op == OP_MIN || expr->op == OP_MAX;
}

typedef struct {
    const char *statement;
    long count;
    GHashTable *full; /* The calls whose `count` innermost loops always run in full. */
} Fullness;

/* `tested` is how many of the `depth` loops around the body are outside its innermost test. */
static void find_full(const Fullness *fullness, const GPtrArray *body, unsigned depth,
                      unsigned tested)
{
    for (guint k = 0; body && k < body->len; k++) {
        const Code *code = body->pdata[k];
        const unsigned inside = code->kind == CODE_FOR ? code->depth + 1 : depth;
        const bool tests = code->kind == CODE_IF ||
                           (code->kind == CODE_FOR && (expr_any(code->start, varies, NULL) ||
                                                       expr_any(code->condition, varies, NULL)));
        if (code->kind == CODE_CALL && tested + fullness->count <= code->depth)
            g_hash_table_add(fullness->full, (gpointer)code);
        find_full(fullness, code->body, inside, tests ? inside : tested);
        find_full(fullness, code->otherwise, inside, inside);
    }
}

/* Positive for a call in a full tile, and negative for another of the statement. */
static double fullness_of(const Code *call, void *data)
{
    const Fullness *fullness = data;
    if (!same_text(call->statement->name, fullness->statement))
        return 0;
    return g_hash_table_contains(fullness->full, call) ? 1 : -1;
}

bool check_full(const Inquiry *inquiry, GError **error)
{
    g_autoptr(GHashTable) full = pointer_table(NULL);
    Fullness fullness = {call_word(inquiry->call, 1)->text, 1, full};
    if (!check_tiled(inquiry, error) || !inquiry_count(inquiry, 2, &fullness.count, error))
        return false;
    g_autoptr(GArray) none = settings_new();
    g_autoptr(GArray) parameters =
        choose_parameters(inquiry->program, inquiry->tree, none, LARGE_SIZE, error);
    g_autoptr(GPtrArray) code =
        parameters ? plain_code(inquiry->session->generator, inquiry->tree, error) : NULL;
    if (!code)
        return false;
    find_full(&fullness, code, 0, 0);
    return walk_weigh(&(Walker){.parameters = parameters, .data = &fullness}, code, fullness_of) >
               0 ||
           fail(error, "most of %s runs in loops that test for the edge of the domain",
                fullness.statement);
}
