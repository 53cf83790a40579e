/* What the author's data-sharing clauses say about the variables that some statements use. */
#pragma once

#include "codegen/passes/module.h"

typedef struct {
    GArray *items;      /* Of ClauseItem: those of the statements' directives that they need. */
    GHashTable *common; /* The variables that one of the statements uses without having a copy. */
    GHashTable *inner;  /* The buffers that are declared among the statements. */
} Sharings;

Sharings sharings_new(void);
void sharings_clear(Sharings *sharings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sharings, sharings_clear)

/* Adds the statement and all that is in it. */
void sharings_add(Sharings *sharings, const Stmt *stmt);
/* The items for `private` and `firstprivate`, or NULL if there are none. */
GArray *sharings_copies(const Sharings *sharings);
/* Whether one statement needs a private copy of a variable that another needs itself. */
bool sharings_clash(const Sharings *sharings);

/* The directive of an instance, or NULL. */
BORROWED const ThreadDirective *stmt_directive(const Stmt *stmt);
/* A test for stmts_any. */
bool is_thread_loop(Stmt *stmt, void *unused);
/* An empty block that all the loop's threads run, for the loop to go into. Unless they exist
 * already, it makes them and takes over the loop's clauses, which must not have a schedule. */
Stmt *team_for(Stmt *loop);
