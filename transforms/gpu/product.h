/* Statements that tensor cores can run. */
#pragma once

#include "tree/program.h"

typedef struct {
    const Access *sum; /* NULL if the statement is no such product. */
    const Expr *factors[2];
    bool subtracts;
} Product;

/* `s += a * b`, `s = s - a * b` or the like, in double. */
Product product_of(const Statement *statement);
