/* Finds the regions of a C file: between its pragmas, or else wherever it has loops. */
#include "formats/c/model.h"
#include "formats/readers.h"

typedef struct {
    CUnit *unit;
    isl_ctx *ctx;
    const Function *function;
    GPtrArray *programs;
    GError *first_reason;
} Finder;

/* "// tune n=1000" gives the sizes at which the file's kernels are meant to be timed. */
static void read_sizes(const CUnit *unit, Program *program)
{
    FOR_ITEMS (const Span, comment, unit->comments) {
        g_autofree char *text =
            g_strndup(unit->source->text + comment->start + 2, comment->end - comment->start - 2);
        g_auto(GStrv) words = g_strsplit_set(g_strstrip(text), " \t=", -1);
        for (size_t k = 1; same_text(words[0], "tune") && words[k] && words[k + 1]; k += 2)
            if (program_parameter(program, notation_name(words[k])))
                settings_put(program->sizes, notation_name(words[k]),
                             strtol(words[k + 1], NULL, 10));
    }
}

static bool add_region(Finder *finder, const GPtrArray *statements, Span span, bool needs_block,
                       GError **error)
{
    Program *program =
        model_region(finder->unit, finder->ctx, finder->function, statements, span, error);
    if (!program)
        return error_locate(error, finder->unit->source, span.start);
    program->region->needs_block = needs_block;
    program->title = g_strdup_printf("%s, line %zu", finder->function->name,
                                     source_line_of(finder->unit->source, span.start));
    read_sizes(finder->unit, program);
    g_ptr_array_add(finder->programs, program);
    return true;
}

/* The innermost block that holds the span. */
static const Expr *block_around(const Expr *expr, Span span)
{
    if (expr->span.start >= span.start || expr->span.end <= span.end)
        return NULL;
    const Expr *inner = NULL;
    for (unsigned k = 0; !inner && k < expr->count; k++)
        inner = block_around(expr->operands[k], span);
    return inner ? inner : expr_is(expr, EXPR_BLOCK, NULL) ? expr : NULL;
}

static bool add_marked(Finder *finder, Span opening, Span closing, GError **error)
{
    const CUnit *unit = finder->unit;
    const Span span = {opening.end + 1, source_line_start(unit->source, closing.start)};
    const Expr *block = NULL;
    FOR_ITEMS (const Function, function, unit->functions)
        if (!block && (block = block_around(function->body, span)))
            finder->function = function;
    if (!block)
        return fail_at(error, unit->source, opening.start, "a region must lie inside one function");
    g_autoptr(GPtrArray) statements = g_ptr_array_new();
    for (unsigned k = 0; k < block->count; k++) {
        const Span own = c_statement_span(unit, block->operands[k]);
        if (own.end <= span.start || own.start >= span.end)
            continue;
        if (own.start < span.start || own.end > span.end)
            return fail_at(error, unit->source,
                           own.start < span.start ? opening.start : closing.start,
                           "the two pragmas must stand between the statements of one block");
        g_ptr_array_add(statements, block->operands[k]);
    }
    return add_region(finder, statements, span, false, error);
}

static bool add_all_marked(Finder *finder, GError **error)
{
    const Source *source = finder->unit->source;
    const Span *opening = NULL;
    FOR_ITEMS (const Span, directive, finder->unit->directives) {
        g_autofree char *text = c_directive_text(finder->unit, *directive);
        const bool opens = same_text(text, "pragma scop");
        if (!opens && !same_text(text, "pragma endscop"))
            continue;
        if (opens == (opening != NULL))
            return fail_at(error, source, directive->start,
                           opens ? "the region before this one has no `#pragma endscop`"
                                 : "no `#pragma scop` comes before this");
        if (!opens && !add_marked(finder, *opening, *directive, error))
            return false;
        opening = opens ? directive : NULL;
    }
    return !opening ||
           fail_at(error, source, opening->start, "this region has no `#pragma endscop`");
}

/* The lines of some statements, where they have those to themselves, with the pragmas before them.
 */
static Span lines_of(const CUnit *unit, const Expr *first, const Expr *last)
{
    const char *text = unit->source->text;
    Span span = {c_statement_span(unit, first).start, c_statement_span(unit, last).end};
    for (guint k = unit->directives->len; k-- > 0;) {
        const Span directive = g_array_index(unit->directives, Span, k);
        g_autofree char *words =
            directive.end + strspn(text + directive.end, " \t\r\n") == span.start
                ? c_directive_text(unit, directive)
                : NULL;
        span.start = words && g_str_has_prefix(words, "pragma ") ? directive.start : span.start;
    }
    const size_t line = source_line_start(unit->source, span.start);
    const size_t after = span.end + strspn(text + span.end, " \t\r");
    return (Span){line + strspn(text + line, " \t") == span.start ? line : span.start,
                  text[after] == '\n' ? after + 1 : span.end};
}

static bool is_loop(const Expr *statement)
{
    return statement->kind == EXPR_FOR ||
           (statement->kind == EXPR_LABEL && is_loop(statement->operands[0]));
}

static bool try_run(Finder *finder, const Expr *parent, unsigned start, unsigned end)
{
    g_autoptr(GPtrArray) statements = g_ptr_array_new();
    for (unsigned k = start; k < end; k++)
        g_ptr_array_add(statements, parent->operands[k]);
    g_autoptr(GError) reason = NULL;
    const Span span = lines_of(finder->unit, parent->operands[start], parent->operands[end - 1]);
    const bool has_own_text = c_widened(finder->unit, parent->span).start <
                              c_widened(finder->unit, parent->operands[start]->span).start;
    if (has_own_text && add_region(finder, statements, span, parent->kind != EXPR_BLOCK, &reason))
        return true;
    finder->first_reason = finder->first_reason ? finder->first_reason : g_steal_pointer(&reason);
    return false;
}

/* Neighbouring loops make one region. Where that fails, each tries alone, and then what is in it.
 */
static void find_loops(Finder *finder, const Expr *parent)
{
    for (unsigned start = 0, end; start < parent->count; start = MAX(end, start + 1)) {
        for (end = start; end < parent->count && is_loop(parent->operands[end]) &&
                          (end == start || parent->kind == EXPR_BLOCK);)
            end++;
        if (end > start + 1 && try_run(finder, parent, start, end))
            continue;
        for (unsigned k = start; k < MAX(end, start + 1); k++)
            if (parent->kind == EXPR_LABEL || k >= end || !try_run(finder, parent, k, k + 1))
                find_loops(finder, parent->operands[k]);
    }
}

bool read_c(const Reading *reading, const Source *source, GPtrArray *programs, GError **error)
{
    g_autoptr(CUnit) unit = c_unit_read(reading, source, error);
    Finder finder = {unit, reading->ctx, NULL, programs, NULL};
    if (!unit || !add_all_marked(&finder, error))
        return false;
    for (guint k = 0, marked = programs->len; !marked && k < unit->functions->len; k++) {
        finder.function = &g_array_index(unit->functions, Function, k);
        find_loops(&finder, finder.function->body);
    }
    g_autoptr(GError) reason = finder.first_reason;
    if (programs->len == 0 && reason)
        g_propagate_error(error, g_steal_pointer(&reason));
    return programs->len > 0 ||
           fail_at(error, source, 0, "this C file has no `for` loop and no `#pragma scop`");
}
