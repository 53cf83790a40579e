#include "tree/reach.h"

#include "ir/affine.h"
#include "ir/linear.h"

static isl_pw_aff *end_of(isl_set *values, bool upper)
{
    isl_pw_aff *end = upper ? isl_set_dim_max(copy(values), 0) : isl_set_dim_min(copy(values), 0);
    return isl_pw_aff_add(end, constant_on(isl_pw_aff_get_domain_space(end), upper));
}

/* Each convex part counts as if it were not empty. That is shorter, and errs on the wide side. */
Expr *values_end(isl_set *values, bool upper)
{
    g_autoptr(isl_basic_set_list) parts = isl_set_get_basic_set_list(values);
    g_autoptr(GPtrArray) ends = list_of(expr_unref);
    for (int k = 0; k < isl_basic_set_list_size(parts); k++) {
        g_autoptr(isl_set) part = isl_set_from_basic_set(isl_basic_set_list_get_at(parts, k));
        g_autoptr(isl_set) touched = isl_set_params(copy(part));
        g_autoptr(Expr) end = expr_from_value(end_of(part, upper), touched);
        long excess = 0;
        guint like = 0;
        while (like < ends->len && !expr_difference(end, ends->pdata[like], &excess))
            like++;
        if (like < ends->len && (excess > 0) != upper)
            continue;
        if (like < ends->len)
            g_ptr_array_remove_index(ends, like);
        g_ptr_array_add(ends, g_steal_pointer(&end));
    }
    Expr *widest = NULL;
    FOR_EACH (const Expr, end, ends)
        widest = expr_join(upper ? OP_MAX : OP_MIN, widest, expr_ref(end));
    return widest ? widest : expr_number(0);
}

/* Whether an access has bounds on the subscript before this one, and none on this one. */
static bool is_open_in_row(const Program *program, const Array *array, unsigned position)
{
    FOR_EACH (const Statement, statement, program->statements)
        FOR_ITEMS (const Access, access, statement->accesses) {
            if (access->array != array)
                continue;
            g_autoptr(isl_set) row = isl_map_range(keep_outputs(copy(access->relation), 0, 1));
            g_autoptr(isl_set) own =
                isl_map_range(keep_outputs(copy(access->relation), position, 1));
            if (holds(isl_set_is_bounded(row)) && !holds(isl_set_is_bounded(own)))
                return true;
        }
    return false;
}

/* The least or the greatest part that one subscript adds to the offset. */
static Expr *flat_part(const Program *program, const Variable *variable, const Array *array,
                       unsigned position, bool upper)
{
    bool is_open = false;
    g_autoptr(isl_set) values = subscript_values(program, variable, position, false, &is_open);
    g_autoptr(Expr) end = values_end(values, upper);
    Expr *part = expr_binary(OP_MULTIPLY, expr_plus(end, -(long)upper),
                             expr_ref(array->strides->pdata[position]));
    if (position == 0 || !is_open || !is_open_in_row(program, array, position))
        return part;
    return upper ? expr_binary(OP_MAX, part, expr_plus(array->strides->pdata[position - 1], -1))
                 : expr_binary(OP_MIN, part, expr_number(0));
}

Expr *variable_reach(const Program *program, const Variable *variable, unsigned position,
                     bool upper)
{
    const Array *array = program_array(program, variable->name);
    if (!array || !array->strides) {
        g_autoptr(isl_set) values = subscript_values(program, variable, position, false, NULL);
        return values_end(values, upper);
    }
    Expr *sum = expr_number(upper);
    for (unsigned k = 0; k < array->strides->len; k++)
        sum = expr_binary(OP_ADD, sum, flat_part(program, variable, array, k, upper));
    return expr_simplify(sum);
}
