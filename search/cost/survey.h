/* What a tree does at given sizes, as every model of a machine needs it: for each statement its
 * loops, its operations, and how each loop moves each of its addresses. */
#pragma once

#include "transforms/edit.h"
#include "tree/analysis/geometry.h"

typedef enum {
    WORK_FLOAT, /* A sum, a product, or both in one. */
    WORK_INTEGER,
    WORK_DIVISION, /* Of floating-point numbers; a root counts as two. */
    WORK_SCALAR,   /* A cycle of work that has no vector form, such as a library call's. */
    WORK_BRANCH,   /* On data. */
    WORK_KINDS,
} WorkKind;

/* Operations whose operands change only with these iterators and accesses. */
typedef struct {
    uint32_t iterators;
    uint64_t accesses;
    double counts[WORK_KINDS];
} Operations;

/* One instance of a statement. */
typedef struct {
    GArray *operations;
    double *latencies;         /* For each access, the cycles from reading it to the result. */
    double flops;              /* As the source has them. */
    double size;               /* All operations and accesses. */
    unsigned widest;           /* The bytes of the largest value that it computes. */
    bool has_lanes;            /* It can run in vectors, */
    bool compilers_find_lanes; /* and also without being told. */
} Workload;

Workload *workload_of(const Program *program, const Statement *statement);
void workload_free(Workload *work);
/* What a function such as fabs or fmin takes. 0 for those that run long. */
double short_call_operations(const char *name);

typedef struct {
    const Array *array;
    uint64_t storage;            /* The array, or a packed copy of it. */
    unsigned access;             /* Its position in the statement. */
    double base;                 /* The address where all loops have the value 0. */
    double centre;               /* The address at the centre of the instances. */
    double strides[MOST_LEVELS]; /* What one iteration of each loop adds to that. */
    double bytes, element_bytes; /* What one instance touches, and the size of an element. */
    double capacity;             /* The bytes of the whole array, or INFINITY. */
    uint32_t iterators;          /* Those that move it. */
    unsigned home;               /* The loops before this one all use the same buffer. */
    bool reads, writes;
    bool is_scattered; /* Data or a border decide on its address, so the strides are a guess. */
    bool is_inexact;   /* Explicit vectors have to gather it. */
    bool is_scalar;    /* A variable, or one for each iteration. */
    bool is_aligned;
    bool has_fixed_shape; /* It is in a buffer whose strides the compiler knows. */
    bool is_free_sum;     /* The order of its updates is free. */
} Footing;

/* A convex part of a strand, or of the copying for a `pack`. */
typedef struct {
    const Statement *statement; /* NULL for copying, and for what an extension brings in. */
    const Place *leaf;
    const Workload *work;
    const Geometry *geometry; /* NULL for copying. */
    double instances;
    unsigned depth;
    const Level *levels[MOST_LEVELS];
    const Loop *loops[MOST_LEVELS]; /* A loop that the tree does not have has no name. */
    uint64_t ids[MOST_LEVELS];      /* Equal for the streams in one loop. */
    double runs[MOST_LEVELS + 1];   /* Of each loop, and then the instances. */
    unsigned threaded, vector;      /* The depths of those loops, or `depth`. */
    unsigned lanes;                 /* Of the vector loop, or 1. */
    bool has_open_strides;          /* Short ones, which the compiler does not know. */
    guint first, count;             /* Its footings. */
} Stream;

/* A buffer that is allocated on the heap. */
typedef struct {
    guint stream;
    double bytes;
} Allocation;

typedef struct {
    GArray *strands;
    GArray *streams; /* In the order of the tree. */
    GArray *footings, *allocations;
    double tested_rows; /* Of tables of pointers, which a run-time test has to sort. */
} Survey;

/* Keeps what surveys at the same sizes have in common. */
typedef struct {
    GArray *sizes;
    GHashTable *geometries, *works, *layouts, *subscripts;
    GPtrArray *programs; /* Those whose parts are keys of the tables. */
} Surveyor;

Surveyor surveyor_new(const GArray *sizes);
void surveyor_clear(Surveyor *surveyor);
/* Of Geometry. */
BORROWED const GArray *surveyor_geometries(Surveyor *surveyor, const Program *program,
                                           const Strand *strand);
BORROWED const Workload *surveyor_workload(Surveyor *surveyor, const Program *program,
                                           const Statement *statement);
/* Of the statements below a place. It borrows from the surveyor and from the place's tree. */
Survey survey_of(Surveyor *surveyor, const Program *program, const Place *place);
void survey_clear(Survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

static inline BORROWED Stream *survey_stream(const Survey *survey, guint position)
{
    return &g_array_index(survey->streams, Stream, position);
}

static inline BORROWED Footing *stream_footing(const Survey *survey, const Stream *stream, guint k)
{
    return &g_array_index(survey->footings, Footing, stream->first + k);
}

/* Whether a loop that two streams share has to test which of them runs. */
bool streams_differ_in(const Stream *first, const Stream *second, unsigned depth);
/* The end of the run of streams from `first` on that share its loop at `depth`. */
guint survey_loop_end(const Survey *survey, guint first, unsigned depth);

/* address.c */

/* One subscript near the centre of some instances. */
typedef struct {
    double centre, slopes[MOST_ITERATORS];
    bool is_known, is_linear;
} Subscript;

Subscript subscript_of(Surveyor *surveyor, const Access *access, unsigned position,
                       const Geometry *geometry);
/* Whether the access only reads where other data are, as from a pointer or a container. */
bool is_handle(const Statement *statement, unsigned access);

/* Whether generated code has only the statement's own text for the address. */
static inline bool is_inexact(const Program *program, const Access *access)
{
    return program->environment && !access->index && !access->is_certain;
}

enum { LARGEST_SMALL_SIZE = 12 };

/* Whether the expression multiplies something by the parameter. */
bool has_factor(const Expr *expr, const char *parameter);
bool has_stride(const Statement *statement, const char *parameter);
/* Where an access of a part of a statement goes. */
Footing footing_of(Surveyor *surveyor, const Program *program, const Statement *statement,
                   unsigned access, const Geometry *geometry);
