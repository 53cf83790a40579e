#include "session/lessons/replies.h"

#include "render/views/relations.h"
#include "session/calc/calc.h"

/* Without case, and with brackets, commas and spaces as mere gaps: "S[1,2]" is "s 1 2". */
static char *bare_text(const char *text)
{
    g_autofree char *folded = g_utf8_casefold(text, -1);
    g_auto(GStrv) parts = g_strsplit_set(folded, " \t,()[]", -1);
    GString *out = g_string_new("");
    for (char **part = parts; *part; part++)
        g_string_append_printf(out, "%s%s", *part, **part ? " " : "");
    return g_string_free(out, false);
}

bool reply_says(const char *reply, const char *expected)
{
    g_autofree char *given = bare_text(reply);
    g_autofree char *right = bare_text(expected);
    return same_text(given, right);
}

/* The pairs of a relation count as points. */
static isl_union_set *points_of(const CalcValue *value)
{
    return value->map ? isl_union_map_wrap(copy(value->map)) : copy(value->set);
}

/* The smallest point of `more` that `less` lacks, with its parameters, or NULL. */
static char *example_of_difference(const CalcValue *more, const CalcValue *less)
{
    g_autoptr(isl_union_set) difference = isl_union_set_subtract(points_of(more), points_of(less));
    g_autoptr(GPtrArray) parts = sets_in_order(difference);
    if (parts->len == 0)
        return NULL;
    g_autoptr(isl_point) point = smallest_point(parts->pdata[0]);
    g_autoptr(isl_space) space = isl_set_get_space(parts->pdata[0]);
    if (more->map)
        space = isl_space_unwrap(space);
    const Tuple *first = tuple_of(more->map ? isl_space_domain(copy(space)) : copy(space));
    g_autofree char *source = point_format(point, first->name, 0, first->rank);
    GString *out = g_string_new(source);
    if (more->map) {
        const Tuple *second = tuple_of(isl_space_range(copy(space)));
        g_autofree char *sink = point_format(point, second->name, first->rank, second->rank);
        g_string_append_printf(out, " -> %s", sink);
    }
    g_autoptr(GArray) parameters = point_parameters(point);
    g_autofree char *values = settings_format(parameters, " = ", ", ");
    if (*values)
        g_string_append_printf(out, " (%s)", values);
    return g_string_free(out, false);
}

bool reply_equals(const Session *session, const char *reply, Snippet expected, GError **error)
{
    g_auto(CalcValue) right = calc_evaluate(session, session_state(session), expected, error);
    if (right.kind != VALUE_SET && right.kind != VALUE_MAP)
        return snippet_fail(error, expected, 0, "expected a set or a relation");
    g_auto(CalcValue) given =
        calc_evaluate(session, session_state(session), snippet_of(reply, NULL, 0), error);
    const bool is_nothing = given.kind == VALUE_SET && holds(isl_union_set_is_empty(given.set));
    if (given.kind != right.kind && !is_nothing)
        return fail(error, "the answer is a %s, and this is a %s", calc_kind_name(right.kind),
                    calc_kind_name(given.kind));
    g_autofree char *surplus = example_of_difference(&given, &right);
    g_autofree char *missing = example_of_difference(&right, &given);
    if (surplus)
        return fail(error, "your %s has %s, and should not", calc_kind_name(given.kind), surplus);
    if (missing)
        return fail(error, "your %s lacks %s", calc_kind_name(right.kind), missing);
    return !isl_failed(session->ctx) || fail_isl(error, session->ctx, "isl cannot compare these");
}
