/* The sizes at which a fault is most likely to show: tiny ones, and those around each step. */
#include "run/measure.h"

#include "base/notation.h"
#include "codegen/sizes.h"
#include "tree/tiles.h"

enum { OTHER_SIZES = 24 };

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
    g_autoptr(GArray) values = sizes_near(chooser->experiment->program, allowed, size, spread);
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

static isl_set *sizes_allowed(const Experiment *experiment, const Node *tree, GError **error)
{
    const Program *program = experiment->program;
    g_autoptr(GArray) fixed = g_array_copy((GArray *)experiment->given);
    /* A macro can be defined anew, but not a constant such as `sizeof a`. */
    FOR_ITEMS (const Parameter, parameter, program->parameters)
        if (parameter->formula && parameter->formula->kind == EXPR_NUMBER &&
            identifier_length(parameter->spelling) != strlen(parameter->spelling))
            settings_put(fixed, parameter->name, parameter->formula->number);
    isl_set *allowed = parameters_allowed(program, tree, fixed, error);
    return allowed && program->environment
               ? isl_set_intersect(allowed, parameters_within_extents(program))
               : allowed;
}

GPtrArray *verify_sizes(const Experiment *experiment, const Node *tree, double most_instances,
                        GError **error)
{
    static const long usual[] = {0, 1, 2, 3, 7, 19};
    const Program *program = experiment->program;
    g_autoptr(isl_set) allowed = sizes_allowed(experiment, tree, error);
    if (!allowed)
        return NULL;
    g_autoptr(GArray) sizes =
        g_array_append_vals(array_of(sizeof(long), NULL), usual, G_N_ELEMENTS(usual));
    g_autoptr(Place) root = place_root(tree);
    place_walk(root, 0, add_steps, sizes);
    g_array_sort(sizes, by_value);
    g_autoptr(GPtrArray) cases = list_of(g_array_unref);
    g_autoptr(GHashTable) seen = text_table(NULL);
    const Chooser chooser = {experiment, allowed, most_instances, cases, seen};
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

/* Fixes each of these values that the set still allows. */
static isl_set *narrowed_to(TAKE isl_set *allowed, const GArray *wanted)
{
    FOR_ITEMS (const Setting, setting, wanted) {
        g_autoptr(GArray) one = settings_new();
        settings_put(one, setting->name, setting->value);
        g_autoptr(isl_set) narrower = set_at(copy(allowed), one);
        if (fails(isl_set_is_empty(narrower))) {
            isl_set_free(allowed);
            allowed = g_steal_pointer(&narrower);
        }
    }
    return allowed;
}

/* Tests such as `lda >= n * m` or `stride == 1` need sizes that lie far apart. */
GPtrArray *verify_other_sizes(const Experiment *experiment, const Node *tree, double most_instances)
{
    static const long choices[] = {1, 1, 2, 3, 5, 9, 40, 300};
    const Program *program = experiment->program;
    g_autoptr(isl_set) allowed = sizes_allowed(experiment, tree, NULL);
    GPtrArray *cases = list_of(g_array_unref);
    g_autoptr(GHashTable) seen = text_table(NULL);
    const Chooser chooser = {experiment, allowed, most_instances, cases, seen};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    if (!allowed || !fails(isl_set_is_empty(allowed)))
        return cases;
    g_autoptr(GArray) timed = timing_sizes(experiment, NULL);
    for (int attempt = 0; attempt < OTHER_SIZES; attempt++) {
        g_autoptr(GArray) wanted = parameters_as_written(program, experiment->given);
        FOR_ITEMS (const Parameter, parameter, program->parameters)
            if (attempt > 0 && !parameter->formula && !settings_find(wanted, parameter->name))
                settings_put(wanted, parameter->name,
                             choices[g_rand_int_range(random, 0, G_N_ELEMENTS(choices))]);
        g_autoptr(isl_set) narrower =
            narrowed_to(copy(allowed), attempt == 1 && timed ? timed : wanted);
        add_case(&chooser, narrower, 19, 0);
    }
    return cases;
}
