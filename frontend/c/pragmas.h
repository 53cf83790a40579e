/* Pragmas: which of them pleach understands, what they stand before, and what OpenMP's say. */
#pragma once

#include "frontend/c/unit.h"

typedef enum {
    PRAGMA_NONE,     /* Another kind of directive. */
    PRAGMA_UNKNOWN,  /* It may say anything of what follows it. */
    PRAGMA_INERT,    /* It does not change what the code does. */
    PRAGMA_HINT,     /* It advises the compiler on the next loop. */
    PRAGMA_ROUNDING, /* It holds for the rest of its block. */
    PRAGMA_SIMD,
    PRAGMA_FOR,
    PRAGMA_PARALLEL_FOR,
    PRAGMA_PARALLEL,
    PRAGMA_EXCLUSIVE, /* One thread at a time runs the next statement. */
    PRAGMA_BLOCK,     /* One thread runs it. */
    PRAGMA_BARRIER,
    PRAGMA_STANDALONE, /* Any other of OpenMP's that has no statement. */
} PragmaKind;

PragmaKind pragma_kind(const Directive *directive);

/* The pragmas that may apply to the statement at an offset, in some configuration. */
typedef struct {
    /* Where the text starts that belongs to the statement: its hints and its loop directive. */
    size_t start;
    const Directive *loop;     /* `omp for`, `omp parallel for` or `omp simd`, or NULL. */
    const char *condition;     /* Under which that stands; interned, or NULL. */
    const Directive *team;     /* `omp parallel`, or NULL. */
    const Directive *block;    /* The last one that takes the statement as its block, or NULL. */
    const Directive *obstacle; /* One that is not understood, or cannot go with the statement. */
} Preamble;

Preamble preamble_of(const CUnit *unit, size_t offset);

/* Where a pragma starts, or the #if that has nothing else in it. */
size_t preamble_start_of(const CUnit *unit, const Directive *pragma);

/* One clause, as in `schedule(static, 4)`. The texts are interned. */
typedef struct {
    const char *name;
    const char *argument; /* Between the parentheses, or NULL. */
} Clause;

/* The words after "pragma omp", those that name the construct included. */
GArray *pragma_clauses(const Directive *directive);
/* The items of a list such as "a, b[0:n]", as interned texts. */
GPtrArray *clause_items(const char *list);
/* How many perfectly nested loops, from the one below it, a pragma may speak of. */
unsigned pragma_loop_count(const Directive *directive);
