#include "session/lessons/checks.h"

#include "codegen/sizes.h"
#include "codegen/walk.h"
#include "render/code/c_code.h"
#include "session/lessons/inquiry.h"
#include "session/plotting.h"
#include "tree/order.h"
#include "tree/target.h"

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

GPtrArray *inquiry_strands(const Inquiry *inquiry, size_t word, GError **error)
{
    return strands_named(inquiry, call_word(inquiry->call, word)->text, word, error);
}

bool inquiry_count(const Inquiry *inquiry, size_t word, long *count, GError **error)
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
    g_autoptr(GPtrArray) firsts = inquiry_strands(inquiry, 1, error);
    g_autoptr(GPtrArray) seconds = firsts ? inquiry_strands(inquiry, 2, error) : NULL;
    long count = 1;
    if (!seconds || !inquiry_count(inquiry, 3, &count, error))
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
    {"tiled", "STATEMENT [COUNT]", check_tiled},
    {"full", "STATEMENT [COUNT]", check_full},
    {"threaded", "STATEMENT [tiles]", check_threaded},
    {"mapped", "STATEMENT [COUNT]", check_mapped},
    {"coalesced", "STATEMENT", check_coalesced},
    {"contiguous", "STATEMENT", check_contiguous},
    {"exact", "", check_exact},
    {"branchless", "", check_branchless},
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
