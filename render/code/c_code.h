/* A tree as C. */
#pragma once

#include "codegen/generator.h"
#include "codegen/lower.h"
#include "render/document.h"

/* The loops, for reading. With `options->calls`, they use only the parameters, min, max and floord.
 */
Document *c_code(Generator *generator, const Program *program, const Node *tree,
                 const CodeOptions *options, Extent extent, GError **error);
/* The text that takes the place of the region in a C program's file. */
char *c_region(Generator *generator, const Program *program, const Node *tree,
               const CodeOptions *options, GError **error);
/* The same, with the node and the flags of each line. */
Document *c_region_lines(Generator *generator, const Program *program, const Node *tree,
                         const CodeOptions *options, GError **error);
/* The tree's loops with their calls, ready to be run by walk.h. They point into the tree. */
GPtrArray *plain_code(Generator *generator, const Node *tree, GError **error);
