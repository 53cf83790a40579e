/* Where statements, macros and directives lie in the text. */
#include "frontend/c/unit.h"

Span c_widened(const CUnit *unit, Span span)
{
    FOR_ITEMS (const Span, macro, unit->expansions) {
        if (macro->start > MAX(span.start, span.end))
            break;
        if (span_holds(*macro, span.start))
            span = (Span){macro->start, MAX(span.end, macro->end)};
        if (macro->start < span.end && span.end < macro->end)
            span.end = macro->end;
    }
    return span;
}

/* The statement in whose text this one ends. */
static const Expr *last_part(const Expr *statement)
{
    const bool ends_in_body = statement->kind == EXPR_IF || statement->kind == EXPR_FOR ||
                              statement->kind == EXPR_WHILE || statement->kind == EXPR_SWITCH ||
                              statement->kind == EXPR_LABEL;
    return ends_in_body ? last_part(statement->operands[statement->count - 1]) : statement;
}

Span c_statement_span(const CUnit *unit, const Expr *statement)
{
    const char *text = unit->source->text;
    const Span span = c_widened(unit, statement->span);
    if (span.end > span.start &&
        (text[span.end - 1] == ';' ||
         (text[span.end - 1] == '}' && last_part(statement)->kind == EXPR_BLOCK)))
        return span;
    size_t next = span.end + strspn(text + span.end, " \t\r\n\\");
    FOR_ITEMS (const Span, comment, unit->comments)
        if (comment->start == next)
            next = comment->end + strspn(text + comment->end, " \t\r\n\\");
    return (Span){span.start, text[next] == ';' ? next + 1 : span.end};
}

bool c_span_says(const CUnit *unit, Span span, const char *text)
{
    return span.end - span.start == strlen(text) &&
           strncmp(unit->source->text + span.start, text, strlen(text)) == 0;
}

bool c_shares_text(const CUnit *unit, const Expr *outer, const Expr *inner)
{
    return c_widened(unit, inner->span).start <= c_widened(unit, outer->span).start;
}

size_t c_previous_end(const CUnit *unit, size_t offset)
{
    while (offset > 0 && g_ascii_isspace(unit->source->text[offset - 1]))
        offset--;
    FOR_ITEMS (const Span, comment, unit->comments)
        if (comment->start < offset && offset <= comment->end)
            return c_previous_end(unit, comment->start);
    return offset;
}

static const Directive *directive_before(const CUnit *unit, size_t offset)
{
    const size_t end = c_previous_end(unit, offset);
    FOR_ITEMS (const Directive, directive, unit->directives)
        if (directive->span.start < end && end <= directive->span.end)
            return directive;
    return NULL;
}

const Span *c_expansion_before(const CUnit *unit, size_t offset)
{
    const size_t end = c_previous_end(unit, offset);
    FOR_ITEMS (const Span, macro, unit->expansions)
        if (macro->end == end)
            return directive_before(unit, offset) ? NULL : macro;
    return NULL;
}

const Directive *c_closing_directive(const CUnit *unit, const Directive *opening)
{
    int depth = 0;
    FOR_ITEMS (const Directive, directive, unit->directives)
        if (directive >= opening &&
            (depth += directive_is(directive, "if") - directive_is(directive, "endif")) == 0)
            return directive;
    return NULL;
}

bool c_guards_pragmas(const CUnit *unit, const Directive *opening)
{
    const Directive *closing =
        directive_is(opening, "if") ? c_closing_directive(unit, opening) : NULL;
    for (const Directive *next = opening + 1; closing && next <= closing; next++)
        if (directive_before(unit, next->span.start) != next - 1 ||
            !g_regex_match_simple("^(pragma|if|el|endif)", next->words, 0, 0))
            return false;
    return closing;
}

static bool is_loop_pragma(const Directive *directive)
{
    return g_regex_match_simple("^pragma (omp (?!barrier|flush|taskwait)|acc |clang loop|(GCC )?"
                                "(ivdep|(no)?unroll|(no)?vector)|simd|loop_count)",
                                directive->words, 0, 0);
}

size_t c_pragmas_start(const CUnit *unit, size_t offset)
{
    const Directive *last = directive_before(unit, offset);
    if (last && is_loop_pragma(last))
        return c_pragmas_start(unit, last->span.start);
    FOR_ITEMS (const Directive, opening, unit->directives)
        if (last && opening < last && directive_is(opening, "if") &&
            c_closing_directive(unit, opening) == last && c_guards_pragmas(unit, opening))
            return c_pragmas_start(unit, opening->span.start);
    return offset;
}
