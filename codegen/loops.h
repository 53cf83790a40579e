/* Changes to generated code that isl has no words for. Each returns the new body. */
#pragma once

#include "codegen/code.h"
#include "codegen/lower.h"

/* Gives copy loops a constant number of iterations wherever their blocks are full. */
GPtrArray *pass_full_blocks(TAKE GPtrArray *body);
/* Writes out the copy loops that have a constant number of iterations. */
GPtrArray *pass_unroll(TAKE GPtrArray *body);
/* Runs vector loops a vector at a time, where their statements can be. Includes unrolling. */
GPtrArray *pass_vectorize(TAKE GPtrArray *body, const Lowered *lowered);
/* Brings back the loops that isl left out because they run once, as the options ask. */
GPtrArray *pass_single_values(TAKE GPtrArray *body, const Node *tree, const CodeOptions *options);
/* Makes the loops over a negated iterator count down. */
GPtrArray *pass_count_down(TAKE GPtrArray *body, const Program *program);

/* How many times a loop runs, if that is a constant, and otherwise 0. */
long code_trip_count(const Code *loop);
/* Applies `change` to each code from the inside out. It adds what replaces the code to `into`. */
GPtrArray *body_rewrite(TAKE GPtrArray *body,
                        void (*change)(GPtrArray *into, TAKE Code *code, void *data), void *data);
/* Makes a loop only declare its counter, for the parts that are then added to its empty body. */
void code_open_split(Code *loop);
/* Such a part, without a body: it goes on from where the counter is, up to `last`. */
Code *code_continuation(const Code *loop, TAKE Expr *last, long step);
/* For a body that unrolling repeats: before its first copy is made, and after that one. */
void body_mark_copies(GPtrArray *body);
void body_mark_later_copies(GPtrArray *body);
/* Adds the loop to `into`, written out if it is a copy loop that can be. */
void add_unrolled(GPtrArray *into, TAKE Code *code, void *unused);
