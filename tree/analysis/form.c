#include "tree/analysis/form.h"

enum { MOST_ROUNDINGS = 8, MOST_VARIABLES = 256 };

void form_free(Form *form)
{
    if (!form)
        return;
    for (unsigned k = 0; k < form->rounding_count; k++)
        form_free(form->roundings[k].inner);
    g_free(form->roundings);
    g_free(form->coefficients);
    g_free(form);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Form, form_free)

static bool as_small(TAKE isl_val *value, long *number)
{
    return value_as_long(value, number) && *number > -FORM_BOUND && *number < FORM_BOUND;
}

static bool read_parameters(const Program *program, isl_aff *aff, Form *form)
{
    for (int k = 0; k < isl_aff_dim(aff, isl_dim_param); k++) {
        long coefficient = 0;
        if (!as_small(isl_aff_get_coefficient_val(aff, isl_dim_param, k), &coefficient))
            return false;
        if (coefficient == 0)
            continue;
        const Parameter *parameter =
            program_parameter(program, isl_aff_get_dim_name(aff, isl_dim_param, (unsigned)k));
        if (!parameter)
            return false;
        form->coefficients[parameter - &g_array_index(program->parameters, Parameter, 0)] =
            coefficient;
    }
    return true;
}

static Form *form_of_aff(const Program *program, isl_aff *aff);

static bool read_roundings(const Program *program, isl_aff *aff, Form *form)
{
    for (int k = 0; k < isl_aff_dim(aff, isl_dim_div); k++) {
        Rounding rounding = {0};
        if (!as_small(isl_aff_get_coefficient_val(aff, isl_dim_div, k), &rounding.factor))
            return false;
        if (rounding.factor == 0)
            continue;
        g_autoptr(isl_aff) quotient = isl_aff_get_div(aff, k);
        if (!as_small(isl_aff_get_denominator_val(quotient), &rounding.divisor))
            return false;
        quotient = isl_aff_scale_val(quotient, isl_val_int_from_si(program->ctx, rounding.divisor));
        if (!(rounding.inner = form_of_aff(program, quotient)))
            return false;
        form->roundings[form->rounding_count++] = rounding;
    }
    return true;
}

static Form *form_of_aff(const Program *program, isl_aff *aff)
{
    const size_t first = program->parameters->len;
    const size_t rank = count_of(isl_aff_dim(aff, isl_dim_in));
    const size_t roundings = count_of(isl_aff_dim(aff, isl_dim_div));
    if (!aff || roundings > MOST_ROUNDINGS || first + rank > MOST_VARIABLES)
        return NULL;
    g_autoptr(Form) form = g_new(Form, 1);
    *form = (Form){.coefficients = g_new0(long, first + rank + 1),
                   .roundings = g_new(Rounding, roundings)};
    for (size_t k = 0; k < rank; k++)
        if (!as_small(isl_aff_get_coefficient_val(aff, isl_dim_in, (int)k),
                      &form->coefficients[first + k]))
            return NULL;
    return as_small(isl_aff_get_constant_val(aff), &form->constant) &&
                   read_parameters(program, aff, form) && read_roundings(program, aff, form)
               ? g_steal_pointer(&form)
               : NULL;
}

Form *form_of(const Program *program, isl_pw_aff *value)
{
    g_autoptr(isl_aff) aff =
        holds(isl_pw_aff_isa_aff(value)) ? isl_pw_aff_as_aff(copy(value)) : NULL;
    return aff ? form_of_aff(program, aff) : NULL;
}

bool form_value(const Form *form, const long *parameters, size_t parameter_count,
                const long *iterators, size_t rank, long *value)
{
    *value = form->constant;
    for (size_t k = 0; k < parameter_count; k++)
        *value += form->coefficients[k] * parameters[k];
    for (size_t k = 0; k < rank; k++)
        *value += form->coefficients[parameter_count + k] * iterators[k];
    for (unsigned k = 0; k < form->rounding_count; k++) {
        const Rounding *rounding = &form->roundings[k];
        long inner = 0;
        if (!form_value(rounding->inner, parameters, parameter_count, iterators, rank, &inner))
            return false;
        *value += rounding->factor * divided_down(inner, rounding->divisor);
    }
    return labs(*value) < FORM_BOUND;
}
