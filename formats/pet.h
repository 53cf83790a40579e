/* The bodies of pet's statements, in the current form and in that of 2013. */
#pragma once

#include "formats/yaml.h"
#include "tree/program.h"

typedef struct {
    Program *program;
    Node *tree;            /* NULL in the form of 2013. */
    GArray *schedules;     /* Of Scheduled. */
    bool is_narrowed;      /* Bounds on values rule out some instances. */
    bool has_unknown_step; /* The value of some ++ or -- is used. */
    Statement *statement;
    isl_set *instances;
    isl_set *possible; /* Those of them that some values of the data let run. */
    /* These lead from interned names. */
    GHashTable *types;   /* Of an array's elements. */
    GHashTable *bounds;  /* The set of an array's values. */
    GHashTable *implied; /* One more than the value of a test that implies it of earlier ones. */
    GHashTable *fields;  /* A field's number. */
    GHashTable *killed;  /* The arrays that some statement kills. */
    GHashTable *named;   /* The arrays that some statement names. */
    bool is_conditional;
    GError **error;
} PetReader;

/* pet keeps the outcome of each condition that depends on data in such an array. */
#define PET_TEST "__pet_test"
#define PET_INCREMENT "PRE_OR_POST_INCREMENT"
#define PET_DECREMENT "PRE_OR_POST_DECREMENT"

/* Adds the accesses in it to the statement. */
Expr *pet_expression(PetReader *reader, const Yaml *yaml);
/* The expressions under `arguments`. */
GPtrArray *pet_arguments(PetReader *reader, const Yaml *yaml);

Expr *pet_access(PetReader *reader, const Yaml *yaml, const GPtrArray *arguments);
/* The array of an element, or NULL. */
const char *pet_array_of(const Expr *element);
/* The body, storing only 0 or 1 if it sets a test. */
Expr *pet_normalized(TAKE Expr *body);
/* The statement's body under the condition that its domain [S[i] -> [values]] puts on the values
 * of its arguments. Sets `possible`. */
Expr *pet_guarded(PetReader *reader, isl_set *domain, const Yaml *statement, const Expr *body);
