/* Sets and maps in isl's notation, laid out for reading. All of it reads back. */
#pragma once

#include "base/sets.h"

/* An output that follows from the inputs shows as its value, without a name. */
char *relation_text(isl_map *relation);
/* With `separator` between the statements, which are in order. */
char *relations_text(isl_union_map *relations, const char *separator);
char *sets_text(isl_union_set *sets, const char *separator);
/* The sets of a union, in the order of their statements. */
GPtrArray *sets_in_order(isl_union_set *sets);
