#include "run/measure.h"

#include "codegen/sizes.h"
#include "codegen/walk.h"
#include "run/device.h"
#include "tree/analysis/dependence.h"
#include "tree/tiles.h"

#include <math.h>
#include <stdio.h>

static const double MOST_COMPILED_INSTANCES = 2e8, MOST_WALKED_INSTANCES = 2e5,
                    MOST_DEVICE_INSTANCES = 5e6;
/* For sums that the user has let change their order. */
static const double REASSOCIATED_TOLERANCE = 1e-4;

static bool add_steps(const Place *place, void *data)
{
    GArray *sizes = data;
    const Node *band = place->node;
    g_autoptr(Place) inside =
        band->kind == NODE_BAND && sizes->len < 40 ? place_child(place, 0) : NULL;
    g_autoptr(isl_set) values = inside ? place_range(inside) : NULL;
    for (size_t k = 0; inside && k < node_loop_count(band); k++) {
        const Loop *loop = node_loop(band, k);
        const unsigned depth = place->depth + (unsigned)k;
        const long step = MAX(loop_reach(values, 0, depth).stride,
                              (long)MAX(loop->vector_bytes / sizeof(float), loop->group_size));
        const long near[] = {step - 1, step, step + 1, 2 * step + 3};
        g_array_append_vals(sizes, near, step > 1 ? G_N_ELEMENTS(near) : 0);
    }
    return true;
}

static int by_value(gconstpointer first, gconstpointer second)
{
    return (*(const long *)first > *(const long *)second) -
           (*(const long *)first < *(const long *)second);
}

typedef struct {
    const Experiment *experiment;
    isl_set *allowed;
    double most;
    GPtrArray *cases;
    GHashTable *seen;
} Chooser;

static bool add_case(const Chooser *chooser, isl_set *allowed, long size, long spread)
{
    g_autoptr(GArray) values = parameters_near(chooser->experiment->program, allowed, size, spread);
    const bool is_asked = values->len == chooser->experiment->given->len;
    if (!is_asked && original_work(chooser->experiment, values, false) > chooser->most)
        return false;
    if (g_hash_table_add(chooser->seen, settings_format(values, "=", " ")) &&
        !set_is_empty(set_at(copy(allowed), values)))
        g_ptr_array_add(chooser->cases, g_array_ref(values));
    return true;
}

/* Where all parameters at this size would be too much work, each takes it in turn. */
static void add_size(const Chooser *chooser, long size)
{
    const Program *program = chooser->experiment->program;
    if (add_case(chooser, chooser->allowed, size, 0))
        return;
    FOR_ITEMS (const Parameter, parameter, program->parameters) {
        g_autoptr(GArray) one = settings_new();
        settings_put(one, parameter->name, size);
        g_autoptr(isl_set) narrower = set_at(copy(chooser->allowed), one);
        if (fails(isl_set_is_empty(narrower)))
            add_case(chooser, narrower, 5, 1);
    }
}

GPtrArray *verify_sizes(const Experiment *experiment, const Node *tree, GError **error)
{
    static const long usual[] = {0, 1, 2, 3, 7, 19};
    const Program *program = experiment->program;
    g_autoptr(isl_set) allowed = parameters_allowed(program, tree, experiment->given, error);
    if (!allowed)
        return NULL;
    if (program->region)
        allowed = isl_set_intersect(allowed, parameters_in_bounds(program));
    g_autoptr(GArray) sizes =
        g_array_append_vals(array_of(sizeof(long), NULL), usual, G_N_ELEMENTS(usual));
    g_autoptr(Place) root = place_root(tree);
    place_walk(root, 0, add_steps, sizes);
    g_array_sort(sizes, by_value);
    g_autoptr(GPtrArray) cases = list_of(g_array_unref);
    g_autoptr(GHashTable) seen = text_table(NULL);
    const Chooser chooser = {experiment, allowed,
                             !program->region              ? MOST_WALKED_INSTANCES
                             : tree->features & HAS_KERNEL ? MOST_DEVICE_INSTANCES
                                                           : MOST_COMPILED_INSTANCES,
                             cases, seen};
    FOR_ITEMS (const long, size, sizes)
        if (fails(isl_set_is_empty(allowed)) &&
            (size == (const long *)(void *)sizes->data || size[-1] != *size))
            add_size(&chooser, *size);
    const long largest = g_array_index(sizes, long, sizes->len - 1);
    if (fails(isl_set_is_empty(allowed)) && program->parameters->len > 1) {
        add_case(&chooser, allowed, 5, 6);
        add_case(&chooser, allowed, MIN(largest, 70) + 6 * (long)program->parameters->len, -5);
    }
    if (cases->len == 0 && program->region && fails(isl_set_is_empty(allowed)))
        g_ptr_array_add(cases, parameters_near(program, allowed, 1, 0));
    return cases->len ? g_steal_pointer(&cases)
                      : fail(error, "there are no sizes at which this is small enough to run and "
                                    "stays within its arrays; give some, as in `verify n=8`");
}

static double number_at(const char *bytes, size_t width)
{
    float narrow = 0;
    double value = 0;
    long double wide = 0;
    memcpy(width == sizeof narrow  ? (void *)&narrow
           : width == sizeof value ? (void *)&value
                                   : (void *)&wide,
           bytes, width);
    return width == sizeof narrow ? narrow : width == sizeof value ? value : (double)wide;
}

static char *value_text(const char *bytes, size_t width, Type type)
{
    unsigned long bits = 0;
    memcpy(&bits, bytes, MIN(width, sizeof bits));
    const size_t unused = CHAR_BIT * (sizeof bits - MIN(width, sizeof bits));
    return type.kind == TYPE_FLOAT ? g_strdup_printf("%.17g", number_at(bytes, width))
           : type.kind == TYPE_SIGNED
               ? g_strdup_printf("%ld", (long)(bits << unused) >> unused)
               : g_strdup_printf(type.kind == TYPE_UNSIGNED ? "%lu" : "%#lx", bits);
}

static bool differs(const char *expected, const char *actual, size_t width, Type type,
                    double tolerance)
{
    if (memcmp(expected, actual, MIN(width, 10)) == 0)
        return false;
    if (type.kind != TYPE_FLOAT)
        return true;
    const double first = number_at(expected, width);
    const double second = number_at(actual, width);
    /* Which NaN an operation gives depends on the order of its operands in a register. */
    return !(isnan(first) && isnan(second)) &&
           !(fabs(first - second) < tolerance * fmax(1, fabs(first)));
}

/* A number in an input. */
typedef struct {
    long offset;
    const Slot *slot;
    long position; /* In the slot. */
} Spot;

static bool find_difference(const Variable *variable, const Saved *first, const Saved *second,
                            double tolerance, Spot *spot)
{
    const long step = MAX(variable->element.bytes, 1);
    const bool are_same = memcmp(first->bytes, second->bytes, first->size) == 0;
    for (long element = 0; !are_same && element < (long)first->size; element += step)
        FOR_ITEMS (const Slot, slot, variable->slots)
            /* A pointer differs from run to run. */
            for (long k = 0; type_is_number(slot->type) && k < slot->count; k++) {
                *spot = (Spot){element + slot->offset + k * slot->type.bytes, slot, k};
                if (differs(first->bytes + spot->offset, second->bytes + spot->offset,
                            slot->type.bytes, slot->type, tolerance))
                    return true;
            }
    return false;
}

bool compare_saved(const Harness *harness, const GArray *parameters, const GArray *expected,
                   const GArray *actual, double tolerance, GError **error)
{
    for (guint k = 0; k < expected->len; k++) {
        const Variable *variable = harness->inputs->pdata[k];
        const Saved *first = &g_array_index(expected, Saved, k);
        const Saved *second = &g_array_index(actual, Saved, k);
        const long margins[] = {-SAVED_MARGIN, (long)first->size};
        for (size_t side = 0; side < G_N_ELEMENTS(margins); side++)
            if (memcmp(first->bytes + margins[side], second->bytes + margins[side], SAVED_MARGIN) !=
                0)
                return fail(error, "the memory %s %s is not as the original leaves it",
                            side ? "after" : "before", variable->spelling);
        Spot spot;
        if (!find_difference(variable, first, second, tolerance, &spot))
            continue;
        const Type type = spot.slot->type;
        g_autoptr(GArray) sizes = harness_input_sizes(harness, parameters);
        g_autofree char *element = harness_element_name(
            harness, k, parameters, &g_array_index(sizes, InputSize, k), first, spot.offset);
        g_autofree char *position =
            spot.slot->count > 1 ? g_strdup_printf("[%ld]", spot.position) : g_strdup("");
        g_autofree char *was = value_text(first->bytes + spot.offset, type.bytes, type);
        g_autofree char *is = value_text(second->bytes + spot.offset, type.bytes, type);
        return fail(error, "%s%s%s is %s, and the original leaves %s", element, spot.slot->name,
                    position, is, was);
    }
    return true;
}

void run_result_clear(RunResult *result)
{
    g_free(result->contents);
    g_free(result->printed);
    g_clear_pointer(&result->inputs, g_array_unref);
}

bool run_and_save(Harness *harness, const char *executable, const GArray *parameters, long runs,
                  RunResult *result, GError **error)
{
    g_autofree char *file = scratch_file(harness->scratch, ".data");
    g_autoptr(Process) process =
        harness_start(harness, executable, parameters, runs, 0, file, error);
    size_t length = 0;
    if (!process || !process_finish(process, error) ||
        !g_file_get_contents(file, &result->contents, &length, error))
        return false;
    remove(file);
    g_autoptr(GArray) sizes = harness_input_sizes(harness, parameters);
    result->printed = process_output(process);
    return (result->inputs = harness_saved(sizes, result->contents, length)) ||
           fail(error, "the compiled code ended before it saved its results");
}

static bool compare_runs(Harness *harness, char *const executables[2], const GArray *parameters,
                         double tolerance, size_t *skipped, GError **error)
{
    g_auto(RunResult) expected = {0};
    g_auto(RunResult) actual = {0};
    g_autoptr(GError) failure = NULL;
    /* Made-up inputs may be more than the original can take, as when it divides by one of them. */
    if (!run_and_save(harness, executables[0], parameters, 1, &expected, &failure)) {
        ++*skipped;
        return strstr(failure->message, "crashed") ||
               fail(error, "the original: %s", failure->message);
    }
    return run_and_save(harness, executables[1], parameters, 1, &actual, error) &&
           compare_saved(harness, parameters, expected.inputs, actual.inputs, tolerance, error) &&
           (same_text(expected.printed, actual.printed) ||
            fail(error, "it prints something else than the original"));
}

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
           fail(error, "%s runs before %s, on which it depends", sink, source);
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
            return fail(error, "there are too many instances to compare; give smaller sizes");
    GHashTableIter next;
    gpointer name = NULL;
    gpointer count = NULL;
    const char *first = NULL;
    for (g_hash_table_iter_init(&next, counts); g_hash_table_iter_next(&next, &name, &count);)
        first = count && (!first || strverscmp(name, first) < 0) ? name : first;
    if (first)
        return fail(error, "%s runs %s often than in the original", first,
                    GPOINTER_TO_INT(g_hash_table_lookup(counts, first)) > 0 ? "less" : "more");
    for (guint k = 0; dependences && k < dependences->len; k++)
        if (!nearest_check_pairs(&g_array_index(dependences, Nearest, k), parameters, check_pair,
                                 order, error))
            return false;
    return true;
}

void *fail_at_sizes(GError **error, const GArray *parameters)
{
    g_autofree char *values = settings_format(parameters, "=", " ");
    if (*values)
        g_prefix_error(error, "with %s: ", values);
    return NULL;
}

static char *verify_instances(const Experiment *experiment, const Node *tree,
                              const GPtrArray *cases, GError **error)
{
    const Program *program = experiment->program;
    g_autoptr(GPtrArray) before = plain_code(experiment->generator, program->original, error);
    g_autoptr(GPtrArray) after = before ? plain_code(experiment->generator, tree, error) : NULL;
    g_autoptr(GArray) dependences =
        program_has_dependences(program) ? nearest_dependences(program, program->by_tuple) : NULL;
    FOR_EACH (const GArray, parameters, cases)
        if (!after || !compare_instances(experiment, (GPtrArray *const[]){before, after},
                                         dependences, parameters, error))
            return fail_at_sizes(error, parameters);
    return g_strdup_printf("the same instances run%s, at %u size%s",
                           dependences ? " and every dependence is kept" : "", cases->len,
                           cases->len == 1 ? "" : "s");
}

char *verify(const Experiment *experiment, const Node *tree, GError **error)
{
    g_autoptr(GPtrArray) cases = verify_sizes(experiment, tree, error);
    if (!cases || !experiment->program->region)
        return cases ? verify_instances(experiment, tree, cases, error) : NULL;
    if (tree->features & HAS_KERNEL)
        return device_verify(experiment, tree, cases, error);
    experiment_report(experiment, "compiling");
    g_autofree char *region =
        c_region(experiment->generator, experiment->program, tree, &experiment->options, error);
    g_autoptr(Harness) harness =
        region ? harness_new(experiment->program, &experiment->toolchain, true, error) : NULL;
    g_autofree char *original = harness ? harness_build(harness, NULL, error) : NULL;
    g_autofree char *current = original ? harness_build(harness, region, error) : NULL;
    size_t skipped = 0;
    if (!current)
        return NULL;
    for (guint k = 0; k < cases->len; k++) {
        experiment_report(experiment, "comparing at size %u of %u", k + 1, cases->len);
        if (!compare_runs(harness, (char *const[]){original, current}, cases->pdata[k],
                          tree->reassociated ? REASSOCIATED_TOLERANCE : 0, &skipped, error))
            return fail_at_sizes(error, cases->pdata[k]);
    }
    if (skipped == cases->len)
        return fail(error, "the original crashes on the inputs that pleach makes up, so nothing "
                           "could be compared");
    g_autofree char *left_out =
        skipped ? g_strdup_printf("; at %zu more the original crashes", skipped) : g_strdup("");
    return g_strdup_printf("the same results, %s, at %zu size%s%s",
                           tree->reassociated ? "to a relative 1e-4" : "bit for bit",
                           cases->len - skipped, cases->len - skipped == 1 ? "" : "s", left_out);
}
