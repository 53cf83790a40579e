#include "tree/analysis/witness.h"

static void witness_clear(gpointer data)
{
    Witness *witness = data;
    g_free(witness->element);
    g_free(witness->source);
    g_free(witness->sink);
    g_array_unref(witness->parameters);
    g_array_unref(witness->size);
}

Witness *witness_copy(const Witness *witness)
{
    Witness *other = g_rc_box_dup(sizeof *witness, (Witness *)witness);
    other->element = g_strdup(witness->element);
    other->source = g_strdup(witness->source);
    other->sink = g_strdup(witness->sink);
    g_array_ref(other->parameters);
    g_array_ref(other->size);
    return other;
}

Witness *witness_ref(const Witness *witness)
{
    return witness ? g_rc_box_acquire((Witness *)witness) : NULL;
}

void witness_unref(Witness *witness)
{
    if (witness)
        g_rc_box_release_full(witness, witness_clear);
}

static Witness *witness_at(Fault fault, isl_point *point, unsigned dimensions)
{
    Witness *witness = g_rc_box_new0(Witness);
    *witness = (Witness){.fault = fault,
                         .parameters = point_parameters(point),
                         .size = array_of(sizeof(long), NULL)};
    long negative = 0;
    long total = 0;
    FOR_ITEMS (const Setting, setting, witness->parameters) {
        negative += setting->value < 0;
        total += MIN(labs(setting->value), INT_MAX);
    }
    g_array_append_val(witness->size, negative);
    g_array_append_val(witness->size, total);
    for (unsigned k = 0; k < dimensions; k++) {
        long value = 0;
        value_as_long(isl_point_get_coordinate_val(point, isl_dim_set, (int)k), &value);
        g_array_append_val(witness->size, value);
    }
    return witness;
}

Witness *witness_of_instances(Fault fault, isl_set *instances)
{
    g_autoptr(isl_point) point = smallest_point(instances);
    Witness *witness = witness_at(fault, point, set_rank(instances));
    witness->source = point_format(point, tuple_of(isl_set_get_space(instances))->name, 0,
                                   own_dimensions(instances));
    return witness;
}

static char *shared_element(const Dependence *dependence, isl_point *point)
{
    g_autoptr(isl_map) pair = isl_set_unwrap(isl_set_from_point(copy(point)));
    isl_set *from = isl_set_apply(isl_map_domain(copy(pair)), copy(dependence->source->relation));
    isl_set *to = isl_set_apply(isl_map_range(copy(pair)), copy(dependence->sink->relation));
    g_autoptr(isl_set) shared = isl_set_intersect(from, to);
    g_autoptr(isl_point) element = smallest_point(shared);
    const Array *array = dependence->source->array;
    GString *out = g_string_new(array->spelling);
    for (unsigned k = array->private_rank; k < array->rank; k++) {
        g_autofree char *subscript = point_format(element, "", k, 1);
        g_string_append(out, subscript);
    }
    return g_string_free(out, false);
}

Witness *witness_of_pairs(Fault fault, const Dependence *dependence, isl_map *pairs)
{
    g_autoptr(isl_set) wrapped = isl_map_wrap(copy(pairs));
    g_autoptr(isl_point) point = smallest_point(wrapped);
    const Tuple *source = tuple_of(isl_space_domain(isl_map_get_space(pairs)));
    const Tuple *sink = tuple_of(isl_space_range(isl_map_get_space(pairs)));
    Witness *witness = witness_at(fault, point, source->rank + sink->rank);
    witness->kind = dependence->kind;
    witness->source = point_format(point, source->name, 0, source->rank);
    witness->sink = point_format(point, sink->name, source->rank, sink->rank);
    if (dependence->source) {
        witness->array = dependence->source->array->spelling;
        witness->element = shared_element(dependence, point);
        witness->is_reduction = dependence->source->combiner &&
                                dependence->source->combiner == dependence->sink->combiner;
        witness->assumption = dependence->source->assumption ? dependence->source->assumption
                                                             : dependence->sink->assumption;
        witness->is_exact_reduction = witness->is_reduction &&
                                      dependence->source->is_exact_reduction &&
                                      dependence->sink->is_exact_reduction;
    }
    return witness;
}

static bool is_smaller(const Witness *first, const Witness *second)
{
    for (guint k = 0; k < MIN(first->size->len, second->size->len); k++)
        if (g_array_index(first->size, long, k) != g_array_index(second->size, long, k))
            return g_array_index(first->size, long, k) < g_array_index(second->size, long, k);
    return false;
}

Witness *witness_smaller(Witness *first, Witness *second)
{
    const bool second_wins = !first || (second && is_smaller(second, first));
    witness_unref(second_wins ? first : second);
    return second_wins ? second : first;
}

const char *witness_kind_name(const Witness *witness)
{
    static const char *const names[] = {"dropped", "repeated", "thread", "added"};
    return witness->fault <= FAULT_ADDED ? names[witness->fault]
                                         : dependence_kind_name(witness->kind);
}

static void describe_dependence(GString *out, const Witness *witness)
{
    if (witness->kind == DEPENDENCE_GIVEN)
        g_string_append_printf(out, "%s must run before %s", witness->source, witness->sink);
    else
        g_string_append_printf(out, "%s %s %s and then %s %s it", witness->source,
                               witness->kind == DEPENDENCE_ANTI ? "reads" : "writes",
                               witness->element, witness->sink,
                               witness->kind == DEPENDENCE_FLOW ? "reads" : "overwrites");
    if (witness->fault == FAULT_REVERSED)
        g_string_append(out, "; they would now swap");
    else if (witness->fault == FAULT_UNORDERED)
        g_string_append(out, "; nothing would order them now");
    else if (witness->fault == FAULT_PARTED)
        g_string_append(out,
                        "; they could now run on two threads, and each thread may have its own");
    else if (witness->fault == FAULT_RACE)
        g_string_append_printf(out, "; they are in different iterations of %s, and would race",
                               witness->loop);
    else
        g_string_append_printf(out, "; they would swap if %s came first", witness->loop);
}

char *witness_describe(const Witness *witness)
{
    static const char *const outcomes[] = {[FAULT_DROPPED] = "would no longer run",
                                           [FAULT_REPEATED] = "would run more than once",
                                           [FAULT_ADDED] = "would run, but is not in the program"};
    GString *out = g_string_new("");
    if (witness->fault == FAULT_THREAD)
        g_string_printf(out, "%s cannot run on the threads of %s: %s", witness->source,
                        witness->loop, witness->reason);
    else if (witness->fault <= FAULT_ADDED)
        g_string_printf(out, "%s %s", witness->source, outcomes[witness->fault]);
    else
        describe_dependence(out, witness);
    g_autofree char *parameters = settings_format(witness->parameters, " = ", ", ");
    if (*parameters)
        g_string_append_printf(out, " (%s)", parameters);
    if (witness->assumption && !witness->is_reduction)
        g_string_append_printf(out, "; pleach cannot rule that out, but `%s` would",
                               witness->assumption);
    return g_string_free(out, false);
}
