/* The test that saved code makes before it runs the new loops instead of the original ones. */
#include "render/code/c_dialect.h"

#include "base/notation.h"

/* In this text, an @ starts a name that has to be new and a tab is one level of indentation. */
static const char ROWS_TEST[] =
    "__extension__({\n"
    "\t/* No row that is written may meet another. Shell sort makes neighbours of those that do. "
    "*/\n"
    "\tstruct {\n\t\tunsigned long @start, @end;\n\t\tint @is_written;\n"
    "\t} @row, *@rows = %s__builtin_malloc((%s) * sizeof @row);\n"
    "\tlong @count = 0;\n"
    "\tunsigned long @ends[2] = {0, 0};\n"
    "\tint @apart = @rows != 0;\n"
    "\tif (@rows) {\n"
    "#define @add(p, p0, p1, w) \\\n"
    "    (@row.@start = (unsigned long)(p) + (p0) * sizeof *(p), @row.@is_written = w, \\\n"
    "     @row.@end = (unsigned long)(p) + (p1) * sizeof *(p), @rows[@count++] = @row)\n"
    "%s"
    "#undef @add\n"
    "\t}\n"
    "\tfor (long @gap = @count / 2, @to; @gap > 0; @gap = @gap == 2 ? 1 : @gap * 5 / 11)\n"
    "\t\tfor (long @k = @gap; @k < @count; @rows[@to] = @row, @k++)\n"
    "\t\t\tfor (@row = @rows[@to = @k]; @to >= @gap && @rows[@to - @gap].@start > @row.@start; "
    "@to -= @gap)\n"
    "\t\t\t\t@rows[@to] = @rows[@to - @gap];\n"
    "\tfor (long @k = 0; @k < @count; @k++) {\n"
    "\t\t@apart &= @rows[@k].@start >= @ends[!@rows[@k].@is_written];\n"
    "\t\tfor (int @to = 0; @to <= @rows[@k].@is_written; @to++)\n"
    "\t\t\t@ends[@to] = @rows[@k].@end > @ends[@to] ? @rows[@k].@end : @ends[@to];\n"
    "\t}\n"
    "\t__builtin_free(@rows);\n"
    "\t@apart;\n"
    "})";

static char *filled_in(const CPrinter *printer, const char *text)
{
    GString *out = g_string_new("");
    for (; *text; text++) {
        g_autofree char *name =
            *text == '@' ? g_strndup(text + 1, identifier_length(text + 1)) : NULL;
        if (name)
            g_string_append(out, module_fresh_name(printer->module, NULL, name));
        else if (*text == '\t')
            g_string_append(out, printer->base.step);
        else
            g_string_append_c(out, *text);
        text += name ? strlen(name) : 0;
    }
    return g_string_free(out, false);
}

static void append_stretch(Printer *printer, const Stretch *stretch, GString *count,
                           GString *filling)
{
    g_autofree char *pointer = value_text(printer, stretch->pointer, 0);
    g_autofree char *first = value_text(printer, stretch->first, 0);
    g_autofree char *end = value_text(printer, stretch->end, 0);
    if (!stretch->end_row) {
        g_string_append(count, count->len ? " + 1" : "1L");
        g_string_append_printf(filling, "\t\t@add(%s, %s, %s, %d);\n", pointer, first, end,
                               stretch->is_written);
        return;
    }
    g_autofree char *first_row = value_text(printer, stretch->first_row, 0);
    g_autofree char *end_row = value_text(printer, stretch->end_row, 0);
    /* In C++ a row may be a container. */
    g_autofree char *row =
        g_strdup_printf(is_cxx((CPrinter *)printer) ? "&%s[@k][0]" : "%s[@k]", pointer);
    g_string_append_printf(count, " + (%s)", end_row);
    if (!expr_is_number(stretch->first_row, 0))
        g_string_append_printf(count, " - (%s)", first_row);
    g_string_append_printf(filling,
                           "\t\tfor (long @k = %s; @k < (%s); @k++)\n\t\t\t@add(%s, %s, %s, %d);\n",
                           first_row, end_row, row, first, end, stretch->is_written);
}

static char *stretches_text(CPrinter *printer, const GArray *stretches)
{
    g_autoptr(GString) count = g_string_new("");
    g_autoptr(GString) filling = g_string_new("");
    FOR_ITEMS (const Stretch, stretch, stretches)
        append_stretch(&printer->base, stretch, count, filling);
    g_autofree char *text = g_strdup_printf(ROWS_TEST, is_cxx(printer) ? "(__typeof__(&@row))" : "",
                                            count->str, filling->str);
    return filled_in(printer, text);
}

char *run_tests_text(CPrinter *printer, const RunTests *tests, const char *last)
{
    g_autoptr(GPtrArray) parts = list_of(g_free);
    FOR_EACH (const Expr, condition, tests->conditions)
        g_ptr_array_add(parts, value_text(&printer->base, condition, BINDS_AND));
    if (tests->stretches->len > 0)
        g_ptr_array_add(parts, stretches_text(printer, tests->stretches));
    if (last)
        g_ptr_array_add(parts, g_strdup(last));
    g_ptr_array_add(parts, NULL);
    return parts->len > 1 ? g_strjoinv(" &&\n    ", (char **)parts->pdata) : NULL;
}
