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
    /* In C++, where the spelling is no lvalue: the object, or the container that it is a part of.
     */
    const char *place;
    const char *container; /* Such as "vector", if it is the pointer or the size of one. */
    bool is_reference;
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
    bool is_private;  /* Each thread of the team has its own. */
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

typedef enum {
    REQUEST_INLINE,   /* The calls in `span`. */
    REQUEST_PEEL,     /* The borders of the subscripts and tests in `span`. */
    REQUEST_DISJOINT, /* `name` shares no memory with `other`, or with anything if that is NULL. */
    REQUEST_PURE,     /* The function `name`. */
    REQUEST_DEAD,     /* Nothing reads what the region leaves in `name`. */
    REQUEST_INDEPENDENT, /* The iterations of the loop at `depth` around `span`, called `name`. */
} RequestKind;

/* What the user has asked of the front end. All but the first two are assumptions. */
typedef struct {
    RequestKind kind;
    const char *name, *other; /* Interned. */
    Span span;                /* In the source. */
    unsigned depth;
} ModelRequest;

/* Reads the same region again. Its data is counted by g_rc_box. */
typedef struct {
    Program *(*read)(void *data, const GArray *requests, GError **error);
    void *data;
    GDestroyNotify clear;
} Rereader;

/* A loop of the file that is in no region. Loops inside it may be. */
typedef struct {
    const char *function;
    Span span;
    GError *reason;
} ClosedNest;

GArray *closed_nests_new(void);

struct Environment {
    GArray *closed_nests; /* Of the whole file, or NULL. */
    GError *limit;        /* Why the region's first loop that cannot be edited cannot, or NULL. */
    GArray *requests;     /* Of ModelRequest: those under which it was read. */
    Rereader rereader;
    GArray *variables, *constants;
    GArray *offsets; /* Of Constant: the bytes before each field; -1 for a bit field. */
    GArray *callees; /* Of CFunction: the program's own that the file's loops may call. */
    /* The model holds only where these conditions do, and where the program's context does. */
    GPtrArray *conditions;  /* Of Expr. */
    GArray *overlaps;       /* Of Overlap. */
    GPtrArray *epilogue;    /* Of Expr: gives counters the values that the original leaves. */
    isl_set *representable; /* The parameter values that their types allow. */
    isl_set *limits;        /* Those that also leave room to compute with them as longs. */
    GPtrArray *directives;  /* Of ThreadDirective. */
    /* The updates that the original makes only if it is built without OpenMP, as in `epilogue`:
     * threads have their own copies of these counters. */
    GPtrArray *serial_epilogue;
    /* All threads of a team run the region, and share out each of its loops with `omp for`. */
    bool is_in_team;
    bool starts_team, ends_team; /* It is the first or the last thing that they do. */
    bool forbids_contraction; /* A flag or a pragma says that no product may be fused with a sum. */
    bool test_may_differ;     /* Not all of them need get the same result of the run-time test. */
};

/* "a and b are disjoint; f is pure", or NULL if the program rests on no assumption. */
char *program_assumptions(const Program *program);

static inline bool program_has_directives(const Program *program)
{
    return program->environment && program->environment->directives->len > 0;
}

/* What a test for overlap knows of the memory that the region touches through a variable. */
typedef enum {
    COVERAGE_VARIABLE,  /* It is the variable itself. */
    COVERAGE_POINTER,   /* It is in the object that the variable points into. */
    COVERAGE_ELEMENTS,  /* The first subscripts of the accesses bound it. */
    COVERAGE_ROWS,      /* The first two do, in a table of pointers. */
    COVERAGE_CONTAINER, /* It is among the elements of a C++ container. */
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

/* The C library's streams are part of the outside world. */
static inline bool type_is_stream(Type type)
{
    return same_text(type.spelling, "struct _IO_FILE *");
}
