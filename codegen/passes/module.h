/* Generated code in the lowered form of ir/stmt.h, and the passes over that form. */
#pragma once

#include "codegen/generator.h"
#include "codegen/gpu/grid.h"
#include "ir/stmt.h"

typedef struct {
    const Type *type;
    const char *element_text;
} VectorType;

typedef struct {
    const Lowered *lowered;
    const Program *program;
    bool as_calls; /* Statements are calls, without bodies or buffers. */
    /* For a device: the tree before it was lowered, and its grids and sections. Otherwise NULL. */
    const Node *arranged;
    const Bound *bound;

    GPtrArray *body;
    GPtrArray *objects;
    GArray *known; /* Of Setting: while pass_lanes runs, what the tests around a statement fix. */
    Object *lane;  /* The counter that the macros for vectors declare. */
    GArray *vector_types; /* In the order of their first use. */
} Module;

/* The module has no body yet. It borrows `lowered`. */
Module *module_new(const Lowered *lowered, bool as_calls);
void module_free(Module *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Module, module_free)
BORROWED Object *module_add(Module *module, const Object *object);

/* The tree's loops for a processor, after every pass. */
Module *module_for_processor(Generator *generator, const Lowered *lowered,
                             const CodeOptions *options, Extent extent, GError **error);

/* The passes, in their order. Each is in the file of its name. */

/* Gives the module its body. */
void pass_build(Module *module, const GPtrArray *code);
/* Takes the conditions of statements out to the loops that they depend on. In hoist.c. */
void pass_hoist_conditions(Module *module);
/* Lays out the variables that vector loops declare. This and the others for vectors are in
 * codegen/vector. */
void pass_privates(Module *module);
/* Keeps the concurrency that OpenMP allows, and gives loops their authors' clauses. */
void pass_threads(Module *module);
/* Gives threads their own copies to accumulate in. */
void pass_partials(Module *module);
/* Holds elements in variables: across loops, within an iteration, and as partial results. */
void pass_registers(Module *module);
/* Gives lanes their own partial results. */
void pass_accumulators(Module *module);
/* Makes atomic the updates that threads still share. */
void pass_atomics(Module *module);
/* Puts the code outside the threads' loops under the constructs that it needs. */
void pass_team(Module *module);
/* Moves the buffers that may not fit on a stack to the heap. */
void pass_heap(Module *module);
/* Turns elements that depend on the lane into vectors, and folds strides into subscripts. */
void pass_lanes(Module *module);
/* Names the products that the subscripts in a vector loop have in common. */
void pass_offsets(Module *module);
/* Puts neighbours with one guard under one test, as far out as it can go. In hoist.c. */
void pass_hoist_guards(Module *module);
/* Makes counters int where that is safe, and widens arithmetic to long wherever it is not. */
void pass_widen(Module *module);

typedef struct {
    /* A name for the object, at a place where `object->outer` is the scope. Interned. */
    const char *(*choose)(const Object *object, void *data);
    void *data;
    bool closes_groups; /* As in the dialect. */
} Naming;
/* Names every object that has no name yet. Without `naming`, it does so as C needs. */
void pass_names(Module *module, const Naming *naming);

/* Whether it fits on any stack. */
bool buffer_is_small(const Object *buffer);
/* Whether every thread of a team runs the module's body. */
bool module_is_in_team(const Module *module);
/* A name that is neither in the program nor in the scope, which may be NULL. Interned. */
const char *module_fresh_name(const Module *module, const Object *scope, const char *stem);
/* Widens an expression over the parameters, which are known to be in `facts`. */
Expr *module_widened(const Module *module, isl_set *facts, TAKE Expr *expr);

/* Two tests for expr_any, whose data is an unsigned. The lane counts as the deepest counter. */
static inline bool is_counter_from_depth(const Expr *expr, const void *depth)
{
    return expr->kind == EXPR_COUNTER && expr->number >= *(const unsigned *)depth;
}

static inline bool is_access_number(const Expr *syntax, const void *number)
{
    return syntax->access == *(const unsigned *)number;
}
