/* Statements whose bodies stand under conditions on data, as pet's do. */
#pragma once

#include "codegen/passes/module.h"

/* Makes those conditions statements of their own, ends the loops that only they can end, and puts
 * neighbours under one test where they share it. It comes before pass_widen. */
bool pass_data_guards(Module *module, GError **error);

/* What follows is for that pass, while each guard is still around one instance. */

/* An `if` that this pass has made. */
static inline bool is_data_guard(const Stmt *stmt)
{
    return stmt->kind == STMT_IF && stmt->source;
}

/* The name at the bottom of an element such as a[i].x, or NULL. */
const char *array_under(const Expr *element);
bool mentions_array(const Expr *expr, const char *array);
/* What an instance assigns to, over the counters, if it is one plain assignment. */
Expr *assigned_element(const Stmt *instance);
/* Whether anything in the statement may write what the condition reads. */
bool may_change(const Stmt *stmt, const Expr *condition);
/* Gives a condition to each endless loop that data ends. Fails if there is none to give. */
bool end_loops(const Program *program, GPtrArray *body, GError **error);
