/* The lines and constraint matrices that CLooG's and OpenScop's files share. */
#pragma once

#include "tree/formula.h"

typedef struct {
    isl_ctx *ctx;
    const Source *source;
    size_t next; /* Where the unread text starts. */
    size_t last; /* Where the line that was read last starts. */
    GError **error;
    /* As in CLooG, inputs and parameters that a matrix does not declare are its last outputs. */
    bool infers_dimensions;
} Lines;

/* The next line that is not blank or a comment, without its comment. NULL at the end. */
char *lines_peek(Lines *lines);
/* The same, moving on, and an error that names `what` at the end. */
char *lines_take(Lines *lines, const char *what);
bool lines_count(Lines *lines, const char *what, size_t *count);
/* A line of at least `count` names, as interned strings. The first `count` differ. */
GPtrArray *lines_names(Lines *lines, const char *what, size_t count);
void *lines_fail(Lines *lines, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A matrix, or a count and a union of matrices. A header of two numbers does not say how the
 * columns divide, so then `inputs` and `parameters` do. A context has -1 parameters: all it has.
 */
isl_map *matrix_read(Lines *lines, const char *what, unsigned inputs, int parameters);
/* Names the parameters from the list, and those beyond it M, N, O and so on. */
isl_map *matrix_name_parameters(TAKE isl_map *map, const GPtrArray *names);
/* The instances of statement S<number>, with iterators named from the list, or i, j, k and so on.
 */
isl_set *matrix_instances(TAKE isl_map *domain, size_t number, const GPtrArray *iterators,
                          const GPtrArray *parameters);
/* Makes the relation's inputs those instances. */
isl_map *matrix_from_instances(TAKE isl_map *relation, isl_set *instances,
                               const GPtrArray *parameters);
