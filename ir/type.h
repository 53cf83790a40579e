/* The types of C's values, and vectors of them. */
#pragma once

#include "base/base.h"

typedef enum {
    TYPE_UNKNOWN,
    TYPE_SIGNED,
    TYPE_UNSIGNED,
    TYPE_BOOL,
    TYPE_FLOAT,
    TYPE_POINTER,
    TYPE_ARRAY,
    TYPE_RECORD,
    TYPE_VECTOR,
} TypeKind;

typedef struct Type Type;
struct Type {
    TypeKind kind;
    unsigned bytes;
    const char *spelling; /* Interned; canonical and without qualifiers. */
    const Type *element;  /* What a pointer leads to, or an array or vector holds; interned. */
    long extent;          /* The length of an array if it is a constant; the lanes of a vector. */
};

/* C's own number type of this kind and size. An enum computes as one of these. */
Type type_number(TypeKind kind, unsigned bytes);
#define INT_TYPE type_number(TYPE_SIGNED, sizeof(int))
#define LONG_TYPE type_number(TYPE_SIGNED, sizeof(long))

/* A copy that lasts for ever. Equal types have the same one. */
BORROWED const Type *type_intern(Type type);
/* The type with all its array dimensions taken off. */
Type type_innermost(Type type);
bool type_is_enum(Type type);

static inline bool type_is_integer(Type type)
{
    return type.kind == TYPE_SIGNED || type.kind == TYPE_UNSIGNED || type.kind == TYPE_BOOL;
}

static inline bool type_is_number(Type type)
{
    return type_is_integer(type) || type.kind == TYPE_FLOAT;
}

/* Whether two numbers have the same representation, however their types are spelled. */
static inline bool type_is_like(Type first, Type second)
{
    return first.kind == second.kind && first.bytes == second.bytes;
}
