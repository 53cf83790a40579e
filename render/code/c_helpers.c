/* The macros that saved code uses. They need no header, and mean the same in C and C++. */
#include "render/code/c_dialect.h"

#include "base/notation.h"
#include "ir/fresh.h"
#include "tree/region.h"

/* In these texts, an @ starts a name that has to be new, and a $ stands for the lane. */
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

/* A mask is -1 in the lanes where it holds. */
static const char SELECT[] =
    "(T, mask, yes, no) \\\n"
    "    ((T)(((mask) & (__typeof__(mask))(yes)) | (~(mask) & (__typeof__(mask))(no))))";

static const char ANY[] =
    "(T, mask) __extension__({ \\\n"
    "    const union { T @all; long @parts[sizeof(T) / sizeof(long)]; } @mask = {(T)(mask)}; \\\n"
    "    long @set = 0; \\\n"
    "    for (unsigned @p = 0; @p < sizeof(T) / sizeof(long); @p++) @set |= @mask.@parts[@p]; \\\n"
    "    @set != 0; })";

/* Compilers make masked loads and stores of the loops that are not written out. */
#define EACH_LANE(unrolling)                         \
    "    _Pragma(\"GCC unroll " unrolling "\") \\\n" \
    "    for (int $ = 0; $ < (int)(sizeof @v / sizeof @v[0]); $++)"

static const char GATHER[] =
    "(T, value) __extension__({ \\\n"
    "    __typeof__(((T){0})[0]) @v[sizeof(T) / sizeof(((T){0})[0])]; \\\n" EACH_LANE(
        "64") " @v[$] = (value); \\\n";

static const char SCATTER[] =
    "(T, target, value) do { \\\n"
    "    const T @v = (value); \\\n" EACH_LANE("64") " (target) = @v[$]; \\\n"
                                                     "} while (0)";

static const char LOAD_IF[] =
    "(T, mask, element) __extension__({ \\\n"
    "    const __typeof__(mask) @on = (mask); \\\n"
    "    T @v = {0}; \\\n" EACH_LANE("1") " @v[$] = @on[$] ? (element) : 0; \\\n"
                                          "    @v; })";

#define STORE_IF(unrolling)                                                                     \
    "(T, mask, target, value) do { \\\n"                                                        \
    "    const __typeof__(mask) @on = (mask); \\\n"                                             \
    "    const T @v = (value); \\\n" EACH_LANE(unrolling) " if (@on[$]) (target) = @v[$]; \\\n" \
                                                          "} while (0)"

static const char *const HELPERS[OPERATOR_COUNT] = {
    [OP_MIN] = "(a, b) ((a) < (b) ? (a) : (b))",
    [OP_MAX] = "(a, b) ((a) > (b) ? (a) : (b))",
    [OP_FLOOR_DIVIDE] = "(n, d) ((n) / (d) - ((n) % (d) < 0))",
    [OP_DISJOINT] = DISJOINT,
    [OP_SPAN] = SPAN,
    [OP_APART] = APART,
    [OP_ROW] = ROW,
    [OP_ROWS_APART] = ROWS_APART,
    [OP_SELECT] = SELECT,
    [OP_ANY] = ANY,
    [OP_SQRT] = "(T, value) __extension__({ T @v = (value); \\\n",
    [OP_LESSER] = "(T, a, b) __extension__({ T @v = (a), @w = (b); \\\n",
    [OP_GREATER_OF] = "(T, a, b) __extension__({ T @v = (a), @w = (b); \\\n",
    [OP_WIDEN] = "(T, value)",
    [OP_GATHER] = GATHER,
    [OP_SCATTER] = SCATTER,
    [OP_LOAD_IF] = LOAD_IF,
    [OP_STORE_IF] = STORE_IF("1"),
    [OP_SCATTER_IF] = STORE_IF("64")};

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

static const char *name_of(CPrinter *printer, Helper helper)
{
    const Module *module = printer->module;
    FOR_ITEMS (const Helper, known, printer->helpers)
        if (known->op == helper.op && known->lanes == helper.lanes &&
            known->element_bytes == helper.element_bytes && known->is_signed == helper.is_signed)
            return known->name;
    g_autofree char *suffix =
        helper.op == OP_WIDEN
            ? g_strdup_printf("_%c%u_x%u", helper.is_signed ? 'i' : 'u',
                              helper.element_bytes * CHAR_BIT, helper.lanes)
            : g_strdup_printf("%s_x%u", helper.element_bytes == sizeof(float) ? "f" : "",
                              helper.lanes);
    helper.name = identifier_from(operator_text(helper.op), helper.lanes ? suffix : "");
    if (printer->defined)
        helper.name = lasting_name(printer, helper.name);
    else if (!module->as_calls && module->program->environment)
        helper.name = module_fresh_name(module, NULL, helper.name);
    g_array_append_val(printer->helpers, helper);
    return helper.name;
}

const char *helper_name(CPrinter *printer, Operator op)
{
    return name_of(printer, (Helper){.op = op});
}

Expr *helper_call(CPrinter *printer, const Expr *call, ExprReplace *replace, void *data)
{
    Helper helper = {.op = call->op};
    if (call->op >= OP_SQRT && call->op <= OP_WIDEN) {
        helper.element_bytes = call->operands[1]->type.element->bytes;
        helper.is_signed = call->operands[1]->type.element->kind == TYPE_SIGNED;
    }
    if (helper.element_bytes || call->op == OP_GATHER)
        helper.lanes = (unsigned)call->type.extent;
    Expr *named = expr_like(call);
    named->text = name_of(printer, helper);
    for (unsigned k = 0; k < call->count; k++)
        named->operands[k] = expr_map(call->operands[k], replace, data);
    return named;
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
        else if (*text == '$')
            g_string_append(out, printer->module->lane->name);
        else
            g_string_append_c(out, *text);
        text += stem ? strlen(stem) : 0;
    }
}

static char *instruction_text(const Helper *helper, bool has_avx, char registers)
{
    const char size = helper->element_bytes == sizeof(float) ? 's' : 'd';
    const char *prefix = has_avx ? "v" : "";
    if (helper->op == OP_SQRT)
        return g_strdup_printf("\"%ssqrtp%c %%0, %%0\" : \"+%c\"(@v)", prefix, size, registers);
    return g_strdup_printf("\"%s%sp%c %s\" : \"+%c\"(@v) : \"%c\"(@w)", prefix,
                           helper->op == OP_LESSER ? "min" : "max", size,
                           has_avx ? "{%1, %0, %0|%0, %0, %1}" : "{%1, %0|%0, %1}", registers,
                           registers);
}

static const char *portable_text(const Helper *helper)
{
    if (helper->op == OP_SQRT)
        return helper->element_bytes == sizeof(float) ? "__builtin_sqrtf(@v[$])"
                                                      : "__builtin_sqrt(@v[$])";
    return helper->op == OP_LESSER ? "@v[$] < @w[$] ? @v[$] : @w[$]"
                                   : "@v[$] > @w[$] ? @v[$] : @w[$]";
}

/* gcc finds no minimum or maximum in a blend. It makes no vector of square roots since one of them
 * could set errno, which the model has made sure that nothing reads. */
static void define_instruction(GString *out, const Helper *helper)
{
    const unsigned bytes = helper->lanes * helper->element_bytes;
    const struct {
        const char *extension;
        bool has_avx;
        char registers;
        bool fits;
    } sets[] = {{"AVX512F", true, 'v', bytes == 64},
                {"AVX", true, 'x', bytes == 16 || bytes == 32},
                {"SSE2", false, 'x', bytes == 16}};
    bool is_first = true;
    for (size_t k = 0; k < G_N_ELEMENTS(sets); k++) {
        if (!sets[k].fits)
            continue;
        g_autofree char *instruction = instruction_text(helper, sets[k].has_avx, sets[k].registers);
        g_string_append_printf(out, "#%s defined __%s__\n#define %s%s    __asm__(%s); @v; })\n",
                               is_first ? "if" : "elif", sets[k].extension, helper->name,
                               HELPERS[helper->op], instruction);
        is_first = false;
    }
    g_string_append_printf(
        out, "%s#define %s%s    for (int $ = 0; $ < %u; $++) @v[$] = %s; \\\n    @v; })%s",
        is_first ? "" : "#else\n", helper->name, HELPERS[helper->op], helper->lanes,
        portable_text(helper), is_first ? "" : "\n#endif");
}

/* gcc would convert half a vector at a time, or else each lane by itself. */
static void define_widening(GString *out, const Helper *helper)
{
    const bool is_wide = helper->lanes * sizeof(int) == 64;
    g_string_append_printf(
        out,
        "#ifdef __%s__\n#define %s%s __extension__({ T @v; \\\n"
        "    __asm__(\"vpmov%cx%cd {%%1, %%0|%%0, %%1}\" : \"=%c\"(@v) : \"%cm\"(value)); @v; })\n"
        "#else\n#define %s%s __builtin_convertvector(value, T)\n#endif",
        is_wide ? "AVX512F" : "AVX2", helper->name, HELPERS[OP_WIDEN],
        helper->is_signed ? 's' : 'z', helper->element_bytes == 1 ? 'b' : 'w', is_wide ? 'v' : 'x',
        is_wide ? 'v' : 'x', helper->name, HELPERS[OP_WIDEN]);
}

static void define(GString *out, const Helper *helper)
{
    enum { PER_LINE = 8 };
    if (helper->op >= OP_SQRT && helper->op <= OP_WIDEN) {
        (helper->op == OP_WIDEN ? define_widening : define_instruction)(out, helper);
        return;
    }
    g_string_append_printf(out, "#define %s%s", helper->name, HELPERS[helper->op]);
    for (unsigned lane = 0; lane < helper->lanes; lane++) {
        const char *gap = lane % PER_LINE ? ", " : ", \\\n        ";
        g_string_append_printf(out, "%s@v[%u]%s", lane ? gap : "    (T){", lane,
                               lane + 1 == helper->lanes ? "}; })" : "");
    }
}

void append_helpers(GString *out, const CPrinter *printer, bool defining)
{
    FOR_ITEMS (const Helper, helper, printer->helpers) {
        if (printer->defined &&
            (!defining || !g_hash_table_add(printer->defined, (gpointer)helper->name)))
            continue;
        g_autoptr(GString) text = g_string_new("");
        if (defining)
            define(text, helper);
        else
            g_string_printf(text, "#undef %s", helper->name);
        append_definition(out, printer, g_string_append_c(text, '\n')->str);
    }
}
