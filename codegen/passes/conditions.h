/* What saved code does around the new loops: the tests before them, and the assignments after. */
#pragma once

#include "codegen/passes/module.h"

/* The values of one subscript of a table, from `first` up to `end`. */
typedef struct {
    const char *counter;
    Expr *first, *end;
} RowRange;

enum { MOST_TABLE_LEVELS = 3 };

/* The memory from pointer[first] up to pointer[end]. With `levels`, the pointer is a table, and
 * this stands for that part of each of its rows whose subscripts pass the condition, if any. */
typedef struct {
    Expr *pointer, *first, *end;
    unsigned levels;
    RowRange rows[MOST_TABLE_LEVELS];
    Expr *condition;
    bool is_written;
} Stretch;

/* What must hold for the new loops to do what the original does. */
typedef struct {
    GPtrArray *conditions; /* Of Expr, in the order to test them. */
    GArray *stretches;     /* After those: none of these that is written may meet another. */
} RunTests;

RunTests run_tests_of(const Module *module, const Node *tree);
void run_tests_clear(RunTests *tests);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunTests, run_tests_clear)

/* A part of `wanted` that is short to test where `known` holds, and has all the usual sizes. */
isl_set *simplest_premise(const Program *program, isl_set *wanted, isl_set *known);

/* The stores that give the program's counters the values that the original leaves in them. The
 * serial ones follow the others where the author's directives are off. */
GPtrArray *epilogue_of(const Module *module, bool is_serial);
