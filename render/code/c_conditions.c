/* The test that saved code makes before it runs the new loops instead of the original ones. */
#include "render/code/printer.h"

#include "ir/affine.h"
#include "ir/linear.h"
#include "tree/region.h"

/* The least value, or one more than the greatest. */
static isl_pw_aff *end_of(isl_set *values, bool upper)
{
    isl_pw_aff *end = upper ? isl_set_dim_max(copy(values), 0) : isl_set_dim_min(copy(values), 0);
    return isl_pw_aff_add(end, constant_on(isl_pw_aff_get_domain_space(end), upper));
}

/* The same for each convex part, as if none were empty. That is shorter, and errs on the wide side.
 */
static Expr *wide_end(isl_set *values, bool upper)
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
        widest = widest ? expr_pair(EXPR_CALL, upper ? "max" : "min", widest, expr_ref(end))
                        : expr_ref(end);
    return widest ? widest : expr_number(0);
}

/* An access that is not bounded stands for a call or another pointer, whose order is kept anyway.
 */
static char *end_text(Printer *printer, const Variable *variable, unsigned position, bool upper)
{
    const GPtrArray *strides = program_array(printer->program, variable->name)->strides;
    g_autoptr(isl_set) values = subscript_values(printer->program, variable, position, false, NULL);
    g_autoptr(Expr) end = wide_end(values, upper);
    if (strides)
        end = expr_simplify(expr_binary(OP_MULTIPLY, end, expr_ref(strides->pdata[0])));
    return integer_text(printer, end);
}

/* "POINTER, FIRST, END": the memory from POINTER[FIRST] up to POINTER[END]. */
static char *stretch_text(Printer *printer, const Variable *variable, Coverage coverage)
{
    if (coverage == COVERAGE_VARIABLE)
        return g_strdup_printf("&%s, 0, 1", variable->spelling);
    if (coverage == COVERAGE_POINTER)
        return g_strdup_printf("(const char *)%s, -1, 1", variable->spelling);
    g_autofree char *first = end_text(printer, variable, 0, false);
    g_autofree char *end = end_text(printer, variable, 0, true);
    return g_strdup_printf("%s, %s, %s", variable->spelling, first, end);
}

/* An end of the rows that a table has for certain, or 0 where none is touched. */
static char *row_text(Printer *printer, const Variable *table, bool upper)
{
    g_autoptr(isl_set) rows = subscript_values(printer->program, table, 0, false, NULL);
    isl_pw_aff *zero = constant_on(isl_space_params(isl_set_get_space(rows)), 0);
    isl_pw_aff *end = isl_pw_aff_union_add(end_of(rows, upper), zero);
    g_autoptr(Expr) value = expr_from_value(end, printer->program->context);
    return integer_text(printer, value);
}

/* The memory that a test of rows compares. */
typedef struct {
    GString *count, *filling;
    GHashTable *seen;
} Stretches;

static void add_stretches(Printer *printer, Stretches *all, size_t position, Coverage coverage)
{
    const Variable *variable =
        &g_array_index(printer->program->environment->variables, Variable, position);
    if (!g_hash_table_add(all->seen, hash_key(hash_mix(position + 1, coverage))))
        return;
    const bool is_pointer = variable->dimensions->len > 0 && !variable->is_array;
    const bool is_written = variable->is_written && !(is_pointer && coverage == COVERAGE_VARIABLE);
    g_autofree char *stretch = stretch_text(printer, variable, coverage);
    g_string_append(all->count, all->count->len ? " + 1" : "1L");
    g_string_append_printf(all->filling, "\t\t@add(%s, %d);\n", stretch,
                           is_written && coverage != COVERAGE_ROWS);
    if (coverage != COVERAGE_ROWS)
        return;
    g_autofree char *first = row_text(printer, variable, false);
    g_autofree char *end = row_text(printer, variable, true);
    g_autofree char *left = end_text(printer, variable, 1, false);
    g_autofree char *right = end_text(printer, variable, 1, true);
    g_string_append_printf(all->count, " + (%s)", end);
    if (!same_text(first, "0"))
        g_string_append_printf(all->count, " - (%s)", first);
    g_string_append_printf(
        all->filling, "\t\tfor (long @k = %s; @k < (%s); @k++)\n\t\t\t@add(%s[@k], %s, %s, %d);\n",
        first, end, variable->spelling, left, right, is_written);
}

/* In this text, an @ starts a name that has to be new and a tab is one level of indentation. */
static const char ROWS_TEST[] =
    "__extension__({\n"
    "\t/* No row that is written may meet another. Shell sort makes neighbours of those that do. "
    "*/\n"
    "\tstruct {\n\t\tunsigned long @start, @end;\n\t\tint @is_written;\n"
    "\t} @row, *@rows = __builtin_malloc((%s) * sizeof @row);\n"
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

static char *filled_in(const Printer *printer, const char *text)
{
    GString *out = g_string_new("");
    for (; *text; text++) {
        g_autofree char *name =
            *text == '@' ? g_strndup(text + 1, identifier_length(text + 1)) : NULL;
        if (name)
            g_string_append(out, printer_fresh_name(printer, name));
        else if (*text == '\t')
            g_string_append(out, printer->step);
        else
            g_string_append_c(out, *text);
        text += name ? strlen(name) : 0;
    }
    return g_string_free(out, false);
}

static void add_overlap_tests(Printer *printer, GPtrArray *conditions)
{
    const Environment *environment = printer->program->environment;
    g_autoptr(GString) count = g_string_new("");
    g_autoptr(GString) filling = g_string_new("");
    g_autoptr(GHashTable) seen = pointer_table(NULL);
    FOR_ITEMS (const Overlap, overlap, environment->overlaps) {
        if (overlap->first_coverage == COVERAGE_ROWS || overlap->second_coverage == COVERAGE_ROWS) {
            Stretches all = {count, filling, seen};
            add_stretches(printer, &all, overlap->first, overlap->first_coverage);
            add_stretches(printer, &all, overlap->second, overlap->second_coverage);
            continue;
        }
        const Variable *variables = &g_array_index(environment->variables, Variable, 0);
        g_autofree char *first =
            stretch_text(printer, &variables[overlap->first], overlap->first_coverage);
        g_autofree char *second =
            stretch_text(printer, &variables[overlap->second], overlap->second_coverage);
        printer->uses_helper[HELPER_DISJOINT] = true;
        g_ptr_array_add(conditions, g_strdup_printf("%s(%s, %s)", printer->helpers[HELPER_DISJOINT],
                                                    first, second));
    }
    g_autofree char *rows = g_strdup_printf(ROWS_TEST, count->str, filling->str);
    if (count->len > 0)
        g_ptr_array_add(conditions, filled_in(printer, rows));
}

/* Adds the test for a set of parameter values, and gives what is known after it. */
static isl_set *add_test(Printer *printer, GPtrArray *conditions, isl_set *wanted,
                         TAKE isl_set *known)
{
    if (!holds(isl_set_is_subset(known, wanted))) {
        printer_assume(printer, known);
        g_autoptr(Expr) test = expr_from_set(copy(wanted), known);
        g_autoptr(Expr) typed = integer_expr(printer, test, NULL);
        GString *text = g_string_new("");
        expr_print(text, typed, BINDS_AND);
        g_ptr_array_add(conditions, g_string_free(text, false));
        printer_assume(printer, printer->program->context);
    }
    return isl_set_intersect(known, copy(wanted));
}

static bool note_context(const Place *place, void *data)
{
    isl_set **stated = data;
    if (place->node->kind == NODE_CONTEXT)
        *stated = isl_set_intersect(*stated, isl_set_params(copy(place->node->formula->set)));
    return true;
}

GPtrArray *region_conditions(Printer *printer, const Node *tree)
{
    const Program *program = printer->program;
    GPtrArray *conditions = list_of(g_free);
    FOR_EACH (const Expr, condition, program->environment->conditions)
        g_ptr_array_add(conditions, expr_format(condition));
    g_autoptr(Place) root = place_root(tree);
    g_autoptr(isl_set) assumed = copy(program->context);
    place_walk(root, HAS_CONTEXT, note_context, &assumed);
    isl_set *known = add_test(printer, conditions, program->environment->limits,
                              copy(program->environment->representable));
    isl_set_free(add_test(printer, conditions, assumed, known));
    add_overlap_tests(printer, conditions);
    return conditions;
}
