/* Files in and out. A file is told by its content. */
#pragma once

#include "base/file_save.h"
#include "tree/program.h"

/* Until every caller uses session_reading. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

typedef struct Reading Reading;
/* Adds the programs that it finds in a text to a list. */
typedef bool FileReader(const Reading *reading, const Source *source, GPtrArray *programs,
                        GError **error);

struct Reading {
    isl_ctx *ctx;
    const GPtrArray *flags; /* The compiler's flags from the command line, in order. */
    /* `config compiler` and `config flags`, with which the program will be built. May be NULL. */
    const char *compiler, *build_flags;
    FileReader *read_code; /* The front end, for a file that is source code. */
};

/* The programs in a file: its regions, or its trees. There is at least one. */
GPtrArray *formats_read(const Reading *reading, const Source *file, GError **error);
/* The program with the accesses, dependences or bodies that a second file has for it. If that has
 * accesses and an order, the order becomes the original one. */
Program *formats_attach(const Reading *reading, const Program *program, const Source *file,
                        GError **error);

/* A subtree in isl's YAML, with `depth` loops outside it. */
Node *tree_read_subtree(isl_ctx *ctx, const Source *text, unsigned depth, GError **error);
/* With a program for which the tree is legal, comments also hold its accesses and bodies. */
char *tree_write(const Node *tree, const Program *program);
char *jscop_write(const Program *program, const Node *tree, GError **error);

/* The file of some regions, with `texts[k]` in place of region k unless that is NULL. */
char *c_write(const Region *const *regions, char *const *texts, size_t count);
/* Where a helper executable is: beside this program, or installed with it. NULL if it is missing.
 */
char *helper_path(const char *name);
