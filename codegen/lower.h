/* Rewrites a tree so that isl's generator can do what pleach's own marks ask for: buffers
 * for locals and packed arrays, and the copies in and out. */
#pragma once

#include "tree/program.h"

typedef struct {
    bool calls;         /* Statements as calls, without bodies or buffers. */
    bool whole;         /* One run of isl. */
    bool is_for_device; /* Its host makes the snapshots. */
    bool braces;        /* Around every body. */
    /* A loop that runs once stays a loop, or else, outside this depth, an assignment. Depths count
     * from 1, as CLooG's do. */
    bool keep_once;
    unsigned substitute_from;
    unsigned separate_from, separate_to; /* 0 for none, and for no end. */
    const char *on_fallback; /* Lines to put before the original loops in saved code, or NULL. */
    /* A call that does the work in place of the new loops, and gives 0 if it could not; or NULL. */
    const char *offload;
    /* For the regions of one file, in their order: the interned names of the macros that earlier
     * ones have defined and left defined. If NULL, the region stands alone. */
    GHashTable *helpers;
} CodeOptions;

static inline bool shows_single_values(const CodeOptions *options)
{
    return options->keep_once || options->substitute_from > 1;
}

/* Where an access goes instead: `count` of its leaf's extras, from `first` on, index the buffer. A
 * local's own subscripts follow them. */
typedef struct {
    const Array *buffer;
    guint first, count;
    bool has_outlet;     /* Some instance in this leaf also stores to the program's own array. */
    bool is_rolling;     /* The extras are all the subscripts, also of a local. */
    bool writes_through; /* Each value also goes to the array itself. */
} Redirect;

typedef struct {
    const Program *program;
    Program *added; /* The buffers, and the statements that copy. */
    Node *tree;
    GHashTable *redirects;
    GHashTable *buffers; /* By the interned names of the marks that declare them. */
    bool packs;
    const char *contracted; /* A list of names, as at a tree's root. */
    Node *edited;           /* The user's tree. */
} Lowered;

Lowered *lower(const Program *program, const Node *tree, const CodeOptions *options,
               GError **error);
void lowered_free(Lowered *lowered);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lowered, lowered_free)

BORROWED const Statement *lowered_statement(const Lowered *lowered, const Tuple *tuple);
BORROWED const Redirect *lowered_redirect(const Lowered *lowered, const Node *leaf,
                                          const Access *access);
/* The condition of the access's outlet, or NULL if it holds nowhere in this leaf. */
BORROWED const Expr *lowered_outlet(const Lowered *lowered, const Node *leaf, const Access *access);
/* Whether several iterations of a loop of the user's band accumulate in one element of the array.
 */
bool lowered_carries(const Lowered *lowered, size_t band, unsigned depth, const Array *array);
/* Whether one of the author's clauses gives threads copies of the array. */
bool array_has_copies(const Program *program, const Array *array);
/* The buffer that a mark declares, or NULL. */
BORROWED const Array *lowered_buffer(const Lowered *lowered, const Node *mark);
