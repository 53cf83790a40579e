/* Finds the array elements that a loop can hold in variables. */
#pragma once

#include "codegen/passes/module.h"

typedef struct {
    const Expr *element; /* Borrowed from an instance in the loop. */
    unsigned lanes;      /* 0 for a scalar. */
    bool is_written;
    /* If set, it starts from this operator's identity and is combined with the element at the end.
     */
    Operator reduction;
    const Stmt *first; /* The first instance that touches it. */
    Object *outer;     /* The register that an outer loop has for the same element, or NULL. */
    Object *object;    /* Once it is declared. */
} Register;

/* Where a loop stands. */
typedef struct {
    Module *module;
    GPtrArray *path; /* The statements around it whose conditions hold there, outermost first. */
    GArray *held;    /* The registers that exist there. */
} Holding;

/* `lanes` are those of the instance that touches the element. */
BORROWED const Register *registers_find(const GArray *registers, const Expr *element,
                                        unsigned lanes);

/* The elements that stay the same throughout the loop. `guard` gets the condition under which the
 * loop touches them, or stays NULL if it always does. */
GArray *registers_across(const Holding *holding, const Stmt *loop, Expr **guard);
/* The elements that one iteration of an innermost loop reads several times and never writes. */
GArray *registers_within(const Holding *holding, const Stmt *loop);
/* The elements into which a concurrent loop accumulates in an order that is free. */
GArray *registers_reduced(const Holding *holding, const Stmt *loop, Expr **guard);
