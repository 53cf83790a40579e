/* A schedule tree. Nodes never change once sealed, so revisions share all that an edit leaves. */
#pragma once

#include "tree/formula.h"

typedef enum {
    NODE_BAND,
    NODE_CONTEXT,
    NODE_DOMAIN,
    NODE_EXPANSION,
    NODE_EXTENSION,
    NODE_FILTER,
    NODE_GUARD,
    NODE_LEAF,
    NODE_MARK,
    NODE_SEQUENCE,
    NODE_SET,
} NodeKind;

const char *node_kind_name(NodeKind kind);

typedef enum { GPU_NONE, GPU_GROUP, GPU_INVOCATION } GpuLevel;
enum { AXES = 3, MOST_INVOCATIONS = 1024 }; /* Of a work group. */

/* What stays with a loop when edits move it. */
typedef struct {
    const char *name; /* Interned. */
    Formula *value;
    enum isl_ast_loop_type type, isolated_type;
    bool coincident;
    bool parallel;
    bool collapses;        /* It shares the threads of the parallel loop directly outside it. */
    bool simd;             /* The source leaves its vectors to the compiler, with `omp simd`. */
    unsigned vector_bytes; /* The width of the vectors that run it, or 0. */
    unsigned copies;       /* It is written out this many times wherever it runs that often. */
    GpuLevel gpu;
    unsigned axis;       /* Of the work group: x, y or z. */
    unsigned group_size; /* Along that axis. */
} Loop;

/* Whether the loop's iterations run at the same time. */
static inline bool loop_is_concurrent(const Loop *loop)
{
    return loop->parallel || loop->simd || loop->vector_bytes || loop->gpu != GPU_NONE;
}

/* What occurs somewhere in a subtree. */
typedef enum {
    HAS_ANCHOR = 1 << 0, /* A set over the loops outside its node. */
    HAS_CONTEXT = 1 << 1,
    HAS_FLAGS = 1 << 2, /* Permutable or coincident. */
    HAS_UNROLL = 1 << 3,
    HAS_COPIES = 1 << 4,
    HAS_PACK = 1 << 5, /* A pack or a contraction. */
    HAS_KERNEL = 1 << 6,
    HAS_RENAMING = 1 << 7, /* An extension or an expansion. */
    HAS_UNNAMED = 1 << 8,
    HAS_CONCURRENT = 1 << 9,
} Features;

#define PACK_MARK "pack "
#define CONTRACT_MARK "contract "
#define KERNEL_MARK "gpu kernel"

typedef enum { MARK_NOTE, MARK_PACK, MARK_CONTRACT, MARK_KERNEL } MarkKind;

/* What a mark's name says. The name is all that a saved tree keeps. */
typedef struct {
    MarkKind kind;
    const char *array; /* Of a pack or a contraction; interned. */
    long group;        /* Which group of the array's accesses it packs, from 1; 0 for all. */
} MarkMeaning;

typedef struct Node Node;
struct Node {
    NodeKind kind;
    /* A domain's or filter's instances, a context's or guard's set, an extension's or expansion's
     * map, or the loop values that a band isolates. */
    Formula *formula;
    Formula *contraction;
    /* From instances to the loop values that `formula` is written over, and the hash of the place
     * where that was recorded. See anchor.h. */
    isl_union_map *anchor;
    uint64_t anchor_hash;
    const char *mark;    /* Interned. */
    MarkMeaning meaning; /* Set by node_seal. */
    GArray *loops;       /* Of Loop. */
    bool permutable;
    /* At the root, as interned lists with a space after each name: the arrays of which each
     * iteration has its own copy, and those whose updates may be reordered. */
    const char *expanded, *reassociated;
    /* In a tree that is lowered for printing: one more than the index of the user's node that this
     * one stands for, and at a leaf, values to compute for each instance. */
    size_t origin;
    GPtrArray *extras; /* Of Formula. */
    GPtrArray *children;

    /* Set by node_seal. Hashes leave out loop names and flags, which never change what runs. */
    uint64_t own_hash, hash;
    uint64_t context_hash; /* Of the context nodes in the subtree and the ways to them, or 0. */
    size_t size, leaves, height;
    size_t *offsets; /* Of each child from this node, in pre-order. */
    unsigned features;
};

/* Drafts may be changed until they are sealed. Sealing gives NULL if a part is missing, which is
 * how a failure of isl travels up. */
Node *node_draft(NodeKind kind);
Node *node_redraft(const Node *node);
Node *node_seal(TAKE Node *draft);
Node *node_ref(const Node *node);
void node_unref(Node *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Node, node_unref)

Node *node_leaf(void);
Node *node_over(NodeKind kind, TAKE Formula *formula, TAKE Node *child);
Node *node_mark(const char *name, TAKE Node *child);
/* The child itself if there are no loops. */
Node *node_band(const Loop *loops, size_t count, TAKE Node *child);
Node *node_list(NodeKind kind, TAKE GPtrArray *filters);
Node *node_with_child(const Node *node, size_t position, TAKE Node *child);
/* The band with only these of its loops, over another child. */
Node *node_slice(const Node *band, size_t first, size_t count, TAKE Node *child);
/* Rebuilds the subtree from the leaves up. `change` alters a draft, and is called only for the
 * nodes that have one of the features, or for all if that is 0. */
Node *node_map(const Node *node, unsigned features, void (*change)(Node *draft, void *data),
               void *data);
Node *node_without_flags(const Node *node);

void draft_add_loop(Node *draft, const Loop *loop);
void draft_set_formula(Node *draft, TAKE Formula *formula);
void draft_set_child(Node *draft, size_t position, TAKE Node *child);
void loop_set_value(Loop *loop, TAKE Formula *value);
GArray *loops_new(void);
void loops_add(GArray *loops, const Loop *loop);

static inline BORROWED Node *node_child(const Node *node, size_t position)
{
    return g_ptr_array_index(node->children, position);
}

static inline BORROWED Loop *node_loop(const Node *band, size_t member)
{
    return &g_array_index(band->loops, Loop, member);
}

static inline size_t node_loop_count(const Node *node)
{
    return node->loops ? node->loops->len : 0;
}

static inline bool node_is_list(const Node *node)
{
    return node->kind == NODE_SEQUENCE || node->kind == NODE_SET;
}

static inline bool node_is_pack(const Node *node)
{
    return node->meaning.kind == MARK_PACK;
}

static inline bool node_is_kernel(const Node *node)
{
    return node->meaning.kind == MARK_KERNEL;
}

/* The position of the child that holds the node `index` steps on in pre-order, and that node. */
size_t node_child_holding(const Node *node, size_t index);
BORROWED const Node *node_descend(const Node *node, size_t index);
/* Whether the subtree has a mapped loop of this level, from a band's `member` inwards. */
bool node_has_loops_of(const Node *node, size_t member, GpuLevel level);
bool node_is_anchored(const Node *node);
char *node_band_text(const Node *band);

/* For the lists of names at the root. */
bool names_contain(const char *names, const char *name);
const char *names_with(const char *names, const char *name);
