/* A loop of a few iterations is much faster when their number is known. So a plan may end with a
 * version of itself for the small sizes that it was made for; other sizes run the general one. */
#include "search/auto/planner.h"

enum { MOST_SPECIAL = 6, MOST_LEAVES = 40 };

static const double SPECIAL_GAIN = 1.2, EARLY_GAIN = 2;

static bool bounds_some_loop(const Place *place, const char *parameter)
{
    FOR_EACH (const Tuple, statement, place_statements(place)) {
        isl_set *instances = place_instances(place, statement);
        const int position =
            instances ? isl_set_find_dim_by_name(instances, isl_dim_param, parameter) : -1;
        if (position >= 0 &&
            holds(isl_set_involves_dims(instances, isl_dim_param, (unsigned)position, 1)))
            return true;
    }
    return false;
}

static bool is_some_stride(const Program *program, const Place *place, const char *parameter)
{
    FOR_ITEMS (const Parameter, product, program->parameters)
        if (product->formula && has_factor(product->formula, parameter))
            return true;
    FOR_EACH (const Tuple, tuple, place_statements(place))
        if (has_stride(program_statement(program, tuple), parameter))
            return true;
    return false;
}

/* Gives the predicted seconds with a version for the settings in a mask, or a huge number. */
static double add_version(Planner *planner, size_t at, const GArray *settings, unsigned mask)
{
    g_autoptr(Expr) condition = NULL;
    for (guint k = 0; k < settings->len; k++) {
        const Setting *setting = &g_array_index(settings, Setting, k);
        if (mask >> k & 1)
            condition = expr_join(
                OP_AND, condition,
                expr_binary(OP_EQUAL, expr_name(setting->name), expr_number(setting->value)));
    }
    return condition && trial_do(planner->trial, (Cursor){at, 0}, EDIT(guard, arg_expr(condition)))
               ? planner_price(planner, at).own.seconds
               : G_MAXDOUBLE;
}

static double sketch_version(const Planner *planner, size_t at, const GArray *settings,
                             unsigned mask)
{
    g_auto(Trial) sketch = trial_copy(planner->trial);
    Planner sketcher = *planner;
    sketcher.trial = &sketch;
    sketch.is_sketch = true;
    return add_version(&sketcher, at, settings, mask);
}

/* The small sizes of a subtree. `strides` gets a bit for each that is one. */
static GArray *small_settings(const Planner *planner, size_t at, unsigned *strides)
{
    const Program *program = planner->trial->state->program;
    g_autoptr(Place) place = trial_place(planner->trial, at);
    GArray *small = settings_new();
    *strides = 0;
    if (place->node->leaves > MOST_LEAVES || !program->environment)
        return small;
    FOR_ITEMS (const Setting, size, planner->sizes) {
        const Parameter *parameter = program_parameter(program, size->name);
        if (!parameter || parameter->formula || size->value < 1 ||
            size->value > LARGEST_SMALL_SIZE || small->len == MOST_SPECIAL)
            continue;
        *strides |= (unsigned)is_some_stride(program, place, size->name) << small->len;
        if (*strides >> small->len || bounds_some_loop(place, size->name))
            g_array_append_vals(small, size, 1);
    }
    return small;
}

/* Those that a version needs in order to gain this much, or none. */
static unsigned useful_settings(const Planner *planner, size_t at, const GArray *small, double gain)
{
    unsigned mask = (1U << small->len) - 1;
    const double seconds = sketch_version(planner, at, small, mask);
    if (seconds > planner_price(planner, at).own.seconds / gain)
        return 0;
    for (guint k = 0; k < small->len; k++)
        if (sketch_version(planner, at, small, mask & ~(1U << k)) < 1.02 * seconds)
            mask &= ~(1U << k);
    return mask;
}

static bool make_version(Planner *planner, size_t at, const GArray *small, unsigned mask)
{
    explain_plainly(planner->trial);
    const bool is_made = add_version(planner, at, small, mask) < G_MAXDOUBLE;
    trial_explain(planner->trial, "compilers make more of short loops and strides that they know");
    return is_made;
}

static GArray *other_sizes(const Planner *planner, const GArray *small, unsigned mask)
{
    const Setting *first = &g_array_index(small, Setting, __builtin_ctz(mask));
    g_autoptr(GArray) sizes = g_array_copy((GArray *)planner->sizes);
    settings_put(sizes, first->name, first->value + 1);
    GArray *others = sizes_for(planner->trial->state->program, sizes);
    return others ? others : settings_new();
}

/* The model knows little of what a known stride gains, so those are in every version. */
GArray *specialise_first(Planner *planner, size_t at)
{
    unsigned strides = 0;
    g_autoptr(GArray) small = small_settings(planner, at, &strides);
    if (small->len == 0)
        return NULL;
    const unsigned useful = useful_settings(planner, at, small, EARLY_GAIN);
    const unsigned mask = useful && !strides ? useful : (1U << small->len) - 1;
    return planner_first_switch(planner, "version first", useful || strides) &&
                   make_version(planner, at, small, mask)
               ? other_sizes(planner, small, mask)
               : NULL;
}

void specialise(Planner *planner, size_t at)
{
    unsigned strides = 0;
    g_autoptr(GArray) small = small_settings(planner, at, &strides);
    const unsigned mask = small->len ? useful_settings(planner, at, small, SPECIAL_GAIN) : 0;
    if (mask)
        make_version(planner, at, small, mask);
}
