/* Whether a tree computes what its program does. */
#pragma once

#include "tree/analysis/witness.h"

typedef enum { VERDICT_LEGAL, VERDICT_UNKNOWN, VERDICT_ILLEGAL } VerdictKind;

typedef struct {
    VerdictKind kind;
    Witness *witness; /* If it is illegal. */
    GArray *culprits; /* If it is illegal: the indices of the nodes at fault, as size_t. */
} Verdict;

const char *verdict_name(VerdictKind kind);
void verdict_clear(Verdict *verdict);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verdict, verdict_clear)

/* Judges `tree`. `sound` is a tree of the same program that is not illegal, such as the original;
 * only what differs from it is examined. An error of isl is left in the context. */
Verdict verdict_of(const Program *program, const Node *sound, const Node *tree);

/* What the dependences allow of the loops from a band's first one inwards, given the loops outside.
 * Bit k stands for the k-th of them. */
typedef struct {
    uint64_t parallel;   /* It carries no dependence. */
    uint64_t coincident; /* No dependence crosses it, even one that a loop before it carries. */
    uint64_t forward;    /* No dependence goes backwards in it. Loops of this kind can be tiled. */
} LoopFacts;

/* The `count` loops must be around all that is below the band. */
LoopFacts loop_facts(const Program *program, const Place *band, unsigned count);
/* An example against one of those facts: FAULT_RACE for coincidence, FAULT_BACKWARDS for the other.
 */
Witness *loop_counterexample(const Program *program, const Place *band, unsigned loop, Fault fault);
/* The smallest dependence that the loop carries, or NULL if it is parallel. */
Witness *loop_carried(const Program *program, const Place *band, unsigned loop);
