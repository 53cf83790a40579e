/* Reports on a node: `info`, `deps` and `map`. */
#pragma once

#include "render/document.h"
#include "tree/analysis/verdict.h"

/* One fact about a node. */
typedef struct {
    const char *name;
    char *value;
} Fact;

/* `sizes` are the parameter values for footprints, or NULL. `caches` has three sizes in bytes. */
GArray *node_facts(const Program *program, const Place *place, size_t member, const GArray *sizes,
                   const size_t *caches);
void facts_print(Document *out, const GArray *facts);

/* One line of `deps`. */
typedef struct {
    DependenceKind kind;
    const char *array, *source, *sink;
    char *distance;
    const char *carrier; /* NULL if the order of the statements is all that keeps it. */
    bool is_broken;
} DependenceRow;

/* The nearest dependences among the statements below a place, measured in its tree's loops. */
GArray *dependence_rows(const Program *program, const Place *place);
void dependence_rows_print(Document *out, const GArray *rows);

/* The subtree's schedule map in isl's notation, with one statement on each line. */
char *schedule_text(const Place *place, const char *separator);
