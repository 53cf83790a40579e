/* Where statements, macros and directives lie in the text. */
#include "frontend/c/unit.h"

guint c_first_from(const GArray *items, size_t offset)
{
    const size_t size = g_array_get_element_size((GArray *)items);
    guint low = 0;
    for (guint high = items->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (((const Span *)(const void *)(items->data + middle * size))->start < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const void *c_item_at(const GArray *items, size_t offset)
{
    const size_t next = c_first_from(items, offset + 1);
    const void *item =
        next > 0 ? items->data + (next - 1) * g_array_get_element_size((GArray *)items) : NULL;
    return item && span_holds(*(const Span *)item, offset) ? item : NULL;
}

Span c_widened(const CUnit *unit, Span span)
{
    const Span *first = c_item_at(unit->expansions, span.start);
    if (first)
        span = (Span){first->start, MAX(span.end, first->end)};
    const Span *last = span.end > 0 ? c_item_at(unit->expansions, span.end - 1) : NULL;
    return (Span){span.start, last ? last->end : span.end};
}

/* The statement in whose text this one ends. */
static const Expr *last_part(const Expr *statement)
{
    const bool ends_in_body = statement->kind == EXPR_IF || statement->kind == EXPR_FOR ||
                              statement->kind == EXPR_WHILE || statement->kind == EXPR_SWITCH ||
                              statement->kind == EXPR_LABEL;
    return ends_in_body ? last_part(statement->operands[statement->count - 1]) : statement;
}

size_t c_next_start(const CUnit *unit, size_t offset)
{
    for (;;) {
        offset += strspn(unit->source->text + offset, " \t\r\n\f\v\\");
        const Span *gap = c_item_at(unit->comments, offset);
        if (!gap && !(gap = c_item_at(unit->empty_expansions, offset)))
            return offset;
        offset = gap->end;
    }
}

bool c_ends_statement(const CUnit *unit, size_t end)
{
    return end > 0 && (strchr(";}", unit->source->text[end - 1]) ||
                       c_item_at(unit->closing_expansions, end - 1));
}

Span c_statement_span(const CUnit *unit, const Expr *statement)
{
    const char *text = unit->source->text;
    const Span span = c_widened(unit, statement->span);
    if (span.end > span.start &&
        (text[span.end - 1] == ';' ||
         (text[span.end - 1] == '}' && last_part(statement)->kind == EXPR_BLOCK)))
        return span;
    const size_t next = c_next_start(unit, span.end);
    /* The semicolon may come from a macro of its own. */
    const Span *closing =
        c_ends_statement(unit, span.end) ? NULL : c_item_at(unit->closing_expansions, next);
    if (closing && text[span.end - 1] != '}')
        return (Span){span.start, closing->end};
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
    const Span *comment = offset > 0 ? c_item_at(unit->comments, offset - 1) : NULL;
    return comment ? c_previous_end(unit, comment->start) : offset;
}

static const Directive *directive_before(const CUnit *unit, size_t offset)
{
    const size_t end = c_previous_end(unit, offset);
    const Directive *directive = end > 0 ? c_item_at(unit->directives, end - 1) : NULL;
    return directive && !directive->is_in_code ? directive : NULL;
}

const Span *c_expansion_before(const CUnit *unit, size_t offset)
{
    const size_t end = c_previous_end(unit, offset);
    const Span *macro = end > 0 ? c_item_at(unit->expansions, end - 1) : NULL;
    return macro && macro->end == end ? macro : NULL;
}

const Directive *c_closing_directive(const CUnit *unit, const Directive *opening)
{
    const Directive *end = &g_array_index(unit->directives, Directive, unit->directives->len);
    int depth = 0;
    for (const Directive *next = opening; next < end; next++)
        if ((depth += directive_is(next, "if") - directive_is(next, "endif")) == 0)
            return next;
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
