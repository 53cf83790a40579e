#include "session/lessons/checks.h"

#include "codegen/sizes.h"
#include "codegen/walk.h"
#include "render/code/c_code.h"
#include "session/plotting.h"
#include "tree/analysis/locality.h"
#include "tree/order.h"
#include "tree/target.h"
#include "tree/tiles.h"

/* Large beside any tile, and a prime so that tiles do not divide it. */
enum { LARGE_SIZE = 1009 };

typedef struct {
    const Session *session;
    const Call *call;
    const Program *program;
    const Node *tree;
    GArray *strands;
    isl_set *context;
} Inquiry;

static GPtrArray *strands_named(const Inquiry *inquiry, const char *name, size_t word,
                                GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    FOR_ITEMS (Strand, strand, inquiry->strands) {
        isl_set *instances = same_text(strand->statement->name, name)
                                 ? place_instances(strand->leaf, strand->statement)
                                 : NULL;
        if (instances &&
            !set_is_empty(isl_set_intersect_params(copy(instances), copy(inquiry->context))))
            g_ptr_array_add(found, strand);
    }
    return found->len ? g_steal_pointer(&found)
                      : call_fail(inquiry->call, word, error, "no statement `%s` runs", name);
}

static GPtrArray *strands_at(const Inquiry *inquiry, size_t word, GError **error)
{
    return strands_named(inquiry, call_word(inquiry->call, word)->text, word, error);
}

static bool read_count(const Inquiry *inquiry, size_t word, long *count, GError **error)
{
    *count = 1;
    return word >= call_count(inquiry->call) ||
           call_number(inquiry->call, word, "the number of loops", 1, MOST_LOOP_DEPTH, count,
                       error);
}

/* The pairs in which an instance of the first statement runs before one of the second. */
static isl_map *pairs_in_order(const GPtrArray *firsts, const GPtrArray *seconds)
{
    isl_map *all = NULL;
    FOR_EACH (const Strand, first, firsts)
        FOR_EACH (const Strand, second, seconds)
            all = all ? isl_map_union(all, strands_before(first, second))
                      : strands_before(first, second);
    return all;
}

static isl_set *instances_of(const Inquiry *inquiry, const GPtrArray *strands)
{
    isl_set *all = NULL;
    FOR_EACH (const Strand, strand, strands) {
        isl_set *own = copy(place_instances(strand->leaf, strand->statement));
        all = all ? isl_set_union(all, own) : own;
    }
    return isl_set_intersect_params(all, copy(inquiry->context));
}

static bool follows_times(const Inquiry *inquiry, isl_map *const times[2], GError **error)
{
    g_autoptr(GPtrArray) firsts = NULL;
    g_autoptr(GPtrArray) seconds = NULL;
    GPtrArray **strands[] = {&firsts, &seconds};
    for (int side = 0; side < 2; side++) {
        const Tuple *statement = tuple_of(isl_space_domain(isl_map_get_space(times[side])));
        if (!(*strands[side] = strands_named(inquiry, statement->name, 1, error)))
            return false;
        if (((const Strand *)(*strands[side])->pdata[0])->statement != statement)
            return call_fail(inquiry->call, 1, error, "%s does not have %u iterators",
                             statement->name, statement->rank);
    }
    if (map_rank(times[0], isl_dim_out) != map_rank(times[1], isl_dim_out))
        return call_fail(inquiry->call, 1, error, "all times in this map must have one length");
    isl_map *wanted = isl_map_lex_lt_map(
        isl_map_intersect_domain(copy(times[0]), instances_of(inquiry, firsts)),
        isl_map_intersect_domain(copy(times[1]), instances_of(inquiry, seconds)));
    g_autoptr(isl_map) missing = isl_map_subtract(wanted, pairs_in_order(firsts, seconds));
    if (holds(isl_map_is_empty(missing)))
        return true;
    if (!missing)
        return fail_isl(error, inquiry->session->ctx, "cannot compare the orders");
    g_autoptr(Witness) example =
        witness_of_pairs(FAULT_REVERSED, &(Dependence){.kind = DEPENDENCE_GIVEN}, missing);
    g_autofree char *values = settings_format(example->parameters, " = ", ", ");
    return fail(error, "%s should run before %s%s%s%s", example->source, example->sink,
                *values ? " (" : "", values, *values ? ")" : "");
}

static bool has_order(const Inquiry *inquiry, GError **error)
{
    const Call *call = inquiry->call;
    g_autoptr(isl_union_map) order = notation_read(
        inquiry->session->ctx, NOTATION_UNION_MAP,
        snippet_of(call_word(call, 1)->text, call->line, call_offset(call, 1)), error);
    if (!order)
        return false;
    g_autoptr(GPtrArray) times = maps_in_order(order, isl_dim_in);
    FOR_EACH (isl_map, first, times)
        FOR_EACH (isl_map, second, times)
            if (!follows_times(inquiry, (isl_map *[]){first, second}, error))
                return false;
    return times->len > 0 || call_fail(call, 1, error, "this map orders nothing");
}

static bool take_turns(const Inquiry *inquiry, const GPtrArray *firsts, const GPtrArray *seconds)
{
    isl_set *both = isl_set_intersect(isl_map_params(pairs_in_order(firsts, seconds)),
                                      isl_map_params(pairs_in_order(seconds, firsts)));
    return !set_is_empty(isl_set_intersect(both, copy(inquiry->context)));
}

static bool is_fused_or_distributed(const Inquiry *inquiry, GError **error)
{
    const char *first = call_word(inquiry->call, 1)->text;
    const char *second = call_word(inquiry->call, 2)->text;
    g_autoptr(GPtrArray) firsts = strands_at(inquiry, 1, error);
    g_autoptr(GPtrArray) seconds = firsts ? strands_at(inquiry, 2, error) : NULL;
    long count = 1;
    if (!seconds || !read_count(inquiry, 3, &count, error))
        return false;
    const bool alternate = take_turns(inquiry, firsts, seconds);
    if (call_says(inquiry->call, 0, "distributed"))
        return !alternate || fail(error, "%s and %s take turns in a loop", first, second);
    if (!alternate)
        return fail(error, "%s and %s do not take turns: one ends before the other starts", first,
                    second);
    FOR_EACH (const Strand, one, firsts)
        FOR_EACH (const Strand, other, seconds)
            if (place_common(one->leaf, other->leaf)->depth >= count)
                return true;
    return fail(error, "%s and %s share fewer than %ld loops", first, second, count);
}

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

static bool is_tiled(const Inquiry *inquiry, GError **error)
{
    g_autoptr(GPtrArray) strands = strands_at(inquiry, 1, error);
    long count = 1;
    if (!strands || !read_count(inquiry, 2, &count, error))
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

static bool is_threaded(const Inquiry *inquiry, GError **error)
{
    const char *name = call_word(inquiry->call, 1)->text;
    const bool of_tiles = call_says(inquiry->call, 2, "tiles");
    if (call_count(inquiry->call) > 2 && !of_tiles)
        return call_fail(inquiry->call, 2, error, "expected `tiles`, or nothing");
    g_autoptr(GPtrArray) strands = strands_at(inquiry, 1, error);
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

static bool is_contiguous(const Inquiry *inquiry, GError **error)
{
    g_autoptr(GPtrArray) strands = strands_at(inquiry, 1, error);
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

static bool is_mapped(const Inquiry *inquiry, GError **error)
{
    const char *name = call_word(inquiry->call, 1)->text;
    g_autoptr(GPtrArray) strands = strands_at(inquiry, 1, error);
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

static bool is_coalesced(const Inquiry *inquiry, GError **error)
{
    if (!is_mapped(inquiry, error))
        return false;
    g_autoptr(GPtrArray) strands = strands_at(inquiry, 1, error);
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

static bool is_exact(const Inquiry *inquiry, GError **error)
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

static bool is_branchless(const Inquiry *inquiry, GError **error)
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

static bool is_full(const Inquiry *inquiry, GError **error)
{
    g_autoptr(GHashTable) full = pointer_table(NULL);
    Fullness fullness = {call_word(inquiry->call, 1)->text, 1, full};
    if (!is_tiled(inquiry, error) || !read_count(inquiry, 2, &fullness.count, error))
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

/* Words 1 and 2 are a comparison and a number. */
static bool compare(const Inquiry *inquiry, const char *what, size_t value,
                    const GArray *parameters, GError **error)
{
    static const char *const operators[] = {"<", "<=", "=", ">=", ">"};
    static const char *const wordings[] = {"less than", "at most", "exactly", "at least",
                                           "more than"};
    long bound = 0;
    if (!call_number(inquiry->call, 2, "the bound", 0, G_MAXINT, &bound, error))
        return false;
    const int sign = ((long)value > bound) - ((long)value < bound);
    g_autofree char *values = settings_format(parameters, "=", " ");
    for (int k = 0; k < (int)G_N_ELEMENTS(operators); k++)
        if (call_says(inquiry->call, 1, operators[k]))
            return abs(2 * sign - (k - 2)) <= 1 ||
                   fail(error, "%s%s%s is %zu, and should be %s %ld", what, *values ? " at " : "",
                        values, value, wordings[k], bound);
    return call_fail(inquiry->call, 1, error, "expected one of <, <=, =, >= and >");
}

static bool goes_on(G_GNUC_UNUSED Walker *walker, G_GNUC_UNUSED const Code *call)
{
    return true;
}

static bool has_span(const Inquiry *inquiry, GError **error)
{
    g_autoptr(GArray) given = call_settings(inquiry->call, 3, error);
    g_autoptr(GArray) parameters =
        given ? choose_parameters(inquiry->program, inquiry->tree, given, PLOT_SIZE, error) : NULL;
    g_autoptr(GPtrArray) code =
        parameters ? plain_code(inquiry->session->generator, inquiry->tree, error) : NULL;
    Walker walker = {
        .parameters = parameters, .visit = goes_on, .most_steps = MOST_TRACE_INSTANCES};
    if (code && !walk(&walker, code))
        return fail(error, "the loops take more than %d steps at these values",
                    MOST_TRACE_INSTANCES);
    return code && compare(inquiry, "the number of steps in time", walker.span, parameters, error);
}

static bool has_misses(const Inquiry *inquiry, GError **error)
{
    const Call *call = inquiry->call;
    g_autoptr(GArray) given = settings_new();
    PlotChoice choice = {.parameters = given, .size = PLOT_SIZE};
    for (size_t word = 3; word < call_count(call); word++) {
        const bool is_cache = call_says(call, word, "cache");
        if (!(is_cache ? plot_read_cache(&choice, call, word + 1, error)
                       : call_setting(call, word, given, error)))
            return false;
        word += is_cache ? 2 : 0;
    }
    if (!inquiry->program->has_accesses)
        return fail(error, "the input does not say what its statements touch");
    const Session *session = inquiry->session;
    g_autoptr(Plot) plot =
        session_plot_with(session, session_state(session),
                          call->target.text ? session->work->cursor : (Cursor){0}, &choice, error);
    return plot &&
           compare(inquiry, "the number of misses", plot_misses(plot), plot->parameters, error);
}

static bool has_cursor(const Inquiry *inquiry, GError **error)
{
    const Cursor cursor = inquiry->session->work->cursor;
    Cursor wanted = {0};
    if (!cursor_resolve(inquiry->tree, &wanted, inquiry->call, call_word(inquiry->call, 1), error))
        return false;
    g_autoptr(Place) place = place_at(inquiry->tree, cursor.node);
    g_autofree char *name = target_name(place, cursor.member);
    return (cursor.node == wanted.node && cursor.member == wanted.member) ||
           fail(error, "the cursor is on the %s %s",
                place->node->kind == NODE_BAND ? "loop" : node_kind_name(place->node->kind), name);
}

static const char *reply_of(const Inquiry *inquiry, GError **error)
{
    const char *text = g_hash_table_lookup(inquiry->session->variables, REPLY_VARIABLE);
    return text ? text : fail(error, "this is a question, which `reply` answers");
}

static bool has_reply(const Inquiry *inquiry, GError **error)
{
    const char *text = reply_of(inquiry, error);
    for (size_t word = 1; text && word < call_count(inquiry->call); word++)
        if (reply_says(text, call_word(inquiry->call, word)->text))
            return true;
    return text && fail(error, "the answer is not %s", text);
}

static bool has_value(const Inquiry *inquiry, GError **error)
{
    const Call *call = inquiry->call;
    const char *text = reply_of(inquiry, error);
    g_autofree char *expected = call_rest(call, 1, call_count(call));
    return text && reply_equals(inquiry->session, text,
                                snippet_of(expected, call->line, call_offset(call, 1)), error);
}

typedef struct {
    const char *name, *arguments;
    bool (*holds)(const Inquiry *inquiry, GError **error);
} Check;

static const Check CHECKS[] = {
    {"order", "MAP", has_order},
    {"fused", "STATEMENT STATEMENT [COUNT]", is_fused_or_distributed},
    {"distributed", "STATEMENT STATEMENT", is_fused_or_distributed},
    {"tiled", "STATEMENT [COUNT]", is_tiled},
    {"full", "STATEMENT [COUNT]", is_full},
    {"threaded", "STATEMENT [tiles]", is_threaded},
    {"mapped", "STATEMENT [COUNT]", is_mapped},
    {"coalesced", "STATEMENT", is_coalesced},
    {"contiguous", "STATEMENT", is_contiguous},
    {"exact", "", is_exact},
    {"branchless", "", is_branchless},
    {"span", "COMPARISON NUMBER [NAME=VALUE...]", has_span},
    {"misses", "COMPARISON NUMBER [NAME=VALUE...] [cache LINES LENGTH]", has_misses},
    {"cursor", "TARGET", has_cursor},
    {"reply", "ANSWER...", has_reply},
    {"value", "EXPRESSION", has_value},
};

static const Check *check_of(const Call *call, GError **error)
{
    g_autoptr(GString) names = g_string_new("");
    for (const Check *check = CHECKS; check < CHECKS + G_N_ELEMENTS(CHECKS); check++) {
        g_autofree char *usage =
            g_strconcat(check->name, *check->arguments ? " " : "", check->arguments, NULL);
        if (call_says(call, 0, check->name))
            return call_check(call, &(Syntax){.name = "expect", .arguments = usage}, error) ? check
                                                                                            : NULL;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", check->name);
    }
    return call_fail(call, 0, error, "expected one of %s; `assert` has further claims", names->str);
}

bool check_is_valid(const Call *call, GError **error)
{
    return check_of(call, error);
}

bool check_holds(const Session *session, const Call *call, GError **error)
{
    const Check *check = check_of(call, error);
    const Node *tree = session_state(session)->meaning;
    const Program *program = session_program(session);
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(GArray) strands = place_strands(root);
    g_autoptr(isl_set) context = isl_set_intersect(tree_facts(tree), copy(program->context));
    return check && check->holds(&(Inquiry){session, call, program, tree, strands, context}, error);
}
