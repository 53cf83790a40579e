/* Generated loops, before they are printed in any language. A body is a GPtrArray of Code. */
#pragma once

#include "base/limits.h"
#include "ir/expr.h"
#include "tree/node.h"

typedef enum {
    CODE_FOR,
    CODE_LET, /* A loop that runs once. */
    CODE_IF,
    CODE_MARK,
    CODE_CALL,
    CODE_PENDING, /* Stands for code that has not been generated yet. */
} CodeKind;

/* Loops past the tree's own run through a statement's tied instances. The last counter is the lane
 * of a vector. */
enum { LANE = 2 * MOST_LOOP_DEPTH, COUNTER_COUNT };

typedef struct {
    CodeKind kind;
    size_t index;     /* Of its band, mark or leaf in the tree. */
    const Node *node; /* That node. */
    unsigned depth;   /* Of a loop's counter; of a leaf or mark in the tree. */
    const Loop *loop; /* NULL for a loop that the tree does not have. */
    unsigned member;  /* Its position in the band. */
    Expr *start;      /* NULL for a loop that goes on from where its counter is. */
    Expr *condition;
    long step;
    GPtrArray *body, *otherwise;

    const Tuple *statement;
    GPtrArray *arguments;
    GPtrArray *extras; /* The values of the leaf's extras, where they concern this statement. */
    unsigned lanes;    /* The call stands for this many values of LANE, or 0. */
    unsigned roles;    /* As in ir/stmt.h. */
    bool is_copy;      /* The call is one of several that unrolling made. */
    bool overlaps;     /* Its last step is shorter, so that its last vector ends with the loop. */
    bool is_split;     /* The loop has been split into vector and scalar parts. */
} Code;

Code *code_new(CodeKind kind);
void code_free(Code *code);
GPtrArray *body_new(void);
/* A deep copy, with every expression mapped if `replace` is given. */
Code *code_copy(const Code *code, ExprReplace *replace, void *data);
GPtrArray *body_copy(const GPtrArray *body, ExprReplace *replace, void *data);
/* Appends a copy of the body with `value` for the counter. */
void body_add_with(GPtrArray *into, const GPtrArray *body, unsigned depth, const Expr *value);
/* Whether `test` holds for any code in the body, at any depth. */
bool body_any(const GPtrArray *body, bool (*test)(const Code *, void *), void *data);
BORROWED const Code *body_first_call(const GPtrArray *body);
/* The last value of a loop whose condition is a plain upper bound, or NULL. */
Expr *code_last_value(const Code *loop);
/* The index of the user's node that the code comes from. */
static inline size_t code_origin(const Code *code)
{
    return code->node && code->node->origin ? code->node->origin - 1 : code->index;
}
