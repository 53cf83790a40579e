#include "codegen/sizes.h"

#include "codegen/walk.h"
#include "tree/order.h"

/* The value of a parameter in the set that is nearest to `preferred`, from above if possible. */
static long nearest_value(isl_set *allowed, const char *name, long preferred)
{
    g_autoptr(isl_set) values = set_unbind(copy(allowed), &name, 1);
    isl_val *wanted = isl_val_int_from_si(isl_set_get_ctx(allowed), preferred);
    long value = preferred;
    if (!value_as_long(set_least(isl_set_lower_bound_val(copy(values), isl_dim_set, 0, wanted), 0),
                       &value))
        value_as_long(set_greatest(copy(values), 0), &value);
    return value;
}

static bool check_given(const Program *program, isl_set *allowed, const GArray *given,
                        GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_ITEMS (const Parameter, parameter, program->parameters)
        g_ptr_array_add(names, (gpointer)parameter->name);
    FOR_ITEMS (const Setting, setting, given)
        if (!program_parameter(program, setting->name) &&
            isl_set_find_dim_by_name(allowed, isl_dim_param, setting->name) < 0) {
            g_autofree char *close = suggestion(setting->name, names);
            return fail(error, "there is no parameter `%s`%s", setting->name, close);
        }
    if (!set_is_empty(set_at(copy(allowed), given)))
        return true;
    g_autofree char *values = settings_format(given, "=", " ");
    g_autofree char *context = isl_set_to_str(allowed);
    return fail(error, "%s%s outside the context; choose values in %s", values,
                *values ? " is" : "all values are", context);
}

isl_set *parameters_allowed(const Program *program, const Node *tree, const GArray *given,
                            GError **error)
{
    g_autoptr(isl_set) allowed = isl_set_intersect(copy(program->context), tree_facts(tree));
    allowed = isl_set_align_params(isl_set_align_params(allowed, copy(tree->formula->parameters)),
                                   isl_set_get_space(program->context));
    return check_given(program, allowed, given, error) ? set_at(copy(allowed), given) : NULL;
}

GArray *parameters_near(const Program *program, isl_set *allowed, long preferred, long spread)
{
    GArray *chosen = settings_new();
    g_autoptr(isl_set) left =
        isl_set_align_params(copy(allowed), isl_set_get_space(program->context));
    /* A product comes after its factors, and follows from them. */
    for (int products = 0; products < 2; products++)
        for (unsigned k = 0; k < count_of(isl_set_dim(left, isl_dim_param)); k++) {
            const char *name = g_intern_string(isl_set_get_dim_name(left, isl_dim_param, k));
            const Parameter *parameter = program_parameter(program, name);
            if (products != (parameter && parameter->formula && parameter->formula->count > 0))
                continue;
            settings_put(chosen, name,
                         products ? instance_value(chosen, NULL, parameter->formula)
                                  : nearest_value(left, name, preferred + spread * k));
            left = set_at(left, chosen);
        }
    return chosen;
}

GArray *parameters_as_written(const Program *program, const GArray *given)
{
    GArray *values = g_array_copy((GArray *)given);
    FOR_ITEMS (const Parameter, parameter, program->parameters)
        if (parameter->formula && parameter->formula->kind == EXPR_NUMBER &&
            !settings_find(values, parameter->name))
            settings_put(values, parameter->name, parameter->formula->number);
    return values;
}

isl_set *parameters_with_work(const Node *tree, isl_set *allowed)
{
    g_autoptr(isl_set) previous = NULL;
    FOR_ITEMS (const Piece, piece, tree->formula->pieces) {
        g_autoptr(isl_set) runs = isl_set_params(copy(piece->instances));
        if (previous && holds(isl_set_plain_is_equal(runs, previous)))
            continue;
        g_autoptr(isl_set) narrower =
            isl_set_coalesce(isl_set_intersect(copy(allowed), copy(runs)));
        if (fails(isl_set_is_empty(narrower))) {
            isl_set_free(allowed);
            allowed = g_steal_pointer(&narrower);
        }
        isl_set_free(previous);
        previous = g_steal_pointer(&runs);
    }
    return allowed;
}

GArray *choose_parameters(const Program *program, const Node *tree, const GArray *given,
                          long preferred, GError **error)
{
    g_autoptr(isl_set) allowed = parameters_allowed(program, tree, given, error);
    if (!allowed)
        return NULL;
    allowed = parameters_with_work(tree, allowed);
    return parameters_near(program, allowed, preferred, 0);
}

const Tuple *endless_statement(const Place *place, const GArray *parameters)
{
    FOR_EACH (const Tuple, statement, place_statements(place)) {
        g_autoptr(isl_set) instances = set_at(copy(place_instances(place, statement)), parameters);
        if (instances && fails(isl_set_is_bounded(instances)) && fails(isl_set_is_empty(instances)))
            return statement;
    }
    return NULL;
}

bool check_finite(const Place *place, const GArray *parameters, GError **error)
{
    const Tuple *endless = endless_statement(place, parameters);
    return !endless || fail(error,
                            "%s has no end of instances; bound it first, as in `force restrict \"{ "
                            "%s[...] : ... }\"`",
                            endless->name, endless->name);
}
