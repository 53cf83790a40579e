/* The C reader: a program of its own, because loading libclang takes longer than all else that
 * pleach does at its start. It prints the syntax of a file as JSON, and judges nothing.
 *
 * A node is [kind, text, number, type, start, end, operands...], with the kinds of tree/expr.h. A
 * type is a position in "types", and a name's number one more than a position in "variables". */
#pragma once

#include "tree/expr.h"

#include <clang-c/Index.h>
#include <jansson.h>

typedef struct {
    CXTranslationUnit unit;
    CXFile file;
    const char *text;
    size_t length;
    json_t *types, *variables;
    GHashTable *type_numbers, *variable_numbers;
    GHashTable *macros; /* From the name of an object-like macro to its number of tokens. */
    bool too_deep;
} Dump;

char *string_from(CXString string);
Span span_of_range(CXSourceRange range);
GArray *children_of(CXCursor cursor);
json_int_t dump_type(Dump *dump, CXType type);
json_int_t dump_variable(Dump *dump, CXCursor declaration);
/* A named constant, as a variable with a value. */
json_int_t dump_constant(Dump *dump, const char *name, const char *spelling, CXType type,
                         long value);
json_t *dump_node(Dump *dump, CXCursor cursor, Span parent, unsigned depth);
