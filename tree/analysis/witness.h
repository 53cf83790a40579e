/* A concrete example of what an illegal tree gets wrong. */
#pragma once

#include "tree/analysis/dependence.h"

typedef enum {
    FAULT_DROPPED,
    FAULT_REPEATED,
    FAULT_THREAD, /* It cannot run on the threads of a loop. */
    FAULT_ADDED,
    FAULT_REVERSED,
    FAULT_UNORDERED,
    FAULT_RACE,
    FAULT_PARTED,    /* Two threads could get what only one has. */
    FAULT_BACKWARDS, /* In one loop of a band that is said to be permutable. */
} Fault;

typedef struct {
    Fault fault;
    DependenceKind kind;
    const char *array; /* Interned, or NULL. */
    char *element;
    char *source, *sink;    /* A fault in the instances that run has only a source. */
    const char *loop;       /* Interned, or NULL. */
    const char *reason;     /* Of FAULT_THREAD; interned. */
    const char *assumption; /* The command that would deny the dependence, or NULL; interned. */
    GArray *parameters;     /* Of Setting. */
    GArray *size;           /* Of long: witnesses compare by these. */
    size_t node;            /* The index of the node at fault. */
    bool is_reduction, is_exact_reduction;
} Witness;

/* The smallest example in a set of instances or of dependent pairs, which must not be empty. */
Witness *witness_of_instances(Fault fault, isl_set *instances);
Witness *witness_of_pairs(Fault fault, const Dependence *dependence, isl_map *pairs);
/* The smaller of two, of which either may be NULL. */
Witness *witness_smaller(TAKE Witness *first, TAKE Witness *second);
/* One that may be changed. */
Witness *witness_copy(const Witness *witness);
Witness *witness_ref(const Witness *witness);
void witness_unref(Witness *witness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Witness, witness_unref)

/* "flow", "anti", "output", "validity", "dropped", "repeated", "thread" or "added". */
const char *witness_kind_name(const Witness *witness);
/* One sentence. */
char *witness_describe(const Witness *witness);
