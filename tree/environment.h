/* What a front end knows about a program besides its loops: the types and liveness of the variables
 * around it, and the conditions under which its model holds. */
#pragma once

#include "tree/program.h"

/* A run of numbers or pointers in an element. */
typedef struct {
    const char *name; /* Such as ".position"; interned. */
    long offset, count;
    Type type;
} Slot;

/* A variable from outside the region that the region uses. All texts are interned. */
typedef struct {
    const char *name, *spelling;
    Type type, element;
    const char *element_text;
    /* The size of each dimension as C text: "" where it is unknown, "*" where a pointer leads on.
     */
    GPtrArray *dimensions;
    GArray *slots; /* Of one element. */
    bool is_array; /* And not a pointer, as an array parameter is. */
    bool is_global, is_constant, is_restricted, is_written;
    bool is_external; /* Another file defines it. */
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

typedef struct {
    const char *name;
    Span span;
    Expr *body;
    GArray *parameters; /* Their numbers, as long. */
} CFunction;

struct Environment {
    GArray *variables, *constants;
    GArray *offsets; /* Of Constant: the bytes before each field; -1 for a bit field. */
    GArray *callees; /* Of CFunction: the program's own that the file's loops may call. */
    /* The model holds only where these conditions do, and where the program's context does. */
    GPtrArray *conditions;  /* Of Expr. */
    GArray *overlaps;       /* Of Overlap. */
    GPtrArray *epilogue;    /* Of Expr: gives counters the values that the original leaves. */
    isl_set *representable; /* The parameter values that their types allow. */
    isl_set *limits;        /* Those that also leave room to compute with them as longs. */
};

/* What a test for overlap knows of the memory that the region touches through a variable. */
typedef enum {
    COVERAGE_VARIABLE, /* It is the variable itself. */
    COVERAGE_POINTER,  /* It is in the object that the variable points into. */
    COVERAGE_ELEMENTS, /* The first subscripts of the accesses bound it. */
    COVERAGE_ROWS,     /* The first two do, in a table of pointers. */
} Coverage;

/* Two variables whose memory may overlap, as positions in `variables`. A table may overlap itself.
 */
typedef struct {
    size_t first, second;
    Coverage first_coverage, second_coverage;
} Overlap;

Environment *environment_new(void);
Environment *environment_ref(const Environment *environment);
void environment_unref(Environment *environment);
BORROWED Variable *environment_variable(const Environment *environment, const char *name);

/* One of a variable's `dimensions` over the parameters, or NULL if it is not known. */
Expr *dimension_size(const Program *program, const char *text);
/* The size of a dimension over the parameters, or NULL if it is not declared. */
Expr *declared_size(const Program *program, const Variable *variable, size_t dimension);
/* The values of one subscript of a variable, in the accesses that bound it and, if asked, are
 * certain. `is_open`, which may be NULL, is set if another access does not bound it. */
isl_set *subscript_values(const Program *program, const Variable *variable, unsigned position,
                          bool only_certain, bool *is_open);
/* The elements of an array that the region touches, or NULL. */
isl_set *array_touched(const Program *program, const Array *array);
/* Whether it is a `double **a` or a `double *a[N]`. */
bool variable_is_table(const Variable *variable);

/* The C library's streams are part of the outside world. */
static inline bool type_is_stream(Type type)
{
    return same_text(type.spelling, "struct _IO_FILE *");
}
