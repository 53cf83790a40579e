/* A C file as the reader program describes it. */
#pragma once

#include "formats/formats.h"

/* A variable, a field or a named constant. All texts are interned. */
typedef struct {
    long number;
    const char *name, *spelling;
    Type type, element;
    const char *element_text, *type_text;
    GPtrArray *dimensions; /* As a Variable has them. */
    bool is_array;         /* And not a pointer, as an array parameter is. */
    bool is_global, is_constant, is_restricted, is_volatile;
    bool shares_memory; /* A member of a union, or a bit field. */
    bool has_value;
    long value;
    long owner; /* For "grid->rows", the number of `grid`. */
} Symbol;

typedef struct {
    const char *name;
    Span span;
    Expr *body;
    GArray *parameters; /* Their numbers, as long. */
} Function;

typedef struct {
    Source *source;
    GPtrArray *flags;
    GPtrArray *symbols; /* By number, which starts at 1. */
    GArray *functions;
    GArray *expansions, *comments, *directives, *skipped; /* Of Span, in order. */
    GPtrArray *names, *macros;
} CUnit;

CUnit *c_unit_read(const Reading *reading, const Source *source, GError **error);
void c_unit_free(CUnit *unit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CUnit, c_unit_free)

static inline BORROWED Symbol *c_symbol(const CUnit *unit, long number)
{
    return unit->symbols->pdata[number - 1];
}

/* The symbol for a field of a variable, made when it is first asked for. */
BORROWED Symbol *c_field_symbol(CUnit *unit, const Symbol *owner, const Expr *member);
/* The whole text of a statement: with the macros that it starts or ends in, and its semicolon. */
Span c_statement_span(const CUnit *unit, const Expr *statement);
/* The span with all of the macros that it starts or ends in. */
Span c_widened(const CUnit *unit, Span span);
bool c_span_says(const CUnit *unit, Span span, const char *text);
/* The words of a preprocessor line after its `#`, with single spaces and no comment. */
char *c_directive_text(const CUnit *unit, Span span);
