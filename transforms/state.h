/* A tree with its verdict, and the one way from a tree to the next: resolve, apply, judge. */
#pragma once

#include "transforms/edit.h"

typedef struct {
    Program *program;
    Node *tree;
    /* The same tree over the program's own instances. It differs only after a pullback, and then
     * `renaming` leads from the one's instances to the other's. */
    Node *meaning;
    isl_union_map *renaming;
    Node *sound; /* The last meaning that was not illegal. */
    Verdict verdict;
    Witness *objection; /* Against the edit that made this state, though not against its tree. */
    Cursor cursor;
    size_t changed; /* The index of the subtree that the edit changed. */
} State;

State *state_new(const Program *program, const Node *tree);
/* The same tree, judged against another program. */
State *state_for(const Program *program, const State *state);
State *state_ref(const State *state);
void state_unref(State *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(State, state_unref)

/* The state after an edit at the cursor, or at the call's target. It may be illegal. */
State *state_apply(const State *state, Cursor cursor, const Call *call, const Machine *machine,
                   GError **error);
/* The same without a verdict, for a search that wants to price an edit before it pays for one. */
State *state_sketch(const State *state, Cursor cursor, const Call *call, const Machine *machine);
/* What speaks against the state, or NULL. */
BORROWED const Witness *state_witness(const State *state);
/* The cursor after moving it to the call's target, if there is one. */
bool cursor_resolve(const Node *tree, Cursor *cursor, const Call *call, const Word *target,
                    GError **error);

Node *tree_pullback(const Node *tree, isl_union_pw_multi_aff *function);
