/* An edit in progress, and the transforms that carry one out. To add a transform, write one file
 * that defines a Transform and list it in table.h. */
#pragma once

#include "transforms/call.h"
#include "tree/analysis/verdict.h"

/* What edits need to know of the machine, and the one thing that they cannot do themselves. */
typedef struct {
    unsigned vector_bytes, vector_registers, threads;
    size_t cache_bytes[3];
    /* Reads a subtree that is given inline or as the name of a file. */
    Node *(*read_subtree)(isl_ctx *ctx, const char *text, unsigned depth, GError **error);
} Machine;

typedef struct {
    const Program *program;
    const Machine *machine;
    const Call *call;
    Place *place; /* The cursor, in the tree as it now is. */
    size_t member;
    size_t changed;          /* The index of a node outside which nothing has changed. */
    Witness *objection;      /* Makes the edit illegal whatever the tree does. */
    isl_union_map *renaming; /* From the instances that a pullback makes to those before it. */
    /* The program as the edit has read it anew, or NULL. `place` is then in a tree over it. */
    Program *reread;
} Edit;

struct Transform {
    Syntax syntax;
    /* A failure of isl may simply return false; the caller reports it. */
    bool (*apply)(Edit *edit, GError **error);
};

#define TRANSFORM(name) extern const Transform transform_##name;
#include "transforms/table.h"
#undef TRANSFORM

/* Ends with NULL. */
extern const Transform *const TRANSFORMS[];
BORROWED const Transform *transform_named(const char *name);
/* NULL if the call is no edit. */
BORROWED const Transform *call_transform(const Call *call);
Call *edit_call(const Transform *transform, const Word *arguments, size_t count);
/* A new call, as in EDIT(skew, arg_name(inner), arg_name(outer), arg_number(2)). */
#define EDIT(name, ...)                                                              \
    edit_call(&transform_##name, (const Word[]){{.kind = WORD_ABSENT}, __VA_ARGS__}, \
              sizeof(const Word[]){{.kind = WORD_ABSENT}, __VA_ARGS__} / sizeof(Word))

void edit_move(Edit *edit, TAKE Place *place, size_t member);
/* Replaces the subtree at `place`, and puts the cursor there. */
bool edit_replace(Edit *edit, const Place *place, TAKE Node *node);
/* Replaces a node at or above the cursor by one of the same shape, and leaves the cursor alone. */
bool edit_restyle(Edit *edit, const Place *place, TAKE Node *node);
/* Changes the cursor's loop, or its band if that is all that `draft` differs in. */
bool edit_seal_band(Edit *edit, TAKE Node *draft);
/* Moves down to the first band, unless the tree branches before that. */
bool edit_to_band(Edit *edit, GError **error);
/* Moves to the sequence or set that the cursor is on, in or just above. */
bool edit_to_list(Edit *edit, GError **error);
/* Splits the cursor's band so that its loop comes first. */
void edit_split(Edit *edit);
/* Moves to where a node can be inserted: before the cursor's loop, or below a root or a branch. */
void edit_to_gap(Edit *edit);
/* The program as the tree's expansions make it. */
BORROWED const Program *edit_program(const Edit *edit);
/* The array that a word names, among those that the statements at the cursor touch. */
BORROWED const Array *edit_array(const Edit *edit, size_t word, GError **error);

/* The subtree without the branches that nothing reaches. */
Node *subtree_pruned(const Place *place);
/* A filter for exactly these of the instances that reach a place, as simple as it can be. */
Formula *filter_for(const Place *place, TAKE isl_union_set *instances);
/* One filtered copy of the subtree for each set of instances. */
Node *subtree_divided(const Place *place, NodeKind kind, const GPtrArray *parts);
/* The children of a list, with those of the lists of the same kind in them put in their place. With
 * `only` other than SIZE_MAX, that is done for one child. */
Node *list_spliced(const Node *list, size_t only);
