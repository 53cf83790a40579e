/* Where a program lies in a C file, and what is needed to put other loops in its place. */
#pragma once

#include "tree/program.h"

/* A variable from outside the region that the region uses. All texts are interned. */
typedef struct {
    const char *name, *spelling;
    Type type, element;
    const char *element_text;
    /* The size of each dimension as C text: "" where it is unknown, "*" where a pointer leads on.
     */
    GPtrArray *dimensions;
    bool is_global, is_constant, is_restricted;
    bool is_field;    /* Of another variable, as in "grid->rows". */
    bool is_live;     /* What the region leaves in it may be read. */
    bool is_declared; /* By the region itself. */
    bool is_counter;  /* Only loops assign it. */
} Variable;

/* A macro or enumerator that stands for an integer. */
typedef struct {
    long variable; /* What names in the bodies refer to. */
    long value;
} Constant;

struct Region {
    Source *file;
    Span span;
    const char *function;
    Span function_span;
    char *indent, *step; /* Of its first line, and of each level. */
    bool needs_block;    /* It is the body of another statement. */
    GArray *variables, *constants;
    GPtrArray *flags;                     /* For the compiler: -I and -D. */
    GString *definitions, *undefinitions; /* The #define and #undef lines inside it. */
    GString *declarations;                /* Of its own variables that outlive it. */
    GString *comments;                    /* Those after its last statement. */
    char *fallback;                       /* Its text, with those declarations as assignments. */
    /* The model holds only where these conditions do, and where the program's context does. */
    GPtrArray *conditions;  /* Of Expr. */
    GArray *overlaps;       /* Of Overlap. */
    GPtrArray *epilogue;    /* Of Expr: gives counters the values that the original leaves. */
    isl_set *representable; /* The parameter values that their types allow. */
};

/* Two variables whose memory may overlap, as positions in `variables`. */
typedef struct {
    size_t first, second;
} Overlap;

Region *region_new(const Source *file);
Region *region_ref(const Region *region);
void region_unref(Region *region);
BORROWED Variable *region_variable(const Region *region, const char *name);

/* The size of a dimension over the parameters, or NULL if it is not declared. */
Expr *declared_size(const Program *program, const Variable *variable, size_t dimension);
/* The elements of an array that the region touches, or NULL. */
isl_set *array_touched(const Program *program, const Array *array);
