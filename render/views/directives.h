/* The OpenMP directives of a program's author, as the views show them. */
#pragma once

#include "tree/program.h"

/* The directive whose clauses the loop is printed with, or NULL if it has no threads or none. */
BORROWED const ThreadDirective *loop_directive(const Program *program, const Place *band,
                                               size_t member);
/* Its clauses, each after a space. Without `all`, of those about variables only the reductions. */
char *directive_clauses(const ThreadDirective *directive, bool all);
/* The whole directive, with the conditional that it stands under. */
char *directive_describe(const Program *program, const ThreadDirective *directive);
