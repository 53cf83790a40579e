/* The C reader: a program of its own, because loading libclang takes longer than all else that
 * pleach does at its start. It prints the syntax of a file as JSON, and judges nothing.
 *
 * A node is [kind, text, number, type, start, end, operands...], with the kinds of ir/expr.h. A
 * type is a position in "types", and a name's number one more than a position in "variables". */
#pragma once

#include "frontend/clang/text.h"

#include <jansson.h>

typedef struct {
    CXTranslationUnit unit;
    CXFile file;
    const char *text;
    size_t length;
    Text *tokens;
    GHashTable *thread_private, *weak; /* The names that pragmas or attributes make so. */
    json_t *types, *variables;
    GHashTable *types_met, *type_numbers, *variable_numbers;
    GHashTable *macros; /* From the name of an object-like macro to its number of tokens. */
    /* From the place of the first token of a macro that is one token, or in parentheses, to its
     * name. */
    GHashTable *macro_starts;
    GHashTable *split; /* The offsets of the macros whose tokens are in several operands. */
    GArray *callees;   /* The definitions, as CXCursor, of the program's functions that it calls. */
    bool too_deep;
} Dump;

/* Whether a system header declares it. */
bool is_foreign(CXCursor cursor);
/* Whether the location, or the use of the macro that it comes from, is in the file itself. */
bool is_in_file(const Dump *dump, CXSourceLocation location);
/* A text that stands for the place where a token is written. */
char *spelling_place(CXSourceLocation location);
GArray *children_of(CXCursor cursor);
bool as_integer(CXCursor cursor, long *value);

json_int_t dump_type(Dump *dump, CXType type);
json_int_t dump_variable(Dump *dump, CXCursor declaration);
/* A macro or an enumerator, as a variable with a value. `use` is an expression that it makes. */
json_int_t dump_constant(Dump *dump, const char *name, const char *spelling, CXCursor use,
                         long value);
json_t *dump_node(Dump *dump, CXCursor cursor, Span parent, unsigned depth);
/* Adds the flags that compile_commands.json has for a file. */
void add_project_flags(GPtrArray *flags, const char *path);

/* attributes.c */
bool has_attribute(Dump *dump, CXCursor declaration, const char *wanted);
/* One that is not known to be harmless to a variable. */
bool has_unknown_attribute(Dump *dump, CXCursor declaration);
/* Whether the type, or what it leads to or holds, has the attribute may_alias. */
bool type_may_alias(Dump *dump, CXType type);
/* Fills in `thread_private` and `weak`. */
void note_marked_names(Dump *dump, const GArray *top_level);
