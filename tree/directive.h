/* What the author of a program has said with OpenMP about a loop that runs on threads.
 *
 * A directive belongs to the statements in its loop, not to the loop. Edits then move plain
 * `parallel` flags around, and whichever loop ends up with the threads is printed with the clauses
 * of the statements below it. */
#pragma once

#include "ir/expr.h"

typedef enum {
    SHARING_SHARED,
    SHARING_PRIVATE,
    SHARING_FIRSTPRIVATE,
    SHARING_LASTPRIVATE,
    SHARING_REDUCTION,
} Sharing;

/* One item of a data-sharing clause. Its texts are interned. */
typedef struct {
    Sharing sharing;
    long variable;        /* What names in the bodies refer to, or 0 if none does. */
    const char *name;     /* Of the variable. */
    const char *item;     /* As written, such as "bins[:256]". */
    const char *combiner; /* Of a reduction, as written: "+", "max". */
} SharedItem;

typedef struct {
    /* The conditional that the directive stands under, as in "ifdef THREADS", or NULL. */
    const char *condition;
    /* Those that say nothing about variables, as written, each after a space: `schedule`, `if`,
     * `num_threads` and the like. They name only what the region leaves alone. */
    const char *clauses;
    bool has_schedule, has_default, nowait;
    GArray *items; /* Of SharedItem. */
    /* The loops that it shares out are the statements' iterators from `depth` on. */
    unsigned depth, count;
    bool counts_on_thread; /* An iteration may use something that belongs to its thread. */
} ThreadDirective;

ThreadDirective *directive_new(void);
void directive_free(ThreadDirective *directive);
/* The item that gives each thread a copy of the variable, or NULL. The directive may be NULL. */
BORROWED const SharedItem *directive_copy_of(const ThreadDirective *directive, long variable);
