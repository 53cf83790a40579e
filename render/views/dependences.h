/* What `deps` lists: the nearest dependences, measured in a tree's loops. */
#pragma once

#include "render/document.h"
#include "tree/analysis/dependence.h"

/* The differences in one loop. LONG_MIN and LONG_MAX stand for no bound. */
typedef struct {
    long least, most;
} DistanceRange;

/* Some pairs of one dependence, which one loop keeps in order, or else a sequence. */
typedef struct {
    DependenceKind kind;
    const char *array, *source, *sink;
    isl_map *pairs;
    GArray *distance;    /* Of DistanceRange, for each loop around both statements. */
    const char *carrier; /* NULL if the order of the statements is all that keeps it. */
    bool is_broken;
    /* The names of the loops around source and sink, as far as both go. */
    GPtrArray *loops[2];
    /* Where that is beyond the shared loops: vectors like `distance` that cover the differences in
     * all of them, as if those of equal depth were fused. Otherwise it is empty. */
    GPtrArray *if_fused;
} DistanceRow;

/* Among the statements below a place. */
GArray *distance_rows(const Program *program, const Place *place);
/* "(1, -1)" or "(0, +, *)". */
char *distance_text(const GArray *distance);
/* A table, with each row's relation below it. */
void distance_rows_print(Document *out, const GArray *rows);
