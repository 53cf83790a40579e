/* The walk through one statement. */
#pragma once

#include "frontend/c/model.h"

typedef struct {
    Model *model;
    Statement *statement;
    guint depth;           /* The number of levels that are the statement's own iterators. */
    GHashTable *internal;  /* The variables that it declares itself. */
    GHashTable *at_switch; /* What is known on entering the innermost `switch`, or NULL. */
    bool is_conditional;
    bool is_verbatim; /* A pragma speaks of its text. */
    const Expr *call; /* The followed call whose callee this is part of, or NULL. */
    GArray *accumulations;
    bool folds; /* What has one value in the interior of a peeled loop is replaced by that. */
} Walk;

typedef enum { MODE_READ = 1, MODE_WRITE = 2, MODE_BOTH = 3, MODE_ADDRESS = 4 } Mode;

/* references.c */
void note_effect(const Walk *walk, Effect effect);
/* The statement may stop the program or wait for another thread, so nothing can move past it. */
void note_barrier(const Walk *walk);
void add_stray(Walk *walk, const Expr *syntax, Type type, Mode mode);
void note_accumulation(const Walk *walk, Reference *reference, const Expr *syntax);
BORROWED Reference *add_reference(Walk *walk, TAKE Path path, Expr *node, Mode mode);
BORROWED Reference *add_variable(Walk *walk, const Symbol *symbol, Expr *node, Mode mode);
/* The C library may touch anything of the variable that it is given. */
void add_argument(Walk *walk, const Expr *argument);
