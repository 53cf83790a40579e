#include "run/device_trace.h"

#include "codegen/gpu/arrange.h"
#include "codegen/walk.h"
#include "ir/affine.h"
#include "run/device_job.h"
#include "tree/analysis/dependence.h"
#include "tree/analysis/expansion.h"

enum { MOST_RECORDS = 1000000, MOST_CHECKED_RECORDS = 12000 };

typedef struct {
    const Program *program;
    Shaders *shaders;
    GArray *runs; /* Just one. */
    char *device;
    GHashTable *records; /* From an instance's name to its record in the log. */
} Trace;

static void trace_clear(Trace *trace)
{
    g_clear_pointer(&trace->records, g_hash_table_unref);
    g_clear_pointer(&trace->runs, g_array_unref);
    g_clear_pointer(&trace->shaders, shaders_free);
    g_free(trace->device);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trace, trace_clear)

static DeviceRun *run_of(const Trace *trace)
{
    return &g_array_index(trace->runs, DeviceRun, 0);
}

static const Dispatch *dispatch_of(const Trace *trace, const int32_t *record)
{
    return &g_array_index(run_of(trace)->dispatches, Dispatch, record[RECORD_DISPATCH]);
}

static char *runner_text(const Trace *trace, const int32_t *record)
{
    const Grid *grid = dispatch_of(trace, record)->kernel->grid;
    unsigned axes = AXES;
    while (axes > 1 && !grid->loops[axes - 1] && grid->size[axes - 1] == 1)
        axes--;
    GString *text = g_string_new("");
    g_string_printf(text, "dispatch %d", record[RECORD_DISPATCH]);
    for (unsigned level = 0; level < 2; level++)
        for (unsigned axis = 0; axis < axes; axis++)
            g_string_append_printf(text, "%s%d%s",
                                   axis    ? ", "
                                   : level ? ", invocation ("
                                           : ", group (",
                                   record[(level ? RECORD_INVOCATION : RECORD_GROUP) + axis],
                                   axis + 1 == axes ? ")" : "");
    return g_string_free(text, false);
}

static bool read_records(Trace *trace, GError **error)
{
    const GArray *log = run_of(trace)->log;
    const int32_t *words = (const int32_t *)(void *)log->data;
    const size_t end = LOG_HEADER + (size_t)(uint32_t)words[LOG_USED];
    if (end > log->len)
        return fail(error, "the device ran more instances than the tree has");
    trace->records = text_table(NULL);
    for (const int32_t *record = words + LOG_HEADER; record < words + end;) {
        if ((guint)record[RECORD_STATEMENT] >= trace->program->statements->len ||
            (guint)record[RECORD_DISPATCH] >= run_of(trace)->dispatches->len)
            return fail(error, "the device left a trace that cannot be read");
        const Statement *statement = trace->program->statements->pdata[record[RECORD_STATEMENT]];
        g_autoptr(GString) name = g_string_append_c(g_string_new(statement->tuple->name), '[');
        for (unsigned k = 0; k < statement->arity; k++)
            g_string_append_printf(name, "%s%d", k ? ", " : "", record[RECORD_HEADER + k]);
        g_string_append_c(name, ']');
        if (!g_hash_table_insert(trace->records, g_strdup(name->str), (gpointer)record))
            return fail(error, "the device ran %s more than once", name->str);
        record += RECORD_HEADER + statement->arity;
    }
    return true;
}

/* A mapped loop around a statement, with its value over the statement's iterators. */
typedef struct {
    GpuLevel level;
    unsigned axis;
    long step;
    Expr *value;
} Mapping;

static void mapping_clear(gpointer data)
{
    expr_unref(((Mapping *)data)->value);
}

static GArray *mappings_of(const Place *leaf, const Code *call)
{
    GArray *mappings = array_of(sizeof(Mapping), mapping_clear);
    for (unsigned depth = 0; depth < leaf->depth; depth++) {
        const Loop *loop = place_loop_at(leaf, depth);
        const Place *band = place_band_at(leaf, depth);
        if (loop->gpu == GPU_NONE)
            continue;
        const Mapping mapping = {
            loop->gpu, loop->axis, mapped_step(band, depth - band->depth),
            expr_from_instance_value(place_loop_value(leaf, call->statement, depth),
                                     place_instances(leaf, call->statement))};
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

typedef struct {
    const Trace *trace;
    GHashTable *mappings; /* By call. */
    /* From each invocation to the last of its records so far, but for those at leaves with several
     * statements, which the tree does not order. */
    GHashTable *latest;
    GHashTable *crowded; /* The calls at such leaves. */
    int32_t dispatch;
    guint count;
    GError **error;
} Audit;

/* Fills in the group and invocation that the tree gives to an instance of a dispatch. */
static void find_runner(const Walker *walker, const Code *call, int32_t *record)
{
    const Audit *audit = walker->data;
    const Dispatch *dispatch = dispatch_of(audit->trace, record);
    if (!g_hash_table_contains(audit->mappings, call)) {
        g_autoptr(Place) leaf = place_at(audit->trace->shaders->code.arranged, call->index);
        g_hash_table_insert(audit->mappings, (gpointer)call, mappings_of(leaf, call));
        if (place_statements(leaf)->len > 1)
            g_hash_table_add(audit->crowded, (gpointer)call);
    }
    g_autofree long *iterators = g_new(long, call->arguments->len + 1);
    for (guint k = 0; k < call->arguments->len; k++)
        iterators[k] = walk_value(walker, call->arguments->pdata[k]);
    FOR_ITEMS (const Mapping, mapping, (GArray *)g_hash_table_lookup(audit->mappings, call)) {
        const long value = instance_value(walker->parameters, iterators, mapping->value);
        const long steps = value / mapping->step - (value % mapping->step < 0);
        const long size = dispatch->kernel->grid->size[mapping->axis];
        if (mapping->level == GPU_GROUP)
            record[RECORD_GROUP + mapping->axis] =
                (int32_t)(steps - dispatch->first[mapping->axis]);
        else
            record[RECORD_INVOCATION + mapping->axis] = (int32_t)((steps % size + size) % size);
    }
}

static bool audit_call(Walker *walker, const Code *call)
{
    Audit *audit = walker->data;
    g_autofree char *name = walk_instance(walker, audit->trace->program, call);
    const int32_t *record = g_hash_table_lookup(audit->trace->records, name);
    if (!record)
        return fail(audit->error, "the device did not run %s", name);
    int32_t expected[RECORD_HEADER] = {[RECORD_DISPATCH] = record[RECORD_DISPATCH]};
    find_runner(walker, call, expected);
    g_autofree char *actual = runner_text(audit->trace, record);
    g_autofree char *planned = runner_text(audit->trace, expected);
    if (!same_text(actual, planned))
        return fail(audit->error, "%s ran in %s, and the tree has it in %s", name, actual, planned);
    const int32_t *before = g_hash_table_lookup(audit->latest, actual);
    if (record[RECORD_DISPATCH] < audit->dispatch || (before && before > record))
        return fail(audit->error, "%s ran earlier than the tree has it, in %s", name, actual);
    if (!g_hash_table_contains(audit->crowded, call))
        g_hash_table_insert(audit->latest, g_steal_pointer(&actual), (gpointer)record);
    audit->dispatch = record[RECORD_DISPATCH];
    audit->count++;
    return true;
}

/* Every instance ran once, where the tree puts it, and in the tree's order there. */
static bool audit(const Trace *trace, const GPtrArray *loops, GError **error)
{
    g_autoptr(GHashTable) mappings = pointer_table(g_array_unref);
    g_autoptr(GHashTable) latest = text_table(NULL);
    g_autoptr(GHashTable) crowded = pointer_table(NULL);
    Audit state = {trace, mappings, latest, crowded, .error = error};
    return walk(&(Walker){.parameters = run_of(trace)->parameters,
                          .visit = audit_call,
                          .data = &state,
                          .most_steps = SIZE_MAX},
                loops) &&
           (state.count == g_hash_table_size(trace->records) ||
            fail(error, "the device ran instances that the tree does not have"));
}

static bool add_room(Walker *walker, const Code *call)
{
    ((DeviceRun *)walker->data)->record_words += RECORD_HEADER + call->arguments->len;
    return walker->steps++ < walker->most_steps;
}

/* There are no records if the device cut the run short. */
static bool trace_run(Trace *trace, const Experiment *experiment, const Node *tree,
                      const GArray *parameters, GError **error)
{
    experiment_report(experiment, "tracing on the device");
    trace->program = program_for(experiment->program, tree);
    trace->runs = device_runs_new();
    trace->shaders = shaders_new(experiment->generator, experiment->program, tree, SHADERS_TRACED,
                                 "kernel", error);
    g_autoptr(GPtrArray) loops =
        trace->shaders ? plain_code(experiment->generator, trace->shaders->code.arranged, error)
                       : NULL;
    if (!loops)
        return false;
    DeviceRun *run = device_runs_add(trace->runs, parameters);
    if (!walk(&(Walker){.parameters = parameters,
                        .visit = add_room,
                        .data = run,
                        .most_steps = (size_t)3 * MOST_RECORDS},
              loops))
        return fail(error, "a device traces about %d instances at most; give smaller values",
                    MOST_RECORDS);
    trace->device = device_execute(experiment, trace->shaders, trace->runs, NULL, error);
    return trace->device &&
           (run->was_cut || (read_records(trace, error) && audit(trace, loops, error)));
}

GHashTable *device_trace(const Experiment *experiment, const Node *tree, const GArray *parameters,
                         GError **error)
{
    g_auto(Trace) trace = {0};
    if (!trace_run(&trace, experiment, tree, parameters, error))
        return NULL;
    if (!trace.records)
        return fail_cut(error, trace.device);
    GHashTable *runners = text_table(g_free);
    GHashTableIter next;
    gpointer name = NULL;
    gpointer record = NULL;
    for (g_hash_table_iter_init(&next, trace.records);
         g_hash_table_iter_next(&next, &name, &record);)
        g_hash_table_insert(runners, g_strdup(name), runner_text(&trace, record));
    return runners;
}

static bool agree(const int32_t *first, const int32_t *second, size_t field)
{
    return memcmp(first + field, second + field, AXES * sizeof *first) == 0;
}

/* Vulkan orders dispatches, the two sides of a group's barrier, and one invocation's own work. */
static bool happens_before(const int32_t *first, const int32_t *second)
{
    if (first[RECORD_DISPATCH] != second[RECORD_DISPATCH])
        return first[RECORD_DISPATCH] < second[RECORD_DISPATCH];
    return agree(first, second, RECORD_GROUP) &&
           (agree(first, second, RECORD_INVOCATION)
                ? first <= second
                : first[RECORD_BARRIERS] < second[RECORD_BARRIERS]);
}

static bool check_pair(const char *source, const char *sink, void *data, GError **error)
{
    const Trace *trace = data;
    const int32_t *first = g_hash_table_lookup(trace->records, source);
    const int32_t *second = g_hash_table_lookup(trace->records, sink);
    if (!first || !second || happens_before(first, second))
        return true;
    g_autofree char *early = runner_text(trace, first);
    g_autofree char *late = runner_text(trace, second);
    return fail(error, "a race: %s (%s) depends on %s (%s), and nothing makes it wait", sink, late,
                source, early);
}

static bool check_dependences(Trace *trace, const Node *tree, GError **error)
{
    g_autoptr(GArray) dependences = nearest_dependences(trace->program, trace->program->by_tuple);
    FOR_ITEMS (const Nearest, dependence, dependences)
        if (!(dependence->array &&
              names_contain(tree->reassociated, dependence->array->spelling)) &&
            !nearest_check_pairs(dependence, run_of(trace)->parameters, check_pair, trace, error))
            return false;
    return true;
}

bool device_check_races(const Experiment *experiment, const Node *tree, const GPtrArray *cases,
                        bool *was_traced, GError **error)
{
    const GArray *chosen = NULL;
    double most = 0;
    FOR_EACH (const GArray, parameters, cases) {
        const double work = original_work(experiment, parameters, false);
        if (work > most && work <= MOST_CHECKED_RECORDS) {
            most = work;
            chosen = parameters;
        }
    }
    g_auto(Trace) trace = {0};
    if (chosen && !(trace_run(&trace, experiment, tree, chosen, error) &&
                    (!trace.records || check_dependences(&trace, tree, error))))
        return fail_at_sizes(error, chosen);
    *was_traced = trace.records;
    return true;
}
