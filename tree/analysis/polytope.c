#include "tree/analysis/polytope.h"

#include <math.h>

enum { MOST_INEQUALITIES = 120 };

static const double EPSILON = 1e-9;

static GArray *forms_new(void)
{
    return array_of(sizeof(Form), NULL);
}

static double number_of(TAKE isl_val *value)
{
    const double number = value ? isl_val_get_d(value) : 0;
    isl_val_free(value);
    return number;
}

static void form_add(Form *sum, const Form *term, double factor)
{
    for (unsigned k = 0; k < VARIABLES; k++) {
        sum->factors[k] += factor * term->factors[k];
        if (fabs(sum->factors[k]) < EPSILON)
            sum->factors[k] = 0;
    }
    sum->constant += factor * term->constant;
    sum->has_sizes |= term->has_sizes;
    sum->sources |= term->sources;
}

static Form form_times(const Form *form, double factor)
{
    Form product = {0};
    form_add(&product, form, factor);
    return product;
}

static bool same_factors(const Form *first, const Form *second)
{
    for (unsigned k = 0; k < VARIABLES; k++)
        if (first->factors[k] != second->factors[k])
            return false;
    return true;
}

bool form_has_quotient(const Form *form)
{
    for (unsigned k = FIRST_QUOTIENT; k < VARIABLES; k++)
        if (form->factors[k] != 0)
            return true;
    return false;
}

typedef struct {
    Form dividend;
    double divisor;
} Quotient;

/* The variable q with d q <= f <= d q + d - 1, for the function f / d. */
static unsigned quotient_variable(Polytope *polytope, isl_aff *fraction)
{
    g_autoptr(isl_val) denominator = isl_aff_get_denominator_val(fraction);
    g_autoptr(isl_aff) numerator = isl_aff_scale_val(copy(fraction), copy(denominator));
    const Quotient quotient = {polytope_form(polytope, numerator), number_of(copy(denominator))};
    unsigned variable = FIRST_QUOTIENT;
    FOR_ITEMS (const Quotient, known, polytope->quotients) {
        if (known->divisor == quotient.divisor &&
            known->dividend.constant == quotient.dividend.constant &&
            same_factors(&known->dividend, &quotient.dividend))
            return variable;
        variable++;
    }
    if (variable == VARIABLES) {
        polytope->is_too_large = true;
        return variable - 1;
    }
    g_array_append_val(polytope->quotients, quotient);
    Form below = quotient.dividend;
    below.factors[variable] = -quotient.divisor;
    Form above = form_times(&below, -1);
    above.constant += quotient.divisor - 1;
    g_array_append_val(polytope->inequalities, below);
    g_array_append_val(polytope->inequalities, above);
    return variable;
}

static bool is_written_out(const Program *program, const char *name)
{
    const Parameter *parameter = program ? program_parameter(program, name) : NULL;
    return parameter && parameter->formula && parameter->formula->kind == EXPR_NUMBER;
}

Form polytope_form(Polytope *polytope, isl_aff *function)
{
    Form form = {.constant = number_of(isl_aff_get_constant_val(function))};
    for (int k = 0; k < isl_aff_dim(function, isl_dim_param); k++) {
        const double factor = number_of(isl_aff_get_coefficient_val(function, isl_dim_param, k));
        if (factor == 0)
            continue;
        const char *name =
            g_intern_string(isl_aff_get_dim_name(function, isl_dim_param, (unsigned)k));
        const Setting *size = settings_find(polytope->sizes, name);
        form.constant += factor * (double)(size ? size->value : UNBOUNDED_TRIPS);
        form.has_sizes |= !is_written_out(polytope->program, name);
    }
    for (int k = 0; k < MIN(isl_aff_dim(function, isl_dim_in), MOST_ITERATORS); k++)
        form.factors[FIRST_ITERATOR + k] =
            number_of(isl_aff_get_coefficient_val(function, isl_dim_in, k));
    for (int k = 0; k < isl_aff_dim(function, isl_dim_div); k++) {
        const double factor = number_of(isl_aff_get_coefficient_val(function, isl_dim_div, k));
        g_autoptr(isl_aff) fraction = factor != 0 ? isl_aff_get_div(function, k) : NULL;
        if (fraction)
            form.factors[quotient_variable(polytope, fraction)] += factor;
    }
    return form;
}

Slope polytope_slope(const Polytope *polytope, const Form *form)
{
    Form exact = *form;
    for (unsigned k = polytope->quotients->len; k-- > 0;) {
        const Quotient *quotient = &g_array_index(polytope->quotients, Quotient, k);
        const double factor = exact.factors[FIRST_QUOTIENT + k];
        if (factor != 0)
            form_add(&exact, &quotient->dividend, factor / quotient->divisor);
    }
    Slope slope = {.constant = exact.constant};
    memcpy(slope.factors, &exact.factors[FIRST_ITERATOR], sizeof slope.factors);
    return slope;
}

static isl_stat add_constraint(TAKE isl_constraint *constraint, void *data)
{
    Polytope *polytope = data;
    g_autoptr(isl_aff) function = isl_constraint_get_aff(constraint);
    const bool is_equality = holds(isl_constraint_is_equality(constraint));
    isl_constraint_free(constraint);
    if (!function)
        return isl_stat_error;
    const Form form = polytope_form(polytope, function);
    g_array_append_val(is_equality ? polytope->equalities : polytope->inequalities, form);
    return isl_stat_ok;
}

Polytope polytope_of(isl_basic_set *set, const GArray *sizes, const Program *program)
{
    Polytope polytope = {.sizes = sizes,
                         .program = program,
                         .inequalities = forms_new(),
                         .equalities = forms_new(),
                         .values = forms_new(),
                         .quotients = array_of(sizeof(Quotient), NULL)};
    const isl_stat status = isl_basic_set_foreach_constraint(set, add_constraint, &polytope);
    polytope.is_too_large |=
        status != isl_stat_ok || isl_basic_set_dim(set, isl_dim_set) > MOST_ITERATORS;
    return polytope;
}

void polytope_clear(Polytope *polytope)
{
    g_array_unref(polytope->inequalities);
    g_array_unref(polytope->equalities);
    g_array_unref(polytope->values);
    g_array_unref(polytope->quotients);
}

/* The greatest common divisor of the factors from `first` on; 0 if all are. */
static double content_of(const Form *form, unsigned first)
{
    double divisor = 0;
    for (unsigned k = first; k < VARIABLES; k++)
        for (double other = fabs(form->factors[k]); other > 1e-6;) {
            const double rest = fmod(divisor, other);
            divisor = other;
            other = rest;
        }
    return divisor;
}

/* The variable with the least factor that is not a loop's yet, or 0. */
static unsigned pivot_of(const Form *form)
{
    unsigned pivot = 0;
    for (unsigned k = FIRST_ITERATOR; k < VARIABLES; k++)
        if (form->factors[k] != 0 &&
            (!pivot || fabs(form->factors[k]) <= fabs(form->factors[pivot])))
            pivot = k;
    return pivot;
}

/* Removes a variable everywhere, given a form that is 0. */
static void substitute(Polytope *polytope, Form zero, unsigned variable)
{
    GArray *const lists[] = {polytope->inequalities, polytope->equalities, polytope->values};
    for (size_t k = 0; k < G_N_ELEMENTS(lists); k++)
        FOR_ITEMS (Form, form, lists[k])
            if (form->factors[variable] != 0)
                form_add(form, &zero, -form->factors[variable] / zero.factors[variable]);
}

/* Adds an inequality over integers unless a stricter one is there. False if it cannot hold. */
static bool add_inequality(GArray *system, const Form *inequality)
{
    const double divisor = content_of(inequality, 0);
    if (divisor == 0)
        return inequality->constant > -EPSILON;
    Form form = form_times(inequality, 1 / divisor);
    for (unsigned k = 0; k < VARIABLES; k++)
        form.factors[k] = round(form.factors[k]);
    form.constant = floor(form.constant + 1e-6);
    FOR_ITEMS (Form, known, system)
        if (known->has_sizes == form.has_sizes && same_factors(known, &form)) {
            known->constant = fmin(known->constant, form.constant);
            known->sources &= form.sources;
            return true;
        }
    if (system->len < MOST_INEQUALITIES)
        g_array_append_val(system, form);
    return true;
}

/* Moves the inequalities that have the variable to `bounds`, and adds what follows from them. After
 * k steps, a sum of more than k + 1 of the first inequalities follows from others (Chernikov). */
static bool eliminate(GArray *system, unsigned variable, GArray *bounds, int *steps)
{
    for (guint k = system->len; k-- > 0;)
        if (g_array_index(system, Form, k).factors[variable] != 0) {
            g_array_append_val(bounds, g_array_index(system, Form, k));
            g_array_remove_index_fast(system, k);
        }
    *steps += bounds->len > 0;
    FOR_ITEMS (const Form, lower, bounds)
        FOR_ITEMS (const Form, upper, bounds) {
            if (lower->factors[variable] < 0 || upper->factors[variable] > 0 ||
                __builtin_popcountll(lower->sources | upper->sources) > *steps + 1)
                continue;
            Form sum = form_times(lower, -upper->factors[variable]);
            form_add(&sum, upper, lower->factors[variable]);
            if (!add_inequality(system, &sum))
                return false;
        }
    return true;
}

static bool change_variables(Polytope *polytope, double *strides)
{
    FOR_ITEMS (const Form, equality, polytope->equalities) {
        const unsigned pivot = pivot_of(equality);
        if (pivot)
            substitute(polytope, *equality, pivot);
        else if (fabs(equality->constant) > EPSILON)
            return false;
    }
    for (unsigned level = 0; level < polytope->values->len; level++) {
        const Form *value = &g_array_index(polytope->values, Form, level);
        strides[level] = content_of(value, FIRST_ITERATOR);
        if (strides[level] == 0)
            continue;
        Form zero = {0};
        for (unsigned k = FIRST_ITERATOR; k < VARIABLES; k++)
            zero.factors[k] = value->factors[k] / strides[level];
        zero.factors[level] = -1;
        substitute(polytope, zero, pivot_of(value));
    }
    return true;
}

GPtrArray *polytope_scan(Polytope *polytope, double *strides)
{
    if (!change_variables(polytope, strides))
        return NULL;
    g_autoptr(GArray) system = forms_new();
    FOR_ITEMS (Form, inequality, polytope->inequalities) {
        inequality->sources = (uint64_t)1 << system->len % 64;
        if (!add_inequality(system, inequality))
            return NULL;
    }
    g_autoptr(GPtrArray) levels = list_of(g_array_unref);
    int steps = 0;
    for (unsigned variable = VARIABLES; variable-- > 0;) {
        if (variable < FIRST_ITERATOR && variable >= polytope->values->len)
            continue;
        g_autoptr(GArray) bounds = forms_new();
        if (!eliminate(system, variable, bounds, &steps))
            return NULL;
        if (variable < FIRST_ITERATOR)
            g_ptr_array_insert(levels, 0, g_steal_pointer(&bounds));
    }
    return g_steal_pointer(&levels);
}
