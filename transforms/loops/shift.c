#include "transforms/nest.h"
#include "transforms/terms.h"

/* The amounts, as isl_union_pw_aff. A statement that one lacks is not moved. */
static GPtrArray *read_amounts(Edit *edit, size_t end, Nest *nest, bool *is_uniform, GError **error)
{
    const bool is_isl = words_are_isl(edit->call, 0);
    g_autoptr(GPtrArray) items =
        is_isl ? words_as_band(edit, 0, end, error) : call_expressions(edit->call, 0, end, error);
    if (!items || !nest_open(edit, items->len, nest, error))
        return NULL;
    g_autoptr(Place) inside = place_child(nest_band(nest, nest->loops->len - 1), 0);
    g_autoptr(GPtrArray) amounts = list_of(isl_union_pw_aff_free);
    *is_uniform = !is_isl;
    for (guint k = 0; k < items->len; k++) {
        isl_union_pw_aff *amount = is_isl ? formula_value(items->pdata[k])
                                          : expression_value(edit, inside, items->pdata[k], error);
        if (!amount)
            return NULL;
        g_ptr_array_add(amounts, amount);
        g_autoptr(isl_pw_aff_list) pieces = isl_union_pw_aff_get_pw_aff_list(amount);
        for (int piece = 0; piece < isl_pw_aff_list_size(pieces); piece++) {
            g_autoptr(isl_pw_aff) value = isl_pw_aff_list_get_at(pieces, piece);
            *is_uniform &= fails(isl_pw_aff_involves_dims(
                value, isl_dim_in, 0, (unsigned)count_of(isl_pw_aff_dim(value, isl_dim_in))));
        }
    }
    return g_steal_pointer(&amounts);
}

static bool shift(Edit *edit, GError **error)
{
    const Call *call = edit->call;
    size_t end = 0;
    while (end < call_count(call) && !call_says(call, end, "for"))
        end++;
    if (end == 0 || end + 1 == call_count(call))
        return call_fail(call, end + (end > 0), error,
                         end ? "a statement must follow `for`"
                             : "expected an amount for each loop");
    g_auto(Nest) nest = {0};
    bool is_uniform = false;
    g_autoptr(GPtrArray) amounts = read_amounts(edit, end, &nest, &is_uniform, error);
    g_autoptr(isl_union_set) chosen =
        amounts && end < call_count(call)
            ? words_as_statements(edit, end + 1, call_count(call), error)
            : NULL;
    if (!amounts || (end < call_count(call) && !chosen))
        return false;
    for (guint k = 0; k < amounts->len; k++) {
        Loop *loop = nest_loop(&nest, nest.cursor + k);
        isl_union_pw_aff *amount = copy((isl_union_pw_aff *)amounts->pdata[k]);
        amount = isl_union_pw_aff_intersect_domain(
            amount, chosen ? copy(chosen) : isl_union_pw_aff_domain(formula_value(loop->value)));
        loop_set_value(loop, formula_of_value(isl_union_pw_aff_coalesce(
                                 isl_union_pw_aff_union_add(formula_value(loop->value), amount))));
    }
    return nest_commit(edit, &nest, nest.cursor, nest.cursor + amounts->len - 1,
                       is_uniform && !chosen ? FLAGS_HOLD : FLAGS_NONE);
}

const Transform transform_shift = {
    {"shift", "EXPRESSION... [for STATEMENT...]",
     "Add an expression to each loop, for all statements or those named",
     "An expression is written over loops and parameters, or all of them as one quoted isl "
     "function. Division rounds down.",
     "fusion | shift 1 at B:i | fuse at A:i", "> shift 1"},
    shift};
