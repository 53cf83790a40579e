/* Rewrites of C's syntax that come before the model: calls give way to what their callees do, and
 * second counters to functions of the first.
 *
 * Syntax that a rewrite makes has no text. Its span is empty, and lies where its cause is. */
#pragma once

#include "frontend/c/unit.h"

/* syntax.c */

/* A followed call stands for a call and for what that does. Its operands are the call, a block,
 * and the value after that block, if there is one. Its `access` is the call's own Effect. */
static inline bool is_followed(const Expr *syntax)
{
    return syntax->kind == EXPR_OTHER && syntax->op == OP_COMMA;
}

static inline BORROWED const Expr *followed_value(const Expr *followed)
{
    return followed->count > 2 ? followed->operands[2] : NULL;
}

Expr *typed(TAKE Expr *expr, Type type);
/* A copy without text, at an offset. */
Expr *syntax_at(const Expr *syntax, size_t offset);
Expr *syntax_block(const GPtrArray *statements);
Expr *syntax_name(const Symbol *symbol);
/* A statement that declares the variable. `value` may be NULL. */
Expr *syntax_declaration(const Symbol *symbol, TAKE Expr *value);
/* A new local variable of the unit: one like `model`, or else a number of this type. */
BORROWED Symbol *symbol_like(CUnit *unit, const Symbol *model, const char *name, size_t position);
BORROWED Symbol *symbol_of_type(CUnit *unit, Type type, const char *name, size_t position);
/* A name that hides nothing in the function, and is not in `taken`, to which it is added. */
const char *name_for_local(const CUnit *unit, const CFunction *function, const char *wanted,
                           GHashTable *taken);
/* Whether it can be printed without its text. */
bool is_printable(const Expr *syntax);
/* Whether it is a call that ends the program, so that nothing sees what it changes. */
bool is_stop(const Expr *syntax);
/* Whether it assigns anything, or makes a call that may. */
bool has_side_effects(const Expr *syntax);
size_t syntax_size(const Expr *syntax);
unsigned mentions_in(Expr *const *code, size_t count, long variable);
Expr *without_any_casts(const Expr *expr);

/* follow.c: the function's body with each call that can be followed replaced. */
Expr *calls_followed(CUnit *unit, const CFunction *function);

/* bytes.c: the loop over the elements that memcpy, memmove or memset touches, or NULL. */
Expr *memory_call_loop(const CUnit *unit, const Expr *call, const Symbol *counter,
                       bool *does_the_same);

/* inline.c: a block in which the statement's followed calls are written out where they can be, or
 * NULL if none can. */
Expr *statement_inlined(const Expr *statement);
bool declares_variable(const Expr *code, long variable);
/* Whether the code assigns anything but the variables that it declares. */
bool writes_outside(const Expr *code);

/* pointers.c: "for (p = a; p < a + n; p++)" with an integer counter beside p, or NULL. */
Expr *loop_with_index(CUnit *unit, const CFunction *function, const Expr *loop);

BORROWED const Expr *initializer_of(const Expr *code, long variable);

/* induction.c */

/* A loop whose second counters have gone is a block with this text: the loop, and then statements
 * that move those counters to their ends. */
#define INDUCED "induced"
/* A statement that only moved one of them is an empty block with this text. */
#define MOVED "moved"
/* A move that can wait until after the region is a block with this text: a name and an amount. */
#define FINAL_MOVE "final move"

typedef struct {
    /* For each such block, a GPtrArray of Expr: a test that must hold, and then the values that
     * must not change in the loop. */
    GHashTable *premises;
    GHashTable *changed; /* The syntax that no longer says what its text does. */
} Inductions;

/* Replaces each of the statements of a region. */
void inductions_remove(CUnit *unit, const CFunction *function, GPtrArray *statements,
                       const Inductions *inductions);
