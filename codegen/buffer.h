/* The layout of buffers: what a subtree touches of an array, for fixed values of the outer loops.
 */
#pragma once

#include "tree/program.h"

/* One access of the instances that end in one leaf. */
typedef struct {
    Strand strand;
    const Access *access;
    GPtrArray *index; /* Once laid out: the buffer's subscripts, as isl_pw_aff on the instances. */
    bool is_sure;
} Use;

GArray *uses_new(void);
void uses_add(GArray *uses, const Use *use);
GArray *uses_below(const Program *program, const Place *place, const Array *array);
/* From the instances of a use to the elements that they touch. */
isl_map *use_elements(const Use *use);
/* From those instances to the values of `count` loops from depth `first`. */
isl_map *use_values(const Use *use, unsigned first, unsigned count);

isl_pw_aff *use_subscript(const Use *use, unsigned position);
/* Gives the buffer a dimension for all values of a subscript, unless that has just one. */
bool add_subscript_axis(GArray *uses, GPtrArray *extents, unsigned depth, unsigned position);

/* These set the uses' indices and give the buffer's extents, as Expr. */
/* For the dimensions of a local that tell its iterations apart, where more than one is alive. */
GPtrArray *layout_local(GArray *uses, unsigned depth);
/* For a packed copy, in the order in which the loops read it. `names` gets one for each dimension.
 */
GPtrArray *layout_packed(GArray *uses, unsigned depth, GPtrArray *names);

/* The uses in groups, as GArray, that can each have a buffer of their own. */
GPtrArray *uses_grouped(const GArray *uses, unsigned depth);
