/* Multiplies, divides or reduces the values of loops. */
#include "base/limits.h"
#include "transforms/nest.h"

typedef isl_union_pw_aff *Operation(isl_union_pw_aff *value, isl_val *by);

static bool apply_to_loops(Edit *edit, Operation *operation, long least, GError **error)
{
    const size_t count = call_count(edit->call);
    g_auto(Nest) nest = {0};
    if (!nest_open(edit, count, &nest, error))
        return false;
    FlagsKept kept = least < 0 ? FLAGS_HOLD : FLAGS_NONE;
    for (size_t k = 0; k < count; k++) {
        long factor = 0;
        if (!call_number(edit->call, k, "a factor", least, MOST_FACTOR, &factor, error))
            return false;
        if (factor == 0)
            return call_fail(
                edit->call, k, error,
                "a factor of 0 would leave nothing of the loop; to remove it, use `delete`");
        Loop *loop = nest_loop(&nest, nest.cursor + k);
        loop_set_value(loop,
                       formula_of_value(operation(formula_value(loop->value),
                                                  isl_val_int_from_si(edit->place->ctx, factor))));
        kept = MAX(kept, factor < 0 ? FLAGS_BUT_PERMUTABLE : FLAGS_HOLD);
    }
    return nest_commit(edit, &nest, nest.cursor, nest.cursor + count - 1, kept);
}

static bool scale(Edit *edit, GError **error)
{
    return apply_to_loops(edit, isl_union_pw_aff_scale_val, -MOST_FACTOR, error);
}

const Transform transform_scale = {
    {"scale", "FACTOR...", "Multiply each loop by a factor", NULL, "prefix | scale 2 at S:i", NULL},
    scale};

static isl_union_pw_aff *divided(isl_union_pw_aff *value, isl_val *by)
{
    return isl_union_pw_aff_floor(isl_union_pw_aff_scale_down_val(value, by));
}

static bool scale_down(Edit *edit, GError **error)
{
    return apply_to_loops(edit, divided, 1, error);
}

const Transform transform_scale_down = {
    {"scale-down", "FACTOR...", "Divide each loop by a factor, rounding down",
     "Instances that end up with the same values are unordered, which is illegal if they depend on "
     "each other.",
     "prefix | scale 4 at S:i | scale-down 2", NULL},
    scale_down};

static bool mod(Edit *edit, GError **error)
{
    return apply_to_loops(edit, isl_union_pw_aff_mod_val, 1, error);
}

const Transform transform_mod = {{"mod", "FACTOR...", "Replace each loop by its remainder", NULL,
                                  "matmul | tile 4 at Init:i | mod 4 at Init:i", NULL},
                                 mod};
