/* The state of turning one region of C into a program, shared by the files that do it. */
#pragma once

#include "formats/c/unit.h"
#include "tree/affine.h"
#include "tree/region.h"

/* What the region and its function do with a symbol. */
typedef struct {
    unsigned assignments; /* In the region, an initializer included. */
    bool has_address;     /* It is taken somewhere in the function. */
    bool is_read_later, is_named_later;
    bool is_inside;         /* It is declared in the region. */
    bool is_hoisted;        /* It is declared in the region, but outlives it. */
    bool is_in_scope;       /* It is global, or the function declares or uses it. */
    bool needs_value;       /* A constant that is used where only a number is affine. */
    bool is_counter;        /* Of a loop that is modelled. */
    bool cannot_count;      /* Its loops must stay whole. */
    bool is_covered;        /* The statement at hand has certainly set it. */
    bool is_mentioned;      /* By a statement. */
    const Expr *definition; /* The initializer of a local that nothing else assigns. */
    Array *array;
    const char *parameter;
} Usage;

/* A loop around the statement at hand. */
typedef struct {
    long variable;
    long step;
    long serial; /* Its place among all loops, in the order of the text. */
} Level;

/* The way from a variable to one of its elements. Each step is a subscript over iterators and
 * parameters, the number of a field, or NULL if it is not known. */
typedef struct {
    const Symbol *symbol; /* NULL if the memory could be any. */
    GPtrArray *steps;
    bool is_plain; /* Its steps are all subscripts. */
    bool is_open;  /* A pointer was followed on the way, so the steps say nothing. */
} Path;

/* An access, before its array's shape is known. */
typedef struct {
    Statement *statement;
    Expr *node; /* In the statement's body, or NULL. */
    Path path;
    isl_set *where; /* The iterators, as parameters, for which it may happen. */
    bool reads, writes, is_certain;
    const char *reduction;
} Reference;

typedef struct {
    CUnit *unit;
    const Function *function;
    Program *program;
    GHashTable *usages;
    GArray *levels;
    isl_set *where;
    long loops_seen;
    GArray *references;
    GHashTable *instances; /* From a statement to its isl_set. */
    GHashTable *effects;   /* From a statement to its Effect. */
    GHashTable *finals;    /* From a counter's number to the times and values of its last tests. */
    Effect effect;         /* The greatest in the whole region. */
    bool writes_pointers;  /* The region may change a pointer or an integer in memory. */
    bool writes_integers;
    size_t consumed; /* Comments before this offset belong to a statement already. */
} Model;

/* usage.c */
BORROWED Usage *usage_of(const Model *model, long variable);
void usage_survey(Model *model, const GPtrArray *statements, Span region);
/* The variable that an lvalue, or a pointer expression, starts from, or NULL. */
BORROWED const Expr *root_of(const Expr *expr);
/* Whether an opaque call or a pointer can reach the variable. */
bool is_exposed(const Model *model, const Symbol *symbol);

/* integer.c */
/* The same value over EXPR_ITERATOR, parameters and numbers alone, or NULL with the reason. */
Expr *model_resolve(Model *model, const Expr *expr, GError **error);
/* The symbol that a name, or a chain of fields, stands for, if the region does not change it. */
BORROWED const Symbol *model_invariant(Model *model, const Expr *expr);
const char *model_parameter(Model *model, const Symbol *symbol);
/* These take resolved expressions. They add to `risks` the values at which C's result would differ,
 * because a type is too narrow. */
isl_pw_aff *model_value(Model *model, const Expr *expr, isl_set **risks, GError **error);
isl_set *model_condition(Model *model, const Expr *expr, isl_set **risks, GError **error);
/* The values of a function that a type cannot hold. */
isl_set *outside_type(isl_pw_aff *value, Type type);
/* Rules out the parameter values for which `bad` has points, unless ordinary ones would go too. */
bool model_assume_not(Model *model, TAKE isl_set *bad);
/* An `if`'s condition as a set, or NULL if it is not affine. */
isl_set *model_test(Model *model, const Expr *condition);
/* A name for the model that nothing else in it has. Interned. */
const char *model_unique_name(const Model *model, const char *wanted);

/* loop.c */
/* Pushes the level of a loop with an affine header and narrows `where`, or says why it cannot.
 * Gives the counter's value after the loop. */
isl_pw_aff *model_enter_loop(Model *model, const Expr *loop, GError **error);
/* The counter that a loop's first clause sets, or NULL. */
BORROWED const Expr *loop_counter(const Expr *loop, const Expr **start);
/* A jump of this kind that leaves the statement, or NULL. */
BORROWED const Expr *escaping_jump(const Expr *statement, const char *kind);
void model_note_final(Model *model, long variable, isl_pw_aff *value);
void model_finish_counters(Model *model);

/* statement.c */
/* The body that the program keeps. Its accesses become references. */
Expr *model_body(Model *model, Statement *statement, const Expr *syntax);
GArray *references_new(void);

/* memory.c */
/* Makes arrays, accesses, variables and overlap tests of the references. */
void model_finish_memory(Model *model);
/* Whether the name of the symbol occurs in the sizes of the array. */
bool symbol_sizes(const Symbol *symbol, const Symbol *array);
/* A variable that is declared inside the loops that are open now. */
BORROWED Array *model_add_local(Model *model, const Symbol *symbol);

/* flat.c */
/* The strides of an array that is addressed as a[i * n + j], widest first, or NULL. */
GPtrArray *flat_strides(const GPtrArray *references);
Expr *flat_stride_expr(const GPtrArray *stride);
GPtrArray *flat_subscripts(Model *model, const Reference *reference, const GPtrArray *strides);

/* tree.c */
Program *model_region(CUnit *unit, isl_ctx *ctx, const Function *function,
                      const GPtrArray *statements, Span span, GError **error);

/* text.c */
/* Moves the comments before a statement, and after it on its line, into it. */
void text_take_comments(Model *model, Statement *statement);
/* Fills in the region's indentation, directives and fallback. `replaced` are the declarations that
 * move out of it. */
bool text_finish(Model *model, const GPtrArray *statements, const GPtrArray *replaced,
                 GError **error);
/* Whether `#pragma omp parallel for` stands before the loop. */
bool text_asks_parallel(const Model *model, const Expr *loop);
