/* Files in and out. A file is told by its content. */
#pragma once

#include "base/file_save.h"
#include "tree/program.h"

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

/* The texts that give a program: a file, and those attached to it in turn. */
typedef struct {
    GPtrArray *texts;  /* Of Source. */
    unsigned position; /* Of the program among those of the first. */
} Provenance;

Provenance provenance_new(const Source *file, unsigned position);
void provenance_clear(Provenance *provenance);

/* A saved tree that is an edit of the input which its file keeps. */
typedef struct {
    Node *tree;              /* NULL for any other file. */
    isl_union_map *renaming; /* From the instances of a pullback to the program's, or NULL. */
    Provenance provenance;
} Resumption;

void resumption_clear(Resumption *resumption);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Resumption, resumption_clear)

/* The same as formats_read, but such a file gives the program of its input. */
GPtrArray *formats_resume(const Reading *reading, const Source *file, Resumption *resumption,
                          GError **error);

/* Whether it ends as the name of a C or C++ file does. */
bool is_name_of_code(const char *path);

typedef enum { FILE_CODE, FILE_TREE, FILE_JSCOP, FILE_OTHER } FileKind;
FileKind formats_kind(const Source *file);

/* The program with the accesses, dependences or bodies that a second file has for it. If that has
 * accesses and an order, the order becomes the original one. */
Program *formats_attach(const Reading *reading, const Program *program, const Source *file,
                        GError **error);

/* The same YAML on one line, in flow style and without comments. */
char *tree_on_one_line(const Source *text, GError **error);
/* A subtree in isl's YAML, with `depth` loops outside it. */
Node *tree_read_subtree(isl_ctx *ctx, const Source *text, unsigned depth, GError **error);
/* With a program for which the tree is legal, comments also hold its accesses and bodies. */
char *tree_write(const Node *tree, const Program *program);
/* Whether those comments can hold all that the program knows, for a legal tree. */
bool tree_can_annotate(const Node *tree, const Program *program);
/* With the program's inputs in comments instead. `renaming` may be NULL. */
char *tree_write_keeping(const Node *tree, isl_union_map *renaming, const Provenance *provenance);
/* A saved tree with the comments of the file that it replaces after its first line. */
char *tree_with_comments(const char *saved, const Source *replaced);
char *jscop_write(const Program *program, const Node *tree, GError **error);
