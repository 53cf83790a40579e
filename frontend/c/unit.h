/* A C file as the reader program describes it. */
#pragma once

#include "formats/formats.h"
#include "tree/region.h"

/* How C++ writes a field. The forms are those of an Expr whose operand points at the object. */
typedef struct {
    const char *form, *place_form;
    bool is_written_as_object; /* As a reference is. */
    bool is_class_array;       /* A std::array, whose elements have to be asked for. */
    const char *container; /* The name in the standard library of the class that has it, or NULL. */
    /* For a container that is reached through getters: the private field which it is. */
    const char *holder_form, *holder_name;
} CxxField;

/* A variable, a field or a named constant. All texts are interned. */
typedef struct {
    long number;
    const char *name, *spelling;
    Type type, element;
    const char *element_text, *type_text; /* NULL for a macro or an enumerator. */
    GPtrArray *dimensions;                /* As a Variable has them. */
    GArray *slots;                        /* Likewise. */
    size_t position;                      /* Of its declaration, or 0 if that is in another file. */
    bool is_array;                        /* And not a pointer, as an array parameter is. */
    bool is_global, is_external, is_constant, is_restricted, is_volatile;
    bool is_thread_local; /* By its declaration, or by `omp threadprivate`. */
    bool is_made;         /* By a rewrite, so it has no text. */
    bool is_atomic;       /* Its type or a field involves _Atomic. It is volatile too. */
    bool may_alias;       /* Its type, or its elements', has that attribute. */
    bool has_attributes;  /* One that is not known to be harmless, such as cleanup or weak. */
    bool shares_memory;   /* A member of a union, or a bit field. */
    /* A C++ reference or `this`, as a pointer that is never null and never changes. */
    bool is_reference;
    bool is_sealed; /* The pointer or the size of a C++ container: only its own functions reach it.
                     */
    bool owns_elements; /* Its elements are those of another such pointer only if the two are equal.
                         */
    /* An lvalue for it where its spelling is none, or NULL. For a reference, the object. */
    const char *place;
    CxxField cxx;
    bool has_range; /* A constant array of integers, all from `least` to `most`. */
    long least, most;
    bool has_value;
    long value;
    long offset; /* Of a field, in bytes; -1 for a bit field. */
    long owner;  /* For "grid->rows" and "shape[0]", the number of `grid` or `shape`. */
    long field;  /* For the first of those, the number of `rows`. */
} Symbol;

static inline bool symbol_is_pointer(const Symbol *symbol)
{
    return symbol->dimensions->len > 0 && !symbol->is_array;
}

/* Whether its elements are reached through further pointers, as those of `double **a` are. */
static inline bool is_table(const Symbol *symbol)
{
    return g_ptr_array_find(symbol->dimensions, g_intern_string("*"), NULL);
}

typedef struct {
    Span span;
    char *words; /* After its `#`, with single spaces and no comment. */
    bool is_skipped;
    bool is_operator; /* `_Pragma` makes it, and the span is that of the outermost macro. */
    bool is_in_code;  /* That macro makes tokens too. */
} Directive;

/* The use of a macro that has another value wherever it is written. */
typedef struct {
    Span span;
    const char *reason; /* "__COUNTER__" or "__LINE__". */
} Fragile;

/* A piece of code that rests on a premise. */
typedef struct {
    Span span;
    Premise premise;
    Span conditional; /* From its #if to its #endif, if that is in this file. */
    bool is_size;     /* Only the declared length of an array rests on it. */
} Reliance;

typedef struct {
    Source *source;
    GPtrArray *flags;
    GPtrArray *symbols;                          /* By number, which starts at 1. */
    GArray *functions;                           /* Those of the file that may have a region. */
    GArray *callees;                             /* Those of the program that they call. */
    GArray *expansions, *comments, *identifiers; /* Of Span, in order. */
    GArray *empty_expansions; /* Those that make no tokens, though perhaps pragmas. */
    GArray *skipped;          /* Of Span: from the directive that skips to the one that ends it. */
    GArray *directives, *fragile; /* In order. */
    GArray *closing_expansions;   /* Those that end in a semicolon or a brace. */
    GArray *reliances;
    GPtrArray *plain_functions;  /* In C++: the names of static functions that have no overloads. */
    GHashTable *by_name;         /* See c_symbols_named. */
    GArray *constants, *offsets; /* As an Environment has them. */
    GHashTable *parts;           /* The symbols that c_part_symbol has made. */
    Language language;
    bool strict_aliasing, rounding_math;
    bool wraps; /* Signed overflow is defined, by -fwrapv. */
    GPtrArray *names, *macros;
} CUnit;

CUnit *c_unit_read(const Reading *reading, const Source *source, GError **error);
/* Only whether a text compiles, as the language that it was read as. */
bool c_text_check(const Reading *reading, const Source *source, GError **error);
void c_unit_free(CUnit *unit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CUnit, c_unit_free)

static inline BORROWED Symbol *c_symbol(const CUnit *unit, long number)
{
    return unit->symbols->pdata[number - 1];
}

/* The symbol for a field of a variable, or for an element at a constant subscript. It is made when
 * it is first asked for. */
BORROWED Symbol *c_part_symbol(CUnit *unit, const Symbol *owner, const Expr *access);

/* index.c */
void c_index_symbols(CUnit *unit);
/* The symbols that the file itself has with an interned name, in order. */
BORROWED const GPtrArray *c_symbols_named(const CUnit *unit, const char *name);

/* calls.c */
/* Gives each call the least effect that the math library or the callee's body proves. */
void c_settle_calls(CUnit *unit);
BORROWED const CFunction *c_callee(const CUnit *unit, const Expr *call);
/* Whether a call whose effect may be any can change a global, as far as the callees show. */
bool c_call_may_change(const CUnit *unit, const Expr *call, const Symbol *variable);
/* The x of an operand &x in which a function such as frexp puts a second result, or NULL. */
BORROWED const Expr *c_stored_argument(const Expr *call, unsigned position);

/* parts.c */
/* The form of a field, or NULL, with the object for an operand instead of a pointer to it. */
const char *c_form_for_object(const char *form);
/* Fills in the `prelude` and the `references` of a program's region. */
void c_note_cxx_surroundings(const CUnit *unit, const Program *program);

/* premises.c */
/* Gives a program's region its premises, and says there if a statement has lost part of its text.
 */
void c_finish_region(const CUnit *unit, const Program *program);

/* spans.c */
/* The whole text of a statement: with the macros that it starts or ends in, and its semicolon. */
Span c_statement_span(const CUnit *unit, const Expr *statement);
/* Whether the text before an offset ends in a semicolon or a brace, also through a macro. */
bool c_ends_statement(const CUnit *unit, size_t end);
/* The span with all of the macros that it starts or ends in. */
Span c_widened(const CUnit *unit, Span span);
bool c_span_says(const CUnit *unit, Span span, const char *text);
/* Whether one macro makes the start of both. */
bool c_shares_text(const CUnit *unit, const Expr *outer, const Expr *inner);
/* Where the last text before an offset ends that is neither space nor comment. */
size_t c_previous_end(const CUnit *unit, size_t offset);
/* Where the next text starts that is neither space, nor comment, nor a macro that makes nothing. */
size_t c_next_start(const CUnit *unit, size_t offset);
/* The position of the first item that starts at an offset or later. Each begins with its span. */
guint c_first_from(const GArray *items, size_t offset);
/* The item whose span holds an offset, or NULL. */
BORROWED const void *c_item_at(const GArray *items, size_t offset);
/* The use of a macro that ends there, or NULL. */
BORROWED const Span *c_expansion_before(const CUnit *unit, size_t offset);
/* The #endif of an #if, or NULL. */
BORROWED const Directive *c_closing_directive(const CUnit *unit, const Directive *opening);
/* Whether this is an #if with nothing but pragmas in it. */
bool c_guards_pragmas(const CUnit *unit, const Directive *opening);

static inline bool directive_is(const Directive *directive, const char *start)
{
    return g_str_has_prefix(directive->words, start);
}

static inline bool span_holds(Span span, size_t offset)
{
    return span.start <= offset && offset < span.end;
}
