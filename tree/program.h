/* What was loaded: statements, what they touch, and their original order. It never changes. */
#pragma once

#include "ir/expr.h"
#include "tree/directive.h"
#include "tree/place.h"

/* Any memory that statements touch; a scalar has rank 0. All names here are interned. */
typedef struct Array Array;
struct Array {
    const char *name;     /* Unique in the program. */
    const char *spelling; /* In the bodies. */
    long variable;        /* The declaration that names in the bodies refer to. */
    Type element;
    const char *element_text; /* How to declare an element. */
    unsigned rank;
    /* Generated code declares a local array. Its first dimensions are then the iterations that each
     * have their own, and `extents` gives the sizes of the others. */
    bool is_local;
    unsigned private_rank;
    GPtrArray *extents;
    GPtrArray *strides;     /* Of an array that is addressed as a[i * n + j]: n and 1. */
    bool is_live;           /* Its last values may be read after the program. */
    bool may_be_per_thread; /* Each thread of a team may see another under this name. */
    bool is_pinned;  /* OpenMP hides some writes to it from later reads, so it is never expanded. */
    bool is_scratch; /* It has `extents`, and exists only on a device; see analysis/homes.h. */
    const Array *original; /* Of a snapshot: the array that it copies. */
};

/* The array under whose name the source declares the memory. */
static inline const Array *array_declared(const Array *array)
{
    return array->original ? array->original : array;
}

typedef struct {
    const Array *array;
    isl_map *relation; /* From instances to the elements that they may touch. */
    bool reads, writes;
    bool is_certain; /* Every instance touches every element of its image. */
    bool is_guess;   /* The relation has more elements than it touches, for want of knowing. */
    bool is_hidden;  /* A callee makes it, so the body has no node for it. */
    const char *assumption; /* The `assume` command that would spare that guess, or NULL. */
    GPtrArray *index;       /* The affine subscripts over the iterators, if there are such. */
    /* If it goes through a pointer into the array: an element that has the number of that variable,
     * and the subscripts that it leads to. */
    Expr *alias;
    /* If the statement only accumulates here: OP_ADD, OP_MULTIPLY, a bitwise one, OP_MIN, OP_MAX.
     */
    Operator combiner;
    /* It is part of "if (e > m) { m = e; where = i; }". Consecutive runs of instances can then be
     * combined in their order. `where` is a position. */
    bool keeps_order, is_position;
    bool is_exact_reduction; /* Every order gives the same bits, and none overflows. */
    /* For a write to an expanded array: the instances that also store to the program's own. */
    Expr *outlet;
    bool is_outlet; /* This is that store. */
} Access;

typedef struct {
    const Tuple *tuple;
    unsigned arity; /* Its own iterators. Further dimensions tell repetitions apart. */
    const char **iterators;
    GArray *accesses;
    Expr *body;
    /* The text that the spans of `body` point into, if the input has one. */
    Source *source;
    Span span;
    char *comment, *remark;        /* The comments before it and after it on its line. */
    const char *opening, *closing; /* What makes a whole statement of that text, or NULL. */
    const char *label;
    const char *interior;  /* In the border of a peeled loop: the statement that it is a copy of. */
    const Array *declares; /* The scalar whose declaration this is. */
    bool is_bookkeeping;   /* It does nothing that the loops do not do. */
    /* Why it has to run on the thread that enters the region, or NULL. */
    const char *thread_bound;
    /* It runs only where this holds: a test of iterators and parameters that is not affine. */
    Expr *condition;
    bool is_guarded;      /* Its body is an `if` on the flags of conditions on data. */
    uint64_t independent; /* The iterators whose loops the user says carry no dependence. */
    const ThreadDirective *directive; /* Of the loop that the source runs it in on threads. */
    unsigned simd_depth; /* One more than the iterator that the source runs in vectors, or 0. */
} Statement;

typedef struct {
    const char *name, *spelling;
    Type type;
    /* Its value if it is not free: a macro's number, or a product of other parameters. */
    Expr *formula;
    Expr *usual; /* What the function has set it to from other parameters, or NULL. */
} Parameter;

typedef enum {
    NAME_FREE,
    NAME_SEEN, /* It occurs near the loops, so new names avoid it. */
    NAME_USED, /* The bodies or bounds need it, so no counter may hide it. */
} NameUse;

typedef enum { LANGUAGE_NONE, LANGUAGE_C, LANGUAGE_CXX } Language;

typedef struct Environment Environment;
typedef struct Region Region;

typedef struct Program Program;
struct Program {
    isl_ctx *ctx;
    const char *format;
    char *title;
    Node *original;
    isl_set *context;
    GPtrArray *statements;
    GHashTable *by_tuple;
    GPtrArray *arrays;
    GHashTable *by_name; /* The arrays, by their interned names. */
    GArray *parameters;
    GArray *sizes;    /* Settings at which the program is meant to be timed. */
    GHashTable *uses; /* From interned names to a NameUse. */
    bool has_accesses;
    isl_union_map *given;       /* Dependences that the input states. */
    isl_union_map *independent; /* Pairs that the input says do not depend, */
    const char *dependent;      /* except through this list of arrays. */
    Language language;          /* Of the bodies, if a front end has read them. */
    Environment *environment;   /* If their variables have types. */
    Region *region;             /* If it is part of a source file that can be written back. */
    char *envelope;             /* The text of a JSCoP input, which saving fills in. */
    GPtrArray *notices;         /* What the user should know about how the input was read. */

    /* Derived on demand. */
    struct Recall *recall;
    GHashTable *leaves, *pairs, *facts, *variants, *expansions;
};

Program *program_new(isl_ctx *ctx, const char *format);
/* Settles the original tree, adds the statements of it that are not there yet, and indexes all. */
bool program_finish(Program *program, TAKE Node *original, GError **error);
/* A program with the same contents, for the caller to change and then finish. */
Program *program_redraft(const Program *program);
Program *program_ref(const Program *program);
void program_unref(Program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_unref)

BORROWED Statement *program_add_statement(Program *program, isl_set *instances);
BORROWED Statement *program_statement(const Program *program, const Tuple *tuple);
BORROWED Array *program_add_array(Program *program, const char *name);
BORROWED Array *program_array(const Program *program, const char *name);
BORROWED Parameter *program_parameter(const Program *program, const char *name);
/* Adds an access to the array that the relation's range names. */
BORROWED Access *program_add_access(Program *program, Statement *statement, TAKE isl_map *relation);
/* Gives the statement a body that is known only as text. */
void program_set_text(Program *program, Statement *statement, const char *text);

void program_note_name(Program *program, const char *name, NameUse use);
NameUse program_name_use(const Program *program, const char *name);
bool program_has_bodies(const Program *program);

static inline bool program_has_dependences(const Program *program)
{
    return program->has_accesses || program->given;
}

static inline bool is_bookkeeping(const Program *program, const Tuple *tuple)
{
    const Statement *statement = program_statement(program, tuple);
    return statement && statement->is_bookkeeping;
}

static inline BORROWED Access *statement_access(const Statement *statement, size_t position)
{
    return &g_array_index(statement->accesses, Access, position);
}

/* The name of the tuple that wraps the dimensions which tell the repetitions of an instance apart,
 * as in S[[i] -> pleach_again[c]]. */
#define REPETITION "pleach_again"
unsigned own_dimensions(isl_set *instances);
