/* The test that saved code makes before it runs the new loops instead of the original ones. */
#include "render/code/c_dialect.h"

static void append_value(GString *out, CPrinter *printer, const char *before, const Expr *value,
                         int binding)
{
    g_autofree char *text = value_text(&printer->base, value, binding);
    g_string_append_printf(out, "%s%s", before, text);
}

/* Appends the loops that visit the stretch's rows, and adds their number to `count`. */
static void append_stretch(GString *out, CPrinter *printer, const Stretch *stretch, GString *count)
{
    g_autoptr(GString) row = g_string_new("");
    g_autoptr(GString) indent = g_string_new("\n        ");
    append_value(row, printer, "", stretch->pointer, BINDS_POSTFIX);
    g_string_append(count, count->len ? " + " : "");
    g_string_append(count, stretch->levels ? "(long)" : "1");
    for (unsigned k = 0; k < stretch->levels; k++) {
        const RowRange *range = &stretch->rows[k];
        g_string_append_printf(out, "%sfor (long %s", indent->str, range->counter);
        append_value(out, printer, " = ", range->first, 0);
        g_string_append_printf(out, "; %s", range->counter);
        append_value(out, printer, " < ", range->end, BINDS_SUM);
        g_string_append_printf(out, "; %s++)", range->counter);
        g_string_append_printf(row, "[%s]", range->counter);
        g_string_append(indent, "    ");
        g_autoptr(Expr) length =
            expr_is_number(range->first, 0)
                ? expr_ref(range->end)
                : expr_binary(OP_SUBTRACT, expr_ref(range->end), expr_ref(range->first));
        append_value(count, printer, k ? " * " : "", length, BINDS_PREFIX);
    }
    if (stretch->condition) {
        append_value(g_string_append(out, indent->str), printer, "if (", stretch->condition, 0);
        g_string_append_c(out, ')');
        g_string_append(indent, "    ");
    }
    /* In C++ a row may be a container. */
    g_string_append_printf(out, is_cxx(printer) && stretch->levels ? "%s%s(&%s[0]" : "%s%s(%s",
                           indent->str, helper_name(printer, OP_ROW), row->str);
    append_value(out, printer, ", ", stretch->first, 0);
    append_value(out, printer, ", ", stretch->end, 0);
    g_string_append_printf(out, ", %d);", stretch->is_written);
}

static char *stretches_text(CPrinter *printer, const GArray *stretches)
{
    g_autoptr(GString) count = g_string_new("");
    g_autoptr(GString) filling = g_string_new("");
    FOR_ITEMS (const Stretch, stretch, stretches)
        append_stretch(filling, printer, stretch, count);
    return g_strdup_printf("%s(%s,%s)", helper_name(printer, OP_ROWS_APART), count->str,
                           filling->str);
}

/* Each span has a line. */
static char *apart_text(CPrinter *printer, const Expr *apart)
{
    GString *out = g_string_new(helper_name(printer, OP_APART));
    for (unsigned k = 0; k < apart->count; k++)
        append_value(out, printer, k ? ",\n        " : "(", apart->operands[k], 0);
    return g_string_free(g_string_append_c(out, ')'), false);
}

char *run_tests_text(CPrinter *printer, const RunTests *tests, const char *last)
{
    g_autoptr(GPtrArray) parts = list_of(g_free);
    FOR_EACH (const Expr, condition, tests->conditions)
        g_ptr_array_add(parts, condition->op == OP_APART
                                   ? apart_text(printer, condition)
                                   : value_text(&printer->base, condition, BINDS_AND));
    if (tests->stretches->len > 0)
        g_ptr_array_add(parts, stretches_text(printer, tests->stretches));
    if (last)
        g_ptr_array_add(parts, g_strdup(last));
    g_ptr_array_add(parts, NULL);
    return parts->len > 1 ? g_strjoinv(" &&\n    ", (char **)parts->pdata) : NULL;
}
