/* The macros that saved code uses. They need no header, and mean the same in C and C++. */
#include "render/code/c_dialect.h"

#include "base/notation.h"
#include "ir/fresh.h"
#include "tree/region.h"

/* In these texts, an @ starts a name that has to be new. */
static const char DISJOINT[] =
    "(p, p0, p1, q, q0, q1) \\\n"
    "    ((unsigned long)(p) + (p1) * sizeof *(p) <= (unsigned long)(q) + (q0) * sizeof *(q) "
    "|| \\\n"
    "     (unsigned long)(q) + (q1) * sizeof *(q) <= (unsigned long)(p) + (p0) * sizeof *(p))";

static const char SPAN[] = "(p, p0, p1) \\\n"
                           "    (unsigned long)(p) + (p0) * sizeof *(p), "
                           "(unsigned long)(p) + (p1) * sizeof *(p)";

static const char APART[] =
    "(written, ...) /* The first spans are written, and meet no other. */ \\\n"
    "    __extension__({ \\\n"
    "        const unsigned long @ends[] = {__VA_ARGS__}; \\\n"
    "        int @met = 0; \\\n"
    "        for (unsigned @p = 0; @p < 2 * (written); @p += 2) \\\n"
    "            for (unsigned @q = @p + 2; @q < sizeof @ends / sizeof *@ends; @q += 2) \\\n"
    "                @met |= @ends[@p] < @ends[@q + 1] && @ends[@q] < @ends[@p + 1]; \\\n"
    "        !@met; \\\n"
    "    })";

static const char ROW[] =
    "(p, p0, p1, written) \\\n"
    "    (@row.@start = (unsigned long)(p) + (p0) * sizeof *(p), @row.@is_written = written, \\\n"
    "     @row.@end = (unsigned long)(p) + (p1) * sizeof *(p), @rows[@count++] = @row)";

static const char ROWS_APART[] =
    "(most, ...) /* No written row meets another. Shell sort makes neighbours of those that do. */ "
    "\\\n"
    "    __extension__({ \\\n"
    "        struct { unsigned long @start, @end; int @is_written; } @row, *@rows; \\\n"
    "        long @count = 0; \\\n"
    "        unsigned long @ends[2] = {0, 0}; \\\n"
    "        int @met = !(@rows = (__typeof__(@rows))__builtin_malloc((most) * sizeof @row)); \\\n"
    "        if (@rows) { __VA_ARGS__ } \\\n"
    "        for (long @gap = @count / 2, @to; @gap > 0; @gap = @gap == 2 ? 1 : @gap * 5 / 11) \\\n"
    "            for (long @at = @gap; @at < @count; @rows[@to] = @row, @at++) \\\n"
    "                for (@row = @rows[@to = @at]; \\\n"
    "                     @to >= @gap && @rows[@to - @gap].@start > @row.@start; @to -= @gap) \\\n"
    "                    @rows[@to] = @rows[@to - @gap]; \\\n"
    "        for (long @at = 0; @at < @count; @at++) { \\\n"
    "            @met |= @rows[@at].@start < @ends[!@rows[@at].@is_written]; \\\n"
    "            for (int @to = 0; @to <= @rows[@at].@is_written; @to++) \\\n"
    "                @ends[@to] = @rows[@at].@end > @ends[@to] ? @rows[@at].@end : @ends[@to]; \\\n"
    "        } \\\n"
    "        __builtin_free(@rows); \\\n"
    "        !@met; \\\n"
    "    })";

static const char *const HELPERS[OPERATOR_COUNT] = {[OP_MIN] = "(a, b) ((a) < (b) ? (a) : (b))",
                                                    [OP_MAX] = "(a, b) ((a) > (b) ? (a) : (b))",
                                                    [OP_FLOOR_DIVIDE] =
                                                        "(n, d) ((n) / (d) - ((n) % (d) < 0))",
                                                    [OP_DISJOINT] = DISJOINT,
                                                    [OP_SPAN] = SPAN,
                                                    [OP_APART] = APART,
                                                    [OP_ROW] = ROW,
                                                    [OP_ROWS_APART] = ROWS_APART};

bool is_helper(Operator op)
{
    return HELPERS[op];
}

static bool is_in_file(const char *name, G_GNUC_UNUSED bool is_numbered, const void *region)
{
    return text_has_word(((const Region *)region)->file->text, name);
}

/* What outlasts its region must be new in the whole file, and in the headers that follow. */
static const char *lasting_name(const CPrinter *printer, const char *stem)
{
    return fresh_name(identifier_from("pleach_", stem), "_", is_in_file,
                      printer->module->program->region);
}

const char *helper_name(CPrinter *printer, Operator op)
{
    const Module *module = printer->module;
    if (printer->helpers[op])
        return printer->helpers[op];
    if (printer->defined)
        return printer->helpers[op] = lasting_name(printer, operator_text(op));
    const bool is_among_names = !module->as_calls && module->program->environment;
    return printer->helpers[op] = is_among_names
                                      ? module_fresh_name(module, NULL, operator_text(op))
                                      : operator_text(op);
}

/* A macro's own variables must not hide those in its arguments. */
static void append_definition(GString *out, const CPrinter *printer, const char *text)
{
    for (; *text; text++) {
        g_autofree char *stem =
            *text == '@' ? g_strndup(text + 1, identifier_length(text + 1)) : NULL;
        if (stem)
            g_string_append(out, fresh_name(identifier_from(stem, "_"), "", is_in_file,
                                            printer->module->program->region));
        else
            g_string_append_c(out, *text);
        text += stem ? strlen(stem) : 0;
    }
}

void append_helpers(GString *out, const CPrinter *printer, bool defining)
{
    for (Operator op = OP_MIN; op < OPERATOR_COUNT; op++) {
        const char *name = printer->helpers[op];
        if (!name || (printer->defined &&
                      (!defining || !g_hash_table_add(printer->defined, (gpointer)name))))
            continue;
        g_string_append_printf(out, "#%s %s", defining ? "define" : "undef", name);
        append_definition(out, printer, defining ? HELPERS[op] : "");
        g_string_append_c(out, '\n');
    }
}
