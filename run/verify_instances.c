/* `verify` without a compiler: walks the loops of both trees. */
#include "run/measure.h"

#include "codegen/walk.h"
#include "tree/analysis/dependence.h"

static const double MOST_WALKED_INSTANCES = 3e4;

typedef struct {
    const Program *program;
    GHashTable *order; /* From an instance to how many ran before it. */
    GHashTable *counts;
    int change;
} Tally;

static bool tally(Walker *walker, const Code *call)
{
    Tally *record = walker->data;
    char *name = walk_instance(walker, record->program, call);
    if (record->change < 0)
        g_hash_table_insert(record->order, g_strdup(name),
                            GUINT_TO_POINTER(g_hash_table_size(record->order) + 1));
    if (program_statement(record->program, call->statement))
        g_hash_table_insert(
            record->counts, name,
            GINT_TO_POINTER(GPOINTER_TO_INT(g_hash_table_lookup(record->counts, name)) +
                            record->change));
    else
        g_free(name);
    return true;
}

static bool check_pair(const char *source, const char *sink, void *order, GError **error)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(order, source)) <=
               GPOINTER_TO_UINT(g_hash_table_lookup(order, sink)) ||
           fail_as(error, ERROR_RESULTS_DIFFER, "%s runs before %s, on which it depends", sink,
                   source);
}

static bool compare_instances(const Experiment *experiment, GPtrArray *const codes[2],
                              const GArray *dependences, const GArray *parameters, GError **error)
{
    g_autoptr(GHashTable) order = text_table(NULL);
    g_autoptr(GHashTable) counts = text_table(NULL);
    for (int side = 0; side < 2; side++)
        if (!walk(&(Walker){.parameters = parameters,
                            .visit = tally,
                            .data = &(Tally){experiment->program, order, counts, side ? -1 : 1},
                            .most_steps = 10 * MOST_TRACE_INSTANCES},
                  codes[side]))
            return fail_as(error, ERROR_TOO_LARGE,
                           "there are too many instances to compare; give smaller sizes");
    GHashTableIter next;
    gpointer name = NULL;
    gpointer count = NULL;
    const char *first = NULL;
    for (g_hash_table_iter_init(&next, counts); g_hash_table_iter_next(&next, &name, &count);)
        first = count && (!first || strverscmp(name, first) < 0) ? name : first;
    if (first)
        return fail_as(error, ERROR_RESULTS_DIFFER, "%s runs %s often than in the original", first,
                       GPOINTER_TO_INT(g_hash_table_lookup(counts, first)) > 0 ? "less" : "more");
    for (guint k = 0; dependences && k < dependences->len; k++)
        if (!nearest_check_pairs(&g_array_index(dependences, Nearest, k), parameters, check_pair,
                                 order, error))
            return false;
    return true;
}

bool verify_instances(const Experiment *experiment, const Node *tree, Verification *result,
                      GError **error)
{
    const Program *program = experiment->program;
    g_autoptr(GPtrArray) cases = verify_sizes(experiment, tree, MOST_WALKED_INSTANCES, error);
    g_autoptr(GPtrArray) before =
        cases ? plain_code(experiment->generator, program->original, error) : NULL;
    g_autoptr(GPtrArray) after = before ? plain_code(experiment->generator, tree, error) : NULL;
    if (!after)
        return false;
    g_autoptr(GArray) dependences =
        program_has_dependences(program) ? nearest_dependences(program, program->by_tuple) : NULL;
    FOR_EACH (const GArray, parameters, cases)
        if (!compare_instances(experiment, (GPtrArray *const[]){before, after}, dependences,
                               parameters, error))
            return fail_at_sizes(error, parameters);
    result->sizes = cases->len;
    result->sentence = g_strdup_printf("the same instances run%s, at %u size%s",
                                       dependences ? " and every dependence is kept" : "",
                                       cases->len, cases->len == 1 ? "" : "s");
    return true;
}
