/* Turns the statements of a region into a schedule tree. What cannot be modelled stays whole, as
 * one statement. */
#pragma once

#include "frontend/c/model.h"

/* A subtree with the statements in it. */
typedef struct {
    Node *node;
    GPtrArray *statements;
} Branch;

/* Statements that follow one another, with the text that they may take up. */
typedef struct {
    Expr *const *statements;
    size_t count;
    Span room;
    bool is_braced, is_outermost;
    const Expr *loop_body; /* If they are that block's, so that `continue` leaves them. */
    const char *label;     /* For the only one. */
} Run;

/* runs.c */
GArray *branches_new(void);
Branch joined(const Model *model, const GArray *branches);
/* Adds the branches as one. */
void add_joined(const Model *model, GArray *branches, const GArray *inner);
/* Whether one macro makes the start of both. */
bool shares_text(const Model *model, const Expr *outer, const Expr *inner);
bool is_own_block(const Model *model, const Expr *syntax);
Span statement_span(const Model *model, const Expr *statement);
Run run_in(const Expr *block);
/* The body of a loop or test, which starts after another of its parts. */
Run run_after(const Model *model, const Expr *parent, unsigned position);
void add_run(Model *model, GArray *branches, Run run);
BORROWED Statement *add_statement(Model *model, GArray *branches, const Expr *syntax, Span span,
                                  const char *label);
void add_declaration(Model *model, GArray *branches, const Expr *declaration, bool outlives,
                     const char *label);
/* Lets a `continue` in the statement lead to its end. */
void catch_jumps(Statement *statement, bool is_one);

/* loops.c and tests.c. These are false if the statement has to stay whole. */
bool add_loop(Model *model, GArray *branches, const Expr *loop, const char *label);
bool add_induced(Model *model, GArray *branches, const Expr *block, const char *label);
bool add_test(Model *model, GArray *branches, const Expr *test);
/* For a run that starts with "if (...) continue;". It may take the whole run, and leave it empty.
 */
bool add_skip(Model *model, GArray *branches, Run *run);
void add_where(Model *model, GArray *branches, Run run, TAKE isl_set *where);
/* Whether the statement is "if (test) JUMP" or "if (test) { ...; JUMP }", with no other such jump.
 * `before` is what runs in between. */
bool is_guarded_jump(const Model *model, const Expr *statement, const char *kind, Run *before);
