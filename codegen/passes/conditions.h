/* What saved code does around the new loops: the tests before them, and the assignments after. */
#pragma once

#include "codegen/passes/module.h"

/* The memory from pointer[first] up to pointer[end]. With `end_row`, the pointer is a table, and
 * this stands for that part of each of its rows from `first_row` up to there. */
typedef struct {
    Expr *pointer, *first, *end;
    Expr *first_row, *end_row;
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

/* The stores that give the program's counters the values that the original leaves in them. The
 * serial ones follow the others where the author's directives are off. */
GPtrArray *epilogue_of(const Module *module, bool is_serial);
